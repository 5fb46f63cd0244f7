//! `pingpong-bench`: measurements. The result is the last line of standard output.

mod cpu_time;
mod dialing;
mod hold;
mod pir;
mod progress;
mod relay;
mod replay;
mod search;
mod trace;

// They read their servers' clocks and sizes as only Linux tells them.
#[cfg(target_os = "linux")]
mod capacity;
#[cfg(target_os = "linux")]
mod drop;
#[cfg(target_os = "linux")]
mod nodes;
#[cfg(target_os = "linux")]
mod pir_load;
#[cfg(target_os = "linux")]
mod round;

// The peers that `sort`, `store` and `directory` run beside are oblivious only on x86-64.
#[cfg(target_arch = "x86_64")]
mod directory;
mod directory_service;
#[cfg(target_arch = "x86_64")]
mod peers;
#[cfg(target_arch = "x86_64")]
mod scale;
#[cfg(target_arch = "x86_64")]
mod sort;
#[cfg(target_arch = "x86_64")]
mod store;

use std::{fmt::Display, process::ExitCode};

use clap::Parser;
use serde::Serialize;

/// A client sends this far into a round, which it counts from its welcome.
const SEND_PHASE: f64 = 0.65;

/// As in a node.
#[global_allocator]
static ALLOCATOR: pingpong_oblivious::HugePages = pingpong_oblivious::HugePages;

/// Benchmarks and trace replay for PingPong
#[derive(Parser)]
#[command(version)]
struct Cli {
    /// Print the result as one line of JSON
    #[arg(long, global = true)]
    json: bool,

    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Time the oblivious sort beside rostl-sort and djbsort
    #[cfg(target_arch = "x86_64")]
    Sort(sort::Args),
    /// Time the message store beside rostl's oblivious map
    #[cfg(target_arch = "x86_64")]
    Store(store::Args),
    /// Time the directory's map beside rostl's, and beside a linear scan
    #[cfg(target_arch = "x86_64")]
    Directory(directory::Args),
    /// Time a directory's requests, and the filling of a new copy
    DirectoryService(directory_service::Args),
    /// Time an entry and a backend under load, beside a gRPC echo
    #[cfg(target_os = "linux")]
    Round(round::Args),
    /// Time the gateway and the sidecars, beside the nodes behind them
    #[cfg(target_os = "linux")]
    Proxies(round::proxies::Args),
    /// Fill a backend with accounts and cells, read them all back, and watch its memory
    #[cfg(target_os = "linux")]
    Capacity(capacity::Args),
    /// Time a PIR answer beside plain SealPIR on the fhe crate
    Pir(pir::Args),
    /// Run `pingpong serve` with real clients, and time their replies and their texts
    #[cfg(target_os = "linux")]
    PirLoad(pir_load::Args),
    /// Time a round trip, a download and a departure in a relay's crowd, beside the network alone
    Relay(relay::Args),
    /// Time a write to two drop servers beside AES-CTR over the same bytes
    #[cfg(target_os = "linux")]
    Drop(drop::Args),
    /// Compare a trace's measured delays with a model of dialing
    Dialing(dialing::Args),
    /// Play a message trace through real clients, entries and backends, with no sockets
    Replay(replay::Args),
    /// Measure a backend's work and memory with more shards, copies and entries
    #[cfg(target_arch = "x86_64")]
    Scale(scale::Args),
    /// Time `pingpong search` on a large home, beside printing all of it
    Search(search::Args),
    /// Hold many idle sessions open against a running cluster
    Hold(hold::Args),
    /// One node of `round`, `proxies` or `capacity`
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    Node(Box<pingpong_node::Settings>),
    /// One server of `drop`
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    DropNode(Box<pingpong_drop::Settings>),
    /// The echo server of `round`
    #[cfg(target_os = "linux")]
    #[command(hide = true)]
    Echo {
        address: std::net::SocketAddr,
        writes: round::echo::Writes,
    },
}

fn main() -> ExitCode {
    run(&Cli::parse()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(cli: &Cli) -> anyhow::Result<ExitCode> {
    match &cli.command {
        #[cfg(target_arch = "x86_64")]
        Command::Sort(args) => cli.print(&sort::run(args)?)?,
        #[cfg(target_arch = "x86_64")]
        Command::Store(args) => cli.print(&store::run(args)?)?,
        #[cfg(target_arch = "x86_64")]
        Command::Directory(args) => cli.print(&directory::run(args)?)?,
        Command::DirectoryService(args) => cli.print(&directory_service::run(args)?)?,
        #[cfg(target_os = "linux")]
        Command::Round(args) => cli.print(&round::run(args)?)?,
        #[cfg(target_os = "linux")]
        Command::Proxies(args) => cli.print(&round::proxies::run(args)?)?,
        #[cfg(target_os = "linux")]
        Command::Node(settings) => {
            let settings = settings.as_ref().clone();
            return Ok(pingpong_node::run(settings, nodes::servers::orphaned()));
        }
        #[cfg(target_os = "linux")]
        Command::Echo { address, writes } => round::echo::serve(*address, *writes)?,
        #[cfg(target_os = "linux")]
        Command::Capacity(args) => {
            let report = capacity::run(args)?;
            cli.print(&report)?;
            report.check()?;
        }
        Command::Pir(args) => cli.print(&pir::run(args)?)?,
        #[cfg(target_os = "linux")]
        Command::PirLoad(args) => cli.print(&pir_load::run(args)?)?,
        Command::Relay(args) => cli.print(&relay::run(args)?)?,
        #[cfg(target_os = "linux")]
        Command::Drop(args) => cli.print(&drop::run(args)?)?,
        #[cfg(target_os = "linux")]
        Command::DropNode(settings) => {
            let serve = pingpong_drop::Command::Serve(settings.clone());
            return Ok(serve.run(nodes::servers::orphaned()));
        }
        Command::Dialing(args) => cli.print(&dialing::run(args)?)?,
        Command::Replay(args) if args.busiest_hour => {
            cli.print(&replay::hour::run(&args.read()?.busiest_hour(), args.seed)?)?;
        }
        Command::Replay(args) => {
            let report = replay::run(args)?;
            cli.print(&report)?;
            anyhow::ensure!(
                report.is_perfect,
                "not every message arrived once and in order"
            );
        }
        #[cfg(target_arch = "x86_64")]
        Command::Scale(args) => cli.print(&scale::run(args)?)?,
        Command::Search(args) => cli.print(&search::run(args)?)?,
        Command::Hold(args) => cli.print(&hold::run(args)?)?,
    }
    Ok(ExitCode::SUCCESS)
}

impl Cli {
    fn print(&self, report: &(impl Serialize + Display)) -> anyhow::Result<()> {
        match self.json {
            true => println!("{}", serde_json::to_string(report)?),
            false => println!("{report}"),
        }
        Ok(())
    }
}
