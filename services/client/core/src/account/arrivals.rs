//! Sorts what a friend has sent into history, files and groups.

use super::{Transaction, files::Offered, posts::Speaker};
use crate::{
    content::Content,
    limits::MAX_TEXT_BYTES,
    payload::Payload,
    post::Post,
    records::{ContactId, Message, MessageId, MessageState, Standing},
    storage::StoreError,
};

/// Something to tell the user, with the contact's name.
pub(crate) enum Arrival {
    Added(String, Box<Message>),
    Changed(String, Box<Message>),
    Standing(String, Standing),
}

/// What has become of a history.
#[derive(Clone, Copy)]
pub(super) enum Effect {
    /// A text has come, or a file is whole or waits for the user.
    Added(MessageId),
    /// A message has been edited, deleted or reacted to.
    Changed(MessageId),
}

impl Effect {
    pub(super) fn message(self) -> MessageId {
        let (Self::Added(id) | Self::Changed(id)) = self;
        id
    }

    /// The message that the outbox entries of `post` stand for. A reaction is no part of its message.
    pub(super) fn carried_by(effect: Option<Self>, post: Post<'_>) -> Option<MessageId> {
        (effect.map(Self::message)).filter(|_| !matches!(post, Post::React(..)))
    }
}

impl Transaction<'_> {
    /// Nothing in `content` can cause an error.
    pub(super) fn receive(
        &mut self,
        friend: ContactId,
        content: &Content,
    ) -> Result<Option<Effect>, StoreError> {
        use MessageState::{Delivered, Queued, Receiving, Sent};
        let written = content.written;
        let unreadable = Content::unreadable().written_at(written);
        if content.kind == Content::POST {
            return match Post::decode(&content.body, MAX_TEXT_BYTES) {
                Ok(post) => self.apply_post(friend, &Speaker::default(), post, written),
                Err(_) => self.keep(friend, unreadable),
            };
        }
        let (tag, payload) = match Payload::decode(content) {
            Ok(Some(decoded)) => decoded,
            Ok(None) => return self.keep(friend, content.clone()),
            Err(_) => return self.keep(friend, unreadable),
        };
        let offered = |size, name, stream, lifetime| Offered {
            tag,
            size,
            name,
            stream,
            written,
            lifetime,
        };
        let added = match payload {
            Payload::FromOwner(news) => return self.heard_from_owner(friend, tag, news, written),
            Payload::ToOwner(said) => return self.heard_from_member(friend, tag, said, written),
            Payload::Offer(it) => {
                let stream = Some((it.number, it.key));
                self.file_offered(friend, offered(it.size, it.name, stream, it.lifetime))
            }
            Payload::InlineOffer { size, name } => {
                self.file_offered(friend, offered(size, name, None, None))
            }
            Payload::Part { position, bytes } => {
                self.file_part_arrived(friend, tag, position, bytes)
            }
            Payload::Withdrawn => {
                (self.file_cancelled(friend, tag, &[MessageState::Offered, Receiving]))
                    .map(|()| None)
            }
            // The acknowledgement of the last part may have come first.
            Payload::Declined => {
                (self.file_cancelled(friend, tag, &[Queued, Sent, Delivered])).map(|()| None)
            }
            Payload::Postponed => self.file_postponed(friend, tag).map(|()| None),
            Payload::Accepted => self.file_accepted(friend, tag).map(|()| None),
        };
        Ok(added?.map(Effect::Added))
    }

    fn keep(&mut self, friend: ContactId, content: Content) -> Result<Option<Effect>, StoreError> {
        let id = self.record(friend, MessageState::Received, content, None)?;
        Ok(Some(Effect::Added(id)))
    }
}
