//! A worker's copy of every account's rows.

use std::{collections::BTreeMap, sync::Arc};

use pingpong_pir_lattice::Block;
use pingpong_protocol::Malformed;

use crate::{
    PirParameters, SEAT_KEY_BYTES, TAG_BYTES,
    frames::{CHANGE_HEAD_BYTES, KEY_CHANGE_BYTES},
    link::Edit,
};

/// Row `position` of the ring in `seat` has the number `seat * ring_cells + position`.
pub struct Table {
    parameters: PirParameters,
    rows: Vec<u8>,
    /// Counts the changes.
    version: u64,
    /// Each row's last change, or zero.
    versions: Vec<u64>,
    /// The same, the other way round.
    log: BTreeMap<u64, u32>,
    /// Each seat's key, with its last change or zero.
    keys: Vec<([u8; SEAT_KEY_BYTES], u64)>,
    /// Encoded when a query needs them. An answer keeps the ones that it started with.
    blocks: Vec<Option<Arc<Block>>>,
}

impl Table {
    /// An empty one.
    pub fn new(parameters: PirParameters) -> Self {
        Self {
            parameters,
            rows: Vec::new(),
            version: 0,
            versions: Vec::new(),
            log: BTreeMap::new(),
            keys: Vec::new(),
            blocks: Vec::new(),
        }
    }

    /// Makes a change that the store has reported.
    pub fn apply(&mut self, edit: &Edit) -> Result<(), Malformed> {
        let (ring, row_bytes) = (
            self.parameters.common.ring_cells,
            self.parameters.row_bytes(),
        );
        let (Edit::Row { seat, .. } | Edit::Key { seat, .. } | Edit::Vacated { seat }) = *edit;
        if seat >= self.parameters.max_accounts() {
            return Err(Malformed("a seat is out of range"));
        }
        match edit {
            Edit::Row {
                position, bytes, ..
            } if *position < ring && bytes.len() == row_bytes => {
                self.set(seat, *position, bytes);
            }
            Edit::Row { .. } => return Err(Malformed("a row does not fit its ring")),
            Edit::Key { key, .. } => self.set_key(seat, *key),
            Edit::Vacated { .. } => {
                self.set_key(seat, [0; SEAT_KEY_BYTES]);
                (0..ring).for_each(|at| self.set(seat, at, &vec![0; row_bytes]))
            }
        }
        Ok(())
    }

    /// It only grows, so a query for an earlier size can always be answered.
    pub fn seats(&self) -> u32 {
        (self.versions.len() / self.parameters.ring_cells()) as u32
    }

    /// At most how long the changes are for a client that has been told of the table up to `version`.
    pub fn changes_bytes(&self, version: u64) -> usize {
        let most = (self.version - version) as usize;
        let (rows, keys) = (self.log.len().min(most), self.keys.len().min(most));
        let is_broadcast = self.seats() <= self.parameters.broadcast_limit();
        keys * KEY_CHANGE_BYTES
            + rows * (CHANGE_HEAD_BYTES + usize::from(is_broadcast) * self.parameters.cell_bytes())
    }

    pub(crate) fn parameters(&self) -> &PirParameters {
        &self.parameters
    }

    /// The rows in a seat, if anything has been written there or beyond.
    pub(crate) fn ring(&self, seat: u32) -> Option<&[u8]> {
        let ring_bytes = self.parameters.ring_cells() * self.parameters.row_bytes();
        self.rows.chunks(ring_bytes).nth(seat as usize)
    }

    /// The seats' keys that have changed since `version`.
    pub(crate) fn keys(&self, version: u64) -> Vec<[u8; KEY_CHANGE_BYTES]> {
        let changed = (0u32..).zip(&self.keys).filter(|(_, it)| it.1 > version);
        let encode = |(seat, (key, _)): (u32, &([u8; SEAT_KEY_BYTES], u64))| {
            let mut change = [0; KEY_CHANGE_BYTES];
            change[..4].copy_from_slice(&seat.to_le_bytes());
            change[4..].copy_from_slice(key);
            change
        };
        changed.map(encode).collect()
    }

    /// The rows that have changed since `version`, with so much of their cells. Brings that up to date.
    pub(crate) fn changes(&self, version: &mut u64, cell_bytes: usize) -> Vec<u8> {
        let mut changes = Vec::new();
        for (_, &row) in self.log.range(*version + 1..) {
            changes.extend(row.to_le_bytes());
            changes.extend(
                &self.rows[row as usize * self.parameters.row_bytes()..][..TAG_BYTES + cell_bytes],
            );
        }
        *version = self.version;
        changes
    }

    /// The blocks of the first `seats`, as they are now.
    pub(crate) fn blocks(&mut self, seats: u32) -> Vec<Arc<Block>> {
        let row_bytes = self.parameters.row_bytes();
        let rows = (self.rows).chunks(self.parameters.cells_per_block() * row_bytes);
        let encode = |rows: &[u8]| {
            let cells = Vec::from_iter(rows.chunks(row_bytes).map(|row| &row[TAG_BYTES..]));
            Arc::new(Block::encode(&cells.concat()))
        };
        let blocks = self
            .blocks
            .iter_mut()
            .zip(rows)
            .take(self.parameters.blocks(seats));
        (blocks.map(|(block, rows)| block.get_or_insert_with(|| encode(rows)).clone())).collect()
    }

    fn grow_to(&mut self, seat: u32) {
        if seat >= self.seats() {
            self.keys.resize(seat as usize + 1, Default::default());
            self.versions
                .resize(self.keys.len() * self.parameters.ring_cells(), 0);
            self.rows
                .resize(self.versions.len() * self.parameters.row_bytes(), 0);
            self.blocks.resize(self.parameters.blocks(seat + 1), None);
        }
    }

    /// Every session states its key, which is seldom news.
    fn set_key(&mut self, seat: u32, key: [u8; SEAT_KEY_BYTES]) {
        self.grow_to(seat);
        if self.keys[seat as usize].0 != key {
            self.version += 1;
            self.keys[seat as usize] = (key, self.version);
        }
    }

    fn set(&mut self, seat: u32, position: u32, bytes: &[u8]) {
        self.grow_to(seat);
        let row = seat as usize * self.parameters.ring_cells() + position as usize;
        self.rows[row * bytes.len()..][..bytes.len()].copy_from_slice(bytes);
        self.blocks[row / self.parameters.cells_per_block()] = None;
        self.version += 1;
        self.log
            .remove(&std::mem::replace(&mut self.versions[row], self.version));
        self.log.insert(self.version, row as u32);
    }
}
