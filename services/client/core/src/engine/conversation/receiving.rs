//! Makes sense of the cells that a friend has written.

use pingpong_protocol::{CellKey, Lane, PerLane, Reader, Token};
use serde::{Deserialize, Serialize};

use super::{Conversation, Writing};
use crate::{
    engine::{
        Change, Content, Context, Fragment, IncomingFile,
        backoff::Backoff,
        cell::{Ack, Cell},
        slots::WriteSlots,
    },
    payload::Payload,
};

const FIRST_MISS_REPORT_ROUNDS: u64 = 16;

/// Announcing empty slots costs a friend nothing, so a run of misses is reported on a backoff.
/// Otherwise one notification could take a write from us in every round.
#[derive(Serialize, Deserialize)]
pub(super) struct Misses {
    backoff: Backoff,
    unreported: bool,
}

impl Misses {
    pub(super) fn is_unreported(&self) -> bool {
        self.unreported
    }
}

/// What a read means for an invitation that is not answered yet.
#[derive(PartialEq, Eq)]
pub(in crate::engine) enum Heard {
    Nothing,
    FirstMiss,
    Refusal,
}

impl Conversation {
    /// Takes the friend's marks. One that rises `during` a session shows that they are online.
    pub(in crate::engine) fn hear(
        &mut self,
        mailboxes: &PerLane<Vec<u32>>,
        during: bool,
        context: &mut Context<'_>,
    ) {
        if self.reading.hear(mailboxes) {
            context.touch();
            if during {
                self.peer.seen_ms = Some(context.clock.now_ms);
            }
        }
    }

    pub(in crate::engine) fn next_read(&mut self, lane: Lane) -> Option<(u32, CellKey)> {
        let waits_for_offers =
            self.incoming_files.is_crowded() && self.reading.unread(Lane::Text) > 0;
        if lane == Lane::Files && waits_for_offers {
            return None;
        }
        self.reading.issue(lane)
    }

    pub(in crate::engine) fn read(
        &mut self,
        lane: Lane,
        slot: u32,
        cell: &[u8],
        context: &mut Context<'_>,
    ) -> Heard {
        let Some(content) = self.reading.settle(lane, slot, cell) else {
            return self.missed(context);
        };
        self.found();
        match Cell::decode(&content) {
            Ok(Cell::Ack {
                ack,
                files,
                is_ping,
            }) => {
                self.take_ack(ack, files.read, context);
                self.early_file_ack = (!self.window.is_out_of_step).then_some((files, ack.read));
                if is_ping {
                    self.acks.owe_all();
                }
            }
            Ok(Cell::Data {
                ack,
                sequence,
                fragment,
            }) => {
                self.take_ack(ack, 0, context);
                self.take_fragments(sequence, [fragment], context);
            }
            Ok(Cell::Run { first, fragments }) => {
                self.take_fragments(first, fragments, context);
                self.acks.owe_files();
            }
            Ok(Cell::Chunk { position, sealed }) => {
                self.incoming_files.insert(position, sealed, context);
                self.acks.count_arrival(context.clock);
                self.acks.owe_files();
            }
            Ok(Cell::Refusal) => return Heard::Refusal,
            Err(_) => {}
        }
        // An acknowledgement skips a declined file, which must not pass for delivered.
        let wanted = self.reassembly.wanted();
        let early = &mut self.early_file_ack;
        if let Some((files, read)) = early.take_if(|(files, _)| files.declined_below <= wanted) {
            self.outgoing_files.acknowledge(files, read, context);
        }
        Heard::Nothing
    }

    /// Owes an acknowledgement for a run of misses, if it is time for one.
    pub(super) fn report_misses(&mut self, context: &mut Context<'_>) {
        if let Some(misses) = &mut self.misses
            && misses.unreported
            && misses.backoff.fire(context.clock, FIRST_MISS_REPORT_ROUNDS)
        {
            misses.unreported = false;
            self.acks.owe_all();
            context.touch();
        }
    }

    /// The friend learns from our acknowledgement what to send again.
    fn missed(&mut self, context: &mut Context<'_>) -> Heard {
        if let Some(misses) = &mut self.misses {
            misses.unreported = true;
            return Heard::Nothing;
        }
        self.misses = Some(Misses {
            backoff: Backoff::starting(context.clock),
            unreported: false,
        });
        self.peer.is_resting = false;
        self.acks.owe_all();
        self.fast_retransmit(context);
        Heard::FirstMiss
    }

    /// The friend has written something.
    fn found(&mut self) {
        if self.misses.take().is_some_and(|misses| misses.unreported) {
            self.acks.owe_all();
        }
        self.peer.is_resting = false;
        self.window.cells.allow_probe();
        self.outgoing_files.cells.allow_probe();
    }

    fn take_ack(&mut self, ack: Ack, file_slots_read: u32, context: &mut Context<'_>) {
        self.window.acknowledge(ack, file_slots_read, context);
        if self.window.is_out_of_step {
            self.void(|_, _| true);
        }
        self.acks.was_read(ack.read);
        if let Some(slots) = self.slots_mut() {
            slots.was_read(Lane::Text, ack.read);
            slots.was_read(Lane::Files, file_slots_read);
        }
        (self.peer.has_file_lane, self.peer.is_behind) = (ack.has_file_lane, ack.is_behind);
        if !ack.has_file_lane {
            self.void(|lane, _| lane == Lane::Files);
        }
    }

    fn take_fragments(
        &mut self,
        first: u32,
        fragments: impl IntoIterator<Item = Fragment>,
        context: &mut Context<'_>,
    ) {
        for (sequence, fragment) in (first..u32::MAX).zip(fragments) {
            for message in self.reassembly.insert(sequence, fragment, context) {
                self.take_message(&message, context);
            }
        }
        self.acks.count_arrival(context.clock);
        self.acks.owe_texts();
        // What is missing may have gone by the file lane.
        if self.reassembly.has_gap() {
            self.acks.owe_files();
        }
    }

    fn take_message(&mut self, message: &[u8], context: &mut Context<'_>) {
        let content = Content::decode(&self.ratchet.decrypt(message).unwrap_or_default());
        if content.kind == Content::ANSWER {
            if let Writing::AwaitingAnswer(keys) = &self.writing
                && let Ok(token) = Token::decode(&mut Reader::new(&content.body))
            {
                self.writing = Writing::Open(WriteSlots::new(keys.clone(), token, 0));
            }
            return;
        }
        let Ok(Some((tag, Payload::Offer(offer)))) = Payload::decode(&content) else {
            return context.record(Change::Received(content));
        };
        if !self.incoming_files.may_offer(offer.number) {
            return context.record(Change::Received(Content::unreadable()));
        }
        let file = IncomingFile {
            tag,
            number: offer.number,
            key: offer.key,
            size: offer.size,
            received: 0,
        };
        // First, since the chunks that are held follow at once.
        context.record(Change::Received(content));
        self.incoming_files.offered(file, context);
        self.acks.owe_files();
    }
}
