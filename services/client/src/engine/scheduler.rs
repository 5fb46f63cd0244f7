//! Fills the next frame: which friend gets each read and each write, and for what.

use std::ops::Range;

use pingpong_protocol::{Lane, Notification};

use super::{
    Circle, Content, Friend, FriendId, ReadLog, SendingId, StagedRead, StagedWrite, Turn,
    WriteTicket,
};

/// After so many messages and acknowledgements in a row, the rest gets one write. Otherwise a friend
/// who keeps asking for answers could stop every group and every file.
const LONGEST_STREAK: u32 = 16;

/// What stays on disk until its turn.
pub(crate) trait Store {
    /// The friend's next sending of those that take only spare writes. Each is returned once.
    fn next_deferred(&mut self, friend: FriendId) -> Option<(SendingId, Content)>;

    /// Bytes of an outgoing file. `None` if it has been cancelled.
    fn file_bytes(&mut self, sending: SendingId, range: Range<u32>) -> Option<Vec<u8>>;
}

/// One lane's reads, and who was served last for each kind of work.
pub(super) struct Scheduler {
    lane: Lane,
    pub(super) reads: ReadLog,
    /// A frame has left since the last reminder was supplied.
    pub(super) wants_reminder: bool,
    /// Writes since the work that takes only spare ones last had a chance.
    streak: u32,
    last_read: FriendId,
    last_message: FriendId,
    last_news: FriendId,
    last_deferred: FriendId,
    last_chunk: FriendId,
    last_reminder: FriendId,
}

impl Scheduler {
    pub(super) fn new(lane: Lane) -> Self {
        Self {
            lane,
            reads: ReadLog::new(lane),
            wants_reminder: false,
            streak: 0,
            last_read: 0,
            last_message: 0,
            last_news: 0,
            last_deferred: 0,
            last_chunk: 0,
            last_reminder: 0,
        }
    }

    /// The next read, while less than a frame's worth is planned.
    pub(super) fn next_read(&mut self, circle: &mut Circle) -> Option<StagedRead> {
        let (lane, last) = (self.lane, &mut self.last_read);
        self.reads.plan(circle, |circle| {
            let (ticket, read) = (circle.next(last, |friend, turn| friend.next_read(lane, turn)))
                // A spent invitation gets only the reads that nobody else wants.
                .or_else(|| circle.next(last, |friend, turn| friend.next_hello_read(lane, turn)))?;
            circle.journal.touched.insert(ticket.friend);
            Some((ticket, read))
        })
    }

    /// The next write, while less than a frame's worth is staged. Files come last.
    pub(super) fn next_write(
        &mut self,
        circle: &mut Circle,
        store: &mut impl Store,
    ) -> Option<StagedWrite> {
        let lane = self.lane;
        if !circle.rings.wants_write(lane) {
            return None;
        }
        let is_owed = lane == Lane::Text && self.streak >= LONGEST_STREAK;
        let write = (is_owed.then(|| self.next_spare(circle, store)).flatten())
            .or_else(|| self.next_message(circle))
            .or_else(|| self.next_spare(circle, store))?;
        circle.journal.touched.insert(write.ticket.friend);
        circle.rings.supplied(lane);
        Some(write)
    }

    /// One friend's last notification again, at most once a frame.
    pub(super) fn next_reminder(
        &mut self,
        everything: bool,
        circle: &mut Circle,
    ) -> Option<(WriteTicket, Notification)> {
        if circle.rings.has_staged(self.lane) || !std::mem::take(&mut self.wants_reminder) {
            return None;
        }
        circle.next(&mut self.last_reminder, |friend, turn| {
            friend.reminder(self.lane, everything, turn)
        })
    }

    fn next_message(&mut self, circle: &mut Circle) -> Option<StagedWrite> {
        self.streak = self.streak.saturating_add(1);
        circle.next(&mut self.last_message, |friend, turn| match self.lane {
            Lane::Text => friend.next_text(turn),
            Lane::Files => friend.conversation.as_mut()?.next_run(turn),
        })
    }

    /// What takes only spare writes: news, then deferred sendings, then files.
    fn next_spare(&mut self, circle: &mut Circle, store: &mut impl Store) -> Option<StagedWrite> {
        self.streak = 0;
        let news = |friend: &mut Friend, turn: &mut Turn<'_>| {
            friend.conversation.as_mut()?.next_news(turn)
        };
        let deferred = |friend: &mut Friend, turn: &mut Turn<'_>| {
            (friend.cut_deferred(store, turn)).then(|| friend.next_text(turn))?
        };
        if self.lane == Lane::Text
            && let Some(write) = (circle.next(&mut self.last_news, news))
                .or_else(|| circle.next(&mut self.last_deferred, deferred))
        {
            return Some(write);
        }
        circle.next(&mut self.last_chunk, |friend, turn| {
            (friend.conversation.as_mut()?).next_chunk(self.lane, store, turn)
        })
    }
}
