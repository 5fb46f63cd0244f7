//! What a client says to an entry inside their Noise channel: one [`Open`], then a [`Request`] per round.

use crate::{
    Claim, KEY_WORDS, Lanes, MailboxId, MailboxKey, Mark, Notification, PerLane, kind, sign_up_hash,
};

/// The most requests that a client may have unanswered.
pub const WINDOW: usize = 4;

/// Where a cell is stored.
pub type CellKey = [u8; KEY_WORDS * 8];

/// The first frame of a session. It creates the account, or brings its mailboxes up to date.
#[derive(Clone)]
pub struct Open {
    /// Makes this the account's one session, if the mailbox takes it.
    pub claim: Claim,
    /// As in a [`Request`].
    pub counter: u32,
    /// Checks the tokens of this account.
    pub key: MailboxKey,
    /// One per place. The session has the lanes that are here, which the cluster must have too.
    pub marks: PerLane<Vec<Mark>>,
}

impl Open {
    /// For an account with no past.
    pub fn new(key: MailboxKey, marks: PerLane<Vec<Mark>>) -> Self {
        Self {
            claim: Claim::default(),
            counter: 0,
            key,
            marks,
        }
    }

    /// The frame's plaintext, which is as long with a token as without.
    pub fn encode(&self, sign_up_token: Option<&str>) -> Vec<u8> {
        let mut out = vec![kind::OPEN, self.marks.files.is_some().into()];
        out.extend(sign_up_hash(sign_up_token));
        for (_, marks) in self.marks.iter() {
            let header = [self.counter.into(), self.claim.to_u64(), 0];
            out.extend(header.map(u64::to_le_bytes).as_flattened());
            out.extend(self.key.0);
            out.extend(marks.iter().flat_map(|mark| mark.to_u64().to_le_bytes()));
        }
        out
    }
}

/// One cell to store.
#[derive(Clone)]
pub struct Write {
    /// Never all zeros.
    pub key: CellKey,
    /// Exactly one cell long.
    pub cell: Vec<u8>,
}

/// One cell to fetch. In a dummy both fields are random.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Read {
    /// Where it is stored.
    pub key: CellKey,
    /// Whose ring it is in, if the reader knows. [`crate::Routing::Padded`] finds the shard by it.
    pub owner: Option<MailboxId>,
}

/// A client's frame for one round.
pub struct Request<'a> {
    /// The client's counter on disk. A write replaces only a cell that was written with a lower one,
    /// and a restored backup is told from the original by it.
    pub counter: u32,
    /// Exactly the session's lanes.
    pub lanes: PerLane<LaneRequest<'a>>,
}

/// One lane of a request. Whatever is `None` travels as a dummy of the same size.
#[derive(Clone, Copy)]
pub struct LaneRequest<'a> {
    /// The mailbox keeps the highest, and gives it back in the next welcome.
    pub bookmark: u64,
    /// One per write of a round. A notification counts only if the write beside it is stored.
    pub writes: &'a [(Option<Write>, Option<Notification>)],
    /// One per read of a round, and in the text lane those that catch up.
    pub reads: &'a [Read],
}

impl Request<'_> {
    /// The frame's plaintext, in a session with these lanes.
    pub fn encode(&self, lanes: &Lanes) -> Vec<u8> {
        let catch_up = (self.lanes.text.reads.len() as u32).saturating_sub(lanes.text.reads);
        let mut out = Vec::with_capacity(lanes.request_bytes(catch_up));
        out.extend([kind::REQUEST, catch_up as u8]);
        out.extend(u64::from(self.counter).to_le_bytes());
        for (lane, request) in self.lanes.iter() {
            out.extend(request.bookmark.to_le_bytes());
            for (write, _) in request.writes {
                let end = out.len() + lanes[lane].write_words() * 8;
                if let Some(Write { key, cell }) = write {
                    out.extend(key);
                    out.extend(cell);
                }
                out.resize(end, 0);
            }
            for (_, notification) in request.writes {
                Notification::encode(notification.as_ref(), &mut out);
            }
            for Read { key, owner } in request.reads {
                out.extend(key);
                out.extend(owner.map_or([0; 16], MailboxId::to_bytes));
            }
        }
        out
    }
}
