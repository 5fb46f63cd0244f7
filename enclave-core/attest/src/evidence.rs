//! What a node shows: a statement, a quote whose report data is the statement's hash, and collateral.
//!
//! The statement travels in the clear beside its hash, so that a refusal can name the field.

use std::{fmt, str::FromStr};

use ring::digest::{Context, SHA512};

use crate::{
    Collateral, Floors, QuoteRefusal, Reason,
    peers::PeerPolicy,
    pki::sha256,
    wire::{Reader, put_field},
};

/// Format 2 is format 1 with a peer policy, and is written only for a node that has one.
const FORMAT: u16 = 2;
const REPORT_DATA_TAG: &[u8] = b"pingpong report data v1";

/// What a node does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// Holds clients' sessions.
    Entry,
    /// Holds mailboxes and messages.
    Backend,
    /// Holds names, and the requests that are left under them.
    Directory,
}

/// A name that is not a [`Role`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown role {0:?}; use entry, backend or directory")]
pub struct UnknownRole(String);

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Entry => "entry",
            Self::Backend => "backend",
            Self::Directory => "directory",
        })
    }
}

impl FromStr for Role {
    type Err = UnknownRole;

    fn from_str(name: &str) -> Result<Self, UnknownRole> {
        match name {
            "entry" => Ok(Self::Entry),
            "backend" => Ok(Self::Backend),
            "directory" => Ok(Self::Directory),
            _ => Err(UnknownRole(name.chars().take(64).collect())),
        }
    }
}

/// What the operator asked of a node at the certificate gate.
#[derive(Clone, Copy, Debug)]
pub struct Challenge<'a> {
    /// The role that the certificate will name.
    pub role: Role,
    /// The operator's nonce.
    pub nonce: &'a [u8],
    /// The node's certificate signing request, DER.
    pub csr: &'a [u8],
}

/// A node's evidence, taken apart and not yet verified.
#[derive(Clone, Debug)]
pub struct Evidence<'a> {
    pub(crate) statement: Statement,
    /// The quote.
    pub quote: &'a [u8],
    /// The collateral that the node holds, if any. A verifier with a fresher copy may replace it.
    pub collateral: Option<Collateral>,
}

impl<'a> Evidence<'a> {
    /// Leaves room for the rest of a handshake in one Noise message. Ice Lake's is about 27 KB.
    pub const MAX_BYTES: usize = 62 << 10;

    /// Takes apart what [`Identity::gate_evidence`](crate::Identity::gate_evidence) made.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, QuoteRefusal> {
        let mut reader = Reader(bytes);
        match reader.u16() {
            Some(format @ 3..=255) => {
                return Err(Reason::UnsupportedVersion.because(format!(
                    "the evidence has format {format} and this release reads up to {FORMAT}; \
                     upgrade the verifier"
                )));
            }
            Some(format) if bytes.len() <= Self::MAX_BYTES => {
                Self::decode(reader).filter(|evidence| evidence.statement.format() == format)
            }
            _ => None,
        }
        .ok_or_else(|| {
            Reason::Malformed.because(format!(
                "these {} bytes are not a node's evidence; pass on its answer unchanged",
                bytes.len()
            ))
        })
    }

    pub(crate) fn encode(
        statement: &Statement,
        quote: &[u8],
        collateral: Option<&Collateral>,
    ) -> Vec<u8> {
        let mut out = statement.format().to_le_bytes().to_vec();
        put_field(&mut out, &statement.encode());
        put_field(&mut out, quote);
        put_field(
            &mut out,
            &collateral.map(Collateral::encode).unwrap_or_default(),
        );
        out
    }

    fn decode(mut reader: Reader<'a>) -> Option<Self> {
        let evidence = Self {
            statement: Statement::decode(reader.field()?)?,
            quote: reader.field()?,
            collateral: match reader.field()? {
                [] => None,
                bytes => Some(Collateral::decode(bytes)?),
            },
        };
        reader.end().map(|()| evidence)
    }
}

