//! Looks a batch of keys up in one table.

use super::{KEY, Table};
use crate::cpu::memory::prefetch;
use crate::cpu::vector::{Block, Lanes, vectorised};
use crate::threads::{OneThread, Threads, parts_for, share};
use crate::{Reveal, Rows, Word};

/// How many keys ahead buckets are fetched: enough to hide main memory's latency.
const LOOKAHEAD: usize = 2;

/// The blocks of a cell that stay in registers while rows are scanned: the default cell, whole.
const HELD_BLOCKS: usize = 8;

impl Table {
    /// For each key (two words) that the table holds, overwrites the matching row of `cells` with
    /// its cell, and leaves the other rows alone. The zero key finds zeros or nothing.
    ///
    /// Leaks: the number of keys, and for each a bucket in every tier. Those are uniform and
    /// independent of everything else as long as no key is looked up twice in one table.
    ///
    /// # Panics
    /// Unless `cells` has one row for each key, as wide as the table's cells.
    pub fn look_up(&self, keys: &[Word], cells: &mut Rows) {
        Self::look_up_in_turn(&[self], keys, cells, &OneThread);
    }

    /// [`Table::look_up`] in one table after another, so that the last to hold a key prevails. A
    /// large batch is shared among `threads`.
    ///
    /// Leaks: what each lookup does.
    pub fn look_up_in_turn(
        tables: &[&Self],
        keys: &[Word],
        cells: &mut Rows,
        threads: &dyn Threads,
    ) {
        let cell_words = cells.width();
        assert_eq!(
            keys.len(),
            2 * cells.len(),
            "each cell needs a key of two words"
        );
        let fits = |table: &&Self| cell_words + Self::HEADER_WORDS == table.storage.width();
        assert!(tables.iter().all(fits), "cells of another width");
        let each = cells
            .len()
            .div_ceil(parts_for(cells.len(), threads.count()))
            .max(1);
        let cells = cells.words_mut().chunks_mut(each * cell_words);
        let parts = keys.as_chunks().0.chunks(each).zip(cells);
        share(threads, parts, |(keys, cells)| {
            for table in tables {
                table.look_up_part(keys, cells);
            }
        });
    }

    fn look_up_part(&self, keys: &[[Word; 2]], cells: &mut [Word]) {
        let width = self.storage.width();
        let probes = self.probes(keys);
        let probes_per_key = self.hashes.len() + 1;
        let probes_of = |key: usize| probes.get(key * probes_per_key..(key + 1) * probes_per_key);

        vectorised!(|lanes| {
            let cells = cells.chunks_exact_mut(width - Self::HEADER_WORDS);
            for (i, (key, cell)) in keys.iter().zip(cells).enumerate() {
                let probes = Probes {
                    own: probes_of(i).expect("every key has its probes"),
                    coming: match probes_of(i + LOOKAHEAD) {
                        Some([buckets @ .., _stash]) => buckets,
                        _ => &[],
                    },
                };
                let (wide, narrow) = cell.as_chunks_mut().0.as_chunks_mut::<HELD_BLOCKS>();
                let mut offset = Self::HEADER_WORDS;
                for part in wide {
                    scan(lanes, key, probes, width, offset, part);
                    offset += 4 * HELD_BLOCKS;
                }
                for part in narrow.as_chunks_mut::<1>().0 {
                    scan(lanes, key, probes, width, offset, part);
                    offset += 4;
                }
            }
        });
    }

    /// For each key in turn, its bucket in every tier and then the stash.
    fn probes(&self, keys: &[[Word; 2]]) -> Vec<&[Word]> {
        let (width, storage) = (self.storage.width(), self.storage.words());
        let (mut tiers, stash) = storage.split_at(storage.len() - self.shape.stash * width);
        let probes_per_key = self.hashes.len() + 1;
        let mut probes = vec![stash; keys.len() * probes_per_key];
        for (level, (tier, hash)) in self.shape.tiers.iter().zip(&self.hashes).enumerate() {
            let bucket_words = tier.bins.capacity * width;
            let buckets = hash.buckets(keys.iter().copied());
            for (probes, bucket) in probes.chunks_exact_mut(probes_per_key).zip(buckets) {
                let bucket = bucket.reveal(Reveal::ProbedBucket) as usize;
                probes[level] = &tiers[bucket * bucket_words..][..bucket_words];
            }
            tiers = &tiers[tier.bins.count * bucket_words..];
        }
        probes
    }
}

/// The buckets to scan for one key, and those to fetch meanwhile for a later one.
#[derive(Clone, Copy)]
struct Probes<'a> {
    own: &'a [&'a [Word]],
    coming: &'a [&'a [Word]],
}

/// Overwrites `part` with the words at `offset` in the probed row that has `key`, if one does.
/// No two do, but for the zero key, whose cells are zero.
#[inline(always)]
fn scan<L: Lanes, const BLOCKS: usize>(
    lanes: L,
    key: &[Word; 2],
    probes: Probes<'_>,
    width: usize,
    offset: usize,
    part: &mut [Block; BLOCKS],
) {
    let key = [lanes.splat(key[0]), lanes.splat(key[1])];
    let mut found = lanes.splat(Word::ZERO);
    let mut held = [found; BLOCKS];
    for (tier, mut rows) in probes.own.iter().copied().enumerate() {
        let mut coming = probes.coming.get(tier).copied().unwrap_or_default();
        while let Some(row) = rows.split_off(..width) {
            // A row at a time: a burst of loads would stall until most of them had come.
            if let Some(coming) = coming.split_off(..width) {
                prefetch(&coming[Table::KEY]);
                prefetch(&coming[offset..][..4 * BLOCKS]);
                prefetch(&coming[offset + 4 * BLOCKS - 1..][..1]);
            }
            let hit = lanes.hide(lanes.and(
                lanes.equal(lanes.splat(row[KEY]), key[0]),
                lanes.equal(lanes.splat(row[KEY + 1]), key[1]),
            ));
            found = lanes.or(found, hit);
            let blocks = row[offset..][..4 * BLOCKS].as_chunks().0;
            for i in 0..BLOCKS {
                held[i] = lanes.or(held[i], lanes.and(hit, lanes.load(&blocks[i])));
            }
        }
    }
    for i in 0..BLOCKS {
        part[i] = lanes.store(lanes.select(found, held[i], lanes.load(&part[i])));
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::ChaCha8Rng;

    use super::*;

    /// The offsets probed for keys 1 to 100, in a table that holds those keys or only dummies.
    fn probed(real: bool, seed: u64) -> Vec<usize> {
        let keys: Vec<_> = (1..=100).map(|key| [Word(key); 2]).collect();
        let gather = |rows: &mut [Word]| {
            for (row, key) in rows.chunks_mut(8).zip(&keys).filter(|_| real) {
                row[Table::KEY].copy_from_slice(key);
            }
        };
        let table = Table::build(
            (1000, 8),
            None,
            gather,
            &mut ChaCha8Rng::seed_from_u64(seed),
        );
        let offset =
            |probe: &&[Word]| probe.as_ptr().addr() - table.storage.words().as_ptr().addr();
        table.probes(&keys).iter().map(offset).collect()
    }

    #[test]
    fn probes_depend_on_the_hash_key_and_not_on_what_is_stored() {
        assert_eq!(probed(true, 1), probed(false, 1));
        assert_ne!(probed(true, 1), probed(true, 2));
    }
}
