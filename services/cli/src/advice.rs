//! Adds to the library's errors what a user of the command line can do about them.

use std::{borrow::Cow, error::Error as StdError, iter};

use pingpong_client::{
    ConnectionError, ContactError, DeviceError, Error, FileError, GroupError, InvitationError,
    MessageError, ProfileError, directory::DirectoryError, proxy::ProxyError,
};

/// An error with all its causes, each followed by its advice.
pub(crate) fn explain(error: &(dyn StdError + 'static)) -> String {
    let causes = iter::successors(Some(error), |&error| error.source());
    let explained = causes.map(|cause| format!("{cause}{}", advice(cause)));
    Vec::from_iter(explained).join(": ")
}

fn advice(cause: &(dyn StdError + 'static)) -> Cow<'static, str> {
    if let Some(error) = cause.downcast_ref() {
        for_library(error)
    } else if let Some(error) = cause.downcast_ref() {
        for_invitation(error)
    } else if let Some(error) = cause.downcast_ref() {
        for_profile(error).into()
    } else {
        cause.downcast_ref().map_or("", for_connection).into()
    }
}

fn for_library(error: &Error) -> Cow<'static, str> {
    Cow::from(match error {
        Error::Contact(error) => return for_contact(error),
        Error::Invitation(error) => return for_invitation(error),
        Error::Connection(error) => for_connection(error),
        Error::Directory(error) => for_directory(error),
        Error::Profile(error) => for_profile(error),
        Error::Group(GroupError::Unknown(_)) => "; `pingpong group` lists yours",
        Error::Group(GroupError::NotOwner { owner, .. } | GroupError::NotAdmin { owner, .. }) => {
            return format!("; ask {owner:?}").into();
        }
        Error::Transfer(FileError::TooMany(_)) => "; wait for some, or cancel some",
        Error::Transfer(FileError::Unknown(_)) => "; `pingpong files` lists them",
        Error::Transfer(FileError::NoRoom { missing_bytes }) => {
            return format!("; free {} MiB more", missing_bytes.div_ceil(1 << 20)).into();
        }
        Error::Message(MessageError::Unknown(_)) => {
            "; `pingpong history NAME --ids` shows the numbers"
        }
        Error::Message(MessageError::NotYours(_)) => "; you can delete it for yourself only",
        Error::Group(GroupError::CutOff(_)) => {
            "; `pingpong group connect` offers the others friendship"
        }
        Error::Group(GroupError::NotUpgraded(_)) => "; try again once you have both been online",
        Error::Device(DeviceError::Unknown(_)) => "; `pingpong devices` lists yours",
        Error::Device(DeviceError::TooMany) => "; `pingpong devices remove NAME` makes room",
        Error::Device(DeviceError::IsThisOne(_)) => "; remove it from one of your others",
        Error::Device(DeviceError::NotLinkedYet) => {
            "; keep `pingpong run` up here and on the other one"
        }
        Error::Device(DeviceError::Removed) => "; link a new home, or restore a backup into one",
        Error::NotABackup(_) => {
            "; give a file from `pingpong backup`. One from `export` takes `import`"
        }
        Error::IsBackup(_) => "; `pingpong restore FILE` makes a new home of it",
        Error::TooLong => "; send it as a file",
        Error::NoAccount(_) => "; make one with `pingpong init --profile FILE`",
        Error::AccountExists(_) => "; to give it a newer profile, add --update",
        Error::Occupied(_) => "; use another home, or delete this one first",
        Error::ProfileMismatch(_) => "; use a new home for it",
        Error::NewerSchema(..) => "; upgrade this one",
        Error::AlreadyRunning(_) => ": another `pingpong run` is using it, or `pingpong chat`",
        Error::InUse(_) => "; close that one first",
        Error::UnknownKeyFormat(_) => "; upgrade it, or else the file is damaged",
        Error::Moved(_) => "; go on where the file was imported, or import it into a new home",
        Error::Recovered(_) => "; start this program again",
        Error::NotAnExport(_) => {
            "; give a file from `pingpong export`. One from `backup` takes `restore`"
        }
        Error::BadSignUpToken => "; check that it is whole",
        Error::DiskFull => "; free some room on it",
        _ => "",
    })
}

fn for_contact(error: &ContactError) -> Cow<'static, str> {
    Cow::from(match error {
        ContactError::Unknown(_) => {
            "; `pingpong friends` and `pingpong group` list yours, and `invite` adds one"
        }
        ContactError::NameTaken(_) => "; choose another name",
        ContactError::Ambiguous { .. } => {
            "; spell it exactly as one of them, or tell them apart with `pingpong friends rename`"
        }
        ContactError::Refused(_) => "; tell them, and accept a new one under the same name",
        ContactError::Removed(_) => "; `invite` or `accept` under the same name to go on",
        ContactError::NoDevice(_) => "; wait until you have all been online, or invite them again",
        ContactError::NotYetFriend(_) => {
            "; there is a safety number once you have both been online"
        }
        ContactError::NoPlace { revoked: 0, .. } => {
            ". A friend has one, and an invitation a second until a week after it is accepted; \
             `pingpong friends remove NAME` gives them back"
        }
        ContactError::NoPlace { revoked, .. } => {
            let when = "when this account next connects; start `pingpong run`, or restart it";
            return format!(", but {revoked} come free {when}").into();
        }
        _ => "",
    })
}

fn for_invitation(error: &InvitationError) -> Cow<'static, str> {
    Cow::from(match error {
        InvitationError::Mangled => "; copy the whole link again",
        InvitationError::Several => "; copy only the link that you mean",
        InvitationError::TooLong => "; copy only the link",
        InvitationError::Newer(_) => "; upgrade this one",
        InvitationError::Foreign => "; you and your friend need the same profile",
        InvitationError::ForDevice => "; tell them, since it would make you into them",
        InvitationError::ForFriend => "; `pingpong devices link NAME` makes one for a device",
        InvitationError::Own => "; give it to your friend to accept",
        InvitationError::Used(Some(name)) => {
            return format!(": you accepted it as {name:?}").into();
        }
        InvitationError::Used(None) => ": you accepted it for a friend since removed",
        _ => "",
    })
}

