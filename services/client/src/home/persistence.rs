//! Loads the engine from the database, and saves its journal there.
//!
//! Other processes add and remove friends, and queue and cancel sendings. A friend's record and
//! pieces have one writer: the client that holds the run lock.

use std::collections::{BTreeMap, BTreeSet};

use rusqlite::{Connection, Row, Transaction, TransactionBehavior};

use super::{
    Home, MessageId, arrivals,
    conversations::{self, ConversationId},
    database::{execute, row, rows},
    files, history, places, sendings, sessions,
};
use crate::{
    Error, Event, MessageState, Status,
    engine::{
        Change, Content, Engine, FileKey, Friend, FriendId, IncomingFile, Outgoing, OutgoingFile,
        Piece, Rows, SendingId,
    },
};

/// The newest rows that the engine has been given.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Cursor {
    friend: FriendId,
    pub(super) sending: SendingId,
    /// When this grows, something that the client has been given may be gone or changed.
    pub(crate) revision: i64,
}

impl Home {
    pub(crate) fn counter(&self) -> Result<u32, Error> {
        Ok(self
            .database
            .query_row("SELECT counter FROM account", [], |row| row.get(0))?)
    }

    /// Brings the engine's friends and queues up to date from `cursor`.
    pub(crate) fn load_new(&self, cursor: &mut Cursor, engine: &mut Engine) -> Result<(), Error> {
        if newest(&self.database)? == *cursor {
            return Ok(());
        }
        let snapshot = Transaction::new_unchecked(&self.database, TransactionBehavior::Deferred)?;
        let newest = newest(&snapshot)?;
        if (newest.revision, newest.friend) != (cursor.revision, cursor.friend) {
            drop_what_is_gone(&snapshot, engine)?;
        }
        let query = "SELECT id, record FROM friends WHERE id > ?1";
        for (id, record) in rows::<(_, String)>(&snapshot, query, [cursor.friend])? {
            let mut friend: Friend = serde_json::from_str(&record)?;
            friend.restore(rows_of(&snapshot, id)?);
            engine.add_friend(id, friend);
        }

        // A new friend may have inherited old sendings. Deferred ones stay on disk until their turn.
        let query = "SELECT f.id, s.id, kind, iif(rank, NULL, body), written
                     FROM sendings s CROSS JOIN friends f ON conversation = recipient
                     WHERE s.id > ?1 AND body IS NOT NULL AND (s.id > ?2 OR f.id > ?3) ORDER BY s.id";
        let from = if newest.friend == cursor.friend {
            cursor.sending
        } else {
            0
        };
        for (friend, id, kind, body, written) in
            rows(&snapshot, query, (from, cursor.sending, cursor.friend))?
        {
            match body {
                Some(body) => engine.enqueue(
                    friend,
                    id,
                    Content {
                        kind,
                        body,
                        written,
                    },
                ),
                None => engine.expect_deferred(friend),
            }
        }
        let query = "SELECT f.id, s.id, number, key, size, transferred
                     FROM sendings s CROSS JOIN files ON sending = s.id
                     CROSS JOIN friends f ON conversation = recipient
                     WHERE s.id > ?1 AND (s.id > ?2 OR f.id > ?3)";
        for (friend, sending, number, key, size, transferred) in
            rows(&snapshot, query, (from, cursor.sending, cursor.friend))?
        {
            let file = OutgoingFile {
                sending,
                number,
                key: FileKey(key),
                size,
                transferred,
            };
            engine.enqueue_file(friend, file);
        }
        *cursor = newest;
        Ok(())
    }

