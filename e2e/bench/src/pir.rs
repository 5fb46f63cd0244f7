//! `pir`: the CPU time of one answer, beside plain SealPIR on the same cells.

mod baseline;

use std::{
    fmt, thread,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use pingpong_pir_lattice::{
    BLOCK_BYTES, Block, ExpansionKeys, KEYS_BYTES, MAX_BLOCKS, SecretKey, answer,
};
use rand::{Rng, RngExt, SeedableRng, rngs::ChaCha20Rng};
use serde::Serialize;

use self::baseline::Baseline;
use crate::cpu_time::timed;

/// The answers that each core gives while all of them are timed together.
const ANSWERS_PER_CORE: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Cells in the table
    #[arg(long, value_name = "N", default_value_t = 32_768, value_parser = clap::value_parser!(u32).range(1..))]
    cells: u32,

    /// The size of a cell. The default is that of the paper's tuples
    #[arg(long, value_name = "BYTES", default_value_t = 288, value_parser = clap::value_parser!(u16).range(1..=4096))]
    cell_bytes: u16,

    /// Queries for each of the two, which take turns. The medians count
    #[arg(long, value_name = "N", default_value_t = 15, value_parser = clap::value_parser!(u32).range(1..))]
    queries: u32,
}

#[derive(Serialize)]
pub(crate) struct Report {
    cells: u32,
    cell_bytes: u16,
    speedup: f64,
    answer_ms: f64,
    query_bytes: usize,
    reply_bytes: usize,
    /// Sent once in 64 rounds.
    key_bytes: usize,
    /// Encoding the whole table, as a worker does when it starts.
    setup_ms: f64,
    /// Making a query and reading its answer.
    client_ms: f64,
    cores: usize,
    /// With all cores at work, by the wall clock.
    answers_per_second: f64,
    baseline_ms: f64,
    baseline_query_bytes: usize,
    baseline_reply_bytes: usize,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Report> {
    let (cells, cell_bytes) = (args.cells as usize, usize::from(args.cell_bytes));
    let per_block = BLOCK_BYTES / cell_bytes;
    let most = MAX_BLOCKS * per_block;
    ensure!(
        cells <= most,
        "a table holds at most {most} cells of {cell_bytes} bytes"
    );
    let (rng, mut data) = (
        &mut ChaCha20Rng::seed_from_u64(0),
        vec![0; cells * cell_bytes],
    );
    rng.fill_bytes(&mut data);

    let (mut setup, mut keys) = (Duration::ZERO, Vec::new());
    let encode = || Vec::from_iter(data.chunks(per_block * cell_bytes).map(Block::encode));
    let blocks = timed(&mut setup, encode);
    let blocks = Vec::from_iter(&blocks);
    let secret = SecretKey::generate(rng, &mut keys);
    let keys = ExpansionKeys::decode(keys[..].try_into()?);
    let baseline = Baseline::new(&data, cell_bytes)?;

    let (mut times, mut query, mut reply, mut their_sizes) =
        (Vec::new(), Vec::new(), Vec::new(), [0; 2]);
    for _ in 0..args.queries {
        let index = rng.random_range(0..cells);
        let expected = &data[index * cell_bytes..][..cell_bytes];
        let [mut ours, mut client, mut theirs] = [Duration::ZERO; 3];
        (query, reply) = (Vec::new(), Vec::new());
        timed(&mut client, || {
            secret.query(index / per_block, blocks.len(), rng, &mut query)
        });
        timed(&mut ours, || answer(&keys, &query, &blocks, &mut reply));
        let answer = reply.first_chunk().context("the answer is too short")?;
        let block = timed(&mut client, || secret.decode(answer));
        ensure!(
            block[index % per_block * cell_bytes..].starts_with(expected),
            "our answer is wrong"
        );

        let their_query = baseline.query(index)?;
        let their_reply = timed(&mut theirs, || baseline.answer(&their_query))?;
        ensure!(
            baseline.decode(index, &their_reply)? == expected,
            "the baseline's answer is wrong"
        );
        their_sizes = [their_query.len(), their_reply.iter().map(Vec::len).sum()];
        times.push([ours, client, theirs]);
    }
    let [answer_ms, client_ms, baseline_ms] = [0, 1, 2].map(|which| {
        times.sort_by_key(|it| it[which]);
        times[times.len() / 2][which].as_secs_f64() * 1e3
    });

    let (cores, started) = (thread::available_parallelism()?.get(), Instant::now());
    let one_core =
        || (0..ANSWERS_PER_CORE).for_each(|_| answer(&keys, &query, &blocks, &mut Vec::new()));
    thread::scope(|scope| (0..cores).for_each(|_| drop(scope.spawn(one_core))));
    Ok(Report {
        cells: args.cells,
        cell_bytes: args.cell_bytes,
        speedup: baseline_ms / answer_ms,
        answer_ms,
        query_bytes: query.len(),
        reply_bytes: reply.len(),
        key_bytes: KEYS_BYTES,
        setup_ms: setup.as_secs_f64() * 1e3,
        client_ms,
        cores,
        answers_per_second: (cores * ANSWERS_PER_CORE) as f64 / started.elapsed().as_secs_f64(),
        baseline_ms,
        baseline_query_bytes: their_sizes[0],
        baseline_reply_bytes: their_sizes[1],
    })
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{} cells: an answer takes {:.1} ms and {} KB, {:.1} times as fast as plain SealPIR \
             ({:.1} ms, {} KB); {:.0} a second on {} cores; the client takes {:.1} ms",
            self.cells,
            self.answer_ms,
            (self.query_bytes + self.reply_bytes) / 1000,
            self.speedup,
            self.baseline_ms,
            (self.baseline_query_bytes + self.baseline_reply_bytes) / 1000,
            self.answers_per_second,
            self.cores,
            self.client_ms,
        )
    }
}
