//! An immutable hash table whose construction and lookups are oblivious.

mod bound;
mod build;
mod lookup;
mod shape;

pub use bound::spill_bound;
pub use shape::{Shape, Tier};

use std::ops::Range;

use crate::hash::BucketHash;
use crate::{Flag, Rows, Word};

/// Cells under 128-bit keys, in tiers of small buckets and a stash.
///
/// Each tier has its own secret hash function. A cell lies in the first tier in which its bucket
/// had room, and a lookup scans the key's bucket in every tier. So a lookup shows one uniformly
/// random bucket per tier, hit or miss, **provided that no key is looked up twice**.
pub struct Table {
    shape: Shape,
    hashes: Vec<BucketHash>,
    /// The tiers and then the stash. A row is a header and a cell; an empty one has a zero key
    /// and a zero cell.
    storage: Rows,
    cells: usize,
}

// A row's header, in the order that a build sorts by.
const BUCKET: usize = 0;
const KEY: usize = 1;
const ARRIVAL: usize = 3;

impl Table {
    /// The words that come before the cell in a row. Those beside the key are for the table's own use.
    pub const HEADER_WORDS: usize = 4;

    /// Where in a row the key is.
    pub const KEY: Range<usize> = KEY..KEY + 2;

    /// The public number of cells, dummies included.
    pub fn cells(&self) -> usize {
        self.cells
    }

    /// The memory that it holds.
    pub fn bytes(&self) -> u64 {
        self.storage.capacity_bytes()
    }

    /// Gives up the storage, so that another table can be built in it.
    pub fn into_spare(self) -> Rows {
        self.storage
    }

    /// The memory that a table takes for `cells` cells in rows of `width` words.
    pub fn bytes_for(cells: usize, width: usize) -> u64 {
        Shape::for_cells(cells).row_count() as u64 * (width * size_of::<Word>()) as u64
    }
}

#[inline(always)]
fn key_of(row: &[Word]) -> [Word; 2] {
    [row[KEY], row[KEY + 1]]
}

#[inline(always)]
fn is_real(row: &[Word]) -> Flag {
    !(row[KEY] | row[KEY + 1]).is_zero()
}
