//! One phase of a round in flight: who owes an answer, and whether the answers will do.

use std::{collections::BTreeMap, ops::Range, time::Duration};

use pingpong_protocol::{Lane, Parameters, PerLane};
use pingpong_replication::{Answer, Outcome, Stage, Watcher};

use super::round::Round;
use crate::{ConnectionId, LinkError, Timeout};

/// How long to wait for a copy that is not needed, counted from when another copy finished as much
/// work.
const SPARE_COPY: Timeout = Timeout(Duration::from_secs(3), 3);

/// One copy's part of its shard's reads.
pub(super) type Share = PerLane<Range<usize>>;

pub(super) struct Exchange {
    pub(super) round: Round,
    /// By the shard's position in the layout.
    shards: Vec<Tally>,
    /// Each with its shard, and its part of that shard's reads.
    waiting: BTreeMap<ConnectionId, (usize, Share)>,
    is_outdated: bool,
    /// No current copy of a home shard has said that it still waits for part of a move.
    has_all_moved: bool,
    /// The links that the phase before this one ended with.
    candidates: usize,
    started: u64,
}

#[derive(Clone, Default)]
struct Tally {
    /// Only these take part in the next phase.
    answered: Vec<ConnectionId>,
    /// For each current copy that has answered: its number of reads, and the tick of its answer.
    current: Vec<(usize, u64)>,
    unanswered_reads: usize,
}

impl Exchange {
    pub(super) fn new(round: Round, candidates: usize, tick: u64) -> Self {
        Self {
            shards: vec![Tally::default(); round.layout.shards().len()],
            round,
            waiting: BTreeMap::new(),
            is_outdated: false,
            has_all_moved: true,
            candidates,
            started: tick,
        }
    }

    pub(super) fn expect(
        &mut self,
        shard: usize,
        reads: usize,
        shares: impl Iterator<Item = (ConnectionId, Share)>,
    ) {
        self.shards[shard].unanswered_reads = reads;
        self.waiting
            .extend(shares.map(|(link, share)| (link, (shard, share))));
    }

    /// The members whose mailboxes `link` is to show, if it owes an answer.
    pub(super) fn watchers_at(
        &self,
        link: ConnectionId,
        lane: Lane,
    ) -> impl Iterator<Item = Watcher> {
        let shard = (self.waiting.get(&link)).map(|&(shard, _)| &self.round.layout.shards()[shard]);
        (shard.into_iter()).flat_map(move |shard| self.round.homes[&shard.id].watchers(lane))
    }

    /// Leaks: the lengths.
    pub(super) fn absorb(
        &mut self,
        from: ConnectionId,
        Answer { replica, outcome }: Answer,
        tick: u64,
    ) -> Result<(), LinkError> {
        let (shard, share) = self.waiting.remove(&from).ok_or(LinkError::OutOfTurn)?;
        if let Outcome::Outdated = outcome {
            self.is_outdated = true;
            return Ok(());
        }
        let reads = if replica.is_current {
            share
        } else {
            share.map(|_, _| 0..0)
        };
        self.round.absorb(shard, &reads, &replica, outcome)?;
        if replica.is_current && self.stage(shard).is_home() {
            self.has_all_moved &= replica.epoch >= self.round.layout.epoch()
                && replica.has_mailboxes
                && replica.has_rings;
        }
        let tally = &mut self.shards[shard];
        tally.answered.push(from);
        tally
            .current
            .extend(replica.is_current.then_some((total(&reads), tick)));
        tally.unanswered_reads -= total(&reads);
        Ok(())
    }

    pub(super) fn give_up_on(&mut self, link: ConnectionId) {
        self.waiting.remove(&link);
    }

    /// The links that have kept everybody waiting too long.
    pub(super) fn overdue(&self, parameters: &Parameters, tick: u64) -> Vec<ConnectionId> {
        let is_overdue = |&(shard, ref share): &(usize, Share)| {
            // A copy gets as much extra time as the faster one took, since it may only be busier.
            let is_outrun = |&(reads, answered): &(usize, u64)| {
                let grace = SPARE_COPY.rounds(parameters).max(answered - self.started);
                reads + share.iter().count() >= total(share) && tick - answered > grace
            };
            tick - self.started > Timeout::NODE.rounds(parameters)
                || self.shards[shard].current.iter().any(is_outrun)
                || (self.stage(shard) == Stage::Joining && is_outrun(&(0, self.started)))
        };
        let overdue = self.waiting.iter().filter(|(_, owed)| is_overdue(owed));
        overdue.map(|(&link, _)| link).collect()
    }

    /// Whether some copy that took part in the phase before has not answered this one.
    pub(super) fn has_lost_a_copy(&self) -> bool {
        self.shards
            .iter()
            .map(|tally| tally.answered.len())
            .sum::<usize>()
            < self.candidates
    }

    pub(super) fn is_over(&self) -> bool {
        self.waiting.is_empty()
    }

    /// The round, with the links that answered for each shard. An error if it has failed.
    #[allow(clippy::result_large_err, reason = "once per exchange")]
    pub(super) fn finish(self) -> Result<(Round, Vec<Vec<ConnectionId>>), Round> {
        let is_served = |shard: usize| {
            // Entries that have the next layout skip a drained shard, so it is expected to fall
            // behind.
            let has_drained = self.stage(shard) == Stage::Draining && self.has_all_moved;
            has_drained || (self.can_go_on(shard) && self.shards[shard].unanswered_reads == 0)
        };
        if self.is_outdated || !(0..self.shards.len()).all(is_served) {
            return Err(self.round);
        }
        let answered = self.shards.into_iter().map(|tally| tally.answered);
        Ok((self.round, answered.collect()))
    }

    fn can_go_on(&self, shard: usize) -> bool {
        !self.shards[shard].current.is_empty() || self.stage(shard) == Stage::Joining
    }

    fn stage(&self, shard: usize) -> Stage {
        self.round.layout.shards()[shard].stage
    }
}

fn total(share: &Share) -> usize {
    share.iter().map(|(_, reads)| reads.len()).sum()
}
