//! The contents of files: a stream of its own beside a friend's messages, so no text waits behind one.
//!
//! A file's offer is a message, and carries the file's number and its key through the ratchet. The
//! bytes follow in chunks under that key, by either lane.

mod incoming;
mod outgoing;

use aes_gcm_siv::{
    Aes256GcmSiv, Nonce,
    aead::{Aead, KeyInit},
};

pub(crate) use self::{incoming::IncomingFile, outgoing::OutgoingFile};
pub(super) use self::{incoming::IncomingFiles, outgoing::OutgoingFiles};
use super::{FileKey, FilePosition, MAX_OPEN_FILES};

/// Numbers stay below this, so that every position fits a signed integer.
const NUMBER_LIMIT: u32 = 1 << 31;

fn position(number: u32, offset: u32) -> FilePosition {
    u64::from(number) << 32 | u64::from(offset)
}

fn number_at(position: FilePosition) -> u32 {
    (position >> 32) as u32
}

impl FileKey {
    /// An offset may be sealed again with another length, when the lane changes. The cipher is an
    /// SIV, which allows that.
    fn seal(&self, offset: u32, bytes: &[u8]) -> Vec<u8> {
        let sealed = Aes256GcmSiv::new(self.expose().into()).encrypt(&nonce(offset).into(), bytes);
        sealed.expect("a chunk is far below the cipher's limit")
    }

    fn open(&self, offset: u32, sealed: &[u8]) -> Option<Vec<u8>> {
        let cipher = Aes256GcmSiv::new(self.expose().into());
        cipher.decrypt(&Nonce::from(nonce(offset)), sealed).ok()
    }
}

fn nonce(offset: u32) -> [u8; 12] {
    let mut nonce = [0; 12];
    nonce[..4].copy_from_slice(&offset.to_le_bytes());
    nonce
}
