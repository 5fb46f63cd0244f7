//! What a run leaves on disk for the next: its claim to the account, and its recent reads.

use pingpong_protocol::{Lane, MailboxId, Read};
use rusqlite::Connection;

use super::{
    Home,
    database::{execute, row, rows},
};
use crate::{
    Error,
    engine::{Claims, FriendId, PastReads, ReadChange, ReadTicket, Source},
};

/// A copy of the mailbox that was cut off may still name a run from before the last that succeeded.
const RUNS_KEPT: u32 = 64;

impl Home {
    /// Notes a new run, before it connects.
    pub(crate) fn begin_run(&self, run: u32) -> Result<(), Error> {
        execute(&self.database, "INSERT INTO runs (run) VALUES (?1)", [run])?;
        Ok(())
    }

    pub(crate) fn claims(&self) -> Result<Claims, Error> {
        let generation = row(&self.database, "SELECT generation FROM account", [])?;
        let runs = rows(&self.database, "SELECT run FROM runs ORDER BY id", [])?;
        let mut earlier_runs: Vec<_> = runs.into_iter().map(|(run,)| run).collect();
        Ok(Claims {
            generation: generation.map_or(0, |(generation,)| generation),
            run: earlier_runs.pop().unwrap_or_default(),
            earlier_runs,
        })
    }

    pub(crate) fn past_reads(&self, lane: Lane) -> Result<PastReads, Error> {
        let query = "SELECT seed, bookmark FROM read_logs WHERE lane = ?1";
        let (seed, bookmark): (_, i64) = row(&self.database, query, [lane as u8])?
            // With no seed on disk no real read has left, and a repeat must still look like any read.
            .unwrap_or_else(|| (rand::random(), 0));
        let query = "SELECT number, key, owner, friend IS NOT NULL FROM reads WHERE lane = ?1";
        let read = |(number, key, owner, is_pending): (i64, _, Option<_>, _)| {
            let owner = owner.map(MailboxId::from_bytes);
            (number.cast_unsigned(), (Read { key, owner }, is_pending))
        };
        let reads = rows(&self.database, query, [lane as u8])?;
        Ok(PastReads {
            seed,
            bookmark: bookmark.cast_unsigned(),
            reads: reads.into_iter().map(read).collect(),
        })
    }

    /// The real reads that have had no result, with their numbers.
    pub(crate) fn pending_reads(&self, lane: Lane) -> Result<Vec<(u64, ReadTicket)>, Error> {
        let query = "SELECT number, friend, is_hello, slot FROM reads
                     WHERE lane = ?1 AND friend IS NOT NULL";
        let ticket = |(number, friend, is_hello, slot): (i64, FriendId, bool, u32)| {
            let source = match is_hello {
                true => Source::Door,
                false => Source::Conversation,
            };
            let ticket = ReadTicket {
                lane,
                friend,
                source,
                slot,
            };
            (number.cast_unsigned(), ticket)
        };
        let reads = rows(&self.database, query, [lane as u8])?;
        Ok(reads.into_iter().map(ticket).collect())
    }
}

/// The mailbox has taken this run's claim of `generation`.
pub(super) fn confirm(database: &Connection, generation: u32) -> rusqlite::Result<()> {
    execute(database, "UPDATE account SET generation = ?1", [generation])?;
    let prune = "DELETE FROM runs WHERE id <= (SELECT max(id) FROM runs) - ?1";
    execute(database, prune, [RUNS_KEPT]).map(drop)
}

/// For a new account in the same home. A repeated read would link it to the old one.
pub(super) fn forget(database: &Connection) -> rusqlite::Result<()> {
    database.execute_batch("DELETE FROM reads; DELETE FROM read_logs; DELETE FROM runs;")
}

pub(super) fn apply(
    database: &Connection,
    lane: Lane,
    change: &ReadChange,
) -> rusqlite::Result<()> {
    let lane = lane as u8;
    let at = |statement, number: u64| execute(database, statement, (lane, number.cast_signed()));
    let delete_from = "DELETE FROM reads WHERE lane = ?1 AND number >= ?2";
    match change {
        ReadChange::Planned(number, ticket, read) => {
            insert(database, lane, *number, read, Some(ticket))
        }
        ReadChange::Settled(number) => at(
            "UPDATE reads SET friend = NULL, is_hello = NULL, slot = NULL
             WHERE lane = ?1 AND number = ?2",
            *number,
        ),
        ReadChange::Withdrawn(from) => at(delete_from, *from),
        ReadChange::Resumed(resumed) => {
            at(delete_from, resumed.bookmark.end)?;
            for (number, read) in &resumed.repeats {
                insert(database, lane, *number, read, None)?;
            }
            let replace = "REPLACE INTO read_logs VALUES (?1, ?2, 0)";
            execute(database, replace, (lane, resumed.seed))
        }
        ReadChange::Bookmark(bookmark) => {
            let delete = "DELETE FROM reads WHERE lane = ?1 AND number < ?2";
            at(delete, bookmark.start)?;
            let update = "UPDATE read_logs SET bookmark = ?2 WHERE lane = ?1";
            at(update, bookmark.pack())
        }
    }
    .map(drop)
}

fn insert(
    database: &Connection,
    lane: u8,
    number: u64,
    read: &Read,
    ticket: Option<&ReadTicket>,
) -> rusqlite::Result<usize> {
    let insert = "INSERT OR IGNORE INTO reads VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)";
    let values = (
        lane,
        number.cast_signed(),
        read.key,
        read.owner.map(MailboxId::to_bytes),
        ticket.map(|it| it.friend),
        ticket.map(|it| matches!(it.source, Source::Door)),
        ticket.map(|it| it.slot),
    );
    execute(database, insert, values)
}
