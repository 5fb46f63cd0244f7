//! The rows of a history: messages, and what belongs to them.

#![allow(
    missing_docs,
    reason = "a field has a comment unless its name says it all"
)]

use std::ops::Range;

use super::{Row, table::row};
use crate::{
    content::Content,
    keys::FileKey,
    records::{ContactId, MessageId, MessageState, OutboxId, Tag},
};

/// One entry of a contact's history.
#[derive(Clone)]
pub struct MessageRow {
    pub id: MessageId,
    pub contact: ContactId,
    pub is_incoming: bool,
    pub state: MessageState,
    /// `None` for a [`Notice`](crate::Notice), whose body is JSON.
    pub kind: Option<u8>,
    /// In a group: a friend's name, or with `relayed_by` a nickname.
    pub author: Option<String>,
    pub relayed_by: Option<String>,
    pub time_ms: i64,
    /// When a friend says that they wrote it, in Unix seconds.
    pub written: Option<u32>,
    pub body: Vec<u8>,
    /// What posts about it call it. No two in a conversation have the same.
    pub tag: Option<Tag>,
    /// In a group, its author's number.
    pub member: Option<u32>,
    pub reply_to: Option<MessageId>,
    /// That message's tag, since it may come later.
    pub reply_tag: Option<Tag>,
    /// The position of its latest edit.
    pub edited: Option<i64>,
    /// See [`Message::position`](crate::Message::position).
    pub position: i64,
    /// A text of ours as it was posted, until it is delivered. A friend's new device may need it.
    pub unsent: Option<Vec<u8>>,
    /// JSON.
    pub reactions: Option<String>,
    /// In seconds.
    pub lifetime: Option<u32>,
    /// Set once nothing of it waits any more.
    pub expires_ms: Option<i64>,
}
row!(MessageRow, |it| it.id => MessageId, |filter| match *filter {
    Messages::After(id) => it.id > id,
    Messages::Of(contact, ref ids) => it.contact == contact && ids.contains(&it.id),
    Messages::Placed(contact, ref places) => {
        it.contact == contact && places.contains(&(it.position, it.id))
    }
    Messages::Unread(contact, after) => {
        let has_come = matches!(it.state, MessageState::Receiving | MessageState::Received);
        let is_said = it.kind.is_some_and(|kind| kind != Content::DELETED);
        it.contact == contact && it.id > after && it.is_incoming && has_come && is_said
    }
    Messages::Tagged(contact, tag) => it.contact == contact && it.tag == Some(tag),
    Messages::Expired(now_ms) => it.expires_ms.is_some_and(|at| at <= now_ms),
    Messages::Disappearing => it.lifetime.is_some(),
    Messages::Undelivered => it.state.is_undelivered(),
    Messages::Receiving => it.state == MessageState::Receiving,
} => Messages, ranked by |it, filter| match filter {
    Messages::Placed(..) => it.position,
    _ => 0,
});

pub enum Messages {
    After(MessageId),
    Of(ContactId, Range<MessageId>),
    /// By position and id, and in that order.
    Placed(ContactId, Range<(i64, MessageId)>),
    /// What a contact has sent since this message.
    Unread(ContactId, MessageId),
    Tagged(ContactId, Tag),
    /// By this Unix time, in milliseconds.
    Expired(i64),
    Disappearing,
    Undelivered,
    Receiving,
}

/// What a message has besides, if it is a file.
#[derive(Clone)]
pub struct FileRow {
    pub message: MessageId,
    pub tag: Tag,
    pub size: u32,
    pub transferred: u32,
    /// Where it was saved.
    pub path: Option<Vec<u8>>,
    /// Of one that we receive: the link that it comes by, and its number there. That is `None` for a
    /// file of schema 1, whose parts are messages of their own.
    pub link: Option<ContactId>,
    pub number: Option<u32>,
    /// While its chunks are on their way.
    pub key: Option<FileKey>,
    /// What its author says that its bytes hash to, if they may come through somebody else.
    pub digest: Option<[u8; 32]>,
    /// Its post, encoded, which we are to pass on once we have the bytes.
    pub relay: Option<Vec<u8>>,
    /// Whether its bytes stay in the store when no upload needs them.
    pub keeps_bytes: bool,
}
row!(FileRow, |it| it.message => MessageId, |filter| match *filter {
    Files::All => true,
    Files::Tagged(tag) => it.tag == tag,
    Files::ComingBy(link) => it.link == Some(link) && it.transferred < it.size,
    Files::Unfinished => it.transferred < it.size,
    Files::Unsaved => it.path.is_none() && it.transferred == it.size,
} => Files);

