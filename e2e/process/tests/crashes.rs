use std::{thread, time::Duration};

use anyhow::Result;
use nix::sys::signal::Signal;
use pingpong_client::{Connection, Event, Home};
use pingpong_process::wait_for;
use rand::{RngExt, SeedableRng, rngs::ChaCha20Rng, seq::SliceRandom};

use crate::{assert_says, cluster, friends, numbered};

#[test]
fn killing_any_process_at_any_moment_loses_and_doubles_nothing() -> Result<()> {
    let mut rng = ChaCha20Rng::seed_from_u64(9);
    let cluster = cluster("--entries 2 --shards 2 --round 25ms")?;
    let users = [cluster.user("alice")?, cluster.user("bob")?];
    users[0].befriend(&users[1])?;
    let mut online = [Some(users[0].run()?), Some(users[1].run()?)];

    // Each of the two clients and four nodes dies six times, from the first hello on.
    let mut victims: Vec<usize> = (0..36).map(|turn| turn % 6).collect();
    victims.shuffle(&mut rng);
    let mut sent = [Vec::new(), Vec::new()];
    for (turn, victim) in victims.into_iter().enumerate() {
        for side in 0..2 {
            let text = format!("{turn} {}", "x".repeat(rng.random_range(0..900)));
            users[side].send(&users[1 - side], &text)?;
            sent[side].push(text);
        }
        // Not a wait for anything: this picks the moment.
        thread::sleep(Duration::from_millis(rng.random_range(0..600)));
        if let Some(daemon) = online.get_mut(victim) {
            *daemon = None;
            *daemon = Some(users[victim].run()?);
        } else {
            cluster.replace(&cluster.nodes()?[victim - 2], Signal::SIGKILL)?;
        }
    }

    for side in 0..2 {
        users[side].wait_until_all(&users[1 - side], "delivered")?;
    }
    for side in 0..2 {
        assert_eq!(users[1 - side].received(&users[side])?, sent[side]);
    }
    Ok(())
}

#[test]
fn texts_that_were_sent_all_arrive_though_their_reader_is_killed_while_it_reads() -> Result<()> {
    let cluster = cluster("--round 100ms")?;
    let ([alice, bob], [alice_online, bob_online]) = friends(&cluster)?;
    bob_online.stop()?;
    let texts = numbered("left behind", 30);
    texts.iter().try_for_each(|text| alice.send(&bob, text))?;
    alice.wait_until_all(&bob, "sent")?;
    alice_online.stop()?;

    for count in [4, 12, 30] {
        let _killed_when_dropped = bob.run()?;
        bob.wait_to_receive(&alice, count)?;
    }
    assert_eq!(bob.received(&alice)?, texts);
    Ok(())
}

#[test]
fn a_text_and_a_file_that_waited_carry_their_author_s_time() -> Result<()> {
    const HOUR: Duration = Duration::from_secs(3600);
    let cluster = cluster("--round 25ms")?;
    let ([alice, bob], [alice_online, mut bob_online]) = friends(&cluster)?;
    alice_online.stop()?;

    alice.send(&bob, "in five minutes")?;
    alice.send_file(&bob, "map.txt", b"here")?;
    let backdate = "UPDATE outbox SET written = written - 3600";
    rusqlite::Connection::open(alice.home.join("pingpong.db"))?.execute(backdate, [])?;
    alice.send(&bob, "just now")?;
    let _alice_online = alice.run()?;
    bob.wait_to_receive(&alice, 3)?;

    let ours = Home::open(&alice.home)?.history("bob")?;
    let theirs = Home::open(&bob.home)?.history("alice")?;
    assert_eq!([ours.len(), theirs.len()], [3, 3]);
    for (ours, theirs) in ours.iter().zip(&theirs) {
        let has_waited = ours.text != "just now";
        let apart = ours.time.duration_since(theirs.written)?.as_secs();
        assert_eq!(apart, if has_waited { HOUR.as_secs() } else { 0 });
        assert!(!ours.is_late() && (theirs.is_late() || !has_waited));
    }
    let json = bob.ok(&["history", "alice", "--json"])?;
    let row: serde_json::Value = serde_json::from_str(json.lines().next().unwrap())?;
    let [written, arrived] = ["written", "time"].map(|key| row[key].as_str().unwrap());
    assert!(written < arrived && row["late"] == true, "{row}");
    assert_says(
        &bob.ok(&["history", "alice"])?,
        &format!("{written}  alice (arrived late, {arrived}): in five minutes"),
    );
    bob_online.wait_to_say(&format!("from alice (arrived late, written {written})"))?;
    Ok(())
}

