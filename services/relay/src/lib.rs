//! The relay, a guard and a member: sockets and a clock around `pingpong-relay-core`.
//!
//! [`run`] is a relay or a guard alone in a process. [`join`] is a member, whose [`Client`] posts to
//! the room and opens connections. Those are HTTP/2 `CONNECT` streams inside the member's session.

#![forbid(unsafe_code)]

pub mod control;
mod exit;
mod files;
mod guard;
mod link;
mod listener;
mod member;
mod metrics;
mod relay;
mod session;
mod settings;
pub mod socks;
mod tunnel;

use std::{future::pending, process::ExitCode};

pub use self::{
    files::read_file,
    guard::GuardServer,
    link::{Dialer, LinkError, Stream},
    member::{Client, ConnectError, Event, PostFailure, State, Tunnel, join},
    relay::RelayServer,
    settings::{ExitOptions, GuardOptions, RelayOptions, Role},
};

/// Serves in one role until SIGTERM or SIGINT, and logs to standard error.
pub fn run(role: Role) -> ExitCode {
    pingpong_serving::run(pending(), async |stop| {
        tokio::select! {
            () = stop => Ok(()),
            result = role.serve() => result,
        }
    })
}

/// For one state machine, and no other.
fn fresh_rng() -> rand::rngs::ChaCha20Rng {
    rand::SeedableRng::try_from_rng(&mut rand::rngs::SysRng).expect("the system gives random bytes")
}
