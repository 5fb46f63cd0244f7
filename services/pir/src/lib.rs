//! PIR mode's server: a disk, sockets and a clock around `pingpong-pir-core`.
//!
//! There is one **store**, which owns the database, and any number of **workers**, which hold clients'
//! sessions and answer their queries. A [`Server`] is one of each in one process. [`run`] is either
//! one alone, for a pod.

#![forbid(unsafe_code)]

mod disk;
mod link;
mod listener;
mod metrics;
mod replica;
mod server;
mod session;
mod settings;
mod store;
mod worker;

use std::process::ExitCode;

pub use self::{
    server::Server,
    settings::{DEFAULT_MAX_ACCOUNTS, DEFAULT_MAX_CLIENTS, Role, store_limits},
    worker::WorkerSettings,
};

/// Serves in one role until SIGTERM, SIGINT or `stop`, and logs to standard error.
pub fn run(role: Role, stop: impl Future<Output = ()>) -> ExitCode {
    pingpong_serving::run(stop, async |stop| {
        let server = role.start().await?;
        tracing::info!(address = %server.addresses()?[0], "listening");
        server.serve(stop).await
    })
}
