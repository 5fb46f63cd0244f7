//! `scale`: each node's work and memory with more shards, copies or entries, and with either routing.
//!
//! Real entries and backends run on one thread, with no sockets and no file lane. Every write is real,
//! and every read is checked against the round before.

mod rig;

use std::{fmt, time::Duration};

use anyhow::ensure;
use pingpong_protocol::{Parameters, Routing};
use serde::Serialize;

use self::rig::Rig;

/// The most that a frame holds, which keeps the number of handshakes down.
const REQUESTS_PER_CLIENT: u32 = 8;
const MANY_ENTRIES: u32 = 16;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Writes, and reads, in each round; rounded up to a multiple of 8
    #[arg(long, default_value_t = 40_000, value_parser = clap::value_parser!(u32).range(128..=1_000_000))]
    requests: u32,
    /// Rounds to average over. Eight make the first merge
    #[arg(long, default_value_t = 16, value_parser = clap::value_parser!(u32).range(1..=64))]
    rounds: u32,
}

#[derive(Serialize)]
pub(crate) struct Report {
    requests: u32,
    rounds: u32,
    rows: Vec<Row>,
}

/// CPU milliseconds per round, and the memory at the end, each of the backend that has the most.
#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    shape: Shape,
    /// Reads, writes and merges, with their decryption.
    pong_ms: f64,
    /// Notifications and views.
    ping_ms: f64,
    /// Rings and tables.
    store_bytes: u64,
    /// Of all entries together.
    entry_ms: f64,
}

#[derive(Clone, Copy, Serialize)]
struct Shape {
    shards: u32,
    copies: u32,
    routing: Routing,
    entries: u32,
    /// The entries' batches reach a backend together, as they do when it is busy.
    in_step: bool,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Report> {
    let one = Shape {
        shards: 1,
        copies: 1,
        routing: Routing::Broadcast,
        entries: 1,
        in_step: true,
    };
    let mut shapes = vec![one];
    for routing in [Routing::Broadcast, Routing::Padded] {
        shapes.extend([2, 4, 8].map(|shards| Shape {
            shards,
            routing,
            ..one
        }));
    }
    shapes.extend([2, 4].map(|copies| Shape { copies, ..one }));
    shapes.extend([false, true].map(|in_step| Shape {
        entries: MANY_ENTRIES,
        in_step,
        ..one
    }));

    let clients = args.requests.div_ceil(REQUESTS_PER_CLIENT);
    let row = |shape| measure(shape, clients, args.rounds).inspect(|row| eprintln!("{row}"));
    eprintln!("{HEADING}");
    Ok(Report {
        requests: clients * REQUESTS_PER_CLIENT,
        rounds: args.rounds,
        rows: shapes.into_iter().map(row).collect::<Result<_, _>>()?,
    })
}

fn measure(shape: Shape, clients: u32, rounds: u32) -> anyhow::Result<Row> {
    let parameters = Parameters {
        writes: REQUESTS_PER_CLIENT,
        reads: REQUESTS_PER_CLIENT,
        files: None,
        routing: shape.routing,
        ..Parameters::new("scale")
    };
    let mut rig = Rig::new(parameters, shape, clients)?;
    for round in 1..=rounds {
        let served = rig.round(round)?;
        ensure!(
            served == clients,
            "round {round} served {served} of {clients} clients"
        );
    }
    ensure!(
        (rig.entries.iter()).all(|(entry, _)| entry.stats().routing_overflows == 0),
        "a padded round was broadcast"
    );
    let per_round = |time: Duration| time.as_secs_f64() * 1000.0 / f64::from(rounds);
    let works = || rig.backends.iter().map(|(_, work)| work);
    let bytes = rig.backends.iter().map(|(it, _)| it.stats().store.bytes);
    Ok(Row {
        shape,
        pong_ms: per_round(works().map(|work| work.pong).max().unwrap_or_default()),
        ping_ms: per_round(works().map(|work| work.ping).max().unwrap_or_default()),
        store_bytes: bytes.max().unwrap_or(0),
        entry_ms: per_round(rig.entries.iter().map(|&(_, time)| time).sum()),
    })
}

const HEADING: &str =
    "Shards  Copies  Routing    Entries      PONG ms  PING ms  Store MB  Entry ms";

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Shape {
            shards,
            copies,
            routing,
            entries,
            in_step,
        } = self.shape;
        let entries = match (entries, in_step) {
            (1, _) => "1".into(),
            (_, true) => format!("{entries} together"),
            (_, false) => format!("{entries} in turn"),
        };
        write!(
            f,
            "{shards:6}  {copies:6}  {routing:9}  {entries:11}  {:7.0}  {:7.0}  {:8.0}  {:8.0}",
            self.pong_ms,
            self.ping_ms,
            self.store_bytes as f64 / 1e6,
            self.entry_ms
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{HEADING}")?;
        self.rows.iter().try_for_each(|row| writeln!(f, "{row}"))?;
        write!(
            f,
            "Per round of {} requests, over {} rounds",
            self.requests, self.rounds
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_divide_a_backends_memory_and_copies_do_not() {
        let report = run(&Args {
            requests: 640,
            rounds: 2,
        })
        .unwrap();
        let bytes: Vec<_> = report.rows.iter().map(|row| row.store_bytes).collect();
        assert!(
            3 * bytes[3] < bytes[0] && bytes[6] == bytes[3] && bytes[8] == bytes[0],
            "{bytes:?}"
        );
    }
}
