//! Which tables hold the present cell of each position. All of this is public.

use std::{ops, sync::Weak};

use pingpong_oblivious::Table;

use crate::{merge::Ticket, schedule::Outline, segment_id::SegmentId};

const IDS: usize = 1 << u8::BITS;

/// One table, or the several that a merge is about to replace.
#[derive(Default)]
pub(crate) struct Segment {
    pub(crate) tables: Vec<Table>,
    /// The positions that name it. Its other cells are dead: they have been written since.
    pub(crate) live: usize,
    pub(crate) merge: Weak<Ticket>,
}

/// A set of segments, quick to test against every position.
pub(crate) struct SegmentSet([bool; IDS]);

impl SegmentSet {
    pub(crate) fn of(ids: &[SegmentId]) -> Self {
        let mut set = [false; IDS];
        ids.iter().for_each(|id| set[usize::from(id.0)] = true);
        Self(set)
    }

    pub(crate) fn contains(&self, id: SegmentId) -> bool {
        self.0[usize::from(id.0)]
    }
}

/// The segments, oldest first.
pub(crate) struct Index {
    segments: Vec<Segment>,
    in_use: Vec<SegmentId>,
}

impl Index {
    pub(crate) fn new() -> Self {
        Self {
            segments: (0..IDS).map(|_| Segment::default()).collect(),
            in_use: Vec::new(),
        }
    }

    pub(crate) fn add(&mut self, segment: Segment) -> SegmentId {
        let mut ids = (1..=u8::MAX).map(SegmentId);
        let id = ids.find(|id| !self.in_use.contains(id));
        let id = id.expect("the store merges long before it runs out of ids");
        self[id] = segment;
        self.in_use.push(id);
        id
    }

    /// Its tables. No position may name it any longer.
    pub(crate) fn remove(&mut self, id: SegmentId) -> Vec<Table> {
        self.in_use.retain(|&other| other != id);
        std::mem::take(&mut self[id]).tables
    }

    /// Notes that a position's present cell is now in `to`, or nowhere.
    pub(crate) fn reassign(&mut self, holder: &mut SegmentId, to: SegmentId) {
        if *holder != SegmentId::NONE {
            self[*holder].live -= 1;
        }
        if to != SegmentId::NONE {
            self[to].live += 1;
        }
        *holder = to;
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (SegmentId, &Segment)> {
        self.in_use.iter().map(|&id| (id, &self[id]))
    }

    pub(crate) fn tables(&self) -> impl Iterator<Item = &Table> {
        self.iter().flat_map(|(_, segment)| &segment.tables)
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.tables().map(Table::bytes).sum()
    }

    /// The segments that have their tables, and that no merge is about to replace.
    pub(crate) fn idle(&self) -> Vec<Outline> {
        let is_idle = |s: &Segment| !s.tables.is_empty() && s.merge.strong_count() == 0;
        let outline = |(id, segment): (SegmentId, &Segment)| Outline {
            id,
            cells: segment.tables.iter().map(Table::cells).sum(),
            live: segment.live,
        };
        self.iter()
            .filter(|(_, s)| is_idle(s))
            .map(outline)
            .collect()
    }
}

impl ops::Index<SegmentId> for Index {
    type Output = Segment;

    fn index(&self, id: SegmentId) -> &Segment {
        &self.segments[usize::from(id.0)]
    }
}

impl ops::IndexMut<SegmentId> for Index {
    fn index_mut(&mut self, id: SegmentId) -> &mut Segment {
        &mut self.segments[usize::from(id.0)]
    }
}
