//! The public constants of a cluster in PIR mode, and the sizes that follow from them.

use pingpong_pir_lattice::{
    ANSWER_BYTES, BLOCK_BYTES, KEYS_BYTES, MAX_BLOCKS, SCHEME, query_bytes,
};
use pingpong_protocol::{ParameterError, Parameters, Reader, Routing};

use crate::{
    BatchCode,
    frames::{CHANGE_HEAD_BYTES, REPLY_HEAD_BYTES, REQUEST_HEAD_BYTES},
};

/// The version of the frames, and of the link between the store and a worker.
pub const VERSION: u16 = 1;
/// What starts a row. By it a client knows the rows that are for it.
pub const TAG_BYTES: usize = 32;
/// The public key that a seat shows to every client, for its hellos.
pub const SEAT_KEY_BYTES: usize = 32;
/// What a client leaves, sealed, for its own next session.
pub const NOTE_BYTES: usize = 40;
/// The most requests that a client may have unanswered.
pub const WINDOW: usize = 8;
/// A client changes its lattice key after so many requests with queries.
pub const QUERIES_PER_KEY: u32 = 64;
/// The longest frame from a server.
pub const MAX_REPLY_BYTES: usize = 32 << 20;

/// A welcome holds the client's own ring, and the cells of all if those are broadcast.
const MAX_RING_BYTES: usize = 4 << 20;
const MAX_BROADCAST_BYTES: usize = 24 << 20;
/// The blocks of a table about the size at which queries begin to pay.
const BLOCKS_AT_CROSSOVER: usize = 2048;
/// Noise's tag, then protobuf's, gRPC's and HTTP/2's headers.
const OVERHEAD_PER_FRAME: usize = 16 + 3 + 5 + 9;

/// What a server is started with. It states them in its handshake, and a profile pins them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PirParameters {
    /// What both modes have. There is no file lane.
    pub common: Parameters,
    /// Up to how many accounts every client gets every row. By default, for as long as that is cheaper.
    pub broadcast_accounts: Option<u32>,
}

/// Parameters that no server may run with.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PirParameterError {
    /// One that both modes have.
    #[error(transparent)]
    Common(#[from] ParameterError),
    /// One that only enclave mode has.
    #[error("PIR mode has no file lane and no padded routing")]
    EnclaveOnly,
    /// A client could not download its own ring.
    #[error("a ring of {0} bytes is too large; the most is {MAX_RING_BYTES}")]
    Ring(usize),
    /// The encoding is from another version.
    #[error("the PIR scheme is not {SCHEME}; upgrade the older side")]
    Scheme,
}

impl PirParameters {
    /// The defaults, for the cluster with this id.
    pub fn new(cluster: impl Into<String>) -> Self {
        Self {
            common: Parameters {
                round_ms: 2000,
                ring_cells: 64,
                files: None,
                ..Parameters::new(cluster)
            },
            broadcast_accounts: None,
        }
    }

    /// Checks every range. All sizes below assume that this has passed.
    pub fn validate(&self) -> Result<(), PirParameterError> {
        self.common.validate()?;
        if self.common.files.is_some() || self.common.routing != Routing::Broadcast {
            return Err(PirParameterError::EnclaveOnly);
        }
        match self.ring_cells() * self.cell_bytes() {
            ..=MAX_RING_BYTES => Ok(()),
            bytes => Err(PirParameterError::Ring(bytes)),
        }
    }

    /// The bytes that a handshake states.
    pub fn encode(&self) -> Vec<u8> {
        let limit = self.broadcast_limit().to_le_bytes();
        [SCHEME.as_bytes(), &limit, &self.common.encode()].concat()
    }

    /// Reads and validates what [`Self::encode`] wrote.
    pub fn decode(bytes: &[u8]) -> Result<Self, PirParameterError> {
        let rest = bytes.strip_prefix(SCHEME.as_bytes());
        let mut reader = Reader::new(rest.ok_or(PirParameterError::Scheme)?);
        let parameters = Self {
            broadcast_accounts: Some(reader.u32().map_err(ParameterError::from)?),
            common: Parameters::decode(reader.rest())?,
        };
        parameters.validate().map(|()| parameters)
    }

    /// The size of a cell.
    pub fn cell_bytes(&self) -> usize {
        self.common.cell_bytes as usize
    }

    /// The rows of one account.
    pub fn ring_cells(&self) -> usize {
        self.common.ring_cells as usize
    }

    /// A tag and a cell.
    pub fn row_bytes(&self) -> usize {
        TAG_BYTES + self.cell_bytes()
    }

    /// The cells that one query fetches. They are consecutive, and so mostly one account's.
    pub fn cells_per_block(&self) -> usize {
        BLOCK_BYTES / self.cell_bytes()
    }

