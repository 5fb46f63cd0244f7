//! Why a request failed, and what somebody at the page can do about it.

use std::{error::Error as StdError, io, iter};

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use pingpong_client::{
    ConnectionError, ContactError, DeviceError, Error, FileError, GroupError, InvitationError,
    ProfileError, proxy::ProxyError,
};

pub(crate) type Outcome<T> = Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Client(#[from] Error),
    #[error(transparent)]
    Drop(#[from] pingpong_drop_client::Error),
    #[error(transparent)]
    AddressBook(#[from] pingpong_client::directory::AddressBookError),
    #[error("that file does not name a drop box's two servers")]
    NotServers(#[source] serde_json::Error),
    #[error("that is not a journalist's key, which has 64 hexadecimal digits")]
    NotAKey,
    #[error("PingPong is locked")]
    Locked,
    #[error("set a passphrase first, in Settings")]
    NoPassphrase,
    #[error("an account on a real cluster needs a passphrase")]
    PassphraseNeeded,
    #[error("the passphrase is changed, but the system's keyring did not take the new key: {0}")]
    Keyring(String),
    #[error("this conversation or message is no longer here")]
    Gone,
    #[error("this file is no longer on this device")]
    FileGone,
    #[error("the safety number has changed meanwhile; compare the new one")]
    NumberChanged,
    #[error("that policy cannot be used")]
    Policy(#[from] pingpong_attest::PolicyError),
    #[error("this cluster is in PIR mode, which has no enclave and needs no policy")]
    NoEnclave,
    #[error("choose the backup's file again")]
    NoBackup,
    #[error("this is no JPEG, PNG, WebP or GIF picture that PingPong can read")]
    NotAPicture(#[from] image::ImageError),
    #[error("only JPEG, PNG and GIF pictures are shown")]
    NoPreview,
    #[error(
        "another PingPong program keeps this account online, and has its key; stop that one first"
    )]
    OnlineElsewhere,
    #[error("this picture is too large to open")]
    PictureTooLarge,
    #[error("the link is too long for a QR code")]
    QrCode(#[from] qrcode::types::QrError),
    #[error("a file could not be read or written")]
    Io(#[from] io::Error),
    #[error("the file did not arrive whole from the browser")]
    Upload(#[from] axum::Error),
    #[error("this page does not fit the program that serves it; reload it")]
    BadCall(#[source] serde_json::Error),
    #[error("that failed unexpectedly, and nothing was changed")]
    Crashed,
}

impl Failure {
    pub(crate) fn explain(&self) -> String {
        match self {
            Self::Client(error) => explain(error),
            Self::Drop(_)
            | Self::NotServers(_)
            | Self::Io(_)
            | Self::Policy(_)
            | Self::BadCall(_) => sentence(&with_causes(self)),
            _ => sentence(&self.to_string()),
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (StatusCode::UNPROCESSABLE_ENTITY, self.explain()).into_response()
    }
}

/// What has happened and what to do, in whole sentences.
pub(crate) fn explain(error: &Error) -> String {
    let what = match error {
        // The library names paths, which mean nothing at the page.
        Error::WrongPassphrase(_) => "that passphrase is wrong, or the file is damaged".into(),
        Error::NotABackup(_) => "that file is not a whole PingPong backup".into(),
        other => with_causes(other),
    };
    format!("{} {}", sentence(&what), advice(error))
        .trim_end()
        .into()
}

fn advice(error: &Error) -> &'static str {
    match error {
        Error::Contact(ContactError::NameTaken(_)) | Error::Device(DeviceError::NameTaken(_)) => {
            "Choose another name."
        }
        Error::Contact(ContactError::Refused(_)) => {
            "Tell them, and accept a new one under the same name."
        }
        Error::Contact(ContactError::Removed(_)) => "Invite them again under the same name.",
        Error::Contact(ContactError::NotYetFriend(_) | ContactError::NoDevice(_))
        | Error::Group(GroupError::NotUpgraded(_)) => "Try again once you have both been online.",
        Error::Contact(ContactError::NoPlace { revoked: 0, .. }) => {
            "Remove a friend or an invitation to make room."
        }
        Error::Contact(ContactError::NoPlace { .. }) => "Restart PingPong to free some.",
        Error::Invitation(error) => for_invitation(error),
        Error::Group(GroupError::CutOff(_)) => {
            "Offer the others friendship, in the group's details."
        }
        Error::Transfer(FileError::TooMany(_)) => "Wait for some, or cancel some.",
        Error::Transfer(FileError::NoRoom { .. }) | Error::DiskFull => "Free some room on it.",
        Error::Device(DeviceError::TooMany) => "Remove one to make room.",
        Error::Device(DeviceError::NotLinkedYet) => "Keep PingPong open here and on the other one.",
        Error::Device(DeviceError::Removed) => {
            "Link it again as a new device, or restore a backup."
        }
        Error::TooLong => "Send it as a file.",
        Error::BadSignUpToken => "Check that it is whole.",
        Error::ProfileMismatch(_) => "It is for another cluster.",
        Error::Profile(ProfileError::Version(_) | ProfileError::Scheme) => "Upgrade PingPong.",
        Error::Profile(_) => "Ask whoever runs the cluster for profile.json.",
        Error::AlreadyRunning(_) | Error::InUse(_) => "Close the other PingPong program first.",
        Error::Moved(_) => "Go on where it was imported.",
        Error::Connection(ConnectionError::SignUpToken) => {
            "Ask whoever runs it for one, and enter it in Settings."
        }
        Error::Connection(ConnectionError::Proxy(ProxyError::Onion(_))) => {
            "Set Tor as the proxy: socks5h://127.0.0.1:9050."
        }
        Error::Connection(ConnectionError::OldCopy) => {
            "Use the newest copy, or restore a backup into a new home."
        }
        Error::Connection(ConnectionError::WrongCluster(_) | ConnectionError::Handshake(_)) => {
            "Ask whoever runs it for a current profile, and load that in Settings."
        }
        _ => "",
    }
}

fn for_invitation(error: &InvitationError) -> &'static str {
    match error {
        InvitationError::Mangled => "Copy the whole link again.",
        InvitationError::Several | InvitationError::TooLong => "Copy only the link that you mean.",
        InvitationError::Newer(_) => "Upgrade PingPong.",
        InvitationError::Foreign => "You both need the same profile.",
        InvitationError::ForDevice => "Tell its sender, since it would make you into them.",
        InvitationError::ForFriend => "Make a link for a device in Settings, on your other device.",
        InvitationError::Own => "Give it to your friend to accept.",
        _ => "",
    }
}

fn with_causes(error: &(dyn StdError + 'static)) -> String {
    let causes = iter::successors(Some(error), |&error| error.source());
    Vec::from_iter(causes.map(ToString::to_string)).join(": ")
}

pub(crate) fn sentence(text: &str) -> String {
    let mut characters = text.chars();
    let first = characters.next().into_iter().flat_map(char::to_uppercase);
    first.chain(characters).chain(['.']).collect()
}
