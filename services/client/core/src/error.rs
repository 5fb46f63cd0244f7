//! Why a command was refused. A refused command changes nothing.

#![allow(missing_docs, reason = "each message says what its variant means")]

use crate::{
    InvitationError, MessageId, MessageState,
    directory::DirectoryError,
    limits::{MAX_DEVICES, MAX_FILE_BYTES, MAX_MEMBERS, MAX_OPEN_FILES, MAX_TEXT_BYTES},
    storage::StoreError,
};

/// A command's failure, by its subject.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Contact(#[from] ContactError),
    #[error(transparent)]
    Invitation(#[from] InvitationError),
    #[error(transparent)]
    Group(#[from] GroupError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Message(#[from] MessageError),
    #[error(transparent)]
    Device(#[from] DeviceError),
    #[error(transparent)]
    Directory(#[from] DirectoryError),
    #[error("the message is too large: the limit is {MAX_TEXT_BYTES} bytes")]
    TooLong,
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// A name does not stand for what the command needs.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ContactError {
    #[error("unknown friend {0:?}")]
    Unknown(String),
    #[error("you already have a friend or an invitation named {0:?}, or a group")]
    NameTaken(String),
    #[error(
        "{0:?} cannot be a name: one has 1 to 64 printable characters, at least one of them \
         visible, and no space at either end"
    )]
    BadName(String),
    #[error("{name:?} could be any of {spellings:?}")]
    Ambiguous {
        name: String,
        spellings: Vec<String>,
    },
    #[error("the invitation from {0:?} had already been used by someone else")]
    Refused(String),
    #[error("{0:?} was removed")]
    Removed(String),
    #[error("{0:?} is not your friend yet")]
    NotYetFriend(String),
    #[error("no device of {0:?} is known here")]
    NoDevice(String),
    #[error("{0:?} is a group, and this takes one friend")]
    IsGroup(String),
    /// `revoked` of them come free when the account next connects.
    #[error("the friend limit is reached: all {places} places in the mailbox are taken")]
    NoPlace { places: u32, revoked: u32 },
}

/// A group cannot be used or changed so.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GroupError {
    #[error("unknown group {0:?}")]
    Unknown(String),
    #[error("{0:?} is not a group, and this takes one")]
    NotAGroup(String),
    #[error("you are no longer in the group {0:?}")]
    Left(String),
    #[error("only the owner of {group:?} can do that")]
    NotOwner { group: String, owner: String },
    #[error("only an admin of {group:?} can do that")]
    NotAdmin { group: String, owner: String },
    #[error("nobody named {friend:?} is in the group {group:?}")]
    NotAMember { friend: String, group: String },
    #[error("{friend:?} is in the group {group:?} already")]
    AlreadyMember { friend: String, group: String },
    #[error("a nickname cannot hold \"#\" or \" via \"")]
    ReservedNickname,
    #[error("{0:?} has chosen their own nickname")]
    OwnNickname(String),
    #[error("another member of {group:?} has the nickname {nickname:?}, or one that looks like it")]
    NicknameTaken { nickname: String, group: String },
    #[error("the group {0:?} would be too large: the limit is {MAX_MEMBERS} people")]
    Full(String),
    #[error(
        "none of the other members of {0:?} is your friend any more, so nobody can pass a post on"
    )]
    CutOff(String),
    #[error("the owner of {0:?} has not been heard from since the upgrade")]
    NotUpgraded(String),
    #[error("you have changed {0:?} as often as one member may")]
    TooManyChanges(String),
}

/// A device cannot be linked or removed, or a backup made.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DeviceError {
    #[error("you have no device named {0:?}")]
    Unknown(String),
    #[error("you already have a device named {0:?}")]
    NameTaken(String),
    #[error("you have {MAX_DEVICES} devices, which is the limit")]
    TooMany,
    #[error("{0:?} is this device")]
    IsThisOne(String),
    #[error("this device is not linked yet")]
    NotLinkedYet,
    #[error("this device has been removed, so it only shows its history")]
    Removed,
    #[error("this account is in use, and only a new one can be linked")]
    InUse,
    #[error("that is not the passphrase of your first backup, which all later ones need too")]
    OtherPassphrase,
}

/// A message cannot be answered, changed or looked for so.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MessageError {
    #[error("there is no message number {0}")]
    Unknown(MessageId),
    #[error("message {0} is in another conversation")]
    Elsewhere(MessageId),
    #[error("message {0} is not yours")]
    NotYours(MessageId),
    #[error("message {0} is from before you last joined the group")]
    EarlierMembership(MessageId),
    #[error("message {0} is not a text")]
    NotAText(MessageId),
    #[error("message {0} has been deleted")]
    Deleted(MessageId),
    #[error("message {0} was cancelled")]
    Cancelled(MessageId),
    #[error(
        "message {0} is a notice, or older than replies and edits, so others cannot tell which it is"
    )]
    Untagged(MessageId),
    #[error("a reaction is one emoji, or its name such as :thumbsup:")]
    NotAnEmoji,
    #[error("messages can last from a second to a year")]
    BadLifetime,
    #[error("there is nothing to search for")]
    EmptySearch,
}

/// A file cannot be sent, accepted, cancelled or saved.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    #[error("the file is too large: the limit is {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    #[error("the file's name is too long: the limit is 4096 bytes")]
    NameTooLong,
    #[error("{MAX_OPEN_FILES} files are on their way to {0:?} already")]
    TooMany(String),
    #[error("there is no file number {0}")]
    Unknown(MessageId),
    #[error("file {id} cannot be {action}: its state is `{state}`")]
    WrongState {
        id: MessageId,
        action: FileAction,
        state: MessageState,
    },
    #[error("the disk has too little room for the file")]
    NoRoom { missing_bytes: u64 },
}

/// What was to be done with a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum FileAction {
    Accepted,
    Cancelled,
    Saved,
}
