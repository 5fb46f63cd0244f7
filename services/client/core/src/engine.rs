//! Decides what to write and read next, and makes sense of what comes back. No I/O.

mod acks;
mod backoff;
mod cell;
mod conversation;
mod files;
mod friend;
mod introduction;
mod journal;
mod key_schedule;
mod peer;
mod ratchet;
mod read_log;
mod reassembly;
mod rings;
mod round_robin;
mod scheduler;
mod send_window;
mod slots;
mod tickets;
mod transmissions;

use std::{collections::BTreeMap, iter, mem};

use pingpong_protocol::{Lane, Lanes, Mark, PerLane};

pub(crate) use self::{
    cell::{Fragment, chunk_bytes},
    conversation::{Obstacles, Restored},
    files::{IncomingFile, OutgoingFile},
    friend::Friend,
    journal::{Change, Journal},
    read_log::ReadChange,
    scheduler::Backlog,
    send_window::Outgoing,
    tickets::{ReadTicket, Source},
};
use self::{
    journal::{Clock, Context},
    read_log::ReadLog,
    rings::{Pin, Rings},
    round_robin::RoundRobin,
    scheduler::Scheduler,
};
use crate::{
    content::Content,
    frames::{
        Bookmark, FilePosition, FrameEvent, PinnedCell, Placement, ReadProgress, Renotification,
        Resumed, RingState, StagedRead, StagedWrite, Transmit, WAIT_FRAMES, WriteKind, WriteTicket,
        is_pinnable,
    },
    keys::{FileKey, HelloSecret, InvitationSecret, PairKey, TokenIssuer},
    limits::MAX_OPEN_FILES,
    records::{FriendId, OutboxId},
    status::RingStatus,
};

/// For this long a new session also announces old acknowledgements, in case a mailbox lost them.
const FULL_RENOTIFY_ROUNDS: u64 = 128;
/// Each spent invitation holds a place, so only this many linger.
const MAX_SPENT_INVITATIONS: usize = 16;

pub(crate) struct Engine {
    friends: RoundRobin,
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
            friends: RoundRobin {
                all: BTreeMap::new(),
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
        self.friends.clock.now_ms = now_ms;
    }

    pub(crate) fn friends(&self) -> &BTreeMap<FriendId, Friend> {
        &self.friends.all
    }

    pub(crate) fn add_friend(&mut self, id: FriendId, friend: Friend) {
        self.friends.rings.add_pins(friend.pins(id));
        self.friends.all.insert(id, friend);
        self.needs_upkeep = true;
        if let Some(session) = &self.session {
            (self.friends).with(id, |friend, context| {
                friend.hear(&session.slots, false, context)
            });
        }
    }

    pub(crate) fn keep_friends(&mut self, keep: impl Fn(FriendId) -> bool) {
        self.friends.all.retain(|&id, _| keep(id));
        self.needs_upkeep = true;
    }

    /// Drops the other files, and the other outbox entries that have not passed the ratchet.
    pub(crate) fn keep_entries(&mut self, keep: impl Fn(OutboxId) -> bool) {
        for friend in self.friends.all.values_mut() {
            friend.waiting.retain(|&(id, _)| keep(id));
            friend.waiting_files.retain(|file| keep(file.outbox_id));
            if let Some(conversation) = &mut friend.conversation {
                conversation.keep_outgoing_files(&keep);
            }
        }
        self.needs_upkeep = true;
    }

    /// Drops the other incoming files. Each is known by its sender and its number.
    pub(crate) fn keep_incoming_files(&mut self, keep: impl Fn(FriendId, u32) -> bool) {
        self.friends.each(|friend, context| {
            if let Some(conversation) = &mut friend.conversation {
                let id = context.friend;
                conversation.keep_incoming_files(|number| keep(id, number), context);
            }
        });
    }

