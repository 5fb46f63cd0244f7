//! One copy of the directory. One copy leads: it orders the entries' asks into records, and replies once
//! every follower has applied them. A new follower gets the records that it lacks, or else the whole state.
//!
//! There is no quorum, so that either of two copies can go on alone. Copies that cannot hear each other
//! may both lead for a while. The one with the lesser mandate then gives way, and if it has served
//! clients, they publish again.

mod election;
mod leader;
mod links;
mod store;

use std::{mem, time::Duration};

use pingpong_channel::Channel;
use pingpong_directory::{DirectoryError, Import, Policy, Sizes, Statistics, Volume};
use pingpong_replication::{
    Layout,
    directory::{FromCopy, Position, Report, ToCopy},
};
use rand::{RngExt, rngs::ChaCha20Rng};

use self::{
    election::{Choice, Standing},
    leader::Leader,
    links::Links,
    store::{History, Store},
};
use crate::{Action, ConnectionId, LinkError, Peer};

/// How often [`DirectoryCopy::tick`] must be called. The directory has no rounds.
pub const DIRECTORY_TICK: Duration = Duration::from_millis(250);

/// Ticks between two reports, if nothing changes.
const HEARTBEAT: u64 = 4;
/// A copy that has been silent for so many ticks, 10 s, has gone.
const PATIENCE: u64 = 40;

/// A copy of the directory, whose pages go to a `V`.
pub struct DirectoryCopy<V> {
    address: String,
    layout: Option<Layout>,
    sizes: Sizes,
    policy: Policy,
    /// Each new state gets a clone of this, emptied.
    volume: V,
    links: Links,
    state: State<V>,
    /// The copy that has been asked for its state, and has not answered.
    asked: Option<ConnectionId>,
    may_start_alone: bool,
    reported: Report,
    now: u32,
    /// The counters, but for the present state's pages.
    totals: DirectoryStats,
    rng: ChaCha20Rng,
}

enum State<V> {
    Empty,
    Loading(ConnectionId, History, Box<Import<V>>),
    Following(ConnectionId, Store<V>),
    /// It lost its leader at this tick.
    Waiting(u64, Store<V>),
    Leading(Box<Leader>, Store<V>),
}

/// Why a message could not be acted on.
enum Fault {
    Link(LinkError),
    Fatal(DirectoryError),
}

/// Public figures about a copy of the directory. None depends on what was asked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DirectoryStats {
    /// The epoch of its layout, or zero.
    pub epoch: u64,
    /// Whether it holds the state.
    pub is_level: bool,
    /// Whether it orders the requests.
    pub is_leader: bool,
    /// The copies that follow this one.
    pub followers: usize,
    /// The entries that are linked to it.
    pub entries: usize,
    /// The accounts that have room.
    pub accounts: usize,
    /// The most that can.
    pub capacity: u32,
    /// When the directory last started empty or lost something, in Unix seconds. Zero without a state.
    pub founded: u32,
    /// The requests that this process has served, as leader or follower.
    pub requests: u64,
    /// Pages read from the volume.
    pub pages_read: u64,
    /// Pages written to it.
    pub pages_written: u64,
    /// How often it has loaded another copy's state.
    pub loads: u64,
    /// What it has received for that.
    pub transferred_bytes: u64,
}

impl<V: Volume + Clone> DirectoryCopy<V> {
    /// A copy with no state, which layouts name by `address`. Its `policy` counts once it leads and serves.
    pub fn new(address: String, sizes: Sizes, policy: Policy, volume: V, rng: ChaCha20Rng) -> Self {
        Self {
            address,
            layout: None,
            sizes,
            policy,
            volume,
            links: Links::default(),
            state: State::Empty,
            asked: None,
            may_start_alone: false,
            reported: Report::Empty,
            now: 0,
            totals: DirectoryStats::default(),
            rng,
        }
    }

    /// Learns which copies there are.
    pub fn set_layout(&mut self, layout: Layout) {
        self.layout = Some(layout);
    }

    /// Learns that the copies out of reach hold nothing.
    pub fn start_alone(&mut self) {
        self.may_start_alone = matches!(self.state, State::Empty);
    }

    /// Takes over the channel to an attested node.
    pub fn link_up(&mut self, id: ConnectionId, peer: Peer, channel: Channel) {
        let has_called = !matches!(peer, Peer::Source(_));
        self.links.add(id, peer, channel);
        if has_called {
            self.links
                .send(id, &FromCopy::Report(self.report()).encode());
        }
    }

    /// Takes a sealed message. After an error the process must end, and start again as a new copy.
    pub fn receive(&mut self, from: ConnectionId, sealed: &[u8]) -> Result<(), DirectoryError> {
        match self.absorb(from, sealed) {
            Ok(()) => {}
            Err(Fault::Link(error)) => self.links.close(from, error),
            Err(Fault::Fatal(error)) => return Err(error),
        }
        self.advance()
    }

    /// Forgets a connection that has ended. An error is as in [`Self::receive`].
    pub fn closed(&mut self, id: ConnectionId) -> Result<(), DirectoryError> {
        self.links.remove(id);
        self.advance()
    }

