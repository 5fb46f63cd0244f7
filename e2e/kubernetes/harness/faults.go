package harness

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// Kill ends a pod's node, and waits until Kubernetes has noticed. On the local cluster it gets SIGKILL
// and restarts in its pod. Elsewhere its pod is deleted.
func (c Cluster) Kill(pod corev1.Pod) {
	c.t.Helper()
	if !isLocal() {
		c.Kubectl("delete", "pod", pod.Name, "--now")
		return
	}
	killed := killContainer(c.t, pod, "node")
	Await(c.t, pod.Name+" to restart", func() error {
		now := Get[corev1.Pod](c.Namespace, "pod", pod.Name).Status.ContainerStatuses[0]
		return Unless(now.ContainerID != killed, "it is %+v", now.State)
	})
}

func killContainer(t testing.TB, pod corev1.Pod, name string) (id string) {
	t.Helper()
	at := slices.IndexFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool { return status.Name == name })
	require.GreaterOrEqual(t, at, 0, "%s has no container %s", pod.Name, name)
	id = pod.Status.ContainerStatuses[at].ContainerID
	Run(t, "ctr", "--address", os.Getenv("E2E_CONTAINERD"), "--namespace", "k8s.io",
		"tasks", "kill", "--signal", "SIGKILL", strings.TrimPrefix(id, "containerd://"))
	return id
}

// KeepPodsOut has the API server refuse new pods, so that one which is deleted stays away.
func (c Cluster) KeepPodsOut() (release func()) {
	c.t.Helper()
	c.Kubectl("create", "quota", "full", "--hard", "pods=0")
	c.Kubectl("wait", "--for=jsonpath={.status.hard.pods}=0", "quota/full", "--timeout", Timeout.String())
	return func() { c.Kubectl("delete", "quota", "full") }
}

// HoldLayouts stops the next layout halfway: entries take it, but the API server refuses the operator's
// note of that, so no backend is offered it and no move can end.
func (c Cluster) HoldLayouts() (release func()) {
	c.t.Helper()
	policy := fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: %[1]s}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
    objectSelector: {matchLabels: {pingpong.dev/role: entry}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods]}]
  validations:
    - expression: "object.metadata.annotations['%[2]s'] == oldObject.metadata.annotations['%[2]s']"
      message: held by the test
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: %[1]s}
spec: {policyName: %[1]s, validationActions: [Deny]}`, c.Name, "pingpong.dev/layout-epoch")
	c.Apply(policy)
	release = func() {
		_, err := Try(policy, "kubectl", "delete", "--ignore-not-found", "--filename", "-")
		require.NoError(c.t, err)
	}
	c.t.Cleanup(release)

	entry := c.Pods(Entry)[0].Name
	Await(c.t, "the hold to take effect", func() error {
		_, err := c.Try("", "annotate", "pod", entry, "--dry-run=server", "--overwrite", "pingpong.dev/layout-epoch=0")
		return Unless(err != nil && strings.Contains(err.Error(), "held by the test"), "kubectl said: %v", err)
	})
	return release
}
