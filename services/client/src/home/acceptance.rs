//! Which of a friend's files are taken without asking, and how the others wait.
//!
//! The recipient answers such an offer with `Postponed`, and once the user agrees with `Accepted`.
//! The sender then offers the file again. So it holds up neither the ring nor a later file.

use std::{path::PathBuf, time::Duration};

use rusqlite::Connection;

use super::{
    Home, MessageId, MessageState,
    conversations::ConversationId,
    database::{execute, row},
    disk::Room,
    files, history, sendings,
    settings::stored_path,
};
use crate::{
    Error,
    clock::since_epoch,
    payload::{FILE_PART, Payload, Tag},
};

/// The largest file that is taken without asking. Its sender knows, and holds a larger one back.
pub const MAX_UNASKED_FILE_BYTES: usize = 16 << 20;
/// The most that is taken without asking from one friend in 24 hours.
pub const MAX_UNASKED_BYTES_PER_DAY: usize = 64 << 20;
/// What a file counts as at least, since even an empty one takes room.
const LEAST_CHARGE: u32 = 4096;

/// True of a row of `files` whose bytes have yet to be offered under a key that they will use.
pub(super) const IS_POSTPONED: &str = "(number IS NOT NULL AND key IS NULL AND transferred < size)";

impl Home {
    /// Takes a file that is [`Offered`](MessageState::Offered). It comes once its sender is online.
    pub fn accept_file(&mut self, id: MessageId) -> Result<(), Error> {
        let transaction = self.begin()?;
        let query = "SELECT conversation, tag, state, size FROM files JOIN messages ON id = message
                     WHERE id = ?1";
        let found = row::<(_, Tag, _, u32)>(&transaction, query, [id])?;
        let (friend, tag, state, size) = found.ok_or(Error::UnknownFile(id))?;
        if state != MessageState::Offered {
            return Err(Error::FileState(id, "accepted", state));
        }
        if let missing @ 1.. = missing_room(&transaction, size)? {
            return Err(Error::NoRoomForFile(missing));
        }
        if size == 0 {
            history::set_state(&transaction, id, MessageState::Received)?;
        } else {
            history::set_state(&transaction, id, MessageState::Receiving)?;
            sendings::queue(&transaction, friend, None, &Payload::Accepted.encode(tag))?;
        }
        Ok(transaction.commit()?)
    }

    pub(super) fn is_postponed(&self, id: MessageId) -> Result<bool, Error> {
        let query = format!("SELECT 1 FROM files WHERE message = ?1 AND {IS_POSTPONED}");
        Ok(row::<(u8,)>(&self.database, &query, [id])?.is_some())
    }
}

/// Whether a new file is taken without asking. If so it counts against the friend's day.
pub(super) fn admit(
    database: &Connection,
    friend: ConversationId,
    size: u32,
) -> rusqlite::Result<bool> {
    admit_at(database, friend, size, since_epoch())
}

/// The friend will not take our file yet, so its cells are given up.
pub(super) fn postponed(
    database: &Connection,
    friend: ConversationId,
    tag: Tag,
) -> rusqlite::Result<()> {
    let Some(id) = outgoing(database, friend, tag, "sending IS NOT NULL")? else {
        return Ok(());
    };
    hold_back(database, friend, id)?;
    files::tell_client(database)?;
    sendings::settle(database, id)
}

/// The friend has accepted a file that we held back.
pub(super) fn accepted(
    database: &Connection,
    friend: ConversationId,
    tag: Tag,
) -> rusqlite::Result<()> {
    match outgoing(database, friend, tag, IS_POSTPONED)? {
        Some(id) => files::offer(database, friend, id),
        None => Ok(()),
    }
}

/// Keeps an outgoing file's bytes on disk. A sending that the engine is never given stands for
/// them, so the file stays `queued` when its offer has been delivered.
pub(super) fn hold_back(
    database: &Connection,
    friend: ConversationId,
    id: MessageId,
) -> rusqlite::Result<()> {
    let delete = "DELETE FROM sendings WHERE message = ?1 AND kind = ?2";
    execute(database, delete, (id, FILE_PART))?;
    sendings::queue_contents(database, friend, id)?;
    let update = "UPDATE files SET key = NULL, sending = NULL, transferred = 0 WHERE message = ?1";
    execute(database, update, [id]).map(drop)
}

