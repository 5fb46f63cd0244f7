// Package charts_test renders the charts. It needs Helm, and no cluster.
package charts_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	h "pingpong.dev/e2e/kubernetes/harness"
)

var (
	signer = strings.Repeat("12", 32)
	// required is what a user must add to the values for SGX.
	required = "attestation: {mrSigner: '" + signer + "'}\ngateway: {host: chat.example.org}\n"
)

// helm renders the release chat with an environment's values, and the user's own (YAML) over them.
func helm(environment, values string, command ...string) (string, error) {
	return h.Try(values, "helm", append(command, "chat", h.Path("charts/pingpong"), "--namespace", "news",
		"--values", h.Path("charts/pingpong/values-"+environment+".yaml"), "--values", "-")...)
}

func render[T any](t *testing.T, template, environment, values string) T {
	t.Helper()
	manifest, err := helm(environment, values, "template", "--show-only", "templates/"+template)
	require.NoError(t, err)
	var rendered T
	require.NoError(t, yaml.UnmarshalStrict([]byte(manifest), &rendered))
	return rendered
}

type resource struct {
	metav1.TypeMeta
	Metadata metav1.ObjectMeta
	Spec     object
}

func TestOnlyTheDevelopmentValuesAreSimulated(t *testing.T) {
	for environment, platform := range map[string]string{"dev": "Simulated", "staging": "SGX", "prod": "SGX"} {
		assert.Equal(t, platform, render[resource](t, "cluster.yaml", environment, required).Spec["platform"], environment)
	}
}

func TestProductionRefusesSimulatedAndStagingDoesNot(t *testing.T) {
	_, err := helm("prod", required+"platform: Simulated", "template")
	require.ErrorContains(t, err, "production refuses it")
	_, err = helm("staging", required+"platform: Simulated", "template")
	require.NoError(t, err)
}

func TestValuesThatNameNoEnvironmentAreProduction(t *testing.T) {
	_, err := h.Try("", "helm", "template", h.Path("charts/pingpong"), "--set", "platform=Simulated")
	require.ErrorContains(t, err, "production refuses it")
	_, err = helm("dev", "environment: null", "template")
	require.ErrorContains(t, err, "production refuses it")
}

func TestTheDirectoryIsOffUnlessAskedForAndTheNotesThenSayToWaitForIt(t *testing.T) {
	const values = "directory: {enabled: true, capacity: 10000000}"
	assert.NotContains(t, render[resource](t, "cluster.yaml", "dev", "{}").Spec, "directory")
	assert.Equal(t, object{"enabled": true, "capacity": 1e7}, render[resource](t, "cluster.yaml", "dev", values).Spec["directory"])
	assert.NotContains(t, notes(t, "dev", "{}"), "DirectoryReady")
	assert.Contains(t, notes(t, "dev", values), "--for=condition=DirectoryReady")
}

func TestBadValuesAreRefusedWithTheValueNamed(t *testing.T) {
	for values, complaint := range map[string]string{
		"gateway: {host: chat.example.org}":           "attestation.mrSigner is missing",
		"attestation: {mrSigner: '" + signer + "'}":   "gateway.host is missing",
		"attestation: {mrSigner: abc}":                "/attestation/mrSigner",
		required + "environment: prod":                "/environment",
		required + "platform: simulated":              "/platform",
		required + "backend: {copies: 0}":             "/backend/copies",
		required + "backend: {enclaveSize: 2Gi}":      "/backend/enclaveSize",
		required + "backend: {routing: padded}":       "/backend/routing",
		required + "directory: {copies: 4}":           "/directory/copies",
		required + "files: {cellBytes: 512}":          "/files/cellBytes",
		required + "protocol: {ringCells: 100}":       "/protocol/ringCells",
		required + "backend: {replicas: 2}":           "'replicas' not allowed",
		required + "spec: {platform: Simulated}":      "'spec' not allowed",
		required + "entry: {nodeSelector: {pool: 1}}": "/entry/nodeSelector/pool",
	} {
		_, err := helm("prod", values, "template")
		assert.ErrorContains(t, err, complaint, values)
	}
}

