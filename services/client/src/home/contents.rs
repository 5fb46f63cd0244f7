//! The bytes of files, which are rows of the database at both ends. None is ever whole in memory.

use std::{
    fs::File,
    io::{self, Read, Seek, Write},
    ops::Range,
    path::Path,
};

use rusqlite::Connection;

use super::{
    MAX_FILE_BYTES, MessageId,
    database::{execute, row, rows},
};
use crate::{Error, error::file_failed};

/// The size of an outgoing file's rows.
const ROW_BYTES: usize = 32 * 1024;

/// Copies all of `source` into the rows of a file, and returns its size. Errors call it `shown`.
pub(super) fn copy_in(
    database: &Connection,
    file: MessageId,
    mut source: impl Read,
    shown: &Path,
) -> Result<u32, Error> {
    let (mut size, mut bytes) = (0, Vec::with_capacity(ROW_BYTES));
    loop {
        bytes.clear();
        let mut next = source.by_ref().take(ROW_BYTES as u64);
        match next.read_to_end(&mut bytes).map_err(file_failed(shown))? {
            0 => return Ok(size as u32),
            length if size + length > MAX_FILE_BYTES => return Err(Error::FileTooLarge),
            _ => append(database, file, size as u32, &bytes)?,
        }
        size += bytes.len();
    }
}

pub(super) fn append(
    database: &Connection,
    file: MessageId,
    position: u32,
    bytes: &[u8],
) -> rusqlite::Result<()> {
    let insert = "INSERT INTO file_parts VALUES (?1, ?2, ?3)";
    execute(database, insert, (file, position, bytes)).map(drop)
}

/// Some bytes of an outgoing file, if they are still there.
pub(super) fn read(
    database: &Connection,
    file: MessageId,
    range: Range<u32>,
) -> rusqlite::Result<Option<Vec<u8>>> {
    let query = "SELECT bytes FROM file_parts
                 WHERE message = ?1 AND position >= ?2 AND position < ?3 ORDER BY position";
    let within_row = range.start % ROW_BYTES as u32;
    let parts: Vec<(Vec<u8>,)> =
        rows(database, query, (file, range.start - within_row, range.end))?;
    let bytes = parts
        .into_iter()
        .map(|(part,)| part)
        .collect::<Vec<_>>()
        .concat();
    let wanted = within_row as usize..within_row as usize + range.len();
    Ok(bytes.get(wanted).map(Vec::from))
}

/// How many bytes of a file the database has.
pub(super) fn size(database: &Connection, file: MessageId) -> rusqlite::Result<u32> {
    let query = "SELECT ifnull(sum(length(bytes)), 0) FROM file_parts WHERE message = ?1";
    Ok(row(database, query, [file])?.map_or(0, |(size,)| size))
}

/// Writes a file's rows to `target`. Errors call it `shown`.
pub(super) fn copy_out(
    database: &Connection,
    file: MessageId,
    mut target: impl Write,
    shown: &Path,
) -> Result<(), Error> {
    let query = "SELECT bytes FROM file_parts WHERE message = ?1 ORDER BY position";
    let mut statement = database.prepare_cached(query)?;
    for part in statement.query_map([file], |row| row.get::<_, Vec<u8>>(0))? {
        target.write_all(&part?).map_err(file_failed(shown))?;
    }
    target.flush().map_err(file_failed(shown))
}

pub(super) fn delete(database: &Connection, file: MessageId) -> rusqlite::Result<()> {
    let delete = "DELETE FROM file_parts WHERE message = ?1";
    execute(database, delete, [file]).map(drop)
}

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
