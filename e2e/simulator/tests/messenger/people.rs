//! People with names, for the tests of devices and backups.

use anyhow::Result;
use pingpong_client_core::{MessageKind, Notice, RecoverySecret, Standing};
use pingpong_simulator::{Blueprint, World};

use crate::{SHAPE, settle};

/// Her account is in memory, so it can be copied.
pub(crate) const ALICE: usize = 1;
pub(crate) const BOB: usize = 0;
pub(crate) const CAROL: usize = 2;

pub(crate) fn secret() -> RecoverySecret {
    [7; 32].into()
}

/// Alice is a friend of the two others, and has the group `desk` with them.
pub(crate) fn three(blueprint: &Blueprint, steps: u64, seed: u64) -> Result<World<'_>> {
    let mut world = World::new(blueprint, SHAPE, steps, seed)?;
    (0..3).try_for_each(|_| world.add_client().map(drop))?;
    befriend(&mut world, (ALICE, "alice"), (BOB, "bob"))?;
    befriend(&mut world, (CAROL, "carol"), (ALICE, "alice"))?;
    world.home(ALICE).create_group("desk", &["bob", "carol"])?;
    calm(&mut world)?;
    for member in [BOB, CAROL] {
        world.home(member).rename("desk@alice", "desk")?;
    }
    Ok(world)
}

pub(crate) fn befriend(
    world: &mut World<'_>,
    inviter: (usize, &str),
    invitee: (usize, &str),
) -> Result<()> {
    let link = world.home(inviter.0).invite(invitee.1)?;
    Ok(world.home(invitee.0).accept(inviter.1, &link)?)
}

/// Starts a new device of the person who has `device`.
pub(crate) fn link(world: &mut World<'_>, device: usize, name: &str) -> Result<usize> {
    let (link, new) = (world.home(device).link_device(name)?, world.add_client()?);
    world.home(new).join(&link)?;
    Ok(new)
}

/// Runs until everything has arrived that can, though some device stays away.
pub(crate) fn calm(world: &mut World<'_>) -> Result<()> {
    let (mut quiet, mut operations) = (0, 0);
    let is_calm = |world: &mut World<'_>| {
        let before = std::mem::replace(&mut operations, world.real_operations());
        quiet = if before == operations { quiet + 1 } else { 0 };
        quiet > 20
    };
    world.run_until(3000, is_calm).map(drop)
}

pub(crate) fn all_settle(world: &mut World<'_>) -> Result<()> {
    calm(world).and_then(|()| settle(world))
}

pub(crate) fn texts(world: &mut World<'_>, client: usize, name: &str) -> Vec<String> {
    let history = world.home(client).history(name).unwrap().into_iter();
    let said = history.filter(|it| !matches!(it.kind, MessageKind::Notice(_)));
    said.map(|message| message.text).collect()
}

pub(crate) fn notices(world: &mut World<'_>, client: usize, name: &str) -> Vec<Notice> {
    let history = world.home(client).history(name).unwrap().into_iter();
    let notice = |kind| match kind {
        MessageKind::Notice(notice) => Some(notice),
        _ => None,
    };
    history.filter_map(|message| notice(message.kind)).collect()
}

pub(crate) fn contacts(world: &mut World<'_>, client: usize) -> Vec<(String, Standing)> {
    let contacts = world.home(client).contacts().unwrap().into_iter();
    contacts.map(|it| (it.name, it.standing)).collect()
}
