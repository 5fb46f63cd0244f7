package scaling_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"pingpong.dev/operator/api/v1alpha1"
	"pingpong.dev/operator/internal/scaling"
)

type choice struct {
	layout v1alpha1.Layout
	quirks quirks
	chosen []scaling.Place
}

func only(places ...scaling.Place) []scaling.Place { return places }

func TestWhichBackendsAnUpgradeTakes(t *testing.T) {
	overfilled := both(full(100), both(transferring, leftOut))
	for name, c := range map[string]choice{
		"none that is up to date":           {plain(1, 2), nil, nil},
		"one copy of a shard":               {plain(1, 3), quirks{at(0, 0): outdated, at(0, 1): outdated, at(0, 2): outdated}, only(at(0, 2))},
		"the next once that one serves":     {plain(1, 2), quirks{at(0, 0): outdated}, only(at(0, 0))},
		"none while a copy catches up":      {plain(1, 3), quirks{at(0, 0): outdated, at(0, 2): catchingUp}, nil},
		"none while a copy misses an entry": {plain(1, 2), quirks{at(0, 0): outdated, at(0, 1): halfLinked}, nil},
		"old parameters though new entries cannot link": {
			plain(1, 2), quirks{at(0, 0): both(incompatible, halfLinked), at(0, 1): both(incompatible, halfLinked)}, only(at(0, 1)),
		},
		"none while a copy is silent":    {plain(1, 2), quirks{at(0, 0): outdated, at(0, 1): silent}, nil},
		"none while a copy is missing":   {plain(1, 2), quirks{at(0, 0): outdated, at(0, 1): vacant}, nil},
		"never a shard's only copy":      {plain(1, 1), quirks{at(0, 0): incompatible}, nil},
		"the copy that is behind first":  {plain(1, 2), quirks{at(0, 0): both(outdated, catchingUp), at(0, 1): outdated}, only(at(0, 0))},
		"a broken revision's pod, alone": {plain(1, 2), quirks{at(0, 0): outdated, at(0, 1): both(outdated, vacant)}, only(at(0, 1))},
		"one shard until the revision has served": {
			plain(2, 2), quirks{at(0, 0): outdated, at(0, 1): catchingUp, at(1, 0): outdated, at(1, 1): outdated}, nil,
		},
		"then one of every shard": {
			plain(2, 2), quirks{at(0, 0): outdated, at(1, 0): outdated, at(1, 1): outdated}, only(at(0, 0), at(1, 1)),
		},
		"none while one shard would not fit in the new memory": {
			plain(2, 2), quirks{at(0, 0): outdated, at(0, 1): outdated, at(1, 0): both(outdated, full(101)), at(1, 1): outdated}, nil,
		},
		"not the copy whose successor has left accounts out": {plain(1, 2), quirks{at(0, 0): outdated, at(0, 1): both(catchingUp, leftOut)}, nil},
		"that successor, once it is given more memory": {
			plain(1, 2), quirks{at(0, 0): outdated, at(0, 1): both(outdated, both(catchingUp, leftOut))}, only(at(0, 1)),
		},
		"a copy that a move has overfilled, once it is given more memory": {
			moving(1, 2, draining, 1), quirks{at(0, 0): both(outdated, overfilled), at(0, 1): both(outdated, overfilled)}, only(at(0, 1)),
		},
		"old parameters once the new ones run":       {plain(1, 2), quirks{at(0, 0): incompatible, at(0, 1): catchingUp}, only(at(0, 0))},
		"not old parameters if the new cannot start": {plain(1, 2), quirks{at(0, 0): incompatible, at(0, 1): vacant}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.chosen, scaling.Replaceable(c.layout, fleetFor(c.layout, c.quirks)))
		})
	}
}

func TestASingleCopyIsLentASecondOnlyWhileItHasSomethingToHandOver(t *testing.T) {
	copies := func(asked int32, state quirk) int32 {
		return scaling.CopiesFor(asked, fleetFor(plain(1, asked), quirks{at(0, 0): state}))
	}
	assert.EqualValues(t, 2, copies(1, outdated))
	assert.EqualValues(t, 1, copies(1, sound))
	assert.EqualValues(t, 1, copies(1, both(outdated, vacant)))
	assert.EqualValues(t, 1, copies(1, both(outdated, full(101))), "the second could never catch up")
	assert.EqualValues(t, 3, copies(3, outdated))
}

func TestWhichBackendsMustStartAlone(t *testing.T) {
	for name, c := range map[string]choice{
		"one whose only peer is gone":     {plain(2, 2), quirks{at(1, 0): vacant, at(1, 1): catchingUp}, only(at(1, 1))},
		"only the fullest of two":         {plain(1, 3), quirks{at(0, 0): catchingUp, at(0, 1): both(catchingUp, full(20)), at(0, 2): vacant}, only(at(0, 1))},
		"none whose peer serves":          {plain(1, 3), quirks{at(0, 0): catchingUp, at(0, 1): vacant}, nil},
		"none whose peer is only silent":  {plain(1, 3), quirks{at(0, 0): catchingUp, at(0, 1): silent, at(0, 2): vacant}, nil},
		"none who can ask each other":     {plain(1, 2), quirks{at(0, 0): catchingUp, at(0, 1): catchingUp}, nil},
		"none in a shard without any pod": {plain(1, 2), quirks{at(0, 0): vacant, at(0, 1): vacant}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.chosen, scaling.Orphans(c.layout, fleetFor(c.layout, c.quirks)))
		})
	}
}
