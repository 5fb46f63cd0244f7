//! `hold`: many real sessions with nothing but cover traffic and no file lane, to load a cluster and
//! its proxies.

use std::{
    fmt, fs,
    path::PathBuf,
    sync::{
        Arc, Once,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Context, anyhow};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use pingpong_client_core::frames::FrameEvent;
use pingpong_client_transport::{
    ConnectionError, Dialer, Link, Profile, Signal, Timer, keep_connected,
};
use pingpong_protocol::{MailboxKey, Mark, Open, PerLane, Refusal};
use serde::Serialize;
use tokio::{
    sync::{Semaphore, mpsc, watch},
    task::JoinSet,
    time::{sleep, timeout},
};

/// Sessions that may be opening at once, so that handshakes do not time out in a queue.
const OPENING_AT_ONCE: usize = 200;
const OPEN_TIMEOUT: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The cluster's profile
    #[arg(long, value_name = "FILE")]
    profile: PathBuf,

    /// Sessions, each with its own account and connection
    #[arg(long, value_name = "N", default_value_t = 2000)]
    clients: u32,

    /// How long to hold them, once all are open
    #[arg(long, value_name = "N", default_value_t = 20)]
    seconds: u64,
}

#[derive(Default, Serialize)]
pub(crate) struct Report {
    clients: u32,
    /// Sessions that began, counting those that began again.
    opened: AtomicU64,
    /// Sessions that ended before we ended them.
    dropped: AtomicU64,
    replies: AtomicU64,
    /// Accounts that found no room at first. They try again, since an operator may add shards.
    refused: AtomicU64,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Report> {
    let read = || anyhow::Ok(Profile::from_json(&fs::read(&args.profile)?)?);
    let profile = read().with_context(|| args.profile.display().to_string())?;
    let (_, most_files) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most_files, most_files)
        .context("cannot raise the limit on open files")?;

    let report = Arc::new(Report {
        clients: args.clients,
        ..Report::default()
    });
    tokio::runtime::Runtime::new()?.block_on(hold(args, &profile, &report))?;
    Arc::into_inner(report).context("a session outlived the run")
}

async fn hold(args: &Args, profile: &Profile, report: &Arc<Report>) -> anyhow::Result<()> {
    let dialer = Arc::new(Dialer::new(profile)?);
    let openings = Arc::new(Semaphore::new(OPENING_AT_ONCE));
    let (stop, stopping) = watch::channel(false);
    let trouble = watch::Sender::new(String::new());
    let mut sessions = JoinSet::new();
    let wait_for_room = async |permits: usize| {
        let room = timeout(OPEN_TIMEOUT, openings.acquire_many(permits as u32)).await;
        let stuck = |_| match report.refused.load(Relaxed) {
            0 => anyhow!("sessions are not opening: {}", *trouble.borrow()),
            refused => anyhow!(
                "{} sessions opened, and {refused} accounts were refused: {}",
                report.opened.load(Relaxed),
                Refusal::NoRoomForAccount
            ),
        };
        room.map_err(stuck)??.forget();
        anyhow::Ok(())
    };

    for _ in 0..args.clients {
        wait_for_room(1).await?;
        let session = Session {
            report: report.clone(),
            openings: openings.clone(),
            stopping: stopping.clone(),
            trouble: trouble.clone(),
        };
        sessions.spawn(session.run(dialer.clone(), profile.friends));
    }
    tokio::select! {
        opened = wait_for_room(OPENING_AT_ONCE) => opened?,
        Some(failed) = sessions.join_next() => failed??,
    }
    eprintln!("holding");
    sleep(Duration::from_secs(args.seconds)).await;
    stop.send_replace(true);
    sessions.join_all().await.into_iter().collect()
}

struct Session {
    report: Arc<Report>,
    openings: Arc<Semaphore>,
    stopping: watch::Receiver<bool>,
    trouble: watch::Sender<String>,
}

impl Session {
    async fn run(self, dialer: Arc<Dialer>, places: u32) -> anyhow::Result<()> {
        let open = Open::new(
            MailboxKey(rand::random()),
            PerLane::text_only(vec![Mark::default(); places as usize]),
        );
        let (first_open, first_refusal) = (Once::new(), Once::new());
        let count = |event: FrameEvent| match event {
            FrameEvent::Opened { .. } => {
                first_open.call_once(|| self.openings.add_permits(1));
                Some(&self.report.opened)
            }
            FrameEvent::Served { .. } => Some(&self.report.replies),
            FrameEvent::Closed if first_open.is_completed() && !*self.stopping.borrow() => {
                Some(&self.report.dropped)
            }
            _ => None,
        };
        let tell = |signal| match signal {
            Signal::Events(events) => {
                for counter in events.into_iter().filter_map(count) {
                    counter.fetch_add(1, Relaxed);
                }
            }
            Signal::Offline(ConnectionError::Refused(refusal @ Refusal::NoRoomForAccount)) => {
                first_refusal.call_once(|| {
                    if self.report.refused.fetch_add(1, Relaxed) == 0 {
                        eprintln!("an account was refused, and keeps trying: {refusal}");
                    }
                });
            }
            Signal::Offline(error) => drop(self.trouble.send_replace(error.to_string())),
        };
        let stop = async { drop(self.stopping.clone().changed().await) };
        let (secret, (_, no_transmits)) = (rand::random::<[u8; 32]>(), mpsc::unbounded_channel());
        let link = Link::new(dialer.profile(), open.into(), &mut rand::rng());
        let held = keep_connected(
            &dialer,
            &secret.into(),
            Timer::Shared,
            link,
            no_transmits,
            tell,
            stop,
        )
        .await;
        Ok(held.inspect_err(|error| drop(self.trouble.send_replace(error.to_string())))?)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            clients,
            opened,
            dropped,
            replies,
            refused,
        } = self;
        write!(
            out,
            "{clients} clients: {opened:?} sessions opened, {dropped:?} dropped, \
             {refused:?} refused at first, {replies:?} replies"
        )
    }
}
