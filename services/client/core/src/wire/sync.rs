//! What a person's own devices tell each other. A conversation goes by its `uid`.

use serde::{Deserialize, Serialize};

use super::{Devices, PublicKey, Speaker, Timer, Written, encode};
use crate::{
    content::Content,
    records::{MessageState, Tag, Verification},
};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum SyncMessage {
    /// From a new device, to the one whose link it took.
    Join(PublicKey),
    /// The answer: the secret of the person's identity, and the answering device.
    Enrol([u8; 32], PublicKey, Person),
    /// The person's own devices have changed.
    Own(Person),
    /// The reader is no longer one of them, or its link has expired.
    ShutOut,
    Contact(ContactRecord),
    /// Said by the user, or by somebody who did not know the reader yet.
    Post(Tag, Speaker, Written),
    History(Tag, Vec<OldMessage>),
    /// Of one of the user's messages.
    State(Tag, Tag, MessageState),
    /// The user has read as far as this message.
    Read(Tag, Tag),
    /// The user has deleted a message for themselves, or with `None` the whole conversation.
    Forget(Tag, Option<Tag>),
}

/// What is known of a friend, or of the user.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Person {
    /// When they last restored a backup, in Unix milliseconds. A later list replaces an earlier one.
    pub(crate) epoch: u64,
    pub(crate) devices: Devices,
    /// Only of the user.
    pub(crate) backups: Option<BackupKey>,
}

/// The public side of the user's recovery key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct BackupKey {
    /// Its secret follows from this and the backups' passphrase.
    pub(crate) salt: [u8; 16],
    /// Friends' standing places are sealed to this.
    pub(crate) sealing: PublicKey,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ContactRecord {
    pub(crate) uid: Tag,
    /// When the next three last changed. The later change wins.
    pub(crate) settings_ms: i64,
    pub(crate) name: String,
    pub(crate) is_muted: bool,
    pub(crate) verification: Verification,
    pub(crate) timer: Timer,
    /// `None` for a group.
    pub(crate) friendship: Option<Friendship>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Friendship {
    /// Tells it from an earlier one under the same name.
    pub(crate) safety_number: String,
    pub(crate) has_ended: bool,
    pub(crate) identity: Option<PublicKey>,
    pub(crate) person: Person,
}

/// A text from before the reader was linked.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct OldMessage {
    pub(crate) tag: Option<Tag>,
    pub(crate) position: i64,
    pub(crate) speaker: Speaker,
    pub(crate) state: MessageState,
    pub(crate) is_read: bool,
    pub(crate) time_ms: i64,
    pub(crate) written: Option<u32>,
    pub(crate) text: Vec<u8>,
    pub(crate) reply_tag: Option<Tag>,
    pub(crate) edited: Option<i64>,
    pub(crate) reactions: Option<String>,
}

impl SyncMessage {
    pub(crate) fn to_content(&self) -> Content {
        Content::new(Content::SYNC, encode(self))
    }
}
