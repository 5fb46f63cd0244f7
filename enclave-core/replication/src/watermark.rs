//! Commit watermarks, and how up to date a copy is. All of it is public.

use std::time::Duration;

use pingpong_protocol::{Malformed, Reader};

use crate::wire::{ReaderExt, put_duration, put_list, put_u64};

/// Names one run of one entry. It is drawn at random.
pub type EntryId = u64;

/// A commit watermark: an entry's latest committed exchange. An exchange is committed once a
/// current copy of every shard has applied it, so clients may have been told of its effects. A copy
/// that lacks a committed exchange must not answer reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Watermark {
    /// The entry that ran the exchange.
    pub entry: EntryId,
    /// Its number.
    pub number: u64,
    /// How long ago it was committed, so that all nodes forget it at about the same time.
    pub age: Duration,
}

/// How up to date a backend is. It sends this with every answer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReplicaStatus {
    /// The epoch of its layout, or zero.
    pub epoch: u64,
    /// It has applied every committed exchange, up to `watermarks`.
    pub is_current: bool,
    /// It has received every mailbox that a move under this layout sends to its shard.
    pub has_mailboxes: bool,
    /// It has received those accounts' rings too.
    pub has_rings: bool,
    /// Every watermark that it knows of.
    pub watermarks: Vec<Watermark>,
}

impl Watermark {
    pub(crate) fn put(&self, out: &mut Vec<u8>) {
        put_u64(&self.entry, out);
        put_u64(&self.number, out);
        put_duration(self.age, out);
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self {
            entry: reader.u64()?,
            number: reader.u64()?,
            age: reader.duration()?,
        })
    }
}

impl ReplicaStatus {
    pub(crate) fn put(&self, out: &mut Vec<u8>) {
        out.extend(self.epoch.to_le_bytes());
        out.extend([self.is_current, self.has_mailboxes, self.has_rings].map(u8::from));
        put_list(&self.watermarks, Watermark::put, out);
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self {
            epoch: reader.u64()?,
            is_current: reader.bool()?,
            has_mailboxes: reader.bool()?,
            has_rings: reader.bool()?,
            watermarks: reader.list(Watermark::read)?,
        })
    }
}
