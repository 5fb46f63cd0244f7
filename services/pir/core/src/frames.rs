//! What a client and a worker say inside their Noise channel: an [`Open`] and a [`Welcome`], and then
//! a [`Request`] and a [`Reply`] in each round. Numbers are little-endian.

use pingpong_pir_lattice::{ANSWER_BYTES, KEYS_BYTES};
use pingpong_protocol::{Malformed, Reader, kind};

use crate::{NOTE_BYTES, PirParameters, Refusal, SEAT_KEY_BYTES, TAG_BYTES};

pub(crate) const REQUEST_HEAD_BYTES: usize = 1 + 3 * 4 + NOTE_BYTES + 1;
pub(crate) const REPLY_HEAD_BYTES: usize = 1 + 4 + 4 + 4 + 1 + 4;
/// A row's number and its tag.
pub(crate) const CHANGE_HEAD_BYTES: usize = 4 + TAG_BYTES;
/// A seat's number and its key.
pub(crate) const KEY_CHANGE_BYTES: usize = 4 + SEAT_KEY_BYTES;

const OUT_OF_RANGE: Malformed = Malformed("a number is out of range");

/// The first frame of a session.
pub struct Open {
    /// A visitor only tries the server out. It takes no seat, and its writes are dropped.
    pub is_visitor: bool,
    /// As [`pingpong_protocol::sign_up_hash`] gives it.
    pub sign_up: [u8; 32],
}

impl Open {
    /// The frame.
    pub fn encode(&self) -> Vec<u8> {
        [&[kind::OPEN, self.is_visitor.into()][..], &self.sign_up].concat()
    }

    /// Reads it.
    pub fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut reader = of_kind(kind::OPEN, bytes)?;
        let open = Self {
            is_visitor: reader.bool()?,
            sign_up: reader.array()?,
        };
        reader.finish().map(|()| open)
    }
}

/// A client's frame for one round. All of it is public, or else looks random.
pub struct Request<'a> {
    /// Counts the session's requests.
    pub number: u32,
    /// The size of the table, as far as the client knows. Its queries are for that.
    pub seats: u32,
    /// Where in its ring the first row goes.
    pub position: u32,
    /// The next welcome gives it back.
    pub note: [u8; NOTE_BYTES],
    /// In a session's first request, and in no other.
    pub seat_key: Option<[u8; SEAT_KEY_BYTES]>,
    /// One for each write of a round.
    pub rows: &'a [u8],
    /// For this request's queries, and those that follow.
    pub keys: Option<&'a [u8; KEYS_BYTES]>,
    /// One for each bucket, or none while rows are broadcast.
    pub queries: &'a [u8],
}

impl<'a> Request<'a> {
    /// The frame.
    pub fn encode(&self) -> Vec<u8> {
        let numbers = [self.number, self.seats, self.position].map(u32::to_le_bytes);
        let (keys, has_keys) = (self.keys.map_or(&[][..], |it| it), self.keys.is_some());
        let head = [
            &[kind::REQUEST],
            numbers.as_flattened(),
            &self.note,
            &[has_keys.into()],
        ];
        let seat_key = self.seat_key.as_ref().map_or(&[][..], |it| it);
        [&head[..], &[seat_key, self.rows, keys, self.queries]]
            .concat()
            .concat()
    }

    /// Reads it. The length of the queries is left to check.
    pub fn decode(parameters: &PirParameters, bytes: &'a [u8]) -> Result<Self, Malformed> {
        let mut reader = of_kind(kind::REQUEST, bytes)?;
        let (number, seats) = (reader.u32()?, seats(parameters, &mut reader)?);
        let (position, note) = (position(parameters, &mut reader)?, reader.array()?);
        let keys_bytes = KEYS_BYTES * usize::from(reader.bool()?);
        Ok(Self {
            number,
            seats,
            position,
            note,
            seat_key: (number == 0).then(|| reader.array()).transpose()?,
            rows: reader.bytes(parameters.common.writes as usize * parameters.row_bytes())?,
            keys: reader.bytes(keys_bytes)?.first_chunk(),
            queries: reader.rest(),
        })
    }
}

/// A frame from a worker.
pub enum FromWorker<'a> {
    /// The session is open.
    Welcome(Welcome<'a>),
    /// A request's rows are on disk.
    Reply(Reply<'a>),
    /// The session is over.
    Refusal(Refusal),
}

/// The first frame from a worker.
pub struct Welcome<'a> {
    /// Where the session's first row goes.
    pub position: u32,
    /// How long the account has been away.
    pub away_secs: u32,
    /// That of the account's last request, or zeros.
    pub note: [u8; NOTE_BYTES],
    /// The account's own rows.
    pub ring: &'a [u8],
    /// Every row of the table that has been written.
    pub update: Update<'a>,
}

/// The answer to a request.
pub struct Reply<'a> {
    /// The request's.
    pub number: u32,
    /// The rows that have changed since the last frame.
    pub update: Update<'a>,
    /// One for each query, from the table as the update leaves it.
    pub answers: &'a [[u8; ANSWER_BYTES]],
}

