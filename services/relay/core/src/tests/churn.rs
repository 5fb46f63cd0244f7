//! Members, guards and the relay come, go and crash.

use std::{collections::HashSet, time::Duration};

use rand::RngExt;

use super::simulator::{Id, Simulator, Way, unlock};
use crate::{
    Fault, MAX_POST_BYTES, Timing,
    frames::{ToMember, ToRelay, decode},
};

/// The longest time for which the first member has had no round.
fn longest_gap(world: &Simulator) -> Duration {
    let frames = (world.wire.iter()).filter(|it| (it.1, it.2) == (Id::Member(0), Way::Down));
    let rounds = frames.filter(|it| matches!(decode(&it.3), Ok(ToMember::Round(_))));
    let times = Vec::from_iter(rounds.map(|it| it.0));
    times.windows(2).map(|it| it[1] - it[0]).max().unwrap()
}

#[test]
fn twenty_members_speak_at_once_and_each_gets_its_own_bytes_and_every_post() {
    let mut world = Simulator::settled(1, 20, 1);
    let sent = Vec::from_iter((0..20).map(|member| world.speak(member, 1 + member * 5000)));
    let text = |member: usize| format!("{member}").repeat(MAX_POST_BYTES / 2);
    for member in 0..20 {
        world.members[member].post(&text(member));
    }
    (sent.iter().enumerate()).for_each(|(member, sent)| world.expect_echo(member, sent));
    world.run_for(1000);
    let room = &world.members[0].room;
    assert!(room.len() == 20 && (0..20).all(|member| room.contains(&text(member))));
    assert!((world.members.iter()).all(|it| it.room == *room && it.posted == [Ok(())]));
}

#[test]
fn a_departure_costs_one_round_trip_to_the_guards_and_an_arrival_or_a_new_deal_costs_none() {
    let timing = Timing {
        epoch: Duration::from_secs(4),
        ..Timing::default()
    };
    let mut world = Simulator::new(2, 4, 3, timing);
    (0..3).for_each(|member| world.connect(Id::Member(member)));
    world.settle(3);
    let sent = world.speak(0, 100);
    world.expect_echo(0, &sent);

    world.wire.clear();
    world.connect(Id::Member(3));
    world.run_until(|world| world.relay.status().epochs == 4);
    world.settle(4);
    assert!(longest_gap(&world) < Duration::from_millis(80));

    world.disconnect(Id::Member(2));
    world.settle(3);
    assert!((200..280).contains(&longest_gap(&world).as_millis()));
    assert!(!world.members[0].is_cut && world.sessions == 1);
}

#[test]
fn an_idle_crowd_has_five_rounds_a_second_with_every_slot_closed() {
    let mut world = Simulator::settled(3, 3, 1);
    let sent = world.speak(0, 100);
    world.expect_echo(0, &sent);
    world.run_for(32_000);
    world.wire.clear();
    world.run_for(10_000);
    let rounds = world.answers();
    assert!((49..=51).contains(&rounds.len()));
    assert!(
        rounds
            .iter()
            .flatten()
            .all(|(_, answer)| answer.body.len() == 6)
    );
}

#[test]
fn a_member_or_a_guard_that_freezes_is_dropped_and_nobody_else_is() {
    for frozen in [Id::Member(2), Id::Guard(1)] {
        let mut world = Simulator::settled(4, 3, 2);
        world.upward = Box::new(move |id, _| id != frozen);
        let sent = world.speak(0, 100_000);
        world.run_until(|world| !world.dropped.is_empty());
        world.upward = Box::new(|_, _| true);
        world.run_for(3000);
        world.connect(frozen);
        world.expect_echo(0, &sent);
        assert_eq!(world.dropped, [(frozen.name(), None)]);
        assert!(world.expelled.is_empty());
    }
}

/// Makes the third member's next frames take this long each, one after the other.
fn slow_down(world: &mut Simulator, frames: usize, milliseconds: u64) {
    let way = (Id::Member(2), Way::Up);
    for _ in 0..frames {
        world.run_until(|world| !world.dropped.is_empty() || !world.links[&way].is_empty());
        if !world.dropped.is_empty() {
            return;
        }
        let arrival = world.now + Duration::from_millis(milliseconds);
        world.links.get_mut(&way).unwrap()[0].0 = arrival;
        // A link delivers in order, so this holds back those that are queued behind it too.
        world.run_for(milliseconds - 1);
        if let Some(next) = world.links.get_mut(&way).and_then(|it| it.get_mut(1)) {
            next.0 = arrival + Duration::from_millis(1);
        }
        world.run_for(1);
    }
}

#[test]
fn a_member_that_answers_just_before_each_timeout_is_dropped() {
    let mut world = Simulator::settled(7, 3, 1);
    slow_down(&mut world, 8, 4900);
    assert_eq!(world.dropped, [(Id::Member(2).name(), None)]);
    assert!(world.now > Duration::from_secs(20));
}

