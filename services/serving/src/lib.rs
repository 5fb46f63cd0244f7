//! What the servers share: a process's start and end, its probes and its database, and the bounds on
//! callers who have proved nothing yet.

#![forbid(unsafe_code)]

mod admission;
mod connections;
#[cfg(feature = "database")]
mod database;
mod monitoring;
mod process;

pub use admission::{Admission, Permit};
pub use connections::Connections;
#[cfg(feature = "database")]
pub use database::open_database;
pub use monitoring::{Monitored, serve_monitoring};
pub use process::{Stop, run, run_on};
