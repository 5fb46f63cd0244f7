//! The engine joined to its home: nothing reaches the line that is not on disk.

use std::mem;

use pingpong_protocol::{Lane, Open, PerLane, Place};

use crate::{
    Attested, Connection, ConnectionError, Error, Home, Message, MessageId, Opening, Report,
    Session, Standing, Start, Status, Supply,
    engine::Engine,
    home::{Cursor, RunLock},
};

const LANES: [Lane; 2] = [Lane::Text, Lane::Files];

/// Something that the user may want to know.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// A session with an attested entry has begun.
    Online,
    /// A session has ended or could not begin. The client tries again.
    Offline(ConnectionError),
    /// The account has been away, and the session makes extra reads until [`Self::UpToDate`].
    CatchingUp {
        /// How many.
        reads: u32,
    },
    /// After an absence: every catch-up read is spent, and the texts that were waiting are on disk.
    /// Files, and long texts that took the file lane, may still be arriving.
    UpToDate,
    /// No messages flow any more, for this reason. Cover traffic goes on until the stop:
    /// only real traffic touches the disk, so hanging up now would show when that was.
    Halted(String),
    /// The cause of [`Self::Halted`] has gone, and messages flow again.
    Resumed,
    /// A friend has offered a file that waits for this user to accept it.
    Offered {
        /// The local name of its sender.
        friend: String,
        /// The file's message.
        message: Message,
    },
    /// A text or a whole file has arrived, and is on disk.
    Received {
        /// The local name of its sender, or of its group.
        friend: String,
        /// The message.
        message: Message,
    },
    /// A file could not be written to the download folder. It stays in the home, and is tried again
    /// with the next one and at the next start.
    NotSaved {
        /// The file's message.
        id: MessageId,
        /// What went wrong.
        cause: Error,
    },
    /// An invitation has been answered or refused.
    Standing {
        /// The local name of the friend.
        friend: String,
        /// How things stand now.
        standing: Standing,
    },
}

/// An account at work. There is at most one per home.
pub struct Client {
    home: Home,
    engine: Engine,
    cursor: Cursor,
    /// Grows with every step that uses a slot. A mailbox that has seen a higher one exposes a copy.
    /// Never zero, which stands for a ring that is new.
    counter: u32,
    /// The revision of the home that the line's opening is from.
    opening_revision: i64,
    status: Status,
    noted_status: Status,
    /// The entry that is being asked for a session.
    attested: Option<Attested>,
    /// A save has failed, so the engine is ahead of the disk.
    is_unsaved: bool,
    /// What a failed step has yet to save or hand over.
    held_supply: Option<Supply>,
    events: Vec<Event>,
    revoked: Vec<Place>,
    has_closed: bool,
    has_caught_up: bool,
    may_have_downloads: bool,
    _lock: RunLock,
}

impl Client {
    /// Loads the account.
    pub fn start(home: Home) -> Result<Self, Error> {
        let lock = home.claim()?;
        let status = home.noted_status()?;
        let mut client = Self {
            engine: Engine::new(home.profile().parameters().lanes()),
            cursor: Cursor::default(),
            counter: home.counter()?.max(1),
            opening_revision: 0,
            noted_status: status.clone(),
            status,
            attested: None,
            is_unsaved: false,
            held_supply: None,
            events: Vec::new(),
            revoked: Vec::new(),
            has_closed: false,
            has_caught_up: false,
            may_have_downloads: true,
            home,
            _lock: lock,
        };
        client.load_new()?;
        client.home.begin_run(rand::random())?;
        for lane in LANES {
            for (number, ticket) in client.home.pending_reads(lane)? {
                client.engine.restore_read(number, ticket);
            }
        }
        Ok(client)
    }

    /// Picks up what has changed in the home, by this or another process.
    pub fn load_new(&mut self) -> Result<(), Error> {
        // What the engine has and the disk lacks would pass for cancelled.
        if self.is_unsaved {
            return Ok(());
        }
        self.home.load_new(&mut self.cursor, &mut self.engine)
    }

    /// The account.
    pub fn home(&mut self) -> &mut Home {
        &mut self.home
    }

    /// Drops all that is not on disk, as a crash would.
    pub fn into_home(self) -> Home {
        self.home
    }

    /// What this run's [`Line`](crate::Line) starts with.
    pub fn line_start(&self) -> Result<Start, Error> {
        let [text, files] = LANES.map(|lane| self.home.past_reads(lane));
        Ok(Start {
            opening: self.opening()?,
            claims: self.home.claims()?,
            pinned: self.engine.pinned(),
            reads: [text?, files?],
        })
    }

    fn opening(&self) -> Result<Opening, Error> {
        let (text, revoked) = self.home.places()?;
        let files = self.home.wants_file_lane()?.then(|| text.clone());
        let mut marks = PerLane { text, files };
        for (lane, marks) in marks.iter_mut() {
            self.engine.fill_marks(lane, marks);
        }
        let key = self.home.account().mailbox_key.clone();
        Ok(Opening {
            open: Open {
                counter: self.counter,
                ..Open::new(key, marks)
            },
            sign_up_token: self.home.sign_up_token()?,
            revoked,
        })
    }

    /// Whether every message is acknowledged, in both directions, as far as this side knows.
    pub fn is_idle(&self) -> bool {
        self.engine.is_idle()
    }

