package kubernetes_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	h "pingpong.dev/e2e/kubernetes/harness"
	"pingpong.dev/e2e/kubernetes/monitoring"
)

func TestARelayWithAGuardInAnotherNamespaceCarriesPostsAndItsExitReachesAPodOnlyOnceAllowed(t *testing.T) {
	t.Parallel()
	relay, guard := h.InstallServer(t, "relay", "{role: Relay, timeout: 30s}"), h.InstallServer(t, "guard", "role: Guard")
	awaitPrometheus := watch(t, monitoring.AnnotationJobs, relay.Namespace, guard.Namespace)
	folder, people := t.TempDir(), []string{"alice", "bob"}
	file := func(name string) string { return filepath.Join(folder, name) }

	list := fmt.Sprintf("relay %[2]s %[1]s\nguard partner %[4]s %[3]s\n", relay.PublicKey(), relay.Address(), guard.PublicKey(), guard.Address())
	for _, name := range people {
		list += fmt.Sprintf("member %s %s\n", name, pingpong(t, "relay", "key", file(name+".key")))
	}
	pingpong(t, "relay", "key", file("admin.key"))
	pingpong(t, "relay", "roster", "sign", h.WriteFile(t, "list", list), "--key", file("admin.key"), "--out", file("roster.json"))
	for _, server := range []*h.Server{guard, relay} {
		server.Upgrade("--set-file", "roster="+file("roster.json"))
	}
	for _, server := range []*h.Server{guard, relay} {
		server.AwaitReason("Ready", "Available")
		server.AwaitReason("Colocated", "AllGuardsHere")
	}

	var bob *h.Process
	var socks string
	for _, name := range people {
		socks = h.FreeAddress(t)
		pingpong(t, "relay", "enrol", "--key", file(name+".key"), "--roster", file("roster.json"), "--out", file(name+".json"))
		bob = h.Start(t, h.Binary("pingpong"), "relay", "join", "--member", file(name+".json"), "--socks", socks, "--json")
	}
	h.Await(t, "a crowd of two", func() error {
		table := relay.Show("wide")
		return h.Unless(strings.Contains(strings.Join(strings.Fields(table), " "), "office 1/1 2 2 True True Available"), "it is\n%s", table)
	})
	pingpong(t, "relay", "post", "--member", file("alice.json"), "who said this?")
	h.Await(t, "the post", func() error {
		return h.Unless(strings.Contains(bob.Stdout.String(), "who said this?"), "Bob has %q", &bob.Stdout)
	})

	// This test's own Prometheus is the pod, since no policy of its own protects it.
	t.Log("the exit, and the policy behind it")
	prometheus := awaitPrometheus()
	target := h.Get[corev1.Pod](prometheus.Namespace, "pod", "prometheus")
	url := "http://" + h.Address(target, 9090) + "/-/ready"
	fetch := func() error {
		_, err := h.Try("", "curl", "--silent", "--show-error", "--fail", "--max-time", "30", "--socks5-hostname", socks, url)
		return err
	}
	require.ErrorContains(t, fetch(), "SOCKS5")
	prometheus.AwaitSeries(1, fmt.Sprintf(`pingpong_relay_exit_refusals_total{namespace=%q} == 1`, relay.Name))
	relay.AwaitCannotReach(url)
	guard.AwaitCannotReach(url)
	assertServerIsWatched(t, prometheus, relay, "Relay")
	assertServerIsWatched(t, prometheus, guard, "Guard")

	relay.Upgrade("--set-string", "exit.allow={"+target.Status.PodIP+"/32}")
	h.Await(t, "the same request to pass, once the members have come back", fetch)

	t.Log("the guard's owner leaves")
	guard.Uninstall()
	relay.AwaitReason("Ready", "NotLinked")
	prometheus.AwaitSeries(1, fmt.Sprintf(`ALERTS{alertname="PingPongRelayGuardMissing", namespace=%q, pingpong_dev_server="office"}`, relay.Name))
}
