package kubernetes_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	h "pingpong.dev/e2e/kubernetes/harness"
)

func TestAnAppliedClusterCarriesMessagesThroughEveryLayer(t *testing.T) {
	t.Parallel()
	c := h.NewCluster(t, "apply", "{entry: {replicas: 2}, backend: {shards: 2, copies: 2}}")
	status := c.Resource().Status
	assert.Equal(t, []int{2, 4, 2}, []int{status.ReadyEntries, status.ReadyBackends, status.Shards})

	h.NewConversation(t, c.Profile()).Exchange()

	assert.GreaterOrEqual(t, c.EnvoyAdmin(c.Pod(h.Gateway)).Sum("/stats", gatewayStreamsOpen), 2)
	clients := 0
	for _, entry := range c.Pods(h.Entry) {
		clients += c.NodeMetrics(entry).Sum("/metrics", "pingpong_connected_clients")
	}
	assert.Equal(t, 2, clients)
	for _, backend := range c.Pods(h.Backend) {
		assert.Positive(t, c.EnvoyAdmin(backend).Sum("/stats", meshHandshakes), "mutual TLS at %s", backend.Name)
	}

	var secrets []string
	for _, secret := range h.List[corev1.Secret](c.Namespace, "secrets", "") {
		secrets = append(secrets, secret.Name)
	}
	assert.ElementsMatch(t, []string{"chat-gateway-tls", "chat-gateway-ca"}, secrets, "only the public certificate's keys are stored")
	for _, pod := range h.List[corev1.Pod](c.Namespace, "pods", "") {
		assert.False(t, slices.ContainsFunc(pod.Spec.Volumes, holdsAPIToken), "%s has an API token", pod.Name)
	}
}

func holdsAPIToken(volume corev1.Volume) bool {
	return volume.Projected != nil && slices.ContainsFunc(volume.Projected.Sources,
		func(source corev1.VolumeProjection) bool { return source.ServiceAccountToken != nil })
}

func TestAClusterInstalledByHelmWorksAndPassesItsOwnTestOnlyWhileItServes(t *testing.T) {
	t.Parallel()
	c := installChart(t, "helm")
	h.NewConversation(t, c.ForwardedProfile())
	helmTest := []string{"test", "chat", "--namespace", c.Name, "--timeout", h.Patience.String()}
	h.Run(t, "helm", helmTest...)

	c.Change("suspend: true")
	c.AwaitReason("Ready", "Suspended")
	c.Kubectl("scale", "deployment", "chat-entry", "--replicas", "0")
	c.Kubectl("wait", "--for=delete", "pods", "--selector", "pingpong.dev/role=entry", "--timeout", h.Patience.String())
	_, err := h.Try("", "helm", helmTest...)
	require.Error(t, err, "helm test passed with no entry")
	assert.Contains(t, c.Kubectl("logs", "chat-test"), "503")

	c.Change("suspend: false")
	c.AwaitReady()
	assert.Len(t, c.Pods(h.Entry), 1, "the operator undoes the manual scaling")
}

// installChart installs charts/pingpong with its development values in a new namespace.
func installChart(t *testing.T, purpose string) h.Cluster {
	t.Helper()
	c := h.Cluster{Namespace: h.NewNamespace(t, purpose)}
	h.Run(t, "helm", "install", "chat", h.Path("charts/pingpong"), "--namespace", c.Name,
		"--values", h.Path("charts/pingpong/values-dev.yaml"), "--set-string", "test.image="+h.CurlImage())
	c.AwaitReady()
	return c
}

func TestTheAPIServerAcceptsTheStagingAndProductionValues(t *testing.T) {
	t.Parallel()
	n := h.NewNamespace(t, "values")
	for _, environment := range []string{"staging", "prod"} {
		manifests := h.Run(t, "helm", "template", "chat", h.Path("charts/pingpong"), "--namespace", n.Name,
			"--values", h.Path("charts/pingpong/values-"+environment+".yaml"), "--no-hooks",
			"--set-string", "gateway.host=chat.example.org,attestation.mrSigner="+strings.Repeat("ab", 32))
		created, err := n.Try(manifests, "apply", "--dry-run=server", "--filename", "-")
		require.NoError(t, err, environment)
		assert.Contains(t, created, "pingpongcluster.pingpong.dev/chat created")
	}
}

func TestABadSpecIsRefusedWithTheFieldNamed(t *testing.T) {
	t.Parallel()
	n := h.NewNamespace(t, "bad-spec")
	apply := func(spec string) error {
		_, err := n.Try(h.Manifest(t, spec), "apply", "--filename", "-")
		return err
	}
	for spec, field := range map[string]string{
		"platform: TDX":                "spec.platform",
		"platform: SGX":                "spec.attestation.mrSigner",
		"attestation: {mrSigner: abc}": "spec.attestation.mrSigner",
		"roundInterval: 1ms":           "spec.roundInterval",
		"retention: 3 days":            "spec.retention",
		"protocol: {cellBytes: 300}":   "spec.protocol.cellBytes",
		"files: {ringCells: 100}":      "spec.files.ringCells",
		"backend: {copies: 0}":         "spec.backend.copies",
		"backend: {replicas: 2}":       "spec.backend.replicas",
		"gateway: {host: 'a b'}":       "spec.gateway.host",

		"backend: {autoscaling: {minShards: 3, maxShards: 2}}": "spec.backend.autoscaling.maxShards",
	} {
		assert.ErrorContains(t, apply(spec), field, "for %s", spec)
	}
	assert.Empty(t, n.Kubectl("get", "ppc", "--output", "name"))

	require.NoError(t, apply("suspend: true"), "the spec that the bad ones were made from is good")
	assert.ErrorContains(t, apply("{suspend: true, protocol: {friends: 64}}"), "spec.protocol.friends: Invalid value")
}

func TestDeletingTheResourceLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	c := h.Cluster{Namespace: h.NewNamespace(t, "delete")}
	c.Kubectl("wait", "--for=create", "serviceaccount/default", "configmap/kube-root-ca.crt", "--timeout", h.Patience.String())
	before := c.Inventory()

	c.Apply(h.Manifest(t, "{}"))
	c.AwaitReady()
	c.Kubectl("scale", "ppc/chat", "--replicas", "2")
	c.AwaitReady()
	require.Subset(t, c.Inventory(), []string{"pod/chat-backend-1-0", "secret/chat-gateway-tls", "configmap/chat-profile"})

	c.Kubectl("delete", "ppc", "chat")
	c.Kubectl("wait", "--for=delete", "pods", "--all", "--timeout", h.Patience.String())
	h.Await(t, "the namespace to be as it was", func() error {
		after := c.Inventory()
		return h.Unless(slices.Equal(after, before), "it holds %v, and held %v", after, before)
	})
}

func TestUninstallingTheOperatorKeepsClustersAndANewOneAdoptsThem(t *testing.T) {
	c := h.NewCluster(t, "uninstall", "{}")
	backend := c.Pod(h.Backend)
	conversation := h.NewConversation(t, c.Profile())

	t.Cleanup(func() { require.NoError(t, h.InstallOperator()) })
	require.NoError(t, h.UninstallOperator())
	assert.Nil(t, c.Resource().DeletionTimestamp)
	conversation.Exchange()

	require.NoError(t, h.InstallOperator())
	c.Change("entry: {replicas: 2}")
	c.AwaitReady()
	assert.Len(t, c.Pods(h.Entry), 2)
	assert.Equal(t, backend.UID, c.Pod(h.Backend).UID, "the backend, and so every stored message, is kept")
	conversation.Exchange()
}
