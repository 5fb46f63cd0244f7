//! `capacity`: how many accounts a real backend process holds, and whether it keeps all their cells.
//!
//! Accounts open until one is refused. All of them fill their rings with real cells. Half then stay
//! away while the others go on for three laps, and last every position of every ring is read.

use std::{fmt, time::Instant};

use anyhow::ensure;
use pingpong_protocol::{MailboxId, Parameters};
use serde::Serialize;

use crate::{
    nodes::{link::Link, mailbox, servers::Server},
    progress::Progress,
};

const LAPS: u32 = 3;
const OPENED_AT_ONCE: u32 = 50;
/// How far the process may grow beyond its setting.
const TOLERANCE: f64 = 1.15;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The backend's memory setting
    #[arg(long, value_name = "MIB", default_value_t = 1024, value_parser = clap::value_parser!(u32).range(16..=1 << 16))]
    memory_mib: u32,

    /// Run the cluster without its file lane
    #[arg(long)]
    no_files: bool,
}

#[derive(Serialize)]
pub(crate) struct Report {
    /// Those admitted before the first refusal.
    accounts: usize,
    /// The positions of all rings, in all lanes.
    cells: u64,
    /// Those that held the last cell written to them.
    read_back: u64,
    peak_resident_bytes: u64,
    /// Before the first account.
    idle_resident_bytes: u64,
    memory_bytes: u64,
    files: bool,
    absent_accounts: usize,
    /// Of the text ring, after the one that filled it.
    laps: u32,
    /// Rounds that had to wait for a table to be rebuilt.
    urgent_rebuilds: u64,
    seconds: f64,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Report> {
    let mut parameters = Parameters::new("bench");
    parameters.files.take_if(|_| args.no_files);
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    runtime.block_on(measure(&parameters, u64::from(args.memory_mib) << 20))
}

async fn measure(parameters: &Parameters, memory_bytes: u64) -> anyhow::Result<Report> {
    let (started, lanes) = (Instant::now(), parameters.lanes());
    let backend = Server::backend(parameters, memory_bytes).await?;
    let idle_resident_bytes = backend.resident_bytes()?;
    let mut link = Link::dial(&backend, parameters).await?;
    let accounts = admit_all(&mut link, parameters).await?;
    ensure!(
        backend.metric("mailboxes").await? == accounts.len() as u64,
        "the backend counts other accounts than it has shown"
    );

    let (present, absent) = accounts.split_at(accounts.len() / 2);
    let (lap, end) = (parameters.ring_cells, (1 + LAPS) * parameters.ring_cells);
    let mut progress = Progress::new("rounds", end.into())?;
    for position in 0..end {
        let writers = lanes.map(|_, _| if position < lap { &accounts } else { present });
        link.write(writers, position).await?;
        link.notify(writers).await?;
        backend.finish_merges().await?;
        progress.set((position + 1).into(), position.into());
    }
    drop(progress);

    let (mut cells, mut read_back) = (0, 0);
    for (lane, sizes) in lanes.iter() {
        for age in 1..=sizes.ring_cells {
            let recent = present.iter().map(|&id| (id, end - age));
            let old = absent.iter().map(|&id| (id, lap - age));
            read_back += link.read_back(lane, recent.chain(old)).await?;
            cells += accounts.len() as u64;
        }
    }
    Ok(Report {
        accounts: accounts.len(),
        cells,
        read_back,
        peak_resident_bytes: backend.peak_resident_bytes()?,
        idle_resident_bytes,
        memory_bytes,
        files: parameters.files.is_some(),
        absent_accounts: absent.len(),
        laps: LAPS,
        urgent_rebuilds: backend.metric("store_urgent_rebuilds_total").await?,
        seconds: started.elapsed().as_secs_f64(),
    })
}

async fn admit_all(link: &mut Link, parameters: &Parameters) -> anyhow::Result<Vec<MailboxId>> {
    let mut accounts = Vec::new();
    loop {
        let first = accounts.len() as u32;
        let next: Vec<_> = (first..first + OPENED_AT_ONCE).map(mailbox).collect();
        let admitted = link.open(parameters.lanes().map(|_, _| &next[..])).await?;
        accounts.extend(&admitted);
        if admitted.len() < next.len() {
            return Ok(accounts);
        }
    }
}

impl Report {
    pub(crate) fn check(&self) -> anyhow::Result<()> {
        let lost = self.cells - self.read_back;
        ensure!(lost == 0, "{lost} cells were lost or damaged");
        // The program itself would outweigh the tolerance of a very small setting.
        let grown = self.peak_resident_bytes - self.idle_resident_bytes;
        ensure!(
            grown as f64 <= TOLERANCE * self.memory_bytes as f64,
            "the backend grew by {grown} bytes, with a setting of {}",
            self.memory_bytes
        );
        Ok(())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} MiB hold {} accounts {} files: {} of {} cells read back, \
             at most {} MiB resident, {} urgent rebuilds",
            self.memory_bytes >> 20,
            self.accounts,
            if self.files { "with" } else { "without" },
            self.read_back,
            self.cells,
            self.peak_resident_bytes >> 20,
            self.urgent_rebuilds,
        )
    }
}
