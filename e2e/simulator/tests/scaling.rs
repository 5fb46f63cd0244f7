//! Catch-up and moves, to the round.

use anyhow::Result;
use pingpong_client_core::MessageState;
use pingpong_protocol::Parameters;
use pingpong_replication::Stage;
use pingpong_roles::BackendStats;
use pingpong_simulator::{Blueprint, Faults, Party, Shape, World};

const CLIENTS: usize = 12;
/// With each frame late, a round passes for every page or two.
const LATE: Faults = Faults {
    drop: 0.0,
    delay: 1.0,
    reorder: 0.0,
    replay: 0.0,
    cut: 0.0,
    longest_delay: 1,
};

fn blueprint() -> Blueprint {
    let parameters = Parameters {
        friends: 64,
        ..Parameters::new("simulated")
    };
    Blueprint::new(parameters).unwrap()
}

fn empty(blueprint: &Blueprint, shards: usize, copies: usize) -> Result<World<'_>> {
    let shape = Shape {
        entries: 2,
        shards,
        copies,
    };
    World::new(blueprint, shape, 2, 1)
}

fn pairs(blueprint: &Blueprint, shards: usize, copies: usize) -> Result<World<'_>> {
    let mut world = empty(blueprint, shards, copies)?;
    add_pairs(&mut world)?;
    Ok(world)
}

/// Each even client is the friend of the next.
fn add_pairs(world: &mut World<'_>) -> Result<()> {
    for client in 0..CLIENTS {
        world.add_client()?;
        if client % 2 == 1 {
            world.befriend(client - 1, client)?;
        }
    }
    world.run_until(100, |world| {
        world.introductions() == CLIENTS as u64 && world.is_idle()
    })?;
    Ok(())
}

/// Stops the operator when a shard is filling and the two entries' epochs are as `wanted`.
fn stop_in_mid_move(world: &mut World<'_>, wanted: impl Fn([u64; 2]) -> bool) -> Result<()> {
    // Layouts are handed out at random, so this takes a few moves.
    while !wanted([0, 1].map(|entry| world.entry_stats(entry).unwrap().epoch))
        || world.layout().shards().last().unwrap().stage != Stage::Filling
    {
        assert!(world.round() < 1000);
        if world.is_scaled() {
            world.scale(4 - world.layout().shards().len(), 1);
        }
        world.step()?;
    }
    world.set_operator_running(false);
    Ok(())
}

fn stats(world: &World<'_>, backend: usize) -> BackendStats {
    world.backend_stats(backend).unwrap()
}

fn restart(world: &mut World<'_>, backend: usize) -> Result<()> {
    world.kill(Party::Backend(backend));
    world.start(Party::Backend(backend))
}

/// Leaves a message for each odd client, with everybody offline.
fn leave_messages(world: &mut World<'_>) -> Result<()> {
    for sender in (0..CLIENTS).step_by(2) {
        world.kill(Party::Client(sender + 1));
        world.send(sender, sender + 1, 500)?;
        world.run_until(20, |world| {
            let history = world
                .home(sender)
                .history(&(sender + 1).to_string())
                .unwrap();
            history[0].state == MessageState::Sent
        })?;
        world.kill(Party::Client(sender));
    }
    Ok(())
}

fn collect_messages(world: &mut World<'_>) -> Result<u64> {
    (1..CLIENTS)
        .step_by(2)
        .try_for_each(|client| world.start(Party::Client(client)))?;
    world.run(30)?;
    Ok(world.audit()?.delivered)
}

#[test]
fn growing_and_shrinking_end_no_session_and_fail_no_round() -> Result<()> {
    let blueprint = blueprint();
    let mut world = pairs(&blueprint, 1, 2)?;
    // An upload's length is that of no other frame.
    let upload_bytes = |&(&(_, size), _): &(&(usize, usize), &u64)| (1000..2000).contains(&size);
    let sessions = |world: &World<'_>| {
        let uploads = world.observed_frames().iter().filter(upload_bytes);
        uploads.map(|(_, count)| count).sum::<u64>()
    };
    let before = sessions(&world);
    assert_eq!(before, CLIENTS as u64);
    for shards in [3, 2, 1] {
        world.scale(shards, 2);
        world.run_until(60, |world| {
            let sender = world.round() as usize % CLIENTS;
            world.send(sender, sender ^ 1, 20).unwrap();
            world.is_scaled()
        })?;
        let homes = (0..shards).map(|shard| stats(&world, 2 * shard).mailboxes);
        assert_eq!(homes.sum::<usize>(), CLIENTS);
    }
    world.run(10)?;
    assert!(world.audit()?.is_perfect());
    assert_eq!(sessions(&world), before);
    assert_eq!(world.rounds_failed(), 0);
    Ok(())
}

