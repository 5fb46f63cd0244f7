//! Particular situations, to the round.

use std::collections::BTreeMap;

use anyhow::Result;
use pingpong_client_core::{MessageState, Standing};
use pingpong_protocol::Parameters;
use pingpong_simulator::{Blueprint, Party, Shape, World};

const SHAPE: Shape = Shape {
    entries: 2,
    shards: 2,
    copies: 1,
};

fn blueprint(change: impl FnOnce(&mut Parameters)) -> Blueprint {
    let mut parameters = Parameters {
        friends: 64,
        ..Parameters::new("simulated")
    };
    change(&mut parameters);
    Blueprint::new(parameters).unwrap()
}

/// Client 0 and its friends, with every introduction over.
fn star(blueprint: &Blueprint, friends: usize, steps_per_round: u64) -> Result<World<'_>> {
    let mut world = World::new(blueprint, SHAPE, steps_per_round, 1)?;
    world.add_client()?;
    for _ in 0..friends {
        let friend = world.add_client()?;
        world.befriend(friend, 0)?;
    }
    world.run_until(1000, |world| {
        world.introductions() == 2 * friends as u64 && world.is_idle()
    })?;
    world.run(10)?;
    Ok(world)
}

fn deliver(world: &mut World<'_>, messages: usize, limit: u64) -> Result<u64> {
    let rounds = world.run_until(limit, |world| world.latencies().len() == messages)?;
    assert!(world.audit()?.is_perfect());
    Ok(rounds)
}

/// Whether all of client 1's messages to client 0 have this state.
fn are_all(world: &mut World<'_>, state: MessageState) -> bool {
    let history = world.home(1).history("0").unwrap();
    history.iter().all(|message| message.state == state)
}

#[test]
fn an_idle_conversation_delivers_within_five_rounds_whatever_the_phases() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 7, 4)?;
    let pairs = (1..=7).flat_map(|friend| [(0, friend), (friend, 0)]);
    for (sent, (from, to)) in pairs.cycle().take(56).enumerate() {
        (0..sent / 14).try_for_each(|_| world.step())?;
        world.send(from, to, 100)?;
        deliver(&mut world, sent + 1, 5)?;
        world.run_until(10, World::is_idle)?;
    }
    Ok(())
}

#[test]
fn fifty_friends_who_write_in_one_round_are_read_one_a_round_with_no_resend() -> Result<()> {
    let blueprint = blueprint(|parameters| parameters.files = None);
    let mut world = star(&blueprint, 50, 1)?;
    let before = world.real_operations();
    (1..=50).try_for_each(|friend| world.send(friend, 0, 100))?;
    deliver(&mut world, 50, 54)?;
    world.run_until(10, World::is_idle)?;
    // A write and a read for the message, and the same for its acknowledgement.
    assert_eq!(world.real_operations() - before, 50 * 4);
    Ok(())
}

#[test]
fn an_observer_counts_the_same_frames_whether_or_not_anyone_talks() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let observe = |talk: bool| -> Result<BTreeMap<_, _>> {
        let mut world = star(&blueprint, 3, 2)?;
        if talk {
            world.send(1, 0, 5000)?;
            world.send(2, 0, 10)?;
        }
        world.run(40)?;
        assert_eq!(world.latencies().len(), if talk { 2 } else { 0 });
        Ok(world.observed_frames().clone())
    };
    assert_eq!(observe(true)?, observe(false)?);
    Ok(())
}

#[test]
fn a_friend_who_floods_delays_another_by_at_most_a_turn() -> Result<()> {
    let blueprint = blueprint(|parameters| parameters.files = None);
    let mut world = star(&blueprint, 2, 1)?;
    world.stop(0)?;
    world.send(1, 0, 50_000)?;
    world.run(250)?;
    world.send(2, 0, 10)?;
    world.run(5)?;
    world.start(Party::Client(0))?;
    world.run_until(6, |world| world.latencies().len() == 1)?;
    assert_eq!(world.home(0).history("2")?.len(), 1);
    deliver(&mut world, 2, 300).map(drop)
}

