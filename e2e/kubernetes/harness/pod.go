package harness

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// Where a pod keeps its mesh credentials.
const (
	IdentityFile = "/run/pingpong/tls/identity.pem"
	TrustFile    = "/run/pingpong/trust/ca.crt"
)

// The exit codes by which curl says how a request ended.
const (
	CurlAnswered      = 0
	CurlCannotConnect = 7
	CurlTimedOut      = 28
	CurlNoSuchFile    = 37
)

// Probe is the outcome of one request from inside a pod.
type Probe struct {
	Exit   int
	Output string
}

// Unreachable reports whether no connection was made. Some networks refuse and others drop.
func (p Probe) Unreachable() bool {
	return p.Exit == CurlCannotConnect || p.Exit == CurlTimedOut && strings.Contains(p.Output, "connections: 0")
}

var probes atomic.Int64

// Curl runs curl in an ephemeral container that has the pod's address and its Envoy's credentials,
// and so can do whatever the pod can.
func (c Cluster) Curl(pod corev1.Pod, args ...string) Probe {
	c.t.Helper()
	containers := slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers)
	return c.curl(pod, containers[slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == "envoy" })], args)
}

func (n Namespace) curl(pod corev1.Pod, like corev1.Container, args []string) Probe {
	n.t.Helper()
	name := fmt.Sprint("probe-", probes.Add(1))
	patch, err := json.Marshal(map[string]any{"spec": map[string]any{"ephemeralContainers": []corev1.EphemeralContainerCommon{{
		Name:  name,
		Image: CurlImage(),
		Command: append([]string{
			"curl", "--silent", "--show-error", "--connect-timeout", "10", "--max-time", "60",
			"--write-out", `status: %{http_code}, connections: %{num_connects}\n`,
		}, args...),
		VolumeMounts:    like.VolumeMounts,
		SecurityContext: like.SecurityContext,
	}}}})
	require.NoError(n.t, err)
	n.Kubectl("patch", "pod", pod.Name, "--subresource", "ephemeralcontainers", "--patch", string(patch))

	var probe Probe
	Await(n.t, name+" in "+pod.Name+" to end", func() error {
		statuses := Get[corev1.Pod](n, "pod", pod.Name).Status.EphemeralContainerStatuses
		for _, status := range statuses {
			if status.Name == name && status.State.Terminated != nil {
				probe.Exit = int(status.State.Terminated.ExitCode)
				return nil
			}
		}
		return fmt.Errorf("its containers are %+v", statuses)
	})
	probe.Output = n.Kubectl("logs", pod.Name, "--container", name)
	return probe
}

var forwarding = regexp.MustCompile(`Forwarding from (127\.0\.0\.1:\d+)`)

// Forward returns a local address that leads to a port of a pod or Service until the test ends.
func (n Namespace) Forward(target string, port int) string {
	n.t.Helper()
	kubectl := Start(n.t, "kubectl", "--namespace", n.Name, "port-forward", "--address", "127.0.0.1", target, fmt.Sprint(":", port))
	var match []string
	Await(n.t, "a forwarded port", func() error {
		match = forwarding.FindStringSubmatch(kubectl.Stdout.String())
		return Unless(match != nil, "kubectl said: %s", &kubectl.Stderr)
	})
	return match[1]
}

// Endpoint is an HTTP server in a pod.
type Endpoint struct {
	Namespace

	address string
}

// Endpoint returns the HTTP server on a port of a pod.
func (n Namespace) Endpoint(pod string, port int) Endpoint {
	return Endpoint{n, n.Forward("pod/"+pod, port)}
}

// EnvoyAdmin returns the admin interface of a pod's Envoy.
func (c Cluster) EnvoyAdmin(pod corev1.Pod) Endpoint {
	return c.Endpoint(pod.Name, 9901)
}

// NodeMetrics returns the metrics server of a node.
func (c Cluster) NodeMetrics(pod corev1.Pod) Endpoint {
	return c.Endpoint(pod.Name, 9090)
}

// Fetch returns the page at a path.
func (e Endpoint) Fetch(path string) string {
	e.t.Helper()
	request, err := http.NewRequestWithContext(e.t.Context(), http.MethodGet, "http://"+e.address+path, nil)
	require.NoError(e.t, err)
	response, err := (&http.Client{Timeout: Timeout}).Do(request)
	require.NoError(e.t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(e.t, err)
	require.Equal(e.t, http.StatusOK, response.StatusCode, "%s: %s", path, body)
	return string(body)
}

// Sum adds up the series on a page of Envoy's statistics or Prometheus metrics whose names match a
// pattern. There must be one at least, so that a renamed series cannot pass for a zero.
func (e Endpoint) Sum(path, pattern string) int {
	e.t.Helper()
	series := regexp.MustCompile(`(?m)^(?:`+pattern+`):? (\S+)$`).FindAllStringSubmatch(e.Fetch(path), -1)
	require.NotEmpty(e.t, series, "%s has no series like %s", path, pattern)
	var sum float64
	for _, match := range series {
		value, err := strconv.ParseFloat(match[len(match)-1], 64)
		require.NoError(e.t, err)
		sum += value
	}
	return int(sum)
}

// Address returns a pod's address on a port.
func Address(pod corev1.Pod, port int) string {
	return net.JoinHostPort(pod.Status.PodIP, strconv.Itoa(port))
}
