//! What one side of a conversation knows about the other.

use serde::{Deserialize, Serialize};

use super::{Clock, acks::INTERVAL_ROUNDS};

/// A friend who reads a stream of ours writes twice as often as this.
const ANSWERING_ROUNDS: u64 = 2 * INTERVAL_ROUNDS;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Peer {
    pub(super) has_file_lane: bool,
    /// What they were last told of our own file lane.
    pub(super) was_told_of_file_lane: bool,
    /// The cluster has lost our account, and with it what either side had last said.
    pub(super) needs_ping: bool,
    /// When the newest of their pins was made. An older pin is needed by a later message's promise,
    /// so all of them lapse together.
    pub(super) newest_pin_ms: u64,
    /// The retention when we were last online. The ring may have been emptied under it since.
    pub(super) retention_ms: Option<u64>,
    /// Their pins have lapsed. Nothing goes until they are heard from, or the user writes again.
    pub(super) is_resting: bool,
    /// They have several of our file cells still to read.
    #[serde(skip)]
    pub(super) is_behind: bool,
    /// When their mark last rose while we watched.
    #[serde(skip)]
    pub(super) seen_ms: Option<u64>,
}

impl Peer {
    /// Whether they are online, so that a cell can do without a pin.
    pub(super) fn is_answering(&self, clock: Clock) -> bool {
        clock.is_within(self.seen_ms, ANSWERING_ROUNDS)
    }
}
