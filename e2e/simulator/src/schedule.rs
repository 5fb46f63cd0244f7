//! One seeded story: friends talk while everything fails and changes, and then the failures stop.

use anyhow::{Context, bail, ensure};
use pingpong_client_core::{Direction, Message, MessageState};
use rand::{RngExt, SeedableRng, rngs::ChaCha20Rng, seq::IndexedRandom};

use crate::{
    Blueprint, Faults, Party, Shape, World,
    setting::{add_crowd, add_person, random_shards, send_something},
};

const STEPS_PER_ROUND: u64 = 3;
const STORM_ROUNDS: u64 = 120;
const RECOVERY_LIMIT_ROUNDS: u64 = 3000;
/// For a reader to find all that waits. With the storm, it fits in a retention of ten minutes.
const READING_LIMIT_ROUNDS: u64 = 400;
/// Whose promises are checked.
const READER: usize = 0;

/// What a schedule went through. Equal for equal seeds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// Messages, all of which arrived once and in order.
    pub messages: u64,
    /// Files, all of which arrived whole.
    pub files: u64,
    /// Texts and files that were shown as sent, had yet to arrive, and did so with their sender gone.
    pub promises_kept: u64,
    /// Frames that were dropped, delayed, reordered, replayed or cut off.
    pub faults: u64,
    /// Clients killed.
    pub client_kills: u64,
    /// Entries killed.
    pub entry_kills: u64,
    /// Backends wiped.
    pub backend_kills: u64,
    /// Layouts after the first.
    pub layout_changes: u64,
    /// Times that a node was cut off from some of the others.
    pub splits: u64,
    /// Rounds from the end of the failures to the last real write or read.
    pub recovery_rounds: u64,
}

/// Who talks, and what the storm may do.
struct Cast<'a> {
    blueprint: &'a Blueprint,
    people: usize,
    pairs: Vec<(usize, usize)>,
    /// If set, no copy is lost, so `sent` must be true: no backend is killed, and copies stay at
    /// this number.
    spared_copies: Option<usize>,
}

/// Plays the schedule with this seed. Fails unless every message arrives exactly once and in
/// order, every sender learns so, every move ends, and then nothing but dummies is sent. If the storm
/// spares the backends, what is shown as sent must first arrive with its sender gone.
pub fn run_schedule(blueprint: &Blueprint, seed: u64) -> anyhow::Result<Outcome> {
    let mut rng = ChaCha20Rng::seed_from_u64(seed);
    let shape = Shape {
        entries: rng.random_range(1..=2),
        shards: random_shards(blueprint, &mut rng),
        copies: random_copies(&mut rng),
    };
    let mut world = World::new(blueprint, shape, STEPS_PER_ROUND, rng.random())?;
    if rng.random() {
        world.gather_batches();
    }
    let (people, mut pairs) = (rng.random_range(2..=4), Vec::new());
    for _ in 0..people {
        let newcomer = add_person(&mut world, &mut rng)?;
        for other in (0..newcomer).filter(|&other| other == READER || rng.random()) {
            world.befriend(other, newcomer)?;
            pairs.extend([(other, newcomer), (newcomer, other)]);
        }
    }
    add_crowd(&mut world, blueprint, shape.entries)?;
    let lasts = blueprint.parameters.retention_rounds() > STORM_ROUNDS + READING_LIMIT_ROUNDS;
    let cast = Cast {
        blueprint,
        people,
        pairs,
        spared_copies: (lasts && rng.random_ratio(1, 3)).then_some(shape.copies),
    };

    let (kills, splits) = storm(&mut world, &cast, &mut rng)?;
    let promises_kept = match cast.spared_copies {
        Some(_) => read_with_senders_gone(&mut world, people)?,
        None => 0,
    };
    (0..people).try_for_each(|person| world.start(Party::Client(person)))?;
    let recovery_rounds = settle(&mut world, &cast)?;

    let tally = world.audit()?;
    ensure!(tally.is_perfect(), "{tally:?}");
    let unconfirmed = undelivered(&mut world, &cast.pairs)?;
    ensure!(unconfirmed.is_empty(), "{unconfirmed:?}");
    let count = |kind: fn(&&Party) -> bool| kills.iter().filter(kind).count() as u64;
    Ok(Outcome {
        messages: tally.messages,
        files: tally.files,
        promises_kept,
        faults: world.faults_injected(),
        client_kills: count(|party| matches!(party, Party::Client(_))),
        entry_kills: count(|party| matches!(party, Party::Entry(_))),
        backend_kills: count(|party| matches!(party, Party::Backend(_))),
        layout_changes: world.layout().epoch() - 1,
        splits,
        recovery_rounds,
    })
}

fn random_copies(rng: &mut ChaCha20Rng) -> usize {
    [1, 1, 1, 1, 2, 2, 2, 3][rng.random_range(0..8)]
}

/// Now and then: asks for another shape, stops or starts the operator, and splits or heals the
/// network. Returns whether it split.
fn meddle(world: &mut World<'_>, cast: &Cast<'_>, rng: &mut ChaCha20Rng) -> bool {
    match rng.random_range(0..200) {
        0 => world.scale(
            random_shards(cast.blueprint, rng),
            cast.spared_copies.unwrap_or_else(|| random_copies(rng)),
        ),
        1 => world.set_operator_running(false),
        2..10 => world.set_operator_running(true),
        10..18 => world.heal(),
        18 => {
            let mut nodes = world.parties();
            nodes.retain(|party| !matches!(party, Party::Client(_)));
            let node = nodes.swap_remove(rng.random_range(0..nodes.len()));
            world.split(node, nodes.into_iter().filter(|_| rng.random_ratio(2, 3)));
            return true;
        }
        _ => {}
    }
    false
}

