//! Decides what to write and read next, and makes sense of what comes back. No I/O.

mod account;
mod acks;
mod backoff;
mod bookmark;
mod cell;
mod circle;
mod content;
mod conversation;
mod exchange;
mod files;
mod friend;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod introduction;
mod journal;
mod keys;
mod outbox;
mod peer;
mod ratchet;
mod read_log;
mod reassembly;
mod rings;
mod scheduler;
mod slots;
mod transmissions;

use std::{collections::BTreeMap, iter, mem};

use pingpong_protocol::{Lane, Lanes, Mark, PerLane};

pub(crate) use self::{
    account::Account,
    cell::{Piece, chunk_bytes},
    content::Content,
    conversation::{Obstacles, Rows},
    exchange::{Claims, PastReads, ReadSeed, ReadTicket, Source, StagedRead, StagedWrite},
    files::{FileKey, FilePosition, IncomingFile, MAX_OPEN_FILES, OutgoingFile},
    friend::Friend,
    journal::{Change, FriendId, Journal, SendingId},
    outbox::Outgoing,
    read_log::ReadChange,
    rings::{WAIT_FRAMES, is_pinnable},
    scheduler::Store,
};
pub use self::{
    bookmark::Bookmark,
    exchange::{
        Opening, ReadProgress, Report, Resumed, RingState, Start, Supply, Taken, WriteTicket,
    },
    rings::Placement,
};
use self::{
    circle::Circle,
    journal::{Clock, Turn},
    read_log::ReadLog,
    rings::{Pin, Rings},
    scheduler::Scheduler,
};
use crate::RingStatus;

/// For this long a new session also announces old acknowledgements, in case a mailbox lost them.
const FULL_REMINDER_ROUNDS: u64 = 128;
/// Each spent invitation holds a place, so only this many linger.
const MAX_SPENT_DOORS: usize = 16;

pub(crate) struct Engine {
    circle: Circle,
    session: Option<Session>,
    /// The number of the current or the latest session.
    session_number: u64,
    /// For the text lane and the file lane.
    schedulers: [Scheduler; 2],
    /// Something has happened since the pins and the states were last brought up to date.
    needs_upkeep: bool,
}

struct Session {
    opened_ms: u64,
    /// The highest slot announced at each place.
    slots: PerLane<Vec<u32>>,
    /// The catch-up reads that have had no answer yet.
    catch_up_unanswered: u32,
    /// The welcome's text slots, until an account that has been away is up to date.
    backlog: Option<Vec<u32>>,
}

impl Engine {
    /// `lanes` stand in until the first session.
    pub(crate) fn new(lanes: Lanes) -> Self {
        Self {
            circle: Circle {
                friends: BTreeMap::new(),
                journal: Journal::default(),
                clock: Clock::default(),
                rings: Rings::new(lanes),
            },
            session: None,
            session_number: 0,
            schedulers: [Lane::Text, Lane::Files].map(Scheduler::new),
            needs_upkeep: false,
        }
    }

    pub(crate) fn set_time(&mut self, now_ms: u64) {
        self.circle.clock.now_ms = now_ms;
    }

    pub(crate) fn friends(&self) -> &BTreeMap<FriendId, Friend> {
        &self.circle.friends
    }

    pub(crate) fn add_friend(&mut self, id: FriendId, friend: Friend) {
        self.circle.rings.add_pins(friend.pins(id));
        self.circle.friends.insert(id, friend);
        self.needs_upkeep = true;
        if let Some(session) = &self.session {
            (self.circle).with(id, |friend, turn| friend.hear(&session.slots, false, turn));
        }
    }

    pub(crate) fn keep_friends(&mut self, keep: impl Fn(FriendId) -> bool) {
        self.circle.friends.retain(|&id, _| keep(id));
        self.needs_upkeep = true;
    }

    /// Drops the other files, and the other sendings that have not passed the ratchet.
    pub(crate) fn keep_sendings(&mut self, keep: impl Fn(SendingId) -> bool) {
        for friend in self.circle.friends.values_mut() {
            friend.waiting.retain(|&(id, _)| keep(id));
            friend.waiting_files.retain(|file| keep(file.sending));
            if let Some(conversation) = &mut friend.conversation {
                conversation.keep_outgoing_files(&keep);
            }
        }
        self.needs_upkeep = true;
    }

