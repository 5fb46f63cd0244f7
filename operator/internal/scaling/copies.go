package scaling

import (
	"slices"

	"pingpong.dev/operator/api/v1alpha1"
)

// CopiesFor lends a cluster of single copies a second one while it is upgraded, to carry its
// messages across.
func CopiesFor(asked int32, f Fleet) int32 {
	if !f.upgradeIsHeld() && f.matching(func(b Backend) bool { return b.Outdated && b.Holding }) != nil {
		return max(asked, 2)
	}
	return asked
}

// Replaceable returns the outdated backends that may go now: any that holds nothing, and of the
// others one a shard. Until the new revision has served somewhere, only the first shard gives one up.
// None does while the new revision has too little memory for some shard, or a policy that is not approved.
func Replaceable(layout v1alpha1.Layout, f Fleet) []Place {
	shards := layout.AllShards()
	places := f.failing(0, shards, layout.Copies, func(b Backend) bool { return !b.Outdated || b.Holding })
	if f.upgradeIsHeld() {
		return places
	}
	proven := f.failing(0, shards, layout.Copies, func(b Backend) bool { return b.Outdated || !b.serving() }) != nil
	for shard := range shards {
		if ordinal, found := f.nextToReplace(f.copies(shard, layout.Copies)); found {
			places = append(places, Place{shard, ordinal})
		}
		if !proven {
			break
		}
	}
	return places
}

// nextToReplace always picks the same copy, so a view that has yet to show it gone takes no second one.
func (f Fleet) nextToReplace(copies []Backend) (int32, bool) {
	for ordinal, candidate := range slices.Backward(copies) {
		if !candidate.Outdated || !candidate.Holding {
			continue
		}
		others := slices.Delete(slices.Clone(copies), ordinal, ordinal+1)
		allOthers := func(pass func(Backend) bool) bool {
			return len(others) > 0 && !slices.ContainsFunc(others, func(b Backend) bool { return !pass(b) })
		}
		successorRuns := slices.ContainsFunc(others, func(b Backend) bool { return !b.Outdated && b.Report != nil })
		// Across a change of parameters nothing can be caught up, and no copy hears every entry.
		if allOthers(f.inStep) || candidate.Incompatible && (allOthers(Backend.serving) || successorRuns) {
			return int32(ordinal), true //nolint:gosec // A shard has five copies at most.
		}
	}
	return 0, false
}

// Orphans returns the backends that wait to catch up from a copy which holds nothing, in shards that
// nobody serves: the fullest of each. A copy that is merely silent may hold everything, and is waited for.
func Orphans(layout v1alpha1.Layout, f Fleet) []Place {
	var places []Place
	for shard := range layout.AllShards() {
		copies := f.copies(shard, layout.Copies)
		vacancy := slices.ContainsFunc(copies, func(b Backend) bool { return !b.Holding })
		hope := slices.ContainsFunc(copies, func(b Backend) bool { return b.serving() || b.Holding && b.Report == nil })
		if !vacancy || hope {
			continue
		}
		fullest := int32(-1)
		for ordinal := range layout.Copies {
			if report := copies[ordinal].Report; report != nil && (fullest < 0 || report.Accounts.Used > copies[fullest].Report.Accounts.Used) {
				fullest = ordinal
			}
		}
		if fullest >= 0 && copies[fullest].Report.Epoch > 0 {
			places = append(places, Place{shard, fullest})
		}
	}
	return places
}
