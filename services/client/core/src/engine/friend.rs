//! Everything that a client keeps about one friend, at any stage of the friendship.

use std::collections::VecDeque;

use pingpong_protocol::{Lane, PerLane, Place, Read, Token};
use serde::{Deserialize, Serialize};

use super::{
    Backlog, Change, Content, Context, FriendId, Obstacles, OutboxId, OutgoingFile, PairKey, Pin,
    PinnedCell, Placement, ReadTicket, Renotification, Restored, RingState, Rings, Source,
    StagedWrite, TokenIssuer, WriteKind, WriteTicket,
    conversation::{Conversation, Heard},
    introduction::{Listener, OutgoingHandshake, PendingInvitation},
    slots::ReadSlots,
};
use crate::{InvitationError, Standing, invitation::Invitation};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Friend {
    #[serde(rename = "door")]
    pending: Option<PendingInvitation>,
    #[serde(rename = "greeting")]
    handshake: Option<OutgoingHandshake>,
    pub(super) conversation: Option<Conversation>,
    /// A record that has this has nothing else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    listener: Option<Listener>,
    /// Messages that are not encrypted yet. They are rows of their own on disk.
    #[serde(skip)]
    pub(super) waiting: VecDeque<(OutboxId, Content)>,
    /// Files for a conversation that has not begun. They too are rows of their own.
    #[serde(skip)]
    pub(super) waiting_files: Vec<OutgoingFile>,
    /// Deferred entries may be waiting on disk.
    #[serde(skip)]
    pub(super) has_deferred: bool,
}

impl Friend {
    pub(crate) fn invited(
        issuer: &TokenIssuer,
        cluster: &str,
        places: [Place; 2],
    ) -> (Self, Invitation) {
        let (pending, invitation) = PendingInvitation::new(issuer, cluster, places);
        (
            Self {
                pending: Some(pending),
                ..Self::default()
            },
            invitation,
        )
    }

    pub(crate) fn accepted(
        invitation: &Invitation,
        issuer: &TokenIssuer,
        place: Place,
        pair_key: &PairKey,
    ) -> Result<Self, InvitationError> {
        let (handshake, conversation) =
            OutgoingHandshake::new(invitation, issuer, place, pair_key)?;
        Ok(Self {
            handshake: Some(handshake),
            conversation: Some(conversation),
            ..Self::default()
        })
    }

    pub(crate) fn listening(secret: &[u8; 32], place: Place) -> Self {
        Self {
            listener: Some(Listener::new(secret, place)),
            ..Self::default()
        }
    }

    /// Has an invited friend's standing place called, until their hello comes.
    pub(crate) fn call(&mut self, secret: &[u8; 32], token: Token, used: u32, call: &[u8]) {
        self.handshake = Some(OutgoingHandshake::call(secret, token, used, call));
    }

    /// Completes a friend that was read from disk.
    pub(crate) fn restore(&mut self, rows: Restored) {
        if let Some(reading) = self.hellos() {
            reading.recover();
        }
        if let Some(conversation) = &mut self.conversation {
            conversation.restore(rows);
        }
    }

    pub(crate) fn standing(&self) -> Standing {
        match (&self.conversation, &self.pending) {
            (Some(conversation), _) if conversation.is_open() => Standing::Friend,
            (Some(_), _) => Standing::Accepted,
            (None, Some(_)) => Standing::Invited,
            (None, None) => Standing::Refused,
        }
    }

    /// Our invitation, until a hello has come for it.
    pub(crate) fn open_invitation(
        &self,
        issuer: &TokenIssuer,
        cluster: &str,
    ) -> Option<Invitation> {
        let pending = self
            .pending
            .as_ref()
            .filter(|_| self.conversation.is_none())?;
        pending.invitation(issuer, cluster)
    }

    /// The same on both sides, once each has heard the other.
    pub(crate) fn session_id(&self) -> Option<String> {
        let conversation = self.conversation.as_ref();
        conversation.filter(|c| c.is_open()).map(Conversation::id)
    }

