//! Well-formed requests for what their sender has no right to. None may get an error, since
//! whether it was allowed is a secret.

use anyhow::Result;
use pingpong_protocol::{Place, Token};

use super::{
    Scene,
    peer::{Account, Connection, Peer},
};

#[test]
fn a_forged_or_borrowed_token_announces_nothing() -> Result<()> {
    let scene = Scene::new("--shards 2")?;
    let [carol, dave, mallory] = [1, 2, 3].map(Account::new);
    let mut owner = Peer::join(&scene.cluster, &carol)?;
    let mut rogue = Peer::join(&scene.cluster, &mallory)?;

    let genuine = carol.token(7, 0);
    let elsewhere = |index, generation| Token {
        place: Place { index, generation },
        ..genuine
    };
    let readdressed = |token| Token {
        mailbox: carol.mailbox(),
        ..token
    };
    let with_mac = |mac| Token { mac, ..genuine };
    let mut flipped = genuine.mac;
    flipped[15] ^= 0x80;
    for (what, token) in [
        ("no MAC", with_mac([0; 16])),
        ("one wrong bit", with_mac(flipped)),
        ("another place", elsewhere(8, 0)),
        ("a later generation", elsewhere(7, 1)),
        ("a place past the end", carol.token(7 + 512, 0)),
        ("a token of Dave's", readdressed(dave.token(7, 0))),
        ("Mallory's own token", readdressed(mallory.token(7, 0))),
    ] {
        assert_eq!(rogue.notify(token)?.stored, 1, "{what} shows in the reply");
        assert_eq!(owner.news()?, [], "{what} was accepted");
    }

    rogue.notify(genuine)?;
    assert_eq!(owner.news()?, [(7, 1)]);
    scene.assert_unharmed()
}

#[test]
fn a_revoked_token_announces_nothing_and_its_successor_does() -> Result<()> {
    let scene = Scene::new("--copies 2")?;
    let carol = Account::new(1);
    let mut owner = Peer::join(&scene.cluster, &carol)?;
    let mut rogue = Peer::join(&scene.cluster, &Account::new(2))?;
    let last_slot = rogue.request(None, Some((carol.token(0, 0), u32::MAX)), [1; 16]);
    rogue.ask(last_slot.clone())?;
    assert_eq!(owner.news()?, [(0, 1)]);

    owner = Peer::greet(&Connection::to(&scene.cluster)?, &carol)?;
    assert_eq!(owner.open(&carol, 1)?.slots[0], 0);
    rogue.ask(last_slot)?;
    assert_eq!(owner.news()?, []);

    rogue.notify(carol.token(0, 1))?;
    assert_eq!(owner.news()?, [(0, 1)]);
    scene.assert_unharmed()
}

#[test]
fn only_the_account_key_opens_a_mailbox() -> Result<()> {
    let scene = Scene::new("")?;
    let carol = Account::new(1);
    let mut owner = Peer::join(&scene.cluster, &carol)?;
    let mut friend = Peer::join(&scene.cluster, &Account::new(2))?;
    friend.notify(carol.token(0, 0))?;
    assert_eq!(owner.news()?, [(0, 1)]);

    // Whoever opens Carol's mailbox sees slot 1 there, and can then revoke all her friends.
    let read_and_revoke = |account: &Account| -> Result<u32> {
        let connection = Connection::to(&scene.cluster)?;
        let seen = Peer::greet(&connection, account)?.open(account, 0)?.slots[0];
        Peer::greet(&connection, account)?.open(account, u32::MAX)?;
        Ok(seen)
    };
    let impostor = Account {
        secret: [3; 32],
        key: carol.key.clone(),
    };
    assert_eq!(read_and_revoke(&impostor)?, 0);
    friend.notify(carol.token(1, 0))?;
    assert_eq!(owner.news()?, [(1, 1)]);

    assert_eq!(read_and_revoke(&carol)?, 1);
    friend.notify(carol.token(2, 0))?;
    assert_eq!(owner.news()?, []);
    scene.assert_unharmed()
}

#[test]
fn duplicate_keys_read_as_one_of_their_cells_and_crowd_out_no_other() -> Result<()> {
    let scene = Scene::new("--writes 8")?;
    let mut honest = Peer::join(&scene.cluster, &Account::new(1))?;
    let mut rogues = (2..14)
        .map(|number| Peer::join(&scene.cluster, &Account::new(number)))
        .collect::<Result<Vec<_>>>()?;
    let taken = [0xee; 16];
    honest.ask(honest.request(Some((taken, 1)), None, [1; 16]))?;

    // 96 cells under one key in a round are more than a bucket of every tier and the stash hold.
    for round in 1..=20 {
        for rogue in &mut rogues {
            rogue.send(&rogue.request(Some((taken, 2)), None, taken));
        }
        honest.ask(honest.request(Some(([round; 16], round)), None, taken))?;
        for rogue in &mut rogues {
            let answer = rogue.answer()?;
            assert_eq!(answer.stored, 0xff);
            assert!(matches!(answer.cells[..], [1 | 2]));
        }
    }
    for round in 1..=20 {
        assert_eq!(honest.read([round; 16])?, round);
    }

    let rogue = &mut rogues[0];
    rogue.ask(rogue.request(Some(([0xdd; 16], 2)), None, taken))?;
    assert!(matches!(honest.read(taken)?, 1 | 2));
    assert_eq!(honest.read([0xdd; 16])?, 2);
    scene.assert_unharmed()
}

#[test]
fn a_flood_of_writes_replaces_only_the_writers_own_cells() -> Result<()> {
    const RING: u8 = 64;
    let scene = Scene::new(&format!("--ring {RING}"))?;
    let mut honest = Peer::join(&scene.cluster, &Account::new(1))?;
    honest.ask(honest.request(Some(([0xff; 16], 7)), None, rand::random()))?;

    let mut rogue = Peer::join(&scene.cluster, &Account::new(2))?;
    for number in 1..=3 * RING {
        rogue.counter = number.into();
        let write = rogue.request(Some(([number; 16], number)), None, rand::random());
        assert_eq!(rogue.ask(write)?.stored, 1);
    }
    assert_eq!(honest.read([0xff; 16])?, 7);
    assert_eq!(honest.read([2 * RING + 1; 16])?, 2 * RING + 1);
    scene.assert_unharmed()
}

#[test]
fn a_write_with_an_old_counter_replaces_nothing_and_announces_nothing() -> Result<()> {
    const RING: u8 = 64;
    let scene = Scene::new(&format!("--ring {RING}"))?;
    let carol = Account::new(1);
    let mut owner = Peer::join(&scene.cluster, &carol)?;
    let mut writer = Peer::join(&scene.cluster, &Account::new(2))?;
    let mut write = |counter, number: u8, slot: Option<u32>| -> Result<u32> {
        writer.counter = counter;
        let notification = slot.map(|slot| (carol.token(0, 0), slot));
        let request = writer.request(Some(([number; 16], number)), notification, rand::random());
        Ok(writer.ask(request)?.stored)
    };
    for number in 1..=RING {
        assert_eq!(write(5, number, None)?, 1);
    }

    assert_eq!(write(5, 100, Some(1))?, 0);
    assert_eq!(owner.news()?, []);
    assert_eq!([owner.read([1; 16])?, owner.read([100; 16])?], [1, 0]);
    assert_eq!(write(6, 101, Some(1))?, 1);
    assert_eq!(owner.news()?, [(0, 1)]);
    assert_eq!(owner.read([101; 16])?, 101);
    scene.assert_unharmed()
}
