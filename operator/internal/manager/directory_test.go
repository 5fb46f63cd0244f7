package manager_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/api/v1alpha1"
)

const directory = "chat-directory"

// withDirectory turns the directory of a running cluster on, and runs its two copies.
func withDirectory(t *testing.T, svn int) (r running, first, second *pod) {
	r = newRunning(t)
	r.change("{directory: {enabled: true, capacity: 100000}}")
	first, second = r.runOrdinal(directory, 0, svn), r.runOrdinal(directory, 1, svn)
	r.awaitEntriesRolledOut()
	r.awaitReason("DirectoryReady", "Available")
	return r, first, second
}

func (r running) awaitEntriesRolledOut() {
	r.rolledOut(await(r.world, "chat-entry", func(c *assert.CollectT, entries *appsv1.Deployment) {
		assert.Greater(c, entries.Generation, entries.Status.ObservedGeneration)
	}), 1)
	r.awaitReason("Ready", "Available")
}

func (w world) entryEnv() []corev1.EnvVar {
	return await[appsv1.Deployment](w, "chat-entry").Spec.Template.Spec.Containers[0].Env
}

func TestTheDirectoryComesThroughTheGateAndGoesOnlyOnceEntriesHaveLetItGo(t *testing.T) {
	t.Parallel()
	r, first, second := withDirectory(t, 1)
	suffix := ".chat-directory." + r.namespace + ".svc.cluster.local"
	assert.Equal(t, "spiffe://chat."+r.namespace+".pingpong/directory", first.certificate().URIs[0].String())
	assert.Equal(t, []string{first.name + suffix}, first.certificate().DNSNames)
	r.eventually(func(c *assert.CollectT) {
		for _, p := range []*pod{r.entry, first, second} {
			assert.Equal(c, []string{first.name + suffix + ":7443", second.name + suffix + ":7443"}, p.heldLayout().Directory)
		}
	})
	flag := corev1.EnvVar{Name: "PINGPONG_DIRECTORY", Value: "true"}
	assert.Contains(t, r.entryEnv(), flag)
	first.accounts.Store(7)
	r.awaitStatus(func(c *assert.CollectT, status v1alpha1.ClusterStatus) {
		assert.Equal(c, &v1alpha1.DirectoryStatus{ReadyCopies: 2, Accounts: &v1alpha1.Accounts{Used: 7, Limit: 100}}, status.Directory)
		assert.Equal(c, &v1alpha1.Accounts{Limit: 100}, status.Accounts, "the shards are counted apart")
	})
	key := await[corev1.Secret](r.world, "chat-receipt-key")
	assert.GreaterOrEqual(t, len(key.Data["key"]), 32)
	assert.Empty(t, key.OwnerReferences)

	r.entry.deaf.Store(true)
	r.change("{directory: {enabled: false}}")
	r.awaitReason("Scaled", "WaitingForNodes")
	r.awaitSurveys()
	assert.False(t, r.lacks(directory, &appsv1.StatefulSet{}), "an entry still has it in its layout")
	r.entry.deaf.Store(false)
	for _, kind := range []client.Object{&appsv1.StatefulSet{}, &policyv1.PodDisruptionBudget{}, &corev1.Service{}, &networkingv1.NetworkPolicy{}} {
		r.awaitGone(directory, kind)
	}
	r.awaitGone(directory+"-envoy", &corev1.ConfigMap{})
	assert.Empty(t, r.entry.heldLayout().Directory)
	assert.NotContains(t, r.entryEnv(), flag)
	status := r.cluster().Status
	assert.Nil(t, status.Directory)
	assert.Nil(t, meta.FindStatusCondition(status.Conditions, "DirectoryReady"))
	assert.Equal(t, key.Data, await[corev1.Secret](r.world, key.Name).Data)
	assert.EqualValues(t, 1, await[appsv1.StatefulSet](r.world, "chat-backend-0").Generation, "no backend is replaced either way")

	require.NoError(t, api.Delete(t.Context(), key))
	for _, p := range []*pod{first, second} { // As the garbage collector would.
		require.NoError(t, api.Delete(t.Context(), &corev1.Pod{ObjectMeta: r.meta(p.name)}))
	}
	r.change("{directory: {enabled: true}}")
	await[appsv1.StatefulSet](r.world, directory)
	assert.True(t, r.lacks(key.Name, &corev1.Secret{}), "a second key would void every receipt unasked")
}

