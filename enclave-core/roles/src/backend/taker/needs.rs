//! What a backend lacks: batches that its other copies have, and what a move brings to its shard.

use std::collections::{BTreeMap, BTreeSet};

use pingpong_replication::{Homes, Layout, Positions, Report, Shard};

use crate::backend::{holdings::Holdings, pull::Order};

pub(super) struct Needs {
    address: String,
    layout: Option<Layout>,
    /// Until the other copies have been asked, a new backend cannot know what it has missed.
    has_caught_up: bool,
    search: Search,
    /// By the id of the shard that gives.
    moves: BTreeMap<u32, Left>,
    pub(super) catch_ups: u64,
}

/// The copies that have given all that they had, though none was current.
#[derive(Default)]
struct Search {
    asked: BTreeSet<String>,
    /// What was known before the first was asked. If none of them has it, it is gone.
    goal: Option<Positions>,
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
        /// The giver's word when the pull began.
        report: Report,
        known: Positions,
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

    pub(super) fn is_current(&self, holdings: &Holdings) -> bool {
        self.has_caught_up && self.shard().is_some() && !holdings.is_behind()
    }

    pub(super) fn is_sibling(&self, address: &str) -> bool {
        self.siblings().any(|sibling| sibling == address)
    }

    pub(super) fn moves(&self) -> impl Iterator<Item = Left> {
        self.moves.values().copied()
    }

    pub(super) fn set_layout(&mut self, layout: Layout, holdings: &mut Holdings) {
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
        self.forget_accounts_of_other_shards(holdings);
    }

    pub(super) fn start_alone(&mut self, holdings: &Holdings) {
        self.search.is_alone = self.layout.is_some() && !self.is_current(holdings);
    }

    /// What to take from the backend at `address`, which has just sent `report`.
    pub(super) fn wanted_from(
        &self,
        address: &str,
        report: &Report,
        holdings: &Holdings,
    ) -> Option<(Order, Purpose)> {
        if !self.is_current(holdings) {
            let may_have_more = report.standing.is_current || !self.search.asked.contains(address);
            let order = Order {
                accounts: (0, Homes::default()),
                mailboxes: true,
                rings: true,
                // Copies that are all behind may hold more together than any has room for.
                must_fit: report.standing.is_current,
            };
            let purpose = Purpose::CatchUp {
                report: report.clone(),
                known: holdings.known.positions(holdings.round),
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
        self.still_serves(&purpose, report)
            .then_some((order, purpose))
    }

    /// Only a copy that has it all, and that refuses writes by an older layout, can give to a move.
    pub(super) fn still_serves(&self, purpose: &Purpose, report: &Report) -> bool {
        match purpose {
            Purpose::CatchUp { report: first, .. } => {
                report.standing.is_current || !first.standing.is_current
            }
            &Purpose::Move { epoch, .. } => {
                epoch == self.epoch()
                    && epoch == report.standing.epoch
                    && report.standing.is_current
            }
        }
    }

    pub(super) fn finish(&mut self, purpose: Purpose, address: &str, holdings: &mut Holdings) {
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
            Purpose::CatchUp { report, known } => {
                self.catch_ups += 1;
                // A giver that has yet to hear of the end of a move still has those who left.
                if report.standing.epoch < self.epoch() {
                    self.forget_accounts_of_other_shards(holdings);
                }
                holdings.progress.raise(&report.holds, holdings.round);
                let is_peer = report.standing.is_current && report.standing.epoch == self.epoch();
                for left in self.moves.values_mut() {
                    // A mailbox that came by the move may have missed a notification since.
                    left.mailboxes = !(is_peer && report.standing.has_mailboxes);
                    left.rings &= !(is_peer && report.standing.has_rings);
                }
                if report.standing.is_current {
                    self.has_caught_up = true;
                    self.search = Search::default();
                } else {
                    self.search.asked.insert(address.into());
                    self.search.goal.get_or_insert(known);
                }
            }
        }
    }

    /// Once every other copy has given what it had, what is still missing is gone: senders resend it.
    pub(super) fn give_up_if_hopeless(
        &mut self,
        is_linked: impl Fn(&str) -> bool,
        holdings: &mut Holdings,
    ) {
        let Search {
            asked, is_alone, ..
        } = &self.search;
        let is_spent =
            |sibling: &String| asked.contains(sibling) || (*is_alone && !is_linked(sibling));
        // A newer layout may list a copy that this one does not.
        let knows_every_copy =
            self.shard().is_some() && self.epoch() >= holdings.progress.newest_epoch;
        if self.is_current(holdings) {
            self.search = Search::default();
        } else if knows_every_copy && self.siblings().all(is_spent) {
            let goal = std::mem::take(&mut self.search).goal;
            let goal = goal.unwrap_or_else(|| holdings.known.positions(holdings.round));
            holdings.progress.raise(&goal, holdings.round);
            self.has_caught_up = true;
        }
    }

    fn forget_accounts_of_other_shards(&self, holdings: &mut Holdings) {
        if let (Some(layout), Some(shard)) = (&self.layout, self.shard())
            && !layout.is_moving()
            && layout.epoch() >= holdings.progress.newest_epoch
        {
            let homes = layout.homes();
            holdings.accounts.keep_only(|id| homes.of(id) == shard.id);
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
