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
	c.Kubectl("wait", "--for=create", "serviceaccount/default", "configmap/kube-root-ca.crt", "--timeout", h.Timeout.String())
	before := c.Inventory()

	c.Apply(h.Manifest(t, "{}"))
	c.AwaitReady()
	c.Kubectl("scale", "ppc/chat", "--replicas", "2")
	c.AwaitReady()
	require.Subset(t, c.Inventory(), []string{"pod/chat-backend-1-0", "secret/chat-gateway-tls", "configmap/chat-profile"})

	c.Kubectl("delete", "ppc", "chat")
	c.Kubectl("wait", "--for=delete", "pods", "--all", "--timeout", h.Timeout.String())
	h.Await(t, "the namespace to be as it was", func() error {
		after := c.Inventory()
		return h.Unless(slices.Equal(after, before), "it holds %v, and held %v", after, before)
	})
}

func TestACertificateFromTheUsersIssuerIsIssuedIntoASecretThatGoesWithTheCluster(t *testing.T) {
	t.Parallel()
	c := h.Cluster{Namespace: h.NewNamespace(t, "issuer")}
	c.Apply("{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: own}, spec: {selfSigned: {}}}")
	c.Apply(h.Manifest(t, "gateway: {host: chat.example.org, issuerRef: {name: own}}"))
	c.Kubectl("wait", "--for=create", "--timeout", h.Timeout.String(), "deployment/chat-gateway")
	require.NotEmpty(t, h.Get[corev1.Secret](c.Namespace, "secret", "chat-gateway-tls").Data["tls.crt"])

	c.Kubectl("delete", "ppc", "chat")
	h.Await(t, "every Secret to go", func() error {
		left := c.Kubectl("get", "secrets,certificates", "--output", "name")
		return h.Unless(left == "", "there is %s", left)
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
