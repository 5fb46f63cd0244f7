//! The store against plain models.

mod copies;
mod harness;
mod memory;
mod rings;
