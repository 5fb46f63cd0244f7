//! The state that all copies of the directory share, and how a record changes it.

use std::cmp::Reverse;

use pingpong_directory::{Directory, DirectoryError, Policy, Sizes, Volume};
use pingpong_protocol::directory::Fate;
use pingpong_replication::directory::{Position, Record, Term};
use rand::{RngExt, rngs::ChaCha20Rng};

/// An entry that has missed more leaders than this makes clients publish again without need.
const TERMS_KEPT: usize = 32;

pub(super) struct Store<V> {
    pub(super) directory: Box<Directory<V>>,
    pub(super) history: History,
}

/// Where the latest terms ended. The last is the present one, so it is never empty.
pub(super) struct History(pub(super) Vec<Position>);

impl History {
    pub(super) fn received(positions: Vec<Position>) -> Option<Self> {
        (1..=TERMS_KEPT)
            .contains(&positions.len())
            .then_some(Self(positions))
    }

    pub(super) fn position(&self) -> Position {
        self.0[self.0.len() - 1]
    }

    /// Whether the state has all that a copy at `position` had, or has already told clients that it has not.
    pub(super) fn covers(&self, position: Position) -> bool {
        (self.0.iter()).any(|end| end.term == position.term && end.records >= position.records)
    }

    fn insert(&mut self, index: usize, term: Term, records: u64) {
        self.0.insert(index, Position { term, records });
        self.0.drain(..self.0.len().saturating_sub(TERMS_KEPT));
    }
}

impl<V: Volume> Store<V> {
    pub(super) fn found(
        sizes: Sizes,
        policy: Policy,
        now: u32,
        volume: V,
        rng: &mut ChaCha20Rng,
    ) -> Result<Self, DirectoryError> {
        let term = Term {
            born: Reverse(now),
            number: 0,
            nonce: rng.random(),
        };
        Ok(Self {
            directory: Box::new(Directory::new(sizes, policy, now, volume, rng)?),
            history: History(vec![Position { term, records: 0 }]),
        })
    }

    /// No copy follows yet, and those that come get the policy with the state.
    pub(super) fn into_next_term(
        mut self,
        policy: Policy,
        rng: &mut ChaCha20Rng,
    ) -> Result<Self, DirectoryError> {
        self.directory.set_policy(policy)?;
        let last = self.history.position().term;
        let term = Term {
            number: last.number.saturating_add(1),
            nonce: rng.random(),
            ..last
        };
        self.history.insert(self.history.0.len(), term, 0);
        Ok(self)
    }

    /// Returns the fate of each ask.
    ///
    /// Leaks: the record, but for what its asks hold.
    pub(super) fn apply(&mut self, record: &Record) -> Result<Vec<Fate>, DirectoryError> {
        let present = self.history.0.len() - 1;
        self.history.0[present].records = self.history.0[present].records.saturating_add(1);
        for &term in &record.lost {
            self.history
                .insert(self.history.0.len() - 1, term, u64::MAX);
        }
        if !record.lost.is_empty() {
            self.directory.refound(record.now);
        }
        for account in &record.removed {
            self.directory.remove(account.to_bytes())?;
        }
        let mut fates = Vec::with_capacity(record.asks.len());
        for ask in &record.asks {
            let account = ask.account.to_bytes();
            self.directory.admit(account)?;
            fates.push(
                match self.directory.serve(account, record.now, &*ask.request) {
                    Ok(reply) => Fate::Served(reply.try_into().expect("a reply has one length")),
                    // The client's doing, and public.
                    Err(DirectoryError::Version(_)) => Fate::Unavailable,
                    Err(error) => return Err(error),
                },
            );
        }
        Ok(fates)
    }
}
