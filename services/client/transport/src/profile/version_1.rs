//! Profiles as release 0.1 wrote them.

use pingpong_attest::Policy;
use pingpong_protocol::{Parameters, Routing};
use serde::Deserialize;

use super::Profile;

/// A profile of version 1 does not say how long its cluster's rounds are. This leaves room for any
/// round that works across the internet.
const VERSION_1_MIN_ROUND_MS: u32 = 100;

/// A profile of version 1, as users have it stored.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Version1 {
    #[serde(rename = "version")]
    _version: u32,
    cluster: String,
    addresses: Vec<String>,
    tls_roots: Option<String>,
    tls_server_name: Option<String>,
    cell_bytes: u32,
    friends: u32,
    partitions: u32,
    attestation: Policy,
}

impl From<Version1> for Profile {
    fn from(old: Version1) -> Self {
        let parameters = Parameters {
            cell_bytes: old.cell_bytes,
            friends: old.friends,
            routing: match old.partitions {
                0 | 1 => Routing::Broadcast,
                _ => Routing::Padded,
            },
            ..Parameters::new(old.cluster)
        };
        Self {
            // A simulated cluster hides nothing from its host, and its rounds can be of any length.
            min_round_ms: Some(match old.attestation.is_simulated() {
                true => 0,
                false => VERSION_1_MIN_ROUND_MS,
            }),
            tls_roots: old.tls_roots,
            tls_server_name: old.tls_server_name,
            ..Self::new(&parameters, old.addresses, old.attestation)
        }
    }
}
