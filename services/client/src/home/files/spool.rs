//! A copy of what a pipe or a device gives, whose size is known only at its end.

use std::{
    fs::File,
    io::{self, Read, Seek},
    path::Path,
};

use pingpong_client_core::MAX_FILE_BYTES;

/// Takes in a pipe or a device, up to a byte over the limit. Those may be slow, and a copy straight
/// into the database would keep a running client from saving anything meanwhile.
///
/// The spool has no name and a key of its own, since the home may be encrypted.
pub(super) fn spool(source: File, folder: &Path) -> io::Result<(impl Read + use<>, u64)> {
    let keystream = blake3::Hasher::new_keyed(&rand::random()).finalize_xof();
    let mut spool = tempfile::tempfile_in(folder)?;
    let source = source.take(MAX_FILE_BYTES as u64 + 1);
    let size = io::copy(&mut Masked(source, keystream.clone()), &mut spool)?;
    spool.rewind()?;
    Ok((Masked(spool, keystream), size))
}

/// A reader XORed with a keystream.
struct Masked<R>(R, blake3::OutputReader);

impl<R: Read> Read for Masked<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        let mut mask = vec![0; length];
        self.1.fill(&mut mask);
        (buffer.iter_mut().zip(mask)).for_each(|(byte, mask)| *byte ^= mask);
        Ok(length)
    }
}
