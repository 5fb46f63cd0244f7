package manifests

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/internal/names"
)

// allBackends gives each shard a StatefulSet of its own, so that disruption
// budgets and spreading count the copies of the same messages.
func (s Set) allBackends() []client.Object {
	var objects []client.Object
	for shard := range s.Shards {
		objects = append(objects, s.withBudget(s.backends(shard))...)
	}
	return objects
}

func (s Set) backends(shard int32) *appsv1.StatefulSet {
	selector := s.selector(names.Backend)
	selector.MatchLabels[names.LabelShard] = strconv.Itoa(int(shard))
	return s.copies(names.Shard(s.Cluster, shard), s.backendNode(), selector, s.Copies)
}

// withBudget protects an unready copy too, which may be the only one with the state.
func (s Set) withBudget(set *appsv1.StatefulSet) []client.Object {
	return []client.Object{set, s.disruptionBudget(set.Name, set.Spec.Selector, policyv1.IfHealthyBudget)}
}

// copies runs nodes that hold the same state: those of a shard, or of the directory.
func (s Set) copies(name string, n node, selector *metav1.LabelSelector, count int32) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{
		ObjectMeta: s.meta(name, selector.MatchLabels),
		Spec: appsv1.StatefulSetSpec{
			Replicas:    &count,
			Selector:    selector,
			ServiceName: names.Object(s.Cluster, n.role),
			// In order, a copy that fails the gate would block the others, and its own replacement.
			PodManagementPolicy: appsv1.ParallelPodManagement,
			// A rolling update would take a copy without asking whether the others have caught up.
			UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			Template:       s.nodePod(n, selector),
		},
	}
}
