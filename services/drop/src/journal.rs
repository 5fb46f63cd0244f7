//! A file that takes each step first, so that making one durable costs one page and not a transaction.
//!
//! When the file is full, before any other change to the store, and at a start, its entries move into the
//! database. That transaction also saves a new random salt, which voids all that the file holds.
//!
//! ```text
//! checksum of the salt and the entries (32) | length (4) | entries | zeros up to a page
//! ```

use std::{
    fs::File,
    io::Read,
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::Path,
    sync::Arc,
};

use anyhow::Context;
use pingpong_drop_core::link::{Ledger, Step};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::disk::{Change, Disk};

/// The number is the format's version.
pub(crate) const FILE: &str = "drop-1.journal";
const FILE_BYTES: usize = 1 << 20;
/// Records share no page, so one that is torn harms no other.
const PAGE_BYTES: usize = 4096;
const HEAD_BYTES: usize = 32 + 4;

pub(crate) type Salt = [u8; 16];

#[derive(Serialize, Deserialize)]
pub(crate) enum Entry {
    /// Side a is about to send this.
    Pending(Step),
    /// The ledger after a step, the writes that it took, and the keys of all that it tried.
    Decided(Ledger, Vec<Vec<u8>>, Vec<[u8; 16]>),
}

pub(crate) struct Journal {
    disk: Arc<Disk>,
    file: File,
    salt: Salt,
    /// All that the database lacks. So many of them are in the file, which ends them at `offset`.
    entries: Vec<Entry>,
    written: usize,
    offset: usize,
}

impl Journal {
    /// Brings the database up to date.
    pub(crate) fn open(directory: &Path, disk: Arc<Disk>) -> anyhow::Result<Self> {
        let (path, mut bytes) = (directory.join(FILE), Vec::new());
        let mut open = || {
            let mut options = File::options();
            let options = options.read(true).write(true).create(true).truncate(false);
            let mut file = options.mode(0o600).open(&path)?;
            file.read_to_end(&mut bytes)?;
            File::open(directory)?.sync_all().map(|()| file)
        };
        let file = open().with_context(|| format!("cannot use {}", path.display()))?;
        let mut journal = Self {
            salt: disk.salt()?.unwrap_or_else(rand::random),
            disk,
            file,
            entries: Vec::new(),
            written: 0,
            offset: 0,
        };
        while let Some(body) = journal.record(&bytes) {
            let entries: Vec<_> = postcard::from_bytes(body).context("the journal is damaged")?;
            journal.entries.extend(entries);
            journal.offset += record_bytes(body);
        }
        journal.commit_and_wipe(|_| Ok(()))?;
        Ok(journal)
    }

    /// As [`Self::commit`], and no write stays in the file, where both servers' keys would open it. The
    /// file also gets its whole length, so that no later record changes its metadata.
    pub(crate) fn commit_and_wipe(
        &mut self,
        more: impl FnOnce(&Change) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        self.commit(more)?;
        // Page by page, or Linux caches the file in larger pieces, which are dearer to sync.
        for offset in (0..FILE_BYTES as u64).step_by(PAGE_BYTES) {
            self.file.write_all_at(&[0; PAGE_BYTES], offset)?;
        }
        Ok(self.file.sync_all()?)
    }

    /// A crash may lose it, until the next [`Self::save`] or [`Self::commit`].
    pub(crate) fn note(&mut self, entry: Entry) {
        self.entries.push(entry);
    }

    /// Returns once this entry and all before it are on the disk.
    pub(crate) fn save(&mut self, entry: Entry) -> anyhow::Result<()> {
        self.note(entry);
        let body = postcard::to_allocvec(&self.entries[self.written..])?;
        if self.offset + record_bytes(&body) > FILE_BYTES {
            return self.commit(|_| Ok(()));
        }
        let length = (body.len() as u32).to_le_bytes();
        let mut record = [&self.checksum(&body)[..], &length, &body].concat();
        record.resize(record_bytes(&body), 0);
        self.file.write_all_at(&record, self.offset as u64)?;
        self.file.sync_data()?;
        (self.written, self.offset) = (self.entries.len(), self.offset + record.len());
        Ok(())
    }

    /// Moves every entry into the database, in one transaction with `more`.
    pub(crate) fn commit(
        &mut self,
        more: impl FnOnce(&Change) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let (change, salt) = (self.disk.change()?, rand::random());
        // Only the last ledger counts, and only a pending step that no outcome follows.
        let mut last = None;
        for entry in &self.entries {
            if let Entry::Decided(ledger, taken, tried) = entry {
                change.log(ledger, taken, tried)?;
                last = Some(ledger);
            }
        }
        last.map_or(Ok(()), |ledger| change.set_ledger(ledger))?;
        if let Some(Entry::Pending(step)) = self.entries.last() {
            change.set_pending(step)?;
        }
        change.set_salt(&salt)?;
        more(&change)?;
        change.commit()?;
        self.entries.clear();
        (self.salt, self.written, self.offset) = (salt, 0, 0);
        Ok(())
    }

    /// The entries at the offset, unless they are torn or from before the last commit.
    fn record<'a>(&self, file: &'a [u8]) -> Option<&'a [u8]> {
        let (checksum, rest) = file.get(self.offset..)?.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let body = rest.get(..u32::from_le_bytes(*length) as usize)?;
        (self.checksum(body) == *checksum).then_some(body)
    }

    fn checksum(&self, body: &[u8]) -> [u8; 32] {
        let hash = Sha256::new_with_prefix(self.salt).chain_update(body);
        hash.finalize().into()
    }
}

fn record_bytes(body: &[u8]) -> usize {
    (HEAD_BYTES + body.len()).next_multiple_of(PAGE_BYTES)
}
