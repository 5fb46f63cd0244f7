//! What names one drop box: its two servers, and the sizes on which they agree.

use std::{fmt, ops::Range, str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};

use crate::{
    ExchangeKey, Identity, Secret, VerifyingKey,
    crypto::{hash, parse_hex},
    table::MAILBOX_UNIT,
    wire::VERSION,
};

const MAX_URL_BYTES: usize = 256;
const MAX_TABLE_BYTES: u64 = 4 << 30;

/// One of the two servers. Side a takes the sources' requests and orders them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs)]
pub enum Side {
    A,
    B,
}

/// A server's public key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ServerKey(#[serde(with = "hex")] pub [u8; 64]);

/// The sizes of a drop box. They never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Parameters {
    /// The dummy mailbox, the public pool and the reserved ones together.
    pub mailboxes: u32,
    /// The size of each.
    pub mailbox_bytes: u32,
    /// Mailboxes can be read only when this time is over, and then start empty.
    pub epoch_seconds: u32,
    /// The size of each journalist's post on the reply board.
    pub board_cells: u32,
}

/// Where a server is, and who.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct ServerAddress {
    pub url: String,
    pub key: ServerKey,
}

/// The contents of `servers.json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Servers {
    pub version: u8,
    pub a: ServerAddress,
    pub b: ServerAddress,
    #[serde(default)]
    pub parameters: Parameters,
}

/// What a server says of itself. Nothing vouches for it but the connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Description {
    pub side: Side,
    /// Of side a and side b.
    pub keys: [ServerKey; 2],
    pub parameters: Parameters,
}

/// Settings with which no drop box can run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum SettingsError {
    #[error("{0}")]
    Limit(&'static str),
    #[error("{0:?} is not an address such as https://drop.example.org")]
    Url(String),
    #[error("the two sides must have different keys, and both must be real keys")]
    Keys,
    #[error("it has version {0}, which this program cannot read; upgrade it")]
    Version(u8),
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            mailboxes: 10_240,
            mailbox_bytes: 1024,
            epoch_seconds: 3600,
            board_cells: 768,
        }
    }
}

impl Parameters {
    /// Refuses sizes outside the limits.
    pub fn check(&self) -> Result<(), SettingsError> {
        let require = |holds: bool, rule| holds.then_some(()).ok_or(SettingsError::Limit(rule));
        let bytes = self.mailbox_bytes as usize;
        require(
            (320..=1 << 20).contains(&self.mailboxes),
            "there must be 320 to 1048576 mailboxes",
        )?;
        require(
            (1..=32768).contains(&bytes) && bytes.is_multiple_of(MAILBOX_UNIT),
            "a mailbox's bytes must be a multiple of 1024, up to 32768",
        )?;
        require(
            u64::from(self.mailboxes) * bytes as u64 <= MAX_TABLE_BYTES,
            "all mailboxes together may have 4 GiB",
        )?;
        require(
            (1..=86_400).contains(&self.epoch_seconds),
            "an epoch must last from 1s to 24h",
        )?;
        require(
            (128..=4096).contains(&self.board_cells),
            "a post on the board must have 128 to 4096 cells",
        )
    }

    /// The length of an epoch.
    pub fn epoch(&self) -> Duration {
        Duration::from_secs(self.epoch_seconds.into())
    }

    /// The epoch that a clock calls for, at this time since 1970.
    pub fn epoch_at(&self, now: Duration) -> u64 {
        now.as_secs() / u64::from(self.epoch_seconds)
    }

    /// The bytes of one side's table.
    pub fn table_bytes(&self) -> usize {
        self.mailboxes as usize * self.mailbox_bytes as usize
    }

    /// The mailboxes to which anybody may write. Before them is the dummy, which is never read.
    pub fn pool(&self) -> Range<u32> {
        1..self.reserved().start
    }

    /// The last fifth, which takes only writes with the secret of a [`crate::Pass`].
    pub fn reserved(&self) -> Range<u32> {
        self.mailboxes - self.mailboxes / 5..self.mailboxes
    }

