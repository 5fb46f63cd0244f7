//! What the client knows of the server's table: which rows are for it, and the cells that it has.

use std::collections::BTreeMap;

use pingpong_pir_core::{PirParameters, frames::Update};
use pingpong_protocol::{MailboxId, Open, Place};

use super::rows::{Matcher, Nonce, RowKey, nonce};
use crate::frames::{HelloKeys, HelloSecret};

/// A place and a slot in one number. Zero stands for a row that is not ours, or has no cell.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Label(u64);

impl Label {
    pub(super) fn new(place: u16, slot: u32) -> Self {
        Self(u64::from(place) << 32 | u64::from(slot))
    }

    pub(super) fn place(self) -> usize {
        (self.0 >> 32) as usize
    }
}

/// It has an entry for every row, so that taking in a row costs the same whomever it is for.
pub(super) struct Index {
    parameters: PirParameters,
    /// A key for each place of the mailbox, given out or not.
    matcher: Matcher,
    hello_keys: HelloKeys,
    /// What we share with each seat.
    secrets: Vec<HelloSecret>,
    /// The highest that has been announced at each place.
    slots: Vec<u32>,
    labels: Vec<Label>,
    nonces: Vec<Nonce>,
    is_hello: Vec<bool>,
    /// Whether `blocks` has the cell that goes with the row's tag.
    is_here: Vec<bool>,
    blocks: BTreeMap<usize, Vec<u8>>,
}

impl Index {
    pub(super) fn new(parameters: &PirParameters, open: &Open, hello_keys: HelloKeys) -> Self {
        let key = |(index, mark): (u16, &pingpong_protocol::Mark)| {
            let (generation, any) = (mark.generation, MailboxId::from_bytes([0; 16]));
            RowKey::new(&open.key.token(any, Place { index, generation }), None)
        };
        Self {
            parameters: parameters.clone(),
            matcher: Matcher::new((0..).zip(&open.marks.text).map(key).collect()),
            slots: open.marks.text.iter().map(|mark| mark.slot).collect(),
            labels: Vec::new(),
            nonces: Vec::new(),
            is_hello: Vec::new(),
            hello_keys,
            secrets: Vec::new(),
            is_here: Vec::new(),
            blocks: BTreeMap::new(),
        }
    }

    pub(super) fn seats(&self) -> u32 {
        (self.labels.len() / self.parameters.ring_cells()) as u32
    }

    pub(super) fn slots(&self) -> &[u32] {
        &self.slots
    }

    pub(super) fn apply(&mut self, update: Update<'_>) {
        let rows = self.seats().max(update.seats) as usize * self.parameters.ring_cells();
        self.labels.resize(rows, Label::default());
        self.nonces.resize(rows, Nonce::default());
        self.is_here.resize(rows, false);
        self.is_hello.resize(rows, false);
        (self.secrets).resize(self.seats() as usize, HelloSecret::default());
        for (seat, key) in update.seat_keys() {
            if let Some(secret) = self.secrets.get_mut(seat) {
                *secret = self.hello_keys.with_seat(key).unwrap_or_default();
            }
        }

        let changes = update.iter().filter(|change| change.row < rows);
        let tags = Vec::from_iter(changes.clone().map(|change| change.tag));
        for (change, opened) in changes.zip(self.matcher.open(&tags)) {
            let hello = self.matcher.open_hello(change.tag, self.secret(change.row));
            self.is_hello[change.row] = hello.slot > 0;
            let opened = [opened, hello][usize::from(hello.slot > 0)];
            let label = Label::new(opened.key as u16, opened.slot);
            self.slots[opened.key] = self.slots[opened.key].max(opened.slot);
            self.labels[change.row] = Label(label.0 * u64::from(opened.has_cell));
            self.nonces[change.row] = nonce(change.tag);
            self.is_here[change.row] = !change.cell.is_empty();
            if !change.cell.is_empty() {
                let (block, start) = self.address(change.row);
                let size = self.parameters.cells_per_block() * change.cell.len();
                let block = self.blocks.entry(block).or_insert_with(|| vec![0; size]);
                block[start..][..change.cell.len()].copy_from_slice(change.cell);
            }
        }
    }

    /// Takes the answer to a query, after the update that came with it.
    pub(super) fn take_block(&mut self, block: u32, bytes: &[u8]) {
        let cells = self.parameters.cells_per_block();
        let rows = self.is_here.iter_mut().skip(block as usize * cells);
        rows.take(cells).for_each(|is_here| *is_here = true);
        self.blocks.insert(block as usize, bytes.into());
    }

    /// A row with this label. It is quick if that is still the `last` one.
    pub(super) fn find(&self, label: Label, last: Option<usize>) -> Option<usize> {
        let last = last.filter(|&row| self.labels.get(row) == Some(&label));
        last.or_else(|| self.labels.iter().position(|&it| it == label))
    }

    /// The block to ask for, unless the row's cell is here.
    pub(super) fn missing_block(&self, row: usize) -> Option<u32> {
        (self.is_here.get(row) == Some(&false)).then(|| self.address(row).0 as u32)
    }

    /// The cell of one of our rows, if it is here.
    pub(super) fn cell(&self, row: usize) -> Option<Vec<u8>> {
        let (block, start) = self.address(row);
        let block = self.blocks.get(&block).filter(|_| self.is_here[row])?;
        let hello = self.is_hello[row].then(|| self.secret(row));
        let key = self.matcher.key(self.labels[row].place(), hello);
        Some(key.crypt(
            &self.nonces[row],
            &block[start..][..self.parameters.cell_bytes()],
        ))
    }

    fn secret(&self, row: usize) -> &HelloSecret {
        &self.secrets[row / self.parameters.ring_cells()]
    }

    /// A row's block, and where in that its cell starts.
    fn address(&self, row: usize) -> (usize, usize) {
        let cells = self.parameters.cells_per_block();
        (row / cells, row % cells * self.parameters.cell_bytes())
    }
}
