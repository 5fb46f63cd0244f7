//! Two real server processes on loopback.

mod pair;

use std::{
    collections::BTreeMap,
    io::{Read, Write as _},
    iter::repeat_with,
    net::TcpStream,
    sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    thread,
    time::Duration,
};

use pingpong_drop_client::{Error, Remote, describe, runtime};
use pingpong_drop_core::{
    Card, Post, Refusal, Secret, Side, Status, Target, Write,
    cells::Cells,
    desk::{Denial, Request},
};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use self::pair::{Client, Pair, message, now, wait_for};

#[test]
fn after_kill_9_of_either_side_at_any_moment_a_write_is_in_both_or_in_neither() {
    const KILLS: usize = 16;
    let mut pair = Pair::start();
    let (servers, next, accepted, is_over) = (
        pair.servers.clone(),
        AtomicU32::new(1),
        AtomicU32::new(0),
        AtomicBool::new(false),
    );
    let keep_writing = || {
        let (mut client, mut outcomes) = (Client::new(&servers), Vec::new());
        while !is_over.load(Relaxed) {
            let Some(status) = client.status() else {
                thread::sleep(Duration::from_millis(10));
                continue;
            };
            let number = next.fetch_add(1, Relaxed);
            let is_taken = client.send(client.write(status, number).bytes()) == Some(Ok(()));
            accepted.fetch_add(is_taken.into(), Relaxed);
            outcomes.push((number, is_taken));
        }
        outcomes
    };
    let outcomes = thread::scope(|scope| {
        let writers = [(); 4].map(|()| scope.spawn(keep_writing));
        let mut rng = StdRng::seed_from_u64(1);
        let killing = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            for _ in 0..KILLS {
                let before = accepted.load(Relaxed);
                wait_for("writes to flow", || accepted.load(Relaxed) > before + 4);
                thread::sleep(Duration::from_micros(rng.random_range(0..20_000)));
                pair.restart([&[Side::A][..], &[Side::B], &Side::BOTH][rng.random_range(0..3)]);
            }
        }));
        is_over.store(true, Relaxed);
        killing.unwrap();
        BTreeMap::from_iter(writers.into_iter().flat_map(|it| it.join().unwrap()))
    });
    // A write that one side alone had applied would turn every mailbox of its epoch into noise.
    let arrived = pair.read_all();
    assert!(arrived.iter().all(|number| outcomes.contains_key(number)));
    assert!(
        outcomes
            .iter()
            .all(|(number, is_taken)| !is_taken || arrived.contains(number))
    );
    assert!(
        outcomes.values().any(|is_taken| !is_taken),
        "no kill met a write"
    );
    assert_eq!(
        Side::BOTH.map(|side| pair.metric(side, "resets_total")),
        [0, 0]
    );
}

