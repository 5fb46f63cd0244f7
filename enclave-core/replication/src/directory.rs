//! What entries and the directory's copies say to each other.
//!
//! Asks, replies and exported accounts are secret. They have fixed lengths, and here they are only copied.

use std::cmp::Reverse;

use pingpong_protocol::{
    MailboxId, Malformed, Reader,
    directory::{ASK_BYTES, Fate},
};

use crate::wire::{ReaderExt, put_list, put_mailboxes, put_u32, put_u64};

/// The most asks that an entry sends at once.
pub const MAX_ASKS: usize = 1024;

/// One copy's time as the leader. Of two leaders, the one with the greater term goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term {
    /// When the state was first made, in Unix seconds. An empty newcomer must lose to an older state.
    pub born: Reverse<u32>,
    /// The leaders that this state has had before.
    pub number: u32,
    /// Tells apart two copies that took the lead without hearing each other.
    pub nonce: u64,
}

/// How far a copy has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    /// Whose records it applies.
    pub term: Term,
    /// How many of that term's it has applied.
    pub records: u64,
}

/// A client's request, with the account that the entry has authenticated.
#[derive(Clone, PartialEq, Eq)]
pub struct Ask {
    /// Whose it is.
    pub account: MailboxId,
    /// The secret part.
    pub request: Box<[u8; ASK_BYTES]>,
}

/// The asks of one entry.
#[derive(Clone, PartialEq, Eq)]
pub struct Asks {
    /// Where the entry's last replies came from. A leader that has not been there has lost something.
    pub seen: Option<Position>,
    /// At most [`MAX_ASKS`].
    pub asks: Vec<Ask>,
}

/// One step that every copy takes.
#[derive(Clone, PartialEq, Eq)]
pub struct Record {
    /// The leader's time, in Unix seconds.
    pub now: u32,
    /// Terms in which clients were told things that this state lacks.
    pub lost: Vec<Term>,
    /// Accounts that have been away for too long.
    pub removed: Vec<MailboxId>,
    /// Each from an account that has room.
    pub asks: Vec<Ask>,
}

/// What a copy tells everybody who has called it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Report {
    /// It has no state.
    Empty,
    /// It has a state, and does not lead.
    Holds(Position),
    /// It leads, and takes asks.
    Leads(Term),
    /// It leads, and is busy giving its state to another copy.
    Exports(Term),
}

/// What a caller says to a copy.
#[derive(Clone, PartialEq, Eq)]
pub enum ToCopy {
    /// From an entry, which sends no more until it has an answer.
    Asks(Asks),
    /// From a copy: give me your state, and then every record.
    Follow,
    /// From a copy: give me the next accounts.
    More,
    /// From a copy: I hold all that you have sent.
    Level,
}

/// What a copy says to a caller.
#[derive(Clone, PartialEq, Eq)]
pub enum FromCopy {
    /// Sent at each change, and as a sign of life.
    Report(Report),
    /// It does not lead, or is busy.
    Declined,
    /// One fate for each ask. Every follower holds their effects.
    Served(Position, Vec<Fate>),
    /// The start of its state: where the latest terms ended, with the present one last, and the export's header.
    Header(Vec<Position>, Vec<u8>),
    /// The next accounts of the export.
    Accounts(Vec<Vec<u8>>),
    /// The next step.
    Record(Record),
}

impl ToCopy {
    /// The message's plaintext.
    pub fn encode(&self) -> Vec<u8> {
        match self {
            Self::Asks(Asks { seen, asks }) => {
                let mut out = vec![1, seen.is_some().into()];
                seen.iter().for_each(|seen| put_position(seen, &mut out));
                put_list(asks, put_ask, &mut out);
                out
            }
            Self::Follow => vec![2],
            Self::More => vec![3],
            Self::Level => vec![4],
        }
    }

    /// Reads what [`Self::encode`] wrote.
    pub fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(bytes);
        let message = match reader.u8()? {
            1 => {
                let seen = reader.bool()?.then(|| position(&mut reader)).transpose()?;
                let asks = reader.list(ask)?;
                if asks.len() > MAX_ASKS {
                    return Err(Malformed("it has too many asks"));
                }
                Self::Asks(Asks { seen, asks })
            }
            2 => Self::Follow,
            3 => Self::More,
            4 => Self::Level,
            _ => return Err(Malformed::UNKNOWN_KIND),
        };
        reader.finish().map(|()| message)
    }
}