    /// Lets [`DIRECTORY_TICK`] pass. `now` is in Unix seconds. An error is as in [`Self::receive`].
    pub fn tick(&mut self, now: u32) -> Result<(), DirectoryError> {
        self.now = now;
        self.links.tick += 1;
        self.links.close_silent_sources();
        if let State::Leading(leader, _) = &self.state {
            leader.close_overdue(&mut self.links);
        }
        self.forget_closed();
        self.elect()?;
        if self.links.tick.is_multiple_of(HEARTBEAT) {
            self.tell_callers();
        }
        self.advance()
    }

    /// What has to be done since the last call.
    pub fn take_actions(&mut self) -> Vec<Action> {
        mem::take(&mut self.links.actions)
    }

    /// Applies the record that has just gone to the followers. It is a step of its own, so that the
    /// caller can send that first, and all copies work at once. An error is as in [`Self::receive`].
    ///
    /// Returns whether there was one. If so, take the actions and call it again.
    pub fn work(&mut self) -> Result<bool, DirectoryError> {
        let State::Leading(leader, store) = &mut self.state else {
            return Ok(false);
        };
        let Some(requests) = leader.apply(store)? else {
            return Ok(false);
        };
        self.totals.requests += requests;
        self.advance().map(|()| true)
    }

    /// Public figures.
    pub fn stats(&self) -> DirectoryStats {
        let directory = self.store().map(|store| &store.directory);
        let pages = directory.map_or(Statistics::default(), |it| it.statistics());
        let leader = match &self.state {
            State::Leading(leader, _) => Some(&**leader),
            _ => None,
        };
        DirectoryStats {
            epoch: self.layout.as_ref().map_or(0, Layout::epoch),
            is_level: directory.is_some(),
            is_leader: leader.is_some(),
            followers: leader.map_or(0, Leader::followers),
            entries: self.links.entries(),
            accounts: directory.map_or(0, |it| it.accounts().len()),
            capacity: self.sizes.accounts,
            founded: directory.map_or(0, |it| it.founded()),
            pages_read: self.totals.pages_read + pages.pages_read,
            pages_written: self.totals.pages_written + pages.pages_written,
            ..self.totals
        }
    }

    fn absorb(&mut self, from: ConnectionId, sealed: &[u8]) -> Result<(), Fault> {
        let Some((peer, plain)) = self.links.open(from, sealed)? else {
            return Ok(());
        };
        if let Peer::Source(_) = peer {
            return self.hear_source(from, FromCopy::decode(&plain).map_err(LinkError::from)?);
        }
        let message = ToCopy::decode(&plain).map_err(LinkError::from)?;
        if matches!(message, ToCopy::Asks(_)) != matches!(peer, Peer::Entry) {
            return Err(LinkError::OutOfTurn.into());
        }
        match &mut self.state {
            // One that has asked to follow must stay where it said that it stood.
            State::Leading(leader, store) if self.asked.is_none() || message == ToCopy::Level => {
                leader.hear(from, message, store, &mut self.links)
            }
            _ => {
                self.links.send(from, &FromCopy::Declined.encode());
                Ok(())
            }
        }
    }

    fn hear_source(&mut self, from: ConnectionId, message: FromCopy) -> Result<(), Fault> {
        let was_asked = self.asked == Some(from);
        match (message, &mut self.state) {
            (FromCopy::Report(report), _) => self.links.note(from, report),
            (FromCopy::Declined, _) if was_asked => self.asked = None,
            (FromCopy::Header(history, header), _) if was_asked => {
                self.asked = None;
                self.start_loading(from, history, &header)?;
            }
            (FromCopy::Accounts(accounts), State::Loading(source, _, import))
                if *source == from =>
            {
                for account in accounts {
                    self.totals.transferred_bytes += account.len() as u64;
                    import.push(&account)?;
                }
                self.go_on_loading()?;
            }
            (FromCopy::Records(records), _) if was_asked => {
                self.asked = None;
                let store = self.give_way().ok_or(LinkError::OutOfTurn)?;
                self.state = State::Following(from, store);
                return self.hear_source(from, FromCopy::Records(records));
            }
            (FromCopy::Records(records), State::Following(leader, store)) if *leader == from => {
                for record in records {
                    self.totals.requests += store.apply(record)?.len() as u64;
                }
                self.links.send(from, &ToCopy::Level.encode());
            }
            _ => return Err(LinkError::OutOfTurn.into()),
        }
        Ok(())
    }

    fn start_loading(
        &mut self,
        source: ConnectionId,
        history: Vec<Position>,
        header: &[u8],
    ) -> Result<(), Fault> {
        let history = History::received(history).ok_or(LinkError::OutOfTurn)?;
        let stats = self.stats();
        (self.totals.pages_read, self.totals.pages_written) =
            (stats.pages_read, stats.pages_written);
        // There is room for one state only.
        drop(self.give_way());
        let import = Import::new(self.sizes, header, self.empty_volume()?, &mut self.rng)?;
        self.state = State::Loading(source, history, Box::new(import));
        self.may_start_alone = false;
        self.go_on_loading()
    }

