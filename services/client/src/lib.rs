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
//! Underneath, a [`Client`] decides what to write and read, and a [`Line`] turns that into one
//! frame per round. Neither touches a socket or a clock, so a simulator can drive them.

mod client;
mod clock;
mod engine;
mod error;
mod home;
mod invitation;
mod line;
pub mod names;
mod online;
mod payload;
mod profile;
pub mod proxy;
mod status;
pub mod text;
mod traffic;

pub use client::{Client, Event};
#[cfg(feature = "fuzzing")]
pub use engine::fuzzing::HostileFriend;
pub use engine::{
    Bookmark, Opening, Placement, ReadProgress, Report, Resumed, RingState, Start, Supply, Taken,
    WriteTicket,
};
pub use error::{ConnectionError, Error};
pub use home::{
    Attachment, Contact, Direction, Export, Home, Key, MAX_FILE_BYTES, MAX_GROUP_TEXT_BYTES,
    MAX_MEMBERS, MAX_TEXT_BYTES, MAX_UNASKED_BYTES_PER_DAY, MAX_UNASKED_FILE_BYTES, Member,
    Message, MessageId, MessageState, QueueReason, Retirement, Standing, check_sign_up_token,
};
pub use invitation::InvitationError;
pub use line::{Line, VERSIONS};
pub use online::doctor::{Check, Doctor, Examination, Finding, Outcome};
pub use online::{Dialer, Signal, keep_connected, run};
pub use profile::{Profile, ProfileError};
pub use status::{Attested, Connection, RingStatus, Session, Status};
pub use traffic::bytes_per_day;
