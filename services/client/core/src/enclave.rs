//! The frames of enclave mode: a write and a read by key in each lane, and PING's digest back.

mod queue;
mod reads;
mod turns;

use std::{
    collections::{BTreeSet, VecDeque},
    mem,
    time::Duration,
};

use pingpong_protocol::{
    CATCH_UP_PER_REQUEST, Claim, FromEntry, Lane, LaneRequest, Lanes, Malformed, Parameters,
    PerLane, Refusal, Reply, Request, WINDOW, Welcome,
};
use rand::{CryptoRng, RngExt};

use self::{
    queue::{Order, Queue},
    reads::Reads,
    turns::Turns,
};
use crate::{
    frames::{
        Claims, DirectoryEvent, FrameEvent, FrameScheduler, Opening, RingState, SessionError,
        Start, Transmit,
    },
    status::Attested,
    traffic::{bytes_per_day, directory_bytes_per_day},
};

const OUT_OF_TURN: Malformed = Malformed("it came out of turn");

/// Fills each frame with what the engine has handed over, and the rest with dummies.
///
/// It outlives sessions, because it remembers the reads that got no reply. It never waits for the
/// engine, and whether it has a frame to send, and how long, depends only on what the network has
/// seen.
pub struct EnclaveScheduler {
    opening: Opening,
    claims: Claims,
    /// For the text lane and the file lane.
    queues: [Queue; 2],
    turns: Turns,
    session: Option<Session>,
    welcomes: u64,
    /// How many of them the engine has acted on.
    welcomes_handled: u64,
    events: Vec<FrameEvent>,
}

struct Session {
    parameters: Parameters,
    lanes: Lanes,
    stage: Stage,
    unanswered: VecDeque<Sent>,
    /// Rounds are failing. Real writes wait, since each try would burn a slot.
    failing: bool,
}

enum Stage {
    Opening(Opening),
    Open(Progress),
}

struct Progress {
    /// The highest slot announced at each place.
    slots: PerLane<Vec<u32>>,
    /// Where the next write goes.
    positions: PerLane<u32>,
    /// The lowest counter in the welcome.
    welcome_counter: u32,
    /// The catch-up reads that are in no frame.
    catch_up_reads: u32,
}

struct Sent {
    text: queue::Sent,
    files: Option<queue::Sent>,
    catch_up: u32,
}

impl Sent {
    fn into_lanes(self) -> impl Iterator<Item = (Lane, queue::Sent)> {
        let files = self.files.map(|sent| (Lane::Files, sent));
        [(Lane::Text, self.text)].into_iter().chain(files)
    }
}

impl EnclaveScheduler {
    /// A frame scheduler with no session yet.
    pub fn new(start: Start, rng: &mut impl CryptoRng) -> Self {
        let [text, files] = start.reads;
        let mut queues = [(Lane::Text, text), (Lane::Files, files)].map(|(lane, past)| {
            Queue::new(
                lane,
                Reads::new(lane, rng.random::<[u8; 32]>().into(), past),
            )
        });
        for (lane, position) in start.pinned {
            queues[lane as usize].writes.held.insert(position);
        }
        Self {
            opening: start.opening,
            claims: start.claims,
            queues,
            turns: Turns::default(),
            session: None,
            welcomes: 0,
            welcomes_handled: 0,
            events: Vec::new(),
        }
    }
}

impl FrameScheduler for EnclaveScheduler {
    fn transmit(&mut self, transmit: Transmit) {
        if let Some(opening) = transmit.opening {
            self.opening = opening;
        }
        self.opening.open.counter = transmit.counter;
        self.welcomes_handled = transmit.session;
        if let Some(ask) = transmit.directory {
            self.turns.stage(ask);
        }
        for (lane, position) in transmit.released {
            self.queues[lane as usize].writes.held.remove(&position);
        }
        for write in transmit.writes {
            (self.queues[write.ticket.lane as usize].writes.staged).push_back(write);
        }
        for read in transmit.reads {
            self.queues[read.lane as usize].reads.stage(read);
        }
        for it in transmit.renotifications {
            self.queues[it.ticket.lane as usize].renotification =
                Some((it.ticket, it.notification));
        }
    }

