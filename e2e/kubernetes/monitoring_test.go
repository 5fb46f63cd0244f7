package kubernetes_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	h "pingpong.dev/e2e/kubernetes/harness"
	"pingpong.dev/e2e/kubernetes/monitoring"
)

// scrapeTargets are the operator, the attestor, a gateway, and the node and Envoy of an entry and two backends.
const scrapeTargets = 9

// pirMetric begins the names of the series that only a PIR cluster has. Its own test checks them.
const pirMetric = "pingpong_pir_"

// ofDirectory matches the series and the queries that need a directory. Its own test checks them.
var ofDirectory = regexp.MustCompile(`pingpong_(entry_)?directory_|role="directory"`)

// ofServers matches the series and the dashboards of drop servers, relays and guards. Their own tests check them.
var ofServers = regexp.MustCompile(`^pingpong_(drop|relay|guard|operator_server)_|^PingPong / (Drop|Relay|Guard):`)

// One Prometheus goes by annotations and a rule file, and another by PodMonitors and the PrometheusRule.
func TestPrometheusWatchesAClusterAndAlertsWhenACopyIsKilled(t *testing.T) {
	t.Parallel()
	c, home := h.Cluster{Namespace: h.NewNamespace(t, "watched")}, h.OperatorHome(t)
	c.Apply(h.Manifest(t, "{backend: {copies: 2, autoscaling: {maxShards: 2}}, monitoring: {minClients: 2}}"))
	m := h.NewMonitoring(t, c.Namespace, home)
	ruleFile := h.Get[corev1.ConfigMap](home, "configmap", h.OperatorRelease+"-alerts").Data["pingpong.yaml"]
	// Not sooner: a connection made before a new pod's policy is enforced would stay open.
	c.AwaitReady()
	byAnnotations := m.Start("annotations", monitoring.AnnotationJobs(c.Name, home.Name), ruleFile)
	byPodMonitors := m.Start("podmonitors", monitoring.PodMonitorJobs(t, c.Name, home.Name), monitoring.RuleFile(t, monitoring.Rules(t, "{}").Spec))
	h.NewConversation(t, c.Profile())
	servers := []h.Prometheus{byAnnotations(), byPodMonitors()}

	for _, server := range servers {
		server.AwaitSeries(scrapeTargets, "up == 0")
	}
	m.Admit()
	ours := fmt.Sprintf(`namespace=%q, pingpong_dev_cluster="chat"`, c.Name)
	queries := monitoring.Queries(t, h.List[corev1.ConfigMap](home, "configmaps", ""), c.Name, "chat")
	queries = slices.DeleteFunc(queries, func(query monitoring.Query) bool {
		return strings.Contains(query.Expression, pirMetric) || ofDirectory.MatchString(query.Expression) || ofServers.MatchString(query.Place)
	})
	for _, server := range servers {
		server.AwaitSeries(scrapeTargets, "up == 1")
		h.Await(t, "every dashboard query to return data", func() error { return unanswered(server, queries) })
		server.AwaitSeries(1, "sum(pingpong_connected_clients{"+ours+"}) == 2 and max(pingpong_operator_clients{"+ours+"}) == 2")
		// A busy machine makes rounds late. No other alert may even be pending.
		server.AwaitSeries(0, `ALERTS{alertname!~"PingPongRounds.+", namespace=~"|`+c.Name+`"}`)
	}

	// A copy that is replaced at once is no cause for alarm, so this one's successor is kept out.
	c.KeepPodsOut()
	victim := c.Pods(h.Backend)[0]
	c.Kubectl("delete", "pod", victim.Name, "--now")

	// These fill the two minutes that the alert waits.
	assertMetricsAreKnown(t, servers[0])
	assertEndpointsPassPromtool(t, c)
	assertLogsAreJSON(t, c.Namespace)
	assertLogsAreJSON(t, home)

	for _, server := range servers {
		alert := server.AwaitSeries(1, `ALERTS{alertstate="firing", alertname="PingPongCopyMissing", `+ours+`}`)[0]
		assert.Equal(t, victim.Labels["pingpong.dev/shard"], alert.Labels["pingpong_dev_shard"])
		assert.Empty(t, server.Query(`ALERTS{alertname="PingPongShardDown", `+ours+`}`), "the other copy serves")
	}
}

