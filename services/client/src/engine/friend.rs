//! Everything that a client keeps about one friend, at any stage of the friendship.

use std::collections::VecDeque;

use pingpong_protocol::{Lane, Notification, PerLane, Place, Read};
use serde::{Deserialize, Serialize};

use super::{
    Account, Change, Content, FriendId, Obstacles, OutgoingFile, Pin, Placement, ReadTicket,
    RingState, Rings, Rows, SendingId, StagedWrite, Store, Turn, WriteTicket,
    conversation::{Conversation, Heard},
    exchange::{Cargo, Source},
    introduction::{Door, Greeting},
    slots::ReadSlots,
};
use crate::{InvitationError, Standing, invitation::Invitation};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Friend {
    door: Option<Door>,
    greeting: Option<Greeting>,
    pub(super) conversation: Option<Conversation>,
    /// Messages that are not encrypted yet. They are rows of their own on disk.
    #[serde(skip)]
    pub(super) waiting: VecDeque<(SendingId, Content)>,
    /// Files for a conversation that has not begun. They too are rows of their own.
    #[serde(skip)]
    pub(super) waiting_files: Vec<OutgoingFile>,
    /// Deferred sendings may be waiting on disk.
    #[serde(skip)]
    pub(super) has_deferred: bool,
}

impl Friend {
    pub(crate) fn invited(
        account: &Account,
        cluster: &str,
        places: [Place; 2],
    ) -> (Self, Invitation) {
        let (door, invitation) = Door::new(account, cluster, places);
        (
            Self {
                door: Some(door),
                ..Self::default()
            },
            invitation,
        )
    }

    pub(crate) fn accepted(
        account: &Account,
        invitation: &Invitation,
        place: Place,
        pair_key: &[u8; 32],
    ) -> Result<Self, InvitationError> {
        let (greeting, conversation) = Greeting::new(invitation, account.token(place), pair_key)?;
        Ok(Self {
            greeting: Some(greeting),
            conversation: Some(conversation),
            ..Self::default()
        })
    }

    /// Completes a friend that was read from disk.
    pub(crate) fn restore(&mut self, rows: Rows) {
        if let Some(door) = &mut self.door {
            door.reading.recover();
        }
        if let Some(conversation) = &mut self.conversation {
            conversation.restore(rows);
        }
    }

    pub(crate) fn standing(&self) -> Standing {
        match (&self.conversation, &self.door) {
            (Some(conversation), _) if conversation.is_open() => Standing::Friend,
            (Some(_), _) => Standing::Accepted,
            (None, Some(_)) => Standing::Invited,
            (None, None) => Standing::Refused,
        }
    }

    /// Our invitation, until a hello has come for it.
    pub(crate) fn open_invitation(&self, account: &Account, cluster: &str) -> Option<Invitation> {
        let door = self.door.as_ref().filter(|_| self.conversation.is_none())?;
        door.invitation(account, cluster)
    }

    /// The same on both sides, once each has heard the other.
    pub(crate) fn session_id(&self) -> Option<String> {
        let conversation = self.conversation.as_ref();
        conversation.filter(|c| c.is_open()).map(Conversation::id)
    }

    /// Every place of our mailbox that this friend holds or is promised.
    pub(crate) fn places(&self) -> impl Iterator<Item = Place> {
        let promised = self.door.iter().map(|door| door.friend_token.place);
        self.readings().map(|slots| slots.place).chain(promised)
    }

    pub(crate) fn lacks_file_lane(&self) -> bool {
        (self.conversation.as_ref()).is_some_and(Conversation::friend_lacks_file_lane)
    }

    pub(crate) fn obstacles(&self) -> Obstacles {
        let conversation = self.conversation.as_ref();
        conversation.map_or_else(Obstacles::default, Conversation::obstacles)
    }

    pub(super) fn is_idle(&self, rings: &Rings) -> bool {
        let Some(conversation) = &self.conversation else {
            return true;
        };
        let has_queue = !self.waiting.is_empty() || self.has_deferred;
        !has_queue && self.greeting.is_none() && conversation.is_idle(rings)
    }

    pub(super) fn readings(&self) -> impl Iterator<Item = &ReadSlots> {
        let door = self.door.iter().map(|door| &door.reading);
        door.chain(self.conversation.iter().map(|it| &it.reading))
    }

