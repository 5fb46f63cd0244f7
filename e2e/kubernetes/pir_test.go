package kubernetes_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	h "pingpong.dev/e2e/kubernetes/harness"
	"pingpong.dev/e2e/kubernetes/monitoring"
)

// With no account below broadcastAccounts, every read is a lattice query. The delay before a scale-down
// outlasts the test, so the operator takes no pod away under it.
const pirValues = `
mode: PIR
roundInterval: 500ms
gateway: {addresses: null}
pir:
  maxAccounts: 16
  broadcastAccounts: 0
  store: {resources: &small {requests: {cpu: 10m, memory: 32Mi}}}
  workers: {minReplicas: 1, maxReplicas: 2, clientsPerWorker: 2, scaleDownDelay: 1h, resources: *small}`

func TestAPIRClusterGrowsWithItsClientsAndKeepsAnOrphanedMessageWhenItsStoreAndWorkersAreKilled(t *testing.T) {
	t.Parallel()
	c := h.Cluster{Namespace: h.NewNamespace(t, "pir")}
	c.ProvideVolume("data-chat-store-0")
	notes := mustDeployChart(t, c, "--values", h.WriteFile(t, "values.yaml", pirValues))
	c.AwaitReady()
	first, store := c.Pod(h.Entry), c.Pod(h.Backend)

	profile, options := c.Profile(), []string{"--unencrypted", "--sign-up-token", signUpToken(t, notes)}
	orphan := h.OrphanMessages(t, profile, 1, options...)
	conversation := h.NewConversation(t, profile, options...)
	// Not sooner: a gateway finds a ready worker through DNS, a moment later. Clients retry, and this does not.
	h.Run(t, "helm", "test", "chat", "--namespace", c.Name, "--timeout", h.Timeout.String())
	worker := c.NodeMetrics(first)
	assert.Positive(t, worker.Sum("/metrics", "pingpong_pir_queries_total"))
	assertPIRMetricsAreKnown(t, worker.Fetch("/metrics")+c.NodeMetrics(store).Fetch("/metrics"))

	t.Log("a third client")
	third := h.NewLoner(t, profile, options...)
	h.Await(t, "a second worker", func() error {
		table := c.Kubectl("get", "ppc", "chat", "--output", "wide")
		return h.Unless(regexp.MustCompile(`ENTRIES +CLIENTS +WANTED .* ACCOUNTS +CAPACITY .*\nchat +PIR +2 +3 +2 +True +Available +\w+ +5 +16 `).MatchString(table),
			"it is\n%s", table)
	})
	third.Stop()

	// The workers go last, and their copies of the table with them, so only the volume can have the message.
	t.Log("a killed store, in a new pod, and killed workers")
	c.Kill(store)
	c.Kubectl("delete", "pod", store.Name, "--now", "--ignore-not-found")
	conversation.Send()
	for _, pod := range c.Pods(h.Entry) {
		c.Kill(pod)
	}
	orphan.Collect()
	conversation.AwaitDelivery()
	requireAllReplaced(t, []corev1.Pod{store}, c.Pods(h.Backend))
	assertLogsAreJSON(t, c.Namespace)
}

// assertPIRMetricsAreKnown holds the pods' metrics against the manual, the alerts and the dashboards.
func assertPIRMetricsAreKnown(t *testing.T, pages string) {
	t.Helper()
	manual, err := os.ReadFile(h.Path("docs/operations/monitoring.md"))
	require.NoError(t, err)
	var published []string
	for _, family := range regexp.MustCompile(`(?m)^# TYPE (\w+)`).FindAllStringSubmatch(asPrometheusText(pages), -1) {
		published = append(published, family[1])
		assert.True(t, strings.Contains(string(manual), "`"+strings.TrimPrefix(family[1], pirMetric)+"`"), "docs/operations/monitoring.md does not list %s", family[1])
	}
	chart, err := monitoring.Template("{}")
	require.NoError(t, err)
	used := regexp.MustCompile(pirMetric+`\w+`).FindAllString(strings.ReplaceAll(chart, "_bucket", ""), -1)
	require.NotEmpty(t, used)
	assert.Subset(t, published, used)
}
