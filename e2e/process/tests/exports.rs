use std::fs;

use anyhow::Result;
use pingpong_client::Home;
use pingpong_process::User;

use crate::{assert_says, cluster, friends, pingpong_path};

const PASSPHRASE: (&str, &str) = ("PINGPONG_PASSPHRASE", "correct horse");

#[test]
fn an_account_moves_in_an_encrypted_file_and_its_old_home_stays_offline() -> Result<()> {
    let cluster = cluster("--round 25ms")?;
    let ([mut alice, bob], [alice_online, _bob_online]) = friends(&cluster)?;
    let file = cluster.path("alice.export");
    let file = file.to_str().unwrap();
    alice.environment.push(PASSPHRASE);
    assert_says(&alice.refused(&["export", file], &[])?, "already online");
    alice_online.stop()?;
    alice.send(&bob, "packed for the move")?;
    alice.ok(&["export", file])?;
    let exported = String::from_utf8_lossy(&fs::read(file)?).into_owned();
    assert!(!exported.contains("packed for the move"));
    for command in [&["run"][..], &["send", "bob", "left behind"]] {
        assert_says(&alice.refused(command, &[])?, "has been exported");
    }
    assert_eq!(alice.history(&bob)?.len(), 1);

    let mut moved = User::new(pingpong_path().as_ref(), "alice", cluster.path("laptop"));
    moved.environment = vec![(PASSPHRASE.0, "battery staple")];
    assert_says(&moved.refused(&["import", file], &[])?, "it is wrong");
    moved.environment = vec![PASSPHRASE];
    moved.ok(&["import", file])?;
    let mut moved_online = moved.run()?;
    assert_eq!(bob.wait_to_receive(&alice, 1)?, ["packed for the move"]);

    // An encrypted home writes a file out only when asked to.
    Home::open(&bob.home)?.send_bytes("alice", "a.txt", b"secret")?;
    moved_online.wait_to_say("a file from bob")?;
    assert!(!moved.home.join("downloads").exists());
    let saved = moved.ok(&["files", "save", "2"])?;
    assert_eq!(fs::read(saved.trim_end())?, b"secret");
    Ok(())
}

#[test]
fn a_home_restored_from_an_old_copy_stops_for_good_and_can_start_again_with_new_keys() -> Result<()>
{
    let mut cluster = cluster("--round 25ms")?;
    let ([alice, bob], [alice_online, _bob_online]) = friends(&cluster)?;
    bob.send(&alice, "before the backup")?;
    bob.wait_until_all(&alice, "delivered")?;
    alice_online.stop()?;
    let backup = User::new(pingpong_path().as_ref(), "alice", cluster.path("backup"));
    fs::create_dir(&backup.home)?;
    let [from, to] = [&alice, &backup].map(|user| user.home.join("pingpong.db"));
    fs::copy(from, to)?;

    let alice_online = alice.run()?;
    alice.send(&bob, "after the backup")?;
    alice.wait_until_all(&bob, "delivered")?;
    alice_online.stop()?;
    assert_says(&alice.refused(&["recover"], &[])?, "not known to be an old");

    backup.send(&bob, "from the past")?;
    assert_says(&backup.refused(&["run"], &[])?, "this home is an old copy");
    // Also once no mailbox remembers.
    cluster.stop()?;
    cluster.resume()?;
    assert_says(&backup.refused(&["run"], &[])?, "`pingpong recover`");

    backup.ok(&["recover"])?;
    bob.ok(&["friends", "remove", "--keep-history", "alice"])?;
    backup.befriend(&bob)?;
    backup.send(&bob, "it is me again")?;
    let _backup_online = backup.run()?;
    let received = bob.wait_to_receive(&alice, 2)?;
    assert_eq!(received, ["after the backup", "it is me again"]);
    let history = backup.history(&bob)?;
    assert_eq!(history[0].text, "before the backup");
    assert_eq!(history[1].state, "cancelled");
    Ok(())
}
