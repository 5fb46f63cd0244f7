//! Measures whether receiving a file, or using the web app, moves a real client's sends, or its answers to HTTP/2 PINGs.
//!
//! Bob and Carol are busy in turn, so the machine has as much to do while Bob is idle as while he
//! is not. Bob has one core, where his threads compete, and the rest another.

mod page;
mod statistics;
mod stopwatch;

use std::{
    env, fs,
    ops::Range,
    path::PathBuf,
    time::{Duration, Instant, SystemTime},
};

use anyhow::{Context, Result, bail, ensure};
use nix::{
    sched::{CpuSet, sched_getaffinity, sched_setaffinity},
    unistd::Pid,
};
use pingpong_process::{Cluster, User, wait_for};

use self::{
    page::Page,
    statistics::{Estimate, lateness, quantile},
    stopwatch::{Sent, Stopwatch},
};

const USAGE: &str =
    "usage: pingpong-send-times PINGPONG files|page [TURNS_EACH [KIB_PER_FILE [ROUND_MS]]]";
/// At each end of a turn, so many rounds belong to neither condition.
const MARGIN_ROUNDS: u32 = 8;
/// How long a page is kept busy.
const PAGE_ROUNDS: u32 = 100;
/// How often in a round a client serves its socket.
const TURNS: u32 = 4;
/// A late reply makes a client leave a round out.
const LEAST_SHARE_OF_ROUNDS: f64 = 0.95;
const THIS_THREAD: Pid = Pid::from_raw(0);

/// When something happened, and a figure for it in microseconds.
type Samples = Vec<(SystemTime, f64)>;

/// Makes Bob busy for an even turn, and Carol for an odd one.
type Work<'a> = &'a mut dyn FnMut(usize) -> Result<()>;

struct Rig {
    cluster: Cluster,
    stopwatch: Stopwatch,
    alice: User,
    /// Bob and Carol.
    others: [User; 2],
    /// Bob's, and that of everything else.
    cores: [usize; 2],
    round: Duration,
    turns: usize,
}

fn main() -> Result<()> {
    let mut arguments = env::args().skip(1);
    let pingpong = PathBuf::from(arguments.next().context(USAGE)?);
    let scenario = arguments.next().context(USAGE)?;
    let mut number = |default| arguments.next().map_or(Ok(default), |text| text.parse());
    let [turns, kibibytes, round_ms] = [number(12), number(384), number(40)];
    let (turns, kibibytes): (usize, usize) = (turns.context(USAGE)?, kibibytes.context(USAGE)?);
    let round = Duration::from_millis(round_ms.context(USAGE)? as u64);
    ensure!(
        turns >= 2,
        "a confidence interval needs at least 2 turns each"
    );
    match &*scenario {
        "files" => receive_files(&Rig::new(pingpong, round, turns)?, kibibytes),
        "page" => use_pages(&Rig::new(pingpong, round, turns)?),
        _ => bail!(USAGE),
    }
}

fn receive_files(rig: &Rig, kibibytes: usize) -> Result<()> {
    let (_alice_online, online) = (rig.alice.run()?, rig.start(User::run)?);
    let file = rig.cluster.path("large.bin");
    fs::write(&file, vec![0x5a; kibibytes << 10])?;
    rig.measure("receiving", &mut |turn| {
        let to = &rig.others[turn % 2].name;
        rig.alice
            .ok(&["send", to, "--file", &file.to_string_lossy()])?;
        wait_for("the file to arrive", || {
            Ok(online[turn % 2].log().matches("a file from alice").count() > turn / 2)
        })
    })
}

fn use_pages(rig: &Rig) -> Result<()> {
    let (_alice_online, mut pages) = (rig.alice.run()?, rig.start(Page::open)?);
    rig.measure("page busy", &mut |turn| {
        let until = Instant::now() + rig.round * PAGE_ROUNDS;
        while Instant::now() < until {
            pages[turn % 2].1.work()?;
        }
        Ok(())
    })
}

impl Rig {
    fn new(pingpong: PathBuf, round: Duration, turns: usize) -> Result<Self> {
        let allowed = sched_getaffinity(THIS_THREAD)?;
        let mut cores = (0..CpuSet::count()).filter(|&core| allowed.is_set(core) == Ok(true));
        let (Some(bobs_core), Some(shared_core)) = (cores.next(), cores.next()) else {
            bail!("this needs two cores");
        };
        move_to(shared_core)?;
        let cluster = Cluster::start(pingpong, &format!("--round {}ms", round.as_millis()))?;
        let stopwatch = Stopwatch::before(cluster.nodes()?[0].address)?;
        let address = format!("http://{}", stopwatch.address);
        let bob =
            cluster.user_with("bob", |profile| profile["addresses"] = vec![address].into())?;
        let (alice, carol) = (cluster.user("alice")?, cluster.user("carol")?);
        alice.befriend(&bob)?;
        alice.befriend(&carol)?;
        let (others, cores) = ([bob, carol], [bobs_core, shared_core]);
        Ok(Self {
            cluster,
            stopwatch,
            alice,
            others,
            cores,
            round,
            turns,
        })
    }

    /// Takes Bob and Carol online, each on their core, and waits until Alice is their friend.
    fn start<T>(&self, online: fn(&User) -> Result<T>) -> Result<[T; 2]> {
        let [bob, carol] =
            [0, 1].map(|it| move_to(self.cores[it]).and_then(|()| online(&self.others[it])));
        let started = [bob?, carol?];
        for user in &self.others {
            wait_for("a friendship", || {
                Ok(user.ok(&["friends"])?.contains("alice: friend"))
            })?;
        }
        Ok(started)
    }

    fn measure(&self, busy: &str, work: Work<'_>) -> Result<()> {
        let mut spans = Vec::new();
        for turn in 0..2 * self.turns {
            eprintln!("turn {} of {}", turn + 1, 2 * self.turns);
            let start = SystemTime::now() + self.round * MARGIN_ROUNDS;
            work(turn)?;
            spans.push(start..SystemTime::now());
            self.cluster.wait_rounds(MARGIN_ROUNDS.into())?;
        }
        // The stopwatch relays one connection, so Bob is still on the session that it measured.
        let connection = &self.others[0].status()?["connection"];
        ensure!(
            connection["state"] == "online",
            "the session ended: {connection}"
        );

        let (mut requests, mut answers) = (Vec::new(), Vec::new());
        for (time, sent) in self.stopwatch.noted() {
            match sent {
                Sent::Request => requests.push(time),
                Sent::Answer => answers.push(time),
            }
        }
        let whole = spans[0].start..spans[spans.len() - 1].end;
        let rounds = (whole.end.duration_since(whole.start)?).div_duration_f64(self.round);
        let timed = requests.iter().filter(|it| whole.contains(it)).count();
        let (requests, answers) = (
            lateness(&requests, self.round),
            lateness(&answers, self.round / TURNS),
        );
        report("a request is after its usual time", busy, &requests, &spans)?;
        report(
            "the answer to a PING is after its usual time",
            busy,
            &answers,
            &spans,
        )?;
        ensure!(
            timed as f64 >= LEAST_SHARE_OF_ROUNDS * rounds,
            "only {timed} of {rounds:.0} rounds had a request, so these figures may be biased; \
             try longer rounds"
        );
        Ok(())
    }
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

/// Compares each of Bob's turns with Carol's next one, during which he was idle.
fn report(what: &str, busy: &str, samples: &Samples, turns: &[Range<SystemTime>]) -> Result<()> {
    let blocks = (turns.chunks_exact(2))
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
        "", "idle", busy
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
