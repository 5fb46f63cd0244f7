package survey

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pods"
)

// refusesSuccessor reports whether a node is certain to hand nothing to one with the next spec, because
// that admits more builds, machines or keys and has no approval that the node could accept. The enclaves
// decide; this only keeps the operator from giving up a copy in vain.
func refusesSuccessor(running, next *corev1.PodSpec) bool {
	from, to := policyOf(running), policyOf(next)
	switch {
	case from.MREnclaves != nil && to.MREnclaves == nil, from.PlatformIDs != nil && to.PlatformIDs == nil:
		return true // No approval removes a list.
	case from.MREnclaves == nil && from.PlatformIDs == nil, to.Approval != "" && from.ApprovalKeys != nil:
		return false
	}
	return from.MREnclaves != nil && adds(from.MREnclaves, to.MREnclaves) ||
		from.PlatformIDs != nil && adds(from.PlatformIDs, to.PlatformIDs) ||
		adds(from.ApprovalKeys, to.ApprovalKeys)
}

func policyOf(pod *corev1.PodSpec) (policy v1alpha1.Attestation) {
	_ = json.Unmarshal([]byte(pods.Setting(pod, names.EnvPolicy)), &policy) // A node without one limits nothing.
	return policy
}

func adds[Hex ~string](from, to []Hex) bool {
	return slices.ContainsFunc(to, func(item Hex) bool {
		return !slices.ContainsFunc(from, func(old Hex) bool { return strings.EqualFold(string(old), string(item)) })
	})
}
