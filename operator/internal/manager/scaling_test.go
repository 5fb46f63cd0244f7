package manager_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/manifests"
)

func (w world) scale(shards int32) {
	w.eventually(func(c *assert.CollectT) { // The status may change in between.
		body := &autoscalingv1.Scale{Spec: autoscalingv1.ScaleSpec{Replicas: shards}}
		assert.NoError(c, api.SubResource("scale").Update(w.t.Context(), w.cluster(), client.WithSubResourceBody(body)))
	})
}

func (w world) awaitStatus(check func(*assert.CollectT, v1alpha1.ClusterStatus)) {
	w.t.Helper()
	await(w, "chat", func(c *assert.CollectT, cluster *v1alpha1.PingPongCluster) { check(c, cluster.Status) })
}

func (w world) awaitMove(progress string) {
	w.t.Helper()
	w.awaitStatus(func(c *assert.CollectT, status v1alpha1.ClusterStatus) { assert.Equal(c, progress, status.Move) })
}

func (w world) awaitEvent(reason string) {
	w.t.Helper()
	w.eventually(func(c *assert.CollectT) {
		var events eventsv1.EventList
		require.NoError(c, api.List(w.t.Context(), &events, client.InNamespace(w.namespace), client.MatchingFields{"reason": reason}))
		assert.NotEmpty(c, events.Items, reason)
	})
}

// awaitSurveys returns once the operator has gone over the cluster twice more, with news from the nodes.
func (r running) awaitSurveys() {
	r.t.Helper()
	for range 2 {
		clients := int32(r.entry.clients.Add(1))
		r.awaitStatus(func(c *assert.CollectT, status v1alpha1.ClusterStatus) { assert.Equal(c, &clients, status.Clients) })
	}
}

// grown is a running cluster with a second shard.
func grown(t *testing.T) (running, *pod) {
	r := newRunning(t)
	r.scale(2)
	second := r.runShard(1, 1)
	r.awaitReason("Ready", "Available")
	return r, second
}

func TestANewShardJoinsAndFillsAndBackendsHearOfItAfterEntries(t *testing.T) {
	t.Parallel()
	r := newRunning(t)
	r.entry.deaf.Store(true)
	r.scale(2)
	second := r.runShard(1, 1)
	second.transferring.Store(true)
	second.awaitGate(corev1.ConditionTrue, "Admitted")
	r.awaitSurveys()
	assert.Len(t, second.heldLayout().Shards, 2, "a backend without a layout waits for nobody")
	assert.Len(t, r.backend.heldLayout().Shards, 1)
	r.awaitMove("Joining 1->2")

	r.entry.deaf.Store(false)
	r.awaitMove("Filling 1->2 (1/2)")
	assert.Equal(t, "filling", r.entry.heldLayout().Shards[1].Stage)
	assert.EqualValues(t, 1, r.cluster().Status.Shards)
	r.awaitReason("Ready", "Progressing")

	second.transferring.Store(false)
	r.awaitReason("Ready", "Available")
	r.awaitEvent("LayoutChanged")
	var seen autoscalingv1.Scale
	require.NoError(t, api.SubResource("scale").Get(t.Context(), r.cluster(), &seen))
	assert.Equal(t, autoscalingv1.ScaleStatus{Replicas: 2, Selector: "pingpong.dev/cluster=chat,pingpong.dev/role=backend"}, seen.Status)
}

func TestAShardGoesOnlyOnceDrainedAndUnusedEvenAcrossOperators(t *testing.T) {
	r, _ := grown(t)
	r.backend.transferring.Store(true)
	r.scale(1)
	r.awaitMove("Draining 2->1 (0/1)")
	draining := r.cluster().Status.Layout
	r.eventually(func(c *assert.CollectT) { assert.EqualValues(c, draining.Epoch, r.backend.heldLayout().Epoch) })

	replaceOperator(t, manifests.Scraping{})
	r.awaitSurveys()
	assert.Equal(t, draining, r.cluster().Status.Layout)

	r.entry.deaf.Store(true)
	r.backend.transferring.Store(false)
	r.awaitMove("")
	r.awaitSurveys()
	assert.False(t, r.lacks("chat-backend-1", &appsv1.StatefulSet{}), "the entry still reads from it")

	r.entry.deaf.Store(false)
	r.awaitGone("chat-backend-1", &appsv1.StatefulSet{})
	r.awaitGone("chat-backend-1", &policyv1.PodDisruptionBudget{})
	assert.Len(t, r.entry.heldLayout().Shards, 1)
}

func TestAClusterKeepsTheShardsThatItsAccountsNeedAndStaysReady(t *testing.T) {
	t.Parallel()
	r, second := grown(t)
	r.backend.accounts.Store(50)
	second.accounts.Store(50)
	r.awaitSurveys()
	r.scale(1)
	assert.Contains(t, r.awaitReason("Scaled", "StorageNeedsShards").Message, "the accounts would fill")
	r.awaitReason("Ready", "Available")
	r.awaitEvent("StorageNeedsShards")
	status := r.cluster().Status
	assert.Equal(t, []int32{1, 2}, []int32{status.WantedShards, status.Shards})

	second.accounts.Store(20)
	r.awaitGone("chat-backend-1", &appsv1.StatefulSet{})
}

