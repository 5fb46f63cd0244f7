package survey_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"pingpong.dev/operator/internal/pb"
	"pingpong.dev/operator/internal/scaling"
	"pingpong.dev/operator/internal/survey"
)

const (
	ready   = `{conditions: [{type: Ready, status: "True"}]}`
	unready = `{}`
	stopped = `{containerStatuses: [{name: node, state: {waiting: {}}}]}`
)

func parse[T any](t *testing.T, document string) (object T) {
	require.NoError(t, yaml.UnmarshalStrict([]byte(document), &object))
	return object
}

func admitted(t *testing.T, name, role, status string) corev1.Pod {
	return parse[corev1.Pod](t, `{status: `+status+`, metadata: {name: `+name+`, uid: `+name+`, annotations: {pingpong.dev/policy: p},
  labels: {pingpong.dev/role: `+role+`, pingpong.dev/shard: "2", controller-revision-hash: old}}}`)
}

func TestACountIsCompleteOnlyIfEveryRunningEntryAnswersAndClientsHaveAWayIn(t *testing.T) {
	answers := survey.Answers{"a": {ConnectedClients: 3}, "b": {ConnectedClients: 4}}
	count := func(gateway, entries string, more ...corev1.Pod) scaling.Count {
		return answers.Count(append(more, admitted(t, "g", "gateway", gateway), admitted(t, "a", "entry", entries), admitted(t, "b", "entry", entries)))
	}
	assert.Equal(t, scaling.Count{Clients: 7, Complete: true}, count(ready, ready))
	assert.Equal(t, scaling.Count{Clients: 7, Complete: true}, count(ready, ready, admitted(t, "c", "entry", stopped)))
	assert.Equal(t, scaling.Count{Clients: 7}, count(ready, ready, admitted(t, "c", "entry", unready)))
	assert.Equal(t, scaling.Count{Clients: 7}, count(unready, ready))
	assert.Equal(t, scaling.Count{Clients: 7}, count(ready, unready))
}

func TestAStoppedBackendHoldsNothingWhateverItLastSaidAndASilentOneMayHoldAll(t *testing.T) {
	answers := survey.Answers{"set-0": {Backend: &pb.BackendStatus{Serving: true}}}
	set := parse[*appsv1.StatefulSet](t, "{metadata: {name: set}, status: {updateRevision: new}}")
	members := []corev1.Pod{admitted(t, "set-0", "backend", stopped), admitted(t, "set-1", "backend", ready)}
	assert.Equal(t, map[scaling.Place]scaling.Backend{
		{Shard: 2, Copy: 0}: {Outdated: true},
		{Shard: 2, Copy: 1}: {Outdated: true, Holding: true},
	}, answers.Fleet(1<<30, members, []*appsv1.StatefulSet{set}).Backends)
}

func TestABackendIsPlannedWithTheLesserOfTheMemoryThatItHasAndIsToGet(t *testing.T) {
	answers := survey.Answers{"set-0": {Backend: &pb.BackendStatus{Mailboxes: 60, MailboxesLimit: 200}}}
	pod := admitted(t, "set-0", "backend", ready)
	pod.Spec = parse[corev1.PodSpec](t, `containers: [{name: node, env: [{name: PINGPONG_MEMORY, value: "1073741824"}]}]`)
	for storeBytes, limit := range map[int64]uint64{1 << 28: 50, 1 << 30: 200, 1 << 31: 200} {
		backend := answers.Fleet(storeBytes, []corev1.Pod{pod}, nil).Backends[scaling.Place{Shard: 2}]
		assert.Equal(t, scaling.Usage{Used: 60, Limit: limit}, backend.Report.Accounts)
	}
}
