//! Clients and a server in PIR mode, moved on one round at a time. The server can be made to lie.

mod server;

use std::{collections::BTreeMap, time::Duration};

use pingpong_channel::account_public_key;
use pingpong_client_core::{
    Event, PirScheduler,
    frames::{FrameScheduler, SessionError},
    storage::{MemoryStore, Store},
};
use pingpong_client_store::Database;
use pingpong_pir_core::PirParameters;
use rand::{SeedableRng, rngs::ChaCha20Rng};

pub use self::server::Disk;
use self::server::{Connection, Server};
use crate::{Device, Running, Tally, blueprint::START_TIME, ledger::Ledger};

/// Turns the frame that an honest server has for a client into those that it gets.
type Tamper = Box<dyn FnMut(usize, Vec<u8>) -> Vec<Vec<u8>>>;

/// A whole deployment. A client's name, in every home, is its number.
pub struct PirWorld {
    parameters: PirParameters,
    server: Server,
    offline: BTreeMap<usize, Device>,
    online: BTreeMap<usize, Process>,
    ledger: Ledger,
    rng: ChaCha20Rng,
    round: u64,
    introductions: u64,
    tamper: Tamper,
    seen: Option<Vec<Seen>>,
}

/// Something that the server has seen of a client.
pub struct Seen {
    /// When.
    pub round: u64,
    /// Of which.
    pub client: usize,
    /// A frame, outside its Noise channel. `None` if the client has hung up.
    pub frame: Option<Vec<u8>>,
}

struct Process {
    client: Running,
    scheduler: Box<PirScheduler>,
    connection: Option<Connection>,
}

impl PirWorld {
    /// A running server with no clients.
    pub fn new(parameters: PirParameters, seed: u64) -> anyhow::Result<Self> {
        parameters.validate()?;
        Ok(Self {
            server: Server::start(&parameters, Disk::default()),
            parameters,
            offline: BTreeMap::new(),
            online: BTreeMap::new(),
            ledger: Ledger::default(),
            rng: ChaCha20Rng::seed_from_u64(seed),
            round: 0,
            introductions: 0,
            tamper: Box::new(|_, frame| vec![frame]),
            seen: None,
        })
    }

    /// Makes an account and puts it online. Every other one is in SQLite. Returns its number.
    pub fn add_client(&mut self) -> anyhow::Result<usize> {
        let store: Box<dyn Store> = match (self.offline.len() + self.online.len()) % 2 {
            0 => Box::new(MemoryStore::default()),
            _ => Box::new(Database::in_memory()?),
        };
        let home = Device::create(store, &self.parameters.common, &mut self.rng)?;
        self.add_home(home)
    }

    /// Puts an account that exists online. Returns its number.
    pub fn add_home(&mut self, home: Device) -> anyhow::Result<usize> {
        let number = self.offline.len() + self.online.len();
        self.offline.insert(number, home);
        self.start(number).map(|()| number)
    }

    /// A client's account, whether or not it is online.
    pub fn home(&mut self, client: usize) -> &mut Device {
        let now_ms = self.now().as_millis() as u64;
        let online = self.online.get_mut(&client).map(|it| it.client.device());
        let home = online
            .or(self.offline.get_mut(&client))
            .expect("a number from add_client");
        home.now_ms = now_ms;
        home
    }

    /// Passes an invitation from one client to the other.
    pub fn befriend(&mut self, inviter: usize, invitee: usize) -> anyhow::Result<()> {
        let link = self.home(inviter).invite(&invitee.to_string())?;
        Ok(self.home(invitee).accept(&inviter.to_string(), &link)?)
    }

    /// Queues a text of about `bytes` bytes, and notes it for the audit.
    pub fn send(&mut self, from: usize, to: usize, bytes: usize) -> anyhow::Result<()> {
        let text = self.ledger.write((from, to), bytes, self.round).to_owned();
        Ok(self.home(from).send(&to.to_string(), &text)?)
    }

    /// Queues a file of `bytes` bytes, and notes it for the audit.
    pub fn send_file(&mut self, from: usize, to: usize, bytes: usize) -> anyhow::Result<()> {
        let (name, content) = self.ledger.write_file((from, to), bytes);
        self.home(from)
            .send_bytes(&to.to_string(), &name, &content)?;
        Ok(())
    }

    /// Starts a client, unless it is running.
    pub fn start(&mut self, number: usize) -> anyhow::Result<()> {
        if let Some(home) = self.offline.remove(&number) {
            let (client, start) = Running::start(home)?;
            let scheduler = Box::new(PirScheduler::new(
                self.parameters.clone(),
                start,
                &mut self.rng,
            ));
            let connection = None;
            (self.online).insert(
                number,
                Process {
                    client,
                    scheduler,
                    connection,
                },
            );
        }
        Ok(())
    }

