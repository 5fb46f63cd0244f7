//! How a session carries the directory's requests and replies.
//!
//! A session's frames are counted from zero, in each direction, and every [`PERIOD`] of them are a
//! **turn**. A turn's first request ends with an *ask*, real or not. Its third reply ends with an
//! [`Answer`], whether or not the directory has given one. So the directory never holds up a round.

use pingpong_directory_protocol::wire::{REPLY_BYTES, REQUEST_BYTES, VERSION};

use crate::{Malformed, Reader, kind};

/// The frames in a turn.
pub const PERIOD: u64 = 4;
/// The length of an ask, which is one request to the directory.
pub const ASK_BYTES: usize = REQUEST_BYTES;
/// The length of an [`Answer`].
pub const ANSWER_BYTES: usize = 5 + REPLY_BYTES;
/// An ask that does nothing.
pub const DUMMY_ASK: [u8; ASK_BYTES] = {
    let mut ask = [0; ASK_BYTES];
    ask[0] = VERSION;
    ask
};

/// This leaves the directory two rounds to answer, and the client one to think of its next ask.
const ANSWER_OFFSET: u64 = 2;

/// The turn whose ask the request with this number carries, if it carries one.
pub fn turn_asked_by(request: u64) -> Option<u32> {
    (request.is_multiple_of(PERIOD)).then_some((request / PERIOD) as u32)
}

/// Whether the reply with this number carries an answer.
pub fn is_answered_in(reply: u64) -> bool {
    reply % PERIOD == ANSWER_OFFSET
}

/// A client's count of one session's frames. The welcome tells it whether they carry turns at all.
#[derive(Default)]
pub struct ClientTurns {
    /// The requests and the replies so far.
    counts: Option<(u64, u64)>,
}

impl ClientTurns {
    /// Ends a request with `ask`, if it is that request's turn, and returns the turn.
    pub fn append(&mut self, request: &mut Vec<u8>, ask: &[u8; ASK_BYTES]) -> Option<u32> {
        let (requests, _) = self.counts.as_mut()?;
        *requests += 1;
        turn_asked_by(*requests - 1).inspect(|_| request.extend(ask))
    }

    /// Splits each of the entry's frames, from the welcome on, into its ordinary part and any answer.
    pub fn split<'a>(&mut self, frame: &'a [u8]) -> Result<(&'a [u8], Option<Answer>), Malformed> {
        match (frame.first(), &mut self.counts) {
            (Some(&kind::WELCOME_WITH_DIRECTORY), counts @ None) => *counts = Some((0, 0)),
            (Some(&(kind::REPLY | kind::FAILED)), Some((_, replies))) => {
                *replies += 1;
                if is_answered_in(*replies - 1) {
                    return Answer::split_from(frame).map(|(rest, answer)| (rest, Some(answer)));
                }
            }
            _ => {}
        }
        Ok((frame, None))
    }
}

/// What has become of an ask. The host can see each of these, and none depends on what was asked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fate {
    /// The directory's reply, which is secret.
    Served(Box<[u8; REPLY_BYTES]>),
    /// The directory could not be reached, or did not say whether it served the ask.
    Unavailable,
    /// The directory has no room for the account.
    Full,
}

impl Fate {
    /// Appends it, at one length for every fate.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let (kind, reply) = match self {
            Self::Served(reply) => (1, &**reply),
            Self::Unavailable => (2, &[0; REPLY_BYTES]),
            Self::Full => (3, &[0; REPLY_BYTES]),
        };
        out.push(kind);
        out.extend(reply);
    }

    /// Reads what [`Self::encode`] wrote.
    pub fn decode(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        match (reader.u8()?, reader.array()?) {
            (1, reply) => Ok(Self::Served(Box::new(reply))),
            (2, _) => Ok(Self::Unavailable),
            (3, _) => Ok(Self::Full),
            _ => Err(Malformed::UNKNOWN_KIND),
        }
    }
}

/// The end of a turn's third reply.
///
/// An entry holds one ask of a session at a time, and drops those that come meanwhile. That slows
/// every client alike when the directory cannot keep up. A client repeats an ask until it learns its fate.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// There is nothing to tell yet.
    Late,
    /// The fate of the ask of this turn.
    Settled(u32, Fate),
}

impl Answer {
    /// Appends [`ANSWER_BYTES`].
    pub fn encode(&self, out: &mut Vec<u8>) {
        match self {
            Self::Late => out.extend([0; ANSWER_BYTES]),
            Self::Settled(turn, fate) => {
                out.extend(turn.to_le_bytes());
                fate.encode(out);
            }
        }
    }

    /// Splits a reply into its ordinary part and its answer.
    pub fn split_from(reply: &[u8]) -> Result<(&[u8], Self), Malformed> {
        let (rest, answer) =
            (reply.split_last_chunk::<ANSWER_BYTES>()).ok_or(Malformed::TOO_SHORT)?;
        let mut reader = Reader::new(answer);
        let answer = match (reader.u32()?, answer[4]) {
            (_, 0) => Self::Late,
            (turn, _) => Self::Settled(turn, Fate::decode(&mut reader)?),
        };
        Ok((rest, answer))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_answer_has_one_length_and_survives_its_encoding() {
        let fates = [
            Fate::Served(Box::new([7; REPLY_BYTES])),
            Fate::Unavailable,
            Fate::Full,
        ];
        let settled = fates.map(|fate| Answer::Settled(9, fate));
        for answer in settled.into_iter().chain([Answer::Late]) {
            let mut reply = vec![1, 2];
            answer.encode(&mut reply);
            assert_eq!(reply.len(), 2 + ANSWER_BYTES);
            assert_eq!(Answer::split_from(&reply), Ok((&[1, 2][..], answer)));
        }
    }
}
