//! One lane of the frame scheduler: the work that waits for a frame, and the ring positions that are held.

use std::collections::{BTreeSet, VecDeque};

use pingpong_protocol::{Lane, LaneReply, LaneSizes, Notification, Read, Write};

use super::reads::{Reads, SentRead};
use crate::frames::{
    FrameEvent, Placement, StagedWrite, Taken, WAIT_FRAMES, WriteTicket, is_pinnable,
};

pub(super) struct Queue {
    lane: Lane,
    pub(super) writes: VecDeque<StagedWrite>,
    pub(super) reads: Reads,
    pub(super) renotification: Option<(WriteTicket, Notification)>,
    /// Nothing is written to these. Each is pinned, or the engine has yet to say that it is not.
    pub(super) held: BTreeSet<u32>,
}

/// What a frame is to hold in one lane.
pub(super) struct Order {
    pub(super) sizes: LaneSizes,
    /// Where its first write goes.
    pub(super) position: u32,
    pub(super) counter: u32,
    pub(super) reads: usize,
    /// The catch-up reads that are left for this lane's later frames.
    pub(super) catch_up_left: u32,
    pub(super) allows_real_writes: bool,
}

/// One lane of a frame.
pub(super) struct Filled {
    pub(super) writes: Vec<(Option<Write>, Option<Notification>)>,
    pub(super) reads: Vec<Read>,
    pub(super) taken: Taken,
    pub(super) sent: Sent,
}

/// What is remembered of it until its reply.
pub(super) struct Sent {
    writes: Vec<SentWrite>,
    reads: Vec<SentRead>,
}

enum SentWrite {
    Real(WriteTicket, Placement),
    /// Perhaps with a repeated notification.
    Dummy(Option<WriteTicket>),
}

impl Queue {
    pub(super) fn new(lane: Lane, reads: Reads) -> Self {
        Self {
            lane,
            writes: VecDeque::new(),
            reads,
            renotification: None,
            held: BTreeSet::new(),
        }
    }

    pub(super) fn fill(&mut self, order: &Order, events: &mut Vec<FrameEvent>) -> Filled {
        let staged_writes = self.writes.len();
        let sizes = &order.sizes;
        while (self.writes.front()).is_some_and(|it| self.is_hopeless(it, order))
            && let Some(hopeless) = self.writes.pop_front()
        {
            events.push(FrameEvent::Written(hopeless.ticket, None));
        }

        let (mut writes, mut placed) = (Vec::new(), Vec::new());
        for step in 0..sizes.writes {
            let placement = Placement {
                position: (order.position + step) % sizes.ring_cells,
                counter: order.counter,
            };
            let real = (order.allows_real_writes).then(|| self.place(placement.position, sizes));
            match real.flatten() {
                Some(real) => {
                    placed.push(SentWrite::Real(real.ticket, placement));
                    writes.push((Some(real.write), Some(real.notification)));
                }
                None => {
                    let (ticket, renotification) = self.renotification.take().unzip();
                    placed.push(SentWrite::Dummy(ticket));
                    writes.push((None, renotification));
                }
            }
        }

        let reads = self.reads.take(order.reads);
        Filled {
            writes,
            reads: reads.iter().map(|it| it.read).collect(),
            taken: Taken {
                writes: staged_writes - self.writes.len(),
                reads: self.reads.progress(sizes.reads, order.catch_up_left),
                next_position: (order.position + sizes.writes) % sizes.ring_cells,
            },
            sent: Sent {
                writes: placed,
                reads,
            },
        }
    }

    pub(super) fn answered(
        &mut self,
        sent: Sent,
        reply: &LaneReply<'_>,
        events: &mut Vec<FrameEvent>,
    ) {
        for (write, bit) in sent.writes.into_iter().zip(0..) {
            let notified = |ticket| FrameEvent::Notified(ticket, reply.announced >> bit & 1 == 1);
            match write {
                SentWrite::Real(ticket, placement) if reply.stored >> bit & 1 == 1 => {
                    events.extend([
                        FrameEvent::Written(ticket, Some(placement)),
                        notified(ticket),
                    ]);
                }
                SentWrite::Real(..) => self.unstored(&write, events),
                SentWrite::Dummy(renotification) => events.extend(renotification.map(notified)),
            }
        }
        self.reads.answered(sent.reads, reply.cells, events);
    }

    /// No reply will come.
    pub(super) fn give_up_on(&mut self, sent: Sent, events: &mut Vec<FrameEvent>) {
        (sent.writes.iter()).for_each(|write| self.unstored(write, events));
        self.reads.give_up_on(sent.reads);
    }

    /// Whether a write was sealed for cells of another size, or has missed the last free position
    /// before a stretch of held ones. The engine may then find it another lane.
    fn is_hopeless(&self, staged: &StagedWrite, order: &Order) -> bool {
        let sizes = &order.sizes;
        let mut ahead = (0..(1 + WAIT_FRAMES) * sizes.writes).map(|n| order.position + n);
        staged.write.cell.len() != sizes.cell_bytes as usize
            || ahead.all(|at| self.held.contains(&(at % sizes.ring_cells)))
    }

    /// The oldest write, if it should go to `position`. None overtakes another, since slots are
    /// announced in order.
    fn place(&mut self, position: u32, sizes: &LaneSizes) -> Option<StagedWrite> {
        let can_pin = |at: u32| is_pinnable(self.lane, at) && !self.held.contains(&at);
        let mut ahead = (1..=WAIT_FRAMES * sizes.writes).map(|n| (position + n) % sizes.ring_cells);
        let waits = self.writes.front()?.wants_pin && !can_pin(position) && ahead.any(can_pin);
        if waits || !self.held.insert(position) {
            return None;
        }
        self.writes.pop_front()
    }

    fn unstored(&mut self, write: &SentWrite, events: &mut Vec<FrameEvent>) {
        if let &SentWrite::Real(ticket, placement) = write {
            self.held.remove(&placement.position);
            events.push(FrameEvent::Written(ticket, None));
        }
    }
}
