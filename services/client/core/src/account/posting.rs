//! The user's own posts: texts, replies, edits, deletions for everybody, and reactions.

use super::{Transaction, View, outbox::Rank, reactions};
use crate::{
    content::Content,
    error::{ContactError, Error, MessageError},
    limits::MAX_TEXT_BYTES,
    records::{MessageId, MessageState, Tag},
    storage::{ContactRow, GroupRow, MessageRow},
    wire::{self, Body, Speaker, SyncMessage},
};

/// A conversation that the user can still write to.
pub(super) struct Audience {
    pub(super) contact: ContactRow,
    pub(super) group: Option<GroupRow>,
}

impl Audience {
    fn own_number(&self) -> Option<u32> {
        self.group.as_ref().map(|group| group.number)
    }
}

impl View<'_> {
    pub(super) fn audience(&self, name: &str) -> Result<Audience, Error> {
        self.check_is_linked()?;
        let contact = self.find(name)?;
        let group = match contact.standing.is_group() {
            true => Some(self.find_group(name)?),
            false => self.find_friend(name).map(|_| None)?,
        };
        if group.is_none() && self.links(contact.id)?.is_empty() {
            return Err(ContactError::NoDevice(contact.name).into());
        }
        Ok(Audience { contact, group })
    }

    /// Fails as sending to that friend or group would.
    pub fn check_can_send(&self, name: &str) -> Result<(), Error> {
        self.audience(name).map(drop)
    }

    /// A message that a post can be about, with its tag.
    fn target(&self, id: MessageId) -> Result<(MessageRow, Tag, Audience), Error> {
        let message: MessageRow = self.get(id)?.ok_or(MessageError::Unknown(id))?;
        let audience = self.audience(&self.name_of(message.contact)?)?;
        let refusal = match (message.kind, message.tag) {
            (Some(Content::DELETED), _) => MessageError::Deleted,
            (_, None) => MessageError::Untagged,
            // The friend may never have got it.
            (Some(Content::TEXT), _) if message.state == MessageState::Cancelled => {
                MessageError::Cancelled
            }
            (_, Some(tag)) => return Ok((message, tag, audience)),
        };
        Err(refusal(id).into())
    }

    fn own_target(&self, id: MessageId) -> Result<(MessageRow, Tag, Audience), Error> {
        let (message, tag, audience) = self.target(id)?;
        if message.is_incoming {
            return Err(MessageError::NotYours(id).into());
        }
        if message.member != audience.own_number() {
            return Err(MessageError::EarlierMembership(id).into());
        }
        Ok((message, tag, audience))
    }
}

impl Transaction<'_> {
    /// Queues a text for a friend or a group.
    pub fn send_text(&mut self, name: &str, text: &str) -> Result<MessageId, Error> {
        self.say(&self.audience(name)?, text, None)
    }

    /// As [`Self::send_text`], in answer to a message of that conversation.
    pub fn reply(&mut self, name: &str, to: MessageId, text: &str) -> Result<MessageId, Error> {
        let (message, tag, audience) = self.target(to)?;
        if message.contact != self.find(name)?.id {
            return Err(MessageError::Elsewhere(to).into());
        }
        self.say(&audience, text, Some(tag))
    }

    /// Replaces a text of ours, for everybody.
    pub fn edit(&mut self, id: MessageId, text: &str) -> Result<(), Error> {
        let (message, tag, audience) = self.own_target(id)?;
        if message.kind != Some(Content::TEXT) {
            return Err(MessageError::NotAText(id).into());
        }
        self.publish(&audience, Body::Edit(tag, text.into()), None)
            .map(drop)
    }

    /// Deletes a text or a file of ours for everybody. A mark stays in its place.
    pub fn delete_for_all(&mut self, id: MessageId) -> Result<(), Error> {
        let (_, tag, audience) = self.own_target(id)?;
        self.publish(&audience, Body::Delete(tag), None).map(drop)
    }

    /// Puts an emoji on a message in place of our earlier one, or with `None` takes that back.
    pub fn react(&mut self, id: MessageId, emoji: Option<&str>) -> Result<(), Error> {
        let emoji = emoji.map(reactions::parse).transpose()?;
        let (_, tag, audience) = self.target(id)?;
        let body = Body::React(tag, emoji.unwrap_or_default().into());
        self.publish(&audience, body, None).map(drop)
    }

    /// Applies a post here, and queues it for everybody. Returns the message whose state now follows it.
    pub(super) fn publish(
        &mut self,
        audience: &Audience,
        body: Body,
        file: Option<MessageId>,
    ) -> Result<Option<MessageId>, Error> {
        let is_text = matches!(body, Body::Text { .. });
        if let Body::Text { text, .. } | Body::Edit(_, text) = &body
            && text.len() > MAX_TEXT_BYTES
        {
            return Err(Error::TooLong);
        }
        let us = Speaker {
            is_us: true,
            member: audience.own_number(),
            author: None,
        };
        let contact = &audience.contact;
        let (post, written) = self.compose(contact.id, body)?;
        let message = self.apply_post(None, contact.id, &us, (post, &written), file)?;
        match (&audience.group, file) {
            (Some(group), _) => self.post_to_group(group.contact, &written, message)?,
            (None, Some(file)) => self.offer_to_friend(contact.id, file)?,
            (None, None) => {
                self.queue_for(
                    Rank::Text,
                    contact.id,
                    (message, false),
                    &written.to_content(),
                )?;
            }
        }
        let unsent = (is_text && audience.group.is_none()).then(|| wire::encode(&written));
        let copy = SyncMessage::Post(contact.uid, us, written).to_content();
        let own = self.sync(None, message, &copy)?;
        if let Some(id) = message {
            self.expect_requests(id, &own)?;
            // Also after an edit: `delivered` is said only of what the friend has.
            self.update(id, |row: &mut MessageRow| {
                (row.state, row.unsent) = (MessageState::Queued, unsent)
            })?;
            self.settle(id)?;
        }
        Ok(message)
    }

    fn say(
        &mut self,
        audience: &Audience,
        text: &str,
        reply_to: Option<Tag>,
    ) -> Result<MessageId, Error> {
        let body = Body::Text {
            reply_to,
            lifetime: audience.contact.lifetime,
            text: text.into(),
        };
        Ok(self
            .publish(audience, body, None)?
            .expect("a text adds a message"))
    }
}
