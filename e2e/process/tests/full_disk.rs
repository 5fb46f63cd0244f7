//! A client whose disk fills up. The disk is a small tmpfs in a mount namespace of the test's own.
#![cfg(target_os = "linux")]

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader},
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use anyhow::{Result, ensure};
use pingpong_process::{Cluster, User, Wiretap, frame_sizes, noise, wait_for};

use crate::{assert_says, cluster, pingpong_path};

/// Mounts the disk, writes a program that runs `pingpong` beside it, and stays until its input ends.
const MOUNT: &str = r#"
    mount -t tmpfs -o "size=$2" tmpfs "$1" || exit
    enter="nsenter --target $$ --user --mount --preserve-credentials"
    printf '#!/bin/sh\nexec %s "%s" "$@"\n' "$enter" "$3" > "$1.sh" && chmod +x "$1.sh" || exit
    echo mounted; exec cat
"#;

struct Disk {
    namespace: Child,
    /// Its home is the whole disk.
    user: User,
}

impl Disk {
    /// With an account for Bob, who reaches the cluster at `address` if there is one.
    fn new(cluster: &Cluster, size: &str, address: Option<String>) -> Result<Self> {
        let home = cluster.path("bob");
        fs::create_dir(&home)?;
        let mut unshare = Command::new("unshare");
        unshare.args(["--map-root-user", "--mount", "sh", "-c", MOUNT, "sh"]);
        unshare.arg(&home).args([size, pingpong_path()]);
        let mut namespace = unshare
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut said = String::new();
        BufReader::new(namespace.stdout.take().unwrap()).read_line(&mut said)?;
        let user = User::new(&cluster.path("bob.sh"), "bob", home);
        let disk = Self { namespace, user };
        ensure!(said == "mounted\n", "this test needs user namespaces");

        let (path, json) = (
            cluster.path("bob.json"),
            fs::read(cluster.path("profile.json"))?,
        );
        let mut profile: serde_json::Value = serde_json::from_slice(&json)?;
        if let Some(address) = address {
            profile["addresses"] = vec![address].into();
        }
        fs::write(&path, profile.to_string())?;
        disk.user
            .ok(&["init", "--profile", path.to_str().unwrap()])?;
        Ok(disk)
    }

    /// A file on the disk, as this process reaches it.
    fn path(&self, name: &str) -> PathBuf {
        let (pid, home) = (self.namespace.id(), self.user.home.display());
        format!("/proc/{pid}/root{home}/{name}").into()
    }

    fn fill(&self) -> Result<()> {
        let mut filler = File::options()
            .append(true)
            .create(true)
            .open(self.path("filler"))?;
        let error = io::copy(&mut io::repeat(1), &mut filler).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::StorageFull);
        Ok(())
    }

    fn free(&self) -> Result<()> {
        Ok(fs::remove_file(self.path("filler"))?)
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        self.namespace.kill().ok();
        self.namespace.wait().ok();
    }
}

#[test]
fn a_full_disk_halts_a_client_which_goes_on_by_itself_and_the_network_sees_neither() -> Result<()> {
    let cluster = cluster("--round 50ms")?;
    let tap = Wiretap::new(cluster.nodes()?[0].address)?;
    let disk = Disk::new(&cluster, "16m", Some(format!("http://{}", tap.address)))?;
    let (alice, bob) = (cluster.user("alice")?, &disk.user);
    alice.befriend(bob)?;
    bob.ok(&["invite", "carol"])?;
    let (_alice_online, mut bob_online) = (alice.run()?, bob.run()?);
    bob_online.wait_to_say("is now your friend")?;

    disk.fill()?;
    // Until the room that the database and its log already have is used up.
    let mut texts = Vec::new();
    wait_for("the halt", || {
        texts.push(format!("text {}", texts.len()));
        alice.send(bob, texts.last().unwrap())?;
        disk.fill()?;
        Ok(bob.status()?["connection"]["state"] == "halted")
    })?;
    assert_says(
        &bob.ok(&["status"])?,
        "halted, with only cover traffic: the disk is full",
    );
    texts.push("during the halt".into());
    alice.send(bob, "during the halt")?;
    let mut packets = tap.take();
    let before = frame_sizes(&packets, true).len();
    wait_for("cover traffic", || {
        packets.extend(tap.take());
        Ok(frame_sizes(&packets, true).len() >= before + 30)
    })?;
    let history = alice.history(bob)?;
    let delivered = history.iter().filter(|it| it.state == "delivered").count();
    assert!((delivered..texts.len()).contains(&bob.received(&alice)?.len()));
    bob.ok(&["friends", "remove", "carol"])?;

    disk.free()?;
    bob_online.wait_to_say("messages flow again")?;
    assert_eq!(bob.wait_to_receive(&alice, texts.len())?, texts);
    alice.wait_until_all(bob, "delivered")?;
    assert_eq!(bob.status()?["connection"]["state"], "online");
    packets.extend(tap.take());
    let is_new = |bytes: &[u8]| bytes.starts_with(b"PRI * HTTP/2.0");
    assert_eq!(packets.iter().filter(|it| is_new(&it.bytes)).count(), 1);
    let frames = frame_sizes(&packets, true);
    // Every fourth frame also carries a request to the directory.
    assert!(
        frames[before..] == frames[before - 4..frames.len() - 4],
        "{frames:?}"
    );
    assert!(bob_online.stop()?.success());
    Ok(())
}

