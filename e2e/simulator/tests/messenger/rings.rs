//! Pins, shares, and what `sent` promises.

use anyhow::Result;
use pingpong_client_core::{MessageState, QueueReason};
use pingpong_simulator::{Blueprint, Party, World};

use crate::{
    RING, SHARE, blueprint, count, leave, newest, pinned, reason, restart, send_texts, settle,
    star, without_files,
};

/// Client 0 with friends 1 to 6 away and their shares full, so that nothing more can be pinned.
fn full_ring(blueprint: &Blueprint) -> Result<World<'_>> {
    let mut world = star(blueprint, 8)?;
    leave(&mut world, 1..=6)?;
    for friend in 1..=6 {
        send_texts(&mut world, 0, friend, SHARE)?;
    }
    world.run_until(3 * RING as u64, |world| pinned(world, 0) == 6 * SHARE)?;
    Ok(world)
}

#[test]
fn a_backlog_to_a_friend_who_is_online_flows_at_a_cell_a_round_for_lap_after_lap() -> Result<()> {
    const TEXTS: usize = 3 * RING;
    let blueprint = blueprint(without_files);
    let mut world = star(&blueprint, 1)?;
    send_texts(&mut world, 0, 1, TEXTS)?;
    let rounds = world.run_until(TEXTS as u64 + 10, |world| world.latencies().len() == TEXTS)?;
    println!("{TEXTS} texts took {rounds} rounds");
    assert!(world.audit()?.is_perfect());
    settle(&mut world)?;
    assert_eq!(pinned(&mut world, 0), 0);
    Ok(())
}

#[test]
fn all_that_is_sent_arrives_though_its_sender_talked_to_others_for_laps_and_left() -> Result<()> {
    let blueprint = blueprint(without_files);
    let mut world = star(&blueprint, 2)?;
    // Client 0 still takes client 1 to be online, so some cells go with no pin at first.
    world.send(1, 0, 10)?;
    world.run(5)?;
    world.kill(Party::Client(1));
    send_texts(&mut world, 0, 1, SHARE + 20)?;
    world.run_until(200, |world| count(world, 0, 1, MessageState::Sent) == SHARE)?;
    assert_eq!(reason(&mut world, 0, 1), Some(QueueReason::ShareFull));

    for _ in 0..3 {
        restart(&mut world, Party::Client(0))?;
        let before = world.latencies().len();
        send_texts(&mut world, 0, 2, RING)?;
        world.run_until(2 * RING as u64, |it| it.latencies().len() == before + RING)?;
    }
    assert_eq!(count(&mut world, 0, 1, MessageState::Sent), SHARE);
    world.kill(Party::Client(0));
    world.start(Party::Client(1))?;
    world.run(200)?;
    assert_eq!(count(&mut world, 1, 0, MessageState::Received), SHARE);
    Ok(())
}

#[test]
fn whenever_a_sender_is_killed_all_that_it_showed_as_sent_arrives() -> Result<()> {
    let blueprint = blueprint(|_| {});
    for rounds in [1, 2, 3, 5, 8, 13, 21, 34, 55] {
        let mut world = star(&blueprint, 1)?;
        world.kill(Party::Client(1));
        for bytes in [10, 300, 2000, 10, 10, 500].repeat(4) {
            world.send(0, 1, bytes)?;
        }
        world.run(rounds)?;
        world.kill(Party::Client(0));
        let sent = count(&mut world, 0, 1, MessageState::Sent);
        assert!(
            sent > 0 || rounds < 5,
            "nothing is sent after {rounds} rounds"
        );
        world.start(Party::Client(1))?;
        world.run(70)?;
        assert!(count(&mut world, 1, 0, MessageState::Received) >= sent);
    }
    Ok(())
}

