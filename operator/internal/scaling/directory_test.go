package scaling_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/scaling"
)

func TestTheDirectorysCopiesChangeOnlyWhenThatLosesNothingUnasked(t *testing.T) {
	for name, c := range map[string]struct {
		listed, asked, next int32
		copies              quirks
	}{
		"it is turned on":                       {0, 2, 2, nil},
		"it is turned off, whatever it holds":   {2, 0, 0, quirks{at(0, 0): silent, at(0, 1): outdated}},
		"a dropped copy must be gone to return": {0, 2, 0, quirks{at(0, 1): sound}},
		"the copy that stays holds it":          {2, 1, 1, nil},
		"the copy that stays is still loading":  {2, 1, 2, quirks{at(0, 0): catchingUp}},
		"the copy that stays is cut off":        {2, 1, 2, quirks{at(0, 0): halfLinked}},
		"an upgrade borrows a second":           {1, 1, 2, quirks{at(0, 0): outdated}},
	} {
		layout := plain(1, 2)
		layout.DirectoryCopies = c.listed
		f := fleetFor(layout, nil)
		f.Directory, f.DirectoryEntryEpochs = fleetFor(plain(1, c.listed), c.copies).Backends, f.EntryEpochs
		plan := scaling.Next(layout, scaling.Shape{Shards: 1, Copies: 2, DirectoryCopies: scaling.DirectoryCopiesFor(c.asked, f)}, f)
		assert.Equal(t, c.next, plan.Layout.DirectoryCopies, name)
		assert.Equal(t, c.next == c.listed, plan.Reason == v1alpha1.ReasonAsWanted, "the shards wait only for a new layout: %s", name)
	}
}

func TestEveryStepOfAMoveKeepsASilentDirectoryAndNoneWaitsForIt(t *testing.T) {
	for _, shards := range [][2]int32{{1, 2}, {2, 1}} {
		layout := plain(shards[0], 2)
		layout.DirectoryCopies = 2
		for range 3 {
			f := fleetFor(layout, nil)
			f.Directory = fleetFor(plain(1, 2), quirks{at(0, 0): silent, at(0, 1): silent}).Backends
			layout = scaling.Next(layout, scaling.Shape{Shards: shards[1], Copies: 2, DirectoryCopies: 1}, f).Layout
			assert.EqualValues(t, 2, layout.DirectoryCopies)
		}
		assert.Equal(t, shards[1], layout.Shards)
		assert.Nil(t, layout.Move)
	}
}

func TestAStatusFromABackupKeepsTheDirectoryThatRuns(t *testing.T) {
	f := fleetFor(plain(1, 2), nil)
	f.Directory = fleetFor(plain(1, 3), nil).Backends
	restored := v1alpha1.Layout{Epoch: 1, Shards: 1, Copies: 2}
	assert.EqualValues(t, 3, scaling.Next(restored, scaling.Shape{Shards: 1, Copies: 2, DirectoryCopies: 3}, f).Layout.DirectoryCopies)
}