    pub(super) fn pins(&self, id: FriendId) -> impl Iterator<Item = (Lane, u32, Pin)> {
        let hello = self.greeting.as_ref().and_then(|greeting| greeting.pin);
        let others = (self.conversation.iter()).flat_map(move |it| it.pins(Pin::Spare(id)));
        others.chain(hello.map(|pin| (Lane::Text, pin.position, Pin::Data)))
    }

    /// A session has begun.
    pub(super) fn check_rings(&mut self, rings: &RingState, turn: &mut Turn<'_>) {
        if let Some(greeting) = &mut self.greeting
            && rings.has_lost(Lane::Text, greeting.pin)
        {
            greeting.pin = None;
            turn.touch();
        }
        if let Some(conversation) = &mut self.conversation {
            conversation.check_rings(rings, turn);
        }
    }

    /// Takes in what is queued, and brings the pins and the messages' states up to date.
    pub(super) fn upkeep(&mut self, is_online: bool, turn: &mut Turn<'_>) {
        let Some(conversation) = &mut self.conversation else {
            return;
        };
        for file in self.waiting_files.drain(..) {
            conversation.queue_file(file);
        }
        if is_online {
            conversation.expire(turn);
            while let Some((id, content)) = self.waiting.front()
                && conversation.queue(Some(*id), content, turn)
            {
                turn.record(Change::Encrypted(*id));
                self.waiting.pop_front();
            }
        }
        conversation.update_states(turn);
    }

    /// Takes the marks of a welcome, or those that have risen `during` the session.
    pub(super) fn hear(
        &mut self,
        mailboxes: &PerLane<Vec<u32>>,
        during: bool,
        turn: &mut Turn<'_>,
    ) {
        if (self.door.as_mut()).is_some_and(|door| door.reading.hear(mailboxes)) {
            turn.touch();
        }
        if let Some(conversation) = &mut self.conversation {
            conversation.hear(mailboxes, during, turn);
        }
    }

    /// A read from the conversation, or from an invitation that nobody has accepted yet.
    pub(super) fn next_read(&mut self, lane: Lane, turn: &Turn<'_>) -> Option<(ReadTicket, Read)> {
        let Some(conversation) = &mut self.conversation else {
            return self.next_hello_read(lane, turn);
        };
        let (slot, key) = conversation.next_read(lane)?;
        let inviter = self.greeting.as_ref().map(Greeting::inviter);
        let ticket = ReadTicket {
            lane,
            friend: turn.friend,
            source: Source::Conversation,
            slot,
        };
        let owner = conversation.friend().or(inviter);
        Some((ticket, Read { key, owner }))
    }

    pub(super) fn next_hello_read(
        &mut self,
        lane: Lane,
        turn: &Turn<'_>,
    ) -> Option<(ReadTicket, Read)> {
        let door = self.door.as_mut().filter(|_| lane == Lane::Text)?;
        let (slot, key) = door.reading.issue(lane)?;
        let ticket = ReadTicket {
            lane,
            friend: turn.friend,
            source: Source::Door,
            slot,
        };
        Some((ticket, Read { key, owner: None }))
    }

    /// The slots that a read was made from, if they are still there.
    pub(super) fn slots_of(&mut self, ticket: ReadTicket) -> Option<&mut ReadSlots> {
        match ticket.source {
            Source::Door => Some(&mut self.door.as_mut()?.reading),
            Source::Conversation => Some(&mut self.conversation.as_mut()?.reading),
        }
    }

    pub(super) fn read(&mut self, ticket: ReadTicket, cell: &[u8], turn: &mut Turn<'_>) {
        let (before, slot) = (self.standing(), ticket.slot);
        match (ticket.source, &mut self.door, &mut self.conversation) {
            (Source::Door, Some(door), conversation) => door.read(slot, cell, conversation, turn),
            (Source::Conversation, _, Some(conversation)) => {
                let heard = conversation.read(ticket.lane, slot, cell, turn);
                if conversation.is_open() {
                    self.greeting = None;
                } else if heard == Heard::Refusal {
                    turn.record(Change::Revoked(conversation.reading.place));
                    *self = Self::default();
                } else if heard == Heard::FirstMiss {
                    self.hasten(turn);
                }
            }
            _ => {}
        }
        if self.standing() != before {
            turn.record(Change::Standing(self.standing()));
        }
    }

