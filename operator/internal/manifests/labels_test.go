package manifests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/internal/names"
)

func TestAUsersLabelsReachObjectsAndPodsAndNoSelector(t *testing.T) {
	s := set(t, `{commonLabels: {team: desk, tier: all, app.kubernetes.io/managed-by: Helm}, podLabels: {tier: pod},
		entry: {podLabels: {tier: entry, app.kubernetes.io/name: pingpong-operator}}}`)
	s.Shards = 1
	for _, object := range append(s.Core(), s.Gateways(), s.Trust(""), s.SignUpSecret("")) {
		assert.Subset(t, object.GetLabels(), map[string]string{"team": "desk", "tier": "all", names.LabelManagedBy: names.Manager}, object.GetName())
	}
	for _, c := range []struct {
		pod  corev1.PodTemplateSpec
		tier string
	}{{s.Gateways().Spec.Template, "pod"}, {s.backends(0).Spec.Template, "pod"}, {s.entries().Spec.Template, "entry"}} {
		assert.Subset(t, c.pod.Labels, map[string]string{"team": "desk", "tier": c.tier, names.LabelName: "pingpong"})
	}
	plain := set(t, "{}")
	assert.Equal(t, plain.entries().Spec.Selector, s.entries().Spec.Selector)
	assert.Equal(t, plain.backends(0).Spec.Selector, s.backends(0).Spec.Selector)
}

func TestNoLabelOfAUsersMakesAnObjectLookUnused(t *testing.T) {
	s := set(t, "{commonLabels: {app.kubernetes.io/component: metrics}}")
	for _, object := range []client.Object{s.service(names.Gateway), s.networkPolicy(names.Backend)} {
		assert.False(t, s.UnusedScraping(object), object.GetName())
	}
	assert.True(t, s.UnusedScraping(s.scraperPolicy()))
}
