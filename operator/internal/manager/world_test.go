package manager_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/formats"
)

const (
	smallest    = "{platform: Simulated, entry: {replicas: 1}, backend: {copies: 1}, gateway: {replicas: 1}}"
	twoCopies   = "{platform: Simulated, entry: {replicas: 1}, backend: {copies: 2}, gateway: {replicas: 1}}"
	gatewayRoot = "the gateway's root"
)

// world is a namespace with a cluster named chat.
type world struct {
	t         *testing.T
	namespace string
}

func newNamespace(t *testing.T) world {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	require.NoError(t, api.Create(t.Context(), namespace))
	t.Cleanup(func() {
		for _, kind := range []client.Object{&v1alpha1.PingPongCluster{}, &v1alpha1.PingPongDropServer{}, &v1alpha1.PingPongRelay{}, &v1alpha1.PingPongGuard{}} {
			assert.NoError(t, api.DeleteAllOf(context.Background(), kind, client.InNamespace(namespace.Name)))
		}
	})
	return world{t, namespace.Name}
}

func newWorld(t *testing.T, spec string) world {
	w := newNamespace(t)
	require.NoError(t, w.create(manifest("chat", spec)))
	return w
}

func manifest(name, spec string) string {
	return fmt.Sprintf("{apiVersion: pingpong.dev/v1alpha1, kind: PingPongCluster, metadata: {name: %s}, spec: %s}", name, spec)
}

func (w world) create(document string, options ...client.CreateOption) error {
	object := &unstructured.Unstructured{}
	require.NoError(w.t, yaml.Unmarshal([]byte(document), object))
	object.SetNamespace(w.namespace)
	return api.Create(w.t.Context(), object, append(options, client.FieldValidation("Strict"))...)
}

func (w world) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.namespace, Name: name}
}

func (w world) merge(patch string) client.Patch {
	encoded, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(w.t, err)
	return client.RawPatch(types.MergePatchType, encoded)
}

func (w world) tryChange(spec string) error {
	return api.Patch(w.t.Context(), &v1alpha1.PingPongCluster{ObjectMeta: w.meta("chat")}, w.merge("spec: "+spec))
}

func (w world) change(spec string) { require.NoError(w.t, w.tryChange(spec)) }

func (w world) eventually(check func(c *assert.CollectT)) {
	w.t.Helper()
	require.EventuallyWithT(w.t, check, 90*time.Second, 100*time.Millisecond)
}

// await returns the named object once it exists and passes the checks.
func await[T any, P interface {
	*T
	client.Object
}](w world, name string, checks ...func(*assert.CollectT, P),
) P {
	w.t.Helper()
	var object P
	w.eventually(func(c *assert.CollectT) {
		object = new(T)
		require.NoError(c, api.Get(w.t.Context(), client.ObjectKey{Namespace: w.namespace, Name: name}, object))
		for _, check := range checks {
			check(c, object)
		}
	})
	return object
}

func (w world) lacks(name string, kind client.Object) bool {
	err := api.Get(w.t.Context(), client.ObjectKey{Namespace: w.namespace, Name: name}, kind)
	return apierrors.IsNotFound(err) || kind.GetDeletionTimestamp() != nil
}

func (w world) awaitGone(name string, kind client.Object) {
	w.t.Helper()
	w.eventually(func(c *assert.CollectT) { assert.True(c, w.lacks(name, kind), "%s is still there", name) })
}

func (w world) cluster() *v1alpha1.PingPongCluster { return await[v1alpha1.PingPongCluster](w, "chat") }

// awaitReason waits for a condition of the current generation. Its message may change under one reason,
// so it can be waited for too.
func (w world) awaitReason(kind, reason string, saying ...string) metav1.Condition {
	w.t.Helper()
	var found metav1.Condition
	await(w, "chat", func(c *assert.CollectT, cluster *v1alpha1.PingPongCluster) {
		condition := meta.FindStatusCondition(cluster.Status.Conditions, kind)
		require.NotNil(c, condition)
		assert.Equal(c, cluster.Generation, condition.ObservedGeneration)
		assert.Equal(c, reason, condition.Reason, condition.Message)
		for _, words := range saying {
			assert.Contains(c, condition.Message, words)
		}
		found = *condition
	})
	return found
}