/// News of the table.
#[derive(Clone, Copy)]
pub struct Update<'a> {
    /// The table has so many rings, though some may be empty.
    pub seats: u32,
    /// For each seat that has a new key, its number and then the key.
    pub keys: &'a [[u8; KEY_CHANGE_BYTES]],
    /// The size of a cell if the rows are whole, and zero if they are only tags.
    pub cell_bytes: usize,
    /// For each row, its number and then the row.
    pub changes: &'a [u8],
}

/// A row that has changed.
pub struct Change<'a> {
    /// Its place in the table, which may be out of range.
    pub row: usize,
    /// Its tag.
    pub tag: &'a [u8; TAG_BYTES],
    /// Empty unless rows are broadcast.
    pub cell: &'a [u8],
}

impl<'a> Update<'a> {
    /// The new keys, each with its seat, which may be out of range.
    pub fn seat_keys(self) -> impl Iterator<Item = (usize, &'a [u8; SEAT_KEY_BYTES])> {
        self.keys.iter().map(|change| {
            let seat = u32::from_le_bytes(*change.first_chunk().expect("it is longer"));
            (seat as usize, change.last_chunk().expect("it is longer"))
        })
    }

    /// The rows.
    pub fn iter(self) -> impl ExactSizeIterator<Item = Change<'a>> + Clone {
        let changes = (self.changes).chunks_exact(CHANGE_HEAD_BYTES + self.cell_bytes);
        changes.map(|change| {
            let (row, rest) = change.split_first_chunk().expect("it is longer");
            let (tag, cell) = rest.split_first_chunk().expect("it is longer");
            let row = u32::from_le_bytes(*row) as usize;
            Change { row, tag, cell }
        })
    }

    fn encode(self, out: &mut Vec<u8>) {
        out.extend(self.seats.to_le_bytes());
        out.extend((self.keys.len() as u32).to_le_bytes());
        out.extend(self.keys.as_flattened());
        out.push((self.cell_bytes > 0).into());
        out.extend((self.iter().len() as u32).to_le_bytes());
        out.extend(self.changes);
    }

    fn decode(parameters: &PirParameters, reader: &mut Reader<'a>) -> Result<Self, Malformed> {
        let seats = seats(parameters, reader)?;
        // Each costs a client a key agreement.
        let count = (Some(reader.u32()?).filter(|&it| it <= seats)).ok_or(OUT_OF_RANGE)?;
        let (keys, _) = reader.bytes(count as usize * KEY_CHANGE_BYTES)?.as_chunks();
        let cell_bytes = parameters.cell_bytes() * usize::from(reader.bool()?);
        let length = (reader.u32()? as usize).saturating_mul(CHANGE_HEAD_BYTES + cell_bytes);
        Ok(Self {
            seats,
            keys,
            cell_bytes,
            changes: reader.bytes(length)?,
        })
    }
}

impl<'a> FromWorker<'a> {
    /// The frame.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        match self {
            Self::Welcome(welcome) => {
                out.push(kind::WELCOME);
                out.extend(welcome.position.to_le_bytes());
                out.extend(welcome.away_secs.to_le_bytes());
                out.extend(welcome.note);
                out.extend(welcome.ring);
                welcome.update.encode(&mut out);
            }
            Self::Reply(reply) => {
                out.push(kind::REPLY);
                out.extend(reply.number.to_le_bytes());
                reply.update.encode(&mut out);
                out.extend(reply.answers.as_flattened());
            }
            Self::Refusal(refusal) => out.extend([kind::REFUSAL, *refusal as u8]),
        }
        out
    }

    /// Reads it.
    pub fn decode(parameters: &PirParameters, bytes: &'a [u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(bytes);
        let frame = match reader.u8()? {
            kind::WELCOME => Self::Welcome(Welcome {
                position: position(parameters, &mut reader)?,
                away_secs: reader.u32()?,
                note: reader.array()?,
                ring: reader.bytes(parameters.ring_cells() * parameters.row_bytes())?,
                update: Update::decode(parameters, &mut reader)?,
            }),
            kind::REPLY => {
                let (number, update) = (reader.u32()?, Update::decode(parameters, &mut reader)?);
                let (answers, rest) = reader.rest().as_chunks();
                reader = Reader::new(rest);
                Self::Reply(Reply {
                    number,
                    update,
                    answers,
                })
            }
            kind::REFUSAL => {
                Self::Refusal(Refusal::from_repr(reader.u8()?).ok_or(Malformed::UNKNOWN_KIND)?)
            }
            _ => return Err(Malformed::UNKNOWN_KIND),
        };
        reader.finish().map(|()| frame)
    }
}

fn of_kind(kind: u8, bytes: &[u8]) -> Result<Reader<'_>, Malformed> {
    let rest = bytes.strip_prefix(&[kind]);
    rest.map(Reader::new).ok_or(Malformed::UNKNOWN_KIND)
}

fn seats(parameters: &PirParameters, reader: &mut Reader<'_>) -> Result<u32, Malformed> {
    (Some(reader.u32()?).filter(|&it| it <= parameters.max_accounts())).ok_or(OUT_OF_RANGE)
}

fn position(parameters: &PirParameters, reader: &mut Reader<'_>) -> Result<u32, Malformed> {
    (Some(reader.u32()?).filter(|&it| it < parameters.common.ring_cells)).ok_or(OUT_OF_RANGE)
}
