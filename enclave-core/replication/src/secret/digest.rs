//! How a mailbox reaches its owner: whole at first, and then as steps, on both hops.
//!
//! A view holds absolute slots. For each session and copy, backend and entry keep equal mirrors of
//! it, which digests move. The entry merges a session's mirrors, and another digest moves the client's
//! cursor towards the result. A digest is a thirtieth of a view.

use pingpong_oblivious::{Word, follow_steps, step_towards};
use pingpong_protocol::LaneSizes;

use crate::Header;

const LOW_HALF: Word = Word::new(u32::MAX as u64);
/// 32 places. A mailbox has a multiple of 64.
const LEAP_WINDOW_WORDS: usize = 16;
/// A digest covers a shorter way before the place's turn comes round again.
const LEAP_FROM: u64 = 16;

/// Appends the view of a mailbox: its header, and each mark's slot.
///
/// Leaks: the number of marks.
pub fn pack_view(header: Header, marks: &[Word], out: &mut Vec<Word>) {
    out.extend(header.words());
    out.extend(marks.chunks_exact(2).map(|two| pair(two[0], two[1])));
}

/// The entry's side of a [`take_digest`] that a backend has made of its mirror. The header stays as
/// it was, since only a welcome shows it.
///
/// Leaks: the sizes.
pub fn follow_digest(sizes: &LaneSizes, mirror: &mut [Word], digest: &[Word]) {
    follow_steps(&mut mirror[Header::WORDS..], digest, sizes.digest_bits());
}

/// Folds another copy's view of a mailbox into `view`: the joined header, and the higher slots.
///
/// Leaks: the length.
pub fn merge_view(view: &mut [Word], other: &[Word]) {
    let (header, slots) = view.split_at_mut(Header::WORDS);
    let (other_header, other_slots) = Header::split(other);
    let joined = Header::split(header).0.join(other_header);
    header.copy_from_slice(&joined.words());
    for (ours, &theirs) in slots.iter_mut().zip(other_slots) {
        let low = (*ours & LOW_HALF).max(theirs & LOW_HALF);
        *ours = pair(low, (*ours >> 32).max(theirs >> 32));
    }
}

/// Moves `cursor`, a session's own copy of the view, towards `view` by as much as one digest can
/// say, and returns that digest.
///
/// Leaks: the sizes.
pub fn take_digest(sizes: &LaneSizes, cursor: &mut [Word], view: &[Word]) -> Vec<Word> {
    let (cursor, view) = (&mut cursor[Header::WORDS..], &view[Header::WORDS..]);
    step_towards(cursor, view, sizes.digest_bits())
}

/// Moves one place of `cursor` all the way to `view`, if it is further behind than digests soon make
/// up for. Returns its slot in the high half and its index from bit 16, or else zero.
///
/// Each `turn` looks at the next few places, which costs a round far less than all of them would.
///
/// Leaks: the length, and the turn.
pub fn take_leap(cursor: &mut [Word], view: &[Word], turn: usize) -> Word {
    let start = turn * LEAP_WINDOW_WORDS % (view.len() - Header::WORDS);
    let window = Header::WORDS + start..Header::WORDS + start + LEAP_WINDOW_WORDS;
    let mut leap = Word::ZERO;
    for (at, (told, &known)) in (start..).zip(cursor[window.clone()].iter_mut().zip(&view[window]))
    {
        let [low, high] = [0, 1].map(|half| {
            let [told, known] = [*told, known].map(|word| word >> (32 * half) & LOW_HALF);
            let is_far = told.wrapping_add(Word::new(LEAP_FROM)).less_than(known);
            let leaps = is_far & leap.is_zero();
            let index = Word::new(2 * at as u64 + u64::from(half));
            leap = leaps.select(known << 32 | index << 16, leap);
            leaps.select(known, told)
        });
        *told = pair(low, high);
    }
    leap
}

fn pair(low: Word, high: Word) -> Word {
    low & LOW_HALF | high << 32
}
