//! Bounds-checked reading, shared by every binary format.

use std::time::Duration;

use pingpong_oblivious::{Reveal, Word, conceal, reveal_into};

use crate::MailboxId;

/// A message does not have the shape that its kind and the parameters call for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed message: {0}")]
pub struct Malformed(pub &'static str);

/// Reads little-endian fields from untrusted bytes.
#[derive(Debug)]
pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    /// Starts at the first byte.
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    /// The next `length` bytes.
    pub fn bytes(&mut self, length: usize) -> Result<&'a [u8], Malformed> {
        let (head, rest) = self.0.split_at_checked(length).ok_or(TOO_SHORT)?;
        self.0 = rest;
        Ok(head)
    }

    /// The next `N` bytes.
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        let (head, rest) = self.0.split_first_chunk().ok_or(TOO_SHORT)?;
        self.0 = rest;
        Ok(*head)
    }

    /// The next byte.
    pub fn u8(&mut self) -> Result<u8, Malformed> {
        self.array().map(u8::from_le_bytes)
    }

    /// The next two bytes.
    pub fn u16(&mut self) -> Result<u16, Malformed> {
        self.array().map(u16::from_le_bytes)
    }

    /// The next four bytes.
    pub fn u32(&mut self) -> Result<u32, Malformed> {
        self.array().map(u32::from_le_bytes)
    }

    /// The next eight bytes.
    pub fn u64(&mut self) -> Result<u64, Malformed> {
        self.array().map(u64::from_le_bytes)
    }

    /// All that is left.
    pub fn rest(self) -> &'a [u8] {
        self.0
    }

    /// Checks that nothing is left.
    pub fn finish(self) -> Result<(), Malformed> {
        match self.0 {
            [] => Ok(()),
            _ => Err(Malformed("it is too long")),
        }
    }

    /// The next `count` records of `width` words, as secrets.
    pub(crate) fn secret(&mut self, count: usize, width: usize) -> Result<Vec<Word>, Malformed> {
        let length = count.checked_mul(width * 8).ok_or(TOO_SHORT)?;
        self.bytes(length).map(conceal)
    }

    /// A count, and then that many secret records of `width` words.
    pub(crate) fn records(&mut self, width: usize) -> Result<Vec<Word>, Malformed> {
        let count = self.u32()? as usize;
        self.secret(count, width)
    }

    /// A count, and then that many items. Memory grows with the items, not with the count.
    pub(crate) fn list<T>(
        &mut self,
        item: impl Fn(&mut Self) -> Result<T, Malformed>,
    ) -> Result<Vec<T>, Malformed> {
        (0..self.u32()?).map(|_| item(self)).collect()
    }

    pub(crate) fn bool(&mut self) -> Result<bool, Malformed> {
        match self.u8()? {
            byte @ (0 | 1) => Ok(byte == 1),
            _ => Err(Malformed("a flag is neither 0 nor 1")),
        }
    }

    pub(crate) fn duration(&mut self) -> Result<Duration, Malformed> {
        self.u64().map(Duration::from_millis)
    }

    pub(crate) fn mailbox(&mut self) -> Result<MailboxId, Malformed> {
        self.array().map(MailboxId::from_bytes)
    }

    pub(crate) fn mailboxes(&mut self) -> Result<Vec<MailboxId>, Malformed> {
        self.list(Self::mailbox)
    }
}

const TOO_SHORT: Malformed = Malformed("it is too short");
pub(crate) const UNKNOWN_KIND: Malformed = Malformed("its kind is unknown");

pub(crate) fn put_u32(number: &u32, out: &mut Vec<u8>) {
    out.extend(number.to_le_bytes());
}

pub(crate) fn put_u64(number: &u64, out: &mut Vec<u8>) {
    out.extend(number.to_le_bytes());
}

pub(crate) fn put_duration(duration: Duration, out: &mut Vec<u8>) {
    put_u64(&duration.as_millis().try_into().unwrap_or(u64::MAX), out);
}

pub(crate) fn put_list<T>(
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    put: impl Fn(T, &mut Vec<u8>),
    out: &mut Vec<u8>,
) {
    let items = items.into_iter();
    put_count(items.len(), out);
    items.for_each(|item| put(item, out));
}

pub(crate) fn put_mailboxes(mailboxes: &[MailboxId], out: &mut Vec<u8>) {
    put_list(mailboxes, |id, out| out.extend(id.to_bytes()), out);
}

pub(crate) fn put_records(words: &[Word], width: usize, out: &mut Vec<u8>) {
    put_count(words.len() / width, out);
    put_secret(words, out);
}

fn put_count(count: usize, out: &mut Vec<u8>) {
    let count = u32::try_from(count).expect("a batch is bounded by the limit on sessions");
    out.extend(count.to_le_bytes());
}

/// Appends secrets to a message that goes straight into a Noise channel.
pub(crate) fn put_secret(words: &[Word], out: &mut Vec<u8>) {
    reveal_into(words, Reveal::Sealed, out);
}
