//! What a run of a client leaves for the next: its claim to the account, and its recent reads.

use pingpong_protocol::{Lane, MailboxId, Read};
use rand::RngExt;

use super::{Transaction, View};
use crate::{
    engine::{ReadChange, ReadTicket, Source},
    frames::{Claims, PastReads},
    storage::{AccountRow, All, Page, ReadLogRow, ReadRow, Reads, RunRow, StoreError},
};

/// A copy of the mailbox that was cut off may still name a run from before the last that succeeded.
const RUNS_KEPT: usize = 64;

impl View<'_> {
    /// The real reads that have had no result, with their numbers.
    pub(crate) fn pending_reads(&self, lane: Lane) -> Result<Vec<(u64, ReadTicket)>, StoreError> {
        let pending = |row: ReadRow| {
            let ticket = ReadTicket {
                lane,
                friend: row.friend?,
                source: match row.is_hello? {
                    true => Source::Invitation,
                    false => Source::Conversation,
                },
                slot: row.slot?,
            };
            Some((row.number.cast_unsigned(), ticket))
        };
        let reads = self.all(Reads::of(lane))?.into_iter();
        Ok(reads.filter_map(pending).collect())
    }
}

impl Transaction<'_> {
    /// Notes a new run, which must be saved before it connects.
    pub(crate) fn begin_run(&mut self) -> Result<Claims, StoreError> {
        let (earlier, run) = (self.all::<RunRow>(All)?, self.rng.random());
        let id = earlier.last().map_or(1, |last| last.id + 1);
        self.put(RunRow { id, run });
        Ok(Claims {
            generation: self.account()?.generation,
            run,
            earlier_runs: earlier.into_iter().map(|row| row.run).collect(),
        })
    }

    pub(crate) fn past_reads(&mut self, lane: Lane) -> Result<PastReads, StoreError> {
        let (seed, bookmark) = match self.get::<ReadLogRow>(lane as u8)? {
            Some(log) => (log.seed, log.bookmark.cast_unsigned()),
            // No real read has left, and a repeat must still look like any read.
            None => (self.rng.random::<[u8; 32]>().into(), 0),
        };
        let read = |row: ReadRow| {
            let (key, owner) = (row.key, row.owner.map(MailboxId::from_bytes));
            let is_pending = row.friend.is_some();
            (
                row.number.cast_unsigned(),
                (Read { key, owner }, is_pending),
            )
        };
        let reads = self.all(Reads::of(lane))?.into_iter().map(read).collect();
        Ok(PastReads {
            seed,
            bookmark,
            reads,
        })
    }

    /// The mailbox has taken this run's claim of `generation`.
    pub(super) fn confirm_claim(&mut self, generation: u32) -> Result<(), StoreError> {
        self.update((), |it: &mut AccountRow| it.generation = generation)?;
        let newest_first = self.page::<RunRow>(All, Page::Last(usize::MAX))?;
        for old in newest_first.into_iter().skip(RUNS_KEPT) {
            self.delete::<RunRow>(old.id);
        }
        Ok(())
    }

    /// For a new account in the same store. A repeated read would link it to the old one.
    pub(super) fn forget_runs(&mut self) {
        for lane in [Lane::Text, Lane::Files] {
            self.delete_all::<ReadRow>(Reads::of(lane));
        }
        self.delete_all::<ReadLogRow>(All);
        self.delete_all::<RunRow>(All);
    }

    pub(super) fn apply_read(&mut self, lane: Lane, change: &ReadChange) -> Result<(), StoreError> {
        let lane = lane as u8;
        let from = |number: u64| Reads(lane, number.cast_signed()..i64::MAX);
        match change {
            ReadChange::Planned(number, ticket, read) => {
                self.insert_read(lane, *number, read, Some(ticket))?;
            }
            ReadChange::Settled(number) => {
                self.update((lane, number.cast_signed()), |row: &mut ReadRow| {
                    (row.friend, row.is_hello, row.slot) = (None, None, None);
                })?;
            }
            ReadChange::Withdrawn(number) => self.delete_all::<ReadRow>(from(*number)),
            ReadChange::Resumed(resumed) => {
                self.delete_all::<ReadRow>(from(resumed.bookmark.end));
                for (number, read) in &resumed.repeats {
                    self.insert_read(lane, *number, read, None)?;
                }
                self.put(ReadLogRow {
                    lane,
                    seed: resumed.seed.clone(),
                    bookmark: 0,
                });
            }
            ReadChange::Bookmark(bookmark) => {
                self.delete_all::<ReadRow>(Reads(lane, 0..bookmark.start.cast_signed()));
                let packed = bookmark.pack().cast_signed();
                self.update(lane, |log: &mut ReadLogRow| log.bookmark = packed)?;
            }
        }
        Ok(())
    }

    /// A read that is there already keeps its ticket.
    fn insert_read(
        &mut self,
        lane: u8,
        number: u64,
        read: &Read,
        ticket: Option<&ReadTicket>,
    ) -> Result<(), StoreError> {
        let number = number.cast_signed();
        if self.get::<ReadRow>((lane, number))?.is_none() {
            self.put(ReadRow {
                lane,
                number,
                key: read.key,
                owner: read.owner.map(MailboxId::to_bytes),
                friend: ticket.map(|it| it.friend),
                is_hello: ticket.map(|it| matches!(it.source, Source::Invitation)),
                slot: ticket.map(|it| it.slot),
            });
        }
        Ok(())
    }
}
