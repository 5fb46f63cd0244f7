package scaling

import (
	"fmt"
	"slices"

	"pingpong.dev/operator/api/v1alpha1"
)

// Shape is a number of shards, of copies in each, and of copies of the directory.
type Shape struct{ Shards, Copies, DirectoryCopies int32 }

// Plan is the layout to record, and how far that is from the wanted shape.
type Plan struct {
	Layout v1alpha1.Layout
	// Reason and Message are those of the Scaled condition.
	Reason, Message string
	// Progress sums up a move in a few words.
	Progress string
}

// First is the layout of a cluster whose status has none. If the status was lost, the nodes that
// remain keep their shards, and are not offered an epoch that they have seen.
func First(wanted Shape, f Fleet) v1alpha1.Layout {
	if shards, copies := f.Extent(); f.HighestEpoch > 0 && shards > 0 {
		wanted.Shards, wanted.Copies = shards, copies
	}
	if _, copies := f.OfDirectory().Extent(); f.HighestEpoch > 0 && copies > 0 {
		wanted.DirectoryCopies = copies
	}
	return v1alpha1.Layout{Epoch: f.HighestEpoch + 1, Shards: wanted.Shards, Copies: wanted.Copies, DirectoryCopies: wanted.DirectoryCopies}
}

// Next takes at most one step from the recorded layout towards the wanted shape.
func Next(current v1alpha1.Layout, wanted Shape, f Fleet) Plan {
	return planner{Fleet: f, current: current, wanted: wanted}.plan()
}

// Describe puts a layout into words.
func Describe(layout v1alpha1.Layout) string {
	text := fmt.Sprintf("%s of %s", counted(layout.Shards, "shard", "shards"), counted(layout.Copies, "copy", "copies"))
	if move := layout.Move; move != nil {
		text += fmt.Sprintf(", and %d more %s", move.Shards, move.Stage.Lower())
	}
	if copies := layout.DirectoryCopies; copies > 0 {
		text += fmt.Sprintf(", and %s of the directory", counted(copies, "copy", "copies"))
	}
	return text
}

func counted(count int32, one, many string) string {
	if count == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", count, many)
}

type planner struct {
	Fleet
	current v1alpha1.Layout
	wanted  Shape
}

func (p planner) plan() Plan {
	plan := p.step()
	if full := p.matching(Backend.overflowing); full != nil {
		return plan.noRoom("%s has no room for the accounts that it must take, which stay where they are; raise spec.backend.storeMiB", full[0])
	}
	// A move may yet make room, and so may one whose end the backends have not heard of.
	if full := p.matching(Backend.outgrown); full != nil && plan.Layout.Move == nil && p.Load(plan.Layout) != nil {
		return plan.noRoom("no backend is replaced, because shard %d has more accounts than its new memory would hold; "+
			"raise spec.backend.storeMiB, or add shards", full[0].Shard)
	}
	return plan
}

func (p planner) step() Plan {
	f, current, wanted := p.Fleet, p.current, p.wanted
	switch {
	case f.HighestEpoch > current.Epoch: // The status has been restored from a backup.
		return p.adopt(First(Shape{current.Shards, current.Copies, current.DirectoryCopies}, f))
	case !f.EntriesHave(current.Epoch):
		return p.wait("every entry to take layout %d", current.Epoch)
	case p.canResizeCopies():
		current.Copies = wanted.Copies
		return p.adopt(current)
	case p.canResizeDirectory():
		current.DirectoryCopies = wanted.DirectoryCopies
		return p.adopt(current)
	case current.Move != nil && current.Move.Stage == v1alpha1.StageJoining:
		return p.join()
	case current.Move != nil:
		return p.finishMove()
	case p.hasLeftovers():
		return p.wait("the pods that layout %d does without to go", current.Epoch)
	case wanted.Shards > current.Shards:
		return p.adopt(p.moving(v1alpha1.StageJoining, wanted.Shards-current.Shards))
	case wanted.Shards < current.Shards:
		return p.shrink()
	case wanted.Copies != current.Copies:
		return p.wait("a remaining copy of every shard to serve and hear every entry")
	}
	return Plan{Layout: current, Reason: v1alpha1.ReasonAsWanted, Message: "the layout has " + Describe(current)}
}

// join is the only stage that can be revised or abandoned, since no account lives on a joining shard.
func (p planner) join() Plan {
	extra := p.wanted.Shards - p.current.Shards
	switch {
	case extra <= 0:
		return p.adopt(p.plain(p.current.Shards))
	case extra < p.current.Move.Shards, extra > p.current.Move.Shards && !p.hasLeftovers():
		return p.adopt(p.moving(v1alpha1.StageJoining, extra))
	}
	// The old shards too: filling cannot be undone, and ends only when every copy has done its part.
	linked := func(b Backend) bool { return b.servingAt(p.current.Epoch) && p.inStep(b) }
	if late := p.failing(0, p.current.AllShards(), p.current.Copies, linked); late != nil {
		return p.waitFor(late, p.current.AllShards(), "serve and hear every entry")
	}
	shards := p.current.AllShards()
	if safe := p.Load(p.current).safeGrowth(shards); safe > shards {
		return p.wait("room").noRoom("no account moves, because one of %d shards might get more than it holds; "+
			"ask for %d shards or more, or raise spec.backend.storeMiB", shards, safe)
	}
	return p.adopt(p.moving(v1alpha1.StageFilling, p.current.Move.Shards))
}

