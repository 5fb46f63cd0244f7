//! The link between the servers, and journalists' requests.

use std::time::Duration;

use super::{Pair, messages::Desk, rng};
use crate::{
    Admitted, Answer, Card, Journalist, Pass, Refusal, Registry, Secret, Side, Status,
    desk::{Body, Call, Caller, Denial, Request, Response},
    link::{Action, Ledger, Outcome, Reply},
};

#[test]
fn side_b_repeats_its_last_outcome_and_acts_on_no_step_out_of_turn() {
    let start = Ledger::default();
    let first = start.next(Action::Open(5));
    assert_eq!(start.reply_without_acting(&first), None);
    let one = start.after(&first, &Outcome::Done).unwrap();
    assert_eq!(
        one.reply_without_acting(&first),
        Some(Reply::Decided(Outcome::Done))
    );
    assert_eq!(
        one.reply_without_acting(&start.next(Action::Open(6))),
        Some(Reply::OutOfStep(1, 5))
    );

    let reset = start.reset(1, 5);
    assert_eq!(one.reply_without_acting(&reset), None);
    let two = one.after(&reset, &Outcome::Done).unwrap();
    let three = two
        .after(&two.next(Action::Open(6)), &Outcome::Done)
        .unwrap();
    assert_eq!(
        three.reply_without_acting(&reset),
        Some(Reply::OutOfStep(3, 6))
    );
    assert!(
        two.after(
            &two.next(Action::Writes(vec![])),
            &Outcome::Receipts(vec![None])
        )
        .is_err()
    );
}

#[test]
fn side_a_can_neither_cut_an_epoch_short_nor_have_one_closed_twice() {
    let parameters = Pair::small().servers.parameters;
    let ledger = Ledger {
        epoch: 5,
        ..Ledger::default()
    };
    let allows =
        |action, seconds| ledger.allows(&action, &parameters, Duration::from_secs(seconds));
    assert!(allows(Action::Open(6), 6 * 3600) && allows(Action::Reset(5), 0));
    assert!(!allows(Action::Open(6), 6 * 3600 - 1) && !allows(Action::Reset(6), 6 * 3600 - 1));
    assert!(!allows(Action::Open(5), 9 * 3600) && !allows(Action::Reset(4), 9 * 3600));
}

#[test]
fn the_link_takes_only_the_peers_requests_and_each_reply_for_its_own_request() {
    let (pair, other, mut rng) = (Pair::small(), Pair::new(334, 1024), rng(1));
    let [a, b] = &pair.sides;
    let (request, nonce) = a.seal_request(None, &mut rng);
    assert!(other.sides[1].open_request(&request).is_err());
    let reply = b.seal_reply(&Reply::Here, &b.open_request(&request).unwrap().1, &mut rng);
    assert_eq!(a.open_reply(&reply, &nonce), Ok(Reply::Here));
    assert!(
        a.open_reply(&reply, &a.seal_request(None, &mut rng).1)
            .is_err()
    );
    assert!(b.open_request(&reply).is_err());
}

#[test]
fn success_without_both_servers_receipts_is_a_refusal() {
    let pair = Pair::small();
    let [a, b] = pair.sides.each_ref().map(|it| it.receipt(&[1; 32]));
    let status = Status {
        epoch: 1,
        work_bits: 0,
        interval: Duration::from_secs(1),
    };
    let parse = |outcome| {
        let answer = Answer { status, outcome }.encode();
        assert_eq!(answer.len(), Answer::BYTES);
        Answer::parse(&answer, &pair.servers, &[1; 32])
            .unwrap()
            .outcome
    };
    assert_eq!(parse(Ok([a, b])), Ok([a, b]));
    assert_eq!(parse(Ok([a, a])), Err(Refusal::Audit));
    assert_eq!(
        parse(Ok([a, pair.sides[1].receipt(&[2; 32])])),
        Err(Refusal::Audit)
    );
    Refusal::ALL
        .iter()
        .for_each(|(it, _)| assert_eq!(parse(Err(*it)), Err(*it)));
}

