package manager_test

import (
	"fmt"
	"strings"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/internal/formats"
	"pingpong.dev/operator/internal/manifests"
)

func TestAClusterIsReadyOnlyOnceItsCertificateAndPodsAre(t *testing.T) {
	t.Parallel()
	w := newWorld(t, smallest)
	w.awaitReason("Reconciling", "GatewayCertificatePending")
	assert.True(t, w.lacks("chat-gateway", &appsv1.Deployment{}))
	assert.True(t, w.lacks("chat-profile", &corev1.ConfigMap{}))

	w.issueGatewayCertificates()
	w.awaitReason("Ready", "Progressing")
	w.runDeployment("chat-gateway", 0)
	w.runDeployment("chat-entry", 1)
	w.runShard(0, 1)
	assert.Contains(t, w.awaitReason("Ready", "Available").Message, "no privacy")

	status, profile := w.cluster().Status, w.profile()
	assert.Nil(t, meta.FindStatusCondition(status.Conditions, "Reconciling"))
	assert.Equal(t, []int32{1, 1, 1}, []int32{status.ReadyEntries, status.ReadyBackends, status.Shards})
	assert.Equal(t, []string{status.Address}, profile.Addresses)
	assert.Equal(t, gatewayRoot, profile.TLSRoots)
	w.awaitEvent("Available")
}

func TestTheClusterOwnsEverythingMadeForIt(t *testing.T) {
	t.Parallel()
	r := newRunning(t)
	owner := r.cluster().UID
	for list, count := range map[client.ObjectList]int{
		&appsv1.DeploymentList{}: 2, &appsv1.StatefulSetList{}: 1, &corev1.ServiceList{}: 3, &corev1.ConfigMapList{}: 5,
		&networkingv1.NetworkPolicyList{}: 3, &policyv1.PodDisruptionBudgetList{}: 3,
		&cmapi.CertificateList{}: 2, &cmapi.IssuerList{}: 2, &corev1.SecretList{}: 2,
	} {
		require.NoError(t, api.List(t.Context(), list, client.InNamespace(r.namespace)))
		items, err := meta.ExtractList(list)
		require.NoError(t, err)
		assert.Len(t, items, count, "%T", list)
		for _, item := range items {
			assert.Equal(t, owner, item.(metav1.Object).GetOwnerReferences()[0].UID)
			assert.NotContains(t, fmt.Sprint(item), "PRIVATE KEY")
		}
	}
}

// Were a Secret collected before its Certificate, cert-manager would make it again, with no owner.
func TestASecretOutlastsBothItsCertificateAndItsCluster(t *testing.T) {
	t.Parallel()
	w := newWorld(t, smallest)
	for _, name := range []string{"chat-gateway-ca", "chat-gateway-tls"} {
		owners := await[corev1.Secret](w, name).OwnerReferences
		require.Len(t, owners, 2, name)
		assert.Equal(t, w.cluster().UID, owners[0].UID, name)
		assert.Equal(t, await[cmapi.Certificate](w, name).UID, owners[1].UID, name)
	}
}

// A quota stops the operator where a crash would do harm: between the Certificate and its Secret.
func TestNoIssuerSeesACertificateBeforeItsSecretHasOwners(t *testing.T) {
	t.Parallel()
	w := newNamespace(t)
	require.NoError(t, w.create(`{apiVersion: v1, kind: ResourceQuota, metadata: {name: full}, spec: {hard: {secrets: "0"}}}`))
	quota := await[corev1.ResourceQuota](w, "full")
	require.NoError(t, api.Status().Patch(t.Context(), quota, w.merge(`status: {hard: {secrets: "0"}, used: {secrets: "0"}}`)))
	w.eventually(func(c *assert.CollectT) {
		assert.ErrorContains(c, w.create("{apiVersion: v1, kind: Secret, metadata: {name: probe}}", client.DryRunAll), "exceeded quota")
	})

	require.NoError(t, w.create(manifest("chat", "{platform: Simulated, gateway: {host: chat.example.org, issuerRef: {name: acme}}}")))
	w.awaitReason("Ready", "ApplyFailed", "exceeded quota")
	assert.Equal(t, "None", await[cmapi.Certificate](w, "chat-gateway-tls").Spec.IssuerRef.Kind)

	require.NoError(t, api.Delete(t.Context(), quota))
	certificate := await(w, "chat-gateway-tls", func(c *assert.CollectT, certificate *cmapi.Certificate) {
		assert.Equal(c, "acme", certificate.Spec.IssuerRef.Name)
	})
	owners := await[corev1.Secret](w, "chat-gateway-tls").OwnerReferences
	require.Len(t, owners, 2)
	assert.Equal(t, []any{w.cluster().UID, certificate.UID}, []any{owners[0].UID, owners[1].UID})
}

