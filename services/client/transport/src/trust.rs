//! How a client judges a server: by its quote in enclave mode, and by its key in PIR mode.

use std::sync::Arc;

use pingpong_attest::{self as attest, Credentials, HandshakeError, Role, Verifier};
use pingpong_channel::{Channel, ChannelError, Initiator, PinnedKey, Versions};
use pingpong_pir_core::{MAX_REPLY_BYTES, VERSION};

use crate::{Profile, ProfileError, VERSIONS, clock::since_epoch};

/// Room for a quote with its collateral, which is the largest thing that an entry sends.
const MAX_ENTRY_FRAME_BYTES: usize = 1 << 20;

#[derive(Clone)]
pub(crate) enum Trust {
    Quote(Verifier),
    Key(PinnedKey),
}

/// A handshake that waits for the server's answer.
pub(crate) enum Handshake {
    Quote(Box<attest::Initiator>, Verifier),
    Key(Initiator, PinnedKey),
}

impl Trust {
    pub(crate) fn of(profile: &Profile) -> Result<Self, ProfileError> {
        match (&profile.attestation, &profile.pir) {
            (Some(policy), None) => Ok(Self::Quote(Verifier::new(policy.clone()))),
            (None, Some(pir)) => Ok(Self::Key(PinnedKey(pir.server_key))),
            _ => Err(ProfileError::Mode),
        }
    }

    pub(crate) fn max_frame_bytes(&self) -> usize {
        match self {
            Self::Quote(_) => MAX_ENTRY_FRAME_BYTES,
            Self::Key(_) => MAX_REPLY_BYTES,
        }
    }

    /// Also returns the first message.
    pub(crate) fn start(&self, secret: &[u8; 32]) -> Result<(Handshake, Vec<u8>), ChannelError> {
        Ok(match self {
            Self::Quote(verifier) => {
                let (it, first) = attest::Initiator::start(Credentials::Account(secret), VERSIONS)?;
                (Handshake::Quote(Box::new(it), verifier.clone()), first)
            }
            Self::Key(key) => {
                let (min, max) = (VERSION, VERSION);
                let (it, first) = Initiator::start(secret, Arc::default(), Versions { min, max })?;
                (Handshake::Key(it, *key), first)
            }
        })
    }
}

impl Handshake {
    /// Also returns the last message.
    pub(crate) fn finish(self, answer: &[u8]) -> Result<(Channel, Vec<u8>), HandshakeError> {
        match self {
            Self::Quote(it, verifier) => {
                it.finish(answer, Role::Entry, &verifier, since_epoch().as_secs())
            }
            Self::Key(it, key) => Ok(it.finish(answer, &key)?),
        }
    }
}
