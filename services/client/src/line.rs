//! One frame per round, whatever there is to say. No I/O.

mod queue;
mod reads;

use std::{collections::VecDeque, mem};

use pingpong_channel::{Channel, Versions};
use pingpong_protocol::{
    CATCH_UP_PER_REQUEST, Claim, FromEntry, Lane, LaneRequest, Lanes, Malformed, Parameters,
    PerLane, Refusal, Reply, Request, WINDOW, Welcome, apply_digest,
};
use rand::{CryptoRng, RngExt};

use self::{
    queue::{Order, Queue},
    reads::Reads,
};
use crate::{
    Attested, ConnectionError, Opening, Profile, Report, RingState, Start, Supply, engine::Claims,
};

/// The protocol versions that a client offers in a handshake.
pub const VERSIONS: Versions = Versions {
    min: *pingpong_protocol::VERSIONS.start(),
    max: *pingpong_protocol::VERSIONS.end(),
};

const SUPERSEDED: &str = "another session has the account";
const OUT_OF_TURN: Malformed = Malformed("it came out of turn");

/// Fills each frame with what the engine has supplied, and the rest with dummies.
///
/// It outlives sessions, because it remembers the reads that got no reply. It never waits for the
/// engine, and whether it has a frame to send, and how long, depends only on what the network has
/// seen.
pub struct Line {
    opening: Opening,
    claims: Claims,
    /// For the text lane and the file lane.
    queues: [Queue; 2],
    session: Option<Session>,
    welcomes: u64,
    /// How many of them the engine has acted on.
    welcomes_handled: u64,
    reports: Vec<Report>,
}

struct Session {
    channel: Channel,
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

impl Line {
    /// A line with no session yet.
    pub fn new(start: Start, rng: &mut impl CryptoRng) -> Self {
        let [text, files] = start.reads;
        let mut queues = [(Lane::Text, text), (Lane::Files, files)]
            .map(|(lane, past)| Queue::new(lane, Reads::new(lane, rng.random(), past)));
        for (lane, position) in start.pinned {
            queues[lane as usize].held.insert(position);
        }
        Self {
            opening: start.opening,
            claims: start.claims,
            queues,
            session: None,
            welcomes: 0,
            welcomes_handled: 0,
            reports: Vec::new(),
        }
    }

    /// Takes work for the next frames.
    pub fn supply(&mut self, supply: Supply) {
        if let Some(opening) = supply.opening {
            self.opening = opening;
        }
        self.opening.open.counter = supply.counter;
        self.welcomes_handled = supply.session;
        for (lane, position) in supply.released {
            self.queues[lane as usize].held.remove(&position);
        }
        for write in supply.writes {
            (self.queues[write.ticket.lane as usize].writes).push_back(write);
        }
        for read in supply.reads {
            self.queues[read.lane as usize].reads.stage(read);
        }
        for (ticket, reminder) in supply.reminders {
            self.queues[ticket.lane as usize].reminder = Some((ticket, reminder));
        }
    }

    /// Starts a session on a channel to an attested entry, and returns its first frame.
    pub fn open(
        &mut self,
        mut channel: Channel,
        profile: &Profile,
    ) -> Result<Vec<u8>, ConnectionError> {
        let parameters = profile.admit(channel.peer_parameters())?;
        let mut opening = self.opening.clone();
        opening.open.claim = Claim {
            generation: self.claims.generation + 1,
            run: self.claims.run,
        };
        let file_marks = &mut opening.open.marks.files;
        file_marks.take_if(|_| parameters.files.is_none());
        let lanes = parameters.lanes().for_account(file_marks.is_some());
        let frame = channel.seal(&opening.open.encode(opening.sign_up_token.as_deref()));
        self.close();
        let attested = Attested::of(&channel, profile);
        self.reports.extend(attested.map(Report::Attested));
        self.session = Some(Session {
            channel,
            parameters,
            lanes,
            stage: Stage::Opening(opening),
            unanswered: VecDeque::new(),
            failing: false,
        });
        Ok(frame)
    }

    /// The session's parameters, once the entry has welcomed us.
    pub fn parameters(&self) -> Option<&Parameters> {
        let session = self.session.as_ref()?;
        matches!(session.stage, Stage::Open(_)).then_some(&session.parameters)
    }

    /// How many frames wait for their reply.
    pub fn unanswered(&self) -> usize {
        self.session
            .as_ref()
            .map_or(0, |session| session.unanswered.len())
    }

    /// This round's frame. `None` before the welcome, and while the entry is too far behind.
    pub fn frame(&mut self) -> Option<Vec<u8>> {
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
            self.queues[lane as usize].fill(&order, &mut self.reports)
        });
        let request = Request {
            counter,
            lanes: filled.map(|_, it| LaneRequest {
                bookmark: it.taken.reads.bookmark.pack(),
                writes: &it.writes,
                reads: &it.reads,
            }),
        };
        let frame = session.channel.seal(&request.encode(&session.lanes));

