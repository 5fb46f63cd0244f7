//! Keeps every written position in some table, within the store's memory.
//!
//! Leaks, in all of this file: nothing but the positions that have been written, and when.

use std::{mem, sync::Arc};

use pingpong_oblivious::{Rows, Table, Word};
use rand::{SeedableRng, rngs::ChaCha20Rng};

use super::Store;
use crate::{
    Merge, Merged,
    index::{Segment, SegmentSet},
    merge::{Selection, Ticket},
    schedule::{self, Outline},
    segment_id::SegmentId,
};

/// A read probes every table, so past this many a write waits for a rebuild.
const MAX_SEGMENTS: usize = 96;
const MAX_MERGES: usize = 8;
/// Spares take at most the memory of so many of the largest tables.
const LARGEST_SPARES: u64 = 3;

impl Store {
    /// The next merge that is due and has room, if any. Call it until it returns `None`, after each
    /// batch. Merges may run at the same time and finish in any order.
    pub fn start_merge(&mut self) -> Option<Merge> {
        self.merges.retain(|(ticket, _)| ticket.strong_count() > 0);
        self.drop_dead_segments();
        let (scale, limit) = (self.scale(), self.table_limit());
        // Merges leave enough for all rings to be rebuilt on the spot.
        let taken = self.index.bytes().max(scale.least_table_bytes()) + self.merge_bytes();
        let cells = |plan: &[Outline]| plan.iter().map(|input| input.live).sum();
        let bytes = |plan: &[Outline]| Table::build_bytes(cells(plan), scale.width);
        let plan = schedule::due(&self.index.idle(), scale.merge_cells())
            .find(|plan| self.merges.len() < MAX_MERGES && taken + bytes(plan) <= limit)?;

        let (id, selection) = self.combine(&plan);
        let ticket = Arc::new(Ticket);
        self.index[id].merge = Arc::downgrade(&ticket);
        let spare = self.take_spare(selection.len());
        let waste = (spare.as_ref()).map_or(0, |spare| {
            spare.capacity_bytes() - scale.bytes_of(selection.len())
        });
        self.merges
            .push((Arc::downgrade(&ticket), bytes(&plan) + waste));
        Some(Merge {
            is_large: selection.len() > scale.merge_cells() / 2,
            selection,
            width: scale.width,
            spare,
            rng: ChaCha20Rng::from_rng(&mut self.rng),
            ticket,
        })
    }

    /// Whether this is the result of a merge that this store started.
    pub fn started(&self, merged: &Merged) -> bool {
        let ticket = Arc::downgrade(&merged.ticket);
        self.merges.iter().any(|(ours, _)| ours.ptr_eq(&ticket))
    }

    /// Puts a merge's table in the place of its inputs, unless they have gone meanwhile.
    pub fn finish_merge(&mut self, Merged { table, ticket, .. }: Merged) {
        let ours = Arc::downgrade(&ticket);
        let waiting = self.index.iter().find(|(_, s)| s.merge.ptr_eq(&ours));
        if let Some((id, _)) = waiting {
            let inputs = mem::replace(&mut self.index[id].tables, vec![table]);
            self.spares.keep(inputs);
        }
        drop(ticket);
        self.shrink_spares(0);
    }

    /// Makes the positions that have been written since the last call readable.
    pub(super) fn commit(&mut self) {
        let (id, width) = (self.batch.0, self.scale().width);
        if id == SegmentId::NONE {
            return;
        }
        let cells = self.batch.1.len() / width;
        self.drop_dead_segments();
        self.make_room(Table::build_bytes(cells, width));
        let spare = self.take_spare(cells);
        let gather = |rows: &mut [Word]| rows.copy_from_slice(&self.batch.1);
        let table = Table::build((cells, width), spare, gather, &mut self.rng);
        self.index[id].tables.push(table);
        self.batch.0 = SegmentId::NONE;
        self.batch.1.clear();
    }

    pub(super) fn running_merges(&self) -> impl Iterator<Item = u64> {
        let running = self
            .merges
            .iter()
            .filter(|(ticket, _)| ticket.strong_count() > 0);
        running.map(|&(_, bytes)| bytes)
    }

    pub(super) fn merge_bytes(&self) -> u64 {
        self.running_merges().sum()
    }

    /// For tables, merges and spares together.
    fn table_limit(&self) -> u64 {
        self.scale().table_bytes() + self.lent_bytes
    }

