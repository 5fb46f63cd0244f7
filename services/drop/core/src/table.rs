//! One server's share of every mailbox, and the loop in which it spends its time.

use aes::cipher::{
    BlockCipherEncBackend, BlockCipherEncClosure, BlockCipherEncrypt, BlockSizeUser, consts::U16,
};
use branches::prefetch_read_data;
use rand::{CryptoRng, RngExt};

use crate::{Leaves, Parameters, dpf::encrypt};

/// A mailbox is a whole number of these, which is what VAES encrypts at a time.
pub(crate) const MAILBOX_UNIT: usize = 1024;
const CACHE_LINE: usize = 64;
/// Several writes pass over so many bytes before any goes on, while these are in the cache.
const TILE_BYTES: usize = 256 << 10;
/// A page ahead, where the processor's own prefetcher does not look.
const PREFETCH_LINES: usize = 64;
const L2: i32 = 1;
/// On average, noise hits one mailbox in so many.
const NOISE_RATIO: u32 = 32;

/// A share of the mailboxes. Alone it is random.
pub struct Table {
    /// With slack in front, so that the mailboxes start on a cache line.
    buffer: Vec<u8>,
    start: usize,
    mailbox_bytes: usize,
}

/// Some mailboxes of a [`Table`], for one thread.
pub struct Stripe<'a> {
    first: usize,
    bytes: &'a mut [u8],
    mailbox_bytes: usize,
}

impl Table {
    /// An empty one.
    pub fn new(parameters: &Parameters) -> Self {
        let mut buffer = vec![0; parameters.table_bytes() + CACHE_LINE];
        let start = buffer.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        buffer.truncate(start + parameters.table_bytes());
        Self {
            buffer,
            start,
            mailbox_bytes: parameters.mailbox_bytes as usize,
        }
    }

    /// All mailboxes, the dummy first.
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// For loading and for emptying.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.buffer[self.start..]
    }

    /// Garbles a secret number of random mailboxes, once for each epoch.
    pub fn add_noise(&mut self, parameters: &Parameters, rng: &mut impl CryptoRng) {
        let size = self.mailbox_bytes;
        for mailbox in noise(parameters, rng) {
            rng.fill_bytes(&mut self.bytes_mut()[mailbox as usize * size..][..size]);
        }
    }

    /// Cuts it into at most so many parts.
    pub fn stripes(&mut self, count: usize) -> impl Iterator<Item = Stripe<'_>> {
        let mailbox_bytes = self.mailbox_bytes;
        let each = (self.bytes().len() / mailbox_bytes).div_ceil(count);
        let parts = self.bytes_mut().chunks_mut(each * mailbox_bytes);
        parts.enumerate().map(move |(number, bytes)| Stripe {
            first: number * each,
            bytes,
            mailbox_bytes,
        })
    }
}

/// The mailboxes that one side garbles.
///
/// The other side can fill the mailboxes with tips of its own, and see from their receipts which were
/// hit. Noise picks mailboxes as a source does, and its count is geometric, so each real fragment makes
/// any result only slightly more likely. The pool's count tells nothing of the reserved mailboxes'.
pub(crate) fn noise(parameters: &Parameters, rng: &mut impl CryptoRng) -> Vec<u32> {
    let mut mailboxes = Vec::new();
    for range in [parameters.pool(), parameters.reserved()] {
        let count = range.end - range.start;
        while rng.random_ratio(count, count + NOISE_RATIO) {
            mailboxes.push(rng.random_range(range.clone()));
        }
    }
    mailboxes
}

impl Stripe<'_> {
    /// Adds this server's share of each write to every mailbox.
    ///
    /// Leaks: the number of writes.
    pub fn apply(&mut self, writes: &[Leaves]) {
        let each = TILE_BYTES / self.mailbox_bytes;
        let counter = |number: usize| ((number as u128) << 64).to_le_bytes();
        let counters = units(&Vec::from_iter(
            (0..self.mailbox_bytes / 16).flat_map(counter),
        ));
        let corrections = Vec::from_iter(writes.iter().map(|it| units(&it.correction)));
        for (number, tile) in self.bytes.chunks_mut(each * self.mailbox_bytes).enumerate() {
            for (write, correction) in writes.iter().zip(&corrections) {
                write.generator.encrypt_with_backend(Sweep {
                    leaves: &write.nodes[self.first + number * each..],
                    counters: &counters,
                    correction,
                    mailboxes: bytemuck::cast_slice_mut(tile),
                });
            }
        }
    }
}

/// A cache line, and the widest vector.
type Line = [u64; 8];
type Unit = [Line; MAILBOX_UNIT / CACHE_LINE];

fn units(bytes: &[u8]) -> Vec<Unit> {
    let units = bytes.chunks_exact(MAILBOX_UNIT);
    units.map(bytemuck::pod_read_unaligned).collect()
}

