package scaling_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/scaling"
)

const (
	joining  = v1alpha1.StageJoining
	filling  = v1alpha1.StageFilling
	draining = v1alpha1.StageDraining
)

func shape(shards, copies int32) scaling.Shape { return scaling.Shape{Shards: shards, Copies: copies} }

func TestTheNextLayout(t *testing.T) {
	unused := full(0)
	for name, c := range map[string]struct {
		from   v1alpha1.Layout
		wanted scaling.Shape
		quirks quirks
		to     v1alpha1.Layout
	}{
		"new shards join first":           {plain(1, 2), shape(3, 2), nil, moving(1, 2, joining, 2)},
		"joined shards fill":              {moving(1, 2, joining, 2), shape(3, 2), nil, moving(1, 2, filling, 2)},
		"filled shards serve":             {moving(1, 2, filling, 2), shape(3, 2), nil, plain(3, 2)},
		"joining can be abandoned":        {moving(2, 1, joining, 1), shape(1, 1), quirks{at(2, 0): vacant}, plain(2, 1)},
		"joining can be cut back":         {moving(1, 1, joining, 3), shape(2, 1), nil, moving(1, 1, joining, 1)},
		"joining can be extended":         {moving(1, 1, joining, 1), shape(4, 1), nil, moving(1, 1, joining, 3)},
		"filling ends before a shrink":    {moving(1, 1, filling, 1), shape(1, 1), nil, plain(2, 1)},
		"draining ends before a growth":   {moving(1, 1, draining, 1), shape(3, 1), nil, plain(1, 1)},
		"a drained shard need not answer": {moving(1, 1, draining, 1), shape(1, 1), quirks{at(1, 0): silent}, plain(1, 1)},
		"several shards drain at once":    {plain(3, 2), shape(1, 2), nil, moving(1, 2, draining, 2)},
		"only as many drain as there is room for": {
			plain(3, 1), shape(1, 1), quirks{at(0, 0): full(50), at(1, 0): full(40)}, moving(2, 1, draining, 1),
		},
		"an empty shard fits beside a full one": {plain(2, 1), shape(1, 1), quirks{at(0, 0): full(99), at(1, 0): unused}, moving(1, 1, draining, 1)},
		"accounts without files count for what they take": {
			plain(2, 1), shape(1, 1), quirks{at(0, 0): accounts(50, 200), at(1, 0): accounts(450, 1800)}, moving(1, 1, draining, 1),
		},
		"a full shard can be split in two":          {moving(1, 1, joining, 1), shape(2, 1), quirks{at(0, 0): accounts(3, 3)}, moving(1, 1, filling, 1)},
		"shards that never started are dropped":     {plain(3, 1), shape(1, 1), quirks{at(1, 0): unused, at(2, 0): vacant}, plain(1, 1)},
		"a copy is added at once":                   {plain(2, 1), shape(2, 3), nil, plain(2, 3)},
		"a copy goes while a remaining one serves":  {plain(1, 3), shape(1, 2), quirks{at(0, 0): catchingUp}, plain(1, 2)},
		"a copy that holds nothing can always go":   {plain(1, 2), shape(1, 1), quirks{at(0, 0): catchingUp, at(0, 1): vacant}, plain(1, 1)},
		"a copy that holds up a move can be let go": {moving(1, 2, filling, 1), shape(2, 1), quirks{at(1, 1): vacant}, moving(1, 1, filling, 1)},
	} {
		t.Run(name, func(t *testing.T) {
			c.to.Epoch = epoch + 1
			assert.Equal(t, c.to, scaling.Next(c.from, c.wanted, fleetFor(c.from, c.quirks)).Layout)
		})
	}
}

