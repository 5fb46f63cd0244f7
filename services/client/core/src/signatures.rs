//! Ed25519, from vodozemac. Each use has a purpose, so that no signature serves another.

use serde::Serialize;
use vodozemac::{Ed25519PublicKey, Ed25519SecretKey, Ed25519Signature};

use crate::wire::{PublicKey, encode};

pub(crate) fn public_key(secret: &[u8; 32]) -> PublicKey {
    *Ed25519SecretKey::from_slice(secret).public_key().as_bytes()
}

pub(crate) fn sign(secret: &[u8; 32], purpose: &str, value: &impl Serialize) -> Vec<u8> {
    let signature = Ed25519SecretKey::from_slice(secret).sign(&message(purpose, value));
    signature.to_bytes().into()
}

pub(crate) fn verify(
    key: &PublicKey,
    purpose: &str,
    value: &impl Serialize,
    signature: &[u8],
) -> bool {
    match (
        Ed25519PublicKey::from_slice(key),
        Ed25519Signature::from_slice(signature),
    ) {
        (Ok(key), Ok(signature)) => key.verify(&message(purpose, value), &signature).is_ok(),
        _ => false,
    }
}

fn message(purpose: &str, value: &impl Serialize) -> Vec<u8> {
    encode(&("pingpong v3", purpose, value))
}
