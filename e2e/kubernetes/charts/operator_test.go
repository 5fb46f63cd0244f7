package charts_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	h "pingpong.dev/e2e/kubernetes/harness"
	"pingpong.dev/e2e/kubernetes/monitoring"
)

func TestTheOperatorsSettingsReachItAsTheyWereWritten(t *testing.T) {
	deployment := monitoring.Render[appsv1.Deployment](t, "Deployment", `
clusterDomain: "a #b"
images: {envoy: "c: d", operator: "e: f", nodeSimulated: "g: h", pir: "k: l", nodeSgx: {1Gi: "i: j"}}`)[0]
	assert.Subset(t, deployment.Spec.Template.Spec.Containers[0].Args, []string{
		"--cluster-domain=a #b", "--collateral-url=http://pingpong-e2e-attestor.pingpong-e2e.svc.a #b:7100",
		"--envoy-image=c: d", "--agent-image=e: f", "--simulated-image=g: h", "--pir-image=k: l", "--sgx-image=1Gi=i: j",
	})
}

func TestTheAttestorIsGivenAnEvaluationOnlyIfOneIsChosen(t *testing.T) {
	environment := func(values string) []corev1.EnvVar {
		return monitoring.Render[appsv1.Deployment](t, "Deployment", values)[0].Spec.Template.Spec.Containers[1].Env
	}
	assert.Equal(t, append(environment("{}"), corev1.EnvVar{Name: "PINGPONG_ATTESTOR_TCB_EVALUATION", Value: "22"}),
		environment("attestor: {tcbEvaluation: 22}"))
}

func TestANamespaceAndAReleaseThatLookLikeOtherTypesStayText(t *testing.T) {
	unquoted := regexp.MustCompile(`(?m)\S+: (off|2030)([,}]|$)`)
	for _, args := range [][]string{nil, monitoring.WithCRDs} {
		manifests := h.Run(t, "helm", append([]string{"template", "off", h.Path("charts/pingpong-operator"), "--namespace", "2030"}, args...)...)
		assert.Contains(t, manifests, `app.kubernetes.io/instance: "off"`)
		assert.Empty(t, unquoted.FindAllString(manifests, -1))
	}
}
