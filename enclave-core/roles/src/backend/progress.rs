//! Which of each entry's exchanges this copy has applied, and which entries send it batches.

use std::collections::BTreeMap;

use pingpong_protocol::Parameters;
use pingpong_replication::{EntryId, Stamp, VersionVector};

use crate::{ConnectionId, Timeout, watermarks::HORIZON};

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
    /// Every committed exchange up to this one is applied.
    through: u64,
    /// The newest unbroken run beyond a gap: from after the first number, up to the second.
    after_gap: Option<(u64, u64)>,
    round: u64,
}

struct Heard {
    link: ConnectionId,
    batch: u64,
    round: u64,
}

/// How many batches had come at some moment.
#[derive(Clone, Copy)]
pub(super) struct BatchCount(u64);

impl Progress {
    pub(super) fn new(parameters: &Parameters) -> Self {
        Self {
            held: BTreeMap::new(),
            heard: BTreeMap::new(),
            batches: 0,
            newest_epoch: 0,
            silence: Timeout::NODE.rounds(parameters),
            memory: parameters.rounds_in(2 * HORIZON),
        }
    }

    /// Notes that a batch is applied here.
    pub(super) fn record(&mut self, stamp: &Stamp, round: u64) {
        let own = stamp.watermarks.iter().find(|m| m.entry == stamp.entry);
        let previous = own.map_or(0, |watermark| watermark.number);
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

    /// Notes that every exchange up to `versions` is applied here, or is lost for good.
    pub(super) fn raise(&mut self, versions: &VersionVector, round: u64) {
        for (&entry, &number) in versions {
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

    pub(super) fn covers(&self, versions: &VersionVector) -> bool {
        let has = |(entry, number)| {
            self.held
                .get(entry)
                .is_some_and(|held| &held.through >= number)
        };
        versions.iter().all(has)
    }

    pub(super) fn applied(&self) -> VersionVector {
        let version = |(&entry, held): (&EntryId, &Held)| (entry, held.through);
        self.held.iter().map(version).collect()
    }

    pub(super) fn entries(&self) -> Vec<EntryId> {
        self.heard.keys().copied().collect()
    }

    pub(super) fn batch_count(&self) -> BatchCount {
        BatchCount(self.batches)
    }

    pub(super) fn hears_all(&self, entries: &[EntryId]) -> bool {
        self.has_heard_since(BatchCount(0), entries)
    }

    /// Whether each of `entries` has sent a batch since. An entry has one exchange in flight, so its
    /// earlier ones have then reached every copy that they ever will.
    pub(super) fn has_heard_since(&self, since: BatchCount, entries: &[EntryId]) -> bool {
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
    use pingpong_replication::Watermark;

    use super::*;

    /// What is held after these exchanges, each with the last one that counted before it.
    fn through(exchanges: &[(u64, u64)], taken_from_a_peer: u64) -> u64 {
        let mut progress = Progress::new(&Parameters::new("test"));
        for &(number, previous) in exchanges {
            let watermarks = vec![Watermark {
                entry: 7,
                number: previous,
                age: Default::default(),
            }];
            progress.record(
                &Stamp {
                    epoch: 1,
                    entry: 7,
                    number,
                    watermarks,
                },
                0,
            );
        }
        progress.raise(&[(7, taken_from_a_peer)].into(), 0);
        progress.applied()[&7]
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
