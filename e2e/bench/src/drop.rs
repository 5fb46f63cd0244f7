//! `drop`: a write to two real drop servers, beside XORing an AES-CTR stream over the same bytes.

mod pair;

use std::{
    collections::BTreeMap,
    fmt,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use pingpong_bench_ctr as baseline;
use pingpong_client_transport::since_epoch;
use pingpong_drop::SWEEP_EVERY;
use pingpong_drop_core::{Answer, Parameters, Refusal, Servers, Table, Target, Write};
use pingpong_drop_transport::Http;
use rand::{Rng, SeedableRng, rngs::StdRng};
use serde::Serialize;
use tokio::{task::JoinSet, time::sleep};

use self::pair::Pair;
use crate::cpu_time::timed;

/// Clients that write at once, for the throughput.
const CLIENTS: u64 = 64;
/// By each of them, so that even a large table has ten sweeps.
const LEAST_WRITES: u32 = 5;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many mailboxes each server has
    #[arg(long, default_value_t = 10_000)]
    mailboxes: u32,

    /// The size of each, a multiple of 1024
    #[arg(long, default_value_t = 1024)]
    bytes: u32,

    /// How long to write: half of it one write at a time, and half with 64 clients at once
    #[arg(long, default_value_t = 6, value_parser = clap::value_parser!(u64).range(1..=3600))]
    seconds: u64,
}

#[derive(Serialize)]
pub(crate) struct Report {
    mailboxes: u32,
    bytes: u32,
    /// The busier server's mean CPU for a write that comes alone, with HTTP and the disk, over the baseline's median.
    cpu_vs_aes: f64,
    /// The same when writes come together, and so share steps.
    loaded_cpu_vs_aes: f64,
    /// The same for the audit and the change to the table alone, on one thread of this process.
    compute_vs_aes: f64,
    /// Of side a and side b.
    server_cpu_ms: [f64; 2],
    /// The faster of the two baselines.
    aes_ms: f64,
    ctr_crate_ms: f64,
    /// The mean from sending a write until the client has its receipts and both servers are idle.
    write_ms: f64,
    writes_per_second: f64,
    client_bytes: usize,
    client_ms: f64,
    /// Mailboxes that were read back and compared.
    read_back: usize,
}