    /// As `kill -9` does: whatever the client held in memory is gone.
    pub fn kill(&mut self, number: usize) {
        if let Some(process) = self.online.remove(&number) {
            self.offline.insert(number, process.client.into_device());
        }
    }

    /// What the server has saved.
    pub fn disk(&self) -> &Disk {
        &self.server.disk
    }

    /// Kills the server, and starts it on this disk.
    pub fn restart_server(&mut self, disk: Disk) {
        self.server = Server::start(&self.parameters, disk);
        for process in self.online.values_mut() {
            process.connection = None;
            process.scheduler.close();
        }
    }

    /// From now on a client gets what `tamper` makes of each frame that the server has for it.
    pub fn tamper(&mut self, tamper: impl FnMut(usize, Vec<u8>) -> Vec<Vec<u8>> + 'static) {
        self.tamper = Box::new(tamper);
    }

    /// What the server has seen since the last call. The first call starts the record.
    pub fn take_seen(&mut self) -> Vec<Seen> {
        self.seen.replace(Vec::new()).unwrap_or_default()
    }

    /// Lets time pass with nothing sent.
    pub fn sleep(&mut self, duration: Duration) {
        self.round += self.parameters.common.rounds_in(duration);
    }

    /// In each round every client that is online connects, or else sends a request and gets its reply.
    pub fn run(&mut self, rounds: u64) -> anyhow::Result<()> {
        for _ in 0..rounds {
            self.server.expire(self.now());
            for number in Vec::from_iter(self.online.keys().copied()) {
                self.think(number)?;
                self.exchange(number)?;
                self.think(number)?;
            }
            self.round += 1;
        }
        Ok(())
    }

    /// The rounds that have passed.
    pub fn round(&self) -> u64 {
        self.round
    }

    /// How often an invitation has been answered, counting both sides.
    pub fn introductions(&self) -> u64 {
        self.introductions
    }

    /// Whether no client that is online has anything left to write or read.
    pub fn is_idle(&self) -> bool {
        self.online.values().all(|it| it.client.is_idle())
    }

    /// The rounds from queueing to arrival, of every text that has arrived.
    pub fn latencies(&self) -> &[u64] {
        &self.ledger.latencies
    }

    /// Holds every recipient's history against what was sent.
    pub fn audit(&mut self) -> anyhow::Result<Tally> {
        let ledger = std::mem::take(&mut self.ledger);
        let tally = ledger.audit_all(|to, visit| visit(self.home(to)));
        self.ledger = ledger;
        tally
    }

    fn now(&self) -> Duration {
        Duration::from_secs(START_TIME) + self.parameters.common.duration_of(self.round)
    }

    fn think(&mut self, number: usize) -> anyhow::Result<()> {
        let now_ms = self.now().as_millis() as u64;
        let process = self.online.get_mut(&number).expect("it is online");
        let (transmit, events) = process
            .client
            .step(process.scheduler.take_events(), now_ms)?;
        process.scheduler.transmit(transmit);
        for event in events {
            match event {
                Event::Received(friend, message) => {
                    // The ledger knows nothing of groups.
                    if let Ok(from) = friend.parse() {
                        self.ledger
                            .arrived((from, number), &message.text, self.round);
                    }
                }
                Event::Standing(..) => self.introductions += 1,
                _ => {}
            }
        }
        Ok(())
    }

    fn exchange(&mut self, client: usize) -> anyhow::Result<()> {
        let (now, round) = (self.now(), self.round);
        let process = self.online.get_mut(&client).expect("it is online");
        let mut see = |frame: Option<&Vec<u8>>| {
            if let Some(seen) = &mut self.seen {
                seen.push(Seen {
                    round,
                    client,
                    frame: frame.cloned(),
                });
            }
        };
        let outcome = match (&mut process.connection, process.scheduler.frame()) {
            (None, _) => {
                let open = process.scheduler.open(self.parameters.common.clone(), None);
                let account = account_public_key(process.client.device().account_secret().expose());
                see(Some(&open));
                let (connection, welcome) = self.server.open(account, &open, now)?;
                process.connection = Some(connection);
                Some(welcome)
            }
            (Some(connection), Some(request)) => {
                see(Some(&request));
                Some(self.server.serve(connection, &request, now))
            }
            // The pacer gives up on a server that stays silent.
            (Some(_), None) => None,
        };
        let frames = outcome.map(|frame| (self.tamper)(client, frame));
        let received =
            frames.map(|all| all.iter().try_for_each(|it| process.scheduler.receive(it)));
        match received {
            Some(Ok(())) => {}
            Some(Err(error @ SessionError::OldCopy)) => return Err(error.into()),
            Some(Err(_)) | None => {
                see(None);
                process.connection = None;
                process.scheduler.close();
            }
        }
        Ok(())
    }
}
