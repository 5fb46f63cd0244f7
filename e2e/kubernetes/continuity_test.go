package kubernetes_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	h "pingpong.dev/e2e/kubernetes/harness"
)

// meshCertificate is the certificate that an Envoy shows to its peers.
type meshCertificate struct {
	Serial  string              `json:"serial_number"`
	Expires time.Time           `json:"expiration_time"`
	Names   []map[string]string `json:"subject_alt_names"`
}

func loadedCertificate(t *testing.T, envoy h.Endpoint) meshCertificate {
	t.Helper()
	var page struct {
		Certificates []struct {
			Chain []meshCertificate `json:"cert_chain"`
		}
	}
	require.NoError(t, json.Unmarshal([]byte(envoy.Fetch("/certs")), &page))
	for _, context := range page.Certificates {
		for _, certificate := range context.Chain {
			if slices.ContainsFunc(certificate.Names, func(name map[string]string) bool { return name["uri"] != "" }) {
				return certificate
			}
		}
	}
	require.FailNow(t, "Envoy holds no mesh certificate")
	return meshCertificate{}
}

func TestCertificatesRotateDuringAConversation(t *testing.T) {
	t.Parallel()
	c := h.NewCluster(t, "rotate", "mesh: {certificateLifetime: 1m}")
	conversation := h.NewConversation(t, c.Profile())
	gateway, entry, backend := c.Pod(h.Gateway), c.Pod(h.Entry), c.Pod(h.Backend)
	envoys := []h.Endpoint{c.EnvoyAdmin(gateway), c.EnvoyAdmin(entry), c.EnvoyAdmin(backend)}
	sessions := envoys[0].Sum("/stats", gatewayStreamsEver)
	var first []meshCertificate
	for _, envoy := range envoys {
		first = append(first, loadedCertificate(t, envoy))
	}

	conversation.ExchangeUntil("every first certificate to be replaced and to expire", func() error {
		for i, envoy := range envoys {
			if time.Now().Before(first[i].Expires) || loadedCertificate(t, envoy).Serial == first[i].Serial {
				return fmt.Errorf("%+v is still valid or in use", first[i])
			}
		}
		return nil
	})

	conversation.Exchange()
	assert.Equal(t, sessions, envoys[0].Sum("/stats", gatewayStreamsEver), "no client had to reconnect")
	requireAnswered(t, c.Curl(entry, "--cacert", h.TrustFile, "--cert", h.IdentityFile,
		fmt.Sprintf("https://%s.chat-backend.%s.svc.cluster.local:%d", backend.Name, c.Name, meshPort)))
	requireAnswered(t, dial(c, gateway, entry))
}

// Unless told otherwise, Envoy stops at 1,024 streams and gives a response 15 seconds. One gateway
// and one entry make every stream pass through the same two Envoys.
func TestTwoThousandStreamsStayOpenPastEnvoysDefaultLimits(t *testing.T) {
	const streams, seconds = 2000, 30
	c := h.NewCluster(t, "streams", "{roundInterval: 2s, backend: {storeMiB: 1536}}")
	profile := c.Profile()
	conversation := h.NewConversation(t, profile)
	gateway, entry := c.EnvoyAdmin(c.Pod(h.Gateway)), c.EnvoyAdmin(c.Pod(h.Entry))
	node := c.NodeMetrics(c.Pod(h.Entry))

	crowd := h.Start(t, h.Binary("pingpong-bench"), "hold", "--profile", profile,
		"--clients", strconv.Itoa(streams), "--seconds", strconv.Itoa(seconds), "--json")
	h.Await(t, "every stream to open", func() error {
		require.True(t, crowd.Running(), "pingpong-bench has stopped")
		return h.Unless(strings.Contains(crowd.Stderr.String(), "holding"), "pingpong-bench said: %s", &crowd.Stderr)
	})
	assert.GreaterOrEqual(t, gateway.Sum("/stats", gatewayStreamsOpen), streams+2)
	assert.GreaterOrEqual(t, node.Sum("/metrics", "pingpong_connected_clients"), streams+2)
	conversation.Exchange()
	assert.True(t, crowd.Running(), "the messages arrived only after the crowd had left")

	var result struct{ Opened, Dropped, Replies int }
	require.NoError(t, json.Unmarshal([]byte(crowd.Wait(t)), &result))
	t.Logf("%+v", result)
	assert.Equal(t, streams, result.Opened)
	assert.Zero(t, result.Dropped)
	assert.Greater(t, result.Replies, 2*streams)
	assert.Zero(t, gateway.Sum("/stats", circuitBreakerTrips))
	assert.Zero(t, entry.Sum("/stats", circuitBreakerTrips))
}

func TestMessagesKeepArrivingWhenTheOperatorIsKilledInMidRollout(t *testing.T) {
	c := h.NewCluster(t, "rollout", "{entry: {replicas: 2}, backend: {copies: 2}}")
	conversation := h.NewConversation(t, c.Profile())
	count := func() (old, updated int) {
		for _, pod := range slices.Concat(c.Pods(h.Entry), c.Pods(h.Backend)) {
			if slices.Contains(pod.Spec.Containers[0].Env, corev1.EnvVar{Name: "RELEASE", Value: "next"}) {
				updated++
			} else {
				old++
			}
		}
		return old, updated
	}

	c.Change("{entry: &next {env: [{name: RELEASE, value: next}]}, backend: *next}")
	h.Await(t, "the rollout to begin", func() error {
		_, updated := count()
		return h.Unless(updated > 0, "no pod is updated")
	})
	revive := h.KillOperator(t)

	// New pods wait at the gate, and so the old ones stay.
	conversation.ExchangeUntil("an updated pod to be waiting at the gate", func() error {
		return h.Unless(slices.ContainsFunc(slices.Concat(c.Pods(h.Entry), c.Pods(h.Backend)), func(pod corev1.Pod) bool {
			return pod.Status.Phase == corev1.PodRunning && h.PodCondition(pod, attested).Status != corev1.ConditionTrue
		}), "none is")
	})
	conversation.Exchange()
	old, _ := count()
	require.Positive(t, old, "the rollout ended before the operator did")

	revive()
	conversation.ExchangeUntil("the rollout to end", func() error {
		ready := c.Condition("Ready")
		return h.Unless(ready.Status == "True", "Ready is %+v", ready)
	})
	old, updated := count()
	assert.Equal(t, []int{0, 4}, []int{old, updated})
	conversation.Exchange()
}
