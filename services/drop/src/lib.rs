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

use anyhow::Context;
use pingpong_drop_core::ServerKey;
use tokio::signal::unix::{SignalKind, signal};

pub use self::{dev::Dev, server::Server, settings::Settings};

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
                let logs = tracing_subscriber::fmt().json().flatten_event(true);
                logs.with_writer(io::stderr).init();
                return exit(serve(*settings, stop), |error| tracing::error!("{error}"));
            }
            Self::Keygen { file } => key_file::create(&file),
            Self::PublicKey { file } => key_file::read(&file),
        };
        let print = |secret| Ok(writeln!(io::stdout(), "{}", ServerKey::of(&secret))?);
        exit(secret.and_then(print), |error| eprintln!("error: {error}"))
    }
}

fn exit(result: anyhow::Result<()>, report: fn(String)) -> ExitCode {
    let reported = result.map_err(|error| report(format!("{error:#}")));
    reported.map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn serve(settings: Settings, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Runtime::new().context("cannot start the runtime")?;
    let result = runtime.block_on(async {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let server = Server::start(settings).await?;
        let [address, metrics] = server.addresses();
        tracing::info!(%address, %metrics, "listening");
        tokio::select! {
            error = server.serve() => return Err(error),
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            () = stop => {}
        }
        Ok(())
    });
    // Stopping at any moment is safe, so nothing is waited for.
    runtime.shutdown_background();
    result
}