#[test]
fn texts_to_a_friend_who_is_online_get_through_a_ring_full_of_the_pins_of_others() -> Result<()> {
    let blueprint = blueprint(without_files);
    let mut world = full_ring(&blueprint)?;
    for sent in 1..=4 {
        world.run(40 + sent as u64)?;
        world.send(0, 7, 100)?;
        world.run_until(5 + 3, |world| world.latencies().len() == sent)?;
    }
    // Only every fourth position is free, and a ping to each absent friend takes one too.
    world.run(40)?;
    send_texts(&mut world, 0, 7, 100)?;
    let rounds = world.run_until(4 * (100 + 6) + 12, |it| it.latencies().len() == 104)?;
    println!("100 texts through a full ring took {rounds} rounds");
    world.run_until(10, |it| count(it, 0, 7, MessageState::Delivered) == 104)?;

    world.kill(Party::Client(0));
    (1..=6).try_for_each(|friend| world.start(Party::Client(friend)))?;
    world.run_until(200, |world| world.latencies().len() == 104 + 6 * SHARE)?;
    assert!(world.audit()?.is_perfect());
    Ok(())
}

#[test]
fn a_text_that_finds_the_ring_full_stays_queued_and_goes_when_its_friend_returns() -> Result<()> {
    let blueprint = blueprint(without_files);
    let mut world = full_ring(&blueprint)?;
    leave(&mut world, [8])?;
    send_texts(&mut world, 0, 8, 3)?;
    // The other friend's talk overwrites the probe.
    send_texts(&mut world, 0, 7, RING / 4 + 10)?;
    world.run(RING as u64 + 100)?;
    assert_eq!(count(&mut world, 0, 8, MessageState::Queued), 3);
    assert_eq!(reason(&mut world, 0, 8), Some(QueueReason::RingFull));

    world.start(Party::Client(8))?;
    world.run_until(40, |it| count(it, 0, 8, MessageState::Delivered) == 3)?;
    Ok(())
}

#[test]
fn friends_who_are_never_online_together_get_through_several_shares_to_delivered() -> Result<()> {
    const TEXTS: usize = 2 * SHARE + 20;
    let blueprint = blueprint(without_files);
    let mut world = star(&blueprint, 2)?;
    leave(&mut world, [0, 1])?;
    send_texts(&mut world, 1, 0, TEXTS)?;
    for _ in 0..4 {
        world.start(Party::Client(1))?;
        world.run(120)?;
        world.kill(Party::Client(1));
        // The reader then writes a whole lap, which must leave its acknowledgement somewhere.
        world.start(Party::Client(0))?;
        world.run(100)?;
        send_texts(&mut world, 0, 2, RING)?;
        world.run(RING as u64 + 40)?;
        world.kill(Party::Client(0));
    }
    assert_eq!(count(&mut world, 1, 0, MessageState::Delivered), TEXTS);
    assert_eq!(pinned(&mut world, 1), 0);
    assert!(world.audit()?.is_perfect());
    Ok(())
}

#[test]
fn pins_lapse_after_the_retention_of_the_newest_and_free_their_positions() -> Result<()> {
    let blueprint = blueprint(|p| (p.files, p.retention_secs) = (None, 300));
    let mut world = star(&blueprint, 1)?;
    leave(&mut world, [1])?;
    world.send(0, 1, 10)?;
    world.run(200)?;
    world.send(0, 1, 10)?;
    world.run(295)?;
    assert_eq!(count(&mut world, 0, 1, MessageState::Sent), 2);

    world.run(15)?;
    assert_eq!(count(&mut world, 0, 1, MessageState::Queued), 2);
    assert_eq!(reason(&mut world, 0, 1), Some(QueueReason::Expired));
    assert_eq!(pinned(&mut world, 0), 0);
    let before = world.real_operations();
    world.run(100)?;
    assert_eq!(world.real_operations(), before);

    world.send(0, 1, 10)?;
    world.run_until(8, |world| count(world, 0, 1, MessageState::Sent) == 3)?;
    Ok(())
}

