//! What an account keeps for the program around the core.

use pingpong_client_core::storage::StoreError;
use rusqlite::{ToSql, types::FromSql};

use crate::{Database, store_error};

/// A column of the account's row.
#[derive(Clone, Copy)]
pub enum Setting {
    /// The cluster's profile, as JSON.
    Profile,
    /// The URL of the proxy that every connection goes through, with its password.
    Proxy,
    /// The bytes of the path where received files go.
    Downloads,
    /// Why this copy must not go online: `moved` or `old copy`.
    Retired,
    /// Whether this is a backup, which is only ever restored.
    IsBackup,
}

impl Setting {
    fn column(self) -> &'static str {
        match self {
            Self::Profile => "profile",
            Self::Proxy => "proxy",
            Self::Downloads => "downloads",
            Self::Retired => "retired",
            Self::IsBackup => "is_backup",
        }
    }
}

impl Database {
    /// `None` if it is not set, or there is no account.
    pub fn setting<T: FromSql>(&self, setting: Setting) -> Result<Option<T>, StoreError> {
        let query = format!("SELECT (SELECT {} FROM account)", setting.column());
        let read = || (self.0.prepare_cached(&query)?).query_row([], |row| row.get(0));
        read().map_err(store_error)
    }

    /// Sets it, or with `None` clears it.
    pub fn set(&self, setting: Setting, value: impl ToSql) -> Result<(), StoreError> {
        let update = format!("UPDATE account SET {} = ?1", setting.column());
        (self.0.execute(&update, [value]).map(drop)).map_err(store_error)
    }
}
