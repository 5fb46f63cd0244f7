package charts_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"pingpong.dev/e2e/kubernetes/monitoring"
)

func TestTheFirstReleasesClusterValuesStillMakeTheSameResource(t *testing.T) {
	values := read(t, "e2e/kubernetes/charts/testdata/frozen-pingpong-0.1.yaml")
	var spec object
	require.NoError(t, yaml.Unmarshal(values, &spec))
	for _, chartsOwn := range []string{"environment", "labels", "annotations", "test"} {
		delete(spec, chartsOwn)
	}

	cluster := render[resource](t, "cluster.yaml", "prod", string(values))
	assert.Equal(t, spec, cluster.Spec)
	assert.Equal(t, []string{"desk", "frozen"}, []string{cluster.Metadata.Labels["team"], cluster.Metadata.Annotations["note"]})
}

func TestTheValuesForRingsFilesAndRoutingStillMakeTheSameResource(t *testing.T) {
	values := read(t, "e2e/kubernetes/charts/testdata/frozen-pingpong-rings.yaml")
	var spec map[string]object
	require.NoError(t, yaml.Unmarshal(values, &spec))
	cluster := render[resource](t, "cluster.yaml", "dev", string(values))
	for section, fields := range spec {
		assert.Subset(t, cluster.Spec[section], fields)
	}
}

func TestTheNotesSayWhatReplacesADeprecatedValue(t *testing.T) {
	assert.NotRegexp(t, "budget|partitions", notes(t, "dev", "{}"))
	assert.Contains(t, notes(t, "dev", "protocol: {budgetPerHour: 60}"), "there is no write budget")
	assert.Contains(t, notes(t, "dev", "backend: {partitions: 1}"), "backend.routing: Broadcast")
	assert.Contains(t, notes(t, "dev", "backend: {partitions: 2}"), "backend.routing: Padded")
}

func TestValuesMayStillDisableAnAlertThatIsGone(t *testing.T) {
	values := "monitoring: {alerts: {disabled: [PingPongRetentionCutShort, PingPongPartitionOverflow]}}"
	assert.Equal(t, monitoring.Rules(t, "{}"), monitoring.Rules(t, values))
}

func TestTheFirstReleasesOperatorValuesStillMakeTheSameSettings(t *testing.T) {
	values := string(read(t, "e2e/kubernetes/charts/testdata/frozen-operator-0.1.yaml"))
	deployment := monitoring.Render[appsv1.Deployment](t, "Deployment", values)[0]
	pod := deployment.Spec.Template.Spec
	operator, attestor := pod.Containers[0], pod.Containers[1]

	assert.EqualValues(t, 2, *deployment.Spec.Replicas)
	assert.Equal(t,
		[]string{"registry.example.org/pingpong/operator:1.2", "other.example.org/attestor:3", "registry", "system", "high", "100m", "30m"},
		[]string{
			operator.Image, attestor.Image, pod.ImagePullSecrets[0].Name, pod.NodeSelector["pool"], pod.PriorityClassName,
			operator.Resources.Requests.Cpu().String(), attestor.Resources.Requests.Cpu().String(),
		})
	assert.Subset(t, operator.Args, []string{
		"--cluster-domain=k8s.example", "--log-level=debug", "--envoy-image=envoy:4", "--scrape-annotations=true",
		"--simulated-image=registry.example.org/pingpong/simulated:1.2", "--sgx-image=16Gi=registry.example.org/pingpong/large:1.2",
		`--scraper={"podSelector":{"matchLabels":{"app":"prometheus"}}}`,
	})
	assert.Subset(t, attestor.Env, []corev1.EnvVar{
		{Name: "PINGPONG_ATTESTOR_PCS_URL", Value: "https://pccs.example.org"}, {Name: "PINGPONG_ATTESTOR_TCB_UPDATE", Value: "early"},
	})
}

func TestValuesSavedOnWindowsMakeTheSameResource(t *testing.T) {
	windows := "\ufeff" + strings.ReplaceAll(required, "\n", "\r\n")
	assert.Equal(t, render[resource](t, "cluster.yaml", "prod", required), render[resource](t, "cluster.yaml", "prod", windows))
}

func TestAMeasurementThatIsNotPlainHexadecimalTextIsRefusedAndNeverRounded(t *testing.T) {
	for attestation, complaint := range map[string]string{
		"mrSigner: " + signer:                     "/attestation/mrSigner': got number, want null or string",
		"mrEnclaves: [" + signer[:61] + "e10]":    "/attestation/mrEnclaves/0': got number, want null or string",
		"mrSigner: 0x" + strings.Repeat("ab", 32): "does not match pattern '^[0-9a-fA-F]{64}$'",
	} {
		_, err := helm("staging", "attestation: {"+attestation+"}", "template")
		assert.ErrorContains(t, err, complaint)
	}
}
