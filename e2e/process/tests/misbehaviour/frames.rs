//! Frames that no client sends. Each is wrong in a way that the host can see, and ends the session.

use anyhow::Result;
use pingpong_channel::Versions;
use pingpong_process::wait_for;
use pingpong_protocol::{Refusal, WINDOW};
use tonic::Code;

use super::{
    Scene,
    peer::{Account, Connection, Peer, handshake},
};
use crate::assert_says;

/// The limit in docs/operations/limits.md, on the sealed message.
const MAX_MESSAGE_BYTES: usize = 72 << 10;

type Misdeed = fn(&mut Peer);

#[test]
fn a_malformed_or_untimely_frame_ends_only_its_own_session() -> Result<()> {
    let scene = Scene::new("")?;
    let mallory = Account::new(1);
    let misdeeds: [(&str, Misdeed); 10] = [
        ("empty", |peer| peer.send(&[])),
        ("short", |peer| peer.send(&peer.dummy()[..100])),
        ("long", |peer| peer.send(&[peer.dummy(), vec![0]].concat())),
        ("of no kind", |peer| {
            peer.send(&[&[0xff], &peer.dummy()[1..]].concat());
        }),
        ("a second upload", |peer| {
            peer.send(&peer.upload(&Account::new(1), 0));
        }),
        ("reads that no absence earned", |peer| {
            peer.send(&peer.catching_up(1))
        }),
        ("not sealed", |peer| peer.stream.send(peer.dummy())),
        ("changed", |peer| {
            let mut sealed = peer.seal(&peer.dummy());
            sealed[9] ^= 1;
            peer.stream.send(sealed);
        }),
        ("ahead of its turn", |peer| {
            peer.seal(&peer.dummy());
            peer.send(&peer.dummy());
        }),
        ("a flood", |peer| {
            (0..1000 * WINDOW).for_each(|_| peer.send(&peer.dummy()));
        }),
    ];
    for (what, misdeed) in misdeeds {
        let mut rogue = Peer::join(&scene.cluster, &mallory)?;
        rogue.news()?;
        misdeed(&mut rogue);
        assert_eq!(rogue.last_words()?.1, Some(Refusal::BadFrame), "{what}");
    }

    let mut hasty = Peer::greet(&Connection::to(&scene.cluster)?, &mallory)?;
    hasty.send(&hasty.dummy());
    assert_eq!(hasty.last_words()?, (0, Some(Refusal::BadFrame)));
    scene.assert_unharmed()
}

#[test]
fn nonsense_for_the_directory_is_answered_and_stops_nobody() -> Result<()> {
    let scene = Scene::new("")?;
    let turns = |outcome| {
        scene.entry_metric(&format!(
            r#"entry_directory_turns_total{{outcome="{outcome}"}}"#
        ))
    };
    let mut rogue = Peer::join(&scene.cluster, &Account::new(1))?;
    for version in [rogue.ask[0], 0xff] {
        rogue.ask.fill(0xff);
        rogue.ask[0] = version;
        (0..12).try_for_each(|_| rogue.news().map(drop))?;
    }
    wait_for("the unknown version to be declined", || {
        rogue.news().and(Ok(turns("unavailable")? > 0))
    })?;

    let mut silent = Peer::join(&scene.cluster, &Account::new(2))?;
    let without_ask = silent.channel.seal(&silent.dummy());
    silent.stream.send(without_ask);
    assert_eq!(silent.last_words()?, (0, Some(Refusal::BadFrame)));
    scene.assert_unharmed()
}

#[test]
fn a_client_of_version_1_is_told_to_upgrade() -> Result<()> {
    let scene = Scene::new("")?;
    let refusal = handshake(&scene.cluster, Versions { min: 1, max: 1 }).unwrap_err();
    assert_says(&refusal.to_string(), "upgrade");
    handshake(&scene.cluster, Versions { min: 1, max: 2 })?;
    scene.assert_unharmed()
}

#[test]
fn a_replayed_frame_or_handshake_is_served_once() -> Result<()> {
    let scene = Scene::new("")?;
    let carol = Account::new(1);
    let mut original = Peer::join(&scene.cluster, &carol)?;
    let recorded = original.seal(&original.dummy());
    original.stream.send(recorded.clone());
    original.answer()?;

    let mut other = Peer::join(&scene.cluster, &carol)?;
    other.stream.send(recorded.clone());
    assert_eq!(other.last_words()?, (0, Some(Refusal::BadFrame)));

    let mut echo = Connection::to(&scene.cluster)?.stream()?;
    let [first, third] = original.handshake.clone();
    echo.send(first);
    assert!(echo.receive()?.is_some());
    echo.send(third);
    echo.send(recorded.clone());
    assert_eq!(echo.receive()?, None, "a replayed handshake made a session");

    original.news()?;
    original.stream.send(recorded);
    assert_eq!(original.last_words()?, (0, Some(Refusal::BadFrame)));
    scene.assert_unharmed()
}

#[test]
fn a_message_over_the_limit_is_refused_before_it_has_ended() -> Result<()> {
    let scene = Scene::new("")?;
    let mallory = Account::new(1);
    let kibibytes =
        |rogue: &Peer, count| (0..count).for_each(|_| rogue.stream.send_part(vec![0; 1024]));

    // At the limit it is read to its end, and only then found to be nonsense.
    let mut rogue = Peer::join(&scene.cluster, &mallory)?;
    kibibytes(&rogue, MAX_MESSAGE_BYTES / 1024);
    rogue.stream.send(Vec::new());
    assert_eq!(rogue.last_words()?, (0, Some(Refusal::BadFrame)));

    let in_parts = Peer::join(&scene.cluster, &mallory)?;
    kibibytes(&in_parts, MAX_MESSAGE_BYTES / 1024 + 1);
    let in_one_frame = Peer::join(&scene.cluster, &mallory)?;
    in_one_frame.stream.send_part(vec![0; 16 << 20]);
    let as_a_handshake = Connection::to(&scene.cluster)?.stream()?;
    as_a_handshake.send_part(vec![0; 16 << 20]);
    for mut stream in [in_parts.stream, in_one_frame.stream, as_a_handshake] {
        let refusal = stream.refusal()?;
        assert_eq!(refusal.code(), Code::OutOfRange);
        assert_says(refusal.message(), "73728 bytes");
    }
    scene.assert_unharmed()
}
