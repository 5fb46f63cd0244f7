//! `attest profile`: a cluster's addresses and sizes, with a policy from somebody else.

use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::read_policy;
use crate::{profile, terminal::note};

#[derive(clap::Args)]
pub(crate) struct Profile {
    /// The policy that came with the release, by a path that the cluster's operator does not control
    #[arg(long, value_name = "FILE")]
    policy: PathBuf,
    /// The profile that the cluster publishes
    #[arg(value_name = "PROFILE")]
    published: PathBuf,
}

impl Profile {
    pub(super) fn run(self) -> anyhow::Result<pingpong_client::Profile> {
        let policy = read_policy(&self.policy)?;
        ensure!(
            policy.pins_enclave(),
            "{:?} has neither mrSigner nor mrEnclaves, so it would trust any enclave",
            self.policy
        );
        let mut profile = profile::read(&self.published)?;
        let published = (profile.attestation.replace(policy.clone()))
            .context("the cluster is in PIR mode, which has no enclave to attest")?;
        // Only a quote can tell, and the cluster may be about to change.
        let differs = (policy.platform != published.platform).then_some("platform");
        let other_signer = (policy.mr_signer.zip(published.mr_signer))
            .and_then(|(ours, theirs)| (ours != theirs).then_some("mrSigner"));
        if let Some(field) = (differs.or(other_signer)).or(policy.list_exceeded_by(&published)) {
            note(format_args!(
                "warning: the cluster's {field} allows what this policy does not, so clients \
                 will refuse the cluster until it runs with this policy"
            ));
        }
        if published.platform_ids.is_some() && policy.platform_ids.is_none() {
            note("note: the cluster lists its machines, and this policy accepts any machine");
        }
        profile::warn_if_simulated(&profile);
        Ok(profile)
    }
}
