package manifests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/pods"
)

func set(t *testing.T, spec string) Set {
	c := &v1alpha1.PingPongCluster{}
	c.Name, c.Namespace, c.Spec.Entry.EnclaveSize, c.Spec.Backend.EnclaveSize = "chat", "news", "1Gi", "4Gi"
	require.NoError(t, yaml.UnmarshalStrict([]byte(spec), &c.Spec))
	return Set{Cluster: c, Installation: Installation{
		SimulatedImage: "simulated", SGXImages: map[v1alpha1.EnclaveSize]string{"1Gi": "sgx-1g", "4Gi": "sgx-4g", "16Gi": "sgx-16g"},
	}}
}

func environment(container corev1.Container) map[string]string {
	values := map[string]string{}
	for _, variable := range container.Env {
		values[variable.Name] = variable.Value
	}
	return values
}

func TestTheEnclaveSizePicksImageEPCAndStoreTogether(t *testing.T) {
	s := set(t, "{platform: SGX, backend: {enclaveSize: 16Gi, resources: {requests: {cpu: 3}}}}")
	node := s.backends(0).Spec.Template.Spec.Containers[0]
	assert.Equal(t, "sgx-16g", node.Image)
	assert.Equal(t, "8589934592", environment(node)["PINGPONG_MEMORY"])
	assert.Equal(t, "3", node.Resources.Requests.Cpu().String())
	for _, list := range []corev1.ResourceList{node.Resources.Requests, node.Resources.Limits} {
		assert.EqualValues(t, 16<<30, new(list[ResourceEPC]).Value())
		assert.EqualValues(t, 1, new(list[ResourceEnclave]).Value())
	}
	assert.Len(t, s.Cluster.Spec.Backend.Resources.Requests, 1, "the resource itself is not changed")
}

func TestOnlyEnclavesJoinTheDevicesGroup(t *testing.T) {
	s := set(t, "{platform: SGX, sgx: {deviceGroup: 0}}")
	assert.Equal(t, []int64{0}, s.entries().Spec.Template.Spec.SecurityContext.SupplementalGroups)
	assert.Equal(t, []int64{0}, s.backends(0).Spec.Template.Spec.SecurityContext.SupplementalGroups)
	assert.Empty(t, s.gatewayPod(s.entries().Spec.Selector).Spec.SecurityContext.SupplementalGroups)
	assert.Empty(t, set(t, "{platform: SGX}").entries().Spec.Template.Spec.SecurityContext.SupplementalGroups)
}

func TestAUsersVariablesStayTextAndCannotMoveTheDataPort(t *testing.T) {
	s := set(t, `{clusterId: "$(HOME)", entry: {env: [{name: PINGPONG_LISTEN, value: "0.0.0.0:7000"}, {name: EXTRA, value: a}]}}`)
	values := environment(s.entries().Spec.Template.Spec.Containers[0])
	assert.Equal(t, "127.0.0.1:7000", values["PINGPONG_LISTEN"])
	assert.Equal(t, "a", values["EXTRA"])
	assert.Equal(t, "$$(HOME)", values["PINGPONG_CLUSTER"])
}

func TestSignerSvnLayoutAndLifetimeChangeWithoutRestartingANode(t *testing.T) {
	before := set(t, "{backend: {shards: 1, copies: 1}}")
	after := set(t, "{backend: {shards: 3, copies: 2}, attestation: {mrSigner: aa, minSvn: 2}, mesh: {certificateLifetime: 1m}, gateway: {host: a.test}}")
	assert.Equal(t, before.entries().Spec.Template, after.entries().Spec.Template)
	assert.Equal(t, before.backends(0).Spec.Template, after.backends(0).Spec.Template)
}

func TestEveryNodeIsGivenThePolicysBuildsMachinesAndFloor(t *testing.T) {
	s := set(t, `{platform: SGX, attestation: {mrSigner: aa, mrEnclaves: [bb], platformIds: [cc], minEvaluationNumber: 22, approvalKeys: [dd], approval: ee},
		backend: {env: [{name: PINGPONG_POLICY, value: "{}"}]}}`)
	for _, pod := range []corev1.PodSpec{s.entries().Spec.Template.Spec, s.backends(0).Spec.Template.Spec} {
		assert.JSONEq(t, `{"version":1,"platform":"SGX","productId":1,"mrEnclaves":["bb"],"platformIds":["cc"],
			"minEvaluationNumber":22,"approvalKeys":["dd"],"approval":"ee"}`, environment(pod.Containers[0])["PINGPONG_POLICY"])
	}
}