    /// The blocks of a table with so many seats.
    pub fn blocks(&self, seats: u32) -> usize {
        (seats as usize * self.ring_cells()).div_ceil(self.cells_per_block())
    }

    /// The most accounts whose rows one query can choose among.
    pub fn max_accounts(&self) -> u32 {
        (MAX_BLOCKS * self.cells_per_block() / self.ring_cells()) as u32
    }

    /// The most seats at which every client gets every row.
    pub fn broadcast_limit(&self) -> u32 {
        let buckets = BatchCode::bucket_count(self.common.reads);
        let by_queries = buckets * (query_bytes(BLOCKS_AT_CROSSOVER) + ANSWER_BYTES);
        let cheaper = by_queries / (self.common.writes as usize * self.cell_bytes());
        let fits =
            MAX_BROADCAST_BYTES / (self.ring_cells() * (CHANGE_HEAD_BYTES + self.cell_bytes()));
        let wanted = self.broadcast_accounts.unwrap_or(cheaper as u32);
        wanted.min(fits as u32)
    }

    /// How a table with so many seats is queried. `None` while its rows are broadcast.
    pub fn batch_code(&self, seats: u32) -> Option<BatchCode> {
        (seats > self.broadcast_limit())
            .then(|| BatchCode::new(self.common.reads, self.blocks(seats)))
    }

    /// The longest frame from a client.
    pub fn max_request_bytes(&self) -> usize {
        let buckets = BatchCode::bucket_count(self.common.reads);
        self.written_bytes() + SEAT_KEY_BYTES + KEYS_BYTES + buckets * query_bytes(MAX_BLOCKS)
    }

    /// What a client sends and receives in a day, before TLS and TCP, among so many accounts of
    /// which so many are online.
    pub fn bytes_per_day(&self, accounts: u32, online: u32) -> u64 {
        let changes = online as usize * self.common.writes as usize;
        let retrieval = self
            .batch_code(accounts)
            .map_or(changes * self.cell_bytes(), |code| {
                let keys = KEYS_BYTES / QUERIES_PER_KEY as usize;
                code.query_bytes() + code.buckets().len() * ANSWER_BYTES + keys
            });
        let reply = REPLY_HEAD_BYTES + changes * CHANGE_HEAD_BYTES;
        let round = self.written_bytes() + reply + retrieval + 2 * OVERHEAD_PER_FRAME;
        round as u64 * 86_400_000 / u64::from(self.common.round_ms)
    }

    /// The most that [`Self::bytes_per_day`] can be, however the cluster grows.
    pub fn most_bytes_per_day(&self) -> u64 {
        let sizes = [self.broadcast_limit(), self.max_accounts()];
        let most = sizes.map(|accounts| self.bytes_per_day(accounts, accounts));
        most[0].max(most[1])
    }

    fn written_bytes(&self) -> usize {
        REQUEST_HEAD_BYTES + self.common.writes as usize * self.row_bytes()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_defaults_cross_over_where_both_ways_cost_about_the_same() {
        let defaults = PirParameters::new("chat");
        assert_eq!(
            [defaults.broadcast_limit(), defaults.max_accounts()],
            [624, 8192]
        );
        let [before, after] = [624, 625].map(|n| defaults.bytes_per_day(n, n) as f64);
        assert!((0.95..1.05).contains(&(after / before)), "{before} {after}");
    }

    #[test]
    fn parameters_survive_their_encoding_and_no_other_modes_pass_for_them() {
        let mut parameters = PirParameters::new("chat");
        parameters.broadcast_accounts = Some(3);
        assert_eq!(PirParameters::decode(&parameters.encode()), Ok(parameters));
        let enclave = Parameters::new("chat").encode();
        assert_eq!(
            PirParameters::decode(&enclave),
            Err(PirParameterError::Scheme)
        );
    }

    #[test]
    fn every_welcome_that_valid_parameters_allow_fits_a_frame() {
        for (cell_bytes, ring_cells) in [(256, 64), (256, 16_384), (4096, 64), (4096, 1024)] {
            let mut it = PirParameters::new("chat");
            (it.common.cell_bytes, it.common.ring_cells) = (cell_bytes, ring_cells);
            it.broadcast_accounts = Some(u32::MAX);
            it.validate().unwrap();
            let tags = it.max_accounts() as usize * CHANGE_HEAD_BYTES;
            let cells = it.broadcast_limit() as usize * (CHANGE_HEAD_BYTES + it.cell_bytes());
            let keys = it.max_accounts() as usize * crate::frames::KEY_CHANGE_BYTES;
            assert!(
                100 + keys + it.ring_cells() * (it.row_bytes() + tags.max(cells)) < MAX_REPLY_BYTES
            );
        }
    }
}
