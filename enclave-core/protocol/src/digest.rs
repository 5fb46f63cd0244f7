//! The part of a reply that says which marks have risen: a few bits for each place in the mailbox.

use crate::LaneSizes;

/// Advances `slots` by a digest, and returns the places that moved.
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
