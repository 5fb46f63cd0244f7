//! How far one lane's reads have come. Every request leaves this in the mailbox, since the disk is
//! not told of dummies, and the run after a crash must know which reads to repeat.

/// Each distance from [`Bookmark::next`] is packed into so many bits.
const BITS: u32 = 10;
const FURTHEST: u64 = (1 << BITS) - 1;

/// Reads are numbered, real or not. All but `real_below` follows from what the network has seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bookmark {
    /// The first read whose result may not be on disk.
    pub start: u64,
    /// The first that no frame has taken.
    pub next: u64,
    /// The first that cannot leave before the mailbox has a later bookmark.
    pub end: u64,
    /// No real read from here on has left.
    pub real_below: u64,
}

impl Bookmark {
    /// A later bookmark makes a greater number, and a mailbox keeps the greatest.
    pub(crate) fn pack(self) -> u64 {
        let behind = |number: u64| FURTHEST - (self.next - number).min(FURTHEST);
        let ahead = (self.end - self.next).min(FURTHEST);
        let fields = [behind(self.start), ahead, behind(self.real_below)];
        (fields.iter()).fold(self.next, |packed, field| packed << BITS | field)
    }

    pub(crate) fn unpack(packed: u64) -> Self {
        let next = packed >> (3 * BITS);
        let field = |index: u32| packed >> (index * BITS) & FURTHEST;
        let behind = |index| next.saturating_sub(FURTHEST - field(index));
        Self {
            start: behind(2),
            next,
            end: next + field(1),
            real_below: behind(0),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bookmark_reads_back_and_a_later_one_is_greater() {
        let bookmarks = [
            [0, 0, 0, 0],
            [4000, 4008, 4016, 3900],
            [4001, 4008, 4016, 3900],
            [4001, 4008, 4017, 3900],
            [4001, 4009, 4017, 4009],
        ]
        .map(|[start, next, end, real_below]| Bookmark {
            start,
            next,
            end,
            real_below,
        });
        assert_eq!(bookmarks.map(|it| Bookmark::unpack(it.pack())), bookmarks);
        assert!(bookmarks.map(Bookmark::pack).is_sorted_by(|a, b| a < b));
    }
}
