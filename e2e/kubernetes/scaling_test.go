package kubernetes_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	h "pingpong.dev/e2e/kubernetes/harness"
)

// orphansPerMove makes it all but certain that a move concerns some sender and some recipient:
// each one's home is a moving shard with a chance of a half or more.
const orphansPerMove = 6

// settledAt returns a check that the cluster is ready, with exactly so many shards and no borrowed copy.
func settledAt(c h.Cluster, shards int) func() error {
	return func() error {
		ready, resource := c.Condition("Ready"), c.Resource()
		status, backends := resource.Status, shards*resource.Spec.Backend.Copies
		return h.Unless(ready.Status == "True" && status.Shards == shards && status.WantedShards == shards &&
			status.ReadyBackends == backends && len(c.Pods(h.Backend)) == backends,
			"%d of %d shards, with %d ready backends: %s", status.Shards, status.WantedShards, status.ReadyBackends, ready.Message)
	}
}

// awaitAccounts waits until the status counts so many accounts, and returns how many fit.
func awaitAccounts(t *testing.T, c h.Cluster, used int) (limit int) {
	t.Helper()
	h.Await(t, fmt.Sprint(used, " accounts"), func() error {
		accounts := c.Resource().Status.Accounts
		if accounts != nil {
			limit = accounts.Limit
		}
		return h.Unless(accounts != nil && accounts.Used == used, "the status has %+v", accounts)
	})
	return limit
}

// signUp makes accounts whose clients then leave for good.
func signUp(t *testing.T, profile string, count int) {
	t.Helper()
	h.Run(t, h.Binary("pingpong-bench"), "hold", "--profile", profile, "--clients", strconv.Itoa(count), "--seconds", "2")
}

func TestClientsGrowOneShardToThreeAndTheirLeavingShrinksItWithNothingLost(t *testing.T) {
	t.Parallel()
	c := h.NewCluster(t, "autoscale", "{backend: {copies: 2, storeMiB: 512, autoscaling: {maxShards: 4, clientsPerShard: 30, scaleDownDelay: 10s}}}")
	profile, generation := c.Profile(), c.Resource().Generation
	conversation := h.NewConversation(t, profile)

	orphans := h.OrphanMessages(t, profile, orphansPerMove)
	require.NoError(t, settledAt(c, 1)())
	crowd := h.Start(t, h.Binary("pingpong-bench"), "hold", "--profile", profile, "--clients", "70", "--seconds", "3600")
	conversation.ExchangeUntil("three shards", settledAt(c, 3))
	h.Await(t, "the table to show the crowd", func() error {
		table := c.Kubectl("get", "ppc", "chat")
		return h.Unless(regexp.MustCompile(`CLIENTS +WANTED +SHARDS +MOVE .*\nchat +Simulated +1 +72 +3 +3 +True`).MatchString(table), "it is\n%s", table)
	})
	orphans.Collect()

	orphans = h.OrphanMessages(t, profile, orphansPerMove)
	require.NoError(t, settledAt(c, 3)())
	crowd.Stop()
	conversation.ExchangeUntil("one shard", settledAt(c, 1))
	orphans.Collect()

	assert.Equal(t, generation, c.Resource().Generation, "nobody changed the spec")
	for _, stage := range []string{"joining", "filling", "draining"} {
		assert.Contains(t, c.Events("LayoutChanged"), stage)
	}
}

