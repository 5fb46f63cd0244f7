//! The messenger in PIR mode, with rows broadcast and with lattice queries.

mod delivery;
mod faults;
mod invitations;
mod two_worlds;

use anyhow::{Result, ensure};
use pingpong_client_core::{Direction, MessageState};
use pingpong_pir_core::PirParameters;
use pingpong_simulator::PirWorld;

/// Limits on broadcast that give each way of retrieval.
const BROADCAST: Option<u32> = None;
const LATTICE: Option<u32> = Some(0);

fn parameters(broadcast_accounts: Option<u32>) -> PirParameters {
    PirParameters {
        broadcast_accounts,
        ..PirParameters::new("test")
    }
}

/// Client 0 and so many friends of it, with nothing left to say.
fn friends(parameters: PirParameters, count: usize, seed: u64) -> Result<PirWorld> {
    let mut world = PirWorld::new(parameters, seed)?;
    world.add_client()?;
    for _ in 0..count {
        let friend = world.add_client()?;
        world.befriend(0, friend)?;
    }
    run_until(&mut world, 100, |it| {
        Ok(it.introductions() == 2 * count as u64 && it.is_idle())
    })?;
    world.run(8)?;
    Ok(world)
}

/// Returns the rounds that it took.
fn run_until(
    world: &mut PirWorld,
    most: u64,
    mut holds: impl FnMut(&mut PirWorld) -> Result<bool>,
) -> Result<u64> {
    let start = world.round();
    while !holds(world)? {
        ensure!(
            world.round() < start + most,
            "not within {most} rounds: {:?}",
            world.audit()?
        );
        world.run(1)?;
    }
    Ok(world.round() - start)
}

fn deliver_all(world: &mut PirWorld, most: u64) -> Result<u64> {
    run_until(world, most, |world| Ok(world.audit()?.is_perfect()))
}

/// The states of the messages from one client to another.
fn states(world: &mut PirWorld, from: usize, to: usize) -> Result<Vec<MessageState>> {
    let history = world.home(from).history(&to.to_string())?.into_iter();
    Ok(history
        .filter(|it| it.direction == Direction::Out)
        .map(|it| it.state)
        .collect())
}
