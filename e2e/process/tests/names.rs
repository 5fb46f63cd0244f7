//! The directory as people use it: names, searches, requests and vouchers.

use std::{
    fs::{self, File},
    process::Output,
};

use anyhow::{Context, Result};
use nix::sys::signal::Signal;
use pingpong_process::{Cluster, Daemon, Node, User, wait_for};
use serde_json::{Value, json};

use crate::{assert_says, chat::tmux::Window, cluster, pingpong_path};

const FAST: &str = "--round 50ms --no-files --copies 1";

fn online(cluster: &Cluster, name: &str) -> Result<(User, Daemon)> {
    let user = cluster.user(name)?;
    let mut client = user.run()?;
    client.wait_to_say("  online")?;
    Ok((user, client))
}

/// These fields of each line that a command prints with `--json`.
fn fields(user: &User, arguments: &[&str], wanted: &[&str]) -> Result<Value> {
    let pick = |line| {
        let line: Value = serde_json::from_str(line)?;
        Ok(Value::from_iter(wanted.iter().map(|&it| line[it].clone())))
    };
    let lines = user.ok(&[arguments, &["--json"]].concat())?;
    lines.lines().map(pick).collect()
}

/// The id of the one request that comes, after checking its sender and its note.
fn request_from(user: &User, name: Option<&str>, note: &str) -> Result<String> {
    let list = |wanted| fields(user, &["requests"], wanted);
    wait_for("a request", || Ok(list(&[])? != json!([])))?;
    assert_eq!(list(&["name", "note"])?, json!([[name, note]]));
    Ok(list(&["id"])?[0][0].to_string())
}

/// What a command that succeeds says on standard error.
fn remarks(user: &User, arguments: &[&str], input: &[u8]) -> Result<String> {
    let Output { status, stderr, .. } = user.output(arguments, input)?;
    let remarks = String::from_utf8(stderr)?;
    assert!(status.success(), "{remarks}");
    Ok(remarks)
}

fn directory(cluster: &Cluster) -> Result<Node> {
    let mut nodes = cluster.nodes()?.into_iter();
    nodes
        .find(|node| node.role == "directory")
        .context("no directory")
}

#[test]
fn strangers_become_friends_by_name_and_a_blocked_one_stays_out() -> Result<()> {
    let cluster = cluster(FAST)?;
    let (alice, hers) = online(&cluster, "alice")?;
    let (bob, mut his) = online(&cluster, "bob")?;
    let said = remarks(&alice, &["name", "claim", "Alice@Example.org"], b"")?;
    assert_says(&said, "host can learn whose name it is");
    assert_eq!(alice.ok(&["name"])?, "alice@example.org\n");
    assert_says(
        &bob.refused(&["name", "claim", "a1ice@example.org"], b"")?,
        "is taken",
    );
    bob.ok(&["name", "claim", "bob"])?;

    let found = fields(
        &bob,
        &["find", "ALICE@example.org", "carol"],
        &["name", "found"],
    )?;
    assert_eq!(
        found,
        json!([["alice@example.org", true], ["carol", false]])
    );
    let book = cluster.path("contacts.vcf");
    fs::write(
        &book,
        "BEGIN:VCARD\r\nFN:Al\u{1b}[2J\r\nEMAIL:alice@example.org\r\nEND:VCARD\r\n",
    )?;
    let found = bob.ok(&["find", "--file", book.to_str().unwrap()])?;
    assert_says(&found, r"alice@example.org (Al\u{1b}[2J): found");
    assert!(!found.contains("WARNING"));

    assert_says(
        &bob.refused(&["request", "carol"], b"")?,
        "nobody has this name",
    );
    bob.ok(&[
        "request",
        "alice@example.org",
        "--as",
        "alice",
        "--note",
        "From Oslo",
    ])?;
    bob.send(&alice, "written before the answer")?;
    let id = request_from(&alice, Some("bob"), "From Oslo")?;
    alice.ok(&["requests", "accept", &id, "bob"])?;
    his.wait_to_say("alice is now your friend")?;
    assert_eq!(
        alice.wait_to_receive(&bob, 1)?,
        ["written before the answer"]
    );
    assert_eq!(bob.ok(&["requests", "sent"])?, "");
    assert!(hers.log().contains("a request to be friends") && !hers.log().contains("Oslo"));

    let eve = cluster.user("eve")?;
    assert_says(
        &remarks(&eve, &["request", "alice@example.org"], b"")?,
        "Queued",
    );
    let _eves = eve.run()?;
    let id = request_from(&alice, None, "")?;
    alice.ok(&["requests", "block", &id])?;
    eve.ok(&["friends", "remove", "alice@example.org"])?;
    eve.ok(&["request", "alice@example.org", "--note", "blocked"])?;
    bob.ok(&[
        "request",
        "alice@example.org",
        "--as",
        "again",
        "--note",
        "later",
    ])?;
    request_from(&alice, Some("bob"), "later")?;

    alice.ok(&["name", "release"])?;
    assert_eq!(
        fields(&bob, &["find", "alice@example.org"], &["found"])?,
        json!([[false]])
    );
    Ok(())
}

