//! The messenger's page, served by the user's own client on loopback.
//!
//! The page is in `page/`, and its build is compiled in. A tab holds one WebSocket, over which it makes
//! calls and is sent what has changed. Files travel over plain HTTP. The network belongs to the threads
//! of a [`Presence`](pingpong_client::Presence), which never wait for any of this.

#![forbid(unsafe_code)]

mod access;
mod address_book;
mod app;
mod calls;
mod desks;
mod failure;
mod files;
mod http;
mod launcher;
mod link_file;
mod listener;
mod photo;
mod preferences;
mod rehearsal;
mod server;
mod socket;
mod view;

pub use app::Desktop;
pub use link_file::running_link;
pub use preferences::Preference;
#[doc(hidden)]
pub use rehearsal::Rehearsal;
pub use server::{ServeError, Server};
