// Package health turns what the operator sees of a cluster or a server into its status. It reads and writes nothing.
package health

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pods"
	"pingpong.dev/operator/internal/scaling"
)

// Workloads are the pods of a cluster or a server, and what runs them.
type Workloads struct {
	Pods []corev1.Pod
	// Deployments and StatefulSets are as the API server returned them from this pass's apply.
	Deployments  []*appsv1.Deployment
	StatefulSets []*appsv1.StatefulSet
}

// Note keeps an object that has just been applied, if it is a workload.
func (o *Workloads) Note(live runtime.Object) {
	switch live := live.(type) {
	case *appsv1.Deployment:
		o.Deployments = append(o.Deployments, live)
	case *appsv1.StatefulSet:
		o.StatefulSets = append(o.StatefulSets, live)
	}
}

// Observed is what one pass over a cluster saw.
type Observed struct {
	Cluster *v1alpha1.PingPongCluster
	Workloads
	// Machines and Warnings are read only on SGX.
	Machines []corev1.Node
	// Warnings are the namespace's failures to mount a volume, read only while a pod is pending.
	Warnings []corev1.Event
	// AwaitedCertificate says what cert-manager has yet to do for the gateway, if anything.
	AwaitedCertificate string
	Count              scaling.Count
	Load               scaling.Load
	// Stranded are the backends that would hand nothing to their successors.
	Stranded []scaling.Place
	// Directory is the directory's copies, and DirectoryFailure what cut this pass's work on them short.
	Directory        scaling.Fleet
	DirectoryFailure *Problem
	// Plan is nil if the pass did not get as far as the layout.
	Plan *scaling.Plan
}

func (o Observed) countReady(role names.Role) int32 {
	var count int32
	for i := range o.Pods {
		if pods.Role(&o.Pods[i]) == role && pods.Ready(&o.Pods[i]) {
			count++
		}
	}
	return count
}

// Split parts what messaging needs from the directory, which must never hold it up.
func (o Workloads) Split() (messaging, directory Workloads) {
	messaging.Deployments = o.Deployments
	side := func(object metav1.Object) *Workloads {
		if object.GetLabels()[names.LabelRole] == string(names.Directory) {
			return &directory
		}
		return &messaging
	}
	for i := range o.Pods {
		into := side(&o.Pods[i])
		into.Pods = append(into.Pods, o.Pods[i])
	}
	for _, set := range o.StatefulSets {
		into := side(set)
		into.StatefulSets = append(into.StatefulSets, set)
	}
	return messaging, directory
}

func (o Workloads) find(match func(*corev1.Pod) bool) *corev1.Pod {
	if i := slices.IndexFunc(o.Pods, func(pod corev1.Pod) bool { return match(&pod) }); i >= 0 {
		return &o.Pods[i]
	}
	return nil
}
