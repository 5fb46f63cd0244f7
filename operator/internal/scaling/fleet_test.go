package scaling_test

import (
	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/scaling"
)

const epoch = 7

func plain(shards, copies int32) v1alpha1.Layout {
	return v1alpha1.Layout{Epoch: epoch, Shards: shards, Copies: copies}
}

func moving(shards, copies int32, stage v1alpha1.Stage, more int32) v1alpha1.Layout {
	layout := plain(shards, copies)
	layout.Move = &v1alpha1.Move{Stage: stage, Shards: more}
	return layout
}

func at(shard, ordinal int32) scaling.Place { return scaling.Place{Shard: shard, Copy: ordinal} }

// quirks are the ways in which backends differ from sound ones.
type quirks map[scaling.Place]quirk

type quirk func(*scaling.Backend)

func vacant(b *scaling.Backend)       { b.Holding, b.Report = false, nil }
func silent(b *scaling.Backend)       { b.Report = nil }
func catchingUp(b *scaling.Backend)   { b.Report.Serving = false }
func transferring(b *scaling.Backend) { b.Report.Moved = false }
func oldEpoch(b *scaling.Backend)     { b.Report.Epoch-- }
func halfLinked(b *scaling.Backend)   { b.Report.LinkedEntries-- }
func leftOut(b *scaling.Backend)      { b.Report.LeftOut = true }
func outdated(b *scaling.Backend)     { b.Outdated = true }
func incompatible(b *scaling.Backend) { b.Outdated, b.Incompatible = true, true }
func sound(*scaling.Backend)          {}

func full(percent uint64) quirk { return accounts(10*percent, 1000) }

func accounts(used, limit uint64) quirk {
	return func(b *scaling.Backend) { b.Report.Accounts = scaling.Usage{Used: used, Limit: limit} }
}

func both(first, second quirk) quirk { return func(b *scaling.Backend) { first(b); second(b) } }

// fleetFor has two entries, and backends that are a tenth full and have done all that the layout asks.
func fleetFor(layout v1alpha1.Layout, differences quirks) scaling.Fleet {
	f := scaling.Fleet{
		Backends:    map[scaling.Place]scaling.Backend{},
		EntryEpochs: []int64{layout.Epoch, layout.Epoch}, HighestEpoch: layout.Epoch,
	}
	add := func(place scaling.Place, differ quirk) {
		tenth := scaling.Usage{Used: 100, Limit: 1000}
		backend := scaling.Backend{Holding: true, Report: &scaling.Report{
			Epoch: layout.Epoch, Serving: true, Moved: true, LinkedEntries: 2, Accounts: tenth,
		}}
		differ(&backend)
		f.Backends[place] = backend
	}
	for shard := range layout.AllShards() {
		for ordinal := range layout.Copies {
			add(at(shard, ordinal), sound)
		}
	}
	for place, differ := range differences {
		add(place, differ)
	}
	return f
}
