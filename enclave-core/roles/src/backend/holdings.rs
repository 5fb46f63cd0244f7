//! What a backend holds, and how far that goes.

use std::time::Duration;

use pingpong_protocol::{Lanes, Parameters};
use pingpong_replication::Milestone;
use rand::CryptoRng;

use super::{BackendStats, accounts::Accounts, progress::Progress};
use crate::milestones::{FIRST_ROUND, Milestones};

/// Expiry walks every mailbox and is never urgent.
const ROUNDS_BETWEEN_EXPIRIES: u64 = 64;

pub(super) struct Holdings {
    pub(super) parameters: Parameters,
    pub(super) lanes: Lanes,
    pub(super) accounts: Accounts,
    pub(super) progress: Progress,
    pub(super) known: Milestones,
    pub(super) round: u64,
}

impl Holdings {
    pub(super) fn new(parameters: Parameters, memory: u64, rng: &mut impl CryptoRng) -> Self {
        Self {
            lanes: parameters.lanes(),
            accounts: Accounts::new(&parameters, memory, rng),
            progress: Progress::new(&parameters),
            known: Milestones::new(&parameters),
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

    pub(super) fn learn(&mut self, milestones: &[Milestone]) {
        self.known.learn(milestones, self.round);
    }

    pub(super) fn milestones(&self) -> Vec<Milestone> {
        self.known.tell(self.round)
    }

    /// Whether some exchange that counts is missing here.
    pub(super) fn is_behind(&self) -> bool {
        !self.progress.covers(&self.known.positions(self.round))
    }

    pub(super) fn stats(&self) -> BackendStats {
        BackendStats {
            links: self.progress.hears().len(),
            ..self.accounts.stats()
        }
    }
}
