//! Measures whether receiving a file moves a real client's sends.
//!
//! Alice sends a file to Bob, then one to Carol, and so on. Each of the two is thus idle while the
//! other receives, and the machine is as busy in one condition as in the other.

mod statistics;
mod stopwatch;

use std::{
    env, fs,
    ops::Range,
    path::PathBuf,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, ensure};
use pingpong_process::{Cluster, Daemon, User, wait_for};

use self::{
    statistics::{Estimate, lateness, quantile},
    stopwatch::Stopwatch,
};

const USAGE: &str = "usage: pingpong-send-times PINGPONG [FILES_EACH [KIB_PER_FILE [ROUND_MS]]]";
/// A request with a file cell is larger than this, and nothing else that a client sends each round is.
const REQUEST_BYTES: usize = 4096;
/// At each end of a transfer, so many rounds belong to neither condition.
const MARGIN_ROUNDS: u32 = 8;

struct Subject {
    user: User,
    online: Daemon,
    stopwatch: Stopwatch,
}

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

    let cluster = Cluster::start(pingpong, &format!("--round {}ms", round.as_millis()))?;
    let alice = cluster.user("alice")?;
    let _alice_online = alice.run()?;
    let subjects = [
        Subject::new(&cluster, &alice, "bob")?,
        Subject::new(&cluster, &alice, "carol")?,
    ];

    let file = cluster.path("large.bin");
    fs::write(&file, vec![0x5a; kibibytes << 10])?;
    let mut transfers = Vec::new();
    for turn in 0..2 * files {
        eprintln!("file {} of {}", turn + 1, 2 * files);
        let to = &subjects[turn % 2];
        alice.ok(&["send", &to.user.name, "--file", &file.to_string_lossy()])?;
        let start = SystemTime::now() + round * MARGIN_ROUNDS;
        wait_for("the file to arrive", || {
            Ok(to.online.log().matches("a file from alice").count() > turn / 2)
        })?;
        transfers.push(start..SystemTime::now());
        cluster.wait_rounds(MARGIN_ROUNDS.into())?;
    }

    let mut blocks = Vec::new();
    for (side, subject) in subjects.iter().enumerate() {
        let log = subject.online.log();
        ensure!(!log.contains("offline"), "a session ended: {log}");
        let sends = lateness(&subject.stopwatch.times(), round);
        for pair in transfers.chunks_exact(2) {
            blocks.push([
                during(&sends, &pair[1 - side])?,
                during(&sends, &pair[side])?,
            ]);
        }
    }
    report(&blocks);
    Ok(())
}

impl Subject {
    fn new(cluster: &Cluster, alice: &User, name: &str) -> Result<Self> {
        let stopwatch = Stopwatch::before(cluster.nodes()?[0].address, REQUEST_BYTES)?;
        let address = format!("http://{}", stopwatch.address);
        let user =
            cluster.user_with(name, |profile| profile["addresses"] = vec![address].into())?;
        alice.befriend(&user)?;
        let mut online = user.run()?;
        online.wait_to_say("is now your friend")?;
        Ok(Self {
            user,
            online,
            stopwatch,
        })
    }
}

fn during(sends: &[(SystemTime, f64)], span: &Range<SystemTime>) -> Result<Vec<f64>> {
    let within = sends.iter().filter(|(time, _)| span.contains(time));
    let block: Vec<_> = within.map(|&(_, late)| late).collect();
    ensure!(
        block.len() >= 10,
        "a file took too few rounds; use a larger one"
    );
    Ok(block)
}

/// Each item is one client's sends during two neighbouring transfers: idle, and receiving.
fn report(blocks: &[[Vec<f64>; 2]]) {
    let pooled = [0, 1].map(|i| {
        blocks
            .iter()
            .flat_map(|pair| pair[i].clone())
            .collect::<Vec<_>>()
    });
    println!("Microseconds after a client's own median send time:");
    println!(
        "{:<12}{:>10}{:>12}   shift, with its 95% interval",
        "", "idle", "receiving"
    );
    println!(
        "{:<12}{:>10}{:>12}",
        "sends",
        pooled[0].len(),
        pooled[1].len()
    );
    for (name, share) in [("10%", 0.1), ("median", 0.5), ("90%", 0.9)] {
        let [idle, receiving] = pooled.each_ref().map(|sends| quantile(sends, share));
        let shift = |[idle, busy]: &[Vec<f64>; 2]| quantile(busy, share) - quantile(idle, share);
        let shift = Estimate::of(&blocks.iter().map(shift).collect::<Vec<_>>());
        println!("{name:<12}{idle:>10.1}{receiving:>12.1}   {shift}");
    }
}
