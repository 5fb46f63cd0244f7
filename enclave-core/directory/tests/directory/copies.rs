//! Passing the state between copies.

use std::collections::HashSet;
use std::mem::discriminant;

use pingpong_directory::{DirectoryError, Import, MapError, Sizes};
use pingpong_directory_protocol::{Answer, Cursor, Record, Reply, Request, Slot};
use rand::{RngExt, rngs::ChaCha8Rng, seq::IndexedRandom};

use crate::cluster::{ALICE, Cluster, DAY, START, identity, issuer, letter, name};
use crate::common::{Watched, seeded};

/// Any request, on so few names and people that they often meet.
pub(crate) fn any_request(
    person: u8,
    records: &[Record],
    now: u32,
    rng: &mut ChaCha8Rng,
) -> Request {
    let (me, name) = (
        identity(person % 4),
        name(["ann", "ben", "cy"].choose(rng).unwrap()),
    );
    let (slot, number) = (*Slot::all().choose(rng).unwrap(), rng.random_range(0..3));
    match (rng.random_range(0..12), records.choose(rng)) {
        (0, _) => Request::dummy(),
        (1 | 2, _) => Request::claim(&me, (&name, number), None, rng),
        (3, _) => {
            let voucher = issuer().vouch(&name, &me.owner(&name), now - DAY..now + number as u32);
            Request::claim_vouched(&me, (&name, number), &voucher, rng).unwrap()
        }
        (4, _) => Request::release(&me, &name),
        (5, _) => Request::withdraw(slot),
        (6 | 7, _) => Request::collect(&me, &name, Cursor::default()),
        (8..=10, Some(to)) => Request::leave(slot, to, &letter("hi").seal(&me, to, rng).unwrap()),
        _ => Request::find(&name),
    }
}

#[test]
fn a_chain_of_copies_of_other_sizes_gives_the_replies_of_a_directory_that_never_moved() {
    let rng = &mut seeded(1);
    let mut original = Cluster::founded(6, START);
    let mut copy = original.copy(original.sizes);
    let (mut records, mut kinds) = (Vec::new(), HashSet::new());
    for step in 0..1500 {
        if step % 50 == 0 {
            let cache_bytes = [0, 100_000, u64::MAX][step / 50 % 3];
            copy = copy.copy(Sizes {
                accounts: rng.random_range(6..12),
                cache_bytes,
            });
        }
        let person = rng.random_range(0..6);
        original.now += rng.random_range(0..DAY / 20);
        copy.now = original.now;
        if rng.random_ratio(1, 100) {
            for directory in [&mut original.directory, &mut copy.directory] {
                directory.remove([person; 16]).unwrap();
                directory.admit([person; 16]).unwrap();
            }
        }
        let request = any_request(
            person,
            &records[records.len().saturating_sub(2)..],
            original.now,
            rng,
        );
        let reply = original.serve(person, request.as_bytes());
        assert_eq!(copy.serve(person, request.as_bytes()), reply, "step {step}");

        let answer = Reply::decode(&reply).unwrap().answer;
        if let Answer::Found { record, .. } = &answer {
            records.extend(
                ["ann", "ben", "cy"]
                    .iter()
                    .find_map(|typed| record.open(&name(typed)).ok()),
            );
        }
        kinds.insert(discriminant(&answer));
    }
    assert_eq!(kinds.len(), 13, "every answer but OverQuota");
}

#[test]
fn a_copy_remembers_what_is_left_of_a_quota() {
    let mut cluster = Cluster::settled(2);
    let policy = pingpong_directory::Policy {
        lookups_per_day: 2,
        ..crate::cluster::policy()
    };
    cluster.directory.set_policy(policy).unwrap();
    let find = Request::find(&name("alice"));
    assert_eq!(cluster.ask(ALICE, &find), Answer::NotFound);
    let mut copy = cluster.copy(cluster.sizes);
    assert_eq!(copy.ask(ALICE, &find), Answer::NotFound);
    assert_eq!(copy.ask(ALICE, &find), Answer::OverQuota);
}

#[test]
fn a_transfer_that_is_cut_short_reordered_or_too_large_makes_no_copy() {
    let mut cluster = Cluster::settled(3);
    cluster.claim(ALICE, "alice", None);
    let all: Vec<_> = cluster.directory.export().map(Result::unwrap).collect();
    let import = |accounts, messages: &[&[u8]]| {
        let sizes = Sizes {
            accounts,
            ..cluster.sizes
        };
        let mut import = Import::new(sizes, messages[0], Watched::default(), &mut seeded(2))?;
        messages[1..]
            .iter()
            .try_for_each(|message| import.push(message))?;
        import.finish().map(drop)
    };
    let [header, a, b, c] = [0, 1, 2, 3].map(|index| &all[index][..]);
    assert!(import(3, &[header, a, b, c]).is_ok());
    for messages in [
        &[header, a, b][..],
        &[header, b, a, c],
        &[header, a, b, b],
        &[header, a, b, &c[1..]],
        &[&header[..40]],
        &[&[]],
    ] {
        assert!(matches!(
            import(3, messages),
            Err(DirectoryError::BadTransfer)
        ));
    }
    assert!(matches!(import(2, &[header]), Err(DirectoryError::Full(2))));
    assert!(matches!(
        import(3, &[&[2]]),
        Err(DirectoryError::Version(2))
    ));
    let twice = [&c[..16], &b[16..]].concat();
    assert!(matches!(
        import(3, &[header, a, b, &twice]),
        Err(DirectoryError::Map(MapError::DuplicateKey))
    ));
}
