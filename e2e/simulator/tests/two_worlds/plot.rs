//! What the host does, which is the same in every world, and what people say, which is not.

use std::ops::Range;

use pingpong_protocol::{FileLane, Parameters, Routing};
use pingpong_replication::{
    Layout, Shard,
    Stage::{self, Draining, Filling, Joining, Serving},
};
use rand::{RngExt, SeedableRng, rngs::ChaCha20Rng};

use super::{
    host::{Host, Party, Sighting, address},
    people::{ENTRIES, Flaw, People, Received},
};

const CLIENTS: usize = 8;
/// The last one goes without.
const WITH_FILES: usize = CLIENTS - 1;
/// With padded routing, idle clients and more shards make the batches large enough to be routed.
const CROWD: usize = 32;
const MORE_SHARDS: Range<u32> = 3..6;
const COPIES: u32 = 2;
/// More than two laps of a ring.
const ROUNDS: u64 = 170;
/// Before this round everybody is away for so many rounds, which earn more reads than fit in a request.
const NIGHT: (u64, u64) = (102, 200);
/// One client leaves ahead of the night, so that texts wait for it, and one outstays the retention.
const ABSENCES: [(usize, Range<u64>); 2] = [(0, 85..NIGHT.0), (5, 40..160)];
const RETENTION_ROUNDS: u32 = 240;
/// A third shard joins, and then the first is drained.
const MOVES: [(u64, &[(u32, Stage)]); 5] = [
    (60, &[(0, Serving), (1, Serving), (2, Joining)]),
    (70, &[(0, Serving), (1, Serving), (2, Filling)]),
    (95, &[(0, Serving), (1, Serving), (2, Serving)]),
    (110, &[(0, Draining), (1, Serving), (2, Serving)]),
    (140, &[(1, Serving), (2, Serving)]),
];

#[derive(Clone, Copy, Default)]
pub(super) struct Plot {
    /// Frames are dropped, and clients and an entry restart.
    pub(super) has_faults: bool,
    /// A copy restarts, and the shards change.
    pub(super) has_moves: bool,
    pub(super) routing: Routing,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Talk {
    /// Nobody has a friend.
    Idle,
    Pairs,
    /// More than the one can read, and than the others' shares hold while it is away.
    AllToOne,
    /// Pairs with files in either lane, a group, a used invitation, and a friend who is removed and writes on.
    Everything,
}

pub(super) struct Story {
    pub(super) seen: Vec<Sighting>,
    pub(super) received: Received,
    pub(super) reused_keys: usize,
}

impl Plot {
    pub(super) fn run(self, talk: Talk, flaw: Option<Flaw>) -> Story {
        let (per_round, everybody) = match self.routing {
            Routing::Broadcast => (2, CLIENTS),
            Routing::Padded => (8, CLIENTS + CROWD),
        };
        let parameters = Parameters {
            friends: 64,
            writes: per_round,
            reads: per_round,
            round_ms: 60_000,
            retention_secs: 60 * RETENTION_ROUNDS,
            ring_cells: 64,
            files: Some(FileLane {
                cell_bytes: 1024,
                ring_cells: 64,
            }),
            routing: self.routing,
            ..Parameters::new("two worlds")
        };
        let first_layout = self.layout(1, &[(0, Serving), (1, Serving)]);
        let mut host = Host::new(parameters, first_layout.clone());
        (0..ENTRIES).for_each(|entry| host.start(Party::Entry(entry)));
        host.set_layout(first_layout);
        let mut people = People::new(everybody, WITH_FILES, &host, flaw);
        let mut dice = ChaCha20Rng::seed_from_u64(6);

        for round in 0..ROUNDS {
            host.round = round;
            if self.has_faults && round > 12 {
                harass(&mut host, &mut people, &mut dice);
            }
            if self.has_moves {
                self.rearrange(&mut host);
            }
            people.deliver(&mut host);
            if round == NIGHT.0 {
                (0..everybody).for_each(|number| self.leave(number, &mut host, &mut people));
                sleep(&mut host, &mut people);
            }
            talk.speak(round, &mut people);
            for number in 0..everybody {
                let absence = ABSENCES.iter().find(|(absent, _)| *absent == number);
                match absence.map_or(&(0..0), |(_, rounds)| rounds) {
                    rounds if rounds.start == round => self.leave(number, &mut host, &mut people),
                    rounds if rounds.contains(&round) => {}
                    // One more client comes online each round.
                    _ if round > 3 + (number % CLIENTS) as u64 => people.act(number, &mut host),
                    _ => {}
                }
            }
            people.deliver(&mut host);
            host.tick();
            people.deliver(&mut host);
            host.scrape();
        }
        Story {
            seen: host.seen,
            received: people.received,
            reused_keys: people.keys.reused,
        }
    }