    /// Every place of our mailbox that this friend holds or is promised.
    pub(crate) fn places(&self) -> impl Iterator<Item = Place> {
        let promised = self
            .pending
            .iter()
            .map(|pending| pending.friend_token.place);
        self.readings().map(|slots| slots.place).chain(promised)
    }

    pub(crate) fn lacks_file_lane(&self) -> bool {
        (self.conversation.as_ref()).is_some_and(Conversation::friend_lacks_file_lane)
    }

    pub(crate) fn obstacles(&self) -> Obstacles {
        let conversation = self.conversation.as_ref();
        conversation.map_or_else(Obstacles::default, Conversation::obstacles)
    }

    /// The outbox entries that can still be cancelled: files, and what has not passed the ratchet.
    pub(crate) fn droppable_entries(&self) -> impl Iterator<Item = OutboxId> {
        let texts = self.waiting.iter().map(|&(id, _)| id);
        let files = self.waiting_files.iter().map(|file| file.outbox_id);
        let open_files = (self.conversation.iter()).flat_map(Conversation::outgoing_file_ids);
        texts.chain(files).chain(open_files)
    }

    pub(super) fn is_idle(&self, rings: &Rings) -> bool {
        let Some(conversation) = &self.conversation else {
            return true;
        };
        let has_queue = !self.waiting.is_empty() || self.has_deferred;
        !has_queue && self.handshake.is_none() && conversation.is_idle(rings)
    }

    pub(super) fn readings(&self) -> impl Iterator<Item = &ReadSlots> {
        let pending = self.pending.iter().map(|pending| &pending.reading);
        let listener = self.listener.iter().map(|listener| &listener.reading);
        (pending.chain(listener)).chain(self.conversation.iter().map(|it| &it.reading))
    }

    /// The slots at which hellos or calls come.
    fn hellos(&mut self) -> Option<&mut ReadSlots> {
        let pending = self.pending.as_mut().map(|pending| &mut pending.reading);
        pending.or(self.listener.as_mut().map(|listener| &mut listener.reading))
    }

    pub(super) fn pins(&self, id: FriendId) -> impl Iterator<Item = (Lane, u32, Pin)> {
        let hello = self.handshake.as_ref().and_then(|handshake| handshake.pin);
        let others = (self.conversation.iter()).flat_map(move |it| it.pins(Pin::Spare(id)));
        others.chain(hello.map(|pin| (Lane::Text, pin.position, Pin::Data)))
    }

    pub(super) fn pinned_cells(&self) -> impl Iterator<Item = PinnedCell> {
        let hello = self.handshake.as_ref().and_then(|handshake| {
            Some(PinnedCell {
                position: handshake.pin?.position,
                token: handshake.slots.token(),
                slot: None,
                hello_secret: handshake.secret.clone(),
            })
        });
        (self
            .conversation
            .iter()
            .flat_map(Conversation::pinned_cells))
        .chain(hello)
    }

    /// A session has begun.
    pub(super) fn check_rings(&mut self, rings: &RingState, context: &mut Context<'_>) {
        if let Some(handshake) = &mut self.handshake
            && rings.has_lost(Lane::Text, handshake.pin)
        {
            handshake.pin = None;
            context.touch();
        }
        if let Some(conversation) = &mut self.conversation {
            conversation.check_rings(rings, context);
        }
    }

    /// Takes in what is queued, and brings the pins and the messages' states up to date.
    pub(super) fn upkeep(&mut self, is_online: bool, context: &mut Context<'_>) {
        let Some(conversation) = &mut self.conversation else {
            return;
        };
        for file in self.waiting_files.drain(..) {
            conversation.queue_file(file);
        }
        if is_online {
            conversation.expire(context);
            while let Some((id, content)) = self.waiting.front()
                && conversation.queue(Some(*id), content, context)
            {
                context.record(Change::Encrypted(*id));
                self.waiting.pop_front();
            }
        }
        conversation.update_states(context);
    }

