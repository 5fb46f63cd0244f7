//! The PingPong client.
//!
//! A [`Home`] is an account on disk: invite, accept, send and read history through it, online or
//! not. [`run`] keeps that account connected.
//!
//! ```no_run
//! # fn main() -> Result<(), pingpong_client::Error> {
//! let mut home = pingpong_client::Home::open("alice".as_ref())?;
//! home.send("bob", "The documents have arrived.")?;
//! pingpong_client::run(home, std::future::pending(), |event| println!("{event:?}"))
//! # }
//! ```
//!
//! This crate joins three others: the rules in `pingpong-client-core`, the rows in
//! `pingpong-client-store`, and the network in `pingpong-client-transport`.

mod client;
pub mod directory;
mod error;
mod event;
mod home;
mod online;
mod presence;

pub use error::Error;
pub use event::Event;
pub use home::{
    Backup, Export, Home, Key, Records, Retirement, Traffic, TrafficBasis, check_sign_up_token,
};
pub use online::run;
pub use pingpong_client_core::{
    Attachment, Attested, Author, Connection, Contact, ContactError, ContactId, Device,
    DeviceError, DeviceEvent, DeviceState, Direction, FileAction, FileError, GroupError,
    InvitationError, MAX_DEVICES, MAX_FILE_BYTES, MAX_LIFETIME, MAX_MEMBERS, MAX_TEXT_BYTES,
    MAX_UNASKED_BYTES_PER_DAY, MAX_UNASKED_FILE_BYTES, Member, Message, MessageError, MessageId,
    MessageKind, MessageState, Notice, QueueReason, Reach, Reaction, RingStatus, Session, Standing,
    Status, Verification, bytes_per_day, names, storage::StoreError, text,
};
pub use pingpong_client_store::Draft;
pub use pingpong_client_transport::{
    Cause, ConnectionError, PirProfile, Profile, ProfileError, proxy,
};
pub use presence::{Listener, Presence, Trouble};
