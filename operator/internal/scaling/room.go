package scaling

import (
	"math"
	"slices"

	"pingpong.dev/operator/api/v1alpha1"
)

const (
	// RoomPercent is how full a shard may get before the autoscaler adds one, and how full a
	// scale-down may leave it. The rest is for the newcomers who arrive during a move.
	RoomPercent = 80
	// deviations is the margin for a hash that gives a shard more than its share of the moving
	// accounts. It is exceeded about once in 30,000 times.
	deviations = 4
)

// Usage is how many accounts something holds, and can hold.
type Usage struct{ Used, Limit uint64 }

// fullness is the share of the memory that is reserved. Unlike counts, it compares between backends
// that have a different mix of accounts with and without the file lane.
func (u Usage) fullness() float64 { return float64(u.Used) / float64(max(u.Limit, 1)) }

// Load has the accounts of each shard, by its fullest copy. It is nil if they are not known.
type Load []Usage

// Load needs a serving copy of every shard. While accounts move they are on two shards, and are not counted.
func (f Fleet) Load(layout v1alpha1.Layout) Load {
	if layout.Move != nil && layout.Move.Stage != v1alpha1.StageJoining {
		return nil
	}
	var load Load
	for shard := range layout.Shards {
		var fullest *Usage
		for _, backend := range f.copies(shard, layout.Copies) {
			if backend.servingAt(layout.Epoch) && (fullest == nil || backend.Report.Accounts.fullness() > fullest.fullness()) {
				fullest = &backend.Report.Accounts
			}
		}
		if fullest == nil {
			return nil
		}
		load = append(load, *fullest)
	}
	return load
}

// Total adds up the shards. Its limit is for the whole cluster's mix of accounts, since an empty
// shard can only assume that each will take the file lane.
func (l Load) Total() Usage {
	var total Usage
	for _, shard := range l {
		total.Used, total.Limit = total.Used+shard.Used, total.Limit+shard.Limit
	}
	if total.Used > 0 {
		total.Limit = uint64(math.Round(float64(total.Used) * float64(len(l)) / l.fullness()))
	}
	return total
}

// needed is the shards that bring the fullest one back to RoomPercent, or zero if none is beyond it.
// With rendezvous hashing, each shard keeps a part of its accounts that is inverse to the number of shards.
func (l Load) needed() int32 {
	var shards uint64
	for _, shard := range l {
		if room := max(shard.Limit, 1) * RoomPercent; shard.Used*100 > room {
			shards = max(shards, (shard.Used*100*uint64(len(l))+room-1)/room)
		}
	}
	if shards == 0 {
		return 0
	}
	return l.safeGrowth(int32(min(shards, math.MaxInt16)))
}

// safeGrowth is the fewest shards, from those asked for on, at which no new one overflows.
func (l Load) safeGrowth(shards int32) int32 {
	for ; shards < math.MaxInt16; shards++ {
		if _, worst := l.spreadOver(shards); worst <= 1 {
			break
		}
	}
	return shards
}

// fewest is the fewest shards, from least on, that can take the others' accounts while only so many
// percent of their memory is counted on. It is all of them if no fewer can.
func (l Load) fewest(least int32, percent float64) int32 {
	keep := least
	for ; int(keep) < len(l); keep++ {
		expected, worst := l[keep:].spreadOver(keep)
		tooFull := func(shard Usage) bool {
			return (shard.fullness()+expected)*100 > percent*RoomPercent/100 || (shard.fullness()+worst)*100 > percent
		}
		if worst == 0 || !slices.ContainsFunc(l[:keep], tooFull) {
			break
		}
	}
	return keep
}

// spreadOver is the part of its memory that one of so many shards needs for its share of these
// accounts: on average, and with the margin. The number that it gets is binomial.
func (l Load) spreadOver(shards int32) (expected, worst float64) {
	accounts, all, chance := float64(l.Total().Used), l.fullness(), 1/float64(shards)
	if accounts == 0 {
		return 0, 0
	}
	deviation := all / accounts * math.Sqrt(accounts*chance*(1-chance))
	return all * chance, min(all, all*chance+deviations*deviation)
}

// fullness is the memory that all the accounts take, counted in backends.
func (l Load) fullness() (sum float64) {
	for _, shard := range l {
		sum += shard.fullness()
	}
	return sum
}