impl FromCopy {
    /// The message's plaintext.
    pub fn encode(&self) -> Vec<u8> {
        let mut message = Vec::new();
        let out = &mut message;
        match self {
            Self::Report(Report::Empty) => out.push(1),
            Self::Report(Report::Holds(position)) => {
                out.push(2);
                put_position(position, out);
            }
            Self::Report(Report::Leads(term)) => {
                out.push(3);
                put_term(term, out);
            }
            Self::Report(Report::Exports(term)) => {
                out.push(4);
                put_term(term, out);
            }
            Self::Declined => out.push(5),
            Self::Served(position, fates) => {
                out.push(6);
                put_position(position, out);
                put_list(fates, Fate::encode, out);
            }
            Self::Header(history, header) => {
                out.push(7);
                put_list(history, put_position, out);
                put_bytes(header, out);
            }
            Self::Accounts(accounts) => {
                out.push(8);
                put_list(accounts, |account, out| put_bytes(account, out), out);
            }
            Self::Record(record) => record.put(out),
        }
        message
    }

    /// Reads what [`Self::encode`] wrote.
    pub fn decode(message: &[u8]) -> Result<Self, Malformed> {
        let mut whole = Reader::new(message);
        let reader = &mut whole;
        let message = match reader.u8()? {
            1 => Self::Report(Report::Empty),
            2 => Self::Report(Report::Holds(position(reader)?)),
            3 => Self::Report(Report::Leads(term(reader)?)),
            4 => Self::Report(Report::Exports(term(reader)?)),
            5 => Self::Declined,
            6 => Self::Served(position(reader)?, reader.list(Fate::decode)?),
            7 => Self::Header(reader.list(position)?, bytes(reader)?),
            8 => Self::Accounts(reader.list(bytes)?),
            9 => Self::Record(Record {
                now: reader.u32()?,
                lost: reader.list(term)?,
                removed: reader.mailboxes()?,
                asks: reader.list(ask)?,
            }),
            _ => return Err(Malformed::UNKNOWN_KIND),
        };
        whole.finish().map(|()| message)
    }
}

impl Record {
    /// The plaintext of [`FromCopy::Record`], for a leader that still needs the record.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.put(&mut out);
        out
    }

    fn put(&self, out: &mut Vec<u8>) {
        out.push(9);
        put_u32(&self.now, out);
        put_list(&self.lost, put_term, out);
        put_mailboxes(&self.removed, out);
        put_list(&self.asks, put_ask, out);
    }
}

fn put_term(term: &Term, out: &mut Vec<u8>) {
    put_u32(&term.born.0, out);
    put_u32(&term.number, out);
    put_u64(&term.nonce, out);
}

fn term(reader: &mut Reader<'_>) -> Result<Term, Malformed> {
    Ok(Term {
        born: Reverse(reader.u32()?),
        number: reader.u32()?,
        nonce: reader.u64()?,
    })
}

fn put_position(position: &Position, out: &mut Vec<u8>) {
    put_term(&position.term, out);
    put_u64(&position.records, out);
}

fn position(reader: &mut Reader<'_>) -> Result<Position, Malformed> {
    Ok(Position {
        term: term(reader)?,
        records: reader.u64()?,
    })
}

fn put_ask(ask: &Ask, out: &mut Vec<u8>) {
    out.extend(ask.account.to_bytes());
    out.extend(&*ask.request);
}

fn ask(reader: &mut Reader<'_>) -> Result<Ask, Malformed> {
    Ok(Ask {
        account: reader.mailbox()?,
        request: Box::new(reader.array()?),
    })
}

fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    put_u32(&(bytes.len() as u32), out);
    out.extend(bytes);
}

fn bytes(reader: &mut Reader<'_>) -> Result<Vec<u8>, Malformed> {
    let length = reader.u32()?;
    reader.bytes(length as usize).map(Vec::from)
}
