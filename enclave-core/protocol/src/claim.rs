//! An account has one session at a time. Each session starts by claiming the account.

/// A session's bid for its account.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Claim {
    /// One above the last that this home knows of. The first claim of a generation wins.
    pub generation: u32,
    /// Drawn for each run of a client, so that two copies of a home differ.
    pub run: u32,
}

impl Claim {
    /// The claim as it travels. Bit 32 is left clear, for the mailbox to mark it as confirmed.
    pub fn to_u64(self) -> u64 {
        u64::from(self.generation) << 33 | u64::from(self.run)
    }

    /// Reads what [`Self::to_u64`] wrote.
    pub fn from_u64(word: u64) -> Self {
        Self {
            generation: (word >> 33) as u32,
            run: word as u32,
        }
    }
}
