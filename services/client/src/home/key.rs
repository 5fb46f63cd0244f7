//! The key of an encrypted home, and how a passphrase becomes one.
//!
//! An encrypted database starts with 16 bytes of salt, which the first page's tag covers. Ours also
//! say how the key is derived, so that an account stays one file.

use std::ops::RangeInclusive;

use argon2::{Algorithm, Argon2, Block, Params, Version};
use pingpong_client_core::{RecoverySecret, storage::StoreError};
use unicode_normalization::UnicodeNormalization;
use zeroize::Zeroizing;

use crate::Error;

/// The mark, the format's version, the memory, the passes, and ten random bytes.
pub(super) type Salt = [u8; 16];

const MARK: [u8; 3] = *b"PPK";
const FORMAT: u8 = 1;

/// RFC 9106's choice for machines that cannot spare gibibytes: 64 MiB, 3 passes and 4 lanes.
const LOG2_KIB: u8 = 16;
const PASSES: u8 = 3;
const LANES: u32 = 4;

/// Whoever hands over a file chooses these, and must not make us take all memory or hours.
const READABLE_LOG2_KIB: RangeInclusive<u8> = LOG2_KIB..=20;
const READABLE_PASSES: RangeInclusive<u8> = PASSES..=10;

/// Opens one encrypted home or export, until its passphrase is changed. Wiped when dropped.
#[derive(Clone)]
pub struct Key(Secret);

#[derive(Clone)]
enum Secret {
    Argon2id(Zeroizing<[u8; 32]>, Salt),
    /// The passphrase of a database whose salt is all random. SQLite derives the key.
    Pbkdf2(Zeroizing<String>),
}

impl Key {
    /// A new key, with a salt of its own.
    pub fn new(passphrase: &str) -> Result<Self, Error> {
        if passphrase.is_empty() {
            return Err(Error::EmptyPassphrase);
        }
        let mut salt: Salt = rand::random();
        salt[..3].copy_from_slice(&MARK);
        salt[3..6].copy_from_slice(&[FORMAT, LOG2_KIB, PASSES]);
        Ok(Self::derive(passphrase, salt).expect("the default costs are readable"))
    }

    /// Whether it comes from PBKDF2. Such a home moves to Argon2id when it is opened with its
    /// passphrase, unless it is open elsewhere or its disk has no room for a copy.
    pub fn is_outdated(&self) -> bool {
        matches!(self.0, Secret::Pbkdf2(_))
    }

    /// The key for a keyring to keep. `None` if it is outdated.
    pub fn to_text(&self) -> Option<Zeroizing<String>> {
        let Secret::Argon2id(key, salt) = &self.0 else {
            return None;
        };
        let bytes = Zeroizing::new([&key[..], salt].concat());
        Some(hex::encode(&bytes[..]).into())
    }

    /// Reads what [`Self::to_text`] gave.
    pub fn from_text(text: &str) -> Option<Self> {
        let bytes = Zeroizing::new(hex::decode(text).ok()?);
        let (key, salt) = bytes.split_first_chunk()?;
        Some(Self(Secret::Argon2id((*key).into(), salt.try_into().ok()?)))
    }

    /// The recovery secret, with its salt. That is a new one unless it is given.
    pub(super) fn recovery(
        passphrase: &str,
        salt: Option<Salt>,
    ) -> Result<(RecoverySecret, Salt), Error> {
        let key = match salt {
            Some(salt) => Self::derive(passphrase, salt),
            None => Some(Self::new(passphrase)?),
        };
        match key.map(|key| key.0) {
            Some(Secret::Argon2id(key, salt)) => Ok(((*key).into(), salt)),
            _ => Err(Error::Database(StoreError::Undecodable)),
        }
    }

    /// For a scratch copy that nobody can open once this process has ended.
    pub(super) fn throwaway() -> Self {
        let key: [u8; 32] = rand::random();
        Self(Secret::Argon2id(key.into(), rand::random()))
    }

    /// The keys that `passphrase` may stand for in a database with this salt.
    pub(super) fn candidates(passphrase: &str, salt: Salt) -> Vec<Self> {
        if let Some(key) = Self::derive(passphrase, salt) {
            return vec![key];
        }
        // PBKDF2 was given the passphrase in whichever form it was typed.
        let (composed, decomposed) = (passphrase.nfc().collect(), passphrase.nfd().collect());
        let mut forms: Vec<Zeroizing<String>> = Vec::new();
        for form in [passphrase.to_owned(), composed, decomposed].map(Zeroizing::new) {
            if !forms.contains(&form) {
                forms.push(form);
            }
        }
        let key = |form| Self(Secret::Pbkdf2(form));
        forms.into_iter().map(key).collect()
    }

    /// Whether the salt is marked as ours, with a version or costs that we do not take.
    pub(super) fn is_unreadable(salt: &Salt) -> bool {
        salt.starts_with(&MARK) && costs(salt).is_none()
    }

    /// This key, or if it is outdated a new one for the same passphrase.
    pub(super) fn renewed(&self) -> Result<Self, Error> {
        match &self.0 {
            Secret::Argon2id(..) => Ok(self.clone()),
            Secret::Pbkdf2(passphrase) => Self::new(passphrase),
        }
    }

    /// As SQLite takes it. A passphrase is in hex, since SQLite would cut it at a NUL, and take
    /// some others for a raw key.
    pub(super) fn for_sqlite(&self) -> Zeroizing<String> {
        match (&self.0, self.to_text()) {
            (Secret::Pbkdf2(passphrase), _) => hex::encode(passphrase.as_bytes()).into(),
            (_, text) => ["raw:", &text.unwrap_or_default()].concat().into(),
        }
    }

    fn derive(passphrase: &str, salt: Salt) -> Option<Self> {
        let costs = costs(&salt)?;
        let composed = Zeroizing::new(passphrase.nfc().collect::<String>());
        let mut memory = Zeroizing::new(vec![Block::default(); costs.block_count()]);
        let mut key = Zeroizing::new([0; 32]);
        Argon2::new(Algorithm::Argon2id, Version::V0x13, costs)
            .hash_password_into_with_memory(composed.as_bytes(), &salt, &mut *key, &mut memory[..])
            .ok()?;
        Some(Self(Secret::Argon2id(key, salt)))
    }
}

fn costs(salt: &Salt) -> Option<Params> {
    let &[FORMAT, log2_kib, passes, ..] = salt.strip_prefix(&MARK)? else {
        return None;
    };
    if !READABLE_LOG2_KIB.contains(&log2_kib) || !READABLE_PASSES.contains(&passes) {
        return None;
    }
    Params::new(1 << log2_kib, passes.into(), LANES, None).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value is from the reference implementation, through Python's argon2-cffi.
    #[test]
    fn a_key_is_argon2id_of_the_composed_passphrase_with_64_mib_3_passes_and_4_lanes() {
        let salt = *b"PPK\x01\x10\x030123456789";
        let text = Key::derive("Jose\u{301}", salt).unwrap().to_text().unwrap();
        assert_eq!(
            text[..64],
            *"b15d9c154b0d4960d71f7afdfbed82c6079e78547f68d2a141d98f1d580c26a3"
        );
        let new = Key::new("x").unwrap().to_text().unwrap();
        assert_eq!(new[64..76], hex::encode(&salt[..6]));
        assert_ne!(new[76..], text[76..]);
    }
}
