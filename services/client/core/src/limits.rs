//! The limits that friends hold each other to.

use std::time::Duration;

/// The longest text, in bytes of UTF-8.
pub const MAX_TEXT_BYTES: usize = 256 * 1024;
/// The longest text in a group, in bytes of UTF-8. The owner writes it once for every member.
pub const MAX_GROUP_TEXT_BYTES: usize = 4096;
/// The most people in a group, with its owner.
pub const MAX_MEMBERS: usize = 32;
/// The largest file.
pub const MAX_FILE_BYTES: usize = 256 << 20;
/// The longest that messages can be set to last before they disappear.
pub const MAX_LIFETIME: Duration = Duration::from_secs(366 * 24 * 3600);
/// The most files that may be on their way to one friend.
pub(crate) const MAX_OPEN_FILES: usize = 4096;
