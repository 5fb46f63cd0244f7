package gate

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"pingpong.dev/operator/internal/formats"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pods"
)

// Deleting a backend that fails the gate ends its connections, but a mistake in the policy would then
// wipe every stored message. So while no copy of its shard passes, it is kept, and its connections
// are ended from the other side: entries, which hold nothing, are shut out.
//
// The same mistake must not wipe the directory. But messaging never stops for its sake, so its last
// copies are kept only while the backends may have failed too.

var errShutOut = errors.New("no entry is admitted while a shard has only quarantined copies")

// spare reports whether a pod that has failed the gate is to be kept for now.
func (v *visit) spare(ctx context.Context, why string) (bool, error) {
	if !pods.Role(v.pod).HasCopies() || !pods.Holding(v.pod) {
		return false, nil
	}
	members, err := v.members(ctx)
	// Two copies that fail together must not each count on the other. In a view that shows its own
	// gate shut, the later one also sees the earlier one's.
	if err != nil || slices.ContainsFunc(members, func(pod corev1.Pod) bool { return pod.UID == v.pod.UID && pods.Open(&pod) }) {
		return true, err
	}
	policy := formats.Digest(v.ca.Policy)
	if slices.ContainsFunc(openCopies(v.pod, members), func(other corev1.Pod) bool { return other.Annotations[pods.AnnotationPolicy] == policy }) {
		return false, nil
	}
	if pods.Role(v.pod) == names.Directory && !slices.ContainsFunc(members, func(other corev1.Pod) bool { return backendInDoubt(&other, policy) }) {
		return false, nil
	}
	return true, v.quarantine(ctx, why)
}

// backendInDoubt reports whether the pod is a backend that has failed the policy, or has yet to be judged by it.
func backendInDoubt(pod *corev1.Pod, policy string) bool {
	return pods.Role(pod) == names.Backend && pods.Holding(pod) && (pods.Quarantined(pod) || pod.Annotations[pods.AnnotationPolicy] != policy)
}

// shutOut returns the reason why an entry may not run, if there is one. It waits for the verdict on
// every copy, so that one bad machine restarts no entry.
func (v *visit) shutOut(ctx context.Context) error {
	if pods.Role(v.pod) != names.Entry {
		return nil
	}
	members, err := v.members(ctx)
	for i := range members {
		if pod := &members[i]; pods.Role(pod) == names.Backend && pods.Quarantined(pod) && len(openCopies(pod, members)) == 0 {
			return fmt.Errorf("%w, such as pod %s", errShutOut, pod.Name)
		}
	}
	return err
}

func openCopies(of *corev1.Pod, members []corev1.Pod) []corev1.Pod {
	return slices.DeleteFunc(slices.Clone(members), func(other corev1.Pod) bool {
		return pods.SetName(&other) != pods.SetName(of) || !pods.Open(&other)
	})
}

// quarantine also forgets the pod's certificate, so that a root which only it needs is withdrawn.
func (v *visit) quarantine(ctx context.Context, why string) error {
	if !pods.Quarantined(v.pod) {
		v.Events.Eventf(v.cluster, v.pod, corev1.EventTypeWarning, "PodQuarantined", "Quarantine",
			"keeping pod %s, since no other copy of what it holds has passed: %.800s", v.pod.Name, why)
	}
	return v.annotate(ctx, map[string]string{pods.AnnotationQuarantined: "true", pods.AnnotationExpiry: ""})
}
