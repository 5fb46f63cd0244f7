//! What a cluster promises, shown by raw sessions. They send nothing twice, so they hide no loss.

mod admission;
mod gathering;
mod retention;
mod routing;

use std::ops::Range;

use anyhow::{Result, bail, ensure};
use pingpong_protocol::{FileLane, Parameters, Refusal, Welcome};
use pingpong_roles::BackendStats;
use pingpong_simulator::{Blueprint, Heard, Intent, Note, Party, Served, Shape, World};

fn parameters() -> Parameters {
    Parameters {
        friends: 64,
        ring_cells: 64,
        files: Some(FileLane {
            cell_bytes: 1024,
            ring_cells: 64,
        }),
        ..Parameters::new("simulated")
    }
}

fn cluster(blueprint: &Blueprint, [entries, shards, copies]: [usize; 3]) -> Result<World<'_>> {
    let shape = Shape {
        entries,
        shards,
        copies,
    };
    World::new(blueprint, shape, 1, 1)
}

fn stats(world: &World<'_>, backend: usize) -> BackendStats {
    world.backend_stats(backend).unwrap()
}

fn restart(world: &mut World<'_>, node: Party) -> Result<()> {
    world.kill(node);
    world.start(node)
}

/// The entry's answer to a new session.
fn open(world: &mut World<'_>, account: u16, files: bool) -> Result<Result<Welcome, Refusal>> {
    world.open_session(account, files)?;
    world.run(1)?;
    match world.take_heard(account).pop() {
        Some(Heard::Welcome(welcome)) => Ok(Ok(welcome)),
        Some(Heard::Refusal(refusal)) => Ok(Err(refusal)),
        other => bail!("account {account} heard {other:?}"),
    }
}

/// A round with a request from each of `accounts`.
fn round(
    world: &mut World<'_>,
    accounts: Range<u16>,
    intent: impl Fn(u16) -> Intent,
) -> Result<Vec<Served>> {
    (accounts.clone()).for_each(|account| world.request(account, intent(account)));
    world.run(1)?;
    accounts.map(|account| world.take_reply(account)).collect()
}

/// Opens a session with the file lane for each of `accounts`, and has them send a request.
fn come_online(world: &mut World<'_>, accounts: Range<u16>) -> Result<Vec<Welcome>> {
    (accounts.clone()).try_for_each(|account| world.open_session(account, true))?;
    world.run(1)?;
    let welcome = |account| match world.take_heard(account).pop() {
        Some(Heard::Welcome(welcome)) => Ok(welcome),
        other => bail!("account {account} heard {other:?}"),
    };
    let welcomes = accounts.clone().map(welcome).collect::<Result<_>>()?;
    round(world, accounts, |_| Intent::default())?;
    Ok(welcomes)
}

fn go_offline(world: &mut World<'_>, accounts: Range<u16>) {
    accounts.for_each(|account| world.kill(Party::Raw(account)));
}

/// A note in each lane.
fn notes(from: u16, to: u16, slot: u32) -> Vec<Note> {
    vec![Note::text(from, to, slot), Note::file(from, to, slot)]
}

/// Each even account writes so many notes in each lane to the next one. Then all go offline.
fn leave_notes(world: &mut World<'_>, accounts: Range<u16>, count: u32) -> Result<()> {
    come_online(world, accounts.clone())?;
    for slot in 1..=count {
        let own = |account: u16| match account % 2 {
            0 => notes(account, account + 1, slot),
            _ => Vec::new(),
        };
        let replies = round(world, accounts.clone(), |it| Intent::write(own(it)))?;
        for (served, account) in replies.into_iter().zip(accounts.clone()) {
            ensure!(served.stored == own(account) && served.announced == own(account));
        }
    }
    go_offline(world, accounts);
    Ok(())
}

/// The odd accounts come back one by one, and must be told of those notes. Returns the share found.
fn collect_notes(world: &mut World<'_>, accounts: Range<u16>, count: u32) -> Result<f64> {
    let mut found = 0;
    for reader in accounts.clone().skip(1).step_by(2) {
        for (_, lane) in open(world, reader, true)??.lanes.iter() {
            ensure!(lane.slots[usize::from(reader - 1)] == count, "{lane:?}");
        }
        for slot in 1..=count {
            let read = |_| Intent::read(notes(reader - 1, reader, slot));
            found += round(world, reader..reader + 1, read)?[0].found.len();
        }
        go_offline(world, reader..reader + 1);
    }
    Ok(found as f64 / (accounts.len() as f64 * f64::from(count)))
}
