//! Builds a table from rows.

use std::ops::BitOr;

use rand::CryptoRng;

use super::{ARRIVAL, BUCKET, Shape, Table, is_real, key_of};
use crate::hash::BucketHash;
use crate::network::Span;
use crate::sort::sort_span;
use crate::{Flag, Rows, Word, clear_if, place};

const NO_BUCKET: Word = Word::new(u64::MAX);

/// Per row, the flags, counts and hashes that a build holds beside the table.
const BOOKKEEPING_WORDS: usize = 4;

impl Table {
    /// Builds a table from the `cells` rows of `width` words that `gather` writes: a key at
    /// [`Table::KEY`], and a cell after the header. A zero key marks a dummy. Of rows with the same
    /// key, the first one counts.
    ///
    /// The rows are gathered in the table's own memory, which is `spare` if that is large enough.
    ///
    /// Leaks: the number of rows and their width.
    pub fn build(
        (cells, width): (usize, usize),
        spare: Option<Rows>,
        gather: impl FnOnce(&mut [Word]),
        rng: &mut impl CryptoRng,
    ) -> Self {
        let shape = Shape::for_cells(cells);
        let mut storage = (spare.and_then(|spare| spare.reshape(width, shape.row_count())))
            .unwrap_or_else(|| Rows::new(width, shape.row_count()));
        gather(&mut storage.words_mut()[..cells * width]);
        Self::fill(shape, storage, cells, rng)
    }

    /// The most memory that [`Table::build`] takes, its result included.
    pub fn build_bytes(cells: usize, width: usize) -> u64 {
        let bookkeeping = cells * BOOKKEEPING_WORDS * size_of::<Word>();
        Self::bytes_for(cells, width) + bookkeeping as u64
    }

    /// Spreads the first `cells` rows of `storage` over all of them, whatever the others held.
    ///
    /// Draws the hash functions only now, when the rows are fixed, so that no writer can aim at a
    /// bucket. Should a tier spill more than its bound, the excess is lost like any undelivered
    /// cell: building again would show that it had happened.
    fn fill(shape: Shape, mut storage: Rows, cells: usize, rng: &mut impl CryptoRng) -> Self {
        let (width, mut waiting) = (storage.width(), cells);
        let mut hashes = Vec::with_capacity(shape.tiers.len());
        let mut free = storage.words_mut();
        for tier in shape.tiers {
            let hash = BucketHash::random(tier.bins.count, rng);
            let buckets;
            (buckets, free) = free.split_at_mut(tier.bins.total_rows() * width);
            let rows = &mut buckets[..waiting * width];
            name_buckets(rows, width, &hash);
            if hashes.is_empty() {
                sort_and_drop_duplicates(rows, width);
            } else {
                sort_span::<1>(Span::new(rows, width));
            }
            place(buckets, waiting, tier.bins, &mut free[..tier.spill * width]);
            waiting = tier.spill;
            hashes.push(hash);
        }

        let (stash, unused) = free.split_at_mut(waiting * width);
        unused.fill(Word::ZERO);
        clear_dummies_and_duplicates(stash, width);
        Self {
            shape,
            hashes,
            storage,
            cells,
        }
    }
}

fn name_buckets(rows: &mut [Word], width: usize, hash: &BucketHash) {
    let keys: Vec<_> = rows.chunks_exact(width).map(key_of).collect();
    let buckets = hash.buckets(keys.into_iter());
    for ((row, bucket), arrival) in rows.chunks_exact_mut(width).zip(buckets).zip(0..) {
        row[BUCKET] = is_real(row).select(bucket, NO_BUCKET);
        row[ARRIVAL] = Word(arrival);
    }
}

/// Equal keys share a bucket, so many of them would overflow it. Ties are broken by arrival:
/// otherwise the survivor would depend on other people's rows, and tell its writer about them.
fn sort_and_drop_duplicates(rows: &mut [Word], width: usize) {
    sort_span::<{ ARRIVAL + 1 }>(Span::new(rows, width));
    let mut previous = [Word::ZERO; 2];
    for row in rows.chunks_exact_mut(width) {
        let key = key_of(row);
        row[BUCKET] = same_key(key, previous).select(NO_BUCKET, row[BUCKET]);
        previous = key;
    }
}

/// A table that is only a stash has not been through [`sort_and_drop_duplicates`].
fn clear_dummies_and_duplicates(stash: &mut [Word], width: usize) {
    let keys: Vec<_> = stash.chunks_exact(width).map(key_of).collect();
    for (position, row) in stash.chunks_exact_mut(width).enumerate() {
        let repeats = |earlier: &[Word; 2]| same_key(*earlier, keys[position]);
        let unwanted = (keys[..position].iter().map(repeats)).fold(!is_real(row), Flag::bitor);
        clear_if(unwanted, row);
    }
}

fn same_key(a: [Word; 2], b: [Word; 2]) -> Flag {
    ((a[0] ^ b[0]) | (a[1] ^ b[1])).is_zero()
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::ChaCha8Rng;

    use super::*;
    use crate::{Bins, Reveal, Tier};

    #[test]
    fn an_overflow_loses_cells_and_corrupts_none() {
        let shape = Shape {
            tiers: &[Tier {
                bins: Bins {
                    count: 100,
                    capacity: 1,
                },
                spill: 3,
            }],
            stash: 3,
        };
        let mut rows = Rows::new(8, shape.row_count());
        for (row, key) in rows.iter_mut().zip(1..=100) {
            row.fill(Word(key));
        }
        let table = Table::fill(shape, rows, 100, &mut ChaCha8Rng::seed_from_u64(1));

        let keys: Vec<_> = (1..=100).flat_map(|key| [Word(key); 2]).collect();
        let mut cells = Rows::new(4, 100);
        table.look_up(&keys, &mut cells);
        let mut found = 0;
        for (cell, key) in cells.iter().zip(1..) {
            let cell: Vec<_> = cell.iter().map(|word| word.reveal(Reveal::Test)).collect();
            assert!(cell == [key; 4] || cell == [0; 4]);
            found += usize::from(cell[0] == key);
        }
        // About 1 - 1/e of the cells find their bucket free.
        assert!((55..80).contains(&found), "{found}");
    }
}
