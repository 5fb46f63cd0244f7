package manifests

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"pingpong.dev/operator/internal/names"
)

// allBackends gives each shard a StatefulSet of its own, so that disruption
// budgets and spreading count the copies of the same messages.
func (s Set) allBackends() []client.Object {
	var objects []client.Object
	for shard := range s.Shards {
		set := s.backends(shard)
		// An unready copy may still be the only one with the messages.
		objects = append(objects, set, s.disruptionBudget(set.Name, set.Spec.Selector, policyv1.IfHealthyBudget))
	}
	return objects
}

func (s Set) backends(shard int32) *appsv1.StatefulSet {
	selector := s.selector(names.Backend)
	selector.MatchLabels[names.LabelShard] = strconv.Itoa(int(shard))
	return &appsv1.StatefulSet{
		ObjectMeta: s.meta(names.Shard(s.Cluster, shard), selector.MatchLabels),
		Spec: appsv1.StatefulSetSpec{
			Replicas:    new(s.Copies),
			Selector:    selector,
			ServiceName: names.Object(s.Cluster, names.Backend),
			// In order, a copy that fails the gate would block the others, and its own replacement.
			PodManagementPolicy: appsv1.ParallelPodManagement,
			// A rolling update would take a copy without asking whether the others have caught up.
			UpdateStrategy: appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			Template:       s.nodePod(s.backendNode(), selector),
		},
	}
}
