//! Keeps an account in one place: its passphrase, moving it, and mending an old copy.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::ffi::OsStrExt,
    path::Path,
    time::Duration,
};

use rand::RngExt;
use rusqlite::{Connection, ErrorCode};
use tempfile::{NamedTempFile, TempPath};

use super::{Home, database, friends, records::named};
use crate::{ConnectionError, Error, engine::Account, error::file_failed};

const STAGED: &str = "pingpong.db-staged-";

named! {
    /// Why a copy of an account must not go online.
    Retirement {
        /// It has been exported.
        Moved = "moved",
        /// The mailbox has seen a newer one.
        OldCopy = "old copy",
    }
}

impl Home {
    /// Whether the account is under a passphrase.
    pub fn is_encrypted(&self) -> bool {
        self.passphrase.is_some()
    }

    /// The passphrase that the account was opened with.
    pub fn passphrase(&self) -> Option<&str> {
        self.passphrase.as_deref()
    }

    /// Sets, changes or removes the passphrase. Nothing else may have the home open.
    pub fn set_passphrase(self, passphrase: Option<&str>) -> Result<Self, Error> {
        let directory = self.directory.clone().ok_or(Error::InMemory)?;
        let _lock = self.lock()?;
        // Leaving WAL mode works only for the last connection, and deletes the log.
        self.database.busy_timeout(Duration::from_secs(2))?;
        let keep_others_out = "PRAGMA journal_mode = DELETE; PRAGMA locking_mode = EXCLUSIVE;
                               BEGIN EXCLUSIVE; COMMIT;";
        match self.database.execute_batch(keep_others_out) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {
                return Err(Error::InUse(directory));
            }
            other => other?,
        }
        // A copy and a rename, so that a crash leaves the whole account under one key or the other.
        let (staged, target) = (
            self.stage_copy(&directory, passphrase)?,
            directory.join(database::FILE_NAME),
        );
        let replace = || {
            File::open(&staged)?.sync_all()?;
            staged.persist(&target)?;
            File::open(&directory)?.sync_all()
        };
        replace().map_err(file_failed(&target))?;
        drop(self);
        Self::open_with(&directory, passphrase)
    }

    /// Why this copy may no longer go online, if so.
    pub fn retirement(&self) -> Result<Option<Retirement>, Error> {
        let row = database::row(&self.database, "SELECT retired FROM account", [])?;
        Ok(row.and_then(|(retired,)| retired))
    }

    /// Writes the account to a new file for [`Self::import`], and retires this copy. Its history
    /// stays readable, and it can be exported again should the file be lost.
    pub fn export(&mut self, file: &Path, passphrase: Option<&str>) -> Result<(), Error> {
        let directory = self.directory().ok_or(Error::InMemory)?;
        let _lock = self.lock()?;
        let before = self.retirement()?;
        if before == Some(Retirement::OldCopy) {
            return Err(ConnectionError::OldCopy.into());
        }
        // First, so that no crash leaves two live copies, and nothing is queued behind the file.
        self.retire(Some(Retirement::Moved))?;
        let written = self.write_copy(directory, file, passphrase);
        if written.is_err() {
            self.retire(before)?;
        }
        written
    }

    /// Makes `directory` the home of the account in an exported file, under the file's passphrase.
    pub fn import(directory: &Path, file: &Path, passphrase: Option<&str>) -> Result<Self, Error> {
        let target = directory.join(database::FILE_NAME);
        if target.try_exists().map_err(file_failed(&target))? {
            return Err(Error::Occupied(directory.into()));
        }
        let source = File::open(file).map_err(file_failed(file))?;
        let metadata = source.metadata().map_err(file_failed(file))?;
        if !metadata.is_file() {
            return Err(Error::NotAnExport(file.into()));
        }
        database::private_directory(directory)?;
        let staged = copy_into(directory, source).map_err(file_failed(directory))?;
        let staged = staged.into_temp_path();
        match database::connect(&staged, passphrase, file).map(|copy| revive(&copy)) {
            Ok(true) => {}
            Ok(false) | Err(Error::Database(_)) => return Err(Error::NotAnExport(file.into())),
            Err(other) => return Err(other),
        }
        (staged.persist_noclobber(&target).map_err(|e| e.error))
            .and_then(|()| File::open(directory)?.sync_all())
            .map_err(file_failed(&target))?;
        Self::open_with(directory, passphrase)
    }

    /// Turns an old copy into a new account with the same names and history. Its keys cannot be
    /// used again, so every friend becomes [`Removed`](crate::Standing::Removed) until a new
    /// invitation, and what was not delivered is cancelled.
    pub fn recover(&mut self) -> Result<(), Error> {
        let _lock = self.lock()?;
        let transaction = self.write()?;
        for (conversation,) in database::rows(&transaction, "SELECT conversation FROM friends", [])?
        {
            friends::disconnect(&transaction, conversation)?;
        }
        let [secret, mailbox_key]: [[u8; 32]; 2] = rand::rng().random();
        transaction.execute(
            "UPDATE account SET secret = ?1, mailbox_key = ?2, counter = 0, retired = NULL",
            (secret, mailbox_key),
        )?;
        super::sessions::forget(&transaction)?;
        transaction.execute_batch("DELETE FROM places; DELETE FROM status;")?;
        transaction.commit()?;
        self.account = Account::new(secret, mailbox_key);
        Ok(())
    }

    pub(crate) fn retire(&self, retirement: Option<Retirement>) -> Result<(), Error> {
        self.database
            .execute("UPDATE account SET retired = ?1", [retirement])?;
        Ok(())
    }

    pub(super) fn check_is_live(&self) -> Result<(), Error> {
        let query = "SELECT retired FROM account WHERE secret = ?1";
        let directory = || self.directory.clone().unwrap_or_default();
        match database::row(&self.database, query, [self.account.secret])? {
            Some((None,)) => Ok(()),
            Some((Some(Retirement::Moved),)) => Err(Error::Moved(directory())),
            Some((Some(Retirement::OldCopy),)) => Err(ConnectionError::OldCopy.into()),
            None => Err(Error::Recovered(directory())),
        }
    }

    /// A copy of the database under `passphrase`, in a file that goes unless it is given a name.
    fn stage_copy(&self, home: &Path, passphrase: Option<&str>) -> Result<TempPath, Error> {
        // One that a crash left behind may be in the clear. The run lock makes this the only one.
        for entry in fs::read_dir(home).map_err(file_failed(home))?.flatten() {
            if entry.file_name().as_bytes().starts_with(STAGED.as_bytes()) {
                fs::remove_file(entry.path()).map_err(file_failed(&entry.path()))?;
            }
        }
        let staged = NamedTempFile::with_prefix_in(STAGED, home).map_err(file_failed(home))?;
        let staged = staged.into_temp_path();
        let into = "VACUUM INTO CAST(?1 AS TEXT)";
        self.database
            .execute(into, [staged.as_os_str().as_bytes()])?;
        if passphrase != self.passphrase() {
            let copy = database::connect(&staged, self.passphrase(), home)?;
            database::rekey(&copy, passphrase)?;
        }
        Ok(staged)
    }

    /// Staged in the home, so that only the final form ever touches the file's disk.
    fn write_copy(&self, home: &Path, file: &Path, passphrase: Option<&str>) -> Result<(), Error> {
        let staged = self.stage_copy(home, passphrase)?;
        let write = || {
            let file = std::path::absolute(file)?;
            let folder = file.parent().ok_or(io::ErrorKind::IsADirectory)?;
            copy_into(folder, File::open(&staged)?)?.persist_noclobber(&file)?;
            File::open(folder)?.sync_all()
        };
        write().map_err(file_failed(file))
    }
}

/// A private file in `folder`, whole on disk, that is deleted unless it is given a name.
fn copy_into(folder: &Path, mut source: impl Read) -> io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(folder)?;
    io::copy(&mut source, &mut file)?;
    file.as_file().sync_all()?;
    Ok(file)
}

/// Whether `copy` is a whole exported account, which is now live.
fn revive(copy: &Connection) -> bool {
    let check = copy.query_row("PRAGMA integrity_check(1)", [], |row| {
        row.get::<_, String>(0)
    });
    // The download folder was on another machine.
    let revive = "UPDATE account SET retired = NULL, downloads = NULL WHERE retired = 'moved'";
    check.is_ok_and(|verdict| verdict == "ok") && copy.execute(revive, []) == Ok(1)
}
