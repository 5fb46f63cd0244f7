//! A type for each kind of secret key, so that none is taken for another, printed, or left in memory.

use std::fmt;

use pingpong_channel::account_public_key;
use pingpong_protocol::{MailboxId, MailboxKey, Place, Token};
use zeroize::Zeroizing;

use crate::hello_keys::HelloKeys;

macro_rules! secret_keys {
    ($($(#[$doc:meta])* $visibility:vis $name:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// Wiped when dropped.
        #[derive(Clone, Default, PartialEq, Eq)]
        $visibility struct $name(Zeroizing<[u8; 32]>);

        impl $name {
            /// The key's bytes.
            $visibility fn expose(&self) -> &[u8; 32] {
                &self.0
            }
        }

        impl From<[u8; 32]> for $name {
            fn from(bytes: [u8; 32]) -> Self {
                Self(bytes.into())
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(stringify!($name))
            }
        }
    )*};
}

secret_keys! {
    /// The key that an account proves in every handshake.
    pub AccountSecret;
    /// Drawn for one file, so that its contents have the ratchet's forward secrecy.
    pub FileKey;
    /// The dummy reads of one run of a client follow from this.
    pub ReadSeed;
    /// A person's signing key, which all their devices have. Groups know them by it.
    pub IdentitySecret;
    /// Follows from the backups' passphrase, and is on no disk.
    pub RecoverySecret;
    /// What a seat of PIR mode shares with the maker of an invitation, and no holder of the link knows.
    pub HelloSecret;
    /// For what is sealed between devices. Their friends know its public half.
    pub(crate) SealingSecret;
    /// Chosen by an invitee. Both directions' key schedules follow from it.
    pub(crate) PairKey;
    /// What every holder of an invitation link knows, and nobody else.
    pub(crate) InvitationSecret;
}

impl serde::Serialize for HelloSecret {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        hex::serialize(self.expose(), serializer)
    }
}

impl<'de> serde::Deserialize<'de> for HelloSecret {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        hex::deserialize::<D, [u8; 32]>(deserializer).map(Self::from)
    }
}

impl SealingSecret {
    pub(crate) fn derive(purpose: &str, material: &[u8]) -> Self {
        blake3::derive_key(purpose, material).into()
    }

    pub(crate) fn public(&self) -> [u8; 32] {
        account_public_key(self.expose())
    }
}

impl RecoverySecret {
    pub(crate) fn signing(&self) -> Zeroizing<[u8; 32]> {
        blake3::derive_key("pingpong v3 recovery, to sign", self.expose()).into()
    }

    pub(crate) fn sealing(&self) -> SealingSecret {
        SealingSecret::derive("pingpong v3 recovery, to open", self.expose())
    }
}

/// What an account makes tokens and invitations with.
pub(crate) struct TokenIssuer {
    pub(crate) mailbox: MailboxId,
    pub(crate) hello_keys: HelloKeys,
    key: MailboxKey,
}

impl TokenIssuer {
    pub(crate) fn new(secret: &AccountSecret, key: MailboxKey) -> Self {
        let mailbox = MailboxId::of_account(&account_public_key(secret.expose()));
        Self {
            mailbox,
            hello_keys: HelloKeys::of(secret),
            key,
        }
    }

    pub(crate) fn token(&self, place: Place) -> Token {
        self.key.token(self.mailbox, place)
    }
}
