//! The client's rules for the directory, against the real one in memory.

mod address_books;
mod formats;
mod losses;
mod names;
mod requests;
mod two_worlds;
mod vouchers;
mod world;
