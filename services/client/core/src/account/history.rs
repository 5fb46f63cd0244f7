//! The messages of a conversation, as its user sees them.

use std::{ffi::OsString, os::unix::ffi::OsStringExt};

use super::{Transaction, View, reactions};
use crate::{
    content::Content,
    error::Error,
    payload::INLINE_OFFER,
    records::{
        Attachment, Author, ContactId, Direction, Message, MessageId, MessageKind, MessageState,
        Notice, duration, system_time,
    },
    storage::{ContactRow, FileRow, MessageRow, Messages, Page, StoreError},
};

impl View<'_> {
    /// The first `limit` messages that came after the one with the id `after`, in the order of their coming.
    pub fn history_after(
        &self,
        name: &str,
        after: MessageId,
        limit: usize,
    ) -> Result<Vec<Message>, Error> {
        let ids = after.saturating_add(1)..MessageId::MAX;
        let rows = self.page(Messages::Of(self.find(name)?.id, ids), Page::First(limit))?;
        rows.into_iter().map(|row| Ok(self.show(row)?)).collect()
    }

    /// The first `limit` messages of a conversation as it is shown, or the first that follow the id `after`.
    pub fn history_from(
        &self,
        name: &str,
        after: Option<MessageId>,
        limit: usize,
    ) -> Result<Vec<Message>, Error> {
        let contact = self.find(name)?.id;
        let start = after.map(|id| self.place_of(contact, id)).transpose()?;
        let start = start.map_or((i64::MIN, 0), |(position, id)| (position, id + 1));
        let rows = self.page(
            Messages::Placed(contact, start..(i64::MAX, 0)),
            Page::First(limit),
        )?;
        rows.into_iter().map(|row| Ok(self.show(row)?)).collect()
    }

    /// The last `limit` messages as they are shown, or the last that precede the id `before`.
    pub fn history_before(
        &self,
        name: &str,
        before: Option<MessageId>,
        limit: usize,
    ) -> Result<Vec<Message>, Error> {
        let contact = self.find(name)?.id;
        let end = before.map_or(Ok((i64::MAX, 0)), |id| self.place_of(contact, id))?;
        let rows = self.page(
            Messages::Placed(contact, (i64::MIN, 0)..end),
            Page::Last(limit),
        )?;
        (rows.into_iter().rev().map(|row| Ok(self.show(row)?))).collect()
    }

    /// As [`Self::history_after`] for all conversations, each message with its contact's name.
    pub fn messages_after(
        &self,
        after: MessageId,
        limit: usize,
    ) -> Result<Vec<(String, Message)>, StoreError> {
        let rows = self.page(Messages::After(after), Page::First(limit))?;
        rows.into_iter().map(|row| self.show_named(row)).collect()
    }

    /// One message as it stands now.
    pub fn message(&self, id: MessageId) -> Result<Option<Message>, StoreError> {
        self.get(id)?.map(|row| self.show(row)).transpose()
    }

    pub(super) fn show_named(&self, row: MessageRow) -> Result<(String, Message), StoreError> {
        Ok((self.name_of(row.contact)?, self.show(row)?))
    }

    /// A message that has gone since is taken to have been just after the one that came before it.
    fn place_of(&self, contact: ContactId, id: MessageId) -> Result<(i64, MessageId), StoreError> {
        let up_to = Messages::Of(contact, 0..id.saturating_add(1));
        let nearest = self.page::<MessageRow>(up_to, Page::Last(1))?;
        Ok((nearest.first().map_or(0, |row| row.position), id))
    }

    fn show(&self, row: MessageRow) -> Result<Message, StoreError> {
        let kind = match row.kind {
            None => MessageKind::Notice(serde_json::from_slice(&row.body)?),
            Some(Content::TEXT) => MessageKind::Text,
            Some(INLINE_OFFER) => MessageKind::File,
            Some(Content::DELETED) => MessageKind::Deleted,
            Some(Content::UNREADABLE) => MessageKind::Unreadable,
            Some(_) => MessageKind::Unsupported,
        };
        let text = match kind {
            MessageKind::Text | MessageKind::File => {
                String::from_utf8_lossy(&row.body).into_owned()
            }
            _ => String::new(),
        };
        let file = (kind == MessageKind::File).then(|| self.get::<FileRow>(row.id));
        let file = file.transpose()?.flatten().map(|file| Attachment {
            name: text.clone(),
            size: file.size.into(),
            transferred: file.transferred.into(),
            path: file.path.map(|bytes| OsString::from_vec(bytes).into()),
        });
        let reply_to = match (row.reply_to, row.reply_tag) {
            (None, Some(tag)) => self.tagged(row.contact, tag)?.map(|answered| answered.id),
            (known, _) => known,
        };
        let written_ms = row.written.map_or(row.time_ms, |it| i64::from(it) * 1000);
        Ok(Message {
            id: row.id,
            reactions: reactions::show(&row)?,
            direction: match row.is_incoming {
                true => Direction::In,
                false => Direction::Out,
            },
            state: row.state,
            time: system_time(row.time_ms),
            written: system_time(written_ms.min(row.time_ms)),
            author: row.author(),
            follows_gap: self.follows_gap(&row)?,
            position: row.position,
            kind,
            text,
            file,
            reply_to,
            is_edited: row.edited.is_some(),
            lifetime: row.lifetime.map(duration),
            expires: row.expires_ms.map(system_time),
        })
    }
}

