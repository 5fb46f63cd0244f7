//! A batch code, so that several reads cost the server three passes over the table at most.
//!
//! It is the cuckoo code of the SealPIR paper. Each block is in three buckets, and a request has one
//! query for each bucket. The client finds a bucket of its own for each block that it wants. One that
//! gets none waits for the next round, which the server cannot see.

use pingpong_pir_lattice::query_bytes;

const COPIES: usize = 3;

/// The buckets of a table.
pub struct BatchCode {
    /// The blocks in each, in order.
    buckets: Vec<Vec<u32>>,
}

impl BatchCode {
    /// For so many reads a round. With three or fewer, every bucket has every block.
    pub fn new(reads: u32, blocks: usize) -> Self {
        let mut buckets = vec![Vec::new(); Self::bucket_count(reads)];
        let count = buckets.len();
        for block in 0..blocks as u32 {
            let mut order = Vec::from_iter(0..count);
            if count > COPIES {
                let hash = blake3::hash(&block.to_le_bytes());
                for (at, &bytes) in hash.as_bytes().as_chunks().0[..COPIES].iter().enumerate() {
                    order.swap(at, at + u32::from_le_bytes(bytes) as usize % (count - at));
                }
            }
            (order.into_iter().take(COPIES)).for_each(|bucket| buckets[bucket].push(block));
        }
        Self { buckets }
    }

    pub(crate) fn bucket_count(reads: u32) -> usize {
        match reads as usize {
            few @ ..=COPIES => few,
            reads => (3 * reads).div_ceil(2),
        }
    }

    /// The blocks in each bucket, in order.
    pub fn buckets(&self) -> &[Vec<u32>] {
        &self.buckets
    }

    /// The length of one query for each bucket.
    pub fn query_bytes(&self) -> usize {
        (self.buckets.iter().map(|it| query_bytes(it.len()))).sum()
    }

    /// For each bucket, the position in it of one of the `wanted` blocks. The earlier ones come first.
    pub fn assign(&self, wanted: &[u32]) -> Vec<Option<usize>> {
        let mut chosen = vec![None; self.buckets.len()];
        for &block in wanted {
            self.insert(block, &mut chosen, &mut vec![false; self.buckets.len()]);
        }
        chosen
    }

    /// Takes a bucket, if it is free or its block can move on.
    fn insert(&self, block: u32, chosen: &mut [Option<usize>], tried: &mut [bool]) -> bool {
        for (bucket, blocks) in self.buckets.iter().enumerate() {
            if let Ok(position) = blocks.binary_search(&block)
                && !std::mem::replace(&mut tried[bucket], true)
                && chosen[bucket].is_none_or(|other| self.insert(blocks[other], chosen, tried))
            {
                chosen[bucket] = Some(position);
                return true;
            }
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use rand::{SeedableRng, rngs::ChaCha20Rng, seq::index::sample};

    use super::*;

    #[test]
    fn nearly_every_batch_is_served_whole_from_three_copies_of_the_table() {
        let mut rng = ChaCha20Rng::seed_from_u64(0);
        for reads in 1..=8 {
            let code = BatchCode::new(reads, 2000);
            let stored: usize = code.buckets().iter().map(Vec::len).sum();
            assert_eq!(stored, 2000 * reads.min(3) as usize);

            let is_served_whole = |_: &u32| {
                let wanted = sample(&mut rng, 2000, reads as usize);
                let wanted = Vec::from_iter(wanted.into_iter().map(|block| block as u32));
                let chosen = code.assign(&wanted).into_iter().zip(code.buckets());
                let served = Vec::from_iter(chosen.filter_map(|(at, blocks)| Some(blocks[at?])));
                assert!(served.contains(&wanted[0]) && served.iter().all(|it| wanted.contains(it)));
                wanted.iter().all(|block| served.contains(block))
            };
            assert!((0..1000).filter(is_served_whole).count() >= 995, "{reads}");
        }
    }
}
