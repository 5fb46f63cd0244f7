//! A backend that is full refuses newcomers, and keeps every promise to the others.

use anyhow::Result;
use pingpong_process::wait_for;
use pingpong_protocol::Parameters;
use pingpong_roles::Capacity;

use crate::{assert_says, chat::tmux::Window, cluster, friends};

const FULL: &str = "the cluster is full: it has no room for another account";

#[test]
fn a_full_backend_refuses_the_next_account_and_serves_those_that_it_has() -> Result<()> {
    let memory = Capacity::memory_for(&Parameters::new("dev"), 2, 2).max(1 << 24);
    let cluster = cluster(&format!("--round 50ms --memory {memory}"))?;
    let backend = &cluster.nodes()?[1];
    let ([alice, bob], [alice_online, bob_online]) = friends(&cluster)?;
    bob_online.stop()?;
    alice.send(&bob, "kept for you")?;
    alice.wait_until_all(&bob, "sent")?;
    alice_online.stop()?;
    assert_eq!(backend.metric("pingpong_mailboxes_limit")?, 2);

    let carol = cluster.user("carol")?;
    let mut refused = carol.run()?;
    refused.wait_to_say(FULL)?;
    assert_says(&carol.ok(&["status"])?, FULL);
    let doctor = carol.output(&["doctor"], &[])?;
    assert_eq!(doctor.status.code(), Some(1));
    assert_says(&String::from_utf8(doctor.stdout)?, FULL);
    refused.stop()?;
    Window::open(&carol, &[], &[])?.wait_for_row(&[FULL])?;

    let _bob_online = bob.run()?;
    assert_eq!(bob.wait_to_receive(&alice, 1)?, ["kept for you"]);
    let _alice_online = alice.run()?;
    wait_for("the acknowledgement", || {
        Ok(alice.history(&bob)?[0].state == "delivered")
    })?;
    assert_eq!(backend.metric("pingpong_mailboxes")?, 2);
    Ok(())
}

#[test]
fn a_doctor_that_gets_in_still_tells_a_refused_account_why() -> Result<()> {
    let memory = Capacity::memory_for(&Parameters::new("dev"), 2, 2).max(1 << 24);
    let cluster = cluster(&format!("--round 500ms --memory {memory}"))?;
    let (alice, bob) = (cluster.user("alice")?, cluster.user("bob")?);
    alice.ok(&["doctor"])?;
    alice.run()?.wait_to_say("online")?;
    let mut refused = bob.run()?;
    refused.wait_to_say(FULL)?;
    let report = String::from_utf8(bob.output(&["doctor"], &[])?.stdout)?;
    assert_says(&report, &format!("your account was refused: {FULL}"));
    Ok(())
}
