//! How a mailbox reaches its owner: whole at first, and then as steps, on both hops.
//!
//! A view holds absolute slots. For each session and copy, backend and entry keep equal mirrors of
//! it, which changes move. The entry merges a session's mirrors, and a digest moves the client's
//! cursor towards the result. Changes and digests are a thirtieth of a view.

use pingpong_oblivious::{Word, follow_steps, step_towards};

use crate::LaneSizes;

const LOW_HALF: Word = Word::new(u32::MAX as u64);

/// Appends the view of a mailbox: its counter, and each mark's slot.
///
/// Leaks: the number of marks.
pub fn pack_view(counter: Word, marks: &[Word], out: &mut Vec<Word>) {
    out.push(counter);
    out.extend(marks.chunks_exact(2).map(|two| pair(two[0], two[1])));
}

/// Moves `mirror` towards `view` by as much as one digest can say, and appends that change.
///
/// Leaks: the sizes.
pub fn take_change(sizes: &LaneSizes, mirror: &mut [Word], view: &[Word], out: &mut Vec<Word>) {
    out.push(view[0]);
    out.extend(take_digest(sizes, mirror, view));
}

/// The entry's side of [`take_change`].
///
/// Leaks: the sizes.
pub fn apply_change(sizes: &LaneSizes, mirror: &mut [Word], change: &[Word]) {
    mirror[0] = change[0];
    follow_steps(&mut mirror[1..], &change[1..], sizes.digest_bits());
}

/// Folds another copy's view of a mailbox into `view`: the higher counter and slots.
///
/// Leaks: the length.
pub fn merge_view(view: &mut [Word], other: &[Word]) {
    for (ours, &theirs) in view.iter_mut().zip(other) {
        let low = (*ours & LOW_HALF).max(theirs & LOW_HALF);
        *ours = pair(low, (*ours >> 32).max(theirs >> 32));
    }
}

/// Moves `cursor`, a session's own copy of the view, towards `view` by as much as one digest can
/// say, and returns that digest.
///
/// Leaks: the sizes.
pub fn take_digest(sizes: &LaneSizes, cursor: &mut [Word], view: &[Word]) -> Vec<Word> {
    step_towards(&mut cursor[1..], &view[1..], sizes.digest_bits())
}

/// The client's side of [`take_digest`]: advances `slots`, and returns the places that moved.
pub fn apply_digest(sizes: &LaneSizes, slots: &mut [u32], digest: &[u8]) -> Vec<(u16, u32)> {
    let bits = sizes.digest_bits();
    let per_byte = (8 / bits) as usize;
    let mut moved = Vec::new();
    for (position, &byte) in digest.iter().enumerate().filter(|(_, byte)| **byte != 0) {
        for within in 0..per_byte {
            let step = u32::from(byte) >> (within as u32 * bits) & ((1 << bits) - 1);
            let index = position * per_byte + within;
            if step != 0 {
                slots[index] = slots[index].saturating_add(step);
                moved.push((index as u16, slots[index]));
            }
        }
    }
    moved
}

fn pair(low: Word, high: Word) -> Word {
    low & LOW_HALF | high << 32
}
