//! Between `fhe`'s polynomials and the bytes that travel: coefficients of 28 bits, prime by prime.

use fhe_math::rq::{Poly, Representation};
use prost::Message;

use crate::{
    limb::{Limb, PRIME},
    parameters::{LIMB_BYTES, PRIME_BITS, context},
};

/// The bytes of two coefficients.
const PAIR_BYTES: usize = 2 * PRIME_BITS / 8;

/// The field of `fhe`'s encoding of a polynomial that holds the coefficients, packed as they travel.
#[derive(Message)]
struct Encoded {
    #[prost(bytes = "vec", tag = "3")]
    coefficients: Vec<u8>,
}

/// Takes a polynomial as `fhe` has encoded it.
pub(crate) fn write(encoded: &[u8], out: &mut Vec<u8>) {
    out.extend(
        Encoded::decode(encoded)
            .expect("fhe has just made it")
            .coefficients,
    );
}

/// Reads what [`write`] wrote for the first `PRIMES` primes, and transforms it.
pub(crate) fn read<const PRIMES: usize>(bytes: &[u8]) -> [Limb; PRIMES] {
    std::array::from_fn(|prime| {
        let pairs = bytes[prime * LIMB_BYTES..][..LIMB_BYTES].as_chunks::<PAIR_BYTES>();
        let (prime, mut limb) = (&PRIME[prime], Limb::any());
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
        let mut limb = Limb::any();
        for (ours, &theirs) in limb.iter_mut().zip(coefficients.row(prime)) {
            *ours = theirs as u32;
        }
        PRIME[prime].transformed(limb)
    })
}
