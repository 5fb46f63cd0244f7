//! The limits that friends hold each other to.

use std::time::Duration;

/// The longest text, in bytes of UTF-8.
pub const MAX_TEXT_BYTES: usize = 256 * 1024;
/// The most people in a group, with its owner.
pub const MAX_MEMBERS: usize = 64;
/// The most devices that one person can have.
pub const MAX_DEVICES: usize = 4;
/// The largest file.
pub const MAX_FILE_BYTES: usize = 256 << 20;
/// The longest name of a file that is sent.
pub(crate) const MAX_FILE_NAME_BYTES: usize = 4096;
/// The longest that messages can be set to last before they disappear.
pub const MAX_LIFETIME: Duration = Duration::from_secs(366 * 24 * 3600);
/// The most files that may be on their way to one friend.
pub(crate) const MAX_OPEN_FILES: usize = 4096;
