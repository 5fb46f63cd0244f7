//! Why a command was refused at once, and why a job has failed.

#![allow(missing_docs, reason = "each message says what its variant means")]

use pingpong_directory_protocol::{LetterError, NameError, VoucherError, wire::LETTER_SLOTS};
use serde::{Deserialize, Serialize};

use super::{MAX_SEARCH_NAMES, RequestId, jobs::MAX_JOBS};

/// A command about the directory was refused, and has changed nothing.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DirectoryError {
    #[error("the directory needs enclaves, and this cluster runs in PIR mode, which has none")]
    NeedsEnclaves,
    #[error("this cluster has no directory")]
    NoDirectory,
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Voucher(#[from] VoucherError),
    #[error(transparent)]
    Note(#[from] LetterError),
    #[error("the voucher has expired")]
    VoucherExpired,
    #[error("this device has no name in the directory")]
    NoName,
    #[error("there are no names to look for")]
    EmptySearch,
    #[error("a search takes at most {MAX_SEARCH_NAMES} names")]
    LongSearch,
    #[error("{MAX_JOBS} commands wait for the directory already")]
    TooManyJobs,
    #[error("{LETTER_SLOTS} requests of yours wait for an answer, which is the limit")]
    TooManyRequests,
    #[error("you have asked {0} already")]
    AlreadyAsked(String),
    #[error("there is no request number {0}")]
    UnknownRequest(RequestId),
    #[error("request number {0} is not blocked")]
    NotBlocked(RequestId),
    #[error("you trust no issuer called {0:?}")]
    UnknownIssuer(String),
    #[error("you trust another issuer as {0:?} already")]
    IssuerLabelTaken(String),
    #[error("{0:?} is not a domain, such as example.org")]
    BadDomain(String),
    #[error("that is not {what}: one starts with {prefix}")]
    NotACode {
        what: &'static str,
        prefix: &'static str,
    },
    #[error("that is {0}, but it is damaged, cut short or from a newer pingpong")]
    MangledCode(&'static str),
    #[error("the application is for the name {0}")]
    OtherName(String),
}

/// Why a job has ended without doing what it was for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "cause", content = "detail", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Failure {
    #[error("this cluster has no directory")]
    NoDirectory,
    #[error("the name is taken, or one that looks like it")]
    Taken,
    #[error(
        "the directory refuses the voucher: it does not know its issuer, or the voucher is not in force"
    )]
    BadVoucher,
    #[error("nobody has this name")]
    NotFound,
    #[error("nobody has this name, but somebody has one that looks like it: {0}")]
    LookAlike(String),
    #[error("the name is taken, but its record is not valid, or is from a newer pingpong")]
    Unreadable,
    #[error("the name has another owner than when you last found it")]
    NewOwner,
    #[error("that is your own name")]
    Yourself,
    #[error("its invitation was removed, or had expired, before it could leave")]
    Cancelled,
    #[error("no invitation could be made: {0}")]
    Invitation(String),
}