fn for_directory(error: &DirectoryError) -> &'static str {
    match error {
        DirectoryError::NeedsEnclaves | DirectoryError::NoDirectory => {
            "; `pingpong invite` makes friends without it"
        }
        DirectoryError::VoucherExpired => "; ask for a new one",
        DirectoryError::TooManyJobs => "; `pingpong find --cancel` stops the searches",
        DirectoryError::TooManyRequests | DirectoryError::AlreadyAsked(_) => {
            "; `pingpong requests sent` lists yours, and `friends remove` takes one back"
        }
        DirectoryError::UnknownRequest(_) => "; `pingpong requests` lists them",
        DirectoryError::NotBlocked(_) => "; `pingpong requests blocked` lists those that are",
        DirectoryError::UnknownIssuer(_) => "; `pingpong voucher trusted` lists yours",
        DirectoryError::IssuerLabelTaken(_) => "; choose another label",
        _ => "",
    }
}

fn for_profile(error: &ProfileError) -> &'static str {
    match error {
        ProfileError::Version(_) | ProfileError::Scheme => "; upgrade it",
        ProfileError::Unpinned => "; set attestation.mrSigner or mrEnclaves",
        _ => "",
    }
}

fn for_connection(error: &ConnectionError) -> &'static str {
    match error {
        ConnectionError::WrongCluster(_) => "; check that the profile is current",
        ConnectionError::Proxy(ProxyError::Onion(_)) => {
            "; name Tor's, as in `pingpong init --update --proxy socks5h://127.0.0.1:9050`"
        }
        ConnectionError::SignUpToken => {
            "; ask whoever runs it for one, and give it with \
             `pingpong init --update --sign-up-token TOKEN`"
        }
        ConnectionError::OldCopy => {
            ". Use the newest copy. If that is lost, `pingpong recover` keeps the history and \
             starts again with new keys"
        }
        _ => "",
    }
}
