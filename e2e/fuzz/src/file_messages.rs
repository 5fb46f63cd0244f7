//! A friend's side of a file, written from the format in docs/guide/files.md.

use aes_gcm_siv::{
    Aes256GcmSiv,
    aead::{Aead, KeyInit},
};

const KEY: [u8; 32] = [9; 32];

/// The message that offers a file. Its number is its tag too.
pub fn offer(number: u32, size: u32) -> Vec<u8> {
    let (tag, size) = (u64::from(number).to_le_bytes(), size.to_le_bytes());
    [
        &[13][..],
        &tag,
        &size,
        &number.to_le_bytes(),
        &KEY,
        b"a.bin",
    ]
    .concat()
}

/// The cell that carries some bytes of it.
pub fn chunk(number: u32, offset: u32, bytes: &[u8]) -> Vec<u8> {
    let mut nonce = [0; 12];
    nonce[..4].copy_from_slice(&offset.to_le_bytes());
    let cipher = Aes256GcmSiv::new(&KEY.into());
    let sealed = cipher.encrypt(&nonce.into(), bytes).unwrap();
    let (position, length) = ([offset, number].map(u32::to_le_bytes), sealed.len() as u16);
    [
        &[5],
        position.as_flattened(),
        &length.to_le_bytes(),
        &sealed,
    ]
    .concat()
}