func TestWhatHoldsALayoutInPlace(t *testing.T) {
	for name, c := range map[string]struct {
		layout       v1alpha1.Layout
		wanted       scaling.Shape
		quirks       quirks
		reason, says string
	}{
		"nothing is left to do":                             {plain(2, 1), shape(2, 1), nil, "AsWanted", "2 shards of 1 copy"},
		"a new copy has not started":                        {moving(1, 2, joining, 1), shape(2, 2), quirks{at(1, 1): vacant}, "Joining", "copy 1 of shard 1"},
		"a new copy misses an entry":                        {moving(1, 2, joining, 1), shape(2, 2), quirks{at(1, 0): halfLinked}, "Joining", "hear every entry"},
		"an old copy could not finish a move":               {moving(1, 2, joining, 1), shape(2, 2), quirks{at(0, 1): catchingUp}, "Joining", "copy 1 of shard 0"},
		"a copy is still filling":                           {moving(1, 2, filling, 1), shape(2, 2), quirks{at(1, 1): transferring}, "Filling", "from 1 to 2"},
		"a remaining copy is still taking":                  {moving(1, 2, draining, 1), shape(1, 2), quirks{at(0, 1): transferring}, "Draining", "from 2 to 1"},
		"a remaining copy speaks of the last layout":        {moving(1, 2, draining, 1), shape(1, 2), quirks{at(0, 0): oldEpoch}, "Draining", "copy 0 of shard 0"},
		"a remaining copy has restarted":                    {moving(1, 2, draining, 1), shape(1, 2), quirks{at(0, 0): catchingUp}, "Draining", "copy 0 of shard 0"},
		"a silent shard is not an empty one":                {plain(3, 1), shape(1, 1), quirks{at(1, 0): silent, at(2, 0): vacant}, "WaitingForNodes", "shard 1"},
		"a lost shard does not doom another":                {plain(3, 1), shape(1, 1), quirks{at(2, 0): vacant}, "WaitingForNodes", "shard 2"},
		"the accounts do not fit":                           {plain(2, 1), shape(1, 1), quirks{at(1, 0): full(71)}, "StorageNeedsShards", "beyond 80%"},
		"one copy's accounts do not fit":                    {plain(2, 2), shape(1, 2), quirks{at(0, 1): full(71)}, "StorageNeedsShards", "beyond 80%"},
		"they fit on average, but not on the fullest shard": {plain(3, 1), shape(2, 1), quirks{at(1, 0): full(76)}, "StorageNeedsShards", "beyond 80%"},
		"they fit only if the hash is even": {
			plain(3, 1), shape(2, 1), quirks{at(0, 0): accounts(10, 20), at(1, 0): accounts(10, 20), at(2, 0): accounts(11, 20)}, "StorageNeedsShards", "overflow",
		},
		"a new shard might overflow": {
			moving(2, 1, joining, 1), shape(3, 1), quirks{at(0, 0): accounts(20, 20), at(1, 0): accounts(20, 20)}, "NoRoomForAccounts", "ask for 5 shards",
		},
		"a move has left accounts out":       {moving(1, 2, draining, 1), shape(1, 2), quirks{at(0, 1): both(transferring, leftOut)}, "NoRoomForAccounts", "copy 1 of shard 0"},
		"a catch-up has left accounts out":   {plain(1, 2), shape(1, 2), quirks{at(0, 1): both(catchingUp, leftOut)}, "NoRoomForAccounts", "storeMiB"},
		"those that were left out have come": {plain(1, 2), shape(1, 2), quirks{at(0, 1): leftOut}, "AsWanted", "1 shard"},
		"the new memory is too little":       {plain(2, 1), shape(2, 1), quirks{at(1, 0): both(outdated, full(101))}, "NoRoomForAccounts", "shard 1 has more"},
		"the remaining copy misses an entry": {plain(1, 2), shape(1, 1), quirks{at(0, 0): halfLinked}, "WaitingForNodes", "remaining copy"},
		"the remaining copy is behind":       {plain(1, 2), shape(1, 1), quirks{at(0, 0): catchingUp}, "WaitingForNodes", "remaining copy"},
		"a drained shard's pod is still up":  {plain(1, 1), shape(2, 1), quirks{at(1, 0): sound}, "WaitingForNodes", "to go"},
		"a dropped copy's pod is still up":   {plain(1, 1), shape(1, 2), quirks{at(0, 1): sound}, "WaitingForNodes", "to go"},
	} {
		t.Run(name, func(t *testing.T) {
			plan := scaling.Next(c.layout, c.wanted, fleetFor(c.layout, c.quirks))
			assert.Equal(t, c.layout, plan.Layout)
			assert.Equal(t, c.reason, plan.Reason)
			assert.Contains(t, plan.Message, c.says)
		})
	}
}

