//! Runs the map and the service on secrets, on both vector paths, for valgrind to watch. `e2e/oblivious.sh`
//! builds and runs it. With the argument `value` or `found` it leaks on purpose, which must be caught.

use pingpong_directory::*;
use pingpong_directory_protocol::{
    Answer, Cursor, Identity, Issuer, Letter, Name, Reply, Request, Slot,
};
use pingpong_oblivious::{Flag, Reveal, Word, conceal, on_portable_path, vector_path};
use rand::{SeedableRng, rngs::ChaCha8Rng};

fn main() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    if let Some(control) = std::env::args().nth(1) {
        // The secret has been through a load, pages and evictions, and must still be tracked.
        let (found, value) = map(MapSizes::new(60, 4).with_cache(0), 60, rng);
        let secret = if control == "found" {
            found.to_word()
        } else {
            value
        };
        if secret.leak_on_purpose() == 0 {
            println!("the last find missed");
        }
        return;
    }
    everything(rng);
    on_portable_path(|| everything(rng));
}

fn everything(rng: &mut ChaCha8Rng) {
    let in_parts = MapSizes {
        load_bytes: 0,
        ..MapSizes::new(1200, 4).with_cache(20_000)
    };
    for (sizes, loaded) in [
        (in_parts, 1200),
        (MapSizes::new(50, 32), 30),
        (MapSizes::new(32_769, 4).with_cache(1 << 20), 0),
    ] {
        assert!(
            map(sizes, loaded, rng).0.reveal(Reveal::Test),
            "the last find missed"
        );
    }
    // This is the smallest load that also builds a tree of labels. The other path runs the same steps.
    if vector_path() != "portable" {
        map(MapSizes::new(32_769, 4), 2, rng);
    }
    lists(rng);
    service(rng);
    println!("ran the {} path", vector_path());
}

fn secret(number: u64) -> Word {
    conceal(&number.to_le_bytes())[0]
}

fn key(number: u64) -> Key {
    Key::new([secret(number), secret(7)]).at(secret(number % 3))
}

/// Returns what a last find gave, for a key that is there.
fn map(sizes: MapSizes, loaded: u64, rng: &mut ChaCha8Rng) -> (Flag, Word) {
    let value = |number: u64| vec![secret(number + 1); sizes.value_words];
    let mut map = if loaded == 0 {
        Map::new(sizes, MemoryVolume::default(), rng).unwrap()
    } else {
        let mut loader = Loader::new(sizes, MemoryVolume::default(), rng).unwrap();
        for number in 0..loaded {
            loader
                .push(key(number), secret(number).bit(0), &value(number))
                .unwrap();
        }
        loader.finish().unwrap()
    };
    let mut got = value(0);
    for number in 0..12 {
        map.insert(key(2 * number), &value(number)).unwrap();
        map.delete(key(number + 3)).unwrap();
        map.find(key(number), &mut got).unwrap();
    }
    (
        map.find(key(u64::from(loaded > 0)), &mut got).unwrap(),
        got[0],
    )
}

fn lists(rng: &mut ChaCha8Rng) {
    let mut lists = Multimap(Map::new(MapSizes::new(4, 4), MemoryVolume::default(), rng).unwrap());
    let (key, mut value) = ([secret(1), secret(2)], [secret(3); 4]);
    for index in 0..4 {
        lists.insert(key, &value).unwrap();
        lists.find(key, secret(index), &mut value).unwrap();
    }
    lists.delete(key, secret(1), &mut value).unwrap();
}

fn service(rng: &mut ChaCha8Rng) {
    let (issuer, alice, bob) = (
        Issuer::from_seed([1; 32]),
        Identity::from_seed([2; 32]),
        Identity::from_seed([3; 32]),
    );
    let policy = Policy {
        issuer_keys: vec![issuer.stamp_key()],
        recovery_seconds: 100,
        ..Policy::new([4; 32])
    };
    let sizes = Sizes {
        accounts: 3,
        cache_bytes: 0,
    };
    let mut directory = Directory::new(sizes, policy, 1000, MemoryVolume::default(), rng).unwrap();
    for account in 0..3 {
        directory.admit([account; 16]).unwrap();
    }
    let name = Name::new("check", "alice").unwrap();
    let voucher = issuer.vouch(&name, &alice.owner(&name), 0..5000);

    // Once while the directory is recovering, and once after that and a transfer.
    for now in [1000, 2000] {
        let mut ask = |account: u8, request: Request| {
            let reply = directory
                .serve([account; 16], now, request.as_bytes())
                .unwrap();
            Reply::decode(&reply).unwrap().answer
        };
        ask(0, Request::dummy());
        ask(0, Request::release(&alice, &name));
        ask(1, Request::claim(&bob, (&name, 1), None, rng));
        ask(
            0,
            Request::claim_vouched(&alice, (&name, 1), &voucher, rng).unwrap(),
        );
        let Answer::Found { record, .. } = ask(1, Request::find(&name)) else {
            panic!("the name was not found");
        };
        let record = record.open(&name).unwrap();
        let letter = Letter {
            from: None,
            note: "hello".into(),
            invitation: vec![1],
        };
        let (slot, letter) = (Slot::all()[1], letter.seal(&bob, &record, rng).unwrap());
        ask(1, Request::withdraw(slot));
        assert_eq!(ask(1, Request::leave(slot, &record, &letter)), Answer::Left);
        ask(0, Request::collect(&alice, &name, Cursor::default()));

        let mut messages = directory.export().map(Result::unwrap);
        // A bulk load first, and then a copy so roomy that it takes single insertions.
        let accounts = if now == 1000 { sizes.accounts } else { 64 };
        let mut import = Import::new(
            Sizes { accounts, ..sizes },
            &messages.next().unwrap(),
            MemoryVolume::default(),
            rng,
        )
        .unwrap();
        messages.for_each(|message| import.push(&message).unwrap());
        directory = import.finish().unwrap();
    }
    directory.remove([1; 16]).unwrap();
}
