//! When to acknowledge, and the spare position that keeps the newest acknowledgement.

use pingpong_protocol::Lane;
use serde::{Deserialize, Serialize};

use super::{Clock, Context, Placement};

/// While more is coming, acknowledgements are at most this far apart. Each costs a write and a read.
pub(super) const INTERVAL_ROUNDS: u64 = 16;
/// A stream that has brought nothing for this long has paused.
const PAUSE_ROUNDS: u64 = 3;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Acks {
    /// Any cell with a fragment in it pays this debt.
    owes_texts: bool,
    /// Only a cell that is all acknowledgement has room for files and for the file lane.
    owes_files: bool,
    /// We want the friend to acknowledge.
    owes_ping: bool,
    /// Two friends who are never online together learn from this cell what has arrived.
    spare: Option<Spare>,
    /// The newest acknowledgement has no pin, so it goes again when a position is free.
    wants_spare: bool,
    /// Handed to the frame scheduler, with no result yet.
    unsettled: u32,
    #[serde(skip)]
    sent_ms: Option<u64>,
    #[serde(skip)]
    arrival_ms: Option<u64>,
    /// Cells read since the last acknowledgement.
    #[serde(skip)]
    arrivals: usize,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Spare {
    placement: Placement,
    slot: u32,
    at_ms: u64,
}

impl Acks {
    pub(super) fn is_owed(&self) -> bool {
        self.owes_texts || self.owes_files || self.owes_ping
    }

    pub(super) fn owe_texts(&mut self) {
        self.owes_texts = true;
    }

    pub(super) fn owe_files(&mut self) {
        self.owes_files = true;
    }

    pub(super) fn owe_all(&mut self) {
        (self.owes_texts, self.owes_files) = (true, true);
    }

    pub(super) fn owe_ping(&mut self) {
        self.owes_ping = true;
    }

    pub(super) fn count_arrival(&mut self, clock: Clock) {
        self.arrivals += 1;
        self.arrival_ms = Some(clock.now_ms);
    }

    pub(super) fn is_flowing(&self, clock: Clock) -> bool {
        clock.is_within(self.arrival_ms, PAUSE_ROUNDS)
    }

    /// Whether an acknowledgement must go ahead of our own fragments.
    pub(super) fn is_urgent(&self, context: &Context<'_>) -> bool {
        self.owes_ping || (self.owes_files && self.is_overdue(context))
    }

    /// Whether one should go, given in which streams more is coming.
    pub(super) fn is_due(&self, more_texts: bool, more_files: bool, context: &Context<'_>) -> bool {
        (self.owes_texts && (!more_texts || self.is_overdue(context)))
            || (self.owes_files && !more_files)
    }

    pub(super) fn wants_spare(&self) -> bool {
        self.wants_spare
    }

    /// A whole acknowledgement is leaving. Returns whether it is a ping.
    pub(super) fn take_all(&mut self, clock: Clock) -> bool {
        (self.owes_files, self.wants_spare) = (false, false);
        self.unsettled += 1;
        self.take_texts(clock);
        std::mem::take(&mut self.owes_ping)
    }

    /// A fragment is leaving, with the acknowledgement of texts.
    pub(super) fn take_texts(&mut self, clock: Clock) {
        self.owes_texts = false;
        if !self.owes_files {
            (self.sent_ms, self.arrivals) = (Some(clock.now_ms), 0);
        }
    }

    /// One has had its result.
    pub(super) fn settle(&mut self) {
        self.unsettled = self.unsettled.saturating_sub(1);
    }

    /// Owes again what was on its way when the last run ended.
    pub(super) fn recover(&mut self) {
        if std::mem::take(&mut self.unsettled) > 0 {
            self.owe_all();
        }
    }

    /// An acknowledgement has been stored. Returns whether it keeps its position.
    pub(super) fn stored(
        &mut self,
        slot: u32,
        placement: Placement,
        wants_spare: bool,
        clock: Clock,
    ) -> bool {
        let is_pinnable = placement.is_pinnable(Lane::Text);
        self.wants_spare = wants_spare && !is_pinnable;
        if is_pinnable {
            self.spare = Some(Spare {
                placement,
                slot,
                at_ms: clock.now_ms,
            });
        }
        is_pinnable
    }

    pub(super) fn spare(&self) -> Option<Placement> {
        self.spare.map(|spare| spare.placement)
    }

    /// Its position and its slot.
    pub(super) fn spare_slot(&self) -> Option<(u32, u32)> {
        self.spare
            .map(|spare| (spare.placement.position, spare.slot))
    }

    pub(super) fn lose_spare(&mut self) {
        self.wants_spare |= self.spare.take().is_some();
    }

    /// The friend has read as far as `slot`.
    pub(super) fn was_read(&mut self, slot: u32) {
        self.spare.take_if(|spare| spare.slot <= slot);
    }

    /// Gives up a spare position after the retention. True if there was one.
    pub(super) fn lapse(&mut self, clock: Clock) -> bool {
        let lapsed = |spare: &mut Spare| clock.is_past_retention(spare.at_ms);
        self.spare.take_if(lapsed).is_some()
    }

    /// The first cell after a quiet spell is answered at once, which tells its sender that we are
    /// here. After that, often enough that the sender's share never fills.
    fn is_overdue(&self, context: &Context<'_>) -> bool {
        !context.clock.is_within(self.sent_ms, INTERVAL_ROUNDS)
            || self.arrivals >= context.rings.share() / 4
    }
}
