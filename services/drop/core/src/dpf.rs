//! A distributed point function: two keys that expand to the same leaves everywhere but at one.
//!
//! This is the tree of Boyle, Gilboa and Ishai, "Function Secret Sharing: Improvements and Extensions"
//! (CCS 2016). A node is 128 bits: its lowest is the control bit, and the others are the seed. Nodes
//! expand by `AES(x) ^ x` under a public key, which is fresh for each write.

use std::array::from_fn;

use aes::{
    Aes128Enc, Block,
    cipher::{
        BlockCipherEncBackend, BlockCipherEncClosure, BlockCipherEncrypt, BlockSizeUser, KeyInit,
        ParBlocks, consts::U16,
    },
};

use crate::{
    Malformed,
    crypto::{half, hash},
    wire::Reader,
};

pub(crate) const LEVEL_BYTES: usize = 17;
/// The parents that are expanded together. Their children are what VAES encrypts at a time.
const RUN: usize = 32;

/// The two generators of one write: for the tree, and from a leaf to a mailbox's bytes.
pub(crate) struct Generators {
    tree: Aes128Enc,
    pub(crate) payload: Aes128Enc,
}

/// The part of a key that both servers get. Each also has a root of its own.
#[derive(Clone)]
pub(crate) struct Corrections {
    /// For the left and the right child. The two differ at most in the control bit.
    pub(crate) levels: Vec<[u128; 2]>,
    pub(crate) payload: Vec<u8>,
}

/// One server's leaves of one write, from which it changes its table.
pub struct Leaves {
    pub(crate) nodes: Vec<[u8; 16]>,
    pub(crate) generator: Aes128Enc,
    pub(crate) correction: Vec<u8>,
}

/// All ones if the lowest bit is set.
pub(crate) fn mask(bit: u128) -> u128 {
    0u128.wrapping_sub(bit & 1)
}

/// Leaks: nothing.
pub(crate) fn select(bit: u128, [unset, set]: [u128; 2]) -> u128 {
    unset ^ (mask(bit) & (unset ^ set))
}

impl Generators {
    pub(crate) fn new(salt: &[u8]) -> Self {
        let cipher = |label| Aes128Enc::new(&half(&hash(label, &[salt])).into());
        Self {
            tree: cipher("tree"),
            payload: cipher("payload"),
        }
    }

    fn children(&self, node: u128) -> [u128; 2] {
        [node & !1, node | 1].map(|input| scramble(&self.tree, input))
    }

    /// Makes the corrections with which these roots put `message` at `index`, and gives the XOR of
    /// the two leaves there. The roots' control bits must differ.
    ///
    /// Leaks: the depth and the message's length.
    pub(crate) fn generate(
        &self,
        mut nodes: [u128; 2],
        depth: usize,
        index: u32,
        message: &[u8],
    ) -> (Corrections, u128) {
        let mut levels = Vec::with_capacity(depth);
        for level in (0..depth).rev() {
            let bit = u128::from(index >> level & 1);
            let [a, b] = nodes.map(|node| self.children(node));
            let [left, right] = [a[0] ^ b[0], a[1] ^ b[1]];
            // Off the path the children become equal. On it their control bits come to differ.
            let seed = select(bit, [right, left]) & !1;
            let correction = [seed | (left ^ bit ^ 1) & 1, seed | (right ^ bit) & 1];
            let kept = select(bit, correction);
            nodes = [(a, nodes[0]), (b, nodes[1])]
                .map(|(children, parent)| select(bit, children) ^ (mask(parent) & kept));
            levels.push(correction);
        }
        let mut payload = message.to_vec();
        for (counter, block) in (0u128..).zip(payload.as_chunks_mut().0) {
            let [a, b] = nodes.map(|leaf| scramble(&self.payload, leaf ^ counter << 64));
            *block = (u128::from_le_bytes(*block) ^ a ^ b).to_le_bytes();
        }
        (Corrections { levels, payload }, nodes[0] ^ nodes[1])
    }

