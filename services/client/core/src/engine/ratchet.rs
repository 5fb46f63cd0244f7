//! The double ratchet and its key agreement: Olm, from vodozemac.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{from_value, json};
use vodozemac::{
    Curve25519PublicKey, Curve25519SecretKey,
    olm::{
        Account, AccountPickle, OlmMessage, PreKeyMessage, Session, SessionConfig, SessionPickle,
    },
};

use crate::invitation::Invitation;

/// Olm's type number for a message within an established session.
const NORMAL_MESSAGE: usize = 1;

/// The private half of one invitation. No two invitations share a prekey.
pub(super) struct InvitationKeys(Account);

impl InvitationKeys {
    /// A new prekey under `identity`, with the identity key and the prekey for the link.
    pub(super) fn generate(
        identity: &Curve25519SecretKey,
    ) -> (Self, Curve25519PublicKey, Curve25519PublicKey) {
        // An account takes a given identity key only through its stored form.
        let mut pickle = json!(Account::new().pickle());
        pickle["diffie_hellman_key"] = json!(identity);
        let mut account = Account::from_pickle(from_value(pickle).expect("one key was replaced"));
        // A fallback key outlives its first use, so a latecomer's hello can be read and refused.
        account.generate_fallback_key();
        let prekey = account.fallback_key().into_values().next();
        let identity = account.curve25519_key();
        (
            Self(account),
            identity,
            prekey.expect("one was just generated"),
        )
    }

    /// The identity key and the prekey, as [`Self::generate`] gave them.
    pub(super) fn public(&self) -> Option<(Curve25519PublicKey, Curve25519PublicKey)> {
        let prekey = self.0.fallback_key().into_values().next()?;
        Some((self.0.curve25519_key(), prekey))
    }

    /// The ratchet that `hello` starts, and what the hello says.
    pub(super) fn answer(&mut self, hello: &[u8]) -> Option<(Ratchet, Vec<u8>)> {
        let hello = PreKeyMessage::from_bytes(hello).ok()?;
        let config = SessionConfig::version_1();
        let inbound = self
            .0
            .create_inbound_session(config, hello.identity_key(), &hello)
            .ok()?;
        Some((Ratchet(inbound.session), inbound.plaintext))
    }
}

pub(super) struct Ratchet(Session);

impl Ratchet {
    /// The invitee's ratchet, and the hello that carries `plain`. `None` if a key is weak.
    pub(super) fn start(invitation: &Invitation, plain: &[u8]) -> Option<(Self, Vec<u8>)> {
        let config = SessionConfig::version_1();
        let mut session = Account::new()
            .create_outbound_session(config, invitation.identity_key, invitation.prekey)
            .ok()?;
        let (_, hello) = session.encrypt(plain).ok()?.to_parts();
        Some((Self(session), hello))
    }

    /// The same on both sides, and for every copy of one hello.
    pub(super) fn id(&self) -> String {
        self.0.session_id()
    }

    /// `None` if the friend has sent a weak ratchet key.
    pub(super) fn encrypt(&mut self, plain: &[u8]) -> Option<Vec<u8>> {
        Some(self.0.encrypt(plain).ok()?.to_parts().1)
    }

    pub(super) fn decrypt(&mut self, message: &[u8]) -> Option<Vec<u8>> {
        self.0
            .decrypt(&OlmMessage::from_parts(NORMAL_MESSAGE, message).ok()?)
            .ok()
    }
}

impl Serialize for InvitationKeys {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.pickle().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for InvitationKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        AccountPickle::deserialize(deserializer).map(|pickle| Self(Account::from_pickle(pickle)))
    }
}

impl Serialize for Ratchet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.pickle().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Ratchet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        SessionPickle::deserialize(deserializer).map(|pickle| Self(Session::from_pickle(pickle)))
    }
}
