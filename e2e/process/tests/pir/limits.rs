//! What `serve` refuses, and in which words.

use std::fs;

use anyhow::{Context, Result, bail};
use pingpong_client_transport::{Dialer, Profile, start_transport};
use pingpong_pir_core::{
    NOTE_BYTES, Refusal, WINDOW,
    frames::{FromWorker, Open, Request},
};
use pingpong_protocol::sign_up_hash;
use tokio::net::TcpStream;

use super::Served;
use crate::assert_says;

#[test]
fn a_full_server_refuses_a_newcomer_and_goes_on_serving_those_it_has() -> Result<()> {
    let mut served = Served::start("--max-accounts 1")?;
    let (alice, bob) = (served.user("alice")?, served.user("bob")?);
    alice.run()?.wait_to_say("online")?;
    bob.run()?.wait_to_say("no room for another account")?;
    alice.run()?.wait_to_say("online")?;

    served.restart("--max-accounts 2")?;
    bob.run()?.wait_to_say("online")
}

/// Opens a session, sends each frame as soon as the last is answered, and returns the refusal that ends it.
async fn refusal(served: &Served, frames: Vec<Vec<u8>>) -> Result<Refusal> {
    let profile = Profile::from_json(&fs::read(served.site.path("profile.json"))?)?;
    let (dialer, parameters) = (
        Dialer::new(&profile)?,
        profile.pir_parameters().context("it is PIR")?,
    );
    let transport = start_transport(
        &dialer.endpoints()[0],
        TcpStream::connect(&served.listen).await?,
    )
    .await;
    let transport = transport.ok().context("there is no HTTP/2")?;
    let (mut stream, mut channel) = dialer.greet("serve", transport, &[7; 32]).await?.verify()?;
    let open = Open {
        is_visitor: false,
        sign_up: sign_up_hash(Some(&served.token()?)),
    };
    for frame in [open.encode()].iter().chain(&frames) {
        stream.send(channel.seal(frame));
        let frame = channel.open(&stream.receive().await?)?;
        if let FromWorker::Refusal(refusal) = FromWorker::decode(&parameters, &frame)? {
            return Ok(refusal);
        }
    }
    bail!("the server took them all")
}

#[tokio::test]
async fn frames_that_are_damaged_too_long_or_too_many_end_the_session_with_that_cause() -> Result<()>
{
    let served = Served::start("")?;
    let request = |position, seats| {
        let (note, rows, queries) = ([0; NOTE_BYTES], &[0; 288], &[]);
        Request {
            number: 0,
            seats,
            position,
            note,
            seat_key: Some([9; 32]),
            rows,
            keys: None,
            queries,
        }
        .encode()
    };
    for (frames, expected) in [
        (vec![request(0, 0)[..100].into()], Refusal::BadFrame),
        (vec![request(64, 0)], Refusal::BadFrame),
        (vec![request(0, 7)], Refusal::BadFrame),
        (vec![vec![2; 8 << 20]], Refusal::BadFrame),
        // Enough for a machine that is so busy that each takes most of a round.
        (vec![request(0, 0); 200 * WINDOW], Refusal::TooFast),
    ] {
        assert_eq!(refusal(&served, frames).await?, expected);
    }
    assert_says(
        &served.page("/metrics")?,
        r#"refusals_total{cause="BadFrame"} 4"#,
    );
    Ok(())
}
