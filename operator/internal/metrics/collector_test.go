package metrics

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/attestor"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pods"
)

func store(t *testing.T, objects ...client.Object) client.WithWatch {
	scheme := runtime.NewScheme()
	require.NoError(t, errors.Join(corev1.AddToScheme(scheme), cmapi.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)))
	return fake.NewClientBuilder().WithScheme(scheme).WithObjects(objects...).Build()
}

func meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "news", Name: name, Labels: map[string]string{names.LabelCluster: "chat"}}
}

func chat(t *testing.T, layout *v1alpha1.Layout) *v1alpha1.PingPongCluster {
	cluster := &v1alpha1.PingPongCluster{ObjectMeta: meta("chat")}
	cluster.UID = types.UID(t.Name())
	cluster.Spec.Mesh.CertificateLifetime.Duration = time.Hour
	cluster.Status.Layout = layout
	return cluster
}

func backend(shard, ordinal int, ready corev1.ConditionStatus) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: meta(fmt.Sprintf("chat-backend-%d-%d", shard, ordinal))}
	pod.Labels[names.LabelRole], pod.Labels[names.LabelShard] = "backend", fmt.Sprint(shard)
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}
	return pod
}

// series maps the values of a series' own labels, in the order of their names, to its value.
type series map[string]float64

func scrape(t *testing.T, reader client.Reader) map[string]series {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(&Collector{Reader: reader})
	families, err := registry.Gather()
	require.NoError(t, err)
	all := map[string]series{}
	for _, family := range families {
		found := series{}
		for _, metric := range family.GetMetric() {
			var own []string
			for _, label := range metric.GetLabel() {
				if label.GetName() != labelNamespace && label.GetName() != labelCluster {
					own = append(own, label.GetValue())
				}
			}
			found[strings.Join(own, " ")] = metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
		}
		all[strings.TrimPrefix(family.GetName(), "pingpong_operator_")] = found
	}
	return all
}

func TestACopyServesOnlyIfItIsReadyAndInTheLayout(t *testing.T) {
	got := scrape(t, store(t, chat(t, &v1alpha1.Layout{Epoch: 4, Shards: 3, Copies: 2}),
		backend(0, 0, "True"), backend(0, 1, "True"),
		backend(1, 0, "True"), backend(1, 1, "False"), backend(1, 2, "True")))

	assert.Equal(t, series{"0": 2, "1": 2, "2": 2}, got["copies_wanted"])
	assert.Equal(t, series{"0": 2, "1": 1, "2": 0}, got["copies_serving"])
	assert.Equal(t, series{"": 4}, got["layout_epoch"])
	assert.Equal(t, series{"backend": 4, "entry": 0, "gateway": 0}, got["pods_ready"])
}

func TestADirectoryThatIsOnIsMissedWithoutAPod(t *testing.T) {
	cluster := chat(t, nil)
	cluster.Spec.Directory = v1alpha1.Directory{Enabled: true, Copies: 2}
	got := scrape(t, store(t, cluster))
	assert.Subset(t, got["pods_wanted"], series{"directory": 2})
	assert.Subset(t, got["pods_ready"], series{"directory": 0})
}

func TestAShardIsMissedFromWhenRoundsNeedIt(t *testing.T) {
	for stage, needed := range map[v1alpha1.Stage]int{v1alpha1.StageJoining: 1, v1alpha1.StageFilling: 3, v1alpha1.StageDraining: 3} {
		got := scrape(t, store(t, chat(t, &v1alpha1.Layout{Shards: 1, Copies: 2, Move: &v1alpha1.Move{Stage: stage, Shards: 2}})))
		moving := series{"joining": 0, "filling": 0, "draining": 0}
		moving[stage.Lower()] = 2
		assert.Equal(t, moving, got["moving_shards"])
		assert.Len(t, got["copies_serving"], needed, stage)
		assert.InDelta(t, 6, got["pods_wanted"]["backend"], 0)
	}
}

func TestAnUnknownNumberOfClientsIsAbsentAndNotZero(t *testing.T) {
	cluster := chat(t, nil)
	assert.NotContains(t, scrape(t, store(t, cluster)), "clients")

	cluster.Status.Clients = new(int32(9000))
	cluster.Status.WantedShards = 2
	cluster.Spec.Backend.Autoscaling = &v1alpha1.Autoscaling{MaxShards: 2}
	cluster.Status.Conditions = []metav1.Condition{{Type: v1alpha1.ConditionAutoscaling, Status: "False", Reason: v1alpha1.ReasonAtMaximum}}
	got := scrape(t, store(t, cluster))
	assert.Equal(t, []series{{"": 9000}, {"": 2}, {"": 2}}, []series{got["clients"], got["shards_wanted"], got["shards_max"]})
	assert.Equal(t, series{"Autoscaling AtMaximum False": 1}, got["condition"])
}