/// Everything that a node's quote vouches for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Statement {
    pub(crate) purpose: Purpose,
    pub(crate) role: Role,
    pub(crate) noise_key: [u8; 32],
    pub(crate) parameters: Vec<u8>,
    pub(crate) floors: Floors,
    pub(crate) peers: PeerPolicy,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Channel,
    Gate { nonce: Vec<u8>, csr_hash: [u8; 32] },
}

impl Statement {
    pub(crate) fn report_data(&self) -> [u8; 64] {
        let mut hash = Context::new(&SHA512);
        hash.update(REPORT_DATA_TAG);
        hash.update(&self.encode());
        let mut report_data = [0; 64];
        report_data.copy_from_slice(hash.finish().as_ref());
        report_data
    }

    /// Checks that it was made for a channel to `role`, by the holder of `noise_key`.
    pub(crate) fn check_channel(
        &self,
        role: Role,
        noise_key: &[u8; 32],
    ) -> Result<(), QuoteRefusal> {
        if self.purpose != Purpose::Channel {
            return Err(wrong_purpose("the certificate gate", "a channel"));
        }
        if self.noise_key != *noise_key {
            return Err(Reason::WrongKey.because(
                "the quote is for another key than the peer holds; something between here and \
                 the enclave is trying to read the channel",
            ));
        }
        self.check_role(role)
    }

    pub(crate) fn check_gate(&self, challenge: Challenge<'_>) -> Result<(), QuoteRefusal> {
        let Purpose::Gate { nonce, csr_hash } = &self.purpose else {
            return Err(wrong_purpose("a channel", "the certificate gate"));
        };
        if nonce != challenge.nonce {
            return Err(Reason::WrongNonce
                .because("the quote answers another challenge; challenge the node again"));
        }
        if *csr_hash != sha256(challenge.csr) {
            return Err(Reason::WrongCsr.because(
                "the quote is for another certificate request; challenge the node again",
            ));
        }
        self.check_role(challenge.role)
    }

    fn check_role(&self, role: Role) -> Result<(), QuoteRefusal> {
        if self.role == role {
            return Ok(());
        }
        Err(Reason::WrongRole.because(format!(
            "the node's role is {}, not {role}; check the address and the node's PINGPONG_ROLE",
            self.role
        )))
    }

    fn format(&self) -> u16 {
        if self.peers == PeerPolicy::default() {
            1
        } else {
            FORMAT
        }
    }

    fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        match &self.purpose {
            Purpose::Channel => put_field(&mut out, b"channel"),
            Purpose::Gate { nonce, csr_hash } => {
                put_field(&mut out, b"gate");
                put_field(&mut out, nonce);
                put_field(&mut out, csr_hash);
            }
        }
        put_field(&mut out, self.role.to_string().as_bytes());
        put_field(&mut out, &self.noise_key);
        put_field(&mut out, &self.parameters);
        put_field(&mut out, &self.floors.svn.to_le_bytes());
        put_field(&mut out, &self.floors.evaluation_number.to_le_bytes());
        if self.format() == FORMAT {
            put_field(&mut out, &self.peers.encode());
        }
        out
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader(bytes);
        let statement = Self {
            purpose: match reader.field()? {
                b"channel" => Purpose::Channel,
                b"gate" => Purpose::Gate {
                    nonce: reader.field()?.to_vec(),
                    csr_hash: reader.field()?.try_into().ok()?,
                },
                _ => return None,
            },
            role: str::from_utf8(reader.field()?).ok()?.parse().ok()?,
            noise_key: reader.field()?.try_into().ok()?,
            parameters: reader.field()?.to_vec(),
            floors: Floors {
                svn: u16::from_le_bytes(reader.field()?.try_into().ok()?),
                evaluation_number: u32::from_le_bytes(reader.field()?.try_into().ok()?),
            },
            peers: match reader.0 {
                [] => PeerPolicy::default(),
                _ => PeerPolicy::decode(reader.field()?)?,
            },
        };
        reader.end().map(|()| statement)
    }
}

fn wrong_purpose(made_for: &str, shown_to: &str) -> QuoteRefusal {
    Reason::WrongPurpose.because(format!(
        "the quote was made for {made_for}, not {shown_to}; it is being replayed"
    ))
}
