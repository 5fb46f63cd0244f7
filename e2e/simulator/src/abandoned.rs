//! One seeded story in which no resend can hide a loss: each sender leaves for good once something
//! is shown as sent, while the cluster scales and loses one node after another.

use anyhow::{Context, ensure};
use rand::{RngExt, SeedableRng, rngs::ChaCha20Rng};

use crate::{
    Blueprint, Faults, Party, Shape, World,
    setting::{add_crowd, add_person, random_shards, send_something},
};

const STEPS_PER_ROUND: u64 = 3;
const TROUBLED_ROUNDS: u64 = 90;
const LIMIT_ROUNDS: u64 = 300;
const ONLINE: usize = 0;
const OFFLINE: usize = 1;
const SENDERS: std::ops::Range<usize> = 2..8;
/// Writes to the one who is offline, and then chats with the other before it leaves.
const LINGERER: usize = 3;

/// What such a story went through.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Survival {
    /// Texts and files that were shown as sent when their sender left. All of them arrived.
    pub promised: u64,
    /// The files among those.
    pub files: u64,
    /// Those that were still queued then.
    pub left_queued: u64,
    /// Senders who went on writing for a whole lap of their ring, past the cells that waited in it.
    pub laps: u64,
    /// Layouts after the first.
    pub layout_changes: u64,
    /// Backends wiped.
    pub backend_kills: u64,
    /// Entries killed.
    pub entry_kills: u64,
    /// Times that a backend was cut off from some of the other nodes.
    pub splits: u64,
    /// Kills and splits while mailboxes or rings were changing shards.
    pub blows_in_mid_move: u64,
}

/// Plays the story with this seed. Fails unless all that was shown as sent reaches its recipient,
/// of whom one is online throughout and the other only at the end.
pub fn run_abandoned(blueprint: &Blueprint, seed: u64) -> anyhow::Result<Survival> {
    let mut rng = ChaCha20Rng::seed_from_u64(seed);
    let shape = Shape {
        entries: 2,
        shards: random_shards(blueprint, &mut rng),
        copies: 2,
    };
    let mut world = World::new(blueprint, shape, STEPS_PER_ROUND, rng.random())?;
    if rng.random() {
        world.gather_batches();
    }
    for _ in 0..SENDERS.end {
        add_person(&mut world, &mut rng)?;
    }
    add_crowd(&mut world, blueprint, shape.entries)?;
    let pairs = SENDERS.map(|sender| (sender, sender % 2));
    let pairs: Vec<_> = pairs.chain([(LINGERER, ONLINE)]).collect();
    (pairs.iter()).try_for_each(|&(sender, recipient)| world.befriend(recipient, sender))?;
    let are_friends =
        |world: &mut World<'_>| world.introductions() == 2 * pairs.len() as u64 && world.is_idle();
    world
        .run_until(LIMIT_ROUNDS, are_friends)
        .context("introductions")?;
    world.kill(Party::Client(OFFLINE));
    let delays = Faults {
        delay: rng.random_range(0.0..0.1),
        longest_delay: STEPS_PER_ROUND,
        ..Faults::default()
    };
    world.set_faults(delays, 0.0);

    let mut trouble = Trouble::default();
    let lap_rounds = u64::from(blueprint.parameters.ring_cells / blueprint.parameters.writes);
    let mut senders: Vec<_> = SENDERS
        .map(|number| Sender::new(number, lap_rounds, &mut rng))
        .collect();
    let laps = senders.iter().filter(|it| it.chats_for > 0).count() as u64;
    for step in 0.. {
        if step >= TROUBLED_ROUNDS * STEPS_PER_ROUND && senders.is_empty() && trouble.blow.is_none()
        {
            break;
        }
        ensure!(
            step < LIMIT_ROUNDS * STEPS_PER_ROUND,
            "{senders:?} could not send"
        );
        for mut sender in std::mem::take(&mut senders) {
            match sender.is_done(&mut world, step, &mut rng)? {
                true => world.kill(Party::Client(sender.number)),
                false => senders.push(sender),
            }
        }
        trouble.go_on(&mut world, blueprint, &mut rng)?;
        world.step()?;
    }

    world.set_operator_running(true);
    world
        .run_until(LIMIT_ROUNDS, |world| {
            world.is_scaled() && world.is_healthy()
        })
        .context("settling")?;
    world.start(Party::Client(OFFLINE))?;
    let has_all = |world: &mut World<'_>| {
        (pairs.iter()).all(|&(from, to)| world.unkept_promises(from, to).is_ok_and(|it| it == 0))
    };
    world
        .run_until(LIMIT_ROUNDS, has_all)
        .context("something was shown as sent, and did not arrive")?;
    let (tally, mut promised) = (world.audit()?, Vec::new());
    for &(from, to) in &pairs {
        promised.extend(world.promised(from, to)?);
    }
    let files = promised.iter().filter(|it| it.starts_with("file")).count() as u64;
    ensure!(
        tally.duplicated + tally.reordered + tally.corrupted == 0 && tally.files_delivered >= files,
        "{tally:?}"
    );
    Ok(Survival {
        promised: promised.len() as u64,
        files,
        left_queued: tally.messages + tally.files - promised.len() as u64,
        laps,
        layout_changes: world.layout().epoch() - 1,
        ..trouble.count
    })
}

