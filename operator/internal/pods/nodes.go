package pods

import (
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/scaling"
)

// Ready reports whether the pod is attested and serving, as the kubelet last saw it.
func Ready(pod *corev1.Pod) bool {
	return Condition(pod, corev1.PodReady).Status == corev1.ConditionTrue
}

// Open reports whether the pod's readiness gate is.
func Open(pod *corev1.Pod) bool { return Condition(pod, Attested).Status == corev1.ConditionTrue }

// Holding reports whether a node may hold sessions or messages. One that was never admitted has been
// sent nothing, and one that has stopped has lost it all.
func Holding(pod *corev1.Pod) bool {
	for _, container := range pod.Status.ContainerStatuses {
		if container.Name == names.ContainerNode && container.State.Running == nil {
			return false
		}
	}
	return WasAdmitted(pod)
}

// ActiveEntry reports whether the pod is an entry that may be running rounds.
func ActiveEntry(pod *corev1.Pod) bool { return Role(pod) == names.Entry && Open(pod) && Holding(pod) }

// Quarantined reports whether the pod has failed the gate, and is kept only for what it holds.
func Quarantined(pod *corev1.Pod) bool { return pod.Annotations[AnnotationQuarantined] != "" }

// IssuersChanged reports whether a copy of the directory may have started with other issuers than their Secret now holds.
func IssuersChanged(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.InitContainerStatuses, func(container corev1.ContainerStatus) bool {
		return container.Name == names.ContainerIssuers && container.RestartCount > 0
	})
}

// Place is a pod's position in layouts, if it has that role. The directory's copies count as a shard 0 of their own.
func Place(pod *corev1.Pod, role names.Role) (scaling.Place, bool) {
	valid := Role(pod) == role
	number := func(text string) int32 {
		value, err := strconv.ParseUint(text, 10, 8)
		valid = valid && err == nil
		return int32(value)
	}
	place := scaling.Place{Copy: number(strings.TrimPrefix(pod.Name, SetName(pod)+"-"))}
	if role == names.Backend {
		place.Shard = number(pod.Labels[names.LabelShard])
	}
	return place, valid
}

// StoreBytes is the memory that a backend was started with, or zero.
func StoreBytes(pod *corev1.Pod) int64 {
	bytes, _ := strconv.ParseInt(Setting(&pod.Spec, names.EnvMemory), 10, 64)
	return bytes
}

// Setting is the value of one of a node's environment variables, or empty.
func Setting(pod *corev1.PodSpec, name string) string {
	for _, container := range pod.Containers {
		for _, variable := range container.Env {
			if container.Name == names.ContainerNode && variable.Name == name {
				return variable.Value
			}
		}
	}
	return ""
}

// SetName names a copy's StatefulSet, which its other copies share.
func SetName(pod *corev1.Pod) string { return pod.Name[:max(0, strings.LastIndex(pod.Name, "-"))] }
