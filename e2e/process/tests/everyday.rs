//! Replies, edits, deletion, reactions, search and disappearing messages, on the command line.

use std::{fs, path::Path};

use anyhow::Result;
use pingpong_process::{User, wait_for};
use serde_json::{Value, json};

use crate::{assert_says, cluster, friends};

const FAST: &str = "--round 20ms";

fn rows(user: &User, with: &User) -> Result<Vec<Value>> {
    let lines = user.ok(&["history", &with.name, "--json"])?;
    Ok(lines
        .lines()
        .map(serde_json::from_str)
        .collect::<Result<_, _>>()?)
}

/// Whether any file below `folder` has these words, in its name or its bytes.
fn holds(folder: &Path, words: &str) -> bool {
    fs::read_dir(folder).unwrap().flatten().any(|entry| {
        let (path, bytes) = (entry.path(), fs::read(entry.path()).unwrap_or_default());
        let is_below = path.is_dir() && holds(&path, words);
        is_below
            || path.to_string_lossy().contains(words)
            || String::from_utf8_lossy(&bytes).contains(words)
    })
}

#[test]
fn a_conversation_is_answered_edited_reacted_to_searched_and_deleted() -> Result<()> {
    let cluster = cluster(FAST)?;
    let ([alice, bob], _online) = friends(&cluster)?;
    alice.send(&bob, "meet at the harbuor")?;
    alice.send(&bob, "bring the ledger")?;
    bob.wait_to_receive(&alice, 2)?;
    let [hers, his] = [alice.history(&bob)?, bob.history(&alice)?]
        .map(|history| Vec::from_iter(history.iter().map(|entry| entry.id.to_string())));

    bob.ok(&["send", "alice", "when?", "--reply-to", &his[0]])?;
    bob.ok(&["react", &his[0], "+1"])?;
    alice.ok(&["edit", &hers[0], "-h is for Harbour"])?;
    alice.ok(&["delete", &hers[1], "--for-all"])?;
    for (user, with, direction) in [(&alice, &bob, "in"), (&bob, &alice, "out")] {
        wait_for("all four changes", || {
            let rows = rows(user, with)?;
            Ok(rows.len() == 3 && rows[1]["deleted"] == true && rows[0]["reactions"].is_array())
        })?;
        let rows = rows(user, with)?;
        assert_eq!(
            (&rows[0]["text"], &rows[0]["edited"]),
            (&json!("-h is for Harbour"), &json!(true))
        );
        assert_eq!(
            rows[0]["reactions"],
            json!([{"emoji": "👍", "direction": direction}])
        );
        assert_eq!(
            (&rows[1]["text"], &rows[2]["reply_to"]),
            (&json!(""), &rows[0]["id"])
        );
        assert_eq!(user.entries(&["search", "HARBOUR", "--json"])?.len(), 1);
        wait_for("the old words to be erased", || {
            Ok(!holds(&user.home, "harbuor") && !holds(&user.home, "ledger"))
        })?;
        assert!(holds(&user.home, "is for Harbour"));
    }
    let shown = bob.ok(&["history", "alice", "--ids"])?;
    assert_says(
        &shown,
        &format!("#{} alice (edited; 👍 you): -h is for", his[0]),
    );
    assert_says(&shown, "* alice deleted a message");

    for (arguments, cause) in [
        (&["edit", &his[0], "mine"][..], "is not yours"),
        (&["delete", &his[0], "--for-all"], "for yourself only"),
        (&["react", &his[1], "👍"], "has been deleted"),
        (&["react", &his[0], "see you"], "one emoji"),
        (&["delete", "999"], "history NAME --ids"),
        (&["disappear", "alice", "2years"], "a second to a year"),
        (&["search", " "], "nothing to search for"),
    ] {
        assert_says(&bob.refused(arguments, b"")?, cause);
    }
    Ok(())
}

#[test]
fn what_disappears_leaves_both_disks_and_the_downloads_but_not_a_file_that_the_user_changed()
-> Result<()> {
    let cluster = cluster(FAST)?;
    let ([alice, bob], _online) = friends(&cluster)?;
    for name in ["changed.txt", "withdrawn.txt"] {
        alice.send_file(&bob, name, b"first draft")?;
        bob.wait_for_file(&alice, name)?;
    }
    let changed = bob.history(&alice)?.remove(0).file.unwrap().path.unwrap();
    fs::write(&changed, b"Bob's notes")?;
    for entry in alice.history(&bob)? {
        alice.ok(&["delete", &entry.id.to_string(), "--for-all"])?;
    }

    alice.ok(&["disappear", "bob", "1s"])?;
    alice.send(&bob, "ephemeral words")?;
    alice.send_file(&bob, "ephemeral.txt", b"ephemeral bytes")?;
    alice.ok(&["disappear", "bob", "off"])?;
    alice.send(&bob, "lasting words")?;
    wait_for("Bob's log to show the file", || {
        Ok(fs::read_to_string(bob.home.with_extension("log"))?
            .matches("a file from")
            .count()
            == 3)
    })?;
    // No command is run meanwhile, so it is the running clients that erase.
    for user in [&alice, &bob] {
        wait_for("the words to be erased", || {
            let is_gone =
                ["ephemeral", "withdrawn", "first draft"].map(|it| !holds(&user.home, it));
            Ok(is_gone == [true; 3] && holds(&user.home, "lasting words"))
        })?;
    }
    assert_eq!(fs::read(changed)?, b"Bob's notes");
    assert_eq!(bob.ok(&["disappear", "alice"])?, "off\n");
    Ok(())
}

#[test]
fn a_verified_friend_is_marked_until_the_key_changes_and_then_send_warns() -> Result<()> {
    let cluster = cluster(FAST)?;
    let ([alice, _], _online) = friends(&cluster)?;
    alice.ok(&["friends", "verify", "bob", "--mark"])?;
    alice.ok(&["friends", "mute", "bob"])?;
    assert_eq!(alice.ok(&["friends"])?, "bob: friend, verified, muted\n");
    alice.ok(&["friends", "remove", "bob", "--keep-history"])?;
    alice.ok(&["invite", "bob"])?;
    assert_says(&alice.ok(&["friends"])?, "SAFETY NUMBER CHANGED");
    let warning = alice.output(&["send", "bob", "is it you?"], b"")?.stderr;
    assert_says(
        &String::from_utf8(warning)?,
        "has changed since you verified it",
    );
    Ok(())
}
