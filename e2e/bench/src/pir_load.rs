//! `pir-load`: `pingpong serve`, and the library's client with a home on disk for each person.

mod server;

use std::{
    collections::BTreeMap,
    env, fmt,
    path::{Path, PathBuf},
    sync::mpsc::{Receiver, Sender, channel},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use pingpong_client::{Error, Event, Home};
use rand::{RngExt, SeedableRng, rngs::ChaCha20Rng};
use serde::Serialize;
use tokio::sync::watch;

use self::server::Server;
use crate::nodes::process::Process;

/// No step takes so many rounds unless something is wrong.
const MOST_ROUNDS: u32 = 30;
/// A busy machine leaves many short rounds out.
const LEAST_TIMEOUT: Duration = Duration::from_secs(240);

/// People arrive over so many rounds. A client's first lattice key costs it several queries' time.
const ARRIVAL_ROUNDS: u32 = 3;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// People, who are friends in pairs. Each sends one text
    #[arg(long, value_name = "N", default_value_t = 50, value_parser = clap::value_parser!(u32).range(2..))]
    people: u32,

    /// The length of a round
    #[arg(long, default_value = "2s", value_parser = humantime::parse_duration)]
    round: Duration,

    /// The rounds to measure, once all are friends
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,

    /// The program to serve with [default: the pingpong beside this one]
    #[arg(long, value_name = "FILE")]
    pingpong: Option<PathBuf>,

    /// Up to how many accounts the server broadcasts its rows [default: while that is cheaper]
    #[arg(long, value_name = "N")]
    broadcast_accounts: Option<u32>,
}

#[derive(Serialize)]
pub(crate) struct Report {
    people: u32,
    round_ms: u128,
    retrieval: &'static str,
    /// In the rounds that were measured. A client that is late leaves a round out.
    requests: u64,
    expected_requests: u64,
    /// Those that took over half a round, in the whole run.
    late_replies: u64,
    /// Sessions that ended before we ended them.
    dropped: u32,
    mean_reply_ms: f64,
    median_delivery_seconds: f64,
    longest_delivery_seconds: f64,
    /// For one client, both ways, as the server counted the frames of those rounds.
    bytes_per_day: u64,
    server_ms_per_request: f64,
    client_ms_per_request: f64,
    server_peak_resident_bytes: u64,
}

/// What a person's client has reported, and when.
type News = (usize, Instant, Event);

