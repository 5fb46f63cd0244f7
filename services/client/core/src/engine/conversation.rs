//! Two friends' reliable, ordered exchange.

mod receiving;
mod sending;
mod upkeep;

use std::{collections::BTreeMap, ops::Range};

use pingpong_protocol::{Lane, MailboxId, Place, Token};
use serde::{Deserialize, Serialize};

pub(super) use self::receiving::Heard;
use self::receiving::Misses;
pub(crate) use self::upkeep::Obstacles;
use super::{
    Content, Context, FilePosition, Fragment, IncomingFile, OutboxId, Outgoing, OutgoingFile,
    PairKey, Rings,
    acks::Acks,
    cell::FileAck,
    files::{IncomingFiles, OutgoingFiles},
    introduction::Hello,
    key_schedule::KeySchedule,
    peer::Peer,
    ratchet::Ratchet,
    reassembly::Reassembly,
    send_window::SendWindow,
    slots::{ReadSlots, WriteSlots},
};
use crate::payload::{FILE_DECLINED, FILE_POSTPONED};

/// A field with a default is one that a record of schema 1 lacks.
#[derive(Serialize, Deserialize)]
pub(super) struct Conversation {
    ratchet: Ratchet,
    pub(super) reading: ReadSlots,
    writing: Writing,
    #[serde(rename = "outbox")]
    window: SendWindow,
    reassembly: Reassembly,
    /// Set from a miss until the next hit.
    misses: Option<Misses>,
    #[serde(default)]
    acks: Acks,
    #[serde(default)]
    peer: Peer,
    #[serde(default)]
    outgoing_files: OutgoingFiles,
    #[serde(default)]
    incoming_files: IncomingFiles,
    /// The sequence number after our newest refusal of a file, for good or for now.
    #[serde(default)]
    declined_below: u32,
    /// The fragments of our first card. They are no message of the user's, so they take none of the share.
    #[serde(default)]
    greeting: Range<u32>,
    #[serde(default)]
    obstacles: Obstacles,
    /// An acknowledgement of files, with the text slots read, that waits for such a refusal.
    #[serde(skip)]
    early_file_ack: Option<(FileAck, u32)>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Writing {
    /// The invitee knows its keys, but has no token until the answer comes.
    AwaitingAnswer(KeySchedule),
    Open(WriteSlots),
}

/// The parts of a conversation that are rows of their own on disk.
pub(crate) struct Restored {
    pub(crate) outgoing_fragments: BTreeMap<u32, Outgoing>,
    pub(crate) incoming_fragments: BTreeMap<u32, Fragment>,
    pub(crate) incoming_files: Vec<IncomingFile>,
    pub(crate) incoming_chunks: BTreeMap<FilePosition, Vec<u8>>,
}

impl Conversation {
    pub(super) fn as_invitee(ratchet: Ratchet, pair_key: &PairKey, place: Place) -> Self {
        let reading = ReadSlots::new(KeySchedule::from_inviter(pair_key), place);
        let writing = Writing::AwaitingAnswer(KeySchedule::from_invitee(pair_key));
        Self::new(ratchet, reading, writing)
    }

    /// Starts with the answer, which hands `ours` to whoever sent `hello`.
    pub(super) fn as_inviter(
        hello: Hello,
        ours: &Token,
        context: &mut Context<'_>,
    ) -> Option<Self> {
        let reading = ReadSlots::new(KeySchedule::from_invitee(&hello.pair_key), ours.place);
        let writing = WriteSlots::new(KeySchedule::from_inviter(&hello.pair_key), hello.token, 0);
        let mut conversation = Self::new(hello.ratchet, reading, Writing::Open(writing));
        conversation.peer.has_file_lane = hello.has_file_lane;
        conversation
            .queue(None, &Content::answer(ours), context)
            .then_some(conversation)
    }

    fn new(ratchet: Ratchet, reading: ReadSlots, writing: Writing) -> Self {
        Self {
            ratchet,
            reading,
            writing,
            window: SendWindow::default(),
            reassembly: Reassembly::default(),
            misses: None,
            acks: Acks::default(),
            peer: Peer::default(),
            outgoing_files: OutgoingFiles::default(),
            incoming_files: IncomingFiles::default(),
            declined_below: 0,
            greeting: 0..0,
            obstacles: Obstacles::default(),
            early_file_ack: None,
        }
    }

    pub(super) fn restore(&mut self, rows: Restored) {
        self.window.restore(rows.outgoing_fragments);
        self.reassembly.restore(rows.incoming_fragments);
        (self.incoming_files).restore(rows.incoming_files, rows.incoming_chunks);
        self.acks.recover();
        if self.reading.recover() {
            self.acks.owe_all();
        }
    }

    pub(super) fn id(&self) -> String {
        self.ratchet.id()
    }

    pub(super) fn is_open(&self) -> bool {
        self.slots().is_some()
    }

    /// The friend's account, once they have given us a token.
    pub(super) fn friend(&self) -> Option<MailboxId> {
        self.slots().map(WriteSlots::recipient)
    }

    /// Whether the friend has acknowledged anything.
    pub(super) fn is_confirmed(&self) -> bool {
        self.window.oldest() > 0
    }

    /// False while they have not answered the invitation.
    pub(super) fn friend_lacks_file_lane(&self) -> bool {
        self.is_open() && !self.peer.has_file_lane
    }

    /// Whether nothing is left to write, read or wait for.
    pub(super) fn is_idle(&self, rings: &Rings) -> bool {
        let owes = self.acks.is_owed()
            || self.has_news(rings)
            || self.misses.as_ref().is_some_and(Misses::is_unreported);
        let is_drained = |(lane, _)| self.reading.unread(lane) == 0;
        !owes && !self.has_unacknowledged() && rings.lanes().iter().all(is_drained)
    }

