//! One side's mailboxes, in memory and on disk, and the steps that change them.

use std::{sync::Arc, time::Duration};

use anyhow::Context;
use pingpong_drop_core::{
    Audited, Identity, Leaves, Refusal, Side, Table, Write,
    link::{Action, Ledger, Outcome, Reply, Seen, Step},
};

use crate::{
    Settings,
    disk::{Disk, Saved},
    journal::{Entry, Journal},
    metrics::Metrics,
    workers::Workers,
};

/// The table is saved after so many writes, which bounds the work of a start.
const SAVE_EVERY: usize = 2048;
/// So many writes share one pass over the table. Nobody reads it until its epoch ends.
pub const SWEEP_EVERY: usize = 32;

pub(crate) struct Store {
    identity: Arc<Identity>,
    journal: Journal,
    metrics: Metrics,
    settings: Settings,
    workers: Workers,
    table: Table,
    /// Accepted and on the disk, and not in `table` yet.
    unswept: Vec<Leaves>,
    /// Freed one for each new write. Freed at once, their pages would go back to the kernel.
    swept: Vec<Leaves>,
    ledger: Ledger,
    seen: Seen,
    /// Writes since the table was saved.
    logged: usize,
}

/// A write, and what this side makes of it.
pub(crate) type Examined = Result<(Write, Audited), Refusal>;

impl Store {
    pub(crate) fn load(
        identity: Arc<Identity>,
        disk: Arc<Disk>,
        metrics: Metrics,
        settings: &Settings,
    ) -> anyhow::Result<Self> {
        let journal = Journal::open(&settings.dir, disk.clone())?;
        let mut table = Table::new(identity.parameters());
        let Saved { ledger, seen, log } = disk.load(&mut table)?;
        metrics.epoch.set(ledger.epoch);
        (metrics.last_epoch_writes).set(disk.writes_in(ledger.epoch.saturating_sub(1))?);
        let mut store = Self {
            identity,
            journal,
            metrics,
            settings: settings.clone(),
            workers: Workers::new(settings.threads())?,
            table,
            unswept: Vec::new(),
            swept: Vec::new(),
            ledger,
            seen,
            logged: log.iter().map(Vec::len).sum(),
        };
        for batch in log {
            let examined = store.audit(batch.iter().map(|it| store.parse(it)).collect());
            let leaves = examined.into_iter().map(|it| it.map(|it| it.1.leaves));
            let leaves = leaves.collect::<Result<Vec<_>, _>>();
            store.apply(leaves.context("the log of writes is damaged")?);
        }
        Ok(store)
    }

