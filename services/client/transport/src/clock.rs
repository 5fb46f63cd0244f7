//! This machine's time. The engine and the line never read it: it is handed to them.

use std::time::{Duration, SystemTime};

/// Zero if the clock is set before 1970.
pub fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
