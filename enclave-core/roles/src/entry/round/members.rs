//! The members of a round whose accounts live on one shard.

use std::sync::Arc;

use pingpong_oblivious::{Word, clear_if};
use pingpong_protocol::{Lane, Lanes, MailboxId, NOTIFICATION_WORDS, OWNER_BIT, PerLane};
use pingpong_replication::{Form, Header, SecretRequest, StoreBatch, Uploads, Watcher, Writer};

use crate::{ConnectionId, LinkError};

#[derive(Default)]
pub(in crate::entry) struct ShardMembers {
    /// Sessions that wait for their welcome.
    pub(in crate::entry) openers: Vec<Member<()>>,
    /// The uploads of the openers, and of open sessions whose upload some copy has not had.
    pub(in crate::entry) uploads: Vec<Member<Arc<PerLane<Vec<Word>>>>>,
    pub(in crate::entry) requests: Vec<Member<Submission>>,
    /// Some copy has the mailboxes that a move brings here.
    pub(in crate::entry) has_moved_in: bool,
}

pub(in crate::entry) struct Member<T> {
    pub(in crate::entry) client: ConnectionId,
    pub(in crate::entry) mailbox: MailboxId,
    pub(in crate::entry) has_files: bool,
    /// Every current copy that has answered has its mailboxes.
    pub(in crate::entry) is_present: bool,
    pub(in crate::entry) frame: T,
}

/// A request, with what is known of it so far.
pub(in crate::entry) struct Submission {
    pub(in crate::entry) request: SecretRequest,
    /// The claim of its session.
    pub(in crate::entry) claim: Word,
    /// Where in each ring its first write goes.
    pub(in crate::entry) positions: PerLane<u64>,
    /// The writes that every current copy that has answered stored.
    pub(in crate::entry) stored: PerLane<Word>,
}

impl<T> Member<T> {
    fn is_in(&self, lane: Lane) -> bool {
        lane == Lane::Text || self.has_files
    }

    fn watcher(&self) -> Watcher {
        Watcher {
            mailbox: self.mailbox,
            session: self.client.0,
        }
    }
}

impl ShardMembers {
    pub(in crate::entry) fn is_empty(&self) -> bool {
        self.openers.is_empty() && self.requests.is_empty()
    }

    /// The openers, then the senders of the requests.
    pub(in crate::entry) fn watchers(&self, lane: Lane) -> impl Iterator<Item = Watcher> {
        let openers = in_lane(&self.openers, lane).map(Member::watcher);
        openers.chain(in_lane(&self.requests, lane).map(Member::watcher))
    }

    pub(super) fn store_batch(&self, lanes: &Lanes, lane: Lane) -> StoreBatch {
        let count = in_lane(&self.requests, lane).count();
        let mut batch = StoreBatch {
            uploads: Uploads::default(),
            writers: Vec::with_capacity(count),
            deposits: Vec::with_capacity(count * lanes[lane].deposit_words()),
            reads: Vec::new(),
        };
        for upload in in_lane(&self.uploads, lane) {
            batch.uploads.mailboxes.push(upload.mailbox);
            batch.uploads.words.extend_from_slice(&upload.frame[lane]);
        }
        for Member { mailbox, frame, .. } in in_lane(&self.requests, lane) {
            batch.writers.push(Writer {
                mailbox: *mailbox,
                position: frame.positions[lane],
                catch_up: frame.request.catch_up() as u8,
            });
            let request = frame.request.lane(lanes, lane);
            let header = Header {
                counter: frame.request.counter(),
                claim: frame.claim,
                bookmark: request.bookmark,
            };
            batch.deposits.extend(header.words());
            batch.deposits.extend_from_slice(request.writes);
        }
        batch
    }

    pub(super) fn append_reads(&self, lanes: &Lanes, lane: Lane, out: &mut Vec<Word>) {
        for member in in_lane(&self.requests, lane) {
            out.extend_from_slice(member.frame.request.lane(lanes, lane).reads);
        }
    }

    /// Appends every notification, made a dummy if the write beside it was not stored.
    pub(super) fn append_notifications(&self, lanes: &Lanes, lane: Lane, out: &mut Vec<Word>) {
        for Member { frame, .. } in in_lane(&self.requests, lane) {
            let start = out.len();
            out.extend_from_slice(frame.request.lane(lanes, lane).notifications);
            for (notification, bit) in out[start..].chunks_exact_mut(NOTIFICATION_WORDS).zip(0..) {
                clear_if(!frame.stored[lane].bit(bit), notification);
            }
        }
    }

    pub(super) fn absorb_stored(&mut self, lane: Lane, stored: &[Word]) -> Result<(), LinkError> {
        if stored.len() != in_lane(&self.requests, lane).count() {
            return Err(LinkError::OutOfTurn);
        }
        let members = self.requests.iter_mut().filter(|member| member.is_in(lane));
        (members.zip(stored)).for_each(|(member, &here)| member.frame.stored[lane] &= here);
        Ok(())
    }

    /// Has every write of those accounts count as not stored.
    pub(super) fn turn_away_writes(&mut self, is_meant: impl Fn(MailboxId) -> bool) {
        for member in self.requests.iter_mut().filter(|it| is_meant(it.mailbox)) {
            for (_, stored) in member.frame.stored.iter_mut() {
                *stored &= Word::new(1 << OWNER_BIT);
            }
        }
    }

    pub(super) fn absorb_presence(&mut self, lane: Lane, forms: &[Form]) -> Result<(), LinkError> {
        if forms.len() != self.watchers(lane).count() {
            return Err(LinkError::OutOfTurn);
        }
        let flags = presence(&mut self.openers, lane).chain(presence(&mut self.requests, lane));
        (flags.zip(forms)).for_each(|(everywhere, &form)| *everywhere &= form != Form::Absent);
        Ok(())
    }
}

fn in_lane<T>(members: &[Member<T>], lane: Lane) -> impl Iterator<Item = &Member<T>> {
    members.iter().filter(move |member| member.is_in(lane))
}

fn presence<T>(members: &mut [Member<T>], lane: Lane) -> impl Iterator<Item = &mut bool> {
    let members = members.iter_mut().filter(move |member| member.is_in(lane));
    members.map(|member| &mut member.is_present)
}
