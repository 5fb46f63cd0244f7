//! What only the leader does: it makes one record at a time, and gives its state to one copy at a time.

use std::collections::{BTreeSet, VecDeque};

use pingpong_directory::{AccountId, DirectoryError, Export, Volume};
use pingpong_protocol::{MailboxId, directory::Fate};
use pingpong_replication::directory::{Asks, FromCopy, MAX_ASKS, Record, ToCopy};

use super::{Fault, PATIENCE, links::Links, store::Store};
use crate::{ConnectionId, LinkError};

/// The accounts in one message of an export, which makes it about a mebibyte.
const ACCOUNTS_AT_ONCE: usize = 128;
/// Ticks for a copy to build its map once it has every account: an hour. A copy that dies closes its link.
const LOAD_PATIENCE: u64 = 14_400;
/// An account that makes no request for so many days loses its room, with its name and letters.
const ABSENCE_DAYS: u32 = 180;
/// Absent accounts are looked for once in so many seconds...
const SWEEP_SECONDS: u32 = 60;
/// ...and at most so many are removed each time.
const SWEEP_ACCOUNTS: usize = 64;

#[derive(Default)]
pub(super) struct Leader {
    followers: BTreeSet<ConnectionId>,
    waiting: VecDeque<(ConnectionId, Asks)>,
    step: Option<Step>,
    export: Option<Exporting>,
    next_sweep: u32,
}

/// A record on its way through the copies.
struct Step {
    /// Until the leader has applied it.
    record: Option<Record>,
    /// Each entry, with whether each of its asks is in the record.
    entries: Vec<(ConnectionId, Vec<bool>)>,
    fates: Vec<Fate>,
    /// The followers that have not applied it yet.
    behind: BTreeSet<ConnectionId>,
    deadline: u64,
}

struct Exporting {
    target: ConnectionId,
    /// The last account that it has been sent.
    last: Option<AccountId>,
    left: usize,
    deadline: u64,
}

impl Leader {
    pub(super) fn followers(&self) -> usize {
        self.followers.len()
    }

    pub(super) fn is_exporting(&self) -> bool {
        self.export.is_some()
    }

    pub(super) fn hear<V: Volume>(
        &mut self,
        from: ConnectionId,
        message: ToCopy,
        store: &mut Store<V>,
        links: &mut Links,
    ) -> Result<(), Fault> {
        let export = self.export.as_mut();
        let is_busy = export.is_some();
        match (message, export.filter(|export| export.target == from)) {
            (ToCopy::Asks(_) | ToCopy::Follow, _) if is_busy => {
                links.send(from, &FromCopy::Declined.encode())
            }
            (ToCopy::Asks(asks), _) if self.waiting.iter().all(|(entry, _)| *entry != from) => {
                self.waiting.push_back((from, asks));
            }
            (ToCopy::Follow, _) if !self.followers.contains(&from) => {
                self.start_export(from, store, links)?
            }
            (ToCopy::More, Some(export)) if export.left > 0 => export.send_next(store, links)?,
            (ToCopy::Level, Some(export)) if export.left == 0 => {
                self.export = None;
                self.followers.insert(from);
            }
            (ToCopy::Level, None)
                if self
                    .step
                    .as_mut()
                    .is_some_and(|step| step.behind.remove(&from)) => {}
            _ => return Err(LinkError::OutOfTurn.into()),
        }
        Ok(())
    }

    pub(super) fn close_overdue(&self, links: &mut Links) {
        let followers =
            (self.step.iter()).flat_map(|step| step.behind.iter().map(|&id| (id, step.deadline)));
        let target = (self.export.iter()).map(|export| (export.target, export.deadline));
        for (id, deadline) in followers.chain(target) {
            if links.tick > deadline {
                links.close(id, LinkError::TimedOut);
            }
        }
    }

