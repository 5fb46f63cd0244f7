//! The three messages that open a channel.
//!
//! ```text
//! -> e, e1                  the initiator's versions
//! <- e, ee, ekem1, s, es    the responder's versions and evidence
//! -> s, se                  the initiator's evidence, which may be empty
//! ```
//!
//! Both version ranges are in the transcript, so changing either breaks the handshake.

use std::{fmt, sync::Arc};

use snow::HandshakeState;

use crate::{
    Channel, ChannelError, PeerVerifier, Versions,
    noise::{self, MAX_MESSAGE_BYTES},
};

/// Starts every handshake message, so that a later design gets a clear refusal.
const MAGIC: [u8; 2] = *b"PP";
const FORMAT: u8 = 1;
const HEADER_BYTES: usize = MAGIC.len() + 1;

/// More than the keys and tags of any of the three messages.
const MAX_OVERHEAD_BYTES: usize = 1280;

/// The side that connects, waiting for the second message.
pub struct Initiator {
    noise: Box<HandshakeState>,
    versions: Versions,
    evidence: Arc<[u8]>,
}

/// The side that was connected to, waiting for the third message.
pub struct Responder {
    noise: Box<HandshakeState>,
    version: Result<u16, ChannelError>,
}

impl Initiator {
    /// Returns the first message, which says nothing about the X25519 `secret` or the `evidence`.
    pub fn start(
        secret: &[u8; 32],
        evidence: Arc<[u8]>,
        versions: Versions,
    ) -> Result<(Self, Vec<u8>), ChannelError> {
        let mut noise = Box::new(noise::initiator(secret).map_err(local)?);
        let first = write(&mut noise, &versions.encode())?;
        Ok((
            Self {
                noise,
                versions,
                evidence,
            },
            first,
        ))
    }

    /// Verifies the responder, and only then makes the third message, which holds this side's key.
    pub fn finish<V: PeerVerifier>(
        mut self,
        second: &[u8],
        verifier: &V,
    ) -> Result<(Channel, Vec<u8>), V::Error> {
        let payload = read(&mut self.noise, second)?;
        let (theirs, evidence) = Versions::split(&payload).ok_or(ChannelError::Garbled)?;
        let key = peer_key(&self.noise)?;
        let identity = verifier.authenticate(&key, evidence)?;
        let version = agree(self.versions, theirs)?;
        let peer = verifier.authorize(identity)?;
        let third = write(&mut self.noise, &self.evidence)?;
        let noise = self.noise.into_transport_mode().map_err(local)?;
        Ok((Channel::new(noise, version, key, peer), third))
    }
}

impl Responder {
    /// Returns the second message, which proves the X25519 `secret` and shows `evidence`.
    ///
    /// It answers even if the versions do not overlap, so that the initiator learns that from the
    /// peer itself and not from a proxy. Both sides then fail to finish.
    pub fn accept(
        secret: &[u8; 32],
        evidence: &[u8],
        versions: Versions,
        first: &[u8],
    ) -> Result<(Self, Vec<u8>), ChannelError> {
        let mut noise = Box::new(noise::responder(secret).map_err(local)?);
        // What follows the versions is left for later releases.
        let (theirs, _) =
            Versions::split(&read(&mut noise, first)?).ok_or(ChannelError::Garbled)?;
        let second = write(&mut noise, &[&versions.encode(), evidence].concat())?;
        let version = agree(versions, theirs);
        Ok((Self { noise, version }, second))
    }

    /// Opens the channel to an initiator that `verifier` admits.
    pub fn finish<V: PeerVerifier>(
        mut self,
        third: &[u8],
        verifier: &V,
    ) -> Result<Channel, V::Error> {
        let version = self.version?;
        let evidence = read(&mut self.noise, third)?;
        let key = peer_key(&self.noise)?;
        let peer = verifier.authorize(verifier.authenticate(&key, &evidence)?)?;
        let noise = self.noise.into_transport_mode().map_err(local)?;
        Ok(Channel::new(noise, version, key, peer))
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

fn agree(ours: Versions, theirs: Versions) -> Result<u16, ChannelError> {
    (ours.highest_common(theirs)).ok_or(ChannelError::NoCommonVersion { ours, theirs })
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