struct Crowd {
    homes: Vec<Home>,
    news: Receiver<News>,
    dropped: u32,
    timeout: Duration,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Report> {
    ensure!(args.people.is_multiple_of(2), "--people must be even");
    let (_, files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, files, files)?;
    let beside = || env::current_exe().map(|path| path.with_file_name("pingpong"));
    let (program, directory) = (
        args.pingpong.clone().map_or_else(beside, Ok)?,
        tempfile::tempdir()?,
    );
    let server = Server::start(&program, directory.path(), args)?;
    let homes = befriend(&server, directory.path(), args.people as usize)?;

    let ((tell, news), stop) = (channel(), watch::Sender::new(()));
    let mut clients = Vec::new();
    for (number, home) in homes.iter().enumerate() {
        clients.push(go_online(
            number,
            home.reopen()?,
            tell.clone(),
            stop.subscribe(),
        ));
        // Each keeps the phase of the round that they came in.
        thread::sleep(args.round * ARRIVAL_ROUNDS / args.people);
    }
    let mut crowd = Crowd {
        homes,
        news,
        dropped: 0,
        timeout: (args.round * MOST_ROUNDS).max(LEAST_TIMEOUT),
    };
    let report = measure(args, &server, &mut crowd);
    drop(stop);
    for client in clients {
        client.join().ok().context("a client has crashed")??;
    }
    report
}

fn befriend(server: &Server, directory: &Path, people: usize) -> anyhow::Result<Vec<Home>> {
    let mut homes: Vec<Home> = Vec::new();
    for number in 0..people {
        let mut home = Home::init(&directory.join(number.to_string()), &server.profile)?;
        home.set_sign_up_token(Some(&server.token))?;
        if number % 2 == 1 {
            let link = homes[number - 1].invite("friend")?;
            home.accept("friend", &link, &mut rand::rng())?;
        }
        homes.push(home);
    }
    Ok(homes)
}

fn go_online(
    number: usize,
    home: Home,
    tell: Sender<News>,
    mut stop: watch::Receiver<()>,
) -> JoinHandle<Result<(), Error>> {
    let stop = async move { drop(stop.changed().await) };
    let tell = move |event| drop(tell.send((number, Instant::now(), event)));
    thread::spawn(|| pingpong_client::run(home, stop, tell))
}

fn measure(args: &Args, server: &Server, crowd: &mut Crowd) -> anyhow::Result<Report> {
    crowd.wait_for_each(|event| matches!(event, Event::Standing { .. }))?;
    // New friends first tell each other of their devices. A text comes after all that.
    for home in &mut crowd.homes {
        home.send("friend", "Hello")?;
    }
    crowd.wait_for_each(|event| matches!(event, Event::Received { .. }))?;
    eprintln!("all are friends");
    let ours = Process(std::process::id());
    let sample = || {
        anyhow::Ok((
            server.metrics()?,
            server.process().cpu_time()?,
            ours.cpu_time()?,
        ))
    };
    let (started, (before, server_before, ours_before)) = (Instant::now(), sample()?);

    let rng = &mut ChaCha20Rng::seed_from_u64(0);
    let mut moments =
        Vec::from_iter((0..crowd.homes.len()).map(|it| (args.round.mul_f64(rng.random()), it)));
    moments.sort();
    let mut sent = vec![started; moments.len()];
    for (moment, number) in moments {
        thread::sleep((started + moment).saturating_duration_since(Instant::now()));
        crowd.homes[number].send("friend", &text(number))?;
        sent[number] = Instant::now();
    }
    thread::sleep((started + args.round * args.rounds).saturating_duration_since(Instant::now()));
    let (after, server_after, ours_after) = sample()?;
    let arrivals = crowd.wait_for_each(|event| matches!(event, Event::Received { .. }))?;

    let mut delays = Vec::new();
    for (number, (at, event)) in arrivals.into_iter().enumerate() {
        let is_right =
            matches!(event, Event::Received { message, .. } if message.text == text(number ^ 1));
        ensure!(is_right, "person {number} got another text than was sent");
        delays.push((at - sent[number ^ 1]).as_secs_f64());
    }
    delays.sort_by(f64::total_cmp);
    let (last, grown) = (server.metrics()?, |name| {
        anyhow::Ok(after.get(name)? - before.get(name)?)
    });
    let requests = grown("requests_total")?;
    let bytes = grown("received_bytes_total")? + grown("sent_bytes_total")?;
    Ok(Report {
        people: args.people,
        round_ms: args.round.as_millis(),
        retrieval: if grown("queries_total")? > 0.0 {
            "lattice"
        } else {
            "broadcast"
        },
        requests: requests as u64,
        expected_requests: u64::from(args.people) * u64::from(args.rounds),
        late_replies: last.get("late_replies_total")? as u64,
        dropped: crowd.dropped,
        mean_reply_ms: grown("reply_seconds_sum")? * 1e3 / requests,
        median_delivery_seconds: delays[delays.len() / 2],
        longest_delivery_seconds: delays[delays.len() - 1],
        bytes_per_day: (bytes / requests * 86_400.0 / args.round.as_secs_f64()) as u64,
        server_ms_per_request: (server_after - server_before).as_secs_f64() * 1e3 / requests,
        client_ms_per_request: (ours_after - ours_before).as_secs_f64() * 1e3 / requests,
        server_peak_resident_bytes: server.process().peak_resident_bytes()?,
    })
}

fn text(number: usize) -> String {
    format!("A line of chat from person {number}.")
}

impl Crowd {
    /// One such event for each person.
    fn wait_for_each(
        &mut self,
        is_wanted: impl Fn(&Event) -> bool,
    ) -> anyhow::Result<Vec<(Instant, Event)>> {
        let deadline = Instant::now() + self.timeout;
        let mut found = BTreeMap::new();
        while found.len() < self.homes.len() {
            match self
                .news
                .recv_timeout(deadline.saturating_duration_since(Instant::now()))
            {
                Ok((number, at, event)) if is_wanted(&event) => {
                    drop(found.insert(number, (at, event)))
                }
                Ok((_, _, Event::Offline(_))) => self.dropped += 1,
                Ok(_) => {}
                Err(_) => bail!("only {} people got on in time", found.len()),
            }
        }
        Ok(found.into_values().collect())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{} people at {} ms rounds, by {}: {} of {} requests, {} replies late, {} sessions dropped; \
             a text takes {:.1} s (the slowest {:.1} s); {} MB a day each; a request costs the server \
             {:.1} ms and its client {:.1} ms",
            self.people,
            self.round_ms,
            self.retrieval,
            self.requests,
            self.expected_requests,
            self.late_replies,
            self.dropped,
            self.median_delivery_seconds,
            self.longest_delivery_seconds,
            self.bytes_per_day / 1_000_000,
            self.server_ms_per_request,
            self.client_ms_per_request,
        )
    }
}
