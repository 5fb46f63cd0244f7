package health

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/pods"
	"pingpong.dev/operator/internal/scaling"
)

func (o Observed) reportLoad(status *v1alpha1.ClusterStatus) {
	status.Clients, status.Accounts = nil, nil
	if o.Count.Complete {
		status.Clients = &o.Count.Clients
	}
	if o.Load != nil {
		total := o.Load.Total()
		status.Accounts = &v1alpha1.Accounts{Used: int64(total.Used), Limit: int64(total.Limit)} //nolint:gosec // A backend holds millions at most.
	}
}

func (o Observed) reportScaling(status *v1alpha1.ClusterStatus, conditions conditionList) {
	status.Routing = o.Cluster.Spec.Backend.EffectiveRouting()
	if status.Layout != nil {
		status.Shards = o.servingShards(status.Layout.Established())
	}
	if plan := o.Plan; plan != nil {
		status.Move = plan.Progress
		if plan.Reason == v1alpha1.ReasonAsWanted {
			conditions.set(v1alpha1.ConditionScaled, metav1.ConditionTrue, plan.Reason, plan.Message)
		} else {
			conditions.set(v1alpha1.ConditionScaled, metav1.ConditionFalse, plan.Reason, plan.Message)
		}
	}
	if rule := o.Cluster.Spec.Backend.Autoscaling; rule == nil {
		conditions.remove(v1alpha1.ConditionAutoscaling)
	} else {
		active, reason, message := o.autoscaling(*rule, status.Lull)
		conditions.set(v1alpha1.ConditionAutoscaling, active, reason, message)
	}
}

func (o Observed) autoscaling(rule v1alpha1.Autoscaling, lull *v1alpha1.Lull) (active metav1.ConditionStatus, reason, message string) {
	switch {
	case o.Cluster.Spec.Suspend:
		return metav1.ConditionFalse, v1alpha1.ReasonSuspended, "spec.suspend is set"
	case scaling.Needed(rule, o.Count.Clients, o.Load) > rule.MaxShards:
		return metav1.ConditionFalse, v1alpha1.ReasonAtMaximum, fmt.Sprintf(
			"the accounts or the clients call for more than %d shards; raise spec.backend.autoscaling.maxShards", rule.MaxShards)
	case !o.Count.Complete:
		return metav1.ConditionFalse, v1alpha1.ReasonClientsUnknown,
			"an entry does not answer, or no gateway or entry is ready; the wanted shards can only rise"
	case lull != nil:
		return metav1.ConditionTrue, v1alpha1.ReasonFollowingClients, fmt.Sprintf("the wanted shards fall to %d at %s, unless clients or accounts come",
			lull.Shards, lull.Since.Add(rule.ScaleDownDelay.Duration).UTC().Format(time.RFC3339))
	}
	message = fmt.Sprintf("shards are added when accounts fill one beyond %d%%", scaling.RoomPercent)
	if clients := scaling.ClientsPerShard(rule, o.Load); clients > 0 {
		message += fmt.Sprintf(", and there is one for every %d clients", clients)
	}
	return metav1.ConditionTrue, v1alpha1.ReasonFollowingClients, message
}

// servingShards counts, among the first few shards, those with a ready copy.
func (o Observed) servingShards(shards int32) (serving int32) {
	seen := map[int32]bool{}
	for i := range o.Pods {
		if place, ok := pods.Place(&o.Pods[i]); ok && place.Shard < shards && pods.Ready(&o.Pods[i]) && !seen[place.Shard] {
			seen[place.Shard] = true
			serving++
		}
	}
	return serving
}

// noRoom finds a move or an upgrade that waits for memory.
func (o Observed) noRoom() *Problem {
	if o.Plan == nil || o.Plan.Reason != v1alpha1.ReasonNoRoomForAccounts {
		return nil
	}
	return stalled(o.Plan.Reason, "%s", o.Plan.Message)
}

// awaitedLayout leaves a cluster ready that keeps more shards than are wanted, for what they store.
func (o Observed) awaitedLayout() *Problem {
	if o.Plan == nil || o.Plan.Reason == v1alpha1.ReasonAsWanted || o.Plan.Reason == v1alpha1.ReasonStorageNeedsShards {
		return nil
	}
	return waiting(v1alpha1.ReasonProgressing, "%s", o.Plan.Message)
}
