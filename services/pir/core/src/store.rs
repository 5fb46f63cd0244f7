//! Gives accounts their seats, and decides which writes count.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    NOTE_BYTES, Refusal, TAG_BYTES,
    link::{Edit, Seat, ToStore, Verdict, Write},
};

/// An account that is online writes once a round, and no round is longer.
const LONGEST_ROUND_SECS: u64 = 60;

/// An account that has never written has nothing to keep.
const UNUSED_SECS: u64 = 600;

/// The public key that an account proves in its handshake.
pub type AccountKey = [u8; 32];

/// What is kept of an account, beside its rows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    /// Which ring of the table is its own.
    pub seat: u32,
    /// Where its next row goes.
    pub position: u32,
    /// That of its last request. Empty if it has made none.
    pub note: Vec<u8>,
    /// When it was last heard from, by the store's clock.
    pub seen_secs: u64,
}

/// What a store is started with.
#[derive(Clone, Copy, Debug)]
pub struct StoreLimits {
    /// The size of a cell.
    pub cell_bytes: u32,
    /// The rows of one account.
    pub ring_cells: u32,
    /// Newcomers beyond this are refused.
    pub max_accounts: u32,
    /// The most rings of this size that a table can have.
    pub most_seats: u32,
    /// How long the ring of an absent account is kept.
    pub retention_secs: u32,
}

/// What the store has decided. All of it must be on disk before any of it is told.
#[derive(Default)]
pub struct Outcome {
    /// The accounts that have changed. `None` for one that has expired.
    pub accounts: BTreeMap<AccountKey, Option<Account>>,
    /// For the disk, and for every worker.
    pub edits: Vec<Edit>,
    /// Each with its worker's and its session's number.
    pub verdicts: Vec<(u64, u64, Verdict)>,
}

/// All accounts. Their rows are on the caller's disk.
///
/// Its clock counts the seconds that it has been running, over all restarts. So neither an outage nor
/// a wrong date shortens a retention.
pub struct Store {
    limits: StoreLimits,
    accounts: BTreeMap<AccountKey, Account>,
    /// The worker and the session that may write for each account.
    owners: BTreeMap<AccountKey, (u64, u64)>,
    outcome: Outcome,
}

impl Store {
    /// With the accounts that are on disk.
    pub fn new(limits: StoreLimits, accounts: BTreeMap<AccountKey, Account>) -> Self {
        Self {
            limits,
            accounts,
            owners: BTreeMap::new(),
            outcome: Outcome::default(),
        }
    }

    /// How many accounts there are.
    pub fn accounts(&self) -> usize {
        self.accounts.len()
    }

    /// Takes a message from the worker with this number.
    pub fn handle(&mut self, worker: u64, message: ToStore, now_secs: u64) {
        let (key, owner) = (message.account, (worker, message.session));
        let verdict = match message.write {
            None => self.open(key, owner, now_secs),
            Some(_) if self.owners.get(&key) != Some(&owner) => Err(Refusal::Superseded),
            Some(write) => self.write(key, write, now_secs),
        };
        if verdict.is_ok() {
            (self.outcome.accounts).insert(key, self.accounts.get(&key).cloned());
        }
        let verdict = verdict.unwrap_or_else(Verdict::Refused);
        self.outcome
            .verdicts
            .push((worker, message.session, verdict));
    }

    /// Deletes the accounts that have been away for the retention.
    pub fn expire(&mut self, now_secs: u64) {
        let longest = u64::from(self.limits.retention_secs) + LONGEST_ROUND_SECS;
        self.accounts.retain(|key, account| {
            let longest = if account.note.is_empty() {
                UNUSED_SECS
            } else {
                longest
            };
            let has_expired = now_secs.saturating_sub(account.seen_secs) > longest;
            if has_expired {
                self.owners.remove(key);
                self.outcome.accounts.insert(*key, None);
                self.outcome
                    .edits
                    .push(Edit::Vacated { seat: account.seat });
            }
            !has_expired
        });
    }

    /// All that has been decided since the last call.
    pub fn take_outcome(&mut self) -> Outcome {
        std::mem::take(&mut self.outcome)
    }