func (w world) profile(checks ...func(*assert.CollectT, formats.Profile)) formats.Profile {
	w.t.Helper()
	var profile formats.Profile
	await(w, "chat-profile", func(c *assert.CollectT, published *corev1.ConfigMap) {
		profile = formats.Profile{}
		require.NoError(c, json.Unmarshal([]byte(published.Data["profile.json"]), &profile))
		for _, check := range checks {
			check(c, profile)
		}
	})
	return profile
}

// issueGatewayCertificates does what cert-manager would for the default CA.
func (w world) issueGatewayCertificates() {
	ca := await[cmapi.Certificate](w, "chat-gateway-ca")
	request := &cmapi.CertificateRequest{ObjectMeta: w.meta("chat-gateway-ca-1"), Spec: cmapi.CertificateRequestSpec{
		Request: []byte("a request"), IssuerRef: ca.Spec.IssuerRef,
	}}
	request.Labels = ca.Labels
	request.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(ca, cmapi.SchemeGroupVersion.WithKind(cmapi.CertificateKind))}
	require.NoError(w.t, api.Create(w.t.Context(), request))
	request.Status.Certificate = []byte(gatewayRoot)
	require.NoError(w.t, api.Status().Update(w.t.Context(), request))

	for _, certificate := range []*cmapi.Certificate{ca, await[cmapi.Certificate](w, "chat-gateway-tls")} {
		certificate.Status.Conditions = []cmapi.CertificateCondition{
			{Type: cmapi.CertificateConditionReady, Status: cmmeta.ConditionTrue, ObservedGeneration: certificate.Generation},
		}
		require.NoError(w.t, api.Status().Update(w.t.Context(), certificate))
	}
}

// rolledOut does what a workload controller would once its pods are ready.
func (w world) rolledOut(workload client.Object, replicas int32) {
	require.NoError(w.t, api.Status().Patch(w.t.Context(), workload, w.merge(fmt.Sprintf(
		"status: {observedGeneration: %d, replicas: %[2]d, updatedReplicas: %[2]d, readyReplicas: %[2]d}", workload.GetGeneration(), replicas))))
}

func (w world) runDeployment(name string, svn int) *pod {
	deployment := await[appsv1.Deployment](w, name)
	defer w.rolledOut(deployment, 1)
	return w.run(fmt.Sprintf("%s-%d", name, podsStarted.Add(1)), deployment.Spec.Template, svn)
}

func (w world) runShard(shard, svn int) *pod { return w.runCopy(shard, 0, svn) }

func (w world) runCopy(shard, ordinal, svn int) *pod {
	return w.runOrdinal(fmt.Sprintf("chat-backend-%d", shard), ordinal, svn)
}

func (w world) runOrdinal(statefulSet string, ordinal, svn int) *pod {
	set := await(w, statefulSet, func(c *assert.CollectT, set *appsv1.StatefulSet) {
		assert.Greater(c, int(*set.Spec.Replicas), ordinal)
	})
	set.Spec.Template.Labels[appsv1.StatefulSetRevisionLabel] = set.Status.UpdateRevision
	defer w.rolledOut(set.DeepCopy(), *set.Spec.Replicas)
	return w.run(fmt.Sprintf("%s-%d", set.Name, ordinal), set.Spec.Template, svn)
}

// running is a ready cluster, whose entry has security version 1 and whose backend has 2.
type running struct {
	world
	gateway, entry, backend *pod
}

func newRunning(t *testing.T) running {
	w := newWorld(t, smallest)
	w.issueGatewayCertificates()
	r := running{w, w.runDeployment("chat-gateway", 0), w.runDeployment("chat-entry", 1), w.runShard(0, 2)}
	w.awaitReason("Ready", "Available")
	return r
}
