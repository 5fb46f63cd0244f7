//! An account at work: nothing goes into a frame that has not been saved.

mod backlog;
mod loading;

use std::mem;

use pingpong_protocol::{Lane, Lanes, Open, PerLane, Place};

use self::{backlog::StoredBacklog, loading::Loaded};
use crate::{
    account::{Transaction, View},
    engine::Engine,
    event::Event,
    frames::{FrameEvent, HelloKeys, Opening, Start, Transmit},
    status::{Attested, Connection, Session, Status},
    storage::StoreError,
};

/// What a [`Client`] needs next.
#[expect(clippy::large_enum_variant, reason = "it is returned, and never kept")]
pub enum Poll {
    /// Call [`Client::write`], save the transaction, call [`Client::saved`], and poll again.
    Save,
    /// The step is over. The first is for the frame scheduler, and the second for the user.
    Ready(Transmit, Vec<Event>),
}

/// Keeps an account's conversations going. There must be at most one for an account.
///
/// A step is [`refresh`](Self::refresh), [`handle`](Self::handle), and then [`poll`](Self::poll) until
/// that is ready. A failed save loses nothing: the next step gives what this one would have.
pub struct Client {
    engine: Engine,
    /// Places in the mailbox.
    places: u32,
    loaded: Loaded,
    /// Grows with every step that uses a slot. A mailbox that has seen a higher one exposes a copy.
    /// Never zero, which stands for a ring that is new.
    counter: u32,
    /// The account's revision when the frame scheduler was last given an opening.
    opening_revision: i64,
    status: Status,
    saved_status: Status,
    /// The entry that is being asked for a session.
    attested: Option<Attested>,
    /// Places whose revocation the mailbox has taken.
    freed: Vec<Place>,
    /// While a save is due, and so the engine is ahead of the store: the events that it will bring.
    unsaved: Option<Vec<Event>>,
    /// What has been planned, and waits for its changes to be saved.
    planned: Option<Transmit>,
    events: Vec<Event>,
    /// Something that has arrived may have queued something in turn.
    needs_refresh: bool,
    has_closed: bool,
    has_caught_up: bool,
}

impl Client {
    /// Loads an account. Save the transaction before a frame scheduler connects with the [`Start`].
    ///
    /// `lanes` stand in for the cluster's until the first session.
    pub fn start(account: &mut Transaction<'_>, lanes: Lanes) -> Result<(Self, Start), StoreError> {
        account.catch_up()?;
        let status = account.saved_status()?;
        let mut client = Self {
            engine: Engine::new(lanes),
            places: lanes.text.friends,
            loaded: Loaded::default(),
            counter: account.account()?.counter.max(1),
            opening_revision: 0,
            saved_status: status.clone(),
            status,
            attested: None,
            freed: Vec::new(),
            unsaved: None,
            planned: None,
            events: Vec::new(),
            needs_refresh: false,
            has_closed: false,
            has_caught_up: false,
        };
        client.status.connection = Connection::Connecting;
        client.refresh(account)?;
        for lane in [Lane::Text, Lane::Files] {
            for (number, ticket) in account.pending_reads(lane)? {
                client.engine.restore_read(number, ticket);
            }
        }
        let start = Start {
            opening: client.opening(account)?,
            claims: account.begin_run()?,
            hello_keys: HelloKeys::of(&account.account_secret()?),
            pinned: client.engine.pinned(),
            pinned_cells: client.engine.pinned_cells(),
            reads: [
                account.past_reads(Lane::Text)?,
                account.past_reads(Lane::Files)?,
            ],
        };
        Ok((client, start))
    }

    /// Picks up what commands have changed since the last call. Cheap if that is nothing.
    pub fn refresh(&mut self, account: &View<'_>) -> Result<(), StoreError> {
        // What the engine has and the store lacks would pass for cancelled.
        if self.unsaved.is_none() {
            self.loaded.update(account, &mut self.engine)?;
            self.needs_refresh = false;
        }
        Ok(())
    }

    /// Takes in what the frame scheduler has seen, at this Unix time in milliseconds.
    pub fn handle(&mut self, events: Vec<FrameEvent>, now_ms: u64) {
        self.engine.set_time(now_ms);
        events.into_iter().for_each(|event| self.apply(event));
    }