func TestTheOperatorCannotReadSecrets(t *testing.T) {
	t.Parallel()
	w := newWorld(t, smallest)
	secret := await[corev1.Secret](w, "chat-gateway-ca")
	operator, err := client.New(asOperator, client.Options{})
	require.NoError(t, err)
	require.ErrorContains(t, operator.Get(t.Context(), client.ObjectKeyFromObject(secret), secret), "forbidden")
}

func TestDriftIsRepairedExceptWhileSuspended(t *testing.T) {
	t.Parallel()
	w := newWorld(t, smallest)
	scaleByHand := func() {
		require.NoError(t, api.Patch(t.Context(), await[appsv1.Deployment](w, "chat-entry"), w.merge("spec: {replicas: 9}")))
	}
	hasReplicas := func(want int32) {
		await(w, "chat-entry", func(c *assert.CollectT, d *appsv1.Deployment) { assert.Equal(c, want, *d.Spec.Replicas) })
	}
	scaleByHand()
	hasReplicas(1)
	require.NoError(t, api.Delete(t.Context(), await[networkingv1.NetworkPolicy](w, "chat-backend")))
	await[networkingv1.NetworkPolicy](w, "chat-backend")
	require.NoError(t, api.Patch(t.Context(), await[corev1.Service](w, "chat-entry"), w.merge("metadata: {labels: null}")))
	await(w, "chat-entry", func(c *assert.CollectT, s *corev1.Service) { assert.NotEmpty(c, s.Labels) })

	w.change("{suspend: true}")
	w.awaitReason("Ready", "Suspended")
	scaleByHand()
	w.change("{entry: {replicas: 3}}")
	w.awaitReason("Ready", "Suspended")
	hasReplicas(9)
	w.change("{suspend: false}")
	hasReplicas(3)
}

