//! How a client is doing, in a form that other processes can read.

use pingpong_protocol::{Parameters, PerLane};
use serde::{Deserialize, Serialize};

/// An account's link to its cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Status {
    /// Whether messages flow.
    pub connection: Connection,
    /// In words, how the running client connects, or else how one started from here would.
    #[serde(default)]
    pub route: String,
    /// The current session, or else the latest.
    pub session: Option<Session>,
}

/// Whether an account is online.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", content = "cause", rename_all = "snake_case")]
pub enum Connection {
    /// No process is keeping it online.
    #[default]
    Stopped,
    /// One has just started to.
    Connecting,
    /// It has a session with a server that the profile admits.
    Online,
    /// It has none, for this reason, and is trying again.
    Offline(String),
    /// It has failed for this reason, and sends only cover traffic. After a full disk it goes on
    /// once there is room; after anything else it has to be stopped.
    Halted(String),
}

/// What a server proved, and what it allows.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Session {
    /// The entry's enclave. `None` in PIR mode, which has none.
    pub attested: Option<Attested>,
    /// The length of a round, in milliseconds.
    pub round_ms: u32,
    /// Writes in the text lane of a frame.
    pub writes: u32,
    /// Reads in the text lane of a frame.
    pub reads: u32,
    /// How long what is `sent` waits with its sender gone, in seconds.
    pub retention_secs: u32,
    /// The ring of the text lane.
    pub ring: RingStatus,
    /// The ring of the file lane, if the session has that lane.
    pub file_ring: Option<RingStatus>,
    /// The extra reads that an absence has earned and that are not spent yet.
    pub catch_up_reads: u32,
    /// From a welcome that grants such reads until [`Event::UpToDate`](crate::Event::UpToDate).
    pub is_catching_up: bool,
    /// What a day of this session sends and receives, before TLS and TCP. In PIR mode, if every
    /// account is online.
    pub bytes_per_day: u64,
}

/// How full one of the account's rings is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RingStatus {
    /// Its positions.
    pub cells: u32,
    /// The size of a cell.
    pub cell_bytes: u32,
    /// The cells that wait there for friends.
    pub pinned: u32,
    /// The most that can.
    pub pin_limit: u32,
}

impl Session {
    pub(crate) fn new(
        attested: Option<Attested>,
        parameters: &Parameters,
        rings: PerLane<RingStatus>,
        bytes_per_day: u64,
        catch_up_reads: u32,
    ) -> Self {
        Self {
            attested,
            round_ms: parameters.round_ms,
            writes: parameters.writes,
            reads: parameters.reads,
            retention_secs: parameters.retention_secs,
            ring: rings.text,
            file_ring: rings.files,
            catch_up_reads,
            is_catching_up: catch_up_reads > 0,
            bytes_per_day,
        }
    }
}

/// An enclave whose quote the profile admitted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attested {
    /// If so, whoever runs the cluster can see who talks to whom.
    pub simulated: bool,
    /// The hash of its code, in hex.
    pub mr_enclave: String,
    /// The hash of the key that signed it, in hex.
    pub mr_signer: String,
    /// Its security version.
    pub svn: u16,
    /// Intel's verdict on its processor, such as `UpToDate`.
    pub tcb_status: String,
}
