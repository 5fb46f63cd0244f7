//! Makes queries and reads answers, with `fhe`.

use fhe::{
    bfv::{self, Ciphertext, Encoding, EvaluationKeyBuilder, Plaintext},
    proto::bfv as proto,
};
use fhe_math::rq::{Poly, Representation, traits::TryConvertFrom};
use fhe_traits::{FheDecoder, FheDecrypter, FheEncoder, FheEncrypter};
use fhe_util::inverse;
use rand::{CryptoRng, RngExt};
use rand_0_9::{SeedableRng, rngs::StdRng};

use crate::{
    narrow::widen,
    parameters::{
        ANSWER_BYTES, ANSWER_LEVEL, BFV, BLOCK_BYTES, EXPANSION_STEPS, KEY_LEVEL, PARTS,
        PLAINTEXT_MODULUS, QUERY_LEVEL, context, galois_exponent,
    },
    shape::Shape,
    wire,
};

const FIXED: &str = "the parameters are fixed, and allow this";

/// A client's key. It is wiped when dropped.
pub struct SecretKey(bfv::SecretKey);

impl SecretKey {
    /// Makes a key, and appends the [`KEYS_BYTES`](crate::KEYS_BYTES) that a server needs of it.
    pub fn generate(rng: &mut impl CryptoRng, out: &mut Vec<u8>) -> Self {
        let rng = &mut StdRng::from_seed(rng.random());
        let secret = bfv::SecretKey::random(&BFV, rng);
        let keys = EvaluationKeyBuilder::new_leveled(&secret, QUERY_LEVEL, KEY_LEVEL)
            .and_then(|mut builder| builder.enable_expansion(EXPANSION_STEPS)?.build(rng));
        let keys = proto::EvaluationKey::from(&keys.expect(FIXED)).gk;
        for exponent in (0..EXPANSION_STEPS).map(galois_exponent) {
            let key = keys.iter().find(|key| key.exponent as usize == exponent);
            let key = key.and_then(|key| key.ksk.as_ref()).expect(FIXED);
            out.extend(&key.seed);
            (key.c0.iter()).for_each(|digit| wire::write(digit, out));
        }
        Self(secret)
    }

    /// Appends a fresh query for block `index` of `blocks`.
    ///
    /// Leaks: the number of blocks.
    pub fn query(&self, index: usize, blocks: usize, rng: &mut impl CryptoRng, out: &mut Vec<u8>) {
        let (shape, rng) = (Shape::of(blocks), &mut StdRng::from_seed(rng.random()));
        let chosen = [index % shape.rows, shape.rows + index / shape.rows];
        let mut positions = 0..;
        for count in shape.selectors() {
            // The expansion multiplies by this.
            let one = inverse(count.next_power_of_two() as u64, PLAINTEXT_MODULUS).expect(FIXED);
            let selector = |at| one * u64::from((at == chosen[0]) | (at == chosen[1]));
            let selectors = Vec::from_iter(positions.by_ref().take(count).map(selector));
            let encoding = Encoding::poly_at_level(QUERY_LEVEL);
            let plaintext = Plaintext::try_encode(&selectors, encoding, &BFV).expect(FIXED);
            let ciphertext: Ciphertext = self.0.try_encrypt(&plaintext, rng).expect(FIXED);
            let ciphertext = proto::Ciphertext::from(&ciphertext);
            out.extend(ciphertext.seed);
            wire::write(&ciphertext.c[0], out);
        }
    }

    /// The block that was asked for. A false answer gives other bytes, and never an error, which
    /// would tell the server about the key.
    pub fn decode(&self, answer: &[u8; ANSWER_BYTES]) -> [u8; BLOCK_BYTES] {
        let (outer, _) = answer.as_chunks().0.as_chunks::<PARTS>();
        let inner: [_; PARTS] = std::array::from_fn(|at| self.decrypt(&outer[at]));
        self.decrypt(&inner)
    }

    fn decrypt(&self, parts: &[[u8; BLOCK_BYTES]; PARTS]) -> [u8; BLOCK_BYTES] {
        let plaintext = self.0.try_decrypt(&ciphertext(parts)).expect(FIXED);
        let values = Vec::<u64>::try_decode(&plaintext, Encoding::poly_at_level(ANSWER_LEVEL));
        let mut block = [0; BLOCK_BYTES];
        for (bytes, value) in (block.as_chunks_mut().0.iter_mut()).zip(values.expect(FIXED)) {
            // The upper half stands for negative numbers, and the modulus is 2^16 + 1.
            *bytes = ((value - u64::from(value > PLAINTEXT_MODULUS / 2)) as u16).to_le_bytes();
        }
        block
    }
}

