//! Files on their way. One is an offer and its contents, kept in the database at both ends.

use std::{env, fs::File, io::Read, path::Path};

use rusqlite::Connection;

use super::{
    Home, MAX_UNASKED_FILE_BYTES, Message, MessageId, MessageState,
    acceptance::{self, IS_POSTPONED},
    contents,
    conversations::{self, ConversationId},
    database::{execute, row, rows},
    history, sendings,
};
use crate::{
    Error,
    engine::{Content, FileKey, MAX_OPEN_FILES, SendingId},
    error::file_failed,
    names,
    payload::{FILE_PART, INLINE_OFFER, Offer, Payload, Tag},
};

/// The largest file.
pub const MAX_FILE_BYTES: usize = 256 << 20;

impl Home {
    /// Queues a copy of a file for a friend, who learns the last component of its path.
    pub fn send_file(&mut self, name: &str, path: &Path) -> Result<MessageId, Error> {
        conversations::find_friend(&self.database, name)?;
        let file_name = path.file_name().unwrap_or_default().to_string_lossy();
        let file = File::open(path).map_err(file_failed(path))?;
        let metadata = file.metadata().map_err(file_failed(path))?;
        if metadata.is_file() {
            return self.queue_file(name, &file_name, (file, metadata.len()), path);
        }
        let folder = self.directory.clone().unwrap_or_else(env::temp_dir);
        let spooled = contents::spool(file, &folder).map_err(file_failed(path))?;
        self.queue_file(name, &file_name, spooled, path)
    }

    /// Queues `bytes` as a file. The recipient makes `file_name` harmless, whatever it is.
    pub fn send_bytes(
        &mut self,
        name: &str,
        file_name: &str,
        bytes: &[u8],
    ) -> Result<MessageId, Error> {
        let source = (bytes, bytes.len() as u64);
        self.queue_file(name, file_name, source, file_name.as_ref())
    }

    /// The size beside `source` only lets a large one be refused early: a file may be growing.
    fn queue_file(
        &mut self,
        name: &str,
        file_name: &str,
        (source, expected_size): (impl Read, u64),
        shown: &Path,
    ) -> Result<MessageId, Error> {
        if expected_size > MAX_FILE_BYTES as u64 {
            return Err(Error::FileTooLarge);
        }
        if file_name.len() > 4096 {
            return Err(Error::FileNameTooLong);
        }
        self.check_room_to_send(expected_size)?;
        let transaction = self.begin()?;
        let friend = conversations::find_friend(&transaction, name)?;
        let open = "SELECT count(*) FROM sendings WHERE recipient = ?1 AND kind = ?2 AND rank = 0";
        if row(&transaction, open, (friend, FILE_PART))? >= Some((MAX_OPEN_FILES as u32,)) {
            return Err(Error::TooManyFiles(name.into()));
        }
        let (state, tag) = (MessageState::Queued, rand::random());
        let id = insert(&transaction, friend, state, tag, 0, file_name, None)?;
        let size = contents::copy_in(&transaction, id, source, shown)?;
        let update = "UPDATE files SET size = ?2 WHERE message = ?1";
        execute(&transaction, update, (id, size))?;
        offer(&transaction, friend, id)?;
        if size as usize > MAX_UNASKED_FILE_BYTES {
            acceptance::hold_back(&transaction, friend, id)?;
        }
        transaction.commit()?;
        Ok(id)
    }

    /// Stops a file that is on its way or offered, in either direction, and tells the friend.
    pub fn cancel_file(&mut self, id: MessageId) -> Result<(), Error> {
        let transaction = self.begin()?;
        let query = "SELECT conversation, tag, state FROM files JOIN messages ON id = message
                     WHERE id = ?1";
        let (friend, tag, state) = row(&transaction, query, [id])?.ok_or(Error::UnknownFile(id))?;
        let payload = match state {
            MessageState::Queued | MessageState::Sent => Payload::Withdrawn,
            MessageState::Offered | MessageState::Receiving => Payload::Declined,
            state => return Err(Error::FileState(id, "cancelled", state)),
        };
        stop(&transaction, id)?;
        sendings::queue(&transaction, friend, None, &payload.encode(tag))?;
        Ok(transaction.commit()?)
    }

