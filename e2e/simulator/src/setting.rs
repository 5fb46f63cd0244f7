//! What the seeded stories share: who takes part, on how many shards, and what they send.

use pingpong_protocol::Routing;
use rand::{RngExt, rngs::ChaCha20Rng};

use crate::{Blueprint, World};

/// With 8 writes and 8 reads each, so many are routed among 4 shards. Fewer would be broadcast.
const CROWD_PER_ENTRY: usize = 16;

pub(crate) fn random_shards(blueprint: &Blueprint, rng: &mut ChaCha20Rng) -> usize {
    match blueprint.parameters.routing {
        Routing::Broadcast => rng.random_range(1..=3),
        Routing::Padded => rng.random_range(4..=5),
    }
}

/// One account in four goes without the file lane.
pub(crate) fn add_person(world: &mut World<'_>, rng: &mut ChaCha20Rng) -> anyhow::Result<usize> {
    match rng.random_ratio(1, 4) {
        true => world.add_client_without_files(),
        false => world.add_client(),
    }
}

/// Adds the idle clients that padded routing needs.
pub(crate) fn add_crowd(
    world: &mut World<'_>,
    blueprint: &Blueprint,
    entries: usize,
) -> anyhow::Result<()> {
    if blueprint.parameters.routing == Routing::Padded {
        for _ in 0..entries * CROWD_PER_ENTRY {
            world.add_client_without_files()?;
        }
    }
    Ok(())
}

/// Mostly a short text. Otherwise a long one, or a file, of which some fill a small ring.
pub(crate) fn send_something(
    world: &mut World<'_>,
    (from, to): (usize, usize),
    rng: &mut ChaCha20Rng,
) -> anyhow::Result<()> {
    match rng.random_range(0..200) {
        0 if world.has_file_lane(from)? && world.has_file_lane(to)? => {
            world.send_file(from, to, 50_000)
        }
        0..12 => world.send_file(from, to, rng.random_range(1..3000)),
        12..48 => world.send(from, to, rng.random_range(100..2000)),
        _ => world.send(from, to, 20),
    }
}
