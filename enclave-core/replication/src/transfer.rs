//! Transfers: how one backend, the target, fetches mailboxes and rings from another, the source.
//! The target dials, and has one request in flight at a time.
//!
//! Which mailboxes and rings pass, and when, is public. What is in them is secret. Tables never pass.

use std::{collections::BTreeMap, time::Duration};

use pingpong_oblivious::Word;
use pingpong_protocol::{Lane, Lanes, MailboxId, Malformed, Reader};

use crate::{
    Cursor, EntryId, HomeShards, ReplicaStatus, Watermark,
    wire::{ReaderExt, put_duration, put_list, put_secret, put_u32, put_u64},
};

const STATUS: u8 = 1;
const MAILBOXES: u8 = 2;
const RINGS: u8 = 3;

/// For each entry, the number of the exchange up to which something holds.
pub type VersionVector = BTreeMap<EntryId, u64>;

/// From the target to the source.
#[derive(Debug, PartialEq, Eq)]
pub enum TransferRequest {
    /// Asks for the source's status, and tells it the target's watermarks.
    Status(Vec<Watermark>),
    /// A page of mailboxes.
    Mailboxes(PageRequest),
    /// A page of rings, whose first one starts at this position.
    Rings(PageRequest, u32),
}

/// Which accounts a page is to start with, and to hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PageRequest {
    /// The lane.
    pub lane: Lane,
    /// The lowest id.
    pub from: MailboxId,
    /// Only those that live on this shard among `homes`.
    pub home: u32,
    /// Empty to ask for all accounts.
    pub homes: HomeShards,
}

/// From the source to the target.
pub enum TransferResponse {
    /// To [`TransferRequest::Status`].
    Status(SourceStatus),
    /// To [`TransferRequest::Mailboxes`]. The source's watermarks come along, so that the target never shows a
    /// notification before it knows whether it lacks the cell.
    Mailboxes(Lane, MailboxPage, Vec<Watermark>),
    /// To [`TransferRequest::Rings`].
    Rings(Lane, RingPage),
}

/// What a target needs to know of a source, to decide whether and when to fetch from it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceStatus {
    /// The same status that entries get.
    pub replica: ReplicaStatus,
    /// It has applied every committed exchange up to these.
    pub applied: VersionVector,
    /// The entries that send it batches now.
    pub entries: Vec<EntryId>,
}

/// Mailboxes in order of id.
#[derive(Default)]
pub struct MailboxPage {
    /// What is public about each.
    pub mailboxes: Vec<MailboxLabel>,
    /// [`pingpong_protocol::LaneSizes::upload_words`] each.
    pub words: Vec<Word>,
    /// Where the next page starts, if there is one.
    pub next: Option<MailboxId>,
}

/// What is public about a mailbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MailboxLabel {
    /// Whose it is.
    pub id: MailboxId,
    /// The time since its owner was last connected. Nodes may count rounds of different lengths.
    pub absence: Duration,
    /// Where the owner's next session starts, as of when the last one ended.
    pub cursor: Cursor,
}

/// Parts of rings, in order of id and position.
#[derive(Default)]
pub struct RingPage {
    /// They leave out the positions that no request has reached.
    pub runs: Vec<RingRun>,
    /// [`pingpong_protocol::LaneSizes::position_words`] for each position of each run.
    pub words: Vec<Word>,
    /// The ring and the position at which the next page starts, if there is one.
    pub next: Option<(MailboxId, u32)>,
}

/// Neighbouring positions of one ring.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RingRun {
    /// Whose ring.
    pub id: MailboxId,
    /// The first position.
    pub first: u32,
    /// How many there are. A run does not wrap.
    pub len: u32,
}

impl PageRequest {
    /// Whether the page is to hold this account.
    pub fn wants(&self, id: MailboxId) -> bool {
        self.homes.0.is_empty() || self.homes.of(id) == self.home
    }

    fn put(&self, out: &mut Vec<u8>) {
        out.push(self.lane as u8);
        out.extend(self.from.to_bytes());
        put_u32(&self.home, out);
        put_list(&self.homes.0, put_u32, out);
    }

    fn read(lanes: &Lanes, reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self {
            lane: lane(lanes, reader)?,
            from: reader.mailbox()?,
            home: reader.u32()?,
            homes: HomeShards(reader.list(Reader::u32)?),
        })
    }
}

