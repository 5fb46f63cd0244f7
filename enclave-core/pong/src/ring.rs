//! One account's ring.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pingpong_oblivious::{Flag, Rows, Table, Word, all_zero, copy_if};
use pingpong_protocol::KEY_WORDS;

use crate::segment_id::SegmentId;

/// A position is laid out as a table's row, with the counter of its last real write in this word.
const COUNTER: usize = 0;

/// The positions of a ring. Merges copy from them on other threads.
#[derive(Clone)]
pub(crate) struct Cells(Arc<Mutex<Rows>>);

pub(crate) struct Ring {
    pub(crate) cells: Cells,
    /// For each position, the segment whose tables have its present cell. This is public.
    pub(crate) holders: Box<[SegmentId]>,
}

impl Ring {
    pub(crate) fn new(width: usize, positions: usize) -> Self {
        Self {
            cells: Cells(Arc::new(Mutex::new(Rows::new(width, positions)))),
            holders: vec![SegmentId::NONE; positions].into(),
        }
    }
}

impl Cells {
    pub(crate) fn lock(&self) -> MutexGuard<'_, Rows> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Puts `write`, a key and a cell, in a position's row if it is real and `counter` is above that of
/// the cell there. So writes may come twice, late and in any order, and copies still agree.
/// False only for a real write that is turned away.
///
/// Leaks: the width.
pub(crate) fn replace_if_newer(row: &mut [Word], counter: Word, write: &[Word]) -> Flag {
    let (key, cell) = write.split_at(KEY_WORDS);
    let (is_dummy, is_newer) = (all_zero(key), row[COUNTER].less_than(counter));
    let replaces = !is_dummy & is_newer;
    row[COUNTER] = replaces.select(counter, row[COUNTER]);
    copy_if(replaces, &mut row[Table::KEY], key);
    copy_if(replaces, &mut row[Table::HEADER_WORDS..], cell);
    is_dummy | is_newer
}

/// Appends a position's counter, key and cell.
pub(crate) fn export(row: &[Word], out: &mut Vec<Word>) {
    out.push(row[COUNTER]);
    out.extend_from_slice(&row[Table::KEY]);
    out.extend_from_slice(&row[Table::HEADER_WORDS..]);
}
