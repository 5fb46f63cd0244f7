//! PONG: a message store in which no read can be linked to a write.
//!
//! The state is a **ring** of cells for each account. A write names its position in the open, and
//! whether it replaces the cell there is secret. Reads are served by oblivious hash tables, which are
//! derived from the rings: each batch of written positions becomes a small table (the paper's OBin),
//! and merges, which may run on other threads, build larger ones (OMTs). A read probes every table.
//! Which tables exist, and when they merge and go, follows from the positions alone.
//!
//! ```
//! use pingpong_oblivious::{Reveal, Word};
//! use pingpong_pong::Store;
//! use pingpong_protocol::{MailboxId, Parameters};
//!
//! let sizes = Parameters::new("example").lanes().text;
//! let mut store = Store::new(sizes, &mut rand::rng());
//! let alice = MailboxId::of_account(&[1; 32]);
//! store.add_ring(alice);
//!
//! let mut write = vec![Word::new(42); sizes.write_words()];
//! let key = [Word::new(7), Word::new(9)];
//! write[..2].copy_from_slice(&key);
//! store.write(alice, 0, Word::new(1), &write);
//! while let Some(merge) = store.start_merge() {
//!     store.finish_merge(merge.run());
//! }
//! assert_eq!(store.read(&key).row(0)[0].reveal(Reveal::Test), 42);
//! ```

mod index;
mod memory;
mod merge;
mod ring;
mod schedule;
mod segment_id;
mod spares;
mod store;

pub use memory::reserved_bytes;
pub use merge::{Merge, Merged};
pub use store::{Stats, Store};
