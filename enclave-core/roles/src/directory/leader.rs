//! What only the leader does: it makes one record at a time, and gives its state to one copy at a time.

use std::collections::{BTreeMap, VecDeque};

use pingpong_directory::{AccountId, DirectoryError, Export, Policy, Volume};
use pingpong_protocol::{MailboxId, directory::Fate};
use pingpong_replication::directory::{
    Asks, FromCopy, MAX_ASKS, Mandate, Position, Record, Term, ToCopy,
};

use super::{Fault, PATIENCE, links::Links, store::Store};
use crate::{ConnectionId, LinkError};

/// The accounts in one message of an export, which take about as long as a record.
const ACCOUNTS_AT_ONCE: usize = 32;
/// A copy that has every account gets one more tick to build its map for each so many: 5 ms an account.
const ACCOUNTS_PER_TICK: usize = 50;
/// A copy that catches up gets one more tick for each so many asks: 15 ms an ask.
const ASKS_PER_TICK: usize = 16;
/// An account that makes no request for so many days loses its room, with its name and letters.
const ABSENCE_DAYS: u32 = 180;
/// Absent accounts are looked for once in so many seconds...
const SWEEP_SECONDS: u32 = 60;
/// ...and at most so many are removed each time.
const SWEEP_ACCOUNTS: usize = 64;

pub(super) struct Leader {
    pub(super) mandate: Mandate,
    /// Until its first record has carried it.
    policy: Option<Policy>,
    /// Each with the messages of records that it has not acknowledged, and the tick by which it must.
    followers: BTreeMap<ConnectionId, (usize, u64)>,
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
}

struct Exporting {
    target: ConnectionId,
    /// The last account that it has been sent.
    last: Option<AccountId>,
    left: usize,
    deadline: u64,
}

impl Leader {
    pub(super) fn new(position: Position, nonce: u64, policy: Policy) -> Self {
        Self {
            mandate: Mandate { position, nonce },
            policy: Some(policy),
            followers: BTreeMap::new(),
            waiting: VecDeque::new(),
            step: None,
            export: None,
            next_sweep: 0,
        }
    }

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
            (ToCopy::Asks(_) | ToCopy::Follow(_), _) if is_busy => {
                links.send(from, &FromCopy::Declined.encode())
            }
            (ToCopy::Asks(asks), _) if self.waiting.iter().all(|(entry, _)| *entry != from) => {
                self.waiting.push_back((from, asks));
            }
            (ToCopy::Follow(position), _) if !self.followers.contains_key(&from) => {
                // The new follower will not be sent the record that is under way.
                self.apply(store)?;
                let lacked = position.and_then(|position| store.records_since(position));
                match lacked.map(Vec::from_iter) {
                    Some(records) => {
                        let asks: usize = records.iter().map(|record| record.asks.len()).sum();
                        let deadline = links.tick + PATIENCE + (asks / ASKS_PER_TICK) as u64;
                        links.send(from, &FromCopy::encode_records(records.into_iter()));
                        self.followers.insert(from, (1, deadline));
                    }
                    None => self.start_export(from, store, links)?,
                }
            }
            (ToCopy::More, Some(export)) if export.left > 0 => export.send_next(store, links)?,
            (ToCopy::Level, Some(export)) if export.left == 0 => {
                self.export = None;
                self.followers.insert(from, (0, 0));
            }
            (ToCopy::Level, None) => match self.followers.get_mut(&from) {
                Some((owed @ 1.., _)) => *owed -= 1,
                _ => return Err(LinkError::OutOfTurn.into()),
            },
            _ => return Err(LinkError::OutOfTurn.into()),
        }
        Ok(())
    }

    pub(super) fn close_overdue(&self, links: &mut Links) {
        let behind = self.followers.iter().filter(|(_, (owed, _))| *owed > 0);
        let followers = behind.map(|(&id, &(_, deadline))| (id, deadline));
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
        self.followers.retain(|&id, _| links.contains(id));
        self.export.take_if(|export| !links.contains(export.target));
        let are_level = self.followers.values().all(|&(owed, _)| owed == 0);
        let is_done = |step: &mut Step| step.record.is_none() && are_level;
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
        if are_level && self.step.is_none() && self.export.is_none() && !self.waiting.is_empty() {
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
        step.fates = store.apply(record)?;
        Ok(Some(step.fates.len() as u64))
    }

    fn start_step<V: Volume>(
        &mut self,
        now: u32,
        store: &mut Store<V>,
        links: &mut Links,
    ) -> Result<(), DirectoryError> {
        let mut record = Record {
            start: self.start_term(),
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
        let plain = FromCopy::encode_records([&record].into_iter());
        for (&id, owes) in &mut self.followers {
            links.send(id, &plain);
            *owes = (1, links.tick + PATIENCE);
        }
        self.step = Some(Step {
            record: Some(record),
            entries,
            fates: Vec::new(),
        });
        Ok(())
    }

    /// The first time that it is called.
    fn start_term(&mut self) -> Option<(Term, Vec<u8>)> {
        let (policy, Mandate { position, nonce }) = (self.policy.take()?, self.mandate);
        let term = Term {
            number: position.term.number.saturating_add(1),
            nonce,
            ..position.term
        };
        self.mandate.position = Position {
            term,
            records: u64::MAX,
        };
        Some((term, policy.encode()))
    }

    fn start_export<V: Volume>(
        &mut self,
        target: ConnectionId,
        store: &mut Store<V>,
        links: &mut Links,
    ) -> Result<(), DirectoryError> {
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
        let to_build = if self.left == 0 {
            store.directory.accounts().len()
        } else {
            0
        };
        self.deadline = links.tick + PATIENCE + (to_build / ACCOUNTS_PER_TICK) as u64;
        links.send(self.target, &FromCopy::Accounts(accounts).encode());
        Ok(())
    }
}
