//! Clients, a cluster and the network between them, moved on one step at a time.

mod audit;
mod sessions;

use std::{collections::BTreeMap, time::Duration};

use anyhow::{Context, bail};
use pingpong_client_core::Event;
use pingpong_client_store::Database;
use pingpong_client_transport::ConnectionError;
use pingpong_replication::Layout;
use pingpong_roles::{Backend, BackendStats, EntryStats};
use rand::{RngExt, SeedableRng, rngs::ChaCha20Rng};

use self::sessions::Session;
use crate::{
    Blueprint, Device, Faults, Party, Shape,
    blueprint::START_TIME,
    cluster::Cluster,
    ledger::Ledger,
    network::{Delivery, Network},
    person::Person,
};

/// A whole deployment. A client's name, in every home, is its number.
pub struct World<'a> {
    blueprint: &'a Blueprint,
    /// Clients and entries each tick at their own step of the round.
    steps_per_round: u64,
    rng: ChaCha20Rng,
    network: Network,
    cluster: Cluster<'a>,
    people: BTreeMap<usize, Person>,
    sessions: BTreeMap<u16, Session>,
    ledger: Ledger,
    stall: f64,
    real_operations: u64,
    introductions: u64,
    frames: BTreeMap<(usize, usize), u64>,
}

impl<'a> World<'a> {
    /// A running cluster with no clients.
    pub fn new(
        blueprint: &'a Blueprint,
        shape: Shape,
        steps_per_round: u64,
        seed: u64,
    ) -> anyhow::Result<Self> {
        let mut rng = ChaCha20Rng::seed_from_u64(seed);
        let mut cluster = Cluster::new(blueprint, shape, ChaCha20Rng::from_rng(&mut rng))?;
        let mut network = Network::new(ChaCha20Rng::from_rng(&mut rng));
        cluster.warm_up(&mut network)?;
        Ok(Self {
            blueprint,
            steps_per_round,
            network,
            rng,
            cluster,
            people: BTreeMap::new(),
            sessions: BTreeMap::new(),
            ledger: Ledger::default(),
            stall: 0.0,
            real_operations: 0,
            introductions: 0,
            frames: BTreeMap::new(),
        })
    }

    /// Makes an account and puts it online. Returns its number.
    pub fn add_client(&mut self) -> anyhow::Result<usize> {
        let device = self.new_device()?;
        self.add_home(device)
    }

    /// As [`Self::add_client`], for an account without the file lane.
    pub fn add_client_without_files(&mut self) -> anyhow::Result<usize> {
        let mut device = self.new_device()?;
        device.disable_file_lane()?;
        self.add_home(device)
    }

    /// Puts an account that exists online. Returns its number.
    pub fn add_home(&mut self, home: Device) -> anyhow::Result<usize> {
        let number = self.people.len();
        self.people.insert(
            number,
            Person::Offline(Box::new(home)).started(&self.blueprint.profile, &mut self.rng)?,
        );
        Ok(number)
    }

    /// A client's account, whether or not it is online.
    pub fn home(&mut self, client: usize) -> &mut Device {
        let now_ms = self.now_ms();
        let person = self.people.get_mut(&client);
        let device = person.expect("a number from add_client").home();
        device.now_ms = now_ms;
        device
    }

    /// Whether a client's sessions have the file lane.
    pub(crate) fn has_file_lane(&mut self, client: usize) -> anyhow::Result<bool> {
        Ok(self.blueprint.parameters.files.is_some() && self.home(client).wants_file_lane()?)
    }

    /// Passes an invitation from one client to the other.
    pub fn befriend(&mut self, inviter: usize, invitee: usize) -> anyhow::Result<()> {
        let link = self.home(inviter).invite(&invitee.to_string())?;
        Ok(self.home(invitee).accept(&inviter.to_string(), &link)?)
    }

    /// Queues a text of about `bytes` bytes, and notes it for the audit.
    pub fn send(&mut self, from: usize, to: usize, bytes: usize) -> anyhow::Result<()> {
        let text = self
            .ledger
            .write((from, to), bytes, self.round())
            .to_owned();
        Ok(self.home(from).send(&to.to_string(), &text)?)
    }

