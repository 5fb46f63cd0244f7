//! A target for every parser that we wrote. `fuzz.sh` runs them under libFuzzer, and `cargo test`
//! on seeded mutations.

mod file_messages;
mod hostile_friend;
mod targets;

pub use file_messages::{chunk, offer};
pub use hostile_friend::HostileFriend;
pub use targets::{CONTROL, TARGETS};

/// What a target may hold at once, whatever lengths its input claims: this much, and this many
/// bytes for each byte of input.
const MEMORY: (u64, u64) = (2 << 20, 256);

/// A parser, with what must hold for everything that it accepts.
pub struct Target {
    /// As `fuzz.sh` takes it.
    pub name: &'static str,
    /// Inputs that the parser accepts.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Returns whether the input was accepted, and panics if a property fails.
    pub parse: fn(&[u8]) -> bool,
}

impl Target {
    /// Returns whether `input` was accepted.
    ///
    /// # Panics
    /// If a property fails, or the parser takes memory out of proportion to its input.
    pub fn run(&self, input: &[u8]) -> bool {
        let mut accepted = false;
        let peak = allocation_counter::measure(|| accepted = (self.parse)(input)).bytes_max;
        let limit = MEMORY.0 + MEMORY.1 * input.len() as u64;
        assert!(peak <= limit, "{} bytes of input took {peak}", input.len());
        accepted
    }
}
