//! Claims, searches and quotas.

use pingpong_client_core::{
    directory::{
        Availability, DirectoryError, Entry, Failure, JobKind, JobState, MAX_SEARCH_NAMES, Outcome,
        Warning,
    },
    frames::DirectoryEvent,
};
use pingpong_directory::Policy;

use crate::world::{DAY, Fate, World, policy, to};

#[test]
fn a_name_is_found_in_any_spelling_until_it_is_released() {
    let world = World::settled();
    let (mut zoe, mut bob) = (world.owner(1, "Zoë"), world.user(2));
    let person = bob.person(" @ZOE\u{308} ");
    assert_eq!(person.name, "zoë");
    assert!(person.warnings.is_empty() && !person.is_provisional);

    zoe.release();
    assert_eq!(zoe.status().name, None);
    assert_eq!(bob.find("zoë"), Outcome::NotFound);
    let again = zoe.refused(|state, account| state.release(account));
    assert_eq!(again, DirectoryError::NoName);
}

#[test]
fn a_taken_name_or_its_look_alike_is_refused_and_the_earlier_name_stays() {
    let world = World::settled();
    let (_paypal, mut bob) = (world.owner(1, "paypal"), world.owner(2, "bob"));
    for name in ["PayPal", "paypa1"] {
        assert_eq!(bob.claim(name), JobState::Failed(Failure::Taken));
    }
    assert_eq!(bob.status().name.unwrap().name, "bob");
    assert_eq!(bob.find("paypa1"), Outcome::LookAlike("paypal".into()));

    assert_eq!(bob.claim("robert"), JobState::Done);
    assert_eq!(bob.find("bob"), Outcome::NotFound);
}

#[test]
fn a_brand_new_directory_gives_no_warning() {
    let world = World::brand_new();
    let _alice = world.owner(1, "alice");
    let person = world.user(2).person("alice");
    assert!(person.is_provisional && person.warnings.is_empty());
}

#[test]
fn a_new_owner_is_warned_of_and_is_asked_only_with_consent() {
    let world = World::settled();
    let (mut alice, mut bob) = (world.owner(1, "alice"), world.user(2));
    bob.person("alice");
    alice.release();
    let mut mallory = world.owner(3, "alice");
    for _ in 0..2 {
        assert_eq!(bob.person("alice").warnings, [Warning::NewOwner]);
    }
    let mut request = to("alice", "");
    assert_eq!(bob.ask(&request), JobState::Failed(Failure::NewOwner));
    assert!(mallory.inbox().is_empty() && bob.view().contacts().unwrap().is_empty());

    request.takes_new_owner = true;
    assert_eq!(bob.ask(&request), JobState::Done);
    assert_eq!(mallory.inbox().len(), 1);
    assert_eq!(bob.person("alice").warnings, []);
}

#[test]
fn consent_counts_only_for_the_new_owner_who_was_shown() {
    let world = World::settled();
    let (mut alice, mut bob) = (world.owner(1, "alice"), world.user(2));
    bob.person("alice");
    alice.release();
    let mut shown = world.owner(3, "alice");
    assert_eq!(bob.person("alice").warnings, [Warning::NewOwner]);
    shown.release();

    let (mut unseen, mut request) = (world.owner(4, "alice"), to("alice", ""));
    request.takes_new_owner = true;
    assert_eq!(bob.ask(&request), JobState::Failed(Failure::NewOwner));
    assert!(unseen.inbox().is_empty());
    assert_eq!(bob.ask(&request), JobState::Done);
}

#[test]
fn a_claim_past_its_quota_holds_up_neither_a_search_nor_the_present_name() {
    let world = World::settled();
    let (_alice, mut bob) = (world.owner(1, "alice"), world.owner(2, "bob"));
    while bob.claim("alice") != JobState::OverQuota {}
    let waiting = bob.state().jobs().unwrap().pop().unwrap().id;
    bob.person("bob");
    world.wait(DAY);
    assert_eq!(bob.finish(waiting), JobState::Failed(Failure::Taken));
}

