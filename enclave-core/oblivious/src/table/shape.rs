//! Chooses a table's tiers from its public number of cells.

use std::sync::OnceLock;

use super::bound::spill_bound;
use crate::Bins;

/// Each tier may overflow with probability 2^-68, so [`MAX_TIERS`] of them stay below 2^-64, with
/// room left for AES being a permutation and for buckets being not quite equally likely.
const TIER_BITS: u32 = 68;
const MAX_TIERS: usize = 8;

/// Up to here, scanning every cell costs less than hashing to one more tier.
const STASH_CELLS: usize = 48;

/// Up to here, a sparse last tier would take more memory than all the others.
const SMALL_TABLE_CELLS: usize = 1024;

/// Sizes are rounded up to this many leading bits, at most 3% more, and solved once each.
const CLASS_BITS: u32 = 6;
const CLASSES: usize = (Shape::MAX_CELLS.ilog2() as usize) << CLASS_BITS;

/// One level of buckets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tier {
    /// The buckets, of which a lookup scans one.
    pub bins: Bins,
    /// The room kept for cells that do not fit in them, which is the input of the next tier.
    pub spill: usize,
}

/// The public layout of a table: tiers of buckets, then a stash that every lookup scans whole.
/// The probability that its cells do not fit is below 2^-64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub(super) tiers: &'static [Tier],
    pub(super) stash: usize,
}

impl Shape {
    /// The most cells that one table holds.
    pub const MAX_CELLS: usize = 1 << 29;

    /// The shape for up to `cells` cells.
    ///
    /// # Panics
    /// Above [`Shape::MAX_CELLS`].
    pub fn for_cells(cells: usize) -> Self {
        static SOLVED: [OnceLock<Vec<Tier>>; CLASSES] = [const { OnceLock::new() }; CLASSES];

        assert!(
            cells <= Self::MAX_CELLS,
            "a table cannot hold {cells} cells"
        );
        if cells <= STASH_CELLS {
            return Self {
                tiers: &[],
                stash: cells,
            };
        }
        let shift = cells.ilog2() + 1 - CLASS_BITS;
        let leading = cells.div_ceil(1 << shift);
        let class = ((shift as usize) << CLASS_BITS) + leading;
        let tiers = SOLVED[class].get_or_init(|| solve(leading << shift));
        let stash = tiers.last().map_or(cells, |tier| tier.spill);
        Self { tiers, stash }
    }

    /// The tiers, largest first.
    pub fn tiers(self) -> &'static [Tier] {
        self.tiers
    }

    /// The rows in the stash.
    pub fn stash(self) -> usize {
        self.stash
    }

    /// All rows, full or empty.
    pub fn row_count(self) -> usize {
        self.stash
            + self
                .tiers
                .iter()
                .map(|tier| tier.bins.total_rows())
                .sum::<usize>()
    }
}

/// A lookup's cost is the bytes that it fetches from main memory, so the large tiers get buckets of
/// only two rows. Later tiers are small enough to be sparse, and to stay in the cache.
fn solve(mut cells: usize) -> Vec<Tier> {
    let (mut tiers, is_small) = (Vec::new(), cells <= SMALL_TABLE_CELLS);
    while cells > STASH_CELLS {
        let (count, capacity) = match tiers.len() {
            _ if cells <= 256 && is_small => (cells.div_ceil(3), 9),
            _ if cells <= 256 => (2 * cells, 4),
            0 => ((4 * cells).div_ceil(5), 2),
            1 => (cells, 2),
            _ => (2 * cells, 2),
        };
        let bins = Bins { count, capacity };
        cells = spill_bound(cells, bins, TIER_BITS);
        tiers.push(Tier { bins, spill: cells });
        assert!(
            tiers.len() <= MAX_TIERS,
            "each tier spills a small share of its cells"
        );
    }
    tiers
}
