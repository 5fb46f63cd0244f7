//! What a client needs to know and trust about a cluster.

use pingpong_attest::Policy;
use pingpong_protocol::{FileLane, ParameterError, Parameters, Routing};
use serde::{Deserialize, Serialize};
use tonic::transport::Uri;

use pingpong_client_core::{bytes_per_day, text};

use crate::cause::Cause;

const FORMAT: u32 = 2;

/// A profile of version 1 does not say how long its cluster's rounds are. This leaves room for any
/// round that works across the internet.
const VERSION_1_MIN_ROUND_MS: u32 = 100;

/// A cluster's addresses, its fixed sizes, and the enclaves that may serve it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Profile {
    version: u32,
    /// The cluster's id. An invitation works only within one cluster.
    pub cluster: String,
    /// The `http://` or `https://` address of each way in.
    pub addresses: Vec<String>,
    /// PEM certificates to trust for TLS, in place of the system's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tls_roots: Option<String>,
    /// The name to expect in the TLS certificate, if it is not the address's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tls_server_name: Option<String>,
    /// The size of a cell.
    pub cell_bytes: u32,
    /// Places in a mailbox.
    pub friends: u32,
    /// The weakest routing that the client accepts.
    pub routing: Routing,
    /// The length of a round, in milliseconds. The client refuses a cluster with shorter ones.
    pub round_ms: u32,
    /// The shortest round that the client accepts, if it is not `round_ms`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_round_ms: Option<u32>,
    /// Writes in the text lane of a frame. This and the next two only let a program state the
    /// traffic before it connects. The quote has the real values, and they may differ.
    pub writes: u32,
    /// Reads in the text lane of a frame.
    pub reads: u32,
    /// The size of a cell in the file lane, or zero if the cluster has none.
    pub file_cell_bytes: u32,
    /// The enclaves that the client talks to.
    pub attestation: Policy,
}

/// A profile that cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum ProfileError {
    #[error(
        "the profile is larger than {} bytes, so it is not a profile",
        Profile::MAX_BYTES
    )]
    TooLarge,
    #[error("the profile is not plain JSON, with no comments or text around it: {0}")]
    Syntax(Cause),
    #[error("the profile cannot be used: {0}")]
    Field(Cause),
    #[error("the profile has version {0}, and this program reads versions 1 to {FORMAT}")]
    Version(u32),
    #[error("the profile lists no addresses")]
    NoAddress,
    #[error("the profile's address {0:?} is not of the form https://host:port")]
    Address(String),
    #[error("the profile's TLS settings cannot be used: {0}")]
    Tls(Cause),
    #[error("in the profile, {0}")]
    Parameters(ParameterError),
    #[error("the profile would trust any enclave")]
    Unpinned,
}

impl From<serde_json::Error> for ProfileError {
    fn from(error: serde_json::Error) -> Self {
        // The parser quotes unknown field names as they are.
        let (words, is_data) = (
            error.to_string().replace(char::is_control, "?"),
            error.is_data(),
        );
        let cause = Cause::worded(words, error);
        match is_data {
            true => Self::Field(cause),
            false => Self::Syntax(cause),
        }
    }
}

impl Profile {
    /// The largest profile that is read: room for a whole bundle of TLS roots.
    pub const MAX_BYTES: usize = 1 << 20;

    /// The profile of a cluster that runs with `parameters`.
    pub fn new(parameters: &Parameters, addresses: Vec<String>, attestation: Policy) -> Self {
        Self {
            version: FORMAT,
            cluster: parameters.cluster.clone(),
            addresses,
            tls_roots: None,
            tls_server_name: None,
            cell_bytes: parameters.cell_bytes,
            friends: parameters.friends,
            routing: parameters.routing,
            round_ms: parameters.round_ms,
            min_round_ms: None,
            writes: parameters.writes,
            reads: parameters.reads,
            file_cell_bytes: parameters.files.map_or(0, |files| files.cell_bytes),
            attestation,
        }
    }

