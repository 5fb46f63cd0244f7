//! What every server does about callers who have proved nothing yet: it bounds their connections and
//! their handshakes.

#![forbid(unsafe_code)]

mod admission;
mod connections;

pub use admission::{Admission, Permit};
pub use connections::{Connections, Probes};
