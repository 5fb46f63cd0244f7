//! Keeps an account in one place: export, import, and the recovery of an old copy.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

use pingpong_client_core::storage::StoreError;
use pingpong_client_store::Setting;
use pingpong_client_transport::{ConnectionError, Profile};
use rusqlite::Connection;

use super::{
    Home, Key,
    database::{self, Access, Opened, Unlock},
    disk,
    lock::ReplaceLock,
    staging::{self, Staged},
};
use crate::error::{Error, file_failed};

/// Why a copy of an account must not go online.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, strum::Display, strum::EnumString,
)]
pub enum Retirement {
    /// It has been exported.
    #[serde(rename = "moved")]
    #[strum(serialize = "moved")]
    Moved,
    /// The mailbox has seen a newer one.
    #[serde(rename = "old copy")]
    #[strum(serialize = "old copy")]
    OldCopy,
}

/// A file from [`Home::export`] that has been opened and found whole.
pub struct Export {
    opened: Opened<Connection>,
    profile: Profile,
}

impl Export {
    /// An encrypted file gives [`Error::Locked`] without its passphrase. The file is only read.
    pub fn open(file: &Path, passphrase: Option<&str>) -> Result<Self, Error> {
        let not_an_export = || Error::NotAnExport(file.into());
        if !staging::may_be_account(file).map_err(file_failed(file))? {
            return Err(not_an_export());
        }
        let opened = match database::connect(file, passphrase.into(), Access::ReadOnly, file) {
            Err(Error::Database(_)) => return Err(not_an_export()),
            other => other?,
        };
        let profile =
            whole_profile(&opened.database, "retired = 'moved'").ok_or_else(not_an_export)?;
        let profile = Profile::from_json(profile.as_bytes())?;
        Ok(Self { opened, profile })
    }

    /// The cluster that the account belongs to.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// What the file is encrypted with.
    pub fn key(&self) -> Option<&Key> {
        self.opened.key.as_ref()
    }

    /// Makes `directory` the account's home, encrypted if there is a key.
    pub fn import(&self, directory: &Path, key: Option<&Key>) -> Result<Home, Error> {
        let key = key.map(Key::renewed).transpose()?;
        let target = directory.join(database::FILE_NAME);
        database::private_directory(directory)?;
        let lock = ReplaceLock::exclusive(directory)?;
        Home::check_is_vacant(directory)?;
        staging::sweep_home(&target);

        // The copy has to be changed, so it has a name, and so it is encrypted in any case.
        let scratch_key = key.clone().unwrap_or_else(Key::throwaway);
        let mut staged = Staged::copy(&self.opened.database, Some(&scratch_key), &target)?;
        let unlock = Unlock::Key(Some(&scratch_key));
        let copy = database::connect(staged.path(), unlock, Access::Shared, directory)?.database;
        // The download folder was on another machine.
        copy.execute("UPDATE account SET retired = NULL, downloads = NULL", [])?;
        if key.is_none() {
            staged = Staged::copy(&copy, None, &target)?;
        }
        drop(copy);
        staged.publish(&target).map_err(file_failed(&target))?;
        drop((staged, lock));
        Home::open_with_key(directory, key.as_ref())
    }
}

impl Home {
    /// Why this copy may no longer go online, if so.
    pub fn retirement(&self) -> Result<Option<Retirement>, Error> {
        let retired = self.database.setting::<String>(Setting::Retired)?;
        let parsed = retired.map(|name| name.parse::<Retirement>()).transpose();
        parsed.map_err(|error| StoreError::Other(error.into()).into())
    }

    /// Writes the account to a new file for [`Self::import`], and retires this copy. Its history
    /// stays readable, and it can be exported again should the file be lost.
    pub fn export(&mut self, file: &Path, passphrase: Option<&str>) -> Result<(), Error> {
        self.export_with_key(file, passphrase.map(Key::new).transpose()?.as_ref())
    }

