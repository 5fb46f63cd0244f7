//! Entry, backend and directory as state machines: sealed bytes in, sealed bytes out.
//!
//! The caller owns sockets, threads and the clock. It finishes a handshake, hands over the
//! channel, calls `tick` once per round, and performs the [`Action`]s that result.

mod backend;
mod bits;
mod capacity;
mod directory;
mod entry;
mod watermarks;

use std::time::Duration;

use pingpong_channel::{ChannelError, Versions};
use pingpong_protocol::{Malformed, Parameters, Refusal};

pub use backend::{Backend, BackendStats, Peer};
pub use capacity::Capacity;
pub use directory::{DIRECTORY_TICK, DirectoryCopy, DirectoryStats};
pub use entry::{Entry, EntryStats, Phase, TurnStats};
pub use pingpong_oblivious::{HugePages, Threads};
pub use pingpong_pong::{Merge, Merged};

/// The protocol versions that a node offers in a handshake.
pub const VERSIONS: Versions = Versions {
    min: *pingpong_protocol::VERSIONS.start(),
    max: *pingpong_protocol::VERSIONS.end(),
};

/// Names a connection. The caller numbers them in the order that they open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ConnectionId(pub u64);

/// What the caller must do for a node, in order.
#[derive(Debug)]
pub enum Action {
    /// Send these bytes to a client or a node.
    Send(ConnectionId, Vec<u8>),
    /// Hang up on a client, once what was sent to it has left.
    CloseClient(ConnectionId, Refusal),
    /// Hang up on a node. Whichever side dialled does so again.
    CloseLink(ConnectionId, LinkError),
}

/// Why a link between two nodes is given up. Each cause is public.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    /// A message was changed, dropped or repeated on the way.
    #[error(transparent)]
    Channel(#[from] ChannelError),
    /// The peer speaks something else.
    #[error(transparent)]
    Malformed(#[from] Malformed),
    /// A message does not follow from the one before.
    #[error("the peer spoke out of turn")]
    OutOfTurn,
    /// An answer did not come.
    #[error("the peer did not answer in time")]
    TimedOut,
    /// A copy of the directory has found a leader with a better claim than its own.
    #[error("another copy has a better claim to lead the directory")]
    Superseded,
}

/// A duration and a number of rounds. The longer of the two applies.
#[derive(Clone, Copy)]
struct Timeout(Duration, u64);

impl Timeout {
    /// For a node's answer.
    const NODE: Self = Self(Duration::from_secs(10), 5);

    fn rounds(self, parameters: &Parameters) -> u64 {
        parameters.rounds_in(self.0).max(self.1)
    }
}
