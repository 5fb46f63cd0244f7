//! The database file: its permissions, its key, and the version of its schema.

use std::{
    fs::{self, File, Permissions},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    },
    path::Path,
    time::Duration,
};

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::{
    Connection, ErrorCode, OpenFlags, OptionalExtension, Params, Row, TransactionBehavior,
    config::DbConfig,
};

use super::{Key, disk, key::Salt, lock::ReplaceLock, staging};
use crate::{Error, error::file_failed};

pub(super) const FILE_NAME: &str = "pingpong.db";
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

/// Step `n` takes the schema from version `n` to `n + 1`.
const MIGRATIONS: [&str; 2] = [include_str!("schema-1.sql"), include_str!("schema-2.sql")];

/// Part of the format: ChaCha20-Poly1305 on every page. The count is for an outdated [`Key`].
const CIPHER: &str = "PRAGMA cipher = 'chacha20'; PRAGMA kdf_iter = 600000;";

/// What a database is opened with.
#[derive(Clone, Copy)]
pub(super) enum Unlock<'a> {
    Passphrase(&'a str),
    Key(Option<&'a Key>),
}

impl<'a> From<Option<&'a str>> for Unlock<'a> {
    fn from(passphrase: Option<&'a str>) -> Self {
        passphrase.map_or(Self::Key(None), Self::Passphrase)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Shared,
    /// Keeps the index of the log in memory, so it needs no room on the disk.
    Exclusive,
    /// For a file that nobody writes. It may be on a disk that cannot be written.
    ReadOnly,
}

pub(super) struct Opened {
    pub(super) database: Connection,
    pub(super) key: Option<Key>,
}

pub(super) fn create(directory: &Path, key: Option<&Key>) -> Result<Opened, Error> {
    private_directory(directory)?;
    let path = directory.join(FILE_NAME);
    // Closing any descriptor of an existing database would drop this process's locks on it.
    let mut options = File::options();
    let created = options.write(true).create_new(true).mode(0o600).open(&path);
    match created.map(drop) {
        Err(cause) if cause.kind() != io::ErrorKind::AlreadyExists => {
            return Err(Error::File { path, cause });
        }
        _ => {}
    }
    open(directory, Unlock::Key(key)).map_err(|error| match error {
        Error::Locked(_) | Error::WrongPassphrase(_) => Error::AccountExists(directory.into()),
        other => other,
    })
}

pub(super) fn open(directory: &Path, unlock: Unlock<'_>) -> Result<Opened, Error> {
    let path = directory.join(FILE_NAME);
    let _lock = ReplaceLock::shared(directory)?;
    staging::sweep_home(&path);
    let mode = match fs::metadata(&path) {
        Ok(metadata) => metadata.permissions().mode(),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            return Err(Error::NoAccount(directory.into()));
        }
        Err(cause) => return Err(Error::File { path, cause }),
    };
    // A copy may have been made for all to read. SQLite gives its side files the same mode.
    if mode & 0o077 != 0 {
        fs::set_permissions(&path, Permissions::from_mode(mode & 0o700))
            .map_err(file_failed(&path))?;
    }
    let attempt = |access| {
        let Opened { database, key } = connect(&path, unlock, access, directory)?;
        prepare(database, directory).map(|database| Opened { database, key })
    };
    let mut opened = attempt(Access::Shared);
    if matches!(opened, Err(Error::DiskFull)) {
        disk::make_room_to_open(directory);
        opened = attempt(Access::Shared);
    }
    match opened {
        Err(Error::DiskFull) => attempt(Access::Exclusive),
        other => other.inspect(|_| disk::keep_ballast(directory)),
    }
}

pub(super) fn in_memory() -> Result<Connection, Error> {
    prepare(Connection::open_in_memory()?, Path::new(""))
}

