//! What `plan` prints.

use std::fmt;

use pingpong_client::bytes_per_day;
use pingpong_node::{DEFAULT_MAX_CLIENTS, DEFAULT_MEMORY};
use pingpong_protocol::Routing;
use serde::Serialize;

use super::sizing::{
    Backends, Demand, ENCLAVES_GIB, FILL_PERCENT, LargerRing, accounts_in, enclave, largest_share,
    machine_for, memory_of,
};
use crate::traffic;

/// The most that the cluster resource accepts.
const MAX_SHARDS: u64 = 64;
/// Requests a second that one backend has been measured to serve, without and with the file lane.
const MEASURED_RATES: [f64; 2] = [20_000.0, 2_000.0];

#[derive(Serialize)]
pub(super) struct Report {
    clients: u64,
    accounts: u64,
    retention_seconds: u32,
    ring_cells: u32,
    files: bool,
    routing: Routing,
    shards: u64,
    copies: u64,
    /// What to give each backend.
    memory_bytes: u64,
    /// What the accounts of the fullest shard reserve of that.
    table_bytes: u64,
    /// A shard refuses the next one.
    accounts_per_shard: u64,
    accounts_per_gib: u64,
    accounts_in_default_memory: u64,
    backend_enclave_gib: u64,
    backend_vm_size: &'static str,
    entries: u64,
    clients_per_entry: u64,
    /// A backend refuses the next one.
    entries_per_backend: u64,
    entry_enclave_gib: u64,
    entry_vm_size: &'static str,
    total_enclave_gib: u64,
    /// Both ways, without TLS, TCP and IP.
    client_bytes_per_round: u64,
    client_bytes_per_day: u64,
    recommended: Option<LargerRing>,
    warnings: Vec<String>,
}

impl Report {
    pub(super) fn new(
        demand: &Demand,
        backends: Backends,
        copies: u64,
        recommended: Option<LargerRing>,
    ) -> Self {
        let Demand {
            parameters,
            clients,
            accounts,
        } = demand;
        let sessions = |gib: u64| {
            enclave(gib)
                .sessions(parameters)
                .min(DEFAULT_MAX_CLIENTS)
                .into()
        };
        let [small, medium, _] = ENCLAVES_GIB;
        let entry_enclave_gib = if *clients <= sessions(small) {
            small
        } else {
            medium
        };
        // One more than the clients fill, so that one can fail or be replaced.
        let entries = clients.div_ceil(sessions(entry_enclave_gib)) + 1;
        let memory_bytes = memory_of(backends.enclave_gib);
        let room = enclave(backends.enclave_gib).batch_room(memory_bytes);
        let entries_per_backend = room.map_or(0, |room| room.entries as u64);
        let mut warnings = warnings(demand, backends.shards);
        if entries >= entries_per_backend {
            warnings.push(format!(
                "a backend has room for {entries_per_backend} entries, not {entries} and one more \
                 during an upgrade; try a larger --enclave, entries of 16 GiB, or several clusters"
            ));
        }
        let per_day = bytes_per_day(parameters, parameters.files.is_some());
        Self {
            clients: *clients,
            accounts: *accounts,
            retention_seconds: parameters.retention_secs,
            ring_cells: parameters.ring_cells,
            files: parameters.files.is_some(),
            routing: parameters.routing,
            shards: backends.shards,
            copies,
            memory_bytes,
            table_bytes: demand.reserved_bytes(backends.shards),
            accounts_per_shard: accounts_in(parameters, memory_bytes),
            accounts_per_gib: accounts_in(parameters, 1 << 30),
            accounts_in_default_memory: accounts_in(parameters, DEFAULT_MEMORY),
            backend_enclave_gib: backends.enclave_gib,
            backend_vm_size: machine_for(backends.enclave_gib),
            entries,
            clients_per_entry: sessions(entry_enclave_gib),
            entries_per_backend,
            entry_enclave_gib,
            entry_vm_size: machine_for(entry_enclave_gib),
            total_enclave_gib: backends.shards * copies * backends.enclave_gib
                + entries * entry_enclave_gib,
            client_bytes_per_round: (per_day * u64::from(parameters.round_ms)).div_ceil(86_400_000),
            client_bytes_per_day: per_day,
            recommended,
            warnings,
        }
    }
}