#[test]
fn on_a_full_disk_history_is_read_a_friend_is_removed_and_the_account_is_exported() -> Result<()> {
    let cluster = cluster("--round 50ms")?;
    let mut disk = Disk::new(&cluster, "32m", None)?;
    disk.user.environment = vec![("PINGPONG_PASSPHRASE", "correct horse")];
    let (alice, eve, bob) = (cluster.user("alice")?, cluster.user("eve")?, &disk.user);
    for friend in [&alice, &eve] {
        bob.befriend(friend)?;
        bob.send(friend, &format!("for {}", friend.name))?;
    }
    // Far more than the ballast, and deleting it writes as much.
    bob.send_file(&eve, "large", &b"for eve ".repeat(1 << 20))?;

    disk.fill()?;
    assert_eq!(bob.history(&alice)?[0].text, "for alice");
    disk.fill()?;
    assert_says(
        &bob.refused(&["send", "alice", "-"], &[b'x'; 200_000])?,
        "the disk is full",
    );
    disk.fill()?;
    bob.ok(&["friends", "remove", "eve"])?;
    disk.fill()?;
    let file = cluster.path("bob.export");
    bob.ok(&["export", file.to_str().unwrap()])?;

    fs::remove_file(disk.path("ballast"))?;
    disk.fill()?;
    assert_eq!(bob.history(&alice)?[0].text, "for alice");
    assert_says(&bob.ok(&["status"])?, "never again from this home");
    let mut moved = User::new(pingpong_path().as_ref(), "bob", cluster.path("laptop"));
    moved.environment.clone_from(&bob.environment);
    moved.ok(&["import", file.to_str().unwrap()])?;
    assert_eq!(moved.history(&alice)?.len(), 1);
    assert!(!moved.ok(&["friends"])?.contains("eve"));
    Ok(())
}

#[test]
fn a_file_waits_if_with_those_on_their_way_it_would_reach_into_the_reserve() -> Result<()> {
    let cluster = cluster("--round 50ms")?;
    let disk = Disk::new(&cluster, "32m", None)?;
    let (alice, bob) = (cluster.user("alice")?, &disk.user);
    alice.befriend(bob)?;
    for name in ["first", "second"] {
        alice.send_file(bob, name, &noise(8 << 20))?;
    }
    let (_alice_online, mut bob_online) = (alice.run()?, bob.run()?);
    bob_online.wait_to_say("`pingpong files accept 2`")?;
    let states = || {
        anyhow::Ok(Vec::from_iter(
            bob.history(&alice)?.into_iter().map(|it| it.state),
        ))
    };
    assert_eq!(states()?, ["receiving", "offered"]);
    assert_says(
        &bob.refused(&["files", "accept", "2"], &[])?,
        "too little room",
    );
    wait_for("Alice to learn that it waits", || {
        Ok(alice.history(bob)?[1].reason.as_deref() == Some("not_accepted"))
    })?;

    bob.ok(&["files", "cancel", "1"])?;
    bob.ok(&["files", "accept", "2"])?;
    wait_for("a part of the second file", || {
        Ok(bob.history(&alice)?[1].file.as_ref().unwrap().transferred > 0)
    })
}