    /// Plans the next frames, and gives them out once all that they depend on is saved.
    pub fn poll(&mut self, account: &View<'_>) -> Result<Poll, StoreError> {
        // The answer to an offer must be queued before any of its file is acknowledged.
        if self.planned.is_none() && self.engine.journal().has_offer() {
            return Ok(self.ask_to_save());
        }
        if self.needs_refresh {
            self.refresh(account)?;
        }
        if self.planned.is_none() {
            self.plan(account)?;
        }
        if self.has_unsaved_changes() {
            return Ok(self.ask_to_save());
        }
        // For the next session only: a change of friends never causes a reconnect.
        let has_changed = self.has_closed || self.opening_revision != self.loaded.revision;
        let opening = has_changed.then(|| self.opening(account)).transpose()?;
        (self.has_closed, self.opening_revision) = (false, self.loaded.revision);
        let up_to_date = mem::take(&mut self.has_caught_up).then_some(Event::UpToDate);
        self.events.extend(up_to_date);
        let transmit = Transmit {
            counter: self.counter,
            opening,
            ..self.planned.take().unwrap_or_default()
        };
        Ok(Poll::Ready(transmit, mem::take(&mut self.events)))
    }

    /// Whether [`Self::write`] has anything to write. A round of dummies leaves nothing.
    pub fn has_unsaved_changes(&self) -> bool {
        self.unsaved.is_some()
            || !self.engine.journal().is_empty()
            || !self.freed.is_empty()
            || self.status != self.saved_status
    }

    /// Puts all that is unsaved into a transaction. If saving that fails, call this again with a new one.
    pub fn write(&mut self, account: &mut Transaction<'_>) -> Result<(), StoreError> {
        if self.status != self.saved_status {
            account.set_status(&self.status)?;
        }
        self.unsaved = Some(account.apply_journal(&self.engine, self.counter, &self.freed)?);
        Ok(())
    }

    /// The transaction of the last [`Self::write`] has been saved.
    pub fn saved(&mut self) {
        self.events
            .extend(self.unsaved.take().into_iter().flatten());
        self.needs_refresh |= self.engine.journal().has_arrivals();
        self.engine.clear_journal();
        self.freed.clear();
        self.saved_status = self.status.clone();
    }

    /// The status that the next step saves. The driver knows the route, and why there is no session.
    pub fn status_mut(&mut self) -> &mut Status {
        &mut self.status
    }

    /// Whether every message is acknowledged, in both directions, as far as this side knows.
    pub fn is_idle(&self) -> bool {
        self.engine.is_idle()
    }

    fn ask_to_save(&mut self) -> Poll {
        self.unsaved = Some(Vec::new());
        Poll::Save
    }

    fn opening(&self, account: &View<'_>) -> Result<Opening, StoreError> {
        let (row, (text, revoked)) = (account.account()?, account.marks(self.places)?);
        let files = row.wants_file_lane.then(|| text.clone());
        let mut marks = PerLane { text, files };
        for (lane, marks) in marks.iter_mut() {
            self.engine.fill_marks(lane, marks);
        }
        Ok(Opening {
            open: Open {
                counter: self.counter,
                ..Open::new(row.mailbox_key, marks)
            },
            sign_up_token: row.sign_up_token,
            revoked,
        })
    }

    /// Hands an event to the engine, and keeps the status in step with it.
    fn apply(&mut self, event: FrameEvent) {
        let mut opened = None;
        match (&event, &mut self.status.session) {
            (FrameEvent::Attested(attested), _) => self.attested = Some(attested.clone()),
            (
                FrameEvent::Opened {
                    parameters,
                    bytes_per_day,
                    catch_up_reads: reads,
                    revoked,
                    ..
                },
                _,
            ) => {
                opened = Some((parameters.clone(), *bytes_per_day, *reads));
                self.freed.extend(revoked);
                self.events.push(Event::Online);
                (self.events).extend((*reads > 0).then_some(Event::CatchingUp(*reads)));
            }
            (FrameEvent::Served { catch_up_reads, .. }, Some(session)) => {
                session.catch_up_reads = *catch_up_reads;
            }
            (FrameEvent::Traffic(bytes), Some(session)) => session.bytes_per_day = *bytes,
            (FrameEvent::Closed, _) => {
                self.has_closed = true;
                if self.status.connection == Connection::Online {
                    self.status.connection = Connection::Connecting;
                }
            }
            _ => {}
        }
        self.engine.apply(event);
        if let Some((parameters, bytes_per_day, catch_up_reads)) = opened {
            let attested = self.attested.take();
            self.status.session = self.engine.ring_status().map(|rings| {
                Session::new(attested, &parameters, rings, bytes_per_day, catch_up_reads)
            });
            self.status.connection = Connection::Online;
        }
    }

    fn plan(&mut self, account: &View<'_>) -> Result<(), StoreError> {
        let mut backlog = StoredBacklog::new(account, self.loaded.outbox);
        let transmit = self.engine.transmit(&mut backlog);
        if !transmit.is_empty() {
            self.counter = self.counter.saturating_add(1);
        }
        self.planned = Some(transmit);
        self.has_caught_up |= self.engine.has_caught_up();
        if let (Some(session), Some(rings)) = (&mut self.status.session, self.engine.ring_status())
        {
            session.is_catching_up &= !self.has_caught_up;
            (session.ring, session.file_ring) = (rings.text, rings.files);
        }
        backlog.finish()
    }
}
