//! Texts of many fragments, which take the file lane when that is quick.

use anyhow::Result;
use pingpong_client_core::{MAX_TEXT_BYTES, MessageState};
use pingpong_simulator::Party;

use crate::{blueprint, count, leave, settle, star};

#[test]
fn a_text_of_9_kb_arrives_within_10_rounds_and_keeps_its_order_among_short_ones() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 1)?;
    world.run(40)?;
    world.send(1, 0, 9000)?;
    let rounds = world.run_until(10, |world| world.latencies().len() == 1)?;
    println!("9 KB took {rounds} rounds");
    for bytes in [10, 9000, 10, 10, 9000, 400, 10] {
        world.send(1, 0, bytes)?;
    }
    world.run_until(20, |world| world.latencies().len() == 8)?;
    assert!(world.audit()?.is_perfect());
    Ok(())
}

#[test]
fn a_long_text_overtakes_a_file_that_is_on_its_way() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 1)?;
    world.home(1).send_bytes("0", "a.bin", &vec![1; 1 << 20])?;
    for (sent, pause) in [1, 30, 7, 50, 11].into_iter().enumerate() {
        world.run(pause)?;
        world.send(1, 0, 9000)?;
        world.run_until(10, |world| world.latencies().len() > sent)?;
    }
    assert_eq!(count(&mut world, 0, 1, MessageState::Receiving), 1);
    Ok(())
}

#[test]
fn a_long_text_for_an_absent_friend_is_not_put_behind_a_file_even_a_cancelled_one() -> Result<()> {
    let blueprint = blueprint(|_| {});
    for is_cancelled in [false, true] {
        let mut world = star(&blueprint, 1)?;
        leave(&mut world, [0])?;
        let file = world.home(1).send_bytes("0", "a.bin", &vec![1; 400_000])?;
        world.run(110)?;
        if is_cancelled {
            world.home(1).cancel_file(file)?;
        }
        world.send(1, 0, 2000)?;
        world.run_until(20, |world| count(world, 1, 0, MessageState::Queued) == 0)?;
        world.start(Party::Client(0))?;
        world.run_until(20, |world| world.latencies().len() == 1)?;
    }
    Ok(())
}

#[test]
fn the_longest_text_becomes_sent_and_arrives_with_its_sender_gone() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 1)?;
    leave(&mut world, [0])?;
    world.send(1, 0, MAX_TEXT_BYTES - 4)?;
    world.send(1, 0, 10)?;
    world.run_until(80, |world| count(world, 1, 0, MessageState::Sent) == 2)?;
    world.kill(Party::Client(1));
    world.start(Party::Client(0))?;
    world.run_until(80, |world| world.latencies().len() == 2)?;
    assert!(world.audit()?.is_perfect());

    world.start(Party::Client(1))?;
    settle(&mut world)?;
    assert_eq!(count(&mut world, 1, 0, MessageState::Delivered), 2);
    Ok(())
}
