//! What a backend lacks: batches that its other copies have, and what a move brings to its shard.

use std::collections::{BTreeMap, BTreeSet};

use pingpong_replication::{HomeShards, Layout, Shard, SourceStatus, VersionVector};

use crate::backend::{pull::Order, state::ShardState};

pub(super) struct Needs {
    address: String,
    layout: Option<Layout>,
    /// Until the other copies have been asked, a new backend cannot know what it has missed.
    has_caught_up: bool,
    search: Search,
    /// By the id of the source shard.
    moves: BTreeMap<u32, Left>,
    pub(super) catch_ups: u64,
}

/// Catching up when no other copy is current: this one fetches from each of them in turn.
#[derive(Default)]
struct Search {
    asked: BTreeSet<String>,
    /// The watermarks known before the first of them was fetched from. What none of them has up to
    /// there is lost.
    goal: Option<VersionVector>,
    is_alone: bool,
}

/// What is still to come from one shard.
#[derive(Clone, Copy)]
pub(super) struct Left {
    pub(super) mailboxes: bool,
    pub(super) rings: bool,
}

/// What a pull is for.
pub(super) enum Purpose {
    CatchUp {
        /// The source's status when the pull began.
        status: SourceStatus,
        known: VersionVector,
    },
    Move {
        epoch: u64,
        shard: u32,
        is_rings: bool,
    },
}

impl Needs {
    pub(super) fn new(address: String) -> Self {
        Self {
            address,
            layout: None,
            has_caught_up: false,
            search: Search::default(),
            moves: BTreeMap::new(),
            catch_ups: 0,
        }
    }

    pub(super) fn epoch(&self) -> u64 {
        self.layout.as_ref().map_or(0, Layout::epoch)
    }

    pub(super) fn is_current(&self, state: &ShardState) -> bool {
        self.has_caught_up && self.shard().is_some() && !state.is_behind()
    }

    pub(super) fn is_sibling(&self, address: &str) -> bool {
        self.siblings().any(|sibling| sibling == address)
    }

    pub(super) fn moves(&self) -> impl Iterator<Item = Left> {
        self.moves.values().copied()
    }

    pub(super) fn set_layout(&mut self, layout: Layout, state: &mut ShardState) {
        self.moves.clear();
        if let Some(shard) = layout.shard_at(&self.address) {
            let everything = Left {
                mailboxes: true,
                rings: true,
            };
            let moves = (layout.sources_of(shard)).map(|source| (source.id, everything));
            self.moves = moves.collect();
        }
        self.layout = Some(layout);
        self.forget_accounts_of_other_shards(state);
    }

    pub(super) fn start_alone(&mut self, state: &ShardState) {
        self.search.is_alone = self.layout.is_some() && !self.is_current(state);
    }

    /// What to fetch from the backend at `address`, which has just sent `status`.
    pub(super) fn wanted_from(
        &self,
        address: &str,
        status: &SourceStatus,
        state: &ShardState,
    ) -> Option<(Order, Purpose)> {
        if !self.is_current(state) {
            let may_have_more = status.replica.is_current || !self.search.asked.contains(address);
            let order = Order {
                accounts: (0, HomeShards::default()),
                mailboxes: true,
                rings: true,
                // Copies that are all behind may hold more together than any has room for.
                must_fit: status.replica.is_current,
            };
            let purpose = Purpose::CatchUp {
                status: status.clone(),
                known: state.known.versions(state.round),
            };
            return (self.is_sibling(address) && may_have_more).then_some((order, purpose));
        }
        let layout = self.layout.as_ref()?;
        let shard = layout.shard_at(address)?.id;
        let left = self.moves.get(&shard).filter(|left| !left.is_nothing())?;
        let order = Order {
            accounts: (self.shard()?.id, layout.homes()),
            mailboxes: left.mailboxes,
            rings: !left.mailboxes,
            must_fit: true,
        };
        let purpose = Purpose::Move {
            epoch: layout.epoch(),
            shard,
            is_rings: !left.mailboxes,
        };
        self.still_serves(&purpose, status)
            .then_some((order, purpose))
    }