fn ciphertext(parts: &[[u8; BLOCK_BYTES]; PARTS]) -> Ciphertext {
    let polys = widen(parts).map(|coefficients| {
        let (context, basis) = (context(ANSWER_LEVEL), Representation::PowerBasis);
        let mut poly = Poly::try_convert_from(coefficients, context, false, basis).expect(FIXED);
        poly.change_representation(Representation::Ntt);
        poly
    });
    Ciphertext::new(polys.into(), &BFV).expect(FIXED)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng, rngs::ChaCha20Rng};

    use super::*;
    use crate::{
        Block, ExpansionKeys, MAX_BLOCKS, answer,
        parameters::{DEGREE, PRIMES},
        query_bytes,
    };

    struct Pair(SecretKey, ExpansionKeys, ChaCha20Rng);

    impl Pair {
        fn new() -> Self {
            let (mut rng, mut keys) = (ChaCha20Rng::seed_from_u64(1), Vec::new());
            let secret = SecretKey::generate(&mut rng, &mut keys);
            Self(
                secret,
                ExpansionKeys::decode(keys[..].try_into().unwrap()),
                rng,
            )
        }

        fn ask(&mut self, index: usize, blocks: &[&Block]) -> [u8; ANSWER_BYTES] {
            let (mut query, mut out) = (Vec::new(), Vec::new());
            self.0.query(index, blocks.len(), &mut self.2, &mut query);
            answer(&self.1, &query, blocks, &mut out);
            out.try_into().unwrap()
        }

        /// How many standard deviations of noise a coefficient can bear, computed with `fhe` alone.
        fn margin(&self, parts: &[[u8; BLOCK_BYTES]; PARTS]) -> f64 {
            let (context, basis) = (context(ANSWER_LEVEL), Representation::PowerBasis);
            let key = proto::SecretKey::from(&self.0.0).coeffs;
            let mut key = Poly::try_convert_from(&key[..], context, false, basis).unwrap();
            key.change_representation(Representation::Ntt);
            let ciphertext = ciphertext(parts);
            let mut phase = &ciphertext[0] + &(&ciphertext[1] * &key);
            phase.change_representation(basis);
            let steps = |&value: &u64| value as f64 * PLAINTEXT_MODULUS as f64 / PRIMES[0] as f64;
            let noise = phase.coefficients().into_iter().map(steps);
            let squares: f64 = noise.map(|it| (it - it.round()).powi(2)).sum();
            0.5 / (squares / DEGREE as f64).sqrt()
        }
    }

    #[test]
    fn a_query_fetches_its_block_in_every_kind_of_shape() {
        let mut pair = Pair::new();
        let mut data = vec![[0; BLOCK_BYTES]; 300];
        pair.2.fill_bytes(data.as_flattened_mut());
        let encoded = Vec::from_iter(data.iter().map(|bytes| Block::encode(bytes)));
        for count in [1, 2, 3, 7, 64, 255, 256, 257, 300] {
            for index in [0, count / 2, count - 1] {
                let answer = pair.ask(index, &Vec::from_iter(&encoded[..count]));
                assert!(pair.0.decode(&answer) == data[index], "{index} of {count}");
            }
        }
    }

    /// Beyond 12 deviations, any of an answer's 16,384 coefficients fails with a chance below 2^-90.
    #[test]
    fn the_noise_has_room_in_the_largest_table_whatever_other_clients_have_written() {
        let (mut pair, mut random) = (Pair::new(), [[0; 2]; DEGREE]);
        pair.2.fill_bytes(random.as_flattened_mut());
        let extremes =
            random.map(|[bit, _]| [i16::MIN, i16::MAX][usize::from(bit & 1)].to_le_bytes());
        let wanted = Block::encode(random.as_flattened());
        for others in [[i16::MIN.to_le_bytes(); DEGREE], extremes, random] {
            let other = Block::encode(others.as_flattened());
            let mut blocks = vec![&other; MAX_BLOCKS];
            blocks[9999] = &wanted;
            let answer = pair.ask(9999, &blocks);
            assert!(pair.0.decode(&answer) == random.as_flattened());

            let outer = answer.as_chunks().0.as_chunks::<PARTS>().0;
            let inner = std::array::from_fn(|at| pair.0.decrypt(&outer[at]));
            for parts in outer.iter().chain([&inner]) {
                assert!(pair.margin(parts) > 12.0, "{}", pair.margin(parts));
            }
        }
    }

    #[test]
    fn two_queries_for_one_block_have_nothing_in_common() {
        let (mut pair, mut queries) = (Pair::new(), [Vec::new(), Vec::new()]);
        (queries.iter_mut()).for_each(|query| pair.0.query(5, 2000, &mut pair.2, query));
        assert_eq!(queries[0].len(), query_bytes(2000));
        assert!(
            queries[0]
                .chunks(8)
                .zip(queries[1].chunks(8))
                .all(|(a, b)| a != b)
        );
    }

    #[test]
    fn any_bytes_pass_for_keys_a_query_or_an_answer() {
        let (pair, block) = (Pair::new(), Block::encode(&[]));
        for byte in [0, 0xff] {
            let keys = ExpansionKeys::decode(vec![byte; crate::KEYS_BYTES][..].try_into().unwrap());
            let mut out = Vec::new();
            answer(&keys, &vec![byte; query_bytes(9)], &[&block; 9], &mut out);
            assert_eq!(out.len(), ANSWER_BYTES);
            assert_eq!(pair.0.decode(&[byte; ANSWER_BYTES]).len(), BLOCK_BYTES);
        }
    }
}
