//! Takes mailboxes and rings from one backend, over one link.
//!
//! Mailboxes come twice. The first pass gives each a carrier here, so that it gets its
//! notifications from then on; the second brings those that it missed until then. Rings come once,
//! since a write creates its account wherever it arrives.

use pingpong_protocol::{Lane, Lanes, MailboxId};
use pingpong_replication::{Ask, Gift, Homes, PageRequest};

use super::{holdings::Holdings, progress::Bookmark};
use crate::{LinkError, Patience};

/// What to take.
pub(super) struct Order {
    /// The accounts that live on this shard among these homes; all of them if there are no homes.
    pub(super) accounts: (u32, Homes),
    pub(super) mailboxes: bool,
    pub(super) rings: bool,
    /// Wait for room, and do not finish without some account. Otherwise the giver could let go of it.
    pub(super) must_fit: bool,
}

/// What all pulls have brought.
#[derive(Default)]
pub(super) struct Receipts {
    pub(super) bytes: u64,
    pub(super) mailboxes_left_out: u64,
}

pub(super) struct Pull {
    order: Order,
    step: Step,
}

#[derive(Clone, Copy)]
enum Step {
    FirstPass(Page),
    /// Until every exchange that came here before the first pass ended is over.
    Waiting(Bookmark),
    /// Until the giver, told of those, has said whether it is still current.
    Confirming,
    SecondPass(Page),
    Rings(Page),
    /// Until this round, and then from the start.
    NoRoom(u64),
    Done,
}

/// Where a page starts.
#[derive(Clone, Copy)]
struct Page {
    lane: Lane,
    from: MailboxId,
    position: u32,
}

impl Page {
    fn first(lane: Lane) -> Self {
        Self {
            lane,
            from: MailboxId::from_bytes([0; 16]),
            position: 0,
        }
    }

    /// The page that the giver has named, or else the first of the next lane.
    fn next(self, named: Option<(MailboxId, u32)>, lanes: &Lanes) -> Option<Self> {
        match (named, self.lane) {
            (Some((from, position)), lane) => Some(Self {
                lane,
                from,
                position,
            }),
            (None, Lane::Text) => lanes.files.map(|_| Self::first(Lane::Files)),
            (None, Lane::Files) => None,
        }
    }
}

impl Pull {
    pub(super) fn new(order: Order) -> Self {
        let step = match order.mailboxes {
            true => Step::FirstPass(Page::first(Lane::Text)),
            false => Step::Rings(Page::first(Lane::Text)),
        };
        Self { order, step }
    }

    pub(super) fn is_done(&self) -> bool {
        matches!(self.step, Step::Done)
    }

    /// `None` if it is done, or needs the giver's next report.
    pub(super) fn next_ask(&self, holdings: &Holdings) -> Option<Ask> {
        let (home, homes) = self.order.accounts.clone();
        let request = |Page { lane, from, .. }| PageRequest {
            lane,
            from,
            home,
            homes,
        };
        match self.step {
            Step::FirstPass(page) | Step::SecondPass(page) => Some(Ask::Mailboxes(request(page))),
            Step::Confirming => Some(Ask::Report(holdings.milestones())),
            Step::Rings(page) => Some(Ask::Rings(request(page), page.position)),
            Step::Waiting(_) | Step::NoRoom(_) | Step::Done => None,
        }
    }

    /// Leaks: which mailboxes and rings come.
    pub(super) fn take(
        &mut self,
        gift: &Gift,
        holdings: &mut Holdings,
        receipts: &mut Receipts,
    ) -> Result<(), LinkError> {
        let start = Page::first(Lane::Text);
        self.step = match (self.step, gift) {
            (
                Step::FirstPass(asked) | Step::SecondPass(asked),
                Gift::Mailboxes(lane, page, milestones),
            ) if asked.lane == *lane => {
                holdings.learn(milestones);
                let now = holdings.now();
                let left_out = holdings.accounts.import(*lane, page, now);
                receipts.bytes += size_of_val(page.words.as_slice()) as u64;
                receipts.mailboxes_left_out += left_out as u64;
                match (
                    self.step,
                    asked.next(page.next.map(|id| (id, 0)), &holdings.lanes),
                ) {
                    _ if left_out > 0 && self.order.must_fit => {
                        Step::NoRoom(holdings.round + Patience::NODE.rounds(&holdings.parameters))
                    }
                    (Step::FirstPass(_), Some(next)) => Step::FirstPass(next),
                    (Step::FirstPass(_), None) => Step::Waiting(holdings.progress.bookmark()),
                    (_, Some(next)) => Step::SecondPass(next),
                    (_, None) if self.order.rings => Step::Rings(start),
                    (_, None) => Step::Done,
                }
            }
            (Step::Waiting(since), Gift::Report(report)) => {
                let entries = [report.hears.clone(), holdings.progress.hears()].concat();
                match holdings.progress.has_heard_since(since, &entries) {
                    true => Step::Confirming,
                    false => Step::Waiting(since),
                }
            }
            (Step::Confirming, Gift::Report(_)) => Step::SecondPass(start),
            (Step::Rings(asked), Gift::Rings(lane, page)) if asked.lane == *lane => {
                holdings.accounts.lanes[*lane].store.import(page);
                receipts.bytes += size_of_val(page.words.as_slice()) as u64;
                (asked.next(page.next, &holdings.lanes)).map_or(Step::Done, Step::Rings)
            }
            (Step::NoRoom(until), Gift::Report(_)) if holdings.round < until => self.step,
            (Step::NoRoom(_), Gift::Report(_)) => Step::FirstPass(start),
            _ => return Err(LinkError::OutOfTurn),
        };
        Ok(())
    }
}

#[cfg(test)]
mod tests;