#[test]
fn messages_stored_in_a_cluster_that_is_then_wiped_are_sent_again() -> Result<()> {
    let mut cluster = cluster("--shards 2 --round 50ms")?;
    let ([alice, bob], [_alice_online, bob_online]) = friends(&cluster)?;
    bob_online.stop()?;
    let texts = numbered("twice written", 10);
    texts.iter().try_for_each(|text| alice.send(&bob, text))?;
    alice.wait_until_all(&bob, "sent")?;

    cluster.stop()?;
    cluster.resume()?;
    let _bob_online = bob.run()?;
    alice.wait_until_all(&bob, "delivered")?;
    assert_eq!(bob.received(&alice)?, texts);
    Ok(())
}

#[test]
fn a_second_copy_keeps_a_message_whose_sender_has_left() -> Result<()> {
    let cluster = cluster("--copies 2 --round 50ms")?;
    let ([alice, bob], [alice_online, bob_online]) = friends(&cluster)?;
    bob_online.stop()?;
    alice.send(&bob, "last words")?;
    alice.wait_until_all(&bob, "sent")?;
    alice_online.stop()?;

    cluster.replace(&cluster.nodes()?[1], Signal::SIGKILL)?;
    let _bob_online = bob.run()?;
    assert_eq!(bob.wait_to_receive(&alice, 1)?, ["last words"]);
    Ok(())
}

#[test]
fn a_database_error_is_reported_but_does_not_show_on_the_network() -> Result<()> {
    let cluster = cluster("--round 50ms")?;
    let ([alice, bob], [_alice_online, mut bob_online]) = friends(&cluster)?;
    let database = rusqlite::Connection::open(bob.home.join("pingpong.db"))?;
    database.execute_batch("ALTER TABLE incoming_fragments RENAME TO mislaid")?;
    alice.send(&bob, "nowhere to put it")?;
    bob_online.wait_to_say("No messages flow")?;
    // A second client would show the moment as clearly as a hang-up.
    assert_says(
        &bob.ok(&["status"])?,
        "only cover traffic: the account's database failed",
    );
    assert_says(&bob.refused(&["run"], &[])?, "already online");
    cluster.wait_rounds(20)?;
    assert_eq!(cluster.nodes()?[0].metric("pingpong_connected_clients")?, 2);
    assert_eq!(bob_online.stop()?.code(), Some(1));

    database.execute_batch("ALTER TABLE mislaid RENAME TO incoming_fragments")?;
    let _bob_online = bob.run()?;
    assert_eq!(bob.wait_to_receive(&alice, 1)?, ["nowhere to put it"]);
    Ok(())
}

#[test]
fn a_handler_that_panics_on_a_message_keeps_its_program_online_until_the_stop() -> Result<()> {
    let cluster = cluster("--round 50ms")?;
    let ([alice, bob], [_alice_online, bob_online]) = friends(&cluster)?;
    bob_online.stop()?;
    let home = Home::open(&bob.home)?;
    let (onlooker, (stop, stopped)) = (home.reopen()?, tokio::sync::oneshot::channel::<()>());
    let fragile = |event| assert!(!matches!(event, Event::Received { .. }));
    let bot = thread::spawn(move || {
        pingpong_client::run(home, async { stopped.await.unwrap_or(()) }, fragile)
    });

    alice.send(&bob, "are you there?")?;
    wait_for("the halt", || {
        Ok(matches!(
            onlooker.status()?.connection,
            Connection::Halted(_)
        ))
    })?;
    cluster.wait_rounds(10)?;
    assert!(!bot.is_finished());
    assert_eq!(cluster.nodes()?[0].metric("pingpong_connected_clients")?, 2);
    drop(stop);
    assert!(bot.join().is_err(), "the panic was swallowed");
    assert_eq!(bob.received(&alice)?, ["are you there?"]);
    Ok(())
}
