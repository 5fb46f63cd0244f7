//! The frames of PIR mode, for a server that is trusted with nothing.
//!
//! To the engine it offers what enclave mode does. The tags of new rows stand in for the mailbox, and
//! a read is served from rows that were broadcast or privately fetched.
//!
//! Everything that it sends is a public count or a fresh ciphertext, and what a reply holds decides
//! only what goes inside those. The work on a reply is the same whomever its rows are for.

mod index;
mod note;
mod queries;
mod reads;
mod ring;
mod rows;

use std::{collections::VecDeque, mem, time::Duration};

use pingpong_pir_core::{
    PirParameters, WINDOW,
    frames::{FromWorker, Open, Reply, Request, Welcome},
};
use pingpong_protocol::{Malformed, Parameters, PerLane, catch_up_reads, sign_up_hash};
use rand::{CryptoRng, SeedableRng, rngs::ChaCha20Rng};

use self::{
    index::Index,
    note::Note,
    queries::{Asked, Queries},
    reads::Reads,
    ring::{Ring, SentRow},
};
use crate::{
    frames::{
        Claims, FrameEvent, FrameScheduler, HelloKeys, Opening, RingState, SessionError, Start,
        Taken, Transmit,
    },
    status::Attested,
};

/// After an absence the client says that it is up to date after so many rounds, while rows are broadcast
/// and once they are not. It says so whatever is unread, or a user who left at that word would show it.
const CATCH_UP_ROUNDS: [u32; 2] = [4, 16];

/// Overwrites a row in every round, and asks for a block whether or not it wants one.
pub struct PirScheduler {
    parameters: PirParameters,
    is_visitor: bool,
    opening: Opening,
    claims: Claims,
    hello_keys: HelloKeys,
    ring: Ring,
    reads: Reads,
    stage: Stage,
    welcomes: u64,
    /// How many of them the engine has acted on.
    welcomes_handled: u64,
    events: Vec<FrameEvent>,
    rng: ChaCha20Rng,
}

enum Stage {
    Closed,
    Opening(Opening),
    Open(Box<Session>),
}

struct Session {
    index: Index,
    queries: Queries,
    /// Where the next row goes.
    position: u32,
    next_number: u32,
    welcome_counter: u32,
    catch_up_rounds: u32,
    unanswered: VecDeque<Sent>,
}

struct Sent {
    number: u32,
    rows: Vec<SentRow>,
    asked: Option<Asked>,
}

impl PirScheduler {
    /// A frame scheduler with no session yet, for the parameters that the profile pins.
    pub fn new(parameters: PirParameters, start: Start, rng: &mut impl CryptoRng) -> Self {
        let [reads, _] = start.reads;
        Self {
            parameters,
            is_visitor: false,
            opening: start.opening,
            claims: start.claims,
            hello_keys: start.hello_keys,
            ring: Ring::new(&start.pinned, start.pinned_cells),
            reads: Reads::new(reads),
            stage: Stage::Closed,
            welcomes: 0,
            welcomes_handled: 0,
            events: Vec::new(),
            rng: ChaCha20Rng::from_rng(rng),
        }
    }

    /// Its sessions then leave no account at the server.
    #[must_use]
    pub fn visiting(self) -> Self {
        Self {
            is_visitor: true,
            ..self
        }
    }