    fn open(&mut self, parameters: Parameters, attested: Option<Attested>) -> Vec<u8> {
        let mut opening = self.opening.clone();
        opening.open.claim = Claim {
            generation: self.claims.generation + 1,
            run: self.claims.run,
        };
        let file_marks = &mut opening.open.marks.files;
        file_marks.take_if(|_| parameters.files.is_none());
        let lanes = parameters.lanes().for_account(file_marks.is_some());
        let frame = opening.open.encode(opening.sign_up_token.as_deref());
        self.close();
        self.events.extend(attested.map(FrameEvent::Attested));
        self.session = Some(Session {
            parameters,
            lanes,
            stage: Stage::Opening(opening),
            unanswered: VecDeque::new(),
            failing: false,
        });
        frame
    }

    fn round(&self) -> Option<Duration> {
        let session = self.session.as_ref()?;
        matches!(session.stage, Stage::Open(_)).then(|| session.parameters.round())
    }

    fn unanswered(&self) -> usize {
        self.session
            .as_ref()
            .map_or(0, |session| session.unanswered.len())
    }

    fn frame(&mut self) -> Option<Vec<u8>> {
        let session = (self.session.as_mut()).filter(|it| it.unanswered.len() < WINDOW)?;
        let Stage::Open(progress) = &mut session.stage else {
            return None;
        };
        // The welcome's counter is the only sign of a lost ring. It must stand until the engine
        // has that on disk, or a crash now would leave pins on cells that are gone.
        let is_handled = self.welcomes_handled == self.welcomes;
        let counter = match is_handled {
            true => self.opening.open.counter,
            false => progress.welcome_counter,
        };
        let catch_up = progress.catch_up_reads.min(CATCH_UP_PER_REQUEST);
        progress.catch_up_reads -= catch_up;

        let filled = session.lanes.map(|lane, &sizes| {
            let order = Order {
                sizes,
                position: progress.positions[lane],
                counter,
                reads: session.lanes.reads(lane, catch_up),
                catch_up_left: catch_up_in(lane, progress.catch_up_reads),
                allows_real_writes: is_handled && !session.failing,
            };
            self.queues[lane as usize].fill(&order, &mut self.events)
        });
        let request = Request {
            counter,
            lanes: filled.map(|_, it| LaneRequest {
                bookmark: it.taken.reads.bookmark.pack(),
                writes: &it.writes,
                reads: &it.reads,
            }),
        };
        let mut frame = request.encode(&session.lanes);
        self.turns.append_to(&mut frame);

        progress.positions = filled.map(|_, it| it.taken.next_position);
        self.events
            .push(FrameEvent::Taken(filled.map(|_, it| it.taken)));
        session.unanswered.push_back(Sent {
            text: filled.text.sent,
            files: filled.files.map(|it| it.sent),
            catch_up,
        });
        Some(frame)
    }

    fn receive(&mut self, frame: &[u8]) -> Result<(), SessionError> {
        let session = self.session.as_mut().ok_or(OUT_OF_TURN)?;
        let catch_up = session.unanswered.front().map_or(0, |sent| sent.catch_up);
        let (frame, news) = self.turns.split(frame)?;
        self.events.extend(news.map(FrameEvent::Directory));
        match FromEntry::decode(&session.lanes, catch_up, frame)? {
            FromEntry::Welcome(welcome) => self.welcome(welcome)?,
            FromEntry::Reply(reply) => {
                session.reply(&reply, &mut self.queues, &mut self.events)?;
                // The next welcome says whether that session is another copy's.
                if !reply.text.is_owner {
                    return Err(SessionError::Superseded);
                }
            }
            FromEntry::Failed => {
                let (progress, sent) = session.oldest_unanswered()?;
                progress.catch_up_reads += sent.catch_up;
                if !mem::replace(&mut session.failing, true) {
                    self.events.push(FrameEvent::RoundFailed);
                }
                self.give_up_on(sent);
            }
            FromEntry::Refusal(refusal) => {
                if refusal == Refusal::MailboxLost {
                    self.events.push(FrameEvent::RoundFailed);
                }
                return Err(refusal.into());
            }
        }
        Ok(())
    }

    fn close(&mut self) {
        if let Some(session) = self.session.take() {
            session
                .unanswered
                .into_iter()
                .for_each(|sent| self.give_up_on(sent));
            (self.events).extend(self.turns.close().map(FrameEvent::Directory));
            self.events.push(FrameEvent::Closed);
        }
    }