pub enum Files {
    All,
    Tagged(Tag),
    ComingBy(ContactId),
    Unfinished,
    /// Whole, and with no path.
    Unsaved,
}

/// A file on its way to one device.
#[derive(Clone)]
pub struct UploadRow {
    pub message: MessageId,
    pub link: ContactId,
    /// As in an [`OutboxRow`](super::OutboxRow).
    pub person: Option<ContactId>,
    pub transferred: u32,
    /// These three are `None` until the device has accepted it. The entry has no body, and stands for the bytes.
    pub number: Option<u32>,
    pub key: Option<FileKey>,
    pub outbox_id: Option<OutboxId>,
}
row!(UploadRow, |it| (it.message, it.link) => (MessageId, ContactId), |filter| match *filter {
    Uploads::Of(message) => it.message == message,
    Uploads::To(link) => it.link == link,
    Uploads::SentAs(id) => it.outbox_id == Some(id),
} => Uploads);

pub enum Uploads {
    Of(MessageId),
    To(ContactId),
    SentAs(OutboxId),
}

/// A post that has come, or that a later one says is missing. It outlasts the post's message.
#[derive(Clone)]
pub struct SeenRow {
    pub contact: ContactId,
    pub tag: Tag,
    pub state: SeenState,
    /// These three are as in the post, or zero if it was never here itself.
    pub hash: [u8; 16],
    pub clock: i64,
    pub additions: u32,
}
row!(SeenRow, |it| (it.contact, it.tag) => (ContactId, Tag), |filter| match *filter {
    Seen::Of(contact) => it.contact == contact,
    Seen::In(contact, state, ref clocks) => {
        it.contact == contact && it.state == state && clocks.contains(&it.clock)
    }
} => Seen);

pub enum Seen {
    Of(ContactId),
    /// Not [`SeenState::Settled`], with a clock in a range.
    In(ContactId, SeenState, Range<i64>),
}

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum SeenState {
    Missing,
    /// It has come to a group, and no post names it as a parent yet.
    Head,
    Settled,
}

/// Bytes of a file that we send, or of one that is not in the download folder.
#[derive(Clone)]
pub struct FilePartRow {
    pub message: MessageId,
    pub position: u32,
    pub bytes: Vec<u8>,
}
row!(FilePartRow, |it| (it.message, it.position) => (MessageId, u32), |FileParts(message, positions)| {
    it.message == *message && positions.contains(&it.position)
} => FileParts);

/// Those of one file that start in a range.
pub struct FileParts(pub MessageId, pub Range<u32>);

/// A text or a file's name, in [the form that is searched](crate::text::searchable).
#[derive(Clone)]
pub struct SearchRow {
    pub message: MessageId,
    pub contact: ContactId,
    pub text: String,
}
row!(SearchRow, |it| it.message => MessageId, |filter| match *filter {
    Search::Of(contact) => it.contact == contact,
    Search::Containing(ref word, below) => it.message < below && it.text.contains(word),
} => Search);

pub enum Search {
    Of(ContactId),
    /// Those before a message.
    Containing(String, MessageId),
}

/// A file that the client has written into the download folder. It outlasts its message.
#[derive(Clone)]
pub struct DownloadRow {
    pub message: MessageId,
    /// An encrypted home can write one file out many times.
    pub copy: u32,
    pub path: Vec<u8>,
    pub size: u32,
    /// BLAKE3. `None` for a file that an earlier schema saved, in whatever folder.
    pub digest: Option<[u8; 32]>,
    /// Its message has been deleted.
    pub is_due: bool,
}
row!(DownloadRow, |it| (it.message, it.copy) => (MessageId, u32), |filter| match *filter {
    Downloads::Of(message) => it.message == message,
    Downloads::At(ref path) => it.path == *path,
    Downloads::Due => it.is_due,
} => Downloads);

pub enum Downloads {
    Of(MessageId),
    At(Vec<u8>),
    Due,
}

impl Messages {
    /// A whole conversation, as it is shown.
    pub(crate) fn in_order(contact: ContactId) -> Self {
        Self::Placed(contact, (i64::MIN, 0)..(i64::MAX, 0))
    }
}
