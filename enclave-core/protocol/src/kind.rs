//! The first byte of a frame, which is public. Each direction has its own numbers.

/// From a client: [`crate::Open`].
pub const OPEN: u8 = 1;
/// From a client: [`crate::Request`].
pub const REQUEST: u8 = 2;

/// From an entry: [`crate::FromEntry::Welcome`].
pub const WELCOME: u8 = 1;
/// From an entry: [`crate::FromEntry::Reply`].
pub const REPLY: u8 = 2;
/// From an entry: [`crate::FromEntry::Failed`].
pub const FAILED: u8 = 3;
/// From an entry: [`crate::FromEntry::Refusal`].
pub const REFUSAL: u8 = 4;
/// From an entry: a welcome to a session whose frames also carry the [`crate::directory`]'s.
pub const WELCOME_WITH_DIRECTORY: u8 = 5;
