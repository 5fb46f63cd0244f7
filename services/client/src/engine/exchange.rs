//! What passes between the engine, which may be slow, and the line, which must not wait for it.

use std::collections::BTreeMap;

use pingpong_protocol::{
    CATCH_UP_PER_REQUEST, Lane, Lanes, Notification, Open, Parameters, PerLane, Place, Read, Write,
};

use super::{Bookmark, FilePosition, FriendId, Placement, slots::Sealed};
use crate::Attested;

/// Work for the next frames. All of it is on disk already.
#[derive(Default)]
pub struct Supply {
    pub(crate) counter: u32,
    /// The newest session whose welcome the engine has acted on.
    pub(crate) session: u64,
    pub(crate) opening: Option<Opening>,
    pub(crate) writes: Vec<StagedWrite>,
    pub(crate) reads: Vec<StagedRead>,
    /// To ride with a dummy write.
    pub(crate) reminders: Vec<(WriteTicket, Notification)>,
    /// Positions that may be written again.
    pub(crate) released: Vec<(Lane, u32)>,
}

impl Supply {
    /// How many real writes and real reads it holds.
    pub fn len(&self) -> usize {
        self.writes.len() + self.reads.len()
    }

    /// How many real reads it holds.
    pub fn read_count(&self) -> usize {
        self.reads.len()
    }

