//! Seals a cell into a row that looks random, and finds the rows that are ours.
//!
//! ```text
//! nonce (12) | zeros (7), has a cell (1), slot (4) | MAC (8) | cell
//!              encrypted by AES in counter mode                encrypted by keyed BLAKE3
//! ```
//!
//! The first three parts are the tag. The key is made from the token of the recipient's place, which
//! only the two of them know. The cell is already sealed for its slot, so it needs no MAC here. It is
//! encrypted again only so that each upload of it is new.
//!
//! A hello's token is in a link, so its key also takes a [`HelloSecret`]. The end of its nonce hides
//! the place under that secret, which spares the reader 512 more keys for every seat.

use aes::{
    Aes128Enc, Block,
    cipher::{BlockCipherEncrypt, KeyInit},
};
use pingpong_pir_core::TAG_BYTES;
use pingpong_protocol::Token;
use rand::{CryptoRng, RngExt};
use zeroize::Zeroizing;

use crate::keys::HelloSecret;

const NONCE_BYTES: usize = 12;
/// Where a hello's nonce hides its place.
const PLACE_AT: usize = 10;
const MAC_AT: usize = 24;
const ZERO_BITS: u32 = 56;
/// The tags that are tried under one key before the next. They stay in the nearest cache.
const TAGS_AT_ONCE: usize = 256;

pub(super) type Nonce = [u8; NONCE_BYTES];
pub(super) type Tag = [u8; TAG_BYTES];

/// The key of the rows for one place in one mailbox.
#[derive(Clone, Default)]
pub(super) struct RowKey {
    key: Zeroizing<[u8; 32]>,
    hello: Option<(HelloSecret, u16)>,
}

impl RowKey {
    pub(super) fn new(token: &Token, hello: Option<&HelloSecret>) -> Self {
        let plain = Self {
            key: blake3::derive_key("pingpong v1 PIR row key", &token.mac).into(),
            hello: None,
        };
        match hello {
            Some(secret) => plain.for_hellos(secret, token.place.index),
            None => plain,
        }
    }

    fn for_hellos(&self, secret: &HelloSecret, place: u16) -> Self {
        Self {
            key: (*blake3::keyed_hash(&self.key, secret.expose()).as_bytes()).into(),
            hello: Some((secret.clone(), place)),
        }
    }

    /// Appends a row. One with no cell only announces its slot, and is filled up with noise.
    pub(super) fn seal(
        &self,
        slot: u32,
        cell: Option<&[u8]>,
        cell_bytes: usize,
        rng: &mut impl CryptoRng,
        out: &mut Vec<u8>,
    ) {
        let (mut nonce, mut tag): (Nonce, Tag) = (rng.random(), [0; TAG_BYTES]);
        if let Some((secret, place)) = &self.hello {
            let hidden = place ^ place_pad(secret, &nonce);
            nonce[PLACE_AT..].copy_from_slice(&hidden.to_le_bytes());
        }
        tag[..NONCE_BYTES].copy_from_slice(&nonce);
        let mut pad = counter_block(&tag);
        self.cipher().encrypt_block(&mut pad);
        let plain = (u128::from(slot) << 8 | u128::from(cell.is_some())) << ZERO_BITS;
        let hidden = (plain ^ u128::from_le_bytes(pad.0)).to_le_bytes();
        tag[NONCE_BYTES..MAC_AT].copy_from_slice(&hidden[..MAC_AT - NONCE_BYTES]);
        let mac = self.mac(&tag);
        tag[MAC_AT..].copy_from_slice(&mac.to_le_bytes());
        out.extend(tag);
        out.extend(self.crypt(&nonce, cell.unwrap_or(&vec![0; cell_bytes])));
    }

    /// Encrypts or decrypts the cell of the row with this nonce.
    pub(super) fn crypt(&self, nonce: &Nonce, cell: &[u8]) -> Vec<u8> {
        let mut out = vec![0; cell.len()];
        (blake3::Hasher::new_keyed(&self.key)
            .update(nonce)
            .finalize_xof())
        .fill(&mut out);
        out.iter_mut()
            .zip(cell)
            .for_each(|(pad, byte)| *pad ^= byte);
        out
    }

