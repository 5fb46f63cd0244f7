//! SealPIR (Angel, Chen, Laine and Setty, IEEE S&P 2018): fetch one block of many, and hide which.
//!
//! All that touches a secret is the `fhe` crate's: a [`SecretKey`] only calls it to make keys, to
//! encrypt and to decrypt. Privacy rests on that alone. The server's [`answer`] is arithmetic on
//! public ciphertexts, where a mistake can only give a wrong block. It is written here, on 32-bit
//! limbs that AVX2 can multiply, because it is nearly all that a server does.
//!
//! Every message has a fixed length, and any bytes of that length are valid.

#![forbid(unsafe_code)]

mod client;
mod expansion;
mod limb;
mod narrow;
mod parameters;
mod server;
mod shape;
mod wire;

pub use client::SecretKey;
pub use expansion::ExpansionKeys;
pub use parameters::{ANSWER_BYTES, BLOCK_BYTES, KEYS_BYTES, MAX_BLOCKS, SCHEME};
pub use server::{Block, answer};
pub use shape::query_bytes;
