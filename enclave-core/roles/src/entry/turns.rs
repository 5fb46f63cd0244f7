//! A session's turns with the directory. Asks and replies are only copied, and nothing here reads them.

use pingpong_protocol::{
    Malformed,
    directory::{ASK_BYTES, Answer, Fate, is_answered_in, turn_asked_by},
};

#[derive(Default)]
pub(super) struct Turns {
    requests: u64,
    replies: u64,
    /// The one ask that the entry has taken on: its turn, and its fate once that is known.
    held: Option<(u32, Option<Fate>)>,
}

/// What a request has brought for the directory.
pub(super) enum Brought {
    Nothing,
    Ask(Box<[u8; ASK_BYTES]>),
    /// An ask, while an earlier one is still held.
    Dropped,
}

impl Turns {
    /// Splits a request into its ordinary part and its ask.
    pub(super) fn split<'a>(&mut self, frame: &'a [u8]) -> Result<(&'a [u8], Brought), Malformed> {
        let turn = turn_asked_by(self.requests);
        self.requests += 1;
        let Some(turn) = turn else {
            return Ok((frame, Brought::Nothing));
        };
        let (rest, ask) = frame.split_last_chunk().ok_or(Malformed::TOO_SHORT)?;
        if self.held.is_some() {
            return Ok((rest, Brought::Dropped));
        }
        self.held = Some((turn, None));
        Ok((rest, Brought::Ask(Box::new(*ask))))
    }

    pub(super) fn settle(&mut self, fate: Fate) {
        if let Some((_, slot)) = &mut self.held {
            *slot = Some(fate);
        }
    }

    /// Ends a reply with an answer, if it is that reply's turn.
    pub(super) fn append_to(&mut self, reply: &mut Vec<u8>) {
        if is_answered_in(self.replies) {
            match self.held.take_if(|(_, fate)| fate.is_some()) {
                Some((turn, Some(fate))) => Answer::Settled(turn, fate).encode(reply),
                _ => Answer::Late.encode(reply),
            }
        }
        self.replies += 1;
    }
}
