//! The newest commit watermark of each entry that this node has heard of.
//!
//! Batches, answers and transfers all carry them. So by the time that a client is notified of a
//! cell, a copy that lacks the cell can tell that it is behind.

use std::{collections::BTreeMap, time::Duration};

use pingpong_protocol::Parameters;
use pingpong_replication::{EntryId, VersionVector, Watermark};

/// Nodes count rounds from here and not from zero, so that a watermark older than the node still
/// falls in some round.
pub(crate) const FIRST_ROUND: u64 = 1 << 32;

/// How long a watermark matters: after the longest retention, its exchange's cells are gone anyway.
/// Nodes may have different retentions and must agree on this, so it is a constant.
pub(crate) const HORIZON: Duration = Duration::from_secs(30 * 86_400);

/// Whether the entry that tells these knows of no other. A lone entry lets writes by a new layout
/// through, and the backends then turn older layouts away, so both must judge it alike.
pub(crate) fn is_lone(entry: EntryId, told: &[Watermark]) -> bool {
    told.iter().all(|watermark| watermark.entry == entry)
}

pub(crate) struct Watermarks {
    parameters: Parameters,
    latest: BTreeMap<EntryId, Reached>,
}

struct Reached {
    number: u64,
    round: u64,
}

impl Watermarks {
    pub(crate) fn new(parameters: &Parameters) -> Self {
        Self {
            parameters: parameters.clone(),
            latest: BTreeMap::new(),
        }
    }

    pub(crate) fn learn(&mut self, news: &[Watermark], now: u64) {
        for &Watermark { entry, number, age } in news {
            if self
                .latest
                .get(&entry)
                .is_none_or(|known| known.number < number)
            {
                let round = now.saturating_sub(self.parameters.rounds_in(age));
                self.latest.insert(entry, Reached { number, round });
            }
        }
    }

    pub(crate) fn tell(&self, now: u64) -> Vec<Watermark> {
        let all = self.latest.iter().map(|(&entry, reached)| Watermark {
            entry,
            number: reached.number,
            age: self.parameters.duration_of(now - reached.round),
        });
        all.filter(|watermark| watermark.age <= HORIZON).collect()
    }

    pub(crate) fn versions(&self, now: u64) -> VersionVector {
        let version = |watermark: Watermark| (watermark.entry, watermark.number);
        self.tell(now).into_iter().map(version).collect()
    }

    /// Keeps a watermark for twice as long as it is passed on. Otherwise a node with a slower clock
    /// could bring it back as news.
    pub(crate) fn forget_old(&mut self, now: u64) {
        let memory = self.parameters.rounds_in(2 * HORIZON);
        (self.latest).retain(|_, reached| now - reached.round <= memory);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_watermark_keeps_its_age_from_node_to_node_and_ends_at_the_horizon() {
        const DAY: u64 = 43_200;
        let parameters = Parameters {
            round_ms: 2000,
            ..Parameters::new("test")
        };
        let watermark = |number, days: u64| {
            [Watermark {
                entry: 7,
                number,
                age: Duration::from_secs(days * 86_400),
            }]
        };
        let mut watermarks = Watermarks::new(&parameters);
        watermarks.learn(&watermark(5, 10), 100 * DAY);
        watermarks.learn(&watermark(4, 0), 101 * DAY);
        assert_eq!(watermarks.tell(120 * DAY), watermark(5, 30));

        watermarks.forget_old(121 * DAY);
        watermarks.learn(&watermark(5, 29), 121 * DAY);
        assert_eq!(watermarks.tell(121 * DAY), []);
        watermarks.forget_old(151 * DAY);
        assert!(watermarks.latest.is_empty());
    }
}
