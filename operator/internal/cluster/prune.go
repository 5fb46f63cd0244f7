package cluster

import (
	"context"
	"strconv"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/internal/names"
)

// prune deletes the shards and the directory that no entry uses any more, the default CA once it is replaced,
// and what Prometheus no longer needs. The chart's RBAC must let the operator delete each of these kinds.
func (p *pass) prune(ctx context.Context) error {
	spread := p.Cluster.Status.Layout != nil && p.layoutHasSpread()
	unusedShard := func(object client.Object) bool {
		shard, err := strconv.ParseInt(object.GetLabels()[names.LabelShard], 10, 32)
		return spread && err == nil && shard >= int64(p.desired.Shards)
	}
	unusedDirectory := func(object client.Object) bool {
		return spread && p.desired.DirectoryCopies == 0 && object.GetLabels()[names.LabelRole] == string(names.Directory)
	}
	unusedCA := func(object client.Object) bool {
		return p.Cluster.Spec.Gateway.IssuerRef != nil && object.GetName() != names.GatewayTLS(p.Cluster)
	}
	for list, unused := range map[client.ObjectList]func(client.Object) bool{
		&appsv1.StatefulSetList{}:           unusedShard,
		&policyv1.PodDisruptionBudgetList{}: unusedShard,
		&corev1.ConfigMapList{}:             unusedDirectory,
		&cmapi.CertificateList{}:            unusedCA,
		&cmapi.IssuerList{}:                 unusedCA,
		&corev1.ServiceList{}:               p.desired.UnusedScraping,
		&networkingv1.NetworkPolicyList{}:   p.desired.UnusedScraping,
	} {
		if err := p.list(ctx, list); err != nil {
			return err
		}
		err := meta.EachListItem(list, func(item runtime.Object) error {
			if object, ok := item.(client.Object); ok && metav1.IsControlledBy(object, p.Cluster) && (unused(object) || unusedDirectory(object)) {
				return client.IgnoreNotFound(p.Client.Delete(ctx, object))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) list(ctx context.Context, into client.ObjectList) error {
	return p.Client.List(ctx, into, client.InNamespace(p.Cluster.Namespace), client.MatchingLabels{names.LabelCluster: p.Cluster.Name})
}