    /// Queues a file of `bytes` bytes, and notes it for the audit.
    pub fn send_file(&mut self, from: usize, to: usize, bytes: usize) -> anyhow::Result<()> {
        let (name, content) = self.ledger.write_file((from, to), bytes);
        self.home(from)
            .send_bytes(&to.to_string(), &name, &content)?;
        Ok(())
    }

    /// What the host does to frames from now on, and the chance that an engine misses its turn.
    pub fn set_faults(&mut self, faults: Faults, stall: f64) {
        (self.network.faults, self.stall) = (faults, stall);
    }

    /// Cuts `party` off from each of `others`, until [`Self::heal`].
    pub fn split(&mut self, party: Party, others: impl IntoIterator<Item = Party>) {
        self.network
            .splits
            .extend(others.into_iter().map(|other| (party, other)));
    }

    /// Ends the connections between two parties, which may dial again.
    pub fn cut(&mut self, one: Party, other: Party) {
        self.network.cut(one, other);
    }

    /// Tells a backend not to wait for the copies that it cannot reach.
    pub fn start_alone(&mut self, backend: usize) {
        self.cluster
            .backend(backend)
            .into_iter()
            .for_each(Backend::start_alone);
    }

    /// Rounds that the running entries have failed.
    pub fn rounds_failed(&self) -> u64 {
        let entries = self.cluster.entries.iter().flatten();
        entries.map(|entry| entry.stats().rounds_failed).sum()
    }

    /// The public figures of an entry that is up.
    pub fn entry_stats(&self, entry: usize) -> Option<EntryStats> {
        Some(self.cluster.entries[entry].as_ref()?.stats())
    }

    /// The bytes that have been sent to a party.
    pub fn bytes_to(&self, party: Party) -> u64 {
        self.network.bytes_to.get(&party).copied().unwrap_or(0)
    }

    /// From now on all entries tick together, and a backend serves their batches together.
    pub fn gather_batches(&mut self) {
        self.cluster.gathers_batches = true;
    }

    /// Starts every node again, empty, with other parameters. The clients stay.
    pub fn rebuild(&mut self, blueprint: &'a Blueprint) {
        self.blueprint = blueprint;
        self.cluster.set_blueprint(blueprint);
        for node in self.cluster.nodes() {
            self.kill(node);
            self.cluster.start(node);
        }
    }

    /// Keeps back the frames from one party to another, until [`Self::heal`].
    pub fn hold(&mut self, from: Party, to: Party) {
        self.network.held.entry((from, to)).or_default();
    }

    /// Ends every split, and lets held frames go on.
    pub fn heal(&mut self) {
        self.network.heal();
    }

    /// Asks the operator for so many shards and copies.
    pub fn scale(&mut self, shards: usize, copies: usize) {
        self.cluster.operator.want(shards, copies);
    }

    /// Gives the nodes that start from now on another round and retention. They still tick together.
    pub fn set_times(&mut self, round: Duration, retention: Duration) {
        self.cluster.parameters = self.cluster.parameters.clone().with_times(round, retention);
    }

    /// Gives the backends that start from now on so many bytes.
    pub fn set_backend_memory(&mut self, bytes: u64) {
        self.cluster.backend_memory = bytes;
    }

    /// Stops the operator, or starts it again. Like the real one, it remembers its layout.
    pub fn set_operator_running(&mut self, is_running: bool) {
        self.cluster.operator.is_running = is_running;
    }

    /// Whether the layout is as asked for, and every node has it.
    pub fn is_scaled(&self) -> bool {
        self.cluster.is_scaled()
    }

    /// Whether every node is up, and any one backend could be spared.
    pub fn is_healthy(&self) -> bool {
        self.cluster.is_healthy()
    }

    /// The layout that the operator has recorded.
    pub fn layout(&self) -> &Layout {
        &self.cluster.operator.layout
    }

