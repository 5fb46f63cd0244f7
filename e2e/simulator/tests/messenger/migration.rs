//! HomeShards that earlier versions wrote, on a cluster that starts empty.

use std::{fs, path::PathBuf};

use anyhow::Result;
use pingpong_client::{Home, Profile};
use pingpong_client_core::{Direction, MessageState};
use pingpong_client_store::Database;
use pingpong_simulator::{Blueprint, Device, Party, World};
use tempfile::TempDir;

use crate::{SHAPE, blueprint, newest, settle, without_files};

fn fixture(name: &str) -> PathBuf {
    let fixtures = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../services/client/tests/fixtures"
    );
    PathBuf::from(fixtures).join(name)
}

/// Opens a copy of a frozen database, or imports a frozen export.
fn thaw(scratch: &TempDir, name: &str) -> Result<(Device, Profile)> {
    let directory = scratch.path().join(name);
    let path = directory.join("pingpong.db");
    let home = if name.ends_with(".export") {
        Home::import(&directory, &fixture(name), Some("fixture"))?.set_passphrase(None)?
    } else {
        fs::create_dir_all(&directory)?;
        fs::write(&path, fs::read(fixture(name))?)?;
        Home::open(&directory)?
    };
    let store = Box::new(Database::new(rusqlite::Connection::open(path)?)?);
    let device = Device::open(store, &home.profile().parameters(), &mut rand::rng());
    Ok((device, home.profile().clone()))
}

fn cluster_of(profile: &Profile, has_file_lane: bool) -> Blueprint {
    blueprint(|parameters| {
        (parameters.cluster, parameters.friends) = (profile.cluster.clone(), profile.friends);
        if !has_file_lane {
            without_files(parameters);
        }
    })
}

fn received(world: &mut World<'_>, client: usize, name: &str) -> Result<Vec<String>> {
    let history = world.home(client).history(name)?.into_iter();
    let received = history.filter(|message| message.state == MessageState::Received);
    Ok(received.map(|message| message.text).collect())
}

/// Whether the client has a file of this name with the lines 1 to `count`.
fn has_numbers(world: &mut World<'_>, client: usize, name: &str, count: u32) -> Result<bool> {
    let home = world.home(client);
    let mut files = home.files()?.into_iter().map(|(_, message)| message);
    let message = files.find(|it| it.text == name).expect("such a file");
    let numbers: String = (1..=count).map(|number| format!("{number}\n")).collect();
    Ok(home.file_bytes(message.id)? == numbers.as_bytes())
}

fn assert_all_delivered(world: &mut World<'_>, client: usize, name: &str) -> Result<()> {
    for message in world.home(client).history(name)? {
        if message.direction == Direction::Out {
            assert_eq!(message.state, MessageState::Delivered, "{}", message.text);
        }
        if let Some(file) = message.file {
            assert_eq!(file.transferred, file.size, "{}", file.name);
        }
    }
    Ok(())
}

#[test]
fn a_home_and_an_export_of_schema_1_go_on_with_their_friend_group_and_invitation() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (alice, bob) = (
        thaw(&scratch, "v1/alice.db")?,
        thaw(&scratch, "v1/bob.export")?,
    );
    let blueprint = cluster_of(&alice.1, true);
    let mut world = World::new(&blueprint, SHAPE, 1, 1)?;
    let (alice, bob, carol) = (
        world.add_home(alice.0)?,
        world.add_home(bob.0)?,
        world.add_client()?,
    );
    let link = fs::read_to_string(fixture("v1/invitation.txt"))?;
    world.home(carol).accept("alice", &link)?;
    world.home(carol).send("alice", "at last")?;
    world.home(bob).send("desk@alice", "still here")?;
    settle(&mut world)?;

    assert_eq!(
        received(&mut world, bob, "alice")?,
        ["Grüße 👋", "numbers.txt", "queued"]
    );
    assert!(has_numbers(&mut world, bob, "numbers.txt", 4000)?);
    assert_eq!(received(&mut world, alice, "carol")?, ["at last"]);
    assert_eq!(newest(&mut world, alice, "desk").text, "still here");
    assert_all_delivered(&mut world, alice, "bob")?;

    // The two have told each other of their file lanes: as texts go, this takes 470 rounds.
    world
        .home(bob)
        .send_bytes("alice", "new.bin", &[1; 100_000])?;
    world.run_until(35, |it| {
        newest(it, alice, "bob").state == MessageState::Received
    })?;
    Ok(())
}

#[test]
fn what_was_in_flight_under_schema_1_is_queued_again_and_arrives_once() -> Result<()> {
    for has_file_lane in [true, false] {
        let scratch = tempfile::tempdir()?;
        let homes = ["alice", "bob", "carol"].map(|it| thaw(&scratch, &format!("v1-busy/{it}.db")));
        let homes = homes.into_iter().collect::<Result<Vec<_>>>()?;
        let blueprint = cluster_of(&homes[0].1, has_file_lane);
        let mut world = World::new(&blueprint, SHAPE, 1, 1)?;
        for home in homes {
            world.add_home(home.0)?;
        }
        let [alice, bob, carol] = [0, 1, 2];
        let is_queued = |world: &mut World<'_>| {
            let history = world.home(alice).history("bob").unwrap();
            history.iter().all(|it| it.state == MessageState::Queued)
        };
        assert!(is_queued(&mut world), "the cluster that had them is gone");
        world.kill(Party::Client(bob));
        world.run(150)?;
        assert!(is_queued(&mut world), "their recipient has no mailbox yet");

        world.start(Party::Client(bob))?;
        settle(&mut world)?;
        let expected = [
            "numbers.txt",
            "sent while you were away",
            "second.txt",
            "queued",
        ];
        assert_eq!(received(&mut world, bob, "alice")?, expected);
        assert!(has_numbers(&mut world, bob, "numbers.txt", 9000)?);
        assert!(has_numbers(&mut world, bob, "second.txt", 1500)?);
        assert!(has_numbers(&mut world, alice, "reply.txt", 2000)?);
        assert_eq!(received(&mut world, alice, "carol")?, ["before the answer"]);
        assert_all_delivered(&mut world, alice, "bob")?;
        assert_all_delivered(&mut world, bob, "alice")?;
        assert_all_delivered(&mut world, carol, "alice")?;
    }
    Ok(())
}

#[test]
fn a_home_and_an_export_of_schema_2_go_on_with_their_pinned_text_and_file() -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let (alice, bob) = (
        thaw(&scratch, "v2/alice.db")?,
        thaw(&scratch, "v2/bob.export")?,
    );
    let blueprint = cluster_of(&alice.1, true);
    let mut world = World::new(&blueprint, SHAPE, 1, 1)?;
    let (alice, bob) = (world.add_home(alice.0)?, world.add_home(bob.0)?);
    assert_eq!(newest(&mut world, alice, "bob").state, MessageState::Sent);
    assert_eq!(
        newest(&mut world, bob, "alice").state,
        MessageState::Receiving
    );
    settle(&mut world)?;
    assert_eq!(
        received(&mut world, bob, "alice")?,
        ["Grüße 👋", "numbers.txt", "pinned"]
    );
    assert!(has_numbers(&mut world, bob, "numbers.txt", 8000)?);
    assert_all_delivered(&mut world, alice, "bob")
}
