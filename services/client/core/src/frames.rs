//! The seam between the client and the server's mode.
//!
//! The [`Client`](crate::Client) may be slow, and a [`FrameScheduler`] must never wait for it. So they
//! pass each other messages: a [`Transmit`] with the next real reads and writes one way, and
//! [`FrameEvent`]s the other. The events are also how the client learns what there is to read.

#![allow(
    missing_docs,
    reason = "a field has a comment unless its name says it all"
)]

mod bookmark;
mod placement;
mod writes;

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use pingpong_protocol::{
    CATCH_UP_PER_REQUEST, Lane, Lanes, Malformed, Notification, Open, Parameters, PerLane, Place,
    Read, Refusal, Token, Write,
};

pub use self::{bookmark::Bookmark, placement::Placement};
pub(crate) use self::{
    placement::{WAIT_FRAMES, is_pinnable},
    writes::WriteQueue,
};
pub use crate::{hello_keys::HelloKeys, keys::HelloSecret};
use crate::{keys::ReadSeed, records::FriendId, status::Attested};

/// A file's number in the high half, and an offset into it in the low half.
pub(crate) type FilePosition = u64;

/// Makes one frame each round, whatever there is to say, for one mode of the server.
///
/// Whether it has a frame, and how long that is, must depend only on what the network has seen. It
/// outlives sessions. Its frames are plaintext, for a channel to a server that has been verified.
pub trait FrameScheduler: Send + Sync {
    /// Takes work for the next frames.
    fn transmit(&mut self, transmit: Transmit);

    /// Starts a session with a server that has proved these parameters, and returns its first frame.
    fn open(&mut self, parameters: Parameters, attested: Option<Attested>) -> Vec<u8>;

    /// The length of a round, once the server has welcomed us.
    fn round(&self) -> Option<Duration>;

    /// This round's frame. `None` before the welcome, and while the server is too far behind.
    fn frame(&mut self) -> Option<Vec<u8>>;

    /// How many frames wait for their reply.
    fn unanswered(&self) -> usize;

    /// Takes a frame from the server. After an error, [`Self::close`] the session.
    fn receive(&mut self, frame: &[u8]) -> Result<(), SessionError>;

    /// Ends the session, if there is one.
    fn close(&mut self);

    /// What the client has not been told yet.
    fn take_events(&mut self) -> Vec<FrameEvent>;

    /// Ends for good. The last events include the reads that the next run must repeat.
    fn finish(self: Box<Self>) -> Vec<FrameEvent>;
}

/// Why a session cannot go on. None depends on what the session carried.
#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    PirRefused(#[from] pingpong_pir_core::Refusal),
    /// The next session tells whether that one is another copy's, or of a run that has ended.
    #[error("another session has the account")]
    Superseded,
    #[error("the account has been online from a newer copy")]
    OldCopy,
}

/// Work for the next frames. All of it is on disk already.
#[derive(Default)]
pub struct Transmit {
    pub counter: u32,
    /// The newest session whose welcome the engine has acted on.
    pub session: u64,
    pub opening: Option<Opening>,
    pub writes: Vec<StagedWrite>,
    pub reads: Vec<StagedRead>,
    /// To ride with a dummy write.
    pub renotifications: Vec<Renotification>,
    /// Positions that may be written again.
    pub released: Vec<(Lane, u32)>,
    /// Takes the place of any that waits. Give the next only once this one's event has come.
    pub directory: Option<StagedAsk>,
}

/// A real request to the directory, which waits for a turn.
pub struct StagedAsk {
    /// Names it in its [`DirectoryEvent`].
    pub ticket: u64,
    /// Exactly [`pingpong_protocol::directory::ASK_BYTES`] long.
    pub request: Vec<u8>,
}

/// What has become of a turn with the directory. A dummy has no ticket.
#[derive(Debug, PartialEq, Eq)]
pub enum DirectoryEvent {
    /// Whether the session that has just begun has a directory.
    Offered(bool),
    Answered {
        ticket: Option<u64>,
        reply: Vec<u8>,
    },
    /// No answer will come. The request may have been served.
    Unavailable {
        ticket: Option<u64>,
    },
    /// The directory has no room for this account.
    Full {
        ticket: Option<u64>,
    },
}

impl Transmit {
    /// How many real writes and real reads it holds.
    pub fn len(&self) -> usize {
        self.writes.len() + self.reads.len()
    }

