use anyhow::Result;
use pingpong_client_core::{
    Attachment, MAX_UNASKED_FILE_BYTES, MessageId, MessageState, QueueReason,
};
use pingpong_simulator::{Blueprint, Faults, Party, World};
use rand::{Rng, SeedableRng, rngs::ChaCha20Rng};

use crate::{
    SHARE, blueprint, count, leave, newest, pinned, reason, restart, send_texts, session, settle,
    star, without_files,
};

/// The bytes of a file in one cell of the file lane, and of the text lane.
const CHUNK: usize = 4053;
const SMALL_CHUNK: usize = 213;

/// Queues `size` bytes from client 1 for client 0.
fn send(world: &mut World<'_>, size: usize) -> Result<(MessageId, Vec<u8>)> {
    let mut bytes = vec![0; size];
    ChaCha20Rng::seed_from_u64(size as u64).fill_bytes(&mut bytes);
    Ok((world.home(1).send_bytes("0", "a.bin", &bytes)?, bytes))
}

/// Client 0's files.
fn arrived(world: &mut World<'_>) -> Vec<(MessageState, Attachment)> {
    let files = world.home(0).files().unwrap().into_iter();
    files.map(|(_, it)| (it.state, it.file.unwrap())).collect()
}

fn is_whole(world: &mut World<'_>) -> bool {
    matches!(arrived(world)[..], [(MessageState::Received, _)])
}

fn contents(world: &mut World<'_>) -> Result<Vec<Vec<u8>>> {
    let home = world.home(0);
    let mut contents = Vec::new();
    for (_, message) in home.files()? {
        contents.push(home.file_bytes(message.id)?);
    }
    Ok(contents)
}

fn state(world: &mut World<'_>, id: MessageId) -> MessageState {
    world.home(1).message(id).unwrap().unwrap().state
}

fn file_pins(world: &mut World<'_>) -> u32 {
    session(world, 1).file_ring.unwrap().pinned
}

/// Has the client give up its file lane, as from its next session.
fn disable_lane(world: &mut World<'_>, client: usize) -> Result<()> {
    world.home(client).disable_file_lane()?;
    restart(world, Party::Client(client))
}

/// A cluster with the file lane, and one without.
fn both_clusters() -> [Blueprint; 2] {
    [blueprint(|_| {}), blueprint(without_files)]
}

#[test]
fn files_of_any_size_arrive_whole_and_in_order_by_either_lane() -> Result<()> {
    for blueprint in both_clusters() {
        let mut world = star(&blueprint, 1)?;
        let sizes = [
            0,
            1,
            SMALL_CHUNK,
            CHUNK - 1,
            CHUNK,
            CHUNK + 1,
            32 << 10,
            40_000,
        ];
        let sent: Result<Vec<_>> = sizes
            .map(|size| send(&mut world, size))
            .into_iter()
            .collect();
        let (ids, sent): (Vec<_>, Vec<_>) = sent?.into_iter().unzip();
        settle(&mut world)?;
        assert_eq!(contents(&mut world)?, sent);
        for id in ids {
            assert_eq!(state(&mut world, id), MessageState::Delivered);
        }
    }
    Ok(())
}

#[test]
fn a_mebibyte_arrives_in_at_most_300_rounds() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 1)?;
    let (id, bytes) = send(&mut world, 1 << 20)?;
    let rounds = world.run_until(300, is_whole)?;
    println!("1 MiB took {rounds} rounds");
    assert_eq!(contents(&mut world)?, [bytes]);
    world.run_until(5, |world| state(world, id) == MessageState::Delivered)?;
    assert_eq!(file_pins(&mut world), 0);
    Ok(())
}

#[test]
fn a_file_of_750_kib_becomes_sent_for_an_absent_friend_and_arrives_with_its_sender_gone()
-> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 1)?;
    world.stop(0)?;
    let (id, bytes) = send(&mut world, 750 << 10)?;
    world.run_until(200, |world| state(world, id) == MessageState::Sent)?;
    world.kill(Party::Client(1));
    world.run(300)?;
    world.start(Party::Client(0))?;
    world.run_until(200, is_whole)?;
    assert_eq!(contents(&mut world)?, [bytes]);
    Ok(())
}

#[test]
fn a_file_for_an_absent_friend_survives_laps_of_files_to_another() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 1)?;
    let other = world.add_client()?;
    world.befriend(1, other)?;
    settle(&mut world)?;
    leave(&mut world, [0])?;
    let (_, bytes) = send(&mut world, 800 << 10)?;
    world.run(200)?;
    assert_eq!(file_pins(&mut world), 192);
    assert_eq!(reason(&mut world, 1, 0), Some(QueueReason::RingFull));

    // A quarter of the ring is left, so this takes three laps.
    let second = world
        .home(1)
        .send_bytes("2", "b.bin", &vec![2; 150 * CHUNK])?;
    world.run_until(3 * 256, |it| state(it, second) == MessageState::Delivered)?;
    world.kill(Party::Client(1));
    world.start(Party::Client(0))?;
    world.run(200)?;
    assert_eq!(arrived(&mut world)[0].1.transferred, 192 * CHUNK as u64);
    world.start(Party::Client(1))?;
    settle(&mut world)?;
    assert_eq!(contents(&mut world)?, [bytes]);
    Ok(())
}