func TestEachRoleTakesItsOwnPodSettingsAndNoAPIToken(t *testing.T) {
	settings := func(name string) string {
		return "{image: " + name + ", imagePullSecrets: [{name: " + name + "}], nodeSelector: {pool: " + name + "}, tolerations: [{key: " + name + "}]}"
	}
	s := set(t, "{gateway: "+settings("g")+", entry: "+settings("e")+", backend: "+settings("b")+"}")
	for name, pod := range map[string]corev1.PodSpec{
		"g": s.Gateways().Spec.Template.Spec, "e": s.entries().Spec.Template.Spec, "b": s.backends(0).Spec.Template.Spec,
	} {
		assert.Equal(t, []string{name, name, name, name},
			[]string{pod.Containers[0].Image, pod.ImagePullSecrets[0].Name, pod.NodeSelector["pool"], pod.Tolerations[0].Key})
		assert.False(t, *pod.AutomountServiceAccountToken)
	}
}

func TestOnlyAChangeOfSharedParametersMakesARevisionIncompatible(t *testing.T) {
	parameters := func(spec string) string {
		return set(t, spec).backends(0).Spec.Template.Annotations[pods.AnnotationParameters]
	}
	assert.Equal(t, parameters("{}"), parameters("{backend: {image: next, threads: 4, storeMiB: 64}}"))
	assert.Equal(t, parameters("{}"), parameters("{roundInterval: 2s, retention: 1h}"))
	assert.Equal(t, parameters("{}"), parameters("{protocol: {budgetBurst: 9, budgetPerHour: 9}, backend: {partitions: 1}}"))
	assert.Equal(t, parameters("{backend: {partitions: 4}}"), parameters("{backend: {routing: Padded}}"))
	for _, spec := range []string{
		"{protocol: {reads: 2}}", "{protocol: {ringCells: 64}}", "{backend: {routing: Padded}}",
		"{files: {enabled: false}}", "{files: {cellBytes: 1024}}", "{files: {ringCells: 64}}",
	} {
		assert.NotEqual(t, parameters("{}"), parameters(spec), spec)
	}
}

func TestEntriesAndBackendsAreGivenTheSameRingsAndRouting(t *testing.T) {
	s := set(t, `{retention: 1h, protocol: {ringCells: 1024}, files: {enabled: false, cellBytes: 2048, ringCells: 128}, backend: {routing: Padded}}`)
	for _, pod := range []corev1.PodSpec{s.entries().Spec.Template.Spec, s.backends(0).Spec.Template.Spec} {
		assert.Subset(t, environment(pod.Containers[0]), map[string]string{
			"PINGPONG_RETENTION": "3600000ms", "PINGPONG_RING_CELLS": "1024", "PINGPONG_ROUTING": "Padded",
			"PINGPONG_FILES": "false", "PINGPONG_FILE_CELL_BYTES": "2048", "PINGPONG_FILE_RING_CELLS": "128",
		})
	}
}

func TestOnlyEntriesAreGivenTheSignUpTokensAndOnlyByReference(t *testing.T) {
	s := set(t, "{entry: {signUpTokens: {name: invited, key: list}, env: [{name: PINGPONG_SIGN_UP_TOKENS, value: other}]}}")
	variables := s.entries().Spec.Template.Spec.Containers[0].Env
	tokens := variables[len(variables)-1]
	assert.Equal(t, []string{"PINGPONG_SIGN_UP_TOKENS", "", "invited", "list"},
		[]string{tokens.Name, tokens.Value, tokens.ValueFrom.SecretKeyRef.Name, tokens.ValueFrom.SecretKeyRef.Key})
	assert.NotContains(t, environment(s.backends(0).Spec.Template.Spec.Containers[0]), tokens.Name)
}