func (p planner) finishMove() Plan {
	homes := p.current.Homes()
	moved := func(b Backend) bool { return b.servingAt(p.current.Epoch) && b.Report.Moved }
	if late := p.failing(0, homes, p.current.Copies, moved); late != nil {
		return p.waitFor(late, homes, "take what moves to it")
	}
	return p.adopt(p.plain(homes))
}

// shrink drains as many of the unwanted shards as the others have room for.
func (p planner) shrink() Plan {
	shards, copies := p.current.Shards, p.current.Copies
	if p.canDropShards() {
		return p.adopt(p.plain(p.wanted.Shards))
	}
	if late := p.failing(0, shards, copies, func(b Backend) bool { return b.servingAt(p.current.Epoch) }); late != nil {
		return p.wait("%s to serve, before any shard drains", late[0])
	}

	if keep := p.Load(p.current).fewest(p.wanted.Shards, 100); keep < shards {
		layout := p.plain(keep)
		layout.Move = &v1alpha1.Move{Stage: v1alpha1.StageDraining, Shards: shards - keep}
		return p.adopt(layout)
	}
	return Plan{Layout: p.current, Reason: v1alpha1.ReasonStorageNeedsShards, Message: fmt.Sprintf(
		"%d shards stay, though the wish is for %d: with fewer, the accounts would fill a backend beyond %d%%, or might overflow it. "+
			"Raise spec.backend.storeMiB, or wait for accounts to expire", shards, p.wanted.Shards, RoomPercent)}
}

// canDropShards lets a cluster out of a size that it could never start at. The unwanted shards hold
// nothing, and nothing can reach them, because rounds fail while a shard has no copy.
func (p planner) canDropShards() bool {
	copies, down := p.current.Copies, false
	for shard := range p.current.Shards {
		down = down || !slices.ContainsFunc(p.copies(shard, copies), func(b Backend) bool { return b.Holding })
	}
	return down && p.failing(p.wanted.Shards, p.current.Shards, copies, Backend.empty) == nil
}

func (p planner) canResizeCopies() bool {
	return p.wanted.Copies > p.current.Copies && !p.hasLeftovers() || p.wanted.Copies < p.current.Copies && p.canDropCopies()
}

func (p planner) canDropCopies() bool {
	for shard := range p.current.AllShards() {
		copies := p.copies(shard, p.current.Copies)
		staying, leaving := copies[:p.wanted.Copies], copies[p.wanted.Copies:]
		if !slices.ContainsFunc(staying, p.inStep) && slices.ContainsFunc(leaving, func(b Backend) bool { return b.Holding }) {
			return false
		}
	}
	return true
}

// hasLeftovers finds pods that a layout has dropped. They must not come back with what they hold.
func (p planner) hasLeftovers() bool {
	shards, copies := p.Extent()
	return shards > p.current.AllShards() || copies > p.current.Copies
}

func (p planner) plain(shards int32) v1alpha1.Layout {
	return v1alpha1.Layout{Shards: shards, Copies: p.current.Copies, DirectoryCopies: p.current.DirectoryCopies}
}

func (p planner) moving(stage v1alpha1.Stage, shards int32) v1alpha1.Layout {
	layout := p.plain(p.current.Shards)
	layout.Move = &v1alpha1.Move{Stage: stage, Shards: shards}
	return layout
}

// adopt is the only source of a changed layout, and so gives each a new epoch.
func (p planner) adopt(layout v1alpha1.Layout) Plan {
	layout.Epoch = max(p.current.Epoch, p.HighestEpoch) + 1
	p.current = layout
	return p.wait("every entry to take layout %d", layout.Epoch)
}

func (p planner) wait(format string, args ...any) Plan {
	plan := Plan{Layout: p.current, Reason: v1alpha1.ReasonWaitingForNodes, Message: "waiting for " + fmt.Sprintf(format, args...)}
	if move := p.current.Move; move != nil {
		from, to := p.current.Shards, p.current.AllShards()
		if move.Stage == v1alpha1.StageDraining {
			from, to = to, from
		}
		plan.Reason, plan.Progress = string(move.Stage), fmt.Sprintf("%s %d->%d", move.Stage, from, to)
		plan.Message = fmt.Sprintf("going from %d to %d shards: %s", from, to, plan.Message)
	}
	return plan
}

func (p planner) waitFor(late []Place, shards int32, task string) Plan {
	plan, all := p.wait("%s to %s", late[0], task), int(shards*p.current.Copies)
	plan.Progress += fmt.Sprintf(" (%d/%d)", all-len(late), all)
	return plan
}

// noRoom says that waiting will not help.
func (p Plan) noRoom(format string, args ...any) Plan {
	p.Reason, p.Message = v1alpha1.ReasonNoRoomForAccounts, fmt.Sprintf(format, args...)
	return p
}
