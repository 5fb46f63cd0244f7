//! What can go wrong. Each message says what has happened; what to do about it is for a program to say.

use std::{
    io, iter,
    path::{Path, PathBuf},
};

use pingpong_client_core::{
    ContactError, DeviceError, Error as CoreError, FileError, GroupError, InvitationError,
    MAX_TEXT_BYTES, MessageError, directory::DirectoryError, storage::StoreError,
};
use pingpong_client_store::store_error;
use pingpong_client_transport::{ConnectionError, ProfileError};

/// A failure of the client. Nothing that was queued is lost by any of them.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum Error {
    #[error(transparent)]
    Contact(#[from] ContactError),
    #[error(transparent)]
    Invitation(#[from] InvitationError),
    #[error(transparent)]
    Group(#[from] GroupError),
    #[error(transparent)]
    Transfer(#[from] FileError),
    #[error(transparent)]
    Message(#[from] MessageError),
    #[error(transparent)]
    Device(#[from] DeviceError),
    #[error(transparent)]
    Directory(#[from] DirectoryError),
    #[error(transparent)]
    Profile(#[from] ProfileError),
    #[error(transparent)]
    Connection(#[from] ConnectionError),
    #[error("the message is too large: the limit is {MAX_TEXT_BYTES} bytes")]
    TooLong,
    #[error("there is no account in {0}")]
    NoAccount(PathBuf),
    #[error("{0} already holds an account")]
    AccountExists(PathBuf),
    #[error("{0} already holds an account")]
    Occupied(PathBuf),
    #[error("this profile has another {0} than the account's")]
    ProfileMismatch(&'static str),
    #[error("the account in {0} was written by a newer pingpong (schema {1})")]
    NewerSchema(PathBuf, i64),
    #[error("{0} is already online")]
    AlreadyRunning(PathBuf),
    #[error("{0} is open in another program")]
    InUse(PathBuf),
    #[error("{0} is encrypted and needs its passphrase, or else it is damaged")]
    Locked(PathBuf),
    #[error("the passphrase does not open {0}: it is wrong, or the file is damaged")]
    WrongPassphrase(PathBuf),
    #[error("the key of {0} is derived in a way that this pingpong does not take")]
    UnknownKeyFormat(PathBuf),
    #[error("a passphrase cannot be empty")]
    EmptyPassphrase,
    #[error("the account in {0} has been exported, so this copy only shows its history")]
    Moved(PathBuf),
    #[error("the account in {0} has been given new keys")]
    Recovered(PathBuf),
    #[error("{0} is not a whole export")]
    NotAnExport(PathBuf),
    #[error("{0} is not a whole backup")]
    NotABackup(PathBuf),
    #[error("{0} holds a backup, and not a device")]
    IsBackup(PathBuf),
    #[error("this account is only in memory, and has no directory")]
    InMemory,
    #[error("a sign-up token has 16 to 1024 characters and no spaces")]
    BadSignUpToken,
    #[error("the file has been saved already, as {0}")]
    AlreadySaved(PathBuf),
    #[error("cannot use {path}")]
    File {
        path: PathBuf,
        #[source]
        cause: io::Error,
    },
    #[error("the disk is full, or refuses writes")]
    DiskFull,
    #[error("the account's database failed")]
    Database(#[source] StoreError),
    #[error("cannot start the network thread")]
    Thread(#[source] io::Error),
    #[error("the client crashed")]
    Crashed,
}

impl Error {
    /// With all its causes, for where only text can be kept.
    pub(crate) fn in_full(&self) -> String {
        let first: &dyn std::error::Error = self;
        let causes = iter::successors(Some(first), |error| error.source());
        Vec::from_iter(causes.map(ToString::to_string)).join(": ")
    }
}

pub(crate) fn file_failed(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::File {
        path: path.into(),
        cause,
    }
}

impl From<CoreError> for Error {
    fn from(error: CoreError) -> Self {
        match error {
            CoreError::Contact(error) => error.into(),
            CoreError::Invitation(error) => error.into(),
            CoreError::Group(error) => error.into(),
            CoreError::File(error) => error.into(),
            CoreError::Message(error) => error.into(),
            CoreError::Device(error) => error.into(),
            CoreError::Directory(error) => error.into(),
            CoreError::TooLong => Self::TooLong,
            CoreError::Store(error) => error.into(),
        }
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Full(_) => Self::DiskFull,
            other => Self::Database(other),
        }
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        store_error(error).into()
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Database(error.into())
    }
}
