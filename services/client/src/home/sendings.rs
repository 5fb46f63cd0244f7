//! What is on its way to a friend. A message takes one sending, or several for a file or a group.

use rusqlite::Connection;

use super::{
    Home, MessageId, MessageState, Standing,
    conversations::{self, ConversationId},
    database::{execute, row, rows},
    files,
    groups::Group,
    history,
};
use crate::{
    Error,
    engine::{Content, SendingId},
    payload::FILE_PART,
};

/// The longest text, in bytes of UTF-8.
pub const MAX_TEXT_BYTES: usize = 256 * 1024;

impl Home {
    /// Queues a text for a friend or a group. It leaves once we are online and the friend has
    /// answered the invitation.
    pub fn send(&mut self, name: &str, text: &str) -> Result<(), Error> {
        self.send_text(name, text).map(drop)
    }

    /// As [`Self::send`], and returns the message's id.
    pub fn send_text(&mut self, name: &str, text: &str) -> Result<MessageId, Error> {
        if text.len() > MAX_TEXT_BYTES {
            return Err(Error::TooLong);
        }
        let transaction = self.begin()?;
        let id = if let (_, Standing::Member | Standing::Left) =
            conversations::find(&transaction, name)?
        {
            Group::find(&transaction, name)?.post(text)?
        } else {
            let friend = conversations::find_friend(&transaction, name)?;
            let content = Content::text(text);
            let id = history::insert(&transaction, friend, MessageState::Queued, &content, None)?;
            queue(&transaction, friend, Some(id), &content)?;
            id
        };
        transaction.commit()?;
        Ok(id)
    }
}

pub(super) fn queue(
    database: &Connection,
    recipient: ConversationId,
    message: Option<MessageId>,
    content: &Content,
) -> rusqlite::Result<()> {
    queue_as(Rank::Text, database, recipient, message, content)
}

/// Adds the sending that stands for the bytes of a file. The engine fetches those as it needs them.
pub(super) fn queue_contents(
    database: &Connection,
    recipient: ConversationId,
    file: MessageId,
) -> rusqlite::Result<SendingId> {
    let insert = "INSERT INTO sendings (recipient, message, rank, file_bytes, kind)
                  VALUES (?1, ?2, 0, 0, ?3)";
    execute(database, insert, (recipient, file, FILE_PART))?;
    Ok(database.last_insert_rowid())
}

/// The order in which sendings to one friend leave. All but the first take only spare writes.
/// Rank 2 is for the parts of a file from schema 1, which alone have `file_bytes`.
#[derive(Clone, Copy)]
pub(super) enum Rank {
    Text = 0,
    /// From the owner of a group. Its members decide how much of that there is.
    Group = 1,
}

pub(super) fn queue_as(
    rank: Rank,
    database: &Connection,
    recipient: ConversationId,
    message: Option<MessageId>,
    content: &Content,
) -> rusqlite::Result<()> {
    let insert = "INSERT INTO sendings (recipient, message, rank, file_bytes, kind, body, written)
                  VALUES (?1, ?2, ?3, 0, ?4, ?5,
                          ifnull(?6, (SELECT time_ms / 1000 FROM messages WHERE id = ?2)))";
    let Content {
        kind,
        body,
        written,
    } = content;
    let values = (recipient, message, rank as u8, kind, body, written);
    execute(database, insert, values).map(drop)
}

/// Drops the sendings that start as `content` does and have not passed the ratchet.
pub(super) fn drop_waiting(database: &Connection, content: &Content) -> rusqlite::Result<()> {
    let delete = "DELETE FROM sendings WHERE kind = ?1 AND substr(body, 1, length(?2)) = ?2";
    execute(database, delete, (content.kind, &content.body)).map(drop)
}

/// A sending is now `sent`, delivered, or queued again. It may have been cancelled meanwhile.
pub(super) fn set_state(
    database: &Connection,
    id: SendingId,
    state: MessageState,
) -> rusqlite::Result<()> {
    let query = "SELECT message, is_stored, file_bytes FROM sendings WHERE id = ?1";
    let found: Option<(Option<MessageId>, bool, i64)> = row(database, query, [id])?;
    let is_stored = state != MessageState::Queued;
    let update = "UPDATE sendings SET is_stored = ?2 WHERE id = ?1";
    match state {
        MessageState::Delivered => execute(database, "DELETE FROM sendings WHERE id = ?1", [id]),
        _ => execute(database, update, (id, is_stored)),
    }?;
    let Some((Some(message), was_stored, file_bytes)) = found else {
        return Ok(());
    };
    let gained = file_bytes * (i64::from(is_stored) - i64::from(was_stored));
    if gained != 0 {
        files::count(database, message, gained)?;
    }
    if state == MessageState::Delivered {
        files::forget_contents(database, id)?;
    }
    settle(database, message)
}

/// Gives a message the state of its slowest sending.
pub(super) fn settle(database: &Connection, message: MessageId) -> rusqlite::Result<()> {
    let update = "UPDATE messages SET state =
                      CASE (SELECT min(is_stored) FROM sendings WHERE message = ?1)
                      WHEN 0 THEN 'queued' WHEN 1 THEN 'sent' ELSE 'delivered' END
                  WHERE id = ?1 AND state IN ('queued', 'sent')";
    execute(database, update, [message]).map(drop)
}

/// Gives up on all that is under way to or from a friend.
pub(super) fn abandon(database: &Connection, friend: ConversationId) -> rusqlite::Result<()> {
    let query =
        "SELECT DISTINCT message FROM sendings WHERE recipient = ?1 AND message IS NOT NULL";
    let undelivered: Vec<(MessageId,)> = rows(database, query, [friend])?;
    execute(
        database,
        "DELETE FROM sendings WHERE recipient = ?1",
        [friend],
    )?;
    for (message,) in undelivered {
        files::discard(database, message)?;
        // A post in our own group lives on while another member may still get it.
        let others = "SELECT 1 FROM messages m JOIN members USING (conversation)
                      WHERE m.id = ?1 AND friend IS NOT NULL";
        match row::<(u8,)>(database, others, [message])? {
            Some(_) => settle(database, message)?,
            None => history::set_state(database, message, MessageState::Cancelled)?,
        }
    }
    let query =
        "SELECT id FROM messages WHERE conversation = ?1 AND state IN ('receiving', 'offered')";
    for (message,) in rows(database, query, [friend])? {
        files::stop(database, message)?;
    }
    Ok(())
}
