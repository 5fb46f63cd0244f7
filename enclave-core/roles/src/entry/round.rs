//! One round's batch: what goes to each shard, and how the answers combine.

mod members;

use std::{borrow::Cow, collections::BTreeMap, ops::Range, sync::Arc};

use pingpong_oblivious::Word;
use pingpong_protocol::{Lanes, Parameters, PerLane, Routing};
use pingpong_replication::{HomeShards, Layout, NotifyBatch, Outcome, ReplicaStatus, Stage, Work};
use rand::CryptoRng;

pub(super) use self::members::{Member, ShardMembers, Submission};
use super::{fanout::Fanout, routing::Kind};
use crate::{LinkError, bits};

/// The sessions that take part in a round, grouped by home shard.
pub(super) struct Round {
    pub(super) layout: Arc<Layout>,
    /// By id, every shard of the layout.
    pub(super) homes: BTreeMap<u32, ShardMembers>,
    pub(super) phase: Phase,
    /// A cell per read, in the order of `homes` and their requests, once the first phase is over.
    pub(super) cells: PerLane<Vec<Word>>,
    lanes: Lanes,
    /// The shards to route among. `None` to broadcast.
    routes: Option<HomeShards>,
    /// The reads, and then the notifications.
    fanouts: PerLane<Fanout>,
    /// A copy has an older layout, so it still serves entries that have one.
    is_ahead: bool,
}

/// The exchanges of a round, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Cells are written and read.
    Store,
    /// Notifications are delivered, and mailboxes are shown to their owners.
    Notify,
}

impl Round {
    /// A round of the members in `homes`, which may leave out shards that have none.
    ///
    /// Leaks: who takes part, and whether their reads overflow.
    pub(super) fn new(
        parameters: &Parameters,
        layout: Arc<Layout>,
        mut homes: BTreeMap<u32, ShardMembers>,
        rng: &mut impl CryptoRng,
    ) -> Self {
        let lanes = parameters.lanes();
        for shard in layout.shards() {
            homes.entry(shard.id).or_default();
        }
        // During a move an account's cells may be at its former home or at its new one.
        let is_routed = parameters.routing == Routing::Padded && !layout.is_moving();
        let routes = is_routed.then(|| layout.homes());
        let fanouts = lanes.map(|lane, sizes| {
            let mut reads = Vec::new();
            (homes.values()).for_each(|home| home.append_reads(&lanes, lane, &mut reads));
            Fanout::new(
                (Kind::Reads, sizes.cell_words()),
                &reads,
                routes.clone(),
                rng,
            )
        });
        Self {
            layout,
            homes,
            phase: Phase::Store,
            cells: lanes.map(|_, _| Vec::new()),
            lanes,
            routes,
            fanouts,
            is_ahead: false,
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.homes.values().all(ShardMembers::is_empty)
    }

    /// Whether this phase was to be routed, and is broadcast.
    pub(super) fn has_overflowed(&self) -> bool {
        self.fanouts.iter().any(|(_, fanout)| fanout.has_overflowed)
    }

    /// Turns away what another entry would hear of and, by an older layout, look for at the former home.
    ///
    /// Leaks: whose accounts move.
    pub(super) fn turn_away_early_writes(&mut self) {
        if self.is_ahead && self.layout.is_moving() {
            let former = self.layout.former_homes();
            for (&id, home) in &mut self.homes {
                home.turn_away_writes(|mailbox| former.of(mailbox) != id);
            }
        }
    }

    /// Leaks: the numbers of requests, and whether their notifications overflow.
    pub(super) fn start_notifying(&mut self, rng: &mut impl CryptoRng) {
        for (lane, fanout) in self.fanouts.iter_mut() {
            self.cells[lane] = fanout.take_replies();
            let mut all = Vec::new();
            (self.homes.values())
                .for_each(|home| home.append_notifications(&self.lanes, lane, &mut all));
            *fanout = Fanout::new((Kind::Notifications, 1), &all, self.routes.clone(), rng);
        }
        self.phase = Phase::Notify;
    }

    /// For each notification, in the order of the requests, 1 if it reached its mailbox.
    pub(super) fn take_announced(&mut self) -> PerLane<Vec<Word>> {
        self.lanes.map(|lane, _| self.fanouts[lane].take_replies())
    }

    /// What the shard at this position in the layout does in this phase, and the keys that its
    /// copies share among them.
    ///
    /// Leaks: who takes part.
    pub(super) fn work(&self, position: usize) -> (Work, PerLane<Cow<'_, [Word]>>) {
        let shard = &self.layout.shards()[position];
        let home = &self.homes[&shard.id];
        let requests = self.fanouts.map(|_, fanout| match shard.stage {
            Stage::Joining => Cow::default(),
            _ => fanout.requests_for(shard.id),
        });
        match self.phase {
            Phase::Store => {
                let batches = self
                    .lanes
                    .map(|lane, _| home.store_batch(&self.lanes, lane));
                (Work::Store(batches), requests)
            }
            Phase::Notify => {
                let batches = requests.map(|lane, notifications| NotifyBatch {
                    watchers: home.watchers(lane).collect(),
                    notifications: notifications.to_vec(),
                });
                (Work::Notify(batches), self.lanes.map(|_, _| Cow::default()))
            }
        }
    }

    /// Folds in the answer of one copy, which has the cells for `reads` among its shard's.
    ///
    /// Leaks: the lengths.
    pub(super) fn absorb(
        &mut self,
        position: usize,
        reads: &PerLane<Range<usize>>,
        replica: &ReplicaStatus,
        outcome: Outcome,
    ) -> Result<(), LinkError> {
        let id = self.layout.shards()[position].id;
        let home = self.homes.get_mut(&id).ok_or(LinkError::OutOfTurn)?;
        match (self.phase, outcome) {
            // The answer of a copy that is behind is ignored. It may lack room for an account, and
            // it will fetch all that the others have before it is current again.
            (Phase::Store, Outcome::Store(_)) | (Phase::Notify, Outcome::Watch(_))
                if !replica.is_current =>
            {
                Ok(())
            }
            (Phase::Store, Outcome::Store(answers)) => {
                self.is_ahead |= replica.epoch < self.layout.epoch();
                answers.iter().try_for_each(|(lane, answer)| {
                    if answer.cells.len() != reads[lane].len() * self.lanes[lane].cell_words() {
                        return Err(LinkError::OutOfTurn);
                    }
                    self.fanouts[lane].absorb(id, reads[lane].start, &answer.cells);
                    home.absorb_stored(lane, &answer.stored)
                })
            }
            (Phase::Notify, Outcome::Watch(answers)) => {
                home.has_moved_in |= replica.has_mailboxes && replica.epoch >= self.layout.epoch();
                answers.iter().try_for_each(|(lane, answer)| {
                    let announced: Vec<_> = bits::unpack(&answer.announced).collect();
                    self.fanouts[lane].absorb(id, 0, &announced);
                    home.absorb_presence(lane, &answer.forms)
                })
            }
            _ => Err(LinkError::OutOfTurn),
        }
    }
}
