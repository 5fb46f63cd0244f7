//! `proxies`: the sessions of `round`, through a real gateway and real sidecars.
//!
//! Each client has a TLS connection of its own. The proxies and the nodes are timed over the same
//! rounds. Last, most clients leave at once, and the sessions of the others must go on.

use std::{fmt, path::PathBuf, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use pingpong_protocol::Parameters;
use serde::Serialize;
use tokio::time::{Instant, sleep, sleep_until};

use super::{SETTLING_ROUNDS, account, fill::Fill, load::Load, micros_each};
use crate::nodes::{mesh::Mesh, process::Process, servers::Server};

/// One client in so many stays when the others leave.
const BYSTANDER_EVERY: u32 = 6;
/// Open files that a process needs besides its clients' sockets.
const SPARE_FILES: u64 = 200;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The operator's loopback-mesh program. `make bench-proxies` builds it, and installs Envoy
    #[arg(long, value_name = "PROGRAM")]
    mesh: PathBuf,

    /// Sessions, each with its own account and connection
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(6..=25_000))]
    clients: u32,

    /// How long to measure, once all sessions are open
    #[arg(long, value_name = "N", default_value_t = 32, value_parser = clap::value_parser!(u32).range(1..=3600))]
    seconds: u32,

    /// Real cells to store before the first session opens
    #[arg(long, value_name = "N", default_value_t = 1_000_000, value_parser = clap::value_parser!(u32).range(0..=100_000_000))]
    cells: u32,

    /// Fill every ring first, as in a cluster that has run for ten minutes
    #[arg(long, conflicts_with = "cells")]
    full_lap: bool,

    /// Give every client the file lane too
    #[arg(long)]
    files: bool,

    /// The clients' round trips are spread evenly from zero to this, and so are their frames
    #[arg(long, value_name = "TIME", default_value = "100ms", value_parser = humantime::parse_duration)]
    round_trips: Duration,
}

/// Times in microseconds are CPU time, in the kernel too, per client and round.
#[derive(Serialize)]
pub(crate) struct Report {
    /// The three proxies together, over the two nodes together.
    cpu_vs_nodes: f64,
    gateway_us: f64,
    entry_sidecar_us: f64,
    backend_sidecar_us: f64,
    entry_us: f64,
    backend_us: f64,
    /// Frames whose reply had not come, or told of a failure, when the next frame was due.
    late_fraction: f64,
    gateway_bytes_per_client: u64,
    clients: u32,
    /// Clients whose sessions went on when all the others left at once.
    bystanders: usize,
    files: bool,
    full_lap: bool,
    round_trips_ms: u128,
    rounds: u32,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Report> {
    let mut parameters = Parameters::new("bench");
    parameters.files.take_if(|_| !args.files);
    allow_open_files(u64::from(args.clients) + SPARE_FILES)?;
    let mesh = Mesh::start(&args.mesh)?;
    // One thread, so that the load generator leaves a core to the servers.
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(measure(args, &mesh, Arc::new(parameters)))
}

fn allow_open_files(needed: u64) -> anyhow::Result<()> {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    ensure!(
        needed <= most,
        "these clients need {needed} open files, and `ulimit -Hn` is {most}; raise it, or lower --clients"
    );
    Ok(setrlimit(Resource::RLIMIT_NOFILE, most, most)?)
}

async fn measure(args: &Args, mesh: &Mesh, parameters: Arc<Parameters>) -> anyhow::Result<Report> {
    let round = parameters.round();
    let rounds = parameters.rounds_in(Duration::from_secs(args.seconds.into())) as u32;
    let cells = match args.full_lap {
        true => args.clients * parameters.ring_cells,
        false => args.cells,
    };
    let fill = Fill::new(&parameters, args.clients, cells);
    let backend = Server::backend_in(mesh, &parameters, fill.memory(&parameters)).await?;
    eprintln!("storing {cells} cells");
    fill.run(&backend, &parameters).await?;

    eprintln!("opening {} sessions", args.clients);
    let entry = Server::entry_in(mesh, &parameters, args.clients).await?;
    let gateway = mesh.proxies.gateway.process;
    let idle_bytes = gateway.resident_bytes()?;
    let connections = mesh.connections()?;
    let (mut staying, mut leaving) = (Load::new(round), Load::new(round));
    for (load, stays) in [(&mut staying, true), (&mut leaving, false)] {
        let clients = (0..args.clients)
            .filter(|client| (client % BYSTANDER_EVERY == 0) == stays)
            .map(|client| (client, round_trip(client, args.round_trips)));
        account::open_all(load, &connections, &parameters, clients).await?;
    }

    eprintln!("measuring {rounds} rounds");
    let processes = [
        gateway,
        mesh.proxies.entry.process,
        mesh.proxies.backend.process,
        entry.process(),
        backend.process(),
    ];
    let start = Instant::now() + SETTLING_ROUNDS * round;
    let spent = cpu_times(processes, start, start + rounds * round).await?;
    let gateway_bytes = gateway.resident_bytes()?.saturating_sub(idle_bytes);

    let left = leaving.finish().await?;
    sleep(SETTLING_ROUNDS * round).await;
    let stayed = (staying.finish().await).context("a client was cut off when others left")?;
    let bystanders = stayed.phases.len();
    let latencies = left.join(stayed).latencies(start, rounds);
    let [gateway, entry_sidecar, backend_sidecar, entry, backend] = spent;
    let each = |cpu| micros_each(cpu, latencies.sent);
    Ok(Report {
        cpu_vs_nodes: (gateway + entry_sidecar + backend_sidecar).div_duration_f64(entry + backend),
        gateway_us: each(gateway)?,
        entry_sidecar_us: each(entry_sidecar)?,
        backend_sidecar_us: each(backend_sidecar)?,
        entry_us: each(entry)?,
        backend_us: each(backend)?,
        late_fraction: latencies.late_fraction,
        gateway_bytes_per_client: gateway_bytes / u64::from(args.clients),
        clients: args.clients,
        bystanders,
        files: args.files,
        full_lap: args.full_lap,
        round_trips_ms: args.round_trips.as_millis(),
        rounds,
    })
}

/// Steps of the golden ratio spread any run of clients evenly, with neighbours far apart.
fn round_trip(client: u32, longest: Duration) -> Duration {
    let golden_ratio = (1.0 + 5f64.sqrt()) / 2.0;
    longest.mul_f64((f64::from(client) * golden_ratio).fract())
}

/// What each process spends between two moments.
async fn cpu_times<const N: usize>(
    processes: [Process; N],
    start: Instant,
    end: Instant,
) -> anyhow::Result<[Duration; N]> {
    let mut times = [Duration::ZERO; N];
    for moment in [start, end] {
        sleep_until(moment).await;
        for (time, process) in times.iter_mut().zip(processes) {
            *time = process.cpu_time()? - *time;
        }
    }
    Ok(times)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{} clients for {} rounds, with {:.2}% of replies late. CPU per client and round:",
            self.clients,
            self.rounds,
            100.0 * self.late_fraction
        )?;
        writeln!(
            f,
            "  proxies  gateway {:.1} µs, entry's sidecar {:.1} µs, backend's sidecar {:.1} µs",
            self.gateway_us, self.entry_sidecar_us, self.backend_sidecar_us
        )?;
        writeln!(
            f,
            "  nodes    entry {:.1} µs, backend {:.1} µs",
            self.entry_us, self.backend_us
        )?;
        write!(
            f,
            "the proxies take {:.2} times the CPU of the nodes",
            self.cpu_vs_nodes
        )
    }
}