    /// Saves all that the engine has changed, and a new status, in one transaction.
    pub(crate) fn save(
        &self,
        engine: &Engine,
        counter: u32,
        status: Option<&Status>,
    ) -> Result<Saved, Error> {
        let journal = engine.journal();
        let mut saved = Saved::default();
        if journal.is_empty() && status.is_none() {
            return Ok(saved);
        }
        let transaction = self.write()?;
        execute(&transaction, "UPDATE account SET counter = ?1", [counter])?;
        status.map(|status| self.note_status(status)).transpose()?;
        if let Some(generation) = journal.generation {
            sessions::confirm(&transaction, generation)?;
        }
        for (lane, change) in &journal.reads {
            sessions::apply(&transaction, *lane, change)?;
        }
        // Without those that have just been removed. Their keys are gone, so no slot is used again.
        let mut present = BTreeMap::new();
        for &id in &journal.touched {
            let Some(friend) = engine.friends().get(&id) else {
                continue;
            };
            let update = "UPDATE friends SET record = ?2 WHERE id = ?1 RETURNING conversation";
            let updated = row(&transaction, update, (id, serde_json::to_string(friend)?))?;
            present.extend(updated.map(|(conversation,)| (id, conversation)));
        }
        for &(friend, ref change) in &journal.changes {
            if let Some(&conversation) = present.get(&friend) {
                saved.has_arrivals |= matches!(change, Change::Received(_) | Change::FileData(..));
                let event = apply(&transaction, friend, conversation, change)?;
                saved.events.extend(event);
            }
        }
        transaction.commit()?;
        Ok(saved)
    }
}

#[derive(Default)]
pub(crate) struct Saved {
    pub(crate) events: Vec<Event>,
    /// These may have queued something in turn.
    pub(crate) has_arrivals: bool,
}

fn apply(
    database: &Connection,
    id: FriendId,
    conversation: ConversationId,
    change: &Change,
) -> rusqlite::Result<Option<Event>> {
    match *change {
        Change::Encrypted(sending) => execute(
            database,
            "UPDATE sendings SET body = NULL WHERE id = ?1",
            [sending],
        ),
        Change::Outgoing(sequence, Outgoing { sending, ref piece }) => execute(
            database,
            "INSERT INTO outgoing_pieces VALUES (?1, ?2, ?3, ?4, ?5)",
            (id, sequence, &piece.bytes, piece.last, sending),
        ),
        Change::Acknowledged(below) => execute(
            database,
            "DELETE FROM outgoing_pieces WHERE friend = ?1 AND sequence < ?2",
            (id, below),
        ),
        Change::Incoming(sequence, ref piece) => execute(
            database,
            "INSERT INTO incoming_pieces VALUES (?1, ?2, ?3, ?4)",
            (id, sequence, &piece.bytes, piece.last),
        ),
        Change::Assembled(below) => execute(
            database,
            "DELETE FROM incoming_pieces WHERE friend = ?1 AND sequence < ?2",
            (id, below),
        ),
        Change::ChunkHeld(position, ref sealed) => execute(
            database,
            "INSERT INTO incoming_chunks VALUES (?1, ?2, ?3)",
            (id, position.cast_signed(), sealed),
        ),
        Change::ChunkDropped(position) => execute(
            database,
            "DELETE FROM incoming_chunks WHERE friend = ?1 AND position = ?2",
            (id, position.cast_signed()),
        ),
        Change::FileProgress(sending, bytes) => files::set_progress(database, sending, bytes),
        Change::FileData(tag, position, ref bytes) => {
            let message = files::part_arrived(database, conversation, tag, position, bytes)?;
            return message.map_or(Ok(None), |id| received(database, id));
        }
        Change::Revoked(place) => places::revoke(database, place),
        Change::State(sending, state) => {
            return sendings::set_state(database, sending, state).map(|()| None);
        }
        Change::Received(ref content) => {
            let message = arrivals::take(database, conversation, content)?;
            return message.map_or(Ok(None), |id| received(database, id));
        }
        Change::Standing(standing) => {
            conversations::set_standing(database, conversation, standing)?;
            let friend = conversations::name(database, conversation)?;
            return Ok(Some(Event::Standing { friend, standing }));
        }
    }?;
    Ok(None)
}