#[test]
fn a_lost_ring_is_noticed_at_the_welcome_and_nothing_is_sent_to_a_friend_with_no_mailbox()
-> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 1)?;
    leave(&mut world, [1])?;
    send_texts(&mut world, 0, 1, 5)?;
    world.home(0).send_bytes("1", "a.bin", &[7; 10_000])?;
    world.run_until(15, |world| count(world, 0, 1, MessageState::Sent) == 6)?;

    restart(&mut world, Party::Backend(0))?;
    world.run_until(10, |world| count(world, 0, 1, MessageState::Queued) == 6)?;
    world.run(30)?;
    assert_eq!(count(&mut world, 0, 1, MessageState::Queued), 6);
    assert_eq!(reason(&mut world, 0, 1), Some(QueueReason::FriendNotSeen));
    assert_eq!(
        pinned(&mut world, 0),
        6,
        "the texts and the offer are stored anew"
    );

    // The friend only makes a mailbox, while the sender is away, and then the two change places.
    world.kill(Party::Client(0));
    world.start(Party::Client(1))?;
    world.run(5)?;
    world.kill(Party::Client(1));
    world.start(Party::Client(0))?;
    world.run_until(10, |world| count(world, 0, 1, MessageState::Sent) == 6)?;
    world.kill(Party::Client(0));
    world.start(Party::Client(1))?;
    world.run_until(30, |it| count(it, 1, 0, MessageState::Received) == 6)?;
    Ok(())
}

#[test]
fn a_text_that_waited_for_its_friends_mailbox_is_sent_for_a_whole_retention_from_then() -> Result<()>
{
    let blueprint = blueprint(|p| (p.files, p.retention_secs) = (None, 300));
    let mut world = star(&blueprint, 1)?;
    world.kill(Party::Client(1));
    restart(&mut world, Party::Backend(0))?;
    world.send(0, 1, 10)?;
    world.run(250)?;
    world.kill(Party::Client(0));
    world.start(Party::Client(1))?;
    world.run(5)?;
    world.kill(Party::Client(1));
    world.start(Party::Client(0))?;
    world.run_until(10, |world| count(world, 0, 1, MessageState::Sent) == 1)?;
    world.run(290)?;
    assert_eq!(count(&mut world, 0, 1, MessageState::Sent), 1);
    Ok(())
}

#[test]
fn removing_a_friend_frees_their_pins() -> Result<()> {
    let blueprint = blueprint(without_files);
    let mut world = full_ring(&blueprint)?;
    leave(&mut world, [8])?;
    world.send(0, 8, 10)?;
    world.home(0).remove("1")?;
    world.run_until(RING as u64, |it| {
        newest(it, 0, "8").state == MessageState::Sent
    })?;
    assert_eq!(pinned(&mut world, 0), 5 * SHARE + 1);
    Ok(())
}

#[test]
fn a_text_for_an_invitation_that_is_not_answered_says_so() -> Result<()> {
    let blueprint = blueprint(without_files);
    let mut world = star(&blueprint, 0)?;
    let absent = world.add_client()?;
    world.kill(Party::Client(absent));
    world.befriend(absent, 0)?;
    world.send(0, absent, 10)?;
    world.send(absent, 0, 10)?;
    world.run(10)?;
    let unanswered = Some(QueueReason::InvitationUnanswered);
    assert_eq!(reason(&mut world, 0, absent), unanswered);
    assert_eq!(reason(&mut world, absent, 0), Some(QueueReason::Offline));
    Ok(())
}

#[test]
fn after_a_week_away_240_texts_from_four_friends_are_on_disk_within_20_rounds() -> Result<()> {
    let blueprint = blueprint(|parameters| parameters.round_ms = 60_000);
    let mut world = star(&blueprint, 4)?;
    world.kill(Party::Client(0));
    (1..=4).try_for_each(|friend| send_texts(&mut world, friend, 0, 60))?;
    let all_sent = |it: &mut World<'_>| (1..=4).all(|n| count(it, n, 0, MessageState::Sent) == 60);
    world.run_until(150, all_sent)?;
    (1..=4).for_each(|friend| world.kill(Party::Client(friend)));
    world.run_servers(7 * 24 * 60)?;

    world.start(Party::Client(0))?;
    let rounds = world.run_until(20, |world| world.latencies().len() == 240)?;
    println!("240 texts took {rounds} rounds");
    assert!(world.audit()?.is_perfect());

    // A week earns 2,016 reads, which take 63 rounds though the last of them find nothing.
    let is_catching_up = |it: &mut World<'_>| crate::session(it, 0).is_catching_up;
    let rest = world.run_until(70, |world| !is_catching_up(world))?;
    println!("up to date after {} rounds", rounds + rest);
    assert!((63..=68).contains(&(rounds + rest)), "{rounds} and {rest}");
    assert_eq!(crate::session(&mut world, 0).catch_up_reads, 0);
    Ok(())
}
