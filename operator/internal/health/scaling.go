package health

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/names"
	"pingpong.dev/operator/internal/pods"
	"pingpong.dev/operator/internal/scaling"
)

func (o Observed) reportLoad(status *v1alpha1.ClusterStatus) {
	status.Clients, status.Accounts = nil, nil
	if o.Count.Complete {
		status.Clients = &o.Count.Clients
	}
	if o.Load != nil {
		status.Accounts = accounts(o.Load.Total())
	}
}

func accounts(usage scaling.Usage) *v1alpha1.Accounts {
	return &v1alpha1.Accounts{Used: int64(usage.Used), Limit: int64(usage.Limit)} //nolint:gosec // A node holds millions at most.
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
		o.reportAutoscaler(o.shardAutoscaler(*rule), conditions)
	}
}

// autoscaler is the state of one that follows shards or workers, and the words for it.
type autoscaler struct {
	units, servers, demand, maxField string
	// rule says when it adds one.
	rule         string
	needed, most int32
	delay        time.Duration
}

func (o Observed) shardAutoscaler(rule v1alpha1.Autoscaling) autoscaler {
	words := fmt.Sprintf("shards are added when accounts fill one beyond %d%%", scaling.RoomPercent)
	if clients := scaling.ClientsPerShard(rule, o.Load); clients > 0 {
		words += fmt.Sprintf(", and there is one for every %d clients", clients)
	}
	return autoscaler{
		units: "shards", servers: "entry", demand: "clients or accounts", maxField: "spec.backend.autoscaling.maxShards",
		needed: scaling.Needed(rule, o.Count.Clients, o.Load), most: rule.MaxShards, delay: rule.ScaleDownDelay.Duration, rule: words,
	}
}

func (o Observed) reportAutoscaler(a autoscaler, conditions conditionList) {
	var problem *Problem
	message := a.rule
	switch lull := o.Cluster.Status.Lull; {
	case o.Cluster.Spec.Suspend:
		problem = waiting(v1alpha1.ReasonSuspended, "spec.suspend is set")
	case a.needed > a.most:
		problem = waiting(v1alpha1.ReasonAtMaximum, "the %s call for more than %d %s; raise %s", a.demand, a.most, a.units, a.maxField)
	case !o.Count.Complete:
		problem = waiting(v1alpha1.ReasonClientsUnknown,
			"some %s does not answer, or no gateway or %[1]s is ready; the wanted %s can only rise", a.servers, a.units)
	case lull != nil:
		message = fmt.Sprintf("the wanted %s fall to %d at %s, unless %s come",
			a.units, lull.Shards, lull.Since.Add(a.delay).UTC().Format(time.RFC3339), a.demand)
	}
	conditions.report(v1alpha1.ConditionAutoscaling, problem, v1alpha1.ReasonFollowingClients, message)
}

// servingShards counts, among the first few shards, those with a ready copy.
func (o Observed) servingShards(shards int32) (serving int32) {
	seen := map[int32]bool{}
	for i := range o.Pods {
		if place, ok := pods.Place(&o.Pods[i], names.Backend); ok && place.Shard < shards && pods.Ready(&o.Pods[i]) && !seen[place.Shard] {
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
