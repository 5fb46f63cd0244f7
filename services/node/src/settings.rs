//! How a node is configured. Under Gramine only environment variables reach it.

use std::{convert::Infallible, net::SocketAddr, time::Duration};

use anyhow::Context;
use pingpong_attest::{Identity, Platform, Policy, Role};
use pingpong_protocol::{FileLane, ParameterError, Parameters, Routing, SignUpError};
use pingpong_replication::SignUpTokens;

use crate::limits::{Asked, DEFAULT_MAX_CLIENTS, DEFAULT_MEMORY, Limits, parse_enclave_size};

/// A PingPong entry, backend or directory.
#[derive(clap::Parser, Clone, Debug)]
#[command(name = "pingpong-node", version, about)]
pub struct Settings {
    /// entry, backend or directory
    #[arg(long, env = "PINGPONG_ROLE")]
    pub(crate) role: Role,

    /// The cluster's id, as in the clients' profile
    #[arg(long, env = "PINGPONG_CLUSTER")]
    cluster: String,

    /// Where to serve gRPC, without TLS
    #[arg(long, env = "PINGPONG_LISTEN", default_value = "127.0.0.1:7000")]
    pub(crate) listen: SocketAddr,

    /// Where to serve /metrics, /healthz and /readyz
    #[arg(
        long,
        env = "PINGPONG_METRICS_LISTEN",
        default_value = "127.0.0.1:9090"
    )]
    pub(crate) metrics_listen: SocketAddr,

    /// The length of a round, from 10ms to 60s
    #[arg(long, env = "PINGPONG_ROUND", default_value = "1s", value_parser = humantime::parse_duration)]
    round: Duration,

    /// How long a message waits for its recipient, from 1m to 30d
    #[arg(long, env = "PINGPONG_RETENTION", default_value = "720h", value_parser = humantime::parse_duration)]
    retention: Duration,

    /// The size of a cell in the text lane: a multiple of 32, from 256 to 4096
    #[arg(long, env = "PINGPONG_CELL_BYTES", default_value_t = defaults().cell_bytes)]
    cell_bytes: u32,

    /// Places in a mailbox: a multiple of 64, up to 4096
    #[arg(long, env = "PINGPONG_FRIENDS", default_value_t = defaults().friends)]
    friends: u32,

    /// Writes per client and round, from 1 to 8
    #[arg(long, env = "PINGPONG_WRITES", default_value_t = defaults().writes)]
    writes: u32,

    /// Reads per client and round, from 1 to 8
    #[arg(long, env = "PINGPONG_READS", default_value_t = defaults().reads)]
    reads: u32,

    /// Cells in an account's ring: a multiple of 64, up to 16384
    #[arg(long, env = "PINGPONG_RING_CELLS", default_value_t = defaults().ring_cells)]
    ring_cells: u32,

    /// Whether the cluster has a lane for files
    #[arg(long, env = "PINGPONG_FILES", default_value_t = true, action = clap::ArgAction::Set)]
    files: bool,

    /// The size of a cell in the file lane: a multiple of 32, from 1024 to 16384
    #[arg(long, env = "PINGPONG_FILE_CELL_BYTES", default_value_t = FileLane::default().cell_bytes)]
    file_cell_bytes: u32,

    /// Cells in an account's ring in the file lane: a multiple of 64, up to 16384
    #[arg(long, env = "PINGPONG_FILE_RING_CELLS", default_value_t = FileLane::default().ring_cells)]
    file_ring_cells: u32,

    /// broadcast or padded. Padded weakens privacy; see docs/design/scaling.md
    #[arg(long, env = "PINGPONG_ROUTING", default_value_t = defaults().routing)]
    routing: Routing,

    /// An attestation policy, as JSON, that narrows which other nodes this one trusts
    #[arg(long, env = "PINGPONG_POLICY", default_value = "{}", value_parser = file_contents)]
    policy: String,

    /// The host:port of a backend or a directory, as layouts give it [default: the address that it listens on]
    #[arg(long, env = "PINGPONG_ADDRESS")]
    address: Option<String>,

    /// Tokens, separated by white space, of which an entry's clients must show one
    #[arg(long, env = "PINGPONG_SIGN_UP_TOKENS", hide_env_values = true, value_parser = file_contents)]
    sign_up_tokens: Option<String>,

    /// A backend's bytes for accounts, of which it admits as many as they hold; or a directory's for its cache
    #[arg(long, env = "PINGPONG_MEMORY", default_value_t = DEFAULT_MEMORY,
          value_parser = clap::value_parser!(u64).range(1 << 24..=1 << 40))]
    memory: u64,

    /// Whether an entry's clients take turns with a directory
    #[arg(long, env = "PINGPONG_DIRECTORY", default_value_t = false, action = clap::ArgAction::Set)]
    pub(crate) directory: bool,

    /// The most sessions that an entry takes
    #[arg(long, env = "PINGPONG_MAX_CLIENTS", default_value_t = DEFAULT_MAX_CLIENTS,
          value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    max_clients: u32,

    /// Fixed by the Gramine manifest, and so not the host's to choose
    #[arg(long, env = "ENCLAVE_SIZE", hide = true, value_parser = parse_enclave_size)]
    enclave_size: Option<u64>,

    /// Threads for the network, and for a large round's oblivious work
    #[arg(long, env = "PINGPONG_THREADS", default_value_t = 2,
          value_parser = clap::value_parser!(u8).range(1..=64))]
    pub(crate) threads: u8,

    /// The first layout, as JSON
    #[arg(long, env = "PINGPONG_LAYOUT")]
    pub(crate) layout: Option<String>,

    /// A proxy that a node dials in place of each other node, which it names as the authority
    #[arg(long, env = "PINGPONG_EGRESS")]
    pub(crate) egress: Option<SocketAddr>,

    /// The URL of the attestor, which has the collateral for an SGX quote
    #[arg(long, env = "PINGPONG_ATTESTOR")]
    pub(crate) attestor: Option<String>,

    #[command(flatten)]
    pub(crate) directory_copy: crate::directory::Settings,

    #[command(flatten)]
    pub(crate) gate: crate::gate::Settings,
}

