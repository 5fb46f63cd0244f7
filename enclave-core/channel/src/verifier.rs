//! How one side of a handshake judges the other.

use std::{any::Any, sync::Arc};

use crate::ChannelError;

/// Decides whether a channel opens. It does only if both methods succeed.
///
/// An initiator compares protocol versions between the two. So it believes a mismatch only from a
/// genuine peer, and reports that ahead of any other disagreement, which it may have caused.
pub trait PeerVerifier {
    /// Who the peer has turned out to be.
    type Identity;
    /// Why a handshake fails.
    type Error: From<ChannelError>;

    /// Identifies the peer that has proved `key` and shown `evidence`. Success must tie whatever
    /// is believed of the evidence to that key, since anybody can replay evidence.
    fn authenticate(&self, key: &[u8; 32], evidence: &[u8]) -> Result<Self::Identity, Self::Error>;

    /// Decides whether to talk to that peer.
    fn authorize(&self, identity: Self::Identity) -> Result<Peer, Self::Error>;
}

/// What a channel remembers of a verified peer. The default is a peer known by its key alone.
#[derive(Default)]
pub struct Peer {
    /// For [`crate::Channel::peer_parameters`].
    pub parameters: Vec<u8>,
    /// For [`crate::Channel::peer_details`].
    pub details: Option<Arc<dyn Any + Send + Sync>>,
}

/// Admits only the holder of this X25519 public key, and takes its evidence as its parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PinnedKey(pub [u8; 32]);

impl PeerVerifier for PinnedKey {
    type Identity = Peer;
    type Error = ChannelError;

    fn authenticate(&self, key: &[u8; 32], evidence: &[u8]) -> Result<Peer, ChannelError> {
        if *key != self.0 {
            return Err(ChannelError::WrongKey);
        }
        Ok(Peer {
            parameters: evidence.to_vec(),
            details: None,
        })
    }

    fn authorize(&self, peer: Peer) -> Result<Peer, ChannelError> {
        Ok(peer)
    }
}
