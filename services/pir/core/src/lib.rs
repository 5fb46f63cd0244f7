//! PIR mode, after Pung (Angel and Setty, OSDI 2016): what a client and a server share, and the
//! server's rules. Nothing here touches a database, a socket or a clock.
//!
//! The server is trusted with nothing. It keeps a ring of rows for each account, which all look
//! random, and lets every client fetch any of them without saying which.
//!
//! - The [`Store`] gives each account a seat, and orders all writes.
//! - Each worker follows the store with a [`Table`] of all rows, and has a [`Session`] for each client.

#![forbid(unsafe_code)]

mod batch;
pub mod frames;
pub mod link;
mod parameters;
mod refusal;
mod session;
mod store;
mod table;

pub use batch::BatchCode;
pub use parameters::{
    MAX_REPLY_BYTES, NOTE_BYTES, PirParameterError, PirParameters, QUERIES_PER_KEY, SEAT_KEY_BYTES,
    TAG_BYTES, VERSION, WINDOW,
};
pub use pingpong_pir_lattice::SCHEME;
pub use refusal::Refusal;
pub use session::{Session, Work};
pub use store::{Account, AccountKey, Outcome, Store, StoreLimits};
pub use table::Table;
