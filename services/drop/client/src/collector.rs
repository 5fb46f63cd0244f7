//! Collects from each drop box of a home, at times that depend on the clock alone.

use std::{
    collections::HashMap,
    io,
    sync::Arc,
    thread::{self, JoinHandle},
    time::Duration,
};

use pingpong_client::Home;
use pingpong_client_transport::since_epoch;
use tokio::{sync::watch, time::sleep};

use crate::{
    Error, Remote, collection, inbox, now,
    records::{DropBox, Journalist, Load},
    runtime,
};

const COLLECTIONS_PER_EPOCH: u32 = 4;
const MIN_PERIOD: Duration = Duration::from_millis(500);
/// How long before its time a post is made, at most.
const MAX_LEAD: Duration = Duration::from_secs(10);
/// How often the home is checked for a new drop box, and how many of those checks pass between expiries.
const POLL: Duration = Duration::from_millis(500);
const POLLS_PER_EXPIRY: u32 = 20;

/// Runs on threads of its own until it is dropped, which also closes its handles on the home.
pub struct Collector(Option<(watch::Sender<()>, JoinHandle<()>)>);

/// What a collection brought. None holds a tip's text.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// A tip from a source who is not muted.
    Tip {
        /// The thread's name.
        source: String,
        /// The desk's name.
        desk: String,
    },
    /// Somebody is flooding the public mailboxes.
    Jammed,
    /// One server no longer has an epoch, so its tips stay unconfirmed.
    Lost,
    /// The desk has been closed for two weeks, or its owner has taken this journalist off its card.
    Removed {
        /// The desk's name.
        desk: String,
    },
    /// A collection failed, for another cause than the last. The next is at its usual time.
    Failed(Error),
}

type Tell = Arc<dyn Fn(Event) + Send + Sync>;

impl Collector {
    /// Starts to collect for the home's desks, and for those that are opened later.
    pub fn start(home: &Home) -> io::Result<Self> {
        Self::start_with(home, |_| {})
    }

    /// As [`Self::start`]. `tell` is called on the collector's threads, and must return soon.
    pub fn start_with(
        home: &Home,
        tell: impl Fn(Event) + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let home = home.reopen().map_err(io::Error::other)?;
        let (stop, stopped) = watch::channel(());
        let thread = thread::Builder::new()
            .spawn(move || supervise(home, &stopped, &(Arc::new(tell) as Tell)))?;
        Ok(Self(Some((stop, thread))))
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            thread.join().ok();
        }
    }
}

/// Each drop box has a thread, so that work for one cannot move the requests to another.
fn supervise(mut home: Home, stopped: &watch::Receiver<()>, tell: &Tell) {
    let (mut threads, mut failures) = (
        HashMap::<String, JoinHandle<()>>::new(),
        Failures::new(tell),
    );
    let poll = async {
        for turn in (0..POLLS_PER_EXPIRY).cycle() {
            let mut check = || {
                threads.retain(|_, thread| !thread.is_finished());
                for (key, drop_box) in home.load_all::<DropBox>()? {
                    if !drop_box.cards.is_empty() && !threads.contains_key(&key) {
                        let (home, stopped, tell) = (home.reopen()?, stopped.clone(), tell.clone());
                        let (own_key, epoch) = (key.clone(), drop_box.servers.parameters.epoch());
                        let run = move || {
                            until(
                                &stopped,
                                &tell,
                                keep_collecting(home, &own_key, epoch, &tell),
                            )
                        };
                        threads.insert(
                            key,
                            thread::Builder::new().spawn(run).map_err(Error::Runtime)?,
                        );
                    }
                }
                match turn {
                    0 => inbox::erase_expired(&mut home),
                    _ => Ok(()),
                }
            };
            failures.note(check());
            sleep(POLL).await;
        }
    };
    until(stopped, tell, poll);
    threads.into_values().for_each(|thread| drop(thread.join()));
}

fn until(stopped: &watch::Receiver<()>, tell: &Tell, work: impl Future<Output = ()>) {
    let mut stopped = stopped.clone();
    let runtime = match runtime() {
        Ok(runtime) => runtime,
        Err(error) => return tell(Event::Failed(error)),
    };
    runtime.block_on(async {
        tokio::select! {
            () = work => {}
            _ = stopped.changed() => {}
        }
    });
    // A name lookup cannot be cancelled.
    runtime.shutdown_background();
}

/// Returns when the home has no desk at this drop box any more.
async fn keep_collecting(mut home: Home, key: &str, epoch: Duration, tell: &Tell) {
    let period = (epoch / COLLECTIONS_PER_EPOCH).max(MIN_PERIOD);
    let (lead, mut failures) = ((period / 4).min(MAX_LEAD), Failures::new(tell));
    let mut due = since_epoch() + lead;
    loop {
        match collect(&mut home, key, due, tell).await {
            Ok(false) => return,
            result => failures.note(result.map(drop)),
        }
        due = next_time(since_epoch() + lead, period);
        sleep((due - lead).saturating_sub(since_epoch())).await;
    }
}

/// A quarter of a period after each multiple of it, which leaves an epoch time to close.
fn next_time(after: Duration, period: Duration) -> Duration {
    let (period, offset) = (period.as_millis(), period.as_millis() / 4);
    let next = ((after.as_millis() + period - offset) / period) * period + offset;
    Duration::from_millis(next as u64)
}

/// Makes a post now, and starts the requests when they are `due`. False if there is no desk.
async fn collect(home: &mut Home, key: &str, due: Duration, tell: &Tell) -> Result<bool, Error> {
    let Some(drop_box) = home.load::<DropBox>(key)?.filter(|it| !it.cards.is_empty()) else {
        return Ok(false);
    };
    let journalist: Journalist = home.load("")?.ok_or(Error::Damaged)?;
    let mut remote = Remote::new(
        &drop_box.servers,
        &journalist.secret,
        home.proxy()?.as_ref(),
    )?;
    let post = collection::prepare(home, key, None, due)?;
    sleep(due.saturating_sub(since_epoch())).await;
    let fetched = collection::fetch(&mut remote, &post, drop_box.next_epoch).await;
    drop(remote);
    // The connections close in tasks of their own, and must not wait for the tips to be opened.
    tokio::task::yield_now().await;
    let events = home.update_records(|records| collection::store(records, key, &fetched, now()))?;
    events.into_iter().for_each(|event| tell(event));
    fetched.error.map_or(Ok(true), Err)
}

/// Tells of each cause once, however often it comes in a row.
struct Failures<'a> {
    tell: &'a Tell,
    last: Option<String>,
}

impl<'a> Failures<'a> {
    fn new(tell: &'a Tell) -> Self {
        Self { tell, last: None }
    }

    fn note(&mut self, result: Result<(), Error>) {
        let cause = result.as_ref().err().map(Error::to_string);
        if let Err(error) = result
            && cause != self.last
        {
            (self.tell)(Event::Failed(error));
        }
        self.last = cause;
    }
}

#[cfg(test)]
#[test]
fn collections_fall_on_a_grid_however_long_the_last_one_took() {
    let next = |after| next_time(Duration::from_secs(after), Duration::from_secs(900)).as_secs();
    assert_eq!(
        [0, 224, 225, 226, 1124, 5000].map(next),
        [225, 225, 1125, 1125, 1125, 5625]
    );
}
