//! Side a's loop: it puts writes in order, closes epochs, and takes each step to side b.

use std::{
    sync::{
        Arc,
        mpsc::{Receiver, RecvTimeoutError},
    },
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use pingpong_client_transport::since_epoch;
use pingpong_drop_core::{
    Identity, Refusal, Signature, Write,
    link::{Action, MAX_BATCH, MAX_REPLY_BYTES, Outcome, Reply, Step},
};
use pingpong_drop_transport::Http;
use tokio::{runtime::Runtime, sync::oneshot, time::timeout};

use crate::{
    metrics::Metrics,
    store::{Examined, Store},
};

const HEARTBEAT: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(200);
/// A step that takes longer is sent again, on a new connection.
const CALL_TIMEOUT: Duration = Duration::from_secs(20);
const STOPPED: &str = "the server has stopped";

pub(crate) type Verdict = Result<[Signature; 2], Refusal>;

/// A write that has passed the cheap checks, and its waiting client.
pub(crate) type Job = (Write, oneshot::Sender<Verdict>);

pub(crate) struct Leader {
    pub(crate) identity: Arc<Identity>,
    pub(crate) store: Store,
    pub(crate) jobs: Receiver<Job>,
    pub(crate) peer: Http,
    pub(crate) metrics: Metrics,
    /// Its own, for `peer`.
    pub(crate) runtime: Runtime,
    /// Why the last call failed, so that one cause is logged once.
    pub(crate) trouble: Option<String>,
}

impl Leader {
    /// Returns only if the disk fails or the server is dropped.
    pub(crate) fn run(mut self, pending: Option<Step>) -> anyhow::Result<()> {
        if let Some(step) = pending {
            let examined = self.store.examine_again(&step);
            self.carry_out(step, examined, Vec::new())?;
        }
        let parameters = *self.identity.parameters();
        let (mut last_call, mut next_attempt) = (None::<Instant>, Instant::now());
        loop {
            let due = parameters.epoch_at(since_epoch());
            if due > self.store.ledger().epoch && Instant::now() >= next_attempt {
                self.propose(Action::Open(due), Vec::new(), Vec::new())?;
                // If side b's clock is behind, writes go on into the old epoch meanwhile.
                next_attempt = Instant::now() + RETRY_PAUSE;
            } else if last_call.is_none_or(|it| it.elapsed() >= HEARTBEAT) {
                self.call(None)?;
                last_call = Some(Instant::now());
            }
            let boundary = Duration::from_secs((due + 1) * u64::from(parameters.epoch_seconds));
            let wait = boundary.saturating_sub(since_epoch()).min(RETRY_PAUSE);
            match self.jobs.recv_timeout(wait) {
                Ok(first) => {
                    let more = self.jobs.try_iter().take(MAX_BATCH - 1);
                    self.write([first].into_iter().chain(more).collect())?;
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => anyhow::bail!(STOPPED),
            }
        }
    }

    fn write(&mut self, jobs: Vec<Job>) -> anyhow::Result<()> {
        let start = Instant::now();
        let all = self.store.examine(jobs.iter().map(|job| job.0.bytes()));
        let (mut writes, mut examined, mut waiting) = (Vec::new(), Vec::new(), Vec::new());
        for (one, job) in all.into_iter().zip(jobs) {
            match &one {
                Ok((write, audited)) => {
                    writes.push((write.bytes().to_vec(), audited.digest));
                    examined.push(one);
                    waiting.push(job);
                }
                Err(refusal) => drop(job.1.send(Err(*refusal))),
            }
        }
        if !writes.is_empty() {
            self.propose(Action::Writes(writes), examined, waiting)?;
            self.metrics.batches.observe(start.elapsed().as_secs_f64());
        }
        Ok(())
    }

    fn propose(
        &mut self,
        action: Action,
        examined: Vec<Examined>,
        waiting: Vec<Job>,
    ) -> anyhow::Result<()> {
        let step = self.store.ledger().next(action);
        self.store.propose(&step)?;
        self.carry_out(step, examined, waiting)
    }

    /// Takes a pending step to its end. A client that is dropped here hears that side b is unavailable.
    fn carry_out(
        &mut self,
        mut step: Step,
        mut examined: Vec<Examined>,
        mut waiting: Vec<Job>,
    ) -> anyhow::Result<()> {
        let outcome = loop {
            match self.call(Some(&step))? {
                Reply::Decided(outcome) if self.store.ledger().after(&step, &outcome).is_ok() => {
                    break outcome;
                }
                Reply::OutOfStep(sequence, epoch)
                    if epoch <= self.identity.parameters().epoch_at(since_epoch()) =>
                {
                    (examined, waiting) = (Vec::new(), Vec::new());
                    step = self.store.ledger().reset(sequence, epoch);
                    self.store.propose(&step)?;
                }
                _ => {
                    self.lose_peer("its answer does not fit the step, or its clock is ahead".into())
                }
            }
            self.pause()?;
        };
        let identity = &self.identity;
        let answer = || {
            let Outcome::Receipts(receipts) = &outcome else {
                return;
            };
            for ((write, client), receipt) in waiting.into_iter().zip(receipts) {
                let both = receipt.map(|theirs| [identity.receipt(write.id()), theirs]);
                client.send(both.ok_or(Refusal::Audit)).ok();
            }
        };
        self.store.finish(&step, &outcome, examined, answer)
    }

    /// Asks until side b answers.
    fn call(&mut self, step: Option<&Step>) -> anyhow::Result<Reply> {
        loop {
            let (request, nonce) = self.identity.seal_request(step, &mut rand::rng());
            let call = async {
                let response = self
                    .peer
                    .request("/v1/link", Some(request), MAX_REPLY_BYTES);
                let (status, bytes) = timeout(CALL_TIMEOUT, response).await??;
                ensure!(
                    status != 403,
                    "it has other keys or sizes; compare the two sides' settings"
                );
                ensure!(status == 200, "it answers with {status}");
                self.identity
                    .open_reply(&bytes, &nonce)
                    .context("its answer is not genuine")
            };
            match self.runtime.block_on(call) {
                Ok(reply) => {
                    self.metrics.peer_seen();
                    if matches!(reply, Reply::Here) && self.trouble.take().is_some() {
                        tracing::info!("side b answers again");
                    }
                    return Ok(reply);
                }
                Err(cause) => self.lose_peer(format!("{cause:#}")),
            }
            self.pause()?;
        }
    }

    fn lose_peer(&mut self, cause: String) {
        self.metrics.peer_lost();
        if self.trouble.as_ref() != Some(&cause) {
            tracing::warn!(cause, "no link to side b");
        }
        self.trouble = Some(cause);
    }

    /// Turns away the writes that come meanwhile.
    fn pause(&self) -> anyhow::Result<()> {
        sleep(RETRY_PAUSE);
        loop {
            match self.jobs.recv_timeout(Duration::ZERO) {
                Ok(job) => drop(job),
                Err(RecvTimeoutError::Timeout) => return Ok(()),
                Err(RecvTimeoutError::Disconnected) => anyhow::bail!(STOPPED),
            }
        }
    }
}
