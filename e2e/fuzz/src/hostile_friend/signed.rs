//! What a hostile friend signs, so that any bytes get past the checks of signatures.

use serde::Serialize;
use vodozemac::Ed25519SecretKey;

use super::HostileFriend;

/// The tag of the group that this friend makes.
const GROUP: [u8; 8] = *b"its own ";
const TIME: u32 = 1;

fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("tuples and bytes")
}

fn identity() -> Ed25519SecretKey {
    Ed25519SecretKey::from_slice(&[6; 32])
}

/// `value` is encoded already.
fn sign(purpose: &str, value: &[u8]) -> Vec<u8> {
    let message = [&encode(&("pingpong v3", purpose))[..], value].concat();
    identity().sign(&message).to_bytes().into()
}

fn amendments(bytes: &[u8]) -> Vec<u8> {
    let signature = sign("roster amendment", &encode(&(GROUP, bytes)));
    encode(&vec![(
        identity().public_key().as_bytes(),
        bytes,
        signature,
    )])
}

impl HostileFriend {
    /// A card with a true greeting from the device `[8; 32]`, and then `rest`.
    pub fn card(&self, rest: &[u8]) -> Vec<u8> {
        let proof = sign(
            "session of an identity",
            &encode(&self.ratchet.session_id()),
        );
        let greeting = Some((
            *identity().public_key().as_bytes(),
            [8u8; 32],
            proof,
            None::<u8>,
        ));
        [&encode(&(19u8, 0u8, greeting))[..], rest].concat()
    }

    /// Welcomes the victim as member 1, with `amendment` as the whole roster.
    pub fn welcome(amendment: &[u8]) -> Vec<u8> {
        [encode(&(18u8, GROUP, 2u8, 1u8)), amendments(amendment)].concat()
    }

    /// One more amendment to that group.
    pub fn amendment(amendment: &[u8]) -> Vec<u8> {
        [encode(&(18u8, GROUP, 3u8)), amendments(amendment)].concat()
    }

    /// An encoded letter from that group's owner, for the victim to pass on to member 2.
    pub fn envelope(letter: &[u8]) -> Vec<u8> {
        let signature = sign(
            "group letter",
            &[&encode(&(GROUP, 0u8, TIME))[..], letter].concat(),
        );
        let start = encode(&(18u8 | 0x80, TIME.to_le_bytes(), GROUP, 1u8, 0u8));
        [&start[..], letter, &encode(&(signature, vec![2u8], 9u8))].concat()
    }
}