fn received(database: &Connection, id: MessageId) -> rusqlite::Result<Option<Event>> {
    let query = "SELECT name FROM messages m JOIN conversations c ON c.id = conversation
                 WHERE m.id = ?1";
    let found = row(database, query, [id])?.zip(history::get(database, id)?);
    Ok(found.map(|((friend,), message)| match message.state {
        MessageState::Offered => Event::Offered { friend, message },
        _ => Event::Received { friend, message },
    }))
}

fn newest(database: &Connection) -> rusqlite::Result<Cursor> {
    let query = "SELECT ifnull((SELECT seq FROM sqlite_sequence WHERE name = 'friends'), 0),
                        ifnull((SELECT seq FROM sqlite_sequence WHERE name = 'sendings'), 0),
                        revision FROM account";
    let (friend, sending, revision) = row(database, query, [])?.unwrap_or_default();
    Ok(Cursor {
        friend,
        sending,
        revision,
    })
}

/// Another process, or a friend's message, may have removed friends and cancelled sendings or files.
fn drop_what_is_gone(database: &Connection, engine: &mut Engine) -> rusqlite::Result<()> {
    let ids = |query| rows::<(i64,)>(database, query, []).map(BTreeSet::from_iter);
    let (friends, sendings) = (
        ids("SELECT id FROM friends")?,
        ids("SELECT id FROM sendings")?,
    );
    engine.keep_friends(|id| friends.contains(&(id,)));
    engine.keep_sendings(|id| sendings.contains(&(id,)));
    let query = format!("SELECT f.id, number {INCOMING_FILES}");
    let files = BTreeSet::from_iter(rows::<(FriendId, u32)>(database, &query, [])?);
    engine.keep_incoming_files(|friend, number| files.contains(&(friend, number)));
    Ok(())
}

const INCOMING_FILES: &str = "FROM friends f CROSS JOIN messages m INDEXED BY incoming_files
                                  USING (conversation) CROSS JOIN files ON message = m.id
                              WHERE state = 'receiving' AND key IS NOT NULL";

fn rows_of(database: &Connection, friend: FriendId) -> rusqlite::Result<Rows> {
    let query = "SELECT sequence, bytes, last, sending FROM outgoing_pieces WHERE friend = ?1";
    let outgoing_pieces = collect(database, query, friend, |row| {
        let ((sequence, piece), sending) = (numbered_piece(row)?, row.get(3)?);
        Ok((sequence, Outgoing { sending, piece }))
    })?;
    let query = "SELECT sequence, bytes, last FROM incoming_pieces WHERE friend = ?1";
    let incoming_pieces = collect(database, query, friend, numbered_piece)?;
    let query =
        format!("SELECT tag, number, key, size, transferred {INCOMING_FILES} AND f.id = ?1");
    let incoming_files = collect(database, &query, friend, |row| {
        Ok(IncomingFile {
            tag: row.get(0)?,
            number: row.get(1)?,
            key: FileKey(row.get(2)?),
            size: row.get(3)?,
            received: row.get(4)?,
        })
    })?;
    let query = "SELECT position, sealed FROM incoming_chunks WHERE friend = ?1";
    let incoming_chunks = collect(database, query, friend, |row| {
        Ok((row.get::<_, i64>(0)?.cast_unsigned(), row.get(1)?))
    })?;
    Ok(Rows {
        outgoing_pieces,
        incoming_pieces,
        incoming_files,
        incoming_chunks,
    })
}

fn collect<T, C: FromIterator<T>>(
    database: &Connection,
    query: &str,
    friend: FriendId,
    parse: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
) -> rusqlite::Result<C> {
    (database.prepare_cached(query)?.query_map([friend], parse)?).collect()
}

fn numbered_piece(row: &Row<'_>) -> rusqlite::Result<(u32, Piece)> {
    Ok((
        row.get(0)?,
        Piece {
            bytes: row.get(1)?,
            last: row.get(2)?,
        },
    ))
}
