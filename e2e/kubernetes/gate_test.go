package kubernetes_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	h "pingpong.dev/e2e/kubernetes/harness"
)

const attested corev1.PodConditionType = "pingpong.dev/attested"

// A simulated node states the measurement that it is told to.
var (
	thisBuild     = fmt.Sprintf("%x", sha256.Sum256([]byte("pingpong simulated enclave")))
	otherBuild    = strings.Repeat("ab", 32)
	runOtherBuild = "{env: [{name: PINGPONG_SIMULATED_MRENCLAVE, value: " + otherBuild + "}]}"
)

// awaitRefusedEntry waits for an entry that the gate has refused for its measurement.
func awaitRefusedEntry(t *testing.T, c h.Cluster) corev1.Pod {
	t.Helper()
	const reason = "WrongMeasurement"
	var refused corev1.Pod
	h.Await(t, "an entry to be refused as "+reason, func() error {
		entries := c.Pods(h.Entry)
		at := slices.IndexFunc(entries, func(pod corev1.Pod) bool { return h.PodCondition(pod, attested).Reason == reason })
		if at < 0 {
			return fmt.Errorf("none of %d is", len(entries))
		}
		refused = entries[at]
		return nil
	})
	return refused
}

func awaitCutOff(t *testing.T, links h.Endpoint) {
	t.Helper()
	h.Await(t, "the backend to have no connection", func() error {
		open := links.Sum("/stats", meshConnectionsOpen)
		return h.Unless(open == 0, "it has %d", open)
	})
}

// askThroughSidecar sends a request the way that an entry's node reaches a backend. The gate can judge
// a node before the Envoy beside it listens.
func askThroughSidecar(t *testing.T, c h.Cluster, entry corev1.Pod) (probe h.Probe) {
	t.Helper()
	backend := fmt.Sprintf("chat-backend-0-0.chat-backend.%s.svc.cluster.local:%d", c.Name, meshPort)
	h.Await(t, "the sidecar to listen", func() error {
		probe = c.Curl(entry, "--http2-prior-knowledge", "--header", "Host: "+backend, "--data", "",
			"http://127.0.0.1:7002/pingpong.v1.Backend/Link")
		return h.Unless(!probe.Unreachable(), "curl said: %s", probe.Output)
	})
	return probe
}

func TestAPodWithTheWrongMeasurementIsKeptOut(t *testing.T) {
	t.Parallel()
	c := h.NewCluster(t, "measurement", "attestation: {mrEnclaves: ['"+thisBuild+"']}")
	admitted := c.Pod(h.Entry)
	conversation := h.NewConversation(t, c.Profile())

	c.Change("entry: " + runOtherBuild)
	impostor := awaitRefusedEntry(t, c)

	verdict := c.AwaitReason("Attested", "WrongMeasurement")
	assert.Contains(t, verdict.Message, impostor.Name)
	assert.Contains(t, verdict.Message, otherBuild)
	assert.EqualValues(t, "False", c.AwaitReason("Ready", "AttestationRefused").Status)

	assert.Contains(t, askThroughSidecar(t, c, admitted).Output, "status: 200")
	assert.Contains(t, askThroughSidecar(t, c, impostor).Output, "status: 503")

	readIdentity := []string{"--output", "/dev/null", "file://" + h.IdentityFile}
	requireAnswered(t, c.Curl(admitted, readIdentity...))
	assert.Equal(t, h.CurlNoSuchFile, c.Curl(impostor, readIdentity...).Exit)
	assert.NotEmpty(t, c.CertificateRequests(admitted))
	assert.Empty(t, c.CertificateRequests(impostor))

	conversation.Exchange()
	impostor = h.Get[corev1.Pod](c.Namespace, "pod", impostor.Name)
	ready := h.PodCondition(impostor, corev1.PodReady)
	assert.Equal(t, corev1.ConditionFalse, ready.Status)
	assert.False(t, ready.LastTransitionTime.After(impostor.Status.ContainerStatuses[0].State.Running.StartedAt.Time),
		"its readiness has changed since its node started")
	assert.Equal(t, corev1.ConditionTrue, h.PodCondition(h.Get[corev1.Pod](c.Namespace, "pod", admitted.Name), corev1.PodReady).Status,
		"the rollout keeps the admitted entry")
}