    /// As [`Self::export`]. With the home's own [`key`](Self::key), the file has its passphrase.
    pub fn export_with_key(&mut self, file: &Path, key: Option<&Key>) -> Result<(), Error> {
        let directory = self.directory().ok_or(Error::InMemory)?;
        let key = key.map(Key::renewed).transpose()?;
        let _lock = self.lock()?;
        let before = self.retirement()?;
        if before == Some(Retirement::OldCopy) {
            return Err(ConnectionError::OldCopy.into());
        }
        if fs::symlink_metadata(file).is_ok() {
            return Err(file_failed(file)(io::ErrorKind::AlreadyExists.into()));
        }
        let _room = self.borrow_room();
        // First, so that no crash leaves two live copies, and nothing is queued behind the file.
        self.retire(Some(Retirement::Moved))?;
        let written = self.write_copy(directory, file, key.as_ref());
        if written.is_err() {
            self.retire(before)?;
        }
        written
    }

    /// Makes `directory` the home of the account in an exported file, under the file's passphrase.
    pub fn import(directory: &Path, file: &Path, passphrase: Option<&str>) -> Result<Self, Error> {
        Self::check_is_vacant(directory)?;
        let export = Export::open(file, passphrase)?;
        export.import(directory, export.key())
    }

    /// Fails with [`Error::Occupied`] if nothing can be imported into `directory`.
    pub fn check_is_vacant(directory: &Path) -> Result<(), Error> {
        let target = directory.join(database::FILE_NAME);
        match target.try_exists().map_err(file_failed(&target))? {
            true => Err(Error::Occupied(directory.into())),
            false => Ok(()),
        }
    }

    /// Turns an old copy into a new account with the same names and history. Its keys cannot be
    /// used again, so every friend becomes [`Removed`](crate::Standing::Removed) until a new
    /// invitation, and what was not delivered is cancelled.
    pub fn recover(&mut self) -> Result<(), Error> {
        let _lock = self.lock()?;
        self.secret = self.write(|account| {
            account.replace_keys()?;
            self.database.set(Setting::Retired, None::<&str>)?;
            account.account_secret()
        })?;
        Ok(())
    }

    pub(crate) fn retire(&self, retirement: Option<Retirement>) -> Result<(), Error> {
        let name = retirement.map(|it| it.to_string());
        Ok(self.database.set(Setting::Retired, name)?)
    }

    pub(super) fn check_is_live(&self) -> Result<(), Error> {
        let directory = || self.directory.clone().unwrap_or_default();
        if self.read(|account| account.account_secret())? != self.secret {
            return Err(Error::Recovered(directory()));
        }
        if self.database.setting(Setting::IsBackup)? == Some(true) {
            return Err(Error::IsBackup(directory()));
        }
        match self.retirement()? {
            None => Ok(()),
            Some(Retirement::Moved) => Err(Error::Moved(directory())),
            Some(Retirement::OldCopy) => Err(ConnectionError::OldCopy.into()),
        }
    }

    fn write_copy(&self, home: &Path, file: &Path, key: Option<&Key>) -> Result<(), Error> {
        staging::sweep(file);
        if key.is_none() || !disk::has_room_for_copy(home) {
            let mut staged = Staged::copy(self.connection(), key, file)?;
            return staged.publish(file).map_err(file_failed(file));
        }
        // An encrypted copy has a name. In the home, the next command deletes it after a crash.
        let _lock = ReplaceLock::exclusive(home)?;
        let copy = Staged::copy(self.connection(), key, &home.join(database::FILE_NAME))?;
        let write = || {
            let mut staged = Staged::new(file)?;
            io::copy(&mut File::open(copy.path())?, &mut staged.file)?;
            staged.publish(file)
        };
        write().map_err(file_failed(file))
    }
}

/// `None` unless the database is whole, and its account meets the SQL `condition`.
pub(super) fn whole_profile(database: &Connection, condition: &str) -> Option<String> {
    let text = |query: &str| database.query_row(query, [], |row| row.get::<_, String>(0));
    (text("PRAGMA integrity_check(1)").ok()).filter(|verdict| verdict == "ok")?;
    text(&format!("SELECT profile FROM account WHERE {condition}")).ok()
}
