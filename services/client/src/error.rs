//! What can go wrong, in words that tell the user what to do.

use std::{
    io,
    path::{Path, PathBuf},
};

use pingpong_attest::HandshakeError;
use pingpong_channel::ChannelError;
use pingpong_protocol::{Malformed, ParameterError, Refusal};
use rusqlite::ffi;

use crate::{
    InvitationError, MAX_FILE_BYTES, MAX_GROUP_TEXT_BYTES, MAX_MEMBERS, MAX_TEXT_BYTES, MessageId,
    MessageState, ProfileError, engine::MAX_OPEN_FILES,
};

/// A failure of the client. Nothing that was queued is lost by any of them.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum Error {
    #[error("there is no account in {0}; make one with `pingpong init --profile FILE`")]
    NoAccount(PathBuf),
    #[error("{0} already holds an account; to give it a newer profile, add --update")]
    AccountExists(PathBuf),
    #[error("this profile has another {0} than the account's; use a new home for it")]
    ProfileMismatch(&'static str),
    #[error("the account in {0} was written by a newer pingpong (schema {1}); upgrade this one")]
    NewerSchema(PathBuf, i64),
    #[error("{0} is already online: another `pingpong run` is using it, or `pingpong chat`")]
    AlreadyRunning(PathBuf),
    #[error("{0} is open in another program; close that one first")]
    InUse(PathBuf),
    #[error("{0} is encrypted and needs its passphrase, or else it is damaged")]
    Locked(PathBuf),
    #[error("the passphrase does not open {0}: it is wrong, or the file is damaged")]
    WrongPassphrase(PathBuf),
    #[error(
        "the key of {0} is derived in a way that this pingpong does not take; upgrade it, or else \
         the file is damaged"
    )]
    UnknownKeyFormat(PathBuf),
    #[error("a passphrase cannot be empty")]
    EmptyPassphrase,
    #[error(
        "the account in {0} has been exported, so this copy only shows its history; go on where \
         the file was imported, or import it into a new home"
    )]
    Moved(PathBuf),
    #[error("the account in {0} has been given new keys; start this program again")]
    Recovered(PathBuf),
    #[error("{0} already holds an account; import into another home, or delete this one first")]
    Occupied(PathBuf),
    #[error("{0} is not a whole file from `pingpong export`")]
    NotAnExport(PathBuf),
    #[error("this account is only in memory, and has no directory")]
    InMemory,
    #[error("a sign-up token has 16 to 1024 characters and no spaces; check that it is whole")]
    BadSignUpToken,
    #[error(
        "unknown friend {0:?}; `pingpong friends` and `pingpong group` list yours, and `invite` adds one"
    )]
    UnknownFriend(String),
    #[error(
        "you already have a friend or an invitation named {0:?}, or a group; choose another name"
    )]
    NameTaken(String),
    #[error(
        "{0:?} cannot be a name: use 1 to 64 printable characters, at least one of them visible, \
         with no space at either end"
    )]
    BadName(String),
    #[error(
        "{0:?} could be any of {1:?}; spell it exactly as one of them, or tell them apart with \
         `pingpong friends rename`"
    )]
    AmbiguousName(String, Vec<String>),
    #[error(
        "the invitation from {0:?} had already been used by someone else; tell them, and accept \
         a new one under the same name"
    )]
    Refused(String),
    #[error("{0:?} was removed; `invite` or `accept` under the same name to go on")]
    Removed(String),
    #[error(
        "{0:?} is not your friend yet; there is a safety number once you have both been online"
    )]
    NotYetFriend(String),
    #[error(
        "the friend limit is reached: all {0} places in the mailbox are taken. A friend has one, \
         and an invitation a second until a week after it is accepted; `pingpong friends remove \
         NAME` gives them back"
    )]
    NoPlace(u32),
    #[error(
        "the friend limit is reached: all {0} places in the mailbox are taken, but {1} come free \
         when this account next connects; start `pingpong run`, or restart it"
    )]
    NoPlaceYet(u32, u32),
    #[error("the message is too large: the limit is {MAX_TEXT_BYTES} bytes; send it as a file")]
    TooLong,
    #[error("the file is too large: the limit is {} MiB", MAX_FILE_BYTES >> 20)]
    FileTooLarge,
    #[error("the file's name is too long: the limit is 4096 bytes")]
    FileNameTooLong,
    #[error(
        "{MAX_OPEN_FILES} files are on their way to {0:?} already; wait for some, or cancel some"
    )]
    TooManyFiles(String),
    #[error("there is no file number {0}; `pingpong files` lists them")]
    UnknownFile(MessageId),
    #[error("file {0} cannot be {1}: its state is `{2}`")]
    FileState(MessageId, &'static str, MessageState),
    #[error("the disk has too little room for the file; free {} MiB more", .0.div_ceil(1 << 20))]
    NoRoomForFile(u64),
    #[error("the file has been saved already, as {0}")]
    AlreadySaved(PathBuf),
    #[error("{0:?} is a group, and this takes one friend")]
    IsGroup(String),
    #[error("{0:?} is not a group, and this takes one")]
    NotAGroup(String),
    #[error("unknown group {0:?}; `pingpong group` lists yours")]
    UnknownGroup(String),
    #[error("you are no longer in the group {0:?}")]
    LeftGroup(String),
    #[error("only the owner of {0:?} can change its members; ask {1:?}")]
    NotOwner(String, String),
    #[error("no friend named {0:?} is in the group {1:?}")]
    NotAMember(String, String),
    #[error("{0:?} is in the group {1:?} already")]
    AlreadyMember(String, String),
    #[error("another member of {1:?} has the nickname {0:?}")]
    NicknameTaken(String, String),
    #[error("the group {0:?} would be too large: the limit is {MAX_MEMBERS} people")]
    GroupFull(String),
    #[error("the message is too large for a group: the limit is {MAX_GROUP_TEXT_BYTES} bytes")]
    TooLongForGroup,
    #[error(transparent)]
    Invitation(#[from] InvitationError),
    #[error(transparent)]
    Profile(#[from] ProfileError),
    #[error(transparent)]
    Connection(#[from] ConnectionError),
    #[error("cannot use {path}: {cause}")]
    File { path: PathBuf, cause: io::Error },
    #[error("the disk is full, or refuses writes; free some room on it")]
    DiskFull,
    #[error("the account's database failed: {0}")]
    Database(String),
    #[error("cannot start the network thread: {0}")]
    Thread(io::Error),
}

pub(crate) fn file_failed(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::File {
        path: path.into(),
        cause,
    }
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        // SQLite knows only a full disk by name. A quota, or a file system that finds out late,
        // shows as a write that failed.
        match error.sqlite_error().map(|error| error.extended_code.get()) {
            Some(
                ffi::SQLITE_FULL
                | ffi::SQLITE_IOERR_WRITE
                | ffi::SQLITE_IOERR_SHMOPEN
                | ffi::SQLITE_IOERR_SHMSIZE,
            ) => Self::DiskFull,
            _ => Self::Database(error.to_string()),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::Database(format!("a record is damaged: {error}"))
    }
}

/// Why a session ended, or did not begin. None depends on what the session carried.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum ConnectionError {
    #[error("cannot reach the cluster at {address}: {cause}")]
    Unreachable { address: String, cause: String },
    #[error(transparent)]
    Proxy(#[from] crate::proxy::ProxyError),
    #[error("the connection was lost: {0}")]
    Lost(String),
    #[error("the entry did not answer in time")]
    TimedOut,
    #[error(transparent)]
    Channel(#[from] ChannelError),
    #[error(transparent)]
    Handshake(#[from] HandshakeError),
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error("the entry's parameters are refused: {0}")]
    Parameters(ParameterError),
    #[error("the entry has another {0} than the profile names; check that the profile is current")]
    WrongCluster(&'static str),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(
        "the cluster wants a valid sign-up token; ask whoever runs it for one, and give it with \
         `pingpong init --update --sign-up-token TOKEN`"
    )]
    SignUpToken,
    #[error(
        "this home is an old copy: the account has been online from a newer one, and going on \
         would reuse keys. Use the newest copy. If that is lost, `pingpong recover` keeps the \
         history and starts again with new keys"
    )]
    OldCopy,
}

impl ConnectionError {
    /// Whether the entry was reached and found unfit, so that trying it again is unlikely to help.
    pub(crate) fn is_distrust(&self) -> bool {
        match self {
            Self::Channel(error) => error.is_refusal(),
            Self::Handshake(error) => error.is_refusal(),
            Self::Parameters(_) | Self::WrongCluster(_) => true,
            _ => false,
        }
    }

    /// Whether the cluster is well and has no place for this account, so that haste only adds load.
    pub(crate) fn is_turned_away(&self) -> bool {
        matches!(
            self,
            Self::SignUpToken | Self::Refused(Refusal::Full | Refusal::NoRoomForAccount)
        )
    }
}
