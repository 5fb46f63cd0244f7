//! Rings, files, groups, devices, backups and the end of a friendship, to the round.

mod backups;
mod crashes;
mod devices;
mod everyday;
mod files;
mod friends;
mod groups;
mod large_groups;
mod long_texts;
mod migration;
mod people;
mod relayers;
mod rings;
mod storms;

use anyhow::Result;
use pingpong_client_core::{Message, MessageState, QueueReason, Session};
use pingpong_protocol::Parameters;
use pingpong_simulator::{Blueprint, Party, Shape, World};

/// The default ring of the text lane, and one friend's share of it.
const RING: usize = 512;
const SHARE: usize = RING / 8;

const SHAPE: Shape = Shape {
    entries: 1,
    shards: 1,
    copies: 1,
};

fn without_files(parameters: &mut Parameters) {
    parameters.files = None;
}

fn blueprint(change: impl FnOnce(&mut Parameters)) -> Blueprint {
    let mut parameters = Parameters {
        friends: 64,
        ..Parameters::new("simulated")
    };
    change(&mut parameters);
    Blueprint::new(parameters).unwrap()
}

/// Client 0 and its friends, who are strangers to each other.
fn star(blueprint: &Blueprint, friends: usize) -> Result<World<'_>> {
    let mut world = World::new(blueprint, SHAPE, 1, 1)?;
    world.add_client()?;
    for _ in 0..friends {
        let friend = world.add_client()?;
        world.befriend(friend, 0)?;
    }
    world.run_until(1000, |world| world.introductions() == 2 * friends as u64)?;
    settle(&mut world)?;
    Ok(world)
}

/// Runs until nobody has had anything to do for some rounds.
fn settle(world: &mut World<'_>) -> Result<()> {
    let mut quiet = 0;
    let is_settled = |world: &mut World<'_>| {
        quiet = if world.is_idle() { quiet + 1 } else { 0 };
        quiet > 5
    };
    world.run_until(5000, is_settled).map(drop)
}

/// Takes clients offline, for long enough that nobody still takes them to be answering.
fn leave(world: &mut World<'_>, clients: impl IntoIterator<Item = usize>) -> Result<()> {
    (clients.into_iter()).try_for_each(|client| world.stop(client))?;
    world.run(40)
}

fn send_texts(world: &mut World<'_>, from: usize, to: usize, count: usize) -> Result<()> {
    (0..count).try_for_each(|_| world.send(from, to, 100))
}

/// How many messages between the two have this state in the first one's home.
fn count(world: &mut World<'_>, client: usize, friend: usize, state: MessageState) -> usize {
    let history = world.home(client).history(&friend.to_string()).unwrap();
    history.iter().filter(|it| it.state == state).count()
}

/// Why the newest message to the friend is queued.
fn reason(world: &mut World<'_>, client: usize, friend: usize) -> Option<QueueReason> {
    let message = newest(world, client, &friend.to_string());
    world.home(client).queue_reason(&message).unwrap()
}

fn session(world: &mut World<'_>, client: usize) -> Session {
    let status = world.home(client).view().saved_status().unwrap();
    status.session.expect("it has been online")
}

/// The cells that wait in the client's text ring.
fn pinned(world: &mut World<'_>, client: usize) -> usize {
    session(world, client).ring.pinned as usize
}

fn restart(world: &mut World<'_>, party: Party) -> Result<()> {
    world.kill(party);
    world.start(party)
}

fn newest(world: &mut World<'_>, client: usize, name: &str) -> Message {
    let mut history = world.home(client).history_before(name, None, 1).unwrap();
    history.pop().expect("a message")
}

#[test]
fn a_backlog_drains_as_many_times_faster_as_there_are_reads_in_a_round() -> Result<()> {
    const MESSAGES: u64 = 240;
    for reads in [1, 2, 4, 8] {
        let blueprint =
            blueprint(|parameters| (parameters.files, parameters.reads) = (None, reads));
        let mut world = star(&blueprint, 4)?;
        leave(&mut world, [0])?;
        (0..MESSAGES as usize).try_for_each(|number| world.send(1 + number % 4, 0, 100))?;
        world.run(MESSAGES / 4 * 4 / 3 + 5)?;

        world.start(Party::Client(0))?;
        world.run_until(10, |world| !world.latencies().is_empty())?;
        let rest = world.run_until(300, |world| world.latencies().len() as u64 == MESSAGES)?;
        println!("{reads} reads a round: {} rounds", 1 + rest);
        // Each of the four friends has sent a ping meanwhile.
        let [least, most] = [MESSAGES, MESSAGES + 4].map(|cells| cells.div_ceil(reads.into()));
        assert!((least..=most).contains(&(1 + rest)));
        assert!(world.audit()?.is_perfect());
    }
    Ok(())
}

#[test]
fn an_outbox_drains_as_many_times_faster_as_there_are_writes_in_a_round() -> Result<()> {
    const MESSAGES: u64 = 240;
    for writes in [1, 2, 4, 8] {
        let blueprint = blueprint(|parameters| {
            (parameters.files, parameters.writes, parameters.reads) = (None, writes, 8)
        });
        let mut world = star(&blueprint, 1)?;
        (0..MESSAGES).try_for_each(|_| world.send(1, 0, 100))?;
        let rounds = world.run_until(300, |world| world.latencies().len() as u64 == MESSAGES)?;
        println!("{writes} writes a round: {rounds} rounds");
        let ideal = MESSAGES / u64::from(writes);
        assert!((ideal..=ideal + 4).contains(&rounds), "{rounds} rounds");
        assert!(world.audit()?.is_perfect());
    }
    Ok(())
}
