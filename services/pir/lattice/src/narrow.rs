//! A ciphertext in three blocks. It is switched down to one prime, and the low bits of its body,
//! which are all noise, are left out. That leaves 48 bits for each pair of coefficients.

use crate::{
    limb::{Ciphertext, PRIME, fill},
    parameters::{BLOCK_BYTES, DEGREE, PARTS, PRIME_BITS, PRIMES},
};

const DROPPED_BITS: usize = 2 * PRIME_BITS - 16 * PARTS;

pub(crate) type Narrow = [[u8; BLOCK_BYTES]; PARTS];

/// `sums` are still to be multiplied by R, as the server's dot products leave them.
pub(crate) fn narrow(mut sums: Ciphertext) -> Narrow {
    let (kept, dropped) = (PRIME[0].modulus, PRIME[1].modulus);
    let per_dropped = kept.factor(kept.inverse(dropped.value));
    for poly in &mut sums {
        for (limb, prime) in poly.iter_mut().zip(&*PRIME) {
            let (modulus, scale) = (prime.modulus, prime.modulus.factor(prime.per_degree));
            fill(limb, move |_, value| modulus.multiply(value, scale));
            prime.ntt.inv(&mut **limb);
        }
        let [low, high] = poly;
        let high = &**high;
        fill(low, move |at, value| {
            kept.multiply(
                kept.subtract(value, kept.lift(high[at], dropped)),
                per_dropped,
            )
        });
    }
    let [[body, _], [mask, _]] = &sums;
    let mut parts = [[0; BLOCK_BYTES]; PARTS];
    for (index, part) in parts.iter_mut().enumerate() {
        let pairs = body.iter().zip(mask.iter());
        for (bytes, (&body, &mask)) in part.as_chunks_mut().0.iter_mut().zip(pairs) {
            let both = u64::from(mask) | u64::from(body >> DROPPED_BITS) << PRIME_BITS;
            *bytes = ((both >> (16 * index)) as u16).to_le_bytes();
        }
    }
    parts
}

/// The coefficients of the body and of the mask.
pub(crate) fn widen(parts: &[[u8; BLOCK_BYTES]]) -> [Vec<u64>; 2] {
    let pair = |at: usize| {
        let digit = |part: &[u8; BLOCK_BYTES]| u16::from_le_bytes([part[2 * at], part[2 * at + 1]]);
        let both = (parts.iter().rev()).fold(0, |both, part| both << 16 | u64::from(digit(part)));
        let body = (both >> PRIME_BITS << DROPPED_BITS) + (1 << (DROPPED_BITS - 1));
        let (mask, prime) = (both & ((1 << PRIME_BITS) - 1), u64::from(PRIMES[0]));
        (body % prime, mask % prime)
    };
    let (body, mask) = (0..DEGREE).map(pair).unzip();
    [body, mask]
}
