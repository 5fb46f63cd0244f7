//! The roots that a quote may be under.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A root of trust.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum PlatformKind {
    /// Intel's SGX root.
    #[default]
    #[serde(rename = "SGX")]
    Sgx,
    /// The public test root. Anyone can make any quote under it.
    Simulated,
}

impl fmt::Display for PlatformKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Sgx => "SGX",
            Self::Simulated => "Simulated",
        })
    }
}
