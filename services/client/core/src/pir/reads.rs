//! The engine's reads, which wait here until their cells have come.
//!
//! The server never learns which cell a client wanted, so a read may be made any number of times. A
//! new run therefore takes back all that the last one left open, and repeats nothing.

use std::collections::BTreeMap;

use pingpong_protocol::Lane;

use super::index::{Index, Label};
use crate::frames::{Bookmark, FrameEvent, PastReads, ReadProgress, Resumed, StagedRead};

/// The most that wait at once, and so the most that a round can serve: a block's worth.
const MOST_WAITING: u32 = 32;

pub(super) struct Reads {
    /// Until the first welcome.
    past: Option<PastReads>,
    /// One above the newest number.
    next: u64,
    /// Oldest first.
    waiting: Vec<Waiting>,
}

struct Waiting {
    number: u64,
    label: Label,
    /// Where it was last seen.
    row: Option<usize>,
}

impl Reads {
    pub(super) fn new(past: PastReads) -> Self {
        Self {
            next: past.reads.keys().next_back().map_or(0, |last| last + 1),
            past: Some(past),
            waiting: Vec::new(),
        }
    }

    /// The first time, tells the engine that none of its earlier reads has left.
    pub(super) fn resume(&mut self) -> Option<FrameEvent> {
        let resumed = Resumed {
            seed: self.past.take()?.seed,
            bookmark: Bookmark {
                real_below: 0,
                ..self.progress().bookmark
            },
            repeats: BTreeMap::new(),
        };
        Some(FrameEvent::Resumed(Lane::Text, resumed))
    }

    pub(super) fn stage(&mut self, reads: Vec<StagedRead>) {
        for read in reads {
            self.next = read.number + 1;
            self.waiting.push(Waiting {
                number: read.number,
                label: Label::new(read.place, read.slot),
                row: None,
            });
        }
    }

    pub(super) fn progress(&self) -> ReadProgress {
        ReadProgress {
            bookmark: Bookmark {
                start: self.waiting.first().map_or(self.next, |it| it.number),
                next: self.next,
                end: self.next,
                real_below: self.next,
            },
            per_frame: MOST_WAITING.saturating_sub(self.waiting.len() as u32),
            ..ReadProgress::default()
        }
    }

    /// The blocks that reads are waiting for, the longest wait first.
    pub(super) fn wanted_blocks(&self, index: &Index) -> Vec<u32> {
        let mut blocks = Vec::new();
        for block in (self.waiting.iter()).filter_map(|it| index.missing_block(it.row?)) {
            blocks.extend((!blocks.contains(&block)).then_some(block));
        }
        blocks
    }

    /// Ends the reads whose cell is here, and those that have no row. One friend's end in order, since
    /// the engine can take back only the newest.
    pub(super) fn serve(&mut self, index: &Index, events: &mut Vec<FrameEvent>) {
        let mut held_up = Vec::new();
        self.waiting.retain_mut(|read| {
            read.row = index.find(read.label, read.row);
            let cell = read.row.map_or(Some(Vec::new()), |row| index.cell(row));
            let Some(cell) = cell.filter(|_| !held_up.contains(&read.label.place())) else {
                held_up.push(read.label.place());
                return true;
            };
            events.push(FrameEvent::Read(Lane::Text, read.number, cell));
            false
        });
    }
}
