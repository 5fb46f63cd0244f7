//! Why a channel did not open, or broke.

use crate::Versions;

/// A handshake or a message failed. The connection is then of no further use.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ChannelError {
    /// The peer proved another key than the [`crate::PinnedKey`].
    #[error("the server's key is not the pinned one; check the address and the key")]
    WrongKey,
    /// There is no protocol version that both sides speak.
    #[error(
        "the peer speaks protocol {theirs} and this side speaks {ours}; upgrade {}",
        if theirs.max > ours.max { "this side" } else { "the peer" }
    )]
    NoCommonVersion {
        /// This side's.
        ours: Versions,
        /// The peer's.
        theirs: Versions,
    },
    /// The peer's handshake is of a later design.
    #[error(
        "the peer uses handshake format {0}, which this release does not know; upgrade this side"
    )]
    UnknownFormat(u8),
    /// A handshake message is damaged, out of place or not a handshake message.
    #[error(
        "the handshake was garbled; check that the address is a PingPong node's, and reconnect"
    )]
    Garbled,
    /// A sealed message was changed, cut, repeated or reordered.
    #[error("a message was changed, lost or reordered on its way; reconnect")]
    Tampered,
    /// This side could not run the handshake.
    #[error("cannot start a handshake: {0}")]
    Local(String),
}

impl ChannelError {
    /// Whether the peer was understood and turned down, so that trying again will not help until
    /// somebody changes a node or a policy.
    pub fn is_refusal(&self) -> bool {
        !matches!(self, Self::Garbled | Self::Tampered | Self::Local(_))
    }
}
