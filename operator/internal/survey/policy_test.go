package survey

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"pingpong.dev/operator/internal/names"
)

func TestOnlyAddingBuildsMachinesOrKeysNeedsAnApproval(t *testing.T) {
	node := func(policy string) *corev1.PodSpec {
		encoded, err := yaml.YAMLToJSON([]byte(policy))
		require.NoError(t, err)
		return &corev1.PodSpec{Containers: []corev1.Container{{Name: names.ContainerNode, Env: []corev1.EnvVar{{Name: names.EnvPolicy, Value: string(encoded)}}}}}
	}
	for change, refused := range map[[2]string]bool{
		{"{}", "{mrEnclaves: [aa], platformIds: [bb]}"}:                                    false,
		{"{mrEnclaves: [aa, bb]}", "{mrEnclaves: [BB]}"}:                                   false,
		{"{mrEnclaves: [aa], approvalKeys: [cc]}", "{mrEnclaves: [aa, bb], approval: dd}"}: false,
		{"{mrEnclaves: [aa], approvalKeys: [cc]}", "{mrEnclaves: [aa, bb]}"}:               true,
		{"{mrEnclaves: [aa]}", "{mrEnclaves: [aa, bb], approvalKeys: [cc], approval: dd}"}: true,
		{"{platformIds: [aa]}", "{platformIds: [aa, bb]}"}:                                 true,
		{"{}", "{mrEnclaves: [aa], approvalKeys: [cc]}"}:                                   false,
		{"{mrEnclaves: [aa]}", "{mrEnclaves: [aa], approvalKeys: [cc]}"}:                   true,
		{"{platformIds: [aa], approvalKeys: [cc]}", "{approval: dd}"}:                      true,
	} {
		assert.Equal(t, refused, refusesSuccessor(node(change[0]), node(change[1])), change)
	}
}
