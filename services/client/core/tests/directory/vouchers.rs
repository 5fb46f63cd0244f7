//! Vouchers, from the application to those who find the name.

use pingpong_client_core::directory::{
    Application, DirectoryError, Failure, Issuer, JobState, News, issuer_code,
};
use pingpong_directory::Policy;
use pingpong_directory_protocol::VoucherError;

use crate::world::{DAY, User, World, issuer, policy, to};

const ANN: &str = "ann@example.org";

fn voucher(world: &World, user: &mut User, issuer: &Issuer, name: &str) -> String {
    let code = user
        .ok(|state, account| state.application(account, name))
        .to_string();
    let pasted = format!(
        "\u{feff}{}\r\n  {}\r\n",
        &code[..50],
        code[50..].to_uppercase()
    );
    let application: Application = pasted.parse().unwrap();
    let valid = world.now()..world.now() + 10 * DAY;
    application.grant(issuer, name, valid).unwrap()
}

fn claim(world: &World, user: &mut User, issuer: &Issuer, name: &str) -> JobState {
    let voucher = voucher(world, user, issuer, name);
    let job = user.ok(|state, account| state.claim(account, name, Some(&voucher)));
    user.finish(job)
}

#[test]
fn a_voucher_takes_a_name_from_a_squatter_and_shows_only_to_those_who_trust_its_issuer() {
    let world = World::settled();
    let (mut mallory, mut ann, mut bob) =
        (world.owner(3, ANN), world.user(1), world.owner(2, "bob"));
    assert_eq!(claim(&world, &mut ann, &issuer(), ANN), JobState::Done);
    mallory.turns(9);
    assert_eq!(mallory.news, [News::NameLost(ANN.into())]);
    assert_eq!(ann.claim(ANN), JobState::Done, "and keeps its voucher");
    ann.ask(&to("bob", ""));

    let key = issuer_code(&issuer());
    let vouchers = |bob: &mut User| {
        let in_inbox = bob.inbox().remove(0).sender.unwrap().vouched_by;
        assert_eq!(bob.person(ANN).vouched_by, in_inbox);
        in_inbox
    };
    assert_eq!(vouchers(&mut bob), None);
    bob.ok(|state, _| state.trust("The Paper", &key, Some("example.com")));
    assert_eq!(vouchers(&mut bob), None);
    bob.ok(|state, _| state.trust("The Paper", &key, Some("@Example.ORG")));
    assert_eq!(vouchers(&mut bob).as_deref(), Some("The Paper"));
    bob.ok(|state, _| state.distrust("the paper"));
    assert_eq!(vouchers(&mut bob), None);
}

#[test]
fn a_voucher_that_cannot_work_is_refused_with_its_cause() {
    let world = World::settled();
    let (mut ann, mut bob) = (world.user(1), world.user(2));
    let unknown = claim(&world, &mut ann, &Issuer::from_seed([1; 32]), ANN);
    assert_eq!(unknown, JobState::Failed(Failure::BadVoucher));

    let hers = voucher(&world, &mut ann, &issuer(), ANN);
    let refusal = bob.refused(|state, account| state.claim(account, ANN, Some(&hers)));
    assert_eq!(refusal, VoucherError::NotForThis.into());
    world.wait(10 * DAY);
    let refusal = ann.refused(|state, account| state.claim(account, ANN, Some(&hers)));
    assert_eq!(refusal, DirectoryError::VoucherExpired);

    let application = bob.ok(|state, account| state.application(account, "editor@example.org"));
    let refusal = application.grant(&issuer(), "bob@example.org", 0..1);
    assert_eq!(
        refusal,
        Err(DirectoryError::OtherName("editor@example.org".into()))
    );
}

#[test]
fn only_a_whole_public_key_is_trusted_and_one_label_is_one_issuer() {
    let mut bob = World::settled().user(2);
    let (key, other) = (
        issuer_code(&issuer()),
        issuer_code(&Issuer::from_seed([1; 32])),
    );
    bob.ok(|state, _| state.trust("paper", &key, None));
    let mut refusal = |key: &str, domain| bob.refused(|state, _| state.trust("Paper", key, domain));
    assert!(matches!(
        refusal(&hex::encode(issuer().stamp_key()), None),
        DirectoryError::NotACode { .. }
    ));
    assert!(matches!(
        refusal(&key[..key.len() - 1], None),
        DirectoryError::MangledCode(_)
    ));
    assert!(matches!(
        refusal(&key, Some(ANN)),
        DirectoryError::BadDomain(_)
    ));
    assert!(matches!(
        refusal(&other, None),
        DirectoryError::IssuerLabelTaken(_)
    ));
}

#[test]
fn a_name_outlasts_its_voucher_and_a_voucher_outlasts_a_missing_key() {
    let world = World::settled();
    let (mut ann, mut bob) = (world.user(1), world.user(2));
    bob.ok(|state, _| state.trust("paper", &issuer_code(&issuer()), None));
    claim(&world, &mut ann, &issuer(), ANN);
    let mut is_vouched_after = |days: u32| {
        world.wait(days * DAY);
        ann.turns(3);
        let is_vouched = bob.person(ANN).vouched_by.is_some();
        assert_eq!(
            ann.status().name.unwrap().vouched_until.is_some(),
            is_vouched
        );
        is_vouched
    };
    world.set_policy(Policy::new([201; 32]));
    assert!(!is_vouched_after(1) && !is_vouched_after(1));
    world.set_policy(policy());
    assert!(is_vouched_after(1));
    assert!(!is_vouched_after(7) && !is_vouched_after(1));
    assert_eq!(ann.news, vec![News::VoucherRefused(ANN.into()); 2]);
}
