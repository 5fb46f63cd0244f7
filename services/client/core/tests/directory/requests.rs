//! Requests to be friends, honest or not.

use pingpong_client_core::{
    ContactError, Error, Standing,
    directory::{DirectoryError, Failure, JobState, NewRequest, News, SentState, Warning},
};
use pingpong_directory::Policy;
use pingpong_directory_protocol::{
    Answer, Identity, Letter, Name, Record, Reply, Request, SealedLetter, Slot,
};
use rand::{SeedableRng, rngs::ChaCha8Rng};

use crate::world::{CLUSTER, DAY, User, World, policy, to};

fn sent(user: &User) -> Vec<SentState> {
    let sent = user.state().sent_requests(&user.view()).unwrap();
    sent.into_iter().map(|it| it.state).collect()
}

fn name(typed: &str) -> Name {
    Name::new(CLUSTER, typed).unwrap()
}

/// A client of the test's own, which writes what it likes.
struct Forger {
    world: World,
    to: Record,
    rng: ChaCha8Rng,
}

impl Forger {
    fn new(world: &World, to: &str) -> Self {
        world.set_quotas(Policy {
            letters_per_day: 1000,
            ..policy()
        });
        let reply = world.serve(9, Request::find(&name(to)).as_bytes());
        let Answer::Found { record, .. } = Reply::decode(&reply).unwrap().answer else {
            panic!("nobody is {to}");
        };
        Self {
            world: world.clone(),
            to: record.open(&name(to)).unwrap(),
            rng: ChaCha8Rng::seed_from_u64(9),
        }
    }

    fn leave(&mut self, sender: u8, from: Option<&str>, invitation: Vec<u8>) {
        let letter = Letter {
            from: from.map(name),
            note: "forged".into(),
            invitation,
        };
        let sender = Identity::from_seed([sender; 32]);
        let sealed = letter.seal(&sender, &self.to, &mut self.rng).unwrap();
        self.leave_sealed(&sealed);
    }

    fn leave_sealed(&self, sealed: &SealedLetter) {
        let slot = Slot::all()[0];
        self.world.serve(9, Request::withdraw(slot).as_bytes());
        let reply = (self.world).serve(9, Request::leave(slot, &self.to, sealed).as_bytes());
        assert_eq!(Reply::decode(&reply).unwrap().answer, Answer::Left);
    }
}

fn invitation_of(user: &mut User) -> Vec<u8> {
    let link = user.ok(|_, account| account.invite("anybody"));
    let code = link.rsplit('/').next().unwrap().as_bytes();
    data_encoding::BASE32_DNSSEC.decode(code).unwrap()[..111].into()
}

#[test]
fn a_request_shows_its_confirmed_sender_and_holds_their_invitation() {
    let world = World::settled();
    let (mut alice, mut bob) = (world.owner(1, "alice"), world.owner(2, "Bob"));
    let request = NewRequest {
        local: Some("Ali".into()),
        ..to("ALICE", "\u{feff} We met\r\nin Oslo ")
    };
    assert_eq!(bob.ask(&request), JobState::Done);
    assert_eq!(sent(&bob), [SentState::Waiting]);

    let request = alice.inbox().remove(0);
    assert_eq!(request.sender.unwrap().name, "bob");
    assert_eq!(request.note, "We met in Oslo");
    assert_eq!(alice.news, [News::Request(request.id)]);
    alice.ok(|state, account| state.accept(account, request.id, "Bobby"));
    assert_eq!(
        alice.view().contact("bobby").unwrap().standing,
        Standing::Accepted
    );
    assert!(alice.inbox().is_empty());

    let link = bob
        .view()
        .invitation(&pingpong_protocol::Parameters::new(CLUSTER), "Ali");
    let link = link.unwrap().unwrap();
    let again = alice
        .run(|_, account| account.accept("other", &link))
        .unwrap_err();
    assert_eq!(again.to_string(), "the invitation is already used");
}

#[test]
fn a_request_that_cannot_be_made_leaves_no_invitation() {
    let world = World::settled();
    let (_alice, mut bob) = (world.owner(1, "alice"), world.owner(2, "bob"));
    assert_eq!(
        bob.ask(&to("carol", "")),
        JobState::Failed(Failure::NotFound)
    );
    assert_eq!(bob.ask(&to("bob", "")), JobState::Failed(Failure::Yourself));
    for note in ["x".repeat(257), "\u{1b}[2J".into(), "\u{202e}".into()] {
        let refusal = bob.refused(|state, account| state.request(account, &to("alice", &note)));
        assert!(matches!(refusal, DirectoryError::Note(_)));
    }
    assert!(bob.view().contacts().unwrap().is_empty());
}

#[test]
fn an_invitation_that_was_made_for_somebody_else_is_never_sent() {
    let world = World::settled();
    let (mut alice, mut bob) = (world.owner(1, "alice"), world.user(2));
    let job = bob.ok(|state, account| state.request(account, &to("alice", "")));
    bob.ok(|_, account| account.invite("Alice"));
    assert!(matches!(
        bob.finish(job),
        JobState::Failed(Failure::Invitation(_))
    ));
    let refusal = bob.run(|state, account| state.request(account, &to("alice", "")));
    assert!(matches!(
        refusal,
        Err(Error::Contact(ContactError::NameTaken(_)))
    ));
    assert!(alice.inbox().is_empty());
}

