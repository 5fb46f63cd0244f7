package scaling

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"pingpong.dev/operator/api/v1alpha1"
)

// shrinkBelowPercent is how near a scale-down may bring the remaining shards to growing again. The
// gap to 100 keeps a count that hovers at a boundary from moving shards to and fro.
const shrinkBelowPercent = 80

// Count is the connected clients.
type Count struct {
	Clients int32
	// Complete is false if an entry did not answer, or clients have no way in. Clients is then a lower bound.
	Complete bool
}

// Demand is the autoscaler's whole memory.
type Demand struct {
	// Shards is the number wanted, or zero before the first decision.
	Shards int32
	Lull   *v1alpha1.Lull
}

// Follow returns the shards that are wanted now: more at once, and fewer only after a lull that has
// lasted the whole delay without a gap in the count of clients or of accounts.
func Follow(spec v1alpha1.Backend, last Demand, count Count, load Load, now time.Time) Demand {
	rule := spec.Autoscaling
	if rule == nil {
		return Demand{Shards: spec.Shards}
	}
	bounded := func(shards int32) int32 { return min(max(shards, rule.MinShards), rule.MaxShards) }
	wanted := bounded(max(cmp.Or(last.Shards, spec.Shards), Needed(*rule, count.Clients, load)))
	enough := bounded(max(shardsFor(*rule, count.Clients, load, shrinkBelowPercent), load.needed(), load.fewest(1, shrinkBelowPercent)))
	if !count.Complete || load == nil {
		return Demand{Shards: wanted}
	}
	return shrink(last, wanted, enough, rule.ScaleDownDelay.Duration, now)
}

// FollowWorkers is Follow for a PIR cluster's workers, which the demand then counts in place of shards.
func FollowWorkers(rule v1alpha1.Workers, last Demand, count Count, now time.Time) Demand {
	bounded := func(workers int32) int32 { return min(max(workers, rule.MinReplicas), rule.MaxReplicas) }
	wanted := bounded(max(last.Shards, WorkersNeeded(rule, count.Clients)))
	if !count.Complete {
		return Demand{Shards: wanted}
	}
	enough := bounded(toServe(count.Clients, int64(rule.ClientsPerWorker), shrinkBelowPercent))
	return shrink(last, wanted, enough, rule.ScaleDownDelay.Duration, now)
}

// WorkersNeeded is the workers that the clients call for, whatever the bounds.
func WorkersNeeded(rule v1alpha1.Workers, clients int32) int32 {
	return toServe(clients, int64(rule.ClientsPerWorker), 100)
}

// shrink keeps what is wanted until less has been enough for the whole delay.
func shrink(last Demand, wanted, enough int32, delay time.Duration, now time.Time) Demand {
	if enough >= wanted {
		return Demand{Shards: wanted}
	}
	lull := v1alpha1.Lull{Since: metav1.NewTime(now), Shards: enough}
	if last.Lull != nil && last.Lull.Shards < wanted {
		lull.Since, lull.Shards = last.Lull.Since, max(last.Lull.Shards, enough)
	}
	if now.Sub(lull.Since.Time) < delay {
		return Demand{Shards: wanted, Lull: &lull}
	}
	return Demand{Shards: lull.Shards}
}

// Needed is the shards that the clients and the accounts call for, whatever the bounds.
func Needed(rule v1alpha1.Autoscaling, clients int32, load Load) int32 {
	return max(shardsFor(rule, clients, load, 100), load.needed())
}

// ClientsPerShard is the rule's target, or else one derived from the backends' capacity. It is zero
// while neither is known.
func ClientsPerShard(rule v1alpha1.Autoscaling, load Load) int64 {
	if rule.ClientsPerShard > 0 || load == nil {
		return int64(rule.ClientsPerShard)
	}
	perShard := float64(load.Total().Limit) / float64(len(load))
	return max(1, int64(perShard*RoomPercent/100))
}

func shardsFor(rule v1alpha1.Autoscaling, clients int32, load Load, fullPercent int64) int32 {
	return toServe(clients, ClientsPerShard(rule, load), fullPercent)
}

func toServe(clients int32, clientsEach, fullPercent int64) int32 {
	capacity := clientsEach * fullPercent
	if capacity == 0 {
		return 0
	}
	return int32((int64(clients)*100 + capacity - 1) / capacity) //nolint:gosec // Entries hold 64 million clients at most.
}