/// Opens a database that this version can use, and changes nothing. Errors call it `shown`.
pub(super) fn connect(
    path: &Path,
    unlock: Unlock<'_>,
    access: Access,
    shown: &Path,
) -> Result<Opened, Error> {
    let (keys, refusal): (_, fn(_) -> _) = match unlock {
        Unlock::Key(None) => (vec![None], Error::Locked),
        Unlock::Key(key) => (vec![key.cloned()], Error::WrongPassphrase),
        Unlock::Passphrase(passphrase) => {
            let salt = salt(path, access)?;
            let keys = Key::candidates(passphrase, salt).into_iter().map(Some);
            match Key::is_unreadable(&salt) {
                true => (keys.collect(), Error::UnknownKeyFormat),
                false => (keys.collect(), Error::WrongPassphrase),
            }
        }
    };
    for key in keys {
        let database = keyed(path, key.as_ref(), access)?;
        // Closing copies the log into the database, which must not happen under a wrong key.
        database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        match version(&database) {
            Ok(version) => {
                database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
                return pending(version, shown).map(|_| Opened { database, key });
            }
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Err(refusal(shown.into()))
}

/// Whether no other connection can be made while this one lasts.
pub(super) fn is_exclusive(database: &Connection) -> rusqlite::Result<bool> {
    let mode: String = database.pragma_query_value(None, "locking_mode", |row| row.get(0))?;
    Ok(mode == "exclusive")
}

pub(super) fn uri(path: &Path) -> Result<String, Error> {
    let path = std::path::absolute(path).map_err(file_failed(path))?;
    let encoded = percent_encode(path.as_os_str().as_bytes(), NON_ALPHANUMERIC);
    Ok(format!("file:{encoded}"))
}

pub(super) fn private_directory(path: &Path) -> Result<(), Error> {
    let mut builder = fs::DirBuilder::new();
    builder.recursive(true).mode(0o700);
    builder.create(path).map_err(file_failed(path))
}

pub(super) fn execute(
    database: &Connection,
    sql: &str,
    params: impl Params,
) -> rusqlite::Result<usize> {
    database.prepare_cached(sql)?.execute(params)
}

/// The first row, as a tuple.
pub(super) fn row<T>(
    database: &Connection,
    sql: &str,
    params: impl Params,
) -> rusqlite::Result<Option<T>>
where
    T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
{
    let mut statement = database.prepare_cached(sql)?;
    statement.query_row(params, |row| row.try_into()).optional()
}

/// Every row, as a tuple.
pub(super) fn rows<T>(
    database: &Connection,
    sql: &str,
    params: impl Params,
) -> rusqlite::Result<Vec<T>>
where
    T: for<'a> TryFrom<&'a Row<'a>, Error = rusqlite::Error>,
{
    let mut statement = database.prepare_cached(sql)?;
    statement.query_map(params, |row| row.try_into())?.collect()
}

/// A connection that has read nothing yet.
fn keyed(path: &Path, key: Option<&Key>, access: Access) -> Result<Connection, Error> {
    let (options, flags) = match access {
        Access::ReadOnly => ("?immutable=1", OpenFlags::SQLITE_OPEN_READ_ONLY),
        Access::Shared | Access::Exclusive => ("", OpenFlags::SQLITE_OPEN_READ_WRITE),
    };
    let flags = flags | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let database = Connection::open_with_flags(uri(path)? + options, flags)?;
    database.busy_timeout(BUSY_TIMEOUT)?;
    // Or SQLite would spill pages in the clear into the system's temporary folder.
    database.execute_batch("PRAGMA temp_store = MEMORY")?;
    database.execute_batch(CIPHER)?;
    if let Some(key) = key {
        database.pragma_update(None, "key", &**key.for_sqlite())?;
    }
    if access == Access::Exclusive {
        database.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    }
    Ok(database)
}

/// The file's first bytes. SQLite reads them, since closing a descriptor of our own would drop the
/// locks that this process has on the database.
fn salt(path: &Path, access: Access) -> Result<Salt, Error> {
    let database = keyed(path, None, access)?;
    database.pragma_update(None, "key", format!("raw:{:064}", 0))?;
    let text: String = database.pragma_query_value(None, "cipher_salt", |row| row.get(0))?;
    hex::FromHex::from_hex(text).map_err(|error| Error::Database(format!("its salt: {error}")))
}

fn prepare(mut database: Connection, directory: &Path) -> Result<Connection, Error> {
    // FULL: a slot that a power cut forgot would be used twice. Secure delete: old ratchet keys.
    // The limit gives the log's room back after a large file. A short log fits the ballast's room.
    database.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
         PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY;
         PRAGMA journal_size_limit = 8388608; PRAGMA wal_autocheckpoint = 256;",
    )?;
    database.set_prepared_statement_cache_capacity(64);
    database.set_transaction_behavior(TransactionBehavior::Immediate);
    if !pending(version(&database)?, directory)?.is_empty() {
        let transaction = database.transaction()?;
        for step in pending(version(&transaction)?, directory)? {
            transaction.execute_batch(step)?;
        }
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
        transaction.commit()?;
    }
    Ok(database)
}

fn version(database: &Connection) -> rusqlite::Result<i64> {
    database.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn pending(version: i64, shown: &Path) -> Result<&'static [&'static str], Error> {
    let done = usize::try_from(version).ok();
    done.and_then(|done| MIGRATIONS.get(done..))
        .ok_or_else(|| Error::NewerSchema(shown.into(), version))
}