    pub(crate) fn enqueue(&mut self, friend: FriendId, id: OutboxId, content: Content) {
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
        for slots in self.friends.all.values().flat_map(Friend::readings) {
            if let Some(mark) = marks.get_mut(usize::from(slots.place.index))
                // Otherwise the friend has just been removed, and the next one starts from zero.
                && mark.generation == slots.place.generation
            {
                mark.slot = slots.announced(lane);
            }
        }
    }

    pub(crate) fn pinned(&self) -> Vec<(Lane, u32)> {
        self.friends.rings.pinned().collect()
    }

    pub(crate) fn pinned_cells(&self) -> Vec<PinnedCell> {
        self.friends
            .all
            .values()
            .flat_map(Friend::pinned_cells)
            .collect()
    }

    /// The rings of the current session.
    pub(crate) fn ring_status(&self) -> Option<PerLane<RingStatus>> {
        let rings = &self.friends.rings;
        (self.session.is_some()).then(|| rings.lanes().map(|lane, _| rings.status(lane)))
    }

    pub(crate) fn is_idle(&self) -> bool {
        (self.friends.all.values()).all(|friend| friend.is_idle(&self.friends.rings))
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
        let friends = self.friends.all.values();
        let mut readings = friends.filter_map(|it| Some(&it.conversation.as_ref()?.reading));
        let is_read = |backlog: &mut Vec<u32>| {
            readings.all(|slots| slots.settled(Lane::Text) >= slots.slot_in(backlog))
        };
        session.backlog.take_if(is_read).is_some()
    }

    /// What has changed since [`Self::clear_journal`].
    pub(crate) fn journal(&self) -> &Journal {
        &self.friends.journal
    }

    pub(crate) fn clear_journal(&mut self) {
        self.friends.journal = Journal::default();
    }

    pub(crate) fn apply(&mut self, event: FrameEvent) {
        self.needs_upkeep = true;
        match event {
            FrameEvent::Resumed(lane, resumed) => {
                (self.schedulers[lane as usize].reads).resume(resumed, &mut self.friends);
            }
            FrameEvent::Opened {
                session,
                generation,
                parameters,
                rings,
                reads,
                slots,
                catch_up_reads,
                awaits_backlog,
                ..
            } => {
                self.session_number = session;
                self.friends.journal.generation = Some(generation);
                for (lane, &progress) in reads.iter() {
                    (self.schedulers[lane as usize].reads).open(progress, &mut self.friends);
                }
                self.friends.clock.round_ms = parameters.round_ms.into();
                self.friends.clock.retention_ms = u64::from(parameters.retention_secs) * 1000;
                self.opened(&rings, slots, catch_up_reads, awaits_backlog);
            }
            FrameEvent::Taken(lanes) => {
                for (lane, taken) in lanes.iter() {
                    (self.friends.rings).advance(lane, taken.writes, taken.next_position);
                    let scheduler = &mut self.schedulers[lane as usize];
                    scheduler.reads.advance(taken.reads, &mut self.friends);
                    scheduler.wants_renotification = true;
                }
            }
            FrameEvent::Written(ticket, placement) => {
                let mut is_pinned = false;
                self.friends.with(ticket.friend, |friend, context| {
                    is_pinned = friend.written(ticket, placement, context);
                });
                self.friends.rings.settle(ticket.lane, placement, is_pinned);
            }
            FrameEvent::Notified(ticket, has_arrived) => {
                self.friends.visit(ticket.friend, |friend, context| {
                    if let Some(conversation) = &mut friend.conversation {
                        conversation.notified(ticket, has_arrived, context);
                    }
                });
            }
            FrameEvent::Read(lane, number, cell) => {
                (self.schedulers[lane as usize].reads).settle(number, &cell, &mut self.friends);
                self.close_spent_invitations();
            }
            FrameEvent::Served {
                announced,
                catch_up_reads,
            } => self.served(&announced, catch_up_reads),
            FrameEvent::Stopped(lane, bookmark) => {
                (self.schedulers[lane as usize].reads).stop(bookmark, &mut self.friends);
            }
            FrameEvent::Attested(_) | FrameEvent::Traffic(_) | FrameEvent::Directory(_) => {}
            FrameEvent::RoundFailed => self.friends.each(Friend::fast_retransmit),
            FrameEvent::Closed => self.session = None,
        }
    }

