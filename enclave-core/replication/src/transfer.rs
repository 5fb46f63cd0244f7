//! What two backends say inside their Noise channel. The one that dialled asks, one thing at a time.
//!
//! Which mailboxes and rings pass, and when, is public. What is in them is secret. Tables never pass.

use std::{collections::BTreeMap, time::Duration};

use pingpong_oblivious::Word;
use pingpong_protocol::{Lane, Lanes, MailboxId, Malformed, Reader};

use crate::{
    Cursor, EntryId, Homes, Milestone, Standing,
    wire::{ReaderExt, put_duration, put_list, put_secret, put_u32, put_u64},
};

const REPORT: u8 = 1;
const MAILBOXES: u8 = 2;
const RINGS: u8 = 3;

/// For each entry, the number of one of its exchanges.
pub type Positions = BTreeMap<EntryId, u64>;

/// From the backend that takes.
#[derive(Debug, PartialEq, Eq)]
pub enum Ask {
    /// How things stand, given these milestones.
    Report(Vec<Milestone>),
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
    pub homes: Homes,
}

/// From the backend that gives.
pub enum Gift {
    /// To [`Ask::Report`].
    Report(Report),
    /// To [`Ask::Mailboxes`], with the giver's milestones, which no notification may outrun.
    Mailboxes(Lane, MailboxPage, Vec<Milestone>),
    /// To [`Ask::Rings`].
    Rings(Lane, RingPage),
}

/// A backend's word to another.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// As it tells entries.
    pub standing: Standing,
    /// It has every exchange that counts, up to these.
    pub holds: Positions,
    /// The entries that send it batches now.
    pub hears: Vec<EntryId>,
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
    /// As of that moment.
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
            homes: Homes(reader.list(Reader::u32)?),
        })
    }
}

impl Ask {
    /// The message's plaintext.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        match self {
            Self::Report(milestones) => {
                out.push(REPORT);
                put_list(milestones, Milestone::put, &mut out);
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
        let ask = match reader.u8()? {
            REPORT => Self::Report(reader.list(Milestone::read)?),
            MAILBOXES => Self::Mailboxes(PageRequest::read(lanes, &mut reader)?),
            RINGS => Self::Rings(PageRequest::read(lanes, &mut reader)?, reader.u32()?),
            _ => return Err(Malformed::UNKNOWN_KIND),
        };
        reader.finish().map(|()| ask)
    }
}

impl Gift {
    /// The message's plaintext.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        match self {
            Self::Report(report) => {
                out.push(REPORT);
                report.standing.put(&mut out);
                put_positions(&report.holds, &mut out);
                put_list(&report.hears, put_u64, &mut out);
            }
            Self::Mailboxes(lane, page, milestones) => {
                out.extend([MAILBOXES, *lane as u8]);
                put_list(milestones, Milestone::put, &mut out);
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
        let gift = match reader.u8()? {
            REPORT => Self::Report(Report {
                standing: Standing::read(&mut reader)?,
                holds: positions(&mut reader)?,
                hears: reader.list(Reader::u64)?,
            }),
            MAILBOXES => {
                let (lane, milestones) = (lane(lanes, &mut reader)?, reader.list(Milestone::read)?);
                let next = reader.bool()?.then(|| reader.mailbox()).transpose()?;
                let mailboxes = reader.list(MailboxLabel::read)?;
                let page = MailboxPage {
                    words: reader.secret(mailboxes.len(), lanes[lane].upload_words())?,
                    mailboxes,
                    next,
                };
                Self::Mailboxes(lane, page, milestones)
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
        reader.finish().map(|()| gift)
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

fn put_positions(positions: &Positions, out: &mut Vec<u8>) {
    let put = |(entry, number), out: &mut Vec<u8>| {
        put_u64(entry, out);
        put_u64(number, out);
    };
    put_list(positions, put, out);
}

fn positions(reader: &mut Reader<'_>) -> Result<Positions, Malformed> {
    let pairs = reader.list(|reader| Ok((reader.u64()?, reader.u64()?)))?;
    Ok(pairs.into_iter().collect())
}
