//! What is inside a sealed cell or parcel of the relay, where a changed frame never gets.

#[allow(
    dead_code,
    unreachable_pub,
    reason = "only a session's two ends are used here"
)]
#[path = "../../../../services/relay/core/src/pipe.rs"]
mod pipe;

use self::pipe::{Pipe, Segment, SessionEvent, SessionId};
use super::records;
use crate::Target;

const SESSION: SessionId = SessionId([7; 16]);
const SEGMENT: u8 = 0;
const WRITE: u8 = 1;
const SEND: u8 = 2;
const REWIND: u8 = 3;

/// Whatever the far end claims, no byte counts as acknowledged twice, and none is sent out of place.
pub(super) const SEGMENTS: Target = Target {
    name: "relay-session",
    seeds: || {
        let segment = |received, offset, data: &[u8]| {
            let (session, is_reset, data) = (SESSION, false, data.into());
            let segment = Segment {
                session,
                is_reset,
                received,
                offset,
                data,
            };
            postcard::to_allocvec(&segment).unwrap()
        };
        vec![records::join(&[
            (WRITE, b"some bytes"),
            (SEND, b"four"),
            (SEGMENT, &segment(2, 0, b"one")),
            (REWIND, b""),
            (SEGMENT, &segment(4, 1, b"ne more")),
            (SEND, b"the rest"),
        ])]
    },
    parse: |input| {
        let (mut pipe, mut written) = (Pipe::default(), Vec::new());
        let (mut acknowledged, mut received) = (0, 0);
        records::split(input).all(|(action, bytes)| {
            match action % 4 {
                SEGMENT => {
                    let Ok(segment) = postcard::from_bytes(bytes) else {
                        return false;
                    };
                    pipe.receive(segment, |event| match event {
                        SessionEvent::Acknowledged(count) => acknowledged += count,
                        SessionEvent::Data(data) => received += data.len() as u64,
                        other => panic!("{other:?}"),
                    });
                }
                WRITE => {
                    pipe.write(bytes);
                    written.extend(bytes);
                }
                SEND => {
                    let sent = pipe.next_segment(SESSION, bytes.len());
                    assert!(written[sent.offset as usize..].starts_with(&sent.data));
                    assert_eq!(sent.received, received);
                }
                _ => pipe.rewind(),
            }
            assert!(acknowledged + pipe.unsent() <= written.len());
            true
        })
    },
};
