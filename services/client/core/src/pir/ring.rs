//! The account's own ring. Every round overwrites a row, so a cell that must wait is uploaded again,
//! under a new nonce. A row that stayed as it was would show that it was real.

use std::collections::{BTreeMap, BTreeSet};

use pingpong_pir_core::{PirParameters, TAG_BYTES};
use pingpong_protocol::{Lane, LaneSizes};
use rand::CryptoRng;

use super::rows::{Matcher, RowKey, nonce};
use crate::frames::{
    FrameEvent, PinnedCell, Placement, Renotification, StagedWrite, WriteQueue, WriteTicket,
};

pub(super) struct Ring {
    writes: WriteQueue,
    /// What the held positions hold.
    kept: BTreeMap<u32, Kept>,
    renotification: Option<Renotification>,
    /// The key and the slot of what they should hold, until the first welcome brings it back.
    awaited: BTreeMap<u32, (RowKey, Option<u32>)>,
}

struct Kept {
    key: RowKey,
    slot: u32,
    cell: Vec<u8>,
}

/// The rows of one frame.
pub(super) struct Filled {
    pub(super) bytes: Vec<u8>,
    pub(super) sent: Vec<SentRow>,
    /// How many staged writes it has used up.
    pub(super) taken: usize,
}

/// A row whose fate the engine wants to know. One with no placement only announces a slot.
pub(super) struct SentRow(WriteTicket, Option<Placement>);

impl SentRow {
    /// A row announces itself, for as long as it is there.
    pub(super) fn stored(self) -> impl Iterator<Item = FrameEvent> {
        let written = (self.1).map(|placement| FrameEvent::Written(self.0, Some(placement)));
        written
            .into_iter()
            .chain([FrameEvent::Notified(self.0, true)])
    }
}

impl Ring {
    pub(super) fn new(pinned: &[(Lane, u32)], cells: Vec<PinnedCell>) -> Self {
        let mut writes = WriteQueue::new(Lane::Text);
        writes
            .held
            .extend(pinned.iter().map(|&(_, position)| position));
        let awaited = |it: &PinnedCell| {
            (
                it.position,
                (RowKey::new(&it.token, it.hello_secret.as_ref()), it.slot),
            )
        };
        Self {
            writes,
            kept: BTreeMap::new(),
            renotification: None,
            awaited: cells.iter().map(awaited).collect(),
        }
    }

    /// Holds the server's copy of the ring against the pins, and takes back the cells of earlier runs.
    /// Returns the held positions that do not have their cell. Each row takes the same work.
    pub(super) fn check(&mut self, parameters: &PirParameters, ring: &[u8]) -> BTreeSet<u32> {
        let rows = ring.chunks(parameters.row_bytes());
        for (position, (tag, cell)) in (0..).zip(rows.filter_map(<[u8]>::split_first_chunk)) {
            let awaited = self.awaited.remove(&position);
            let (kept, key) = (
                self.kept.remove(&position),
                (awaited.as_ref()).map_or_else(RowKey::default, |it| it.0.clone()),
            );
            let key = kept.as_ref().map_or(key, |it| it.key.clone());
            let found = Matcher::new(vec![key.clone()]).open(&[tag])[0];
            let (slot, cell) = (found.slot, key.crypt(&nonce(tag), cell));
            let is_there =
                |expected: Option<u32>| found.has_cell && expected.is_none_or(|it| it == slot);
            let kept = kept.filter(|it| is_there(Some(it.slot)));
            let taken_back = awaited
                .filter(|it| is_there(it.1))
                .map(|_| Kept { key, slot, cell });
            self.kept
                .extend(kept.or(taken_back).map(|it| (position, it)));
        }
        let held = self.writes.held.iter().copied();
        held.filter(|at| !self.kept.contains_key(at)).collect()
    }

    pub(super) fn stage(
        &mut self,
        released: &[(Lane, u32)],
        writes: Vec<StagedWrite>,
        mut renotifications: Vec<Renotification>,
    ) {
        for (_, position) in released {
            self.writes.held.remove(position);
            self.kept.remove(position);
            self.awaited.remove(position);
        }
        self.writes.staged.extend(writes);
        self.renotification = renotifications.pop().or(self.renotification.take());
    }

    /// The rows from `first` on. New cells go in only with a `counter`.
    pub(super) fn fill(
        &mut self,
        sizes: &LaneSizes,
        first: u32,
        counter: Option<u32>,
        rng: &mut impl CryptoRng,
        events: &mut Vec<FrameEvent>,
    ) -> Filled {
        let (staged, cell_bytes) = (self.writes.staged.len(), sizes.cell_bytes as usize);
        self.writes.drop_hopeless(first, sizes, events);
        let (mut bytes, mut sent) = (Vec::new(), Vec::new());
        for position in (0..sizes.writes).map(|step| (first + step) % sizes.ring_cells) {
            if let Some(counter) = counter
                && let Some(real) = self.writes.place(position, sizes)
            {
                sent.push(SentRow(real.ticket, Some(Placement { position, counter })));
                let (key, slot) = (
                    RowKey::new(&real.notification.token, real.hello_secret.as_ref()),
                    real.notification.slot,
                );
                let cell = real.write.cell;
                self.kept.insert(position, Kept { key, slot, cell });
            }
            if let Some(Kept { key, slot, cell }) = self.kept.get(&position) {
                key.seal(*slot, Some(cell), cell_bytes, rng, &mut bytes);
            } else if let Some(it) = self.renotification.take() {
                sent.push(SentRow(it.ticket, None));
                let key = RowKey::new(&it.notification.token, it.hello_secret.as_ref());
                key.seal(it.notification.slot, None, cell_bytes, rng, &mut bytes);
            } else {
                let start = bytes.len();
                bytes.resize(start + TAG_BYTES + cell_bytes, 0);
                rng.fill_bytes(&mut bytes[start..]);
            }
        }
        Filled {
            bytes,
            sent,
            taken: staged - self.writes.staged.len(),
        }
    }

    /// No reply will come for these.
    pub(super) fn give_up_on(
        &mut self,
        rows: impl Iterator<Item = SentRow>,
        events: &mut Vec<FrameEvent>,
    ) {
        for (ticket, placement) in rows.filter_map(|row| Some((row.0, row.1?))) {
            self.kept.remove(&placement.position);
            events.push(self.writes.unstored(ticket, placement));
        }
    }
}