func TestTheWantedShardsFollowTheEntriesCountButNotItsAbsence(t *testing.T) {
	t.Parallel()
	r := newRunning(t)
	awaitWanted := func(shards int32) {
		r.awaitStatus(func(c *assert.CollectT, status v1alpha1.ClusterStatus) { assert.Equal(c, shards, status.WantedShards) })
	}
	r.change("{backend: {autoscaling: {maxShards: 3, clientsPerShard: 10, scaleDownDelay: 1h}}}")
	r.entry.clients.Store(31)
	awaitWanted(3)
	r.awaitReason("Autoscaling", "AtMaximum")
	r.awaitEvent("ShardsWanted")
	await[appsv1.StatefulSet](r.world, "chat-backend-2")

	r.entry.clients.Store(1)
	r.awaitStatus(func(c *assert.CollectT, status v1alpha1.ClusterStatus) { assert.NotNil(c, status.Lull) })
	r.entry.mute.Store(true)
	r.awaitReason("Autoscaling", "ClientsUnknown")
	status := r.cluster().Status
	assert.Nil(t, status.Clients)
	assert.Nil(t, status.Lull)
	assert.EqualValues(t, 3, status.WantedShards)

	r.entry.mute.Store(false)
	r.change("{backend: {autoscaling: {scaleDownDelay: 10s}}}")
	awaitWanted(1)
	r.awaitGone("chat-backend-2", &appsv1.StatefulSet{})
}

func TestAccountsAddAShardThoughNoClientIsOnlineAndTheStoredTargetIsFarOff(t *testing.T) {
	t.Parallel()
	r := newRunning(t)
	r.change("{backend: {autoscaling: {maxShards: 3}}}")
	r.awaitReason("Autoscaling", "FollowingClients", "every 80 clients")

	r.change("{backend: {autoscaling: {clientsPerShard: 4000}}}")
	r.backend.accounts.Store(81)
	second := r.runShard(1, 1)
	r.backend.accounts.Store(41)
	second.accounts.Store(40)
	r.awaitStatus(func(c *assert.CollectT, status v1alpha1.ClusterStatus) {
		assert.Equal(c, &v1alpha1.Accounts{Used: 81, Limit: 200}, status.Accounts)
	})
	r.awaitSurveys()
	status := r.cluster().Status
	assert.Equal(t, []int32{2, 2}, []int32{status.WantedShards, status.Shards})
	assert.Nil(t, status.Lull)
}

func TestAMoveThatFindsNoRoomStallsTheClusterAndKeepsTheDrainingShard(t *testing.T) {
	t.Parallel()
	r, _ := grown(t)
	r.backend.transferring.Store(true)
	r.scale(1)
	r.awaitMove("Draining 2->1 (0/1)")
	r.backend.leftOut.Store(3)
	r.awaitReason("Stalled", "NoRoomForAccounts", "copy 0 of shard 0", "storeMiB")
	r.awaitEvent("NoRoomForAccounts")
	assert.False(t, r.lacks("chat-backend-1", &appsv1.StatefulSet{}))

	r.backend.transferring.Store(false)
	r.awaitGone("chat-backend-1", &appsv1.StatefulSet{})
}

func TestLoweringTheMemoryBelowWhatTheAccountsNeedReplacesNoCopy(t *testing.T) {
	t.Parallel()
	w := newWorld(t, twoCopies)
	w.issueGatewayCertificates()
	r := running{w, w.runDeployment("chat-gateway", 0), w.runDeployment("chat-entry", 1), w.runCopy(0, 0, 1)}
	second := r.runCopy(0, 1, 1)
	r.backend.accounts.Store(30)
	second.accounts.Store(30)
	r.allowDisruptions(1)
	r.awaitReason("Ready", "Available")

	// Of 2048 MiB, a quarter holds 25 accounts and a half 50.
	lowerTo := func(mebibytes int) {
		before := await[appsv1.StatefulSet](w, "chat-backend-0").Generation
		r.change(fmt.Sprintf("{backend: {storeMiB: %d}}", mebibytes))
		set := await(w, "chat-backend-0", func(c *assert.CollectT, set *appsv1.StatefulSet) { assert.Greater(c, set.Generation, before) })
		require.NoError(t, api.Status().Patch(t.Context(), set, r.merge(fmt.Sprintf(
			"status: {observedGeneration: %d, updateRevision: store-%d}", set.Generation, mebibytes))))
	}
	lowerTo(512)
	r.awaitReason("Stalled", "NoRoomForAccounts", "shard 0 has more accounts")
	r.awaitSurveys()
	assert.False(t, r.lacks(r.backend.name, &corev1.Pod{}) || r.lacks(second.name, &corev1.Pod{}))

	lowerTo(1024)
	r.awaitGone(second.name, &corev1.Pod{})
}

