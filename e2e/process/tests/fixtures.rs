use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::Result;
use pingpong_attest::{Approver, Policy};
use pingpong_client::Profile;
use pingpong_process::{User, wait_for};
use serde_json::Value;

use crate::{assert_says, cluster, pingpong_path};

fn fixture(name: &str) -> PathBuf {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    package
        .join("../../services/client/tests/fixtures/v1")
        .join(name)
}

#[test]
fn accounts_and_an_invitation_of_version_1_carry_on_where_they_were_frozen() -> Result<()> {
    let mut cluster = cluster("--round 25ms")?;
    cluster.stop()?;
    let mut site: Value = serde_json::from_slice(&fs::read(cluster.path("cluster.json"))?)?;
    site["cluster"] = "fixture".into();
    fs::write(cluster.path("cluster.json"), site.to_string())?;
    cluster.resume()?;

    let [alice, mut bob] =
        ["alice", "bob"].map(|name| User::new(pingpong_path().as_ref(), name, cluster.path(name)));
    fs::create_dir(&alice.home)?;
    fs::write(
        alice.home.join("pingpong.db"),
        fs::read(fixture("alice.db"))?,
    )?;
    bob.environment.push(("PINGPONG_PASSPHRASE", "fixture"));
    bob.ok(&["import", fixture("bob.export").to_str().unwrap()])?;
    bob.ok(&["passphrase", "--remove"])?;
    let profile = cluster.path("profile.json");
    for user in [&alice, &bob] {
        user.ok(&["init", "--update", "--profile", profile.to_str().unwrap()])?;
    }
    assert_eq!(
        alice.ok(&["friends", "safety-number", "bob"])?,
        "07568 78148 41354 65058 81684 98712 37877 34032 32997 22800 54405 77081\n"
    );
    assert_eq!(alice.ok(&["group"])?, "desk: group (1 unread)\n");

    let carol = cluster.user("carol")?;
    carol.ok(&[
        "accept",
        "alice",
        &fs::read_to_string(fixture("invitation.txt"))?,
    ])?;
    carol.send(&alice, "at last")?;
    bob.ok(&["send", "desk@alice", "still here"])?;
    let mut online = [alice.run()?, bob.run()?, carol.run()?];
    online[1].wait_to_say("a file from alice")?;

    let numbers: String = (1..=4000).map(|number| format!("{number}\n")).collect();
    assert_eq!(
        fs::read_to_string(bob.home.join("downloads/numbers.txt"))?,
        numbers
    );
    assert_eq!(bob.received(&alice)?, ["Grüße 👋", "numbers.txt", "queued"]);
    assert_eq!(alice.wait_to_receive(&carol, 1)?, ["at last"]);
    wait_for("the post", || {
        Ok(alice
            .ok(&["history", "desk"])?
            .ends_with("bob: still here\n"))
    })
}

#[test]
fn a_profile_of_version_1_keeps_every_field_and_a_newer_one_makes_no_account() -> Result<()> {
    let json = fs::read(fixture("profile.json"))?;
    let mut written: Value = serde_json::from_slice(&json)?;
    let migrated = serde_json::to_value(Profile::from_json(&json)?)?;
    for (name, value) in written.as_object().unwrap() {
        match name.as_str() {
            "version" => assert_eq!(migrated[name], 2),
            "partitions" => assert_eq!(migrated["routing"], "Broadcast"),
            _ => assert_eq!(migrated[name], *value, "{name}"),
        }
    }

    let scratch = tempfile::tempdir()?;
    let user = User::new(
        pingpong_path().as_ref(),
        "alice",
        scratch.path().join("home"),
    );
    let newer = scratch.path().join("newer.json");
    written["version"] = 3.into();
    written["somethingNew"] = true.into();
    fs::write(&newer, written.to_string())?;
    let refusal = user.refused(&["init", "--profile", newer.to_str().unwrap()], &[])?;
    assert_says(&refusal, "has version 3, and this program reads");
    assert!(!user.home.exists());
    Ok(())
}

#[test]
fn an_approval_of_version_1_still_holds_and_its_key_file_approves_the_next_release() -> Result<()> {
    let frozen = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/approvals-v1");
    let keys = fs::read_to_string(frozen.join("approval.key"))?;
    let policy = Policy::from_json(&fs::read(frozen.join("policy-2.json"))?)?;
    let seed = keys.lines().find_map(|it| hex::FromHex::from_hex(it).ok());
    let first = Approver::new(&seed.unwrap());
    assert_eq!(policy.approval, Some(first.approve(&policy)));

    let scratch = tempfile::tempdir()?;
    let key = scratch.path().join("approval.key");
    fs::write(&key, keys)?;
    let user = User::new(pingpong_path().as_ref(), "alice", scratch.path().into());
    let paths = [
        key,
        frozen.join("policy-2.json"),
        frozen.join("release-2.json"),
    ];
    let [key, previous, release] = paths.each_ref().map(|it| it.to_str().unwrap());
    let next = user.ok(&[
        "attest",
        "approve",
        "--key",
        key,
        "--previous",
        previous,
        release,
    ])?;
    let next = Policy::from_json(next.as_bytes())?;
    assert!(next.approval.is_some() && next.approval_keys.ends_with(&policy.approval_keys));
    Ok(())
}
