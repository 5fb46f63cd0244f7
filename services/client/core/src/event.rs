//! What a client tells its driver.

use crate::records::{DeviceEvent, Message, Standing};

/// Something that the user may want to know. It has been saved.
#[derive(Debug)]
pub enum Event {
    /// A session has begun.
    Online,
    /// The account has been away, and the session makes so many extra reads.
    CatchingUp(u32),
    /// Those are spent, and the texts that were waiting have arrived.
    UpToDate,
    /// A file from this friend waits to be accepted.
    Offered(String, Message),
    /// A text or a whole file has arrived from this friend or group.
    Received(String, Message),
    /// A message of this conversation has been edited, deleted or reacted to, or the user has
    /// written it on another device.
    Changed(String, Message),
    /// This friend's invitation has been answered or refused.
    Standing(String, Standing),
    /// The user's own devices have changed.
    Device(DeviceEvent),
}
