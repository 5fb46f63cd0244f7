//! Puts the chunks of a friend's files in order. Only those that come early are held in memory.

use std::{collections::BTreeMap, ops::Range};

use serde::{Deserialize, Serialize};

use super::{FileKey, FilePosition, MAX_OPEN_FILES, NUMBER_LIMIT, number_at, position};
use crate::{
    engine::{Change, Context},
    records::Tag,
};

/// The most that a friend can make us hold. A chunk beyond it is dropped, and so sent again.
const MAX_HELD_BYTES: usize = 4 << 20;
/// What a held chunk counts as at least, so that tiny ones are bounded too.
const LEAST_CHARGE: usize = 256;

#[derive(Default, Serialize, Deserialize)]
pub(in crate::engine) struct IncomingFiles {
    /// No lower number will be offered.
    next_number: u32,
    /// Offered and not yet whole, by number. Each is a row of its own on disk.
    #[serde(skip)]
    files: BTreeMap<u32, IncomingFile>,
    /// Still sealed. Each is a row of its own on disk.
    #[serde(skip)]
    held: BTreeMap<FilePosition, Vec<u8>>,
    #[serde(skip)]
    held_bytes: usize,
}

pub(crate) struct IncomingFile {
    pub(crate) tag: Tag,
    pub(crate) number: u32,
    pub(crate) key: FileKey,
    pub(crate) size: u32,
    /// The bytes that are on disk.
    pub(crate) received: u32,
}

impl IncomingFiles {
    pub(in crate::engine) fn restore(
        &mut self,
        files: Vec<IncomingFile>,
        held: BTreeMap<FilePosition, Vec<u8>>,
    ) {
        self.files = files.into_iter().map(|file| (file.number, file)).collect();
        self.held_bytes = held.values().map(|sealed| charge(sealed)).sum();
        self.held = held;
    }

    pub(in crate::engine) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    /// Whether to let the offers catch up before more chunks are read.
    pub(in crate::engine) fn is_crowded(&self) -> bool {
        self.held_bytes > MAX_HELD_BYTES / 2
    }

    /// Whether a friend who keeps to the protocol could offer this number now.
    pub(in crate::engine) fn may_offer(&self, number: u32) -> bool {
        (self.next_number..NUMBER_LIMIT).contains(&number) && self.files.len() < MAX_OPEN_FILES
    }

    pub(in crate::engine) fn offered(&mut self, file: IncomingFile, context: &mut Context<'_>) {
        let number = file.number;
        self.next_number = number + 1;
        if file.size > 0 {
            self.files.insert(number, file);
        }
        self.take_held(number, context);
        self.drop_orphans(context);
    }

    /// Drops the files that are cancelled. True if there were any.
    pub(in crate::engine) fn retain(
        &mut self,
        keep: impl Fn(u32) -> bool,
        context: &mut Context<'_>,
    ) -> bool {
        let before = self.files.len();
        self.files.retain(|&number, _| keep(number));
        self.drop_orphans(context);
        self.files.len() < before
    }

    pub(in crate::engine) fn insert(
        &mut self,
        at: FilePosition,
        sealed: Vec<u8>,
        context: &mut Context<'_>,
    ) {
        let number = number_at(at);
        let is_early = match self.files.get(&number) {
            Some(file) => at > position(number, file.received),
            None => (self.next_number..NUMBER_LIMIT).contains(&number),
        };
        if !is_early {
            self.append(at, &sealed, context);
            self.take_held(number, context);
        } else if self.held_bytes + charge(&sealed) <= MAX_HELD_BYTES
            && !self.held.contains_key(&at)
        {
            self.held_bytes += charge(&sealed);
            context.record(Change::ChunkHeld(at, sealed.clone()));
            self.held.insert(at, sealed);
        }
    }

    /// From the first position that is wanted to the first after it that we have or have had.
    pub(in crate::engine) fn missing(&self) -> Range<FilePosition> {
        let first = self.files.values().next();
        let wanted = first.map_or(position(self.next_number, 0), |file| {
            position(file.number, file.received)
        });
        let is_touched = |number: &u32| self.files.get(number).is_none_or(|it| it.received > 0);
        let touched = (number_at(wanted) + 1..self.next_number).find(is_touched);
        let held = self.held.range(wanted..).next().map(|(&at, _)| at);
        let ends = [held, touched.map(|number| position(number, 0))];
        wanted..ends.into_iter().flatten().min().unwrap_or(u64::MAX)
    }

    /// Takes what is new in a chunk that starts at or before the next byte of its file.
    fn append(&mut self, at: FilePosition, sealed: &[u8], context: &mut Context<'_>) {
        let (number, offset) = (number_at(at), at as u32);
        if let Some(file) = self.files.get_mut(&number)
            && let Some(bytes) = file.key.open(offset, sealed)
            && let Some(new) = bytes.get((file.received - offset) as usize..)
            && (1..=(file.size - file.received) as usize).contains(&new.len())
        {
            context.record(Change::FileData(file.tag, file.received, new.to_vec()));
            file.received += new.len() as u32;
            if file.received == file.size {
                self.files.remove(&number);
                self.drop_orphans(context);
            }
        }
    }

    fn take_held(&mut self, number: u32, context: &mut Context<'_>) {
        while let Some(file) = self.files.get(&number)
            && let Some((&at, _)) = self.held.range(position(number, 0)..).next()
            && at <= position(number, file.received)
        {
            let sealed = self.release(at, context);
            self.append(at, &sealed, context);
        }
    }

    /// Drops the held chunks of files that are whole, cancelled, or were never offered.
    fn drop_orphans(&mut self, context: &mut Context<'_>) {
        let offered = self.held.range(..position(self.next_number, 0));
        let orphans = offered.filter(|&(&at, _)| !self.files.contains_key(&number_at(at)));
        for at in orphans.map(|(&at, _)| at).collect::<Vec<_>>() {
            self.release(at, context);
        }
    }

    fn release(&mut self, at: FilePosition, context: &mut Context<'_>) -> Vec<u8> {
        let sealed = self.held.remove(&at).expect("the caller has found it");
        self.held_bytes -= charge(&sealed);
        context.record(Change::ChunkDropped(at));
        sealed
    }
}

fn charge(sealed: &[u8]) -> usize {
    sealed.len().max(LEAST_CHARGE)
}
