//! The extra reads that an absence earns. Absence is public, so the schedule shows nothing.

use std::time::Duration;

/// The most extra reads in one request.
pub const CATCH_UP_PER_REQUEST: u32 = 32;

/// The most that an account can have earned.
pub const MAX_CATCH_UP_READS: u32 = 2048;

const ABSENCE_PER_READ: Duration = Duration::from_secs(5 * 60);

/// The reads of an account that had `unspent` ones, and has then been away for `absence`.
pub fn catch_up_reads(unspent: u32, absence: Duration) -> u32 {
    let earned = absence.as_secs() / ABSENCE_PER_READ.as_secs();
    earned
        .saturating_add(unspent.into())
        .min(MAX_CATCH_UP_READS.into()) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_minutes_earn_a_read_up_to_the_limit() {
        let after = |unspent, seconds| catch_up_reads(unspent, Duration::from_secs(seconds));
        assert_eq!([after(0, 299), after(0, 300), after(7, 600)], [0, 1, 9]);
        assert_eq!([after(0, 7 * 86_400), after(9, u64::MAX)], [2016, 2048]);
    }
}