    fn finish(mut self: Box<Self>) -> Vec<FrameEvent> {
        self.close();
        let stops = self.queues.into_iter().filter_map(|it| it.reads.finish());
        self.events.extend(stops);
        self.events
    }

    fn take_events(&mut self) -> Vec<FrameEvent> {
        mem::take(&mut self.events)
    }
}

impl EnclaveScheduler {
    fn welcome(&mut self, welcome: Welcome) -> Result<(), SessionError> {
        let session = self.session.as_mut().ok_or(OUT_OF_TURN)?;
        let Stage::Opening(opening) = &mut session.stage else {
            return Err(OUT_OF_TURN.into());
        };
        let counters = welcome.lanes.map(|_, lane| lane.counter);
        if (counters.iter()).any(|(_, &seen)| seen > opening.open.counter) {
            return Err(SessionError::OldCopy);
        }
        check_claim(
            &mut self.claims,
            opening.open.claim,
            welcome.lanes.text.claim,
        )?;

        let revoked = mem::take(&mut opening.revoked);
        let slots = welcome.lanes.map(|_, lane| lane.slots.clone());
        let positions = welcome.lanes.map(|_, lane| lane.position);
        session.stage = Stage::Open(Progress {
            slots: slots.clone(),
            positions,
            welcome_counter: counters.text.min(counters.files.unwrap_or(u32::MAX)),
            catch_up_reads: welcome.catch_up_reads,
        });
        let reads = session.lanes.map(|lane, sizes| {
            let reads = &mut self.queues[lane as usize].reads;
            (self.events).extend(reads.welcome(welcome.lanes[lane].bookmark));
            reads.progress(sizes.reads, catch_up_in(lane, welcome.catch_up_reads))
        });
        self.welcomes += 1;
        self.events.push(FrameEvent::Opened {
            session: self.welcomes,
            generation: self.claims.generation,
            parameters: session.parameters.clone(),
            rings: RingState {
                lanes: session.lanes,
                positions,
                counters,
                lost: BTreeSet::new(),
            },
            bytes_per_day: bytes_per_day(&session.parameters, session.lanes.files.is_some())
                + u64::from(welcome.has_directory) * directory_bytes_per_day(&session.parameters),
            reads,
            slots,
            catch_up_reads: welcome.catch_up_reads,
            awaits_backlog: true,
            revoked,
        });
        (self.events).push(FrameEvent::Directory(DirectoryEvent::Offered(
            welcome.has_directory,
        )));
        Ok(())
    }

    fn give_up_on(&mut self, sent: Sent) {
        for (lane, sent) in sent.into_lanes() {
            self.queues[lane as usize].give_up_on(sent, &mut self.events);
        }
    }
}

impl Session {
    fn reply(
        &mut self,
        reply: &Reply<'_>,
        queues: &mut [Queue; 2],
        events: &mut Vec<FrameEvent>,
    ) -> Result<(), Malformed> {
        let lanes = self.lanes;
        let in_later_frames: u32 = self.unanswered.iter().skip(1).map(|it| it.catch_up).sum();
        let (progress, sent) = self.oldest_unanswered()?;
        for (lane, sent) in sent.into_lanes() {
            queues[lane as usize].answered(sent, &reply[lane], events);
        }
        events.push(FrameEvent::Served {
            announced: lanes
                .map(|lane, sizes| reply[lane].advance(sizes, &mut progress.slots[lane])),
            catch_up_reads: progress.catch_up_reads + in_later_frames,
        });
        self.failing = false;
        Ok(())
    }

    fn oldest_unanswered(&mut self) -> Result<(&mut Progress, Sent), Malformed> {
        match (&mut self.stage, self.unanswered.pop_front()) {
            (Stage::Open(progress), Some(sent)) => Ok((progress, sent)),
            _ => Err(OUT_OF_TURN),
        }
    }
}

/// Whether the session that made the claim `ours` may go on, now that the mailbox holds `held`.
fn check_claim(claims: &mut Claims, ours: Claim, held: Claim) -> Result<(), SessionError> {
    if held.run != ours.run && !claims.earlier_runs.contains(&held.run) {
        return Err(SessionError::OldCopy);
    }
    claims.generation = claims.generation.max(held.generation);
    match held == ours {
        true => Ok(()),
        false => Err(SessionError::Superseded),
    }
}

fn catch_up_in(lane: Lane, reads: u32) -> u32 {
    if lane == Lane::Text { reads } else { 0 }
}
