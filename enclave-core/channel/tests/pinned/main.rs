//! Channels whose ends know each other by pinned keys.

mod sealing;

use std::sync::Arc;

use pingpong_channel::{
    Channel, ChannelError, Initiator, PinnedKey, Responder, Versions, account_public_key,
};

const CLIENT: [u8; 32] = [5; 32];
const SERVER: [u8; 32] = [6; 32];
const STRANGER: [u8; 32] = [7; 32];
const V1: Versions = Versions { min: 1, max: 1 };
const V2: Versions = Versions { min: 2, max: 2 };

fn pin(secret: &[u8; 32]) -> PinnedKey {
    PinnedKey(account_public_key(secret))
}

/// The sides hold these secrets, and expect those of `CLIENT` and `SERVER`.
fn connect(
    client: &[u8; 32],
    server: &[u8; 32],
    server_versions: Versions,
) -> Result<(Channel, Channel), ChannelError> {
    let (initiator, first) = Initiator::start(client, Arc::default(), V1)?;
    let (responder, second) = Responder::accept(server, b"parameters", server_versions, &first)?;
    let (near, third) = initiator.finish(&second, &pin(&SERVER))?;
    Ok((near, responder.finish(&third, &pin(&CLIENT))?))
}

fn channels() -> (Channel, Channel) {
    connect(&CLIENT, &SERVER, V1).unwrap()
}

#[test]
fn the_holder_of_the_pinned_key_is_admitted_with_its_parameters() {
    let (client, server) = channels();
    assert_eq!(client.peer_key(), account_public_key(&SERVER));
    assert_eq!(server.peer_key(), account_public_key(&CLIENT));
    assert_eq!(client.peer_parameters(), b"parameters");
    assert_eq!(server.peer_parameters(), b"");
}

#[test]
fn another_key_is_refused_on_either_side() {
    for (client, server) in [(CLIENT, STRANGER), (STRANGER, SERVER)] {
        let error = connect(&client, &server, V1).unwrap_err();
        assert!(error == ChannelError::WrongKey && error.is_refusal());
    }
}

#[test]
fn only_the_pinned_server_is_believed_about_its_versions() {
    let error = |server| connect(&CLIENT, server, V2).unwrap_err();
    assert_eq!(error(&STRANGER), ChannelError::WrongKey);
    assert_eq!(
        error(&SERVER),
        ChannelError::NoCommonVersion {
            ours: V1,
            theirs: V2
        }
    );
}

#[test]
fn changing_the_servers_message_breaks_the_handshake() {
    for position in (0..).step_by(7) {
        let (initiator, first) = Initiator::start(&CLIENT, Arc::default(), V1).unwrap();
        let (_, mut second) = Responder::accept(&SERVER, b"parameters", V1, &first).unwrap();
        let Some(byte) = second.get_mut(position) else {
            break;
        };
        *byte ^= 1;
        let error = initiator.finish(&second, &pin(&SERVER)).unwrap_err();
        assert_eq!(error, ChannelError::Garbled, "at {position}");
    }
}
