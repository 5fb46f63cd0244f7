//! Real clients, each behind a tap that opens its frames and seals them again, to see their keys.

use std::{collections::VecDeque, ops::Range};

use pingpong_channel::Channel;
use pingpong_client_core::EnclaveScheduler;
use pingpong_client_core::Event;
use pingpong_client_transport::Link;
use pingpong_protocol::{CellKey, FromEntry, LaneSizes, Lanes, READ_WORDS};
use pingpong_roles::ConnectionId;
use pingpong_simulator::{Device, Running};
use rand::{SeedableRng, rngs::ChaCha20Rng};

use super::{
    host::{Host, Kind, Party},
    read_keys::{Read, ReadKeys},
};

pub(super) const ENTRIES: usize = 2;
/// Somewhere within the simulated collateral's life, in Unix milliseconds.
const START_MS: u64 = 1_800_000_000_000;

/// A mistake that a control puts in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Flaw {
    HangsUpOnNews,
    LogsNews,
    /// It reads a key twice, for no reason.
    ReadsTwice,
    /// Its reads name no owner, so that they overflow if they are routed.
    NamesNoOwner,
}

pub(super) struct People {
    everyone: Vec<Person>,
    flaw: Option<Flaw>,
    pub(super) keys: ReadKeys,
    pub(super) received: Received,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Received {
    pub(super) texts: usize,
    pub(super) files: usize,
    pub(super) catch_up_reads: u32,
}

struct Person {
    client: Running,
    link: Link,
    tap: Option<Tap>,
    rng: ChaCha20Rng,
}

struct Tap {
    id: ConnectionId,
    to_client: Channel,
    to_entry: Channel,
    lanes: Lanes,
    /// Of each unanswered request.
    catch_up: VecDeque<u32>,
}

impl Person {
    fn start(home: Device, mut rng: ChaCha20Rng) -> Self {
        let (client, start) = Running::start(home).unwrap();
        Self {
            link: Link::over(Box::new(EnclaveScheduler::new(start, &mut rng))),
            client,
            tap: None,
            rng,
        }
    }
}

impl People {
    /// The same accounts in every world. Only the first `with_files` have the file lane.
    pub(super) fn new(count: usize, with_files: usize, host: &Host, flaw: Option<Flaw>) -> Self {
        let person = |number| {
            let mut rng = ChaCha20Rng::seed_from_u64(number as u64);
            let mut home = Device::new(&host.parameters, &mut rng);
            if number >= with_files {
                home.disable_file_lane().unwrap();
            }
            Person::start(home, dummy_keys(number))
        };
        Self {
            everyone: (0..count).map(person).collect(),
            flaw,
            keys: ReadKeys::default(),
            received: Received::default(),
        }
    }

    pub(super) fn home(&mut self, number: usize) -> &mut Device {
        self.everyone[number].client.device()
    }

    /// As `kill -9` and a new start.
    pub(super) fn restart(&mut self, number: usize, host: &mut Host) {
        host.kill(Party::Client(number));
        self.keys.restarted(number);
        let Person { client, rng, .. } = self.everyone.remove(number);
        (self.everyone).insert(number, Person::start(client.into_device(), rng));
    }

    /// As Ctrl-C and a new start.
    pub(super) fn stop_and_start(&mut self, number: usize, host: &mut Host) {
        host.kill(Party::Client(number));
        self.keys.disconnected(number);
        let mut person = self.everyone.remove(number);
        (person.client.step(person.link.finish(), now_ms(host))).unwrap();
        let home = person.client.into_device();
        (self.everyone).insert(number, Person::start(home, person.rng));
    }