#[test]
fn a_read_counts_at_one_server_and_only_its_sender_can_open_the_share() {
    let (pair, mut rng) = (Pair::small(), rng(2));
    let mut call = || {
        Call::new(
            &Secret([7; 32]),
            (&pair.servers, Side::B),
            Request::Read(3),
            5000,
            &mut rng,
        )
    };
    let (call, another) = (call(), call());
    assert!(Caller::verify(&call.bytes, &pair.sides[0]).is_err());
    let mut changed = call.bytes.clone();
    *changed.last_mut().unwrap() ^= 1;
    assert!(Caller::verify(&changed, &pair.sides[1]).is_err());

    let (caller, request) = Caller::verify(&call.bytes, &pair.sides[1]).unwrap();
    assert_eq!(
        (request, caller.check_time(5900)),
        (Request::Read(3), Ok(()))
    );
    assert_eq!(caller.check_time(5901), Err(Denial::Clock));
    let response = Response {
        open: 4,
        body: Ok(Body::Nothing),
    };
    let [forged, sealed] = pair
        .sides
        .each_ref()
        .map(|it| caller.respond(it, &response, b"share", &mut rng).unwrap());
    assert_eq!(call.open(&sealed), Ok((response, b"share".to_vec())));
    assert!(call.open(&forged).is_err() && another.open(&sealed).is_err());
}

#[test]
fn there_is_no_pass_if_the_servers_differ_on_its_secret() {
    let pair = Pair::small();
    let [a, mut b] = pair.sides.each_ref().map(|it| it.half_pass());
    assert!(Pass::join(&pair.servers, [a, b]).is_some());
    assert_eq!(Pass::join(&pair.servers, [(a.0 ^ 1, a.1), b]), None);
    b.1 = a.1;
    assert_eq!(Pass::join(&pair.servers, [a, b]), None);
}

#[test]
fn only_journalists_on_the_latest_valid_card_of_a_newsroom_key_may_read_and_post() {
    let desk = Desk::new();
    let (servers, now) = (&desk.pair.servers, desk.card.issued);
    let [ada, ben] = [0, 1].map(|at| desk.card.journalists[at].key);
    let stranger = Secret([99; 32]);
    let mut registry = Registry::new(servers.id(), Admitted::Only(vec![ada]));
    let card = |owner, name, journalists: &[Journalist], issued| {
        Card::sign(owner, servers, name, journalists.to_vec(), issued).unwrap()
    };
    assert_eq!(
        registry.add_card(&card(&stranger, "other", &[], now), now),
        Err(Denial::NotNewsroom)
    );
    assert!(!registry.add_post(desk.board.posts[1].clone(), now));
    let mut forged = desk.card.clone();
    forged.journalists[1].key = stranger.verifying_key();
    assert_eq!(registry.add_card(&forged, now), Err(Denial::BadCard));

    registry.add_card(&desk.card, now).unwrap();
    assert!(registry.add_post(desk.board.posts[1].clone(), now));
    assert!(!registry.add_post(desk.board.posts[1].clone(), now));
    assert!(registry.is_journalist(&ben, now) && !registry.is_journalist(&ben, desk.card.expires));

    let without_ben = card(
        &desk.secrets[0],
        "tips",
        &desk.card.journalists[..1],
        now + 1,
    );
    registry.add_card(&without_ben, now).unwrap();
    assert_eq!(registry.add_card(&desk.card, now), Ok(without_ben));
    assert!(!registry.is_journalist(&ben, now) && registry.posts().is_empty());

    let mut open = Registry::new(servers.id(), Admitted::Anybody);
    open.add_card(&desk.card, now).unwrap();
    assert_eq!(
        open.add_card(&card(&stranger, "TIPS", &[], now + 9), now),
        Err(Denial::Taken)
    );
}
