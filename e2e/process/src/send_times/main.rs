//! Measures whether receiving a file moves a real client's sends, or its answers to HTTP/2 PINGs.
//!
//! Alice sends a file to Bob, then one to Carol, and so on, so the machine is as busy while Bob is
//! idle as while he receives. Bob has one core, where his threads compete, and the rest another.

mod statistics;
mod stopwatch;

use std::{
    env, fs,
    ops::Range,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, bail, ensure};
use nix::{
    sched::{CpuSet, sched_getaffinity, sched_setaffinity},
    unistd::Pid,
};
use pingpong_process::{Cluster, wait_for};

use self::{
    statistics::{Estimate, lateness, quantile},
    stopwatch::{Sent, Stopwatch},
};

const USAGE: &str = "usage: pingpong-send-times PINGPONG [FILES_EACH [KIB_PER_FILE [ROUND_MS]]]";
/// At each end of a transfer, so many rounds belong to neither condition.
const MARGIN_ROUNDS: u32 = 8;
/// How often in a round a client serves its socket.
const TURNS: u32 = 4;
const THIS_THREAD: Pid = Pid::from_raw(0);

/// When something happened, and a figure for it in microseconds.
type Samples = Vec<(SystemTime, f64)>;

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1);
    let pingpong = PathBuf::from(arguments.next().context(USAGE)?);
    let mut number = |default| arguments.next().map_or(Ok(default), |text| text.parse());
    let [files, kibibytes, round_ms] = [number(12), number(384), number(40)];
    let (files, kibibytes): (usize, usize) = (files.context(USAGE)?, kibibytes.context(USAGE)?);
    let round = Duration::from_millis(round_ms.context(USAGE)? as u64);
    ensure!(
        files >= 2,
        "a confidence interval needs at least 2 files each"
    );

    let allowed = sched_getaffinity(THIS_THREAD)?;
    let mut cores = (0..CpuSet::count()).filter(|&core| allowed.is_set(core) == Ok(true));
    let (Some(bobs_core), Some(shared_core)) = (cores.next(), cores.next()) else {
        bail!("this needs two cores");
    };

    move_to(shared_core)?;
    let cluster = Cluster::start(pingpong, &format!("--round {}ms", round.as_millis()))?;
    let stopwatch = Stopwatch::before(cluster.nodes()?[0].address)?;
    let address = format!("http://{}", stopwatch.address);
    let bob = cluster.user_with("bob", |profile| profile["addresses"] = vec![address].into())?;
    let (alice, carol) = (cluster.user("alice")?, cluster.user("carol")?);
    alice.befriend(&bob)?;
    alice.befriend(&carol)?;
    let (_alice_online, carol_online) = (alice.run()?, carol.run()?);
    move_to(bobs_core)?;
    let mut recipients = [(&bob, bob.run()?), (&carol, carol_online)];
    move_to(shared_core)?;
    for (_, online) in &mut recipients {
        online.wait_to_say("is now your friend")?;
    }

    let file = cluster.path("large.bin");
    fs::write(&file, vec![0x5a; kibibytes << 10])?;
    let mut transfers = Vec::new();
    for turn in 0..2 * files {
        eprintln!("file {} of {}", turn + 1, 2 * files);
        let (to, online) = &recipients[turn % 2];
        alice.ok(&["send", &to.name, "--file", &file.to_string_lossy()])?;
        let start = SystemTime::now() + round * MARGIN_ROUNDS;
        wait_for("the file to arrive", || {
            Ok(online.log().matches("a file from alice").count() > turn / 2)
        })?;
        transfers.push(start..SystemTime::now());
        cluster.wait_rounds(MARGIN_ROUNDS.into())?;
    }
    let log = recipients[0].1.log();
    ensure!(!log.contains("offline"), "a session ended: {log}");

    let (mut requests, mut answers) = (Vec::new(), Vec::new());
    for (time, sent) in stopwatch.noted() {
        match sent {
            Sent::Request => requests.push(time),
            Sent::Answer => answers.push(time),
        }
    }
    let (requests, answers) = (
        lateness(&requests, round),
        lateness(&answers, round / TURNS),
    );
    report("a request is after its usual time", &requests, &transfers)?;
    report(
        "the answer to a PING is after its usual time",
        &answers,
        &transfers,
    )
}

/// Threads and processes that this thread starts afterwards stay on that core.
fn move_to(core: usize) -> Result<()> {
    let mut cores = CpuSet::new();
    cores.set(core)?;
    Ok(sched_setaffinity(THIS_THREAD, &cores)?)
}

fn during(samples: &Samples, span: &Range<SystemTime>) -> Result<Vec<f64>> {
    let within = samples.iter().filter(|(time, _)| span.contains(time));
    let block: Vec<_> = within.map(|&(_, micros)| micros).collect();
    ensure!(
        block.len() >= 10,
        "a file took too few rounds; use a larger one"
    );
    Ok(block)
}

/// Compares each of Bob's transfers with Carol's next one, during which he was idle.
fn report(what: &str, samples: &Samples, transfers: &[Range<SystemTime>]) -> Result<()> {
    let blocks = (transfers.chunks_exact(2))
        .map(|pair| Ok([during(samples, &pair[1])?, during(samples, &pair[0])?]))
        .collect::<Result<Vec<_>>>()?;
    let pooled = [0, 1].map(|i| {
        blocks
            .iter()
            .flat_map(|pair| pair[i].clone())
            .collect::<Vec<_>>()
    });
    println!("\nMicroseconds that {what}:");
    println!(
        "{:<12}{:>10}{:>12}   shift, with its 95% interval",
        "", "idle", "receiving"
    );
    println!(
        "{:<12}{:>10}{:>12}",
        "samples",
        pooled[0].len(),
        pooled[1].len()
    );
    for (name, share) in [("10%", 0.1), ("median", 0.5), ("90%", 0.9)] {
        let [idle, receiving] = pooled.each_ref().map(|sends| quantile(sends, share));
        let shift = |[idle, busy]: &[Vec<f64>; 2]| quantile(busy, share) - quantile(idle, share);
        let shift = Estimate::of(&blocks.iter().map(shift).collect::<Vec<_>>());
        println!("{name:<12}{idle:>10.1}{receiving:>12.1}   {shift}");
    }
    Ok(())
}
