//! `pingpong-pir`: the store or a worker of a cluster in PIR mode.

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    pingpong_pir::run(pingpong_pir::Role::parse(), std::future::pending())
}