    pub(crate) fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    /// Audits those of `writes` that pass the cheap checks.
    pub(crate) fn examine<'a>(&self, writes: impl Iterator<Item = &'a [u8]>) -> Vec<Examined> {
        let (identity, mut ids) = (&*self.identity, Vec::new());
        let admit = |bytes| {
            let write = self.parse(bytes)?;
            write.admit(identity, self.ledger.epoch, self.settings.work_bits)?;
            if self.seen.contains(write.id()) || ids.contains(write.id()) {
                return Err(Refusal::Replayed);
            }
            ids.push(*write.id());
            Ok(write)
        };
        self.audit(writes.map(admit).collect())
    }

    /// For a step that was pending at a start. Its writes were admitted, perhaps under other settings.
    pub(crate) fn examine_again(&self, step: &Step) -> Vec<Examined> {
        let Action::Writes(writes) = &step.action else {
            return Vec::new();
        };
        self.audit(writes.iter().map(|it| self.parse(&it.0)).collect())
    }

    /// Side b's part in a step. It calls `reply` once the outcome is on its disk.
    pub(crate) fn decide(
        &mut self,
        step: &Step,
        now: Duration,
        reply: impl FnOnce(Reply),
    ) -> anyhow::Result<()> {
        if let Some(known) = self.ledger.reply_without_acting(step) {
            reply(known);
            return Ok(());
        }
        let is_allowed = (self.ledger).allows(&step.action, self.identity.parameters(), now);
        let (outcome, examined) = match &step.action {
            Action::Writes(writes) => {
                let examined = self.examine(writes.iter().map(|it| &it.0[..]));
                let receipt = |(examined, (_, digest)): (&Examined, &(_, [u8; 32]))| {
                    let verdict = match examined {
                        Ok((write, own)) if own.digest == *digest => Ok(write),
                        Ok(_) => Err(Refusal::Audit),
                        Err(refusal) => Err(*refusal),
                    };
                    self.metrics.count(verdict.err());
                    verdict.ok().map(|write| self.identity.receipt(write.id()))
                };
                let receipts = examined.iter().zip(writes).map(receipt).collect();
                (Outcome::Receipts(receipts), examined)
            }
            _ if is_allowed => (Outcome::Done, Vec::new()),
            Action::Open(_) => (Outcome::TooEarly, Vec::new()),
            Action::Reset(_) => {
                reply(Reply::OutOfStep(self.ledger.sequence, self.ledger.epoch));
                return Ok(());
            }
        };
        self.finish(step, &outcome, examined, || {
            reply(Reply::Decided(outcome.clone()))
        })
    }

    /// Side a does this before it sends a step, so that after a crash it can ask again.
    pub(crate) fn propose(&mut self, step: &Step) -> anyhow::Result<()> {
        self.journal.save(Entry::Pending(step.clone()))
    }

    /// Carries out a decided step. `saved` is called before the slow part, which a start would repeat.
    pub(crate) fn finish(
        &mut self,
        step: &Step,
        outcome: &Outcome,
        examined: Vec<Examined>,
        saved: impl FnOnce(),
    ) -> anyhow::Result<()> {
        let (ledger, mut taken) = (self.ledger.after(step, outcome)?, Vec::new());
        if let Outcome::Receipts(receipts) = outcome {
            let (mut tried, mut writes) = (Vec::new(), Vec::new());
            for (examined, receipt) in examined.into_iter().zip(receipts) {
                tried.extend(examined.as_ref().map(|it| Seen::key(it.0.id())));
                if receipt.is_some() {
                    let (write, audited) = examined.context("a pending write is damaged")?;
                    writes.push(write.bytes().to_vec());
                    taken.push(audited.leaves);
                }
            }
            self.seen.extend(ledger.epoch, &tried);
            let entry = Entry::Decided(ledger.clone(), writes, tried);
            match self.identity.side() {
                // The pending step is on the disk, and side b will give the same outcome for it again.
                Side::A => self.journal.note(entry),
                Side::B => self.journal.save(entry)?,
            }
        } else if *outcome == Outcome::Done {
            self.end_epoch(&step.action, &ledger)?;
        } else {
            self.journal.commit(|change| change.set_ledger(&ledger))?;
        }
        self.ledger = ledger;
        self.metrics.epoch.set(self.ledger.epoch);
        saved();
        self.logged += taken.len();
        self.apply(taken);
        if self.logged >= SAVE_EVERY {
            self.sweep();
            (self.journal).commit(|change| change.save_table(self.ledger.epoch, &self.table))?;
            self.logged = 0;
        }
        Ok(())
    }

    /// Closes or discards the open epoch, and starts that of `next` with an empty table.
    fn end_epoch(&mut self, action: &Action, next: &Ledger) -> anyhow::Result<()> {
        self.sweep();
        self.swept.clear();
        let Ledger { epoch, writes, .. } = self.ledger;
        let parameters = self.identity.parameters();
        self.journal.commit_and_wipe(|change| {
            change.set_ledger(next)?;
            if matches!(action, Action::Reset(_)) {
                tracing::warn!(
                    epoch,
                    writes,
                    "the sides were out of step; the open epoch is discarded"
                );
                self.metrics.resets.inc();
                change.discard(epoch)?;
            } else {
                self.metrics.last_epoch_writes.set(writes);
                if writes > 0 {
                    // Saved with the table: noise that differed between reads would cancel out.
                    if !self.settings.no_noise {
                        self.table.add_noise(parameters, &mut rand::rng());
                    }
                    change.save_table(epoch, &self.table)?;
                    change.close(epoch, writes)?;
                }
            }
            let oldest = (next.epoch).saturating_sub(parameters.epoch_at(self.settings.retention));
            let most = self.settings.max_epochs.map_or(u64::MAX, u64::from);
            change.expire(oldest, most, self.seen.open(next.epoch))
        })?;
        if writes > 0 {
            self.table.bytes_mut().fill(0);
        }
        self.logged = 0;
        Ok(())
    }

    fn parse(&self, bytes: &[u8]) -> Result<Write, Refusal> {
        Write::parse(bytes, self.identity.parameters()).or(Err(Refusal::Malformed))
    }

    fn audit(&self, writes: Vec<Result<Write, Refusal>>) -> Vec<Examined> {
        self.workers.map(writes, |write| {
            let write = write?;
            let audited = write.audit(&self.identity).or(Err(Refusal::Malformed))?;
            Ok((write, audited))
        })
    }

    fn apply(&mut self, writes: Vec<Leaves>) {
        (self.swept).truncate(self.swept.len().saturating_sub(writes.len()));
        self.unswept.extend(writes);
        if self.unswept.len() >= SWEEP_EVERY {
            self.sweep();
        }
    }

    fn sweep(&mut self) {
        self.swept = std::mem::take(&mut self.unswept);
        if !self.swept.is_empty() {
            let stripes = self.table.stripes(self.workers.count()).collect();
            (self.workers).map(stripes, |mut stripe| stripe.apply(&self.swept));
        }
    }
}

#[cfg(test)]
mod tests;
