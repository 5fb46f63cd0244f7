//! Hands the engine what stays on disk until its turn.

use std::{collections::BTreeMap, ops::Range};

use rusqlite::Connection;

use super::{Cursor, Home, contents, database::row};
use crate::{
    Error,
    engine::{Content, FriendId, SendingId, Store},
};

/// For one step. After an error it has nothing, and [`Self::finish`] says why.
pub(crate) struct StepStore<'a> {
    database: &'a Connection,
    cursor: Cursor,
    /// The rank and id of each friend's newest deferred sending, which is not saved as taken yet.
    taken: BTreeMap<FriendId, (u8, SendingId)>,
    error: Option<rusqlite::Error>,
}

impl Home {
    pub(crate) fn store(&self, cursor: Cursor) -> StepStore<'_> {
        StepStore {
            database: &self.database,
            cursor,
            taken: BTreeMap::new(),
            error: None,
        }
    }
}

impl StepStore<'_> {
    pub(crate) fn finish(self) -> Result<(), Error> {
        self.error.map_or(Ok(()), |error| Err(error.into()))
    }

    fn check<T>(&mut self, result: rusqlite::Result<Option<T>>) -> Option<T> {
        result.map_err(|error| self.error = Some(error)).ok()?
    }
}

impl Store for StepStore<'_> {
    fn next_deferred(&mut self, friend: FriendId) -> Option<(SendingId, Content)> {
        // Not one that is newer than a text which the engine has yet to be given.
        let query =
            "SELECT rank, id, kind, body, written FROM sendings INDEXED BY deferred_sendings
                     WHERE recipient = (SELECT conversation FROM friends WHERE id = ?1)
                       AND body IS NOT NULL AND rank > 0 AND id <= ?2 AND (rank, id) > (?3, ?4)
                     ORDER BY rank, id LIMIT 1";
        let (rank, id) = self.taken.get(&friend).copied().unwrap_or_default();
        let next = row(
            self.database,
            query,
            (friend, self.cursor.sending, rank, id),
        );
        let (rank, id, kind, body, written) = self.check(next)?;
        self.taken.insert(friend, (rank, id));
        Some((
            id,
            Content {
                kind,
                body,
                written,
            },
        ))
    }

    fn file_bytes(&mut self, sending: SendingId, range: Range<u32>) -> Option<Vec<u8>> {
        let query = "SELECT message FROM files WHERE sending = ?1";
        let (file,) = self.check(row(self.database, query, [sending]))?;
        self.check(contents::read(self.database, file, range))
    }
}
