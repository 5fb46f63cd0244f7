//! `serve`: a whole cluster in PIR mode, in one process.

mod directory;

use std::{fs, io, net::SocketAddr, path::PathBuf, thread, time::Duration};

use anyhow::{Context, ensure};
use pingpong_client::{Profile, text};
use pingpong_pir::{
    DEFAULT_MAX_ACCOUNTS, DEFAULT_MAX_CLIENTS, Server, WorkerSettings, store_limits,
};
use pingpong_protocol::parse_sign_up_tokens;

pub(crate) use self::directory::Identity;
use self::directory::{PROFILE, TOKENS, publish};
use crate::{parameters::StorageOptions, signals::stop_requested, terminal::note};

#[derive(clap::Args)]
pub(crate) struct Serve {
    /// Where the server keeps its key, its database, the sign-up tokens and profile.json
    #[arg(long, value_name = "DIR")]
    dir: PathBuf,

    /// The IP address and port to take clients on, such as 0.0.0.0:7400
    #[arg(long, value_name = "ADDRESS")]
    listen: SocketAddr,

    /// Where clients reach it, such as http://chat.example.org:7400. May be given several times
    /// [default: the address that it listens on]
    #[arg(long, value_name = "URL")]
    address: Vec<String>,

    /// Where to serve /metrics, /healthz and /readyz [default: a free port on 127.0.0.1]
    #[arg(
        long,
        value_name = "ADDRESS",
        default_value = "127.0.0.1:0",
        hide_default_value = true
    )]
    metrics_listen: SocketAddr,

    /// Let anybody in who has the profile, with no sign-up token
    #[arg(long)]
    open: bool,

    /// Newcomers beyond this are refused. `pingpong plan --mode pir` says what more would take
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_ACCOUNTS)]
    max_accounts: u32,

    /// The length of a round
    #[arg(long, default_value = "2s", value_parser = humantime::parse_duration)]
    round: Duration,

    /// Rows that a client writes each round
    #[arg(long, value_name = "N", default_value_t = 1)]
    writes: u32,

    /// Blocks that a client fetches each round, once rows are not broadcast
    #[arg(long, value_name = "N", default_value_t = 1)]
    reads: u32,

    #[command(flatten)]
    storage: StorageOptions,
}

impl Serve {
    pub(crate) fn run(self) -> anyhow::Result<()> {
        let runtime = tokio::runtime::Runtime::new()?;
        let result = runtime.block_on(self.serve());
        runtime.shutdown_background();
        result
    }

    async fn serve(self) -> anyhow::Result<()> {
        // All that can be refused is, before anything is written.
        let mut parameters = (self.storage).for_pir("serve", self.round, [self.writes, self.reads]);
        let limits = store_limits(&parameters, self.max_accounts)?;
        let server = Server::bind(self.listen, self.metrics_listen).await?;
        let [listen, metrics] = server.addresses()?;
        let addresses = self.addresses(listen)?;
        Profile::for_pir(&parameters, addresses.clone(), [0; 32]).validate()?;

        let identity = Identity::open(&self.dir)?;
        parameters.common.cluster = identity.cluster();
        let profile = Profile::for_pir(&parameters, addresses, identity.public_key());
        let settings = WorkerSettings {
            parameters,
            secret: identity.secret(),
            sign_up_tokens: (!self.open).then(|| self.tokens()).transpose()?,
            // Visitors, and sessions that have been replaced and do not know it yet, count too.
            max_clients: DEFAULT_MAX_CLIENTS.max(2 * self.max_accounts),
            threads: thread::available_parallelism()?.get(),
        };
        let server = server.with_both_roles(&self.dir, limits, settings).await?;
        self.hand_out(&profile, metrics)?;
        tracing_subscriber::fmt()
            .with_target(false)
            .with_writer(io::stderr)
            .init();
        server.serve(stop_requested()).await
    }

    fn addresses(&self, listen: SocketAddr) -> anyhow::Result<Vec<String>> {
        if self.address.is_empty() {
            ensure!(
                !listen.ip().is_unspecified(),
                "no client can connect to {listen}; say where they reach this machine, as in \
                 --address http://chat.example.org:{}",
                listen.port()
            );
            return Ok(vec![format!("http://{listen}")]);
        }
        let check = |url: &str| {
            ensure!(
                url.starts_with("http://") || url.starts_with("https://"),
                "--address {url:?} is not of the form http://HOST:{}",
                listen.port()
            );
            if url.starts_with("https://") {
                note(format_args!(
                    "note: {url} works only through a proxy of yours that speaks TLS. This server speaks http://"
                ));
            }
            Ok(url.into())
        };
        self.address.iter().map(|url| check(url.trim())).collect()
    }

    /// The first start makes one.
    fn tokens(&self) -> anyhow::Result<Vec<[u8; 32]>> {
        let path = self.dir.join(TOKENS);
        let read = || {
            if !path.try_exists()? {
                publish(&path, &format!("{:032x}\n", rand::random::<u128>()))?;
            }
            anyhow::Ok(parse_sign_up_tokens(&text::decode(&fs::read(&path)?)?)?)
        };
        read().with_context(|| path.display().to_string())
    }

    fn hand_out(&self, profile: &Profile, metrics: SocketAddr) -> anyhow::Result<()> {
        let path = self.dir.join(PROFILE);
        let before = fs::read(&path)
            .ok()
            .and_then(|json| Profile::from_json(&json).ok());
        publish(&path, &(serde_json::to_string_pretty(profile)? + "\n"))?;
        if before.is_some_and(|before| before != *profile) {
            note(
                "The profile has changed. Everybody needs the new one, for `pingpong init --update --profile FILE`.",
            );
        }
        let (token, flag) = match self.open {
            true => (String::new(), ""),
            false => (
                format!(" and the token in {}", self.dir.join(TOKENS).display()),
                " --sign-up-token TOKEN",
            ),
        };
        note(format_args!(
            "Ready at {}, for up to {} accounts. Metrics are at http://{metrics}/metrics.\n\
             Give each person {}{token}.\n\
             They join with: pingpong init --profile {PROFILE}{flag}",
            profile.addresses.join(" and "),
            self.max_accounts,
            path.display(),
        ));
        Ok(())
    }
}
