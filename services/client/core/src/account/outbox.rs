//! What is on its way to a friend. A message takes one outbox entry, or several for a file or a group.

use super::Transaction;
use crate::{
    content::Content,
    payload::FILE_PART,
    records::{ContactId, MessageId, MessageState, OutboxId},
    storage::{FileRow, Files, MemberRow, MessageRow, Messages, Outbox, OutboxRow, StoreError},
};

/// The order in which entries for one friend leave. All but the first take only spare writes.
#[derive(Clone, Copy)]
pub(super) enum Rank {
    Text = 0,
    /// From the owner of a group. Its members decide how much of that there is.
    Group = 1,
}

/// Rank 2 holds the parts of a file from schema 1.
pub(crate) const DEFERRED_RANKS: [u8; 2] = [Rank::Group as u8, 2];

impl Transaction<'_> {
    /// If it stands for a message, it carries that message's time.
    pub(super) fn queue(
        &mut self,
        rank: Rank,
        recipient: ContactId,
        message: Option<MessageId>,
        content: Content,
    ) -> Result<(), StoreError> {
        let own = message.map(|id| self.row::<MessageRow>(id)).transpose()?;
        let own_time = own.map(|message| (message.time_ms / 1000) as u32);
        let row = OutboxRow {
            rank: rank as u8,
            body: Some(content.body),
            written: content.written.or(own_time),
            ..self.new_entry(recipient, message, content.kind)?
        };
        self.put(row);
        Ok(())
    }

    /// Replaces the entry that stands for the bytes of a file. The engine fetches those as it needs them.
    pub(super) fn queue_contents(
        &mut self,
        recipient: ContactId,
        file: MessageId,
    ) -> Result<OutboxId, StoreError> {
        self.delete_all::<OutboxRow>(Outbox::OfKindFor(file, FILE_PART));
        let row = self.new_entry(recipient, Some(file), FILE_PART)?;
        let id = row.id;
        self.put(row);
        Ok(id)
    }

    /// An entry has passed the ratchet, so its plaintext can go.
    pub(super) fn entry_encrypted(&mut self, id: OutboxId) -> Result<(), StoreError> {
        let Some(entry) = self.get::<OutboxRow>(id)? else {
            return Ok(());
        };
        let message = entry.message;
        self.put(OutboxRow {
            body: None,
            ..entry
        });
        message.map_or(Ok(()), |id| self.start_timer(id))
    }

    /// An entry is now `sent`, delivered, or queued again. It may have been cancelled meanwhile.
    pub(super) fn set_entry_state(
        &mut self,
        id: OutboxId,
        state: MessageState,
    ) -> Result<(), StoreError> {
        let Some(entry) = self.get::<OutboxRow>(id)? else {
            return Ok(());
        };
        let is_stored = state != MessageState::Queued;
        let message = entry.message;
        let gained = (i32::from(is_stored) - i32::from(entry.is_stored)) * entry.file_bytes as i32;
        match state {
            MessageState::Delivered => self.delete::<OutboxRow>(id),
            _ => self.put(OutboxRow { is_stored, ..entry }),
        }
        let Some(message) = message else {
            return Ok(());
        };
        if gained != 0 {
            self.update(message, |file: &mut FileRow| {
                file.transferred = file.transferred.saturating_add_signed(gained);
            })?;
        }
        if state == MessageState::Delivered && self.first::<FileRow>(Files::SentAs(id))?.is_some() {
            self.discard_file(message)?;
        }
        self.settle(message)
    }

    /// Gives a message that is on its way the state of its slowest entry.
    pub(super) fn settle(&mut self, id: MessageId) -> Result<(), StoreError> {
        let has = |filter| Ok::<_, StoreError>(self.first::<OutboxRow>(filter)?.is_some());
        let state = if has(Outbox::UnstoredFor(id))? {
            MessageState::Queued
        } else if has(Outbox::For(id))? {
            MessageState::Sent
        } else {
            MessageState::Delivered
        };
        let is_due = |it: &MessageRow| it.state.is_undelivered() && it.state != state;
        if let Some(message) = self.get(id)?.filter(is_due) {
            self.put(MessageRow { state, ..message });
        }
        self.start_timer(id)
    }

    /// Gives up on all that is under way to or from a friend.
    pub(super) fn abandon(&mut self, friend: ContactId) -> Result<(), StoreError> {
        let entries = self.all::<OutboxRow>(Outbox::To(friend))?.into_iter();
        let mut undelivered: Vec<_> = entries.filter_map(|entry| entry.message).collect();
        undelivered.dedup();
        self.delete_all::<OutboxRow>(Outbox::To(friend));
        for id in undelivered {
            let Some(message) = self.get::<MessageRow>(id)? else {
                continue;
            };
            if self.get::<FileRow>(id)?.is_some() {
                self.discard_file(id)?;
            }
            // A post in our own group lives on while another member may still get it.
            let members = self.all::<MemberRow>(message.contact)?;
            match message.is_incoming || members.iter().any(|member| member.friend.is_some()) {
                true => self.settle(id)?,
                false => self.set_state(id, MessageState::Cancelled)?,
            }
        }
        for filter in [Messages::ReceivingFrom(friend), Messages::OfferedBy(friend)] {
            for message in self.all::<MessageRow>(filter)? {
                self.stop_file(message.id)?;
            }
        }
        Ok(())
    }

    fn new_entry(
        &mut self,
        recipient: ContactId,
        message: Option<MessageId>,
        kind: u8,
    ) -> Result<OutboxRow, StoreError> {
        Ok(OutboxRow {
            id: self.next_id(|ids| &mut ids.outbox)?,
            recipient,
            message,
            is_stored: false,
            rank: Rank::Text as u8,
            file_bytes: 0,
            kind,
            body: None,
            written: None,
        })
    }
}
