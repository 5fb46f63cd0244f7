//! One lane of the frame scheduler: the work that waits for a frame.

use pingpong_protocol::{Lane, LaneReply, LaneSizes, Notification, Read, Write};

use super::reads::{Reads, SentRead};
use crate::frames::{FrameEvent, Placement, Taken, WriteQueue, WriteTicket};

pub(super) struct Queue {
    pub(super) writes: WriteQueue,
    pub(super) reads: Reads,
    pub(super) renotification: Option<(WriteTicket, Notification)>,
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
            writes: WriteQueue::new(lane),
            reads,
            renotification: None,
        }
    }

    pub(super) fn fill(&mut self, order: &Order, events: &mut Vec<FrameEvent>) -> Filled {
        let (staged_writes, sizes) = (self.writes.staged.len(), &order.sizes);
        self.writes.drop_hopeless(order.position, sizes, events);

        let (mut writes, mut placed) = (Vec::new(), Vec::new());
        for step in 0..sizes.writes {
            let placement = Placement {
                position: (order.position + step) % sizes.ring_cells,
                counter: order.counter,
            };
            let real =
                (order.allows_real_writes).then(|| self.writes.place(placement.position, sizes));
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
                writes: staged_writes - self.writes.staged.len(),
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

    fn unstored(&mut self, write: &SentWrite, events: &mut Vec<FrameEvent>) {
        if let &SentWrite::Real(ticket, placement) = write {
            events.push(self.writes.unstored(ticket, placement));
        }
    }
}
