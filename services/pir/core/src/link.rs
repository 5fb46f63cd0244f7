//! What a worker and the store say to each other. Nothing in it is secret.
//!
//! The store starts with its sizes and all its rows. From then on it sends every worker each row that
//! is written, and only after that the verdict. So a worker's table is never behind its clients.

use pingpong_protocol::Malformed;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{AccountKey, Refusal, SEAT_KEY_BYTES, VERSION};

/// A worker's question for one of its sessions. Each gets one [`Verdict`].
#[derive(Debug, Serialize, Deserialize)]
pub struct ToStore {
    /// The worker's number for the session.
    pub session: u64,
    /// Whose it is.
    pub account: AccountKey,
    /// `None` opens the session, and ends any other of the account.
    pub write: Option<Write>,
}

/// The rows of one request.
#[derive(Debug, Serialize, Deserialize)]
pub struct Write {
    /// Where the first goes.
    pub position: u32,
    /// For the account's next session.
    pub note: Vec<u8>,
    /// A session's first write has it.
    pub seat_key: Option<[u8; SEAT_KEY_BYTES]>,
    /// One after another.
    pub rows: Vec<u8>,
}

/// What the store tells a worker.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(
    missing_docs,
    reason = "a field has a comment unless its name says it all"
)]
pub enum FromStore {
    /// The first message.
    Sizes { cell_bytes: u32, ring_cells: u32 },
    /// A change to the table.
    Edit(Edit),
    /// The worker now has every row.
    Synced,
    /// For the session with this number.
    Verdict(u64, Verdict),
}

/// A change to the table.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(
    missing_docs,
    reason = "a field has a comment unless its name says it all"
)]
pub enum Edit {
    /// A row has been written.
    Row {
        seat: u32,
        position: u32,
        bytes: Vec<u8>,
    },
    /// A seat's account has stated its key.
    Key {
        seat: u32,
        key: [u8; SEAT_KEY_BYTES],
    },
    /// An account has expired, and its key and rows are gone.
    Vacated { seat: u32 },
}

/// The store's answer to a [`ToStore`]. What it reports is on disk.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    /// The session has the account.
    Opened(Seat),
    /// The rows are written.
    Stored,
    /// The session must end.
    Refused(Refusal),
}

/// How an account stands when a session opens.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seat {
    /// Which ring of the table is its own.
    pub number: u32,
    /// Where its next row goes.
    pub position: u32,
    /// That of its last request. Empty if it has made none.
    pub note: Vec<u8>,
    /// How long it has been away.
    pub away_secs: u32,
}

/// The bytes of a message, or of a list of them, after their version.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(&(VERSION, value)).expect("these types always encode")
}

/// Reads what [`encode`] wrote.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Malformed> {
    match postcard::take_from_bytes(bytes) {
        Ok((VERSION, rest)) => postcard::from_bytes(rest).map_err(|_| Malformed("it is damaged")),
        _ => Err(Malformed("it is of another version")),
    }
}
