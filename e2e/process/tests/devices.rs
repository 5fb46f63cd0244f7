//! Devices, backups and groups on the command line, in both modes.

use std::fs;

use anyhow::Result;
use pingpong_process::{Cluster, User, noise, wait_for};

use crate::{assert_says, cluster, pingpong_path};

const BACKUP: (&str, &str) = ("PINGPONG_BACKUP_PASSPHRASE", "correct horse");

/// Friends know it as Alice. It has no account yet.
fn machine(cluster: &Cluster, folder: &str) -> User {
    let mut user = User::new(pingpong_path().as_ref(), "alice", cluster.path(folder));
    user.environment.push(BACKUP);
    user
}

fn init(cluster: &Cluster, user: &User, more: &[&str]) -> Result<String> {
    let profile = cluster.path("profile.json");
    user.ok(&[
        &[
            "init",
            "--unencrypted",
            "--profile",
            profile.to_str().unwrap(),
        ],
        more,
    ]
    .concat())
}

fn wait_to_show(user: &User, arguments: &[&str], words: &str) -> Result<()> {
    wait_for(&format!("{arguments:?} to show {words:?}"), || {
        Ok(String::from_utf8(user.output(arguments, b"")?.stdout)?.contains(words))
    })
}

fn story(options: &str) -> Result<()> {
    let cluster = cluster(options)?;
    let [alice, phone, new] = ["alice", "phone", "new"].map(|folder| machine(&cluster, folder));
    let [bob, carol] =
        ["bob", "carol"].map(|it| User::new(pingpong_path().as_ref(), it, cluster.path(it)));
    [&alice, &bob, &carol]
        .into_iter()
        .try_for_each(|user| init(&cluster, user, &[]).map(drop))?;
    alice.befriend(&bob)?;
    alice.befriend(&carol)?;
    alice.ok(&["group", "create", "desk", "bob", "carol"])?;
    bob.send(&alice, "early words")?;
    let (laptop, _friends) = (alice.run()?, [bob.run()?, carol.run()?]);
    for member in [&bob, &carol] {
        wait_to_show(member, &["group"], "desk@alice")?;
    }
    bob.ok(&["group", "nickname", "desk@alice", "Bob"])?;
    wait_to_show(&carol, &["group", "members", "desk@alice"], "Bob")?;
    for member in [&bob, &carol] {
        member.ok(&["group", "connect", "desk@alice"])?;
    }
    wait_to_show(&carol, &["friends"], "Bob: friend")?;

    let link = alice.ok(&["devices", "link", "phone"])?;
    assert!(init(&cluster, &phone, &["--link", &link[..60]]).is_err() && !phone.home.exists());
    init(
        &cluster,
        &phone,
        &["--link", &format!("<{}>\r\n", link.trim().to_uppercase())],
    )?;
    let mut pocket = phone.run()?;
    wait_to_show(&phone, &["history", "bob"], "bob: early words")?;
    phone.send(&bob, "from the phone")?;
    wait_to_show(
        &alice,
        &["history", "bob"],
        "you (delivered): from the phone",
    )?;
    fs::write(cluster.path("plan.pdf"), noise(1500))?;
    carol.ok(&[
        "send",
        "desk@alice",
        "--file",
        cluster.path("plan.pdf").to_str().unwrap(),
    ])?;
    for device in [&alice, &phone] {
        wait_to_show(device, &["files"], "saved as")?;
        assert_eq!(
            fs::read(device.home.join("downloads/plan.pdf"))?,
            noise(1500)
        );
    }

    let file = cluster.path("alice.backup");
    let file = file.to_str().unwrap();
    alice.ok(&["backup", file])?;
    assert!(!String::from_utf8_lossy(&fs::read(file)?).contains("early words"));
    assert_says(&alice.refused(&["backup", file], b"")?, "exists");
    alice.ok(&["devices", "remove", "phone"])?;
    pocket.wait_to_say("this device was removed")?;
    assert_says(
        &phone.refused(&["send", "bob", "x"], b"")?,
        "has been removed",
    );
    wait_to_show(&bob, &["history", "alice"], "alice removed a device")?;

    drop(laptop);
    let mut wrong = machine(&cluster, "new");
    wrong.environment.push((BACKUP.0, "wrong"));
    assert_says(
        &wrong.refused(&["restore", file, "--unencrypted"], b"")?,
        "passphrase",
    );
    new.ok(&["restore", file, "--unencrypted"])?;
    assert_says(
        &wrong.refused(&["backup", &format!("{file}2")], b"")?,
        "your first backup",
    );
    let _online = new.run()?;
    new.send(&bob, "I am back")?;
    wait_to_show(&bob, &["history", "alice"], "alice: I am back")?;
    bob.ok(&["send", "desk@alice", "welcome"])?;
    wait_to_show(&new, &["history", "desk"], "bob: welcome")?;
    assert_says(&new.ok(&["history", "bob"])?, "early words");
    assert_says(&bob.ok(&["history", "alice"])?, "alice restored a backup");
    Ok(())
}

#[test]
fn a_person_links_a_phone_removes_it_loses_the_laptop_and_goes_on_from_a_backup() -> Result<()> {
    story("--round 20ms")
}

#[test]
fn the_same_works_in_pir_mode() -> Result<()> {
    story("--mode pir --round 50ms")
}