    fn welcome(&mut self, opening: Opening, welcome: &Welcome<'_>) -> Result<(), SessionError> {
        let note = Note::open(&opening.open.key, &welcome.note).unwrap_or_default();
        if note.is_from_newer_copy(&self.claims, opening.open.counter) {
            return Err(SessionError::OldCopy);
        }
        self.claims.generation = self.claims.generation.max(note.generation) + 1;

        let parameters = &self.parameters;
        let mut index = Index::new(parameters, &opening.open, self.hello_keys.clone());
        index.apply(welcome.update);
        let (seats, lanes) = (index.seats(), parameters.common.lanes());
        let was_away = catch_up_reads(0, Duration::from_secs(welcome.away_secs.into())) > 0;
        let is_lattice = seats > parameters.broadcast_limit();
        let catch_up_rounds = u32::from(was_away) * CATCH_UP_ROUNDS[usize::from(is_lattice)];

        self.welcomes += 1;
        self.events.extend(self.reads.resume());
        self.events.push(FrameEvent::Opened {
            session: self.welcomes,
            generation: self.claims.generation,
            parameters: parameters.common.clone(),
            rings: RingState {
                lanes,
                positions: PerLane::text_only(welcome.position),
                counters: PerLane::text_only(note.counter),
                lost: self.ring.check(parameters, welcome.ring),
            },
            bytes_per_day: parameters.bytes_per_day(seats.max(1), seats.max(1)),
            reads: PerLane::text_only(self.reads.progress()),
            slots: PerLane::text_only(index.slots().into()),
            catch_up_reads: catch_up_rounds,
            awaits_backlog: false,
            revoked: opening.revoked,
        });
        self.stage = Stage::Open(Box::new(Session {
            index,
            queries: Queries::default(),
            position: welcome.position,
            next_number: 0,
            welcome_counter: note.counter,
            catch_up_rounds,
            unanswered: VecDeque::new(),
        }));
        Ok(())
    }
}

impl FrameScheduler for PirScheduler {
    fn transmit(&mut self, transmit: Transmit) {
        if let Some(opening) = transmit.opening {
            self.opening = opening;
        }
        self.opening.open.counter = transmit.counter;
        self.welcomes_handled = transmit.session;
        (self.ring).stage(
            &transmit.released,
            transmit.writes,
            transmit.renotifications,
        );
        self.reads.stage(transmit.reads);
    }

    fn open(&mut self, parameters: Parameters, _: Option<Attested>) -> Vec<u8> {
        self.close();
        self.parameters.common = parameters;
        self.stage = Stage::Opening(self.opening.clone());
        let open = Open {
            is_visitor: self.is_visitor,
            sign_up: sign_up_hash(self.opening.sign_up_token.as_deref()),
        };
        open.encode()
    }

    fn round(&self) -> Option<Duration> {
        matches!(self.stage, Stage::Open(_)).then(|| self.parameters.common.round())
    }

    fn unanswered(&self) -> usize {
        match &self.stage {
            Stage::Open(session) => session.unanswered.len(),
            _ => 0,
        }
    }

    fn frame(&mut self) -> Option<Vec<u8>> {
        let session = match &mut self.stage {
            Stage::Open(session) if session.unanswered.len() < WINDOW => session,
            _ => return None,
        };
        // As in enclave mode, the welcome's counter stands until the engine has saved what it showed.
        let is_handled = self.welcomes_handled == self.welcomes;
        let note = Note {
            generation: self.claims.generation,
            run: self.claims.run,
            counter: match is_handled {
                true => self.opening.open.counter,
                false => session.welcome_counter,
            },
        };
        let (sizes, position) = (self.parameters.common.lanes().text, session.position);
        let counter = is_handled.then_some(note.counter);
        let filled = (self.ring).fill(&sizes, position, counter, &mut self.rng, &mut self.events);

        let seats = session.index.seats();
        let mut wanted = self.reads.wanted_blocks(&session.index);
        let asked = session.unanswered.iter().filter_map(|it| it.asked.as_ref());
        wanted.retain(|&block| !asked.clone().any(|it| it.has(block)));
        let batch = (self.parameters.batch_code(seats))
            .map(|code| session.queries.ask(&code, &wanted, &mut self.rng));

        let request = Request {
            number: session.next_number,
            seats,
            position,
            note: note.seal(&self.opening.open.key, &mut self.rng),
            seat_key: (session.next_number == 0).then(|| self.hello_keys.seat_key()),
            rows: &filled.bytes,
            keys: batch.as_ref().and_then(|it| it.keys.first_chunk()),
            queries: batch.as_ref().map_or(&[], |it| &it.queries),
        };
        let frame = request.encode();
        session.unanswered.push_back(Sent {
            number: session.next_number,
            rows: filled.sent,
            asked: batch.map(|it| it.asked),
        });
        session.next_number = session.next_number.wrapping_add(1);
        session.position = (position + sizes.writes) % sizes.ring_cells;
        self.events
            .push(FrameEvent::Taken(PerLane::text_only(Taken {
                writes: filled.taken,
                reads: self.reads.progress(),
                next_position: session.position,
            })));
        Some(frame)
    }

