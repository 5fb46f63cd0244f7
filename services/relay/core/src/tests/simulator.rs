//! A relay with an exit that echoes, its guards and its members, on a network with seeded delays.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use rand::{RngExt, SeedableRng, rngs::ChaCha20Rng};

use crate::{
    blame::Answer,
    frames::{ToMember, ToRelay, decode, encode},
    group::xor,
    lock::{self, Share},
    *,
};

const TICK: Duration = Duration::from_millis(1);
const TIME_LIMIT: Duration = Duration::from_secs(120);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Id {
    Member(usize),
    Guard(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Way {
    Up,
    Down,
}

/// Changes a frame on its way. `false` loses it.
type Hook<T> = Box<dyn FnMut(Id, &mut T) -> bool>;

/// Frames on their way, each with the time at which it arrives.
type Link = VecDeque<(Duration, Vec<u8>)>;

pub(super) struct Simulator {
    pub(super) now: Duration,
    pub(super) roster: Roster,
    pub(super) relay: Relay,
    pub(super) guards: Vec<Guard>,
    pub(super) members: Vec<Person>,
    pub(super) upward: Hook<ToRelay>,
    pub(super) downward: Hook<ToMember>,
    pub(super) links: BTreeMap<(Id, Way), Link>,
    /// Every frame that has arrived.
    pub(super) wire: Vec<(Duration, Id, Way, Vec<u8>)>,
    pub(super) expelled: Vec<String>,
    pub(super) dropped: Vec<(String, Option<Fault>)>,
    pub(super) guard_faults: Vec<Fault>,
    /// How many sessions the exit has open.
    pub(super) sessions: usize,
    timing: Timing,
    pub(super) rng: ChaCha20Rng,
}

/// A member, and all that it has been told.
pub(super) struct Person {
    pub(super) core: Member,
    pub(super) now: Duration,
    pub(super) crowd: Option<Crowd>,
    pub(super) room: Vec<String>,
    pub(super) posted: Vec<Result<(), PostError>>,
    pub(super) echoed: Vec<u8>,
    pub(super) is_cut: bool,
    pub(super) convicted: Vec<String>,
    pub(super) faults: Vec<Fault>,
}

impl Id {
    pub(super) fn key(self) -> SecretKey {
        SecretKey::from_seed(&match self {
            Self::Member(number) => [number as u8; 32],
            Self::Guard(number) => [100 + number as u8; 32],
        })
    }

    pub(super) fn name(self) -> String {
        match self {
            Self::Member(number) => format!("member-{number}"),
            Self::Guard(number) => format!("guard-{number}"),
        }
    }
}

pub(super) fn signer() -> SecretKey {
    SecretKey::from_seed(&[200; 32])
}

pub(super) fn relay_key() -> SecretKey {
    SecretKey::from_seed(&[201; 32])
}

pub(super) fn parties(members: usize, guards: usize) -> Parties {
    let server = |name, key: SecretKey| Server {
        name,
        address: "server.invalid:1".parse().unwrap(),
        key: key.public(),
    };
    let party = |id: Id| Party {
        name: id.name(),
        key: id.key().public(),
    };
    Parties {
        relay: server("relay".into(), relay_key()),
        guards: ((0..guards)
            .map(Id::Guard)
            .map(|it| server(it.name(), it.key())))
        .collect(),
        members: (0..members).map(Id::Member).map(party).collect(),
    }
}

impl Person {
    fn new(number: usize, roster: &Roster, min_crowd: usize, rng: &mut ChaCha20Rng) -> Self {
        let membership = Membership::new(Id::Member(number).key(), roster.clone(), min_crowd);
        Self {
            core: Member::new(&membership.unwrap(), ChaCha20Rng::from_rng(rng)),
            now: Duration::ZERO,
            crowd: None,
            room: Vec::new(),
            posted: Vec::new(),
            echoed: Vec::new(),
            is_cut: false,
            convicted: Vec::new(),
            faults: Vec::new(),
        }
    }

    pub(super) fn post(&mut self, text: &str) {
        self.core.post(text.into(), self.now).unwrap();
    }

    /// Returns the replies.
    pub(super) fn take(&mut self, frame: &[u8]) -> Result<Vec<Vec<u8>>, Fault> {
        self.core.receive(frame, self.now)?;
        self.drain()
    }

    fn drain(&mut self) -> Result<Vec<Vec<u8>>, Fault> {
        let mut replies = Vec::new();
        while let Some(output) = self.core.poll() {
            match output {
                MemberOutput::Send(reply) => replies.push(reply),
                MemberOutput::Verify(work) => self.core.verified(work.run())?,
                MemberOutput::Started(crowd) => self.crowd = Some(crowd),
                MemberOutput::Stopped => self.crowd = None,
                MemberOutput::Post(text) => self.room.push(text),
                MemberOutput::Posted(_, result) => self.posted.push(result),
                MemberOutput::Session(_, SessionEvent::Data(bytes)) => self.echoed.extend(bytes),
                MemberOutput::Session(_, event) => self.is_cut |= event == SessionEvent::Closed,
                MemberOutput::Convicted(_, name) => self.convicted.push(name),
            }
        }
        Ok(replies)
    }
}

impl Simulator {
    /// The guards are connected, and no member is yet.
    pub(super) fn new(seed: u64, members: usize, guards: usize, timing: Timing) -> Self {
        let mut rng = ChaCha20Rng::seed_from_u64(seed);
        let roster = Roster::sign(parties(members, guards), 1, &signer()).unwrap();
        let guard = |id: Id| {
            Guard::new(
                id.key(),
                roster.clone(),
                Expulsions::default(),
                ChaCha20Rng::seed_from_u64(0),
            )
        };
        let mut world = Self {
            now: Duration::ZERO,
            relay: Relay::new(
                relay_key(),
                roster.clone(),
                timing,
                ChaCha20Rng::from_rng(&mut rng),
            ),
            guards: (0..guards).map(Id::Guard).map(guard).collect(),
            members: ((0..members).map(|it| Person::new(it, &roster, MIN_CROWD, &mut rng)))
                .collect(),
            roster,
            upward: Box::new(|_, _| true),
            downward: Box::new(|_, _| true),
            links: BTreeMap::new(),
            wire: Vec::new(),
            expelled: Vec::new(),
            dropped: Vec::new(),
            guard_faults: Vec::new(),
            sessions: 0,
            timing,
            rng,
        };
        (0..guards).for_each(|guard| world.connect(Id::Guard(guard)));
        world
    }

    /// Everybody is in the running epoch, and the next shuffle is ready.
    pub(super) fn settled(seed: u64, members: usize, guards: usize) -> Self {
        let mut world = Self::new(seed, members, guards, Timing::default());
        (0..members).for_each(|member| world.connect(Id::Member(member)));
        world.settle(members);
        world
    }

    pub(super) fn settle(&mut self, crowd: usize) {
        self.run_until(|world| {
            let status = world.relay.status();
            let told = world.members.iter().flat_map(|it| &it.crowd);
            let told = told.filter(|it| it.members.len() == crowd).count();
            [status.crowd, status.standby, told] == [crowd; 3]
        });
    }

    pub(super) fn connect(&mut self, id: Id) {
        self.disconnect(id);
        self.flush();
        (self.links).extend([Way::Up, Way::Down].map(|way| ((id, way), VecDeque::new())));
        if let Id::Guard(number) = id {
            let kept = self.guards[number].expulsions().clone();
            (kept.frames()).for_each(|frame| self.send(id, Way::Up, frame.into()));
            self.renew_guard(number, kept);
        }
        self.relay.connected(id.key().public());
    }

    fn renew_guard(&mut self, number: usize, kept: Expulsions) {
        let (key, rng) = (
            Id::Guard(number).key(),
            ChaCha20Rng::from_rng(&mut self.rng),
        );
        self.guards[number] = Guard::new(key, self.roster.clone(), kept, rng);
    }

    /// The guard's process dies, and another starts.
    pub(super) fn restart_guard(&mut self, number: usize) {
        self.renew_guard(number, Expulsions::default());
        self.connect(Id::Guard(number));
    }

    pub(super) fn disconnect(&mut self, id: Id) {
        self.links.retain(|link, _| link.0 != id);
        self.relay.disconnected(id.key().public());
        if let Id::Member(number) = id {
            let person = &mut self.members[number];
            person.core.disconnected();
            person.drain().unwrap();
            person.crowd = None;
        }
    }

    /// The member's process dies, and another starts with its file.
    pub(super) fn restart_member(&mut self, number: usize, min_crowd: usize) {
        self.members[number] = Person::new(number, &self.roster, min_crowd, &mut self.rng);
        self.connect(Id::Member(number));
    }

    pub(super) fn restart_relay(&mut self) {
        let ids = Vec::from_iter(
            self.links
                .keys()
                .filter(|it| it.1 == Way::Up)
                .map(|it| it.0),
        );
        let rng = ChaCha20Rng::from_rng(&mut self.rng);
        self.relay = Relay::new(relay_key(), self.roster.clone(), self.timing, rng);
        ids.into_iter().for_each(|id| self.connect(id));
    }

    /// Starts a session, and returns the bytes that should come back.
    pub(super) fn speak(&mut self, member: usize, length: usize) -> Vec<u8> {
        let bytes = Vec::from_iter((0..length).map(|it| (it % 251) as u8 ^ (it / 251) as u8));
        let core = &mut self.members[member].core;
        let session = core.open_session();
        core.write(session, &bytes);
        bytes
    }

    #[track_caller]
    pub(super) fn expect_echo(&mut self, member: usize, sent: &[u8]) {
        self.run_until(|world| world.members[member].echoed.len() >= sent.len());
        assert!(self.members[member].echoed == sent);
    }

    pub(super) fn run_for(&mut self, milliseconds: u64) {
        (0..milliseconds).for_each(|_| self.step());
    }

    #[track_caller]
    pub(super) fn run_until(&mut self, condition: impl Fn(&Self) -> bool) {
        let limit = self.now + TIME_LIMIT;
        while !condition(self) {
            assert!(
                self.now < limit,
                "{:?} {:?}",
                self.relay.status(),
                self.dropped
            );
            self.step();
        }
    }

    /// Every answer so far, by round and then by member.
    pub(super) fn answers(&self) -> Vec<BTreeMap<PublicKey, Answer>> {
        let (mut rounds, mut places) = (Vec::new(), BTreeMap::new());
        for (.., frame) in self.wire.iter().filter(|it| it.2 == Way::Up) {
            if let Ok(ToRelay::Answer(answer)) = decode(frame) {
                let place = *places
                    .entry(answer.head.body.history)
                    .or_insert(rounds.len());
                rounds.resize(rounds.len().max(place + 1), BTreeMap::new());
                rounds[place].insert(answer.head.signer, answer);
            }
        }
        rounds
    }

    fn step(&mut self) {
        self.now += TICK;
        self.members.iter_mut().for_each(|it| it.now = self.now);
        for (id, way) in Vec::from_iter(self.links.keys().copied()) {
            while let Some(link) = self.links.get_mut(&(id, way))
                && link.front().is_some_and(|it| it.0 <= self.now)
                && let Some((_, frame)) = link.pop_front()
            {
                self.deliver(id, way, &frame);
                self.wire.push((self.now, id, way, frame));
            }
        }
        self.relay.advance(self.now);
        self.flush();
    }

    fn deliver(&mut self, id: Id, way: Way, frame: &[u8]) {
        let replies = match (way, id) {
            (Way::Up, _) => return self.relay.receive(id.key().public(), frame),
            // The relay has hung up.
            (Way::Down, _) if frame.is_empty() => Err(()),
            (Way::Down, Id::Guard(number)) => (self.guards[number].receive(frame))
                .map(Vec::from_iter)
                .map_err(|fault| self.guard_faults.push(fault)),
            (Way::Down, Id::Member(number)) => {
                let person = &mut self.members[number];
                person
                    .take(frame)
                    .map_err(|fault| person.faults.push(fault))
            }
        };
        let Ok(replies) = replies else {
            return self.disconnect(id);
        };
        for reply in replies {
            assert!(reply.len() <= frames::MAX_TO_RELAY_BYTES);
            let mut reply = decode(&reply).unwrap();
            if (self.upward)(id, &mut reply) {
                self.send(id, Way::Up, encode(&reply));
            }
        }
    }

    fn flush(&mut self) {
        while let Some(output) = self.relay.poll() {
            match output {
                RelayOutput::Send(to, frame) => {
                    for id in Vec::from_iter(to.into_iter().map(|key| self.id(key))) {
                        let mut frame = frame.clone();
                        if let Id::Member(_) = id {
                            let mut decoded = decode(&frame).unwrap();
                            if !(self.downward)(id, &mut decoded) {
                                continue;
                            }
                            frame = encode(&decoded);
                        }
                        self.send(id, Way::Down, frame);
                    }
                }
                RelayOutput::Close(key) => self.send(self.id(key), Way::Down, Vec::new()),
                RelayOutput::Session(id, event) => match event {
                    SessionEvent::Data(bytes) => self.relay.write(id, &bytes),
                    SessionEvent::Opened => self.sessions += 1,
                    SessionEvent::Closed => self.sessions -= 1,
                    SessionEvent::Acknowledged(_) => {}
                },
                RelayOutput::Expelled(_, name) => self.expelled.push(name),
                RelayOutput::Dropped(_, name, fault) => self.dropped.push((name, fault)),
            }
        }
    }

    fn send(&mut self, id: Id, way: Way, frame: Vec<u8>) {
        let delay = Duration::from_millis(match id {
            Id::Member(_) => self.rng.random_range(8..=12),
            Id::Guard(_) => self.rng.random_range(95..=105),
        });
        if let Some(link) = self.links.get_mut(&(id, way)) {
            link.push_back((self.now + delay, frame));
        }
    }

    pub(super) fn id(&self, key: PublicKey) -> Id {
        let parties = self.roster.parties();
        let member = parties.members.iter().position(|it| it.key == key);
        let guard = parties.guards.iter().position(|it| it.key == key);
        member.map(Id::Member).or(guard.map(Id::Guard)).unwrap()
    }
}

/// What the relay gets of each answer from the shares that came with them, if they give its key.
pub(super) fn unlock(answers: &BTreeMap<PublicKey, Answer>) -> Vec<Option<(Share, Vec<u8>)>> {
    let mut keys = vec![Share::default(); answers.len()];
    (answers.values()).for_each(|it| xor(keys.as_flattened_mut(), &it.head.body.shares));
    let open = |(answer, key): (&Answer, Share)| {
        let mut body = answer.body.clone();
        lock::toggle(&key, &mut body);
        (lock::fingerprint(&key) == answer.head.body.lock).then_some((key, body))
    };
    answers.values().zip(keys).map(open).collect()
}
