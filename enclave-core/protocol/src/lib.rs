//! What a client and a server share: parameters, tokens, and frames as plain bytes.
//!
//! The secret part of every frame is a run of 64-bit little-endian words whose length follows
//! from public values. An enclave therefore never parses a secret: it slices at fixed offsets.
//! Its side of each frame is in `pingpong-replication`, which a client does not compile.

#![forbid(unsafe_code)]

mod catch_up;
mod claim;
mod digest;
pub mod directory;
pub mod kind;
mod lane;
mod parameters;
mod reply;
mod request;
mod sign_up;
mod token;
mod wire;

pub use catch_up::{CATCH_UP_PER_REQUEST, MAX_CATCH_UP_READS, catch_up_reads};
pub use claim::Claim;
pub use digest::apply_digest;
pub use lane::{Lane, LaneSizes, Lanes, PerLane};
pub use parameters::{FileLane, ParameterError, Parameters, Routing};
pub use reply::{FromEntry, LaneReply, LaneWelcome, OWNER_BIT, Refusal, Reply, Welcome};
pub use request::{CellKey, LaneRequest, Open, Read, Request, WINDOW, Write};
pub use sign_up::{SIGN_UP_WORDS, SignUpError, parse_sign_up_tokens, sign_up_hash};
pub use token::{MailboxId, MailboxKey, Mark, Notification, Place, TOKEN_DOMAIN, Token};
pub use wire::{Malformed, Reader};

/// The protocol versions that this build speaks. A handshake settles on the highest shared one.
pub const VERSIONS: std::ops::RangeInclusive<u16> = 2..=2;

/// Words in the key of a cell. The key of all zeros marks a dummy write.
pub const KEY_WORDS: usize = 2;

/// Words in a read: a key, and the mailbox of the account that wrote the cell.
pub const READ_WORDS: usize = KEY_WORDS + 2;

/// Words in a mailbox key.
pub const MAILBOX_KEY_WORDS: usize = 4;

/// Words in a notification.
pub const NOTIFICATION_WORDS: usize = 6;

/// Words in the header of a mailbox: the counter, the claim and the bookmark.
pub const HEADER_WORDS: usize = 3;