    /// Every file of every conversation, oldest first, with the friend's name.
    pub fn files(&self) -> Result<Vec<(String, Message)>, Error> {
        let query = "SELECT name, message FROM files JOIN messages m ON m.id = message
                     JOIN conversations c ON c.id = conversation ORDER BY message";
        let mut files = Vec::new();
        for (name, id) in rows::<(String, _)>(&self.database, query, [])? {
            files.extend(self.message(id)?.map(|message| (name, message)));
        }
        Ok(files)
    }
}

/// Queues the offer of a file whose bytes are on disk, under a new number and key, and the bytes.
pub(super) fn offer(
    database: &Connection,
    friend: ConversationId,
    id: MessageId,
) -> rusqlite::Result<()> {
    let query = "SELECT tag, size, CAST(body AS TEXT) FROM files JOIN messages ON id = message
                 WHERE id = ?1";
    let (tag, size, name): (Tag, u32, String) =
        database.query_row(query, [id], |row| row.try_into())?;
    let next = "UPDATE conversations SET files_sent = files_sent + 1 WHERE id = ?1
                RETURNING files_sent - 1";
    let (number,) = row(database, next, [friend])?.unwrap_or_default();
    let key = FileKey(rand::random());
    let offer = Payload::Offer(Offer {
        size,
        number,
        key,
        name: &name,
    });
    sendings::queue(database, friend, Some(id), &offer.encode(tag))?;
    let held_back = "DELETE FROM sendings WHERE message = ?1 AND kind = ?2";
    execute(database, held_back, (id, FILE_PART))?;
    let sending = (size > 0).then(|| sendings::queue_contents(database, friend, id));
    let update = "UPDATE files SET number = ?2, key = ?3, sending = ?4 WHERE message = ?1";
    execute(database, update, (id, number, key.0, sending.transpose()?)).map(drop)
}

/// Takes an offer. Returns the file's message if that is all of it, or if it waits for the user.
pub(super) fn offered(
    database: &Connection,
    friend: ConversationId,
    tag: Tag,
    size: u32,
    name: &str,
    stream: Option<(u32, FileKey)>,
) -> rusqlite::Result<Option<MessageId>> {
    let known = "SELECT id FROM files CROSS JOIN messages ON id = message
                 WHERE tag = ?1 AND conversation = ?2 AND is_incoming";
    if let Some((id,)) = row(database, known, (tag, friend))? {
        return offered_again(database, id, size, stream).map(|()| None);
    }
    let is_admitted = acceptance::admit(database, friend, size)?;
    let (name, state) = (names::file_name(name), MessageState::Receiving);
    let id = insert(database, friend, state, tag, size, &name, stream)?;
    match (is_admitted, size, stream) {
        (true, 1.., _) => return Ok(None),
        (true, 0, _) => history::set_state(database, id, MessageState::Received)?,
        (false, 0, _) => history::set_state(database, id, MessageState::Offered)?,
        (false, _, Some(_)) => {
            history::set_state(database, id, MessageState::Offered)?;
            tell_client(database)?;
            sendings::queue(database, friend, None, &Payload::Postponed.encode(tag))?;
        }
        // Its parts are messages that the sender cannot hold back.
        (false, _, None) => {
            stop(database, id)?;
            sendings::queue(database, friend, None, &Payload::Declined.encode(tag))?;
            return Ok(None);
        }
    }
    forget_key(database, id).map(|()| Some(id))
}

/// Only a file that the user has accepted goes on, and only at the size that they saw.
fn offered_again(
    database: &Connection,
    id: MessageId,
    size: u32,
    stream: Option<(u32, FileKey)>,
) -> rusqlite::Result<()> {
    let Some((number, key)) = stream else {
        return Ok(());
    };
    let update = format!(
        "UPDATE files SET number = ?3, key = ?4
         WHERE message = ?1 AND size = ?2 AND {IS_POSTPONED}
           AND (SELECT state FROM messages WHERE id = ?1) = 'receiving'"
    );
    match execute(database, &update, (id, size, number, key.0))? {
        0 => tell_client(database),
        _ => Ok(()),
    }
}

