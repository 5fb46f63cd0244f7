//! The keys by which, in PIR mode, a hello's row is known to its inviter alone.
//!
//! A friend's rows are tagged with a token. A hello's token is in the link, which may be public, and the
//! host knows who wrote each row. So its tag also takes a Diffie-Hellman secret between the link's
//! identity key and a key that the writer's seat shows to everybody.

use vodozemac::{Curve25519PublicKey, Curve25519SecretKey};
use zeroize::Zeroizing;

use crate::keys::{AccountSecret, HelloSecret};

/// An account's two X25519 keys. With only one, a link would show which seat is its maker's.
#[derive(Clone, Default)]
pub struct HelloKeys {
    /// Its public half is the identity key of every invitation.
    pub(crate) identity: Curve25519SecretKey,
    seat: Curve25519SecretKey,
}

impl HelloKeys {
    pub(crate) fn of(account: &AccountSecret) -> Self {
        let derive = |purpose| {
            let secret = Zeroizing::new(blake3::derive_key(purpose, account.expose()));
            Curve25519SecretKey::from_slice(&secret)
        };
        Self {
            identity: derive("pingpong v3 identity key of invitations"),
            seat: derive("pingpong v3 PIR seat key"),
        }
    }

    pub(crate) fn seat_key(&self) -> [u8; 32] {
        Curve25519PublicKey::from(&self.seat).to_bytes()
    }

    /// For our hellos to the maker of an invitation. `None` if their key is weak.
    pub(crate) fn with_inviter(&self, identity_key: &Curve25519PublicKey) -> Option<HelloSecret> {
        agree(&self.seat, identity_key)
    }

    /// For the hellos that come to us from a seat. `None` if its key is weak.
    pub(crate) fn with_seat(&self, seat_key: &[u8; 32]) -> Option<HelloSecret> {
        agree(&self.identity, &(*seat_key).into())
    }
}

fn agree(ours: &Curve25519SecretKey, theirs: &Curve25519PublicKey) -> Option<HelloSecret> {
    let shared = ours.diffie_hellman(theirs)?;
    Some(blake3::derive_key("pingpong v3 PIR hello secret", shared.as_bytes()).into())
}