#[test]
fn a_forgotten_search_leaves_no_name_in_the_home() {
    let world = World::settled();
    let (_source, mut bob) = (world.owner(1, "deep throat"), world.user(2));
    let job = bob.search(&["deep throat", "nobody at all"]);
    bob.finish(job);
    let has_name = |bob: &crate::world::User| {
        let rows = format!("{:?}", bob.records.rows.borrow().keys());
        let values = bob
            .records
            .rows
            .borrow()
            .values()
            .flatten()
            .copied()
            .collect();
        (rows + &String::from_utf8(values).unwrap()).contains("throat")
    };
    assert!(has_name(&bob));
    world.wait(7 * DAY);
    bob.turn();
    assert!(!has_name(&bob) && bob.state().jobs().unwrap().is_empty());
}

#[test]
fn a_long_search_holds_up_neither_a_short_one_nor_the_inbox() {
    let world = World::settled();
    let (mut alice, mut bob) = (world.owner(1, "alice"), world.owner(2, "bob"));
    let long = alice.search(&Vec::from_iter((0..80).map(|it| format!("name {it}"))));
    bob.ask(&to("alice", "hello"));
    alice.turns(16);
    assert_eq!(alice.status().requests, 1);
    alice.person("bob");
    assert_eq!(alice.job(long), JobState::Waiting);
    assert_eq!(alice.finish(long), JobState::Done);
    assert_eq!(alice.state().lookups(long, 78).unwrap()[1].name, "name 79");
}

#[test]
fn what_is_no_name_is_answered_at_once_and_too_many_names_are_refused() {
    let mut bob = World::settled().user(2);
    let job = bob.search(&["+44 20 7946 0000", "a\u{1b}[2J"]);
    assert_eq!(bob.job(job), JobState::Done);
    let lookups = bob.state().lookups(job, 0).unwrap();
    assert!(matches!(&lookups[1].outcome, Outcome::NotAName(why) if why.contains("U+001B")));

    let many = vec![Entry::from("a"); MAX_SEARCH_NAMES + 1];
    let refusal = bob.refused(|state, account| state.find(account, &many));
    assert_eq!(refusal, DirectoryError::LongSearch);
}

#[test]
fn a_search_past_the_quota_goes_on_the_next_day() {
    let world = World::settled();
    let (_alice, mut bob) = (world.owner(1, "alice"), world.user(2));
    world.set_quotas(Policy {
        lookups_per_day: 2,
        ..policy()
    });
    let job = bob.search(&["a", "b", "alice"]);
    assert_eq!(bob.finish(job), JobState::OverQuota);
    let kind = bob.state().job(job).unwrap().unwrap().kind;
    assert_eq!(kind, JobKind::Search { done: 2, total: 3 });
    assert_eq!(bob.stage().0, None);

    world.wait(DAY);
    assert_eq!(bob.finish(job), JobState::Done);
    let last = bob.state().lookups(job, 2).unwrap().remove(0);
    assert!(matches!(last.outcome, Outcome::Found(_)));
}

#[test]
fn jobs_wait_while_the_directory_is_away_and_fail_if_there_is_none() {
    let mut bob = World::settled().user(2);
    let job = bob.ok(|state, account| state.claim(account, "bob", None));
    bob.turn_with(Fate::RequestLost);
    assert_eq!(bob.status().availability, Availability::Unavailable);
    let (ticket, _) = bob.stage();
    assert_eq!(bob.stage().0, None, "only one is under way");
    bob.hear(DirectoryEvent::Full { ticket });
    assert_eq!(bob.status().availability, Availability::Full);
    let (ticket, _) = bob.stage();
    let reply = vec![9; 801];
    bob.hear(DirectoryEvent::Answered { ticket, reply });
    assert_eq!(bob.job(job), JobState::Waiting);

    bob.hear(DirectoryEvent::Offered(false));
    assert_eq!(bob.job(job), JobState::Failed(Failure::NoDirectory));
    let refusal = bob.refused(|state, account| state.claim(account, "bob", None));
    assert_eq!(refusal, DirectoryError::NoDirectory);
}

#[test]
fn an_idle_client_writes_only_for_the_daily_renewal() {
    let world = World::settled();
    let mut alice = world.owner(1, "alice");
    alice.turn();
    let before = alice.records.writes.get();
    alice.turns(20);
    assert_eq!(alice.records.writes.get(), before);
    world.wait(DAY);
    alice.turn();
    assert!(alice.records.writes.get() > before);
}
