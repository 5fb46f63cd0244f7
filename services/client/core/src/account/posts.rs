//! What a post does to a history, whoever it is from.

use super::{Transaction, View, arrivals::Effect};
use crate::{
    content::Content,
    post::{Post, Text},
    records::{Author, ContactId, MessageId, MessageState, Tag},
    storage::{AccountRow, MessageRow, Messages, StoreError},
};

/// Who a post is from.
#[derive(Clone, Default)]
pub(super) struct Speaker {
    pub(super) is_us: bool,
    /// In a group, their number.
    pub(super) member: Option<u32>,
    /// In a group, what the user knows them as.
    pub(super) author: Option<Author>,
}

impl Speaker {
    pub(super) fn member(number: u32, author: Author) -> Self {
        Self {
            is_us: false,
            member: Some(number),
            author: Some(author),
        }
    }

    fn has_written(&self, message: &MessageRow) -> bool {
        message.is_incoming != self.is_us && message.member == self.member
    }
}

impl View<'_> {
    /// A number that changes when a message is edited, deleted or reacted to.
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
    /// A post about a message that is gone, or that its speaker may not change, has no effect.
    pub(super) fn apply_post(
        &mut self,
        contact: ContactId,
        speaker: &Speaker,
        post: Post<'_>,
        written: Option<u32>,
    ) -> Result<Option<Effect>, StoreError> {
        let target = match post {
            Post::Text(text) => {
                let id = self.add_text(contact, speaker, text, written)?;
                return Ok(Some(Effect::Added(id)));
            }
            Post::Timer(timer) => return self.apply_timer(contact, speaker, timer).map(|()| None),
            Post::Edit(tag, _) | Post::Delete(tag) | Post::React(tag, _) => tag,
        };
        let found = self.tagged(contact, target)?;
        let Some(mut message) = found.filter(|it| it.kind != Some(Content::DELETED)) else {
            return Ok(None);
        };
        let (id, is_author) = (message.id, speaker.has_written(&message));
        match post {
            Post::Edit(_, text) if is_author && message.kind == Some(Content::TEXT) => {
                (message.body, message.is_edited) = (text.into(), true);
                self.index(&message);
                self.put(message);
                self.note_deletion()?;
            }
            Post::Delete(_) if is_author => self.leave_tombstone(message)?,
            Post::React(_, emoji) => self.set_reaction(message, speaker, emoji)?,
            _ => return Ok(None),
        }
        Ok(Some(Effect::Changed(id)))
    }

    pub(super) fn note_amendment(&mut self) -> Result<(), StoreError> {
        self.update((), |account: &mut AccountRow| account.amendments += 1)
    }

    /// The first message keeps a tag, or somebody could draw replies and reactions to their own.
    pub(super) fn free_tag(
        &self,
        contact: ContactId,
        tag: Option<Tag>,
    ) -> Result<Option<Tag>, StoreError> {
        let holder = tag.map(|tag| self.tagged(contact, tag)).transpose()?;
        Ok(tag.filter(|_| holder.flatten().is_none()))
    }

    fn add_text(
        &mut self,
        contact: ContactId,
        speaker: &Speaker,
        text: Text<'_>,
        written: Option<u32>,
    ) -> Result<MessageId, StoreError> {
        let tag = self.free_tag(contact, text.tag(written))?;
        let answered = text.reply_to.map(|tag| self.tagged(contact, tag));
        let reply_to = answered.transpose()?.flatten().map(|message| message.id);
        let (state, written) = match speaker.is_us {
            true => (MessageState::Queued, None),
            false => (MessageState::Received, written),
        };
        let content = Content::text(text.text).written_at(written);
        let id = self.record(contact, state, content, speaker.author.clone())?;
        self.update(id, |row: &mut MessageRow| {
            (row.tag, row.member) = (tag, speaker.member);
            (row.reply_to, row.lifetime) = (reply_to, text.lifetime);
        })?;
        Ok(id)
    }
}