func TestAnUnknownNumberOfAccountsIsAbsentAndNotZero(t *testing.T) {
	cluster := chat(t, nil)
	assert.NotContains(t, scrape(t, store(t, cluster)), "accounts")

	cluster.Status.Accounts = &v1alpha1.Accounts{Used: 30, Limit: 200}
	got := scrape(t, store(t, cluster))
	assert.Equal(t, []series{{"": 30}, {"": 200}}, []series{got["accounts"], got["accounts_limit"]})
}

func TestOnlyIssuedCertificatesHaveAnExpiry(t *testing.T) {
	admitted := backend(0, 0, "True")
	admitted.Annotations = map[string]string{pods.AnnotationExpiry: "1970-01-01T02:00:00Z"}
	issued := &cmapi.Certificate{ObjectMeta: meta("chat-gateway-tls")}
	issued.Status.RenewalTime, issued.Status.NotAfter = new(metav1.Unix(600, 0)), new(metav1.Unix(900, 0))

	got := scrape(t, store(t, chat(t, nil), admitted, backend(0, 1, "False"), issued, &cmapi.Certificate{ObjectMeta: meta("pending")}))
	assert.Equal(t, series{"mesh chat-backend-0-0": 7200, "public chat-gateway-tls": 900}, got["certificate_expiry_timestamp_seconds"])
	assert.Equal(t, series{"mesh chat-backend-0-0": 5400, "public chat-gateway-tls": 600}, got["certificate_renewal_timestamp_seconds"])
}

func TestAttestationsAreCountedByReasonUntilTheClusterIsDeleted(t *testing.T) {
	cluster := chat(t, nil)
	for _, verdict := range []error{nil, nil, attestor.ErrNoVerdict, &attestor.Refusal{Reason: "OldSvn"}} {
		assert.Equal(t, verdict, Attested(cluster, names.Entry, verdict))
	}
	assert.Equal(t, series{"entry Admitted admitted": 2, "entry AttestorUnavailable undecided": 1, "entry OldSvn refused": 1},
		scrape(t, store(t, cluster))["attestations_total"])

	assert.Equal(t, map[string]series{"clusters": {"": 0}}, scrape(t, store(t)))
	assert.Empty(t, tally.clusters)
}

func TestAScrapeThatCannotListPodsFailsInsteadOfReportingNone(t *testing.T) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(&Collector{Reader: interceptor.NewClient(store(t, chat(t, nil)), interceptor.Funcs{
		List: func(ctx context.Context, inner client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			if _, ok := list.(*corev1.PodList); ok {
				return errors.New("the cache is not ready")
			}
			return inner.List(ctx, list, options...)
		},
	})})
	_, err := registry.Gather()
	assert.ErrorContains(t, err, "the cache is not ready")
}

func TestScrapeAnnotationsComeAndGoWithoutTouchingOthers(t *testing.T) {
	pod := backend(0, 0, "True")
	pod.Annotations = map[string]string{"note": ""}
	api := store(t, pod)
	after := func(wanted bool) map[string]string {
		key := client.ObjectKeyFromObject(pod)
		_, err := announcer{api, wanted}.Reconcile(t.Context(), ctrl.Request{NamespacedName: key})
		require.NoError(t, errors.Join(err, api.Get(t.Context(), key, pod)))
		return pod.Annotations
	}
	assert.Equal(t, map[string]string{"note": "", "prometheus.io/scrape": "true", "prometheus.io/port": "9090"}, after(true))
	assert.Equal(t, map[string]string{"note": ""}, after(false))
}

func TestAPIRClusterWantsItsWorkersAndOneStoreAndHasNoShards(t *testing.T) {
	cluster := chat(t, nil)
	cluster.Spec.Mode, cluster.Spec.Entry.Replicas, cluster.Status.WantedWorkers = v1alpha1.ModePIR, 2, 5
	got := scrape(t, store(t, cluster))
	assert.Equal(t, series{"entry": 5, "backend": 1, "gateway": 0}, got["pods_wanted"])
	for name := range got {
		assert.NotRegexp(t, "shards|copies|layout", name)
	}
}
