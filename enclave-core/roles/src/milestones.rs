//! The exchanges that every copy must have, as far as this node has heard.
//!
//! Batches, answers, reports and pages of mailboxes carry them. So no notification comes ahead of
//! the news that some copy is missing its cell.

use std::{collections::BTreeMap, time::Duration};

use pingpong_protocol::Parameters;
use pingpong_replication::{EntryId, Milestone, Positions};

/// Where nodes start to count rounds, so that what others saw earlier has a round here too.
pub(crate) const FIRST_ROUND: u64 = 1 << 32;

/// Past the longest retention, nothing of an exchange is left to miss. It is not this node's own,
/// since nodes may differ in that, and must agree on what a copy has to have.
pub(crate) const HORIZON: Duration = Duration::from_secs(30 * 86_400);

pub(crate) struct Milestones {
    parameters: Parameters,
    latest: BTreeMap<EntryId, Reached>,
}

struct Reached {
    number: u64,
    round: u64,
}

impl Milestones {
    pub(crate) fn new(parameters: &Parameters) -> Self {
        Self {
            parameters: parameters.clone(),
            latest: BTreeMap::new(),
        }
    }

    pub(crate) fn learn(&mut self, news: &[Milestone], now: u64) {
        for &Milestone { entry, number, age } in news {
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

    pub(crate) fn tell(&self, now: u64) -> Vec<Milestone> {
        let all = self.latest.iter().map(|(&entry, reached)| Milestone {
            entry,
            number: reached.number,
            age: self.parameters.duration_of(now - reached.round),
        });
        all.filter(|milestone| milestone.age <= HORIZON).collect()
    }

    pub(crate) fn positions(&self, now: u64) -> Positions {
        let position = |milestone: Milestone| (milestone.entry, milestone.number);
        self.tell(now).into_iter().map(position).collect()
    }

    /// Forgets long after it has stopped telling, or a slower node would bring the news back.
    pub(crate) fn forget_old(&mut self, now: u64) {
        let memory = self.parameters.rounds_in(2 * HORIZON);
        (self.latest).retain(|_, reached| now - reached.round <= memory);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_milestone_keeps_its_age_from_node_to_node_and_ends_at_the_horizon() {
        const DAY: u64 = 43_200;
        let parameters = Parameters {
            round_ms: 2000,
            ..Parameters::new("test")
        };
        let milestone = |number, days: u64| {
            [Milestone {
                entry: 7,
                number,
                age: Duration::from_secs(days * 86_400),
            }]
        };
        let mut milestones = Milestones::new(&parameters);
        milestones.learn(&milestone(5, 10), 100 * DAY);
        milestones.learn(&milestone(4, 0), 101 * DAY);
        assert_eq!(milestones.tell(120 * DAY), milestone(5, 30));

        milestones.forget_old(121 * DAY);
        milestones.learn(&milestone(5, 29), 121 * DAY);
        assert_eq!(milestones.tell(121 * DAY), []);
        milestones.forget_old(151 * DAY);
        assert!(milestones.latest.is_empty());
    }
}
