//! What a home shows of its friends and messages.

use std::{
    path::PathBuf,
    time::{Duration, SystemTime},
};

/// Names a message within its home. Later ones are greater, and all are above zero.
pub type MessageId = i64;

/// A friend, one to be, or a group.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Contact {
    /// The local name. Nobody else learns a friend's.
    pub name: String,
    /// How far the friendship has come, or whether we are in the group.
    pub standing: Standing,
    /// Whether it is a group.
    pub is_group: bool,
    /// Messages that have come since [`Home::mark_read`](crate::Home::mark_read).
    pub unread: u32,
    /// The time of the newest message.
    pub last_message: Option<SystemTime>,
}

/// Somebody in a group.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct Member {
    /// The local name if we know which friend it is, and otherwise the nickname.
    pub name: String,
    /// What the other members see. The owner, whom all know, has none.
    pub nickname: Option<String>,
    /// Whether it is this account.
    pub is_you: bool,
    /// Whether it made the group, and relays for it.
    pub is_owner: bool,
}

/// One message of a conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// Its place in this home.
    pub id: MessageId,
    /// Which way it went.
    pub direction: Direction,
    /// Exactly as its sender gave it, or a file's name. Escape it before it reaches a terminal.
    pub text: String,
    /// How far it has come.
    pub state: MessageState,
    /// When it was queued or began to arrive, by this machine's clock.
    pub time: SystemTime,
    /// When its author wrote it, by their clock, and never after [`Self::time`].
    pub written: SystemTime,
    /// Who wrote it, for one that came to a group: `alice`, or `Bob via alice` if she relayed it.
    pub author: Option<String>,
    /// Whether it is this client's own remark, such as that a member left.
    pub is_notice: bool,
    /// The file, if it is one.
    pub file: Option<Attachment>,
}

impl Message {
    /// Whether it arrived a minute or more after it was written.
    pub fn is_late(&self) -> bool {
        self.written + Duration::from_secs(60) <= self.time
    }
}

/// A file in a conversation.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attachment {
    /// Of a received file, one printable path component.
    pub name: String,
    /// In bytes.
    pub size: u64,
    /// The bytes that wait in the cluster or have arrived. Of a file that we receive, those on disk.
    pub transferred: u64,
    /// Where a received file was saved.
    pub path: Option<PathBuf>,
}

pub(super) fn time(since_epoch_ms: i64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_millis(since_epoch_ms.unsigned_abs())
}

/// An enum whose variants have one name each: on disk, in JSON and on screen.
macro_rules! named {
    ($(#[$doc:meta])* $type:ident { $($(#[$variant_doc:meta])* $variant:ident = $name:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
        $(#[$doc])*
        pub enum $type {
            $($(#[$variant_doc])* #[serde(rename = $name)] $variant,)*
        }

        impl std::fmt::Display for $type {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(match self { $(Self::$variant => $name,)* })
            }
        }

        impl rusqlite::ToSql for $type {
            fn to_sql(&self, target: rusqlite::types::Assign) -> rusqlite::Result<()> {
                self.to_string().to_sql(target)
            }
        }

        impl rusqlite::types::FromSql for $type {
            fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
                match value.as_str()? {
                    $($name => Ok(Self::$variant),)*
                    _ => Err(rusqlite::types::FromSqlError::InvalidType),
                }
            }
        }
    };
}
pub(super) use named;

named! {
    /// How far a friendship has come.
    Standing {
        /// We made an invitation, and no hello has come.
        Invited = "invited",
        /// We accepted an invitation, and no answer has come.
        Accepted = "accepted",
        /// Messages flow.
        Friend = "friend",
        /// Someone else had accepted the invitation first.
        Refused = "refused",
        /// Only the history is left. A new invitation can take the name up again.
        Removed = "removed",
        /// A group that we are in.
        Member = "member",
        /// A group that we are no longer in.
        Left = "left",
    }
}

impl Standing {
    pub(super) fn is_group(self) -> bool {
        matches!(self, Self::Member | Self::Left)
    }
}

named! {
    /// How far a message has come.
    MessageState {
        /// It needs this machine to be online again. [`Home::queue_reason`](crate::Home::queue_reason)
        /// says why.
        Queued = "queued",
        /// It waits in the cluster for the whole retention, with this machine gone.
        Sent = "sent",
        /// On the friend's disk.
        Delivered = "delivered",
        /// A file that waits for this user to accept it.
        Offered = "offered",
        /// A file of which a part is here.
        Receiving = "receiving",
        /// From the friend, and on our disk.
        Received = "received",
        /// Given up: a file by either side, or anything because the friend was removed.
        Cancelled = "cancelled",
    }
}

named! {
    /// What a queued message is waiting for.
    #[derive(serde::Deserialize)]
    QueueReason {
        /// The account is not online.
        Offline = "offline",
        /// The friend has not answered the invitation.
        InvitationUnanswered = "invitation_unanswered",
        /// The friend has no mailbox that will last: they have not been online for a month, or not
        /// since the cluster was emptied.
        FriendNotSeen = "friend_not_seen",
        /// As much as may wait for one friend is waiting. The rest goes when they read.
        ShareFull = "share_full",
        /// What waits for friends who are away fills the ring. This goes once either they or its
        /// own recipient are online.
        RingFull = "ring_full",
        /// It has waited for a whole retention. It goes again when the friend is heard from, or with
        /// the next message to them.
        Expired = "expired",
        /// The friend has yet to accept this file.
        NotAccepted = "not_accepted",
        /// The friend has other messages from us than this home has written, so a second copy of it
        /// has been online. Nothing more goes to them without a new invitation.
        OutOfStep = "out_of_step",
        /// Only for its turn.
        InTurn = "in_turn",
    }
}

named! {
    /// Which way a message went.
    Direction {
        /// From the friend.
        In = "in",
        /// To the friend.
        Out = "out",
    }
}
