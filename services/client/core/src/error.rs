//! Why a command was refused. A refused command changes nothing.

#![allow(missing_docs, reason = "each message says what its variant means")]

use crate::{
    InvitationError, MessageId, MessageState,
    limits::{MAX_FILE_BYTES, MAX_GROUP_TEXT_BYTES, MAX_MEMBERS, MAX_OPEN_FILES, MAX_TEXT_BYTES},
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
    #[error("only the owner of {group:?} can change its members")]
    NotOwner { group: String, owner: String },
    #[error("no friend named {friend:?} is in the group {group:?}")]
    NotAMember { friend: String, group: String },
    #[error("only the owner of {group:?} can set when its messages disappear")]
    NotOwnersTimer { group: String, owner: String },
    #[error("{friend:?} is in the group {group:?} already")]
    AlreadyMember { friend: String, group: String },
    #[error("another member of {group:?} has the nickname {nickname:?}")]
    NicknameTaken { nickname: String, group: String },
    #[error("the group {0:?} would be too large: the limit is {MAX_MEMBERS} people")]
    Full(String),
    #[error("the message is too large for a group: the limit is {MAX_GROUP_TEXT_BYTES} bytes")]
    TooLong,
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
