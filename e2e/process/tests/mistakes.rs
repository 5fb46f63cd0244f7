use std::{
    fs::File,
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
};

use anyhow::Result;
use nix::pty::openpty;
use pingpong_process::User;

use crate::{assert_says, cluster, friends, pingpong_path};

#[test]
fn a_mistake_gets_a_clear_error_and_what_is_queued_still_arrives() -> Result<()> {
    let (cluster, elsewhere) = (cluster("--round 50ms")?, cluster("")?);
    let (alice, bob) = (cluster.user("alice")?, cluster.user("bob")?);
    let link = alice.ok(&["invite", "bob"])?;
    let link = link.trim();
    alice.send(&bob, "queued before the mistakes")?;

    let foreign = elsewhere.user("zed")?.ok(&["invite", "bob"])?;
    let profile = cluster.path("profile.json");
    let nobody = User::new(pingpong_path().as_ref(), "nobody", cluster.path("nobody"));
    let huge = vec![b'x'; 256 * 1024 + 1];
    let mistakes: [(&User, &[&str], &[u8], &str); 13] = [
        (
            &alice,
            &["send", "eve", "hi"],
            &[],
            "unknown friend \"eve\"",
        ),
        (
            &alice,
            &["send", "bob", "--file=notes"],
            &[],
            "cannot use notes: No such file",
        ),
        (&alice, &["history", "eve"], &[], "unknown friend \"eve\""),
        (
            &alice,
            &["send", "bob", "-"],
            &huge,
            "too large: the limit is 262144 bytes",
        ),
        (&alice, &["send", "bob", "-"], b"caf\xe9", "UTF-8"),
        (
            &alice,
            &["group", "create", "bob"],
            &[],
            "already have a friend or an invitation named \"bob\"",
        ),
        (&alice, &["invite", "a\u{1b}b"], &[], "cannot be a name"),
        (&alice, &["accept", "me", link], &[], "your own invitation"),
        (
            &alice,
            &["init", "--profile", profile.to_str().unwrap()],
            &[],
            "already holds an account",
        ),
        (
            &bob,
            &["accept", "alice", &link[..link.len() - 9]],
            &[],
            "damaged or cut short",
        ),
        (
            &bob,
            &["accept", "alice", "hello"],
            &[],
            "not an invitation",
        ),
        (
            &bob,
            &["accept", "alice", &foreign],
            &[],
            "for another cluster",
        ),
        (&nobody, &["run"], &[], "there is no account in"),
    ];
    for (user, arguments, input, expected) in mistakes {
        assert_says(&user.refused(arguments, input)?, expected);
    }
    assert_eq!(alice.output(&["send", "bob"], &[])?.status.code(), Some(2));

    let (head, tail) = link.split_at(60);
    bob.ok(&[
        "accept",
        "alice",
        &format!(" \"{head}\r\n "),
        &format!("{tail}\" "),
    ])?;
    assert_says(
        &bob.refused(&["accept", "again", link], &[])?,
        "already used",
    );

    let mut online = [alice.run()?, bob.run()?];
    online[0].wait_to_say("online")?;
    assert_says(
        &alice.refused(&["run"], &[])?,
        "another `pingpong run` is using it",
    );
    alice.wait_until_all(&bob, "delivered")?;
    assert_eq!(bob.received(&alice)?, ["queued before the mistakes"]);
    Ok(())
}