    fn drop_dead_segments(&mut self) {
        let is_dead =
            |(id, segment): &(SegmentId, &Segment)| segment.live == 0 && *id != self.batch.0;
        let dead: Vec<_> = self
            .index
            .iter()
            .filter(is_dead)
            .map(|(id, _)| id)
            .collect();
        for id in dead {
            self.spares.keep(self.index.remove(id));
        }
        self.shrink_spares(0);
    }

    /// Rebuilds tables on the spot until `bytes` more fit. No read comes in between, so the old
    /// tables can go first, and this needs no memory of its own.
    fn make_room(&mut self, bytes: u64) {
        let (scale, limit) = (self.scale(), self.table_limit());
        // Merges take more than this only just after the limit has fallen, and no rebuild helps that.
        let merges = self.merge_bytes().min(limit - scale.least_table_bytes());
        let fits = |this: &Self| {
            this.index.bytes() + merges + bytes <= limit
                && this.index.iter().count() <= MAX_SEGMENTS
        };
        if fits(self) {
            return;
        }
        self.urgent_rebuilds += 1;
        while !fits(self) {
            let (idle, before) = (self.index.idle(), self.index.bytes());
            let plan = schedule::due(&idle, scale.largest).next();
            let plan = plan.unwrap_or_else(|| schedule::emptiest(&idle, scale.largest));
            let (id, selection) = self.combine(&plan);
            self.index[id].tables.clear();
            self.build_now(id, selection);
            if plan.len() < 2 && self.index.bytes() >= before {
                return self.rebuild_everything();
            }
        }
    }

    /// Leaves only tables of the largest size, with no dead cell.
    fn rebuild_everything(&mut self) {
        let others = self.index.iter().filter(|&(id, _)| id != self.batch.0);
        let old: Vec<_> = others.map(|(id, _)| id).collect();
        old.iter().for_each(|&id| self.index[id].tables.clear());
        while old.iter().any(|&id| self.index[id].live > 0) {
            let id = self.index.add(Segment::default());
            let selection = self.select(&old, id, self.scale().largest);
            self.build_now(id, selection);
        }
        self.drop_dead_segments();
    }

    fn build_now(&mut self, id: SegmentId, selection: Selection) {
        self.spares.shrink_to(0);
        let table = selection.build(self.scale().width, None, &mut self.rng);
        self.index[id].tables.push(table);
    }

    /// Makes one segment of several, with their tables and their positions.
    fn combine(&mut self, plan: &[Outline]) -> (SegmentId, Selection) {
        let inputs: Vec<_> = plan.iter().map(|input| input.id).collect();
        let id = self.index.add(Segment::default());
        let selection = self.select(&inputs, id, usize::MAX);
        let tables = inputs
            .iter()
            .flat_map(|&input| self.index.remove(input))
            .collect();
        self.index[id].tables = tables;
        (id, selection)
    }

    /// Hands up to `most` positions from some segments over to another, and lists them.
    fn select(&mut self, from: &[SegmentId], to: SegmentId, most: usize) -> Selection {
        let (from, mut selection) = (SegmentSet::of(from), Selection::default());
        for ring in self.rings.values_mut() {
            let positions = (ring.holders.iter_mut().zip(0..))
                .filter(|(holder, _)| from.contains(**holder))
                .take(most - selection.len());
            let hand_over = |(holder, position)| {
                self.index.reassign(holder, to);
                position
            };
            selection.add(&ring.cells, positions.map(hand_over));
        }
        selection
    }

    /// Memory for a table of `cells` cells, if some is at hand and there is room for what it wastes.
    fn take_spare(&mut self, cells: usize) -> Option<Rows> {
        let scale = self.scale();
        let (bytes, building) = (
            scale.bytes_of(cells),
            Table::build_bytes(cells, scale.width),
        );
        let free =
            (self.table_limit()).saturating_sub(self.index.bytes() + self.merge_bytes() + building);
        let spare = self
            .spares
            .take(bytes)
            .filter(|spare| spare.capacity_bytes() - bytes <= free);
        let waste = spare
            .as_ref()
            .map_or(0, |spare| spare.capacity_bytes() - bytes);
        self.shrink_spares(building + waste);
        spare
    }

    /// Spares use only what is reserved and free, with `coming` bytes about to be taken.
    fn shrink_spares(&mut self, coming: u64) {
        let scale = self.scale();
        let free =
            (scale.table_bytes()).saturating_sub(self.index.bytes() + self.merge_bytes() + coming);
        (self.spares).shrink_to(free.min(LARGEST_SPARES * scale.bytes_of(scale.largest)));
    }
}