/// Takes the next bytes of a file. Returns its message if they were the last.
pub(super) fn part_arrived(
    database: &Connection,
    friend: ConversationId,
    tag: Tag,
    position: u32,
    bytes: &[u8],
) -> rusqlite::Result<Option<MessageId>> {
    let Some((id, size, transferred)) = find(database, friend, tag, MessageState::Receiving)?
    else {
        return Ok(None);
    };
    // Parts come in order and once each, so anything else is a file that cannot be made whole.
    let missing = (size - transferred) as usize;
    if position != transferred || !(1..=missing).contains(&bytes.len()) {
        stop(database, id)?;
        sendings::queue(database, friend, None, &Payload::Declined.encode(tag))?;
        return Ok(None);
    }
    contents::append(database, id, position, bytes)?;
    count(database, id, bytes.len() as i64)?;
    if bytes.len() < missing {
        return Ok(None);
    }
    history::set_state(database, id, MessageState::Received)?;
    forget_key(database, id)?;
    Ok(Some(id))
}

/// The friend has cancelled a file, which has one of `states` here.
pub(super) fn cancelled(
    database: &Connection,
    friend: ConversationId,
    tag: Tag,
    states: &[MessageState],
) -> rusqlite::Result<()> {
    for &state in states {
        if let Some((id, ..)) = find(database, friend, tag, state)? {
            stop(database, id)?;
        }
    }
    Ok(())
}

pub(super) fn count(database: &Connection, id: MessageId, bytes: i64) -> rusqlite::Result<()> {
    let update = "UPDATE files SET transferred = transferred + ?2 WHERE message = ?1";
    execute(database, update, (id, bytes)).map(drop)
}

/// So many bytes of the file that `sending` stands for are in the cluster or have arrived.
pub(super) fn set_progress(
    database: &Connection,
    sending: SendingId,
    bytes: u32,
) -> rusqlite::Result<usize> {
    let update = "UPDATE files SET transferred = ?2 WHERE sending = ?1";
    execute(database, update, (sending, bytes))
}

/// Drops our copy of a file, if `sending` stands for one.
pub(super) fn forget_contents(database: &Connection, sending: SendingId) -> rusqlite::Result<()> {
    let query = "SELECT message FROM files WHERE sending = ?1";
    row(database, query, [sending])?.map_or(Ok(()), |(id,)| discard(database, id))
}

/// Drops the contents and the key of a file, if this message is one.
pub(super) fn discard(database: &Connection, id: MessageId) -> rusqlite::Result<()> {
    contents::delete(database, id)?;
    forget_key(database, id)
}

pub(super) fn stop(database: &Connection, id: MessageId) -> rusqlite::Result<()> {
    execute(database, "DELETE FROM sendings WHERE message = ?1", [id])?;
    discard(database, id)?;
    tell_client(database)?;
    history::set_state(database, id, MessageState::Cancelled)
}

/// A running client may hold a file's pins, its key, or its offer and with it the file's name.
pub(super) fn tell_client(database: &Connection) -> rusqlite::Result<()> {
    execute(database, "UPDATE account SET revision = revision + 1", []).map(drop)
}

/// With its key, a stolen home would open the chunks of a file that is long gone from it.
fn forget_key(database: &Connection, id: MessageId) -> rusqlite::Result<()> {
    let update = "UPDATE files SET key = NULL, sending = NULL WHERE message = ?1";
    execute(database, update, [id]).map(drop)
}

/// A file's message, its size, and how much has been transferred.
fn find(
    database: &Connection,
    friend: ConversationId,
    tag: Tag,
    state: MessageState,
) -> rusqlite::Result<Option<(MessageId, u32, u32)>> {
    let query = "SELECT id, size, transferred FROM files CROSS JOIN messages ON id = message
                 WHERE tag = ?1 AND conversation = ?2 AND state = ?3";
    row(database, query, (tag, friend, state))
}

fn insert(
    database: &Connection,
    friend: ConversationId,
    state: MessageState,
    tag: Tag,
    size: u32,
    name: &str,
    stream: Option<(u32, FileKey)>,
) -> rusqlite::Result<MessageId> {
    let content = Content::new(INLINE_OFFER, name.into());
    let id = history::insert(database, friend, state, &content, None)?;
    let (number, key) = stream.map(|(number, key)| (number, key.0)).unzip();
    let insert = "INSERT INTO files (message, tag, size, number, key) VALUES (?1, ?2, ?3, ?4, ?5)";
    execute(database, insert, (id, tag, size, number, key))?;
    Ok(id)
}
