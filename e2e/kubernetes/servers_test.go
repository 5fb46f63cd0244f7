package kubernetes_test

import (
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

func pingpong(t *testing.T, args ...string) string {
	t.Helper()
	return strings.TrimSpace(h.Run(t, h.Binary("pingpong"), args...))
}

// watch starts a Prometheus with the chart's rules over some namespaces and the operator.
func watch(t *testing.T, jobs func(namespaces ...string) []monitoring.Job, watched ...h.Namespace) func() h.Prometheus {
	t.Helper()
	watched = append(watched, h.OperatorHome(t))
	var names []string
	for _, namespace := range watched {
		names = append(names, namespace.Name)
	}
	m := h.NewMonitoring(t, watched...)
	m.Admit()
	return m.Start("prometheus", jobs(names...), monitoring.RuleFile(t, monitoring.Rules(t, "{}").Spec))
}

func assertServerIsWatched(t *testing.T, prometheus h.Prometheus, server *h.Server, dashboard string) {
	t.Helper()
	assertIsWatched(t, prometheus, server.Namespace, "office", strings.ToLower(dashboard)+"_", func(query monitoring.Query) bool {
		return strings.HasPrefix(query.Place, "PingPong / "+dashboard+":")
	})
	assertLogIsJSON(t, server.Kubectl("logs", server.Pod().Name, "--container", "node"))
}

// assertIsWatched holds one part's real series against its panels, the alerts and the manual. The part is
// a pattern for how its series' names go on after "pingpong_".
func assertIsWatched(t *testing.T, prometheus h.Prometheus, n h.Namespace, resource, part string, shows func(monitoring.Query) bool) {
	t.Helper()
	queries := monitoring.Queries(t, h.List[corev1.ConfigMap](h.OperatorHome(t), "configmaps", ""), n.Name, resource)
	queries = slices.DeleteFunc(queries, func(query monitoring.Query) bool { return !shows(query) })
	require.NotEmpty(t, queries)
	prefix := "pingpong_" + part
	h.Await(t, "every panel of "+prefix+" to have data", func() error { return unanswered(prometheus, queries) })

	manual, err := os.ReadFile(h.Path("docs/operations/monitoring.md"))
	require.NoError(t, err)
	var published []string
	for _, sample := range prometheus.Query(`count by (__name__) ({__name__=~"` + prefix + `.+"})`) {
		name := sample.Labels["__name__"]
		published = append(published, name)
		short := regexp.MustCompile(`^`+prefix+`|_(bucket|sum|count)$`).ReplaceAllString(name, "")
		assert.True(t, regexp.MustCompile("`("+part+")?"+short+"`").Match(manual), "docs/operations/monitoring.md does not list %s", name)
	}
	used := regexp.MustCompile(prefix+`\w+`).FindAllString(monitoring.RuleFile(t, monitoring.Rules(t, "{}").Spec), -1)
	require.NotEmpty(t, used)
	assert.Subset(t, published, used)
}