fn admit_at(
    database: &Connection,
    friend: ConversationId,
    size: u32,
    now: Duration,
) -> rusqlite::Result<bool> {
    let (hour, charge) = ((now.as_secs() / 3600) as i64, size.max(LEAST_CHARGE));
    // In both directions, or a clock that was once far ahead would count for years.
    let forget = "DELETE FROM unasked_files WHERE conversation = ?1 AND abs(hour - ?2) > 24";
    execute(database, forget, (friend, hour))?;
    let query = "SELECT ifnull(sum(bytes), 0) FROM unasked_files WHERE conversation = ?1";
    let (today,): (u32,) = row(database, query, [friend])?.unwrap_or_default();
    if size as usize > MAX_UNASKED_FILE_BYTES
        || (today + charge) as usize > MAX_UNASKED_BYTES_PER_DAY
        || missing_room(database, size)? > 0
    {
        return Ok(false);
    }
    let count = "INSERT INTO unasked_files VALUES (?1, ?2, ?3)
                 ON CONFLICT DO UPDATE SET bytes = bytes + ?3";
    execute(database, count, (friend, hour, charge)).map(|_| true)
}

/// How many bytes the disk lacks for a file of this size, beside those that are on their way.
fn missing_room(database: &Connection, size: u32) -> rusqlite::Result<u64> {
    let query = "SELECT CAST(file AS BLOB) FROM pragma_database_list WHERE name = 'main'";
    let path: Option<PathBuf> = row(database, query, [])?.map(|(path,)| stored_path(path));
    // A home in memory has no disk.
    let Some(path) = path.filter(|path| !path.as_os_str().is_empty()) else {
        return Ok(0);
    };
    let query = "SELECT ifnull(sum(size - transferred), 0), ifnull(sum(size), 0)
                 FROM messages INDEXED BY incoming_files CROSS JOIN files ON message = id
                 WHERE state = 'receiving'";
    let (to_come, whole): (i64, i64) = row(database, query, [])?.unwrap_or_default();
    let charge = i64::from(size.max(LEAST_CHARGE));
    // A file takes a quarter more in the database, and its size again in the download folder.
    let needed = (to_come + charge) * 5 / 4 + whole + charge;
    let room = Room::of(&path).map_or(0, |room| room.for_files());
    Ok(needed.unsigned_abs().saturating_sub(room))
}

fn outgoing(
    database: &Connection,
    friend: ConversationId,
    tag: Tag,
    condition: &str,
) -> rusqlite::Result<Option<MessageId>> {
    let query = format!(
        "SELECT id FROM files CROSS JOIN messages ON id = message
         WHERE tag = ?1 AND conversation = ?2 AND state IN ('queued', 'sent') AND {condition}"
    );
    Ok(row(database, &query, (tag, friend))?.map(|(id,)| id))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::home::{Standing, conversations, database};

    #[test]
    fn no_24_hours_take_more_than_64_mib_from_one_friend_and_others_have_their_own() {
        let database = database::in_memory().unwrap();
        let [bob, eve] = ["bob", "eve"]
            .map(|it| conversations::insert(&database, it, Standing::Friend).unwrap());
        let admit = |friend, mebibytes: u32, minute: u64| {
            let now = Duration::from_secs(60 * minute);
            admit_at(&database, friend, mebibytes << 20, now).unwrap()
        };
        assert!([59, 600, 600, 1400].iter().all(|&at| admit(bob, 16, at)));
        assert!(!admit(bob, 0, 1400));
        assert!(admit(eve, 16, 1400));
        assert!(!admit(bob, 1, 59 + 24 * 60));
        assert!(admit(bob, 16, 25 * 60));
        assert!(!admit(bob, 1, 25 * 60));
    }
}