    /// The levels of the DPF's tree.
    pub(crate) fn depth(&self) -> usize {
        self.mailboxes.next_power_of_two().ilog2() as usize
    }

    /// Names the drop box in every key, signature and write, so that none counts at another.
    pub(crate) fn id(&self, [a, b]: [ServerKey; 2]) -> [u8; 32] {
        let sizes = [
            self.mailboxes,
            self.mailbox_bytes,
            self.epoch_seconds,
            self.board_cells,
        ];
        let sizes = sizes.map(u32::to_le_bytes);
        hash("servers", &[&a.0, &b.0, sizes.as_flattened()])
    }
}

impl Servers {
    /// Checks that these can be a drop box.
    pub fn new(
        a: ServerAddress,
        b: ServerAddress,
        parameters: Parameters,
    ) -> Result<Self, SettingsError> {
        let servers = Self {
            version: VERSION,
            a,
            b,
            parameters,
        };
        servers.check().map(|()| servers)
    }

    /// For what was read from a file.
    pub fn check(&self) -> Result<(), SettingsError> {
        if self.version != VERSION {
            return Err(SettingsError::Version(self.version));
        }
        for ServerAddress { url, .. } in [&self.a, &self.b] {
            let is_plain = |it: u8| it.is_ascii_alphanumeric() || b"-._~:/[]".contains(&it);
            let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"));
            let is_address = rest.is_some_and(|it| !it.is_empty() && it.bytes().all(is_plain));
            if !is_address || url.len() > MAX_URL_BYTES {
                return Err(SettingsError::Url(
                    url.chars().take(MAX_URL_BYTES).collect(),
                ));
            }
        }
        check_keys([self.a.key, self.b.key])?;
        self.parameters.check()
    }

    /// The same for every copy of these settings, whatever addresses it has.
    pub fn id(&self) -> [u8; 32] {
        self.parameters.id([self.a.key, self.b.key])
    }

    /// One side.
    pub fn side(&self, side: Side) -> &ServerAddress {
        [&self.a, &self.b][side as usize]
    }
}

pub(crate) fn check_keys([a, b]: [ServerKey; 2]) -> Result<(), SettingsError> {
    let are_good = a != b && a.exchange().is_usable() && b.exchange().is_usable();
    are_good.then_some(()).ok_or(SettingsError::Keys)
}

impl Description {
    /// Of this server.
    pub fn of(server: &Identity) -> Self {
        Self {
            side: server.side(),
            keys: server.keys(),
            parameters: *server.parameters(),
        }
    }
}

impl ServerKey {
    /// The public key for the secret in a key file.
    pub fn of(secret: &Secret) -> Self {
        let [exchange, signing] = server_secrets(secret);
        let mut key = [0; 64];
        key[..32].copy_from_slice(&exchange.exchange_key().0);
        key[32..].copy_from_slice(&signing.verifying_key().0);
        Self(key)
    }

    pub(crate) fn exchange(&self) -> ExchangeKey {
        ExchangeKey(self.0.as_chunks().0[0])
    }

    pub(crate) fn verifying(&self) -> VerifyingKey {
        VerifyingKey(self.0.as_chunks().0[1])
    }
}

pub(crate) fn server_secrets(secret: &Secret) -> [Secret; 2] {
    ["server exchange", "server signing"].map(|label| secret.derive(label, &[]))
}

impl Side {
    /// In order.
    pub const BOTH: [Self; 2] = [Self::A, Self::B];
}

impl FromStr for Side {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.trim() {
            "a" | "A" => Ok(Self::A),
            "b" | "B" => Ok(Self::B),
            _ => Err("a side is a or b"),
        }
    }
}

impl FromStr for ServerKey {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let key = parse_hex(text).map(Self);
        key.map_err(|_| "a server's public key is 128 hex digits")
    }
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["a", "b"][*self as usize])
    }
}

impl fmt::Display for ServerKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}