func TestNoStepIsTakenUntilEveryEntryHasTheLast(t *testing.T) {
	layout := moving(1, 1, draining, 1)
	f := fleetFor(layout, nil)
	f.EntryEpochs[1]--
	assert.Equal(t, layout, scaling.Next(layout, shape(1, 1), f).Layout)
}

func TestAMoveShowsItsProgressEvenWhileItLacksRoom(t *testing.T) {
	layout := moving(2, 2, draining, 1)
	for _, late := range []quirk{transferring, both(transferring, leftOut)} {
		assert.Equal(t, "Draining 3->2 (3/4)", scaling.Next(layout, shape(2, 2), fleetFor(layout, quirks{at(1, 0): late})).Progress)
	}
}

func TestALostOrRestoredStatusReusesNoEpochAndDropsNoShard(t *testing.T) {
	assert.Equal(t, v1alpha1.Layout{Epoch: 1, Shards: 2, Copies: 1}, scaling.First(shape(2, 1), scaling.Fleet{}))

	f := fleetFor(plain(3, 2), nil)
	assert.Equal(t, v1alpha1.Layout{Epoch: epoch + 1, Shards: 3, Copies: 2}, scaling.First(shape(1, 1), f))
	restored := v1alpha1.Layout{Epoch: 2, Shards: 1, Copies: 2}
	assert.Equal(t, v1alpha1.Layout{Epoch: epoch + 1, Shards: 3, Copies: 2}, scaling.Next(restored, shape(1, 2), f).Layout)
}

func TestHoweverTheWishChangesShardsPassThroughEveryStageAndEndAsWanted(t *testing.T) {
	// What a shard may become, by what it is. The empty stage is serving.
	const absent = v1alpha1.Stage("absent")
	mayBecome := map[v1alpha1.Stage][]v1alpha1.Stage{
		absent: {absent, joining}, joining: {joining, filling, absent}, filling: {filling, ""}, "": {"", draining}, draining: {draining, absent},
	}
	stageOf := func(layout v1alpha1.Layout, shard int32) v1alpha1.Stage {
		if shard < layout.Shards {
			return ""
		} else if shard < layout.AllShards() {
			return layout.Move.Stage
		}
		return absent
	}

	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		layout, wanted := plain(1, 2), shape(1, 2)
		for step := range 60 {
			var troubles quirks
			if unsettled := step < 50; unsettled && random.IntN(4) == 0 {
				wanted = shape(1+random.Int32N(6), 1+random.Int32N(3))
			} else if unsettled {
				troubles = quirks{at(random.Int32N(layout.AllShards()), 0): []quirk{sound, silent, catchingUp, transferring}[random.IntN(4)]}
			}
			next := scaling.Next(layout, wanted, fleetFor(layout, troubles)).Layout
			if next.Epoch != layout.Epoch+1 {
				require.Equal(t, layout, next, "seed %d: two layouts share an epoch", seed)
			}
			for shard := range int32(6) {
				require.Contains(t, mayBecome[stageOf(layout, shard)], stageOf(next, shard), "seed %d, step %d", seed, step)
			}
			layout = next
		}
		require.Equal(t, v1alpha1.Layout{Epoch: layout.Epoch, Shards: wanted.Shards, Copies: wanted.Copies}, layout, "seed %d", seed)
	}
}