    /// Takes the marks of a welcome, or those that have risen `during` the session.
    pub(super) fn hear(
        &mut self,
        mailboxes: &PerLane<Vec<u32>>,
        during: bool,
        context: &mut Context<'_>,
    ) {
        if (self.hellos()).is_some_and(|reading| reading.hear(mailboxes)) {
            context.touch();
        }
        if let Some(conversation) = &mut self.conversation {
            conversation.hear(mailboxes, during, context);
        }
    }

    /// A read from the conversation, or from an invitation that nobody has accepted yet.
    pub(super) fn next_read(
        &mut self,
        lane: Lane,
        context: &Context<'_>,
    ) -> Option<(ReadTicket, Read)> {
        let Some(conversation) = &mut self.conversation else {
            return self.next_hello_read(lane, context);
        };
        let (slot, key) = conversation.next_read(lane)?;
        let inviter = self.handshake.as_ref().map(OutgoingHandshake::inviter);
        let ticket = ReadTicket {
            lane,
            friend: context.friend,
            source: Source::Conversation,
            slot,
        };
        let owner = conversation.friend().or(inviter);
        Some((ticket, Read { key, owner }))
    }

    pub(super) fn next_hello_read(
        &mut self,
        lane: Lane,
        context: &Context<'_>,
    ) -> Option<(ReadTicket, Read)> {
        let (slot, key) = match (&mut self.pending, &mut self.listener) {
            _ if lane != Lane::Text => None,
            (Some(pending), _) => pending.reading.issue(lane),
            (None, listener) => listener.as_mut()?.reading.issue_newest(lane),
        }?;
        let ticket = ReadTicket {
            lane,
            friend: context.friend,
            source: Source::Invitation,
            slot,
        };
        Some((ticket, Read { key, owner: None }))
    }

    /// The slots that a read was made from, if they are still there.
    pub(super) fn slots_of(&mut self, ticket: ReadTicket) -> Option<&mut ReadSlots> {
        match ticket.source {
            Source::Invitation => self.hellos(),
            Source::Conversation => Some(&mut self.conversation.as_mut()?.reading),
        }
    }

    pub(super) fn read(&mut self, ticket: ReadTicket, cell: &[u8], context: &mut Context<'_>) {
        let (before, slot) = (self.standing(), ticket.slot);
        match (ticket.source, &mut self.pending, &mut self.conversation) {
            (Source::Invitation, Some(pending), conversation) => {
                pending.read(slot, cell, conversation, context);
                // The hello answers our call, if there was one.
                self.handshake.take_if(|_| conversation.is_some());
            }
            (Source::Invitation, None, _) => {
                (self.listener.iter_mut()).for_each(|it| it.read(slot, cell, context));
            }
            (Source::Conversation, _, Some(conversation)) => {
                let heard = conversation.read(ticket.lane, slot, cell, context);
                if conversation.is_open() {
                    self.handshake = None;
                } else if heard == Heard::Refusal {
                    context.record(Change::Revoked(conversation.reading.place));
                    *self = Self::default();
                } else if heard == Heard::FirstMiss {
                    self.fast_retransmit(context);
                }
            }
            _ => {}
        }
        if self.standing() != before {
            context.record(Change::Standing(self.standing()));
        }
    }

    /// A hello, a fragment, an acknowledgement or a refusal.
    pub(super) fn next_text(&mut self, context: &mut Context<'_>) -> Option<StagedWrite> {
        let id = context.friend;
        let stage = |kind, sealed| StagedWrite::new(id, Lane::Text, kind, sealed, true);
        if let Some(handshake) = &mut self.handshake {
            // The answer may be among the slots that we have not read yet.
            let answers = (self.conversation.as_ref().map(|it| &it.reading))
                .or(self.pending.as_ref().map(|it| &it.reading));
            let is_drained = answers?.unread(Lane::Text) == 0;
            let hello = is_drained.then(|| handshake.next_write(context))??;
            return Some(StagedWrite {
                hello_secret: handshake.secret.clone(),
                ..stage(WriteKind::Hello, hello)
            });
        }
        let conversation = self.conversation.as_mut()?;
        let refusal = || {
            Some(stage(
                WriteKind::Refusal,
                self.pending.as_mut()?.take_refusal()?,
            ))
        };
        conversation.next_text(context).or_else(refusal)
    }