#[test]
fn a_text_that_looks_like_an_option_is_queued_or_refused_but_never_dropped() -> Result<()> {
    let cluster = cluster("")?;
    let (alice, bob) = (cluster.user("alice")?, cluster.user("bob")?);
    alice.befriend(&bob)?;
    let texts = [
        "-h",
        "--help",
        "-hh",
        "--help=me",
        "-V",
        "--version",
        "-5",
        "--- a",
        "help",
    ];
    for text in texts {
        assert_eq!(alice.ok(&["send", "bob", text])?, "");
    }
    let options = ["--json", "--file", "--home", "--file=notes", "--"];
    for text in options {
        alice.ok(&["send", "bob", "--", text])?;
    }
    let wrong: [&[&str]; 7] = [
        &["send", "bob", "--json"],
        &["send", "bob", "--file"],
        &["send", "bob", "--home"],
        &["send", "bob", "--"],
        &["send", "bob", "try", "-h"],
        &["send", "-hq@alice", "hi"],
        &["history", "-hq@alice"],
    ];
    for arguments in wrong {
        let output = alice.output(arguments, &[])?;
        assert_eq!(output.status.code(), Some(2), "{arguments:?}");
        assert_says(&String::from_utf8(output.stderr)?, "put -- before it");
    }
    for help in [["send", "-h"], ["send", "--help"], ["help", "send"]] {
        assert_says(&alice.ok(&help)?, "Usage: pingpong send");
    }
    let queued: Vec<_> = alice.history(&bob)?.into_iter().map(|it| it.text).collect();
    assert_eq!(queued, [&texts[..], &options].concat());
    Ok(())
}

/// Runs a command on a terminal at which `answer` is typed. Returns its success and the screen.
fn at_terminal(user: &User, arguments: &[&str], answer: &str) -> Result<(bool, String)> {
    let terminal = openpty(None, None)?;
    let mut keyboard = File::from(terminal.master);
    keyboard.write_all(answer.as_bytes())?;
    let mut command = user.command();
    command.args(arguments).stdout(Stdio::null());
    command
        .stdin(terminal.slave.try_clone()?)
        .stderr(terminal.slave.try_clone()?);
    let status = command.status()?;
    // Another test's child may have inherited the terminal, so its closing cannot mark the end.
    let mut slave = File::from(terminal.slave);
    slave.write_all(b"\0")?;
    let screen = BufReader::new(keyboard).split(0).next().transpose()?;
    Ok((
        status.success(),
        String::from_utf8(screen.unwrap_or_default())?,
    ))
}

#[test]
fn a_command_that_destroys_asks_on_a_terminal_and_not_in_a_script() -> Result<()> {
    let cluster = cluster("")?;
    let alice = cluster.user("alice")?;
    for name in ["bob", "carol", "dave", "erin"] {
        alice.ok(&["invite", name])?;
    }
    alice.ok(&["group", "create", "desk", "bob"])?;
    let state = || {
        let members = alice.output(&["group", "members", "desk"], &[])?.stdout;
        anyhow::Ok((alice.ok(&["friends"])?, alice.ok(&["group"])?, members))
    };
    let commands: [(&[&str], &str); 5] = [
        (&["group", "remove", "desk", "bob"], "Take bob out of desk?"),
        (&["group", "leave", "desk"], "it ends for everyone"),
        (&["friends", "remove", "desk"], "The history is deleted"),
        (&["friends", "remove", "BOB"], "Remove bob?"),
        (
            &["friends", "remove", "carol", "--keep-history"],
            "The history is kept",
        ),
    ];
    for (arguments, question) in commands {
        let before = state()?;
        for no in ["\n", "n\n", "\u{4}"] {
            let (has_succeeded, screen) = at_terminal(&alice, arguments, no)?;
            assert_says(&screen, question);
            assert!(!has_succeeded && state()? == before, "{screen}");
        }
        assert!(at_terminal(&alice, arguments, " Yes\n")?.0);
        assert_ne!(state()?, before);
    }
    assert!(at_terminal(&alice, &["friends", "remove", "--yes", "dave"], "n\n")?.0);
    alice.ok(&["friends", "remove", "erin"])?;
    assert!(
        alice
            .ok(&["friends"])?
            .lines()
            .all(|it| it.starts_with("carol: removed"))
    );
    Ok(())
}

