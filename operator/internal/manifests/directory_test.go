package manifests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"pingpong.dev/operator/internal/names"
)

func TestACopyOfTheDirectoryRequestsTheVolumeThatItsCapacityNeeds(t *testing.T) {
	for fields, sizes := range map[string][2]string{
		"capacity: 100000":                           {"9439Mi", "9439Mi"},
		"capacity: 1, resources: {limits: {cpu: 1}}": {"65Mi", "65Mi"},
		"capacity: 1, volumeMiB: 1024, resources: {requests: {ephemeral-storage: 2Gi}}": {"1Gi", "2Gi"},
	} {
		pod := set(t, "directory: {enclaveSize: 1Gi, "+fields+"}").directory().Spec.Template.Spec
		volume, main := pod.Volumes[len(pod.Volumes)-1].EmptyDir, pod.Containers[0]
		assert.Equal(t, sizes, [2]string{volume.SizeLimit.String(), main.Resources.Requests.StorageEphemeral().String()})
		assert.Equal(t, corev1.StorageMediumDefault, volume.Medium)
		assert.Contains(t, main.VolumeMounts, corev1.VolumeMount{Name: volumePages, MountPath: environment(main)["PINGPONG_DIRECTORY_VOLUME"]})
	}
}

func TestOnSGXTheDirectoryIsAnEnclaveOfItsOwnSizeWithTheClustersParameters(t *testing.T) {
	s := set(t, "{platform: SGX, directory: {enabled: true, enclaveSize: 16Gi, lookupsPerDay: 5, lettersPerDay: 2}}")
	template := s.directory().Spec.Template
	main := template.Spec.Containers[0]
	assert.Equal(t, "sgx-16g", main.Image)
	assert.EqualValues(t, 16<<30, new(main.Resources.Limits[ResourceEPC]).Value())
	assert.Subset(t, main.Env, s.parameters())
	assert.Subset(t, environment(main), map[string]string{
		"PINGPONG_ROLE": "directory", "PINGPONG_MEMORY": "8589934592", "PINGPONG_DIRECTORY_LOOKUPS_PER_DAY": "5", "PINGPONG_DIRECTORY_LETTERS_PER_DAY": "2",
	})
	assert.Len(t, template.Spec.InitContainers, 1, "without issuers there is nothing to watch")
}

func TestOnlyEntriesAndItsOwnCopiesReachTheDirectoryAndItReachesNoBackend(t *testing.T) {
	roles := func(peers []networkingv1.NetworkPolicyPeer) (roles []string) {
		for _, peer := range peers {
			roles = append(roles, peer.PodSelector.MatchLabels[names.LabelRole])
		}
		return roles
	}
	for role, want := range map[names.Role][2][]string{
		names.Entry:     {{"gateway"}, {"backend", "directory"}},
		names.Backend:   {{"entry", "backend"}, {"backend"}},
		names.Directory: {{"entry", "directory"}, {"directory"}},
	} {
		policy := set(t, "{}").networkPolicy(role).Spec
		require.Len(t, policy.Ingress, 2, "the other is the operator")
		require.Len(t, policy.Egress, 2, "the other is DNS")
		assert.Equal(t, want, [2][]string{roles(policy.Ingress[1].From), roles(policy.Egress[1].To)}, role)
	}
}
