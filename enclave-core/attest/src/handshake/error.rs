//! Why an attested channel did not open.

use pingpong_channel::ChannelError;

use crate::{QuoteRefusal, Role};

/// A handshake failed. The connection is then of no further use.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HandshakeError {
    /// The peer's evidence was refused.
    #[error(transparent)]
    Refused(#[from] QuoteRefusal),
    /// The peer should be a node and showed no evidence.
    #[error(
        "the peer showed no quote, and only an attested {0} may connect here; give clients an entry's address"
    )]
    NotANode(Role),
    /// The peer should be a client and showed evidence.
    #[error("the peer is a node, and only clients connect here; check the addresses in the layout")]
    NotAnAccount,
    /// Two nodes were started with different parameters.
    #[error(
        "the peer runs with other parameters; give every node the same cluster id, sizes, rings, file lane and routing"
    )]
    ParametersDiffer {
        /// This node's.
        ours: Vec<u8>,
        /// Those in the peer's quote.
        theirs: Vec<u8>,
    },
    /// It failed for a cause that has nothing to do with attestation.
    #[error(transparent)]
    Channel(#[from] ChannelError),
}

impl HandshakeError {
    /// As [`ChannelError::is_refusal`].
    pub fn is_refusal(&self) -> bool {
        match self {
            Self::Channel(error) => error.is_refusal(),
            _ => true,
        }
    }
}
