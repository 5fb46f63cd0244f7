//! Who gets a name, and who keeps it after a total loss.

use pingpong_directory::{DirectoryError, Policy};
use pingpong_directory_protocol::wire::{REQUEST_BYTES, request};
use pingpong_directory_protocol::{
    Answer, Change, Issuer, RecordError, Reply, Request, SealedRecord, TrustedIssuer, Voucher,
    VoucherError,
};

use crate::cluster::{ALICE, BOB, Cluster, DAY, MALLORY, START, identity, issuer, name, policy};

const ADDRESS: &str = "alice@example.org";
const VOUCHED: Answer = Answer::Claimed {
    receipt: None,
    is_provisional: false,
};

fn voucher(person: u8, issued: u32) -> Voucher {
    let name = name(ADDRESS);
    issuer().vouch(
        &name,
        &identity(person).owner(&name),
        issued..issued + 90 * DAY,
    )
}

fn is_provisional(cluster: &mut Cluster, typed: &str) -> bool {
    match cluster.ask(0, &Request::find(&name(typed))) {
        Answer::Found { is_provisional, .. } => is_provisional,
        other => panic!("{other:?}"),
    }
}

#[test]
fn only_its_owner_releases_a_name_and_others_cannot_tell_that_it_is_held_by_trying() {
    let mut cluster = Cluster::settled(4);
    cluster.claim(ALICE, "alice", None);
    let [held, free] = ["alice", "nobody"].map(|typed| {
        cluster.serve(
            BOB,
            Request::release(&identity(BOB), &name(typed)).as_bytes(),
        )
    });
    assert_eq!(held, free);
    assert_eq!(Reply::decode(&held).unwrap().answer, Answer::NotYours);
    assert_eq!(cluster.holder("alice"), Some(ALICE));

    assert_eq!(
        cluster.ask(ALICE, &Request::release(&identity(ALICE), &name("alice"))),
        Answer::Released
    );
    assert_eq!(cluster.holder("alice"), None);
    cluster.claim(BOB, "alice", None);
    // Alice's account still remembers the name, and must not take it along.
    cluster.claim(ALICE, "ally", None);
    assert_eq!(cluster.holder("alice"), Some(BOB));
}

#[test]
fn a_new_name_replaces_the_old_one_only_if_the_claim_succeeds() {
    let mut cluster = Cluster::settled(4);
    cluster.claim(ALICE, "alice", None);
    cluster.claim(BOB, "bob", None);
    assert_eq!(cluster.try_claim(ALICE, "bob", None), Answer::Taken);
    assert_eq!(cluster.holder("alice"), Some(ALICE));
    cluster.claim(ALICE, "ally", None);
    assert_eq!(
        (cluster.holder("alice"), cluster.holder("ally")),
        (None, Some(ALICE))
    );
}

#[test]
fn another_device_takes_the_name_along_with_a_newer_record_and_an_older_one_is_refused() {
    let mut cluster = Cluster::settled(4);
    let mut claim = |account, number| {
        let request = Request::claim(
            &identity(ALICE),
            (&name("alice"), number),
            None,
            &mut cluster.rng,
        );
        cluster.ask(account, &request)
    };
    assert!(matches!(claim(ALICE, 4), Answer::Claimed { .. }));
    assert!(matches!(claim(BOB, 5), Answer::Claimed { .. }));
    assert_eq!(claim(ALICE, 4), Answer::Outdated(5));
    cluster.directory.remove([ALICE; 16]).unwrap();
    let record = cluster.record("alice");
    assert_eq!(record.change_from(record.owner(), 5), Change::SameOwner);
    assert_eq!(record.change_from(record.owner(), 6), Change::Older);
    cluster.directory.remove([BOB; 16]).unwrap();
    assert_eq!(cluster.holder("alice"), None);
}

