//! `round`: an entry and a backend process under load, beside a gRPC echo of the same frames.
//!
//! The backend is filled first. Then real sessions open, each of which writes a real cell, notifies
//! its own mailbox and reads an earlier cell back in every round, and checks every reply. Last, the
//! same frames go to an echo server at the same moments of the round.

mod account;
pub(crate) mod echo;
mod fill;
mod load;
pub(crate) mod proxies;

use std::{fmt, sync::Arc, time::Duration};

use anyhow::ensure;
use pingpong_channel::Channel;
use pingpong_protocol::Parameters;
use serde::Serialize;
use tokio::time::{Instant, sleep_until};

use self::{
    echo::Writes,
    fill::Fill,
    load::{Load, Timings},
};
use crate::nodes::{connection::Connections, servers::Server};

/// Rounds between the last session's opening and the start of the measurement.
const SETTLING_ROUNDS: u32 = 3;
/// The echo has no merges to average over.
const MAX_ECHO_ROUNDS: u32 = 10;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Sessions, each with its own account
    #[arg(long, value_name = "N", default_value_t = 20_000, value_parser = clap::value_parser!(u32).range(1..=200_000))]
    clients: u32,

    /// How long to measure, once all sessions are open
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=3600))]
    seconds: u32,

    /// Real cells to store before the first session opens
    #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = clap::value_parser!(u32).range(0..=100_000_000))]
    cells: u32,

    /// Fill every ring first, which takes the memory that the accounts reserve. The largest merges
    /// then come once in 64 rounds, so measure a multiple of that
    #[arg(long, conflicts_with = "cells")]
    full_lap: bool,

    /// Give every client the file lane too
    #[arg(long)]
    files: bool,

    /// The length of a round
    #[arg(long, default_value = "1s", value_parser = humantime::parse_duration)]
    round: Duration,
}

/// Times in microseconds are CPU time, in the kernel too, per client and round.
#[derive(Serialize)]
pub(crate) struct Report {
    /// The entry and the backend together, over the echo server.
    cpu_vs_echo: f64,
    /// Frames whose reply had not come, or told of a failure, when the next frame was due.
    late_fraction: f64,
    /// From the moment that a frame was due to its reply, so with the wait for the entry's tick.
    p99_ms: f64,
    /// Both ways, with gRPC and HTTP/2 framing, without TLS and TCP.
    bytes_per_client_round: f64,
    p50_ms: f64,
    entry_us: f64,
    backend_us: f64,
    echo_us: f64,
    /// An echo that gathers its frames into few writes, as an entry does and plain tonic does not.
    gathering_echo_us: f64,
    cpu_vs_gathering_echo: f64,
    clients: u32,
    files: bool,
    full_lap: bool,
    rounds: u32,
    /// Ticks that found the entry's last round still running.
    rounds_overrun: u64,
    /// Rounds in which the backend's tables became fewer, so in which a merge ended.
    merges: u32,
    /// Rounds that had to wait for a table to be rebuilt.
    urgent_rebuilds: u64,
    cells_before: u64,
    cells_after: u64,
    entry_bytes_per_client: u64,
    /// The least setting that admits the accounts, which is what the backend gets.
    backend_memory_bytes: u64,
    backend_peak_resident_bytes: u64,
    /// The slowest reply to the frames of each round.
    slowest_ms: Vec<u32>,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Report> {
    let defaults = Parameters::new("bench");
    let retention = Duration::from_secs(defaults.retention_secs.into());
    let mut parameters = defaults.with_times(args.round, retention);
    parameters.files.take_if(|_| !args.files);
    parameters.validate()?;
    // One thread, so that the load generator leaves a core to the servers.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(measure(args, Arc::new(parameters)))
}

async fn measure(args: &Args, parameters: Arc<Parameters>) -> anyhow::Result<Report> {
    let round = parameters.round();
    let rounds = parameters.rounds_in(Duration::from_secs(args.seconds.into())) as u32;

    let cells = match args.full_lap {
        true => args.clients * parameters.ring_cells,
        false => args.cells,
    };
    let fill = Fill::new(&parameters, args.clients, cells);
    let backend_memory_bytes = fill.memory(&parameters);
    let backend = Server::backend(&parameters, backend_memory_bytes).await?;
    eprintln!("storing {cells} cells");
    fill.run(&backend, &parameters).await?;
    eprintln!("opening {} sessions", args.clients);
    let entry = Server::entry(&parameters, &backend, args.clients).await?;
    let idle_bytes = entry.resident_bytes()?;
    let connections = Connections::open(entry.address, args.clients).await?;
    let mut load = Load::new(round);
    let clients = (0..args.clients).map(|client| (client, Duration::ZERO));
    account::open_all(&mut load, &connections, &parameters, clients).await?;

    eprintln!("measuring {rounds} rounds");
    let start = Instant::now() + SETTLING_ROUNDS * round;
    let mut readings = Vec::new();
    for elapsed in 0..=rounds {
        sleep_until(start + elapsed * round).await;
        readings.push(Reading::take(&entry, &backend, &connections).await?);
    }
    let (first, last) = (&readings[0], &readings[rounds as usize]);
    let entry_bytes = entry.resident_bytes()?.saturating_sub(idle_bytes);
    let backend_peak_resident_bytes = backend.peak_resident_bytes()?;
    let timings = load.finish().await?;
    ensure!(
        last.cells >= u64::from(cells),
        "the backend has dropped cells, so there is nothing to measure"
    );
    drop((connections, entry, backend));

    eprintln!("measuring the echo");
    let echo_rounds = rounds.min(MAX_ECHO_ROUNDS);
    let echo_us = time_echo(&parameters, &timings, echo_rounds, Writes::Plain).await?;
    let gathering_echo_us = time_echo(&parameters, &timings, echo_rounds, Writes::Gathered).await?;
    let latencies = timings.latencies(start, rounds);
    let entry_us = micros_each(last.entry_cpu - first.entry_cpu, latencies.sent)?;
    let backend_us = micros_each(last.backend_cpu - first.backend_cpu, latencies.sent)?;
    let merged = |pair: &&[Reading]| pair[1].tables < pair[0].tables;
    Ok(Report {
        cpu_vs_echo: (entry_us + backend_us) / echo_us,
        late_fraction: latencies.late_fraction,
        p99_ms: latencies.p99.as_secs_f64() * 1e3,
        bytes_per_client_round: (last.bytes - first.bytes) as f64 / latencies.sent as f64,
        p50_ms: latencies.p50.as_secs_f64() * 1e3,
        entry_us,
        backend_us,
        echo_us,
        gathering_echo_us,
        cpu_vs_gathering_echo: (entry_us + backend_us) / gathering_echo_us,
        clients: args.clients,
        files: args.files,
        full_lap: args.full_lap,
        rounds,
        rounds_overrun: last.rounds_overrun - first.rounds_overrun,
        merges: readings.windows(2).filter(merged).count() as u32,
        urgent_rebuilds: last.urgent_rebuilds - first.urgent_rebuilds,
        cells_before: first.cells,
        cells_after: last.cells,
        entry_bytes_per_client: entry_bytes / u64::from(args.clients),
        backend_memory_bytes,
        backend_peak_resident_bytes,
        slowest_ms: latencies.slowest_ms,
    })
}

/// The counters at one moment.
struct Reading {
    entry_cpu: Duration,
    backend_cpu: Duration,
    bytes: u64,
    rounds_overrun: u64,
    urgent_rebuilds: u64,
    tables: u64,
    cells: u64,
}

impl Reading {
    async fn take(
        entry: &Server,
        backend: &Server,
        connections: &Connections,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            entry_cpu: entry.cpu_time()?,
            backend_cpu: backend.cpu_time()?,
            bytes: connections.bytes(),
            rounds_overrun: entry.metric("rounds_late_total").await?,
            urgent_rebuilds: backend.metric("store_urgent_rebuilds_total").await?,
            tables: backend.metric("store_tables").await?,
            cells: backend.metric("store_cells").await?,
        })
    }
}

