// Package server keeps the objects of each drop server, relay and guard as its spec says, and writes its status.
package server

import (
	"context"
	"errors"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/apply"
	"pingpong.dev/operator/internal/health"
	"pingpong.dev/operator/internal/manifests"
	"pingpong.dev/operator/internal/names"
)

// resync catches what no watch reports: the server's answer, the other servers and the machines.
const resync = 5 * time.Second

// Owned lists the kinds that the operator applies for a server.
func Owned() []client.Object {
	return []client.Object{&appsv1.Deployment{}, &appsv1.StatefulSet{}, &corev1.Service{}, &networkingv1.NetworkPolicy{}}
}

// Reconciler reconciles one kind of server.
type Reconciler struct {
	Kind   names.ServerKind
	Client client.Client
	// Uncached also sees objects without the operator's labels.
	Uncached     client.Reader
	Events       events.EventRecorder
	Installation manifests.Installation
	StatusPort   int

	// memories holds each server's apply.Memory. One worker at a time has a given server.
	memories sync.Map
}

// pass is one reconciliation of one server.
type pass struct {
	*Reconciler
	health.ObservedServer
	desired manifests.ServerSet
	objects apply.Applier
}

// Register adds the reconciler to a manager.
func (r *Reconciler) Register(manager ctrl.Manager) error {
	byLabel := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, pod client.Object) []ctrl.Request {
		if pod.GetLabels()[names.LabelRole] != string(r.Kind.Role) {
			return nil
		}
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: pod.GetNamespace(), Name: pod.GetLabels()[names.LabelServer]}}}
	})
	return apply.Controller(manager, string(r.Kind.Role), r.Kind.New(), Owned()).Watches(&corev1.Pod{}, byLabel).Complete(r)
}

// Reconcile makes one pass over a server. There is no finalizer: all but its key and its volume has an owner.
func (r *Reconciler) Reconcile(ctx context.Context, key ctrl.Request) (ctrl.Result, error) {
	before := r.Kind.New()
	if err := r.Client.Get(ctx, key.NamespacedName, before); err != nil || before.GetDeletionTimestamp() != nil {
		if apierrors.IsNotFound(err) {
			r.memories.Delete(key)
		}
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	p := r.begin(key, before)

	steps := []apply.Step{p.observe, p.findOthers, p.askServer}
	if spec, _ := before.Common(); !spec.Suspend {
		steps = append(steps, p.makeKey, p.applyService, p.applyPod)
	}
	failure := apply.Steps(ctx, steps...)

	p.Report(health.AsProblem(failure))
	written, err := apply.Status(ctx, r.Client, before, p.Server)
	if written {
		p.announce(before, failure != nil)
	}
	if err := errors.Join(failure, err); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: wait.Jitter(resync, 0.2)}, nil
}

//nolint:forcetypeassert // A copy has its original's type, and only this function fills the map.
func (r *Reconciler) begin(key ctrl.Request, stored v1alpha1.Server) *pass {
	server := stored.DeepCopyObject().(v1alpha1.Server)
	memory, _ := r.memories.LoadOrStore(key, apply.Memory{})
	desired := manifests.ServerSet{Installation: r.Installation, Server: server}
	return &pass{
		Reconciler: r, desired: desired,
		ObservedServer: health.ObservedServer{Server: server, ClusterDomain: r.Installation.ClusterDomain},
		objects: apply.Applier{
			Client: r.Client, Uncached: r.Uncached, Owner: desired.Owner(), Noun: "server",
			Labels: names.ServerLabels(server), Memory: memory.(apply.Memory),
		},
	}
}

// announce turns the changes in a status that has just been written into events.
func (p *pass) announce(stored v1alpha1.Server, failed bool) {
	_, before := stored.Common()
	_, after := p.Server.Common()
	if kind, ready := health.ReadyEvent(before.Conditions, after.Conditions, failed); ready != nil {
		p.Events.Eventf(p.Server, nil, kind, ready.Reason, "Reconcile", "%s", ready.Message)
	}
	if colocated := health.NewReason(before.Conditions, after.Conditions, v1alpha1.ConditionColocated); colocated != nil && colocated.Status == metav1.ConditionTrue {
		p.Events.Eventf(p.Server, nil, corev1.EventTypeWarning, colocated.Reason, "Reconcile", "%s", colocated.Message)
	}
	if before.PublicKey != "" && before.PublicKey != after.PublicKey {
		p.Events.Eventf(p.Server, nil, corev1.EventTypeWarning, "ServerKeyChanged", "Reconcile",
			"the server's key is now %s; whoever knows it by the old one refuses it", after.PublicKey)
	}
}
