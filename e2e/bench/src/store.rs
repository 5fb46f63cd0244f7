//! `store`: PONG beside `rostl`'s oblivious map, for one write plus one read of 256 bytes.
//!
//! Just enough rings of the default size fill from empty, one batch of real cells a round. After each
//! batch, every merge that is due runs and is charged to the writes, and then a batch of as many keys
//! is read and checked.

use std::fmt;
use std::time::Duration;

use anyhow::ensure;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use pingpong_oblivious::{Reveal, Word, all_equal, vector_path};
use pingpong_pong::Store;
use pingpong_protocol::{KEY_WORDS, MailboxId, Parameters};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde::Serialize;

use crate::cpu_time::timed;
use crate::peers;

const CELL_WORDS: usize = 32;

/// The peer needs gigabytes for each million cells, and only gets slower with more.
const MAX_PEER_CELLS: u32 = 1_000_000;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many 256-byte cells to store; a million take about a gigabyte at the peak
    #[arg(long, default_value_t = 1_000_000, value_parser = clap::value_parser!(u32).range(1..=100_000_000))]
    cells: u32,
    /// Writes, and reads, in each batch
    #[arg(long, default_value_t = 5000, value_parser = clap::value_parser!(u32).range(1..=1_000_000))]
    batch: u32,
}

/// Times are CPU microseconds per operation, averaged over the whole fill.
#[derive(Serialize)]
pub(crate) struct Report {
    speedup: f64,
    read_us: f64,
    /// Merges included.
    write_us: f64,
    /// The rings and the tables at the end, and the memory that the store keeps for the next ones.
    bytes_per_cell: f64,
    /// The same without the rings.
    table_bytes_per_cell: f64,
    /// The process's largest resident size, before the peer ran.
    peak_bytes_per_cell: f64,
    merge_us: f64,
    /// The time for a write and a read, over that while the first tenth of the cells was stored.
    growth_from_a_tenth: f64,
    /// The kernel's part of a write and a read, which is nearly all for fresh pages.
    kernel_us: f64,
    first_tenth_kernel_us: f64,
    cells: u32,
    mean_tables: f64,
    /// One write plus one read.
    peer_us: f64,
    peer_cells: u32,
    vector_path: &'static str,
    peers_built_with_avx2: bool,
}