/// For each frame that was sent, which under overload is not every frame that was due.
fn micros_each(cpu: Duration, frames: usize) -> anyhow::Result<f64> {
    ensure!(
        frames > 0,
        "the servers were too far behind to take any frame"
    );
    Ok(cpu.as_secs_f64() * 1e6 / frames as f64)
}

/// The CPU microseconds that an echo server takes for a frame, when they are sent as in `like`.
async fn time_echo(
    parameters: &Parameters,
    like: &Timings,
    rounds: u32,
    writes: Writes,
) -> anyhow::Result<f64> {
    let round = parameters.round();
    let server = Server::echo(&format!("{writes:?}")).await?;
    let connections = Connections::open(server.address, like.phases.len() as u32).await?;
    let frame_bytes = Channel::sealed_len(parameters.lanes().request_bytes(0));
    let mut load = Load::new(round);
    for (&phase, client) in like.phases.iter().zip(0..) {
        let stream = connections.session(client).await?;
        load.add(stream, echo::Caller(frame_bytes), phase);
    }
    let start = Instant::now() + SETTLING_ROUNDS * round;
    sleep_until(start).await;
    let before = server.cpu_time()?;
    sleep_until(start + rounds * round).await;
    let spent = server.cpu_time()? - before;
    micros_each(spent, load.finish().await?.latencies(start, rounds).sent)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{} clients for {} rounds, from {} to {} cells, through {} merges:",
            self.clients, self.rounds, self.cells_before, self.cells_after, self.merges
        )?;
        writeln!(
            f,
            "  CPU      entry {:.1} µs, backend {:.1} µs, echo {:.1} µs per client and round",
            self.entry_us, self.backend_us, self.echo_us
        )?;
        writeln!(
            f,
            "  replies  median {:.0} ms, 99th percentile {:.0} ms, {:.2}% late",
            self.p50_ms,
            self.p99_ms,
            100.0 * self.late_fraction
        )?;
        writeln!(
            f,
            "  traffic  {:.0} bytes per client and round",
            self.bytes_per_client_round
        )?;
        write!(
            f,
            "{:.1} times the CPU of a gRPC echo, and {:.1} times that of one that gathers its writes",
            self.cpu_vs_echo, self.cpu_vs_gathering_echo
        )
    }
}