/// Repeats a statement for each line of a unit. Written as a loop, it is vectorised across the lines,
/// with shuffles that cost more than the AES.
macro_rules! for_each_line {
    ($at:ident, $statement:expr) => {
        for_each_line!($at, $statement, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($at:ident, $statement:expr, $($number:literal)*) => {{
        $(let $at = $number; $statement;)*
    }};
}

/// XORs `AES(x) ^ leaf` into each block, where `x` is the mailbox's leaf XOR the block's counter, and the
/// correction too if the leaf's control bit is set. That is `AES(x) ^ x` but for the counter, which
/// would be the same on both sides and cancel.
///
/// The `aes` crate calls this from a function that is compiled for the processor's widest vectors. Inlined
/// there, the XORs use them too, and the key stream never leaves the registers.
struct Sweep<'a> {
    leaves: &'a [[u8; 16]],
    counters: &'a [Unit],
    correction: &'a [Unit],
    mailboxes: &'a mut [Unit],
}

impl BlockSizeUser for Sweep<'_> {
    type BlockSize = U16;
}

impl BlockCipherEncClosure for Sweep<'_> {
    #[inline(always)]
    fn call<B: BlockCipherEncBackend<BlockSize = U16>>(self, backend: &B) {
        let mailboxes = self.mailboxes.chunks_exact_mut(self.counters.len());
        let count = mailboxes.len();
        for (mailbox, leaf) in mailboxes.zip(self.leaves) {
            // For the next tile. The other writes' turns come between, and hide the pattern.
            prefetch_read_data::<_, L2>(std::ptr::from_ref(leaf).wrapping_add(count));
            let [low, high]: [u64; 2] = bytemuck::cast(*leaf);
            let leaf = [low, high, low, high, low, high, low, high];
            let mask = 0u64.wrapping_sub(u64::from_le(low) & 1);
            let constants = self.counters.iter().zip(self.correction);
            for (out, (counters, correction)) in mailbox.iter_mut().zip(constants) {
                let ahead = out.as_ptr().wrapping_add(PREFETCH_LINES);
                for_each_line!(at, prefetch_read_data::<_, L2>(ahead.wrapping_add(at)));
                let mut stream = Unit::default();
                for_each_line!(at, stream[at] = xor(leaf, counters[at]));
                encrypt(backend, bytemuck::bytes_of_mut(&mut stream));
                for_each_line!(at, {
                    let pad = xor(leaf, masked(correction[at], mask));
                    out[at] = xor(xor(out[at], stream[at]), pad);
                });
            }
        }
    }
}

#[inline(always)]
#[rustfmt::skip]
fn xor(a: Line, b: Line) -> Line {
    [a[0] ^ b[0], a[1] ^ b[1], a[2] ^ b[2], a[3] ^ b[3], a[4] ^ b[4], a[5] ^ b[5], a[6] ^ b[6], a[7] ^ b[7]]
}

#[inline(always)]
#[rustfmt::skip]
fn masked(a: Line, mask: u64) -> Line {
    [a[0] & mask, a[1] & mask, a[2] & mask, a[3] & mask, a[4] & mask, a[5] & mask, a[6] & mask, a[7] & mask]
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use aes::{
        Aes128Enc, Block,
        cipher::{InOut, KeyInit, ParBlocksSizeUser, consts::U30},
    };

    use rand::{SeedableRng, rngs::StdRng};

    use super::*;
    use crate::dpf::{mask, scramble};

    /// As wide as no mailbox is a multiple of.
    struct OddBackend(Aes128Enc);

    impl BlockSizeUser for OddBackend {
        type BlockSize = U16;
    }

    impl ParBlocksSizeUser for OddBackend {
        type ParBlocksSize = U30;
    }

    impl BlockCipherEncBackend for OddBackend {
        fn encrypt_block(&self, block: InOut<'_, '_, Block>) {
            self.0.encrypt_block_inout(block);
        }
    }

    #[test]
    fn noise_garbles_the_mailboxes_that_are_drawn_and_no_others() {
        let (parameters, rng) = (Parameters::default(), || StdRng::seed_from_u64(1));
        let mut table = Table::new(&parameters);
        table.add_noise(&parameters, &mut rng());
        let mailboxes = (0..).zip(table.bytes().chunks(1024));
        let hit = mailboxes.filter(|it| *it.1 != [0; 1024]).map(|it| it.0);
        let drawn = BTreeSet::from_iter(noise(&parameters, &mut rng()));
        assert!(!drawn.is_empty() && drawn == hit.collect());
    }

    #[test]
    fn a_processor_of_another_width_computes_the_same() {
        let backend = OddBackend(Aes128Enc::new(&[1; 16].into()));
        let (leaves, correction) = ([6u128, 7], 99u128);
        let mut mailboxes = [Unit::default(); 2];
        let sweep = Sweep {
            leaves: &leaves.map(u128::to_le_bytes),
            counters: &units(&Vec::from_iter(
                (0..64u128).flat_map(|it| (it << 64).to_le_bytes()),
            )),
            correction: &units(&correction.to_le_bytes().repeat(64)),
            mailboxes: &mut mailboxes,
        };
        sweep.call(&backend);
        let blocks: &[[u8; 16]] = bytemuck::cast_slice(&mailboxes);
        for (at, block) in blocks.iter().enumerate() {
            let (leaf, counter) = (leaves[at / 64], (at as u128 % 64) << 64);
            let expected = scramble(&backend.0, leaf ^ counter) ^ (mask(leaf) & correction);
            assert_eq!(u128::from_le_bytes(*block), expected ^ counter);
        }
    }
}
