//! A store and one worker, with a disk in memory.

use std::{collections::BTreeMap, time::Duration};

use pingpong_pir_core::{
    Account, AccountKey, PirParameters, Refusal, Session, Store, StoreLimits, Table,
    frames::{FromWorker, Open},
    link::{Edit, ToStore, Verdict, Write},
};

/// All that a server keeps. The default is that of a new one.
#[derive(Clone, Default)]
pub struct Disk {
    /// By their keys.
    pub accounts: BTreeMap<AccountKey, Account>,
    /// By seat and position.
    pub rows: BTreeMap<(u32, u32), Vec<u8>>,
    /// By seat.
    pub keys: BTreeMap<u32, [u8; 32]>,
}

pub(super) struct Server {
    pub(super) disk: Disk,
    store: Store,
    table: Table,
    sessions: u64,
}

pub(super) struct Connection {
    number: u64,
    account: AccountKey,
    session: Session,
    opened: Duration,
}

impl Server {
    pub(super) fn start(parameters: &PirParameters, disk: Disk) -> Self {
        let limits = StoreLimits {
            cell_bytes: parameters.common.cell_bytes,
            ring_cells: parameters.common.ring_cells,
            max_accounts: parameters.max_accounts(),
            most_seats: parameters.max_accounts(),
            retention_secs: parameters.common.retention_secs,
        };
        let mut table = Table::new(parameters.clone());
        for (&(seat, position), bytes) in &disk.rows {
            let bytes = bytes.clone();
            (table.apply(&Edit::Row {
                seat,
                position,
                bytes,
            }))
            .expect("the store took it");
        }
        for (&seat, &key) in &disk.keys {
            (table.apply(&Edit::Key { seat, key })).expect("the store took it");
        }
        Self {
            store: Store::new(limits, disk.accounts.clone()),
            table,
            disk,
            sessions: 0,
        }
    }

    /// Also returns the welcome.
    pub(super) fn open(
        &mut self,
        account: AccountKey,
        frame: &[u8],
        now: Duration,
    ) -> anyhow::Result<(Connection, Vec<u8>)> {
        Open::decode(frame)?;
        self.sessions += 1;
        let Verdict::Opened(seat) = self.ask(self.sessions, account, None, now)? else {
            anyhow::bail!("the store did not open the session");
        };
        let (session, welcome) = Session::open(&self.table, Some(&seat));
        let connection = Connection {
            number: self.sessions,
            account,
            session,
            opened: now,
        };
        Ok((connection, welcome))
    }

    /// The reply to a request, or a refusal.
    pub(super) fn serve(
        &mut self,
        connection: &mut Connection,
        frame: &[u8],
        now: Duration,
    ) -> Vec<u8> {
        let mut serve = || {
            let (write, mut work) = connection.session.admit(frame, now - connection.opened)?;
            self.ask(connection.number, connection.account, Some(write), now)?;
            connection.session.look(&mut work, &mut self.table);
            Ok(connection.session.finish(work))
        };
        serve().unwrap_or_else(|refusal| FromWorker::Refusal(refusal).encode())
    }

    pub(super) fn expire(&mut self, now: Duration) {
        self.store.expire(now.as_secs());
        self.commit();
    }

    fn ask(
        &mut self,
        session: u64,
        account: AccountKey,
        write: Option<Write>,
        now: Duration,
    ) -> Result<Verdict, Refusal> {
        (self.store).handle(
            0,
            ToStore {
                session,
                account,
                write,
            },
            now.as_secs(),
        );
        match self.commit().expect("each question has a verdict") {
            Verdict::Refused(refusal) => Err(refusal),
            verdict => Ok(verdict),
        }
    }

    fn commit(&mut self) -> Option<Verdict> {
        let mut outcome = self.store.take_outcome();
        for (key, account) in outcome.accounts {
            match account {
                Some(account) => self.disk.accounts.insert(key, account),
                None => self.disk.accounts.remove(&key),
            };
        }
        for edit in outcome.edits {
            self.table.apply(&edit).expect("the store took it");
            match edit {
                Edit::Row {
                    seat,
                    position,
                    bytes,
                } => drop(self.disk.rows.insert((seat, position), bytes)),
                Edit::Key { seat, key } => drop(self.disk.keys.insert(seat, key)),
                Edit::Vacated { seat } => {
                    self.disk.keys.remove(&seat);
                    self.disk.rows.retain(|at, _| at.0 != seat);
                }
            }
        }
        outcome.verdicts.pop().map(|(.., verdict)| verdict)
    }
}
