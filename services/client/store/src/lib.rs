//! An account's rows in SQLite, and the migrations between their versions. The rules are in
//! `pingpong-client-core`.

#![forbid(unsafe_code)]

mod extras;
mod migrations;
mod settings;
mod sql;
mod tables;

use pingpong_client_core::storage::{Changes, LastIds, Store, StoreError, TableChanges};
use rusqlite::{Connection, config::DbConfig, ffi};

use self::sql::{Deletions, Writes};
pub use self::{
    extras::Draft,
    migrations::{OpenError, check_version},
    settings::Setting,
    sql::SqlRow,
};

/// One account's database.
pub struct Database(Connection);

impl Database {
    /// Sets a connection up, and brings its schema to this version's.
    pub fn new(mut connection: Connection) -> Result<Self, OpenError> {
        // FULL: a slot that a power cut forgot would be used twice. Secure delete: old ratchet keys.
        // The limit gives the log's room back after a large file, and a short log needs little room.
        connection.execute_batch(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
             PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY;
             PRAGMA journal_size_limit = 8388608; PRAGMA wal_autocheckpoint = 256;",
        )?;
        connection.set_prepared_statement_cache_capacity(160);
        // Or else SQLite plans a cached query afresh each time that its LIMIT is bound. So a
        // condition must spell out that of a partial index which it needs.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        migrations::migrate(&mut connection)?;
        Ok(Self(connection))
    }

    /// An empty one that ends with the process.
    pub fn in_memory() -> Result<Self, OpenError> {
        Self::new(Connection::open_in_memory()?)
    }

    /// For transactions, and for work on the file as a whole.
    pub fn connection(&self) -> &Connection {
        &self.0
    }

    /// Deletes what `changes` clear, in as many transactions as a nearly full disk needs. Deleting
    /// overwrites, which takes as much room in the log as it frees.
    pub fn clear_in_steps<R: SqlRow>(&self, changes: &TableChanges<R>) -> Result<(), StoreError> {
        let mut rows = 1024;
        for filter in &changes.cleared {
            loop {
                // So that this step writes over the last one's part of the log.
                (self.0.execute_batch("PRAGMA wal_checkpoint(RESTART)")).map_err(store_error)?;
                match sql::delete_some::<R>(&self.0, filter, rows).map_err(store_error) {
                    Ok(0) => break,
                    Ok(_) => {}
                    Err(StoreError::Full(_)) if rows > 1 => rows /= 2,
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(())
    }
}

impl Store for Database {
    fn last_ids(&self) -> Result<LastIds, StoreError> {
        let read = || {
            let query = "SELECT ifnull((SELECT seq FROM sqlite_sequence WHERE name = ?1), 0)";
            let mut statement = self.0.prepare_cached(query)?;
            let mut last = |table| statement.query_row([table], |row| row.get(0));
            Ok(LastIds {
                contact: last("conversations")?,
                friend: last("friends")?,
                message: last("messages")?,
                outbox: last("outbox")?,
            })
        };
        read().map_err(store_error)
    }

    /// Joins the connection's transaction, or else makes one of its own.
    fn save(&self, changes: &Changes) -> Result<(), StoreError> {
        let own = (self.0.is_autocommit()).then(|| self.0.unchecked_transaction());
        let own = own.transpose().map_err(store_error)?;
        // Rows that name a deleted contact are changed only afterwards. The pragma empties the
        // statement cache, so it is kept for that case.
        if changes.contacts.rows.values().any(Option::is_none) {
            (self.0.execute_batch("PRAGMA defer_foreign_keys = ON")).map_err(store_error)?;
        }
        changes.visit(&mut Deletions(&self.0))?;
        let mut writes = Writes::default();
        changes.visit(&mut writes)?;
        writes.execute(&self.0).map_err(store_error)?;
        own.map_or(Ok(()), |own| own.commit().map_err(store_error))
    }
}

/// Tells a full disk from SQLite's other failures.
pub fn store_error(error: rusqlite::Error) -> StoreError {
    // SQLite knows only a full disk by name. A quota, or a file system that finds out late, shows
    // as a write that failed.
    match error.sqlite_error().map(|error| error.extended_code.get()) {
        Some(
            ffi::SQLITE_FULL
            | ffi::SQLITE_IOERR_WRITE
            | ffi::SQLITE_IOERR_SHMOPEN
            | ffi::SQLITE_IOERR_SHMSIZE,
        ) => StoreError::Full(error.into()),
        _ => StoreError::Other(error.into()),
    }
}

#[cfg(test)]
mod tests {
    use rusqlite::StatementStatus;

    use super::*;

    #[test]
    fn a_query_is_planned_once_whatever_its_limit() {
        let database = Database::in_memory().unwrap();
        let mut query = database
            .0
            .prepare("SELECT id FROM messages LIMIT ?")
            .unwrap();
        for limit in [1, 1, 100] {
            assert!(!query.exists([limit]).unwrap());
        }
        assert_eq!(query.get_status(StatementStatus::RePrepare), 0);
    }
}
