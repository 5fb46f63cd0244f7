//! Drives the `pingpong` binary as a user would: commands, files and signals, on loopback.

mod cluster;
mod daemon;
mod user;
mod wiretap;

use std::{
    thread,
    time::{Duration, Instant},
};

pub use cluster::{Cluster, Node};
pub use daemon::Daemon;
pub use user::{Entry, FileEntry, User};
pub use wiretap::{Packet, Wiretap, frame_sizes};

/// Only a failure takes this long, even on a machine that is busy.
const TIMEOUT: Duration = Duration::from_secs(240);
const POLL: Duration = Duration::from_millis(40);

/// Bytes in which a piece that is lost, doubled or out of place shows.
pub fn noise(length: usize) -> Vec<u8> {
    let word = |at: u64| at.wrapping_mul(0x9e37_79b9_7f4a_7c15).to_le_bytes();
    (1..).flat_map(word).take(length).collect()
}

/// Waits until `condition` holds. `what` completes "waiting for ...".
pub fn wait_for(
    what: &str,
    mut condition: impl FnMut() -> anyhow::Result<bool>,
) -> anyhow::Result<()> {
    let deadline = Instant::now() + TIMEOUT;
    while !condition()? {
        anyhow::ensure!(Instant::now() < deadline, "gave up waiting for {what}");
        thread::sleep(POLL);
    }
    Ok(())
}