#[test]
fn a_malformed_replayed_or_oversized_write_is_refused_and_changes_nothing() {
    let mut pair = Pair::start();
    let mut client = Client::new(&pair.servers);
    let good = client.deliver(1);
    for _ in 0..2 {
        let again = client.send_until_decided(|_, _| good.clone(), &[]);
        assert!(
            matches!(again, Err(Refusal::Replayed | Refusal::Stale)),
            "{again:?}"
        );
        pair.restart(&Side::BOTH);
    }
    let mut refusal = |change: fn(&mut Vec<u8>)| {
        let make = |client: &Client, status| {
            let mut bytes = client.write(status, 2).bytes().to_vec();
            change(&mut bytes);
            bytes
        };
        client
            .send_until_decided(make, &[Refusal::Stale])
            .unwrap_err()
    };
    assert_eq!(refusal(Vec::clear), Refusal::Malformed);
    assert_eq!(refusal(|it| it.push(0)), Refusal::Malformed);
    assert_eq!(refusal(|it| it.truncate(700)), Refusal::Malformed);
    assert_eq!(refusal(|it| it[0] = 2), Refusal::Malformed);
    // The tags of side a and of side b.
    assert_eq!(
        refusal(|it| *it.iter_mut().nth_back(30).unwrap() ^= 1),
        Refusal::Malformed
    );
    assert_eq!(
        refusal(|it| *it.iter_mut().nth_back(10).unwrap() ^= 1),
        Refusal::Audit
    );

    let (servers, rng) = (&pair.servers, &mut StdRng::seed_from_u64(2));
    let mut send = |mailbox, age, bits| {
        let make = |_: &Client, status: Status| {
            let (when, target) = ((status.epoch - age, bits), Target::public(mailbox));
            let mut writes = repeat_with(|| Write::new(servers, when, target, &message(3), rng));
            // Not one that has more work by luck.
            let write = writes.find(|it| it.work_bits() == u32::from(bits));
            write.unwrap().bytes().to_vec()
        };
        client.send_until_decided(make, &[Refusal::Stale][..usize::from(age == 0)])
    };
    assert_eq!(send(3, 2, 10), Err(Refusal::Stale));
    assert_eq!(send(3, 0, 0), Err(Refusal::Work));
    assert_eq!(
        send(servers.parameters.reserved().start, 0, 10),
        Err(Refusal::Audit)
    );

    // The answer comes before any of the body does.
    let (mut stream, mut head) = (
        TcpStream::connect(&servers.a.url["http://".len()..]).unwrap(),
        [0; 12],
    );
    stream
        .write_all(b"POST /v1/write HTTP/1.1\r\nhost: a\r\ncontent-length: 999999999\r\n\r\n")
        .unwrap();
    stream.read_exact(&mut head).unwrap();
    assert_eq!(&head, b"HTTP/1.1 400");

    assert_eq!(pair.read_all(), [1]);
    assert_eq!(pair.metric(Side::A, "writes_total{outcome=\"audit\"}"), 2);
    assert_eq!(pair.metric(Side::B, "writes_total{outcome=\"audit\"}"), 1);
}

#[test]
fn when_a_side_loses_its_disk_the_two_go_on_together_and_say_so() {
    let mut pair = Pair::start();
    let mut client = Client::new(&pair.servers);
    for (number, side) in (1..).zip(Side::BOTH) {
        client.deliver(10);
        pair.wipe(side);
        client.deliver(number);
        assert!(pair.read_all().contains(&number));
        assert!(
            Side::BOTH
                .iter()
                .all(|side| pair.metric(*side, "resets_total") > 0)
        );
    }
}

#[test]
fn only_the_newsroom_opens_desks_reads_and_raises_the_proof_of_work() {
    let (mut pair, runtime) = (Pair::start(), runtime().unwrap());
    let servers = pair.servers.clone();
    let with_slash = format!("{}/", servers.a.url);
    let swapped = describe([&servers.b.url, &with_slash], None);
    assert_eq!(runtime.block_on(swapped).unwrap(), servers);
    let publish = |secret: &Secret, card: &Card| {
        let cells = Cells::seal(&servers.parameters, &[], &mut rand::rng());
        let post = Post::sign(
            secret,
            &servers.id(),
            now(),
            (secret.exchange_key(), 0),
            cells,
        )
        .encode();
        let request = Request::Publish {
            cards: vec![card.clone()],
            post,
            is_jammed: true,
        };
        let mut remote = Remote::new(&servers, secret, None).unwrap();
        runtime
            .block_on(remote.publish(Side::A, &request))
            .unwrap()
            .1
            .remove(0)
    };
    let (stranger, mut client) = (Secret::random(&mut rand::rng()), Client::new(&servers));
    assert_eq!(
        publish(&stranger, &pair::card(&stranger, &servers)),
        Err(Denial::NotNewsroom)
    );
    publish(&stranger, &pair.card).unwrap();
    let read = runtime.block_on(Remote::new(&servers, &stranger, None).unwrap().read(0));
    assert!(matches!(
        read,
        Err(Error::Denied(Side::A, Denial::NotJournalist))
    ));
    assert_eq!(
        (
            client.board().unwrap().status.work_bits,
            client.board().unwrap().posts.len()
        ),
        (10, 0)
    );

    // As a collector does, since a report lapses.
    wait_for("more work", || {
        publish(&pair.journalist, &pair.card).unwrap();
        client.status().unwrap().work_bits == 14 && pair.metric(Side::A, "jammed") == 1
    });
    pair.restart(&[Side::A]);
    let board = client.board().or_else(|| client.board()).unwrap();
    assert_eq!(
        (board.cards, board.posts.len()),
        (vec![pair.card.clone()], 1)
    );
}
