//! What a session leaves at the server for the next one, so that an old copy of a home can tell that
//! it is old. The counter in it rises only with real messages, so it is sealed afresh in every round.

use aes_gcm_siv::{
    Aes256GcmSiv,
    aead::{Aead, KeyInit},
};
use pingpong_pir_core::NOTE_BYTES;
use pingpong_protocol::MailboxKey;
use rand::{CryptoRng, RngExt};
use zeroize::Zeroizing;

use crate::frames::Claims;

const NONCE_BYTES: usize = 12;

/// The default is that of a ring that is new.
#[derive(Clone, Copy, Default)]
pub(super) struct Note {
    pub(super) generation: u32,
    pub(super) run: u32,
    pub(super) counter: u32,
}

impl Note {
    pub(super) fn seal(self, key: &MailboxKey, rng: &mut impl CryptoRng) -> [u8; NOTE_BYTES] {
        let nonce: [u8; NONCE_BYTES] = rng.random();
        let plain = [self.generation, self.run, self.counter].map(u32::to_le_bytes);
        let sealed = cipher(key).encrypt(&nonce.into(), plain.as_flattened());
        let note = [
            &nonce[..],
            &sealed.expect("it is far below the cipher's limit"),
        ]
        .concat();
        note.try_into().expect("that is its length")
    }

    pub(super) fn open(key: &MailboxKey, note: &[u8; NOTE_BYTES]) -> Option<Self> {
        let (nonce, sealed) = note.split_first_chunk::<NONCE_BYTES>()?;
        let plain = cipher(key).decrypt(nonce.into(), sealed).ok()?;
        let [generation, run, counter] = plain.as_chunks().0.first_chunk()?.map(u32::from_le_bytes);
        Some(Self {
            generation,
            run,
            counter,
        })
    }

    /// No note of this home's own is, so a server gains nothing by offering an old one.
    pub(super) fn is_from_newer_copy(self, claims: &Claims, counter: u32) -> bool {
        let is_ours = self.run == claims.run || claims.earlier_runs.contains(&self.run);
        self.counter > counter || (!is_ours && self.generation >= claims.generation.max(1))
    }
}

fn cipher(key: &MailboxKey) -> Aes256GcmSiv {
    let key = Zeroizing::new(blake3::derive_key("pingpong v1 PIR note", &key.0));
    Aes256GcmSiv::new((&*key).into())
}
