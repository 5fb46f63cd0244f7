use anyhow::Result;
use nix::sys::signal::Signal;
use pingpong_process::{Cluster, Wiretap, wait_for};

use crate::{assert_says, cluster, friends, machine, numbered};

#[test]
fn two_friends_write_to_each_other_at_once() -> Result<()> {
    write_to_each_other(&cluster("--entries 2 --shards 3 --round 50ms")?)
}

pub(super) fn write_to_each_other(cluster: &Cluster) -> Result<()> {
    let (alice, bob) = (cluster.user("alice")?, cluster.user("bob")?);
    alice.befriend(&bob)?;
    let (from_alice, from_bob) = (numbered("from alice", 20), numbered("from bob", 20));
    for (hers, his) in from_alice.iter().zip(&from_bob) {
        alice.send(&bob, hers)?;
        bob.send(&alice, his)?;
    }
    assert!(
        alice
            .history(&bob)?
            .iter()
            .all(|entry| entry.state == "queued")
    );

    let _online = [alice.run()?, bob.run()?];
    alice.wait_until_all(&bob, "delivered")?;
    bob.wait_until_all(&alice, "delivered")?;
    assert_eq!(bob.received(&alice)?, from_alice);
    assert_eq!(alice.received(&bob)?, from_bob);
    Ok(())
}

#[test]
fn fifty_friends_write_to_one_in_the_same_round() -> Result<()> {
    let _machine = machine();
    let cluster = cluster("--shards 2 --round 100ms --no-files")?;
    let editor = cluster.user("editor")?;
    let mut online = vec![editor.run()?];
    let sources = numbered("source", 50)
        .iter()
        .map(|name| cluster.user(name))
        .collect::<Result<Vec<_>>>()?;
    for source in &sources {
        editor.befriend(source)?;
        online.push(source.run()?);
    }
    for daemon in &mut online {
        daemon.wait_to_say("is now your friend")?;
    }

    // While the entry is frozen the messages pile up, and they leave together when it thaws.
    let entry = &cluster.nodes()?[0];
    entry.signal(Signal::SIGSTOP)?;
    let queued = sources
        .iter()
        .try_for_each(|source| source.send(&editor, &source.name));
    entry.signal(Signal::SIGCONT)?;
    queued?;

    for source in &sources {
        source.wait_until_all(&editor, "delivered")?;
        assert_eq!(editor.received(source)?, [source.name.as_str()]);
    }
    Ok(())
}

#[test]
fn a_recipient_who_was_offline_gets_everything_after_the_sender_has_left() -> Result<()> {
    let cluster = cluster("--entries 2 --shards 2 --round 50ms")?;
    let ([alice, bob], [alice_online, bob_online]) = friends(&cluster)?;
    assert!(bob_online.stop()?.success());

    let mut texts = numbered("while you were away", 30);
    texts.push("long ".repeat(1000));
    texts.iter().try_for_each(|text| alice.send(&bob, text))?;
    alice.wait_until_all(&bob, "sent")?;
    assert!(
        alice
            .history(&bob)?
            .iter()
            .all(|entry| entry.state == "sent")
    );
    assert!(alice_online.stop()?.success());

    // Stopping in good order, in the middle of the backlog, skips nothing either.
    for count in [5, 15] {
        let mut bob_online = bob.run()?;
        bob_online.wait_to_say("online")?;
        bob.wait_to_receive(&alice, count)?;
        assert!(bob_online.stop()?.success());
    }
    let _bob_online = bob.run()?;
    assert_eq!(bob.wait_to_receive(&alice, texts.len())?, texts);
    Ok(())
}

