//! The messages of a conversation, as its user sees them.

use rusqlite::{Connection, Params, Row};

use super::{
    Attachment, Direction, Home, Message, MessageId, MessageState,
    conversations::{self, ConversationId},
    database::{execute, row},
    records::time,
    settings::stored_path,
};
use crate::{Error, clock::since_epoch, engine::Content, payload::INLINE_OFFER};

const SELECT: &str = "SELECT id, state, kind, body, author, time_ms, size, transferred, path,
                             is_incoming, min(time_ms, ifnull(written * 1000, time_ms)) AS written_ms
                      FROM messages LEFT JOIN files ON message = id";

impl Home {
    /// A whole conversation, oldest first.
    pub fn history(&self, name: &str) -> Result<Vec<Message>, Error> {
        self.history_after(name, 0, usize::MAX)
    }

    /// The first `limit` messages that follow the one with the id `after`, oldest first.
    pub fn history_after(
        &self,
        name: &str,
        after: MessageId,
        limit: usize,
    ) -> Result<Vec<Message>, Error> {
        self.page(name, "id > ?2 ORDER BY id", after, limit)
    }

    /// The last `limit` messages, or the last that precede the id `before`, oldest first.
    pub fn history_before(
        &self,
        name: &str,
        before: Option<MessageId>,
        limit: usize,
    ) -> Result<Vec<Message>, Error> {
        let before = before.unwrap_or(MessageId::MAX);
        let mut messages = self.page(name, "id < ?2 ORDER BY id DESC", before, limit)?;
        messages.reverse();
        Ok(messages)
    }

    /// One message as it stands now.
    pub fn message(&self, id: MessageId) -> Result<Option<Message>, Error> {
        Ok(get(&self.database, id)?)
    }

    fn page(
        &self,
        name: &str,
        range: &str,
        bound: MessageId,
        limit: usize,
    ) -> Result<Vec<Message>, Error> {
        let (conversation, _) = conversations::find(&self.database, name)?;
        let limit = i64::try_from(limit).unwrap_or(i64::MAX);
        let filter = format!("conversation = ?1 AND {range} LIMIT ?3");
        Ok(select(
            &self.database,
            &filter,
            (conversation, bound, limit),
        )?)
    }
}

pub(super) fn get(database: &Connection, id: MessageId) -> rusqlite::Result<Option<Message>> {
    Ok(select(database, "id = ?1", [id])?.pop())
}

pub(super) fn select(
    database: &Connection,
    filter: &str,
    params: impl Params,
) -> rusqlite::Result<Vec<Message>> {
    let mut statement = database.prepare_cached(&format!("{SELECT} WHERE {filter}"))?;
    statement.query_map(params, message)?.collect()
}

pub(super) fn insert(
    database: &Connection,
    conversation: ConversationId,
    state: MessageState,
    content: &Content,
    author: Option<&str>,
) -> rusqlite::Result<MessageId> {
    let (kind, body) = (Some(content.kind), &content.body[..]);
    insert_row(database, conversation, state, kind, body, author)
}

/// Adds a line that this client wrote itself.
pub(super) fn notice(
    database: &Connection,
    conversation: ConversationId,
    text: &str,
) -> rusqlite::Result<()> {
    let state = MessageState::Received;
    insert_row(database, conversation, state, None, text.as_bytes(), None).map(drop)
}

pub(super) fn newest(database: &Connection) -> rusqlite::Result<MessageId> {
    let newest = row(database, "SELECT ifnull(max(id), 0) FROM messages", [])?;
    Ok(newest.map_or(0, |(id,)| id))
}

/// Gives the author's time to the messages that follow the one with the id `after`.
pub(super) fn set_written(
    database: &Connection,
    after: MessageId,
    written: Option<u32>,
) -> rusqlite::Result<()> {
    let update = "UPDATE messages SET written = ?2 WHERE id > ?1";
    execute(database, update, (after, written)).map(drop)
}

pub(super) fn set_state(
    database: &Connection,
    id: MessageId,
    state: MessageState,
) -> rusqlite::Result<()> {
    execute(
        database,
        "UPDATE messages SET state = ?2 WHERE id = ?1",
        (id, state),
    )
    .map(drop)
}

fn insert_row(
    database: &Connection,
    conversation: ConversationId,
    state: MessageState,
    kind: Option<u8>,
    body: &[u8],
    author: Option<&str>,
) -> rusqlite::Result<MessageId> {
    let time_ms = i64::try_from(since_epoch().as_millis()).unwrap_or(i64::MAX);
    let is_incoming = matches!(state, MessageState::Receiving | MessageState::Received);
    execute(
        database,
        "INSERT INTO messages (conversation, is_incoming, state, kind, body, author, time_ms)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
        (
            conversation,
            is_incoming,
            state,
            kind,
            body,
            author,
            time_ms,
        ),
    )?;
    Ok(database.last_insert_rowid())
}

fn message(row: &Row<'_>) -> rusqlite::Result<Message> {
    let (kind, body): (Option<u8>, Vec<u8>) = (row.get("kind")?, row.get("body")?);
    let text = match kind {
        None | Some(Content::TEXT | INLINE_OFFER) => String::from_utf8_lossy(&body).into_owned(),
        Some(Content::UNREADABLE) => "[a message that could not be read]".into(),
        Some(_) => "[a message that needs a newer pingpong]".into(),
    };
    let attachment = |size: u32| {
        rusqlite::Result::<_>::Ok(Attachment {
            name: text.clone(),
            size: size.into(),
            transferred: row.get::<_, u32>("transferred")?.into(),
            path: row.get::<_, Option<_>>("path")?.map(stored_path),
        })
    };
    Ok(Message {
        id: row.get("id")?,
        direction: match row.get("is_incoming")? {
            true => Direction::In,
            false => Direction::Out,
        },
        state: row.get("state")?,
        time: time(row.get("time_ms")?),
        written: time(row.get("written_ms")?),
        author: row.get("author")?,
        is_notice: kind.is_none(),
        file: row
            .get::<_, Option<_>>("size")?
            .map(attachment)
            .transpose()?,
        text,
    })
}
