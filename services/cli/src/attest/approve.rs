//! `attest approve`: lets running nodes hand over to builds and machines that they do not list.

use std::{
    fs::File,
    io::{Read, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};
use pingpong_attest::{Approver, Policy};

use super::{MAX_FILE_BYTES, read_policy};

/// The first line of a key file. Each further line is a secret key, in hex.
const HEADER: &str = "pingpong approval keys, version 1";

#[derive(clap::Args)]
pub(crate) struct Approve {
    /// Your secret keys. The file is made if need be, and gains a key each time
    #[arg(long, value_name = "FILE", required_unless_present = "retire")]
    key: Option<PathBuf>,
    /// The policy that the nodes run with. Its builds and machines stay allowed
    #[arg(long, value_name = "FILE")]
    previous: Option<PathBuf>,
    /// After a rollout: drop the previous policy's other builds and machines, and its older keys
    #[arg(long, requires = "previous")]
    retire: bool,
    /// A policy with mrEnclaves or platformIds
    #[arg(value_name = "POLICY")]
    policy: PathBuf,
}

impl Approve {
    pub(super) fn run(self) -> anyhow::Result<Policy> {
        let policy = Policy {
            approval_keys: Vec::new(),
            approval: None,
            ..read_policy(&self.policy)?
        };
        ensure!(
            policy.mr_enclaves.is_some() || policy.platform_ids.is_some(),
            "{:?} has neither mrEnclaves nor platformIds, so it needs no approval",
            self.policy
        );
        policy.check_lengths()?;
        let previous = self.previous.as_deref().map(read_policy).transpose()?;
        match (self.key.filter(|_| !self.retire), previous) {
            (Some(key), previous) => approve(policy, previous.as_ref(), &key),
            (None, previous) => retire(policy, &previous.context("--retire needs --previous")?),
        }
    }
}

fn approve(mut policy: Policy, previous: Option<&Policy>, path: &Path) -> anyhow::Result<Policy> {
    let unusable = || format!("cannot use the keys in {path:?}");
    let mut file = (File::options().read(true).append(true).mode(0o600))
        .create(previous.is_none())
        .open(path)
        .with_context(unusable)?;
    let known = read_keys(&file).with_context(unusable)?;
    let seed = rand::random();
    policy.approval_keys = vec![Approver::new(&seed).public_key()];
    if let Some(previous) = previous {
        let Some(newest) = previous.approval_keys.first() else {
            bail!(
                "the previous policy has no approvalKeys, so its nodes accept no approval; \
                 leave out --previous, and expect to lose what they store"
            );
        };
        let approver = known.iter().find(|key| key.public_key() == *newest);
        let approver = approver.with_context(|| {
            format!("{path:?} does not hold the previous policy's key, {newest}")
        })?;
        policy = policy.including(previous)?;
        policy.approval = Some(approver.approve(&policy));
    }
    // The line break comes first, as an editor may have left the last line without one.
    let header = if known.is_empty() { HEADER } else { "" };
    (file.write_all(format!("{header}\n{}", hex::encode(seed)).as_bytes()))
        .and_then(|()| file.sync_all())
        .with_context(unusable)?;
    Ok(policy)
}

/// The newest key has signed nothing yet, so no earlier approval counts against the result.
fn retire(mut policy: Policy, previous: &Policy) -> anyhow::Result<Policy> {
    policy.approval_keys.extend(previous.approval_keys.first());
    if let Some(field) = previous.list_exceeded_by(&policy) {
        bail!("the policy's {field} allows more than the previous one's; approve it first");
    }
    Ok(policy)
}

fn read_keys(file: &File) -> anyhow::Result<Vec<Approver>> {
    let mut bytes = Vec::new();
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    if bytes.is_empty() {
        return Ok(Vec::new());
    }
    let text = str::from_utf8(&bytes).unwrap_or_default();
    let key = |digits| Some(Approver::new(&hex::FromHex::from_hex(digits).ok()?));
    let keys = text.strip_prefix(HEADER).map(str::split_whitespace);
    let keys: Option<Vec<_>> = keys.and_then(|keys| keys.map(key).collect());
    (keys.filter(|keys| !keys.is_empty()))
        .context("it is not a file as `pingpong attest approve` writes it")
}