    /// Drops the other incoming files. Each is known by its sender and its number.
    pub(crate) fn keep_incoming_files(&mut self, keep: impl Fn(FriendId, u32) -> bool) {
        self.circle.each(|friend, turn| {
            if let Some(conversation) = &mut friend.conversation {
                let id = turn.friend;
                conversation.keep_incoming_files(|number| keep(id, number), turn);
            }
        });
    }

    pub(crate) fn enqueue(&mut self, friend: FriendId, id: SendingId, content: Content) {
        self.add_work(friend, |friend| friend.waiting.push_back((id, content)));
    }

    pub(crate) fn enqueue_file(&mut self, friend: FriendId, file: OutgoingFile) {
        self.add_work(friend, |friend| friend.waiting_files.push(file));
    }

    pub(crate) fn expect_deferred(&mut self, friend: FriendId) {
        self.add_work(friend, |friend| friend.has_deferred = true);
    }

    /// Raises `marks`, one per place, to the slots that we know of.
    pub(crate) fn fill_marks(&self, lane: Lane, marks: &mut [Mark]) {
        for slots in self.circle.friends.values().flat_map(Friend::readings) {
            if let Some(mark) = marks.get_mut(usize::from(slots.place.index))
                // Otherwise the friend has just been removed, and the next one starts from zero.
                && mark.generation == slots.place.generation
            {
                mark.slot = slots.announced(lane);
            }
        }
    }

    pub(crate) fn pinned(&self) -> Vec<(Lane, u32)> {
        self.circle.rings.pinned().collect()
    }

    /// The rings of the current session.
    pub(crate) fn ring_status(&self) -> Option<PerLane<RingStatus>> {
        let rings = &self.circle.rings;
        (self.session.is_some()).then(|| rings.lanes().map(|lane, _| rings.status(lane)))
    }

    pub(crate) fn is_idle(&self) -> bool {
        (self.circle.friends.values()).all(|friend| friend.is_idle(&self.circle.rings))
    }

    /// True once in a session that follows an absence: when every catch-up read is spent, real or
    /// not, and the texts that were waiting have been read.
    pub(crate) fn has_caught_up(&mut self) -> bool {
        let Some(session) = self
            .session
            .as_mut()
            .filter(|it| it.catch_up_unanswered == 0)
        else {
            return false;
        };
        let friends = self.circle.friends.values();
        let mut readings = friends.filter_map(|it| Some(&it.conversation.as_ref()?.reading));
        let is_read = |backlog: &mut Vec<u32>| {
            readings.all(|slots| slots.settled(Lane::Text) >= slots.slot_in(backlog))
        };
        session.backlog.take_if(is_read).is_some()
    }

    /// What has changed since [`Self::clear_journal`].
    pub(crate) fn journal(&self) -> &Journal {
        &self.circle.journal
    }

    pub(crate) fn clear_journal(&mut self) {
        self.circle.journal = Journal::default();
    }

    pub(crate) fn apply(&mut self, report: Report) {
        self.needs_upkeep = true;
        match report {
            Report::Resumed(lane, resumed) => {
                (self.schedulers[lane as usize].reads).resume(resumed, &mut self.circle);
            }
            Report::Opened {
                session,
                generation,
                parameters,
                rings,
                reads,
                slots,
                catch_up_reads,
                ..
            } => {
                self.session_number = session;
                self.circle.journal.generation = Some(generation);
                for (lane, &progress) in reads.iter() {
                    (self.schedulers[lane as usize].reads).open(progress, &mut self.circle);
                }
                self.circle.clock.round_ms = parameters.round_ms.into();
                self.circle.clock.retention_ms = u64::from(parameters.retention_secs) * 1000;
                self.opened(&rings, slots, catch_up_reads);
            }
            Report::Taken(lanes) => {
                for (lane, taken) in lanes.iter() {
                    (self.circle.rings).advance(lane, taken.writes, taken.next_position);
                    let scheduler = &mut self.schedulers[lane as usize];
                    scheduler.reads.advance(taken.reads, &mut self.circle);
                    scheduler.wants_reminder = true;
                }
            }
            Report::Written(ticket, placement) => {
                let mut is_pinned = false;
                self.circle.with(ticket.friend, |friend, turn| {
                    is_pinned = friend.written(ticket, placement, turn);
                });
                self.circle.rings.settle(ticket.lane, placement, is_pinned);
            }
            Report::Notified(ticket, has_arrived) => {
                self.circle.visit(ticket.friend, |friend, turn| {
                    if let Some(conversation) = &mut friend.conversation {
                        conversation.notified(ticket, has_arrived, turn);
                    }
                });
            }
            Report::Read(lane, number, cell) => {
                (self.schedulers[lane as usize].reads).settle(number, &cell, &mut self.circle);
                self.close_spent_doors();
            }
            Report::Served {
                announced,
                catch_up_reads,
            } => self.served(&announced, catch_up_reads),
            Report::Stopped(lane, bookmark) => {
                (self.schedulers[lane as usize].reads).stop(bookmark, &mut self.circle);
            }
            Report::Attested(_) => {}
            Report::Setback => self.circle.each(Friend::hasten),
            Report::Closed => self.session = None,
        }
    }

