//! One server's keys, and the pass that the two servers issue together.

use serde::{Deserialize, Serialize};

use crate::{
    Malformed, Parameters, Secret, ServerKey, Servers, SettingsError, Side, Signature, WriteId,
    crypto::Signing,
    servers::{check_keys, server_secrets},
    wire::Reader,
};

/// One side of a drop box, with its secrets.
pub struct Identity {
    side: Side,
    keys: [ServerKey; 2],
    parameters: Parameters,
    pub(crate) id: [u8; 32],
    pub(crate) exchange: Secret,
    pub(crate) signing: Signing,
    /// Known to both servers and to nobody else.
    pub(crate) shared: Secret,
    pub(crate) reserved_secret: u128,
}

/// The right to write to the reserved mailboxes, which strangers cannot jam.
///
/// A write with a wrong secret fails its audit while cover passes, which would mark the source. So a
/// source uses only a pass that both servers have signed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pass {
    pub(crate) secret: u128,
    pub(crate) signatures: [Signature; 2],
}

impl Identity {
    /// From a key file's secret and the other side's public key.
    pub fn new(
        side: Side,
        secret: &Secret,
        peer: ServerKey,
        parameters: Parameters,
    ) -> Result<Self, SettingsError> {
        let mut keys = [peer; 2];
        keys[side as usize] = ServerKey::of(secret);
        check_keys(keys)?;
        parameters.check()?;
        let ([exchange, signing], id) = (server_secrets(secret), parameters.id(keys));
        let agreed = exchange
            .agree(&peer.exchange())
            .ok_or(SettingsError::Keys)?;
        let shared = agreed.derive("servers", &id);
        Ok(Self {
            side,
            keys,
            parameters,
            id,
            exchange,
            signing: signing.signing(),
            reserved_secret: u128::from_le_bytes(shared.expand("reserved", &[])),
            shared,
        })
    }

    /// Which one this is.
    pub fn side(&self) -> Side {
        self.side
    }

    /// The public keys of side a and side b.
    pub fn keys(&self) -> [ServerKey; 2] {
        self.keys
    }

    /// The sizes.
    pub fn parameters(&self) -> &Parameters {
        &self.parameters
    }

    /// As [`Servers::id`].
    pub fn id(&self) -> [u8; 32] {
        self.id
    }

    /// This server's statement that it has the write on its disk.
    pub fn receipt(&self, write: &WriteId) -> Signature {
        self.signing.sign("receipt", &[&self.id, write])
    }

    /// The reserved mailboxes' secret, with this server's signature.
    pub fn half_pass(&self) -> (u128, Signature) {
        let parts = [&self.id[..], &self.reserved_secret.to_le_bytes()];
        (self.reserved_secret, self.signing.sign("pass", &parts))
    }
}

impl Pass {
    pub(crate) const BYTES: usize = 16 + 2 * 64;

    /// Joins the servers' halves, unless they differ.
    pub fn join(servers: &Servers, [a, b]: [(u128, Signature); 2]) -> Option<Self> {
        let pass = Self {
            secret: a.0,
            signatures: [a.1, b.1],
        };
        pass.is_valid(servers).then_some(pass)
    }

    /// Whether both servers have signed it.
    pub fn is_valid(&self, servers: &Servers) -> bool {
        let parts = [&servers.id()[..], &self.secret.to_le_bytes()];
        Side::BOTH.into_iter().all(|side| {
            let key = servers.side(side).key.verifying();
            key.verifies(&self.signatures[side as usize], "pass", &parts)
        })
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        let [a, b] = self.signatures;
        [&self.secret.to_le_bytes()[..], &a.0, &b.0].concat()
    }

    pub(crate) fn read(reader: &mut Reader) -> Result<Self, Malformed> {
        Ok(Self {
            secret: reader.u128()?,
            signatures: [Signature(reader.array()?), Signature(reader.array()?)],
        })
    }
}
