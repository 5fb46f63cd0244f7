package manager_test

import (
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/formats"
	"pingpong.dev/operator/internal/serverkey"
)

const smallestPIR = "{mode: PIR, gateway: {replicas: 1}, pir: {workers: {minReplicas: 1, maxReplicas: 3, clientsPerWorker: 10, scaleDownDelay: 10s}}}"

func (p *pod) serveStatus() *pod {
	listener, err := net.Listen("tcp", net.JoinHostPort(p.ip, strconv.Itoa(statusPort)))
	require.NoError(p.t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		if p.mute.Load() {
			out.WriteHeader(http.StatusServiceUnavailable)
		}
		_, _ = fmt.Fprintf(out, `{"clients": %d, "accounts": %d, "maxAccounts": 500, "more": true}`, p.clients.Load(), p.accounts.Load())
	})}
	go func() { _ = server.Serve(listener) }()
	p.t.Cleanup(func() { _ = server.Close() })
	return p
}

// runWorker also does the work of the pod's container public-key, with the Secret that it names.
func (w world) runWorker() (worker *pod, publicKey string) {
	worker = w.runDeployment("chat-worker", 0).serveStatus()
	object := await[corev1.Pod](w, worker.name)
	from := object.Spec.InitContainers[2].Env[0].ValueFrom.SecretKeyRef
	publicKey, err := serverkey.Public(string(await[corev1.Secret](w, from.Name).Data[from.Key]))
	require.NoError(w.t, err)
	require.NoError(w.t, api.Status().Patch(w.t.Context(), object, w.merge(
		"status: {initContainerStatuses: [{name: public-key, state: {terminated: {exitCode: 0, message: '"+publicKey+"'}}}]}")))
	return worker, publicKey
}

func newRunningPIR(t *testing.T) (r running, publicKey string) {
	r.world = newWorld(t, smallestPIR)
	r.issueGatewayCertificates()
	r.gateway = r.runDeployment("chat-gateway", 0)
	require.True(t, r.lacks("chat-profile", &corev1.ConfigMap{}), "there is no key to publish yet")
	store := await[appsv1.StatefulSet](r.world, "chat-store")
	store.Spec.Template.Spec.Volumes = append(store.Spec.Template.Spec.Volumes, corev1.Volume{Name: store.Spec.VolumeClaimTemplates[0].Name})
	r.backend = r.run("chat-store-0", store.Spec.Template, 0).serveStatus()
	r.rolledOut(store, 1)
	r.entry, publicKey = r.runWorker()
	r.awaitReason("Ready", "Available")
	return r, publicKey
}

func (w world) makeServerKey(name string) {
	require.NoError(w.t, api.Create(w.t.Context(), &corev1.Secret{ObjectMeta: w.meta(name), StringData: map[string]string{"key": serverkey.New()}}))
}

func TestAPIRClusterIsReadyWithoutSGXOrQuotesAndPublishesItsKey(t *testing.T) {
	t.Parallel()
	r, publicKey := newRunningPIR(t)
	assert.Equal(t, &formats.PIRProfile{ServerKey: publicKey, Scheme: "sealpir-4096-84", RingCells: 64}, r.profile().PIR)
	assert.Contains(t, await[appsv1.Deployment](r.world, "chat-worker").Spec.Template.Spec.Containers[0].Env,
		corev1.EnvVar{Name: "PINGPONG_STORE", Value: r.backend.certificate().DNSNames[0] + ":7443"})
	var requests cmapi.CertificateRequestList
	require.NoError(t, api.List(t.Context(), &requests, client.InNamespace(r.namespace), client.HasLabels{"pingpong.dev/pod-uid"}))
	assert.Empty(t, requests.Items)

	r.backend.accounts.Store(7)
	r.awaitStatus(func(c *assert.CollectT, status v1alpha1.ClusterStatus) {
		assert.Equal(c, &v1alpha1.Accounts{Used: 7, Limit: 500}, status.Accounts)
		assert.Equal(c, []string{"PIR", "Token"}, []string{status.Platform, string(status.SignUp)})
		var conditions []string
		for _, condition := range status.Conditions {
			conditions = append(conditions, condition.Type)
		}
		assert.ElementsMatch(c, []string{"Ready", "Attested", "Autoscaling"}, conditions)
	})
}

func TestWorkersFollowTheClientsAndNoneGoesWhileOneIsSilent(t *testing.T) {
	t.Parallel()
	r, _ := newRunningPIR(t)
	awaitWorkers := func(count int32) {
		await(r.world, "chat-worker", func(c *assert.CollectT, workers *appsv1.Deployment) { assert.Equal(c, count, *workers.Spec.Replicas) })
	}
	r.entry.clients.Store(11)
	awaitWorkers(2)
	r.entry.clients.Store(31)
	r.awaitReason("Autoscaling", "AtMaximum", "maxReplicas")
	awaitWorkers(3)

	r.entry.mute.Store(true)
	r.entry.clients.Store(0)
	r.awaitReason("Autoscaling", "ClientsUnknown")
	assert.Nil(t, r.cluster().Status.Lull)
	r.entry.mute.Store(false)
	awaitWorkers(1)
	r.awaitEvent("WorkersWanted")
}

