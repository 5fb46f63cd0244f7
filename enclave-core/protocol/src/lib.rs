//! What clients, entries and backends agree on: parameters, layouts, tokens and frames.
//!
//! The secret part of every message is a run of 64-bit little-endian words whose length follows
//! from public values. An enclave therefore never parses a secret: it slices at fixed offsets.

mod answer;
mod batch;
mod catch_up;
mod digest;
mod header;
mod lane;
mod layout;
mod parameters;
mod reply;
mod request;
mod sign_up;
mod standing;
mod token;
mod transfer;
mod wire;

pub use answer::{Answer, Cursor, Form, Outcome, StoreAnswer, WatchAnswer};
pub use batch::{Batch, NotifyBatch, Stamp, StoreBatch, Uploads, Watcher, Work, Writer};
pub use catch_up::{CATCH_UP_PER_REQUEST, MAX_CATCH_UP_READS, catch_up_reads};
pub use digest::{apply_digest, follow_digest, merge_view, pack_view, take_digest};
pub use header::{Claim, Header};
pub use lane::{Lane, LaneSizes, Lanes, PerLane};
pub use layout::{Homes, Layout, LayoutError, Shard, Stage};
pub use parameters::{FileLane, ParameterError, Parameters, Routing};
pub use reply::{
    FromEntry, LaneReply, LaneWelcome, OWNER_BIT, Refusal, Reply, SecretLaneReply, SecretReply,
    Welcome,
};
pub use request::{
    CellKey, FromClient, LaneRequest, Open, Read, Request, SecretLaneRequest, SecretRequest,
    WINDOW, Write,
};
pub use sign_up::{SignUpError, SignUpTokens};
pub use standing::{EntryId, Milestone, Standing};
pub use token::{MailboxId, MailboxKey, Mark, Notification, Place, SecretNotification, Token};
pub use transfer::{
    Ask, Gift, MailboxLabel, MailboxPage, PageRequest, Positions, Report, RingPage, RingRun,
};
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