#[test]
fn a_member_that_leaves_just_before_each_timeout_is_dropped() {
    let mut world = Simulator::settled(8, 3, 1);
    for _ in 0..10 {
        world.upward = Box::new(|id, _| id != Id::Member(2));
        world.run_for(4700);
        if !world.dropped.is_empty() {
            break;
        }
        world.upward = Box::new(|_, _| true);
        world.connect(Id::Member(2));
        world.settle(3);
    }
    assert_eq!(world.dropped, [(Id::Member(2).name(), None)]);
    assert!(world.now > Duration::from_secs(20));
}

#[test]
fn a_member_that_is_always_slow_and_sometimes_stalls_is_kept() {
    let mut world = Simulator::settled(9, 3, 1);
    for _ in 0..8 {
        slow_down(&mut world, 40, 900);
        slow_down(&mut world, 1, 4500);
    }
    assert_eq!(world.dropped, []);
}

#[test]
fn a_stream_arrives_whole_while_other_members_and_the_guards_crash_at_random() {
    for seed in 0..6 {
        let mut world = Simulator::settled(seed, 5, 2);
        let sent = world.speak(0, 1_500_000);
        for _ in 0..12 {
            let pause = world.rng.random_range(1..1500);
            world.run_for(pause);
            match world.rng.random_range(2..9) {
                member @ 2..5 => world.restart_member(member, 2),
                member @ 5..8 => world.disconnect(Id::Member(member - 3)),
                _ => world.connect(Id::Guard(pause as usize % 2)),
            }
        }
        world.expect_echo(0, &sent);
        assert!(
            world.expelled.is_empty() && world.dropped.is_empty(),
            "seed {seed}"
        );
        assert!(
            world.members.iter().all(|it| it.faults.is_empty()),
            "seed {seed}"
        );
        assert_eq!(world.guard_faults, []);
    }
}

#[test]
fn no_pad_is_used_twice_whoever_crashes() {
    let mut world = Simulator::settled(5, 4, 1);
    for turn in 0..12 {
        world.speak(0, 3000);
        world.run_for(700);
        match turn % 3 {
            0 => world.restart_member(turn % 4, 2),
            1 => world.connect(Id::Guard(0)),
            _ => world.restart_relay(),
        }
        world.settle(4);
    }
    // With one guard, what is under a silent member's lock is the bare pad.
    let mut seen = HashSet::new();
    for (_, body) in world.answers().iter().flat_map(unlock).flatten() {
        assert!(
            body.chunks_exact(8)
                .all(|block| seen.insert(block.to_vec()))
        );
    }
    assert!(seen.len() > 50_000);
    seen.clear();
    for (.., frame) in world.wire.iter().filter(|it| it.2 == Way::Up) {
        if let Ok(ToRelay::Chunk(chunk)) = decode(frame) {
            assert!(seen.insert(chunk.body.bytes[..16].into()));
        }
    }
    assert!(seen.len() > 400);
}

#[test]
fn replaying_a_whole_connection_gets_no_pad_out_of_a_member_or_a_guard_again() {
    let mut world = Simulator::settled(6, 3, 1);
    let recording = |id| {
        let frames = world
            .wire
            .iter()
            .filter(|it| (it.1, it.2) == (id, Way::Down));
        Vec::from_iter(frames.map(|it| it.3.clone()))
    };
    let [to_member, to_guard] = [Id::Member(0), Id::Guard(0)].map(recording);

    let is_start = |frame: &&Vec<u8>| matches!(decode(frame), Ok(ToMember::Start(_)));
    let start = to_member.iter().find(is_start).unwrap();
    assert_eq!(world.members[1].take(start), Err(Fault::OutOfTurn));

    world.connect(Id::Member(1));
    world.restart_member(0, 2);
    for member in 0..2 {
        let replay = (to_member.iter()).try_for_each(|it| world.members[member].take(it).map(drop));
        assert_eq!(replay, Err(Fault::OutOfTurn));
        assert!(world.members[member].crowd.is_none());
    }
    world.connect(Id::Guard(0));
    let replay = (to_guard.iter()).try_for_each(|it| world.guards[0].receive(it).map(drop));
    assert_eq!(replay, Err(Fault::Unproved("a crowd")));
    assert_eq!(world.guards[0].work().1, 0);
}

#[test]
fn a_member_with_no_crowd_queues_64_posts_and_refuses_the_next() {
    let mut world = Simulator::new(1, 2, 1, Default::default());
    (0..64).for_each(|_| world.members[0].post("hello"));
    let refused = world.members[0].core.post("hello".into(), world.now);
    assert_eq!(refused, Err(crate::PostError::Busy));
}
