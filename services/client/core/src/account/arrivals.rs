//! Sorts what a friend has sent into history, files and groups.

use super::{Transaction, files::Offered};
use crate::{
    content::Content,
    payload::Payload,
    records::{ContactId, MessageId, MessageState},
    storage::StoreError,
};

impl Transaction<'_> {
    /// Returns the message that `content` adds or completes. Nothing in it can cause an error.
    pub(super) fn receive(
        &mut self,
        friend: ContactId,
        content: &Content,
    ) -> Result<Option<MessageId>, StoreError> {
        use MessageState::{Delivered, Queued, Received, Receiving, Sent};
        let written = content.written;
        let (tag, payload) = match Payload::decode(content) {
            Ok(Some(decoded)) => decoded,
            Ok(None) => {
                return self
                    .record(friend, Received, content.clone(), None)
                    .map(Some);
            }
            Err(_) => {
                let unreadable = Content::unreadable().written_at(written);
                return self.record(friend, Received, unreadable, None).map(Some);
            }
        };
        let offered = |size, name, stream| Offered {
            tag,
            size,
            name,
            stream,
            written,
        };
        let nothing_to_show = match payload {
            Payload::Offer(offer) => {
                let stream = Some((offer.number, offer.key));
                return self.file_offered(friend, offered(offer.size, offer.name, stream));
            }
            Payload::InlineOffer { size, name } => {
                return self.file_offered(friend, offered(size, name, None));
            }
            Payload::Part { position, bytes } => {
                return self.file_part_arrived(friend, tag, position, bytes);
            }
            Payload::FromOwner(news) => return self.heard_from_owner(friend, tag, news, written),
            Payload::ToOwner(said) => return self.heard_from_member(friend, tag, said, written),
            Payload::Withdrawn => {
                self.file_cancelled(friend, tag, &[MessageState::Offered, Receiving])
            }
            // The acknowledgement of the last part may have come first.
            Payload::Declined => self.file_cancelled(friend, tag, &[Queued, Sent, Delivered]),
            Payload::Postponed => self.file_postponed(friend, tag),
            Payload::Accepted => self.file_accepted(friend, tag),
        };
        nothing_to_show.map(|()| None)
    }
}
