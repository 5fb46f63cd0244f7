//! What friends put inside the ratchet.

use pingpong_protocol::Token;

/// The plaintext of one ratchet message: a kind, then a body.
///
/// A kind that this version does not know is stored whole, for a later one to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Content {
    pub(crate) kind: u8,
    pub(crate) body: Vec<u8>,
}

impl Content {
    /// Stands in for a message that the ratchet would not open.
    pub(crate) const UNREADABLE: u8 = 0;
    /// The inviter's first message: the token for the invitee's lasting place.
    pub(crate) const ANSWER: u8 = 1;
    /// UTF-8. The kinds that follow are [`Payload`](crate::payload::Payload)s.
    pub(crate) const TEXT: u8 = 2;

    pub(crate) fn text(text: &str) -> Self {
        Self {
            kind: Self::TEXT,
            body: text.into(),
        }
    }

    pub(crate) fn unreadable() -> Self {
        Self::decode(&[])
    }

    pub(super) fn answer(token: &Token) -> Self {
        let mut body = Vec::new();
        token.encode(&mut body);
        Self {
            kind: Self::ANSWER,
            body,
        }
    }

    pub(super) fn encode(&self) -> Vec<u8> {
        [&[self.kind], &self.body[..]].concat()
    }

    pub(super) fn decode(plain: &[u8]) -> Self {
        let (&kind, body) = plain.split_first().unwrap_or((&Self::UNREADABLE, &[]));
        Self {
            kind,
            body: body.to_vec(),
        }
    }
}