    /// A hello, a piece, an acknowledgement or a refusal.
    pub(super) fn next_text(&mut self, turn: &mut Turn<'_>) -> Option<StagedWrite> {
        let (conversation, id) = (self.conversation.as_mut()?, turn.friend);
        let stage = |cargo, sealed| StagedWrite::new(id, Lane::Text, cargo, sealed, true);
        if let Some(greeting) = &mut self.greeting {
            // The answer may be among the slots that we have not read yet.
            let is_drained = conversation.reading.unread(Lane::Text) == 0;
            let hello = is_drained.then(|| greeting.next_write(turn))??;
            return Some(stage(Cargo::Hello, hello));
        }
        let refusal = || Some(stage(Cargo::Refusal, self.door.as_mut()?.take_refusal()?));
        conversation.next_text(turn).or_else(refusal)
    }

    /// Cuts the next sending that takes only spare writes. A conversation delivers in order, so a
    /// text waits for every piece that was cut before it, and these stay on disk until their turn.
    pub(super) fn cut_deferred(&mut self, store: &mut impl Store, turn: &mut Turn<'_>) -> bool {
        let Some(conversation) = &mut self.conversation else {
            return false;
        };
        if !self.has_deferred
            || !self.waiting.is_empty()
            || !conversation.has_room_for_deferred(turn.rings)
        {
            return false;
        }
        let Some((id, content)) = store.next_deferred(turn.friend) else {
            self.has_deferred = false;
            return false;
        };
        let is_cut = conversation.queue(Some(id), &content, turn);
        match is_cut {
            true => turn.record(Change::Encrypted(id)),
            false => self.waiting.push_back((id, content)),
        }
        is_cut
    }

    /// Takes the result of a write. Returns whether it keeps its position.
    pub(super) fn written(
        &mut self,
        ticket: WriteTicket,
        placement: Option<Placement>,
        turn: &mut Turn<'_>,
    ) -> bool {
        match (ticket.cargo, &mut self.greeting, &mut self.conversation) {
            (Cargo::Hello, Some(greeting), _) => greeting.written(placement, turn.clock),
            (Cargo::Hello | Cargo::Refusal, ..) | (.., None) => false,
            (.., Some(conversation)) => conversation.written(ticket, placement, turn),
        }
    }

    pub(super) fn reminder(
        &self,
        lane: Lane,
        everything: bool,
        turn: &Turn<'_>,
    ) -> Option<(WriteTicket, Notification)> {
        let (cargo, notification) = match &self.greeting {
            Some(greeting) => (
                Cargo::Hello,
                greeting.reminder().filter(|_| lane == Lane::Text)?,
            ),
            None => (
                Cargo::Reminder,
                self.conversation.as_ref()?.reminder(lane, everything)?,
            ),
        };
        let ticket = WriteTicket {
            lane,
            friend: turn.friend,
            slot: notification.slot,
            cargo,
        };
        Some((ticket, notification))
    }

    /// Something was lost, and perhaps what we are waiting on too.
    pub(super) fn hasten(&mut self, turn: &mut Turn<'_>) {
        if let Some(greeting) = &mut self.greeting {
            greeting.backoff.hasten(turn.clock);
        } else if let Some(conversation) = &mut self.conversation {
            conversation.hasten(turn);
        }
    }

    /// Whether this friend's invitation has done its work and only turns latecomers away.
    pub(super) fn has_spent_door(&self) -> bool {
        self.door.is_some()
            && self
                .conversation
                .as_ref()
                .is_some_and(Conversation::is_confirmed)
    }

    /// Revokes a spent invitation, if its time is up or `at_once`.
    pub(super) fn close_door(&mut self, at_once: bool, turn: &mut Turn<'_>) {
        let spent = self.has_spent_door();
        let is_due = |door: &mut Door| spent && (at_once || door.has_lingered_enough(turn.clock));
        if let Some(door) = self.door.take_if(is_due) {
            turn.record(Change::Revoked(door.reading.place));
        }
    }
}