    /// Whether it holds no real write or read.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// A real write that waits for a position.
pub struct StagedWrite {
    pub ticket: WriteTicket,
    pub write: Write,
    pub notification: Notification,
    /// It lets a position pass that cannot be pinned, if one that can is close behind.
    pub wants_pin: bool,
    /// Only a hello has one.
    pub hello_secret: Option<HelloSecret>,
}

/// Announces a slot again.
pub struct Renotification {
    pub ticket: WriteTicket,
    pub notification: Notification,
    /// Only a hello's has one.
    pub hello_secret: Option<HelloSecret>,
}

/// A real read that waits for its number to come up.
pub struct StagedRead {
    pub lane: Lane,
    pub number: u64,
    /// One above the number of the real read before it.
    pub follows: u64,
    /// Where in the mailbox it was announced.
    pub place: u16,
    pub slot: u32,
    pub read: Read,
}

/// What the next session starts with.
#[derive(Clone)]
pub struct Opening {
    /// It asks for the file lane only if the cluster has one.
    pub open: Open,
    pub sign_up_token: Option<String>,
    /// Places that may be given out again once this upload has been taken.
    pub revoked: Vec<Place>,
}

/// What a new frame scheduler takes over from the runs before it.
pub struct Start {
    pub opening: Opening,
    pub claims: Claims,
    pub hello_keys: HelloKeys,
    /// The positions that it starts out holding.
    pub pinned: Vec<(Lane, u32)>,
    /// What those of the text lane should hold.
    pub pinned_cells: Vec<PinnedCell>,
    /// For the text lane and the file lane.
    pub reads: [PastReads; 2],
}

/// A cell that an earlier run has left in the ring.
pub struct PinnedCell {
    pub position: u32,
    /// Its recipient's.
    pub token: Token,
    /// `None` for a hello, which is the same in every slot.
    pub slot: Option<u32>,
    pub hello_secret: Option<HelloSecret>,
}

/// What a home knows of the claims to its account.
#[derive(Default)]
pub struct Claims {
    /// The generation of the last claim that is known to have succeeded.
    pub generation: u32,
    pub run: u32,
    /// One of these may have succeeded with a later generation, and died before it could save that.
    pub earlier_runs: Vec<u32>,
}

/// What the disk has of one lane's reads.
#[derive(Default)]
pub struct PastReads {
    pub seed: ReadSeed,
    /// As a mailbox keeps it.
    pub bookmark: u64,
    /// Those that do not follow from the seed, by number, and whether each awaits its result.
    pub reads: BTreeMap<u64, (Read, bool)>,
}

/// How a frame scheduler has taken up one lane's reads.
pub struct Resumed {
    pub seed: ReadSeed,
    /// The last run's.
    pub bookmark: Bookmark,
    pub repeats: BTreeMap<u64, Read>,
}

/// Where one lane's reads stand.
#[derive(Clone, Copy, Default)]
pub struct ReadProgress {
    pub bookmark: Bookmark,
    /// How many go again before any new one.
    pub repeats: u64,
    /// In each frame, beside those that catch up.
    pub per_frame: u32,
    /// The catch-up reads that are in no frame yet.
    pub catch_up: u32,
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
            hello_keys: HelloKeys::default(),
            pinned: Vec::new(),
            pinned_cells: Vec::new(),
            reads: Default::default(),
        }
    }
}

/// What the frame scheduler tells the client.
#[expect(clippy::large_enum_variant, reason = "a round has only a few")]
pub enum FrameEvent {
    /// An entry has been verified, and asked for a session.
    Attested(Attested),
    /// The frame scheduler's first session with this lane is about to begin.
    Resumed(Lane, Resumed),
    /// A session has begun.
    Opened {
        /// Counts the frame scheduler's sessions, from 1.
        session: u64,
        /// That of its claim, which the mailbox has taken.
        generation: u32,
        /// As the server has stated them.
        parameters: Parameters,
        /// The session's lanes, and how their rings stand.
        rings: RingState,
        /// What a day of it sends and receives.
        bytes_per_day: u64,
        /// How their reads stand.
        reads: PerLane<ReadProgress>,
        /// The highest slot announced at each place.
        slots: PerLane<Vec<u32>>,
        /// The extra reads that the account's absence has earned.
        catch_up_reads: u32,
        /// Whether being up to date also takes reading all that `slots` announces. It must not where
        /// the server could hold back one sender's cells, and see who then never is.
        awaits_backlog: bool,
        /// Places whose revocation the mailbox now has.
        revoked: Vec<Place>,
    },
    /// A frame has taken the oldest staged writes and reads.
    Taken(PerLane<Taken>),
    /// A write was stored, and the frame scheduler now holds its position. Or it is not known to be.
    Written(WriteTicket, Option<Placement>),
    /// The notification of a stored write, or a repeated notification, has reached a mailbox or found none.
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
    RoundFailed,
    /// The cluster has grown or shrunk, and a day of the session now sends and receives so many bytes.
    Traffic(u64),
    /// News of the directory.
    Directory(DirectoryEvent),
    /// The session is over.
    Closed,
    /// The frame scheduler has ended, and the next run repeats this lane's reads from the bookmark's start.
    Stopped(Lane, Bookmark),
}

/// What a welcome says of the account's rings.
pub struct RingState {
    pub lanes: Lanes,
    /// Where the first write goes.
    pub positions: PerLane<u32>,
    /// The highest counter that each ring has seen.
    pub counters: PerLane<u32>,
    /// Pinned positions of the text lane that are known to hold something else.
    pub lost: BTreeSet<u32>,
}

impl RingState {
    /// Whether the cluster knows nothing of the account's past.
    pub(crate) fn is_new(&self) -> bool {
        self.counters.text == 0
    }

    /// Whether a write in `lane`, stored at `placement` or still on its way, is of no more use.
    pub(crate) fn has_lost(&self, lane: Lane, placement: Option<Placement>) -> bool {
        let Some(sizes) = self.lanes.get(lane) else {
            return true;
        };
        placement.is_some_and(|it| {
            it.counter > self.counters[lane]
                || it.position >= sizes.ring_cells
                || (lane == Lane::Text && self.lost.contains(&it.position))
        })
    }
}

/// What one frame took in one lane.
#[derive(Clone, Copy)]
pub struct Taken {
    /// How many real writes.
    pub writes: usize,
    pub reads: ReadProgress,
    /// Where the next frame writes.
    pub next_position: u32,
}

/// Names a write until its result is known.
#[derive(Clone, Copy)]
pub struct WriteTicket {
    pub lane: Lane,
    pub(crate) friend: FriendId,
    pub(crate) slot: u32,
    pub(crate) kind: WriteKind,
}

#[derive(Clone, Copy)]
pub(crate) enum WriteKind {
    Hello,
    Refusal,
    Ack {
        is_ping: bool,
        wants_spare: bool,
    },
    /// From this sequence number on.
    Fragments(u32),
    Chunk(FilePosition),
    /// Only a notification, beside a dummy write.
    RepeatedNotification,
}
