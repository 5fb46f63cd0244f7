//! A worker's side of one client's session.

use std::{sync::Arc, time::Duration};

use pingpong_pir_lattice::{Block, ExpansionKeys, answer, query_bytes};

use crate::{
    BatchCode, NOTE_BYTES, PirParameters, Refusal, Table, WINDOW,
    frames::{FromWorker, KEY_CHANGE_BYTES, Reply, Request, Update, Welcome},
    link::{Seat, Write},
};

/// For each request: [`admit`](Self::admit) it, have the store take its rows, [`look`](Self::look) at
/// the table, and [`finish`](Self::finish) the reply. Only the last is slow, and it needs no table.
pub struct Session {
    parameters: PirParameters,
    /// What the client has been told of the table.
    version: u64,
    seats: u32,
    /// The replies that have told it to start querying. It cannot ignore them for long.
    replies_past_broadcast: usize,
    keys: Option<ExpansionKeys>,
    /// A new seat key costs every client a key agreement, so a session may state only one.
    has_seat_key: bool,
    /// When the next request would be due, had all come on time.
    due: Duration,
}

/// A reply in the making.
pub struct Work {
    number: u32,
    /// The size of the table that the queries are for.
    seats: u32,
    code: Option<BatchCode>,
    keys: Option<Vec<u8>>,
    queries: Vec<u8>,
    seat_keys: Vec<[u8; KEY_CHANGE_BYTES]>,
    changes: Vec<u8>,
    blocks: Vec<Arc<Block>>,
}

impl Work {
    /// How many lattice queries it answers.
    pub fn queries(&self) -> usize {
        self.code.as_ref().map_or(0, |code| code.buckets().len())
    }
}

impl Session {
    /// Starts one, and returns its welcome. A visitor has no seat.
    pub fn open(table: &Table, seat: Option<&Seat>) -> (Self, Vec<u8>) {
        let parameters = table.parameters().clone();
        let mut session = Self {
            version: 0,
            seats: table.seats(),
            replies_past_broadcast: 0,
            keys: None,
            has_seat_key: false,
            due: Duration::ZERO,
            parameters,
        };
        let cell_bytes = session.cell_bytes(session.seats);
        let empty = vec![0; session.parameters.ring_cells() * session.parameters.row_bytes()];
        let welcome = Welcome {
            position: seat.map_or(0, |seat| seat.position),
            away_secs: seat.map_or(0, |seat| seat.away_secs),
            note: (seat.and_then(|seat| seat.note.first_chunk().copied()))
                .unwrap_or([0; NOTE_BYTES]),
            ring: seat
                .and_then(|seat| table.ring(seat.number))
                .unwrap_or(&empty),
            update: Update {
                seats: session.seats,
                keys: &table.keys(0),
                cell_bytes,
                changes: &table.changes(&mut session.version, cell_bytes),
            },
        };
        let frame = FromWorker::Welcome(welcome).encode();
        (session, frame)
    }

    /// For [`Table::changes_bytes`].
    pub fn version(&self) -> u64 {
        self.version
    }

    /// Checks a frame that has come `elapsed` after the welcome.
    pub fn admit(&mut self, frame: &[u8], elapsed: Duration) -> Result<(Write, Work), Refusal> {
        self.pace(elapsed)?;
        let request = Request::decode(&self.parameters, frame)?;
        let code = self.parameters.batch_code(request.seats);
        let has_keys = self.keys.is_some() || request.keys.is_some();
        if request.seats > self.seats
            || (code.is_none() && self.replies_past_broadcast > 2 * WINDOW)
            || request.queries.len() != code.as_ref().map_or(0, BatchCode::query_bytes)
            || (code.is_some() && !has_keys)
        {
            return Err(Refusal::BadFrame);
        }
        let seat_key = request.seat_key.filter(|_| !self.has_seat_key);
        self.has_seat_key |= seat_key.is_some();
        let write = Write {
            position: request.position,
            note: request.note.into(),
            seat_key,
            rows: request.rows.into(),
        };
        let work = Work {
            number: request.number,
            seats: request.seats,
            keys: request
                .keys
                .filter(|_| code.is_some())
                .map(|keys| keys.to_vec()),
            code,
            queries: request.queries.into(),
            seat_keys: Vec::new(),
            changes: Vec::new(),
            blocks: Vec::new(),
        };
        Ok((write, work))
    }

    /// Takes the tags and the blocks at one moment, since a cell opens only with its own tag.
    pub fn look(&mut self, work: &mut Work, table: &mut Table) {
        self.seats = table.seats();
        self.replies_past_broadcast += usize::from(self.seats > self.parameters.broadcast_limit());
        let cell_bytes = self.cell_bytes(work.seats);
        work.seat_keys = table.keys(self.version);
        work.changes = table.changes(&mut self.version, cell_bytes);
        if work.code.is_some() {
            work.blocks = table.blocks(work.seats);
        }
    }

    /// Answers the queries, and returns the reply.
    pub fn finish(&mut self, work: Work) -> Vec<u8> {
        if let Some(keys) = work.keys.as_ref().and_then(|keys| keys.first_chunk()) {
            self.keys = Some(ExpansionKeys::decode(keys));
        }
        let (mut queries, mut answers) = (&work.queries[..], Vec::new());
        if let (Some(code), Some(keys)) = (&work.code, &self.keys) {
            for bucket in code.buckets() {
                let query;
                (query, queries) = queries.split_at(query_bytes(bucket.len()));
                let blocks = Vec::from_iter(bucket.iter().map(|&at| &*work.blocks[at as usize]));
                answer(keys, query, &blocks, &mut answers);
            }
        }
        let reply = Reply {
            number: work.number,
            update: Update {
                seats: self.seats,
                keys: &work.seat_keys,
                cell_bytes: self.cell_bytes(work.seats),
                changes: &work.changes,
            },
            answers: answers.as_chunks().0,
        };
        FromWorker::Reply(reply).encode()
    }

    /// A whole window may come at once, as it does after a stall. A client's clock may be a little fast.
    fn pace(&mut self, elapsed: Duration) -> Result<(), Refusal> {
        let round = self.parameters.common.round();
        self.due = self.due.max(elapsed) + round * 9 / 10;
        match self.due > elapsed + round * (WINDOW as u32 + 1) {
            true => Err(Refusal::TooFast),
            false => Ok(()),
        }
    }

    /// How much of each cell goes to a client that takes the table to have so many seats.
    fn cell_bytes(&self, seats: u32) -> usize {
        match seats > self.parameters.broadcast_limit() {
            true => 0,
            false => self.parameters.cell_bytes(),
        }
    }
}

#[cfg(test)]
#[test]
fn only_a_sessions_first_seat_key_reaches_the_store() {
    let parameters = PirParameters::new("test");
    let (mut session, _) = Session::open(&Table::new(parameters.clone()), None);
    let passed_on = [1, 2].map(|key| {
        let request = Request {
            number: 0,
            seats: 0,
            position: 0,
            note: [0; NOTE_BYTES],
            seat_key: Some([key; 32]),
            rows: &vec![0; parameters.row_bytes()],
            keys: None,
            queries: &[],
        };
        let (write, _) = session.admit(&request.encode(), Duration::ZERO).unwrap();
        write.seat_key
    });
    assert_eq!(passed_on, [Some([1; 32]), None]);
}
