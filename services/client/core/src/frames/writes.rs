//! The real writes of one lane that wait for a frame, and the ring positions that are held.

use std::collections::{BTreeSet, VecDeque};

use pingpong_protocol::{Lane, LaneSizes};

use super::{FrameEvent, Placement, StagedWrite, WAIT_FRAMES, WriteTicket, is_pinnable};

pub(crate) struct WriteQueue {
    lane: Lane,
    pub(crate) staged: VecDeque<StagedWrite>,
    /// Nothing new is written to these. Each is pinned, or the engine has yet to say that it is not.
    pub(crate) held: BTreeSet<u32>,
}

impl WriteQueue {
    pub(crate) fn new(lane: Lane) -> Self {
        Self {
            lane,
            staged: VecDeque::new(),
            held: BTreeSet::new(),
        }
    }

    /// Gives back the writes that were sealed for cells of another size, or have missed the last free
    /// position before a stretch of held ones. The engine may then find them another lane.
    pub(crate) fn drop_hopeless(
        &mut self,
        next: u32,
        sizes: &LaneSizes,
        out: &mut Vec<FrameEvent>,
    ) {
        let mut ahead = (0..(1 + WAIT_FRAMES) * sizes.writes).map(|n| next + n);
        let is_blocked = ahead.all(|at| self.held.contains(&(at % sizes.ring_cells)));
        let fits = |it: &StagedWrite| it.write.cell.len() == sizes.cell_bytes as usize;
        while (self.staged.front()).is_some_and(|it| is_blocked || !fits(it))
            && let Some(hopeless) = self.staged.pop_front()
        {
            out.push(FrameEvent::Written(hopeless.ticket, None));
        }
    }

    /// The oldest write, if it should go to `position`, which is then held. None overtakes another,
    /// since slots are announced in order.
    pub(crate) fn place(&mut self, position: u32, sizes: &LaneSizes) -> Option<StagedWrite> {
        let can_pin = |at: u32| is_pinnable(self.lane, at) && !self.held.contains(&at);
        let mut ahead = (1..=WAIT_FRAMES * sizes.writes).map(|n| (position + n) % sizes.ring_cells);
        let waits = self.staged.front()?.wants_pin && !can_pin(position) && ahead.any(can_pin);
        if waits || !self.held.insert(position) {
            return None;
        }
        self.staged.pop_front()
    }

    /// A write that was placed is not known to be stored.
    pub(crate) fn unstored(&mut self, ticket: WriteTicket, placement: Placement) -> FrameEvent {
        self.held.remove(&placement.position);
        FrameEvent::Written(ticket, None)
    }
}