    fn open(&mut self, key: AccountKey, owner: (u64, u64), now: u64) -> Result<Verdict, Refusal> {
        let account = match self.accounts.get_mut(&key) {
            Some(account) => account,
            None => {
                let seat = self.free_seat().ok_or(Refusal::NoRoomForAccount)?;
                self.accounts.entry(key).or_insert(Account {
                    seat,
                    position: 0,
                    note: Vec::new(),
                    seen_secs: now,
                })
            }
        };
        self.owners.insert(key, owner);
        let away = now.saturating_sub(std::mem::replace(&mut account.seen_secs, now));
        Ok(Verdict::Opened(Seat {
            number: account.seat,
            position: account.position,
            note: account.note.clone(),
            away_secs: away.try_into().unwrap_or(u32::MAX),
        }))
    }

    /// The lowest, so that the table stays small.
    fn free_seat(&self) -> Option<u32> {
        let taken = BTreeSet::from_iter(self.accounts.values().map(|account| account.seat));
        let has_room = taken.len() < self.limits.max_accounts as usize;
        (0..)
            .find(|seat| !taken.contains(seat))
            .filter(|_| has_room)
    }

    fn write(&mut self, key: AccountKey, write: Write, now: u64) -> Result<Verdict, Refusal> {
        let (ring, row_bytes) = (
            self.limits.ring_cells,
            TAG_BYTES + self.limits.cell_bytes as usize,
        );
        let account = self.accounts.get_mut(&key).ok_or(Refusal::Superseded)?;
        let is_whole = write.rows.len().is_multiple_of(row_bytes) && write.note.len() == NOTE_BYTES;
        if !is_whole || write.position >= ring {
            return Err(Refusal::BadFrame);
        }
        (account.position, account.note, account.seen_secs) = (write.position, write.note, now);
        let seat = account.seat;
        (self.outcome.edits).extend(write.seat_key.map(|key| Edit::Key { seat, key }));
        for row in write.rows.chunks(row_bytes) {
            self.outcome.edits.push(Edit::Row {
                seat,
                position: account.position,
                bytes: row.into(),
            });
            account.position = (account.position + 1) % ring;
        }
        Ok(Verdict::Stored)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn store() -> Store {
        let limits = StoreLimits {
            cell_bytes: 256,
            ring_cells: 64,
            max_accounts: 2,
            most_seats: 8192,
            retention_secs: 1000,
        };
        Store::new(limits, BTreeMap::new())
    }

    fn ask(store: &mut Store, account: u8, session: u64, writes: bool, now: u64) -> Verdict {
        let write = writes.then(|| Write {
            position: 63,
            note: vec![7; NOTE_BYTES],
            seat_key: None,
            rows: vec![1; 2 * 288],
        });
        let account = [account; 32];
        store.handle(
            0,
            ToStore {
                session,
                account,
                write,
            },
            now,
        );
        store.take_outcome().verdicts.remove(0).2
    }

    #[test]
    fn only_the_newest_session_writes_and_it_goes_on_where_the_last_one_stopped() {
        let store = &mut store();
        ask(store, 1, 1, false, 0);
        assert_eq!(ask(store, 1, 1, true, 5), Verdict::Stored);
        let seat = Seat {
            number: 0,
            position: 1,
            note: vec![7; NOTE_BYTES],
            away_secs: 15,
        };
        assert_eq!(ask(store, 1, 2, false, 20), Verdict::Opened(seat));
        assert_eq!(
            ask(store, 1, 1, true, 21),
            Verdict::Refused(Refusal::Superseded)
        );
    }

    #[test]
    fn a_full_store_refuses_newcomers_until_a_retention_has_run_out() {
        let store = &mut store();
        ask(store, 1, 1, false, 0);
        ask(store, 1, 1, true, 0);
        ask(store, 9, 9, false, 0);
        store.expire(601);
        ask(store, 2, 2, false, 601);
        store.expire(1060);
        assert_eq!(
            ask(store, 3, 3, false, 1060),
            Verdict::Refused(Refusal::NoRoomForAccount)
        );

        store.expire(1061);
        assert!(matches!(
            store.take_outcome().edits[..],
            [Edit::Vacated { seat: 0 }]
        ));
        assert!(matches!(
            ask(store, 3, 3, false, 1061),
            Verdict::Opened(Seat { number: 0, .. })
        ));
        assert!(matches!(
            ask(store, 2, 4, false, 1061),
            Verdict::Opened(Seat { number: 1, .. })
        ));
    }
}
