use std::{fs, path::Path};

use anyhow::Result;
use pingpong_process::{User, wait_for};

use crate::{assert_says, cluster, friends, pingpong_path};

#[test]
fn a_friend_is_verified_renamed_and_removed_beside_a_running_client() -> Result<()> {
    let cluster = cluster("--round 25ms")?;
    let ([alice, mut bob], [alice_online, _bob_online]) = friends(&cluster)?;
    assert_eq!(
        alice.ok(&["friends", "safety-number", "bob"])?,
        bob.ok(&["friends", "safety-number", "alice"])?
    );

    alice.ok(&["friends", "rename", "bob", "robert"])?;
    bob.name = "robert".into();
    bob.send(&alice, "hello")?;
    alice.wait_to_receive(&bob, 1)?;
    assert_eq!(alice.ok(&["friends"])?, "robert: friend (1 unread)\n");
    assert_says(&alice.ok(&["history", "robert"])?, "robert: hello");
    assert_eq!(alice.ok(&["friends"])?, "robert: friend\n");

    alice.ok(&["friends", "remove", "robert"])?;
    assert_eq!(alice.ok(&["friends"])?, "");
    bob.send(&alice, "hello?")?;
    bob.wait_until_all(&alice, "sent")?;
    cluster.wait_rounds(20)?;
    assert_eq!(bob.history(&alice)?[1].state, "sent");
    let log = alice_online.log();
    assert_eq!(log.matches("a message from").count(), 1, "{log}");
    assert!(!log.contains("offline") && !log.contains("error"), "{log}");
    Ok(())
}

#[test]
fn two_who_are_not_friends_talk_in_a_group_until_one_leaves() -> Result<()> {
    let cluster = cluster("--round 25ms")?;
    let ([alice, bob], _online) = friends(&cluster)?;
    let carol = cluster.user("carol")?;
    alice.befriend(&carol)?;
    let _carol_online = carol.run()?;
    alice.ok(&["group", "create", "desk", "bob"])?;
    alice.ok(&["group", "add", "desk", "carol", "--as", "the lawyer"])?;
    let wait_to_show = |user: &User, arguments: &[&str], text: &str| {
        wait_for(text, || Ok(user.ok(arguments)?.contains(text)))
    };
    wait_to_show(&carol, &["group"], "desk@alice: group")?;
    assert_eq!(
        carol.ok(&["group", "members", "desk@alice"])?,
        "alice (owner)\nmember 1\nthe lawyer (you)\n"
    );

    carol.ok(&["send", "desk@alice", "Publish."])?;
    carol.ok(&["group", "leave", "desk@alice"])?;
    wait_to_show(&bob, &["history", "desk@alice"], "* the lawyer left")?;
    let history = bob.entries(&["history", "desk@alice", "--json"])?;
    let said = history.iter().find(|entry| entry.text == "Publish.");
    assert_eq!(
        said.unwrap().author.as_deref(),
        Some("the lawyer via alice")
    );
    assert_eq!(
        alice.ok(&["group", "members", "desk"])?,
        "you (owner)\nbob, as member 1\n"
    );
    Ok(())
}

#[test]
fn every_command_takes_a_name_in_any_case_and_unicode_form() -> Result<()> {
    let cluster = cluster("")?;
    let alice = cluster.user("alice")?;
    let other = "JOSE\u{301}";
    let link = alice.ok(&["invite", "Jose\u{301}"])?;
    assert_eq!(alice.ok(&["invite", "josé"])?, link);
    for name in [other, "José\u{200b}"] {
        assert_says(
            &alice.refused(&["group", "create", name], &[])?,
            "already have",
        );
    }
    for name in ["\u{200b}", "\u{3164}"] {
        assert_says(&alice.refused(&["invite", name], &[])?, "visible");
    }
    alice.ok(&["send", other, "hola"])?;
    assert_says(
        &alice.ok(&["history", other, "--json"])?,
        "\"with\":\"José\"",
    );
    assert_says(
        &alice.refused(&["friends", "verify", other], &[])?,
        "not your friend yet",
    );

    alice.ok(&["invite", "cy"])?;
    alice.ok(&["friends", "rename", "CY", "Cy"])?;
    assert_says(
        &alice.refused(&["friends", "rename", "cy", other], &[])?,
        "already have",
    );
    alice.ok(&["group", "create", "Desk", other])?;
    alice.ok(&["group", "add", "DESK", "cy", "--as", "Zoe\u{308}"])?;
    let same_nickname = ["group", "add", "desk", other, "--as", "zoë"];
    assert_says(&alice.refused(&same_nickname, &[])?, "has the nickname");
    alice.ok(&["group", "remove", "desk", other])?;
    assert_eq!(
        alice.ok(&["group", "members", "desk"])?,
        "you (owner)\nCy, as Zoë\n"
    );
    alice.ok(&["send", "desk", "hello"])?;
    assert_says(&alice.ok(&["history", "desk"])?, "* José was added");
    alice.ok(&["group", "leave", "desk"])?;
    for name in [other, "cY", "dEsk"] {
        alice.ok(&["friends", "remove", name])?;
    }
    assert_eq!(alice.ok(&["friends"])? + &alice.ok(&["group"])?, "");
    Ok(())
}

