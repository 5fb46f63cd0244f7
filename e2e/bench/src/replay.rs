//! `replay`: a real trace through the real code.

pub(crate) mod hour;
mod stage;

use std::{collections::BTreeSet, fmt, path::PathBuf, time::Instant};

use anyhow::ensure;
use pingpong_pir_core::PirParameters;
use pingpong_protocol::Parameters;
use pingpong_simulator::{Blueprint, PirWorld, Shape, World};
use serde::Serialize;

use self::stage::Stage;
use crate::{progress::Progress, trace::Trace};

/// A trace has no sizes. This is a short chat message, which fits one cell.
const MESSAGE_BYTES: usize = 100;
/// Several times the longest backoff.
const STALL_ROUNDS: u64 = 1024;
const MAX_PLACES: u32 = 4096;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A file with lines of `sender receiver time`
    trace: PathBuf,

    /// Replay only the earliest messages
    #[arg(long, value_name = "MESSAGES", value_parser = clap::value_parser!(u32).range(1..))]
    limit: Option<u32>,

    /// Replay only the busiest hour, at its own pace and the default parameters, and time each message
    #[arg(long, conflicts_with_all = ["rounds", "entries", "shards"])]
    pub(crate) busiest_hour: bool,

    /// The rounds that the trace's time span is squeezed into
    #[arg(long, value_name = "N", default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,

    /// Entry nodes
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=16))]
    entries: u8,

    /// Backend shards
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=16))]
    shards: u8,

    /// Replay through a server in PIR mode
    #[arg(long, conflicts_with_all = ["busiest_hour", "entries", "shards"])]
    pir: bool,

    /// Up to how many accounts that server broadcasts its rows [default: while that is cheaper]
    #[arg(long, value_name = "N", requires = "pir")]
    broadcast_accounts: Option<u32>,

    /// Decides the accounts' keys and homes
    #[arg(long, default_value_t = 0)]
    pub(crate) seed: u64,
}

impl Args {
    pub(crate) fn read(&self) -> anyhow::Result<Trace> {
        Trace::read(&self.trace, self.limit.map_or(usize::MAX, |n| n as usize))
    }
}

