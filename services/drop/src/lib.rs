//! One side of a drop box: a disk, sockets and a clock around `pingpong-drop-core`.
//!
//! A [`Server`] is either side. [`Dev`] is both, with a sample page, and [`page`] has the widget's files.

#![forbid(unsafe_code)]

mod desks;
mod dev;
mod disk;
mod journal;
mod key_file;
mod leader;
mod listener;
mod metrics;
pub mod page;
mod routes;
mod server;
mod settings;
mod store;
mod workers;

use std::{
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use pingpong_drop_core::ServerKey;
use pingpong_serving::Stop;

pub use self::{dev::Dev, server::Server, settings::Settings, store::SWEEP_EVERY};

/// What the one who runs a side does.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Run one side of a drop box
    Serve(Box<Settings>),
    /// Make a server's key file, and print its public key
    Keygen {
        /// The new file
        file: PathBuf,
    },
    /// Print the public key of a server's key file
    PublicKey {
        /// The key file
        file: PathBuf,
    },
}

impl Command {
    /// A server runs until SIGTERM, SIGINT or `stop`, and logs to standard error.
    pub fn run(self, stop: impl Future<Output = ()>) -> ExitCode {
        let secret = match self {
            Self::Serve(settings) => {
                // All slow work has threads of its own. More for HTTP would only wake each other.
                let runtime = tokio::runtime::Builder::new_current_thread();
                return pingpong_serving::run_on(runtime, stop, |stop| serve(*settings, stop));
            }
            Self::Keygen { file } => key_file::create(&file),
            Self::PublicKey { file } => key_file::read(&file),
        };
        let print = |secret| Ok(writeln!(io::stdout(), "{}", ServerKey::of(&secret))?);
        let printed = secret.and_then(print);
        let reported = printed.map_err(|error| eprintln!("error: {error:#}"));
        reported.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
    }
}

/// Stopping at any moment is safe, so nothing is waited for.
async fn serve(settings: Settings, stop: Stop<'_>) -> anyhow::Result<()> {
    let server = Server::start(settings).await?;
    let [address, metrics] = server.addresses();
    tracing::info!(%address, %metrics, "listening");
    tokio::select! {
        error = server.serve() => Err(error),
        () = stop => Ok(()),
    }
}
