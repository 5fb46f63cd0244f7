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

const nextRelease = "{env: [{name: RELEASE, value: next}]}"

func requireAllReplaced(t *testing.T, old, current []corev1.Pod) {
	t.Helper()
	require.NotEmpty(t, old)
	for _, pod := range old {
		require.False(t, slices.ContainsFunc(current, func(p corev1.Pod) bool { return p.UID == pod.UID }), "%s is still there", pod.Name)
	}
}

func TestAnOrphanedMessageOutlivesARollingUpgradeAKilledBackendAndAKilledEntry(t *testing.T) {
	t.Parallel()
	c := h.NewCluster(t, "failures", "backend: {copies: 2}")
	profile := c.Profile()
	conversation := h.NewConversation(t, profile)
	nodes := func() []corev1.Pod { return slices.Concat(c.Pods(h.Entry), c.Pods(h.Backend)) }

	t.Log("a rolling upgrade, which also changes the round and the retention")
	orphan, old := h.OrphanMessages(t, profile, 1), nodes()
	c.Change("{roundInterval: 300ms, retention: 2h, entry: " + nextRelease + ", backend: " + nextRelease + "}")
	conversation.ExchangeUntil("the upgrade to end", settledAt(c, 1))
	requireAllReplaced(t, old, nodes())
	assert.NotContains(t, c.Events("CopyReplaced"), "resend")
	orphan.Collect()

	// Both in turn, so that the message can only come from a copy that has caught up.
	t.Log("killed backends")
	orphan = h.OrphanMessages(t, profile, 1)
	first, second := c.Pods(h.Backend)[0], c.Pods(h.Backend)[1]
	c.Kill(first)
	conversation.ExchangeUntil("the first copy to catch up", func() error {
		pod := h.Get[corev1.Pod](c.Namespace, "pod", first.Name)
		return h.Unless(h.PodCondition(pod, corev1.PodReady).Status == corev1.ConditionTrue, "it is not ready")
	})
	c.Kill(second)
	orphan.Collect()
	conversation.ExchangeUntil("the second copy to catch up", settledAt(c, 1))

	t.Log("a killed entry")
	orphan = h.OrphanMessages(t, profile, 1)
	c.Kill(c.Pod(h.Entry))
	orphan.Collect()
	conversation.Exchange()
}

func TestAChangeOfParametersRollsThroughThoughNoCopyCanCatchUpFromAnOldOne(t *testing.T) {
	t.Parallel()
	c := h.NewCluster(t, "parameters", "backend: {copies: 2}")
	conversation := h.NewConversation(t, c.Profile())
	old := c.Pods(h.Backend)

	c.Change("protocol: {ringCells: 1024}")
	c.AwaitReady()
	requireAllReplaced(t, old, c.Pods(h.Backend))
	assert.Contains(t, c.Events("CopyReplaced"), "senders will resend")
	conversation.Exchange()
}

func TestAnEvictionWaitsForTheOtherCopyAndACopyWithoutPeersStartsAlone(t *testing.T) {
	t.Parallel()
	c := h.NewCluster(t, "alone", "backend: {copies: 2}")
	conversation := h.NewConversation(t, c.Profile())
	evict := func(pod string) error {
		_, err := c.Try(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "`+pod+`"}}`,
			"create", "--raw", "/api/v1/namespaces/"+c.Name+"/pods/"+pod+"/eviction", "--filename", "-")
		return err
	}

	// From here on, the namespace has no room for an evicted copy's successor.
	c.Apply("{apiVersion: v1, kind: ResourceQuota, metadata: {name: full}, spec: {hard: {pods: 3}}}")
	c.Kubectl("wait", "resourcequota/full", "--for=jsonpath={.status.used.pods}=4", "--timeout", h.Timeout.String())
	h.Await(t, "one copy to be evicted", func() error { return evict("chat-backend-0-1") })
	require.ErrorContains(t, evict("chat-backend-0-0"), "disruption budget")
	conversation.Exchange()

	c.Kill(c.Pod(h.Backend))
	conversation.Exchange()
	h.Await(t, "the operator to say what it did", func() error {
		return h.Unless(strings.Contains(c.Events("StartedAlone"), "chat-backend-0-0"), "there is no event")
	})
}

func TestWithEveryPodDeletedAtOnceFriendsGetAllThatWasUnacknowledged(t *testing.T) {
	c := h.NewCluster(t, "wipe", "backend: {copies: 2}")
	conversation := h.NewConversation(t, c.Profile())
	conversation.Suspend()
	conversation.Send()
	old := h.List[corev1.Pod](c.Namespace, "pods", "")

	h.DeleteOperatorPod(t)
	c.Kubectl("delete", "pods", "--all", "--now")
	requireAllReplaced(t, old, h.List[corev1.Pod](c.Namespace, "pods", ""))
	assert.Equal(t, 3, conversation.Undelivered())

	h.Await(t, "the cluster to be back", settledAt(c, 1))
	conversation.Resume()
	conversation.AwaitDelivery()
}