/// Each way in which the plan is beyond one cluster.
fn warnings(demand: &Demand, shards: u64) -> Vec<String> {
    let (parameters, mut warnings) = (&demand.parameters, Vec::new());
    let has_files = parameters.files.is_some();
    let or_no_files = if has_files { "--no-files, " } else { "" };
    if shards > MAX_SHARDS {
        warnings.push(format!(
            "a cluster has at most {MAX_SHARDS} shards; try {or_no_files}a smaller --ring, or \
             several clusters"
        ));
    }
    let is_broadcast = parameters.routing == Routing::Broadcast && shards > 1;
    let (readers, or_padded) = match is_broadcast {
        true => (demand.clients, "--routing padded, "),
        false => (largest_share(demand.clients, shards), ""),
    };
    let rate = readers as f64 / parameters.round().as_secs_f64();
    let measured = MEASURED_RATES[usize::from(has_files)];
    if rate > measured {
        warnings.push(format!(
            "each shard gets the reads and notifications of {rate:.0} requests a second, and only \
             {measured} have been measured; try {or_no_files}{or_padded}a longer --round"
        ));
    }
    warnings
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let retention = match self.retention_seconds {
            seconds @ 172_800.. if seconds.is_multiple_of(86_400) => {
                format!("{} days", seconds / 86_400)
            }
            seconds if seconds.is_multiple_of(3600) => format!("{} h", seconds / 3600),
            seconds => format!("{seconds} s"),
        };
        writeln!(
            f,
            "For {} clients online, of {} accounts, and messages kept for {retention}:\n",
            self.clients, self.accounts
        )?;
        writeln!(
            f,
            "Protocol   rings of {} cells, {} file lane, {} routing",
            self.ring_cells,
            if self.files { "a" } else { "no" },
            self.routing
        )?;
        writeln!(
            f,
            "Shards     {}, with {} copies each, at most {FILL_PERCENT}% full",
            self.shards, self.copies
        )?;
        writeln!(
            f,
            "Memory     {} MiB a backend (storeMiB), for up to {} accounts; 1 GiB holds {}",
            self.memory_bytes >> 20,
            self.accounts_per_shard,
            self.accounts_per_gib
        )?;
        let role = |count, gib, size| format!("{count} enclaves of {gib} GiB; a {size} holds one");
        let backends = self.shards * self.copies;
        let backends = role(backends, self.backend_enclave_gib, self.backend_vm_size);
        let entries = role(self.entries, self.entry_enclave_gib, self.entry_vm_size);
        writeln!(f, "Backends   {backends}\nEntries    {entries}")?;
        writeln!(
            f,
            "In all     {} GiB of enclave memory",
            self.total_enclave_gib
        )?;
        writeln!(
            f,
            "Traffic    {} for each client ({} bytes a round), before TLS and TCP/IP\n",
            traffic::per_day(self.client_bytes_per_day),
            self.client_bytes_per_round
        )?;
        write!(
            f,
            "An account takes its memory whether it is online or not. A full shard refuses new ones."
        )?;
        if let Some(ring) = &self.recommended {
            write!(
                f,
                "\nThese machines have memory to spare. Set ringCells to {}, the backends' \
                 enclaveSize to {}Gi and\nstoreMiB to {}: then {} cells can wait for each friend, \
                 not {}, and {} accounts fit.",
                ring.ring_cells,
                ring.backend_enclave_gib,
                ring.memory_bytes >> 20,
                ring.ring_cells / 8,
                self.ring_cells / 8,
                ring.accounts_per_shard
            )?;
        }
        (self.warnings.iter()).try_for_each(|warning| write!(f, "\nWarning: {warning}."))
    }
}