#[test]
fn commands_wait_for_a_directory_that_is_down_and_a_squatter_loses_the_name_again() -> Result<()> {
    let cluster = cluster(FAST)?;
    let (alice, hers) = online(&cluster, "alice")?;
    let (bob, _his) = online(&cluster, "bob")?;
    alice.ok(&["name", "claim", "alice"])?;
    bob.ok(&["find", "alice"])?;
    hers.stop()?;

    let (node, answers) = (directory(&cluster)?, cluster.path("answers"));
    node.signal(Signal::SIGSTOP)?;
    let mut find = bob.command();
    find.args(["find", "alice"]).stdout(File::create(&answers)?);
    let mut find = Daemon::start(&mut find, cluster.path("find.log"))?;
    find.wait_to_say("the directory is unavailable")?;
    cluster.replace(&node, Signal::SIGKILL)?;
    wait_for("the answer", || {
        Ok(fs::read_to_string(&answers)? == "alice: not found\n")
    })?;

    let (mallory, mut squatters) = online(&cluster, "mallory")?;
    mallory.ok(&["name", "claim", "alice"])?;
    assert_eq!(
        fields(&bob, &["find", "alice"], &["warnings"])?,
        json!([[["new_owner"]]])
    );
    assert_says(&bob.refused(&["request", "alice"], b"")?, "--new-owner");

    let _hers = alice.run()?;
    squatters.wait_to_say("You have lost the name alice")?;
    assert_eq!(fields(&mallory, &["name"], &["state"])?, json!([["lost"]]));
    bob.ok(&["request", "alice"])?;
    request_from(&alice, None, "").map(drop)
}

#[test]
fn an_organisation_vouches_for_a_name_that_is_then_found_and_asked_in_chat() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let paper = User::new(
        pingpong_path().as_ref(),
        "paper",
        folder.path().join("no home"),
    );
    let key = folder.path().join("issuer.key").display().to_string();
    let public = paper.ok(&["voucher", "new-key", "--key", &key])?;
    assert_says(
        &paper.refused(&["voucher", "new-key", "--key", &key], b"")?,
        "exists",
    );
    let stamp = paper.ok(&["voucher", "stamp-key", "--key", &key])?;

    let cluster = cluster(&format!("{FAST} --stamp-key {stamp}"))?;
    let (ann, _hers) = online(&cluster, "ann")?;
    let application = ann.ok(&["voucher", "apply", "ann@example.org"])?;
    let voucher = paper.ok(&[
        "voucher",
        "issue",
        "--key",
        &key,
        "Ann@example.org",
        &application,
    ])?;
    let claim = ["name", "claim", "ann@example.org", "--voucher", "-"];
    assert_says(
        &remarks(&ann, &claim, voucher.as_bytes())?,
        "Its voucher lasts until",
    );

    let bob = cluster.user("bob")?;
    bob.ok(&[
        "voucher",
        "trust",
        "The Paper",
        &public,
        "--domain",
        "example.org",
    ])?;
    let (hers, his) = (Window::open(&ann, &[], &[])?, Window::open(&bob, &[], &[])?);
    his.enter("/name bob")?;
    his.wait_for_row(&["Claim bob?"])?;
    his.press("y")?;
    his.wait_for_row(&["You have the name bob."])?;
    his.enter("/find ann@example.org")?;
    his.wait_for_row(&["ann@example.org: found, vouched for by The Paper"])?;
    his.enter("/request ann@example.org as ann: about the leak")?;

    hers.wait_for_row(&["Somebody asks to be friends"])?;
    hers.enter("/requests")?;
    hers.wait_for_row(&["1: from \"bob\", not vouched for"])?;
    hers.wait_for_row(&["note", "about the leak"])?;
    hers.press("q")?;
    hers.wait_for_row(&["/requests 1 waiting"])?;
    hers.enter("/approve 1 Bob")?;
    his.wait_for_row(&["ann is now your friend"]).map(drop)
}

#[test]
fn every_command_says_why_there_is_no_directory() -> Result<()> {
    let commands: [&[&str]; 8] = [
        &["name", "claim", "ann"],
        &["name", "release"],
        &["name"],
        &["find", "bob", "--json"],
        &["request", "bob"],
        &["requests", "--json"],
        &["requests", "block", "1"],
        &["voucher", "apply", "ann"],
    ];
    for (arguments, cause) in [
        ("--mode pir", "needs enclaves"),
        ("--no-directory", "has no directory"),
    ] {
        let cluster = cluster(arguments)?;
        let ann = cluster.user("ann")?;
        let mut client = (arguments != "--mode pir").then(|| ann.run()).transpose()?;
        (client.iter_mut()).try_for_each(|it| it.wait_to_say("  online"))?;
        for command in commands {
            assert_says(&ann.refused(command, b"")?, cause);
        }
    }
    Ok(())
}

#[test]
fn a_command_says_that_no_client_runs_or_that_the_directory_is_full() -> Result<()> {
    let cluster = cluster(&format!("{FAST} --directory-capacity 1"))?;
    let (alice, _hers) = online(&cluster, "alice")?;
    alice.ok(&["name", "claim", "alice"])?;
    let bob = cluster.user("bob")?;
    assert_says(
        &bob.refused(&["find", "alice"], b"")?,
        "No client is running",
    );

    let mut his = bob.run()?;
    his.wait_to_say("  online")?;
    let mut claim = bob.command();
    let mut claim = Daemon::start(
        claim.args(["name", "claim", "bob"]),
        cluster.path("claim.log"),
    )?;
    claim.wait_to_say("the directory is full")?;
    his.stop()?;
    claim.wait_to_say("the client has stopped")?;
    assert_says(
        &remarks(&bob, &["name"], b"")?,
        "the claim of bob is queued",
    );
    Ok(())
}
