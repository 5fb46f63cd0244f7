//! One client's session, which is all that an entry keeps.

use std::{collections::VecDeque, sync::Arc};

use pingpong_channel::Channel;
use pingpong_oblivious::Word;
use pingpong_protocol::{Lanes, MailboxId, PerLane, Refusal, WINDOW};
use pingpong_replication::{FromClient, Header, Layout, SecretReply, SecretRequest, SignUpTokens};

use super::{
    mirrors::Mirrors,
    round::{Member, Submission},
    turns::{Brought, Turns},
};
use crate::ConnectionId;

pub(super) struct Session {
    channel: Channel,
    pub(super) mailbox: MailboxId,
    /// The cluster's, until the client has said which it wants.
    pub(super) lanes: Lanes,
    pub(super) stage: Stage,
    /// Kept for copies that are linked later. Empty until the client has sent them.
    pub(super) uploads: Arc<PerLane<Vec<Word>>>,
    pub(super) mirrors: PerLane<Mirrors>,
    pub(super) last_heard: u64,
    residence: Residence,
    /// `None` if the cluster has no directory.
    pub(super) turns: Option<Turns>,
}

#[allow(clippy::large_enum_variant, reason = "nearly every session is open")]
pub(super) enum Stage {
    /// The handshake is done, and nothing has come since.
    New,
    /// The upload has come, and goes to the home shard with every round until the welcome.
    Opening,
    Open(Open),
}

pub(super) struct Open {
    /// Each lane's view, as far as the client has been told of it.
    pub(super) told: PerLane<Vec<Word>>,
    pub(super) replies: usize,
    /// Where in each ring the next request writes. The client counts along.
    positions: PerLane<u64>,
    pub(super) catch_up_left: u32,
    pub(super) waiting: VecDeque<Submission>,
    pub(super) uploaded: Uploaded,
}

/// The links that have had a session's upload. Any other copy may hold marks that the client has
/// revoked.
pub(super) struct Uploaded {
    home: u32,
    links: Vec<ConnectionId>,
}

/// Where an account lives under one layout.
#[derive(Clone, Copy, Default)]
pub(super) struct Residence {
    epoch: u64,
    pub(super) home: u32,
    pub(super) is_moving: bool,
}

impl Session {
    pub(super) fn new(channel: Channel, lanes: Lanes, round: u64, has_directory: bool) -> Self {
        Self {
            mailbox: MailboxId::of_account(&channel.peer_key()),
            channel,
            lanes,
            stage: Stage::New,
            uploads: Arc::default(),
            mirrors: lanes.map(|_, _| Mirrors::default()),
            last_heard: round,
            residence: Residence::default(),
            turns: has_directory.then(Turns::default),
        }
    }

    pub(super) fn residence(&mut self, layout: &Layout) -> Residence {
        if self.residence.epoch != layout.epoch() {
            let home = layout.homes().of(self.mailbox);
            self.residence = Residence {
                epoch: layout.epoch(),
                home,
                is_moving: layout.is_moving() && layout.former_homes().of(self.mailbox) != home,
            };
        }
        self.residence
    }

    /// This session as a member of a round.
    pub(super) fn member<T>(&self, client: ConnectionId, frame: T) -> Member<T> {
        Member {
            client,
            mailbox: self.mailbox,
            has_files: self.lanes.files.is_some(),
            is_present: true,
            frame,
        }
    }

