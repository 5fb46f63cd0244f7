use std::time::Duration;

use pingpong_relay_core::{Address, ExitRule, Member, MemberOutput, Membership, Timing};
use tokio::time::{Instant, timeout};

use super::*;
use crate::{Dialer, RelayServer, join};

const PATIENCE: Duration = Duration::from_secs(120);
/// The first byte of a member's answer to a round.
const ANSWER: u8 = 3;

async fn port() -> (TcpListener, Address) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string().parse().unwrap();
    (listener, address)
}

/// A member who spoils the last byte of every answer, until the relay lets it go.
async fn jam(membership: Membership) -> Result<(), LinkError> {
    let (relay, dialer) = (&membership.roster().parties().relay, Dialer::direct());
    let (identity, limit) = (
        Identity::new(membership.key()),
        frames::MAX_FROM_RELAY_BYTES,
    );
    let mut link = identity
        .dial(&dialer, (&relay.address, relay.key), limit)
        .await?;
    let (mut member, start) = (Member::new(&membership, fresh_rng()), Instant::now());
    loop {
        // Well ahead, so that a busy machine makes no round look early.
        member.receive(&link.reader.receive().await?, start.elapsed() * 10)?;
        while let Some(output) = member.poll() {
            match output {
                MemberOutput::Verify(work) => member.verified(work.run())?,
                MemberOutput::Send(mut frame) => {
                    let mask = if frame[0] == ANSWER { 0xff } else { 0 };
                    *frame.last_mut().unwrap() ^= mask;
                    link.writer.send(&frame).await?;
                }
                _ => {}
            }
        }
    }
}

#[tokio::test]
async fn a_guard_tells_a_restarted_relay_whom_it_had_expelled() {
    let keys = [(); 5].map(|()| SecretKey::generate(&mut fresh_rng()));
    let [relay, guard, ann, ben, mallory] = keys.each_ref().map(SecretKey::public);
    let ((first_port, address), (guard_port, guard_address)) = (port().await, port().await);
    let list = format!(
        "relay {address} {relay}\nguard g {guard_address} {guard}\n\
         member ann {ann}\nmember ben {ben}\nmember mallory {mallory}"
    );
    let [relay, guard, ann, ben, mallory] = keys;
    let roster = Roster::sign(list.parse().unwrap(), 1, &relay).unwrap();
    let membership = |key| Membership::new(key, roster.clone(), 2).unwrap();
    let start_relay = |listener| {
        let timing = Timing {
            timeout: PATIENCE,
            ..Timing::default()
        };
        let server = RelayServer::new(&relay, roster.clone(), timing, ExitRule::default()).unwrap();
        (
            server.status(),
            tokio::spawn(server.serve(listener, Dialer::direct())),
        )
    };
    tokio::spawn(
        GuardServer::new(guard, roster.clone())
            .unwrap()
            .serve(guard_port),
    );
    let (mut status, first) = start_relay(first_port);
    for key in [ann, ben] {
        tokio::spawn(join(&membership(key), address.clone(), Dialer::direct()).2);
    }
    tokio::spawn(jam(membership(mallory)));
    // The guard has the note by the time that it makes pads for the next epoch.
    let gone_on = status.wait_for(|it| it.expelled_members == 1 && it.crowd == 2);
    drop(timeout(PATIENCE, gone_on).await.unwrap().unwrap());

    first.abort();
    let (mut status, _second) = start_relay(port().await.0);
    let recalled = status.wait_for(|it| it.expelled_members == 1);
    assert_eq!(
        timeout(PATIENCE, recalled).await.unwrap().unwrap().epochs,
        0
    );
}