#[test]
fn a_move_goes_on_while_the_operator_is_away() -> Result<()> {
    let blueprint = blueprint();
    let mut world = pairs(&blueprint, 2, 2)?;
    leave_messages(&mut world)?;
    world.scale(1, 2);
    world.run_until(20, |world| {
        (0..4).all(|backend| stats(world, backend).epoch == 2)
    })?;
    world.set_operator_running(false);
    assert_eq!(world.layout().shards()[1].stage, Stage::Draining);
    world.run_until(20, |world| {
        (0..2).all(|target| stats(world, target).move_sources_done == 1)
    })?;

    world.set_operator_running(true);
    world.run_until(20, |world| world.is_scaled())?;
    assert!(world.backend_stats(2).is_none());
    assert_eq!(collect_messages(&mut world)?, CLIENTS as u64 / 2);
    Ok(())
}

#[test]
fn restarting_both_copies_loses_nothing_in_turn_and_everything_at_once() -> Result<()> {
    let blueprint = blueprint();
    for (in_turn, delivered) in [(true, CLIENTS as u64 / 2), (false, 0)] {
        let mut world = pairs(&blueprint, 1, 2)?;
        leave_messages(&mut world)?;
        for copy in 0..2 {
            restart(&mut world, copy)?;
            if in_turn {
                world.run_until(20, |world| world.is_healthy())?;
            }
        }
        world.run_until(20, |world| world.is_healthy())?;
        assert_eq!(collect_messages(&mut world)?, delivered);
    }
    Ok(())
}

#[test]
fn a_copy_that_has_missed_some_writes_stops_serving_until_it_has_them() -> Result<()> {
    let blueprint = blueprint();
    let mut world = pairs(&blueprint, 1, 2)?;
    world.split(Party::Backend(1), [Party::Entry(0), Party::Entry(1)]);
    world.run(8)?;
    leave_messages(&mut world)?;
    assert!(!stats(&world, 1).is_serving);
    world.heal();
    world.run_until(20, |world| world.is_healthy())?;
    world.kill(Party::Backend(0));
    assert_eq!(collect_messages(&mut world)?, CLIENTS as u64 / 2);
    Ok(())
}

#[test]
fn a_catch_up_that_is_cut_off_in_one_page_after_another_starts_over_and_loses_nothing() -> Result<()>
{
    let blueprint = blueprint();
    let mut world = pairs(&blueprint, 1, 2)?;
    world.run(100)?;
    leave_messages(&mut world)?;

    restart(&mut world, 1)?;
    world.set_faults(LATE, 0.0);
    for pages in 1..=8 {
        for _ in 0..pages {
            let before = stats(&world, 1).transferred_bytes;
            while stats(&world, 1).transferred_bytes == before {
                assert!(world.round() < 1000 && !stats(&world, 1).is_serving);
                world.step()?;
            }
        }
        world.cut(Party::Backend(1), Party::Backend(0));
    }
    world.run_until(60, |world| world.is_healthy())?;
    world.set_faults(Faults::default(), 0.0);
    world.kill(Party::Backend(0));
    assert_eq!(collect_messages(&mut world)?, CLIENTS as u64 / 2);
    Ok(())
}

#[test]
fn a_target_whose_source_dies_among_the_rings_starts_over_with_the_other() -> Result<()> {
    let blueprint = blueprint();
    let mut world = pairs(&blueprint, 2, 2)?;
    world.run(100)?;
    leave_messages(&mut world)?;
    let own = stats(&world, 0).transferred_bytes;
    world.set_faults(LATE, 0.0);
    world.split(Party::Backend(0), [Party::Backend(3)]);
    world.scale(1, 2);
    // More than all mailboxes take.
    world.run_until(60, |world| stats(world, 0).transferred_bytes > own + 50_000)?;
    assert_eq!(stats(&world, 0).move_sources_done, 0);

    world.kill(Party::Backend(2));
    world.heal();
    world.run_until(100, |world| world.layout().shards().len() == 1)?;
    assert_eq!(stats(&world, 0).mailboxes, CLIENTS);
    world.set_faults(Faults::default(), 0.0);
    world.kill(Party::Backend(1));
    assert_eq!(collect_messages(&mut world)?, CLIENTS as u64 / 2);
    Ok(())
}

