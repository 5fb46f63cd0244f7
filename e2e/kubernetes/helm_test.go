package kubernetes_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	h "pingpong.dev/e2e/kubernetes/harness"
)

// deployChart installs or upgrades charts/pingpong with its development values, and returns what Helm says.
func deployChart(c h.Cluster, args ...string) (string, error) {
	return h.Try("", "helm", append([]string{
		"upgrade", "--install", "chat", h.Path("charts/pingpong"), "--namespace", c.Name,
		"--values", h.Path("charts/pingpong/values-dev.yaml"), "--set-string", "test.clientImage=" + h.ClientImage(),
	}, args...)...)
}

func mustDeployChart(t *testing.T, c h.Cluster, args ...string) string {
	t.Helper()
	output, err := deployChart(c, args...)
	require.NoError(t, err)
	return output
}

// signUpToken runs the command that the chart's notes give for it.
func signUpToken(t *testing.T, notes string) string {
	t.Helper()
	return strings.TrimSpace(h.Run(t, "sh", "-c", regexp.MustCompile(`kubectl .* get secret .*`).FindString(notes)))
}

// installChart gives a new namespace a ready cluster.
func installChart(t *testing.T, purpose string) h.Cluster {
	t.Helper()
	c := h.Cluster{Namespace: h.NewNamespace(t, purpose)}
	mustDeployChart(t, c)
	c.AwaitReady()
	return c
}

func TestAClusterInstalledByHelmWorksAndPassesItsOwnTestOnlyWithAQuoteThatVerifies(t *testing.T) {
	t.Parallel()
	c := h.Cluster{Namespace: h.NewNamespace(t, "helm")}
	notes := mustDeployChart(t, c, "--set", "entry.signUp=Token,commonLabels.team=desk")
	c.AwaitReady()
	assert.Len(t, h.List[corev1.Pod](c.Namespace, "pods", "team=desk"), 3)

	profile := c.ForwardedProfile()
	h.NewConversation(t, profile, "--sign-up-token", signUpToken(t, notes))
	awaitRefusedForItsToken(t, h.NewLoner(t, profile))

	helmTest := []string{"test", "chat", "--namespace", c.Name, "--timeout", h.Timeout.String()}
	h.Run(t, "helm", helmTest...)
	failsAt := func(check string) {
		t.Helper()
		_, err := h.Try("", "helm", helmTest...)
		require.Error(t, err, "helm test passed")
		assert.Contains(t, c.Kubectl("logs", "chat-test"), "First problem ("+check)
	}

	c.Change("suspend: true")
	c.AwaitReason("Ready", "Suspended")
	published := h.Get[corev1.ConfigMap](c.Namespace, "configmap", "chat-profile").Data["in-cluster.json"]
	otherSigner := regexp.MustCompile(`"mrSigner": "\w+"`).ReplaceAllString(published, `"mrSigner": "`+otherBuild+`"`)
	c.Kubectl("patch", "configmap", "chat-profile", "--patch", fmt.Sprintf(`{"data": {"in-cluster.json": %q}}`, otherSigner))
	failsAt("quote")

	c.Kubectl("scale", "deployment", "chat-entry", "--replicas", "0")
	c.Kubectl("wait", "--for=delete", "pods", "--selector", "pingpong.dev/role=entry", "--timeout", h.Timeout.String())
	failsAt("entry")

	c.Change("suspend: false")
	c.AwaitReady()
	assert.Len(t, c.Pods(h.Entry), 1, "the operator undoes the manual scaling")
}

func TestAnUpgradeKeepsTheShardsThatTheClusterWasScaledTo(t *testing.T) {
	t.Parallel()
	c := h.Cluster{Namespace: h.NewNamespace(t, "scaled")}
	shards := func() string { return c.Kubectl("get", "ppc/chat", "--output", "jsonpath={.spec.backend.shards}") }
	mustDeployChart(t, c, "--set", "suspend=true,backend.shards=1")
	mustDeployChart(t, c, "--set", "suspend=true,backend.shards=2")
	require.Equal(t, "2", shards(), "the values decide until something else scales")

	for _, scaled := range []string{"3", "5"} {
		c.Kubectl("scale", "ppc/chat", "--replicas", scaled)
		assert.Contains(t, mustDeployChart(t, c, "--set", "suspend=true,backend.shards=2,retention="+scaled+"h"), "keeps its "+scaled+" shards")
		mustDeployChart(t, c, "--reuse-values")
		assert.Equal(t, scaled, shards())
	}

	_, err := deployChart(c, "--set", "suspend=true,backend.shards=4")
	require.ErrorContains(t, err, "conflict", "a new number is not ignored")
	mustDeployChart(t, c, "--set", "suspend=true,backend.shards=4", "--force-conflicts")
	assert.Equal(t, "4", shards())
}

// The steps are those of docs/operations/kubernetes.md, with one copy, so that only a transfer between the two builds can save the message.
func TestAnOrphanedMessageOutlivesAnUpgradeToAnotherBuildOnceItsPolicyIsApproved(t *testing.T) {
	t.Parallel()
	previousImage, previousBuild := h.PreviousNode(t)
	key := filepath.Join(t.TempDir(), "approval.key")
	release := func(build string, args ...string) string {
		measured := h.WriteFile(t, "measured.json", `{"version": 1, "platform": "Simulated", "productId": 1, "mrEnclaves": ["`+build+`"]}`)
		return h.WriteFile(t, "policy.json", h.Run(t, h.Binary("pingpong"), append([]string{"attest", "approve", "--key", key, measured}, args...)...))
	}
	first := release(previousBuild)
	second := release(thisBuild, "--previous", first)

	c := h.Cluster{Namespace: h.NewNamespace(t, "builds")}
	mustDeployChart(t, c, "--set-file", "attestation.policy="+first, "--set", "gateway.addresses=null,entry.image="+previousImage+",backend.image="+previousImage)
	c.AwaitReady()
	profile := h.WriteFile(t, "profile.json", h.Run(t, h.Binary("pingpong"), "attest", "profile", "--policy", second, c.Profile()))
	conversation, orphan := h.NewConversation(t, profile), h.OrphanMessages(t, profile, 1)
	nodes := func() []corev1.Pod { return slices.Concat(c.Pods(h.Entry), c.Pods(h.Backend)) }
	old := nodes()

	mustDeployChart(t, c, "--set", "gateway.addresses=null", "--set-json", fmt.Sprintf(`attestation.mrEnclaves=[%q,%q]`, previousBuild, thisBuild))
	c.AwaitReason("Stalled", "PolicyNotApproved")
	conversation.Exchange()

	mustDeployChart(t, c, "--set-file", "attestation.policy="+second, "--set", "gateway.addresses=null")
	conversation.ExchangeUntil("the upgrade to end", settledAt(c, 1))
	for _, pod := range nodes() {
		assert.NotEqual(t, old[0].Status.ContainerStatuses[0].ImageID, pod.Status.ContainerStatuses[0].ImageID, pod.Name)
	}
	assert.NotContains(t, c.Events("CopyReplaced"), "resend")
	orphan.Collect()
}
