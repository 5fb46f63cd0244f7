//! What a running client tells its program.

use pingpong_client_core::{
    DeviceEvent, Event as CoreEvent, Message, MessageId, Standing, directory::News,
};
use pingpong_client_transport::ConnectionError;

use crate::error::Error;

/// Something that the user may want to know.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event {
    /// A session with an attested entry has begun.
    Online,
    /// A session has ended or could not begin. The client tries again.
    Offline(ConnectionError),
    /// The account has been away, and the session makes extra reads until [`Self::UpToDate`].
    CatchingUp {
        /// How many.
        reads: u32,
    },
    /// After an absence: every catch-up read is spent, and the texts that were waiting are on disk.
    /// Files, and long texts that took the file lane, may still be arriving.
    UpToDate,
    /// No messages flow any more, for this reason. Cover traffic goes on until the stop:
    /// only real traffic touches the disk, so hanging up now would show when that was.
    Halted(String),
    /// The cause of [`Self::Halted`] has gone, and messages flow again.
    Resumed,
    /// A friend has offered a file that waits for this user to accept it.
    Offered {
        /// The local name of its sender.
        friend: String,
        /// The file's message.
        message: Message,
    },
    /// A text or a whole file has arrived, and is on disk.
    Received {
        /// The local name of its sender, or of its group.
        friend: String,
        /// The message.
        message: Message,
    },
    /// A message has been edited, deleted or reacted to, or the user has written it on another device.
    Changed {
        /// The local name of the friend or the group.
        friend: String,
        /// The message as it is now.
        message: Message,
    },
    /// A file could not be written to the download folder. It stays in the home, and is tried again
    /// with the next one and at the next start.
    NotSaved {
        /// The file's message.
        id: MessageId,
        /// What went wrong.
        cause: Error,
    },
    /// An invitation has been answered or refused.
    Standing {
        /// The local name of the friend.
        friend: String,
        /// How things stand now.
        standing: Standing,
    },
    /// The user's own devices have changed.
    Device(DeviceEvent),
    /// There is news from the directory.
    Directory(News),
}

impl From<CoreEvent> for Event {
    fn from(event: CoreEvent) -> Self {
        match event {
            CoreEvent::Online => Self::Online,
            CoreEvent::CatchingUp(reads) => Self::CatchingUp { reads },
            CoreEvent::UpToDate => Self::UpToDate,
            CoreEvent::Offered(friend, message) => Self::Offered { friend, message },
            CoreEvent::Received(friend, message) => Self::Received { friend, message },
            CoreEvent::Changed(friend, message) => Self::Changed { friend, message },
            CoreEvent::Device(event) => Self::Device(event),
            CoreEvent::Standing(friend, standing) => Self::Standing { friend, standing },
        }
    }
}
