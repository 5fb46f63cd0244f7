//! The files that a friend has not acknowledged yet. Their bytes stay on disk until their turn.

use std::{collections::BTreeMap, ops::Range};

use serde::{Deserialize, Serialize};

use super::{FileKey, FilePosition, number_at, position};
use crate::{
    MessageState,
    engine::{Backlog, Change, Context, OutboxId, cell::FileAck, transmissions::Transmissions},
};

#[derive(Default, Serialize, Deserialize)]
pub(in crate::engine) struct OutgoingFiles {
    /// The friend wants nothing below this.
    acknowledged: FilePosition,
    pub(in crate::engine) cells: Transmissions,
    /// By number. Each is a row of its own on disk.
    #[serde(skip)]
    files: BTreeMap<u32, OutgoingFile>,
}

pub(crate) struct OutgoingFile {
    /// Stands for the file's bytes, as another stands for its offer.
    pub(crate) outbox_id: OutboxId,
    pub(crate) number: u32,
    pub(crate) key: FileKey,
    /// Never zero: an empty file is only an offer.
    pub(crate) size: u32,
    /// What the disk says is pinned or acknowledged.
    pub(crate) transferred: u32,
}

impl OutgoingFile {
    fn range(&self) -> Range<FilePosition> {
        position(self.number, 0)..position(self.number, self.size)
    }
}

impl OutgoingFiles {
    pub(in crate::engine) fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub(in crate::engine) fn push(&mut self, file: OutgoingFile) {
        self.files.insert(file.number, file);
    }

    pub(in crate::engine) fn outbox_ids(&self) -> impl Iterator<Item = OutboxId> {
        self.files.values().map(|file| file.outbox_id)
    }

    /// Drops the files that are cancelled, and their pins.
    pub(in crate::engine) fn retain(&mut self, keep: impl Fn(OutboxId) -> bool) {
        self.files.retain(|_, file| keep(file.outbox_id));
    }

    /// The oldest bytes of one file that no cell carries.
    pub(in crate::engine) fn due(&self) -> Option<Range<FilePosition>> {
        self.files
            .values()
            .map(OutgoingFile::range)
            .find_map(|all| {
                let due = self.cells.first_due(all.start.max(self.acknowledged));
                (due.start < all.end).then(|| due.start..due.end.min(all.end))
            })
    }

    /// Fetches and seals a range of one file. `None` if it has just been cancelled.
    pub(in crate::engine) fn seal(
        &mut self,
        range: &Range<FilePosition>,
        backlog: &mut impl Backlog,
    ) -> Option<Vec<u8>> {
        let (number, offsets) = (number_at(range.start), range.start as u32..range.end as u32);
        let file = self.files.get(&number)?;
        let Some(bytes) = backlog.file_bytes(file.outbox_id, offsets.clone()) else {
            self.files.remove(&number);
            return None;
        };
        Some(file.key.seal(offsets.start, &bytes))
    }

    pub(in crate::engine) fn acknowledge(
        &mut self,
        ack: FileAck,
        text_slots_read: u32,
        context: &mut Context<'_>,
    ) {
        let end = self.files.values().next_back().map(|file| file.range().end);
        let wanted = ack.wanted.min(end.unwrap_or(0));
        if wanted > self.acknowledged {
            self.acknowledged = wanted;
            self.cells.progressed(context.clock);
        }
        let (missing, read) = (wanted..ack.missing_until, [text_slots_read, ack.read]);
        self.cells.acknowledge(missing, read, context.clock);

        while let Some(first) = self.files.first_entry()
            && first.get().range().end <= self.acknowledged
        {
            let file = first.remove();
            context.record(Change::FileProgress(file.outbox_id, file.size));
            context.record(Change::State(file.outbox_id, MessageState::Delivered));
        }
    }

    /// A file's bytes are `sent` while all of them are acknowledged, or pinned and announced.
    pub(in crate::engine) fn update_states(
        &mut self,
        announced: [u32; 2],
        context: &mut Context<'_>,
    ) {
        let cells = self.cells.len();
        let is_gone = |start| !self.files.contains_key(&number_at(start));
        self.cells.void(|start, _, _| is_gone(start));
        if self.cells.len() < cells {
            context.touch();
        }
        for file in self.files.values_mut() {
            let all = file.range();
            let reached = self
                .cells
                .first_unsent(all.start.max(self.acknowledged), announced);
            let now = reached.min(all.end) as u32;
            let before = std::mem::replace(&mut file.transferred, now);
            if now == before {
                continue;
            }
            context.record(Change::FileProgress(file.outbox_id, now));
            if now == file.size {
                context.record(Change::State(file.outbox_id, MessageState::Sent));
            } else if before == file.size {
                context.record(Change::State(file.outbox_id, MessageState::Queued));
            }
        }
    }
}