#[test]
fn a_file_goes_on_from_where_it_was_whoever_is_killed() -> Result<()> {
    for (blueprint, chunk) in both_clusters().iter().zip([CHUNK, SMALL_CHUNK]) {
        let mut world = star(blueprint, 1)?;
        let before = world.real_operations();
        let (id, bytes) = send(&mut world, 330 * chunk)?;
        let mut progress = 0;
        let victims = [Party::Client(0), Party::Client(1), Party::Backend(0)];
        for victim in victims.into_iter().cycle().take(6) {
            world.run(45)?;
            let now = arrived(&mut world)[0].1.transferred;
            assert!(
                (progress + 1..bytes.len() as u64).contains(&now),
                "{progress} to {now}"
            );
            progress = now;
            restart(&mut world, victim)?;
        }
        settle(&mut world)?;
        assert_eq!(contents(&mut world)?, [bytes]);
        assert_eq!(state(&mut world, id), MessageState::Delivered);
        // A write and a read for each cell, and a fifth more for acknowledgements and losses.
        // Each of the clients' four crashes repeats 16 frames, and the cells that wait for that go twice.
        let operations = world.real_operations() - before;
        assert!(operations <= 2 * 330 * 6 / 5 + 4 * 2 * 16, "{operations}");
    }
    Ok(())
}

#[test]
fn files_and_texts_in_both_directions_arrive_whole_over_a_faulty_network() -> Result<()> {
    for (blueprint, size) in both_clusters().iter().zip([300_000, 16_000]) {
        let mut world = star(blueprint, 1)?;
        let faults = Faults {
            drop: 0.01,
            delay: 0.05,
            cut: 0.01,
            longest_delay: 6,
            ..Faults::default()
        };
        world.set_faults(faults, 0.3);
        let mut sent = Vec::new();
        let victims = [
            Party::Client(0),
            Party::Client(1),
            Party::Backend(0),
            Party::Entry(0),
        ];
        for (number, victim) in victims.into_iter().cycle().take(12).enumerate() {
            sent.push(send(&mut world, size / (1 + number))?.1);
            world.send(0, 1, 400 * number)?;
            world.send(1, 0, 4000 / (1 + number))?;
            world.run(31)?;
            restart(&mut world, victim)?;
        }
        world.set_faults(Faults::default(), 0.0);
        settle(&mut world)?;
        assert_eq!(contents(&mut world)?, sent);
        assert_eq!(world.latencies().len(), 24);
        assert_eq!(count(&mut world, 1, 0, MessageState::Delivered), 24);
        assert_eq!(pinned(&mut world, 1), 0);
    }
    Ok(())
}

#[test]
fn a_text_never_waits_behind_a_file_with_the_file_lane_or_without() -> Result<()> {
    for blueprint in both_clusters() {
        let mut world = star(&blueprint, 1)?;
        send(&mut world, 2 << 20)?;
        for (sent, pause) in [1, 30, 7, 100, 2, 41].into_iter().enumerate() {
            world.run(pause)?;
            world.send(1, 0, 100)?;
            world.run_until(5, |world| world.latencies().len() > sent)?;
        }
        assert_eq!(arrived(&mut world)[0].0, MessageState::Receiving);
    }
    Ok(())
}

#[test]
fn without_the_lane_a_file_for_an_absent_friend_leaves_half_of_their_share_to_texts() -> Result<()>
{
    let blueprint = blueprint(without_files);
    let mut world = star(&blueprint, 1)?;
    leave(&mut world, [0])?;
    let (_, bytes) = send(&mut world, 30_000)?;
    world.run(60)?;
    assert_eq!(pinned(&mut world, 1), 1 + SHARE / 2, "the offer and chunks");
    assert_eq!(reason(&mut world, 1, 0), Some(QueueReason::ShareFull));
    send_texts(&mut world, 1, 0, SHARE / 2 - 1)?;
    world.run_until(50, |it| {
        count(it, 1, 0, MessageState::Sent) == SHARE / 2 - 1
    })?;

    world.start(Party::Client(0))?;
    settle(&mut world)?;
    assert_eq!(contents(&mut world)?, [bytes]);
    Ok(())
}

