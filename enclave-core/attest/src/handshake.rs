//! The handshake of `pingpong-channel`, for a channel that ends inside a verified enclave.

mod error;
mod verifiers;

use std::{fmt, sync::Arc};

use pingpong_channel::{self as channel, Channel, ChannelError, Versions};

pub use self::error::HandshakeError;
use self::verifiers::{AnyAccount, ByQuote, Side};
use crate::{Identity, Report, Role, TcbStatus, Verifier, identity::Terms, verifier::Peer};

/// Who an initiator is.
#[derive(Clone, Copy)]
pub enum Credentials<'a> {
    /// A client, by its X25519 secret key.
    Account(&'a [u8; 32]),
    /// A node, by its attested key.
    Node(&'a Identity),
}

/// The side that connects to a node, waiting for the second message.
pub struct Initiator {
    handshake: channel::Initiator,
    /// `None` for an account.
    terms: Option<Terms>,
}

/// The node that was connected to, waiting for the third message.
pub struct Responder {
    handshake: channel::Responder,
    terms: Terms,
}

/// The enclave at the other end of `channel`, and the state of its processor. `None` unless the
/// peer was verified by a quote.
pub fn peer_enclave(channel: &Channel) -> Option<(&Report, TcbStatus)> {
    let peer: &Peer = channel.peer_details()?;
    Some((&peer.report, peer.tcb.status))
}

impl Initiator {
    /// Returns the first message, which says nothing about the credentials.
    pub fn start(
        credentials: Credentials<'_>,
        versions: Versions,
    ) -> Result<(Self, Vec<u8>), ChannelError> {
        let (secret, evidence, terms) = match credentials {
            Credentials::Account(secret) => (secret, Arc::default(), None),
            Credentials::Node(node) => (node.secret(), node.evidence(), Some(node.terms())),
        };
        let (handshake, first) = channel::Initiator::start(secret, evidence, versions)?;
        Ok((Self { handshake, terms }, first))
    }

    /// Verifies the responder, and only then makes the third message, which holds this side's key.
    pub fn finish(
        self,
        second: &[u8],
        expected: Role,
        verifier: &Verifier,
        now: u64,
    ) -> Result<(Channel, Vec<u8>), HandshakeError> {
        let side = self.terms.as_ref().map_or(Side::Client, Side::CallingNode);
        let by_quote = ByQuote {
            verifier,
            expected,
            now,
            side,
        };
        self.handshake.finish(second, &by_quote)
    }
}

impl Responder {
    /// Returns the second message, which holds the node's evidence.
    pub fn accept(
        identity: &Identity,
        versions: Versions,
        first: &[u8],
    ) -> Result<(Self, Vec<u8>), ChannelError> {
        let (handshake, second) =
            channel::Responder::accept(identity.secret(), &identity.evidence(), versions, first)?;
        let terms = identity.terms();
        Ok((Self { handshake, terms }, second))
    }

    /// Opens the channel to a client, which has proved [`Channel::peer_key`].
    pub fn finish_with_account(self, third: &[u8]) -> Result<Channel, HandshakeError> {
        self.handshake.finish(third, &AnyAccount)
    }

    /// Opens the channel to a node that `verifier` and our peer policy admit, and whose parameters agree with ours.
    pub fn finish_with_node(
        self,
        third: &[u8],
        expected: Role,
        verifier: &Verifier,
        now: u64,
    ) -> Result<Channel, HandshakeError> {
        let side = Side::AnsweringNode(&self.terms);
        let by_quote = ByQuote {
            verifier,
            expected,
            now,
            side,
        };
        self.handshake.finish(third, &by_quote)
    }
}

impl fmt::Debug for Initiator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Initiator").finish_non_exhaustive()
    }
}

impl fmt::Debug for Responder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Responder").finish_non_exhaustive()
    }
}