    /// The four uses of the key hash inputs of different lengths.
    fn cipher(&self) -> Aes128Enc {
        let key = Zeroizing::new(*blake3::keyed_hash(&self.key, &[]).as_bytes());
        Aes128Enc::new_from_slice(&key[..16]).expect("that is its length")
    }

    /// Takes the same work whether or not the tag is genuine.
    fn verify(&self, cipher: &Aes128Enc, tag: &Tag, index: usize) -> Opened {
        let is_genuine = self.mac(tag) == word(&tag[MAC_AT..]);
        let mut pad = counter_block(tag);
        cipher.encrypt_block(&mut pad);
        let hidden = u128::from_le_bytes(*tag[NONCE_BYTES..].first_chunk().expect("it is longer"));
        let plain = ((hidden ^ u128::from_le_bytes(pad.0)) >> ZERO_BITS) * u128::from(is_genuine);
        Opened {
            key: index * usize::from(is_genuine),
            slot: (plain >> 8) as u32,
            has_cell: plain & 1 == 1,
        }
    }

    fn mac(&self, tag: &Tag) -> u64 {
        let hash = blake3::keyed_hash(&self.key, &tag[..MAC_AT]);
        u64::from_le_bytes(*hash.as_bytes().first_chunk().expect("it is longer"))
    }
}

/// What a tag says. All of it is zero for a tag that none of the keys opens, since slots count from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Opened {
    /// Which key opens it.
    pub(super) key: usize,
    pub(super) slot: u32,
    pub(super) has_cell: bool,
}

/// Tries every key on every tag. The work is the same for a tag that opens, so that a server learns
/// nothing by timing a client, even if it repeats one tag half a million times.
pub(super) struct Matcher {
    keys: Vec<RowKey>,
    ciphers: Vec<Aes128Enc>,
}

impl Matcher {
    pub(super) fn new(keys: Vec<RowKey>) -> Self {
        let ciphers = keys.iter().map(RowKey::cipher).collect();
        Self { keys, ciphers }
    }

    pub(super) fn key(&self, place: usize, hello: Option<&HelloSecret>) -> RowKey {
        let key = &self.keys[place];
        hello.map_or_else(
            || key.clone(),
            |secret| key.for_hellos(secret, place as u16),
        )
    }

    pub(super) fn open(&self, tags: &[&Tag]) -> Vec<Opened> {
        (tags
            .chunks(TAGS_AT_ONCE)
            .flat_map(|tags| self.open_some(tags)))
        .collect()
    }

    fn open_some<'a>(&'a self, tags: &'a [&Tag]) -> impl Iterator<Item = Opened> + 'a {
        let counters = Vec::from_iter(tags.iter().map(|tag| counter_block(tag)));
        let hidden = Vec::from_iter(tags.iter().map(|tag| word(&tag[NONCE_BYTES..])));
        let (mut pads, mut hits) = (counters.clone(), vec![0; tags.len()]);
        for (key, cipher) in (0u64..).zip(&self.ciphers) {
            (cipher.encrypt_blocks_b2b(&counters, &mut pads)).expect("the lengths are equal");
            for ((hit, pad), hidden) in hits.iter_mut().zip(&pads).zip(&hidden) {
                let zeros = (word(pad) ^ hidden) & ((1 << ZERO_BITS) - 1);
                *hit |= key & (zeros.wrapping_sub(1).cast_signed() >> 63).cast_unsigned();
            }
        }
        // With no hit, the first key is tried in vain.
        (tags.iter().zip(hits)).map(|(tag, key)| {
            let key = key as usize % self.keys.len();
            self.keys[key].verify(&self.ciphers[key], tag, key)
        })
    }