#[test]
fn a_blocked_sender_is_passed_over_and_an_ignored_one_may_ask_again() {
    let world = World::settled();
    let (mut alice, mut bob) = (world.owner(1, "alice"), world.user(2));
    let mut ask_again = |note| {
        bob.run(|_, account| account.remove("alice")).ok();
        assert_eq!(bob.ask(&to("alice", note)), JobState::Done);
    };
    ask_again("one");
    let first = alice.inbox().remove(0);
    assert_eq!((first.sender, first.unconfirmed_name), (None, None));
    alice.ok(|state, _| state.ignore(first.id));
    assert!(alice.inbox().is_empty());

    ask_again("two");
    alice.inbox();
    ask_again("three");
    assert_eq!(alice.notes(), ["three"]);
    let id = alice.inbox()[0].id;
    alice.ok(|state, _| state.block(id));
    ask_again("four");
    assert!(alice.inbox().is_empty());
    assert_eq!(alice.state().blocked().unwrap()[0].id, id);

    alice.ok(|state, _| state.unblock(id));
    assert_eq!(alice.notes(), ["three"]);
    ask_again("five");
    assert_eq!(alice.notes(), ["five"]);
}

#[test]
fn a_letter_is_withdrawn_after_30_days_or_with_its_invitation_and_never_to_make_room() {
    let world = World::settled();
    let mut owners = Vec::from_iter((1..=9).map(|it| world.owner(it, &format!("owner {it}"))));
    let mut bob = world.user(10);
    for number in 1..=8 {
        assert_eq!(bob.ask(&to(&format!("owner {number}"), "")), JobState::Done);
    }
    let mut refusal = |name| bob.refused(|state, account| state.request(account, &to(name, "")));
    assert_eq!(refusal("owner 9"), DirectoryError::TooManyRequests);
    assert_eq!(
        refusal("Owner 2"),
        DirectoryError::AlreadyAsked("owner 2".into())
    );

    bob.ok(|_, account| account.remove("owner 1"));
    assert_eq!(bob.ask(&to("owner 9", "")), JobState::Done);
    assert!(owners[0].inbox().is_empty());
    world.wait(30 * DAY - 1);
    bob.turns(10);
    assert_eq!(owners[1].inbox().len(), 1);
    world.wait(1);
    bob.turns(10);
    assert!(owners[2].inbox().is_empty());
    assert_eq!(sent(&bob), [SentState::Expired; 8]);

    assert_eq!(bob.ask(&to("owner 3", "again")), JobState::Done);
    assert_eq!(owners[2].notes(), ["again"]);
    assert_eq!(bob.view().contacts().unwrap().len(), 8);
}

#[test]
fn a_letter_past_the_quota_leaves_the_next_day() {
    let world = World::settled();
    let (_alice, mut carol) = (world.owner(1, "alice"), world.owner(3, "carol"));
    world.set_quotas(Policy {
        letters_per_day: 1,
        ..policy()
    });
    let mut bob = world.user(2);
    bob.ask(&to("alice", ""));
    assert_eq!(bob.ask(&to("carol", "late")), JobState::OverQuota);
    bob.person("alice");
    world.wait(DAY);
    bob.turns(20);
    assert_eq!(carol.notes(), ["late"]);
}

#[test]
fn a_false_name_is_not_confirmed_and_a_broken_letter_is_passed_over() {
    let world = World::settled();
    let (mut alice, _bob) = (world.owner(1, "alice"), world.owner(2, "bob"));
    let (mut forger, valid) = (
        Forger::new(&world, "alice"),
        invitation_of(&mut world.user(3)),
    );
    let mut foreign = valid.clone();
    foreign[1] ^= 1;
    for invitation in [vec![], vec![1; 160], foreign, invitation_of(&mut alice)] {
        forger.leave(7, None, invitation);
        alice.turns(2);
    }
    for plain in [&[1; 600][..], &[2], &[]] {
        let sealed = SealedLetter::unchecked(&forger.to, plain, &mut forger.rng).unwrap();
        forger.leave_sealed(&sealed);
        alice.turns(2);
    }
    assert!(alice.inbox().is_empty() && alice.news.is_empty());

    forger.leave(7, Some("bob"), valid);
    let request = alice.inbox().remove(0);
    assert_eq!(
        (request.sender, request.unconfirmed_name),
        (None, Some("bob".into()))
    );
}

#[test]
fn a_look_alike_of_a_known_name_is_warned_of() {
    let world = World::settled();
    let (mut alice, mut paypal) = (world.owner(1, "alice"), world.owner(2, "paypal"));
    alice.person("paypal");
    paypal.release();
    world.owner(3, "paypa1").ask(&to("alice", ""));
    assert_eq!(
        alice.inbox().remove(0).sender.unwrap().warnings,
        [Warning::NewOwner]
    );
}

#[test]
fn a_flood_fills_neither_the_home_nor_the_quota_and_loses_no_request() {
    let world = World::settled();
    let (mut alice, valid) = (world.owner(1, "alice"), invitation_of(&mut world.user(3)));
    let mut forger = Forger::new(&world, "alice");
    for sender in 0..200 {
        forger.leave(sender, Some("nobody"), valid.clone());
        alice.turns(3);
    }
    world.owner(2, "bob").ask(&to("alice", "honest"));
    assert_eq!(alice.inbox().len(), 200);

    alice.ok(|state, _| state.ignore(1));
    assert_eq!(alice.inbox().len(), 199, "today's checks are spent");
    world.wait(DAY);
    assert_eq!(alice.notes().pop().unwrap(), "honest");
}
