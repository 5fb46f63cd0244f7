//! The memory of tables that have gone, kept for the next ones of about the same size.
//!
//! A cell is built into a table several times, and fresh pages cost about as much as a build.

use std::collections::VecDeque;

use pingpong_oblivious::{Rows, Table};

/// A spare may be larger than the table that is built in it by this part.
const WASTE: u64 = 16;
/// Sizes drift as clients come and go, so most of a longer list would never be used.
const MAX_SPARES: usize = 32;

/// Oldest first.
#[derive(Default)]
pub(crate) struct Spares(VecDeque<Rows>);

impl Spares {
    pub(crate) fn bytes(&self) -> u64 {
        self.0.iter().map(Rows::capacity_bytes).sum()
    }

    pub(crate) fn keep(&mut self, tables: Vec<Table>) {
        self.0.extend(tables.into_iter().map(Table::into_spare));
    }

    pub(crate) fn take(&mut self, bytes: u64) -> Option<Rows> {
        let fits = |spare: &Rows| (bytes..=bytes + bytes / WASTE).contains(&spare.capacity_bytes());
        self.0.remove(self.0.iter().position(fits)?)
    }

    /// Frees the oldest until the rest take no more than `room`.
    pub(crate) fn shrink_to(&mut self, room: u64) {
        while self.0.len() > MAX_SPARES || self.bytes() > room {
            self.0.pop_front();
        }
    }
}
