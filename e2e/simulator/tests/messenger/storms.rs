//! Seeded schedules in which devices are linked, removed and restored while everything fails.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use pingpong_client_core::Standing;
use pingpong_simulator::{Faults, Party, World};
use rand::{RngExt, SeedableRng, rngs::ChaCha20Rng, seq::IndexedRandom};

use crate::{
    blueprint,
    people::{ALICE, BOB, CAROL, calm, link, secret, texts, three},
    without_files,
};

const NAMES: [&str; 3] = ["bob", "alice", "carol"];
const STORM_ROUNDS: usize = 150;

struct Story<'a> {
    world: World<'a>,
    rng: ChaCha20Rng,
    /// The devices that each person still has.
    devices: [Vec<usize>; 3],
    /// Each text, with its author and who else should get it. `None` is the group.
    said: Vec<(usize, Option<usize>, String)>,
}

impl Story<'_> {
    /// People talk, on whichever of their devices has the conversation, while processes die.
    fn storm(&mut self) -> Result<()> {
        let faults = Faults {
            drop: 0.005,
            longest_delay: 12,
            delay: 0.02,
            ..Faults::default()
        };
        self.world.set_faults(faults, 0.05);
        for _ in 0..STORM_ROUNDS {
            let person = self.rng.random_range(0..3);
            let device = *self.devices[person].choose(&mut self.rng).unwrap();
            let friend = if person == ALICE {
                *[BOB, CAROL].choose(&mut self.rng).unwrap()
            } else {
                ALICE
            };
            let to = self.rng.random::<bool>().then_some(friend);
            let text = format!("{device} {:04}", self.said.len());
            if self.rng.random_bool(0.3)
                && self
                    .world
                    .home(device)
                    .send(to.map_or("desk", |it| NAMES[it]), &text)
                    .is_ok()
            {
                self.said.push((person, to, text));
            }
            let party = match self.rng.random_range(0..40) {
                0 => Some(Party::Entry(0)),
                1 => Some(Party::Backend(0)),
                2..6 => Some(Party::Client(device)),
                _ => None,
            };
            party.into_iter().for_each(|party| self.world.kill(party));
            self.world.run(1)?;
            party
                .into_iter()
                .try_for_each(|party| self.world.start(party))?;
        }
        self.world.set_faults(Faults::default(), 0.0);
        Ok(())
    }

    /// Every device has each text that was said `since` exactly once, and all have the same order.
    fn check(&mut self, since: usize) -> Result<()> {
        let mut outcome = Ok(());
        // A lost cell may be asked for again only after a long backoff.
        for _ in 0..40 {
            self.world.run(100)?;
            calm(&mut self.world)?;
            outcome = self.compare(since);
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    fn compare(&mut self, since: usize) -> Result<()> {
        for pair in [None, Some([ALICE, BOB]), Some([ALICE, CAROL])] {
            let belongs = |&&(from, to, _): &&(_, Option<_>, _)| match (pair, to) {
                (Some(pair), Some(to)) => pair.contains(&from) && pair.contains(&to),
                (pair, to) => pair.is_none() && to.is_none(),
            };
            let due = BTreeSet::from_iter(
                self.said[since..]
                    .iter()
                    .filter(belongs)
                    .map(|it| it.2.clone()),
            );
            let mut orders = BTreeSet::new();
            for person in pair.map_or(vec![BOB, ALICE, CAROL], Vec::from) {
                let name = pair.map_or("desk", |[one, other]| NAMES[one + other - person]);
                for &device in &self.devices[person] {
                    let standing = self.world.home(device).contact(name)?.standing;
                    ensure!(
                        matches!(standing, Standing::Friend | Standing::Member),
                        "{device}: {name} is {standing}"
                    );
                    let mut has = texts(&mut self.world, device, name);
                    has.retain(|text| due.contains(text));
                    ensure!(
                        has.len() == due.len() && BTreeSet::from_iter(has.clone()) == due,
                        "{device} has {has:?} of {due:?} with {name}"
                    );
                    // The texts of one device are in the order in which it wrote them.
                    let mut by_device = has.clone();
                    by_device.sort_by_key(|text| text.split(' ').next().map(String::from));
                    ensure!(by_device.is_sorted(), "{device} has {has:?} with {name}");
                    orders.insert(has);
                }
            }
            // Between just two devices, a conversation is in the order of arrival.
            let are_two =
                pair.is_some_and(|pair| pair.iter().all(|&it| self.devices[it].len() == 1));
            ensure!(are_two || orders.len() == 1, "{pair:?} have {orders:?}");
        }
        Ok(())
    }
}

fn play(seed: u64) -> Result<()> {
    let blueprint = blueprint(without_files);
    let mut story = Story {
        world: three(&blueprint, 3, seed)?,
        rng: ChaCha20Rng::seed_from_u64(seed),
        devices: [vec![BOB], vec![ALICE], vec![CAROL]],
        said: Vec::new(),
    };
    let mut backup = story.world.home(ALICE).backup(&secret())?;
    for person in [ALICE, BOB, CAROL] {
        story.devices[person].push(link(&mut story.world, person, "phone")?);
    }
    if seed.is_multiple_of(2) {
        for member in [BOB, CAROL] {
            story.world.home(member).connect("desk", None)?;
        }
    }
    story.storm()?;
    // What was said before a device came is there too, as history, but two devices may have had it in two orders.
    story.check(story.said.len()).context("linking")?;
    let early = story.said.len();
    story.storm()?;
    story.check(early).context("with two devices each")?;
    for (from, to, text) in story.said[..early].iter().cloned() {
        for &device in &story.devices[to.unwrap_or(BOB)] {
            let has = texts(&mut story.world, device, to.map_or("desk", |_| NAMES[from]));
            ensure!(
                has.iter().filter(|it| **it == text).count() == 1,
                "{device} has {has:?}, for {text}"
            );
        }
    }

    let (since, phone) = (story.said.len(), story.devices[BOB].pop().unwrap());
    story.world.stop(phone)?;
    story.world.home(BOB).remove_device("phone")?;
    story.storm()?;
    story.check(since).context("after a removal")?;

    (story.devices[ALICE].iter()).try_for_each(|&lost| story.world.stop(lost))?;
    let (device, _) = backup.restore(&secret(), story.world.home(BOB).now_ms)?;
    story.devices[ALICE] = vec![story.world.add_home(device)?];
    story.storm()?;
    story.check(story.said.len()).context("restoring")?;
    let since = story.said.len();
    story.storm()?;
    story.check(since).context("after a restore")
}

#[test]
fn devices_restores_and_groups_deliver_exactly_once_and_in_one_order_through_storms() -> Result<()>
{
    let seeds = std::env::var("PINGPONG_STORMS").map_or(Ok(6), |count| count.parse())?;
    (0..seeds).try_for_each(|seed| play(seed).with_context(|| format!("seed {seed}")))
}
