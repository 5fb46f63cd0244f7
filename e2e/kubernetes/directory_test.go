package kubernetes_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	h "pingpong.dev/e2e/kubernetes/harness"
	"pingpong.dev/e2e/kubernetes/monitoring"
)

// smallDirectory has too little memory for its capacity, so that it needs its volume.
const smallDirectory = "directory: {enabled: true, capacity: 1000, memoryMiB: 16, resources: {requests: {cpu: 10m, memory: 32Mi}}}"

func TestPeopleMeetByNameAndANameOutlivesTheLeaderAndReturnsAfterEveryCopyIsLost(t *testing.T) {
	t.Parallel()
	c := h.Cluster{Namespace: h.NewNamespace(t, "directory")}
	c.Apply(h.Manifest(t, smallDirectory))
	awaitPrometheus := watch(t, monitoring.AnnotationJobs, c.Namespace)
	c.AwaitReady()
	c.AwaitReason("DirectoryReady", "Available")
	friends := h.MeetByName(t, c.Profile())

	figure := func(pod corev1.Pod, name string) int {
		return c.NodeMetrics(pod).Sum("/metrics", "pingpong_directory_"+name)
	}
	copies := c.Pods(h.Directory)
	require.Len(t, copies, 2)
	if figure(copies[0], "leader") == 0 {
		slices.Reverse(copies)
	}
	leader, follower := copies[0], copies[1]
	require.Equal(t, 1, figure(leader, "leader"))
	// A page is read only once a random path comes to it a second time.
	h.Await(t, "a page to come back from the volume", func() error {
		return h.Unless(figure(leader, "page_reads_total") > 0, "%d have been written", figure(leader, "page_writes_total"))
	})
	founded := figure(leader, "founded_timestamp_seconds")
	assertIsWatched(t, awaitPrometheus(), c.Namespace, "chat", `(entry_)?directory_`, func(query monitoring.Query) bool {
		return ofDirectory.MatchString(query.Expression)
	})

	friends.WithoutAlice(func() {
		t.Log("the leader deleted")
		c.Kubectl("delete", "pod", leader.Name, "--now")
		friends.AwaitAliceFound(true)
		assert.Equal(t, founded, figure(follower, "founded_timestamp_seconds"))
		for _, state := range []string{"create", "condition=Ready"} {
			c.Kubectl("wait", "--for="+state, "pod/"+leader.Name, "--timeout", h.Timeout.String())
		}
		assert.Equal(t, []int{founded, 2}, []int{figure(leader, "founded_timestamp_seconds"), figure(leader, "accounts")}, "its successor has loaded")
	})

	t.Log("every copy deleted")
	release := c.KeepPodsOut()
	c.Kubectl("delete", "pod", leader.Name, follower.Name, "--now")
	c.AwaitReason("DirectoryReady", "Progressing", "0 ready")
	friends.Exchange()
	c.AwaitReady()
	friends.WithoutAlice(func() {
		release()
		c.AwaitReason("DirectoryReady", "Available")
		friends.AwaitAliceFound(false)
	})
	friends.AwaitAliceFound(true)
}
