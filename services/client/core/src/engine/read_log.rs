//! Gives each real read a number among its lane's reads. That is on disk before the read leaves, so
//! the run after a crash can repeat a stretch of reads exactly, the dummies and the real ones alike.

use std::{collections::BTreeMap, ops::Range};

use pingpong_protocol::{Lane, Read};

use super::{Bookmark, ReadProgress, ReadTicket, Resumed, RoundRobin, StagedRead};

/// The bookmark is saved, and older reads are forgotten, once in so many reads. The schedule is
/// public, so what is repeated shows nothing even if the host offers an old bookmark.
const SAVE_EVERY: u64 = 512;
/// A disk that has kept up for so many frames, and twice its lead, gets half the lead.
const CALM_FRAMES: u32 = 16;
const MOST_MISSES: u32 = 10;

/// What the disk must learn of a lane's reads.
pub(crate) enum ReadChange {
    Planned(u64, ReadTicket, Read),
    /// It has had its result. Its key stays, since it may be repeated.
    Settled(u64),
    /// The real reads from this number on never left.
    Withdrawn(u64),
    /// The reads that this run repeats are all that is left of earlier runs.
    Resumed(Resumed),
    Bookmark(Bookmark),
}

pub(super) struct ReadLog {
    lane: Lane,
    /// The real reads that have had no result, by number.
    tickets: BTreeMap<u64, ReadTicket>,
    progress: ReadProgress,
    /// One above the newest real read that has been planned, or zero.
    planned_below: u64,
    /// How often reads have lately come too late for their frame.
    misses: u32,
    calm_frames: u32,
}

impl ReadLog {
    pub(super) fn new(lane: Lane) -> Self {
        Self {
            lane,
            tickets: BTreeMap::new(),
            progress: ReadProgress::default(),
            planned_below: 0,
            misses: 0,
            calm_frames: 0,
        }
    }

    /// Waits again for a read of the last run.
    pub(super) fn restore(&mut self, number: u64, ticket: ReadTicket, friends: &mut RoundRobin) {
        let friend = friends.all.get_mut(&ticket.friend);
        if let Some(slots) = friend.and_then(|friend| friend.slots_of(ticket)) {
            slots.resume(ticket.lane, ticket.slot);
        }
        self.tickets.insert(number, ticket);
    }

    /// The frame scheduler has chosen what to repeat. Any other read may have left once, so it counts as a miss.
    pub(super) fn resume(&mut self, resumed: Resumed, friends: &mut RoundRobin) {
        self.withdraw_if_missed(resumed.bookmark, friends);
        let Bookmark { start, end, .. } = resumed.bookmark;
        let numbers = self.tickets.keys().copied();
        for number in Vec::from_iter(numbers.filter(|it| !(start..end).contains(it))) {
            self.settle(number, &[], friends);
        }
        self.planned_below = end;
        self.record(ReadChange::Resumed(resumed), friends);
    }

    /// A session has begun.
    pub(super) fn open(&mut self, progress: ReadProgress, friends: &mut RoundRobin) {
        self.progress = progress;
        self.record(ReadChange::Bookmark(progress.bookmark), friends);
    }

    /// A frame has left.
    pub(super) fn advance(&mut self, progress: ReadProgress, friends: &mut RoundRobin) {
        let (before, now) = (self.progress.bookmark, progress.bookmark);
        self.progress = progress;
        if before.start / SAVE_EVERY != now.start / SAVE_EVERY {
            self.record(ReadChange::Bookmark(now), friends);
        }
        self.calm_frames += 1;
        if self.withdraw_if_missed(now, friends) {
            (self.misses, self.calm_frames) = (MOST_MISSES.min(self.misses + 1), 0);
        } else if self.calm_frames > CALM_FRAMES + 2 * self.lead() {
            (self.misses, self.calm_frames) = (self.misses.saturating_sub(1), 0);
        }
    }

    /// The frame scheduler has ended for good.
    pub(super) fn stop(&mut self, bookmark: Bookmark, friends: &mut RoundRobin) {
        self.withdraw(bookmark.real_below, friends);
        self.record(ReadChange::Bookmark(bookmark), friends);
    }

    /// The next real read, if there is one and the frame that it is planned for has room.
    pub(super) fn plan(
        &mut self,
        friends: &mut RoundRobin,
        choose: impl FnOnce(&mut RoundRobin) -> Option<(ReadTicket, Read)>,
    ) -> Option<StagedRead> {
        let frame = self.target_frame();
        let number = Some(frame.start.max(self.planned_below)).filter(|it| *it < frame.end)?;
        let (ticket, read) = choose(friends)?;
        let place = friends
            .all
            .get_mut(&ticket.friend)?
            .slots_of(ticket)?
            .place
            .index;
        self.tickets.insert(number, ticket);
        self.record(ReadChange::Planned(number, ticket, read), friends);
        Some(StagedRead {
            lane: self.lane,
            number,
            follows: std::mem::replace(&mut self.planned_below, number + 1),
            place,
            slot: ticket.slot,
            read,
        })
    }

    /// Hands a cell to the friend whose read this was, unless it has had its result before.
    pub(super) fn settle(&mut self, number: u64, cell: &[u8], friends: &mut RoundRobin) {
        if let Some(ticket) = self.tickets.remove(&number) {
            friends.with(ticket.friend, |friend, context| {
                friend.read(ticket, cell, context)
            });
            self.record(ReadChange::Settled(number), friends);
        }
    }

    /// How many frames are skipped, to give a slow disk time. One miss may be a late reply's doing.
    fn lead(&self) -> u32 {
        (1 << self.misses.saturating_sub(1)) - 1
    }

    /// The numbers of the frame that new reads are planned for.
    fn target_frame(&self) -> Range<u64> {
        self.progress.after(self.lead())..self.progress.after(self.lead() + 1)
    }

    /// If a dummy has gone in a real read's place, the frame scheduler has dropped all that follow it too.
    fn withdraw_if_missed(&mut self, bookmark: Bookmark, friends: &mut RoundRobin) -> bool {
        let mut missed = self.tickets.range(bookmark.real_below..bookmark.next);
        let has_missed = missed.next().is_some();
        if has_missed {
            self.withdraw(bookmark.real_below, friends);
        }
        has_missed
    }

    fn withdraw(&mut self, from: u64, friends: &mut RoundRobin) {
        for ticket in self.tickets.split_off(&from).into_values().rev() {
            friends.with(ticket.friend, |friend, _| {
                if let Some(slots) = friend.slots_of(ticket) {
                    slots.withdraw(ticket.lane, ticket.slot);
                }
            });
        }
        self.planned_below = from;
        self.record(ReadChange::Withdrawn(from), friends);
    }

    fn record(&self, change: ReadChange, friends: &mut RoundRobin) {
        friends.journal.reads.push((self.lane, change));
    }
}
