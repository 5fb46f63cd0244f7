//! An account on disk. Its methods run the core's commands, each in a transaction of its own.

mod backup;
mod contacts;
mod database;
mod devices;
mod directory;
mod disk;
mod downloads;
mod encryption;
mod erasing;
mod export;
mod files;
mod groups;
mod key;
mod lock;
mod messages;
mod records;
mod removal;
mod settings;
mod staging;
mod status;
mod traffic;

use std::path::{Path, PathBuf};

use pingpong_client_core::{AccountSecret, Inputs, Transaction, View, storage::Store};
use pingpong_client_store::{Database, Setting};
use pingpong_client_transport::{Profile, since_epoch};
use rand::{CryptoRng, RngExt};
use rusqlite::{Connection, TransactionBehavior};

pub(crate) use self::lock::RunLock;
pub use self::{
    backup::Backup,
    export::{Export, Retirement},
    key::Key,
    records::Records,
    settings::check_sign_up_token,
    traffic::{Traffic, TrafficBasis},
};
use self::{
    database::{Opened, Unlock},
    disk::Room,
};
use crate::error::Error;

/// An account: its keys, friends and messages, in one SQLite database.
///
/// Any number of processes may have one home open. Only one may [`run`](crate::run) it. Friends
/// and groups share one set of names.
pub struct Home {
    database: Database,
    /// `None` in memory.
    directory: Option<PathBuf>,
    key: Option<Key>,
    secret: AccountSecret,
    profile: Profile,
    /// What [`Self::has_changed`] saw last.
    seen: Option<(i64, u64)>,
}

impl Home {
    /// Makes a new account in `directory`, readable by its owner only.
    pub fn init(directory: &Path, profile: &Profile) -> Result<Self, Error> {
        Self::init_with(directory, profile, None)
    }

    /// As [`Self::init`], and encrypted if there is a passphrase.
    pub fn init_with(
        directory: &Path,
        profile: &Profile,
        passphrase: Option<&str>,
    ) -> Result<Self, Error> {
        profile.validate()?;
        let key = passphrase.map(Key::new).transpose()?;
        let opened = database::create(directory, key.as_ref())?;
        if !add_account(&opened.database, profile, &mut rand::rng())? {
            return Err(Error::AccountExists(directory.into()));
        }
        Self::load(opened, Some(directory))
    }

    /// Makes a new account that ends with the process.
    pub fn in_memory(profile: &Profile, rng: &mut impl CryptoRng) -> Result<Self, Error> {
        profile.validate()?;
        let database = database::in_memory()?;
        add_account(&database, profile, rng)?;
        Self::load(
            Opened {
                database,
                key: None,
            },
            None,
        )
    }

    /// Opens the account in `directory`. An encrypted one gives [`Error::Locked`].
    pub fn open(directory: &Path) -> Result<Self, Error> {
        Self::open_with(directory, None)
    }

    /// Opens the account in `directory`, with its passphrase if it has one.
    pub fn open_with(directory: &Path, passphrase: Option<&str>) -> Result<Self, Error> {
        let opened = database::open(directory, passphrase.into())?;
        Self::load(opened, Some(directory))?.renew_key(directory)
    }

    /// As [`Self::open_with`], with a [`key`](Self::key) that was kept, which takes no time to derive.
    pub fn open_with_key(directory: &Path, key: Option<&Key>) -> Result<Self, Error> {
        let opened = database::open(directory, Unlock::Key(key))?;
        Self::load(opened, Some(directory))
    }

    /// Another handle on the same account, for another thread.
    pub fn reopen(&self) -> Result<Self, Error> {
        let directory = self.directory().ok_or(Error::InMemory)?;
        // Only a full disk makes a handle exclusive, and another would wait for it in vain.
        if database::is_exclusive(self.connection())? {
            return Err(Error::DiskFull);
        }
        Self::open_with_key(directory, self.key())
    }

    /// Where the account is. `None` in memory.
    pub fn directory(&self) -> Option<&Path> {
        self.directory.as_deref()
    }

    /// The cluster that this account belongs to.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// Whether any process has written to the account since the last call. Cheap enough to poll.
    pub fn has_changed(&mut self) -> Result<bool, Error> {
        let connection = self.connection();
        let by_others =
            (connection.prepare_cached("PRAGMA data_version")?).query_row([], |row| row.get(0))?;
        let now = Some((by_others, connection.total_changes()));
        Ok(std::mem::replace(&mut self.seen, now) != now)
    }

