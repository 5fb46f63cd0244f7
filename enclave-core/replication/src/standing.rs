//! What nodes tell each other about who has which batches. All of it is public.

use std::time::Duration;

use pingpong_protocol::{Malformed, Reader};

use crate::wire::{ReaderExt, put_duration, put_list, put_u64};

/// Names one run of one entry. It is drawn at random.
pub type EntryId = u64;

/// An entry's latest exchange that counts: a current copy of every shard took it, so clients may
/// have been told of its effects. A copy that lacks it must not answer reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Milestone {
    /// Whose exchange.
    pub entry: EntryId,
    /// Its number.
    pub number: u64,
    /// The time since, so that all nodes forget it at about the same time.
    pub age: Duration,
}

/// A backend's word on itself.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Standing {
    /// The epoch of its layout, or zero.
    pub epoch: u64,
    /// It has all of its shard's batches up to `milestones`.
    pub is_current: bool,
    /// It has the mailboxes that this layout brings to it.
    pub has_mailboxes: bool,
    /// It has their rings too.
    pub has_rings: bool,
    /// Every milestone that it knows of.
    pub milestones: Vec<Milestone>,
}

impl Milestone {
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

impl Standing {
    pub(crate) fn put(&self, out: &mut Vec<u8>) {
        out.extend(self.epoch.to_le_bytes());
        out.extend([self.is_current, self.has_mailboxes, self.has_rings].map(u8::from));
        put_list(&self.milestones, Milestone::put, out);
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self {
            epoch: reader.u64()?,
            is_current: reader.bool()?,
            has_mailboxes: reader.bool()?,
            has_rings: reader.bool()?,
            milestones: reader.list(Milestone::read)?,
        })
    }
}
