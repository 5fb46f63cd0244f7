//! The memory that a store reserves for its rings. It follows from their number alone.

use pingpong_oblivious::{Shape, Table, Word};
use pingpong_protocol::LaneSizes;

/// The rings fill this many of the largest tables. More means less memory, and slower reads.
const LARGEST_TABLES: usize = 8;
/// A merge of more cells holds a core for seconds, so past this size merges stop at half of the largest
/// table, and reads probe more tables instead.
const LONG_MERGE_CELLS: usize = 1 << 19;
/// Beyond those, in the same unit: one that is being built, and two for dead cells and for what
/// arrives during a merge.
const SPARE_TABLES: usize = 3;
/// Small tables take more room for a cell, so they are allowed for on top.
const SMALL_TABLES: u64 = 12;
const SMALL_TABLE_SHARE: usize = 32;
/// A batch becomes a table on the round's own thread, so it is cut at this size.
const MAX_BATCH_BYTES: usize = 16 << 20;
/// For a ring's entry in the map, its lock and its allocations.
const RING_OVERHEAD_BYTES: usize = 256;
/// A table for more cells may have fewer rows, if its last tier is of another kind. In all tables
/// together that never saves as many rows as this.
const DEEPEST_DIP_ROWS: usize = 1 << 16;

/// The most that a store with so many rings needs, whatever their owners write. It never falls with
/// more rings, so whether some accounts fit does not depend on the order in which they come.
pub fn reserved_bytes(sizes: &LaneSizes, rings: usize) -> u64 {
    let needed = |rings| {
        let scale = Scale::new(sizes, rings);
        scale.ring_bytes() + scale.table_bytes()
    };
    let fewer = rings.saturating_sub(DEEPEST_DIP_ROWS / sizes.ring_cells as usize);
    (fewer..=rings).map(needed).fold(0, u64::max)
}

/// The sizes that follow from a number of rings.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    /// Words in a row of a ring or a table.
    pub(crate) width: usize,
    /// The most cells in one table.
    pub(crate) largest: usize,
    rings: usize,
    ring_cells: usize,
}

impl Scale {
    pub(crate) fn new(sizes: &LaneSizes, rings: usize) -> Self {
        let ring_cells = sizes.ring_cells as usize;
        Self {
            width: Table::HEADER_WORDS + sizes.cell_words(),
            largest: (rings * ring_cells / LARGEST_TABLES).min(Shape::MAX_CELLS),
            rings,
            ring_cells,
        }
    }

    /// The most cells that a merge gathers.
    pub(crate) fn merge_cells(&self) -> usize {
        self.largest.min(LONG_MERGE_CELLS).max(self.largest / 2)
    }

    /// The most rows that wait for their first table.
    pub(crate) fn batch_cells(&self) -> usize {
        (self.largest / 4).min(MAX_BATCH_BYTES / self.row_bytes())
    }

    /// The rings, with a byte for each position that names its table, and a batch in a vector
    /// that may have doubled.
    pub(crate) fn ring_bytes(&self) -> u64 {
        let each = self.ring_cells * (self.row_bytes() + 1) + RING_OVERHEAD_BYTES;
        (self.rings * each + 2 * self.batch_cells() * self.row_bytes()) as u64
    }

    /// Enough for tables and merges never to hold up a round, if merges keep pace.
    pub(crate) fn table_bytes(&self) -> u64 {
        let small = self.bytes_of(self.largest / SMALL_TABLE_SHARE);
        self.least_table_bytes()
            + (SPARE_TABLES - 1) as u64 * self.bytes_of(self.largest)
            + SMALL_TABLES * small
    }

    /// What tables take with no dead cell in them, and room to build the next.
    pub(crate) fn least_table_bytes(&self) -> u64 {
        let full = (self.rings * self.ring_cells).div_ceil(self.largest.max(1));
        (full + 1) as u64 * self.bytes_of(self.largest)
    }

    pub(crate) fn bytes_of(&self, cells: usize) -> u64 {
        Table::bytes_for(cells, self.width)
    }

    fn row_bytes(&self) -> usize {
        self.width * size_of::<Word>()
    }
}

#[cfg(test)]
mod tests {
    use pingpong_protocol::Parameters;

    use super::*;

    #[test]
    fn more_rings_never_reserve_less() {
        for (_, &sizes) in Parameters::new("test").lanes().iter() {
            for ring_cells in [64, 256, 512, 16_384] {
                let sizes = LaneSizes {
                    ring_cells,
                    ..sizes
                };
                let reserved = (0..3000).map(|rings| reserved_bytes(&sizes, rings));
                assert!(reserved.is_sorted(), "{sizes:?}");
            }
        }
    }
}
