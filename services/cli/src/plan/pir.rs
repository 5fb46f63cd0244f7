//! `plan --mode pir`.

use std::{fmt, time::Duration};

use anyhow::ensure;
use pingpong_client_core::file_bytes_per_cell;
use pingpong_pir_core::PirParameters;
use serde::Serialize;

use crate::{parameters::StorageOptions, traffic::per_day};

const ROUND_SECONDS: [u64; 7] = [2, 5, 10, 15, 20, 30, 60];
/// The cores of one worker, and how busy they may be. Replies queue behind each other beyond that.
const CORES: f64 = 2.0;
const LOAD: f64 = 0.6;

/// A server's milliseconds of CPU time, fitted to the measurements in the design docs.
const PER_REQUEST: f64 = 1.1;
const PER_KILOBYTE: f64 = 0.002;
const PER_BLOCK: f64 = 0.006;
const PER_ROOT_OF_BLOCKS: f64 = 0.36;

/// A row, its place in the log of changes, and its share of a block, by the bytes of its cell.
const ROW_OVERHEAD_BYTES: u64 = 64;
const BLOCK_GROWTH: u64 = 4;
/// A session's buffers, and its lattice keys.
const SESSION_BYTES: [u64; 2] = [256 << 10, 2048 << 10];
/// The database's pages are about half full.
const DISK_GROWTH: u64 = 2;

#[derive(Serialize)]
pub(super) struct Report {
    mode: &'static str,
    clients: u64,
    accounts: u64,
    /// `broadcast` or `lattice`.
    retrieval: &'static str,
    broadcast_accounts: u32,
    round_ms: u32,
    ring_cells: u32,
    /// Busy, over all workers.
    cores: f64,
    /// Of two cores each.
    workers: u64,
    worker_memory_bytes: u64,
    accounts_per_gib: u64,
    disk_bytes: u64,
    /// For one client.
    bytes_per_day: u64,
    /// The servers' traffic, both ways together.
    mbit_per_second: f64,
    file_bytes_per_hour: u64,
}

impl Report {
    pub(super) fn new(
        storage: &StorageOptions,
        round: Option<Duration>,
        clients: u64,
        accounts: u64,
    ) -> anyhow::Result<Self> {
        let rounds = round.map_or(ROUND_SECONDS.map(Duration::from_secs).into(), |it| vec![it]);
        let mut reports = Vec::new();
        for round in rounds {
            let parameters = storage.for_pir("plan", round, [1, 1]);
            parameters.validate()?;
            let most = parameters.max_accounts();
            ensure!(
                accounts <= most.into(),
                "PIR mode holds at most {most} accounts with rings of {} cells; enclave mode holds more",
                parameters.ring_cells()
            );
            reports.push(Self::at(&parameters, clients, accounts));
        }
        let first_to_fit = reports.iter().position(|it| it.workers == 1);
        Ok(reports.swap_remove(first_to_fit.unwrap_or(reports.len() - 1)))
    }

    fn at(parameters: &PirParameters, clients: u64, accounts: u64) -> Self {
        let (common, seats) = (&parameters.common, accounts as u32);
        let is_lattice = seats > parameters.broadcast_limit();
        let bytes_per_day = parameters.bytes_per_day(seats, clients as u32);
        let rounds_per_day = 86_400_000.0 / f64::from(common.round_ms);

        let blocks = parameters.blocks(seats) as f64 * f64::from(u8::from(is_lattice));
        let milliseconds = PER_REQUEST
            + PER_KILOBYTE * bytes_per_day as f64 / rounds_per_day / 1000.0
            + PER_BLOCK * blocks
            + PER_ROOT_OF_BLOCKS * blocks.sqrt();
        let cores = clients as f64 * milliseconds / f64::from(common.round_ms);
        let workers = (cores / (CORES * LOAD)).ceil() as u64;

        let (ring, row) = (u64::from(common.ring_cells), parameters.row_bytes() as u64);
        let in_block = u64::from(is_lattice) * BLOCK_GROWTH * u64::from(common.cell_bytes);
        let per_account = ring * (row + ROW_OVERHEAD_BYTES + in_block);
        let sessions = clients.div_ceil(workers) * SESSION_BYTES[usize::from(is_lattice)];
        let memory = accounts * per_account + sessions;
        Self {
            mode: "pir",
            clients,
            accounts,
            retrieval: if is_lattice { "lattice" } else { "broadcast" },
            broadcast_accounts: parameters.broadcast_limit(),
            round_ms: common.round_ms,
            ring_cells: common.ring_cells,
            cores: (cores * 100.0).ceil() / 100.0,
            workers,
            worker_memory_bytes: memory,
            accounts_per_gib: ((accounts << 30) / memory).min(parameters.max_accounts().into()),
            disk_bytes: accounts * ring * row * DISK_GROWTH,
            bytes_per_day,
            mbit_per_second: ((clients * bytes_per_day * 8) as f64 / 8640e6).ceil() / 10.0,
            file_bytes_per_hour: (file_bytes_per_cell(common.cell_bytes) as f64 * rounds_per_day
                / 24.0) as u64,
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let round = humantime::format_duration(Duration::from_millis(self.round_ms.into()));
        let retrieval = match self.retrieval {
            "lattice" => "each client makes one lattice query a round".into(),
            _ => format!(
                "each client gets every new row, up to {} accounts",
                self.broadcast_accounts
            ),
        };
        let run = match self.workers {
            1 => format!(
                "pingpong serve --round {} --ring {} --max-accounts {}",
                round.to_string().replace(' ', ""),
                self.ring_cells,
                self.accounts
            ),
            workers => {
                format!("{workers} workers of two cores each, or `pingpong serve` on as many cores")
            }
        };
        let mebibytes = |bytes: u64| bytes.div_ceil(1 << 20);
        write!(
            f,
            "PIR mode for {} clients and {} accounts, with a round every {round}. These are estimates.\n\
             run        {run}\n\
             retrieval  {retrieval}\n\
             server     {} cores busy, {} MiB of memory for each worker, {} MiB of disk, {} Mbit/s\n\
             client     {}, whether it talks or not\n\
             waiting    {} cells for each friend who is away, and {} in all\n\
             files      up to {} KB an hour",
            self.clients,
            self.accounts,
            self.cores,
            mebibytes(self.worker_memory_bytes),
            mebibytes(self.disk_bytes),
            self.mbit_per_second,
            per_day(self.bytes_per_day),
            self.ring_cells / 8,
            self.ring_cells / 4 * 3,
            self.file_bytes_per_hour / 1000,
        )
    }
}