func TestAPIRClusterMadeAgainHasItsKeyAndItsToken(t *testing.T) {
	t.Parallel()
	w := newWorld(t, smallestPIR)
	key, token := await[corev1.Secret](w, "chat-server-key"), await[corev1.Secret](w, "chat-sign-up")
	assert.Empty(t, key.OwnerReferences)
	assert.Empty(t, token.OwnerReferences)
	assert.NotEqual(t, key.Data, await[corev1.Secret](newWorld(t, smallestPIR), "chat-server-key").Data)

	again := newNamespace(t)
	for _, left := range []*corev1.Secret{key, token} {
		require.NoError(t, api.Create(t.Context(), &corev1.Secret{ObjectMeta: again.meta(left.Name), Data: left.Data}))
	}
	require.NoError(t, again.create(manifest("chat", smallestPIR)))
	_, publicKey := again.runWorker()
	before, err := serverkey.Public(string(key.Data["key"]))
	require.NoError(t, err)
	assert.Equal(t, before, publicKey)
	again.awaitStatus(func(c *assert.CollectT, status v1alpha1.ClusterStatus) {
		assert.Equal(c, []string{before, "chat-sign-up"}, []string{status.ServerKey, status.SignUpSecret})
	})
}

func TestADeletedServerKeyIsNotReplacedAndTheProfileFollowsAnotherOnlyOnceAllWorkersHaveIt(t *testing.T) {
	t.Parallel()
	r, oldKey := newRunningPIR(t)
	require.NoError(t, api.Delete(t.Context(), await[corev1.Secret](r.world, "chat-server-key")))
	r.change("{monitoring: {minClients: 1}}")
	r.awaitReason("Ready", "Available")
	require.True(t, r.lacks("chat-server-key", &corev1.Secret{}))

	r.makeServerKey("chat-server-key")
	_, newKey := r.runWorker()
	r.awaitReason("Stalled", "ServerKeysDiffer", "rollout restart deployment/chat-worker")
	assert.Equal(t, oldKey, r.profile().PIR.ServerKey)

	require.NoError(t, api.Delete(t.Context(), await[corev1.Pod](r.world, r.entry.name)))
	r.profile(func(c *assert.CollectT, profile formats.Profile) { assert.Equal(c, newKey, profile.PIR.ServerKey) })
	r.awaitEvent("ServerKeyChanged")
}

func TestNoServerKeyIsMadeBesideTheUsersOwn(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "{mode: PIR, pir: {serverKeySecret: own}}")
	await[appsv1.Deployment](w, "chat-worker")
	require.True(t, w.lacks("own", &corev1.Secret{}) && w.lacks("chat-server-key", &corev1.Secret{}))
	w.makeServerKey("own")
	_, publicKey := w.runWorker()
	w.awaitStatus(func(c *assert.CollectT, status v1alpha1.ClusterStatus) { assert.Equal(c, publicKey, status.ServerKey) })
}

func TestWhatAStoresVolumeCannotFollowIsRefusedAndAllElseRolls(t *testing.T) {
	t.Parallel()
	w := newWorld(t, "{mode: PIR, pir: {ringCells: 128, maxAccounts: 4096}}")
	await[appsv1.StatefulSet](w, "chat-store")
	for change, named := range map[string]string{
		"{mode: Enclave, platform: Simulated}":             "spec.mode",
		"{pir: {ringCells: 64}}":                           "can only grow",
		"{pir: null}":                                      "can only grow",
		"{pir: {store: {volume: {size: 2Gi}}}}":            "edit its PersistentVolumeClaim",
		"{pir: {store: {volume: {storageClassName: ''}}}}": "spec.pir.store.volume",
		"{backend: {shards: 2}}":                           "pir.workers.minReplicas",
	} {
		assert.ErrorContains(t, w.tryChange(change), named)
	}
	w.change("{pir: {ringCells: 256, maxAccounts: 2048}, commonLabels: {team: desk}, attestation: {mrSigner: " + strings.Repeat("ab", 32) + "}}")
	await(w, "chat-store", func(c *assert.CollectT, store *appsv1.StatefulSet) {
		assert.Contains(c, store.Spec.Template.Spec.Containers[0].Env, corev1.EnvVar{Name: "PINGPONG_RING_CELLS", Value: "256"})
	})
}