#[test]
fn a_voucher_takes_a_name_from_a_squatter_and_from_an_earlier_voucher() {
    let mut cluster = Cluster::settled(4);
    let (earlier, later) = (
        voucher(BOB, cluster.now - 2),
        voucher(ALICE, cluster.now - 1),
    );
    cluster.claim(MALLORY, "a1ice@example.org", None);
    assert_eq!(cluster.claim_vouched(BOB, ADDRESS, &earlier), VOUCHED);
    assert_eq!(cluster.claim_vouched(ALICE, ADDRESS, &later), VOUCHED);
    assert_eq!(cluster.claim_vouched(BOB, ADDRESS, &earlier), Answer::Taken);
    assert_eq!(cluster.try_claim(MALLORY, ADDRESS, None), Answer::Taken);
    assert_eq!(cluster.holder(ADDRESS), Some(ALICE));
}

#[test]
fn a_voucher_that_is_out_of_date_unknown_or_anothers_takes_nothing() {
    let mut cluster = Cluster::settled(4);
    let (address, now) = (name(ADDRESS), cluster.now);
    let unknown =
        Issuer::from_seed([5; 32]).vouch(&address, &identity(ALICE).owner(&address), 0..u32::MAX);
    for bad in [
        voucher(ALICE, now - 90 * DAY),
        voucher(ALICE, now + 1),
        unknown,
    ] {
        assert_eq!(
            cluster.claim_vouched(ALICE, ADDRESS, &bad),
            Answer::BadVoucher
        );
    }
    let mut claim = |person| {
        Request::claim_vouched(
            &identity(person),
            (&address, 1),
            &voucher(ALICE, now),
            &mut cluster.rng,
        )
    };
    assert_eq!(claim(MALLORY).err(), Some(VoucherError::NotForThis));

    let (mut stolen, proof) = (*claim(ALICE).unwrap().as_bytes(), 1 + 8 * request::PROOF);
    stolen[proof] ^= 1;
    assert_eq!(
        Reply::decode(&cluster.serve(MALLORY, &stolen))
            .unwrap()
            .answer,
        Answer::BadVoucher
    );
    assert_eq!(cluster.holder(ADDRESS), None);
}

#[test]
fn a_client_shows_a_name_as_vouched_for_only_by_an_issuer_that_it_trusts_for_that_domain() {
    let mut cluster = Cluster::settled(4);
    let now = cluster.now;
    cluster.claim(ALICE, ADDRESS, None);
    let plain = cluster.record(ADDRESS);
    cluster.claim_vouched(ALICE, ADDRESS, &voucher(ALICE, now));
    let vouched = cluster.record(ADDRESS);
    let key = issuer().public_key();
    for (record, key, domain, now, expected) in [
        (&vouched, key, Some("Example.ORG"), now, true),
        (&vouched, key, None, now, true),
        (&plain, key, None, now, false),
        (&vouched, [1; 32], None, now, false),
        (&vouched, key, Some("ample.org"), now, false),
        (&vouched, key, None, now + 90 * DAY, false),
    ] {
        let trusted = [TrustedIssuer {
            key,
            domain: domain.map(String::from),
        }];
        assert_eq!(record.vouched_by(&trusted, now).is_some(), expected);
    }
}

#[test]
fn a_record_with_any_byte_changed_does_not_open() {
    let mut cluster = Cluster::settled(4);
    let address = name(ADDRESS);
    cluster.claim_vouched(ALICE, ADDRESS, &voucher(ALICE, cluster.now));
    let Answer::Found { record, .. } = cluster.ask(BOB, &Request::find(&address)) else {
        panic!()
    };
    let (plain, commitment) = (
        record.unseal(&address).unwrap(),
        identity(ALICE).owner(&address).commitment,
    );
    let mut opens = |plain: &[u8]| {
        SealedRecord::unchecked(&address, commitment, plain, &mut cluster.rng)
            .open(&address)
            .is_ok()
    };
    assert!(opens(&plain));
    for at in 0..plain.len() {
        let mut changed = plain.clone();
        changed[at] ^= 1;
        assert!(!opens(&changed), "byte {at}");
    }
}

