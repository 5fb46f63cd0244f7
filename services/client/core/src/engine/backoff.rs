//! When to send again, with no evidence that a cell was lost.

use serde::{Deserialize, Serialize};

use super::Clock;

/// Time for an answer that may be on its way, before a hint of loss is acted on.
const GRACE_ROUNDS: u64 = 8;

/// Doubles, never gives up, and stays within an eighth of the retention. Kept on disk.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Backoff {
    since_ms: u64,
    doublings: u32,
    hint_ms: Option<u64>,
}

impl Backoff {
    /// Starts over, at the shortest delay.
    pub(super) fn starting(clock: Clock) -> Self {
        Self {
            since_ms: clock.now_ms,
            ..Self::default()
        }
    }

    /// The cell has been stored, so the wait for its answer runs from now.
    pub(super) fn stored(&mut self, clock: Clock) {
        self.since_ms = clock.now_ms;
        self.hint_ms = None;
    }

    /// Something was lost, and perhaps this too: try once soon.
    pub(super) fn fast_retransmit(&mut self, clock: Clock) {
        self.hint_ms.get_or_insert(clock.now_ms);
    }

    /// Whether to send again now. If so, the next wait begins.
    pub(super) fn fire(&mut self, clock: Clock, first_rounds: u64) -> bool {
        let delay = (first_rounds * clock.round_ms)
            .saturating_mul(1 << self.doublings.min(32))
            .min(clock.retention_ms / 8)
            .max(GRACE_ROUNDS * clock.round_ms);
        if clock.has_passed(self.since_ms, delay) {
            self.doublings = self.doublings.saturating_add(1);
        } else if !self
            .hint_ms
            .is_some_and(|at| clock.rounds_have_passed(at, GRACE_ROUNDS))
        {
            return false;
        }
        self.stored(clock);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(second: u64) -> Clock {
        Clock {
            now_ms: second * 1000,
            round_ms: 1000,
            retention_ms: 800_000,
        }
    }

    fn firings(backoff: &mut Backoff, seconds: std::ops::Range<u64>) -> Vec<u64> {
        seconds
            .filter(|&second| backoff.fire(at(second), 16))
            .collect()
    }

    #[test]
    fn the_delay_doubles_up_to_an_eighth_of_the_retention() {
        let mut backoff = Backoff::starting(at(0));
        assert_eq!(firings(&mut backoff, 0..450), [16, 48, 112, 212, 312, 412]);
    }

    #[test]
    fn a_hint_brings_one_early_try_and_does_not_lengthen_the_next_wait() {
        let mut backoff = Backoff::starting(at(0));
        backoff.fast_retransmit(at(1));
        backoff.fast_retransmit(at(5));
        assert_eq!(firings(&mut backoff, 5..40), [9, 25]);
    }

    #[test]
    fn a_clock_that_was_set_back_does_not_stall_it() {
        let mut backoff = Backoff::starting(at(1_000_000));
        assert_eq!(firings(&mut backoff, 0..40), [0, 32]);
    }
}
