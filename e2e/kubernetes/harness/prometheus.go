package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// monitoringValues make the operator's chart behave the same whatever CRDs the Kubernetes has.
const monitoringValues = `monitoring={"discovery": "annotations", "alerts": {"kind": "ConfigMap"},
"scrapers": [{"namespaceSelector": {"matchLabels": {"pingpong.dev/e2e-scraper": "true"}}}]}`

// Monitoring is a namespace for Prometheus servers. NetworkPolicies keep them out until Admit.
type Monitoring struct{ Namespace }

// NewMonitoring lets the servers of a new namespace discover targets in the given ones.
func NewMonitoring(t testing.TB, watched ...Namespace) Monitoring {
	t.Helper()
	m := Monitoring{NewNamespace(t, "prometheus")}
	m.Kubectl("create", "serviceaccount", "prometheus")
	for _, n := range watched {
		n.Kubectl("create", "role", m.Name, "--verb=get,list,watch", "--resource=pods,services,endpoints")
		n.Kubectl("create", "rolebinding", m.Name, "--role", m.Name, "--serviceaccount", m.Name+":prometheus")
		t.Cleanup(func() { n.Kubectl("delete", "role,rolebinding", m.Name, "--ignore-not-found") })
	}
	return m
}

// Admit makes the namespace one of the chart's monitoring.scrapers.
func (m Monitoring) Admit() { m.Kubectl("label", "namespace", m.Name, "pingpong.dev/e2e-scraper=true") }

// Prometheus is a real server, in a pod.
type Prometheus struct{ Endpoint }

// Start runs a Prometheus with scrape jobs and a rule file. The function that it returns waits for it.
func (m Monitoring) Start(name string, jobs any, rules string) func() Prometheus {
	m.t.Helper()
	config, err := json.Marshal(map[string]any{
		"global":         map[string]string{"scrape_interval": "5s", "scrape_timeout": "5s", "evaluation_interval": "5s"},
		"rule_files":     []string{"rules.yaml"},
		"scrape_configs": jobs,
	})
	require.NoError(m.t, err)
	m.Kubectl("create", "configmap", name, "--from-literal=prometheus.yaml="+string(config), "--from-file=rules.yaml="+WriteFile(m.t, "rules", rules))

	image := "localhost/prometheus:e2e"
	if !isLocal() {
		image = cmp.Or(os.Getenv("E2E_PROMETHEUS_IMAGE"), "prom/prometheus:v2.34.0")
	}
	m.Apply(fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: %[1]s}
spec:
  serviceAccountName: prometheus
  terminationGracePeriodSeconds: 1
  securityContext: {runAsNonRoot: true, runAsUser: 65532, seccompProfile: {type: RuntimeDefault}}
  volumes: [{name: config, configMap: {name: %[1]s}}, {name: data, emptyDir: {}}]
  containers:
    - name: prometheus
      image: %[2]s
      args: [--config.file=/config/prometheus.yaml, --storage.tsdb.path=/data]
      volumeMounts: [{name: config, mountPath: /config}, {name: data, mountPath: /data}]
      resources: {requests: {cpu: 50m}}
      readinessProbe: {httpGet: {path: /-/ready, port: 9090}, periodSeconds: 1, timeoutSeconds: 5}
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}`, name, image))
	return func() Prometheus {
		m.Kubectl("wait", "--for=condition=Ready", "pod/"+name, "--timeout", Timeout.String())
		return Prometheus{m.Endpoint(name, 9090)}
	}
}

// Sample is a series as it is now.
type Sample struct {
	Labels map[string]string
	Value  float64
}

// Query evaluates PromQL, which must be valid.
func (p Prometheus) Query(expression string) []Sample {
	p.t.Helper()
	var reply struct {
		Data struct {
			Result []struct {
				Metric map[string]string
				Value  [2]any
			}
		}
	}
	require.NoError(p.t, json.Unmarshal([]byte(p.Fetch("/api/v1/query?query="+url.QueryEscape(expression))), &reply))
	var samples []Sample
	for _, series := range reply.Data.Result {
		value, err := strconv.ParseFloat(fmt.Sprint(series.Value[1]), 64)
		require.NoError(p.t, err)
		samples = append(samples, Sample{series.Metric, value})
	}
	return samples
}

// AwaitSeries waits until a query has just so many results, and returns them.
func (p Prometheus) AwaitSeries(count int, expression string) []Sample {
	p.t.Helper()
	var samples []Sample
	Await(p.t, fmt.Sprintf("%d series of %s in %s", count, expression, p.Name), func() error {
		samples = p.Query(expression)
		return Unless(len(samples) == count, "there are %d: %v", len(samples), samples)
	})
	return samples
}
