//! One sealed message to the holder of an X25519 key, by Noise's one-way patterns.

use snow::{Builder, Error, HandshakeState};

use crate::noise::{Resolver, TAG_BYTES};

/// With the sender's key, which the recipient must know, and without.
const FROM_KNOWN: &str = "Noise_K_25519_AESGCM_SHA256";
const FROM_ANYBODY: &str = "Noise_N_25519_AESGCM_SHA256";

/// Seals `plain` for `recipient`, and with a `secret` proves who did. `None` if a key is weak.
///
/// It opens only under the same `context`. Nothing keeps it from being opened twice.
pub fn seal(
    secret: Option<&[u8; 32]>,
    recipient: &[u8; 32],
    context: &[u8],
    plain: &[u8],
) -> Option<Vec<u8>> {
    let mut sealed = vec![0; 32 + plain.len() + TAG_BYTES];
    let mut state = state(secret, Some(recipient), context, Builder::build_initiator).ok()?;
    state.write_message(plain, &mut sealed).ok()?;
    Some(sealed)
}

/// Opens what [`seal`] made, with the sender's public key if they used their secret one.
pub fn open(
    secret: &[u8; 32],
    sender: Option<&[u8; 32]>,
    context: &[u8],
    sealed: &[u8],
) -> Option<Vec<u8>> {
    let mut plain = vec![0; sealed.len()];
    let mut state = state(Some(secret), sender, context, Builder::build_responder).ok()?;
    let length = state.read_message(sealed, &mut plain).ok()?;
    plain.truncate(length);
    Some(plain)
}

fn state<'a>(
    secret: Option<&'a [u8; 32]>,
    peer: Option<&'a [u8; 32]>,
    context: &'a [u8],
    build: fn(Builder<'a>) -> Result<HandshakeState, Error>,
) -> Result<HandshakeState, Error> {
    let pattern = secret.and(peer).map_or(FROM_ANYBODY, |_| FROM_KNOWN);
    let mut builder =
        Builder::with_resolver(pattern.parse()?, Box::new(Resolver)).prologue(context)?;
    if let Some(secret) = secret {
        builder = builder.local_private_key(secret)?;
    }
    if let Some(peer) = peer {
        builder = builder.remote_public_key(peer)?;
    }
    build(builder)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::account_public_key;

    #[test]
    fn a_message_opens_only_for_its_recipient_from_its_sender_and_in_its_context() {
        let secrets @ [alice, bob, eve] = [[1; 32], [2; 32], [3; 32]];
        let [alices, bobs, eves] = secrets.map(|secret| account_public_key(&secret));
        let sealed = seal(Some(&alice), &bobs, b"here", b"hello").unwrap();
        assert_eq!(
            open(&bob, Some(&alices), b"here", &sealed).unwrap(),
            b"hello"
        );
        assert_eq!(open(&eve, Some(&alices), b"here", &sealed), None);
        assert_eq!(open(&bob, Some(&eves), b"here", &sealed), None);
        assert_eq!(open(&bob, Some(&alices), b"there", &sealed), None);

        let anonymous = seal(None, &bobs, b"here", b"hello").unwrap();
        assert_eq!(open(&bob, None, b"here", &anonymous).unwrap(), b"hello");
        assert_eq!(open(&bob, Some(&alices), b"here", &anonymous), None);
    }
}
