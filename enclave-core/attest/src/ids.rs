//! The hashes, ids, keys and signatures that quotes and policies name.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::PolicyError;

/// MRENCLAVE or MRSIGNER.
pub type Measurement = Hex<32>;

/// A processor's platform provisioning id (PPID), from its certificate.
pub type PlatformId = Hex<16>;

/// An Ed25519 public key.
pub type ApprovalKey = Hex<32>;

/// An Ed25519 signature of a policy's `mrEnclaves`, `platformIds` and `approvalKeys`.
pub type Approval = Hex<64>;

/// `N` bytes that are written in hex. Either case and a leading `0x` are read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Hex<const N: usize>(pub [u8; N]);

impl<const N: usize> From<[u8; N]> for Hex<N> {
    fn from(bytes: [u8; N]) -> Self {
        Self(bytes)
    }
}

impl<const N: usize> FromStr for Hex<N> {
    type Err = PolicyError;

    fn from_str(text: &str) -> Result<Self, PolicyError> {
        let lower = text.trim().to_ascii_lowercase();
        let mut bytes = [0; N];
        hex::decode_to_slice(lower.strip_prefix("0x").unwrap_or(&lower), &mut bytes).map_err(
            |_| PolicyError::new(format!("expected {} hex digits, found {text:?}", 2 * N)),
        )?;
        Ok(Self(bytes))
    }
}

impl<const N: usize> TryFrom<String> for Hex<N> {
    type Error = PolicyError;

    fn try_from(text: String) -> Result<Self, PolicyError> {
        text.parse()
    }
}

impl<const N: usize> From<Hex<N>> for String {
    fn from(value: Hex<N>) -> Self {
        hex::encode(value.0)
    }
}

impl<const N: usize> fmt::Display for Hex<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self.0))
    }
}

impl<const N: usize> fmt::Debug for Hex<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