    /// The public figures of a backend that is up.
    pub fn backend_stats(&self, backend: usize) -> Option<BackendStats> {
        self.cluster.backend_stats(backend)
    }

    /// Every client and node.
    pub fn parties(&self) -> Vec<Party> {
        self.people
            .keys()
            .map(|&number| Party::Client(number))
            .chain(self.cluster.nodes())
            .collect()
    }

    /// Ends a process at once. A node loses all that it had; a client keeps its disk.
    pub fn kill(&mut self, party: Party) {
        self.network.close_all(party);
        self.cluster.kill(party);
        if let Party::Raw(account) = party {
            self.sessions.remove(&account);
        }
        if let Party::Client(number) = party
            && let Some(person) = self.people.remove(&number)
        {
            self.people.insert(number, person.killed());
        }
    }

    /// Stops a client in good order. Its unanswered frames get no reply.
    pub fn stop(&mut self, client: usize) -> anyhow::Result<()> {
        self.network.close_all(Party::Client(client));
        if let Some(person) = self.people.remove(&client) {
            self.people.insert(client, person.stopped(self.now_ms())?);
        }
        Ok(())
    }

    /// Starts a process, unless it is running.
    pub fn start(&mut self, party: Party) -> anyhow::Result<()> {
        self.cluster.start(party);
        if let Party::Client(number) = party
            && let Some(person) = self.people.remove(&number)
        {
            self.people.insert(
                number,
                person.started(&self.blueprint.profile, &mut self.rng)?,
            );
        }
        Ok(())
    }

    /// Moves on by a fraction of a round.
    pub fn step(&mut self) -> anyhow::Result<()> {
        let phase = self.network.now % self.steps_per_round;
        for number in 0..self.people.len() {
            self.step_client(number, number as u64 % self.steps_per_round == phase)?;
        }
        self.deliver()?;
        for entry in 0..self.cluster.entries.len() {
            let turn = if self.cluster.gathers_batches {
                0
            } else {
                entry
            };
            if turn as u64 % self.steps_per_round == phase {
                self.cluster.tick_entry(entry, &mut self.network)?;
            }
        }
        self.deliver()?;
        if phase == 0 {
            self.cluster.tick_backends(&mut self.network)?;
            self.deliver()?;
        }
        self.network.now += 1;
        Ok(())
    }

    /// Moves on by whole rounds.
    pub fn run(&mut self, rounds: u64) -> anyhow::Result<()> {
        (0..rounds * self.steps_per_round).try_for_each(|_| self.step())
    }

    /// Lets a long time pass quickly, while every client is down.
    pub fn run_servers(&mut self, rounds: u64) -> anyhow::Result<()> {
        for _ in 0..rounds {
            for entry in 0..self.cluster.entries.len() {
                self.cluster.tick_entry(entry, &mut self.network)?;
            }
            self.cluster.tick_backends(&mut self.network)?;
            self.deliver()?;
            self.network.now += self.steps_per_round;
        }
        Ok(())
    }

    /// Runs until `done`, and returns how many rounds that took. Fails after `limit`.
    pub fn run_until(
        &mut self,
        limit: u64,
        mut done: impl FnMut(&mut Self) -> bool,
    ) -> anyhow::Result<u64> {
        for rounds in 0..=limit {
            if done(self) {
                return Ok(rounds);
            }
            self.run(1)?;
        }
        bail!("it had not happened after {limit} rounds")
    }

    /// Rounds so far.
    pub fn round(&self) -> u64 {
        self.network.now / self.steps_per_round
    }

    /// Whether every client that is online has nothing left to do or wait for.
    pub fn is_idle(&mut self) -> bool {
        self.people
            .values_mut()
            .filter_map(Person::process)
            .all(|process| process.client.is_idle())
    }

    /// Writes and reads so far that were not dummies.
    pub fn real_operations(&self) -> u64 {
        self.real_operations
    }

    /// How often an invitation has been answered or refused, counting each side.
    pub fn introductions(&self) -> u64 {
        self.introductions
    }

    /// Frames that the host has tampered with.
    pub fn faults_injected(&self) -> u64 {
        self.network.faults_injected
    }

