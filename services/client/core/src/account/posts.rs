//! What a post does to a history, whoever it is from.

use super::{Transaction, View, holding::Waiting};
use crate::{
    content::Content,
    event::Event,
    payload::Payload,
    records::{ContactId, MessageId, MessageState, Tag},
    storage::{
        AccountRow, ContactRow, FileRow, LinkRow, MessageRow, Messages, OURSELVES, StoreError,
    },
    wire::{Body, Post, Speaker, SyncMessage, Written, tag_of},
};

impl View<'_> {
    /// A number that changes when anything but the end of a history does.
    pub fn amendments(&self) -> Result<i64, StoreError> {
        Ok(self.account()?.amendments)
    }

    pub(super) fn tagged(
        &self,
        contact: ContactId,
        tag: Tag,
    ) -> Result<Option<MessageRow>, StoreError> {
        self.first(Messages::Tagged(contact, tag))
    }
}

impl Transaction<'_> {
    /// Takes a post that has come by `link`, unless it has come before. Returns the message whose text it holds.
    pub(super) fn take_post(
        &mut self,
        link: &LinkRow,
        contact: ContactId,
        speaker: &Speaker,
        written: &Written,
    ) -> Result<Option<MessageId>, StoreError> {
        let Some(post) = written.open() else {
            let unreadable = Content::unreadable().written_at(Some(written.time));
            let id = self.record(
                contact,
                MessageState::Received,
                unreadable,
                speaker.author.clone(),
            )?;
            return self.announce_arrival(id).map(|()| None);
        };
        let (tag, is_file) = (
            tag_of(&written.hash(speaker.member)),
            matches!(post.body, Body::File { .. }),
        );
        if self.has_seen(contact, tag)? {
            let message = self.tagged(contact, tag)?.map(|message| message.id);
            let file = message
                .map(|id| self.get::<FileRow>(id))
                .transpose()?
                .flatten();
            if is_file && file.is_none_or(|file| file.link != Some(link.contact)) {
                self.tell_link(link.contact, tag, &Payload::Declined)?;
            }
            return Ok(message);
        }
        let message = self.apply_post(Some(link), contact, speaker, (post, written), None)?;
        if link.person != OURSELVES && !is_file {
            let uid = self.row::<ContactRow>(contact)?.uid;
            let copy = SyncMessage::Post(uid, speaker.clone(), written.clone());
            self.sync(Some(link), message, &copy.to_content())?;
        }
        Ok(message)
    }

    /// With no `link` it is the user's, and `file` is the message that has its bytes.
    pub(super) fn apply_post(
        &mut self,
        link: Option<&LinkRow>,
        contact: ContactId,
        speaker: &Speaker,
        (post, written): (Post, &Written),
        file: Option<MessageId>,
    ) -> Result<Option<MessageId>, StoreError> {
        let hash = written.hash(speaker.member);
        let (tag, position) = (
            tag_of(&hash),
            self.note_post(contact, &post, written.time, hash)?,
        );
        let time = link.map(|_| written.time);
        let (id, reply_tag, lifetime) = match (post.body, link, file) {
            (
                Body::Text {
                    reply_to,
                    lifetime,
                    text,
                },
                ..,
            ) => {
                let state = match speaker.is_us {
                    true => MessageState::Queued,
                    false => MessageState::Received,
                };
                let content = Content::text(&text).written_at(time);
                (
                    self.record(contact, state, content, speaker.author.clone())?,
                    reply_to,
                    lifetime,
                )
            }
            (Body::File { lifetime, .. }, _, Some(id)) => {
                self.update(id, |file: &mut FileRow| file.tag = tag)?;
                (id, None, lifetime)
            }
            (
                Body::File {
                    size,
                    digest,
                    lifetime,
                    name,
                },
                Some(link),
                _,
            ) => {
                let id = self.insert_incoming(
                    link,
                    contact,
                    (tag, size),
                    &name,
                    time,
                    speaker.author.clone(),
                )?;
                self.update(id, |file: &mut FileRow| {
                    (file.number, file.digest) = (Some(0), Some(digest))
                })?;
                (id, None, lifetime)
            }
            (Body::Timer(timer), ..) => {
                return self.apply_timer(contact, speaker, timer).map(|()| None);
            }
            (body, ..) => return self.amend_message(link, contact, speaker, position, body),
        };
        let (position, answered) = (
            self.place(contact, position)?,
            reply_tag.map(|tag| self.tagged(contact, tag)),
        );
        let reply_to = answered.transpose()?.flatten().map(|message| message.id);
        self.update(id, |row: &mut MessageRow| {
            (row.tag, row.position, row.lifetime) = (Some(tag), position, lifetime);
            (row.is_incoming, row.member) = (!speaker.is_us, speaker.member);
            (row.reply_tag, row.reply_to) = (reply_tag, reply_to);
        })?;
        if link.is_some() {
            self.release(tag)?;
            match self.is_file(id)? {
                true => self.ask_for_file(id)?,
                false => self.announce_arrival(id)?,
            }
        }
        Ok(Some(id))
    }

    /// An edit, a deletion or a reaction. It has no effect on a message that is gone, or that its
    /// speaker may not change. Returns the message, unless it is a reaction.
    pub(super) fn amend_message(
        &mut self,
        link: Option<&LinkRow>,
        contact: ContactId,
        speaker: &Speaker,
        position: i64,
        body: Body,
    ) -> Result<Option<MessageId>, StoreError> {
        let (Body::Edit(tag, _) | Body::Delete(tag) | Body::React(tag, _)) = body else {
            return Ok(None);
        };
        if let Some(link) = link
            && !self.has_seen(contact, tag)?
        {
            let waiting = Waiting::Amendment(contact, speaker.clone(), position, body);
            return self.hold(link.contact, Some(tag), &waiting).map(|()| None);
        }
        let found = self.tagged(contact, tag)?;
        let Some(mut message) = found.filter(|it| it.kind != Some(Content::DELETED)) else {
            return Ok(None);
        };
        let is_author = message.is_incoming != speaker.is_us && message.member == speaker.member;
        let is_editable = message.kind == Some(Content::TEXT) && message.edited < Some(position);
        let (id, is_reaction) = (message.id, matches!(body, Body::React(..)));
        match body {
            Body::Edit(_, text) if is_author && is_editable => {
                (message.body, message.edited, message.unsent) =
                    (text.into(), Some(position), None);
                self.index(&message);
                self.put(message);
                self.note_deletion()?;
            }
            Body::Delete(_) if is_author => self.leave_tombstone(message)?,
            Body::React(_, emoji) => self.set_reaction(message, speaker, (position, emoji))?,
            _ => return Ok(None),
        }
        if link.is_some() {
            let (name, message) = self.show_named(self.row(id)?)?;
            self.events.push(Event::Changed(name, message));
        }
        Ok((!is_reaction).then_some(id))
    }

    /// A text has come, or a file is whole or waits for the user.
    pub(super) fn announce_arrival(&mut self, id: MessageId) -> Result<(), StoreError> {
        self.arrived.push(id);
        let row = self.row::<MessageRow>(id)?;
        let event = match (row.state, row.is_incoming) {
            (MessageState::Offered, _) => Event::Offered,
            (_, true) => Event::Received,
            (_, false) => Event::Changed,
        };
        let (name, message) = self.show_named(row)?;
        self.events.push(event(name, message));
        Ok(())
    }

    pub(super) fn note_amendment(&mut self) -> Result<(), StoreError> {
        self.update((), |account: &mut AccountRow| account.amendments += 1)
    }
}
