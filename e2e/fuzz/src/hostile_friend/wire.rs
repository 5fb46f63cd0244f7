//! An invitee's keys and cells, written from the format and not from the client's code.

use aes_gcm_siv::{
    Aes256GcmSiv, Nonce,
    aead::{Aead, KeyInit},
};
use data_encoding::BASE32_DNSSEC as BASE32;
use pingpong_protocol::{Lane, Reader, Token};
use vodozemac::Curve25519PublicKey;

const LINK_PREFIX: &str = "pingpong://invite/";
const CHECKSUM_BYTES: usize = 8;
pub(super) const TAG_BYTES: usize = 16;
pub(super) const FRAGMENT_HEADER_BYTES: usize = 17;

const FRAGMENT: u8 = 2;
const LAST_FRAGMENT: u8 = 3;
const HAS_GAP: u8 = 0x80;

pub(super) struct Invitation {
    pub(super) token: Token,
    pub(super) identity_key: Curve25519PublicKey,
    pub(super) prekey: Curve25519PublicKey,
    pub(super) hellos: Keys,
}

impl Invitation {
    pub(super) fn parse(link: &str) -> Self {
        let bytes = BASE32
            .decode(&link.as_bytes()[LINK_PREFIX.len()..])
            .unwrap();
        let body = &bytes[..bytes.len() - CHECKSUM_BYTES];
        // After the format and the cluster's tag.
        let mut reader = Reader::new(&body[9..]);
        let secret = blake3::derive_key("pingpong v1 invitation secret", body);
        Self {
            token: Token::decode(&mut reader).unwrap(),
            identity_key: reader.array().unwrap().into(),
            prekey: reader.array().unwrap().into(),
            hellos: Keys::derive("pingpong v1 lane of hellos", &secret),
        }
    }
}

/// Those of one direction.
pub(super) struct Keys([u8; 32]);

impl Keys {
    pub(super) fn derive(context: &str, from: &[u8; 32]) -> Self {
        Self(blake3::derive_key(context, from))
    }

    /// Cuts or pads `content` to fill a cell.
    pub(super) fn seal(&self, lane: Lane, slot: u32, content: &[u8], cell_bytes: usize) -> Vec<u8> {
        let mut content = content.to_vec();
        content.resize(cell_bytes - TAG_BYTES, 0);
        (self
            .cipher(lane, slot)
            .encrypt(&Nonce::default(), &content[..]))
        .unwrap()
    }

    pub(super) fn open(&self, slot: u32, cell: &[u8]) -> Option<Vec<u8>> {
        (self
            .cipher(Lane::Text, slot)
            .decrypt(&Nonce::default(), cell))
        .ok()
    }

    fn cipher(&self, lane: Lane, slot: u32) -> Aes256GcmSiv {
        let key = match lane {
            Lane::Text => self.0,
            Lane::Files => blake3::derive_key("pingpong v2 file lane", &self.0),
        };
        let mut hasher = blake3::Hasher::new_keyed(&key);
        let mut keys = [0; 48];
        hasher
            .update(&slot.to_le_bytes())
            .finalize_xof()
            .fill(&mut keys);
        Aes256GcmSiv::new_from_slice(&keys[16..]).unwrap()
    }
}

/// What a cell says of the fragments and slots that its writer has read.
#[derive(Default)]
pub(super) struct Ack {
    pub(super) fragments: u32,
    pub(super) checksum: u32,
    pub(super) slots: u32,
}

pub(super) struct Fragment<'a> {
    pub(super) sequence: u32,
    pub(super) bytes: &'a [u8],
    pub(super) last: bool,
}

impl<'a> Fragment<'a> {
    pub(super) fn encode(&self, ack: &Ack) -> Vec<u8> {
        let kind = if self.last { LAST_FRAGMENT } else { FRAGMENT };
        let numbers = [ack.checksum, ack.slots, self.sequence].map(u32::to_le_bytes);
        let wanted = (ack.fragments as u16).to_le_bytes();
        [
            &[kind | HAS_GAP],
            &wanted[..],
            numbers.as_flattened(),
            &sized(self.bytes),
        ]
        .concat()
    }

    pub(super) fn decode(content: &'a [u8]) -> Option<Self> {
        let kind = Some(content[0] & 0x0f).filter(|it| [FRAGMENT, LAST_FRAGMENT].contains(it))?;
        let mut reader = Reader::new(&content[FRAGMENT_HEADER_BYTES - 6..]);
        let (sequence, length) = (reader.u32().ok()?, reader.u16().ok()?);
        Some(Self {
            sequence,
            bytes: reader.bytes(length.into()).ok()?,
            last: kind == LAST_FRAGMENT,
        })
    }

    pub(super) fn checksum(&self) -> u32 {
        let hash = blake3::hash(&[&self.sequence.to_le_bytes(), self.bytes].concat());
        u32::from_le_bytes(hash.as_bytes().as_chunks().0[0])
    }
}

pub(super) fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_le_bytes(), bytes].concat()
}
