//! Two ways to XOR one AES-CTR stream over a table. A write is compared with the faster.
//!
//! They are a crate of their own, in one codegen unit. Across units the `aes` crate's code is inlined only
//! by luck, and a baseline that is slower by half would flatter every ratio.

use aes::{
    Aes128Enc,
    cipher::{
        BlockCipherEncBackend, BlockCipherEncClosure, BlockCipherEncrypt, BlockSizeUser, KeyInit,
        KeyIvInit, ParBlocks, StreamCipher, consts::U16, typenum::Unsigned,
    },
};

/// As most programs would.
#[inline(never)]
pub fn library(key: [u8; 16], bytes: &mut [u8]) {
    ctr::Ctr64LE::<Aes128Enc>::new(&key.into(), &[0; 16].into()).apply_keystream(bytes);
}

/// Inlined into the `aes` crate's vector code, as the server's loop is. That is faster.
#[inline(never)]
pub fn fused(key: [u8; 16], bytes: &mut [u8]) {
    Aes128Enc::new(&key.into()).encrypt_with_backend(Fused(bytes));
}

struct Fused<'a>(&'a mut [u8]);

/// Otherwise the speed depends on where the stack happens to start.
#[repr(align(64))]
struct Aligned<T>(T);

impl BlockSizeUser for Fused<'_> {
    type BlockSize = U16;
}

impl BlockCipherEncClosure for Fused<'_> {
    #[inline(always)]
    fn call<B: BlockCipherEncBackend<BlockSize = U16>>(self, backend: &B) {
        let width = B::ParBlocksSize::USIZE;
        // Word by word, so that it vectorises. `steps` picks the low word of each counter.
        let offsets = Vec::from_iter((0..width as u64).flat_map(|at| [at, 0]));
        let steps = std::hint::black_box([u64::MAX, 0].repeat(width));
        let (offsets, steps) = (&offsets[..2 * width], &steps[..2 * width]);
        for (start, run) in (0u64..).step_by(width).zip(self.0.chunks_mut(16 * width)) {
            let stream = &mut Aligned(ParBlocks::<B>::default()).0;
            let words = aes::Block::slice_as_flattened_mut(stream).as_chunks_mut().0;
            for (word, (offset, step)) in words.iter_mut().zip(offsets.iter().zip(steps)) {
                *word = offset.wrapping_add(start & step).to_le_bytes();
            }
            backend.encrypt_par_blocks_inplace(stream);
            let stream = aes::Block::slice_as_flattened(stream);
            run.iter_mut()
                .zip(stream)
                .for_each(|(byte, pad)| *byte ^= pad);
        }
    }
}
