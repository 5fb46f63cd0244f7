package manager_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/manifests"
)

var onSGX = "platform: SGX, attestation: {mrSigner: " + strings.Repeat("ab", 32) + "}"

// awaitTokensFrom waits until the entries read their tokens from a Secret's key, or with "" ask for none.
func (w world) awaitTokensFrom(want string, signUp v1alpha1.SignUp) {
	w.t.Helper()
	await(w, "chat", func(c *assert.CollectT, cluster *v1alpha1.PingPongCluster) {
		assert.Equal(c, cluster.Generation, cluster.Status.ObservedGeneration)
		assert.Equal(c, signUp, cluster.Status.SignUp)
	})
	await(w, "chat-entry", func(c *assert.CollectT, entries *appsv1.Deployment) {
		var got string
		for _, variable := range entries.Spec.Template.Spec.Containers[0].Env {
			if variable.Name == "PINGPONG_SIGN_UP_TOKENS" {
				got = variable.ValueFrom.SecretKeyRef.Name + "/" + variable.ValueFrom.SecretKeyRef.Key
			}
		}
		assert.Equal(c, want, got)
	})
}

func (w world) firstToken() string {
	return strings.TrimSpace(string(await[corev1.Secret](w, "chat-sign-up").Data["tokens"]))
}

func TestANewSGXClusterNeedsATokenOfItsOwnThatTheOperatorMakes(t *testing.T) {
	t.Parallel()
	w, other := newWorld(t, "{"+onSGX+"}"), newWorld(t, "{"+onSGX+"}")
	w.awaitTokensFrom("chat-sign-up/tokens", "Token")
	assert.Regexp(t, `^\w{26}$`, w.firstToken())
	assert.NotEqual(t, other.firstToken(), w.firstToken())
	assert.Equal(t, w.cluster().UID, await[corev1.Secret](w, "chat-sign-up").OwnerReferences[0].UID)
}

func TestNoTokenIsMadeForAnOpenOrSimulatedClusterOrBesideTheUsersOwn(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		spec, from string
		signUp     v1alpha1.SignUp
	}{
		{smallest, "", "Open"},
		{"{" + onSGX + ", entry: {signUp: Open}}", "", "Open"},
		{"{" + onSGX + ", entry: {signUpTokens: {name: invited}}}", "invited/tokens", "Token"},
	} {
		w := newWorld(t, c.spec)
		w.awaitTokensFrom(c.from, c.signUp)
		assert.True(t, w.lacks("chat-sign-up", &corev1.Secret{}), c.spec)
	}
}

func TestADeletedTokenIsNotReplacedByOneThatNobodyHolds(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "{platform: Simulated, entry: {signUp: Token, replicas: 1}, backend: {copies: 1}, gateway: {replicas: 1}}")
	w.runDeployment("chat-entry", 1)
	w.awaitStatus(func(c *assert.CollectT, status v1alpha1.ClusterStatus) {
		assert.Equal(c, "chat-sign-up", status.SignUpSecret)
	})
	require.NoError(t, api.Delete(t.Context(), await[corev1.Secret](w, "chat-sign-up")))
	w.change("{retention: 1h}")
	w.awaitTokensFrom("chat-sign-up/tokens", "Token")
	assert.True(t, w.lacks("chat-sign-up", &corev1.Secret{}))
}

func TestRemovingSignUpTokensNeitherOpensNorClosesAClusterUnasked(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "{platform: Simulated, entry: {signUpTokens: {name: invited}}}")
	require.ErrorContains(t, w.tryChange("{entry: {signUpTokens: null}}"), "set it when you remove signUpTokens")
	require.ErrorContains(t, w.tryChange("{entry: {signUp: Open}}"), "cannot be Open while signUpTokens is set")
	w.change("{entry: {signUp: Open, signUpTokens: null}}")
	w.awaitTokensFrom("", "Open")
}

func TestAnUpgradedSGXClusterStaysOpenUntilItsUsersHaveTheToken(t *testing.T) {
	stored, err := os.ReadFile("testdata/stored-0.1-plain.yaml")
	require.NoError(t, err)
	w := restoreDocuments(t, strings.NewReplacer("platform: Simulated", "platform: SGX",
		"{minSvn: 1}", "{minSvn: 1, mrSigner: "+strings.Repeat("ab", 32)+"}").Replace(string(stored)))
	w.awaitTokensFrom("", "Open")
	token := w.firstToken()

	w.change("{entry: {signUp: Token}}")
	w.awaitTokensFrom("chat-sign-up/tokens", "Token")
	assert.Equal(t, token, w.firstToken())
}

func TestAClusterRestoredWithoutItsStatusKeepsItsSignUpAndItsToken(t *testing.T) {
	open, closed := newWorld(t, "{"+onSGX+", entry: {signUp: Open}}"), newWorld(t, "{"+onSGX+"}")
	open.awaitTokensFrom("", "Open")
	open.change("{entry: {signUp: null}}")
	token := closed.firstToken()

	stopOperator()
	for _, w := range []world{open, closed} {
		require.NoError(t, api.Status().Patch(t.Context(), w.cluster(), w.merge("status: {signUp: null, signUpSecret: null, layout: null}")))
	}
	require.NoError(t, startOperator(manifests.Scraping{}))

	open.awaitTokensFrom("", "Open")
	closed.awaitTokensFrom("chat-sign-up/tokens", "Token")
	assert.Equal(t, token, closed.firstToken())
}
