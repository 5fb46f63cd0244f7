//! Between `fhe`'s polynomials and the bytes that travel: coefficients of 28 bits, prime by prime.

use fhe_math::rq::{Poly, Representation};

use crate::{
    limb::{Limb, PRIME},
    parameters::{LIMB_BYTES, PRIME_BITS, context},
};

/// The bytes of two coefficients.
const PAIR_BYTES: usize = 2 * PRIME_BITS / 8;

pub(crate) fn write(mut poly: Poly, out: &mut Vec<u8>) {
    poly.change_representation(Representation::PowerBasis);
    let coefficients = poly.coefficients();
    let coefficients = coefficients.as_slice().expect("fhe keeps them in order");
    for [low, high] in coefficients.as_chunks().0 {
        out.extend(&(low | high << PRIME_BITS).to_le_bytes()[..PAIR_BYTES]);
    }
}

/// Reads what [`write`] wrote for the first `PRIMES` primes, and transforms it.
pub(crate) fn read<const PRIMES: usize>(bytes: &[u8]) -> [Limb; PRIMES] {
    std::array::from_fn(|prime| {
        let pairs = bytes[prime * LIMB_BYTES..][..LIMB_BYTES].as_chunks::<PAIR_BYTES>();
        let (prime, mut limb) = (&PRIME[prime], Limb::zero());
        for (pair, bytes) in limb.as_chunks_mut().0.iter_mut().zip(pairs.0) {
            let mut word = [0; 8];
            word[..PAIR_BYTES].copy_from_slice(bytes);
            let word = u64::from_le_bytes(word);
            let halves = [word & ((1 << PRIME_BITS) - 1), word >> PRIME_BITS];
            *pair = halves.map(|half| prime.modulus.fold(half as u32));
        }
        prime.transformed(limb)
    })
}

/// The random polynomial that `fhe` derives from a seed. Its transform has other roots than ours.
pub(crate) fn from_seed<const PRIMES: usize>(seed: [u8; 32], level: usize) -> [Limb; PRIMES] {
    let mut poly = Poly::random_from_seed(context(level), Representation::Ntt, seed);
    poly.change_representation(Representation::PowerBasis);
    let coefficients = poly.coefficients();
    std::array::from_fn(|prime| {
        let mut limb = Limb::zero();
        for (ours, &theirs) in limb.iter_mut().zip(coefficients.row(prime)) {
            *ours = theirs as u32;
        }
        PRIME[prime].transformed(limb)
    })
}
