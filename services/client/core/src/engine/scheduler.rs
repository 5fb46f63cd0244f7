//! Fills the next frame: which friend gets each read and each write, and for what.

use std::ops::Range;

use pingpong_protocol::Lane;

use super::{
    Content, Context, Friend, FriendId, OutboxId, ReadLog, Renotification, RoundRobin, StagedRead,
    StagedWrite,
};

/// After so many messages and acknowledgements in a row, the rest gets one write. Otherwise a friend
/// who keeps asking for answers could stop every group and every file.
const LONGEST_STREAK: u32 = 16;

/// What stays on disk until its turn.
pub(crate) trait Backlog {
    /// The friend's next outbox entry of those that take only spare writes. Each is returned once.
    fn next_deferred(&mut self, friend: FriendId) -> Option<(OutboxId, Content)>;

    /// Bytes of an outgoing file. `None` if it has been cancelled.
    fn file_bytes(&mut self, outbox_id: OutboxId, range: Range<u32>) -> Option<Vec<u8>>;
}

/// One lane's reads, and who was served last for each kind of work.
pub(super) struct Scheduler {
    lane: Lane,
    pub(super) reads: ReadLog,
    /// A frame has left since the last repeated notification was handed over.
    pub(super) wants_renotification: bool,
    /// Writes since the work that takes only spare ones last had a chance.
    streak: u32,
    last_read: FriendId,
    last_message: FriendId,
    last_news: FriendId,
    last_deferred: FriendId,
    last_chunk: FriendId,
    last_renotification: FriendId,
}

impl Scheduler {
    pub(super) fn new(lane: Lane) -> Self {
        Self {
            lane,
            reads: ReadLog::new(lane),
            wants_renotification: false,
            streak: 0,
            last_read: 0,
            last_message: 0,
            last_news: 0,
            last_deferred: 0,
            last_chunk: 0,
            last_renotification: 0,
        }
    }

    /// The next read, while less than a frame's worth is planned.
    pub(super) fn next_read(&mut self, friends: &mut RoundRobin) -> Option<StagedRead> {
        let (lane, last) = (self.lane, &mut self.last_read);
        self.reads.plan(friends, |friends| {
            let (ticket, read) = (friends
                .next(last, |friend, context| friend.next_read(lane, context)))
            // A spent invitation gets only the reads that nobody else wants.
            .or_else(|| {
                friends.next(last, |friend, context| {
                    friend.next_hello_read(lane, context)
                })
            })?;
            friends.journal.touched.insert(ticket.friend);
            Some((ticket, read))
        })
    }

    /// The next write, while less than a frame's worth is staged. Files come last.
    pub(super) fn next_write(
        &mut self,
        friends: &mut RoundRobin,
        backlog: &mut impl Backlog,
    ) -> Option<StagedWrite> {
        let lane = self.lane;
        if !friends.rings.wants_write(lane) {
            return None;
        }
        let is_owed = lane == Lane::Text && self.streak >= LONGEST_STREAK;
        let write = (is_owed.then(|| self.next_spare(friends, backlog)).flatten())
            .or_else(|| self.next_message(friends))
            .or_else(|| self.next_spare(friends, backlog))?;
        friends.journal.touched.insert(write.ticket.friend);
        friends.rings.note_staged(lane);
        Some(write)
    }

    /// One friend's last notification again, at most once a frame.
    pub(super) fn next_renotification(
        &mut self,
        everything: bool,
        friends: &mut RoundRobin,
    ) -> Option<Renotification> {
        if friends.rings.has_staged(self.lane) || !std::mem::take(&mut self.wants_renotification) {
            return None;
        }
        friends.next(&mut self.last_renotification, |friend, context| {
            friend.renotification(self.lane, everything, context)
        })
    }

    fn next_message(&mut self, friends: &mut RoundRobin) -> Option<StagedWrite> {
        self.streak = self.streak.saturating_add(1);
        friends.next(&mut self.last_message, |friend, context| match self.lane {
            Lane::Text => friend.next_text(context),
            Lane::Files => friend.conversation.as_mut()?.next_run(context),
        })
    }

    /// What takes only spare writes: news, then deferred entries, then files.
    fn next_spare(
        &mut self,
        friends: &mut RoundRobin,
        backlog: &mut impl Backlog,
    ) -> Option<StagedWrite> {
        self.streak = 0;
        let news = |friend: &mut Friend, context: &mut Context<'_>| {
            friend.conversation.as_mut()?.next_news(context)
        };
        let deferred = |friend: &mut Friend, context: &mut Context<'_>| {
            (friend.cut_deferred(backlog, context)).then(|| friend.next_text(context))?
        };
        if self.lane == Lane::Text
            && let Some(write) = (friends.next(&mut self.last_news, news))
                .or_else(|| friends.next(&mut self.last_deferred, deferred))
        {
            return Some(write);
        }
        friends.next(&mut self.last_chunk, |friend, context| {
            (friend.conversation.as_mut()?).next_chunk(self.lane, backlog, context)
        })
    }
}
