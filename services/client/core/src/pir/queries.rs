//! One lattice query for each bucket, in every round.

use std::sync::Arc;

use pingpong_pir_core::{BatchCode, QUERIES_PER_KEY};
use pingpong_pir_lattice::{ANSWER_BYTES, BLOCK_BYTES, SecretKey};
use rand::CryptoRng;

/// A friend sees whether a cell arrived. Working with the server, they could turn false answers into
/// an oracle on the key. So no key lasts long.
#[derive(Default)]
pub(super) struct Queries {
    key: Option<Arc<SecretKey>>,
    uses: u32,
}

pub(super) struct Batch {
    /// Empty unless the key is new.
    pub(super) keys: Vec<u8>,
    pub(super) queries: Vec<u8>,
    pub(super) asked: Asked,
}

/// What it takes to read the answers.
pub(super) struct Asked {
    key: Arc<SecretKey>,
    /// For each bucket that is not empty.
    blocks: Vec<Option<u32>>,
}

impl Queries {
    /// A bucket with nothing that is `wanted` is asked for its first block.
    pub(super) fn ask(
        &mut self,
        code: &BatchCode,
        wanted: &[u32],
        rng: &mut impl CryptoRng,
    ) -> Batch {
        if self.uses == QUERIES_PER_KEY {
            *self = Self::default();
        }
        self.uses += 1;
        let (mut keys, mut queries, mut blocks) = (Vec::new(), Vec::new(), Vec::new());
        let key = (self.key).get_or_insert_with(|| Arc::new(SecretKey::generate(rng, &mut keys)));
        for (bucket, chosen) in code.buckets().iter().zip(code.assign(wanted)) {
            let position = chosen.unwrap_or(0);
            key.query(position, bucket.len(), rng, &mut queries);
            blocks.push(bucket.get(position).copied());
        }
        let key = key.clone();
        Batch {
            keys,
            queries,
            asked: Asked { key, blocks },
        }
    }
}

impl Asked {
    pub(super) fn has(&self, block: u32) -> bool {
        self.blocks.contains(&Some(block))
    }

    /// Decrypts every answer, wanted or not.
    pub(super) fn decode(
        &self,
        answers: &[[u8; ANSWER_BYTES]],
    ) -> impl Iterator<Item = (u32, [u8; BLOCK_BYTES])> {
        let pairs = self.blocks.iter().zip(answers);
        pairs.filter_map(|(&block, answer)| Some((block?, self.key.decode(answer))))
    }
}