    /// Replies to the entries once every copy has their record, and sends the next.
    pub(super) fn advance<V: Volume>(
        &mut self,
        now: u32,
        store: &mut Store<V>,
        links: &mut Links,
    ) -> Result<(), DirectoryError> {
        self.followers.retain(|&id| links.contains(id));
        self.export.take_if(|export| !links.contains(export.target));
        let is_done = |step: &mut Step| {
            step.behind.retain(|&id| links.contains(id));
            step.record.is_none() && step.behind.is_empty()
        };
        if let Some(step) = self.step.take_if(is_done) {
            let mut fates = step.fates.into_iter();
            for (entry, admitted) in step.entries {
                let fate = |is_admitted: bool| is_admitted.then(|| fates.next()).flatten();
                let own = admitted
                    .into_iter()
                    .map(fate)
                    .map(|it| it.unwrap_or(Fate::Full));
                links.send(
                    entry,
                    &FromCopy::Served(store.history.position(), own.collect()).encode(),
                );
            }
        }
        if self.step.is_none() && self.export.is_none() && !self.waiting.is_empty() {
            self.start_step(now, store, links)?;
        }
        Ok(())
    }

    /// Applies the record that has been sent, if there is one, and returns how many asks it had.
    pub(super) fn apply<V: Volume>(
        &mut self,
        store: &mut Store<V>,
    ) -> Result<Option<u64>, DirectoryError> {
        let Some(step) = &mut self.step else {
            return Ok(None);
        };
        let Some(record) = step.record.take() else {
            return Ok(None);
        };
        step.fates = store.apply(&record)?;
        Ok(Some(step.fates.len() as u64))
    }

    fn start_step<V: Volume>(
        &mut self,
        now: u32,
        store: &mut Store<V>,
        links: &mut Links,
    ) -> Result<(), DirectoryError> {
        let mut record = Record {
            now,
            lost: Vec::new(),
            removed: Vec::new(),
            asks: Vec::new(),
        };
        if now >= self.next_sweep {
            self.next_sweep = now.saturating_add(SWEEP_SECONDS);
            let absent = store.directory.absent_for(ABSENCE_DAYS, now);
            (record.removed).extend(absent.take(SWEEP_ACCOUNTS).map(MailboxId::from_bytes));
        }
        let mut entries = Vec::new();
        while record.asks.len() < MAX_ASKS
            && let Some((entry, Asks { seen, asks })) = self.waiting.pop_front()
        {
            let missed = seen.filter(|&seen| !store.history.covers(seen));
            record.lost.extend(missed.map(|seen| seen.term));
            let mut admitted = Vec::new();
            for ask in asks {
                // The leader alone decides, since the copies' capacities may differ.
                let has_room = match store.directory.admit(ask.account.to_bytes()) {
                    Err(DirectoryError::Full(_)) => false,
                    other => other.map(|()| true)?,
                };
                admitted.push(has_room);
                record.asks.extend(has_room.then_some(ask));
            }
            entries.push((entry, admitted));
        }
        let plain = record.encode();
        (self.followers.iter()).for_each(|&id| links.send(id, &plain));
        self.step = Some(Step {
            record: Some(record),
            entries,
            fates: Vec::new(),
            behind: self.followers.clone(),
            deadline: links.tick + PATIENCE,
        });
        Ok(())
    }

    fn start_export<V: Volume>(
        &mut self,
        target: ConnectionId,
        store: &mut Store<V>,
        links: &mut Links,
    ) -> Result<(), DirectoryError> {
        // The target will not be sent the record that is under way.
        self.apply(store)?;
        let header = store
            .directory
            .export()
            .next()
            .expect("an export starts with its header")?;
        links.send(
            target,
            &FromCopy::Header(store.history.0.clone(), header).encode(),
        );
        for (entry, _) in self.waiting.drain(..) {
            links.send(entry, &FromCopy::Declined.encode());
        }
        self.export = Some(Exporting {
            target,
            last: None,
            left: store.directory.accounts().len(),
            deadline: links.tick + PATIENCE,
        });
        Ok(())
    }
}

impl Exporting {
    fn send_next<V: Volume>(
        &mut self,
        store: &mut Store<V>,
        links: &mut Links,
    ) -> Result<(), DirectoryError> {
        let accounts: Vec<_> = match self.last {
            None => store
                .directory
                .export()
                .skip(1)
                .take(ACCOUNTS_AT_ONCE)
                .collect::<Result<_, _>>(),
            Some(last) => store
                .directory
                .export_after(last)
                .take(ACCOUNTS_AT_ONCE)
                .collect(),
        }?;
        self.last = accounts
            .last()
            .and_then(|last| Export::<V>::account_of(last));
        self.left -= accounts.len();
        self.deadline = links.tick
            + if self.left == 0 {
                LOAD_PATIENCE
            } else {
                PATIENCE
            };
        links.send(self.target, &FromCopy::Accounts(accounts).encode());
        Ok(())
    }
}
