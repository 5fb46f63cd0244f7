//! Splits one ciphertext of a query into a ciphertext for each of its first coefficients.

use std::sync::LazyLock;

use rand_0_9::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{
    limb::{Ciphertext, Limb, PRIME, any_pair, fill, product},
    parameters::{
        DEGREE, EXPANSION_STEPS, KEY_BYTES, KEY_LEVEL, KEYS_BYTES, LIMB_BYTES, PRIMES, SEED_BYTES,
        galois_exponent,
    },
    wire,
};

/// The prime that only keys have.
const SPECIAL: usize = 2;

static STEPS: LazyLock<[Step; EXPANSION_STEPS]> = LazyLock::new(|| std::array::from_fn(Step::new));

/// What lets a server expand one client's queries. They take about 1 MB.
pub struct ExpansionKeys([Key; EXPANSION_STEPS]);

/// Factors, by digit, half of the ciphertext and prime. Each has the division that follows built in.
type Key = [[[Limb; 3]; 2]; 2];

struct Step {
    /// The automorphism permutes a transformed polynomial: where each value comes from.
    sources: Box<[u16; DEGREE]>,
    /// x^-(2^step), transformed, as factors.
    shift: [Limb; 2],
}

impl Step {
    fn new(step: usize) -> Self {
        // Position i holds the value at the root's power 2 * reversed(i) + 1.
        let reversed = |number: usize| number.reverse_bits() >> (usize::BITS - DEGREE.ilog2());
        let source = |at: usize| {
            let power = (2 * reversed(at) + 1) * galois_exponent(step) % (2 * DEGREE);
            reversed(power / 2) as u16
        };
        Self {
            sources: Box::new(std::array::from_fn(source)),
            shift: [&PRIME[0], &PRIME[1]].map(|prime| {
                let mut limb = Limb::any();
                limb.fill(0);
                limb[DEGREE - (1 << step)] = prime.modulus.factor(prime.modulus.value - 1);
                prime.transformed(limb)
            }),
        }
    }

    fn permute(&self, from: &[u32; DEGREE], to: &mut [u32; DEGREE]) {
        for (value, &source) in to.iter_mut().zip(&*self.sources) {
            *value = from[usize::from(source) % DEGREE];
        }
    }
}

impl ExpansionKeys {
    /// Takes the keys that [`SecretKey::generate`](crate::SecretKey::generate) made.
    pub fn decode(bytes: &[u8; KEYS_BYTES]) -> Self {
        let (keys, _) = bytes.as_chunks::<KEY_BYTES>();
        Self(std::array::from_fn(|step| decode_key(&keys[step])))
    }

    /// Each selector is its coefficient times `count`, rounded up to a power of two.
    pub(crate) fn expand(&self, query: Ciphertext, count: usize) -> Vec<Ciphertext> {
        let (mut selectors, mut room) = (vec![query], Room::new());
        for (step, key) in STEPS.iter().zip(&self.0) {
            if selectors.len() == count {
                break;
            }
            for low in 0..selectors.len() {
                room.substitute(&selectors[low], step, key);
                let high = (selectors.len() < count).then(|| room.odd_part(&selectors[low], step));
                room.keep_even_part(&mut selectors[low]);
                selectors.extend(high);
            }
        }
        selectors
    }
}

fn decode_key(bytes: &[u8; KEY_BYTES]) -> Key {
    let (seed, digits) = bytes
        .split_first_chunk::<SEED_BYTES>()
        .expect("it is longer");
    // As `fhe` draws them.
    let mut seeds = ChaCha8Rng::from_seed(*seed);
    let mut key: Key = std::array::from_fn(|digit| {
        let mut seed = [0; SEED_BYTES];
        seeds.fill(&mut seed);
        [
            wire::read(&digits[digit * 3 * LIMB_BYTES..]),
            wire::from_seed(seed, KEY_LEVEL),
        ]
    });
    for poly in key.as_flattened_mut() {
        for (index, limb) in poly.iter_mut().enumerate() {
            let modulus = PRIME[index].modulus;
            let scale = modulus.factor(match index {
                SPECIAL => PRIME[index].per_degree,
                _ => per_special(index),
            });
            fill(limb, move |_, value| modulus.multiply(value, scale));
        }
    }
    key
}