    pub(crate) fn account_secret(&self) -> &AccountSecret {
        &self.secret
    }

    /// Reads one snapshot, or else goes on in the transaction that is open.
    pub(crate) fn read<T, E>(
        &self,
        read: impl FnOnce(&View<'_>) -> Result<T, E>,
    ) -> Result<T, Error>
    where
        E: Into<Error>,
    {
        let _snapshot = self.snapshot()?;
        read(&View::new(&self.database)).map_err(E::into)
    }

    /// Runs a command, and saves all that it changes or nothing.
    pub(crate) fn write<T, E>(
        &self,
        command: impl FnOnce(&mut Transaction<'_>) -> Result<T, E>,
    ) -> Result<T, Error>
    where
        E: Into<Error>,
    {
        let room = self.room_for_files();
        transact(
            &self.database,
            &self.profile,
            room,
            &mut rand::rng(),
            command,
        )
    }

    /// As [`Self::write`], for a command that makes sense only in the account's one live copy.
    fn change<T, E>(
        &self,
        command: impl FnOnce(&mut Transaction<'_>) -> Result<T, E>,
    ) -> Result<T, Error>
    where
        E: Into<Error>,
    {
        self.change_with(&mut rand::rng(), command)
    }

    fn change_with<T, E>(
        &self,
        rng: &mut impl CryptoRng,
        command: impl FnOnce(&mut Transaction<'_>) -> Result<T, E>,
    ) -> Result<T, Error>
    where
        E: Into<Error>,
    {
        transact(
            &self.database,
            &self.profile,
            self.room_for_files(),
            rng,
            |account| {
                self.check_is_live()?;
                command(account).map_err(E::into)
            },
        )
    }

    fn room_for_files(&self) -> u64 {
        let room = |directory| Room::of(directory).map_or(0, |room| room.for_files());
        self.directory().map_or(u64::MAX, room)
    }

    fn snapshot(&self) -> rusqlite::Result<Option<rusqlite::Transaction<'_>>> {
        let begin = || {
            rusqlite::Transaction::new_unchecked(self.connection(), TransactionBehavior::Deferred)
        };
        self.connection().is_autocommit().then(begin).transpose()
    }

    fn connection(&self) -> &Connection {
        self.database.connection()
    }

    fn load(
        Opened { database, key }: Opened<Database>,
        directory: Option<&Path>,
    ) -> Result<Self, Error> {
        let directory = directory.map(PathBuf::from);
        let Some(profile) = database.setting::<String>(Setting::Profile)? else {
            return Err(Error::NoAccount(directory.unwrap_or_default()));
        };
        let mut home = Self {
            secret: View::new(&database).account_secret()?,
            profile: Profile::from_json(profile.as_bytes())?,
            database,
            directory,
            key,
            seen: None,
        };
        home.expire_if_possible()?;
        Ok(home)
    }
}

fn transact<T, E>(
    database: &Database,
    profile: &Profile,
    room_for_files: u64,
    rng: &mut impl CryptoRng,
    command: impl FnOnce(&mut Transaction<'_>) -> Result<T, E>,
) -> Result<T, Error>
where
    E: Into<Error>,
{
    let behavior = TransactionBehavior::Immediate;
    let lock = rusqlite::Transaction::new_unchecked(database.connection(), behavior)?;
    let inputs = Inputs {
        cluster: profile.parameters(),
        now_ms: since_epoch().as_millis() as u64,
        room_for_files,
        seed: rng.random(),
    };
    let mut account = Transaction::new(database, inputs);
    let outcome = command(&mut account).map_err(E::into)?;
    database.save(&account.take_changes())?;
    lock.commit()?;
    Ok(outcome)
}

/// False if there is one already.
fn add_account(
    database: &Database,
    profile: &Profile,
    rng: &mut impl CryptoRng,
) -> Result<bool, Error> {
    transact::<_, Error>(database, profile, 0, rng, |account| {
        if database.setting::<String>(Setting::Profile)?.is_some() {
            return Ok(false);
        }
        account.create_account();
        database.save(&account.take_changes())?;
        database.set(Setting::Profile, serde_json::to_string(profile)?)?;
        Ok(true)
    })
}