/// The samples of the writes that came alone.
#[derive(Default)]
struct Samples {
    aes: [Vec<Duration>; 2],
    compute: Vec<Duration>,
    /// Their sum.
    latency: Duration,
    client: Vec<Duration>,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Report> {
    pingpong_drop_client::runtime()?.block_on(measure(args))
}

async fn measure(args: &Args) -> anyhow::Result<Report> {
    // Each half goes on for whole sweeps, which take a large table some seconds.
    let slack = 2 + u64::from(args.mailboxes) * u64::from(args.bytes) / 20_000_000;
    let parameters = Parameters {
        mailboxes: args.mailboxes,
        mailbox_bytes: args.bytes,
        epoch_seconds: epoch_that_ends_after(args.seconds + slack),
        ..Parameters::default()
    };
    parameters.check()?;
    let pair = Pair::start(parameters).await?;
    let (servers, half) = (&pair.servers, Duration::from_secs(args.seconds) / 2);
    let (mut http, mut rng) = (Http::new(&servers.a.url, None)?, StdRng::seed_from_u64(1));
    let (mut samples, mut written) = (Samples::default(), BTreeMap::new());
    // Each pass goes over bytes that have not been touched since the last write, as a server's does.
    let mut tables = [(); 3].map(|()| Table::new(&parameters));
    let (before, start) = (pair.wait_until_idle()?.0, Instant::now());
    for mailbox in parameters.pool() {
        let mut message = vec![0; args.bytes as usize];
        rng.fill_bytes(&mut message);
        let write = sample(&mut samples.client, || {
            new_write(servers, Target::public(mailbox), &message, &mut rng)
        });
        let sent = Instant::now();
        if !send(&mut http, servers, &write).await? {
            continue;
        }
        samples.latency += pair.wait_until_idle()?.1 - sent;
        written.insert(mailbox, message);

        let ([first, second, own], key) = (&mut tables, u128::from(mailbox).to_le_bytes());
        sample(&mut samples.aes[0], || {
            baseline::library(key, first.bytes_mut())
        });
        sample(&mut samples.aes[1], || {
            baseline::fused(key, second.bytes_mut())
        });
        sample(&mut samples.compute, || {
            let leaves = [Write::parse(write.bytes(), &parameters)?
                .audit(&pair.identity)?
                .leaves];
            own.stripes(1).for_each(|mut stripe| stripe.apply(&leaves));
            anyhow::Ok(())
        })?;
        // A server puts work off until a sweep, and none may go uncounted.
        let has_room = written.len() + SWEEP_EVERY <= parameters.pool().len();
        if written.len().is_multiple_of(SWEEP_EVERY) && (start.elapsed() >= half || !has_room) {
            break;
        }
    }
    let after = pair.cpu_times()?;
    let mean_ms = |sum: Duration| sum.as_secs_f64() * 1e3 / written.len() as f64;
    let server_cpu_ms = [0, 1].map(|side| mean_ms(after[side] - before[side]));
    ensure!(
        tables[0].bytes() == tables[1].bytes(),
        "the two baselines differ"
    );
    drop(tables);

    let (before, start) = (pair.cpu_times()?, Instant::now());
    let mut clients = JoinSet::from_iter(
        (0..CLIENTS).map(|seed| keep_writing(servers.clone(), seed, start + half)),
    );
    let mut writes = 0;
    while let Some(count) = clients.join_next().await {
        writes += count??;
    }
    // So many may still wait for their sweep.
    writes -= SWEEP_EVERY as u32 - 1;
    let (after, idle) = pair.wait_until_idle()?;
    let loaded = (after[0] - before[0]).max(after[1] - before[1]) / writes;

    let (read_back, deadline) = (written.len(), parameters.epoch_at(since_epoch()));
    let mut mailboxes = BTreeMap::new();
    let mut next = 0;
    while mailboxes.len() < read_back && next <= deadline {
        match pair.journalist()?.read(next).await? {
            Ok(contents) => {
                mailboxes.extend(contents.mailboxes.context("side b lacks an epoch")?);
                next = contents.epoch + 1;
            }
            Err(open) => {
                next = open;
                sleep(Duration::from_millis(200)).await;
            }
        }
    }
    ensure!(
        mailboxes == written,
        "the mailboxes do not hold what was written"
    );

    let [ctr_crate_ms, fused_ms] = samples.aes.map(median_ms);
    let aes_ms = ctr_crate_ms.min(fused_ms);
    Ok(Report {
        mailboxes: args.mailboxes,
        bytes: args.bytes,
        cpu_vs_aes: server_cpu_ms[0].max(server_cpu_ms[1]) / aes_ms,
        loaded_cpu_vs_aes: loaded.as_secs_f64() * 1e3 / aes_ms,
        compute_vs_aes: median_ms(samples.compute) / aes_ms,
        server_cpu_ms,
        aes_ms,
        ctr_crate_ms,
        write_ms: mean_ms(samples.latency),
        writes_per_second: f64::from(writes) / (idle - start).as_secs_f64(),
        client_bytes: Write::size(&parameters),
        client_ms: median_ms(samples.client),
        read_back,
    })
}

/// An epoch's length such that the present one ends soon after the measurement, and not during it. It is
/// short, so a run that overruns does not wait long to read.
fn epoch_that_ends_after(seconds: u64) -> u32 {
    let now = since_epoch().as_secs();
    let length = |wait: u64| (wait + 1..=2 * wait).find(|it| (now + wait).is_multiple_of(*it));
    (seconds..)
        .find_map(length)
        .expect("some time has such a divisor") as u32
}

fn new_write(servers: &Servers, target: Target, message: &[u8], rng: &mut StdRng) -> Write {
    let epoch = servers.parameters.epoch_at(since_epoch());
    Write::new(servers, (epoch, 0), target, message, rng)
}

/// False if the epoch has just turned, and the servers have not opened the new one yet.
async fn send(http: &mut Http, servers: &Servers, write: &Write) -> anyhow::Result<bool> {
    let (_, answer) = http
        .request("/v1/write", Some(write.bytes().to_vec()), Answer::BYTES)
        .await?;
    match Answer::parse(&answer, servers, write.id())?.outcome {
        Err(Refusal::Stale) => Ok(false),
        outcome => Ok(outcome.map(|_| true)?),
    }
}

async fn keep_writing(servers: Servers, seed: u64, until: Instant) -> anyhow::Result<u32> {
    let (mut http, mut rng) = (
        Http::new(&servers.a.url, None)?,
        StdRng::seed_from_u64(2 + seed),
    );
    let (cover, mut writes) = (vec![0; servers.parameters.mailbox_bytes as usize], 0);
    while writes < LEAST_WRITES || Instant::now() < until {
        let write = new_write(&servers, Target::DUMMY, &cover, &mut rng);
        writes += u32::from(send(&mut http, &servers, &write).await?);
    }
    Ok(writes)
}

fn sample<T>(samples: &mut Vec<Duration>, work: impl FnOnce() -> T) -> T {
    let mut time = Duration::ZERO;
    let result = timed(&mut time, work);
    samples.push(time);
    result
}

fn median_ms(mut samples: Vec<Duration>) -> f64 {
    samples.sort();
    samples[samples.len() / 2].as_secs_f64() * 1e3
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} mailboxes of {} bytes: a write takes {:.2} ms, and costs a server {:.2} times the CPU of \
             AES-CTR ({:.2} under load, at {:.0} writes a second); the client sends {} bytes",
            self.mailboxes,
            self.bytes,
            self.write_ms,
            self.cpu_vs_aes,
            self.loaded_cpu_vs_aes,
            self.writes_per_second,
            self.client_bytes
        )
    }
}
