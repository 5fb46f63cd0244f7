package harness

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// The values of the label pingpong.dev/role.
const (
	Gateway   = "gateway"
	Entry     = "entry"
	Backend   = "backend"
	Directory = "directory"
)

// smallest is one pod of each role. Its requests let several clusters share a machine with two cores.
const smallest = `
platform: Simulated
roundInterval: 250ms
gateway: {replicas: 1, resources: &small {requests: {cpu: 10m, memory: 32Mi}}, service: {type: ClusterIP}}
entry: {replicas: 1, resources: *small}
backend: {shards: 1, copies: 1, storeMiB: 256, resources: *small}
mesh: {sidecarResources: *small}`

// Cluster is a PingPongCluster. Every one is named chat, so only its namespace sets it apart.
type Cluster struct{ Namespace }

// Resource is as much of a PingPongCluster as tests read.
type Resource struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec   struct{ Backend struct{ Copies int } }
	Status struct {
		Conditions                          []metav1.Condition
		ReadyEntries, ReadyBackends, Shards int
		WantedShards                        int
		Clients                             *int
		Accounts                            *struct{ Used, Limit int }
		Move                                string
		Layout                              struct{ Epoch, Copies int }
	}
}

// Manifest returns the smallest simulated cluster, with the fields in spec (YAML) laid over it.
func Manifest(t testing.TB, spec string) string {
	t.Helper()
	var base, changes map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(smallest), &base))
	require.NoError(t, yaml.Unmarshal([]byte(spec), &changes))
	overlay(base, changes)
	encoded, err := json.Marshal(base)
	require.NoError(t, err)
	return fmt.Sprintf("apiVersion: pingpong.dev/v1alpha1\nkind: PingPongCluster\nmetadata: {name: chat}\nspec: %s", encoded)
}

func overlay(base, changes map[string]any) {
	for key, change := range changes {
		inner, isObject := base[key].(map[string]any)
		if innerChanges, ok := change.(map[string]any); ok && isObject {
			overlay(inner, innerChanges)
		} else {
			base[key] = change
		}
	}
}

// NewCluster applies Manifest(spec) in a new namespace, and waits until it is ready.
func NewCluster(t testing.TB, purpose, spec string) Cluster {
	t.Helper()
	c := Cluster{NewNamespace(t, purpose)}
	c.Apply(Manifest(t, spec))
	c.AwaitReady()
	return c
}

// Change merges the fields in spec (YAML) into the cluster's.
func (c Cluster) Change(spec string) {
	c.t.Helper()
	patch, err := yaml.YAMLToJSON([]byte(spec))
	require.NoError(c.t, err)
	c.Kubectl("patch", "ppc", "chat", "--type", "merge", "--patch", fmt.Sprintf(`{"spec": %s}`, patch))
}

// Resource fetches the cluster's resource.
func (c Cluster) Resource() Resource { return Get[Resource](c.Namespace, "ppc", "chat") }

// AwaitReady waits as the manual tells users to. kubectl ignores a condition of an older generation.
func (c Cluster) AwaitReady() {
	c.t.Helper()
	c.Kubectl("wait", "--for=condition=Ready", "ppc/chat", "--timeout", Timeout.String())
}

// Condition returns a condition of the current generation, or the zero value.
func (c Cluster) Condition(kind string) metav1.Condition {
	resource := c.Resource()
	for _, condition := range resource.Status.Conditions {
		if condition.Type == kind && condition.ObservedGeneration == resource.Generation {
			return condition
		}
	}
	return metav1.Condition{}
}

// AwaitReason waits until a condition has the given reason. Its message may change under one reason, so
// it can be waited for too.
func (c Cluster) AwaitReason(kind, reason string, saying ...string) metav1.Condition {
	c.t.Helper()
	var condition metav1.Condition
	Await(c.t, fmt.Sprintf("%s to have the reason %s and say %q", kind, reason, saying), func() error {
		condition = c.Condition(kind)
		missing := func(words string) bool { return !strings.Contains(condition.Message, words) }
		return Unless(condition.Reason == reason && !slices.ContainsFunc(saying, missing), "it is %+v", condition)
	})
	return condition
}

// Events returns the messages of the cluster's events that have a reason.
func (c Cluster) Events(reason string) string {
	return c.Kubectl("get", "events", "--field-selector", "reason="+reason, "--output", `jsonpath={range .items[*]}{.message}{"\n"}{end}`)
}

// Pods returns the pods of a role, but for those on their way out.
func (c Cluster) Pods(role string) []corev1.Pod {
	pods := List[corev1.Pod](c.Namespace, "pods", "pingpong.dev/role="+role)
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
}

// Pod returns the only pod of a role.
func (c Cluster) Pod(role string) corev1.Pod {
	c.t.Helper()
	pods := c.Pods(role)
	require.Len(c.t, pods, 1, "pods of the role %s", role)
	return pods[0]
}

// PodCondition returns one of a pod's conditions, or the zero value.
func PodCondition(pod corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// CertificateRequest is as much of cert-manager's resource as tests read.
type CertificateRequest struct {
	metav1.ObjectMeta `json:"metadata"`

	Spec   struct{ Request []byte }
	Status struct {
		Certificate []byte
		Conditions  []struct{ Type, Status, Reason, Message string }
	}
}

// CertificateRequests returns the requests that the operator filed for a pod.
func (c Cluster) CertificateRequests(pod corev1.Pod) []CertificateRequest {
	return List[CertificateRequest](c.Namespace, "certificaterequests", "pingpong.dev/pod-uid="+string(pod.UID))
}
