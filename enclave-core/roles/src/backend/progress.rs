//! Which of each entry's exchanges this copy has, and which entries it hears.

use std::collections::BTreeMap;

use pingpong_protocol::Parameters;
use pingpong_replication::{EntryId, Positions, Stamp};

use crate::{ConnectionId, Patience, milestones::HORIZON};

pub(super) struct Progress {
    held: BTreeMap<EntryId, Held>,
    heard: BTreeMap<EntryId, Heard>,
    /// Counts the batches heard, from all entries.
    batches: u64,
    /// The highest epoch that any entry follows.
    pub(super) newest_epoch: u64,
    silence: u64,
    memory: u64,
}

#[derive(Default)]
struct Held {
    /// Every exchange that counts is here, up to this one.
    through: u64,
    /// So is every one after the first number, up to the second.
    after_gap: Option<(u64, u64)>,
    round: u64,
}

struct Heard {
    link: ConnectionId,
    batch: u64,
    round: u64,
}

/// A point among the batches that have come.
#[derive(Clone, Copy)]
pub(super) struct Bookmark(u64);

impl Progress {
    pub(super) fn new(parameters: &Parameters) -> Self {
        Self {
            held: BTreeMap::new(),
            heard: BTreeMap::new(),
            batches: 0,
            newest_epoch: 0,
            silence: Patience::NODE.rounds(parameters),
            memory: parameters.rounds_in(2 * HORIZON),
        }
    }

    /// Notes that a batch is applied here.
    pub(super) fn record(&mut self, stamp: &Stamp, round: u64) {
        let own = stamp.milestones.iter().find(|m| m.entry == stamp.entry);
        let previous = own.map_or(0, |milestone| milestone.number);
        let held = self.held.entry(stamp.entry).or_default();
        let start = match held.after_gap {
            Some((start, end)) if end >= previous => start.min(previous),
            _ => previous,
        };
        held.after_gap = Some((start, stamp.number));
        held.raise(0, round);
    }

    /// Notes that an entry sends its batches here.
    pub(super) fn hear(&mut self, stamp: &Stamp, link: ConnectionId, round: u64) {
        self.batches += 1;
        self.newest_epoch = self.newest_epoch.max(stamp.epoch);
        let batch = self.batches;
        self.heard.insert(stamp.entry, Heard { link, batch, round });
    }

    /// Notes that nothing up to `positions` is left to get.
    pub(super) fn raise(&mut self, positions: &Positions, round: u64) {
        for (&entry, &number) in positions {
            self.held.entry(entry).or_default().raise(number, round);
        }
    }

    pub(super) fn link_down(&mut self, link: ConnectionId) {
        self.heard.retain(|_, heard| heard.link != link);
    }

    pub(super) fn forget_old(&mut self, round: u64) {
        self.heard
            .retain(|_, heard| round - heard.round <= self.silence);
        self.held
            .retain(|_, held| round - held.round <= self.memory);
    }

    pub(super) fn covers(&self, positions: &Positions) -> bool {
        let has = |(entry, number)| {
            self.held
                .get(entry)
                .is_some_and(|held| &held.through >= number)
        };
        positions.iter().all(has)
    }

    pub(super) fn holds(&self) -> Positions {
        let position = |(&entry, held): (&EntryId, &Held)| (entry, held.through);
        self.held.iter().map(position).collect()
    }

    pub(super) fn hears(&self) -> Vec<EntryId> {
        self.heard.keys().copied().collect()
    }

    pub(super) fn bookmark(&self) -> Bookmark {
        Bookmark(self.batches)
    }

    pub(super) fn hears_all(&self, entries: &[EntryId]) -> bool {
        self.has_heard_since(Bookmark(0), entries)
    }

    /// Whether each of `entries` has sent a batch since. An entry has one exchange in flight, so its
    /// earlier ones have then reached every copy that they ever will.
    pub(super) fn has_heard_since(&self, since: Bookmark, entries: &[EntryId]) -> bool {
        let has_spoken = |entry| {
            self.heard
                .get(entry)
                .is_some_and(|heard| heard.batch > since.0)
        };
        entries.iter().all(has_spoken)
    }
}

impl Held {
    fn raise(&mut self, number: u64, round: u64) {
        if number > self.through || self.after_gap.is_some() {
            self.round = round;
        }
        self.through = self.through.max(number);
        if let Some((_, end)) = self.after_gap.take_if(|(start, _)| *start <= self.through) {
            self.through = self.through.max(end);
        }
    }
}

#[cfg(test)]
mod tests {
    use pingpong_replication::Milestone;

    use super::*;

    /// What is held after these exchanges, each with the last one that counted before it.
    fn through(exchanges: &[(u64, u64)], taken_from_a_peer: u64) -> u64 {
        let mut progress = Progress::new(&Parameters::new("test"));
        for &(number, previous) in exchanges {
            let milestones = vec![Milestone {
                entry: 7,
                number: previous,
                age: Default::default(),
            }];
            progress.record(
                &Stamp {
                    epoch: 1,
                    entry: 7,
                    number,
                    milestones,
                },
                0,
            );
        }
        progress.raise(&[(7, taken_from_a_peer)].into(), 0);
        progress.holds()[&7]
    }

    #[test]
    fn missing_an_exchange_leaves_a_gap_only_if_it_counted() {
        assert_eq!(through(&[(1, 0), (3, 1), (4, 3)], 0), 4);
        assert_eq!(through(&[(1, 0), (3, 2), (4, 3)], 0), 1);
    }

    #[test]
    fn a_peer_closes_the_gap_only_if_it_reaches_the_last_unbroken_run() {
        let broken_twice = [(1, 0), (4, 3), (5, 4), (8, 7), (9, 8)];
        assert_eq!(through(&broken_twice[..3], 2), 2);
        assert_eq!(through(&broken_twice[..3], 3), 5);
        assert_eq!(through(&broken_twice, 6), 6);
        assert_eq!(through(&broken_twice, 7), 9);
    }
}
