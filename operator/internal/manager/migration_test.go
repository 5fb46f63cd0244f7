package manager_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/manifests"
	"pingpong.dev/operator/internal/pods"
)

// restore has an operator start on what an earlier release left: a resource with its status, and then
// objects that it owns. It is only for tests that are not parallel.
func restore(t *testing.T, file string) world {
	content, err := os.ReadFile(filepath.Join("testdata", file))
	require.NoError(t, err)
	return restoreDocuments(t, string(content))
}

func restoreDocuments(t *testing.T, content string) world {
	documents := strings.Split(content, "\n---\n")
	stopOperator()
	defer func() { require.NoError(t, startOperator(manifests.Scraping{})) }()

	w := newNamespace(t)
	// Not strictly, so that the API server prunes what its schema has lost, as it does on reading.
	create := func(document string, owners ...metav1.OwnerReference) {
		object := &unstructured.Unstructured{}
		require.NoError(t, yaml.Unmarshal([]byte(document), object))
		object.SetNamespace(w.namespace)
		object.SetOwnerReferences(owners)
		require.NoError(t, api.Create(t.Context(), object, client.FieldOwner("pingpong-operator")))
	}
	create(documents[0])
	require.NoError(t, api.Status().Patch(t.Context(), w.cluster(), w.merge(documents[0])))
	for _, document := range documents[1:] {
		create(document, *metav1.NewControllerRef(w.cluster(), v1alpha1.GroupVersion.WithKind(v1alpha1.Kind)))
	}
	return w
}

func TestAStoredClusterGetsNewBackendsUnderTheSameNames(t *testing.T) {
	w := restore(t, "stored-0.1-plain.yaml")
	await(w, "chat-backend-0", func(c *assert.CollectT, set *appsv1.StatefulSet) {
		assert.NotContains(c, set.Spec.Selector.MatchLabels, "pingpong.dev/partition")
	})
	await(w, "chat-backend-0", func(c *assert.CollectT, budget *policyv1.PodDisruptionBudget) {
		assert.NotContains(c, budget.Spec.Selector.MatchLabels, "pingpong.dev/partition")
	})
	w.awaitEvent("ShardReplaced")
	w.issueGatewayCertificates()
	w.runDeployment("chat-gateway", 0)
	w.runDeployment("chat-entry", 1)
	w.runShard(0, 1)
	w.awaitReason("Ready", "Available")

	profile := w.profile()
	assert.Equal(t, []any{2, v1alpha1.RoutingBroadcast, int32(4096)}, []any{profile.Version, profile.Routing, profile.FileCellBytes})
}

func TestAStoredClusterWithPartitionsBecomesPaddedAndEndsItsMove(t *testing.T) {
	w := restore(t, "stored-0.1-partitioned.yaml")
	for _, name := range []string{"chat-backend-0-p0", "chat-backend-0-p1", "chat-backend-1-p0", "chat-backend-1-p1"} {
		w.awaitGone(name, &appsv1.StatefulSet{})
		w.awaitGone(name, &policyv1.PodDisruptionBudget{})
	}
	w.issueGatewayCertificates()
	w.runDeployment("chat-gateway", 0)
	entry := w.runDeployment("chat-entry", 1)
	assert.Contains(t, await[appsv1.StatefulSet](w, "chat-backend-1").Spec.Template.Spec.Containers[0].Env,
		corev1.EnvVar{Name: "PINGPONG_ROUTING", Value: "Padded"})
	w.runShard(0, 1)
	w.awaitReason("Ready", "Available")

	status := w.cluster().Status
	assert.Equal(t, &v1alpha1.Layout{Epoch: 3, Shards: 1, Copies: 1}, status.Layout)
	assert.Len(t, entry.heldLayout().Shards, 1)
	assert.Equal(t, []v1alpha1.Routing{"Padded", "Padded"}, []v1alpha1.Routing{status.Routing, w.profile().Routing})
}

func TestABackendDoesNotWaitForAnEntryThatCannotLinkToIt(t *testing.T) {
	t.Parallel()
	r := newRunning(t)
	require.NoError(t, api.Patch(t.Context(), await[corev1.Pod](r.world, r.entry.name),
		r.merge("metadata: {annotations: {"+pods.AnnotationParameters+": older}}")))
	r.entry.deaf.Store(true)
	r.scale(2)
	r.eventually(func(c *assert.CollectT) { assert.Len(c, r.backend.heldLayout().Shards, 2) })
}