impl MessageRow {
    pub(super) fn author(&self) -> Option<Author> {
        match (self.author.clone(), self.relayed_by.clone()) {
            (nickname, Some(owner)) => Some(Author::Relayed { nickname, owner }),
            (friend, None) => friend.map(Author::Friend),
        }
    }
}

impl Transaction<'_> {
    /// Adds a message to a history.
    pub(super) fn record(
        &mut self,
        contact: ContactId,
        state: MessageState,
        content: Content,
        author: Option<Author>,
    ) -> Result<MessageId, StoreError> {
        let (author, relayed_by) = match author {
            None => (None, None),
            Some(Author::Friend(name)) => (Some(name), None),
            Some(Author::Relayed { nickname, owner }) => (nickname, Some(owner)),
        };
        let row = MessageRow {
            kind: Some(content.kind),
            author,
            relayed_by,
            written: content.written,
            ..self.new_message(contact, state, content.body)?
        };
        let id = row.id;
        self.index(&row);
        self.put(row);
        Ok(id)
    }

    pub(super) fn notice(&mut self, contact: ContactId, notice: Notice) -> Result<(), StoreError> {
        let body = serde_json::to_vec(&notice)?;
        let row = self.new_message(contact, MessageState::Received, body)?;
        self.put(row);
        Ok(())
    }

    pub(super) fn set_state(
        &mut self,
        id: MessageId,
        state: MessageState,
    ) -> Result<(), StoreError> {
        self.update(id, |message: &mut MessageRow| message.state = state)?;
        self.start_timer(id)
    }

    fn new_message(
        &mut self,
        contact: ContactId,
        state: MessageState,
        body: Vec<u8>,
    ) -> Result<MessageRow, StoreError> {
        Ok(MessageRow {
            id: self.next_id(|ids| &mut ids.message)?,
            contact,
            is_incoming: matches!(state, MessageState::Receiving | MessageState::Received),
            state,
            kind: None,
            author: None,
            relayed_by: None,
            time_ms: self.time_ms(),
            written: None,
            body,
            tag: None,
            member: None,
            reply_to: None,
            reply_tag: None,
            edited: None,
            position: self.row::<ContactRow>(contact)?.last_position(),
            unsent: None,
            reactions: None,
            lifetime: None,
            expires_ms: None,
        })
    }
}