    /// Tops the line up to one frame's worth. The journal must be saved before it is handed over.
    pub(crate) fn supply(&mut self, store: &mut impl Store) -> Supply {
        if mem::take(&mut self.needs_upkeep) {
            self.upkeep();
        }
        let mut supply = Supply {
            session: self.session_number,
            ..Supply::default()
        };
        if let Some(session) = &self.session {
            let (lanes, circle) = (self.circle.rings.lanes(), &mut self.circle);
            let everything =
                (circle.clock).is_within(Some(session.opened_ms), FULL_REMINDER_ROUNDS);
            for (lane, _) in lanes.iter() {
                let scheduler = &mut self.schedulers[lane as usize];
                (supply.reads).extend(iter::from_fn(|| scheduler.next_read(circle)));
                (supply.writes).extend(iter::from_fn(|| scheduler.next_write(circle, store)));
                (supply.reminders).extend(scheduler.next_reminder(everything, circle));
            }
        }
        for id in self.circle.rings.take_evicted() {
            self.circle.with(id, |friend, _| {
                (friend.conversation.iter_mut()).for_each(|it| it.lose_spare());
            });
        }
        supply.released = self.circle.rings.take_released();
        supply
    }

    /// Expects the result of a read of the last run, which a new line may repeat.
    pub(crate) fn restore_read(&mut self, number: u64, ticket: ReadTicket) {
        (self.schedulers[ticket.lane as usize].reads).restore(number, ticket, &mut self.circle);
    }

    fn add_work(&mut self, friend: FriendId, add: impl FnOnce(&mut Friend)) {
        if let Some(friend) = self.circle.friends.get_mut(&friend) {
            add(friend);
            self.needs_upkeep = true;
        }
    }

    fn upkeep(&mut self) {
        let is_online = self.session.is_some();
        (self.circle).each(|friend, turn| friend.upkeep(is_online, turn));
        let friends = self.circle.friends.iter();
        (self.circle.rings).set_pins(friends.flat_map(|(&id, friend)| friend.pins(id)));
        if is_online {
            self.circle.each(|friend, turn| {
                (friend.conversation.iter_mut()).for_each(|it| it.update_obstacles(turn));
            });
        }
    }

    fn opened(&mut self, rings: &RingState, slots: PerLane<Vec<u32>>, catch_up_reads: u32) {
        self.circle.rings.set_lanes(rings.lanes);
        for (lane, &position) in rings.positions.iter() {
            self.circle.rings.advance(lane, 0, position);
            self.schedulers[lane as usize].wants_reminder = true;
        }
        self.circle.each(|friend, turn| {
            friend.check_rings(rings, turn);
            friend.hear(&slots, false, turn);
        });
        self.close_spent_doors();
        self.session = Some(Session {
            opened_ms: self.circle.clock.now_ms,
            backlog: (catch_up_reads > 0).then(|| slots.text.clone()),
            slots,
            catch_up_unanswered: catch_up_reads,
        });
    }

    fn served(&mut self, announced: &PerLane<Vec<(u16, u32)>>, catch_up_reads: u32) {
        let Some(session) = &mut self.session else {
            return;
        };
        session.catch_up_unanswered = catch_up_reads;
        for (lane, places) in announced.iter() {
            for &(index, slot) in places {
                session.slots[lane][usize::from(index)] = slot;
            }
        }
        if announced.iter().any(|(_, places)| !places.is_empty()) {
            (self.circle).each(|friend, turn| friend.hear(&session.slots, true, turn));
        }
    }

    fn close_spent_doors(&mut self) {
        let mut spent = self
            .circle
            .friends
            .values()
            .filter(|f| f.has_spent_door())
            .count();
        self.circle.each(|friend, turn| {
            if friend.has_spent_door() {
                friend.close_door(spent > MAX_SPENT_DOORS, turn);
                spent -= 1;
            }
        });
    }
}
