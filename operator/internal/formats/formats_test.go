package formats_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/formats"
)

func cluster(t *testing.T, spec string) *v1alpha1.PingPongCluster {
	var c v1alpha1.PingPongCluster
	require.NoError(t, yaml.UnmarshalStrict([]byte("{metadata: {name: chat, namespace: news}, spec: "+spec+"}"), &c))
	return c.DeepCopy()
}

func TestThePolicyTellsAnEmptyListFromAnAbsentOne(t *testing.T) {
	assert.JSONEq(t, `{"version":1,"platform":"SGX","productId":1}`, string(formats.Policy(cluster(t, "{platform: SGX}"))))
	assert.JSONEq(t, `{"version":1,"platform":"SGX","productId":1,"acceptedAdvisories":[]}`,
		string(formats.Policy(cluster(t, "{platform: SGX, attestation: {acceptedAdvisories: []}}"))))
}

func TestASimulatedClusterThatPinsNothingPinsTheSimulatedSigner(t *testing.T) {
	assert.JSONEq(t, `{"version":1,"platform":"Simulated","productId":1,
		"mrSigner":"9a5ff424885edf6a576be2f57b29ddfedce21da6e0da650de620fc7127ac070b"}`,
		string(formats.Policy(cluster(t, "{platform: Simulated}"))))
	assert.JSONEq(t, `{"version":1,"platform":"Simulated","productId":1,"mrEnclaves":["ab"]}`,
		string(formats.Policy(cluster(t, "{platform: Simulated, attestation: {mrEnclaves: [ab]}}"))))
}

func TestTheLayoutNamesEveryCopyInFull(t *testing.T) {
	layout := formats.Layout(cluster(t, "{}"), v1alpha1.Layout{Epoch: 7, Shards: 2, Copies: 2}, "k8s.test")
	assert.JSONEq(t, `{"version":1,"epoch":7,"shards":[
		{"id":0,"copies":["chat-backend-0-0.chat-backend.news.svc.k8s.test:7443","chat-backend-0-1.chat-backend.news.svc.k8s.test:7443"]},
		{"id":1,"copies":["chat-backend-1-0.chat-backend.news.svc.k8s.test:7443","chat-backend-1-1.chat-backend.news.svc.k8s.test:7443"]}]}`,
		string(layout))
}

func TestOnlyAMovingShardHasAStage(t *testing.T) {
	move := &v1alpha1.Move{Stage: v1alpha1.StageDraining, Shards: 1}
	layout := formats.Layout(cluster(t, "{}"), v1alpha1.Layout{Epoch: 7, Shards: 1, Copies: 1, Move: move}, "k8s.test")
	assert.JSONEq(t, `{"version":1,"epoch":7,"shards":[
		{"id":0,"copies":["chat-backend-0-0.chat-backend.news.svc.k8s.test:7443"]},
		{"id":1,"copies":["chat-backend-1-0.chat-backend.news.svc.k8s.test:7443"],"stage":"draining"}]}`,
		string(layout))
}

func TestTheProfileCarriesWhatClientsMustAgreeOn(t *testing.T) {
	c := cluster(t, `{platform: SGX, roundInterval: 2s, protocol: {cellBytes: 288, friends: 64, writes: 2, reads: 3}, files: {cellBytes: 2048},
		attestation: {mrSigner: ab, minSvn: 2}, gateway: {host: chat.example.org, addresses: ["https://127.0.0.1:8443"]}}`)
	assert.JSONEq(t, `{"version":2,"cluster":"chat.news","addresses":["https://127.0.0.1:8443"],"tlsRoots":"PEM",
		"tlsServerName":"chat.example.org","cellBytes":288,"friends":64,"routing":"Broadcast",
		"roundMs":2000,"writes":2,"reads":3,"fileCellBytes":2048,
		"attestation":{"version":1,"platform":"SGX","productId":1,"mrSigner":"ab","minSvn":2}}`,
		formats.NewProfile(c, "PEM", "cluster.local").JSON())
}

func TestAProfileWithoutTheFileLaneHasFileCellsOfNoSize(t *testing.T) {
	profile := formats.NewProfile(cluster(t, "{files: {enabled: false, cellBytes: 4096}}"), "", "cluster.local")
	assert.Contains(t, profile.JSON(), `"fileCellBytes": 0`)
}

func TestSeveralPartitionsMeanPaddedUnlessTheRoutingIsGiven(t *testing.T) {
	for backend, routing := range map[string]v1alpha1.Routing{
		"{}": "Broadcast", "{partitions: 1}": "Broadcast", "{partitions: 2}": "Padded",
		"{partitions: 1, routing: Padded}": "Padded", "{partitions: 2, routing: Broadcast}": "Broadcast",
	} {
		assert.Equal(t, routing, formats.NewProfile(cluster(t, "{backend: "+backend+"}"), "", "cluster.local").Routing, backend)
	}
}

func TestTheProfilesAddressFollowsTheService(t *testing.T) {
	for gateway, address := range map[string]string{
		"{service: {type: ClusterIP, port: 443}}":                                   "https://chat-gateway.news.svc.cluster.local:443",
		"{host: a.test, service: {type: LoadBalancer, port: 443, nodePort: 30443}}": "https://a.test:443",
		"{host: a.test, service: {type: NodePort, port: 443, nodePort: 30443}}":     "https://a.test:30443",
	} {
		assert.Equal(t, []string{address}, formats.NewProfile(cluster(t, "{gateway: "+gateway+"}"), "", "cluster.local").Addresses)
	}
}

func TestTheInClusterProfileDialsTheServiceAndChecksThePublicName(t *testing.T) {
	c := cluster(t, `{gateway: {host: chat.example.org, addresses: ["https://127.0.0.1:8443"], service: {type: NodePort, port: 443, nodePort: 30443}}}`)
	public := formats.NewProfile(c, "PEM", "k8s.test")
	inside := public.InCluster(c, "k8s.test")
	assert.Equal(t, []string{"https://chat-gateway.news.svc.k8s.test:443"}, inside.Addresses)
	assert.Equal(t, "chat.example.org", inside.TLSServerName)
	inside.Addresses = public.Addresses
	assert.Equal(t, public, inside)
}

func TestAPIRProfilePinsTheKeyAndHasNothingOfEnclaves(t *testing.T) {
	c := cluster(t, `{mode: PIR, platform: SGX, roundInterval: 2s, protocol: {cellBytes: 256, friends: 64, writes: 1, reads: 2, ringCells: 512},
		files: {cellBytes: 4096}, backend: {routing: Padded}, pir: {ringCells: 64, broadcastAccounts: 0}, gateway: {host: chat.test, service: {port: 443}}}`)
	c.Status.ServerKey = "ab"
	assert.JSONEq(t, `{"version":2,"mode":"PIR","cluster":"chat.news","addresses":["https://chat.test:443"],"cellBytes":256,"friends":64,
		"routing":"Broadcast","roundMs":2000,"writes":1,"reads":2,"fileCellBytes":0,
		"pir":{"serverKey":"ab","scheme":"sealpir-4096-84","ringCells":64,"broadcastAccounts":0}}`, formats.NewProfile(c, "", "k8s.test").JSON())

	c.Spec.Mode = v1alpha1.ModeEnclave
	assert.NotRegexp(t, `"mode"|"pir"`, formats.NewProfile(c, "", "k8s.test").JSON())
}
