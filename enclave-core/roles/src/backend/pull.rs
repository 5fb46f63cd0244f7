//! One transfer of mailboxes and rings from one source, over one link.
//!
//! Mailboxes are fetched twice. The first pass creates each one here, so that it gets its
//! notifications from then on. The second brings the notifications that it missed until then. Rings
//! are fetched once, since a write creates its account wherever it arrives.

use pingpong_protocol::{Lane, Lanes, MailboxId};
use pingpong_replication::{HomeShards, PageRequest, TransferRequest, TransferResponse};

use super::{progress::BatchCount, state::ShardState};
use crate::{LinkError, Timeout};

/// What to take.
pub(super) struct Order {
    /// The accounts that live on this shard among these homes; all of them if there are no homes.
    pub(super) accounts: (u32, HomeShards),
    pub(super) mailboxes: bool,
    pub(super) rings: bool,
    /// Wait for room, and never finish with an account left out, since the source may then delete
    /// it.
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
    Waiting(BatchCount),
    /// Until the source has learnt the watermarks of those exchanges, and said whether it is still
    /// current.
    Confirming,
    SecondPass(Page),
    Rings(Page),
    /// There was no room. The transfer starts again in this round.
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

    /// The page that the source has named, or else the first of the next lane.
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

    /// `None` if it is done, or waits for the source's next status.
    pub(super) fn next_request(&self, state: &ShardState) -> Option<TransferRequest> {
        let (home, homes) = self.order.accounts.clone();
        let request = |Page { lane, from, .. }| PageRequest {
            lane,
            from,
            home,
            homes,
        };
        match self.step {
            Step::FirstPass(page) | Step::SecondPass(page) => {
                Some(TransferRequest::Mailboxes(request(page)))
            }
            Step::Confirming => Some(TransferRequest::Status(state.watermarks())),
            Step::Rings(page) => Some(TransferRequest::Rings(request(page), page.position)),
            Step::Waiting(_) | Step::NoRoom(_) | Step::Done => None,
        }
    }

    /// Leaks: which mailboxes and rings come.
    pub(super) fn take(
        &mut self,
        response: &TransferResponse,
        state: &mut ShardState,
        receipts: &mut Receipts,
    ) -> Result<(), LinkError> {
        let start = Page::first(Lane::Text);
        self.step = match (self.step, response) {
            (
                Step::FirstPass(asked) | Step::SecondPass(asked),
                TransferResponse::Mailboxes(lane, page, watermarks),
            ) if asked.lane == *lane => {
                state.learn(watermarks);
                let now = state.now();
                let left_out = state.accounts.import(*lane, page, now);
                receipts.bytes += size_of_val(page.words.as_slice()) as u64;
                receipts.mailboxes_left_out += left_out as u64;
                match (
                    self.step,
                    asked.next(page.next.map(|id| (id, 0)), &state.lanes),
                ) {
                    _ if left_out > 0 && self.order.must_fit => {
                        Step::NoRoom(state.round + Timeout::NODE.rounds(&state.parameters))
                    }
                    (Step::FirstPass(_), Some(next)) => Step::FirstPass(next),
                    (Step::FirstPass(_), None) => Step::Waiting(state.progress.batch_count()),
                    (_, Some(next)) => Step::SecondPass(next),
                    (_, None) if self.order.rings => Step::Rings(start),
                    (_, None) => Step::Done,
                }
            }
            (Step::Waiting(since), TransferResponse::Status(status)) => {
                let entries = [status.entries.clone(), state.progress.entries()].concat();
                match state.progress.has_heard_since(since, &entries) {
                    true => Step::Confirming,
                    false => Step::Waiting(since),
                }
            }
            (Step::Confirming, TransferResponse::Status(_)) => Step::SecondPass(start),
            (Step::Rings(asked), TransferResponse::Rings(lane, page)) if asked.lane == *lane => {
                state.accounts.lanes[*lane].store.import(page);
                receipts.bytes += size_of_val(page.words.as_slice()) as u64;
                (asked.next(page.next, &state.lanes)).map_or(Step::Done, Step::Rings)
            }
            (Step::NoRoom(until), TransferResponse::Status(_)) if state.round < until => self.step,
            (Step::NoRoom(_), TransferResponse::Status(_)) => Step::FirstPass(start),
            _ => return Err(LinkError::OutOfTurn),
        };
        Ok(())
    }
}

#[cfg(test)]
mod tests;