#[derive(Default)]
struct Fill {
    writing: Duration,
    merging: Duration,
    reading: Duration,
    /// The kernel's part of those three.
    kernel: Duration,
    /// The time for each cell of the first tenth.
    early: Duration,
    early_kernel: Duration,
    tables_probed: u64,
    bytes: u64,
    ring_bytes: u64,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Report> {
    peers::warn_if_handicapped();
    let fill = fill(args)?;
    let peak_bytes = peak_resident_bytes()?;
    let peer_cells = args.cells.min(MAX_PEER_CELLS);
    eprintln!("timing rostl's map with room for {peer_cells} cells");
    let peer_us = peers::rostl_map_write_and_read(peer_cells as usize)?.as_secs_f64() * 1e6;

    let cells = f64::from(args.cells);
    let micros = |time: Duration| time.as_secs_f64() * 1e6 / cells;
    let (read_us, write_us) = (micros(fill.reading), micros(fill.writing + fill.merging));
    Ok(Report {
        speedup: peer_us / (read_us + write_us),
        read_us,
        write_us,
        bytes_per_cell: fill.bytes as f64 / cells,
        table_bytes_per_cell: (fill.bytes - fill.ring_bytes) as f64 / cells,
        peak_bytes_per_cell: peak_bytes / cells,
        merge_us: micros(fill.merging),
        growth_from_a_tenth: (read_us + write_us) / (fill.early.as_secs_f64() * 1e6),
        kernel_us: micros(fill.kernel),
        first_tenth_kernel_us: fill.early_kernel.as_secs_f64() * 1e6,
        cells: args.cells,
        mean_tables: fill.tables_probed as f64 / cells,
        peer_us,
        peer_cells,
        vector_path: vector_path(),
        peers_built_with_avx2: peers::BUILT_WITH_AVX2,
    })
}

fn fill(args: &Args) -> anyhow::Result<Fill> {
    let (mut rng, sizes) = (
        ChaCha8Rng::seed_from_u64(1),
        Parameters::new("").lanes().text,
    );
    let (mut store, mut fill) = (Store::new(sizes, &mut rng), Fill::default());
    let rings = args.cells.div_ceil(sizes.ring_cells);
    let accounts: Vec<_> = (0..rings)
        .map(|_| MailboxId::from_bytes(rng.random()))
        .collect();
    timed(&mut fill.writing, || {
        accounts.iter().for_each(|&id| store.add_ring(id))
    });
    fill.ring_bytes = store.stats().bytes;
    let mut unread = Vec::new();
    for (start, round) in (0..args.cells).step_by(args.batch as usize).zip(0..) {
        let stored = args.cells.min(start + args.batch);
        let numbers = start..stored;
        if start % (args.cells / 10).max(1) < args.batch {
            eprintln!("stored {start} of {} cells", args.cells);
        }
        let mut batch = Vec::with_capacity(numbers.len() * sizes.write_words());
        for number in numbers.clone() {
            batch.extend(key(number, true));
            batch.extend(cell(number, true));
        }
        let kernel_before = kernel_time()?;
        timed(&mut fill.writing, || {
            for (write, number) in batch.chunks(sizes.write_words()).zip(numbers.clone()) {
                let (account, position) = (accounts[(number % rings) as usize], number / rings);
                store.write(account, position.into(), Word::new(1), write);
            }
            // The first read builds the batch's table.
            store.read(&[]);
        });
        timed(&mut fill.merging, || {
            while let Some(merge) = store.start_merge() {
                store.finish_merge(merge.run());
            }
        });
        fill.kernel += kernel_time()? - kernel_before;

        // Half of the reads are for cells of any age and half miss. No key is read twice.
        unread.extend(numbers.clone());
        let pick = |number: u32| match number % 2 {
            0 => (unread.swap_remove(rng.random_range(0..unread.len())), true),
            _ => (number, false),
        };
        let reads: Vec<_> = numbers.map(pick).collect();
        let keys: Vec<_> = reads
            .iter()
            .flat_map(|&(number, written)| key(number, written))
            .collect();
        let kernel_before = kernel_time()?;
        let cells = timed(&mut fill.reading, || store.read(&keys));
        fill.kernel += kernel_time()? - kernel_before;
        for (got, &(number, written)) in cells.iter().zip(&reads) {
            let right = all_equal(got, &cell(number, written)).reveal(Reveal::Test);
            ensure!(right, "the store returned a wrong cell in round {round}");
        }
        if start < args.cells.div_ceil(10) {
            fill.early = (fill.writing + fill.merging + fill.reading) / stored;
            fill.early_kernel = fill.kernel / stored;
        }
        fill.tables_probed += (store.stats().tables * reads.len()) as u64;
    }
    fill.bytes = store.stats().bytes + store.stats().spare_bytes;
    Ok(fill)
}

fn key(number: u32, written: bool) -> [Word; KEY_WORDS] {
    [u64::from(number) + 1, u64::from(written)].map(Word::new)
}

fn cell(number: u32, written: bool) -> [Word; CELL_WORDS] {
    std::array::from_fn(|i| {
        Word::new(u64::from(written) * (u64::from(number) << 8 | (i as u64 + 1)))
    })
}

fn kernel_time() -> anyhow::Result<Duration> {
    let time = getrusage(UsageWho::RUSAGE_SELF)?.system_time();
    Ok(Duration::from_micros(time.num_microseconds().try_into()?))
}

fn peak_resident_bytes() -> anyhow::Result<f64> {
    let unit = if cfg!(target_os = "macos") {
        1.0
    } else {
        1024.0
    };
    Ok(getrusage(UsageWho::RUSAGE_SELF)?.max_rss() as f64 * unit)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "{} cells of 256 bytes, CPU time per operation ({}):",
            self.cells, self.vector_path
        )?;
        writeln!(
            f,
            "  write  {:>6.2} µs, of which merges {:.2}",
            self.write_us, self.merge_us
        )?;
        writeln!(
            f,
            "  read   {:>6.2} µs, over {:.1} tables on average",
            self.read_us, self.mean_tables
        )?;
        writeln!(
            f,
            "  both   {:>6.2} times as long as with a tenth of the cells",
            self.growth_from_a_tenth
        )?;
        writeln!(
            f,
            "  kernel {:>6.2} µs of both, and {:.2} with a tenth of the cells",
            self.kernel_us, self.first_tenth_kernel_us
        )?;
        writeln!(
            f,
            "  memory {:>6.0} bytes per cell at rest, {:.0} at the peak",
            self.bytes_per_cell, self.peak_bytes_per_cell
        )?;
        writeln!(
            f,
            "  rostl  {:>6.1} µs for both, at {} cells",
            self.peer_us, self.peer_cells
        )?;
        write!(f, "{:.1} times the speed of rostl's map", self.speedup)
    }
}
