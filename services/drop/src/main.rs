//! `pingpong-drop`: one side of a drop box.

use std::process::ExitCode;

use clap::Parser;

/// Every write passes over the whole table, which is a fifth faster on huge pages.
#[global_allocator]
static ALLOCATOR: pingpong_oblivious::HugePages = pingpong_oblivious::HugePages;

/// One side of a PingPong drop box
#[derive(Parser)]
#[command(name = "pingpong-drop", version)]
struct Cli {
    #[command(subcommand)]
    command: pingpong_drop::Command,
}

fn main() -> ExitCode {
    Cli::parse().command.run(std::future::pending())
}