    /// Leaks: the frame's kind and length, whether it was authentic, and whether its sign-up token
    /// is accepted.
    pub(super) fn receive(
        &mut self,
        tokens: &SignUpTokens,
        sealed: &[u8],
    ) -> Result<Brought, Refusal> {
        let plain = self.channel.open(sealed).map_err(|_| Refusal::BadFrame)?;
        let (plain, brought) = match (&mut self.turns, &self.stage) {
            (Some(turns), Stage::Open(_)) => turns.split(&plain).map_err(|_| Refusal::BadFrame)?,
            _ => (&plain[..], Brought::Nothing),
        };
        match (FromClient::decode(&self.lanes, plain), &mut self.stage) {
            (Ok(FromClient::Open { sign_up, uploads }), Stage::New) => {
                if !tokens.admit(&sign_up) {
                    return Err(Refusal::SignUpTokenRefused);
                }
                self.lanes = self.lanes.for_account(uploads.files.is_some());
                (self.uploads, self.stage) = (uploads.into(), Stage::Opening);
                Ok(brought)
            }
            (Ok(FromClient::Request(request)), Stage::Open(open)) => {
                let claim = Header::split(&self.uploads.text).0.claim;
                open.queue(&self.lanes, request, claim).map(|()| brought)
            }
            _ => Err(Refusal::BadFrame),
        }
    }

    /// Opens the session with the mailboxes as the copies that took its upload show them.
    pub(super) fn open(&mut self, uploaded: Uploaded) {
        let cursors = (self.lanes).map(|lane, _| self.mirrors[lane].cursor(&uploaded.links));
        self.stage = Stage::Open(Open {
            replies: 0,
            told: self.lanes.map(|lane, sizes| {
                let mut view = vec![Word::ZERO; sizes.view_words()];
                self.mirrors[lane].merge_into(&uploaded.links, &mut view);
                view
            }),
            positions: cursors.map(|_, cursor| cursor.position),
            catch_up_left: cursors.text.catch_up_reads,
            waiting: VecDeque::new(),
            uploaded,
        });
    }

    /// The sealed welcome, if the session is open.
    pub(super) fn welcome(&mut self) -> Option<Vec<u8>> {
        let Stage::Open(open) = &self.stage else {
            return None;
        };
        let welcome = SecretReply::Welcome {
            catch_up_reads: open.catch_up_left,
            has_directory: self.turns.is_some(),
            lanes: self.lanes.map(|lane, sizes| {
                let position = open.positions[lane] % u64::from(sizes.ring_cells);
                (position as u32, &open.told[lane][..])
            }),
        };
        Some(self.channel.seal(&welcome.encode()))
    }

    pub(super) fn seal(&mut self, reply: &SecretReply<'_>) -> Vec<u8> {
        let mut frame = reply.encode();
        if let (Some(turns), SecretReply::Reply(_) | SecretReply::Failed { .. }) =
            (&mut self.turns, reply)
        {
            turns.append_to(&mut frame);
        }
        self.channel.seal(&frame)
    }
}

impl Open {
    fn queue(&mut self, lanes: &Lanes, request: SecretRequest, claim: Word) -> Result<(), Refusal> {
        if self.waiting.len() >= WINDOW || request.catch_up() > self.catch_up_left {
            return Err(Refusal::BadFrame);
        }
        self.catch_up_left -= request.catch_up();
        self.waiting.push_back(Submission {
            request,
            claim,
            positions: self.positions,
            stored: lanes.map(|_, _| Word::new(u32::MAX.into())),
        });
        for (lane, position) in self.positions.iter_mut() {
            *position = position.wrapping_add(lanes[lane].writes.into());
        }
        Ok(())
    }
}

impl Uploaded {
    pub(super) fn to(home: u32, links: &[ConnectionId]) -> Self {
        let links = links.to_vec();
        Self { home, links }
    }

    /// Whether `links` of the shard `home` need the upload before they show the mailbox.
    pub(super) fn is_wanted_by(&self, home: u32, links: &[ConnectionId]) -> bool {
        home != self.home || !links.iter().all(|link| self.links.contains(link))
    }

    /// Whether every copy that took the upload has gone, and perhaps the mailbox with them.
    pub(super) fn is_lost_to(&self, home: u32, links: &[ConnectionId]) -> bool {
        home == self.home && !links.iter().any(|link| self.links.contains(link))
    }
}
