// Package cluster keeps the objects of each PingPongCluster as its spec says, and writes its status.
package cluster

import (
	"context"
	"errors"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/apply"
	"pingpong.dev/operator/internal/authority"
	"pingpong.dev/operator/internal/health"
	"pingpong.dev/operator/internal/manifests"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/scaling"
	"pingpong.dev/operator/internal/survey"
)

// resync catches what no watch reports: machines, events and the passing of time.
const resync = 15 * time.Second

// Owned lists the kinds that the operator applies.
func Owned() []client.Object {
	return []client.Object{
		&appsv1.Deployment{}, &appsv1.StatefulSet{}, &corev1.Service{}, &corev1.ConfigMap{},
		&networkingv1.NetworkPolicy{}, &policyv1.PodDisruptionBudget{}, &cmapi.Certificate{}, &cmapi.Issuer{},
	}
}

// Reconciler reconciles PingPongClusters.
type Reconciler struct {
	Client client.Client
	// Uncached also sees objects without the operator's labels.
	Uncached     client.Reader
	Events       events.EventRecorder
	Authorities  *authority.Registry
	Installation manifests.Installation
	ControlPort  int
	StatusPort   int

	memories memories
}

// pass is one reconciliation of one cluster.
type pass struct {
	*Reconciler
	health.Observed
	memory  *memory
	desired manifests.Set
	objects apply.Applier
	caller  survey.Caller
	fleet   scaling.Fleet
	// fresh is true if the nodes were asked in this very pass, as whatever cannot be undone requires.
	fresh bool
	// certified is true once the gateway's Secret holds a certificate.
	certified bool
}

// Register adds the reconciler to a manager.
func (r *Reconciler) Register(manager ctrl.Manager) error {
	byLabel := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []ctrl.Request {
		name, ok := object.GetLabels()[names.LabelCluster]
		if !ok {
			return nil
		}
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: object.GetNamespace(), Name: name}}}
	})
	return apply.Controller(manager, "cluster", &v1alpha1.PingPongCluster{}, Owned()).
		Watches(&corev1.Pod{}, byLabel).
		Watches(&cmapi.CertificateRequest{}, byLabel).
		Complete(r)
}

// Reconcile makes one pass over a cluster. There is no finalizer: everything has an owner.
func (r *Reconciler) Reconcile(ctx context.Context, key ctrl.Request) (ctrl.Result, error) {
	cluster := &v1alpha1.PingPongCluster{}
	if err := r.Client.Get(ctx, key.NamespacedName, cluster); err != nil || cluster.DeletionTimestamp != nil {
		if apierrors.IsNotFound(err) {
			r.Authorities.Forget(key.NamespacedName)
			r.memories.forget(key.NamespacedName)
		}
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	before := cluster.DeepCopy()
	p := &pass{
		Reconciler: r, Observed: health.Observed{Cluster: cluster}, memory: r.memories.of(key.NamespacedName),
		desired: manifests.Set{Installation: r.Installation, Cluster: cluster},
	}
	p.objects = apply.Applier{
		Client: r.Client, Uncached: r.Uncached, Owner: p.desired.Owner(), Noun: "cluster",
		Labels: map[string]string{names.LabelCluster: cluster.Name}, Memory: p.memory.applied,
	}

	steps := []apply.Step{p.observe, p.publishTrust, p.askNodes}
	switch {
	case cluster.Spec.Suspend:
		cluster.Status.Lull = nil // Nothing would end it if the clients came back.
	case cluster.Spec.IsPIR():
		steps = append(steps, p.decideSignUp, p.sizeWorkers, p.settleServerKey, p.makeFirstToken, p.applyCore,
			p.applyGateway, p.publishProfile, p.prune)
	default:
		steps = append(steps, p.decideSignUp, p.removeVersion1Backends, p.sizeBackends, p.applyCore, p.makeFirstToken,
			p.applyGateway, p.publishProfile, p.tendDirectory, p.prune, p.startOrphans, p.replaceOutdatedBackends, p.advanceLayout)
	}
	err := apply.Steps(ctx, steps...)

	if err := errors.Join(err, p.writeStatus(ctx, before, err)); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: wait.Jitter(p.nextPass(), 0.2)}, nil
}

func (p *pass) writeStatus(ctx context.Context, before *v1alpha1.PingPongCluster, failure error) error {
	p.Cluster.Status = p.Status(health.AsProblem(failure))
	// Its lock keeps a stale pass from giving two layouts one epoch, or an old layout a new life.
	written, err := apply.Status(ctx, p.Client, before, p.Cluster)
	if written {
		p.announce(before.Status, failure != nil)
	}
	return err
}