    /// Whether it holds no real write or read.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// A real write that waits for a position.
pub(crate) struct StagedWrite {
    pub(crate) ticket: WriteTicket,
    pub(crate) write: Write,
    pub(crate) notification: Notification,
    /// It lets a position pass that cannot be pinned, if one that can is close behind.
    pub(crate) wants_pin: bool,
}

impl StagedWrite {
    pub(super) fn new(
        friend: FriendId,
        lane: Lane,
        cargo: Cargo,
        sealed: Sealed,
        wants_pin: bool,
    ) -> Self {
        Self {
            ticket: WriteTicket {
                friend,
                lane,
                slot: sealed.notification.slot,
                cargo,
            },
            write: sealed.write,
            notification: sealed.notification,
            wants_pin,
        }
    }
}

/// A real read that waits for its number to come up.
pub(crate) struct StagedRead {
    pub(crate) lane: Lane,
    pub(crate) number: u64,
    /// One above the number of the real read before it.
    pub(crate) follows: u64,
    pub(crate) read: Read,
}

/// What the next session starts with.
#[derive(Clone)]
pub struct Opening {
    /// It asks for the file lane only if the cluster has one.
    pub(crate) open: Open,
    pub(crate) sign_up_token: Option<String>,
    /// Places that may be given out again once this upload has been taken.
    pub(crate) revoked: Vec<Place>,
}

/// What a new line takes over from the runs before it.
pub struct Start {
    pub(crate) opening: Opening,
    pub(crate) claims: Claims,
    /// The positions that it starts out holding.
    pub(crate) pinned: Vec<(Lane, u32)>,
    /// For the text lane and the file lane.
    pub(crate) reads: [PastReads; 2],
}

/// What a home knows of the claims to its account.
#[derive(Default)]
pub(crate) struct Claims {
    /// That of the last which is known to have succeeded.
    pub(crate) generation: u32,
    pub(crate) run: u32,
    /// One of these may have succeeded with a later generation, and died before it could save that.
    pub(crate) earlier_runs: Vec<u32>,
}

/// A run's dummy reads follow from this.
pub(crate) type ReadSeed = [u8; 32];

/// What the disk has of one lane's reads.
#[derive(Default)]
pub(crate) struct PastReads {
    pub(crate) seed: ReadSeed,
    /// Packed.
    pub(crate) bookmark: u64,
    /// Those that do not follow from the seed, by number, and whether each awaits its result.
    pub(crate) reads: BTreeMap<u64, (Read, bool)>,
}

/// How a line has taken up one lane's reads.
pub struct Resumed {
    pub(crate) seed: ReadSeed,
    /// The last run's.
    pub(crate) bookmark: Bookmark,
    pub(crate) repeats: BTreeMap<u64, Read>,
}

/// Where one lane's reads stand.
#[derive(Clone, Copy, Default)]
pub struct ReadProgress {
    pub(crate) bookmark: Bookmark,
    /// How many go again before any new one.
    pub(crate) repeats: u64,
    /// In each frame, beside those that catch up.
    pub(crate) per_frame: u32,
    /// The catch-up reads that are in no frame yet.
    pub(crate) catch_up: u32,
}

impl ReadProgress {
    /// The first number that the next `frames` frames leave unused. Repeats take none.
    pub(crate) fn after(&self, frames: u32) -> u64 {
        let reads = frames * self.per_frame + self.catch_up.min(frames * CATCH_UP_PER_REQUEST);
        self.bookmark.next + u64::from(reads).saturating_sub(self.repeats)
    }
}

impl From<Open> for Start {
    /// For an account with no past.
    fn from(open: Open) -> Self {
        Self {
            opening: Opening {
                open,
                sign_up_token: None,
                revoked: Vec::new(),
            },
            claims: Claims::default(),
            pinned: Vec::new(),
            reads: Default::default(),
        }
    }
}

/// What has happened on the line.
pub enum Report {
    /// An entry has been verified, and asked for a session.
    Attested(Attested),
    /// The line's first session with this lane is about to begin.
    Resumed(Lane, Resumed),
    /// A session has begun.
    Opened {
        /// Counts the line's sessions, from 1.
        session: u64,
        /// That of its claim, which the mailbox has taken.
        generation: u32,
        /// From the entry's quote.
        parameters: Parameters,
        /// The session's lanes, and how their rings stand.
        rings: RingState,
        /// How their reads stand.
        reads: PerLane<ReadProgress>,
        /// The highest slot announced at each place.
        slots: PerLane<Vec<u32>>,
        /// The extra reads that the account's absence has earned.
        catch_up_reads: u32,
        /// Places whose revocation the mailbox now has.
        revoked: Vec<Place>,
    },
    /// A frame has taken the oldest supplies.
    Taken(PerLane<Taken>),
    /// A write was stored, and the line now holds its position. Or it is not known to be.
    Written(WriteTicket, Option<Placement>),
    /// The notification of a stored write, or a reminder, has reached a mailbox or found none.
    Notified(WriteTicket, bool),
    /// The real read with this number has found this cell, which is zeros for a miss.
    Read(Lane, u64, Vec<u8>),
    /// A round was served.
    Served {
        /// The places that have a new highest slot.
        announced: PerLane<Vec<(u16, u32)>>,
        /// The extra reads that have had no answer yet.
        catch_up_reads: u32,
    },
    /// A backend has failed, and may have taken cells with it.
    Setback,
    /// The session is over.
    Closed,
    /// The line has ended, and the next run repeats this lane's reads from the bookmark's start.
    Stopped(Lane, Bookmark),
}

/// What a welcome says of the account's rings.
pub struct RingState {
    pub(crate) lanes: Lanes,
    /// Where the first write goes.
    pub(crate) positions: PerLane<u32>,
    /// The highest counter that each ring has seen.
    pub(crate) counters: PerLane<u32>,
}

impl RingState {
    /// Whether the cluster knows nothing of the account's past.
    pub(super) fn is_new(&self) -> bool {
        self.counters.text == 0
    }

    /// Whether a write in `lane`, stored at `placement` or still on its way, is of no more use.
    pub(super) fn has_lost(&self, lane: Lane, placement: Option<Placement>) -> bool {
        let Some(sizes) = self.lanes.get(lane) else {
            return true;
        };
        placement
            .is_some_and(|it| it.counter > self.counters[lane] || it.position >= sizes.ring_cells)
    }
}

/// What one frame took in one lane.
#[derive(Clone, Copy)]
pub struct Taken {
    /// How many real writes.
    pub(crate) writes: usize,
    pub(crate) reads: ReadProgress,
    /// Where the next frame writes.
    pub(crate) next_position: u32,
}

/// Names a write until its result is known.
#[derive(Clone, Copy)]
pub struct WriteTicket {
    pub(crate) lane: Lane,
    pub(super) friend: FriendId,
    pub(super) slot: u32,
    pub(super) cargo: Cargo,
}

#[derive(Clone, Copy)]
pub(super) enum Cargo {
    Hello,
    Refusal,
    Ack {
        is_ping: bool,
        wants_spare: bool,
    },
    /// From this sequence number on.
    Pieces(u32),
    Chunk(FilePosition),
    /// Only a notification, beside a dummy write.
    Reminder,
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
    Door,
    Conversation,
}