#[test]
fn a_file_travels_as_texts_do_if_either_friend_lacks_the_lane_even_from_mid_transfer() -> Result<()>
{
    let blueprint = blueprint(|_| {});
    for (client, rounds_with_lane) in [(0, 0), (1, 0), (0, 20), (1, 20)] {
        let mut world = star(&blueprint, 1)?;
        let (id, bytes) = send(&mut world, rounds_with_lane * CHUNK + 20_000)?;
        world.send(1, 0, 3000)?;
        world.run(rounds_with_lane as u64)?;
        disable_lane(&mut world, client)?;
        settle(&mut world)?;
        assert_eq!(session(&mut world, client).file_ring, None);
        assert_eq!(contents(&mut world)?, [bytes]);
        assert_eq!(state(&mut world, id), MessageState::Delivered);
        assert_eq!(world.latencies().len(), 1);
    }
    Ok(())
}

#[test]
fn a_file_goes_on_when_the_cluster_turns_its_lane_off_and_later_on_again() -> Result<()> {
    let [with_lane, without] = both_clusters();
    let mut world = star(&with_lane, 1)?;
    let (id, bytes) = send(&mut world, 100 * CHUNK)?;
    world.run(30)?;
    world.rebuild(&without);
    world.run(20)?;
    let before = arrived(&mut world)[0].1.transferred;
    world.run(50)?;
    let cells = (arrived(&mut world)[0].1.transferred - before) / SMALL_CHUNK as u64;
    assert!((45..=50).contains(&cells), "{cells} cells in 50 rounds");

    world.rebuild(&with_lane);
    world.run_until(120, |world| state(world, id) == MessageState::Delivered)?;
    assert_eq!(contents(&mut world)?, [bytes]);
    Ok(())
}

#[test]
fn the_estimate_is_within_a_tenth_in_either_lane() -> Result<()> {
    let wide = blueprint(|p| (p.files, p.writes, p.reads) = (None, 4, 4));
    let [with_lane, narrow] = both_clusters();
    for (blueprint, size) in [(with_lane, 800_000), (narrow, 80_000), (wide, 160_000)] {
        let mut world = star(&blueprint, 1)?;
        send(&mut world, size)?;
        let message = newest(&mut world, 1, "0");
        let estimate = world.home(1).view().time_left(&message)?.unwrap().as_secs();
        let rounds = world.run_until(3000, is_whole)?;
        println!("estimated {estimate} rounds, took {rounds}");
        assert!(rounds.abs_diff(estimate) <= rounds / 10);
    }
    Ok(())
}

#[test]
fn either_side_can_cancel_a_file_and_then_the_rest_is_not_sent() -> Result<()> {
    for blueprint in both_clusters() {
        let mut world = star(&blueprint, 1)?;
        for (canceller, name) in [(0, "1"), (1, "0")] {
            let before = world.real_operations();
            let (id, _) = send(&mut world, 1_000_000)?;
            world.run(30)?;
            let theirs = newest(&mut world, canceller, name).id;
            world.home(canceller).cancel_file(theirs)?;
            world.run_until(10, |world| {
                assert_ne!(state(world, id), MessageState::Delivered);
                state(world, id) == MessageState::Cancelled
            })?;
            settle(&mut world)?;
            assert_eq!(newest(&mut world, 0, "1").state, MessageState::Cancelled);
            assert!(world.real_operations() - before < 2 * 50);
            assert_eq!(pinned(&mut world, 1), 0);
        }
        let (id, _) = send(&mut world, 5000)?;
        world.run_until(40, |world| state(world, id) == MessageState::Delivered)?;
    }
    Ok(())
}

#[test]
fn cancelling_a_file_that_waits_for_an_absent_friend_frees_its_pins_for_the_next() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let mut world = star(&blueprint, 1)?;
    leave(&mut world, [0])?;
    let ((first, _), (second, bytes)) = (send(&mut world, 600_000)?, send(&mut world, 400_000)?);
    world.run(200)?;
    let states = [first, second].map(|id| state(&mut world, id));
    assert_eq!(states, [MessageState::Sent, MessageState::Queued]);

    world.home(1).cancel_file(first)?;
    world.run_until(70, |world| state(world, second) == MessageState::Sent)?;
    assert_eq!(file_pins(&mut world) as usize, bytes.len().div_ceil(CHUNK));
    world.kill(Party::Client(1));
    world.start(Party::Client(0))?;
    world.run(260)?;
    let states = arrived(&mut world).into_iter().map(|(state, _)| state);
    assert_eq!(
        Vec::from_iter(states),
        [MessageState::Cancelled, MessageState::Received]
    );
    Ok(())
}

