//! What the engine has changed, and must have on disk before its next frame leaves.

use std::collections::BTreeSet;

use pingpong_protocol::{Lane, Place};

use super::{Content, FilePosition, Fragment, FriendId, OutboxId, Outgoing, ReadChange, Rings};
use crate::{MessageState, Standing, payload::Payload, records::Tag};

#[derive(Default)]
pub(crate) struct Journal {
    /// Friends whose own record has changed.
    pub(crate) touched: BTreeSet<FriendId>,
    pub(crate) changes: Vec<(FriendId, Change)>,
    pub(crate) reads: Vec<(Lane, ReadChange)>,
    /// That of a session which has begun.
    pub(crate) generation: Option<u32>,
}

impl Journal {
    pub(crate) fn is_empty(&self) -> bool {
        self.touched.is_empty() && self.reads.is_empty() && self.generation.is_none()
    }

    /// Whether saving this may queue something, or add or remove a link.
    pub(crate) fn has_arrivals(&self) -> bool {
        use Change::{Called, FileData, Received, Standing, State};
        let mut changes = self.changes.iter().map(|(_, change)| change);
        changes.any(|it| {
            matches!(
                it,
                Received(_) | FileData(..) | Called(_) | Standing(_) | State(..)
            )
        })
    }

    /// Whether a friend has offered a file.
    pub(crate) fn has_offer(&self) -> bool {
        let is_offer =
            |content| matches!(Payload::decode(content), Ok(Some((_, Payload::Offer(_)))));
        (self.changes.iter())
            .any(|(_, it)| matches!(it, Change::Received(content) if is_offer(content)))
    }
}

pub(crate) enum Change {
    /// An outbox entry has been encrypted and cut into fragments.
    Encrypted(OutboxId),
    /// The fragment with this sequence number is new.
    Outgoing(u32, Outgoing),
    /// Outgoing fragments below this number have arrived.
    Acknowledged(u32),
    State(OutboxId, MessageState),
    Incoming(u32, Fragment),
    /// Incoming fragments below this number have become messages.
    Assembled(u32),
    Received(Content),
    /// So many bytes of an outgoing file are pinned or acknowledged.
    FileProgress(OutboxId, u32),
    /// The next bytes of an incoming file, and their offset.
    FileData(Tag, u32, Vec<u8>),
    /// A chunk has come before its offer, or before the bytes that precede it.
    ChunkHeld(FilePosition, Vec<u8>),
    ChunkDropped(FilePosition),
    /// A cell has come to a standing place.
    Called(Vec<u8>),
    Standing(Standing),
    Revoked(Place),
}

/// The time, and the cluster's units for it.
#[derive(Clone, Copy, Default)]
pub(super) struct Clock {
    pub(super) now_ms: u64,
    pub(super) round_ms: u64,
    pub(super) retention_ms: u64,
}

impl Clock {
    /// True also if the clock has been set back, so that nothing waits for years.
    pub(super) fn has_passed(self, since_ms: u64, delay_ms: u64) -> bool {
        self.now_ms
            .checked_sub(since_ms)
            .is_none_or(|elapsed| elapsed >= delay_ms)
    }

    /// False if the clock has been set back, so that no promise ends early.
    pub(super) fn is_past_retention(self, since_ms: u64) -> bool {
        self.now_ms.saturating_sub(since_ms) >= self.retention_ms
    }

    /// Whether something has happened, and less than so many rounds ago.
    pub(super) fn is_within(self, at_ms: Option<u64>, rounds: u64) -> bool {
        at_ms.is_some_and(|at_ms| !self.rounds_have_passed(at_ms, rounds))
    }

    pub(super) fn rounds_have_passed(self, since_ms: u64, rounds: u64) -> bool {
        self.has_passed(since_ms, rounds * self.round_ms)
    }
}

/// What the engine lends to one friend while it acts.
pub(super) struct Context<'a> {
    pub(super) friend: FriendId,
    pub(super) clock: Clock,
    pub(super) rings: &'a mut Rings,
    pub(super) journal: &'a mut Journal,
}

impl Context<'_> {
    pub(super) fn touch(&mut self) {
        self.journal.touched.insert(self.friend);
    }

    pub(super) fn record(&mut self, change: Change) {
        self.touch();
        self.journal.changes.push((self.friend, change));
    }
}