    /// Reads and checks a profile, in UTF-8 or, with a byte order mark, UTF-16.
    pub fn from_json(json: &[u8]) -> Result<Self, ProfileError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        if json.len() > Self::MAX_BYTES {
            return Err(ProfileError::TooLarge);
        }
        let json =
            text::decode(json).map_err(|error| ProfileError::Syntax(Cause::root_of(error)))?;
        let profile: Self = match serde_json::from_str::<Versioned>(&json)?.version {
            1 => serde_json::from_str::<Version1>(&json)?.into(),
            FORMAT => serde_json::from_str(&json)?,
            other => return Err(ProfileError::Version(other)),
        };
        profile.validate().map(|()| profile)
    }

    /// The bytes that a day online takes, as [`bytes_per_day`] counts them.
    pub fn bytes_per_day(&self, file_lane: bool) -> u64 {
        bytes_per_day(&self.parameters(), file_lane)
    }

    /// The shortest round that the client accepts, in milliseconds.
    pub fn least_round_ms(&self) -> u32 {
        self.min_round_ms.unwrap_or(self.round_ms)
    }

    /// The cluster's parameters as far as the profile has them, and otherwise the defaults.
    pub fn parameters(&self) -> Parameters {
        Parameters {
            cell_bytes: self.cell_bytes,
            friends: self.friends,
            routing: self.routing,
            round_ms: self.round_ms,
            writes: self.writes,
            reads: self.reads,
            files: (self.file_cell_bytes > 0).then_some(FileLane {
                cell_bytes: self.file_cell_bytes,
                ..FileLane::default()
            }),
            ..Parameters::new(&self.cluster)
        }
    }

    /// The first thing that an account depends on and that `other` has otherwise.
    pub fn difference(&self, other: &Self) -> Option<&'static str> {
        [
            (self.cluster != other.cluster, "cluster id"),
            (self.cell_bytes != other.cell_bytes, "cell size"),
            (self.friends != other.friends, "number of friends"),
        ]
        .into_iter()
        .find_map(|(differs, name)| differs.then_some(name))
    }

    /// Whether a client could use it.
    pub fn validate(&self) -> Result<(), ProfileError> {
        self.parameters()
            .validate()
            .map_err(ProfileError::Parameters)?;
        if self.addresses.is_empty() {
            return Err(ProfileError::NoAddress);
        }
        let is_url = |address: &str| {
            address.parse::<Uri>().is_ok_and(|uri| {
                matches!(uri.scheme_str(), Some("http" | "https")) && uri.host().is_some()
            })
        };
        if let Some(address) = self.addresses.iter().find(|address| !is_url(address)) {
            return Err(ProfileError::Address(address.clone()));
        }
        if !self.attestation.pins_enclave() {
            return Err(ProfileError::Unpinned);
        }
        Ok(())
    }
}

/// A profile of version 1, as users have it stored.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Version1 {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn accepts(profile: &Profile, round_ms: u32) -> bool {
        let parameters = Parameters {
            round_ms,
            ..profile.parameters()
        };
        crate::admit(profile, &parameters.encode()).is_ok()
    }

    #[test]
    fn a_cluster_may_lengthen_its_round_but_not_shorten_it_below_the_profiles_least() {
        let mut profile = Profile::new(&Parameters::new("chat"), Vec::new(), Policy::default());
        assert_eq!(
            [999, 1000, 5000].map(|ms| accepts(&profile, ms)),
            [false, true, true]
        );
        profile.min_round_ms = Some(500);
        assert_eq!([499, 500].map(|ms| accepts(&profile, ms)), [false, true]);
    }

    #[test]
    fn a_profile_of_version_1_accepts_its_clusters_round_also_once_it_is_saved_again() {
        let frozen = include_str!("../../tests/fixtures/v1/profile.json");
        for (platform, expected) in [("SGX", [false, true]), ("Simulated", [true, true])] {
            let read = Profile::from_json(frozen.replace("SGX", platform).as_bytes()).unwrap();
            let saved = Profile::from_json(&serde_json::to_vec(&read).unwrap()).unwrap();
            assert_eq!([10, 100].map(|ms| accepts(&saved, ms)), expected);
        }
    }
}