#[test]
fn a_backlog_survives_killed_entries_after_its_sender_has_left() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 1, 4)?;
    world.kill(Party::Client(0));
    (0..30).try_for_each(|_| world.send(1, 0, 100))?;
    world.run_until(80, |world| are_all(world, MessageState::Sent))?;
    world.kill(Party::Client(1));
    world.start(Party::Client(0))?;
    for steps in 17..25 {
        (0..steps).try_for_each(|_| world.step())?;
        for entry in [0, 1].map(Party::Entry) {
            world.kill(entry);
            world.start(entry)?;
        }
    }
    deliver(&mut world, 30, 60).map(drop)
}

#[test]
fn a_long_outage_leaves_no_backlog_of_empty_slots() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 1, 1)?;
    world.kill(Party::Backend(0));
    world.send(1, 0, 100)?;
    world.run(500)?;
    world.start(Party::Backend(0))?;
    deliver(&mut world, 1, 15).map(drop)
}

#[test]
fn a_message_that_outlives_the_retention_is_queued_again_and_goes_when_its_friend_returns()
-> Result<()> {
    let blueprint = blueprint(|parameters| parameters.retention_secs = 100);
    let mut world = star(&blueprint, 1, 1)?;
    world.kill(Party::Client(0));
    (0..5).try_for_each(|_| world.send(1, 0, 100))?;
    world.run(300)?;
    assert!(are_all(&mut world, MessageState::Queued));
    world.kill(Party::Client(1));
    world.run(150)?;
    world.start(Party::Client(1))?;
    world.start(Party::Client(0))?;
    deliver(&mut world, 5, 80).map(drop)
}

#[test]
fn without_the_file_lane_a_long_message_takes_a_round_a_cell_and_few_acknowledgements() -> Result<()>
{
    for (per_round, limit) in [(1, 465), (4, 120)] {
        let blueprint = blueprint(|parameters| {
            (parameters.files, parameters.writes, parameters.reads) = (None, per_round, per_round)
        });
        let mut world = star(&blueprint, 1, 1)?;
        let before = world.real_operations();
        world.send(1, 0, 102_400)?;
        deliver(&mut world, 1, limit)?;
        assert!(world.real_operations() - before <= 2 * (460 + 460 / 16 + 3));
    }
    Ok(())
}

#[test]
fn places_of_spent_invitations_are_used_again_after_a_reconnect() -> Result<()> {
    let blueprint = blueprint(|parameters| parameters.files = None);
    let mut world = World::new(&blueprint, SHAPE, 1, 1)?;
    world.add_client()?;
    let invite = |world: &mut World<'_>, count: usize| -> Result<()> {
        for _ in 0..count {
            let friend = world.add_client()?;
            world.befriend(0, friend)?;
            world.send(friend, 0, 10)?;
        }
        world.run_until(400, World::is_idle).map(drop)
    };
    invite(&mut world, 32)?;
    world.run(200)?;
    assert!(world.home(0).invite("one too many").is_err());

    world.kill(Party::Client(0));
    world.start(Party::Client(0))?;
    world.run(5)?;
    invite(&mut world, 8)?;
    deliver(&mut world, 40, 100)?;
    assert!(
        world
            .home(0)
            .contacts()?
            .iter()
            .all(|contact| contact.standing == Standing::Friend)
    );
    Ok(())
}

#[test]
fn a_busy_client_does_not_resend_what_an_unread_slot_may_acknowledge() -> Result<()> {
    let blueprint = blueprint(|parameters| {
        (parameters.files, parameters.friends, parameters.writes) = (None, 128, 8)
    });
    let mut world = star(&blueprint, 100, 1)?;
    let before = world.real_operations();
    (1..=100).try_for_each(|friend| world.send(0, friend, 100))?;
    world.run_until(120, |world| {
        world.latencies().len() == 100 && world.is_idle()
    })?;
    assert_eq!(world.real_operations() - before, 100 * 4);
    Ok(())
}
