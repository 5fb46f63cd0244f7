//! A backend's copy of its shard: the accounts, and which exchanges have been applied to them.

use std::time::Duration;

use pingpong_protocol::{Lanes, Parameters};
use pingpong_replication::Watermark;
use rand::CryptoRng;

use super::{BackendStats, accounts::Accounts, progress::Progress};
use crate::watermarks::{FIRST_ROUND, Watermarks};

/// Expiry walks every mailbox and is never urgent.
const ROUNDS_BETWEEN_EXPIRIES: u64 = 64;

pub(super) struct ShardState {
    pub(super) parameters: Parameters,
    pub(super) lanes: Lanes,
    pub(super) accounts: Accounts,
    pub(super) progress: Progress,
    pub(super) known: Watermarks,
    pub(super) round: u64,
}

impl ShardState {
    pub(super) fn new(parameters: Parameters, memory: u64, rng: &mut impl CryptoRng) -> Self {
        Self {
            lanes: parameters.lanes(),
            accounts: Accounts::new(&parameters, memory, rng),
            progress: Progress::new(&parameters),
            known: Watermarks::new(&parameters),
            round: FIRST_ROUND,
            parameters,
        }
    }

    pub(super) fn tick(&mut self) {
        self.round += 1;
        self.progress.forget_old(self.round);
        if self.round.is_multiple_of(ROUNDS_BETWEEN_EXPIRIES) {
            (self.accounts).expire(self.parameters.retention(), self.now());
            self.known.forget_old(self.round);
        }
    }

    /// The time by this backend's own ticks.
    pub(super) fn now(&self) -> Duration {
        self.parameters.duration_of(self.round)
    }

    pub(super) fn learn(&mut self, watermarks: &[Watermark]) {
        self.known.learn(watermarks, self.round);
    }

    pub(super) fn watermarks(&self) -> Vec<Watermark> {
        self.known.tell(self.round)
    }

    /// Whether some committed exchange has not been applied here.
    pub(super) fn is_behind(&self) -> bool {
        !self.progress.covers(&self.known.versions(self.round))
    }

    pub(super) fn stats(&self) -> BackendStats {
        BackendStats {
            links: self.progress.entries().len(),
            ..self.accounts.stats()
        }
    }
}