    /// The first `count` leaves under `root`, a level at a time so that AES has many blocks in flight.
    ///
    /// Leaks: the count.
    pub(crate) fn expand(self, root: u128, corrections: &Corrections, count: usize) -> Leaves {
        let mut nodes = vec![[0; 16]; count.next_multiple_of(2 * RUN)];
        nodes[0] = root.to_le_bytes();
        for (below, correction) in (0..corrections.levels.len()).rev().zip(&corrections.levels) {
            let length = count.div_ceil(1 << below).next_multiple_of(2 * RUN);
            self.tree.encrypt_with_backend(Level {
                nodes: &mut nodes[..length],
                correction: *correction,
            });
        }
        nodes.truncate(count);
        Leaves {
            nodes,
            generator: self.payload,
            correction: corrections.payload.clone(),
        }
    }
}

/// Replaces the parents in the first half of `nodes` with their children. It goes from the end, so that
/// no parent is overwritten before its turn.
struct Level<'a> {
    nodes: &'a mut [[u8; 16]],
    correction: [u128; 2],
}

impl BlockSizeUser for Level<'_> {
    type BlockSize = U16;
}

impl BlockCipherEncClosure for Level<'_> {
    #[inline(always)]
    fn call<B: BlockCipherEncBackend<BlockSize = U16>>(self, backend: &B) {
        // Words of the machine's order, in which the compiler makes vectors of a pair of children.
        let words = |pair: [u128; 2]| bytemuck::cast::<_, [u64; 4]>(pair.map(u128::to_le_bytes));
        let (correction, keep, set) = (words(self.correction), words([!1; 2]), words([0, 1]));
        for first in (0..self.nodes.len() / (2 * RUN)).rev().map(|run| run * RUN) {
            let parents: [[u64; 2]; RUN] =
                bytemuck::pod_read_unaligned(self.nodes[first..][..RUN].as_flattened());
            let (mut children, mut pads) = ([[0; 4]; RUN], [[0; 4]; RUN]);
            for ((pair, pad), parent) in children.iter_mut().zip(&mut pads).zip(parents) {
                let mask = 0u64.wrapping_sub(u64::from_le(parent[0]) & 1);
                *pair = from_fn(|at| parent[at % 2] & keep[at] | set[at]);
                *pad = from_fn(|at| pair[at] ^ (mask & correction[at]));
            }
            encrypt(backend, bytemuck::bytes_of_mut(&mut children));
            let out = self.nodes[2 * first..][..2 * RUN].as_flattened_mut();
            let parts = bytemuck::bytes_of(&children)
                .iter()
                .zip(bytemuck::bytes_of(&pads));
            (out.iter_mut().zip(parts)).for_each(|(out, (child, pad))| *out = child ^ pad);
        }
    }
}

/// Encrypts whole blocks in place, as many at a time as the processor takes.
#[inline(always)]
pub(crate) fn encrypt<B: BlockCipherEncBackend<BlockSize = U16>>(backend: &B, bytes: &mut [u8]) {
    let (blocks, _) = Block::slice_as_chunks_mut(bytes);
    let (runs, rest) = ParBlocks::<B>::slice_as_chunks_mut(blocks);
    for run in runs {
        backend.encrypt_par_blocks_inplace(run);
    }
    for block in rest {
        backend.encrypt_block_inplace(block);
    }
}

pub(crate) fn scramble(cipher: &Aes128Enc, input: u128) -> u128 {
    let mut block = input.to_le_bytes().into();
    cipher.encrypt_block(&mut block);
    u128::from_le_bytes(block.into()) ^ input
}

impl Corrections {
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        for [left, right] in &self.levels {
            out.extend(left.to_le_bytes());
            out.push((right & 1) as u8);
        }
        out.extend(&self.payload);
    }

    pub(crate) fn read(reader: &mut Reader, depth: usize, bytes: usize) -> Result<Self, Malformed> {
        let level = |_| match (reader.u128()?, reader.u8()?) {
            (left, bit @ (0 | 1)) => Ok([left, left & !1 | u128::from(bit)]),
            _ => Err(Malformed),
        };
        Ok(Self {
            levels: (0..depth).map(level).collect::<Result<_, _>>()?,
            payload: reader.take(bytes)?.to_vec(),
        })
    }
}
