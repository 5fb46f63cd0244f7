//! What is on its way to a device. A message takes an entry for each, or two if it is a file.

use std::collections::{BTreeMap, BTreeSet};

use super::{Transaction, View};
use crate::{
    content::Content,
    records::{ContactId, MessageId, MessageState, OutboxId},
    storage::{
        ContactRow, FileRow, Files, MemberRow, MessageRow, Outbox, OutboxRow, StoreError,
        UploadRow, Uploads,
    },
    wire::{self, SyncMessage, Written},
};

/// The order in which entries for one link leave.
#[derive(Clone, Copy)]
pub(super) enum Rank {
    Text = 0,
    /// For groups and devices. Others decide how much of that there is, so it takes only spare writes.
    Spare = 1,
}

/// Rank 2 holds the parts of a file from schema 1.
pub(crate) const DEFERRED_RANKS: [u8; 2] = [Rank::Spare as u8, 2];

impl View<'_> {
    /// That of the slowest person, each by their fastest device.
    fn state_of(&self, id: MessageId) -> Result<MessageState, StoreError> {
        let Some(unstored) = self.first::<OutboxRow>(Outbox::UnstoredFor(id))? else {
            let awaited = self.first::<OutboxRow>(Outbox::AwaitedFor(id))?;
            return Ok(awaited.map_or(MessageState::Delivered, |_| MessageState::Sent));
        };
        // A file of schema 1 has thousands of entries, and one device.
        if self.links(unstored.person.unwrap_or_default())?.len() == 1 {
            return Ok(MessageState::Queued);
        }
        let mut people = BTreeMap::<_, BTreeMap<_, bool>>::new();
        for entry in self.all::<OutboxRow>(Outbox::AwaitedFor(id))? {
            let links = people.entry(entry.person).or_default();
            *links.entry(entry.recipient).or_insert(true) &= entry.is_stored;
        }
        Ok(
            match people.values().all(|links| links.values().any(|&it| it)) {
                true => MessageState::Sent,
                false => MessageState::Queued,
            },
        )
    }
}

impl Transaction<'_> {
    /// No message's state waits for it.
    pub(super) fn queue(
        &mut self,
        rank: Rank,
        link: ContactId,
        message: Option<MessageId>,
        content: Content,
    ) -> Result<(), StoreError> {
        let entry = self.new_entry(rank, link, message, content)?;
        self.put(entry);
        Ok(())
    }

    pub(super) fn new_entry(
        &mut self,
        rank: Rank,
        recipient: ContactId,
        message: Option<MessageId>,
        content: Content,
    ) -> Result<OutboxRow, StoreError> {
        Ok(OutboxRow {
            id: self.next_id(|ids| &mut ids.outbox)?,
            recipient,
            message,
            is_stored: false,
            rank: rank as u8,
            file_bytes: 0,
            kind: content.kind,
            body: Some(content.body),
            written: content.written,
            person: None,
            is_relayed: false,
        })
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
        let (message, person, link) = (entry.message, entry.person, entry.recipient);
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
        if state == MessageState::Delivered {
            self.upload_delivered(id)?;
        }
        let Some(person) = person else {
            return Ok(());
        };
        // One device has all of it, so the person's others hold nobody up.
        if state == MessageState::Delivered
            && self.links(person)?.len() > 1
            && self
                .first::<OutboxRow>(Outbox::ForLink(message, link))?
                .is_none()
        {
            for other in self.all::<OutboxRow>(Outbox::AwaitedFor(message))? {
                if other.person == Some(person) {
                    self.put(OutboxRow {
                        person: None,
                        ..other
                    });
                }
            }
        }
        self.settle(message)
    }

    /// Brings the state of a message that is on its way up to date with its entries.
    pub(super) fn settle(&mut self, id: MessageId) -> Result<(), StoreError> {
        if let Some(message) = self
            .get::<MessageRow>(id)?
            .filter(|it| it.state.is_undelivered())
        {
            self.report_state(message, self.state_of(id)?)?;
        }
        self.start_timer(id)
    }

    /// Gives up on all that is under way on a link.
    pub(super) fn abandon(&mut self, link: ContactId) -> Result<(), StoreError> {
        let entries = self.all::<OutboxRow>(Outbox::To(link))?.into_iter();
        let awaited = BTreeSet::from_iter(entries.filter_map(|it| it.message.zip(it.person)));
        self.delete_all::<OutboxRow>(Outbox::To(link));
        for upload in self.all::<UploadRow>(Uploads::To(link))? {
            self.drop_upload(&upload)?;
        }
        for (id, person) in awaited {
            if let Some(message) = self.get(id)? {
                self.do_without(message, person)?;
            }
        }
        for file in self.all::<FileRow>(Files::ComingBy(link))? {
            if self.row::<MessageRow>(file.message)?.state.is_open() {
                self.stop_file(file.message)?;
            }
        }
        Ok(())
    }

    /// A message has lost its entries for one of a person's devices.
    fn do_without(&mut self, message: MessageRow, person: ContactId) -> Result<(), StoreError> {
        let id = message.id;
        let members = self.all::<MemberRow>(message.contact)?;
        let has_other_member = members
            .iter()
            .any(|it| !it.is_gone && it.friend.is_some_and(|it| it != person));
        if !message.state.is_undelivered()
            || has_other_member
            || self.first::<OutboxRow>(Outbox::AwaitedFor(id))?.is_some()
        {
            return self.settle(id);
        }
        // The friend's other devices came later than the text. It is the same post, so none shows it twice.
        if let Some(post) = message.unsent.as_deref().and_then(wire::decode::<Written>)
            && !self
                .queue_for(Rank::Text, person, (Some(id), false), &post.to_content())?
                .is_empty()
        {
            return self.settle(id);
        }
        if self.is_file(id)? {
            return self.stop_file(id);
        }
        self.report_state(message, MessageState::Cancelled)?;
        self.start_timer(id)
    }

    /// Our other devices show the state too.
    fn report_state(
        &mut self,
        mut message: MessageRow,
        state: MessageState,
    ) -> Result<(), StoreError> {
        if message.state == state {
            return Ok(());
        }
        if let Some(tag) = message.tag {
            let uid = self.row::<ContactRow>(message.contact)?.uid;
            self.tell_own(&SyncMessage::State(uid, tag, state))?;
        }
        message.unsent.take_if(|_| !state.is_undelivered());
        self.put(MessageRow { state, ..message });
        Ok(())
    }
}
