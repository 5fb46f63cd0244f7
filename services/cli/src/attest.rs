//! `pingpong attest`: quotes and policies, by hand.

mod approve;
mod profile;
mod quote_file;
mod verify;

use std::{
    fs::File,
    io::{self, Read, Write},
    path::Path,
    process::ExitCode,
};

use anyhow::{Context, ensure};
use pingpong_attest::Policy;
use pingpong_client::text;

/// Forty times the largest real collateral.
const MAX_FILE_BYTES: u64 = 1 << 20;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Check an SGX quote, offline
    ///
    /// Verified means genuine, current and not a debug enclave. Admitted means that the policy
    /// accepts it too. The exit status is 0 only if the quote is admitted.
    Verify(verify::Verify),
    /// Print a cluster's profile with a policy that you trust in place of its own
    Profile(profile::Profile),
    /// Print a policy that running nodes will hand their messages over to
    ///
    /// A node that lists builds or machines shares nothing with others, unless a key that its
    /// policy names has approved them.
    Approve(approve::Approve),
}

pub(crate) fn run(command: Command) -> anyhow::Result<ExitCode> {
    let document = match command {
        Command::Verify(verify) => return verify.run(),
        Command::Profile(profile) => serde_json::to_string_pretty(&profile.run()?)?,
        Command::Approve(approve) => serde_json::to_string_pretty(&approve.run()?)?,
    };
    writeln!(io::stdout(), "{document}")?;
    Ok(ExitCode::SUCCESS)
}

fn read_policy(path: &Path) -> anyhow::Result<Policy> {
    let json = text::decode(&read_small("policy", path)?);
    let policy = || anyhow::Ok(Policy::from_json(json?.as_bytes())?);
    policy().with_context(|| format!("cannot use {path:?}"))
}

/// One byte more than the limit at most. The verifier gives an oversized quote its verdict.
fn read(what: &str, path: &Path) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read the {what} from {path:?}"))?;
    Ok(bytes)
}

fn read_small(what: &str, path: &Path) -> anyhow::Result<Vec<u8>> {
    let bytes = read(what, path)?;
    ensure!(
        bytes.len() as u64 <= MAX_FILE_BYTES,
        "{path:?} is over 1 MiB, so it is not the {what}; check the path"
    );
    Ok(bytes)
}