#[test]
fn a_copy_waits_for_one_that_it_cannot_reach_until_it_is_told_to_start_alone() -> Result<()> {
    let blueprint = blueprint();
    let mut world = pairs(&blueprint, 1, 2)?;
    world.kill(Party::Backend(0));
    restart(&mut world, 1)?;
    world.send(0, 1, 20)?;
    world.run(100)?;
    assert!(!stats(&world, 1).is_serving && world.latencies().is_empty());

    world.start_alone(1);
    world.run_until(100, |world| world.latencies().len() == 1)?;
    assert!(stats(&world, 1).is_serving);
    Ok(())
}

#[test]
fn a_client_whose_mailbox_is_moving_is_welcomed_only_once_it_has_arrived() -> Result<()> {
    let blueprint = blueprint();
    let mut world = pairs(&blueprint, 1, 1)?;
    (0..CLIENTS).for_each(|client| world.kill(Party::Client(client)));
    world.split(Party::Backend(1), [Party::Backend(0)]);
    world.scale(2, 1);
    world.run_until(20, |world| world.layout().is_moving())?;
    world.run(10)?;
    (0..CLIENTS).try_for_each(|client| world.start(Party::Client(client)))?;
    let silent = |world: &mut World<'_>| -> Result<usize> {
        world.run(5)?;
        let before = world.observed_frames().clone();
        world.run(5)?;
        let is_silent = |client| {
            world
                .observed_frames()
                .range((client, 0)..(client + 1, 0))
                .all(|(key, count)| before.get(key) == Some(count))
        };
        Ok((0..CLIENTS).filter(|&client| is_silent(client)).count())
    };
    let waiting = silent(&mut world)?;
    assert!(
        waiting > 0 && waiting == stats(&world, 1).mailboxes,
        "{waiting}"
    );
    world.heal();
    assert_eq!(silent(&mut world)?, 0);
    Ok(())
}

#[test]
fn nothing_is_sent_to_a_new_home_that_another_entry_does_not_read_yet() -> Result<()> {
    let blueprint = blueprint();
    // Friends are at different entries, and either may be the one that is ahead.
    for first_sender in 0..2 {
        let mut world = pairs(&blueprint, 1, 1)?;
        stop_in_mid_move(&mut world, |[first, second]| first != second)?;
        let senders = (first_sender..CLIENTS).step_by(2);
        (senders.clone()).try_for_each(|sender| world.send(sender, sender ^ 1, 20))?;
        for step in 0..160 {
            world.set_operator_running(step >= 40);
            world.step()?;
            for sender in senders.clone() {
                // One that stayed would repair a miss.
                if !world.promised(sender, sender ^ 1)?.is_empty() {
                    world.kill(Party::Client(sender));
                }
            }
        }
        assert_eq!(world.audit()?.delivered, CLIENTS as u64 / 2);
    }
    Ok(())
}

#[test]
fn an_entry_that_is_behind_lets_its_first_clients_miss_nothing() -> Result<()> {
    let blueprint = blueprint();
    let mut world = empty(&blueprint, 1, 1)?;
    world.kill(Party::Entry(1));
    add_pairs(&mut world)?;
    let (senders, readers) = ((0..CLIENTS).step_by(2), (1..CLIENTS).step_by(2));
    (readers.clone()).try_for_each(|reader| world.stop(reader))?;
    world.start(Party::Entry(1))?;
    stop_in_mid_move(&mut world, |[first, second]| first > second)?;

    for sender in senders {
        world.send(sender, sender + 1, 20)?;
        world.run_until(20, |world| {
            !world.promised(sender, sender + 1).unwrap().is_empty()
        })?;
        world.kill(Party::Client(sender));
    }
    world.kill(Party::Entry(0));
    for reader in readers {
        world.start(Party::Client(reader))?;
    }
    world.run(20)?;
    world.set_operator_running(true);
    world.start(Party::Entry(0))?;
    world.run(60)?;
    assert_eq!(world.audit()?.delivered, CLIENTS as u64 / 2);
    Ok(())
}