func TestValuesReachTheResourceAsTheyWereWritten(t *testing.T) {
	cluster := render[resource](t, "cluster.yaml", "prod", required+`
clusterId: "{{.Release.Name}}:#"
entry: {maxClients: 1000000}
labels: {team: desk}
annotations: {note: "a: b\nc"}`)

	assert.Equal(t, "PingPongCluster", cluster.Kind)
	assert.Equal(t, []string{"news", "chat"}, []string{cluster.Metadata.Namespace, cluster.Metadata.Name})
	assert.Equal(t, "desk", cluster.Metadata.Labels["team"])
	assert.Equal(t, map[string]string{"note": "a: b\nc", "pingpong.dev/values-shards": "2"}, cluster.Metadata.Annotations)
	assert.Equal(t, object{
		"platform":      "SGX",
		"clusterId":     "{{.Release.Name}}:#",
		"roundInterval": "1s",
		"retention":     "720h",
		"attestation":   object{"mrSigner": signer},
		"gateway":       object{"host": "chat.example.org", "replicas": 2.0, "service": object{"type": "LoadBalancer"}},
		"entry":         object{"replicas": 2.0, "enclaveSize": "1Gi", "maxClients": 1e6},
		"backend":       object{"shards": 2.0, "copies": 2.0, "enclaveSize": "4Gi"},
	}, cluster.Spec)
}

func TestTheTestPodRunsTheClientWithTheProfileAndNoSecret(t *testing.T) {
	pod := render[corev1.Pod](t, "tests/doctor.yaml", "prod", required+"test: {clientImage: registry.example.org/client:1}").Spec
	assert.Equal(t, "registry.example.org/client:1", pod.Containers[0].Image)
	assert.Equal(t, []string{"pingpong", "doctor"}, pod.Containers[0].Command[:2])
	require.Len(t, pod.Volumes, 1)
	assert.Equal(t, "chat-profile", pod.Volumes[0].ConfigMap.Name)
	assert.Empty(t, pod.Containers[0].Env)
}

func notes(t *testing.T, environment, values string) string {
	t.Helper()
	output, err := helm(environment, values, "install", "--dry-run=client")
	require.NoError(t, err)
	_, text, _ := strings.Cut(output, "NOTES:")
	return text
}

func TestTheNotesWarnOfWhatTheClusterCannotPromise(t *testing.T) {
	simulated, sgx := notes(t, "dev", "{}"), notes(t, "prod", required)
	assert.Contains(t, simulated, "SIMULATED")
	assert.Contains(t, simulated, "port-forward service/chat-gateway 8443:443")
	assert.NotContains(t, sgx, "SIMULATED")
	assert.Contains(t, sgx, "published with the release")
	assert.Contains(t, sgx, "self-signed")
}

func TestTheNotesSayHowToHandOutTheSignUpToken(t *testing.T) {
	byDefault := notes(t, "prod", required)
	assert.Contains(t, byDefault, `get secret chat-sign-up -o go-template='{{index .data "tokens" | base64decode}}'`)
	assert.Contains(t, byDefault, "pingpong init --profile trusted.json --sign-up-token TOKEN")
	assert.Contains(t, notes(t, "dev", "entry: {signUpTokens: {name: invited, key: list}}"), `secret invited -o go-template='{{index .data "list"`)
	assert.NotContains(t, notes(t, "dev", "{}"), "sign-up")

	open := notes(t, "prod", required+"entry: {signUp: Open}")
	assert.Contains(t, open, "anyone who can reach the gateway")
	assert.NotContains(t, open, "sign-up")
}

func TestPIRNeedsNoPolicyAndNoPlatformEvenInProduction(t *testing.T) {
	const host = "gateway: {host: chat.example.org}\n"
	spec := render[resource](t, "cluster.yaml", "pir", host+"pir: {broadcastAccounts: 0}").Spec
	assert.Equal(t, "PIR", spec["mode"])
	assert.Subset(t, spec["pir"], object{"maxAccounts": 500.0, "broadcastAccounts": 0.0})
	for _, environment := range []string{"prod", "dev"} {
		_, err := helm(environment, host+"mode: PIR\nenvironment: production", "template")
		require.NoError(t, err, environment)
	}
	_, err := helm("pir", "{}", "template")
	require.ErrorContains(t, err, "gateway.host is missing")
	_, err = helm("pir", host+"mode: pir", "template")
	require.ErrorContains(t, err, "/mode")
}

func TestTheNotesOfAPIRClusterSayWhatOutlivesItAndNothingOfEnclaves(t *testing.T) {
	for _, environment := range []string{"pir", "dev"} {
		text := notes(t, environment, "{mode: PIR, gateway: {host: chat.example.org}}")
		assert.Contains(t, text, "pingpong init --profile profile.json --sign-up-token TOKEN")
		assert.Regexp(t, `(?s)Secret chat-server-key.*data-chat-store-0`, text)
		assert.NotRegexp(t, `SIMULATED|policy|shard|Secret, and it is deleted`, text)
	}
}
