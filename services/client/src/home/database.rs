//! The database file: its permissions and its key.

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
use pingpong_client_core::storage::StoreError;
use pingpong_client_store::{Database, OpenError, check_version};
use rusqlite::{Connection, ErrorCode, OpenFlags, config::DbConfig};

use super::{Key, disk, key::Salt, lock::ReplaceLock, staging};
use crate::{Error, error::file_failed};

pub(super) const FILE_NAME: &str = "pingpong.db";
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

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

pub(super) struct Opened<D> {
    pub(super) database: D,
    pub(super) key: Option<Key>,
}

pub(super) fn create(directory: &Path, key: Option<&Key>) -> Result<Opened<Database>, Error> {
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

pub(super) fn open(directory: &Path, unlock: Unlock<'_>) -> Result<Opened<Database>, Error> {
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
        let database = Database::new(database).map_err(open_failed(directory))?;
        Ok(Opened { database, key })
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

pub(super) fn in_memory() -> Result<Database, Error> {
    Database::in_memory().map_err(open_failed(Path::new("")))
}

/// Opens a database that this version can use, and changes nothing. Errors call it `shown`.
pub(super) fn connect(
    path: &Path,
    unlock: Unlock<'_>,
    access: Access,
    shown: &Path,
) -> Result<Opened<Connection>, Error> {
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
        match check_version(&database) {
            Ok(()) => {
                database.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
                return Ok(Opened { database, key });
            }
            Err(OpenError::Sqlite(error))
                if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) => {}
            Err(error) => return Err(open_failed(shown)(error)),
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
    hex::FromHex::from_hex(text)
        .map_err(|error| StoreError::Other(Box::<hex::FromHexError>::new(error)).into())
}

pub(super) fn open_failed(shown: &Path) -> impl FnOnce(OpenError) -> Error {
    move |error| match error {
        OpenError::Newer(version) => Error::NewerSchema(shown.into(), version),
        OpenError::Sqlite(error) => error.into(),
    }
}
