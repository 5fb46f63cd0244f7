//! The rings of one lane on one backend, and the tables that are derived from them.

mod tables;
mod transfer;

use std::{collections::BTreeMap, sync::Arc, sync::Weak};

use pingpong_oblivious::{Flag, OneThread, Rows, Table, Threads, Word, all_zero};
use pingpong_protocol::{KEY_WORDS, LaneSizes, MailboxId};
use rand::{CryptoRng, SeedableRng, rngs::ChaCha20Rng};

use crate::{
    index::{Index, Segment},
    memory::Scale,
    merge::Ticket,
    ring::{Ring, replace_if_newer},
    segment_id::SegmentId,
    spares::Spares,
};

/// Cells under 128-bit keys. Each stays readable until its position is written again.
///
/// It keeps within [`reserved_bytes`](crate::reserved_bytes), or what it has been lent beyond that,
/// and never gives up a cell to do so: if merges fall behind, it rebuilds tables on the spot.
pub struct Store {
    sizes: LaneSizes,
    rings: BTreeMap<MailboxId, Ring>,
    index: Index,
    /// The segment and the rows of the positions that have been written and are in no table yet.
    batch: (SegmentId, Vec<Word>),
    /// Each with the memory that it takes.
    merges: Vec<(Weak<Ticket>, u64)>,
    spares: Spares,
    lent_bytes: u64,
    urgent_rebuilds: u64,
    threads: Arc<dyn Threads>,
    rng: ChaCha20Rng,
}

/// A store's state. All of it is public, and fit for metrics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// The tables that a read probes.
    pub tables: usize,
    /// The cells in them, dummies and dead ones included.
    pub cells: usize,
    /// The memory of rings, tables and running merges.
    pub bytes: u64,
    /// Memory kept for the next tables. It fits in the limit too.
    pub spare_bytes: u64,
    /// Merges that have been started and not finished.
    pub merges_running: usize,
    /// Times that a write had to wait for a rebuild, because merges had fallen behind.
    pub urgent_rebuilds: u64,
}

impl Store {
    /// A store with no rings.
    pub fn new(sizes: LaneSizes, rng: &mut impl CryptoRng) -> Self {
        Self {
            sizes,
            rings: BTreeMap::new(),
            index: Index::new(),
            batch: (SegmentId::NONE, Vec::new()),
            merges: Vec::new(),
            spares: Spares::default(),
            lent_bytes: 0,
            urgent_rebuilds: 0,
            threads: Arc::new(OneThread),
            rng: ChaCha20Rng::from_rng(rng),
        }
    }

    /// Lets a large batch of reads run on these threads.
    pub fn use_threads(&mut self, threads: Arc<dyn Threads>) {
        self.threads = threads;
    }

    /// Lets it take this much more than it has reserved before it rebuilds on the spot.
    pub fn lend(&mut self, bytes: u64) {
        self.lent_bytes = bytes;
    }

    /// Gives an account an empty ring, unless it has one.
    pub fn add_ring(&mut self, id: MailboxId) {
        let (width, positions) = (self.scale().width, self.sizes.ring_cells as usize);
        (self.rings.entry(id)).or_insert_with(|| Ring::new(width, positions));
    }

    /// Whether an account has a ring here.
    pub fn has_ring(&self, id: MailboxId) -> bool {
        self.rings.contains_key(&id)
    }

    /// How many rings there are.
    pub fn rings(&self) -> usize {
        self.rings.len()
    }

    /// Forgets an account's ring. Its cells stay readable for as long as their tables last.
    pub fn remove_ring(&mut self, id: MailboxId) {
        if let Some(mut ring) = self.rings.remove(&id) {
            let forget = |holder| self.index.reassign(holder, SegmentId::NONE);
            ring.holders.iter_mut().for_each(forget);
        }
    }

    /// Empties an account's ring, and keeps the room for it.
    pub fn clear_ring(&mut self, id: MailboxId) {
        let is_used = |ring: &Ring| ring.holders.iter().any(|&holder| holder != SegmentId::NONE);
        if self.rings.get(&id).is_some_and(is_used) {
            self.remove_ring(id);
            self.add_ring(id);
        }
    }

    /// Offers `write`, a key and a cell, to a position of an account's ring. It replaces the cell there
    /// if its key is not zero and `counter` is above that cell's. Either way, whatever is then at the
    /// position goes into the next table. False only for a real write that is turned away.
    ///
    /// Leaks: the account and the position.
    pub fn write(&mut self, id: MailboxId, position: u64, counter: Word, write: &[Word]) -> Flag {
        let scale = self.scale();
        if self.batch.1.len() >= scale.batch_cells() * scale.width {
            self.commit();
        }
        let Some(ring) = self.rings.get_mut(&id) else {
            return all_zero(&write[..KEY_WORDS]);
        };
        let (segment, rows) = &mut self.batch;
        if *segment == SegmentId::NONE {
            *segment = self.index.add(Segment::default());
        }
        let position = (position % u64::from(self.sizes.ring_cells)) as usize;
        self.index.reassign(&mut ring.holders[position], *segment);
        let mut cells = ring.cells.lock();
        let stored = replace_if_newer(cells.row_mut(position), counter, write);
        rows.extend_from_slice(cells.row(position));
        stored
    }

    /// Returns one cell for each key of two words, all zero if the key is not held. If accounts have
    /// written different cells under one key, the order of their tables decides.
    ///
    /// Leaks: the number of keys, and for each a bucket in every tier of every table. Those are
    /// uniform, hit or miss, unless the key has been read before: then they show the repetition.
    ///
    /// # Panics
    /// If `keys` has an odd length.
    pub fn read(&mut self, keys: &[Word]) -> Rows {
        self.commit();
        let mut cells = Rows::new(self.sizes.cell_words(), keys.len() / KEY_WORDS);
        let tables: Vec<_> = self.index.tables().collect();
        Table::look_up_in_turn(&tables, keys, &mut cells, &*self.threads);
        cells
    }

    /// The store's public state.
    pub fn stats(&self) -> Stats {
        Stats {
            tables: self.index.tables().count(),
            cells: self.index.tables().map(Table::cells).sum(),
            bytes: self.scale().ring_bytes() + self.index.bytes() + self.merge_bytes(),
            spare_bytes: self.spares.bytes(),
            merges_running: self.running_merges().count(),
            urgent_rebuilds: self.urgent_rebuilds,
        }
    }

    fn scale(&self) -> Scale {
        Scale::new(&self.sizes, self.rings.len())
    }
}

impl std::iter::Sum for Stats {
    fn sum<I: Iterator<Item = Self>>(lanes: I) -> Self {
        lanes.fold(Self::default(), |a, b| Self {
            tables: a.tables + b.tables,
            cells: a.cells + b.cells,
            bytes: a.bytes + b.bytes,
            spare_bytes: a.spare_bytes + b.spare_bytes,
            merges_running: a.merges_running + b.merges_running,
            urgent_rebuilds: a.urgent_rebuilds + b.urgent_rebuilds,
        })
    }
}