impl TransferRequest {
    /// The message's plaintext.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        match self {
            Self::Status(watermarks) => {
                out.push(STATUS);
                put_list(watermarks, Watermark::put, &mut out);
            }
            Self::Mailboxes(request) => {
                out.push(MAILBOXES);
                request.put(&mut out);
            }
            Self::Rings(request, position) => {
                out.push(RINGS);
                request.put(&mut out);
                put_u32(position, &mut out);
            }
        }
        out
    }

    /// Reads what [`Self::encode`] wrote, in a cluster with these lanes.
    pub fn decode(lanes: &Lanes, bytes: &[u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(bytes);
        let request = match reader.u8()? {
            STATUS => Self::Status(reader.list(Watermark::read)?),
            MAILBOXES => Self::Mailboxes(PageRequest::read(lanes, &mut reader)?),
            RINGS => Self::Rings(PageRequest::read(lanes, &mut reader)?, reader.u32()?),
            _ => return Err(Malformed::UNKNOWN_KIND),
        };
        reader.finish().map(|()| request)
    }
}

impl TransferResponse {
    /// The message's plaintext.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        match self {
            Self::Status(status) => {
                out.push(STATUS);
                status.replica.put(&mut out);
                put_versions(&status.applied, &mut out);
                put_list(&status.entries, put_u64, &mut out);
            }
            Self::Mailboxes(lane, page, watermarks) => {
                out.extend([MAILBOXES, *lane as u8]);
                put_list(watermarks, Watermark::put, &mut out);
                out.push(page.next.is_some().into());
                out.extend(page.next.iter().flat_map(|id| id.to_bytes()));
                put_list(&page.mailboxes, MailboxLabel::put, &mut out);
                put_secret(&page.words, &mut out);
            }
            Self::Rings(lane, page) => {
                out.extend([RINGS, *lane as u8, page.next.is_some().into()]);
                if let Some((id, position)) = page.next {
                    out.extend(id.to_bytes());
                    put_u32(&position, &mut out);
                }
                put_list(&page.runs, RingRun::put, &mut out);
                put_secret(&page.words, &mut out);
            }
        }
        out
    }

    /// Reads what [`Self::encode`] wrote, in a cluster with these lanes.
    pub fn decode(lanes: &Lanes, bytes: &[u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(bytes);
        let response = match reader.u8()? {
            STATUS => Self::Status(SourceStatus {
                replica: ReplicaStatus::read(&mut reader)?,
                applied: versions(&mut reader)?,
                entries: reader.list(Reader::u64)?,
            }),
            MAILBOXES => {
                let (lane, watermarks) = (lane(lanes, &mut reader)?, reader.list(Watermark::read)?);
                let next = reader.bool()?.then(|| reader.mailbox()).transpose()?;
                let mailboxes = reader.list(MailboxLabel::read)?;
                let page = MailboxPage {
                    words: reader.secret(mailboxes.len(), lanes[lane].upload_words())?,
                    mailboxes,
                    next,
                };
                Self::Mailboxes(lane, page, watermarks)
            }
            RINGS => {
                let lane = lane(lanes, &mut reader)?;
                let next = (reader.bool()?).then(|| Ok((reader.mailbox()?, reader.u32()?)));
                let next = next.transpose()?;
                let runs = reader.list(|reader| RingRun::read(lanes[lane].ring_cells, reader))?;
                let cells = runs.iter().map(|run| run.len as usize).sum();
                let words = reader.secret(cells, lanes[lane].position_words())?;
                Self::Rings(lane, RingPage { runs, words, next })
            }
            _ => return Err(Malformed::UNKNOWN_KIND),
        };
        reader.finish().map(|()| response)
    }
}

impl MailboxLabel {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend(self.id.to_bytes());
        put_duration(self.absence, out);
        self.cursor.put(out);
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self {
            id: reader.mailbox()?,
            absence: reader.duration()?,
            cursor: Cursor::read(reader)?,
        })
    }
}

impl RingRun {
    fn put(&self, out: &mut Vec<u8>) {
        out.extend(self.id.to_bytes());
        put_u32(&self.first, out);
        put_u32(&self.len, out);
    }

    fn read(ring_cells: u32, reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        let (id, first, len) = (reader.mailbox()?, reader.u32()?, reader.u32()?);
        match first.saturating_add(len) <= ring_cells {
            true => Ok(Self { id, first, len }),
            false => Err(Malformed("a run ends past its ring")),
        }
    }
}

fn lane(lanes: &Lanes, reader: &mut Reader<'_>) -> Result<Lane, Malformed> {
    let code = reader.u8()?;
    let known = lanes.iter().find(|&(lane, _)| lane as u8 == code);
    Ok(known.ok_or(Malformed("its lane is unknown"))?.0)
}

fn put_versions(versions: &VersionVector, out: &mut Vec<u8>) {
    let put = |(entry, number), out: &mut Vec<u8>| {
        put_u64(entry, out);
        put_u64(number, out);
    };
    put_list(versions, put, out);
}

fn versions(reader: &mut Reader<'_>) -> Result<VersionVector, Malformed> {
    let pairs = reader.list(|reader| Ok((reader.u64()?, reader.u64()?)))?;
    Ok(pairs.into_iter().collect())
}
