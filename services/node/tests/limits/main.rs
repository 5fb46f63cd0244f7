//! Real nodes at their limits, with no more addresses than an enclave has.
//!
//! The enclave has 256 MiB, unless `PINGPONG_TEST_ENCLAVE_MIB` gives another size.
#![cfg(all(target_os = "linux", feature = "simulated"))]

mod backend;
mod entry;
mod files;
mod node;
mod peers;

use std::time::Duration;

use anyhow::{Result, ensure};
use pingpong_protocol::Parameters;
use tokio::time::{Instant, sleep};

/// Only a failure takes this long, even on a machine that is busy.
const TIMEOUT: Duration = Duration::from_secs(240);

fn default_cells() -> Parameters {
    Parameters {
        round_ms: 10,
        ..Parameters::new("test")
    }
}

fn no_files() -> Parameters {
    Parameters {
        files: None,
        ..default_cells()
    }
}

fn large_cells() -> Parameters {
    Parameters {
        cell_bytes: 4096,
        writes: 8,
        reads: 8,
        ..default_cells()
    }
}

fn large_mailboxes() -> Parameters {
    Parameters {
        friends: 4096,
        ring_cells: 64,
        ..no_files()
    }
}

/// Waits until `condition` holds. `what` completes "waiting for ...".
async fn wait_for(what: &str, mut condition: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    let deadline = Instant::now() + TIMEOUT;
    while !condition().await? {
        ensure!(Instant::now() < deadline, "gave up waiting for {what}");
        sleep(Duration::from_millis(20)).await;
    }
    Ok(())
}
