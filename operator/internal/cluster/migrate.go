package cluster

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// labelPartition is on the StatefulSets, disruption budgets and pods of backends that speak version 1
// of the protocol, and on nothing else.
const labelPartition = "pingpong.dev/partition"

// removeVersion1Backends makes way for new StatefulSets. The old ones cannot be updated, since their
// selectors name a partition, and their pods have nothing that a newer backend could take over.
func (p *pass) removeVersion1Backends(ctx context.Context) error {
	for _, list := range []client.ObjectList{&policyv1.PodDisruptionBudgetList{}, &appsv1.StatefulSetList{}} {
		if err := p.list(ctx, list); err != nil {
			return err
		}
		err := meta.EachListItem(list, func(item runtime.Object) error {
			if object, ok := item.(client.Object); ok && isVersion1(object) && metav1.IsControlledBy(object, p.Cluster) {
				return p.removeVersion1(ctx, object)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	// The garbage collector takes the pods. No plan may count on them meanwhile.
	p.Pods = slices.DeleteFunc(p.Pods, func(pod corev1.Pod) bool { return isVersion1(&pod) })
	p.refreshFleet()
	return nil
}

func (p *pass) removeVersion1(ctx context.Context, object client.Object) error {
	// The cache may still show it when a successor has taken its name.
	err := p.Client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())})
	if apierrors.IsNotFound(err) || apierrors.IsConflict(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("deleting %s: %w", object.GetName(), err)
	}
	if _, holdsMessages := object.(*appsv1.StatefulSet); holdsMessages {
		p.Events.Eventf(p.Cluster, object, corev1.EventTypeWarning, "ShardReplaced", "Delete",
			"replacing %s, which speaks version 1 of the protocol; what it holds cannot pass to version 2, so senders will resend", object.GetName())
	}
	return nil
}

func isVersion1(object client.Object) bool { return object.GetLabels()[labelPartition] != "" }