    fn leave(self, number: usize, host: &mut Host, people: &mut People) {
        match self.has_faults {
            true => people.restart(number, host),
            false => people.stop_and_start(number, host),
        }
    }

    fn rearrange(self, host: &mut Host) {
        match host.round {
            30 => host.kill(Party::Backend(port(1, 1))),
            36 => host.start(Party::Backend(port(1, 1))),
            _ => {}
        }
        for ((round, shards), epoch) in MOVES.into_iter().zip(2..) {
            if round == host.round {
                host.set_layout(self.layout(epoch, shards));
            }
        }
    }

    fn layout(self, epoch: u64, shards: &[(u32, Stage)]) -> Layout {
        let shard = |(id, stage)| Shard {
            id,
            copies: (0..COPIES).map(|copy| address(port(id, copy))).collect(),
            stage,
        };
        let more = MORE_SHARDS.filter(|_| self.routing == Routing::Padded);
        let all = shards.iter().copied().chain(more.map(|id| (id, Serving)));
        Layout::new(epoch, all.map(shard).collect()).unwrap()
    }
}

fn port(shard: u32, copy: u32) -> u32 {
    1000 + 100 * shard + copy
}

fn sleep(host: &mut Host, people: &mut People) {
    for _ in 0..NIGHT.1 {
        people.deliver(host);
        host.tick();
    }
    people.deliver(host);
}

fn harass(host: &mut Host, people: &mut People, dice: &mut ChaCha20Rng) {
    let number = dice.random_range(0..CLIENTS);
    let (client, entry) = (Party::Client(number), Party::Entry(number % ENTRIES));
    match dice.random_range(0..10) {
        0 | 1 => drop(host.doomed.insert((entry, client))),
        2 => drop(host.doomed.insert((client, entry))),
        3 => people.restart(number, host),
        _ => {}
    }
    match host.round {
        20 | 120 => drop(host.doomed.insert((Party::Backend(port(1, 0)), entry))),
        50 => host.start(entry),
        _ => {}
    }
}

impl Talk {
    fn speak(self, round: u64, people: &mut People) {
        let friendships: Vec<_> = match self {
            Self::Idle => return,
            Self::AllToOne => (1..CLIENTS).map(|other| (0, other)).collect(),
            _ => (0..CLIENTS).step_by(2).map(|one| (one, one + 1)).collect(),
        };
        for (one, other) in friendships {
            if round == 12 {
                befriend(people, one, other);
            } else if round > 12 && (round + other as u64).is_multiple_of(6) {
                let long = "x".repeat(if round > 70 { 2000 } else { 10 });
                people.home(other).send(&one.to_string(), &long).unwrap();
                if let Self::Pairs = self {
                    people.home(one).send(&other.to_string(), "yes").unwrap();
                }
            }
        }
        if let Self::Everything = self {
            everything_else(round, people).unwrap();
        }
    }
}

/// Returns the link.
fn befriend(people: &mut People, inviter: usize, invitee: usize) -> String {
    let link = people.home(inviter).invite(&invitee.to_string()).unwrap();
    accept(people, inviter, invitee, &link);
    link
}

fn accept(people: &mut People, inviter: usize, invitee: usize, link: &str) {
    (people.home(invitee).accept(&inviter.to_string(), link)).unwrap();
}

fn everything_else(round: u64, people: &mut People) -> anyhow::Result<()> {
    match round {
        14 => {
            let link = befriend(people, 0, 2);
            accept(people, 0, 4, &link);
        }
        25 => drop(people.home(2).send_bytes("3", "notes", &[7; 9000])?),
        30 => drop(people.home(7).send_bytes("6", "with no lane", &[8; 2000])?),
        // More than a ring holds, for somebody who is away.
        88 => drop(people.home(1).send_bytes("0", "large", &[9; 55_000])?),
        45 => people.home(0).create_group("all", &["1", "2"])?,
        55 => people.home(0).send("all", "to everybody")?,
        65 => people.home(6).remove("7")?,
        _ => {}
    }
    Ok(())
}
