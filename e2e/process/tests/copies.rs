use anyhow::Result;
use nix::sys::signal::Signal;
use pingpong_process::{noise, wait_for};

use crate::{cluster, friends, numbered};

#[test]
fn sent_texts_and_a_file_outlive_their_sender_and_every_backend_in_turn() -> Result<()> {
    let cluster = cluster("--shards 2 --copies 2 --round 50ms")?;
    let ([alice, bob], [alice_online, bob_online]) = friends(&cluster)?;
    bob_online.stop()?;
    let (mut texts, file) = (numbered("written once", 12), noise(750 << 10));
    texts.iter().try_for_each(|text| alice.send(&bob, text))?;
    alice.send_file(&bob, "scan.pdf", &file)?;
    texts.push("scan.pdf".into());
    alice.wait_until_all(&bob, "sent")?;
    alice_online.stop()?;

    for backend in cluster.nodes()?.iter().filter(|it| it.role == "backend") {
        cluster.replace(backend, Signal::SIGKILL)?;
        wait_for("the copy to catch up", || {
            Ok(backend
                .metric("pingpong_serving")
                .is_ok_and(|serving| serving == 1))
        })?;
        assert!(backend.metric("pingpong_catch_ups_total")? >= 1);
    }
    let _bob_online = bob.run()?;
    assert_eq!(bob.wait_to_receive(&alice, texts.len())?, texts);
    assert!(bob.wait_for_file(&alice, "scan.pdf")? == file);
    Ok(())
}

#[test]
fn a_conversation_goes_on_while_one_copy_hangs_and_that_copy_then_catches_up() -> Result<()> {
    let cluster = cluster("--copies 2 --round 50ms")?;
    let ([alice, bob], _online) = friends(&cluster)?;
    let copy = &cluster.nodes()?[1];
    let catch_ups = copy.metric("pingpong_catch_ups_total")?;
    copy.signal(Signal::SIGSTOP)?;
    let talk = alice
        .send(&bob, "still there?")
        .and_then(|()| bob.wait_to_receive(&alice, 1));
    copy.signal(Signal::SIGCONT)?;
    assert_eq!(talk?, ["still there?"]);
    wait_for("the copy to catch up", || {
        Ok(copy.metric("pingpong_catch_ups_total")? > catch_ups
            && copy.metric("pingpong_serving")? == 1)
    })
}