// unanswered names the queries that give no number with the labels that their legend shows.
func unanswered(server h.Prometheus, queries []monitoring.Query) error {
	var faults []error
	for _, query := range queries {
		samples := server.Query(query.Expression)
		shown := func(sample h.Sample) bool {
			missing := func(label string) bool { return sample.Labels[label] == "" }
			return !math.IsNaN(sample.Value) && !math.IsInf(sample.Value, 0) && !slices.ContainsFunc(query.Labels, missing)
		}
		faults = append(faults, h.Unless(slices.ContainsFunc(samples, shown), "%s: %s gave %v", query.Place, query.Expression, samples))
	}
	return errors.Join(faults...)
}

// assertMetricsAreKnown holds the real series against the manual, so that none is published unreviewed,
// and against the alerts, since one that names a missing series is silent for ever.
func assertMetricsAreKnown(t *testing.T, server h.Prometheus) {
	t.Helper()
	manual, err := os.ReadFile(h.Path("docs/operations/monitoring.md"))
	require.NoError(t, err)
	// Only an attestor with a source of collateral has these. Its own tests cover them.
	published := []string{"pingpong_attestor_collateral_expiry_timestamp_seconds", "pingpong_attestor_evaluation_deadline_timestamp_seconds"}
	for _, sample := range server.Query(`count by (__name__) ({__name__=~"pingpong_.+"})`) {
		name := sample.Labels["__name__"]
		published = append(published, name)
		short := regexp.MustCompile(`^pingpong_(operator_|attestor_)?|_(bucket|sum|count)$`).ReplaceAllString(name, "")
		assert.True(t, strings.Contains(string(manual), "`"+short+"`"), "docs/operations/monitoring.md does not list %s", name)
	}
	for _, alert := range monitoring.Alerts(monitoring.Rules(t, "{}")) {
		for _, name := range regexp.MustCompile(`\bpingpong_\w+`).FindAllString(alert.Expr.String(), -1) {
			assert.True(t, strings.HasPrefix(name, "pingpong_dev_") || strings.HasPrefix(name, pirMetric) || ofServers.MatchString(name) ||
				ofDirectory.MatchString(name) || slices.Contains(published, name), "%s needs %s", alert.Alert, name)
		}
	}
}

func assertEndpointsPassPromtool(t *testing.T, c h.Cluster) {
	t.Helper()
	check := func(n h.Namespace, pod corev1.Pod, port int) error {
		_, err := h.Try(asPrometheusText(n.Endpoint(pod.Name, port).Fetch("/metrics")), "promtool", "check", "metrics")
		return err
	}
	operator := h.OperatorPod(t)
	assert.NoError(t, check(h.OperatorHome(t), operator, 8080), "the operator")
	assert.NoError(t, check(h.OperatorHome(t), operator, 9090), "the attestor")

	// Envoy chooses its own names and gives no help, so its page must only be well formed.
	envoysHabits := regexp.MustCompile(`(?m)^envoy_\w+ (no help text|counter metrics should have "_total" suffix|non-counter metrics should not have "_total" suffix)\n`)
	for _, role := range []string{h.Gateway, h.Entry, h.Backend} {
		pod := c.Pod(role)
		if role != h.Gateway {
			assert.NoError(t, check(c.Namespace, pod, 9090), pod.Name)
		}
		if err := check(c.Namespace, pod, 9902); err != nil {
			complaints, linted := strings.CutPrefix(err.Error(), "promtool check metrics: exit status 3: ")
			assert.True(t, linted, "%s: %v", pod.Name, err)
			assert.Empty(t, envoysHabits.ReplaceAllString(complaints, ""), pod.Name)
		}
	}
}

// asPrometheusText adapts OpenMetrics, which promtool cannot read: it declares a counter without its _total.
func asPrometheusText(page string) string {
	if !strings.HasSuffix(page, "# EOF\n") {
		return page
	}
	return regexp.MustCompile(`(?m)^# HELP (\w+) (.*)\n# TYPE \w+ counter$`).ReplaceAllString(page, "# HELP ${1}_total $2\n# TYPE ${1}_total counter")
}

func assertLogsAreJSON(t *testing.T, n h.Namespace) {
	t.Helper()
	assertLogIsJSON(t, n.Kubectl("logs", "--selector", "app.kubernetes.io/name", "--all-containers", "--tail=-1"))
}

func assertLogIsJSON(t *testing.T, log string) {
	t.Helper()
	require.NotEmpty(t, log)
	for line := range strings.Lines(log) {
		var record struct{ Level string }
		assert.True(t, json.Unmarshal([]byte(line), &record) == nil && record.Level != "", "not a JSON record: %s", line)
	}
}
