// Package scaling decides how many shards a cluster should have, which layout comes next, and which
// backend may be replaced. It reads and writes nothing, and remembers nothing that is not in the status.
package scaling

import "fmt"

// Place is one backend's position in a layout.
type Place struct{ Shard, Copy int32 }

func (p Place) String() string { return fmt.Sprintf("copy %d of shard %d", p.Copy, p.Shard) }

// Report is what a backend has just said of itself.
type Report struct {
	// Epoch is the layout that the other fields refer to.
	Epoch   int64
	Serving bool
	// Moved is true if it has taken all that its layout has it take from other shards.
	Moved         bool
	LinkedEntries int
	// Accounts has the limit that is left once the spec's memory applies, if that is lower.
	Accounts Usage
	// LeftOut is true if an account from another backend has ever found no room in it.
	LeftOut bool
}

// Backend is what is known of a place. The zero value is a place without a pod.
type Backend struct {
	// Holding is false only if it is certain to hold nothing.
	Holding bool
	// Report is nil if it did not answer.
	Report *Report
	// Outdated is true if its pod is of an older revision, and Incompatible if that revision's
	// parameters also keep it from talking to the current one.
	Outdated, Incompatible bool
	// Stranded is true if it may hold accounts, and its policy forbids it to hand them to the current revision.
	Stranded bool
}

// Fleet is a cluster's nodes at one moment.
type Fleet struct {
	Backends map[Place]Backend
	// EntryEpochs has the layout of each attested entry.
	EntryEpochs []int64
	// Directory has the directory's copies, and DirectoryEntryEpochs is EntryEpochs for the entries that use it.
	Directory            map[Place]Backend
	DirectoryEntryEpochs []int64
	// HighestEpoch is the highest that any node has been seen with.
	HighestEpoch int64
}

// EntriesHave reports whether no entry can still be using an older layout.
func (f Fleet) EntriesHave(epoch int64) bool {
	for _, held := range f.EntryEpochs {
		if held < epoch {
			return false
		}
	}
	return true
}

// Steady reports whether every backend that runs is serving, and of the current revision.
func (f Fleet) Steady() bool {
	for _, backend := range f.Backends {
		if backend.Outdated || backend.Holding && !backend.serving() {
			return false
		}
	}
	return true
}

// Stranded returns the backends that no upgrade may take.
func (f Fleet) Stranded() []Place { return f.matching(func(b Backend) bool { return b.Stranded }) }

// upgradeIsHeld is true if some backend's successor could not take over from it.
func (f Fleet) upgradeIsHeld() bool {
	return f.matching(Backend.outgrown) != nil || f.Stranded() != nil
}

// Extent is the smallest number of shards and of copies that covers every backend's pod.
func (f Fleet) Extent() (shards, copies int32) {
	for place := range f.Backends {
		shards, copies = max(shards, place.Shard+1), max(copies, place.Copy+1)
	}
	return shards, copies
}

// inStep asks for more than serving, since a copy that is cut off cannot know that it is behind.
func (f Fleet) inStep(b Backend) bool {
	return b.serving() && b.Report.LinkedEntries >= len(f.EntryEpochs)
}

func (b Backend) serving() bool { return b.Report != nil && b.Report.Serving }

func (b Backend) servingAt(epoch int64) bool { return b.serving() && b.Report.Epoch == epoch }

func (b Backend) empty() bool {
	return !b.Holding || b.Report != nil && b.Report.Accounts.Used == 0
}

// outgrown is true if its successor could not take over its accounts.
func (b Backend) outgrown() bool {
	return b.Outdated && !b.Incompatible && b.Report != nil && b.Report.Accounts.Used > b.Report.Accounts.Limit
}

// overflowing is true if a move or a catch-up that has found no room in it is still unfinished.
func (b Backend) overflowing() bool {
	return b.Report != nil && b.Report.LeftOut && (!b.Report.Serving || !b.Report.Moved)
}

// copies returns a shard's first few backends.
func (f Fleet) copies(shard, count int32) []Backend {
	backends := make([]Backend, count)
	for ordinal := range count {
		backends[ordinal] = f.Backends[Place{shard, ordinal}]
	}
	return backends
}

// failing returns the places in a range of shards whose backend does not pass a test.
func (f Fleet) failing(first, end, copies int32, passes func(Backend) bool) []Place {
	var places []Place
	for shard := first; shard < end; shard++ {
		for ordinal := range copies {
			if place := (Place{shard, ordinal}); !passes(f.Backends[place]) {
				places = append(places, place)
			}
		}
	}
	return places
}

// matching returns the places, in a layout or not, whose backend passes a test.
func (f Fleet) matching(passes func(Backend) bool) []Place {
	shards, copies := f.Extent()
	return f.failing(0, shards, copies, func(b Backend) bool { return !passes(b) })
}