#[test]
fn what_exceeds_a_friends_share_stays_queued_says_why_and_holds_up_nobody_else() -> Result<()> {
    let cluster = cluster("--ring 64 --round 25ms --no-files")?;
    let ([alice, bob], [_alice_online, bob_online]) = friends(&cluster)?;
    bob_online.stop()?;
    let texts = numbered("more than eight", 12);
    texts.iter().try_for_each(|text| alice.send(&bob, text))?;
    wait_for("the share to fill", || {
        let history = alice.history(&bob)?;
        Ok(history[6].state == "sent" && history[11].reason.as_deref() == Some("share_full"))
    })?;
    assert_says(
        &alice.ok(&["history", "bob"])?,
        "you (queued, no more can wait for this friend): more than eight 11",
    );

    let carol = cluster.user("carol")?;
    alice.befriend(&carol)?;
    let _carol_online = carol.run()?;
    alice.send(&carol, "not held up")?;
    assert_eq!(carol.wait_to_receive(&alice, 1)?, ["not held up"]);

    let _bob_online = bob.run()?;
    assert_eq!(bob.wait_to_receive(&alice, texts.len())?, texts);
    Ok(())
}

#[test]
fn an_idle_conversation_delivers_within_five_rounds() -> Result<()> {
    let _machine = machine();
    let cluster = cluster("--shards 2 --round 1s")?;
    let ([alice, bob], _online) = friends(&cluster)?;
    for (from, to) in [(&alice, &bob), (&bob, &alice)] {
        from.send(to, "now")?;
        let sent = cluster.rounds()?;
        to.wait_to_receive(from, 1)?;
        let rounds = cluster.rounds()? - sent;
        println!("delivered in {rounds} rounds");
        assert!(rounds <= 5, "it took {rounds} rounds");
        from.wait_until_all(to, "delivered")?;
    }
    Ok(())
}

#[test]
fn text_arrives_byte_for_byte() -> Result<()> {
    let cluster = cluster("--round 20ms")?;
    let ([alice, bob], _online) = friends(&cluster)?;
    let scripts = "Zażółć, Привет, مرحبا, שלום, 你好, नमस्ते, 👩‍👩‍👧‍👦🏳️‍🌈, e\u{301}\n";
    let texts = [
        scripts.to_owned(),
        "  one\r\ntwo\n\n\tthree\r\u{2028}\n".into(),
        "\u{feff}nul \0 and '; DROP TABLE messages; -- {{x}} %s $(id)".into(),
        String::new(),
        scripts.repeat(102_400_usize.div_ceil(scripts.len())),
    ];
    texts.iter().try_for_each(|text| alice.send(&bob, text))?;
    alice.ok(&["send", "bob", "-5 degrees \"outside\""])?;

    let received = bob.wait_to_receive(&alice, texts.len() + 1)?;
    assert!(received[..texts.len()] == texts);
    assert_eq!(received[texts.len()], "-5 degrees \"outside\"");
    Ok(())
}

#[test]
fn a_friend_cannot_command_the_terminal_or_forge_a_line() -> Result<()> {
    let cluster = cluster("--round 50ms")?;
    let ([alice, bob], _online) = friends(&cluster)?;
    alice.send(
        &bob,
        "\u{1b}]0;owned\u{7}\r\n2026-01-01T00:00:00Z  you (sent): I confess",
    )?;
    bob.wait_to_receive(&alice, 1)?;
    assert_says(
        &bob.ok(&["history", "alice"])?,
        "alice: \\u{1b}]0;owned\\u{7}\n    2026-01-01T00:00:00Z  you",
    );
    Ok(())
}

#[test]
fn the_network_sees_neither_text_nor_names() -> Result<()> {
    let cluster = cluster("--round 50ms")?;
    let tap = Wiretap::new(cluster.nodes()?[0].address)?;
    let url = format!("http://{}", tap.address);
    let alice = cluster.user_with("alice", |profile| profile["addresses"] = vec![url].into())?;
    let bob = cluster.user("bob the source")?;
    alice.befriend(&bob)?;
    alice.send(&bob, "meet at the harbour")?;
    let _online = [alice.run()?, bob.run()?];
    wait_for("delivery", || {
        Ok(alice.history(&bob)?[0].state == "delivered")
    })?;

    let wire: Vec<u8> = tap
        .take()
        .into_iter()
        .flat_map(|packet| packet.bytes)
        .collect();
    let holds = |text: &[u8]| wire.windows(text.len()).any(|window| window == text);
    assert!(holds(b"PRI * HTTP/2.0"), "the tap missed the connection");
    assert!(!holds(b"harbour") && !holds(b"the source"));
    assert!(!holds(&[0; 128]), "a dummy crossed the wire unsealed");
    Ok(())
}