    /// Tops the frame scheduler up to one frame's worth. The journal must be saved before it is handed over.
    pub(crate) fn transmit(&mut self, backlog: &mut impl Backlog) -> Transmit {
        if mem::take(&mut self.needs_upkeep) {
            self.upkeep();
        }
        let mut transmit = Transmit {
            session: self.session_number,
            ..Transmit::default()
        };
        if let Some(session) = &self.session {
            let (lanes, friends) = (self.friends.rings.lanes(), &mut self.friends);
            let everything =
                (friends.clock).is_within(Some(session.opened_ms), FULL_RENOTIFY_ROUNDS);
            for (lane, _) in lanes.iter() {
                let scheduler = &mut self.schedulers[lane as usize];
                (transmit.reads).extend(iter::from_fn(|| scheduler.next_read(friends)));
                (transmit.writes).extend(iter::from_fn(|| scheduler.next_write(friends, backlog)));
                (transmit.renotifications)
                    .extend(scheduler.next_renotification(everything, friends));
            }
        }
        for id in self.friends.rings.take_evicted() {
            self.friends.with(id, |friend, _| {
                (friend.conversation.iter_mut()).for_each(|it| it.lose_spare());
            });
        }
        transmit.released = self.friends.rings.take_released();
        transmit
    }

    /// Expects the result of a read of the last run, which a new frame scheduler may repeat.
    pub(crate) fn restore_read(&mut self, number: u64, ticket: ReadTicket) {
        (self.schedulers[ticket.lane as usize].reads).restore(number, ticket, &mut self.friends);
    }

    fn add_work(&mut self, friend: FriendId, add: impl FnOnce(&mut Friend)) {
        if let Some(friend) = self.friends.all.get_mut(&friend) {
            add(friend);
            self.needs_upkeep = true;
        }
    }

    fn upkeep(&mut self) {
        let is_online = self.session.is_some();
        (self.friends).each(|friend, context| friend.upkeep(is_online, context));
        let friends = self.friends.all.iter();
        (self.friends.rings).set_pins(friends.flat_map(|(&id, friend)| friend.pins(id)));
        if is_online {
            self.friends.each(|friend, context| {
                (friend.conversation.iter_mut()).for_each(|it| it.update_obstacles(context));
            });
        }
    }

    fn opened(
        &mut self,
        rings: &RingState,
        slots: PerLane<Vec<u32>>,
        catch_up_reads: u32,
        awaits_backlog: bool,
    ) {
        self.friends.rings.set_lanes(rings.lanes);
        for (lane, &position) in rings.positions.iter() {
            self.friends.rings.advance(lane, 0, position);
            self.schedulers[lane as usize].wants_renotification = true;
        }
        self.friends.each(|friend, context| {
            friend.check_rings(rings, context);
            friend.hear(&slots, false, context);
        });
        self.close_spent_invitations();
        self.session = Some(Session {
            opened_ms: self.friends.clock.now_ms,
            backlog: (catch_up_reads > 0).then(|| match awaits_backlog {
                true => slots.text.clone(),
                false => Vec::new(),
            }),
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
            (self.friends).each(|friend, context| friend.hear(&session.slots, true, context));
        }
    }

    fn close_spent_invitations(&mut self) {
        let mut spent = self
            .friends
            .all
            .values()
            .filter(|f| f.has_spent_invitation())
            .count();
        self.friends.each(|friend, context| {
            if friend.has_spent_invitation() {
                friend.close_invitation(spent > MAX_SPENT_INVITATIONS, context);
                spent -= 1;
            }
        });
    }
}
