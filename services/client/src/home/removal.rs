//! Ends a conversation on a disk that is too full to do so in one transaction.

use rusqlite::Connection;

use super::{
    Home, Standing,
    conversations::{self, ConversationId},
    database::execute,
    disk::{Loan, has_room_for_copy},
    friends,
};
use crate::Error;

/// Cancels the files that are under way, and leaves their bytes.
const DETACH_FILES: [&str; 3] = [
    "UPDATE messages SET state = 'cancelled'
     WHERE conversation = ?1 AND state != 'received'
       AND EXISTS (SELECT 1 FROM file_parts WHERE message = id)",
    "UPDATE files SET key = NULL, sending = NULL
     WHERE message IN (SELECT id FROM messages WHERE conversation = ?1 AND state = 'cancelled')",
    "DELETE FROM sendings
     WHERE message IN (SELECT id FROM messages WHERE conversation = ?1 AND state = 'cancelled')",
];
const CANCEL_UNSAVED_FILES: &str = "UPDATE messages SET state = 'cancelled'
    WHERE conversation = ?1 AND EXISTS (SELECT 1 FROM file_parts WHERE message = id)";

const DELETE_CHUNKS: &str = "DELETE FROM incoming_chunks WHERE rowid IN (
    SELECT c.rowid FROM friends CROSS JOIN incoming_chunks c ON friend = id
    WHERE conversation = ?1 LIMIT ?2)";
const DELETE_CANCELLED_FILES: &str = "DELETE FROM file_parts WHERE rowid IN (
    SELECT p.rowid FROM messages CROSS JOIN file_parts p ON message = id
    WHERE conversation = ?1 AND state = 'cancelled' LIMIT ?2)";
const DELETE_MESSAGES: &str =
    "DELETE FROM messages WHERE id IN (SELECT id FROM messages WHERE conversation = ?1 LIMIT ?2)";

impl Home {
    /// As [`Self::borrow_room`], for ending a conversation. Deleting overwrites, which takes as much
    /// room in the log as it frees. So where room is short, the bulk goes first, in steps.
    pub(super) fn make_room_to_end(&self, name: &str, keeps_history: bool) -> Result<Loan, Error> {
        self.check_is_live()?;
        let (id, standing) = conversations::find(&self.database, name)?;
        let is_short = self.directory().is_some_and(|it| !has_room_for_copy(it));
        let loan = self.borrow_room();
        if !is_short {
            return Ok(loan);
        }
        delete_in_steps(&self.database, DELETE_CHUNKS, id)?;
        if !standing.is_group() && standing != Standing::Removed {
            // The friendship ends first, so that a crash leaves no file under way with bytes missing.
            let transaction = self.begin()?;
            for statement in DETACH_FILES {
                execute(&transaction, statement, [id])?;
            }
            friends::disconnect(&transaction, id)?;
            transaction.commit()?;
        }
        if !keeps_history {
            execute(&self.database, CANCEL_UNSAVED_FILES, [id])?;
        }
        delete_in_steps(&self.database, DELETE_CANCELLED_FILES, id)?;
        if !keeps_history {
            delete_in_steps(&self.database, DELETE_MESSAGES, id)?;
        }
        Ok(loan)
    }
}

/// Finds by trial how many rows fit the log.
fn delete_in_steps(database: &Connection, delete: &str, id: ConversationId) -> Result<(), Error> {
    let mut rows: u32 = 1024;
    loop {
        // So that this step writes over the last one's part of the log.
        database.execute_batch("PRAGMA wal_checkpoint(RESTART)")?;
        match execute(database, delete, (id, rows)).map_err(Error::from) {
            Ok(0) => return Ok(()),
            Ok(_) => {}
            Err(Error::DiskFull) if rows > 1 => rows /= 2,
            Err(error) => return Err(error),
        }
    }
}
