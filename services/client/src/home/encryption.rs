//! Puts a home under another key, or under none.

use std::{path::Path, time::Duration};

use rusqlite::ErrorCode;

use super::{Home, Key, database, disk, lock::ReplaceLock, staging::Staged};
use crate::{Error, error::file_failed};

impl Home {
    /// Whether the account is under a passphrase.
    pub fn is_encrypted(&self) -> bool {
        self.key.is_some()
    }

    /// What the account is encrypted with, for [`Self::open_with_key`].
    pub fn key(&self) -> Option<&Key> {
        self.key.as_ref()
    }

    /// Sets, changes or removes the passphrase. Nothing else may have the home open.
    pub fn set_passphrase(self, passphrase: Option<&str>) -> Result<Self, Error> {
        let directory = self.directory.clone().ok_or(Error::InMemory)?;
        let _run_lock = self.lock()?;
        let key = passphrase.map(Key::new).transpose()?;
        let lock = self.keep_others_out(&directory, Duration::from_secs(2))?;
        self.replace(&directory, key.as_ref(), lock)?;
        Self::open_with_key(&directory, key.as_ref())
    }

    /// Moves a home from PBKDF2 to Argon2id. One that cannot move now opens as it is.
    pub(super) fn renew_key(self, directory: &Path) -> Result<Self, Error> {
        let Some(old) = self.key.clone().filter(Key::is_outdated) else {
            return Ok(self);
        };
        if !disk::has_room_for_copy(directory) {
            return Ok(self);
        }
        let (new, lock) = match self.keep_others_out(directory, Duration::ZERO) {
            Ok(lock) => (old.renewed()?, lock),
            Err(_) => {
                self.connection().busy_timeout(database::BUSY_TIMEOUT)?;
                return Ok(self);
            }
        };
        match self.replace(directory, Some(&new), lock) {
            Ok(()) => Self::open_with_key(directory, Some(&new)),
            Err(cause) => Self::open_with_key(directory, Some(&old)).map_err(|_| cause),
        }
    }

    fn keep_others_out(&self, directory: &Path, wait: Duration) -> Result<ReplaceLock, Error> {
        let lock = ReplaceLock::exclusive(directory)?;
        // Leaving WAL mode works only for the last connection, and deletes the log.
        self.connection().busy_timeout(wait)?;
        let take = "PRAGMA journal_mode = DELETE; PRAGMA locking_mode = EXCLUSIVE;
                    BEGIN EXCLUSIVE; COMMIT;";
        match self.connection().execute_batch(take) {
            Ok(()) => Ok(lock),
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                Err(Error::InUse(directory.into()))
            }
            Err(error) => Err(error.into()),
        }
    }

    /// A copy and a rename, so that a crash leaves the whole account under one key or the other.
    fn replace(self, directory: &Path, key: Option<&Key>, _lock: ReplaceLock) -> Result<(), Error> {
        let target = directory.join(database::FILE_NAME);
        let replaced = Staged::copy(self.connection(), key, &target)
            .and_then(|staged| staged.replace().map_err(file_failed(&target)));
        // Under the lock, since the old file and the new one share their side files' names.
        drop(self);
        replaced
    }
}
