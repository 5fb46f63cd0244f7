//! The PingPong client's rules. Nothing here touches a database, a socket or a clock.
//!
//! Three types do the work, and whoever drives them supplies the I/O:
//!
//! - A [`Transaction`] takes a user's commands, such as to send a text or to add a member, and gives
//!   the [`Changes`](storage::Changes) to save. It reads the account's rows through a
//!   [`Store`](storage::Store). A [`View`] only reads them.
//! - A [`Client`] keeps the conversations going. It takes [events](frames::FrameEvent) from the
//!   network and the time. It gives changes to save and, once they are saved, the
//!   [real reads and writes](frames::Transmit) for the next frames and [`Event`]s for the user.
//! - A [`FrameScheduler`](frames::FrameScheduler) makes one frame a round out of those, with dummies
//!   for the rest, at the times that [`pacing`] gives. It is the only part that knows the server's
//!   mode. It runs apart from the client, so that a slow disk never delays a frame.

#![forbid(unsafe_code)]

mod account;
mod client;
mod content;
pub mod directory;
mod enclave;
mod engine;
mod error;
mod event;
pub mod frames;
mod hello_keys;
mod invitation;
mod keys;
mod limits;
pub mod names;
pub mod pacing;
mod payload;
mod pir;
mod records;
mod roster;
mod signatures;
mod status;
pub mod storage;
pub mod text;
mod traffic;
mod wire;

pub use account::{
    Download, Erasure, Inputs, MAX_UNASKED_BYTES_PER_DAY, MAX_UNASKED_FILE_BYTES, NewFile, Reach,
    Transaction, View,
};
pub use client::{Client, Poll};
pub use enclave::EnclaveScheduler;
pub use error::{
    ContactError, DeviceError, Error, FileAction, FileError, GroupError, MessageError,
};
pub use event::Event;
pub use invitation::InvitationError;
pub use keys::{AccountSecret, FileKey, IdentitySecret, ReadSeed, RecoverySecret};
pub use limits::{MAX_DEVICES, MAX_FILE_BYTES, MAX_LIFETIME, MAX_MEMBERS, MAX_TEXT_BYTES};
pub use pir::PirScheduler;
pub use records::Tag;
pub use records::{
    Attachment, Author, Contact, ContactId, Device, DeviceEvent, DeviceState, Direction, FriendId,
    Member, Message, MessageId, MessageKind, MessageState, Notice, OutboxId, QueueReason, Reaction,
    Standing, Verification,
};
pub use status::{Attested, Connection, RingStatus, Session, Status};
pub use traffic::{bytes_per_day, directory_bytes_per_day, file_bytes_per_cell};
