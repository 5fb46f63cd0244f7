//! Connections whose frames a hostile host may drop, delay, reorder, replay or cut off.

use std::collections::{BTreeMap, BTreeSet};

use pingpong_roles::ConnectionId;
use rand::{RngExt, rngs::ChaCha20Rng};

/// A process, by its number within its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Party {
    /// A client.
    Client(usize),
    /// A session that a test drives by hand, by its account.
    Raw(u16),
    /// An entry.
    Entry(usize),
    /// A backend.
    Backend(usize),
}

/// The chance, per frame, of each thing that the host can do to it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Faults {
    /// It never arrives.
    pub drop: f64,
    /// It arrives late, and holds up those behind it.
    pub delay: f64,
    /// It arrives late, and is overtaken.
    pub reorder: f64,
    /// It arrives, and again later.
    pub replay: f64,
    /// The connection ends in its place.
    pub cut: f64,
    /// The longest delay, in steps.
    pub longest_delay: u64,
}

pub(crate) struct Delivery {
    pub(crate) connection: ConnectionId,
    pub(crate) to: Party,
    /// `None` is the end of the connection.
    pub(crate) frame: Option<Vec<u8>>,
}

pub(crate) struct Network {
    pub(crate) faults: Faults,
    pub(crate) faults_injected: u64,
    pub(crate) now: u64,
    /// Pairs between which frames vanish, and no connection can be made.
    pub(crate) splits: BTreeSet<(Party, Party)>,
    /// Pairs whose frames from the first to the second are kept back, with those frames.
    pub(crate) held: BTreeMap<(Party, Party), Vec<Delivery>>,
    /// The bytes that have been sent to each party.
    pub(crate) bytes_to: BTreeMap<Party, u64>,
    rng: ChaCha20Rng,
    /// The open ends.
    ends: BTreeMap<(Party, ConnectionId), End>,
    in_flight: BTreeMap<(u64, u64), Delivery>,
    serial: u64,
}

struct End {
    peer: Party,
    /// When the last frame from this end arrives.
    busy_until: u64,
}

impl Network {
    pub(crate) fn new(rng: ChaCha20Rng) -> Self {
        Self {
            faults: Faults::default(),
            faults_injected: 0,
            now: 0,
            splits: BTreeSet::new(),
            held: BTreeMap::new(),
            bytes_to: BTreeMap::new(),
            rng,
            ends: BTreeMap::new(),
            in_flight: BTreeMap::new(),
            serial: 0,
        }
    }

    pub(crate) fn connect(&mut self, one: Party, other: Party) -> ConnectionId {
        let id = ConnectionId(self.next_serial());
        self.ends.insert(
            (one, id),
            End {
                peer: other,
                busy_until: 0,
            },
        );
        self.ends.insert(
            (other, id),
            End {
                peer: one,
                busy_until: 0,
            },
        );
        id
    }

    pub(crate) fn is_split(&self, one: Party, other: Party) -> bool {
        self.splits.contains(&(one, other)) || self.splits.contains(&(other, one))
    }

    pub(crate) fn heal(&mut self) {
        self.splits.clear();
        for held in std::mem::take(&mut self.held).into_values().flatten() {
            self.enqueue(self.now, held.connection, held.to, held.frame);
        }
    }

    pub(crate) fn is_open(&self, party: Party, connection: ConnectionId) -> bool {
        self.ends.contains_key(&(party, connection))
    }

    pub(crate) fn send(&mut self, from: Party, connection: ConnectionId, frame: Vec<u8>) {
        let faults = self.faults;
        let [drop, delay, reorder, replay, cut] = [
            faults.drop,
            faults.delay,
            faults.reorder,
            faults.replay,
            faults.cut,
        ]
        .map(|chance| chance > 0.0 && self.rng.random_bool(chance));
        let Some(end) = self.ends.get_mut(&(from, connection)) else {
            return;
        };
        self.faults_injected += u64::from(drop || delay || reorder || replay || cut);
        let mut later = || self.now + self.rng.random_range(1..=faults.longest_delay.max(1));
        end.busy_until = end.busy_until.max(if delay { later() } else { self.now });
        let (to, in_turn) = (end.peer, end.busy_until);
        *self.bytes_to.entry(to).or_default() += frame.len() as u64;
        let (arrival, again) = (if reorder { later() } else { in_turn }, replay.then(later));

        if cut {
            self.enqueue(in_turn, connection, to, None);
            return self.enqueue(in_turn, connection, from, None);
        }
        if let Some(again) = again {
            self.enqueue(again, connection, to, Some(frame.clone()));
        }
        if let Some(held) = self.held.get_mut(&(from, to)) {
            let frame = Some(frame);
            held.push(Delivery {
                connection,
                to,
                frame,
            });
        } else if !drop && !self.is_split(from, to) {
            self.enqueue(arrival, connection, to, Some(frame));
        }
    }

    /// Closes one end. The peer learns of it after what was sent before.
    pub(crate) fn close(&mut self, party: Party, connection: ConnectionId) {
        if let Some(End { peer, busy_until }) = self.ends.remove(&(party, connection)) {
            self.enqueue(busy_until.max(self.now), connection, peer, None);
        }
    }

    pub(crate) fn cut(&mut self, one: Party, other: Party) {
        let between = self
            .ends
            .iter()
            .filter(|((party, _), end)| (*party, end.peer) == (one, other));
        for connection in between
            .map(|(&(_, connection), _)| connection)
            .collect::<Vec<_>>()
        {
            self.enqueue(self.now, connection, one, None);
            self.enqueue(self.now, connection, other, None);
        }
    }

    pub(crate) fn close_all(&mut self, party: Party) {
        let ends = self
            .ends
            .range((party, ConnectionId(0))..=(party, ConnectionId(u64::MAX)));
        for connection in ends
            .map(|(&(_, connection), _)| connection)
            .collect::<Vec<_>>()
        {
            self.close(party, connection);
        }
    }

    /// The next thing that has arrived at an open end.
    pub(crate) fn next_arrival(&mut self) -> Option<Delivery> {
        loop {
            let delivery = self
                .in_flight
                .first_entry()
                .filter(|e| e.key().0 <= self.now)?
                .remove();
            if self.is_open(delivery.to, delivery.connection) {
                if delivery.frame.is_none() {
                    self.ends.remove(&(delivery.to, delivery.connection));
                }
                return Some(delivery);
            }
        }
    }

    fn enqueue(&mut self, at: u64, connection: ConnectionId, to: Party, frame: Option<Vec<u8>>) {
        let serial = self.next_serial();
        self.in_flight.insert(
            (at, serial),
            Delivery {
                connection,
                to,
                frame,
            },
        );
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}