#[test]
fn a_whole_mail_is_accepted_as_arguments_or_in_any_character_set() -> Result<()> {
    let cluster = cluster("")?;
    let (alice, bob) = (cluster.user("alice")?, cluster.user("bob")?);
    let mail = |name| {
        let link = alice.ok(&["invite", name])?;
        anyhow::Ok(format!(
            "-----Original Message-----\nMy PingPong invite: {link}\nSent from my phone"
        ))
    };
    let home = bob.home.to_str().unwrap();
    let mut quoted = Command::new(pingpong_path());
    quoted.args(["accept", "quoted", &mail("1")?, "--home", home]);
    assert!(
        quoted
            .env("PINGPONG_HOME", cluster.path("none"))
            .output()?
            .status
            .success()
    );
    let words = mail("2")?;
    bob.ok(&Vec::from_iter(
        ["accept", "unquoted"]
            .into_iter()
            .chain(words.split_whitespace()),
    ))?;

    let utf16 = format!("\u{feff}{}", mail("3")?);
    let utf16 = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin1 = [b"Gr\xfc\xdfe ".repeat(20_000), mail("4")?.into()].concat();
    for (name, bytes) in [("utf16", utf16), ("latin1", latin1)] {
        assert!(bob.output(&["accept", name, "-"], &bytes)?.status.success());
    }
    let refused = |text: String| bob.refused(&["accept", "no", "-"], text.as_bytes());
    assert_says(
        &refused(mail("5")? + &mail("6")?)?,
        "more than one invitation",
    );
    assert_says(
        &refused(mail("5")? + &" ".repeat(1 << 20))?,
        "the limit is 1 MiB",
    );
    assert_eq!(bob.ok(&["friends"])?.lines().count(), 4);
    Ok(())
}

#[test]
fn an_unreachable_cluster_is_named_and_waited_for() -> Result<()> {
    let mut cluster = cluster("--round 50ms")?;
    let ([alice, bob], [alice_online, _bob_online]) = friends(&cluster)?;
    let entry = cluster.nodes()?[0].address;
    alice_online.stop()?;
    cluster.stop()?;

    alice.send(&bob, "patience")?;
    let mut alice_online = alice.run()?;
    alice_online.wait_to_say(&format!(
        "cannot reach the cluster at http://{entry}: Connection refused"
    ))?;
    assert_eq!(alice.history(&bob)?[0].state, "queued");

    cluster.resume()?;
    assert_eq!(bob.wait_to_receive(&alice, 1)?, ["patience"]);
    Ok(())
}

#[test]
fn whoever_accepts_a_used_invitation_is_told_and_can_start_again() -> Result<()> {
    let cluster = cluster("--round 25ms")?;
    let [alice, bob, carol] = [
        cluster.user("alice")?,
        cluster.user("bob")?,
        cluster.user("carol")?,
    ];
    let link = alice.ok(&["invite", "bob"])?;
    bob.ok(&["accept", "alice", &link])?;
    let mut online = [alice.run()?, bob.run()?];
    online[1].wait_to_say("alice is now your friend")?;

    carol.ok(&["accept", "alice", &link])?;
    carol.send(&alice, "it is me")?;
    let mut carol_online = carol.run()?;
    carol_online.wait_to_say("alice: the invitation was already used by someone else")?;
    assert_says(
        &carol.refused(&["send", "alice", "hello?"], &[])?,
        "already been used",
    );

    alice.befriend(&carol)?;
    bob.send(&alice, "still me")?;
    assert_eq!(alice.wait_to_receive(&carol, 1)?, ["it is me"]);
    assert_eq!(alice.wait_to_receive(&bob, 1)?, ["still me"]);
    Ok(())
}

#[test]
fn a_client_opens_no_mailbox_on_an_entry_that_its_profile_does_not_trust() -> Result<()> {
    let cluster = cluster("--entries 2")?;
    let cases = [
        ("/attestation/mrSigner", "ab".repeat(32), "signer"),
        ("/attestation/platform", "SGX".into(), "simulated"),
        ("/cluster", "another".into(), "another cluster id"),
    ];
    for (number, (field, value, expected)) in cases.into_iter().enumerate() {
        let edit =
            |profile: &mut serde_json::Value| *profile.pointer_mut(field).unwrap() = value.into();
        let user = cluster.user_with(&format!("wary {number}"), edit)?;
        assert_says(&user.refused(&["run"], &[])?.to_lowercase(), expected);
    }
    let backend = &cluster.nodes()?[2];
    assert_eq!(backend.metric("pingpong_mailboxes")?, 0);

    cluster.user("trusting")?.run()?.wait_to_say("online")?;
    assert_eq!(backend.metric("pingpong_mailboxes")?, 1);
    Ok(())
}