func TestSomeoneElsesObjectIsNotOverwritten(t *testing.T) {
	t.Parallel()
	w := newNamespace(t)
	theirs := &corev1.Service{ObjectMeta: w.meta("chat-gateway"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
	require.NoError(t, api.Create(t.Context(), theirs))
	require.NoError(t, w.create(manifest("chat", smallest)))
	assert.Contains(t, w.awaitReason("Stalled", "NameConflict").Message, "Service chat-gateway")
	assert.Equal(t, theirs.ResourceVersion, await[corev1.Service](w, "chat-gateway").ResourceVersion)
}

func TestTheProfileKeepsItsRootUntilTheUserNamesAnIssuer(t *testing.T) {
	t.Parallel()
	w := newWorld(t, smallest)
	w.issueGatewayCertificates()
	w.profile()
	require.NoError(t, api.Delete(t.Context(), await[cmapi.CertificateRequest](w, "chat-gateway-ca-1")))
	w.change("{gateway: {host: chat.example.org}}")
	w.profile(func(c *assert.CollectT, profile formats.Profile) {
		assert.Equal(c, []string{"https://chat.example.org:443"}, profile.Addresses)
		assert.Equal(c, gatewayRoot, profile.TLSRoots)
	})

	w.change("{gateway: {issuerRef: {name: acme, kind: ClusterIssuer}}}")
	w.profile(func(c *assert.CollectT, profile formats.Profile) { assert.Empty(c, profile.TLSRoots) })
	assert.Equal(t, "acme", await[cmapi.Certificate](w, "chat-gateway-tls").Spec.IssuerRef.Name)
	w.awaitGone("chat-gateway-ca", &cmapi.Certificate{})
	w.awaitGone("chat-gateway-selfsigned", &cmapi.Issuer{})
}

func TestTurningScrapingOffRemovesItsObjectsAndTheClusterStaysReady(t *testing.T) {
	r := newRunning(t)
	replaceOperator(t, manifests.Scraping{Annotate: true, Scrapers: []networkingv1.NetworkPolicyPeer{{PodSelector: &metav1.LabelSelector{}}}})
	await[networkingv1.NetworkPolicy](r.world, "chat-metrics")
	await[corev1.Service](r.world, "chat-entry-envoy")
	await[corev1.Service](r.world, "chat-backend-envoy")

	replaceOperator(t, manifests.Scraping{})
	r.awaitGone("chat-metrics", &networkingv1.NetworkPolicy{})
	r.awaitGone("chat-entry-envoy", &corev1.Service{})
	r.awaitGone("chat-backend-envoy", &corev1.Service{})
	r.awaitReason("Ready", "Available")
}

func TestAnSGXClusterNamesWhatItsMachinesLack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "{attestation: {mrSigner: "+strings.Repeat("ab", 32)+"}}")
	assert.Contains(t, w.awaitReason("Ready", "NoSGXNodes").Message, "confcom")

	machine := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}
	require.NoError(t, api.Create(t.Context(), machine))
	require.NoError(t, api.Status().Patch(t.Context(), machine, w.merge(`status: {allocatable: {sgx.intel.com/epc: 2Gi, sgx.intel.com/enclave: "110"}}`)))
	w.change("{retention: 1h}")
	assert.Contains(t, w.awaitReason("Ready", "InsufficientEPC").Message, "spec.backend.enclaveSize")
	w.change("{backend: {enclaveSize: 1Gi}}")
	w.awaitReason("SGXAvailable", "Available")

	template := await[appsv1.StatefulSet](w, "chat-backend-0").Spec.Template
	stuck := &corev1.Pod{ObjectMeta: w.meta("chat-backend-0-0"), Spec: template.Spec}
	stuck.Labels, stuck.Spec.NodeName = template.Labels, machine.Name
	require.NoError(t, api.Create(t.Context(), stuck))
	require.NoError(t, api.Create(t.Context(), &corev1.Event{
		ObjectMeta: w.meta("mount"), InvolvedObject: corev1.ObjectReference{Namespace: w.namespace, UID: stuck.UID}, Reason: "FailedMount",
		Message: `MountVolume.SetUp failed for volume "aesm-socket" : hostPath type check failed: /var/run/aesmd is not a directory`,
	}))
	w.change("{retention: 2h}")
	assert.Contains(t, w.awaitReason("Ready", "NoQuoteHelper").Message, "--enable-sgxquotehelper")
}

func TestSimulatedPodsPassTheRestrictedPodSecurityLevel(t *testing.T) {
	t.Parallel()
	w := newWorld(t, smallest)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}
	require.NoError(t, api.Patch(t.Context(), namespace, w.merge("metadata: {labels: {pod-security.kubernetes.io/enforce: restricted}}")))
	w.eventually(func(c *assert.CollectT) {
		err := w.create("{apiVersion: v1, kind: Pod, metadata: {name: lax}, spec: {containers: [{name: a, image: a}]}}", client.DryRunAll)
		assert.ErrorContains(c, err, "violates PodSecurity")
	})
	w.issueGatewayCertificates()
	for _, spec := range []corev1.PodSpec{
		await[appsv1.Deployment](w, "chat-gateway").Spec.Template.Spec,
		await[appsv1.Deployment](w, "chat-entry").Spec.Template.Spec,
		await[appsv1.StatefulSet](w, "chat-backend-0").Spec.Template.Spec,
	} {
		assert.NoError(t, api.Create(t.Context(), &corev1.Pod{ObjectMeta: w.meta("probe"), Spec: spec}, client.DryRunAll))
	}
}