#[test]
fn after_a_total_loss_a_squatter_shows_as_provisional_and_loses_to_the_owners_receipt() {
    let mut cluster = Cluster::settled(4);
    let receipt = cluster.claim(ALICE, "alice", None);
    let pinned = cluster.record("alice");
    let founded = |cluster: &mut Cluster| {
        Reply::decode(&cluster.serve(ALICE, Request::dummy().as_bytes()))
            .unwrap()
            .founded
    };
    let before = founded(&mut cluster);
    cluster.lose_everything();
    assert_ne!(founded(&mut cluster), before);

    let squatters = cluster.claim(MALLORY, "alice", None);
    assert!(is_provisional(&mut cluster, "alice"));
    assert_eq!(
        cluster
            .record("alice")
            .change_from(pinned.owner(), pinned.number()),
        Change::NewOwner
    );
    assert_eq!(
        cluster.try_claim(BOB, "alice", Some(&receipt)),
        Answer::Taken
    );

    // A second loss must not turn the squatter's receipt into the better one.
    cluster.lose_everything();
    cluster.claim(MALLORY, "alice", Some(&squatters));
    cluster.now += 29 * DAY;
    cluster.claim(ALICE, "alice", Some(&receipt));
    assert_eq!(
        cluster.try_claim(MALLORY, "alice", Some(&squatters)),
        Answer::Taken
    );
    assert!(!is_provisional(&mut cluster, "alice"));
    assert_eq!(cluster.record("alice"), pinned);
}

#[test]
fn a_receipt_does_not_win_a_name_from_a_later_owner_or_after_the_recovery() {
    let mut cluster = Cluster::settled(4);
    let earlier = cluster.claim(MALLORY, "alice", None);
    cluster.ask(
        MALLORY,
        &Request::release(&identity(MALLORY), &name("alice")),
    );
    cluster.now += 1;
    let later = cluster.claim(ALICE, "alice", None);
    assert_eq!(
        cluster.try_claim(MALLORY, "alice", Some(&earlier)),
        Answer::Taken
    );

    cluster.lose_everything();
    cluster.claim(MALLORY, "alice", Some(&earlier));
    cluster.claim(ALICE, "alice", Some(&later));
    assert_eq!(
        cluster.try_claim(MALLORY, "alice", Some(&earlier)),
        Answer::Taken
    );

    cluster.lose_everything();
    cluster.claim(BOB, "alice", None);
    cluster.now += 30 * DAY;
    assert_eq!(
        cluster.try_claim(ALICE, "alice", Some(&later)),
        Answer::Taken
    );
    assert!(!is_provisional(&mut cluster, "alice"));
}

#[test]
fn in_a_new_directory_a_released_name_stays_released_and_an_early_claim_survives_a_loss() {
    let mut cluster = Cluster::founded(4, START);
    let released = cluster.claim(MALLORY, "bob", None);
    cluster.ask(MALLORY, &Request::release(&identity(MALLORY), &name("bob")));
    cluster.now += 1;
    cluster.claim(BOB, "bob", None);
    assert_eq!(
        cluster.try_claim(MALLORY, "bob", Some(&released)),
        Answer::Taken
    );

    let receipt = cluster.claim(ALICE, "alice", None);
    cluster.lose_everything();
    cluster.claim(MALLORY, "alice", None);
    cluster.claim(ALICE, "alice", Some(&receipt));
    assert_eq!(cluster.holder("alice"), Some(ALICE));
}

#[test]
fn a_stranger_who_publishes_a_copy_of_the_owners_record_is_not_taken_for_the_owner() {
    let mut cluster = Cluster::settled(4);
    let claim = |person| {
        *Request::claim(
            &identity(person),
            (&name("alice"), 1),
            None,
            &mut crate::common::seeded(1),
        )
        .as_bytes()
    };
    let (mut copy, body) = (claim(MALLORY), 1 + 8 * request::BODY);
    copy[body..].copy_from_slice(&claim(ALICE)[body..]);
    cluster.serve(MALLORY, &copy);
    assert_eq!(cluster.find("alice"), Some(Err(RecordError::Invalid)));
}

fn with_lookups(cluster: &mut Cluster, lookups_per_day: u32) {
    let policy = Policy {
        lookups_per_day,
        ..policy()
    };
    cluster.directory.set_policy(policy).unwrap();
}

