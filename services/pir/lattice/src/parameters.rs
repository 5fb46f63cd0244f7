//! The lattice parameters, and the sizes that follow from them.

use std::sync::{Arc, LazyLock};

use fhe::bfv::{BfvParameters, BfvParametersBuilder};
use fhe_math::rq::Context;

/// Names these parameters and encodings in a profile: the degree, and the bits of the whole modulus.
/// The homomorphic encryption standard allows 109 bits at this degree for 128-bit security.
pub const SCHEME: &str = "sealpir-4096-84";

pub(crate) const DEGREE: usize = 4096;
/// A ciphertext is modulo the first two. The third only absorbs the noise of key switching.
pub(crate) const PRIMES: [u32; 3] = [268_369_921, 268_361_729, 268_271_617];
pub(crate) const PRIME_BITS: usize = 28;
/// Odd, so that a query can undo the doublings of its expansion.
pub(crate) const PLAINTEXT_MODULUS: u64 = 65_537;

/// `fhe`'s levels: with all three primes, with two, and with one.
pub(crate) const KEY_LEVEL: usize = 0;
pub(crate) const QUERY_LEVEL: usize = 1;
pub(crate) const ANSWER_LEVEL: usize = 2;

/// How often one ciphertext of a query is split in two. Each step needs a key.
pub(crate) const EXPANSION_STEPS: usize = 5;
pub(crate) const SELECTORS_PER_CIPHERTEXT: usize = 1 << EXPANSION_STEPS;

pub(crate) const SEED_BYTES: usize = 32;
pub(crate) const LIMB_BYTES: usize = DEGREE * PRIME_BITS / 8;
/// The seed stands for the ciphertext's random half.
pub(crate) const CIPHERTEXT_BYTES: usize = SEED_BYTES + 2 * LIMB_BYTES;
pub(crate) const KEY_BYTES: usize = SEED_BYTES + 2 * 3 * LIMB_BYTES;
/// The blocks that a ciphertext fills, once it is narrowed.
pub(crate) const PARTS: usize = 3;

/// What one query fetches: two bytes in each coefficient of a plaintext.
pub const BLOCK_BYTES: usize = 2 * DEGREE;
/// The length of an answer.
pub const ANSWER_BYTES: usize = PARTS * PARTS * BLOCK_BYTES;
/// The length of a client's expansion keys.
pub const KEYS_BYTES: usize = EXPANSION_STEPS * KEY_BYTES;
/// The most blocks that one query can choose among.
pub const MAX_BLOCKS: usize = 16_384;

pub(crate) static BFV: LazyLock<Arc<BfvParameters>> = LazyLock::new(|| {
    BfvParametersBuilder::new()
        .set_degree(DEGREE)
        .set_plaintext_modulus(PLAINTEXT_MODULUS)
        .set_moduli(&PRIMES.map(u64::from))
        .build_arc()
        .expect("the constants are valid")
});

pub(crate) fn context(level: usize) -> &'static Arc<Context> {
    BFV.context_at_level(level).expect("there are three levels")
}

/// The automorphism of an expansion's step maps x to this power of x.
pub(crate) fn galois_exponent(step: usize) -> usize {
    (DEGREE >> step) + 1
}