    /// Encrypts and cuts up the next outbox entry that takes only spare writes. A conversation delivers in order, so a
    /// text waits for every fragment that was cut before it, and these stay on disk until their turn.
    pub(super) fn cut_deferred(
        &mut self,
        backlog: &mut impl Backlog,
        context: &mut Context<'_>,
    ) -> bool {
        let Some(conversation) = &mut self.conversation else {
            return false;
        };
        if !self.has_deferred
            || !self.waiting.is_empty()
            || !conversation.has_room_for_deferred(context.rings)
        {
            return false;
        }
        let Some((id, content)) = backlog.next_deferred(context.friend) else {
            self.has_deferred = false;
            return false;
        };
        let is_cut = conversation.queue(Some(id), &content, context);
        match is_cut {
            true => context.record(Change::Encrypted(id)),
            false => self.waiting.push_back((id, content)),
        }
        is_cut
    }

    /// Takes the result of a write. Returns whether it keeps its position.
    pub(super) fn written(
        &mut self,
        ticket: WriteTicket,
        placement: Option<Placement>,
        context: &mut Context<'_>,
    ) -> bool {
        match (ticket.kind, &mut self.handshake, &mut self.conversation) {
            (WriteKind::Hello, Some(handshake), _) => handshake.written(placement, context.clock),
            (WriteKind::Hello | WriteKind::Refusal, ..) | (.., None) => false,
            (.., Some(conversation)) => conversation.written(ticket, placement, context),
        }
    }

    pub(super) fn renotification(
        &self,
        lane: Lane,
        everything: bool,
        context: &Context<'_>,
    ) -> Option<Renotification> {
        let (kind, notification) = match &self.handshake {
            Some(handshake) => (
                WriteKind::Hello,
                handshake.renotification().filter(|_| lane == Lane::Text)?,
            ),
            None => (
                WriteKind::RepeatedNotification,
                self.conversation
                    .as_ref()?
                    .renotification(lane, everything)?,
            ),
        };
        let ticket = WriteTicket {
            lane,
            friend: context.friend,
            slot: notification.slot,
            kind,
        };
        Some(Renotification {
            ticket,
            notification,
            hello_secret: self.handshake.as_ref().and_then(|it| it.secret.clone()),
        })
    }

    /// Something was lost, and perhaps what we are waiting on too.
    pub(super) fn fast_retransmit(&mut self, context: &mut Context<'_>) {
        if let Some(handshake) = &mut self.handshake {
            handshake.backoff.fast_retransmit(context.clock);
        } else if let Some(conversation) = &mut self.conversation {
            conversation.fast_retransmit(context);
        }
    }

    /// Whether this friend's invitation has done its work and only turns latecomers away.
    pub(super) fn has_spent_invitation(&self) -> bool {
        self.pending.is_some()
            && self
                .conversation
                .as_ref()
                .is_some_and(Conversation::is_confirmed)
    }

    /// Revokes a spent invitation, if its time is up or `at_once`.
    pub(super) fn close_invitation(&mut self, at_once: bool, context: &mut Context<'_>) {
        let spent = self.has_spent_invitation();
        let is_due = |pending: &mut PendingInvitation| {
            spent && (at_once || pending.has_lingered_enough(context.clock))
        };
        if let Some(pending) = self.pending.take_if(is_due) {
            context.record(Change::Revoked(pending.reading.place));
        }
    }
}
