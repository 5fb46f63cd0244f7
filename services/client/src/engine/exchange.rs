//! What passes between the engine, which may be slow, and the line, which must not wait for it.

use pingpong_protocol::{
    CellKey, Lane, Lanes, MailboxId, Notification, Open, Parameters, PerLane, Place, Read, Write,
};
use serde::{Deserialize, Serialize};

use super::{FilePosition, FriendId, Placement, slots::Sealed};
use crate::Attested;

/// Work for the next frames. All of it is on disk already.
#[derive(Default)]
pub struct Supply {
    pub(crate) counter: u32,
    /// The newest session whose welcome the engine has acted on.
    pub(crate) session: u64,
    pub(crate) opening: Option<Opening>,
    pub(crate) writes: Vec<StagedWrite>,
    pub(crate) reads: Vec<(ReadTicket, Read)>,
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

/// What the next session starts with.
#[derive(Clone)]
pub struct Opening {
    /// It asks for the file lane only if the cluster has one.
    pub(crate) open: Open,
    pub(crate) sign_up_token: Option<String>,
    pub(crate) counter: u32,
    /// Places that may be given out again once this upload has been taken.
    pub(crate) revoked: Vec<Place>,
    /// The positions that a new line starts out holding.
    pub(crate) pinned: Vec<(Lane, u32)>,
    /// The reads that a new line starts with.
    pub(crate) repeats: Vec<Repeat>,
}

impl From<Open> for Opening {
    /// For an account with no past.
    fn from(open: Open) -> Self {
        Self {
            open,
            sign_up_token: None,
            counter: 0,
            revoked: Vec::new(),
            pinned: Vec::new(),
            repeats: Vec::new(),
        }
    }
}

/// What has happened on the line.
pub enum Report {
    /// An entry has been verified, and asked for a session.
    Attested(Attested),
    /// A session has begun.
    Opened {
        /// Counts the line's sessions, from 1.
        session: u64,
        /// From the entry's quote.
        parameters: Parameters,
        /// The session's lanes, and how their rings stand.
        rings: RingState,
        /// The highest slot announced at each place.
        slots: PerLane<Vec<u32>>,
        /// The extra reads that the account's absence has earned.
        catch_up_reads: u32,
        /// Places whose revocation the mailbox now has.
        revoked: Vec<Place>,
    },
    /// A frame has taken the oldest supplies.
    Taken {
        /// What it took in each lane.
        lanes: PerLane<Taken>,
        /// The extra reads that are left for later frames.
        catch_up_reads: u32,
    },
    /// A write was stored, and the line now holds its position. Or it is not known to be.
    Written(WriteTicket, Option<Placement>),
    /// The notification of a stored write, or a reminder, has reached a mailbox or found none.
    Notified(WriteTicket, bool),
    /// A read has found this cell, which is zeros for a miss.
    Read(ReadTicket, Vec<u8>),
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
    /// The line has ended, and these reads never had their reply.
    Unanswered(Vec<Repeat>),
}

/// A read that the next run repeats. Dummies are kept too, or the repeat would show which were real.
#[derive(Clone, Serialize, Deserialize)]
pub struct Repeat {
    is_file: bool,
    #[serde(with = "hex")]
    key: CellKey,
    owner: Option<MailboxId>,
    /// `None` for a dummy.
    slot: Option<(FriendId, Source, u32)>,
}

impl Repeat {
    pub(crate) fn new(lane: Lane, ticket: Option<ReadTicket>, read: Read) -> Self {
        Self {
            is_file: lane == Lane::Files,
            key: read.key,
            owner: read.owner,
            slot: ticket.map(|it| (it.friend, it.source, it.slot)),
        }
    }

    pub(crate) fn lane(&self) -> Lane {
        if self.is_file {
            Lane::Files
        } else {
            Lane::Text
        }
    }

    pub(crate) fn ticket(&self) -> Option<ReadTicket> {
        self.slot.map(|(friend, source, slot)| ReadTicket {
            lane: self.lane(),
            friend,
            source,
            slot,
        })
    }

    pub(crate) fn read(&self) -> Read {
        Read {
            key: self.key,
            owner: self.owner,
        }
    }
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
    /// How many real reads.
    pub(crate) reads: usize,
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
pub struct ReadTicket {
    pub(crate) lane: Lane,
    pub(super) friend: FriendId,
    pub(super) source: Source,
    pub(super) slot: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Source {
    Door,
    Conversation,
}
