//! Rows that the core has no rules for: drafts, previews, and other programs' records.

use pingpong_client_core::{ContactId, MessageId, directory::RecordStore, storage::StoreError};
use rusqlite::{OptionalExtension, Params, Row};
use serde::{Deserialize, Serialize};

use crate::{Database, store_error};

/// What the user has typed in a conversation, and not sent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Draft {
    /// As it was typed.
    pub text: String,
    /// The message that it will answer.
    pub reply_to: Option<MessageId>,
    /// The message whose text it will replace.
    pub edits: Option<MessageId>,
}

impl Database {
    /// Every conversation's draft.
    pub fn drafts(&self) -> Result<Vec<(ContactId, Draft)>, StoreError> {
        let query = "SELECT conversation, text, reply_to, edits FROM drafts ORDER BY conversation";
        self.rows(query, [], |row| {
            let (text, reply_to, edits) = (row.get(1)?, row.get(2)?, row.get(3)?);
            Ok((
                row.get(0)?,
                Draft {
                    text,
                    reply_to,
                    edits,
                },
            ))
        })
    }

    /// An empty draft takes no row.
    pub fn set_draft(&self, contact: ContactId, draft: &Draft) -> Result<(), StoreError> {
        if *draft == Draft::default() {
            return self.execute("DELETE FROM drafts WHERE conversation = ?1", [contact]);
        }
        let row = (contact, &draft.text, draft.reply_to, draft.edits);
        self.execute("REPLACE INTO drafts VALUES (?1, ?2, ?3, ?4)", row)
    }

    /// Deletes every draft.
    pub fn clear_drafts(&self) -> Result<(), StoreError> {
        self.execute("DELETE FROM drafts", [])
    }

    /// The picture that stands for a file.
    pub fn preview(&self, file: MessageId) -> Result<Option<Vec<u8>>, StoreError> {
        self.blob("SELECT image FROM previews WHERE message = ?1", [file])
    }

    /// Does nothing if the file has been deleted meanwhile.
    pub fn set_preview(&self, file: MessageId, image: &[u8]) -> Result<(), StoreError> {
        let insert = "REPLACE INTO previews SELECT message, ?2 FROM files WHERE message = ?1";
        self.execute(insert, (file, image))
    }

    /// One record's value.
    pub fn record(&self, kind: &str, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        self.blob(
            "SELECT value FROM records WHERE kind = ?1 AND key = ?2",
            [kind, key],
        )
    }

    /// The records of one kind, by key.
    pub fn records(&self, kind: &str) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        let query = "SELECT key, value FROM records WHERE kind = ?1 ORDER BY key";
        self.rows(query, [kind], |row| Ok((row.get(0)?, row.get(1)?)))
    }

    /// Sets a record, or with `None` deletes it.
    pub fn set_record(
        &self,
        kind: &str,
        key: &str,
        value: Option<&[u8]>,
    ) -> Result<(), StoreError> {
        match value {
            Some(value) => self.execute(
                "REPLACE INTO records VALUES (?1, ?2, ?3)",
                (kind, key, value),
            ),
            None => self.execute(
                "DELETE FROM records WHERE kind = ?1 AND key = ?2",
                [kind, key],
            ),
        }
    }

    fn execute(&self, statement: &str, values: impl Params) -> Result<(), StoreError> {
        let execute = || self.0.prepare_cached(statement)?.execute(values);
        execute().map(drop).map_err(store_error)
    }

    fn blob(&self, query: &str, values: impl Params) -> Result<Option<Vec<u8>>, StoreError> {
        let read = || {
            self.0
                .prepare_cached(query)?
                .query_row(values, |row| row.get(0))
        };
        read().optional().map_err(store_error)
    }

    fn rows<T>(
        &self,
        query: &str,
        values: impl Params,
        parse: fn(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, StoreError> {
        let read = || -> rusqlite::Result<_> {
            self.0
                .prepare_cached(query)?
                .query_map(values, parse)?
                .collect()
        };
        read().map_err(store_error)
    }
}

impl RecordStore for Database {
    fn get(&self, kind: &str, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        self.record(kind, key)
    }

    fn all(&self, kind: &str) -> Result<Vec<(String, Vec<u8>)>, StoreError> {
        self.records(kind)
    }

    fn set(&self, kind: &str, key: &str, value: Option<&[u8]>) -> Result<(), StoreError> {
        self.set_record(kind, key, value)
    }
}
