use std::{collections::BTreeMap, fs, os::unix::fs::symlink, path::Path};

use anyhow::Result;
use pingpong_client::Home;
use pingpong_process::{Entry, FileEntry, User, noise, wait_for};
use pingpong_protocol::directory::{ANSWER_BYTES, ASK_BYTES, PERIOD};

use crate::{assert_says, cluster, friends, pingpong_path};

fn only_file(user: &User) -> Result<Option<FileEntry>> {
    let files = user.entries(&["files", "--json"])?;
    Ok(files.into_iter().next().and_then(|entry| entry.file))
}

fn listing(folder: &Path) -> Result<BTreeMap<String, String>> {
    let mut listing = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let text = fs::read_to_string(entry.path()).unwrap_or_default();
        listing.insert(entry.file_name().to_string_lossy().into(), text);
    }
    Ok(listing)
}

#[test]
fn a_file_shows_its_progress_and_goes_on_after_both_sides_are_killed() -> Result<()> {
    let cluster = cluster("--round 25ms")?;
    let ([alice, bob], [alice_online, bob_online]) = friends(&cluster)?;
    let bytes = noise(1 << 20);
    alice_online.stop()?;
    alice.send_file(&bob, "scan 1.pdf", &bytes)?;
    assert_says(
        &alice.ok(&["files"])?,
        "to bob (queued, you are offline): scan 1.pdf, 1.0 MiB, 0%, about 6 seconds left",
    );
    alice.send(&bob, "it is on its way")?;

    let alice_online = alice.run()?;
    bob.wait_to_receive(&alice, 2)?;
    let has_begun = || Ok(only_file(&bob)?.is_some_and(|file| file.transferred > 0));
    wait_for("a part of the file", has_begun)?;
    drop((alice_online, bob_online));
    let part = only_file(&bob)?.unwrap();
    assert!(part.transferred < 1 << 20 && part.seconds_left.is_some() && part.path.is_none());
    assert_eq!(bob.received(&alice)?, ["scan 1.pdf", "it is on its way"]);

    let (_alice_online, mut bob_online) = (alice.run()?, bob.run()?);
    bob_online.wait_to_say("a file from alice")?;
    let saved = only_file(&bob)?.unwrap().path.unwrap();
    assert_eq!(saved, bob.home.join("downloads/scan 1.pdf"));
    assert!(fs::read(saved)? == bytes);
    assert_says(&alice.ok(&["files", "--follow"])?, "(delivered)");
    Ok(())
}

#[test]
fn files_travel_as_texts_do_in_a_cluster_without_the_file_lane() -> Result<()> {
    let cluster = cluster("--round 25ms --no-files")?;
    let ([alice, bob], _online) = friends(&cluster)?;
    let bytes = noise(20_000);
    alice.send_file(&bob, "small.bin", &bytes)?;
    assert!(bob.wait_for_file(&alice, "small.bin")? == bytes);
    assert_says(&alice.ok(&["status"])?, "without the file lane");
    Ok(())
}

#[test]
fn an_account_without_the_file_lane_has_less_traffic_and_still_exchanges_files() -> Result<()> {
    let cluster = cluster("--round 25ms")?;
    let (alice, profile) = (cluster.user("alice")?, cluster.path("profile.json"));
    let bob = User::new(pingpong_path().as_ref(), "bob", cluster.path("bob"));
    let init = ["init", "--no-files", "--profile", profile.to_str().unwrap()];
    let said = String::from_utf8(bob.output(&init, &[])?.stderr)?;
    assert_says(&said, "a day while online, without the file lane");
    alice.befriend(&bob)?;
    let (alice_online, _bob_online) = (alice.run()?, bob.run()?);

    let bytes = noise(10_000);
    for (from, to) in [(&alice, &bob), (&bob, &alice)] {
        let name = format!("from {}", from.name);
        from.send_file(to, &name, &bytes)?;
        assert!(to.wait_for_file(from, &name)? == bytes);
    }
    let traffic = |user: &User| anyhow::Ok(user.status()?["bytes_per_day"].as_u64().unwrap());
    // The directory's turns come on top for both.
    let turns = (ASK_BYTES + ANSWER_BYTES) as u64 * 86_400_000 / 25 / PERIOD;
    assert!(traffic(&alice)? - turns > 10 * (traffic(&bob)? - turns));
    let backend = &cluster.nodes()?[1];
    assert_eq!(backend.metric("pingpong_file_lane_accounts")?, 1);

    alice_online.stop()?;
    alice.ok(&["init", "--update", "--no-files"])?;
    assert_eq!(traffic(&alice)?, traffic(&bob)?);
    alice.run()?.wait_to_say("online")?;
    assert_eq!(alice.status()?["file_lane"], false);
    Ok(())
}

#[test]
fn a_file_stays_in_the_download_folder_and_replaces_nothing_whatever_its_name() -> Result<()> {
    let cluster = cluster("--round 25ms")?;
    let ([alice, bob], _online) = friends(&cluster)?;
    let (outside, folder) = (cluster.path("outside"), cluster.path("outside/downloads"));
    bob.ok(&["init", "--update", "--downloads", folder.to_str().unwrap()])?;
    fs::write(folder.join("mine.txt"), "bob's")?;
    symlink(outside.join("through the link"), folder.join("link"))?;

    let absolute = outside.join("absolute");
    let long = "n".repeat(300) + ".txt";
    let names = [
        ("../up", "up"),
        (absolute.to_str().unwrap(), "absolute"),
        (r"..\windows", "windows"),
        ("..", "file"),
        ("", "file (2)"),
        (".profile", "profile"),
        ("\u{1b}[2J\n\0\u{202e}x", "_[2J___x"),
        ("mine.txt", "mine (2).txt"),
        ("mine.txt", "mine (3).txt"),
        ("link", "link (2)"),
        (&long, &long[104..]),
    ];
    let mut expected = listing(&folder)?;
    let mut home = Home::open(&alice.home)?;
    for (number, (given, saved)) in names.into_iter().enumerate() {
        home.send_bytes("bob", given, number.to_string().as_bytes())?;
        expected.insert(saved.into(), number.to_string());
    }
    let is_saved = |entry: &&Entry| entry.file.as_ref().is_some_and(|it| it.path.is_some());
    wait_for("every file", || {
        Ok(bob.history(&alice)?.iter().filter(is_saved).count() == names.len())
    })?;
    assert_eq!(listing(&folder)?, expected);
    assert_eq!(Vec::from_iter(listing(&outside)?.keys()), ["downloads"]);
    Ok(())
}

#[test]
fn a_file_that_cannot_be_saved_is_kept_and_texts_go_on() -> Result<()> {
    let cluster = cluster("--round 25ms")?;
    let ([alice, bob], [_alice_online, mut bob_online]) = friends(&cluster)?;
    fs::write(bob.home.join("downloads"), "not a folder")?;
    Home::open(&alice.home)?.send_bytes("bob", "a.txt", b"kept")?;
    bob_online.wait_to_say("The file is kept; `pingpong files save 1 --to DIR`")?;
    alice.send(&bob, "and this")?;
    assert_eq!(bob.wait_to_receive(&alice, 2)?[1], "and this");

    let folder = cluster.path("elsewhere");
    let save = ["files", "save", "1", "--to", folder.to_str().unwrap()];
    assert_eq!(fs::read(bob.ok(&save)?.trim_end())?, b"kept");
    assert_says(&bob.refused(&save, &[])?, "saved already");
    Ok(())
}
