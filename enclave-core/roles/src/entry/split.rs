//! Cuts a round that would not fit in some enclave into batches, which run one after another.
//!
//! Leaks, in all of this file: who has frames waiting and how long those are, which the host has seen.

use pingpong_oblivious::Word;

use super::{
    clients::REQUESTS_PER_ROUND,
    session::{Session, Stage},
};
use crate::ConnectionId;

/// What a batch and its answer add to a frame in each lane, to name the mailbox and the session.
const LABEL_BYTES: usize = 64;
const FIRST: ConnectionId = ConnectionId(0);

pub(super) struct Split {
    /// The most bytes in a batch and its answer together.
    pub(super) limit: usize,
    taken: usize,
    /// The session that the present batch started with.
    start: ConnectionId,
    /// The first session that it had no room for.
    rest: Option<ConnectionId>,
}

impl Split {
    pub(super) fn unlimited() -> Self {
        Self {
            limit: usize::MAX,
            taken: 0,
            start: FIRST,
            rest: None,
        }
    }

    /// Starts a batch, and returns the session to go on from.
    pub(super) fn start_batch(&mut self) -> ConnectionId {
        (self.taken, self.start) = (0, self.rest.take().unwrap_or(FIRST));
        self.start
    }

    /// Whether the batch has room for what this session has waiting. An empty batch always has.
    pub(super) fn takes(
        &mut self,
        client: ConnectionId,
        session: &Session,
        home: (u32, &[ConnectionId]),
    ) -> bool {
        if self.limit == usize::MAX {
            return true;
        }
        let bytes = waiting_bytes(session, home);
        if self.taken > 0 && bytes > self.limit.saturating_sub(self.taken) {
            self.rest = Some(client);
            return false;
        }
        self.taken += bytes;
        true
    }

    /// Whether the round needs another batch after the present one.
    pub(super) fn has_more(&self) -> bool {
        self.rest.is_some()
    }

    /// Whether the present batch is all of its round.
    pub(super) fn is_whole(&self) -> bool {
        self.start == FIRST && !self.has_more()
    }
}

/// The most that a session adds to what one backend receives and answers.
fn waiting_bytes(session: &Session, (home, links): (u32, &[ConnectionId])) -> usize {
    let lanes = &session.lanes;
    let labels = LABEL_BYTES * lanes.iter().count();
    let upload = || {
        let words = (lanes.iter()).map(|(_, sizes)| sizes.upload_words() + sizes.view_words());
        words.sum::<usize>() * size_of::<Word>() + labels
    };
    match &session.stage {
        Stage::New => 0,
        Stage::Opening => upload(),
        Stage::Open(open) => {
            let requests = open.waiting.iter().take(REQUESTS_PER_ROUND).map(|waiting| {
                let catch_up = waiting.request.catch_up();
                lanes.request_bytes(catch_up) + lanes.reply_bytes(catch_up) + labels
            });
            let uploads = !open.waiting.is_empty() && open.uploaded.is_wanted_by(home, links);
            requests.sum::<usize>() + if uploads { upload() } else { 0 }
        }
    }
}
