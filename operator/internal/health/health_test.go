package health_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/yaml"

	"pingpong.dev/operator/internal/formats"
	"pingpong.dev/operator/internal/health"
	"pingpong.dev/operator/internal/pods"
)

func observed(t *testing.T, document string) health.Observed {
	var o health.Observed
	require.NoError(t, yaml.UnmarshalStrict([]byte(document), &o))
	return o
}

func TestAClusterIsNotReadyWhileAPodIsNotWhateverItsDeploymentSays(t *testing.T) {
	readyWithPod := func(status string) bool {
		o := observed(t, `
Cluster: {spec: {backend: {shards: 1, copies: 1}}, status: {layout: {shards: 1, copies: 1}}}
Deployments: [{spec: {replicas: 1}, status: {replicas: 1, updatedReplicas: 1, readyReplicas: 1}}]
Pods:
- status: {conditions: [{type: pingpong.dev/attested, status: "True", reason: Admitted}, {type: Ready, status: "`+status+`"}]}`)
		o.Pods[0].Annotations = map[string]string{pods.AnnotationPolicy: formats.PolicyDigest(o.Cluster)}
		return meta.IsStatusConditionTrue(o.Status(nil).Conditions, "Ready")
	}
	assert.True(t, readyWithPod("True"))
	assert.False(t, readyWithPod("False"))
}

func TestAnUnopenableDeviceIsDiagnosedInSGXAvailable(t *testing.T) {
	// Gramine's first line, then the two that host_framework.c and host_main.c write.
	log := func(cause string) string {
		return `Gramine is starting.\nerror: Cannot open /dev/sgx_enclave (` + cause + `). ` + strings.Repeat("Advice. ", 60) +
			`\nerror: load_enclave() failed with error: ` + cause
	}
	denied, missing := log("Permission denied (EACCES)"), log("No such file or directory (ENOENT)")
	for _, c := range []struct{ sgx, container, reason, saying string }{
		{"{}", `lastState: {terminated: {message: "` + denied + `"}}`, "SGXDeviceDenied", "on node sgx-0, and spec.sgx.deviceGroup is not set"},
		{"{deviceGroup: 107}", `state: {terminated: {message: "` + denied + `"}}`, "SGXDeviceDenied", "spec.sgx.deviceGroup is 107"},
		{"{}", `lastState: {terminated: {message: "` + missing + `"}}`, "NoSGXDevice", "device plugin"},
		{"{}", `ready: true, lastState: {terminated: {message: "` + denied + `"}}`, "Available", ""},
	} {
		conditions := observed(t, `
Cluster: {spec: {platform: SGX, entry: {enclaveSize: 1Gi}, backend: {enclaveSize: 4Gi}, sgx: `+c.sgx+`}}
Machines: [{status: {allocatable: {sgx.intel.com/epc: 8Gi, sgx.intel.com/enclave: 110}}}]
Pods: [{spec: {nodeName: sgx-0}, status: {containerStatuses: [{`+c.container+`}]}}]`).Status(nil).Conditions
		available := meta.FindStatusCondition(conditions, "SGXAvailable")
		assert.Equal(t, c.reason, available.Reason)
		assert.Contains(t, available.Message, c.saying)
	}
}

func TestAStalledClusterNamesTheCauseAndTheFix(t *testing.T) {
	const sgx = `
Cluster: {spec: {platform: SGX, entry: {enclaveSize: 1Gi}, backend: {enclaveSize: 4Gi}}}
Machines: [{status: {allocatable: {sgx.intel.com/epc: 8Gi, sgx.intel.com/enclave: 110}}}]
`
	unschedulable := func(why string) string {
		return sgx + `Pods: [{status: {conditions: [{type: PodScheduled, reason: Unschedulable, message: "` + why + `"}]}}]`
	}
	crashing := func(log string) string {
		return sgx + `Pods: [{status: {containerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}, lastState: {terminated: {message: "` + log + `"}}}]}}]`
	}
	for document, want := range map[string][2]string{
		unschedulable("1 Insufficient sgx.intel.com/epc"): {"InsufficientEPC", "add SGX machines"},
		unschedulable("1 Insufficient cpu"):               {"Unschedulable", "Insufficient cpu"},
		crashing("error: Cannot connect to AESM service"): {"NoQuoteHelper", "--enable-sgxquotehelper"},
		crashing("PINGPONG_THREADS is out of range"):      {"PodFailing", "PINGPONG_THREADS"},
		sgx + `Deployments: [{spec: {replicas: 1}, status: {conditions: [{type: ReplicaFailure, status: "True", message: hostPath volumes}]}}]`: {
			"PodsRejected", "enforce=privileged",
		},
		`Cluster: {spec: {platform: SGX, entry: {enclaveSize: 1Gi, nodeSelector: {pool: sgx}}, backend: {enclaveSize: 4Gi}}}
Machines: [{status: {allocatable: {sgx.intel.com/epc: 8Gi, sgx.intel.com/enclave: 110}}}]`: {"NoSGXNodes", "spec.entry.nodeSelector"},
	} {
		stalled := meta.FindStatusCondition(observed(t, document).Status(nil).Conditions, "Stalled")
		require.NotNil(t, stalled, document)
		assert.Equal(t, want[0], stalled.Reason)
		assert.Contains(t, stalled.Message, want[1])
	}
}
