//! A recipient who is stopped in mid-read, with the sender gone.

use anyhow::Result;
use pingpong_client_core::MessageState;
use pingpong_simulator::{Party, World};

use crate::{blueprint, count, leave, restart, send_texts, star};

const READER: Party = Party::Client(0);

/// Leaves 30 texts and a file for client 0, and takes both sides offline.
fn leave_mail(world: &mut World<'_>) -> Result<()> {
    leave(world, [0])?;
    send_texts(world, 1, 0, 30)?;
    world.send_file(1, 0, 100_000)?;
    world.run_until(100, |world| count(world, 1, 0, MessageState::Sent) == 31)?;
    leave(world, [1])
}

fn assert_all_arrives(world: &mut World<'_>) -> Result<()> {
    world.run_until(80, |world| world.unkept_promises(1, 0).unwrap() == 0)?;
    assert!(world.audit()?.is_perfect());
    Ok(())
}

#[test]
fn all_that_was_sent_arrives_wherever_its_reader_is_killed() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 1)?;
    leave_mail(&mut world)?;
    world.start(READER)?;
    for rounds in [1, 2, 3, 1, 20, 5, 19, 1, 1, 30] {
        world.run(rounds)?;
        restart(&mut world, READER)?;
    }
    assert_all_arrives(&mut world)
}

#[test]
fn all_that_was_sent_arrives_though_its_reader_is_stopped_or_killed_on_a_dead_link() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let entry = Party::Entry(0);
    for (from, to) in [(READER, entry), (entry, READER)] {
        for is_killed in [false, true] {
            let mut world = star(&blueprint, 1)?;
            leave_mail(&mut world)?;
            world.start(READER)?;
            world.run(5)?;
            world.hold(from, to);
            world.run(10)?;
            match is_killed {
                true => world.kill(READER),
                false => world.stop(0)?,
            }
            world.heal();
            world.start(READER)?;
            assert_all_arrives(&mut world)?;
        }
    }
    Ok(())
}

#[test]
fn all_that_was_sent_arrives_though_its_reader_is_killed_while_catching_up() -> Result<()> {
    let blueprint = blueprint(|parameters| parameters.round_ms = 60_000);
    for rounds in 1..=3 {
        let mut world = star(&blueprint, 1)?;
        leave_mail(&mut world)?;
        world.run_servers(100)?;
        world.start(READER)?;
        world.run(rounds)?;
        restart(&mut world, READER)?;
        assert_all_arrives(&mut world)?;
    }
    Ok(())
}