#[derive(Serialize)]
pub(crate) struct Report {
    messages: u64,
    delivered: u64,
    duplicated: u64,
    reordered: u64,
    corrupted: u64,
    clients: usize,
    friendships: usize,
    /// Rounds until every invitation was answered.
    setup_rounds: u64,
    /// Rounds from then until the last message arrived.
    rounds: u64,
    median_latency_rounds: u64,
    p99_latency_rounds: u64,
    vector_path: &'static str,
    seconds: f64,
    #[serde(skip)]
    pub(crate) is_perfect: bool,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Report> {
    let trace = args.read()?;
    let (friendships, places) = friendships(&trace)?;
    if args.pir {
        let mut parameters = PirParameters::new("replay");
        (parameters.common.friends, parameters.broadcast_accounts) =
            (places, args.broadcast_accounts);
        return play(
            args,
            &trace,
            &friendships,
            PirWorld::new(parameters, args.seed)?,
        );
    }
    let blueprint = Blueprint::new(Parameters {
        friends: places,
        files: None,
        ..Parameters::new("replay")
    })?;
    let shape = Shape {
        entries: args.entries.into(),
        shards: args.shards.into(),
        copies: 1,
    };
    play(
        args,
        &trace,
        &friendships,
        World::new(&blueprint, shape, 1, args.seed)?,
    )
}

fn play<W: Stage>(
    args: &Args,
    trace: &Trace,
    friendships: &[(usize, usize)],
    mut world: W,
) -> anyhow::Result<Report> {
    let started = Instant::now();
    populate(&mut world, trace.users, friendships)?;
    let setup_rounds = world.round();

    let (first, last) = (
        trace.messages[0].time,
        trace.messages[trace.messages.len() - 1].time,
    );
    let round_of =
        |time: f64| ((time - first) / (last - first) * f64::from(args.rounds - 1)) as u64;
    let mut unsent = trace.messages.iter().peekable();
    let send_due = |world: &mut W| {
        while let Some(message) =
            unsent.next_if(|m| setup_rounds + round_of(m.time) <= world.round())
        {
            world.send(message.from, message.to, MESSAGE_BYTES)?;
        }
        Ok(unsent.peek().is_some())
    };
    let arrived = |world: &W| world.latencies().len() as u64;
    run_to(
        &mut world,
        "messages",
        trace.messages.len(),
        arrived,
        send_due,
    )?;

    let tally = world.audit()?;
    let mut latencies = world.latencies().to_vec();
    latencies.sort_unstable();
    let percentile = |percent: usize| {
        latencies
            .get(latencies.len() * percent / 100)
            .copied()
            .unwrap_or(0)
    };
    Ok(Report {
        messages: tally.messages,
        delivered: tally.delivered,
        duplicated: tally.duplicated,
        reordered: tally.reordered,
        corrupted: tally.corrupted,
        clients: trace.users,
        friendships: friendships.len(),
        setup_rounds,
        rounds: world.round() - setup_rounds,
        median_latency_rounds: percentile(50),
        p99_latency_rounds: percentile(99),
        vector_path: pingpong_oblivious::vector_path(),
        seconds: started.elapsed().as_secs_f64(),
        is_perfect: tally.is_perfect(),
    })
}

/// Puts the users online, and runs until their invitations are answered.
fn populate<W: Stage>(
    world: &mut W,
    users: usize,
    friendships: &[(usize, usize)],
) -> anyhow::Result<()> {
    for _ in 0..users {
        world.add_client()?;
    }
    for &(inviter, invitee) in friendships {
        world.befriend(inviter, invitee)?;
    }
    let answered = |world: &W| world.introductions() / 2;
    run_to(world, "friendships", friendships.len(), answered, |_| {
        Ok(false)
    })
}

/// Each pair as (inviter, invitee), and the size of mailbox that they need.
fn friendships(trace: &Trace) -> anyhow::Result<(Vec<(usize, usize)>, u32)> {
    let pairs: BTreeSet<_> = trace
        .messages
        .iter()
        .map(|m| (m.from.min(m.to), m.from.max(m.to)))
        .collect();
    let mut contacts = vec![0; trace.users];
    for user in pairs.iter().flat_map(|&(one, other)| [one, other]) {
        contacts[user] += 1;
    }
    // Inviting takes a second place, so the one with more room invites.
    let oriented = |(a, b): (usize, usize)| {
        if contacts[a] <= contacts[b] {
            (a, b)
        } else {
            (b, a)
        }
    };
    let friendships: Vec<_> = pairs.into_iter().map(oriented).collect();
    let mut places: Vec<u32> = contacts;
    for &(inviter, _) in &friendships {
        places[inviter] += 1;
    }
    let most = places.into_iter().max().unwrap_or(0);
    ensure!(
        most <= MAX_PLACES,
        "one user needs {most} places, and a mailbox has at most {MAX_PLACES}"
    );
    Ok((
        friendships,
        most.next_multiple_of(64).max(Parameters::new("").friends),
    ))
}

/// Runs rounds until `count` reaches `total`, or has stalled with nothing left to feed in. `feed`
/// comes before each round, and tells whether it has more for later.
fn run_to<W: Stage>(
    world: &mut W,
    label: &'static str,
    total: usize,
    count: impl Fn(&W) -> u64,
    mut feed: impl FnMut(&mut W) -> anyhow::Result<bool>,
) -> anyhow::Result<()> {
    let mut progress = Progress::new(label, total as u64)?;
    let (mut done, mut stalled) = (0, 0);
    while done < total as u64 && stalled < STALL_ROUNDS {
        let has_more = feed(world)?;
        world.run(1)?;
        stalled = if has_more || count(world) > done {
            0
        } else {
            stalled + 1
        };
        done = count(world);
        progress.set(done, world.round());
    }
    Ok(())
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{} of {} messages delivered among {} clients in {} rounds: {} duplicated, {} reordered, \
             {} corrupted; median latency {} rounds; {} path, {:.0} s",
            self.delivered,
            self.messages,
            self.clients,
            self.rounds,
            self.duplicated,
            self.reordered,
            self.corrupted,
            self.median_latency_rounds,
            self.vector_path,
            self.seconds,
        )
    }
}
