//! Bin placement: rows go to the bins that they name, and no one sees which.

use crate::compact::compact_span;
use crate::expand::expand;
use crate::network::Span;
use crate::{Flag, Word, clear_if};

/// In word 0 of a row whose bin is full.
const SPILLED: Word = Word::new(u64::MAX);

/// Equal bins, laid out one after another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bins {
    /// How many bins there are.
    pub count: usize,
    /// How many rows each one holds.
    pub capacity: usize,
}

impl Bins {
    /// The rows of all bins together.
    pub fn total_rows(self) -> usize {
        self.count * self.capacity
    }
}

/// Moves each of the first `len` rows of `storage` into the bin that its word 0 names, as long as that
/// bin has room.
///
/// A row that names no bin (word 0 is `bins.count` or more) is a dummy and vanishes. The others
/// must be in ascending order of bin, as [`sort`](crate::sort) leaves them. Afterwards `storage` holds
/// the bins: a placed row has its index plus one in word 0, and an empty row is all zero. `spill`
/// holds zeros and then, in any order and with word 0 all ones, as many of the other rows as fit.
///
/// Leaks: `len`, the size of `spill`, and `bins`.
///
/// # Panics
/// Unless the bins hold some row, `storage` is as large as they are and has at least `len` rows, and `spill` has whole rows.
pub fn place(storage: &mut [Word], len: usize, bins: Bins, spill: &mut [Word]) {
    let width = storage.len() / bins.total_rows();
    assert!(
        width.is_multiple_of(4)
            && storage.len() == bins.total_rows() * width
            && spill.len().is_multiple_of(width),
        "`storage` must match the bins, and `spill` its rows"
    );
    assert!(len <= bins.total_rows(), "more rows than the bins hold");
    let (rows, rest) = storage.split_at_mut(len * width);
    rest.fill(Word::ZERO);

    let stays = assign_rows(rows, width, bins);
    compact_span(Span::new(rows, width), &stays);
    let (before, copies) = spill.split_at_mut(spill.len().saturating_sub(rows.len()));
    before.fill(Word::ZERO);
    copies.copy_from_slice(&rows[rows.len() - copies.len()..]);
    for copy in copies.chunks_exact_mut(width) {
        clear_if(!copy[0].equals(SPILLED), copy);
    }

    let keep = |row: &mut [Word]| {
        let is_placed = !(row[0].is_zero() | row[0].equals(SPILLED));
        clear_if(!is_placed, row);
        is_placed
    };
    let placed: Vec<_> = rows.chunks_exact_mut(width).map(keep).collect();
    compact_span(Span::new(rows, width), &placed);
    expand(Span::new(storage, width));
}

/// Turns each row's bin into the index that it goes to plus one, [`SPILLED`], or zero for a dummy. Returns which rows
/// have not spilled.
fn assign_rows(rows: &mut [Word], width: usize, bins: Bins) -> Vec<Flag> {
    let (count, capacity) = (Word(bins.count as u64), Word(bins.capacity as u64));
    let (mut current_bin, mut filled) = (Word::ZERO, Word::ZERO);
    let name = |row: &mut [Word]| {
        let real = row[0].less_than(count);
        let bin = real.select(row[0], current_bin);
        let rank = bin.equals(current_bin).select(filled, Word::ZERO);
        (current_bin, filled) = (bin, rank.wrapping_add(real.to_word()));

        let fits = rank.less_than(capacity);
        let target = bin.wrapping_mul(capacity).wrapping_add(filled);
        row[0] = real.select(fits.select(target, SPILLED), Word::ZERO);
        !real | fits
    };
    rows.chunks_exact_mut(width).map(name).collect()
}
