//! The thread that owns the database. It commits all that has come in together, and only then tells it.

use std::{
    collections::BTreeMap,
    iter,
    path::Path,
    sync::{
        atomic::{AtomicU64, Ordering::Relaxed},
        mpsc::{Receiver, RecvTimeoutError, Sender, channel},
    },
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, anyhow};
use pingpong_pir_core::{
    Store, StoreLimits,
    link::{FromStore, ToStore},
};
use tokio::sync::{mpsc, oneshot};

use crate::{
    disk::Disk,
    link::Link,
    metrics::{Monitor, StoreMetrics},
};

const EXPIRY_INTERVAL: Duration = Duration::from_secs(30);
const MOST_IN_A_COMMIT: usize = 4096;
/// The rows in one message to a worker.
const EDITS_AT_ONCE: usize = 512;
/// Room for the largest table, and some time. A worker that is further behind must start again.
const BACKLOG: usize = 8192;

enum Input {
    Linked(u64, mpsc::Sender<Vec<FromStore>>),
    Message(u64, ToStore),
    Stop,
}

pub(crate) struct StoreThread {
    handle: StoreHandle,
    ended: oneshot::Receiver<anyhow::Result<()>>,
}

/// Makes links to the store.
#[derive(Clone)]
pub(crate) struct StoreHandle(Sender<Input>);

impl StoreHandle {
    pub(crate) fn link(&self) -> Link {
        static LINKS: AtomicU64 = AtomicU64::new(0);
        let (number, inputs) = (LINKS.fetch_add(1, Relaxed), self.0.clone());
        let (sender, incoming) = mpsc::channel(BACKLOG);
        inputs.send(Input::Linked(number, sender)).ok();
        Link {
            send: Box::new(move |message| drop(inputs.send(Input::Message(number, message)))),
            incoming,
        }
    }
}

impl StoreThread {
    pub(crate) fn start(
        directory: &Path,
        limits: StoreLimits,
        monitor: &mut Monitor,
    ) -> anyhow::Result<Self> {
        let (disk, saved) = Disk::open(directory, limits)?;
        let state = State {
            metrics: monitor.for_store(limits.max_accounts, saved.accounts.len()),
            store: Store::new(limits, saved.accounts),
            limits,
            disk,
            workers: BTreeMap::new(),
            started: (Instant::now(), saved.clock_secs),
        };
        let ((sender, inputs), (end, ended)) = (channel(), oneshot::channel());
        let run = move || drop(end.send(state.run(&inputs).context("the database has failed")));
        thread::Builder::new().name("store".into()).spawn(run)?;
        let handle = StoreHandle(sender);
        Ok(Self { handle, ended })
    }

    pub(crate) fn handle(&self) -> StoreHandle {
        self.handle.clone()
    }

    /// Completes only if the store can go on no longer, as when its disk is full.
    pub(crate) async fn failed(&mut self) -> anyhow::Error {
        let error = (&mut self.ended).await.ok().and_then(Result::err);
        error.unwrap_or_else(|| anyhow!("the store has stopped"))
    }

    /// Closes the database, which spares the next start a check of all of it.
    pub(crate) async fn stop(self) -> anyhow::Result<()> {
        self.handle.0.send(Input::Stop).ok();
        self.ended.await?
    }
}

struct State {
    store: Store,
    limits: StoreLimits,
    disk: Disk,
    workers: BTreeMap<u64, mpsc::Sender<Vec<FromStore>>>,
    metrics: StoreMetrics,
    /// When this process started, and what the store's clock said then.
    started: (Instant, u64),
}

impl State {
    fn run(mut self, inputs: &Receiver<Input>) -> anyhow::Result<()> {
        let mut expired_at = Instant::now();
        loop {
            let first = match inputs.recv_timeout(EXPIRY_INTERVAL) {
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                received => received.ok(),
            };
            let now = self.started.1 + self.started.0.elapsed().as_secs();
            for input in first
                .into_iter()
                .chain(inputs.try_iter())
                .take(MOST_IN_A_COMMIT)
            {
                match input {
                    Input::Linked(number, worker) => self.catch_up(number, worker)?,
                    Input::Message(worker, message) => self.store.handle(worker, message, now),
                    Input::Stop => return Ok(()),
                }
            }
            if expired_at.elapsed() >= EXPIRY_INTERVAL {
                expired_at = Instant::now();
                self.store.expire(now);
            }
            self.commit(now)?;
        }
    }

    /// What is not committed yet reaches the new worker as it does the others.
    fn catch_up(
        &mut self,
        number: u64,
        worker: mpsc::Sender<Vec<FromStore>>,
    ) -> anyhow::Result<()> {
        let sizes = FromStore::Sizes {
            cell_bytes: self.limits.cell_bytes,
            ring_cells: self.limits.ring_cells,
        };
        let edits = self.disk.edits()?.into_iter().map(FromStore::Edit);
        if send(
            &worker,
            iter::once(sizes).chain(edits).chain([FromStore::Synced]),
        ) {
            self.workers.insert(number, worker);
        }
        Ok(())
    }

    fn commit(&mut self, now: u64) -> anyhow::Result<()> {
        let (outcome, began) = (self.store.take_outcome(), Instant::now());
        self.disk.commit(&outcome, now)?;
        self.metrics.commits.observe(began.elapsed().as_secs_f64());
        self.metrics.accounts.set(self.store.accounts() as i64);
        self.workers.retain(|number, worker| {
            let edits = outcome.edits.iter().cloned().map(FromStore::Edit);
            let verdicts = outcome.verdicts.iter().filter(|(to, ..)| to == number);
            let verdicts =
                verdicts.map(|(_, session, it)| FromStore::Verdict(*session, it.clone()));
            send(worker, edits.chain(verdicts))
        });
        Ok(())
    }
}

/// False if the worker has gone, or is too far behind.
fn send(
    worker: &mpsc::Sender<Vec<FromStore>>,
    mut messages: impl Iterator<Item = FromStore>,
) -> bool {
    let batches = iter::repeat_with(|| Vec::from_iter(messages.by_ref().take(EDITS_AT_ONCE)));
    (batches.take_while(|batch| !batch.is_empty())).all(|batch| worker.try_send(batch).is_ok())
}
