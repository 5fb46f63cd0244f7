//! Sorts what a friend has sent into history, files and groups.

use rusqlite::Connection;

use super::{
    MessageId, MessageState, acceptance, conversations::ConversationId, files, groups, history,
};
use crate::{engine::Content, payload::Payload};

/// Returns the message that `content` adds or completes. Nothing in it can cause an error.
pub(super) fn take(
    database: &Connection,
    friend: ConversationId,
    content: &Content,
) -> rusqlite::Result<Option<MessageId>> {
    let newest = history::newest(database)?;
    let message = sort(database, friend, content)?;
    history::set_written(database, newest, content.written)?;
    Ok(message)
}

fn sort(
    database: &Connection,
    friend: ConversationId,
    content: &Content,
) -> rusqlite::Result<Option<MessageId>> {
    let keep = |content: &Content| {
        history::insert(database, friend, MessageState::Received, content, None)
    };
    let (tag, payload) = match Payload::decode(content) {
        Ok(Some(decoded)) => decoded,
        Ok(None) => return keep(content).map(Some),
        Err(_) => return keep(&Content::unreadable()).map(Some),
    };
    let cancelled = |states| files::cancelled(database, friend, tag, states).map(|()| None);
    match payload {
        Payload::Offer(offer) => {
            let stream = Some((offer.number, offer.key));
            files::offered(database, friend, tag, offer.size, offer.name, stream)
        }
        Payload::InlineOffer { size, name } => {
            files::offered(database, friend, tag, size, name, None)
        }
        Payload::Part { position, bytes } => {
            files::part_arrived(database, friend, tag, position, bytes)
        }
        Payload::Withdrawn => cancelled(&[MessageState::Offered, MessageState::Receiving]),
        // The acknowledgement of the last part may have come first.
        Payload::Declined => cancelled(&[
            MessageState::Queued,
            MessageState::Sent,
            MessageState::Delivered,
        ]),
        Payload::Postponed => acceptance::postponed(database, friend, tag).map(|()| None),
        Payload::Accepted => acceptance::accepted(database, friend, tag).map(|()| None),
        Payload::FromOwner(news) => groups::heard_from_owner(database, friend, tag, news),
        Payload::ToOwner(said) => {
            groups::heard_from_member(database, friend, tag, said, content.written)
        }
    }
}
