// Package pods reads what the gate has recorded on a pod. The record outlives the operator.
package pods

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/names"
)

// Attested is the pods' readiness gate.
const Attested corev1.PodConditionType = "pingpong.dev/attested"

// Annotations that the gate writes.
const (
	// AnnotationRoot names the root above the pod's certificate.
	AnnotationRoot = "pingpong.dev/root"
	// AnnotationExpiry is when that certificate expires.
	AnnotationExpiry = "pingpong.dev/certificate-expiry"
	// AnnotationPolicy is the digest of the policy that the pod last passed.
	AnnotationPolicy = "pingpong.dev/policy"
	// AnnotationEpoch is the epoch of a node's layout.
	AnnotationEpoch = "pingpong.dev/layout-epoch"
	// AnnotationQuarantined marks a copy that has failed the gate, and is kept for what it holds.
	AnnotationQuarantined = "pingpong.dev/quarantined"
	// AnnotationRefresh changes to make the kubelet refresh the pod's volumes now, not within a minute.
	AnnotationRefresh = "pingpong.dev/refresh"
)

// AnnotationParameters is in a node's template: the digest of the settings that all nodes must share.
const AnnotationParameters = "pingpong.dev/parameters"

// List returns the pods of a cluster that may still run, by name.
func List(ctx context.Context, reader client.Reader, namespace, cluster string) ([]corev1.Pod, error) {
	return list(ctx, reader, namespace, client.MatchingLabels{names.LabelCluster: cluster}, Live)
}

// OfServer returns the pods of a server that may still run, by name.
func OfServer(ctx context.Context, reader client.Reader, server v1alpha1.Server) ([]corev1.Pod, error) {
	return list(ctx, reader, server.GetNamespace(), names.ServerLabels(server), mayRun)
}

func list(ctx context.Context, reader client.Reader, namespace string, labels client.MatchingLabels, keep func(*corev1.Pod) bool) ([]corev1.Pod, error) {
	var all corev1.PodList
	err := reader.List(ctx, &all, client.InNamespace(namespace), labels)
	kept := slices.DeleteFunc(all.Items, func(pod corev1.Pod) bool { return !keep(&pod) })
	slices.SortFunc(kept, func(a, b corev1.Pod) int { return cmp.Compare(a.Name, b.Name) })
	return kept, err
}

// Live reports whether the pod has a role in a cluster and is neither finished nor being deleted.
func Live(pod *corev1.Pod) bool { return slices.Contains(names.PodRoles, Role(pod)) && mayRun(pod) }

// RunsServer reports whether the pod runs a server's own program, and not only its key's reporter.
func RunsServer(pod *corev1.Pod) bool {
	return pod.Labels[names.LabelServer] != "" && mayRun(pod) &&
		slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == names.ContainerNode })
}

func mayRun(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// Role is the role that the pod is labelled with.
func Role(pod *corev1.Pod) names.Role { return names.Role(pod.Labels[names.LabelRole]) }

// Condition returns the pod's condition of that type, or an empty one.
func Condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// WasAdmitted reports whether the pod was ever given a certificate, and so may hold connections.
func WasAdmitted(pod *corev1.Pod) bool { return pod.Annotations[AnnotationPolicy] != "" }

// Certified reports whether the pod holds a certificate that has not expired.
func Certified(pod *corev1.Pod, now time.Time) bool {
	expiry, err := time.Parse(time.RFC3339, pod.Annotations[AnnotationExpiry])
	return err == nil && now.Before(expiry)
}

// Epoch is the epoch of the layout that a node last reported, or zero.
func Epoch(pod *corev1.Pod) int64 {
	epoch, _ := strconv.ParseInt(pod.Annotations[AnnotationEpoch], 10, 64)
	return epoch
}