    /// Lets a client's engine catch up, and then its line connect or send.
    pub(super) fn act(&mut self, number: usize, host: &mut Host) {
        let (party, person) = (Party::Client(number), &mut self.everyone[number]);
        let now = now_ms(host);
        let (transmit, events) = person.client.step(person.link.take_events(), now).unwrap();
        person.link.transmit(transmit);
        for event in &events {
            let Event::Received(_, message) = event else {
                continue;
            };
            self.received.texts += usize::from(message.file.is_none());
            self.received.files += usize::from(message.file.is_some());
            match (self.flaw, &person.tap) {
                (Some(Flaw::HangsUpOnNews), Some(tap)) => host.cut(tap.id),
                (Some(Flaw::LogsNews), _) => tracing::debug!("a message"),
                _ => {}
            }
        }
        host.read_logs(party);

        let Some(tap) = &mut person.tap else {
            return self.connect(number, host);
        };
        if let Some(frame) = person.link.frame() {
            let mut plain = tap.to_client.open(&frame).unwrap();
            let (catch_up, mut keys) = (u32::from(plain[1]), Vec::<Read>::new());
            for bytes in reads_in_request(&tap.lanes, catch_up) {
                for read in plain[bytes].as_chunks_mut().0 {
                    keys.push(*read);
                    if self.flaw == Some(Flaw::NamesNoOwner) {
                        read[size_of::<CellKey>()..].fill(0);
                    }
                }
            }
            if self.flaw == Some(Flaw::ReadsTwice) {
                keys.push(keys[0]);
            }
            tap.catch_up.push_back(catch_up);
            self.received.catch_up_reads += catch_up;
            for first in self.keys.sent(number, keys) {
                host.note(party, Kind::RepeatedRead, format!("of read {first}"));
            }
            host.send(party, tap.id, tap.to_entry.seal(&plain));
        }
    }

    /// Carries frames until none is left.
    pub(super) fn deliver(&mut self, host: &mut Host) {
        while let Some((Party::Client(number), id, frame)) = host.next_for_client() {
            let person = &mut self.everyone[number];
            let Some(tap) = person.tap.as_mut().filter(|tap| tap.id == id) else {
                continue;
            };
            // After a dropped frame the next does not open, here as in the client.
            if let Some(plain) = frame.and_then(|frame| tap.to_entry.open(&frame).ok())
                && person.link.receive(&tap.to_client.seal(&plain)).is_ok()
            {
                let catch_up = tap.catch_up.pop_front().unwrap_or(0);
                match FromEntry::decode(&tap.lanes, catch_up, &plain).unwrap() {
                    FromEntry::Reply(_) => self.keys.answered(number, true),
                    FromEntry::Failed => self.keys.answered(number, false),
                    _ => {}
                }
            } else {
                host.cut(id);
                person.tap = None;
                person.link.close();
                self.keys.disconnected(number);
            }
        }
    }

    fn connect(&mut self, number: usize, host: &mut Host) {
        let (party, person) = (Party::Client(number), &mut self.everyone[number]);
        let secret = *person.client.device().account_secret().expose();
        let (near, mut to_client) = host.blueprint.client_channel(&secret).unwrap();
        let (mut to_entry, far) = host.blueprint.client_channel(&secret).unwrap();
        let open = person.link.open(near, host.blueprint.profile()).unwrap();
        let id = host.connect(party, Party::Entry(number % ENTRIES), far);
        host.send(party, id, to_entry.seal(&to_client.open(&open).unwrap()));
        let wants_files = person.client.device().wants_file_lane().unwrap();
        person.tap = Some(Tap {
            id,
            to_client,
            to_entry,
            lanes: host.parameters.lanes().for_account(wants_files),
            catch_up: VecDeque::new(),
        });
    }
}

fn now_ms(host: &Host) -> u64 {
    START_MS + host.ticks * u64::from(host.parameters.round_ms)
}

/// Each lane's part of a request ends with its reads.
fn reads_in_request(lanes: &Lanes, catch_up: u32) -> Vec<Range<usize>> {
    // The kind, the number of catch-up reads, and the counter.
    let mut end = 1 + 1 + 8;
    let of_lane = |(lane, sizes): (_, &LaneSizes)| {
        let reads = lanes.reads(lane, catch_up);
        end += 8 * sizes.request_words(reads);
        end - 8 * READ_WORDS * reads..end
    };
    lanes.iter().map(of_lane).collect()
}

fn dummy_keys(number: usize) -> ChaCha20Rng {
    ChaCha20Rng::seed_from_u64(!(number as u64))
}