    /// What an observer counts: per client and frame size, the frames to and from that client.
    pub fn observed_frames(&self) -> &BTreeMap<(usize, usize), u64> {
        &self.frames
    }

    /// For each message that has arrived, the rounds that it took.
    pub fn latencies(&self) -> &[u64] {
        &self.ledger.latencies
    }

    /// Every other account is in SQLite, so that each scenario holds both stores to the same rules.
    fn new_device(&mut self) -> anyhow::Result<Device> {
        let (cluster, rng) = (&self.blueprint.parameters, &mut self.rng);
        Ok(match self.people.len() % 2 {
            0 => Device::create(Box::new(Database::in_memory()?), cluster, rng)?,
            _ => Device::new(cluster, rng),
        })
    }

    fn now_ms(&self) -> u64 {
        let round_ms = u64::from(self.blueprint.parameters.round_ms);
        START_TIME * 1000 + self.network.now * round_ms / self.steps_per_round
    }

    fn step_client(&mut self, number: usize, is_its_tick: bool) -> anyhow::Result<()> {
        let (party, round, now_ms) = (Party::Client(number), self.round(), self.now_ms());
        let Some(process) = self.people.get_mut(&number).and_then(Person::process) else {
            return Ok(());
        };
        if !(self.stall > 0.0 && self.rng.random_bool(self.stall)) {
            let (real, events) = process.think(now_ms)?;
            self.real_operations += real as u64;
            for event in events {
                match event {
                    Event::Received(friend, message) => {
                        // The ledger knows nothing of groups.
                        if let Ok(from) = friend.parse() {
                            self.ledger.arrived((from, number), &message.text, round);
                        }
                    }
                    Event::Standing(..) => self.introductions += 1,
                    _ => {}
                }
            }
        }
        let frame = match process.connection {
            Some(_) if is_its_tick => process.link.frame(),
            None if self.network.now >= process.dial_at => {
                let index = (number + self.network.now as usize) % self.cluster.entries.len();
                let Some(entry) = &mut self.cluster.entries[index] else {
                    return Ok(());
                };
                let (near, far) = self
                    .blueprint
                    .client_channel(process.client.device().account_secret().expose())?;
                let connection = self.network.connect(party, Party::Entry(index));
                entry.client_up(connection, far);
                process.connection = Some(connection);
                Some(process.link.open(near, &self.blueprint.profile)?)
            }
            _ => None,
        };
        if let (Some(connection), Some(frame)) = (process.connection, frame) {
            *self.frames.entry((number, frame.len())).or_default() += 1;
            self.network.send(party, connection, frame);
        }
        Ok(())
    }

    fn deliver(&mut self) -> anyhow::Result<()> {
        let mut has_gathered = false;
        loop {
            let Some(delivery) = self.network.next_arrival() else {
                if !std::mem::take(&mut has_gathered) {
                    return Ok(());
                }
                self.cluster.serve_gathered(&mut self.network);
                continue;
            };
            has_gathered = self.cluster.gathers_batches;
            match delivery.to {
                Party::Client(number) => self.deliver_to_client(number, delivery)?,
                Party::Raw(account) => self.deliver_to_session(account, delivery)?,
                _ => self.cluster.deliver(delivery, &mut self.network),
            }
        }
    }

    fn deliver_to_client(&mut self, number: usize, delivery: Delivery) -> anyhow::Result<()> {
        let process = self.people.get_mut(&number).and_then(Person::process);
        let process = process.context("a frame reached a client that is not running")?;
        if let Some(frame) = delivery.frame {
            *self.frames.entry((number, frame.len())).or_default() += 1;
            match process.link.receive(&frame) {
                Ok(()) => return Ok(()),
                Err(error @ ConnectionError::OldCopy) => return Err(error.into()),
                Err(_) => self.network.close(delivery.to, delivery.connection),
            }
        }
        process.link.close();
        process.connection = None;
        process.dial_at = self.network.now + self.rng.random_range(1..=3 * self.steps_per_round);
        Ok(())
    }
}