func TestAnApprovedRequestWithoutAValidQuoteIsNotSigned(t *testing.T) {
	t.Parallel()
	c := h.NewCluster(t, "request", "{}")
	requests := c.CertificateRequests(c.Pod(h.Backend))
	require.NotEmpty(t, requests)
	genuine := requests[0]
	require.NotEmpty(t, genuine.Status.Certificate, "the request with a valid quote is signed")
	require.NotEmpty(t, genuine.Annotations["pingpong.dev/evidence"])

	garbage := maps.Clone(genuine.Annotations)
	garbage["pingpong.dev/evidence"] = "bm90IGEgcXVvdGU="
	for _, forgery := range []struct {
		name        string
		annotations map[string]string
		csr         []byte
	}{
		{"no-quote", nil, newCSR(t)},
		{"garbage-for-a-quote", garbage, newCSR(t)},
		{"a-quote-for-another-key", genuine.Annotations, newCSR(t)},
		{"a-copy-of-a-signed-request", genuine.Annotations, genuine.Spec.Request},
		{genuine.Name, genuine.Annotations, newCSR(t)},
	} {
		c.Kubectl("delete", "certificaterequest", forgery.name, "--ignore-not-found")
		manifest, err := json.Marshal(map[string]any{
			"apiVersion": "cert-manager.io/v1",
			"kind":       "CertificateRequest",
			"metadata": map[string]any{
				"name":        forgery.name,
				"labels":      map[string]string{"pingpong.dev/cluster": "chat", "pingpong.dev/role": h.Backend},
				"annotations": forgery.annotations,
			},
			"spec": map[string]any{
				"issuerRef": map[string]string{"group": "pingpong.dev", "kind": "PingPongCluster", "name": "chat"},
				"request":   forgery.csr,
			},
		})
		require.NoError(t, err)
		c.Create(string(manifest))
		c.Kubectl("patch", "certificaterequest", forgery.name, "--subresource", "status", "--type", "merge", "--patch",
			`{"status": {"conditions": [{"type": "Approved", "status": "True", "reason": "Administrator"}]}}`)

		c.Kubectl("wait", "certificaterequest/"+forgery.name, "--timeout", h.Timeout.String(),
			`--for=jsonpath={.status.conditions[?(@.type=="Ready")].reason}=Failed`)
		assert.Empty(t, h.Get[h.CertificateRequest](c.Namespace, "certificaterequest", forgery.name).Status.Certificate, forgery.name)
	}
}

func newCSR(t *testing.T) []byte {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	der, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{Subject: pkix.Name{CommonName: "backend"}}, key)
	require.NoError(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: der})
}

func TestAPolicyThatNoBackendPassesCutsThemOffAndCorrectingItLosesNothing(t *testing.T) {
	t.Parallel()
	bothBuilds := fmt.Sprintf("attestation: {mrEnclaves: ['%s', %s]}", thisBuild, otherBuild)
	c := h.NewCluster(t, "quarantine", fmt.Sprintf("{%s, backend: %s}", bothBuilds, runOtherBuild))
	orphans := h.OrphanMessages(t, c.Profile(), 1)
	links := c.EnvoyAdmin(c.Pod(h.Backend))
	require.Positive(t, links.Sum("/stats", meshConnectionsOpen))

	c.Change("attestation: {mrEnclaves: ['" + thisBuild + "']}")
	awaitCutOff(t, links)
	c.AwaitReason("Ready", "AttestationRefused", "quarantined")

	c.Change(bothBuilds)
	c.AwaitReady()
	orphans.Collect()
}

func TestTighteningThePolicyCutsOffThePodsThatNoLongerPass(t *testing.T) {
	t.Parallel()
	c := h.NewCluster(t, "tighten", fmt.Sprintf("{attestation: {mrEnclaves: ['%s', %s]}, backend: %s}", thisBuild, otherBuild, runOtherBuild))
	outdated, backend := c.Pod(h.Entry), c.Pod(h.Backend)
	conversation := h.NewConversation(t, c.Profile())
	links := c.EnvoyAdmin(backend)
	require.Positive(t, links.Sum("/stats", meshConnectionsOpen))

	// A new policy also rolls the nodes, which would take away the pods that are watched here. Suspended,
	// only the gate acts.
	c.Change("{suspend: true, attestation: {mrEnclaves: [" + otherBuild + "]}}")
	c.Kubectl("wait", "--for=delete", "pod/"+outdated.Name, "--timeout", h.Timeout.String())
	awaitCutOff(t, links)
	conversation.Send()
	replacement := awaitRefusedEntry(t, c)
	c.AwaitReason("Attested", "WrongMeasurement", replacement.Name)
	assert.Contains(t, askThroughSidecar(t, c, replacement).Output, "status: 503")
	assert.Equal(t, 2, conversation.Undelivered())

	c.Change("{suspend: false, entry: " + runOtherBuild + "}")
	c.AwaitReady()
	requireAllReplaced(t, []corev1.Pod{backend}, c.Pods(h.Backend))
	conversation.AwaitDelivery()
	assert.NotContains(t, c.Events("PodEvicted"), backend.Name, "a pod that still passes is not cut off")
	assert.NotContains(t, c.Events("CopyReplaced"), "resend", "and hands its messages to a successor with the new policy")
}