    /// Takes in the line's reports, saves the outcome, and returns the line's next work.
    /// An error loses nothing: the next step that succeeds returns what this one would have.
    pub fn step(
        &mut self,
        reports: Vec<Report>,
        now_ms: u64,
    ) -> Result<(Supply, Vec<Event>), Error> {
        self.engine.set_time(now_ms);
        self.take_in(reports);
        if !self.revoked.is_empty() {
            self.home.free_places(&self.revoked)?;
            self.revoked.clear();
        }
        if self.held_supply.is_none() {
            // The home's answer to an offer must be queued before the file is acknowledged.
            if self.engine.journal().has_offer() {
                self.save()?;
            }
            self.plan()?;
        }
        self.save()?;

        // For the next session only: a change of friends never causes a reconnect.
        let has_changed = self.has_closed || self.opening_revision != self.cursor.revision;
        let opening = has_changed.then(|| self.opening()).transpose()?;
        (self.has_closed, self.opening_revision) = (false, self.cursor.revision);
        let up_to_date = mem::take(&mut self.has_caught_up).then_some(Event::UpToDate);
        self.events.extend(up_to_date);
        let supply = Supply {
            counter: self.counter,
            opening,
            ..self.held_supply.take().unwrap_or_default()
        };
        Ok((supply, mem::take(&mut self.events)))
    }

    /// Takes in reports, and leaves it to the next step or the stop to save the outcome.
    pub(crate) fn take_in(&mut self, reports: Vec<Report>) {
        reports.into_iter().for_each(|report| self.apply(report));
    }

    /// Notes why there is no session, for [`Home::status`]. The next step saves it.
    pub(crate) fn note_offline(&mut self, cause: &ConnectionError) {
        self.status.connection = Connection::Offline(cause.to_string());
    }

    /// Has the status say, in words, how this client connects.
    pub(crate) fn note_route(&mut self, route: String) {
        self.status.route = route;
    }

    /// Tells other processes that no step will follow, if the home can still take that much.
    pub(crate) fn note_halted(&self, cause: &str) {
        self.home
            .note_connection(Connection::Halted(cause.into()))
            .ok();
    }

    /// Stops in good order, once the reports of [`Line::finish`](crate::Line::finish) have been
    /// stepped through. Reads that never left, or had no reply, are kept for the next run.
    pub fn stop(mut self) -> Result<Home, Error> {
        match self.save() {
            // The next run would not repeat the reads whose results have waited for room.
            Err(Error::DiskFull) => {
                let _room = self.home.borrow_room();
                self.save()?;
            }
            saved => saved?,
        }
        Ok(self.home)
    }

    /// Hands a report to the engine, and keeps the status in step with it.
    fn apply(&mut self, report: Report) {
        let mut opened = None;
        match (&report, &mut self.status.session) {
            (Report::Attested(attested), _) => self.attested = Some(attested.clone()),
            (
                Report::Opened {
                    parameters,
                    catch_up_reads: reads,
                    revoked,
                    ..
                },
                _,
            ) => {
                opened = Some((parameters.clone(), *reads));
                self.revoked.extend(revoked);
                self.events.push(Event::Online);
                (self.events).extend((*reads > 0).then_some(Event::CatchingUp { reads: *reads }));
            }
            (Report::Served { catch_up_reads, .. }, Some(session)) => {
                session.catch_up_reads = *catch_up_reads;
            }
            (Report::Closed, _) => {
                self.has_closed = true;
                if self.status.connection == Connection::Online {
                    self.status.connection = Connection::Connecting;
                }
            }
            _ => {}
        }
        self.engine.apply(report);
        if let Some((parameters, catch_up_reads)) = opened {
            let known = self.attested.take().zip(self.engine.ring_status());
            self.status.session = known.map(|(attested, rings)| {
                Session::new(attested, &parameters, rings, catch_up_reads)
            });
            self.status.connection = Connection::Online;
        }
    }

    /// Has the engine choose the line's next work, which is held until it is on disk.
    fn plan(&mut self) -> Result<(), Error> {
        let mut store = self.home.store(self.cursor);
        let supply = self.engine.supply(&mut store);
        if !supply.is_empty() {
            self.counter = self.counter.saturating_add(1);
        }
        self.held_supply = Some(supply);
        self.has_caught_up |= self.engine.has_caught_up();
        if let (Some(session), Some(rings)) = (&mut self.status.session, self.engine.ring_status())
        {
            session.is_catching_up &= !self.has_caught_up;
            (session.ring, session.file_ring) = (rings.text, rings.files);
        }
        store.finish()
    }

    fn save(&mut self) -> Result<(), Error> {
        let status = Some(&self.status).filter(|status| **status != self.noted_status);
        self.is_unsaved = true;
        let saved = self.home.save(&self.engine, self.counter, status)?;
        self.is_unsaved = false;
        self.engine.clear_journal();
        if let Some(status) = status {
            self.noted_status = status.clone();
        }
        let is_file = |event: &Event| matches!(event, Event::Received { message, .. } if message.file.is_some());
        self.may_have_downloads |= saved.events.iter().any(is_file);
        self.events.extend(saved.events);
        if saved.has_arrivals {
            self.load_new()?;
        }
        if mem::take(&mut self.may_have_downloads) {
            self.download()?;
        }
        Ok(())
    }

    /// Saves the files that are whole, and puts their paths into the events.
    fn download(&mut self) -> Result<(), Error> {
        for id in self.home.unsaved_files()? {
            if let Err(cause) = self.home.save_file(id, None) {
                self.events.push(Event::NotSaved { id, cause });
            }
        }
        for event in &mut self.events {
            if let Event::Received { message, .. } = event
                && let Some(now) = self.home.message(message.id)?
            {
                *message = now;
            }
        }
        Ok(())
    }
}
