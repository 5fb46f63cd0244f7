//! How a store or a worker that runs alone is configured.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use anyhow::{Context, ensure};
use hex::FromHex;
use pingpong_pir_core::{PirParameters, StoreLimits};
use pingpong_protocol::{Parameters, parse_sign_up_tokens};

use crate::{Server, WorkerSettings};

/// At the default sizes every client of so many gets every row, which costs the server little.
pub const DEFAULT_MAX_ACCOUNTS: u32 = 500;
/// The most sessions that a worker takes, unless it is told otherwise.
pub const DEFAULT_MAX_CLIENTS: u32 = 2000;

/// One part of a PingPong cluster in PIR mode
#[derive(clap::Parser, Clone)]
#[command(name = "pingpong-pir", version)]
pub enum Role {
    /// Keep the accounts and their rows on disk, for the workers
    Store(Store),
    /// Hold clients' sessions, and answer their queries
    Worker(Worker),
}

#[derive(clap::Args, Clone)]
pub struct Store {
    #[command(flatten)]
    shared: Shared,

    /// Where the database is
    #[arg(long, env = "PINGPONG_DIR")]
    dir: PathBuf,

    /// Newcomers beyond this are refused
    #[arg(long, env = "PINGPONG_MAX_ACCOUNTS", default_value_t = DEFAULT_MAX_ACCOUNTS)]
    max_accounts: u32,
}

#[derive(clap::Args, Clone)]
pub struct Worker {
    #[command(flatten)]
    shared: Shared,

    /// The cluster's id, as in the clients' profile
    #[arg(long, env = "PINGPONG_CLUSTER")]
    cluster: String,

    /// The length of a round, from 10ms to 60s
    #[arg(long, env = "PINGPONG_ROUND", default_value = "2s", value_parser = humantime::parse_duration)]
    round: Duration,

    /// The most friends of an account: a multiple of 64, up to 4096
    #[arg(long, env = "PINGPONG_FRIENDS", default_value_t = defaults().friends)]
    friends: u32,

    /// Rows that a client writes each round, from 1 to 8
    #[arg(long, env = "PINGPONG_WRITES", default_value_t = defaults().writes)]
    writes: u32,

    /// Blocks that a client fetches each round, from 1 to 8
    #[arg(long, env = "PINGPONG_READS", default_value_t = defaults().reads)]
    reads: u32,

    /// Up to how many accounts every client gets every row [default: while that is cheaper]
    #[arg(long, env = "PINGPONG_BROADCAST_ACCOUNTS")]
    broadcast_accounts: Option<u32>,

    /// The X25519 secret whose public key is in the profile, in hex
    #[arg(long, env = "PINGPONG_SERVER_KEY", hide_env_values = true)]
    server_key: String,

    /// Tokens, separated by white space, of which clients must show one
    #[arg(long, env = "PINGPONG_SIGN_UP_TOKENS", hide_env_values = true)]
    sign_up_tokens: Option<String>,

    /// The most sessions that it takes
    #[arg(long, env = "PINGPONG_MAX_CLIENTS", default_value_t = DEFAULT_MAX_CLIENTS,
          value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    max_clients: u32,

    /// How many queries it answers at once
    #[arg(long, env = "PINGPONG_THREADS", default_value_t = 2,
          value_parser = clap::value_parser!(u8).range(1..=64))]
    threads: u8,

    /// The store's host:port
    #[arg(long, env = "PINGPONG_STORE")]
    store: String,

    /// A proxy to dial in place of the store, which is then named as the authority
    #[arg(long, env = "PINGPONG_EGRESS")]
    egress: Option<SocketAddr>,
}

#[derive(clap::Args, Clone)]
struct Shared {
    /// Where to serve gRPC, without TLS. Only workers may reach a store's
    #[arg(long, env = "PINGPONG_LISTEN", default_value = "127.0.0.1:7000")]
    listen: SocketAddr,

    /// Where to serve /metrics, /healthz, /readyz and /status
    #[arg(
        long,
        env = "PINGPONG_METRICS_LISTEN",
        default_value = "127.0.0.1:9090"
    )]
    metrics_listen: SocketAddr,

    /// How long messages wait after their sender has left, from 1m to 30d
    #[arg(long, env = "PINGPONG_RETENTION", default_value = "720h", value_parser = humantime::parse_duration)]
    retention: Duration,

    /// The size of a cell: a multiple of 32, from 256 to 4096
    #[arg(long, env = "PINGPONG_CELL_BYTES", default_value_t = defaults().cell_bytes)]
    cell_bytes: u32,

    /// Rows in an account's ring: a multiple of 64
    #[arg(long, env = "PINGPONG_RING_CELLS", default_value_t = defaults().ring_cells)]
    ring_cells: u32,
}

impl Role {
    pub(crate) async fn start(self) -> anyhow::Result<Server> {
        match self {
            Self::Store(it) => {
                let parameters = it.shared.parameters("store", defaults().round());
                let limits = store_limits(&parameters, it.max_accounts)?;
                let server = Server::bind(it.shared.listen, it.shared.metrics_listen).await?;
                server.with_store(&it.dir, limits)
            }
            Self::Worker(it) => {
                let settings = it.settings()?;
                let server = Server::bind(it.shared.listen, it.shared.metrics_listen).await?;
                server.with_worker(settings, &it.store, it.egress)
            }
        }
    }
}

impl Worker {
    fn settings(&self) -> anyhow::Result<WorkerSettings> {
        let mut parameters = self.shared.parameters(&self.cluster, self.round);
        let common = &mut parameters.common;
        (common.friends, common.writes, common.reads) = (self.friends, self.writes, self.reads);
        parameters.broadcast_accounts = self.broadcast_accounts;
        parameters.validate()?;
        let key = <[u8; 32]>::from_hex(without_mark(&self.server_key).trim());
        let tokens = (self.sign_up_tokens.as_deref().map(without_mark)).map(parse_sign_up_tokens);
        Ok(WorkerSettings {
            parameters,
            secret: key
                .ok()
                .context("PINGPONG_SERVER_KEY must be 64 hex digits")?
                .into(),
            sign_up_tokens: tokens.transpose().context("PINGPONG_SIGN_UP_TOKENS")?,
            max_clients: self.max_clients,
            threads: self.threads.into(),
        })
    }
}

impl Shared {
    fn parameters(&self, cluster: &str, round: Duration) -> PirParameters {
        let mut parameters = PirParameters::new(cluster);
        parameters.common = Parameters {
            cell_bytes: self.cell_bytes,
            ring_cells: self.ring_cells,
            ..parameters.common.with_times(round, self.retention)
        };
        parameters
    }
}

/// The limits of a store for so many accounts, if they and the parameters are valid.
pub fn store_limits(parameters: &PirParameters, max_accounts: u32) -> anyhow::Result<StoreLimits> {
    parameters.validate()?;
    let (most, common) = (parameters.max_accounts(), &parameters.common);
    ensure!(
        (1..=most).contains(&max_accounts),
        "the limit on accounts is {max_accounts}; with rings of {} cells it must be from 1 to {most}",
        common.ring_cells
    );
    Ok(StoreLimits {
        cell_bytes: common.cell_bytes,
        ring_cells: common.ring_cells,
        max_accounts,
        most_seats: most,
        retention_secs: common.retention_secs,
    })
}

/// A value that comes from a file may start with its editor's byte order mark.
fn without_mark(value: &str) -> &str {
    value.trim_start_matches('\u{feff}')
}

fn defaults() -> Parameters {
    PirParameters::new("").common
}
