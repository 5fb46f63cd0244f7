//! A merge, as a job that can run on any thread.
//!
//! It reads the rings and not the tables that it replaces. Where a cell lies in a ring is public, so
//! gathering them takes plain copies, and leaves the dead cells behind.

use std::sync::Arc;

use pingpong_oblivious::{Rows, Table, Word};
use rand::rngs::ChaCha20Rng;

use crate::ring::Cells;

/// Identifies a merge by its address. The store holds it weakly, and so notices a dropped job.
pub(crate) struct Ticket;

/// Some positions of some rings.
#[derive(Default)]
pub(crate) struct Selection {
    /// Each with the number of its positions.
    rings: Vec<(Cells, usize)>,
    positions: Vec<u16>,
}

impl Selection {
    pub(crate) fn add(&mut self, ring: &Cells, positions: impl Iterator<Item = u16>) {
        let before = self.len();
        self.positions.extend(positions);
        if self.len() > before {
            self.rings.push((ring.clone(), self.len() - before));
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.positions.len()
    }

    /// A table of what the positions hold now. One that has been written since it was selected is in
    /// a newer table as well, which does no harm.
    ///
    /// Leaks: the positions.
    pub(crate) fn build(self, width: usize, spare: Option<Rows>, rng: &mut ChaCha20Rng) -> Table {
        let size = (self.len(), width);
        let gather = move |rows: &mut [Word]| {
            let mut rows = self.positions.iter().zip(rows.chunks_exact_mut(width));
            for (ring, count) in &self.rings {
                let ring = ring.lock();
                for (&position, row) in rows.by_ref().take(*count) {
                    row.copy_from_slice(ring.row(position.into()));
                }
            }
        };
        Table::build(size, spare, gather, rng)
    }
}

/// The work of building one table in place of several, which keep serving reads meanwhile. If it
/// is dropped, or its result is, they stay.
#[must_use = "run the merge and pass its result to `Store::finish_merge`"]
pub struct Merge {
    pub(crate) selection: Selection,
    pub(crate) width: usize,
    pub(crate) spare: Option<Rows>,
    pub(crate) rng: ChaCha20Rng,
    pub(crate) ticket: Arc<Ticket>,
    pub(crate) is_large: bool,
}

impl Merge {
    /// Whether it is among the store's largest. Smaller ones should not queue behind it, or tables
    /// would pile up.
    pub fn is_large(&self) -> bool {
        self.is_large
    }

    /// Builds the new table.
    ///
    /// Leaks: the positions that it covers.
    pub fn run(mut self) -> Merged {
        Merged {
            table: self.selection.build(self.width, self.spare, &mut self.rng),
            ticket: self.ticket,
            is_large: self.is_large,
        }
    }
}

/// The result of a [`Merge`].
#[must_use = "pass it to `Store::finish_merge`"]
pub struct Merged {
    pub(crate) table: Table,
    pub(crate) ticket: Arc<Ticket>,
    pub(crate) is_large: bool,
}

impl Merged {
    /// As [`Merge::is_large`].
    pub fn is_large(&self) -> bool {
        self.is_large
    }
}
