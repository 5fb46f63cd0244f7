//! An account has one session, whatever becomes of its home.

use std::fs;

use anyhow::Result;
use pingpong_process::{Cluster, User, wait_for};

use crate::{assert_says, cluster, friends, pingpong_path};

const OLD_COPY: &str = "this home is an old copy";

/// A copy of the home as a backup program makes it, also of one that is running.
fn copy_of(user: &User, cluster: &Cluster) -> Result<User> {
    let copy = User::new(pingpong_path().as_ref(), &user.name, cluster.path("copy"));
    fs::create_dir(&copy.home)?;
    let database = rusqlite::Connection::open(user.home.join("pingpong.db"))?;
    let target = copy.home.join("pingpong.db");
    database.execute("VACUUM INTO ?1", [target.to_string_lossy()])?;
    Ok(copy)
}

fn states(user: &User, friend: &User) -> Result<Vec<String>> {
    Ok(user
        .history(friend)?
        .into_iter()
        .map(|it| it.state)
        .collect())
}

#[test]
fn the_copy_that_goes_online_second_stops_and_the_first_goes_on_across_restarts() -> Result<()> {
    let cluster = cluster("--round 25ms")?;
    let ([alice, bob], [alice_online, _bob_online]) = friends(&cluster)?;
    alice_online.stop()?;
    let copy = copy_of(&alice, &cluster)?;
    let mut alice_online = alice.run()?;
    wait_for("the session", || {
        Ok(alice.status()?["connection"]["state"] == "online")
    })?;

    copy.send(&bob, "from the copy")?;
    assert_says(&copy.refused(&["run"], &[])?, OLD_COPY);
    for text in ["before a restart", "after it"] {
        alice.send(&bob, text)?;
        alice.wait_until_all(&bob, "delivered")?;
        drop(alice_online);
        alice_online = alice.run()?;
    }
    assert_eq!(bob.received(&alice)?, ["before a restart", "after it"]);
    assert_eq!(states(&copy, &bob)?, ["queued"]);
    Ok(())
}

#[test]
fn of_two_copies_that_start_together_one_stops_and_only_the_other_is_heard() -> Result<()> {
    let cluster = cluster("--entries 2 --copies 2 --round 100ms")?;
    let ([alice, bob], [alice_online, _bob_online]) = friends(&cluster)?;
    alice_online.stop()?;
    let users = [copy_of(&alice, &cluster)?, alice];
    users[0].send(&bob, "0")?;
    users[1].send(&bob, "1")?;
    let online = [users[0].run()?, users[1].run()?];

    let stopped = || online.iter().position(|it| it.log().contains(OLD_COPY));
    wait_for("one to stop", || Ok(stopped().is_some()))?;
    let loser = stopped().unwrap();
    users[1 - loser].wait_until_all(&bob, "delivered")?;
    assert_eq!(bob.received(&users[1])?, [(1 - loser).to_string()]);
    assert_eq!(states(&users[loser], &bob)?, ["queued"]);
    Ok(())
}

#[test]
fn a_stale_copy_of_a_running_home_neither_displaces_it_nor_revokes_its_friends() -> Result<()> {
    let cluster = cluster("--round 25ms")?;
    let ([alice, bob], _online) = friends(&cluster)?;
    let copy = copy_of(&alice, &cluster)?;
    alice.send(&bob, "after the copy")?;
    alice.wait_until_all(&bob, "delivered")?;

    copy.ok(&["friends", "remove", "bob"])?;
    assert_says(&copy.refused(&["run"], &[])?, OLD_COPY);
    bob.send(&alice, "still a friend")?;
    assert_eq!(alice.wait_to_receive(&bob, 1)?, ["still a friend"]);
    alice.send(&bob, "still me")?;
    assert_eq!(
        bob.wait_to_receive(&alice, 2)?,
        ["after the copy", "still me"]
    );
    Ok(())
}

#[test]
fn an_old_copy_that_no_mailbox_remembers_never_shows_its_own_texts_as_delivered() -> Result<()> {
    let mut cluster = cluster("--round 25ms")?;
    let ([alice, bob], [alice_online, _bob_online]) = friends(&cluster)?;
    alice_online.stop()?;
    let copy = copy_of(&alice, &cluster)?;
    let alice_online = alice.run()?;
    alice.send(&bob, "the real one")?;
    alice.wait_until_all(&bob, "delivered")?;
    alice_online.stop()?;
    cluster.stop()?;
    cluster.resume()?;

    copy.send(&bob, "the same number")?;
    let _copy_online = copy.run()?;
    wait_for("the copy to notice", || {
        let text = copy.history(&bob)?.remove(0);
        assert_ne!(text.state, "delivered");
        Ok(text.reason.as_deref() == Some("out_of_step"))
    })?;
    assert_eq!(bob.received(&alice)?, ["the real one"]);
    Ok(())
}