/// The factor that divides by the special prime.
fn per_special(prime: usize) -> u32 {
    let modulus = PRIME[prime].modulus;
    modulus.factor(modulus.inverse(PRIMES[SPECIAL]))
}

/// The buffers of one expansion, which stay in the cache.
struct Room {
    /// The result of [`Self::substitute`].
    image: Ciphertext,
    /// By digit and prime.
    digits: [[Limb; 3]; 2],
    plain: Limb,
    lifted: Limb,
    per_special: [u32; 2],
}

impl Room {
    fn new() -> Self {
        Self {
            image: any_pair(),
            digits: any_pair(),
            plain: Limb::any(),
            lifted: Limb::any(),
            per_special: [0, 1].map(per_special),
        }
    }

    /// Applies the step's automorphism, and switches back to the client's key.
    fn substitute(&mut self, [body, mask]: &Ciphertext, step: &Step, key: &Key) {
        self.decompose(mask, step);
        let special = &PRIME[SPECIAL];
        for (half, image) in self.image.iter_mut().enumerate() {
            let terms = |prime: usize| -> [[&[u32; DEGREE]; 2]; 2] {
                [0, 1].map(|digit| [&*self.digits[digit][prime], &*key[digit][half][prime]])
            };
            let ([[a, x], [b, y]], modulus) = (terms(SPECIAL), special.modulus);
            fill(&mut self.plain, move |at, _| {
                modulus.fold(modulus.reduce(product(a[at], x[at]) + product(b[at], y[at])))
            });
            special.ntt.inv(&mut *self.plain);

            // Without its remainder, the sum divides by the special prime.
            for (index, out) in image.iter_mut().enumerate() {
                PRIME[index].lift(&self.plain, special.modulus, &mut self.lifted);
                match half {
                    0 => step.permute(&body[index], out),
                    _ => out.fill(0),
                }
                let ([[a, x], [b, y]], modulus) = (terms(index), PRIME[index].modulus);
                let (remainder, minus) = (&*self.lifted, modulus.value - self.per_special[index]);
                fill(out, move |at, start| {
                    let sum = product(a[at], x[at]) + product(b[at], y[at]);
                    let sum = modulus.reduce(sum + product(remainder[at], minus));
                    modulus.add(modulus.fold(sum), start)
                });
            }
        }
    }

    /// The digits are the mask's residues, each modulo all three primes.
    fn decompose(&mut self, mask: &[Limb; 2], step: &Step) {
        for (own, digit) in self.digits.iter_mut().enumerate() {
            let (modulus, per_degree) = (PRIME[own].modulus, PRIME[own].per_degree);
            step.permute(&mask[own], &mut digit[own]);
            let permuted = &*digit[own];
            fill(&mut self.plain, move |at, _| {
                modulus.multiply(permuted[at], per_degree)
            });
            PRIME[own].ntt.inv(&mut *self.plain);
            for other in [1 - own, SPECIAL] {
                PRIME[other].lift(&self.plain, modulus, &mut digit[other]);
            }
        }
    }

    fn odd_part(&self, whole: &Ciphertext, step: &Step) -> Ciphertext {
        let mut odd = any_pair();
        for (half, odd) in odd.iter_mut().enumerate() {
            for (index, odd) in odd.iter_mut().enumerate() {
                let (modulus, shift) = (PRIME[index].modulus, &*step.shift[index]);
                let (whole, image) = (&*whole[half][index], &*self.image[half][index]);
                fill(odd, move |at, _| {
                    modulus.multiply(whole[at] + modulus.value - image[at], shift[at])
                });
            }
        }
        odd
    }

    fn keep_even_part(&self, whole: &mut Ciphertext) {
        for (whole, image) in whole.iter_mut().zip(&self.image) {
            for (index, whole) in whole.iter_mut().enumerate() {
                let (modulus, image) = (PRIME[index].modulus, &*image[index]);
                fill(whole, move |at, value| modulus.add(value, image[at]));
            }
        }
    }
}