#[test]
fn an_observer_counts_the_same_frames_whether_or_not_a_file_is_sent() -> Result<()> {
    let blueprint = blueprint(|_| {});
    let observe = |size: Option<usize>| {
        let mut world = star(&blueprint, 1)?;
        size.map(|size| send(&mut world, size)).transpose()?;
        world.run(40)?;
        assert_eq!(is_whole(&mut world), size.is_some());
        anyhow::Ok(world.observed_frames().clone())
    };
    assert_eq!(observe(Some(100_000))?, observe(None)?);
    Ok(())
}

/// Uses up what client 0 takes unasked from client 1 today, with four files that are cancelled.
fn use_up_the_day(world: &mut World<'_>) -> Result<()> {
    for _ in 0..4 {
        let id = (world.home(1)).send_bytes("0", "large", &vec![0; MAX_UNASKED_FILE_BYTES])?;
        world.run(8)?;
        assert_eq!(newest(world, 0, "1").state, MessageState::Receiving);
        world.home(1).cancel_file(id)?;
        settle(world)?;
    }
    Ok(())
}

#[test]
fn a_file_past_the_days_limit_stays_queued_until_it_is_accepted_and_then_arrives() -> Result<()> {
    for blueprint in both_clusters() {
        let mut world = star(&blueprint, 1)?;
        use_up_the_day(&mut world)?;
        // A small one is whole in the very round of its offer, or before it.
        for (size, is_away) in [(1, false), (1, true), (5000, true), (40_000, false)] {
            leave(&mut world, is_away.then_some(0))?;
            let (id, bytes) = send(&mut world, size)?;
            if is_away {
                world.run_until(60, |world| state(world, id) == MessageState::Sent)?;
                world.start(Party::Client(0))?;
            }
            world.run_until(60, |world| {
                assert_ne!(state(world, id), MessageState::Delivered);
                reason(world, 1, 0) == Some(QueueReason::NotAccepted)
            })?;
            restart(&mut world, Party::Client(0))?;
            restart(&mut world, Party::Client(1))?;
            settle(&mut world)?;
            assert_eq!(reason(&mut world, 1, 0), Some(QueueReason::NotAccepted));
            assert_eq!(pinned(&mut world, 1), 0);
            let theirs = newest(&mut world, 0, "1");
            assert_eq!(theirs.state, MessageState::Offered);

            world.home(0).accept_file(theirs.id)?;
            settle(&mut world)?;
            assert_eq!(state(&mut world, id), MessageState::Delivered);
            assert!(world.home(0).file_bytes(theirs.id)? == bytes);
        }
    }
    Ok(())
}

#[test]
fn a_large_file_waits_without_holding_up_the_next_and_either_side_can_cancel_it() -> Result<()> {
    let blueprint = blueprint(|_| {});
    for canceller in [0, 1] {
        let mut world = star(&blueprint, 1)?;
        leave(&mut world, [0])?;
        let (large, _) = send(&mut world, MAX_UNASKED_FILE_BYTES + 1)?;
        let (small, _) = send(&mut world, 10 * CHUNK)?;
        world.run_until(30, |world| state(world, small) == MessageState::Sent)?;
        assert_eq!(file_pins(&mut world), 10);
        world.start(Party::Client(0))?;
        settle(&mut world)?;
        let states = |world: &mut World<'_>| [arrived(world)[0].0, state(world, large)];
        assert_eq!(
            states(&mut world),
            [MessageState::Offered, MessageState::Queued]
        );
        assert_eq!(state(&mut world, small), MessageState::Delivered);

        // The sender's cancellation crosses the acceptance.
        let id = world.home(0).files()?[0].1.id;
        world.home(0).accept_file(id)?;
        world.home(canceller).cancel_file([id, large][canceller])?;
        settle(&mut world)?;
        assert_eq!(states(&mut world), [MessageState::Cancelled; 2]);
        assert_eq!((arrived(&mut world).len(), file_pins(&mut world)), (2, 0));
    }
    Ok(())
}

#[test]
fn an_observer_counts_the_same_frames_whether_a_file_waits_is_accepted_or_is_not_sent() -> Result<()>
{
    let blueprint = blueprint(|_| {});
    let observe = |is_sent: bool, is_accepted: bool| {
        let mut world = star(&blueprint, 1)?;
        if is_sent {
            send(&mut world, MAX_UNASKED_FILE_BYTES + 1)?;
        }
        world.run(20)?;
        if is_accepted {
            let id = newest(&mut world, 0, "1").id;
            world.home(0).accept_file(id)?;
        }
        world.run(20)?;
        let has_begun = arrived(&mut world).iter().any(|(_, it)| it.transferred > 0);
        assert_eq!(has_begun, is_accepted);
        anyhow::Ok(world.observed_frames().clone())
    };
    let idle = observe(false, false)?;
    assert_eq!(observe(true, false)?, idle);
    assert_eq!(observe(true, true)?, idle);
    Ok(())
}