        progress.positions = filled.map(|_, it| it.taken.next_position);
        self.reports
            .push(Report::Taken(filled.map(|_, it| it.taken)));
        session.unanswered.push_back(Sent {
            text: filled.text.sent,
            files: filled.files.map(|it| it.sent),
            catch_up,
        });
        Some(frame)
    }

    /// Takes a frame from the entry. After an error, [`Self::close`] the session.
    pub fn receive(&mut self, sealed: &[u8]) -> Result<(), ConnectionError> {
        let session = self.session.as_mut().ok_or(OUT_OF_TURN)?;
        let plain = session.channel.open(sealed)?;
        let catch_up = session.unanswered.front().map_or(0, |sent| sent.catch_up);
        match FromEntry::decode(&session.lanes, catch_up, &plain)? {
            FromEntry::Welcome(welcome) => self.welcome(welcome)?,
            FromEntry::Reply(reply) => {
                session.reply(&reply, &mut self.queues, &mut self.reports)?;
                // The next welcome says whether that session is another copy's.
                if !reply.text.is_owner {
                    return Err(ConnectionError::Lost(SUPERSEDED.into()));
                }
            }
            FromEntry::Failed => {
                let (progress, sent) = session.oldest_unanswered()?;
                progress.catch_up_reads += sent.catch_up;
                if !mem::replace(&mut session.failing, true) {
                    self.reports.push(Report::Setback);
                }
                self.give_up_on(sent);
            }
            FromEntry::Refusal(refusal) => {
                if refusal == Refusal::MailboxLost {
                    self.reports.push(Report::Setback);
                }
                return Err(match refusal {
                    Refusal::SignUpTokenRefused => ConnectionError::SignUpToken,
                    other => other.into(),
                });
            }
        }
        Ok(())
    }

    /// Ends the session, if there is one.
    pub fn close(&mut self) {
        if let Some(session) = self.session.take() {
            session
                .unanswered
                .into_iter()
                .for_each(|sent| self.give_up_on(sent));
            self.reports.push(Report::Closed);
        }
    }

    /// Ends the line for good. Its last reports include the reads that the next run must repeat.
    pub fn finish(mut self) -> Vec<Report> {
        self.close();
        let stops = self.queues.into_iter().filter_map(|it| it.reads.finish());
        self.reports.extend(stops);
        self.reports
    }

    /// What the engine has not been told yet.
    pub fn take_reports(&mut self) -> Vec<Report> {
        mem::take(&mut self.reports)
    }

    fn welcome(&mut self, welcome: Welcome) -> Result<(), ConnectionError> {
        let session = self.session.as_mut().ok_or(OUT_OF_TURN)?;
        let Stage::Opening(opening) = &mut session.stage else {
            return Err(OUT_OF_TURN.into());
        };
        let counters = welcome.lanes.map(|_, lane| lane.counter);
        if (counters.iter()).any(|(_, &seen)| seen > opening.open.counter) {
            return Err(ConnectionError::OldCopy);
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
            (self.reports).extend(reads.welcome(welcome.lanes[lane].bookmark));
            reads.progress(sizes.reads, catch_up_in(lane, welcome.catch_up_reads))
        });
        self.welcomes += 1;
        self.reports.push(Report::Opened {
            session: self.welcomes,
            generation: self.claims.generation,
            parameters: session.parameters.clone(),
            rings: RingState {
                lanes: session.lanes,
                positions,
                counters,
            },
            reads,
            slots,
            catch_up_reads: welcome.catch_up_reads,
            revoked,
        });
        Ok(())
    }

    fn give_up_on(&mut self, sent: Sent) {
        for (lane, sent) in sent.into_lanes() {
            self.queues[lane as usize].give_up_on(sent, &mut self.reports);
        }
    }
}

impl Session {
    fn reply(
        &mut self,
        reply: &Reply<'_>,
        queues: &mut [Queue; 2],
        reports: &mut Vec<Report>,
    ) -> Result<(), Malformed> {
        let lanes = self.lanes;
        let in_later_frames: u32 = self.unanswered.iter().skip(1).map(|it| it.catch_up).sum();
        let (progress, sent) = self.oldest_unanswered()?;
        for (lane, sent) in sent.into_lanes() {
            queues[lane as usize].answered(sent, &reply[lane], reports);
        }
        reports.push(Report::Served {
            announced: lanes.map(|lane, sizes| {
                apply_digest(sizes, &mut progress.slots[lane], reply[lane].digest)
            }),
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
fn check_claim(claims: &mut Claims, ours: Claim, held: Claim) -> Result<(), ConnectionError> {
    if held.run != ours.run && !claims.earlier_runs.contains(&held.run) {
        return Err(ConnectionError::OldCopy);
    }
    claims.generation = claims.generation.max(held.generation);
    match held == ours {
        true => Ok(()),
        false => Err(ConnectionError::Lost(
            "a run that has ended still had the account".into(),
        )),
    }
}

fn catch_up_in(lane: Lane, reads: u32) -> u32 {
    if lane == Lane::Text { reads } else { 0 }
}
