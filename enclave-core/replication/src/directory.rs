//! What entries and the directory's copies say to each other.
//!
//! Asks, replies and exported accounts are secret. They have fixed lengths, and here they are only copied.

use std::cmp::Reverse;

use pingpong_protocol::{
    MailboxId, Malformed, Reader,
    directory::{ASK_BYTES, Fate},
};

use crate::wire::{ReaderExt, put_list, put_mailboxes, put_u32, put_u64};

/// The most asks that an entry sends at once. A copy is silent while it serves them, even on a slow disk.
pub const MAX_ASKS: usize = 128;

/// The records that one leader has made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Term {
    /// When the state was first made, in Unix seconds. An empty newcomer must lose to an older state.
    pub born: Reverse<u32>,
    /// The terms that this state has had before.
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

/// A copy's claim to lead. Of two, the greater goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mandate {
    /// Where it stood when it took over, until it first serves a client. From then on, its own term
    /// and the greatest number. So a copy that was merely cut off gives way to the leader that it lost.
    pub position: Position,
    /// Tells apart two copies that took over from one position.
    pub nonce: u64,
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
    /// In a leader's first record: its term, and its encoded policy.
    pub start: Option<(Term, Vec<u8>)>,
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
    Leads(Mandate),
    /// It leads, and is busy giving its state to another copy.
    Exports(Mandate),
}

/// What a caller says to a copy.
#[derive(Clone, PartialEq, Eq)]
pub enum ToCopy {
    /// From an entry, which sends no more until it has an answer.
    Asks(Asks),
    /// From a copy that stands here, if anywhere: bring me level, and then give me every record.
    Follow(Option<Position>),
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
    /// The next steps: one, or all that a new follower lacks.
    Records(Vec<Record>),
}

impl ToCopy {
    /// The message's plaintext.
    pub fn encode(&self) -> Vec<u8> {
        match self {
            Self::Asks(Asks { seen, asks }) => {
                let mut out = vec![1];
                put_list(seen, put_position, &mut out);
                put_list(asks, put_ask, &mut out);
                out
            }
            Self::Follow(position) => {
                let mut out = vec![2];
                put_list(position, put_position, &mut out);
                out
            }
            Self::More => vec![3],
            Self::Level => vec![4],
        }
    }

    /// Reads what [`Self::encode`] wrote.
    pub fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(bytes);
        let message = match reader.u8()? {
            1 => {
                let seen = optional(&mut reader, position)?;
                let asks = reader.list(ask)?;
                if asks.len() > MAX_ASKS {
                    return Err(Malformed("it has too many asks"));
                }
                Self::Asks(Asks { seen, asks })
            }
            2 => Self::Follow(optional(&mut reader, position)?),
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
            Self::Report(Report::Leads(mandate)) => {
                out.push(3);
                put_mandate(mandate, out);
            }
            Self::Report(Report::Exports(mandate)) => {
                out.push(4);
                put_mandate(mandate, out);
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
            Self::Records(records) => return Self::encode_records(records.iter()),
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
            3 => Self::Report(Report::Leads(mandate(reader)?)),
            4 => Self::Report(Report::Exports(mandate(reader)?)),
            5 => Self::Declined,
            6 => Self::Served(position(reader)?, reader.list(Fate::decode)?),
            7 => Self::Header(reader.list(position)?, bytes(reader)?),
            8 => Self::Accounts(reader.list(bytes)?),
            9 => Self::Records(reader.list(record)?),
            _ => return Err(Malformed::UNKNOWN_KIND),
        };
        whole.finish().map(|()| message)
    }

    /// The plaintext of [`Self::Records`], for a leader that still needs them.
    pub fn encode_records<'a>(records: impl ExactSizeIterator<Item = &'a Record>) -> Vec<u8> {
        let mut out = vec![9];
        put_list(records, put_record, &mut out);
        out
    }
}

fn put_record(record: &Record, out: &mut Vec<u8>) {
    let put_start = |(term, policy): &(Term, Vec<u8>), out: &mut Vec<u8>| {
        put_term(term, out);
        put_bytes(policy, out);
    };
    put_list(&record.start, put_start, out);
    put_u32(&record.now, out);
    put_list(&record.lost, put_term, out);
    put_mailboxes(&record.removed, out);
    put_list(&record.asks, put_ask, out);
}

fn record(reader: &mut Reader<'_>) -> Result<Record, Malformed> {
    Ok(Record {
        start: optional(reader, |reader| Ok((term(reader)?, bytes(reader)?)))?,
        now: reader.u32()?,
        lost: reader.list(term)?,
        removed: reader.mailboxes()?,
        asks: reader.list(ask)?,
    })
}

/// A list of at most one.
fn optional<'a, T>(
    reader: &mut Reader<'a>,
    item: impl FnOnce(&mut Reader<'a>) -> Result<T, Malformed>,
) -> Result<Option<T>, Malformed> {
    match reader.u32()? {
        0 => Ok(None),
        1 => item(reader).map(Some),
        _ => Err(Malformed("it has several of a field")),
    }
}

fn put_mandate(mandate: &Mandate, out: &mut Vec<u8>) {
    put_position(&mandate.position, out);
    put_u64(&mandate.nonce, out);
}

fn mandate(reader: &mut Reader<'_>) -> Result<Mandate, Malformed> {
    Ok(Mandate {
        position: position(reader)?,
        nonce: reader.u64()?,
    })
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
