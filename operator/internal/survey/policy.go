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
// that admits more builds or machines and has no approval that the node could accept. The enclaves
// decide; this only keeps the operator from giving up a copy in vain.
func refusesSuccessor(running, next *corev1.PodSpec) bool {
	from, to := policyOf(running), policyOf(next)
	approved := to.Approval != "" && len(from.ApprovalKeys) > 0
	return !approved && (widens(from.MREnclaves, to.MREnclaves) || widens(from.PlatformIDs, to.PlatformIDs))
}

func policyOf(pod *corev1.PodSpec) (policy v1alpha1.Attestation) {
	_ = json.Unmarshal([]byte(pods.Setting(pod, names.EnvPolicy)), &policy) // A node without one limits nothing.
	return policy
}

// widens takes lists in hexadecimal, of which an absent one admits anything.
func widens[Hex ~string](from, to []Hex) bool {
	added := func(item Hex) bool {
		return !slices.ContainsFunc(from, func(old Hex) bool { return strings.EqualFold(string(old), string(item)) })
	}
	return from != nil && (to == nil || slices.ContainsFunc(to, added))
}