#[test]
fn names_of_an_older_home_that_count_as_one_are_kept_and_each_is_reached() -> Result<()> {
    let cluster = cluster("")?;
    let alice = cluster.user("alice")?;
    let names = ["Cy", "cy", "José", "Jose\u{301}", "\u{200b}"];
    for name in names {
        alice.ok(&["invite", "new"])?;
        let database = rusqlite::Connection::open(alice.home.join("pingpong.db"))?;
        database.execute(
            "UPDATE conversations SET name = ?1 WHERE name = 'new'",
            [name],
        )?;
    }
    for name in names {
        alice.ok(&["send", name, name])?;
    }
    for name in names {
        let history = alice.entries(&["history", name, "--json"])?;
        assert_eq!(Vec::from_iter(history.iter().map(|it| &it.text)), [name]);
    }
    assert_says(
        &alice.refused(&["send", "CY", "who?"], &[])?,
        r#"any of ["Cy", "cy"]"#,
    );
    assert_says(
        &alice.refused(&["send", "", "who?"], &[])?,
        "unknown friend",
    );
    let list = alice.ok(&["friends"])?;
    assert_says(&list, r"spelled $'Jose\xcc\x81'");
    assert_says(&list, r"spelled $'\xe2\x80\x8b'");

    alice.ok(&["friends", "rename", "José", "Pepe"])?;
    assert_says(&alice.ok(&["history", "josé"])?, ": Jose\u{301}\n");
    Ok(())
}

#[test]
fn a_lost_invitation_is_printed_again_or_replaced_and_what_is_queued_arrives() -> Result<()> {
    let cluster = cluster("--round 25ms")?;
    let [alice, bob, finder] = ["alice", "bob", "finder"].map(|name| cluster.user(name));
    let (alice, bob, finder) = (alice?, bob?, finder?);
    let mut alice_online = alice.run()?;
    alice_online.wait_to_say("online")?;
    let lost = alice.ok(&["invite", "bob"])?;
    alice.send(&bob, "for bob alone")?;
    assert_eq!(alice.ok(&["invite", "bob"])?, lost);

    let link = alice.ok(&["invite", "bob", "--new"])?;
    assert_ne!(link, lost);
    finder.ok(&["accept", "alice", &lost])?;
    let mut finder_online = finder.run()?;
    finder_online.wait_to_say("online")?;
    cluster.wait_rounds(20)?;
    assert_eq!(alice.ok(&["invite", "bob"])?, link);

    bob.ok(&["accept", "alice", &link])?;
    let _bob_online = bob.run()?;
    assert_eq!(bob.wait_to_receive(&alice, 1)?, ["for bob alone"]);
    assert!(finder.received(&alice)?.is_empty());
    for again in [&["invite", "bob"][..], &["invite", "bob", "--new"]] {
        assert_says(&alice.refused(again, &[])?, "already have a friend");
    }
    Ok(())
}

#[test]
fn an_invitation_from_the_first_release_is_printed_again_as_it_was() -> Result<()> {
    let fixtures =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../services/client/tests/fixtures/v1");
    let home = tempfile::tempdir()?;
    fs::write(
        home.path().join("pingpong.db"),
        fs::read(fixtures.join("alice.db"))?,
    )?;
    let alice = User::new(pingpong_path().as_ref(), "alice", home.path().into());
    let link = fs::read_to_string(fixtures.join("invitation.txt"))?;
    assert_eq!(alice.ok(&["invite", "carol"])?.trim(), link.trim());
    Ok(())
}

#[test]
fn only_a_valid_sign_up_token_gets_in_and_a_running_client_takes_a_new_one() -> Result<()> {
    const FIRST: &str = "the-first-sign-up-token";
    const SECOND: &str = "the-second-sign-up-token";
    let arguments = |token| format!("--round 25ms --sign-up-token {token}");
    let mut cluster = cluster(&arguments(FIRST))?;
    let stranger = cluster.user("stranger")?;
    let update = |token| ["init", "--update", "--sign-up-token", token];
    assert_says(&stranger.refused(&["run"], &[])?, "--sign-up-token TOKEN");
    assert_says(&stranger.refused(&update("cut-short"), &[])?, "16 to 1024");
    stranger.ok(&update(SECOND))?;
    assert_says(&stranger.refused(&["run"], &[])?, "a valid sign-up token");
    assert_eq!(cluster.nodes()?[1].metric("pingpong_mailboxes")?, 0);

    let alice = User::new(pingpong_path().as_ref(), "alice", cluster.path("alice"));
    let (profile, pasted) = (cluster.path("profile.json"), format!(" {FIRST}\r\n"));
    let profile = profile.to_str().unwrap();
    alice.ok(&["init", "--profile", profile, "--sign-up-token", &pasted])?;
    let mut online = alice.run()?;
    online.wait_to_say("online")?;

    cluster.stop()?;
    cluster.resume_with(&arguments(SECOND))?;
    online.wait_to_say("a valid sign-up token")?;
    alice.ok(&update(SECOND))?;
    wait_for("a session", || Ok(online.log().ends_with("Z  online\n")))
}
