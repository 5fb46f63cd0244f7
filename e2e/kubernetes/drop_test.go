package kubernetes_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	h "pingpong.dev/e2e/kubernetes/harness"
	"pingpong.dev/e2e/kubernetes/monitoring"
)

const dropValues = "{side: %s, mailboxes: 320, epoch: 4s, writeInterval: 200ms, workBits: 8, retention: 1h, volume: {size: 1Gi}}"

// A journalist needs a home, and a home a profile. The drop box never dials its cluster.
const unusedProfile = `{"version": 2, "cluster": "unused", "addresses": ["http://127.0.0.1:1"], "cellBytes": 256, "friends": 512,
"routing": "Broadcast", "roundMs": 1000, "minRoundMs": 1000, "writes": 1, "reads": 1, "fileCellBytes": 0, "attestation": {
"mrSigner": "0101010101010101010101010101010101010101010101010101010101010101", "version": 1, "platform": "Simulated", "productId": 1, "minSvn": 1}}`

func TestATipOutlivesBothSidesOfADropBoxAndItsSourceGetsTheReply(t *testing.T) {
	t.Parallel()
	a, b := h.InstallServer(t, "drop", fmt.Sprintf(dropValues, "A")), h.InstallServer(t, "drop", fmt.Sprintf(dropValues, "B"))
	awaitPrometheus := watch(t, func(namespaces ...string) []monitoring.Job { return monitoring.PodMonitorJobs(t, namespaces...) }, a.Namespace, b.Namespace)
	home := t.TempDir() + "/home"
	journalist := func(args ...string) string { return pingpong(t, append([]string{"--home", home}, args...)...) }
	journalist("init", "--profile", h.WriteFile(t, "profile.json", unusedProfile), "--unencrypted")

	newsroom := "newsroomKeys={" + journalist("drop", "key") + "}"
	keyA, keyB := a.PublicKey(), b.PublicKey()
	urlA, urlB := "http://"+a.Address(), "http://"+b.Address()
	a.Upgrade("--set-string", newsroom+",peer.key="+keyB+",peer.url="+urlB)
	b.Upgrade("--set-string", newsroom+",peer.key="+keyA)
	for _, side := range []*h.Server{a, b} {
		side.AwaitReason("Ready", "Available")
		side.AwaitReason("Colocated", "BothSidesHere")
	}

	servers := h.WriteFile(t, "servers.json", pingpong(t, "drop", "servers", urlA, urlB))
	card := h.WriteFile(t, "card.json", journalist("drop", "open", "tips", "--servers", servers))
	words := pingpong(t, "drop", "send", "--card", card, "--direct", "a tip")
	assert.Equal(t, h.CurlAnswered, a.Curl(h.Address(b.Pod(), 7400)).Exit, "side A calls side B")
	b.AwaitCannotReach(h.Address(a.Pod(), 7400))

	// Nobody has collected, so only the volumes can have the tip.
	t.Log("side A killed, and side B uninstalled and installed again")
	a.Kill()
	b.Uninstall()
	a.AwaitReason("Ready", "NotLinked")
	b.Reinstall()
	b.AwaitReason("Ready", "Available")
	a.AwaitReason("Ready", "Available")

	h.Start(t, h.Binary("pingpong"), "--home", home, "drop", "collect")
	var tip struct{ Source, Text string }
	h.Await(t, "the tip", func() error { return json.Unmarshal([]byte(journalist("drop", "inbox", "--json")), &tip) })
	require.Equal(t, "a tip", tip.Text)
	journalist("drop", "reply", tip.Source, "an answer")
	h.Await(t, "the reply", func() error {
		replies := h.Run(t, "env", "PINGPONG_DROP_WORDS="+words, h.Binary("pingpong"), "drop", "replies", "--card", card, "--direct", "--json")
		return h.Unless(strings.Contains(replies, "an answer"), "there is %q", replies)
	})
	assert.Regexp(t, `SIDE +DESKS +COLOCATED +READY .*\noffice +A +1 +True +True +Available `, a.Show("wide"))

	// A rate needs a write between two scrapes of the restarted side, which alone has been collected from.
	prometheus := awaitPrometheus()
	prometheus.AwaitSeries(1, fmt.Sprintf(`pingpong_drop_last_collection_timestamp_seconds{namespace=%q} > 0`, a.Name))
	pingpong(t, "drop", "send", "--card", card, "--direct", "another tip")
	assertServerIsWatched(t, prometheus, a, "Drop")
	prometheus.AwaitSeries(2, fmt.Sprintf(`ALERTS{alertname="PingPongServersColocated", pingpong_dev_server="office", namespace=~"%s|%s"}`, a.Name, b.Name))
}
