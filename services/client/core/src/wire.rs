//! What people, devices and groups say inside the ratchet, encoded by postcard.
//!
//! The order of fields and variants is the format. A later version adds variants only at the end.

mod group;
mod person;
mod post;
mod sync;

use serde::{Serialize, de::DeserializeOwned};

pub(crate) use self::{group::*, person::*, post::*, sync::*};

/// An Ed25519 or an X25519 public key.
pub(crate) type PublicKey = [u8; 32];

pub(crate) fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("these types have no map or custom encoding")
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}
