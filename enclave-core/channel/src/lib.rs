//! An encrypted channel, by Noise.
//!
//! An [`Initiator`] and a [`Responder`] each prove a static key and may show evidence for it. Each
//! gets a [`Channel`] only if its [`PeerVerifier`] admits the other. [`PinnedKey`] is one verifier,
//! and `pingpong-attest` has the one that asks for a quote. Nothing here does I/O.

#![forbid(unsafe_code)]

mod channel;
mod error;
mod handshake;
mod noise;
pub mod one_way;
mod verifier;
mod versions;

pub use channel::Channel;
pub use error::ChannelError;
pub use handshake::{Initiator, Responder};
pub use noise::account_public_key;
pub use verifier::{Peer, PeerVerifier, PinnedKey};
pub use versions::Versions;
