//! Which protocol version a channel speaks.

use std::fmt;

/// The protocol versions that one side speaks, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Versions {
    /// The oldest.
    pub min: u16,
    /// The newest.
    pub max: u16,
}

impl Versions {
    /// The highest version that both speak.
    pub(crate) fn highest_common(self, theirs: Self) -> Option<u16> {
        let version = self.max.min(theirs.max);
        (version >= self.min.max(theirs.min)).then_some(version)
    }

    pub(crate) fn encode(self) -> Vec<u8> {
        [self.min.to_le_bytes(), self.max.to_le_bytes()].concat()
    }

    /// The versions that `payload` starts with, and the rest of it.
    pub(crate) fn split(payload: &[u8]) -> Option<(Self, &[u8])> {
        let (&[a, b, c, d], rest) = payload.split_first_chunk()?;
        let [min, max] = [[a, b], [c, d]].map(u16::from_le_bytes);
        Some((Self { min, max }, rest))
    }
}

impl fmt::Display for Versions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { min, max } if min == max => write!(f, "version {min}"),
            Self { min, max } => write!(f, "versions {min} to {max}"),
        }
    }
}
