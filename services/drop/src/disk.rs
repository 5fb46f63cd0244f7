//! The database. Steps reach it through the [journal](crate::journal).
//!
//! A write changes every byte of the table, so the table is saved only now and then. In between, the
//! writes themselves are logged, and a start applies them again.

use std::path::Path;

use anyhow::ensure;
use pingpong_drop_core::{
    Card, Identity, Post, Table,
    link::{Ledger, Seen, Step},
};
use pingpong_serving::open_database;
use redb::{
    Database, ReadableDatabase, ReadableTable, ReadableTableMetadata, TableDefinition,
    WriteTransaction,
};
use serde::{Serialize, de::DeserializeOwned};

use crate::journal::Salt;

pub(crate) const FILE: &str = "drop.redb";
const FORMAT: u8 = 1;
const CACHE_BYTES: usize = 16 << 20;
/// redb rounds a value's pages up to a power of two.
const CHUNK_BYTES: usize = (256 << 10) - 256;

/// `owner`, `ledger`, `pending`, `salt` and `cards`.
const STATE: TableDefinition<&str, &[u8]> = TableDefinition::new("state");
/// By sequence: the writes since the open epoch's table was saved.
const LOG: TableDefinition<u64, &[u8]> = TableDefinition::new("log");
/// By epoch and sequence: the keys of the writes that were tried.
const SEEN: TableDefinition<(u64, u64), &[u8]> = TableDefinition::new("seen");
/// By epoch and chunk.
const TABLES: TableDefinition<(u64, u32), &[u8]> = TableDefinition::new("tables");
/// The closed epochs that have writes, and how many.
const CLOSED: TableDefinition<u64, u64> = TableDefinition::new("closed");
const POSTS: TableDefinition<&[u8; 32], &[u8]> = TableDefinition::new("posts");

pub(crate) struct Disk(Database);

/// What a store starts from, beside its table.
pub(crate) struct Saved {
    pub(crate) ledger: Ledger,
    pub(crate) seen: Seen,
    pub(crate) log: Vec<Vec<Vec<u8>>>,
}

/// Changes that [`Self::commit`] makes all at once.
pub(crate) struct Change(WriteTransaction);

impl Disk {
    /// Makes the database if there is none. Refuses one of another side, other keys or other sizes.
    pub(crate) fn open(directory: &Path, identity: &Identity) -> anyhow::Result<Self> {
        open_database(directory, FILE, CACHE_BYTES, |database| {
            let disk = Self(database);
            let owner = [&[FORMAT, identity.side() as u8][..], &identity.id()].concat();
            let Change(transaction) = disk.change()?;
            if let Some(known) = transaction.open_table(STATE)?.insert("owner", &owner[..])? {
                ensure!(
                    known.value().first() == Some(&FORMAT),
                    "a later release has written it"
                );
                ensure!(
                    known.value() == owner,
                    "it was made with another side, key, peer key, epoch or size. Those cannot \
                     change: restore them, or start a new drop box in an empty directory"
                );
            }
            transaction.open_table(LOG)?;
            transaction.open_table(SEEN)?;
            transaction.open_table(TABLES)?;
            transaction.open_table(CLOSED)?;
            transaction.open_table(POSTS)?;
            transaction.commit()?;
            Ok(disk)
        })
    }

    pub(crate) fn load(&self, table: &mut Table) -> anyhow::Result<Saved> {
        let (transaction, mut seen) = (self.0.begin_read()?, Seen::default());
        let ledger: Ledger = self.get("ledger")?.unwrap_or_default();
        for row in transaction.open_table(SEEN)?.iter()? {
            let (key, keys) = row?;
            seen.extend(key.value().0, keys.value().as_chunks().0);
        }
        let saved = read_table(&transaction.open_table(TABLES)?, ledger.epoch)?;
        if !saved.is_empty() {
            ensure!(
                saved.len() == table.bytes().len(),
                "the saved table is cut short"
            );
            table.bytes_mut().copy_from_slice(&saved);
        }
        let mut log = Vec::new();
        for row in transaction.open_table(LOG)?.iter()? {
            log.push(postcard::from_bytes(row?.1.value())?);
        }
        Ok(Saved { ledger, seen, log })
    }

    /// The step that side a has sent, or was about to, and has no outcome for.
    pub(crate) fn pending(&self) -> anyhow::Result<Option<Step>> {
        self.get("pending")
    }

    /// Of the journal's records that are not here yet.
    pub(crate) fn salt(&self) -> anyhow::Result<Option<Salt>> {
        self.get("salt")
    }

    /// The first closed epoch from `from` on, and its table.
    pub(crate) fn closed_epoch(&self, from: u64) -> anyhow::Result<Option<(u64, Vec<u8>)>> {
        let transaction = self.0.begin_read()?;
        let Some(row) = transaction
            .open_table(CLOSED)?
            .range(from..)?
            .next()
            .map(|row| row.map(|it| it.0.value()))
        else {
            return Ok(None);
        };
        let epoch = row?;
        Ok(Some((
            epoch,
            read_table(&transaction.open_table(TABLES)?, epoch)?,
        )))
    }

    /// The writes of an epoch that is closed and kept.
    pub(crate) fn writes_in(&self, epoch: u64) -> anyhow::Result<u64> {
        let closed = self.0.begin_read()?.open_table(CLOSED)?;
        Ok(closed.get(epoch)?.map_or(0, |it| it.value()))
    }

