//! The fields that only messages to and from an enclave have: lists, and runs of secret words.

use std::time::Duration;

use pingpong_oblivious::{Reveal, Word, conceal, reveal_into};
use pingpong_protocol::{MailboxId, Malformed, Reader};

/// Reads what the `put_` functions wrote.
pub(crate) trait ReaderExt: Sized {
    /// The next `count` records of `width` words, as secrets.
    fn secret(&mut self, count: usize, width: usize) -> Result<Vec<Word>, Malformed>;
    /// A count, and then that many secret records of `width` words.
    fn records(&mut self, width: usize) -> Result<Vec<Word>, Malformed>;
    /// A count, and then that many items. Memory grows with the items, not with the count.
    fn list<T>(
        &mut self,
        item: impl Fn(&mut Self) -> Result<T, Malformed>,
    ) -> Result<Vec<T>, Malformed>;
    fn duration(&mut self) -> Result<Duration, Malformed>;
    fn mailbox(&mut self) -> Result<MailboxId, Malformed>;

    fn mailboxes(&mut self) -> Result<Vec<MailboxId>, Malformed> {
        self.list(Self::mailbox)
    }
}

impl ReaderExt for Reader<'_> {
    fn secret(&mut self, count: usize, width: usize) -> Result<Vec<Word>, Malformed> {
        let length = count.checked_mul(width * 8).ok_or(Malformed::TOO_SHORT)?;
        self.bytes(length).map(conceal)
    }

    fn records(&mut self, width: usize) -> Result<Vec<Word>, Malformed> {
        let count = self.u32()? as usize;
        self.secret(count, width)
    }

    fn list<T>(
        &mut self,
        item: impl Fn(&mut Self) -> Result<T, Malformed>,
    ) -> Result<Vec<T>, Malformed> {
        (0..self.u32()?).map(|_| item(self)).collect()
    }

    fn duration(&mut self) -> Result<Duration, Malformed> {
        self.u64().map(Duration::from_millis)
    }

    fn mailbox(&mut self) -> Result<MailboxId, Malformed> {
        self.array().map(MailboxId::from_bytes)
    }
}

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