    /// Encrypts and cuts a message. False if it has to wait.
    pub(super) fn queue(
        &mut self,
        id: Option<OutboxId>,
        content: &Content,
        context: &mut Context<'_>,
    ) -> bool {
        if !self.is_open() {
            return false;
        }
        let Some(ciphertext) = self.ratchet.encrypt(&content.encode()) else {
            return false;
        };
        let first = self.window.next_sequence();
        self.window.push(id, &ciphertext, context);
        if content.kind == Content::PERSON && self.greeting.is_empty() {
            self.greeting = first..self.window.next_sequence();
        }
        self.peer.is_resting = false;
        if matches!(content.kind, FILE_DECLINED | FILE_POSTPONED) {
            self.declined_below = self.window.next_sequence();
        }
        true
    }

    pub(super) fn queue_file(&mut self, file: OutgoingFile) {
        self.outgoing_files.push(file);
    }

    pub(super) fn outgoing_file_ids(&self) -> impl Iterator<Item = OutboxId> {
        self.outgoing_files.outbox_ids()
    }

    /// Drops the outgoing files that are cancelled.
    pub(super) fn keep_outgoing_files(&mut self, keep: impl Fn(OutboxId) -> bool) {
        self.outgoing_files.retain(keep);
    }

    /// Drops the incoming files that are cancelled.
    pub(super) fn keep_incoming_files(
        &mut self,
        keep: impl Fn(u32) -> bool,
        context: &mut Context<'_>,
    ) {
        if self.incoming_files.retain(keep, context) {
            self.acks.owe_files();
            context.touch();
        }
    }

    fn slots(&self) -> Option<&WriteSlots> {
        match &self.writing {
            Writing::Open(slots) => Some(slots),
            Writing::AwaitingAnswer(_) => None,
        }
    }

    fn slots_mut(&mut self) -> Option<&mut WriteSlots> {
        match &mut self.writing {
            Writing::Open(slots) => Some(slots),
            Writing::AwaitingAnswer(_) => None,
        }
    }

    fn has_unacknowledged(&self) -> bool {
        !self.window.is_empty() || !self.outgoing_files.is_empty()
    }

    /// Whether the friend should hear from us, though nothing has arrived.
    fn has_news(&self, rings: &Rings) -> bool {
        self.is_open()
            && (self.peer.needs_ping || self.peer.was_told_of_file_lane != rings.has_file_lane())
    }

    /// The lane that files take.
    fn file_lane(&self, rings: &Rings) -> Lane {
        match rings.has_file_lane() && self.peer.has_file_lane {
            true => Lane::Files,
            false => Lane::Text,
        }
    }
}

#[cfg(test)]
mod tests {
    use pingpong_protocol::{MailboxKey, Parameters, PerLane};

    use super::*;
    use crate::engine::{Clock, Journal, Placement, TokenIssuer, introduction::PendingInvitation};

    /// Runs `test` on an inviter whose answer is due, with a retention of 72 hours.
    fn with_conversation(test: impl FnOnce(&mut Conversation, &mut Context<'_>)) {
        let issuer = TokenIssuer::new(&[1; 32].into(), MailboxKey([2; 32]));
        let places = [0, 1].map(|index| Place {
            index,
            generation: 0,
        });
        let (ratchet, _) =
            Ratchet::start(&PendingInvitation::new(&issuer, "test", places).1, b"").unwrap();
        let clock = Clock {
            now_ms: 0,
            round_ms: 1000,
            retention_ms: 72 * 3_600_000,
        };
        let context = &mut Context {
            friend: 1,
            clock,
            rings: &mut Rings::new(Parameters::new("test").lanes()),
            journal: &mut Journal::default(),
        };
        let token = issuer.token(places[0]);
        let hello = Hello {
            ratchet,
            token,
            pair_key: [3; 32].into(),
            has_file_lane: true,
        };
        test(
            &mut Conversation::as_inviter(hello, &token, context).unwrap(),
            context,
        );
    }

    #[test]
    fn pins_lapse_by_the_retention_of_the_absence_though_it_has_been_raised_since() {
        for (days_away, pins) in [(2, 1), (10, 0)] {
            with_conversation(|conversation, context| {
                conversation.expire(context);
                let ticket = conversation.next_text(context).unwrap().ticket;
                let (position, counter) = (0, 1);
                assert!(conversation.written(
                    ticket,
                    Some(Placement { position, counter }),
                    context
                ));
                context.clock.now_ms = days_away * 86_400_000;
                context.clock.retention_ms = 30 * 86_400_000;
                conversation.expire(context);
                assert_eq!(conversation.data_pins().count(), pins);
            });
        }
    }

    #[test]
    fn endless_empty_slots_cost_only_a_few_writes() {
        with_conversation(|conversation, context| {
            let mut writes = 0;
            for second in 1..=3600 {
                context.clock.now_ms = u64::from(second) * 1000;
                conversation.reading.hear(&PerLane::text_only(vec![second]));
                let (slot, _) = conversation.reading.issue(Lane::Text).unwrap();
                conversation.read(Lane::Text, slot, &[0; 256], context);
                if let Some(write) = conversation.next_text(context) {
                    let placement = Placement {
                        position: 4 * writes,
                        counter: second,
                    };
                    conversation.written(write.ticket, Some(placement), context);
                    writes += 1;
                }
            }
            assert!((5..20).contains(&writes), "{writes} writes in an hour");
        });
    }
}
