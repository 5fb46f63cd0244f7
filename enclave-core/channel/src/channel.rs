//! Sealed messages, once the handshake is done.

use std::fmt;

use crate::{
    ChannelError, Peer,
    noise::{MAX_MESSAGE_BYTES, TAG_BYTES},
};

const FULL_CHUNK_BYTES: usize = MAX_MESSAGE_BYTES - TAG_BYTES;

/// Both directions of an open channel.
///
/// A sealed message is a row of Noise messages. All are full but the last, which never is, so the
/// end is authenticated without a length field.
pub struct Channel {
    noise: snow::TransportState,
    version: u16,
    peer_key: [u8; 32],
    peer: Peer,
    broken: bool,
}

impl Channel {
    pub(crate) fn new(
        noise: snow::TransportState,
        version: u16,
        peer_key: [u8; 32],
        peer: Peer,
    ) -> Self {
        Self {
            noise,
            version,
            peer_key,
            peer,
            broken: false,
        }
    }

    /// The length of the sealed form of `plain_bytes` bytes.
    pub const fn sealed_len(plain_bytes: usize) -> usize {
        plain_bytes + (plain_bytes / FULL_CHUNK_BYTES + 1) * TAG_BYTES
    }

    /// Encrypts one message of any length.
    ///
    /// Leaks: the length.
    pub fn seal(&mut self, plain: &[u8]) -> Vec<u8> {
        let mut sealed = vec![0; Self::sealed_len(plain.len())];
        let mut rest = plain;
        for out in sealed.chunks_mut(MAX_MESSAGE_BYTES) {
            let chunk;
            (chunk, rest) = rest.split_at(out.len() - TAG_BYTES);
            self.noise
                .write_message(chunk, out)
                .expect("the chunk fits, and no channel lives for 2^64 messages");
        }
        sealed
    }

    /// Decrypts the peer's next message. After one failure, every call fails.
    ///
    /// Leaks: the length, and whether it was genuine.
    pub fn open(&mut self, sealed: &[u8]) -> Result<Vec<u8>, ChannelError> {
        // Staying broken stops the tail of a damaged message from passing as a whole one.
        if std::mem::replace(&mut self.broken, true) || sealed.len() % MAX_MESSAGE_BYTES < TAG_BYTES
        {
            return Err(ChannelError::Tampered);
        }
        // With room for the tag too, snow decrypts in place.
        let mut plain = vec![0; sealed.len()];
        let mut length = 0;
        for chunk in sealed.chunks(MAX_MESSAGE_BYTES) {
            let opened = self.noise.read_message(chunk, &mut plain[length..]);
            length += opened.map_err(|_| ChannelError::Tampered)?;
        }
        plain.truncate(length);
        self.broken = false;
        Ok(plain)
    }

    /// The static key that the peer proved: an account key, a pinned key, or the key in a quote.
    pub fn peer_key(&self) -> [u8; 32] {
        self.peer_key
    }

    /// The highest protocol version that both sides speak.
    pub fn version(&self) -> u16 {
        self.version
    }

    /// The runtime parameters that the peer stated. Empty for an account.
    pub fn peer_parameters(&self) -> &[u8] {
        &self.peer.parameters
    }

    /// What else the verifier learnt of the peer, if that is a `T`.
    pub fn peer_details<T: 'static>(&self) -> Option<&T> {
        self.peer.details.as_deref()?.downcast_ref()
    }
}

impl fmt::Debug for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Channel")
            .field("version", &self.version)
            .finish_non_exhaustive()
    }
}
