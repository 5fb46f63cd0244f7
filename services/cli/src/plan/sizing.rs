//! Finds the fewest backends that have room for every account.

use pingpong_node::Enclave;
use pingpong_protocol::Parameters;
use pingpong_roles::Capacity;
use serde::Serialize;

/// The sizes that a signed image exists for.
pub(super) const ENCLAVES_GIB: [u64; 3] = [1, 4, 16];
/// Azure's SGX sizes from two cores up, and their enclave memory in GiB.
const MACHINES: [(&str, u64); 3] = [
    ("Standard_DC2ds_v3", 8),
    ("Standard_DC4ds_v3", 16),
    ("Standard_DC8ds_v3", 32),
];
const THREADS: u8 = 2;
/// The operator adds a shard when they are fuller than this.
pub(super) const FILL_PERCENT: u64 = 80;
/// Homes are random, so a shard must hold this many standard deviations above its share.
const DEVIATIONS: f64 = 3.0;
/// The rings worth recommending, largest first. Every read probes more tables in a larger one.
const LARGER_RINGS: [u32; 3] = [4096, 2048, 1024];
/// Changing the ring later empties the cluster, so a larger one must fit this many times the accounts.
const GROWTH: u64 = 2;

pub(super) struct Demand {
    pub(super) parameters: Parameters,
    pub(super) clients: u64,
    pub(super) accounts: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Backends {
    pub(super) shards: u64,
    pub(super) enclave_gib: u64,
}

/// A larger ring that the same machines have memory for.
#[derive(Serialize)]
pub(super) struct LargerRing {
    pub(super) ring_cells: u32,
    pub(super) backend_enclave_gib: u64,
    pub(super) memory_bytes: u64,
    pub(super) accounts_per_shard: u64,
}

impl Demand {
    pub(super) fn backends(&self, enclave_gib: Option<u64>) -> Backends {
        let [.., largest] = ENCLAVES_GIB;
        let room = |gib| accounts_in(&self.parameters, memory_of(gib));
        let suffices = |&gib: &u64| fits(self.accounts, 1, room(gib));
        let enclave_gib = enclave_gib
            .or_else(|| ENCLAVES_GIB.into_iter().find(suffices))
            .unwrap_or(largest);
        let room = room(enclave_gib);
        Backends {
            shards: least(self.accounts, |shards| fits(self.accounts, shards, room)),
            enclave_gib,
        }
    }

    /// For a cluster of one shard. The enclave grows only if `may_grow`, and only within its machine.
    pub(super) fn larger_ring(&self, backends: Backends, may_grow: bool) -> Option<LargerRing> {
        let is_free = |&gib: &u64| match may_grow {
            true => machine_for(gib) == machine_for(backends.enclave_gib),
            false => gib == backends.enclave_gib,
        };
        let with_ring = |ring_cells| {
            let parameters = Parameters {
                ring_cells,
                ..self.parameters.clone()
            };
            (ENCLAVES_GIB.into_iter().filter(is_free))
                .map(|gib| LargerRing {
                    ring_cells,
                    backend_enclave_gib: gib,
                    memory_bytes: memory_of(gib),
                    accounts_per_shard: accounts_in(&parameters, memory_of(gib)),
                })
                .find(|ring| fits(GROWTH * self.accounts, 1, ring.accounts_per_shard))
        };
        LARGER_RINGS.into_iter().find_map(with_ring)
    }

    /// What the accounts of the fullest shard reserve.
    pub(super) fn reserved_bytes(&self, shards: u64) -> u64 {
        let accounts = largest_share(self.accounts, shards) as usize;
        let with_files = self.parameters.files.map_or(0, |_| accounts);
        Capacity::memory_for(&self.parameters, accounts, with_files)
    }
}

/// The accounts that a backend admits, each with every lane that the cluster has.
pub(super) fn accounts_in(parameters: &Parameters, memory: u64) -> u64 {
    Capacity::of(parameters, memory).accounts(parameters.files.is_some()) as u64
}

/// What a backend may fill of its enclave.
pub(super) fn memory_of(enclave_gib: u64) -> u64 {
    enclave(enclave_gib).most_memory()
}

/// With a node's default threads.
pub(super) fn enclave(gib: u64) -> Enclave {
    Enclave::new(gib << 30, THREADS)
}

/// The smallest that also has room for the machine's quoting enclave.
pub(super) fn machine_for(enclave_gib: u64) -> &'static str {
    let [.., largest] = MACHINES;
    let fits = |(_, gib): &(&str, u64)| *gib > enclave_gib;
    MACHINES.into_iter().find(fits).unwrap_or(largest).0
}

/// The most of `total` that one shard is likely to get.
pub(super) fn largest_share(total: u64, shards: u64) -> u64 {
    let mean = total as f64 / shards as f64;
    let deviation = (mean * (1.0 - 1.0 / shards as f64)).sqrt();
    total.min((mean + DEVIATIONS * deviation).ceil() as u64)
}

fn fits(accounts: u64, shards: u64, room: u64) -> bool {
    accounts * 100 <= shards * room * FILL_PERCENT && largest_share(accounts, shards) <= room
}

/// The least number from 1 up that is `enough`, or else `most`.
fn least(most: u64, is_enough: impl Fn(u64) -> bool) -> u64 {
    let (mut too_few, mut enough) = (0, 1);
    while enough < most && !is_enough(enough) {
        (too_few, enough) = (enough, most.min(2 * enough));
    }
    while enough - too_few > 1 {
        let middle = too_few.midpoint(enough);
        match is_enough(middle) {
            true => enough = middle,
            false => too_few = middle,
        }
    }
    enough
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_search_finds_the_threshold_or_stops_at_its_limit() {
        for threshold in 1..70 {
            assert_eq!(least(50, |number| number >= threshold), threshold.min(50));
        }
    }
}
