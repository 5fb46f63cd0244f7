//! Real clients, entries and backends on a simulated network and clock.
//!
//! Everything but the sockets is the code that ships: Noise, the oblivious algorithms, the ratchet
//! and SQLite. A seed decides every delay, fault and crash, so a failure can be replayed.

mod abandoned;
mod blueprint;
mod cluster;
mod device;
mod ledger;
mod network;
mod operator;
mod person;
mod pir;
mod raw;
mod schedule;
mod setting;
mod world;

pub use abandoned::{Survival, run_abandoned};
pub use blueprint::Blueprint;
pub use cluster::Shape;
pub use device::{Device, Running};
pub use ledger::Tally;
pub use network::{Faults, Party};
pub use pir::{Disk, PirWorld, Seen};
pub use raw::{Heard, Intent, Note, RawClient, Served, mailbox_of};
pub use schedule::{Outcome, run_schedule};
pub use world::World;
