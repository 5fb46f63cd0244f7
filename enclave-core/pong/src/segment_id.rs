//! The name by which rings, the index and the schedule refer to a segment.

/// Names a segment. It is one byte, since every position has one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SegmentId(pub(crate) u8);

impl SegmentId {
    /// For a position that has never been written.
    pub(crate) const NONE: Self = Self(0);
}
