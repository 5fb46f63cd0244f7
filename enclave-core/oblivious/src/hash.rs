//! Keyed functions whose inputs and outputs stay secret.

use std::array::from_fn;

use aes::Aes128Enc;
use aes::cipher::{BlockCipherEncrypt, KeyInit};
use rand::CryptoRng;

use crate::Word;
use crate::cpu::memcheck;

/// BLAKE3 in keyed mode, over the little-endian bytes of `input`: a MAC and a PRF.
///
/// Leaks: the length.
pub fn keyed_hash(key: &[Word; 4], input: &[Word]) -> [Word; 4] {
    let mut key_bytes = [0; 32];
    write_bytes(key, &mut key_bytes);
    let (mut short, mut long) = ([0; 128], Vec::new());
    let bytes = short.get_mut(..input.len() * 8).unwrap_or_else(|| {
        long.resize(input.len() * 8, 0);
        &mut long
    });
    write_bytes(input, bytes);
    let hash = blake3::keyed_hash(&key_bytes, bytes);
    from_fn(|i| Word(u64::from_le_bytes(hash.as_bytes().as_chunks().0[i])))
}

/// A secret random function from 128-bit keys to buckets: AES-128 under a key of its own.
pub(crate) struct BucketHash {
    cipher: Aes128Enc,
    buckets: u64,
}

impl BucketHash {
    pub(crate) fn random(buckets: usize, rng: &mut impl CryptoRng) -> Self {
        let mut key = [rng.next_u64(), rng.next_u64()].map(Word);
        memcheck::mark_secret(&mut key);
        let mut bytes = [0; 16];
        write_bytes(&key, &mut bytes);
        Self {
            cipher: Aes128Enc::new(&bytes.into()),
            buckets: buckets as u64,
        }
    }

    /// The bucket of each key.
    ///
    /// Leaks: the number of keys.
    pub(crate) fn buckets(
        &self,
        keys: impl Iterator<Item = [Word; 2]>,
    ) -> impl Iterator<Item = Word> {
        let to_block = |key: [Word; 2]| {
            let mut block = aes::Block::default();
            write_bytes(&key, &mut block);
            block
        };
        let mut blocks: Vec<_> = keys.map(to_block).collect();
        self.cipher.encrypt_blocks(&mut blocks);
        blocks
            .into_iter()
            .map(|block| Word(u64::from_le_bytes(block.as_chunks().0[0])).scale_to(self.buckets))
    }
}

fn write_bytes(words: &[Word], bytes: &mut [u8]) {
    for (bytes, word) in bytes.as_chunks_mut().0.iter_mut().zip(words) {
        *bytes = word.0.to_le_bytes();
    }
}
