package kubernetes_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	h "pingpong.dev/e2e/kubernetes/harness"
)

func TestOnlyClientsWithATokenFromTheSecretGetIn(t *testing.T) {
	t.Parallel()
	const token = "the-second-of-two-tokens"
	c := h.Cluster{Namespace: h.NewNamespace(t, "tokens")}
	c.Kubectl("create", "secret", "generic", "invited", "--from-literal", "tokens=the-first-of-two-tokens\n"+token+"\n")
	c.Apply(h.Manifest(t, "entry: {signUpTokens: {name: invited}}"))
	c.AwaitReady()
	profile := c.Profile()

	h.NewConversation(t, profile, "--sign-up-token", token)
	for _, options := range [][]string{nil, {"--sign-up-token", "a-token-of-another-cluster"}} {
		awaitRefusedForItsToken(t, h.NewLoner(t, profile, options...))
	}
	assert.Equal(t, 2, c.NodeMetrics(c.Pod(h.Entry)).Sum("/metrics", "pingpong_connected_clients"))
}

func awaitRefusedForItsToken(t *testing.T, stranger *h.Process) {
	t.Helper()
	h.Await(t, "a stranger to be refused", func() error {
		return h.Unless(strings.Contains(stranger.Stderr.String(), "sign-up token"), "it said: %s", &stranger.Stderr)
	})
}
