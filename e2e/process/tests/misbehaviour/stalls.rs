//! Streams that stop halfway, and hold whatever they can.

use anyhow::Result;
use pingpong_process::wait_for;
use tonic::Code;

use super::{
    Scene,
    peer::{Account, Connection, Peer},
};
use crate::assert_says;

#[test]
fn a_client_that_stops_reading_is_cut_off_and_its_connection_serves_the_others() -> Result<()> {
    let scene = Scene::new("--reads 8")?;
    // Both share a connection, as they would behind Envoy.
    let connection = Connection::with_window(&scene.cluster, Some(16 << 10))?;
    let [carol, mallory] = [1, 2].map(Account::new);
    let mut reader = Peer::greet(&connection, &carol)?;
    let mut deaf = Peer::greet(&connection, &mallory)?;
    reader.open(&carol, 0)?;
    deaf.open(&mallory, 0)?;
    wait_for("four sessions", || {
        Ok(scene.entry_metric("connected_clients")? == 4)
    })?;

    // The two send the same frames at the same pace.
    wait_for("the deaf client to be cut off", || {
        deaf.send(&deaf.dummy());
        reader.news()?;
        Ok(scene.entry_metric("connected_clients")? == 3)
    })?;
    reader.news()?;
    scene.assert_unharmed()?;

    let (replies, refusal) = deaf.last_words()?;
    assert_eq!(refusal, None, "it was cut off for something else");
    assert!(replies < 64, "{replies} replies were held for it");
    Ok(())
}

#[test]
fn a_stream_that_stalls_within_a_frame_holds_up_no_round() -> Result<()> {
    let scene = Scene::new("")?;
    let mallory = Account::new(1);
    let connection = Connection::to(&scene.cluster)?;
    let _mute = connection.stream()?;
    let _without_upload = Peer::greet(&connection, &mallory)?;
    let mut halfway = Peer::join(&scene.cluster, &mallory)?;
    let mut head = halfway.seal(&halfway.dummy());
    let tail = head.split_off(100);
    halfway.stream.send_part(head);

    scene.assert_unharmed()?;

    // The entry was indeed waiting for the rest.
    halfway.stream.send(tail);
    halfway.answer().map(drop)
}

#[test]
fn a_flood_of_stalled_handshakes_is_slowed_and_then_keeps_nobody_out() -> Result<()> {
    /// The limit in docs/operations/limits.md.
    const UNFINISHED: usize = 2048;
    let scene = Scene::new("")?;
    let connection = Connection::to(&scene.cluster)?;
    let (mut stalled, mut refusal) = (Vec::new(), None);
    wait_for("the flood to meet both limits", || {
        for stream in connection.streams(UNFINISHED) {
            match stream {
                Ok(stream) => stalled.push(stream),
                Err(status) => refusal = Some(status),
            }
        }
        Ok(refusal.is_some() && stalled.len() >= 2 * UNFINISHED)
    })?;
    let too_fast = refusal.unwrap();
    assert_eq!(too_fast.code(), Code::ResourceExhausted);
    assert_says(too_fast.message(), "1000 handshakes a second; retry later");
    assert_says(stalled[0].refusal()?.message(), "its slowest; retry later");

    // The newest still hold every place, and a client gets in before any of them has timed out.
    wait_for("a newcomer to get in", || {
        Ok(Peer::join(&scene.cluster, &Account::new(1)).is_ok())
    })?;
    let newest = stalled.last_mut().unwrap();
    newest.send(Peer::first_message()?);
    assert!(newest.receive()?.is_some());
    scene.assert_unharmed()
}
