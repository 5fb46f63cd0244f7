//! The drop box's clients.
//!
//! A source needs no home: a [`Visit`] sends tips and reads replies, and stores nothing. A journalist
//! keeps [`desks`] and an [`inbox`] in a [`Home`](pingpong_client::Home), which a [`Collector`] fills.
//!
//! ```no_run
//! # fn main() -> Result<(), pingpong_drop_client::Error> {
//! use pingpong_drop_client::inbox;
//!
//! let mut home = pingpong_client::Home::open("ada".as_ref())?;
//! for thread in inbox::threads(&home)? {
//!     inbox::reply(&mut home, &thread.name, "Thank you. Can you say more?")?;
//! }
//! # Ok(())
//! # }
//! ```

#![forbid(unsafe_code)]

mod collection;
mod collector;
pub mod desks;
mod error;
pub mod inbox;
mod intake;
mod notices;
mod receipts;
mod records;
mod remote;
mod visit;

#[cfg(test)]
mod tests;

pub use pingpong_drop_core::{Card, Servers, VerifyingKey, Words, cells::MAX_REPLY_BYTES};

pub use self::{
    collector::{Collector, Event},
    error::Error,
    remote::{Contents, Remote, describe},
    visit::{Mail, Sending, Visit},
};

fn now() -> u64 {
    pingpong_client_transport::since_epoch().as_secs()
}

/// For one thread's requests.
pub fn runtime() -> Result<tokio::runtime::Runtime, Error> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    runtime.map_err(Error::Runtime)
}
