//! Positions in a ring.

use pingpong_protocol::Lane;
use serde::{Deserialize, Serialize};

/// How many frames a write may wait for a position that suits it.
pub(crate) const WAIT_FRAMES: u32 = 3;

/// Every fourth position of the text lane is never pinned, so there is always one to write to.
pub(crate) fn is_pinnable(lane: Lane, position: u32) -> bool {
    lane == Lane::Files || position % 4 != 3
}

/// Where a write was stored.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Placement {
    /// In the ring.
    pub position: u32,
    /// Its frame's. A ring that has seen no counter as high has lost the write.
    pub counter: u32,
}

impl Placement {
    pub(crate) fn is_pinnable(self, lane: Lane) -> bool {
        is_pinnable(lane, self.position)
    }
}
