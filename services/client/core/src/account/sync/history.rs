//! What the user's devices tell each other about single messages.

use std::slice;

use crate::{
    account::{Transaction, order::POSITION_BITS},
    content::Content,
    records::{MessageState, Tag},
    storage::{ContactRow, LinkRow, MessageRow, Messages, Outbox, OutboxRow, Page, StoreError},
    wire::{OldMessage, Speaker, SyncMessage},
};

/// How many of a conversation's latest messages a new device gets, and how many bytes of text at most.
const RECENT_MESSAGES: usize = 100;
const RECENT_BYTES: usize = 64 * 1024;

impl Transaction<'_> {
    /// Texts only, and none that disappears.
    pub(super) fn send_history(
        &mut self,
        link: &LinkRow,
        contacts: &[ContactRow],
    ) -> Result<(), StoreError> {
        for contact in contacts {
            let latest = Messages::in_order(contact.id);
            let (mut messages, mut bytes) = (Vec::new(), 0);
            for row in self.page::<MessageRow>(latest, Page::Last(RECENT_MESSAGES))? {
                let is_lasting = row.kind == Some(Content::TEXT) && row.lifetime.is_none();
                if is_lasting && bytes + row.body.len() <= RECENT_BYTES {
                    bytes += row.body.len();
                    messages.push(old_message(row, contact));
                }
            }
            messages.reverse();
            if !messages.is_empty() {
                let history = SyncMessage::History(contact.uid, messages);
                self.tell(slice::from_ref(link), &history.to_content())?;
            }
        }
        Ok(())
    }

    pub(super) fn take_history(
        &mut self,
        contact: ContactRow,
        messages: Vec<OldMessage>,
    ) -> Result<(), StoreError> {
        let has_earlier = self
            .first::<MessageRow>(Messages::Unread(contact.id, contact.read_up_to))?
            .is_some();
        for old in messages {
            if old
                .tag
                .map(|tag| self.has_seen(contact.id, tag))
                .transpose()?
                == Some(true)
            {
                continue;
            }
            let content = Content::new(Content::TEXT, old.text).written_at(old.written);
            let id = self.record(contact.id, old.state, content, old.speaker.author)?;
            self.update(id, |row: &mut MessageRow| {
                (row.tag, row.position, row.member) = (old.tag, old.position, old.speaker.member);
                (row.is_incoming, row.time_ms) = (!old.speaker.is_us, old.time_ms);
                (row.reply_tag, row.edited, row.reactions) =
                    (old.reply_tag, old.edited, old.reactions);
            })?;
            self.update(contact.id, |row: &mut ContactRow| {
                row.clock = row.clock.max(old.position >> POSITION_BITS);
                if old.is_read && !has_earlier {
                    row.read_up_to = id;
                }
            })?;
            if let Some(tag) = old.tag {
                self.note_seen(contact.id, tag);
                self.release(tag)?;
            }
        }
        self.note_amendment()
    }

    /// Of a text of ours that another device sends.
    pub(super) fn take_state(
        &mut self,
        contact: &ContactRow,
        tag: Tag,
        state: MessageState,
    ) -> Result<(), StoreError> {
        if let Some(message) = self.tagged(contact.id, tag)?.filter(|it| !it.is_incoming)
            && !self.is_file(message.id)?
            && self
                .first::<OutboxRow>(Outbox::AwaitedFor(message.id))?
                .is_none()
        {
            self.set_state(message.id, state)?;
        }
        Ok(())
    }

    pub(super) fn take_read_mark(
        &mut self,
        mut contact: ContactRow,
        tag: Tag,
    ) -> Result<(), StoreError> {
        if let Some(message) = self.tagged(contact.id, tag)? {
            contact.read_up_to = contact.read_up_to.max(message.id);
            self.put(contact);
        }
        Ok(())
    }

    /// One that has yet to come is never added.
    pub(super) fn forget_message(
        &mut self,
        contact: &ContactRow,
        tag: Tag,
    ) -> Result<(), StoreError> {
        match self.tagged(contact.id, tag)? {
            Some(message) => self.erase_for_us(&message),
            None => {
                self.note_seen(contact.id, tag);
                Ok(())
            }
        }
    }
}

fn old_message(row: MessageRow, contact: &ContactRow) -> OldMessage {
    OldMessage {
        tag: row.tag,
        position: row.position,
        speaker: Speaker {
            is_us: !row.is_incoming,
            member: row.member,
            author: row.author(),
        },
        state: row.state,
        is_read: row.id <= contact.read_up_to,
        time_ms: row.time_ms,
        written: row.written,
        text: row.body,
        reply_tag: row.reply_tag,
        edited: row.edited,
        reactions: row.reactions,
    }
}
