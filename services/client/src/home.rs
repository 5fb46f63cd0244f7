//! An account on disk.

mod acceptance;
mod arrivals;
mod contents;
mod conversations;
mod custody;
mod database;
mod disk;
mod downloads;
mod encryption;
mod estimate;
mod files;
mod friends;
mod groups;
mod history;
mod key;
mod lock;
mod persistence;
mod places;
mod records;
mod removal;
mod sendings;
mod sessions;
mod settings;
mod staging;
mod status;
mod store;

use std::path::{Path, PathBuf};

use rand::{CryptoRng, RngExt};
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};

use self::database::{Opened, Unlock};
pub use self::{
    acceptance::{MAX_UNASKED_BYTES_PER_DAY, MAX_UNASKED_FILE_BYTES},
    custody::{Export, Retirement},
    files::MAX_FILE_BYTES,
    groups::{MAX_GROUP_TEXT_BYTES, MAX_MEMBERS},
    key::Key,
    records::{
        Attachment, Contact, Direction, Member, Message, MessageId, MessageState, QueueReason,
        Standing,
    },
    sendings::MAX_TEXT_BYTES,
    settings::check_sign_up_token,
};
pub(crate) use self::{lock::RunLock, persistence::Cursor};
use crate::{Error, Profile, engine::Account};

/// An account: its keys, friends and messages, in one SQLite database.
///
/// Any number of processes may have one home open. Only one may [`run`](crate::run) it. Friends
/// and groups share one set of names.
pub struct Home {
    database: Connection,
    /// `None` in memory.
    directory: Option<PathBuf>,
    key: Option<Key>,
    account: Account,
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
        if database::is_exclusive(&self.database)? {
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

    /// The key that the account proves in a handshake.
    pub fn account_secret(&self) -> &[u8; 32] {
        &self.account.secret
    }

    /// Whether any process has written to the account since the last call. Cheap enough to poll.
    pub fn has_changed(&mut self) -> Result<bool, Error> {
        let by_others = database::row(&self.database, "PRAGMA data_version", [])?;
        let now = by_others.map(|(version,)| (version, self.database.total_changes()));
        Ok(std::mem::replace(&mut self.seen, now) != now)
    }

    pub(crate) fn account(&self) -> &Account {
        &self.account
    }

    /// Begins a change that makes sense only in the account's one live copy.
    fn begin(&self) -> Result<Transaction<'_>, Error> {
        let transaction = self.write()?;
        self.check_is_live()?;
        Ok(transaction)
    }

    fn write(&self) -> rusqlite::Result<Transaction<'_>> {
        Transaction::new_unchecked(&self.database, TransactionBehavior::Immediate)
    }

    fn load(Opened { database, key }: Opened, directory: Option<&Path>) -> Result<Self, Error> {
        let directory = directory.map(PathBuf::from);
        let query = "SELECT secret, mailbox_key, profile FROM account";
        let row = database
            .query_row(query, [], |row| row.try_into())
            .optional()?;
        let Some::<(_, _, String)>((secret, mailbox_key, profile)) = row else {
            return Err(Error::NoAccount(directory.unwrap_or_default()));
        };
        Ok(Self {
            database,
            directory,
            key,
            account: Account::new(secret, mailbox_key),
            profile: Profile::from_json(profile.as_bytes())?,
            seen: None,
        })
    }
}

/// False if there is one already.
fn add_account(
    database: &Connection,
    profile: &Profile,
    rng: &mut impl CryptoRng,
) -> Result<bool, Error> {
    let [secret, mailbox_key]: [[u8; 32]; 2] = rng.random();
    let inserted = database.execute(
        "INSERT OR IGNORE INTO account (id, secret, mailbox_key, profile) VALUES (1, ?1, ?2, ?3)",
        (secret, mailbox_key, serde_json::to_string(profile)?),
    )?;
    Ok(inserted == 1)
}