func TestAccountsWhoseClientsAreGoneGetTheShardsAndMemoryThatTheyNeed(t *testing.T) {
	t.Parallel()
	c := h.NewCluster(t, "accounts", "{files: {enabled: false}, backend: {copies: 2, storeMiB: 64}}")
	profile := c.Profile()
	orphans := h.OrphanMessages(t, profile, orphansPerMove)

	t.Log("a full shard")
	limit := awaitAccounts(t, c, 2*orphansPerMove)
	signUp(t, profile, limit-2*orphansPerMove)
	awaitAccounts(t, c, limit)
	newcomer := h.NewLoner(t, profile)
	h.Await(t, "the newcomer to be refused", func() error {
		return h.Unless(strings.Contains(newcomer.Stderr.String(), "no room"), "it said: %s", &newcomer.Stderr)
	})
	newcomer.Stop()

	t.Log("growing for the accounts")
	c.Change("backend: {autoscaling: {maxShards: 4, clientsPerShard: 4000, scaleDownDelay: 10s}}")
	h.Await(t, "two shards", settledAt(c, 2))
	const newcomers = 10
	signUp(t, profile, newcomers)
	awaitAccounts(t, c, limit+newcomers)
	c.AwaitReason("Autoscaling", "FollowingClients", "shards are added")

	t.Log("too few shards, and too little memory")
	backends := c.Pods(h.Backend)
	c.Change("backend: {autoscaling: null, shards: 1}")
	c.AwaitReason("Scaled", "StorageNeedsShards")
	c.Change("backend: {storeMiB: 16}")
	c.AwaitReason("Stalled", "NoRoomForAccounts", "no backend is replaced")
	c.Change("backend: {storeMiB: 64}")
	c.AwaitReady()
	for _, pod := range backends {
		assert.Equal(t, pod.UID, h.Get[corev1.Pod](c.Namespace, "pod", pod.Name).UID)
	}

	// Only newcomers who arrive in mid-move could bring this about, so the test starts the move itself.
	t.Log("a move without room")
	c.Kubectl("patch", "ppc", "chat", "--subresource", "status", "--type", "merge", "--patch", fmt.Sprintf(
		`{"status": {"layout": {"epoch": %d, "shards": 1, "move": {"stage": "Draining", "shards": 1}}}}`, c.Resource().Status.Layout.Epoch+1))
	c.AwaitReason("Stalled", "NoRoomForAccounts", "of shard 0 has no room")
	c.Change("backend: {storeMiB: 128}")
	h.Await(t, "one shard", settledAt(c, 1))
	awaitAccounts(t, c, limit+newcomers)
	orphans.Collect()
}

func TestAnOrphanedMessageOutlivesTheOperatorKilledInMidMove(t *testing.T) {
	c := h.NewCluster(t, "resume", "backend: {shards: 2, copies: 2}")
	profile := c.Profile()
	conversation := h.NewConversation(t, profile)
	orphans := h.OrphanMessages(t, profile, orphansPerMove)
	entry, keeper := c.NodeMetrics(c.Pod(h.Entry)), c.NodeMetrics(c.Pods(h.Backend)[0])
	epochOf := func(node h.Endpoint) int { return node.Sum("/metrics", "pingpong_layout_epoch") }
	before := epochOf(entry)

	release := c.HoldLayouts()
	c.Kubectl("scale", "ppc/chat", "--replicas", "1")
	h.Await(t, "the entry to take the layout", func() error { return h.Unless(epochOf(entry) > before, "it has the old one") })
	revive := h.KillOperator(t)
	release()

	require.Contains(t, c.Resource().Status.Move, "Draining 2->1")
	require.Equal(t, before, epochOf(keeper), "the move was to be half done")
	conversation.Exchange()

	revive()
	conversation.ExchangeUntil("the move to end", settledAt(c, 1))
	orphans.Collect()
}

func TestPaddedSingleCopiesKeepTheirOrphanedMessagesThroughAnHPAsShrinkAndAnUpgrade(t *testing.T) {
	t.Parallel()
	c := h.NewCluster(t, "padded", "backend: {shards: 2, routing: Padded}")
	orphans := h.OrphanMessages(t, c.Profile(), orphansPerMove)

	// Its bounds alone move it, since the suite has no metrics API.
	c.Apply(`
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: chat}
spec: {scaleTargetRef: {apiVersion: pingpong.dev/v1alpha1, kind: PingPongCluster, name: chat}, maxReplicas: 1}`)
	h.Await(t, "one shard", settledAt(c, 1))
	old := c.Pods(h.Backend)
	c.Change("backend: " + nextRelease)
	h.Await(t, "the upgrade to end", settledAt(c, 1))
	requireAllReplaced(t, old, c.Pods(h.Backend))
	orphans.Collect()
}
