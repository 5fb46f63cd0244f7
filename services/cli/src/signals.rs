//! How a long-running command is told to stop.

use std::{fs, future::pending};

use tokio::signal::unix::{SignalKind, signal};

/// Completes on Ctrl-C, SIGTERM or SIGHUP. Until it is first polled, those end the process at once.
pub(crate) async fn stop_requested() {
    let received = async |kind| match signal(kind) {
        Ok(mut signals) => drop(signals.recv().await),
        // The signal keeps its default action, which also stops the program.
        Err(_) => pending().await,
    };
    tokio::select! {
        () = received(SignalKind::interrupt()) => {}
        () = received(SignalKind::terminate()) => {}
        // A handler would undo `nohup`.
        () = received(SignalKind::hangup()), if !is_ignored(SignalKind::hangup()) => {}
    }
}

/// Asks `/proc`, since `sigaction` needs unsafe code.
fn is_ignored(kind: SignalKind) -> bool {
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u128::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (kind.as_raw_value() - 1) & 1 == 1)
}
