//! The three messages that open a channel.
//!
//! ```text
//! -> e, e1                  the initiator's versions
//! <- e, ee, ekem1, s, es    the responder's versions and evidence
//! -> s, se                  the initiator's evidence, if it is a node
//! ```
//!
//! Both version ranges are in the transcript, so changing either breaks the handshake.

use std::{fmt, sync::Arc};

use snow::HandshakeState;

use super::{
    Channel, ChannelError,
    noise::{self, MAX_MESSAGE_BYTES},
};
use crate::{
    Identity, Role, Verifier, identity::Terms, peers::PeerPolicy, verifier::Peer, wire::Reader,
};

/// Starts every handshake message, so that a later design gets a clear refusal.
const MAGIC: [u8; 2] = *b"PP";
const FORMAT: u8 = 1;
const HEADER_BYTES: usize = MAGIC.len() + 1;

/// More than the keys and tags of any of the three messages.
const MAX_OVERHEAD_BYTES: usize = 1280;

/// The protocol versions that one side speaks, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Versions {
    /// The oldest.
    pub min: u16,
    /// The newest.
    pub max: u16,
}

/// Who an initiator is.
#[derive(Clone, Copy)]
pub enum Credentials<'a> {
    /// A client, by its X25519 secret key.
    Account(&'a [u8; 32]),
    /// A node, by its attested key.
    Node(&'a Identity),
}

/// The side that connects, waiting for the second message.
pub struct Initiator {
    noise: Box<HandshakeState>,
    versions: Versions,
    /// Empty for an account.
    evidence: Arc<[u8]>,
    /// `None` for an account.
    terms: Option<Terms>,
}

/// The node that was connected to, waiting for the third message.
pub struct Responder {
    noise: Box<HandshakeState>,
    version: Result<u16, ChannelError>,
    terms: Terms,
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
        let mut noise = Box::new(noise::initiator(secret).map_err(local)?);
        let first = write(&mut noise, &versions.encode())?;
        Ok((
            Self {
                noise,
                versions,
                evidence,
                terms,
            },
            first,
        ))
    }

    /// Verifies the responder, and only then makes the third message, which holds this side's key.
    pub fn finish(
        mut self,
        second: &[u8],
        expected: Role,
        verifier: &Verifier,
        now: u64,
    ) -> Result<(Channel, Vec<u8>), ChannelError> {
        let payload = read(&mut self.noise, second)?;
        let mut payload = Reader(&payload);
        let theirs = Versions::decode(&mut payload).ok_or(ChannelError::Garbled)?;
        let peer = attest(&self.noise, payload.0, expected, verifier, now)?;
        let version = self.versions.agree(theirs)?;
        match &self.terms {
            // An entry calls to send its clients' requests, and a backend only to ask.
            Some(terms) => check_node(terms, &peer, terms.statement.role == Role::Entry)?,
            None => PeerPolicy::of(verifier.policy())
                .check_entry(&peer.statement.peers, peer.statement.floors)?,
        }
        let third = write(&mut self.noise, &self.evidence)?;
        Ok((open(*self.noise, version, Some(peer))?, third))
    }
}

impl Responder {
    /// Returns the second message.
    ///
    /// It answers even if the versions do not overlap, so that the initiator learns that from the
    /// enclave and not from a proxy. Both sides then fail to finish.
    pub fn accept(
        identity: &Identity,
        versions: Versions,
        first: &[u8],
    ) -> Result<(Self, Vec<u8>), ChannelError> {
        let mut noise = Box::new(noise::responder(identity.secret()).map_err(local)?);
        let payload = read(&mut noise, first)?;
        // What follows the versions is left for later releases.
        let theirs = Versions::decode(&mut Reader(&payload)).ok_or(ChannelError::Garbled)?;
        let second = write(
            &mut noise,
            &[&versions.encode()[..], &identity.evidence()].concat(),
        )?;
        let responder = Self {
            noise,
            version: versions.agree(theirs),
            terms: identity.terms(),
        };
        Ok((responder, second))
    }

    /// Opens the channel to a client, which has proved [`Channel::peer_key`].
    pub fn finish_with_account(mut self, third: &[u8]) -> Result<Channel, ChannelError> {
        let version = self.version?;
        if !read(&mut self.noise, third)?.is_empty() {
            return Err(ChannelError::NotAnAccount);
        }
        open(*self.noise, version, None)
    }

