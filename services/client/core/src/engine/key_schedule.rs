//! One direction between two parties: a key to find, and a key to open, for every slot.

use aes_gcm_siv::{
    Aes256GcmSiv, Nonce,
    aead::{Aead, KeyInit},
};
use pingpong_protocol::{CellKey, Lane, Write};
use serde::{Deserialize, Serialize};
use zeroize::{ZeroizeOnDrop, Zeroizing};

use super::{InvitationSecret, PairKey};

/// What sealing adds to a cell's content.
pub(super) const TAG_BYTES: usize = 16;

#[derive(Clone, Serialize, Deserialize, ZeroizeOnDrop)]
pub(super) struct KeySchedule(#[serde(with = "hex")] [u8; 32]);

impl KeySchedule {
    /// Carries hellos, from any holder of an invitation.
    pub(super) fn hellos(invitation_secret: &InvitationSecret) -> Self {
        Self(blake3::derive_key(
            "pingpong v1 lane of hellos",
            invitation_secret.expose(),
        ))
    }

    /// Carries the calls of a restored backup to a standing place.
    pub(super) fn calls(secret: &[u8; 32]) -> Self {
        Self(blake3::derive_key("pingpong v3 lane of calls", secret))
    }

    pub(super) fn from_inviter(pair_key: &PairKey) -> Self {
        Self(blake3::derive_key(
            "pingpong v1 lane from the inviter",
            pair_key.expose(),
        ))
    }

    pub(super) fn from_invitee(pair_key: &PairKey) -> Self {
        Self(blake3::derive_key(
            "pingpong v1 lane from the invitee",
            pair_key.expose(),
        ))
    }

    /// The keys of the same direction in `lane`, whose slots are counted separately.
    pub(super) fn of_lane(&self, lane: Lane) -> Self {
        match lane {
            Lane::Text => self.clone(),
            Lane::Files => Self(blake3::derive_key("pingpong v2 file lane", &self.0)),
        }
    }

    pub(super) fn key(&self, slot: u32) -> CellKey {
        self.slot_keys(slot).0
    }

    /// Pads `content` with zeros to fill a cell, and seals it.
    pub(super) fn seal(&self, slot: u32, mut content: Vec<u8>, cell_bytes: usize) -> Write {
        assert!(
            content.len() + TAG_BYTES <= cell_bytes,
            "content is cut to fit a cell"
        );
        content.resize(cell_bytes - TAG_BYTES, 0);
        let (key, cipher) = self.slot_keys(slot);
        let cell = cipher.encrypt(&Nonce::default(), &content[..]);
        Write {
            key,
            cell: cell.expect("a cell is far below the cipher's limit"),
        }
    }

    /// `None` for a miss, and for a cell of any other direction, lane or slot.
    pub(super) fn open(&self, slot: u32, cell: &[u8]) -> Option<Vec<u8>> {
        self.slot_keys(slot).1.decrypt(&Nonce::default(), cell).ok()
    }

    /// Each slot has its own cipher key, so the nonce is fixed. The cipher is an SIV because two
    /// holders of one invitation do seal different hellos for the same slot.
    fn slot_keys(&self, slot: u32) -> (CellKey, Aes256GcmSiv) {
        let mut stream = blake3::Hasher::new_keyed(&self.0)
            .update(&slot.to_le_bytes())
            .finalize_xof();
        let (mut key, mut cipher_key) = (CellKey::default(), Zeroizing::new([0; 32]));
        stream.fill(&mut key);
        stream.fill(&mut *cipher_key);
        (key, Aes256GcmSiv::new((&*cipher_key).into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_opens_only_in_its_own_direction_lane_and_slot() {
        let (there, back) = (
            KeySchedule::from_inviter(&[9; 32].into()),
            KeySchedule::from_invitee(&[9; 32].into()),
        );
        let write = there.seal(5, b"hello".to_vec(), 256);

        assert_eq!(write.cell.len(), 256);
        assert!(there.open(5, &write.cell).unwrap().starts_with(b"hello\0"));
        assert_eq!(there.open(6, &write.cell), None);
        assert_eq!(back.open(5, &write.cell), None);
        assert_eq!(there.open(5, &[0; 256]), None);
        assert_eq!(write.key, there.key(5));
        assert_ne!(write.key, there.key(6));
        assert_ne!(write.key, back.key(5));
        assert_ne!(write.key, there.of_lane(Lane::Files).key(5));
        assert_eq!(there.of_lane(Lane::Files).open(5, &write.cell), None);
    }
}