    fn receive(&mut self, frame: &[u8]) -> Result<(), SessionError> {
        match (FromWorker::decode(&self.parameters, frame), &mut self.stage) {
            (Ok(FromWorker::Refusal(refusal)), _) => Err(refusal.into()),
            (Ok(FromWorker::Welcome(welcome)), Stage::Opening(opening)) => {
                let opening = opening.clone();
                self.welcome(opening, &welcome)
            }
            (Ok(FromWorker::Reply(reply)), Stage::Open(session)) => {
                let before = session.index.seats();
                session.reply(&reply, &mut self.ring, &mut self.events);
                let seats = session.index.seats().max(1);
                let traffic = || FrameEvent::Traffic(self.parameters.bytes_per_day(seats, seats));
                self.events.extend((seats != before).then(traffic));
                Ok(())
            }
            // As if it had been dropped, so that the server sees no reaction.
            (_, Stage::Open(_)) => Ok(()),
            (decoded, _) => Err(decoded
                .err()
                .unwrap_or(Malformed("it came out of turn"))
                .into()),
        }
    }

    fn close(&mut self) {
        match mem::replace(&mut self.stage, Stage::Closed) {
            Stage::Closed => return,
            Stage::Opening(_) => {}
            Stage::Open(session) => {
                let rows = session.unanswered.into_iter().flat_map(|sent| sent.rows);
                self.ring.give_up_on(rows, &mut self.events);
            }
        }
        self.events.push(FrameEvent::Closed);
    }

    /// Reads are served here, since only now may the time that it takes depend on secrets.
    fn take_events(&mut self) -> Vec<FrameEvent> {
        if let Stage::Open(session) = &self.stage {
            self.reads.serve(&session.index, &mut self.events);
        }
        mem::take(&mut self.events)
    }

    fn finish(mut self: Box<Self>) -> Vec<FrameEvent> {
        let mut events = self.take_events();
        self.close();
        events.append(&mut self.events);
        events
    }
}

impl Session {
    /// One that has been replayed is ignored. One that skips requests says that those were dropped.
    fn reply(&mut self, reply: &Reply<'_>, ring: &mut Ring, events: &mut Vec<FrameEvent>) {
        let Some(skipped) = (self.unanswered.iter()).position(|it| it.number == reply.number)
        else {
            return;
        };
        let mut settled = self.unanswered.drain(..=skipped);
        let sent = settled.next_back().expect("it was found");
        ring.give_up_on(settled.flat_map(|it| it.rows), events);
        events.extend(sent.rows.into_iter().flat_map(SentRow::stored));

        let before = self.index.slots().to_vec();
        self.index.apply(reply.update);
        for (block, bytes) in sent.asked.iter().flat_map(|it| it.decode(reply.answers)) {
            self.index.take_block(block, &bytes);
        }
        let slots = (0..).zip(self.index.slots().iter().copied());
        let risen = slots.filter(|&(place, slot)| slot > before[usize::from(place)]);
        self.catch_up_rounds = self.catch_up_rounds.saturating_sub(1);
        events.push(FrameEvent::Served {
            announced: PerLane::text_only(risen.collect()),
            catch_up_reads: self.catch_up_rounds,
        });
    }
}
