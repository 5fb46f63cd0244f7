//! The frame scheduler's turns with the directory: an ask in every fourth frame, real or not.

use pingpong_protocol::{
    Malformed,
    directory::{ASK_BYTES, Answer, DUMMY_ASK, Fate, is_answered_in, turn_asked_by},
    kind,
};

use crate::frames::{DirectoryEvent, StagedAsk};

#[derive(Default)]
pub(super) struct Turns {
    staged: Option<Staged>,
    /// The requests and the replies of the session, if it has a directory.
    counts: Option<(u64, u64)>,
}

struct Staged {
    ticket: u64,
    request: [u8; ASK_BYTES],
    /// The first turn that carried it. Every later one does too, since an entry may drop an ask.
    first_turn: Option<u32>,
}

impl Turns {
    pub(super) fn stage(&mut self, ask: StagedAsk) {
        self.staged = Some(Staged {
            ticket: ask.ticket,
            request: ask.request.try_into().unwrap_or(DUMMY_ASK),
            first_turn: None,
        });
    }

    pub(super) fn open(&mut self, has_directory: bool) -> DirectoryEvent {
        self.counts = has_directory.then_some((0, 0));
        DirectoryEvent::Offered(has_directory)
    }

    pub(super) fn close(&mut self) -> Option<DirectoryEvent> {
        self.counts = None;
        let sent = self.staged.take_if(|staged| staged.first_turn.is_some())?;
        Some(DirectoryEvent::Unavailable {
            ticket: Some(sent.ticket),
        })
    }

    /// Ends a request with an ask, if it is that request's turn.
    pub(super) fn append_to(&mut self, frame: &mut Vec<u8>) {
        let Some((requests, _)) = &mut self.counts else {
            return;
        };
        if let Some(turn) = turn_asked_by(*requests) {
            frame.extend(match &mut self.staged {
                Some(staged) => {
                    staged.first_turn.get_or_insert(turn);
                    &staged.request
                }
                None => &DUMMY_ASK,
            });
        }
        *requests += 1;
    }

    /// Splits an entry's frame into its ordinary part and any news of the directory.
    pub(super) fn split<'a>(
        &mut self,
        frame: &'a [u8],
    ) -> Result<(&'a [u8], Option<DirectoryEvent>), Malformed> {
        let (Some((_, replies)), Some(&(kind::REPLY | kind::FAILED))) =
            (&mut self.counts, frame.first())
        else {
            return Ok((frame, None));
        };
        *replies += 1;
        if !is_answered_in(*replies - 1) {
            return Ok((frame, None));
        }
        let (rest, answer) = Answer::split_from(frame)?;
        let Answer::Settled(turn, fate) = answer else {
            return Ok((rest, None));
        };
        let is_its_fate =
            |staged: &mut Staged| staged.first_turn.is_some_and(|first| first <= turn);
        let ticket = self.staged.take_if(is_its_fate).map(|staged| staged.ticket);
        let event = match fate {
            Fate::Served(reply) => DirectoryEvent::Answered {
                ticket,
                reply: reply.to_vec(),
            },
            Fate::Unavailable => DirectoryEvent::Unavailable { ticket },
            Fate::Full => DirectoryEvent::Full { ticket },
        };
        Ok((rest, Some(event)))
    }
}
