//! What friends put inside the ratchet.

use pingpong_protocol::Token;
use serde::{Deserialize, Serialize};

/// The plaintext of one ratchet message: a kind, perhaps a time, then a body.
///
/// A kind that this version does not know is stored whole, for a later one to show.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Content {
    pub(crate) kind: u8,
    pub(crate) body: Vec<u8>,
    /// When its author wrote it, in Unix seconds by their clock.
    pub(crate) written: Option<u32>,
}

/// Set in the kind's byte if the time follows.
const HAS_TIME: u8 = 0x80;

impl Content {
    /// Stands in for a message that the ratchet would not open.
    pub(crate) const UNREADABLE: u8 = 0;
    /// The inviter's first message: the token for the invitee's lasting place.
    pub(crate) const ANSWER: u8 = 1;
    /// UTF-8, as a history holds it. The kinds up to [`Self::POST`] are [`Payload`](crate::payload::Payload)s.
    pub(crate) const TEXT: u8 = 2;
    /// A [`Post`](crate::wire::Post) between friends.
    pub(crate) const POST: u8 = 17;
    /// A group's tag, and a [`GroupMessage`](crate::wire::GroupMessage).
    pub(crate) const GROUP: u8 = 18;
    /// A [`PersonMessage`](crate::wire::PersonMessage).
    pub(crate) const PERSON: u8 = 19;
    /// A [`SyncMessage`](crate::wire::SyncMessage).
    pub(crate) const SYNC: u8 = 20;
    /// Takes the place of a message in a history. No friend can send it, since it has [`HAS_TIME`].
    pub(crate) const DELETED: u8 = 255;

    pub(crate) fn new(kind: u8, body: Vec<u8>) -> Self {
        Self {
            kind,
            body,
            written: None,
        }
    }

    /// With its author's time, in Unix seconds.
    pub(crate) fn written_at(self, written: Option<u32>) -> Self {
        Self { written, ..self }
    }

    pub(crate) fn text(text: &str) -> Self {
        Self::new(Self::TEXT, text.into())
    }

    pub(crate) fn unreadable() -> Self {
        Self::new(Self::UNREADABLE, Vec::new())
    }

    pub(crate) fn answer(token: &Token) -> Self {
        let mut body = Vec::new();
        token.encode(&mut body);
        Self::new(Self::ANSWER, body)
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        match self.written {
            Some(time) => [&[self.kind | HAS_TIME][..], &time.to_le_bytes(), &self.body].concat(),
            None => [&[self.kind][..], &self.body].concat(),
        }
    }

    pub(crate) fn decode(plain: &[u8]) -> Self {
        match *plain {
            [kind @ ..HAS_TIME, ref body @ ..] => Self::new(kind, body.into()),
            [kind, a, b, c, d, ref body @ ..] => Self {
                written: Some(u32::from_le_bytes([a, b, c, d])),
                ..Self::new(kind & !HAS_TIME, body.into())
            },
            _ => Self::unreadable(),
        }
    }
}
