//! What the engine remembers of a read or a write while the frame scheduler has it.

use pingpong_protocol::Lane;

use super::{FriendId, StagedWrite, WriteKind, WriteTicket, slots::Sealed};

impl StagedWrite {
    pub(super) fn new(
        friend: FriendId,
        lane: Lane,
        kind: WriteKind,
        sealed: Sealed,
        wants_pin: bool,
    ) -> Self {
        Self {
            ticket: WriteTicket {
                friend,
                lane,
                slot: sealed.notification.slot,
                kind,
            },
            write: sealed.write,
            notification: sealed.notification,
            wants_pin,
            hello_secret: None,
        }
    }
}

/// Names a read until its result is known.
#[derive(Clone, Copy)]
pub(crate) struct ReadTicket {
    pub(crate) lane: Lane,
    pub(crate) friend: FriendId,
    pub(crate) source: Source,
    pub(crate) slot: u32,
}

#[derive(Clone, Copy)]
pub(crate) enum Source {
    Invitation,
    Conversation,
}
