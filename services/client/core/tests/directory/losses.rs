//! Lost replies, killed clients, and a directory that loses some or all of its state.

use pingpong_client_core::directory::{
    Entry, Failure, JobState, NameState, News, Outcome, Warning,
};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

use crate::world::{DAY, Fate, World, to};

#[test]
fn every_command_has_its_effect_once_whatever_is_lost() {
    for seed in 0..12 {
        let (world, mut rng) = (World::settled(), ChaCha8Rng::seed_from_u64(seed));
        let (mut alice, mut bob) = (world.owner(1, "alice"), world.user(2));
        let jobs = bob.ok(|state, account| {
            Ok([
                state.claim(account, "first", None)?,
                state.release(account)?,
                state.claim(account, "second", None)?,
                state.claim(account, "bob", None)?,
                state.request(account, &to("alice", "hello"))?,
                state.find(account, &[Entry::from("alice")])?,
                state.claim(account, "alice", None)?,
            ])
        });
        let fates = [
            Fate::Answered,
            Fate::RequestLost,
            Fate::ReplyLost,
            Fate::Killed,
        ];
        for _ in 0..100 {
            bob.turn_with(fates[rng.random_range(0..4)]);
            alice.turn_with(fates[rng.random_range(0..4)]);
        }
        for job in &jobs[..6] {
            assert_eq!(bob.job(*job), JobState::Done, "seed {seed}");
        }
        assert_eq!(bob.job(jobs[6]), JobState::Failed(Failure::Taken));
        assert_eq!(
            ["first", "second"].map(|it| alice.find(it)),
            [const { Outcome::NotFound }; 2]
        );
        assert_eq!(alice.inbox().remove(0).sender.unwrap().name, "bob");
        assert_eq!(alice.news, [News::Request(1)]);
    }
}

#[test]
fn after_a_total_loss_the_owner_wins_the_name_back_and_the_squatter_gets_no_letter() {
    let world = World::settled();
    let (mut alice, mut bob) = (world.owner(1, "alice"), world.owner(2, "bob"));
    let mut carol = world.user(4);
    bob.ask(&to("alice", "before the loss"));

    world.lose_everything();
    let mut mallory = world.owner(3, "alice");
    assert_eq!(bob.person("alice").warnings, [Warning::NewOwner]);
    for _ in 0..2 {
        assert_eq!(carol.person("alice").warnings, [Warning::ClaimedAfterLoss]);
    }
    bob.turns(20);
    assert!(mallory.inbox().is_empty());

    alice.turns(2);
    assert_eq!(alice.news, [News::Restarted]);
    assert_eq!(alice.status().name.unwrap().state, NameState::Held);
    let person = bob.person("alice");
    assert!(person.warnings.is_empty() && !person.is_provisional);
    world.wait(600);
    bob.turns(10);
    assert_eq!(alice.notes(), ["before the loss"]);

    mallory.turns(10);
    assert_eq!(mallory.news, [News::NameLost("alice".into())]);
    assert_eq!(mallory.status().name.unwrap().state, NameState::Lost);
    mallory.release();
    assert_eq!(bob.person("alice").warnings, []);
}

#[test]
fn an_owner_who_is_known_from_before_a_loss_is_not_warned_of() {
    let world = World::brand_new();
    let (mut alice, mut bob) = (world.owner(1, "alice"), world.user(2));
    bob.person("alice");
    world.lose_everything();
    alice.turns(2);
    let person = bob.person("alice");
    assert!(person.is_provisional && person.warnings.is_empty());
}

#[test]
fn the_daily_renewal_makes_a_first_claim_firm() {
    let world = World::brand_new();
    let mut alice = world.owner(1, "alice");
    assert!(alice.status().name.unwrap().is_provisional);
    world.wait(30 * DAY);
    alice.turn();
    world.lose_everything();
    alice.turns(2);
    assert!(!world.user(2).person("alice").is_provisional);
}

#[test]
fn an_owner_who_comes_back_too_late_is_told() {
    let world = World::settled();
    let mut alice = world.owner(1, "alice");
    world.lose_everything();
    let _mallory = world.owner(3, "alice");
    world.wait(30 * DAY);
    alice.turns(3);
    assert_eq!(
        alice.news,
        [News::Restarted, News::NameLost("alice".into())]
    );
}

#[test]
fn a_name_that_went_with_an_idle_account_is_claimed_again() {
    let world = World::settled();
    let mut alice = world.owner(1, "alice");
    world.directory.borrow_mut().remove([1; 16]).unwrap();
    alice.turns(9);
    world.user(2).ask(&to("alice", "back"));
    assert_eq!(alice.notes(), ["back"]);
}

#[test]
fn a_letter_that_is_left_and_collected_again_shows_once() {
    let world = World::settled();
    let mut alice = world.owner(1, "alice");
    let mut senders = [2, 3, 4].map(|it| world.owner(it, &format!("sender {it}")));
    for (sender, note) in senders.iter_mut().zip(["accepted", "ignored", "waiting"]) {
        sender.ask(&to("alice", note));
    }
    alice.inbox();
    alice.ok(|state, account| state.accept(account, 1, "friend"));
    alice.ok(|state, _| state.ignore(2));

    for is_total in [false, true] {
        match is_total {
            true => world.lose_everything(),
            false => world.restart_from(&world.snapshot()),
        }
        alice.turns(2);
        senders.iter_mut().for_each(|sender| sender.turns(22));
        assert_eq!(alice.notes(), ["waiting"]);
    }
    let is_request = |news: &&News| matches!(news, News::Request(_));
    assert_eq!(alice.news.iter().filter(is_request).count(), 3);
}

#[test]
fn what_a_copy_that_had_fallen_behind_brings_back_is_undone_again() {
    let world = World::settled();
    let (_alice, mut carol) = (world.owner(1, "alice"), world.owner(3, "carol"));
    let mut bob = world.owner(2, "bob");
    bob.ask(&to("alice", "in the first slot"));
    let behind = world.snapshot();

    bob.ok(|_, account| account.remove("alice"));
    bob.release();
    bob.ask(&to("carol", "in the same slot"));
    world.restart_from(&behind);
    bob.turns(22);
    assert_eq!(carol.notes(), ["in the same slot"]);
    assert_eq!(carol.find("bob"), Outcome::NotFound);
}

#[test]
fn an_older_record_is_warned_of() {
    let world = World::settled();
    let (mut alice, mut bob) = (world.owner(1, "alice"), world.user(2));
    let behind = world.snapshot();
    alice.claim("alice");
    bob.person("alice");
    world.restart_from(&behind);
    assert_eq!(bob.person("alice").warnings, [Warning::OlderRecord]);
    alice.turns(2);
    assert_eq!(bob.person("alice").warnings, []);
}

#[test]
fn a_restored_backup_takes_the_name_to_its_new_account() {
    let world = World::settled();
    let mut alice = world.owner(1, "alice");
    let backup = alice.records.rows.borrow().clone();
    alice.claim("alice");

    let mut restored = world.user(5);
    restored.records.rows.replace(backup);
    world.wait(DAY);
    restored.turns(3);
    world
        .directory
        .borrow_mut()
        .remove([alice.account; 16])
        .unwrap();
    assert_eq!(world.user(2).ask(&to("alice", "hello")), JobState::Done);
    assert_eq!(restored.notes(), ["hello"]);
}