/// Sends messages among faults, kills and changes of layout, then mends the network and the nodes.
/// Returns who was killed, and the number of splits.
fn storm(
    world: &mut World<'_>,
    cast: &Cast<'_>,
    rng: &mut ChaCha20Rng,
) -> anyhow::Result<(Vec<Party>, u64)> {
    let severity = rng.random_range(0.0..0.02);
    let faults = Faults {
        drop: rng.random_range(0.0..=severity),
        delay: rng.random_range(0.0..=4.0 * severity),
        reorder: rng.random_range(0.0..=severity / 2.0),
        replay: rng.random_range(0.0..=severity),
        cut: rng.random_range(0.0..=severity / 2.0),
        longest_delay: rng.random_range(1..=12 * STEPS_PER_ROUND),
    };
    world.set_faults(faults, rng.random_range(0.0..0.5));
    let kill_chance = rng.random_range(0.0..0.06);
    let (mut kills, mut down, mut splits) = (Vec::new(), Vec::new(), 0);
    // From then on the reader stays away, so that cells pile up in rings.
    let leaves_at = cast
        .spared_copies
        .map(|_| rng.random_range(0..STORM_ROUNDS));
    for _ in 0..STORM_ROUNDS * STEPS_PER_ROUND {
        if rng.random_ratio(1, 15) {
            let &pair = cast.pairs.choose(rng).context("nobody has a friend")?;
            send_something(world, pair, rng)?;
        }
        splits += u64::from(meddle(world, cast, rng));
        if leaves_at.is_some_and(|round| world.round() >= round) {
            world.kill(Party::Client(READER));
        }
        if rng.random_bool(kill_chance) {
            let mut parties = world.parties();
            parties.retain(|party| match party {
                Party::Backend(_) => cast.spared_copies.is_none(),
                Party::Client(number) => *number < cast.people,
                _ => true,
            });
            let &party = parties.choose(rng).context("the world is empty")?;
            match party {
                Party::Client(number) if rng.random_ratio(1, 4) => world.stop(number)?,
                _ => world.kill(party),
            }
            kills.push(party);
            // Nodes come straight back more often than people do.
            down.push((
                party,
                if matches!(party, Party::Client(_)) {
                    0.05
                } else {
                    0.3
                },
            ));
        }
        for (party, _) in down.extract_if(.., |(_, chance)| rng.random_bool(*chance)) {
            world.start(party)?;
        }
        world.step()?;
    }
    world.set_faults(Faults::default(), 0.0);
    world.heal();
    world.set_operator_running(true);
    let mut nodes = world.parties();
    nodes.retain(|party| !matches!(party, Party::Client(_)));
    nodes.into_iter().try_for_each(|node| world.start(node))?;
    Ok((kills, splits))
}

/// Returns how many texts and files had to come from the cluster alone.
fn read_with_senders_gone(world: &mut World<'_>, people: usize) -> anyhow::Result<u64> {
    let senders = READER + 1..people;
    (senders.clone()).for_each(|sender| world.kill(Party::Client(sender)));
    let unkept = |world: &mut World<'_>| -> anyhow::Result<usize> {
        let each = (senders.clone()).map(|sender| world.unkept_promises(sender, READER));
        each.sum()
    };
    let waiting = unkept(world)?;
    world.start(Party::Client(READER))?;
    let are_kept = |world: &mut World<'_>| unkept(world).is_ok_and(|count| count == 0);
    world
        .run_until(READING_LIMIT_ROUNDS, are_kept)
        .context("something was shown as sent, and did not arrive with its sender gone")?;
    Ok(waiting as u64)
}

/// Runs until nothing real has been sent for longer than any backoff. Returns when that began.
fn settle(world: &mut World<'_>, cast: &Cast<'_>) -> anyhow::Result<u64> {
    let longer_than_any_backoff = cast.blueprint.parameters.retention_rounds() / 8 + 16;
    let start = world.round();
    let mut last_real = (start, world.real_operations());
    let is_quiet = |world: &mut World<'_>| {
        if world.real_operations() != last_real.1 {
            last_real = (world.round(), world.real_operations());
        }
        world.round() - last_real.0 > longer_than_any_backoff
            && world.is_idle()
            && world.is_scaled()
            && world.is_healthy()
    };
    if let Err(error) = world.run_until(RECOVERY_LIMIT_ROUNDS, is_quiet) {
        bail!(
            "it never settled ({error:#}): quiet since round {}, scaled {}, healthy {}, undelivered {:?}",
            last_real.0,
            world.is_scaled(),
            world.is_healthy(),
            undelivered(world, &cast.pairs)?
        );
    }
    Ok(last_real.0 - start)
}

/// For each sender and recipient, the first thing that the sender does not know to have arrived.
fn undelivered(world: &mut World<'_>, pairs: &[(usize, usize)]) -> anyhow::Result<Vec<String>> {
    let mut firsts = Vec::new();
    for &(from, to) in pairs {
        let home = world.home(from);
        let mut history = home.history(&to.to_string())?.into_iter();
        let is_open =
            |m: &Message| m.direction == Direction::Out && m.state != MessageState::Delivered;
        if let Some(first) = history.find(is_open) {
            let (state, reason) = (first.state, home.queue_reason(&first)?);
            firsts.push(format!(
                "{from} to {to}: {:.20} is {state}, {reason:?}",
                first.text
            ));
        }
    }
    Ok(firsts)
}