    /// Opens the channel to a node that `verifier` and our peer policy admit, and whose parameters agree with ours.
    pub fn finish_with_node(
        mut self,
        third: &[u8],
        expected: Role,
        verifier: &Verifier,
        now: u64,
    ) -> Result<Channel, ChannelError> {
        let version = self.version?;
        let evidence = read(&mut self.noise, third)?;
        if evidence.is_empty() {
            return Err(ChannelError::NotANode(expected));
        }
        let peer = attest(&self.noise, &evidence, expected, verifier, now)?;
        // A backend is given all that is stored. An entry is given only what is for its own
        // clients, who have judged its peer policy themselves.
        check_node(&self.terms, &peer, expected == Role::Backend)?;
        open(*self.noise, version, Some(peer))
    }
}

impl Versions {
    fn agree(self, theirs: Self) -> Result<u16, ChannelError> {
        let version = self.max.min(theirs.max);
        if version < self.min.max(theirs.min) {
            return Err(ChannelError::NoCommonVersion { ours: self, theirs });
        }
        Ok(version)
    }

    fn encode(self) -> Vec<u8> {
        [self.min.to_le_bytes(), self.max.to_le_bytes()].concat()
    }

    fn decode(reader: &mut Reader<'_>) -> Option<Self> {
        Some(Self {
            min: reader.u16()?,
            max: reader.u16()?,
        })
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

fn attest(
    noise: &HandshakeState,
    evidence: &[u8],
    expected: Role,
    verifier: &Verifier,
    now: u64,
) -> Result<Arc<Peer>, ChannelError> {
    let peer = verifier.admit(evidence, now)?;
    peer.statement.check_channel(expected, &peer_key(noise)?)?;
    Ok(peer)
}

/// A peer that `receives` this node's metadata must also guard it as well as this node does.
fn check_node(terms: &Terms, peer: &Peer, receives: bool) -> Result<(), ChannelError> {
    let (ours, theirs) = (&terms.statement, &peer.statement);
    (ours.peers).check_peer(&theirs.peers, &peer.report, &peer.tcb)?;
    if receives {
        ours.peers.check_receiver(&theirs.peers, theirs.floors)?;
    }
    if (terms.shared_part)(&ours.parameters) == (terms.shared_part)(&theirs.parameters) {
        return Ok(());
    }
    Err(ChannelError::ParametersDiffer {
        ours: ours.parameters.clone(),
        theirs: theirs.parameters.clone(),
    })
}

fn open(
    noise: HandshakeState,
    version: u16,
    peer: Option<Arc<Peer>>,
) -> Result<Channel, ChannelError> {
    Ok(Channel {
        peer_key: peer_key(&noise)?,
        noise: noise.into_transport_mode().map_err(local)?,
        version,
        peer,
        broken: false,
    })
}

fn peer_key(noise: &HandshakeState) -> Result<[u8; 32], ChannelError> {
    let key = noise
        .get_remote_static()
        .and_then(|key| key.try_into().ok());
    key.ok_or(ChannelError::Garbled)
}

fn write(noise: &mut HandshakeState, payload: &[u8]) -> Result<Vec<u8>, ChannelError> {
    let mut message = [&MAGIC[..], &[FORMAT]].concat();
    message.resize(HEADER_BYTES + MAX_OVERHEAD_BYTES + payload.len(), 0);
    let length = noise
        .write_message(payload, &mut message[HEADER_BYTES..])
        .map_err(|error| match error {
            // The peer's keys are first used here.
            snow::Error::Dh | snow::Error::Kem => ChannelError::Garbled,
            other => local(other),
        })?;
    message.truncate(HEADER_BYTES + length);
    Ok(message)
}

fn read(noise: &mut HandshakeState, message: &[u8]) -> Result<Vec<u8>, ChannelError> {
    let body = match message.strip_prefix(&MAGIC) {
        Some([FORMAT, body @ ..]) if body.len() <= MAX_MESSAGE_BYTES => body,
        Some([format, ..]) if *format > FORMAT => return Err(ChannelError::UnknownFormat(*format)),
        _ => return Err(ChannelError::Garbled),
    };
    let mut payload = vec![0; body.len()];
    let length = noise
        .read_message(body, &mut payload)
        .map_err(|_| ChannelError::Garbled)?;
    payload.truncate(length);
    Ok(payload)
}

fn local(error: snow::Error) -> ChannelError {
    ChannelError::Local(error.to_string())
}
