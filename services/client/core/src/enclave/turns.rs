//! The frame scheduler's turns with the directory: an ask in every fourth frame, real or not.

use pingpong_protocol::{
    Malformed,
    directory::{ASK_BYTES, Answer, ClientTurns, DUMMY_ASK, Fate},
};

use crate::frames::{DirectoryEvent, StagedAsk};

#[derive(Default)]
pub(super) struct Turns {
    staged: Option<Staged>,
    session: ClientTurns,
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

    pub(super) fn close(&mut self) -> Option<DirectoryEvent> {
        self.session = ClientTurns::default();
        let sent = self.staged.take_if(|staged| staged.first_turn.is_some())?;
        Some(DirectoryEvent::Unavailable {
            ticket: Some(sent.ticket),
        })
    }

    /// Ends a request with an ask, if it is that request's turn.
    pub(super) fn append_to(&mut self, frame: &mut Vec<u8>) {
        let ask = self.staged.as_ref().map_or(&DUMMY_ASK, |it| &it.request);
        if let (Some(turn), Some(staged)) = (self.session.append(frame, ask), &mut self.staged) {
            staged.first_turn.get_or_insert(turn);
        }
    }

    /// Splits an entry's frame into its ordinary part and any news of the directory.
    pub(super) fn split<'a>(
        &mut self,
        frame: &'a [u8],
    ) -> Result<(&'a [u8], Option<DirectoryEvent>), Malformed> {
        let (rest, answer) = self.session.split(frame)?;
        let Some(Answer::Settled(turn, fate)) = answer else {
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