func TestTimeSpentSuspendedDoesNotCountTowardsAScaleDown(t *testing.T) {
	t.Parallel()
	r, _ := grown(t)
	inLull := func(c *assert.CollectT, status v1alpha1.ClusterStatus) { assert.NotNil(c, status.Lull) }
	r.change("{backend: {autoscaling: {maxShards: 2, scaleDownDelay: 1h}}}")
	r.awaitStatus(inLull)

	r.change("{suspend: true}")
	r.awaitReason("Autoscaling", "Suspended")
	assert.Nil(t, r.cluster().Status.Lull)

	r.change("{suspend: false}")
	r.awaitStatus(inLull)
}

// allowDisruptions does what the disruption controller would.
func (w world) allowDisruptions(count int) { w.allowDisruptionsOf("chat-backend-0", count) }

func (w world) allowDisruptionsOf(name string, count int) {
	budget := await[policyv1.PodDisruptionBudget](w, name)
	require.NoError(w.t, api.Status().Patch(w.t.Context(), budget, w.merge(fmt.Sprintf(
		"status: {observedGeneration: %d, disruptionsAllowed: %d, currentHealthy: 2, desiredHealthy: 1, expectedPods: 2}", budget.Generation, count))))
}

func TestAnUpgradeTakesACopyOnlyWhileAnotherServesAndTheBudgetAllows(t *testing.T) {
	t.Parallel()
	r := newRunning(t)
	r.allowDisruptions(0)
	require.NoError(t, api.Status().Patch(t.Context(), await[appsv1.StatefulSet](r.world, "chat-backend-0"), r.merge("status: {updateRevision: next}")))

	borrowed := r.runCopy(0, 1, 2)
	borrowed.awaitGate(corev1.ConditionTrue, "Admitted")
	r.awaitSurveys()
	assert.False(t, r.lacks(r.backend.name, &corev1.Pod{}), "the budget is spent")

	borrowed.catchingUp.Store(true)
	r.awaitSurveys()
	r.allowDisruptions(1)
	r.awaitSurveys()
	assert.False(t, r.lacks(r.backend.name, &corev1.Pod{}), "the other copy is ready to the kubelet, but has not caught up")

	borrowed.catchingUp.Store(false)
	r.awaitGone(r.backend.name, &corev1.Pod{})
	r.awaitEvent("CopyReplaced")
	r.awaitSurveys()
	assert.EqualValues(t, 2, r.cluster().Status.Layout.Copies, "the borrowed copy is the only one")

	r.runCopy(0, 0, 2)
	await(r.world, "chat-backend-0", func(c *assert.CollectT, set *appsv1.StatefulSet) { assert.EqualValues(c, 1, *set.Spec.Replicas) })
}

func TestNoBackendWithAccountsIsGivenUpForAPolicyThatItWillNotHandThemTo(t *testing.T) {
	t.Parallel()
	build, next := strings.Repeat("aa", 32), strings.Repeat("bb", 32)
	w := newWorld(t, "{platform: Simulated, entry: {replicas: 1}, gateway: {replicas: 1}, "+
		"attestation: {mrEnclaves: ["+build+"], approvalKeys: ["+strings.Repeat("cc", 32)+"]}}")
	w.issueGatewayCertificates()
	r := running{w, w.runDeployment("chat-gateway", 0), w.runDeployment("chat-entry", 1), w.runCopy(0, 0, 1)}
	second := w.runCopy(0, 1, 1)
	r.backend.accounts.Store(1)
	second.accounts.Store(1)
	w.awaitReason("Ready", "Available")
	r.allowDisruptions(1)
	r.awaitSurveys()

	w.change("{attestation: {mrEnclaves: [" + build + ", " + next + "]}}")
	set := await(w, "chat-backend-0", func(c *assert.CollectT, set *appsv1.StatefulSet) { assert.EqualValues(c, 2, set.Generation) })
	require.NoError(t, api.Status().Patch(t.Context(), set, w.merge("status: {updateRevision: next, observedGeneration: 2}")))
	w.awaitReason("Stalled", "PolicyNotApproved", "pingpong attest approve")
	r.awaitSurveys()
	assert.False(t, w.lacks(r.backend.name, &corev1.Pod{}) || w.lacks(second.name, &corev1.Pod{}))

	w.change("{attestation: {approval: " + strings.Repeat("dd", 64) + "}}")
	w.rolledOut(await(w, "chat-backend-0", func(c *assert.CollectT, set *appsv1.StatefulSet) { assert.EqualValues(c, 3, set.Generation) }), 2)
	w.awaitGone(second.name, &corev1.Pod{})
}

func TestABackendWhoseOtherCopyNeverComesIsToldToStartAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, twoCopies)
	alone := w.runCopy(0, 0, 1)
	alone.catchingUp.Store(true)
	w.awaitEvent("StartedAlone")
	assert.False(t, alone.catchingUp.Load())
}