    /// Tries a tag as a hello from the seat with this secret.
    pub(super) fn open_hello(&self, tag: &Tag, secret: &HelloSecret) -> Opened {
        let hidden = u16::from_le_bytes([tag[PLACE_AT], tag[PLACE_AT + 1]]);
        let place = usize::from(hidden ^ place_pad(secret, &nonce(tag))) % self.keys.len();
        let key = self.key(place, Some(secret));
        key.verify(&key.cipher(), tag, place)
    }
}

fn place_pad(secret: &HelloSecret, nonce: &Nonce) -> u16 {
    word(blake3::keyed_hash(secret.expose(), &nonce[..PLACE_AT]).as_bytes()) as u16
}

pub(super) fn nonce(tag: &Tag) -> Nonce {
    *tag.first_chunk().expect("it is longer")
}

fn counter_block(tag: &Tag) -> Block {
    let mut block = Block::default();
    block[..NONCE_BYTES].copy_from_slice(&nonce(tag));
    block
}

fn word(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(*bytes.first_chunk().expect("it is longer"))
}

#[cfg(test)]
mod tests {
    use pingpong_protocol::{MailboxId, MailboxKey, Place};
    use rand::{SeedableRng, rngs::ChaCha20Rng};

    use super::*;

    fn token(index: u16) -> Token {
        let (mailbox, generation) = (MailboxId::from_bytes([0; 16]), 0);
        MailboxKey([1; 32]).token(mailbox, Place { index, generation })
    }

    fn key(index: u16) -> RowKey {
        RowKey::new(&token(index), None)
    }

    #[test]
    fn a_hello_opens_only_with_both_its_token_and_its_secret() {
        let rng = &mut ChaCha20Rng::seed_from_u64(0);
        let matcher = Matcher::new((0..9).map(key).collect());
        let [secret, other] = [[2; 32], [3; 32]].map(HelloSecret::from);
        let mut seal = |token: &Token| {
            let mut row = Vec::new();
            RowKey::new(token, Some(&secret)).seal(4, Some(&[7; 256]), 256, rng, &mut row);
            row
        };
        let row = seal(&token(5));
        let (tag, body) = row.split_first_chunk().unwrap();
        let expected = Opened {
            key: 5,
            slot: 4,
            has_cell: true,
        };
        assert_eq!(matcher.open_hello(tag, &secret), expected);
        assert_eq!(
            matcher.key(5, Some(&secret)).crypt(&nonce(tag), body),
            [7; 256]
        );

        assert_eq!(matcher.open(&[tag]), [Opened::default()]);
        assert_eq!(matcher.open_hello(tag, &other), Opened::default());
        assert_ne!(key(5).crypt(&nonce(tag), body), [7; 256]);
        // The holder of one link must not reach another place.
        let forged = seal(&Token {
            place: token(6).place,
            ..token(5)
        });
        assert_eq!(
            matcher.open_hello(forged.first_chunk().unwrap(), &secret),
            Opened::default()
        );
    }

    #[test]
    fn a_row_opens_only_under_its_key_and_only_if_no_bit_of_its_tag_has_changed() {
        let (rng, matcher) = (
            &mut ChaCha20Rng::seed_from_u64(0),
            Matcher::new((0..9).map(key).collect()),
        );
        for (index, cell) in [
            (0, Some(&[7; 256][..])),
            (5, Some(&[7; 256])),
            (8, None),
            (9, None),
        ] {
            let mut row = Vec::new();
            key(index).seal(u32::MAX, cell, 256, rng, &mut row);
            let (tag, body) = row.split_first_chunk().unwrap();
            let expected = (index < 9).then_some(Opened {
                key: index.into(),
                slot: u32::MAX,
                has_cell: cell.is_some(),
            });
            assert_eq!(matcher.open(&[tag]), [expected.unwrap_or_default()]);
            assert_eq!(
                key(index).crypt(&nonce(tag), body),
                cell.unwrap_or(&[0; 256])
            );

            for bit in 0..8 * TAG_BYTES {
                let mut changed = *tag;
                changed[bit / 8] ^= 1 << (bit % 8);
                assert_eq!(matcher.open(&[&changed]), [Opened::default()]);
            }
        }
    }
}
