//! What a profile pins of a cluster in PIR mode.

use pingpong_pir_core::{PirParameters, SCHEME};
use serde::{Deserialize, Serialize};

use super::{Mode, Profile, ProfileError};

/// The server's key, and the sizes that enclave mode leaves to the quote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct PirProfile {
    /// The X25519 key that the server must prove. It keeps strangers from the sign-up token and the
    /// account's key. Privacy does not rest on it.
    #[serde(with = "hex")]
    pub server_key: [u8; 32],
    /// Names the lattice parameters.
    pub scheme: String,
    /// The rows of one account.
    pub ring_cells: u32,
    /// Up to how many accounts every client gets every row, if that is not the default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub broadcast_accounts: Option<u32>,
}

impl Profile {
    /// The profile of a cluster in PIR mode.
    pub fn for_pir(
        parameters: &PirParameters,
        addresses: Vec<String>,
        server_key: [u8; 32],
    ) -> Self {
        Self {
            mode: Mode::Pir,
            pir: Some(PirProfile {
                server_key,
                scheme: SCHEME.into(),
                ring_cells: parameters.common.ring_cells,
                broadcast_accounts: parameters.broadcast_accounts,
            }),
            ..Self::trusting_nothing(&parameters.common, addresses)
        }
    }

    /// The cluster's parameters but for the retention, if it is in PIR mode.
    pub fn pir_parameters(&self) -> Option<PirParameters> {
        Some(PirParameters {
            broadcast_accounts: self.pir.as_ref()?.broadcast_accounts,
            common: self.parameters(),
        })
    }

    pub(super) fn validate_pir(&self) -> Result<(), ProfileError> {
        let pir = self.pir.as_ref().filter(|_| self.attestation.is_none());
        let (pir, parameters) = pir.zip(self.pir_parameters()).ok_or(ProfileError::Mode)?;
        if pir.scheme != SCHEME {
            return Err(ProfileError::Scheme);
        }
        parameters.validate().map_err(ProfileError::Pir)
    }
}
