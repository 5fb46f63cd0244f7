//! What arrives, and how soon, from an honest server.

use std::time::Duration;

use anyhow::Result;
use pingpong_client_core::{
    MessageState::{Delivered, Queued, Sent},
    QueueReason,
};
use pingpong_pir_core::frames::Request;
use pingpong_simulator::PirWorld;

use super::{BROADCAST, LATTICE, deliver_all, friends, parameters, run_until, states};

#[test]
fn texts_files_and_group_posts_arrive_by_either_way_of_retrieval() -> Result<()> {
    for (way, most_rounds) in [(BROADCAST, 3), (LATTICE, 4)] {
        let world = &mut friends(parameters(way), 2, 1)?;
        world.send(1, 0, 100)?;
        assert!(deliver_all(world, 10)? <= most_rounds);

        world.send(0, 1, 1500)?;
        world.send_file(2, 0, 3000)?;
        world.home(0).create_group("desk", &["1", "2"])?;
        world.home(0).send("desk", "to all")?;
        deliver_all(world, 80)?;
        for member in [1, 2] {
            let has_post = |world: &mut PirWorld| {
                let posts = world.home(member).history("desk@0").unwrap_or_default();
                Ok(posts.iter().any(|post| post.text == "to all"))
            };
            run_until(world, 40, has_post)?;
        }
        run_until(world, 20, |world| Ok(states(world, 0, 1)? == [Delivered]))?;
    }
    Ok(())
}

#[test]
fn a_file_takes_a_round_for_each_cell_and_a_third_more_by_lattice_queries() -> Result<()> {
    for (way, most_rounds) in [(BROADCAST, 100), (LATTICE, 133)] {
        let world = &mut friends(parameters(way), 1, 2)?;
        world.send_file(0, 1, 20_000)?;
        let rounds = deliver_all(world, 400)?;
        println!("20,000 bytes took {rounds} rounds");
        assert!(rounds <= most_rounds, "{rounds}");
    }
    Ok(())
}

#[test]
fn what_is_sent_outlasts_laps_and_crashes_of_its_sender_and_then_waits_with_it_gone() -> Result<()>
{
    for way in [BROADCAST, LATTICE] {
        let world = &mut friends(parameters(way), 1, 3)?;
        world.kill(1);
        (0..8).try_for_each(|_| world.send(0, 1, 100))?;
        run_until(world, 60, |world| Ok(states(world, 0, 1)? == [Sent; 8]))?;
        // The second run has the cells only from the server's copy of its ring.
        for _ in 0..2 {
            world.run(70)?;
            assert_eq!(states(world, 0, 1)?, [Sent; 8]);
            world.kill(0);
            world.start(0)?;
        }
        world.kill(0);
        world.restart_server(world.disk().clone());
        world.sleep(Duration::from_secs(29 * 86_400));

        world.start(1)?;
        assert!(
            deliver_all(world, 20)? <= 4,
            "a block holds many of one friend's cells"
        );
    }
    Ok(())
}

#[test]
fn a_friend_who_is_away_has_a_fixed_share_and_the_rest_follows_when_they_return() -> Result<()> {
    let world = &mut friends(parameters(BROADCAST), 2, 4)?;
    world.kill(1);
    (0..12).try_for_each(|_| world.send(0, 1, 100))?;
    world.run(100)?;
    assert_eq!(
        states(world, 0, 1)?,
        [&[Sent; 8][..], &[Queued; 4]].concat()
    );
    let last = world.home(0).history("1")?.pop().unwrap();
    assert_eq!(
        world.home(0).queue_reason(&last)?,
        Some(QueueReason::ShareFull)
    );

    world.send(0, 2, 100)?;
    run_until(world, 10, |world| Ok(states(world, 0, 2)? == [Delivered]))?;
    world.start(1)?;
    deliver_all(world, 40).map(drop)
}

#[test]
fn a_cluster_that_grows_crosses_over_in_mid_conversation_with_nothing_lost() -> Result<()> {
    let world = &mut friends(parameters(Some(3)), 2, 5)?;
    world.kill(2);
    world.send(0, 2, 100)?;
    world.take_seen();
    for round in 0..16 {
        world.send(round % 2, 1 - round % 2, 100)?;
        if round == 8 {
            world.add_client()?;
        }
        world.run(1)?;
    }
    let of_first = world
        .take_seen()
        .into_iter()
        .filter(|seen| seen.client == 0);
    let mut has_queries = Vec::from_iter(of_first.map(|seen| {
        let request = seen.frame.expect("nobody hangs up");
        !Request::decode(&parameters(Some(3)), &request)
            .unwrap()
            .queries
            .is_empty()
    }));
    has_queries.dedup();
    assert_eq!(has_queries, [false, true]);

    run_until(world, 30, |world| Ok(world.audit()?.delivered == 16))?;
    world.kill(0);
    world.start(2)?;
    deliver_all(world, 10).map(drop)
}

#[test]
fn a_batch_of_reads_fetches_from_several_friends_in_one_round() -> Result<()> {
    let rounds_with = |reads| {
        let mut parameters = parameters(Some(6));
        parameters.common.reads = reads;
        let world = &mut friends(parameters, 5, 6)?;
        world.kill(0);
        (1..=5).try_for_each(|friend| world.send(friend, 0, 100))?;
        world.run(6)?;
        (1..=5).for_each(|friend| world.kill(friend));
        let seventh = world.add_client()?;
        world.run(2)?;
        world.kill(seventh);
        world.start(0)?;
        deliver_all(world, 20)
    };
    assert_eq!([rounds_with(1)?, rounds_with(5)?], [6, 2]);
    Ok(())
}

#[test]
fn a_ring_goes_after_the_retention_and_its_owner_sends_again_on_returning() -> Result<()> {
    let world = &mut friends(parameters(BROADCAST), 1, 7)?;
    world.kill(1);
    world.send(0, 1, 100)?;
    run_until(world, 10, |world| Ok(states(world, 0, 1)? == [Sent]))?;
    world.kill(0);
    world.sleep(Duration::from_secs(31 * 86_400));
    world.run(1)?;
    assert!(world.disk().rows.is_empty() && world.disk().accounts.is_empty());

    [1, 0]
        .into_iter()
        .try_for_each(|client| world.start(client))?;
    deliver_all(world, 40).map(drop)
}