    fn give_way(&mut self) -> Option<Store<V>> {
        match mem::replace(&mut self.state, State::Empty) {
            State::Leading(_, store) => {
                self.links.close_callers();
                Some(store)
            }
            State::Following(_, store) | State::Waiting(_, store) => Some(store),
            State::Empty | State::Loading(..) => None,
        }
    }

    fn go_on_loading(&mut self) -> Result<(), Fault> {
        self.state = match mem::replace(&mut self.state, State::Empty) {
            State::Loading(source, history, import) if import.missing() == 0 => {
                let store = Store::new(import.finish()?, history);
                self.totals.loads += 1;
                self.links.send(source, &ToCopy::Level.encode());
                State::Following(source, store)
            }
            State::Loading(source, history, import) => {
                self.links.send(source, &ToCopy::More.encode());
                State::Loading(source, history, import)
            }
            other => other,
        };
        Ok(())
    }

    fn elect(&mut self) -> Result<(), DirectoryError> {
        let (Some(layout), None) = (&self.layout, self.asked) else {
            return Ok(());
        };
        let standing = match &self.state {
            State::Loading(..) => return Ok(()),
            State::Following(leader, _) => Standing::Following(*leader),
            State::Empty => Standing::Empty(self.may_start_alone),
            State::Waiting(since, store) => {
                Standing::Waiting(store.history.position(), self.links.tick - since)
            }
            State::Leading(leader, _) => Standing::Leading(leader.mandate),
        };
        match election::choose(
            standing,
            &self.address,
            layout.directory(),
            self.links.reports(),
        ) {
            Choice::Stay => {}
            Choice::Resign => {
                if let Standing::Following(leader) = standing {
                    self.links.close(leader, LinkError::Superseded);
                }
                let tick = self.links.tick;
                self.state = self
                    .give_way()
                    .map_or(State::Empty, |store| State::Waiting(tick, store));
            }
            Choice::Follow(leader) => {
                self.asked = Some(leader);
                let position = self.store().map(|store| store.history.position());
                self.links.send(leader, &ToCopy::Follow(position).encode());
            }
            Choice::Lead => {
                let store = match mem::replace(&mut self.state, State::Empty) {
                    State::Waiting(_, store) => store,
                    _ => {
                        let volume = self.empty_volume()?;
                        Store::found(
                            self.sizes,
                            self.policy.clone(),
                            self.now,
                            volume,
                            &mut self.rng,
                        )?
                    }
                };
                let leader = Leader::new(
                    store.history.position(),
                    self.rng.random(),
                    self.policy.clone(),
                );
                (self.state, self.may_start_alone) =
                    (State::Leading(Box::new(leader), store), false);
            }
        }
        Ok(())
    }

    fn advance(&mut self) -> Result<(), DirectoryError> {
        self.forget_closed();
        if let (State::Leading(leader, store), None) = (&mut self.state, self.asked) {
            leader.advance(self.now, store, &mut self.links)?;
        }
        // A follower's position changes with every record, and matters only once its leader has gone.
        let is_routine = matches!(
            (&self.state, self.reported),
            (State::Following(..), Report::Holds(_))
        );
        if self.report() != self.reported && !is_routine {
            self.tell_callers();
        }
        Ok(())
    }

    fn forget_closed(&mut self) {
        let is_gone = |id| !self.links.contains(id);
        self.asked.take_if(|id| is_gone(*id));
        self.state = match mem::replace(&mut self.state, State::Empty) {
            State::Loading(source, ..) if is_gone(source) => State::Empty,
            State::Following(leader, store) if is_gone(leader) => {
                State::Waiting(self.links.tick, store)
            }
            other => other,
        };
    }

    fn tell_callers(&mut self) {
        self.reported = self.report();
        self.links
            .tell_callers(&FromCopy::Report(self.reported).encode());
    }

    fn report(&self) -> Report {
        match &self.state {
            State::Empty | State::Loading(..) => Report::Empty,
            State::Following(_, store) | State::Waiting(_, store) => {
                Report::Holds(store.history.position())
            }
            State::Leading(leader, _) if leader.is_exporting() => Report::Exports(leader.mandate),
            State::Leading(leader, _) => Report::Leads(leader.mandate),
        }
    }

    fn store(&self) -> Option<&Store<V>> {
        match &self.state {
            State::Empty | State::Loading(..) => None,
            State::Following(_, store) | State::Waiting(_, store) | State::Leading(_, store) => {
                Some(store)
            }
        }
    }

    fn empty_volume(&self) -> Result<V, DirectoryError> {
        let mut volume = self.volume.clone();
        let emptied = volume
            .truncate(0)
            .map_err(|cause| pingpong_directory::MapError::Volume {
                offset: 0,
                cause: cause.into(),
            });
        Ok(emptied.map(|()| volume)?)
    }
}

impl From<LinkError> for Fault {
    fn from(error: LinkError) -> Self {
        Self::Link(error)
    }
}

impl From<DirectoryError> for Fault {
    fn from(error: DirectoryError) -> Self {
        Self::Fatal(error)
    }
}
