//! The user's own posts: texts, replies, edits, deletions for everybody, and reactions.

use rand::RngExt;

use super::{Transaction, View, arrivals::Effect, outbox::Rank, posts::Speaker, reactions};
use crate::{
    content::Content,
    error::{Error, GroupError, MessageError},
    limits::{MAX_GROUP_TEXT_BYTES, MAX_TEXT_BYTES},
    payload::{FromOwner, OWNER, Payload, ToOwner},
    post::{Post, Text},
    records::{MessageId, MessageState, Tag},
    storage::{ContactRow, GroupRow, MessageRow},
};

/// A conversation that the user can still write to.
pub(super) struct Audience {
    pub(super) contact: ContactRow,
    pub(super) group: Option<GroupRow>,
}

impl Audience {
    fn own_number(&self) -> Option<u32> {
        (self.group.as_ref()).map(|group| if group.is_ours { OWNER } else { group.number })
    }
}

impl View<'_> {
    pub(super) fn audience(&self, name: &str) -> Result<Audience, Error> {
        let contact = self.find(name)?;
        let group = match contact.standing.is_group() {
            true => Some(self.find_group(name)?),
            false => self.find_friend(name).map(|_| None)?,
        };
        Ok(Audience { contact, group })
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
        self.publish(&audience, Post::Edit(tag, text)).map(drop)
    }

    /// Deletes a text or a file of ours for everybody. A mark stays in its place.
    pub fn delete_for_all(&mut self, id: MessageId) -> Result<(), Error> {
        let (_, tag, audience) = self.own_target(id)?;
        self.publish(&audience, Post::Delete(tag)).map(drop)
    }

    /// Puts an emoji on a message in place of our earlier one, or with `None` takes that back.
    pub fn react(&mut self, id: MessageId, emoji: Option<&str>) -> Result<(), Error> {
        let emoji = emoji.map(reactions::parse).transpose()?;
        let (_, tag, audience) = self.target(id)?;
        let post = Post::React(tag, emoji.unwrap_or_default());
        self.publish(&audience, post).map(drop)
    }

    /// Applies a post here, and queues it. Returns the message whose state now follows it.
    pub(super) fn publish(
        &mut self,
        audience: &Audience,
        post: Post<'_>,
    ) -> Result<Option<MessageId>, Error> {
        if post.text_bytes() > MAX_TEXT_BYTES {
            return Err(Error::TooLong);
        }
        if audience.group.is_some() && post.text_bytes() > MAX_GROUP_TEXT_BYTES {
            return Err(GroupError::TooLong.into());
        }
        let us = Speaker {
            is_us: true,
            member: audience.own_number(),
            author: None,
        };
        let effect = self.apply_post(audience.contact.id, &us, post, Some(self.now_seconds()))?;
        let message = Effect::carried_by(effect, post);
        match &audience.group {
            None => self.queue(Rank::Text, audience.contact.id, message, post.to_content())?,
            Some(GroupRow {
                owner: Some(owner),
                tag,
                ..
            }) => {
                let content = Payload::ToOwner(ToOwner::Post(post)).encode(*tag);
                self.queue(Rank::Text, *owner, message, content)?;
            }
            Some(ours) => {
                let author = OWNER;
                let content = Payload::FromOwner(FromOwner::Relay { author, post });
                self.queue_for_members(ours, &[], message, &content.encode(ours.tag))?;
            }
        }
        if let Some(id) = message {
            // Also after an edit: `delivered` is said only of what the friend has.
            self.set_state(id, MessageState::Queued)?;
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
        let mut text = Text {
            nonce: 0,
            reply_to,
            lifetime: audience.contact.lifetime,
            text,
        };
        let written = Some(self.now_seconds());
        while (self.free_tag(audience.contact.id, text.tag(written))?).is_none() {
            text.nonce = self.rng.random();
        }
        let message = self.publish(audience, Post::Text(text))?;
        Ok(message.expect("a text adds a message"))
    }

    fn now_seconds(&self) -> u32 {
        (self.now_ms / 1000) as u32
    }
}