impl Settings {
    pub(crate) fn address(&self) -> String {
        self.address
            .clone()
            .unwrap_or_else(|| self.listen.to_string())
    }

    /// Makes the node's key, and a quote that binds its parameters and its policy.
    pub(crate) fn identity(&self, platform: &dyn Platform, now: u64) -> anyhow::Result<Identity> {
        let policy = Policy::from_json(self.policy.as_bytes()).context("PINGPONG_POLICY")?;
        let parameters = self.parameters()?.encode();
        let identity = Identity::with_policy(platform, self.role, &parameters, &policy, now)?;
        Ok(identity.comparing(Parameters::shared_part))
    }

    pub(crate) fn sign_up_tokens(&self) -> Result<SignUpTokens, SignUpError> {
        (self.sign_up_tokens.as_deref()).map_or(Ok(SignUpTokens::default()), SignUpTokens::parse)
    }

    pub(crate) fn limits(&self) -> anyhow::Result<Limits> {
        let asked = Asked {
            memory: self.memory,
            max_clients: self.max_clients,
            threads: self.threads,
        };
        asked.within(self.role, &self.parameters()?, self.enclave_size)
    }

    pub(crate) fn parameters(&self) -> Result<Parameters, ParameterError> {
        let parameters = Parameters {
            cell_bytes: self.cell_bytes,
            friends: self.friends,
            writes: self.writes,
            reads: self.reads,
            ring_cells: self.ring_cells,
            files: self.files.then_some(FileLane {
                cell_bytes: self.file_cell_bytes,
                ring_cells: self.file_ring_cells,
            }),
            routing: self.routing,
            ..Parameters::new(&self.cluster).with_times(self.round, self.retention)
        };
        parameters.validate().map(|()| parameters)
    }
}

/// A value that comes from a file may start with its editor's byte order mark.
pub(crate) fn file_contents(value: &str) -> Result<String, Infallible> {
    Ok(value.trim_start_matches('\u{feff}').into())
}

fn defaults() -> Parameters {
    Parameters::new("")
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[test]
    fn a_byte_order_mark_is_no_part_of_the_first_sign_up_token_or_the_policy() {
        let settings = Settings::parse_from([
            "node",
            "--role=entry",
            "--cluster=chat",
            "--sign-up-tokens=\u{feff}0123456789abcdef",
            "--policy=\u{feff}{}",
        ]);
        assert_eq!(settings.sign_up_tokens.unwrap(), "0123456789abcdef");
        assert_eq!(settings.policy, "{}");
    }
}