    /// Whether the source is still fit for this pull. For a move it must be current and follow the
    /// same layout, so that it refuses writes by an older one.
    pub(super) fn still_serves(&self, purpose: &Purpose, status: &SourceStatus) -> bool {
        match purpose {
            Purpose::CatchUp { status: first, .. } => {
                status.replica.is_current || !first.replica.is_current
            }
            &Purpose::Move { epoch, .. } => {
                epoch == self.epoch() && epoch == status.replica.epoch && status.replica.is_current
            }
        }
    }

    pub(super) fn finish(&mut self, purpose: Purpose, address: &str, state: &mut ShardState) {
        match purpose {
            Purpose::Move {
                epoch,
                shard,
                is_rings,
            } => {
                if let Some(left) = self.moves.get_mut(&shard)
                    && Some(epoch) == self.layout.as_ref().map(Layout::epoch)
                {
                    left.mailboxes &= is_rings;
                    left.rings &= !is_rings;
                }
            }
            Purpose::CatchUp { status, known } => {
                self.catch_ups += 1;
                // A source with an older layout may still hold accounts that have moved away.
                if status.replica.epoch < self.epoch() {
                    self.forget_accounts_of_other_shards(state);
                }
                state.progress.raise(&status.applied, state.round);
                let is_peer = status.replica.is_current && status.replica.epoch == self.epoch();
                for left in self.moves.values_mut() {
                    // A mailbox that came by the move may have missed a notification since.
                    left.mailboxes = !(is_peer && status.replica.has_mailboxes);
                    left.rings &= !(is_peer && status.replica.has_rings);
                }
                if status.replica.is_current {
                    self.has_caught_up = true;
                    self.search = Search::default();
                } else {
                    self.search.asked.insert(address.into());
                    self.search.goal.get_or_insert(known);
                }
            }
        }
    }

    /// Declares this copy current once it has fetched from every other. What is still missing is
    /// lost, and its senders will resend it.
    pub(super) fn give_up_if_hopeless(
        &mut self,
        is_linked: impl Fn(&str) -> bool,
        state: &mut ShardState,
    ) {
        let Search {
            asked, is_alone, ..
        } = &self.search;
        let is_spent =
            |sibling: &String| asked.contains(sibling) || (*is_alone && !is_linked(sibling));
        // A newer layout may list a copy that this one does not.
        let knows_every_copy =
            self.shard().is_some() && self.epoch() >= state.progress.newest_epoch;
        if self.is_current(state) {
            self.search = Search::default();
        } else if knows_every_copy && self.siblings().all(is_spent) {
            let goal = std::mem::take(&mut self.search).goal;
            let goal = goal.unwrap_or_else(|| state.known.versions(state.round));
            state.progress.raise(&goal, state.round);
            self.has_caught_up = true;
        }
    }

    fn forget_accounts_of_other_shards(&self, state: &mut ShardState) {
        if let (Some(layout), Some(shard)) = (&self.layout, self.shard())
            && !layout.is_moving()
            && layout.epoch() >= state.progress.newest_epoch
        {
            let homes = layout.homes();
            state.accounts.keep_only(|id| homes.of(id) == shard.id);
        }
    }

    fn shard(&self) -> Option<&Shard> {
        self.layout.as_ref()?.shard_at(&self.address)
    }

    fn siblings(&self) -> impl Iterator<Item = &String> {
        let copies = self.shard().into_iter().flat_map(|shard| &shard.copies);
        copies.filter(|copy| **copy != self.address)
    }
}

impl Left {
    pub(super) fn is_nothing(self) -> bool {
        !self.mailboxes && !self.rings
    }
}

impl Purpose {
    /// Whether both would take the same thing, from two copies of one shard.
    pub(super) fn repeats(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::CatchUp { .. }, Self::CatchUp { .. }) => true,
            (Self::Move { shard: one, .. }, Self::Move { shard: other, .. }) => one == other,
            _ => false,
        }
    }
}