#[test]
fn a_quota_bounds_every_way_of_asking_after_names_until_the_next_day() {
    let mut cluster = Cluster::settled(4);
    cluster.claim(ALICE, "alice", None);
    with_lookups(&mut cluster, 3);
    for _ in 0..2 {
        for _ in 0..5 {
            assert_eq!(cluster.ask(MALLORY, &Request::dummy()), Answer::Nothing);
        }
        for _ in 0..50 {
            assert_eq!(cluster.try_claim(MALLORY, "alice", None), Answer::Taken);
        }
        for _ in 0..3 {
            assert_eq!(
                cluster.ask(MALLORY, &Request::find(&name("nobody"))),
                Answer::NotFound
            );
        }
        let [held, free] = ["alice", "nobody"]
            .map(|typed| cluster.serve(MALLORY, Request::find(&name(typed)).as_bytes()));
        assert_eq!(held, free);
        assert_eq!(cluster.try_claim(MALLORY, "alice", None), Answer::OverQuota);
        // A clock that goes back starts no new day.
        cluster.now -= DAY;
        assert_eq!(cluster.try_claim(MALLORY, "alice", None), Answer::OverQuota);
        assert_eq!(cluster.holder("alice"), Some(ALICE));
        cluster.now += 2 * DAY;
    }
}

#[test]
fn nothing_that_the_host_can_see_depends_on_how_many_finds_were_made() {
    let mut cluster = Cluster::settled(4);
    cluster.claim(MALLORY, "host", None);
    let (host, find) = (cluster.record("host"), Request::find(&name("nobody")));
    with_lookups(&mut cluster, 2);
    assert_eq!(cluster.ask(ALICE, &find), Answer::NotFound);
    // Too late for today.
    with_lookups(&mut cluster, 1);
    assert_eq!(cluster.ask(ALICE, &find), Answer::NotFound);
    assert_eq!(cluster.ask(ALICE, &find), Answer::OverQuota);
    for _ in 0..60 {
        cluster.claim(ALICE, "alice", None);
    }
    assert_eq!(cluster.leave((ALICE, 0), &host, "hi"), Answer::Left);
}

#[test]
fn a_clock_that_jumped_ahead_and_was_corrected_stops_no_quota() {
    let mut cluster = Cluster::settled(2);
    with_lookups(&mut cluster, 1);
    cluster.now += 365 * DAY;
    cluster.ask(ALICE, &Request::dummy());
    cluster.now -= 365 * DAY;
    for _ in 0..3 {
        let answers = [(); 2].map(|()| cluster.ask(ALICE, &Request::find(&name("nobody"))));
        assert_eq!(answers, [Answer::NotFound, Answer::OverQuota]);
        cluster.now += DAY;
    }
}

#[test]
fn only_public_facts_make_a_call_fail() {
    let Cluster {
        mut directory, now, ..
    } = Cluster::settled(2);
    assert!(matches!(
        directory.admit([9; 16]),
        Err(DirectoryError::Full(2))
    ));
    assert!(directory.admit([1; 16]).is_ok());
    let dummy = *Request::dummy().as_bytes();
    assert!(matches!(
        directory.serve([9; 16], now, &dummy),
        Err(DirectoryError::UnknownAccount)
    ));
    assert!(matches!(
        directory.serve([1; 16], now, &dummy[..9]),
        Err(DirectoryError::RequestSize(9))
    ));
    assert!(matches!(
        directory.serve([1; 16], now, &[2; REQUEST_BYTES]),
        Err(DirectoryError::Version(2))
    ));
    let nonsense = directory.serve([1; 16], now, &[1; REQUEST_BYTES]).unwrap();
    assert_eq!(nonsense, directory.serve([1; 16], now, &dummy).unwrap());
    let crowded = Policy {
        issuer_keys: vec![[0; 32]; 17],
        ..policy()
    };
    assert!(matches!(
        directory.set_policy(crowded),
        Err(DirectoryError::TooManyIssuers(17))
    ));

    directory.remove([1; 16]).unwrap();
    assert!(directory.admit([9; 16]).is_ok());
}