func TestADirectoryThatIsRefusedOrCannotBeMadeHoldsUpNoScalingOrUpgrade(t *testing.T) {
	t.Parallel()
	r := newRunning(t)
	taken := &corev1.ConfigMap{ObjectMeta: r.meta(directory + "-envoy")}
	require.NoError(t, api.Create(t.Context(), taken))
	r.change("{directory: {enabled: true}}")
	r.awaitEntriesRolledOut()
	r.awaitReason("DirectoryReady", "NameConflict", taken.Name)
	r.scale(2)
	r.runShard(1, 1)
	r.awaitReason("Ready", "Available")
	assert.EqualValues(t, 2, r.cluster().Status.Shards)

	require.NoError(t, api.Delete(t.Context(), taken))
	r.awaitSurveys()
	refused := r.runOrdinal(directory, 0, 0)
	r.awaitReason("DirectoryReady", "AttestationRefused", refused.name)
	r.awaitReason("Ready", "Available")

	// Its StatefulSet's controller is behind as well.
	r.change("{directory: {capacity: 200000}}")
	r.allowDisruptions(1)
	require.NoError(t, api.Status().Patch(t.Context(), await[appsv1.StatefulSet](r.world, "chat-backend-0"), r.merge("status: {updateRevision: next}")))
	r.runCopy(0, 1, 2)
	r.runCopy(1, 1, 2)
	r.awaitGone(r.backend.name, &corev1.Pod{})
}

func TestAChangeOfIssuersReplacesOneCopyAtATimeAndOnlyWhileTheOtherHoldsTheDirectory(t *testing.T) {
	t.Parallel()
	r := newRunning(t)
	r.change("{directory: {enabled: true, issuersSecret: issuers}}")
	require.NoError(t, api.Status().Patch(t.Context(), await[appsv1.StatefulSet](r.world, directory), r.merge("status: {updateRevision: only}")))
	first, second := r.runOrdinal(directory, 0, 1), r.runOrdinal(directory, 1, 1)
	r.allowDisruptionsOf(directory, 2)
	r.awaitReason("DirectoryReady", "Available")

	first.catchingUp.Store(true)
	r.awaitSurveys()
	for _, p := range []*pod{second, first} {
		require.NoError(t, api.Status().Patch(t.Context(), await[corev1.Pod](r.world, p.name),
			r.merge("status: {initContainerStatuses: [{name: watch-issuers, restartCount: 1}]}")))
		r.awaitReason("DirectoryReady", "Progressing", "the Secret issuers has changed")
		r.awaitSurveys()
		assert.False(t, r.lacks(second.name, &corev1.Pod{}), "only it holds the directory")
	}
	r.awaitGone(first.name, &corev1.Pod{})

	successor := r.runOrdinal(directory, 0, 1)
	r.awaitGone(second.name, &corev1.Pod{})
	r.runOrdinal(directory, 1, 1)
	r.awaitReason("DirectoryReady", "Available")
	assert.False(t, r.lacks(successor.name, &corev1.Pod{}))
}

func TestAPolicyThatNothingPassesKeepsTheDirectoryAndOneThatOnlyItFailsStopsNoEntry(t *testing.T) {
	t.Parallel()
	r, first, second := withDirectory(t, 1)
	r.change("{attestation: {minSvn: 3}}")
	for _, p := range []*pod{r.backend, first, second} {
		await(r.world, p.name, func(c *assert.CollectT, object *corev1.Pod) {
			assert.NotEmpty(c, object.Annotations["pingpong.dev/quarantined"])
		})
	}
	r.change("{attestation: {minSvn: 1}}")
	r.awaitReason("DirectoryReady", "Available")

	entry := r.runDeployment("chat-entry", 2)
	entry.awaitGate(corev1.ConditionTrue, "Admitted")
	r.change("{attestation: {minSvn: 2}}")
	r.awaitGone(first.name, &corev1.Pod{})
	r.awaitGone(second.name, &corev1.Pod{})
	r.awaitReason("Ready", "Available")
	assert.False(t, r.lacks(entry.name, &corev1.Pod{}))
}

func TestACopyOfTheDirectoryWhoseOtherNeverComesIsToldToStartAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "{platform: Simulated, directory: {enabled: true}}")
	alone := w.runOrdinal(directory, 1, 1)
	alone.catchingUp.Store(true)
	w.awaitEvent("StartedAlone")
	assert.False(t, alone.catchingUp.Load())
}

func TestTheDirectoryIsOffByDefaultAndItsCapacityFallsOnlyWhileItIsOff(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "{platform: Simulated, suspend: true}")
	assert.Equal(t, v1alpha1.Directory{Capacity: 100000, Copies: 2, EnclaveSize: "1Gi", LookupsPerDay: 1000, LettersPerDay: 10}, w.cluster().Spec.Directory)
	w.change("{directory: {enabled: true, capacity: 1000}}")
	w.change("{directory: {capacity: 10000000, enclaveSize: 16Gi}}")
	require.ErrorContains(t, w.tryChange("{directory: {capacity: 9999999}}"), "cannot be lowered")
	require.ErrorContains(t, w.tryChange("{directory: {capacity: null}}"), "cannot be lowered")
	w.change("{directory: null}")
}
