//! The account's own ring. Every round overwrites a row, so a cell that must wait is uploaded again,
//! under a new nonce. A row that stayed as it was would show that it was real.

use std::collections::{BTreeMap, BTreeSet};

use pingpong_pir_core::{PirParameters, TAG_BYTES};
use pingpong_protocol::{Lane, LaneSizes, Notification, Token};
use rand::CryptoRng;

use super::rows::{Matcher, RowKey, nonce};
use crate::frames::{FrameEvent, Placement, StagedWrite, WriteQueue, WriteTicket};

pub(super) struct Ring {
    writes: WriteQueue,
    /// What the held positions hold.
    kept: BTreeMap<u32, Kept>,
    renotification: Option<(WriteTicket, Notification)>,
    /// Whom the cells of earlier runs may be for, until the first welcome brings those back.
    recipients: Option<Vec<Token>>,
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
    pub(super) fn new(pinned: &[(Lane, u32)], recipients: Vec<Token>) -> Self {
        let mut writes = WriteQueue::new(Lane::Text);
        writes
            .held
            .extend(pinned.iter().map(|&(_, position)| position));
        Self {
            writes,
            kept: BTreeMap::new(),
            renotification: None,
            recipients: Some(recipients),
        }
    }

    /// Takes the pinned cells back from the server's copy of the ring, at a run's first welcome.
    /// Returns the pinned positions whose cell we do not have.
    pub(super) fn recover(&mut self, parameters: &PirParameters, ring: &[u8]) -> BTreeSet<u32> {
        if let Some(recipients) = self.recipients.take() {
            // As many keys as there can be friends, so that the time does not count them.
            let keys =
                (0..parameters.common.friends as usize).map(|at| RowKey::new(recipients.get(at)));
            let matcher = Matcher::new(keys.collect());
            let rows = ring.chunks(parameters.row_bytes());
            let (tags, cells): (Vec<_>, Vec<_>) = rows
                .filter_map(<[u8]>::split_first_chunk::<TAG_BYTES>)
                .unzip();
            for (at, opened) in matcher.open(&tags).into_iter().enumerate() {
                let key = matcher.key(opened.key).clone();
                let (slot, cell) = (opened.slot, key.crypt(&nonce(tags[at]), cells[at]));
                let is_ours = opened.has_cell && opened.key < recipients.len();
                if is_ours && self.writes.held.contains(&(at as u32)) {
                    self.kept.insert(at as u32, Kept { key, slot, cell });
                }
            }
        }
        let held = self.writes.held.iter().copied();
        held.filter(|at| !self.kept.contains_key(at)).collect()
    }

    pub(super) fn stage(
        &mut self,
        released: &[(Lane, u32)],
        writes: Vec<StagedWrite>,
        mut renotifications: Vec<(WriteTicket, Notification)>,
    ) {
        for (_, position) in released {
            self.writes.held.remove(position);
            self.kept.remove(position);
        }
        self.writes.staged.extend(writes);
        self.renotification = renotifications.pop().or(self.renotification);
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
                    RowKey::new(Some(&real.notification.token)),
                    real.notification.slot,
                );
                let cell = real.write.cell;
                self.kept.insert(position, Kept { key, slot, cell });
            }
            if let Some(Kept { key, slot, cell }) = self.kept.get(&position) {
                key.seal(*slot, Some(cell), cell_bytes, rng, &mut bytes);
            } else if let Some((ticket, Notification { token, slot })) = self.renotification.take()
            {
                sent.push(SentRow(ticket, None));
                RowKey::new(Some(&token)).seal(slot, None, cell_bytes, rng, &mut bytes);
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
