package scaling

import "pingpong.dev/operator/api/v1alpha1"

// The directory's copies catch up from each other as a shard's do. So they are planned as a cluster of
// one shard, by the same rules, and apart from the backends, which must never wait for them.

// OfDirectory is the fleet with the directory's copies in place of the backends.
func (f Fleet) OfDirectory() Fleet {
	return Fleet{Backends: f.Directory, EntryEpochs: f.DirectoryEntryEpochs, HighestEpoch: f.HighestEpoch}
}

// DirectoryLayout is the layout that goes with OfDirectory.
func DirectoryLayout(layout v1alpha1.Layout) v1alpha1.Layout {
	return v1alpha1.Layout{Epoch: layout.Epoch, Shards: 1, Copies: layout.DirectoryCopies}
}

// DirectoryCopiesFor is CopiesFor, for a directory that may be off.
func DirectoryCopiesFor(asked int32, f Fleet) int32 {
	if asked == 0 {
		return 0
	}
	return CopiesFor(asked, f.OfDirectory())
}

// canResizeDirectory asks nothing of a directory that is being turned off.
func (p planner) canResizeDirectory() bool {
	directory := planner{Fleet: p.OfDirectory(), current: DirectoryLayout(p.current), wanted: Shape{Shards: 1, Copies: p.wanted.DirectoryCopies}}
	return directory.wanted.Copies == 0 && directory.current.Copies > 0 || directory.canResizeCopies()
}