    pub(crate) fn cards(&self) -> anyhow::Result<Vec<Card>> {
        Ok(self.get("cards")?.unwrap_or_default())
    }

    pub(crate) fn posts(&self) -> anyhow::Result<Vec<Vec<u8>>> {
        let posts = self.0.begin_read()?.open_table(POSTS)?;
        posts
            .iter()?
            .map(|row| Ok(row?.1.value().to_vec()))
            .collect()
    }

    pub(crate) fn change(&self) -> anyhow::Result<Change> {
        Ok(Change(self.0.begin_write()?))
    }

    fn get<T: DeserializeOwned>(&self, name: &str) -> anyhow::Result<Option<T>> {
        let value = self
            .0
            .begin_read()?
            .open_table(STATE)?
            .get(name)?
            .map(|it| postcard::from_bytes(it.value()));
        Ok(value.transpose()?)
    }
}

fn read_table(
    tables: &impl ReadableTable<(u64, u32), &'static [u8]>,
    epoch: u64,
) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for row in tables.range((epoch, 0)..=(epoch, u32::MAX))? {
        bytes.extend_from_slice(row?.1.value());
    }
    Ok(bytes)
}

impl Change {
    pub(crate) fn set_pending(&self, step: &Step) -> anyhow::Result<()> {
        self.set("pending", step)
    }

    pub(crate) fn set_salt(&self, salt: &Salt) -> anyhow::Result<()> {
        self.set("salt", salt)
    }

    /// The pending step, if any, is over.
    pub(crate) fn set_ledger(&self, ledger: &Ledger) -> anyhow::Result<()> {
        self.0.open_table(STATE)?.remove("pending")?;
        self.set("ledger", ledger)
    }

    pub(crate) fn log(
        &self,
        ledger: &Ledger,
        taken: &[Vec<u8>],
        tried: &[[u8; 16]],
    ) -> anyhow::Result<()> {
        let entry = postcard::to_allocvec(taken)?;
        self.0
            .open_table(LOG)?
            .insert(ledger.sequence, &entry[..])?;
        let key = (ledger.epoch, ledger.sequence);
        self.0.open_table(SEEN)?.insert(key, tried.as_flattened())?;
        Ok(())
    }

    /// Saves the table, which has every logged write in it.
    pub(crate) fn save_table(&self, epoch: u64, table: &Table) -> anyhow::Result<()> {
        let mut tables = self.0.open_table(TABLES)?;
        for (number, chunk) in (0..).zip(table.bytes().chunks(CHUNK_BYTES)) {
            tables.insert((epoch, number), chunk)?;
        }
        self.clear_log()
    }

    /// Lets journalists read the saved table.
    pub(crate) fn close(&self, epoch: u64, writes: u64) -> anyhow::Result<()> {
        self.0.open_table(CLOSED)?.insert(epoch, writes)?;
        Ok(())
    }

    /// Forgets all writes of the open epoch.
    pub(crate) fn discard(&self, epoch: u64) -> anyhow::Result<()> {
        let chunks = (epoch, 0)..=(epoch, u32::MAX);
        self.0.open_table(TABLES)?.retain_in(chunks, |_, _| false)?;
        self.clear_log()
    }

    /// Removes closed epochs before `oldest` or beyond the `most` latest, and old keys of writes.
    pub(crate) fn expire(&self, oldest: u64, most: u64, oldest_seen: u64) -> anyhow::Result<()> {
        let (mut closed, mut tables) = (self.0.open_table(CLOSED)?, self.0.open_table(TABLES)?);
        loop {
            let first = closed.first()?.map(|row| row.0.value());
            let is_too_many = closed.len()? > most;
            let Some(epoch) = first.filter(|first| *first < oldest || is_too_many) else {
                break;
            };
            closed.remove(epoch)?;
            tables.retain_in((epoch, 0)..=(epoch, u32::MAX), |_, _| false)?;
        }
        Ok(self
            .0
            .open_table(SEEN)?
            .retain_in(..(oldest_seen, 0), |_, _| false)?)
    }

    /// Saves the cards and one new post, and removes any post that is not among `posts`.
    pub(crate) fn set_board(
        &self,
        cards: &[Card],
        posts: &[Post],
        new: Option<&Post>,
    ) -> anyhow::Result<()> {
        let mut saved = self.0.open_table(POSTS)?;
        saved.retain(|author, _| posts.iter().any(|it| it.author.0 == *author))?;
        if let Some(post) = new {
            saved.insert(&post.author.0, &post.encode()[..])?;
        }
        self.set("cards", &cards)
    }

    /// Returns once the change is on the disk.
    pub(crate) fn commit(self) -> anyhow::Result<()> {
        Ok(self.0.commit()?)
    }

    fn clear_log(&self) -> anyhow::Result<()> {
        self.0.delete_table(LOG)?;
        self.0.open_table(LOG)?;
        Ok(())
    }

    fn set(&self, name: &str, value: &impl Serialize) -> anyhow::Result<()> {
        let bytes = postcard::to_allocvec(value)?;
        self.0.open_table(STATE)?.insert(name, &bytes[..])?;
        Ok(())
    }
}
