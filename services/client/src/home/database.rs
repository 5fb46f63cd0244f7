//! The database file: its permissions, its key, and the version of its schema.

use std::{
    fs::{self, File, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::Path,
    time::Duration,
};

use rusqlite::{
    Connection, ErrorCode, OpenFlags, OptionalExtension, Params, Row, TransactionBehavior,
};

use crate::{Error, error::file_failed};

pub(super) const FILE_NAME: &str = "pingpong.db";

/// Step `n` takes the schema from version `n` to `n + 1`.
const MIGRATIONS: [&str; 2] = [include_str!("schema-1.sql"), include_str!("schema-2.sql")];

/// Part of the format: ChaCha20-Poly1305 on every page, with a key from PBKDF2-HMAC-SHA256.
const CIPHER: &str = "PRAGMA cipher = 'chacha20'; PRAGMA kdf_iter = 600000;";

pub(super) fn create(directory: &Path, passphrase: Option<&str>) -> Result<Connection, Error> {
    let passphrase = passphrase.map(nonempty).transpose()?;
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
    open(directory, passphrase).map_err(|error| match error {
        Error::Locked(_) | Error::WrongPassphrase(_) => Error::AccountExists(directory.into()),
        other => other,
    })
}

pub(super) fn open(directory: &Path, passphrase: Option<&str>) -> Result<Connection, Error> {
    let path = directory.join(FILE_NAME);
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
    prepare(connect(&path, passphrase, directory)?, directory)
}

pub(super) fn in_memory() -> Result<Connection, Error> {
    prepare(Connection::open_in_memory()?, Path::new(""))
}

/// Opens a database that this version can use, and changes nothing. Errors call it `shown`.
pub(super) fn connect(
    path: &Path,
    passphrase: Option<&str>,
    shown: &Path,
) -> Result<Connection, Error> {
    // An absolute path cannot be mistaken for a `file:` URI.
    let path = std::path::absolute(path).map_err(file_failed(path))?;
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let database = Connection::open_with_flags(path, flags)?;
    database.busy_timeout(Duration::from_secs(60))?;
    database.execute_batch(CIPHER)?;
    if let Some(passphrase) = passphrase {
        database.pragma_update(None, "key", key(passphrase))?;
    }
    match version(&database) {
        Ok(version) => pending(version, shown).map(|_| database),
        Err(error) if error.sqlite_error_code() != Some(ErrorCode::NotADatabase) => {
            Err(error.into())
        }
        Err(_) if passphrase.is_some() => Err(Error::WrongPassphrase(shown.into())),
        Err(_) => Err(Error::Locked(shown.into())),
    }
}

/// Encrypts a scratch copy anew, or decrypts it.
pub(super) fn rekey(database: &Connection, passphrase: Option<&str>) -> Result<(), Error> {
    let key = passphrase.map(nonempty).transpose()?.map(key);
    // Or SQLite would spill pages in the clear into the system's temporary folder.
    database.execute_batch("PRAGMA temp_store = MEMORY")?;
    database.execute_batch(CIPHER)?;
    Ok(database.pragma_update(None, "rekey", key.unwrap_or_default())?)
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

fn prepare(mut database: Connection, directory: &Path) -> Result<Connection, Error> {
    // FULL: a slot that a power cut forgot would be used twice. Secure delete: old ratchet keys.
    // The limit gives the log's room back after a large file.
    database.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
         PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY;
         PRAGMA journal_size_limit = 8388608;",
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

fn nonempty(passphrase: &str) -> Result<&str, Error> {
    if passphrase.is_empty() {
        return Err(Error::EmptyPassphrase);
    }
    Ok(passphrase)
}

/// In hex, since SQLite would cut a passphrase at a NUL, and take some others for a raw key.
fn key(passphrase: &str) -> String {
    hex::encode(passphrase)
}