/// Its times are in steps.
#[derive(Debug)]
struct Sender {
    number: usize,
    sends_at: u64,
    /// How long it stays once its first message is shown as sent.
    stays_for: u64,
    chats_for: u64,
}

impl Sender {
    fn new(number: usize, lap_rounds: u64, rng: &mut ChaCha20Rng) -> Self {
        let chats = number == LINGERER && lap_rounds < TROUBLED_ROUNDS;
        let chats_for = u64::from(chats) * (lap_rounds + 8) * STEPS_PER_ROUND;
        let latest = (TROUBLED_ROUNDS * STEPS_PER_ROUND).saturating_sub(chats_for);
        Self {
            number,
            sends_at: rng.random_range(0..=latest),
            stays_for: chats_for.max(rng.random_range(0..4) * 3 * STEPS_PER_ROUND),
            chats_for,
        }
    }

    fn is_done(
        &mut self,
        world: &mut World<'_>,
        step: u64,
        rng: &mut ChaCha20Rng,
    ) -> anyhow::Result<bool> {
        let (from, to) = (self.number, self.number % 2);
        if step == self.sends_at {
            world.send(from, to, 20)?;
            (0..rng.random_range(0..8)).try_for_each(|_| send_something(world, (from, to), rng))?;
        }
        if step < self.sends_at || world.promised(from, to)?.is_empty() {
            return Ok(false);
        }
        // The last rounds of the chat are those in which the ring comes round.
        if (1..16 * STEPS_PER_ROUND).contains(&self.chats_for) && step.is_multiple_of(2) {
            world.send(from, ONLINE, 20)?;
        }
        let is_done = self.stays_for == 0;
        self.stays_for = self.stays_for.saturating_sub(1);
        self.chats_for = self.chats_for.saturating_sub(1);
        Ok(is_done)
    }
}

/// Strikes one node at a time, and the next as soon as the cluster says that it has recovered.
#[derive(Default)]
struct Trouble {
    /// The node that is down or cut off.
    blow: Option<Party>,
    /// A split that has healed takes a round or two to be noticed.
    calm_until: u64,
    count: Survival,
}

impl Trouble {
    fn go_on(
        &mut self,
        world: &mut World<'_>,
        blueprint: &Blueprint,
        rng: &mut ChaCha20Rng,
    ) -> anyhow::Result<()> {
        match rng.random_range(0..60) {
            0 | 1 => world.scale(random_shards(blueprint, rng), rng.random_range(2..=3)),
            2 => world.set_operator_running(false),
            3..12 => world.set_operator_running(true),
            _ => {}
        }
        if let Some(node) = self.blow.take_if(|_| rng.random_ratio(1, 6)) {
            world.heal();
            return world.start(node);
        }
        if self.blow.is_some()
            || world.round() < self.calm_until
            || !world.is_healthy()
            || !rng.random_ratio(1, 12)
        {
            return Ok(());
        }
        let mut nodes = world.parties();
        nodes.retain(|party| !matches!(party, Party::Client(_)));
        let node = nodes.swap_remove(rng.random_range(0..nodes.len()));
        self.blow = Some(node);
        self.count.blows_in_mid_move += u64::from(world.layout().is_moving());
        if matches!(node, Party::Entry(_)) {
            self.count.entry_kills += 1;
        } else if rng.random() {
            self.count.backend_kills += 1;
        } else {
            self.count.splits += 1;
            self.calm_until = world.round() + 6;
            world.split(node, nodes.into_iter().filter(|_| rng.random()));
            return Ok(());
        }
        world.kill(node);
        Ok(())
    }
}
