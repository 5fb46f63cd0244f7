//! What the host can watch does not depend on a client's searches, or on its other letters.

use std::collections::BTreeSet;

use pingpong_client_core::directory::JobState;
use pingpong_directory::Policy;
use pingpong_directory_protocol::{Answer, Name, Reply, Request};

use crate::world::{CLUSTER, DAY, User, World, policy, to};

/// The turns after which the record of `alice` has changed.
fn watch_record(world: &World, alice: &mut User) -> Vec<usize> {
    let find = Request::find(&Name::new(CLUSTER, "alice").unwrap());
    let look = || -> Answer {
        // Several accounts, since the host's own quota may be small.
        let accounts = (9..16).map(|account| Reply::decode(&world.serve(account, find.as_bytes())));
        let mut answers = accounts.map(|reply| reply.unwrap().answer);
        answers.find(|it| *it != Answer::OverQuota).unwrap()
    };
    let mut last = look();
    let has_changed = |_: &usize| {
        alice.turn();
        std::mem::replace(&mut last, look()) != last
    };
    (0..12).filter(has_changed).collect()
}

/// When the record changes: daily, after it was taken away, and after a restart.
fn changes_of_record(lookups: usize) -> Vec<Vec<usize>> {
    let world = World::settled();
    let mut alice = world.owner(1, "alice");
    world.set_quotas(Policy {
        lookups_per_day: 20,
        ..policy()
    });
    if lookups > 0 {
        alice.search(&Vec::from_iter((0..lookups).map(|it| format!("name {it}"))));
    }
    let mut changes = vec![watch_record(&world, &mut alice)];
    world.directory.borrow_mut().remove([1; 16]).unwrap();
    changes.push(watch_record(&world, &mut alice));
    alice.turns(40);
    world.restart_from(&world.snapshot());
    changes.push(watch_record(&world, &mut alice));
    world.wait(DAY);
    changes.push(watch_record(&world, &mut alice));
    changes
}

#[test]
fn a_record_changes_at_the_same_turns_whatever_its_owner_looks_for() {
    let idle = changes_of_record(0);
    assert!(idle.iter().all(|turns| turns.len() == 1), "{idle:?}");
    assert_eq!(changes_of_record(15), idle);
    assert_eq!(changes_of_record(200), idle);
}

/// The turn in which the host gets its letter after a total loss, from a sender who wrote it first.
/// The host's name is back only after `late` turns.
fn arrival(sender: u8, others: u8, late: usize) -> usize {
    let world = World::settled();
    let (mut host, mut bob) = (world.owner(1, "host"), world.user(sender));
    let name = |number| format!("other {number}");
    let _others = Vec::from_iter((2..2 + others).map(|it| world.owner(it, &name(it))));
    assert_eq!(bob.ask(&to("host", "")), JobState::Done);
    (2..2 + others).for_each(|it| assert_eq!(bob.ask(&to(&name(it), "")), JobState::Done));

    world.lose_everything();
    let has_come = |turn: &usize| {
        world.wait(4);
        bob.turn();
        host.turns(if *turn >= late { 3 } else { 0 });
        host.status().requests == 1
    };
    (0..200).find(has_come).unwrap()
}

#[test]
fn a_letter_comes_back_at_the_same_turn_however_many_others_its_sender_has() {
    for late in [0, 40] {
        assert_eq!(arrival(20, 0, late), arrival(20, 6, late));
    }
    let turns = BTreeSet::from_iter((20..26).map(|sender| arrival(sender, 0, 0)));
    assert!(turns.len() > 1, "the first letter has no slot of its own");
}
