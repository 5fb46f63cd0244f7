//! The state that all copies of the directory share, and how a record changes it.

use std::{cmp::Reverse, collections::VecDeque};

use pingpong_directory::{Directory, DirectoryError, Policy, Sizes, Volume};
use pingpong_protocol::directory::Fate;
use pingpong_replication::directory::{Position, Record, Term};
use rand::{RngExt, rngs::ChaCha20Rng};

/// An entry that has missed more leaders than this makes clients publish again without need.
const TERMS_KEPT: usize = 32;
/// Records are kept for so long, so that a copy whose link has broken need not load everything again...
const TAIL_SECONDS: u32 = 120;
/// ...and only while they hold so many asks, which is 7 MB.
const TAIL_ASKS: usize = 8192;

pub(super) struct Store<V> {
    pub(super) directory: Box<Directory<V>>,
    pub(super) history: History,
    /// The latest records, each with the position that it led on from.
    tail: VecDeque<(Position, Record)>,
    tail_asks: usize,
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
        let directory = Directory::new(sizes, policy, now, volume, rng)?;
        Ok(Self::new(
            directory,
            History(vec![Position { term, records: 0 }]),
        ))
    }

    pub(super) fn new(directory: Directory<V>, history: History) -> Self {
        Self {
            directory: Box::new(directory),
            history,
            tail: VecDeque::new(),
            tail_asks: 0,
        }
    }

    /// The records that lead from `position` to the present one, if they are still here.
    pub(super) fn records_since(
        &self,
        position: Position,
    ) -> Option<impl ExactSizeIterator<Item = &Record>> {
        let positions = self.tail.iter().map(|(from, _)| *from);
        let first = positions
            .chain([self.history.position()])
            .position(|from| from == position)?;
        Some(self.tail.range(first..).map(|(_, record)| record))
    }

    /// Returns the fate of each ask.
    ///
    /// Leaks: the record, but for what its asks hold.
    pub(super) fn apply(&mut self, record: Record) -> Result<Vec<Fate>, DirectoryError> {
        let (from, now) = (self.history.position(), record.now);
        self.take_step(&record)?;
        let fates = self.serve(&record)?;
        self.tail_asks += record.asks.len();
        self.tail.push_back((from, record));
        while let Some((_, oldest)) = self.tail.front()
            && (self.tail_asks > TAIL_ASKS
                || self.tail.len() > TAIL_ASKS
                || oldest.now.abs_diff(now) > TAIL_SECONDS)
        {
            self.tail_asks -= oldest.asks.len();
            self.tail.pop_front();
        }
        Ok(fates)
    }

    fn take_step(&mut self, record: &Record) -> Result<(), DirectoryError> {
        if let Some((term, policy)) = &record.start {
            self.directory.set_policy(Policy::decode(policy)?)?;
            self.history.insert(self.history.0.len(), *term, 0);
        }
        let present = self.history.0.len() - 1;
        self.history.0[present].records = self.history.0[present].records.saturating_add(1);
        for &term in &record.lost {
            self.history
                .insert(self.history.0.len() - 1, term, u64::MAX);
        }
        if !record.lost.is_empty() {
            self.directory.refound(record.now);
        }
        (record.removed.iter()).try_for_each(|account| self.directory.remove(account.to_bytes()))
    }

    fn serve(&mut self, record: &Record) -> Result<Vec<Fate>, DirectoryError> {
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
