//! The two kinds of peer that an attested channel may have: a node, and a client.

use std::sync::Arc;

use pingpong_channel::{self as channel, PeerVerifier};

use super::error::HandshakeError;
use crate::{Role, Verifier, identity::Terms, peers::PeerPolicy, verifier::Peer};

/// Admits a node whose quote binds the key that it proved.
pub(super) struct ByQuote<'a> {
    pub(super) verifier: &'a Verifier,
    pub(super) expected: Role,
    pub(super) now: u64,
    pub(super) side: Side<'a>,
}

/// Who is judging.
pub(super) enum Side<'a> {
    Client,
    CallingNode(&'a Terms),
    AnsweringNode(&'a Terms),
}

/// Admits any client, which is known by its key alone.
pub(super) struct AnyAccount;

impl PeerVerifier for ByQuote<'_> {
    type Identity = Arc<Peer>;
    type Error = HandshakeError;

    fn authenticate(&self, key: &[u8; 32], evidence: &[u8]) -> Result<Arc<Peer>, HandshakeError> {
        if evidence.is_empty() && matches!(self.side, Side::AnsweringNode(_)) {
            return Err(HandshakeError::NotANode(self.expected));
        }
        let peer = self.verifier.admit(evidence, self.now)?;
        peer.statement.check_channel(self.expected, key)?;
        Ok(peer)
    }

    fn authorize(&self, peer: Arc<Peer>) -> Result<channel::Peer, HandshakeError> {
        match self.side {
            Side::Client => PeerPolicy::of(self.verifier.policy())
                .check_entry(&peer.statement.peers, peer.statement.floors)?,
            // An entry calls to send its clients' requests, and any other node only to fetch.
            Side::CallingNode(terms) => {
                check_node(terms, &peer, terms.statement.role == Role::Entry)?
            }
            // Another copy is given all that is stored. An entry is given only what is for its own
            // clients, who have judged its peer policy themselves.
            Side::AnsweringNode(terms) => check_node(terms, &peer, self.expected != Role::Entry)?,
        }
        Ok(channel::Peer {
            parameters: peer.statement.parameters.clone(),
            details: Some(peer),
        })
    }
}

impl PeerVerifier for AnyAccount {
    type Identity = ();
    type Error = HandshakeError;

    fn authenticate(&self, _: &[u8; 32], evidence: &[u8]) -> Result<(), HandshakeError> {
        match evidence {
            [] => Ok(()),
            _ => Err(HandshakeError::NotAnAccount),
        }
    }

    fn authorize(&self, (): ()) -> Result<channel::Peer, HandshakeError> {
        Ok(channel::Peer::default())
    }
}

/// A peer that `receives` this node's metadata must also guard it as well as this node does.
fn check_node(terms: &Terms, peer: &Peer, receives: bool) -> Result<(), HandshakeError> {
    let (ours, theirs) = (&terms.statement, &peer.statement);
    (ours.peers).check_peer(&theirs.peers, &peer.report, &peer.tcb)?;
    if receives {
        ours.peers.check_receiver(&theirs.peers, theirs.floors)?;
    }
    if (terms.shared_part)(&ours.parameters) == (terms.shared_part)(&theirs.parameters) {
        return Ok(());
    }
    Err(HandshakeError::ParametersDiffer {
        ours: ours.parameters.clone(),
        theirs: theirs.parameters.clone(),
    })
}
