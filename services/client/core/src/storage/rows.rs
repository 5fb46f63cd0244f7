//! The rows of an account, and the ways in which each kind is looked for.

#![allow(
    missing_docs,
    reason = "a field has a comment unless its name says it all"
)]

use std::ops::Range;

use pingpong_protocol::{Lane, MailboxKey};
use zeroize::Zeroizing;

use super::{Row, table::row};
use crate::{
    keys::{AccountSecret, IdentitySecret, ReadSeed},
    records::{ContactId, DeviceState, FriendId, MessageId, OutboxId, Standing, Tag, Verification},
};

/// The filter of a table that is only ever read whole.
pub struct All;

/// There is one.
#[derive(Clone)]
pub struct AccountRow {
    pub secret: AccountSecret,
    pub mailbox_key: MailboxKey,
    /// Grows with every step that uses a slot.
    pub counter: u32,
    /// Grows when a running client must look again at the friends, the outbox or the settings.
    pub revision: i64,
    /// That of the last session whose claim the mailbox took.
    pub generation: u32,
    pub sign_up_token: Option<String>,
    pub wants_file_lane: bool,
    /// Grows when a message is edited, deleted or reacted to.
    pub amendments: i64,
    /// What that was at the last deletion, until the store's log and the downloads are rid of it.
    pub unerased: Option<i64>,
    /// `None` on a person's first device, where it follows from `secret`.
    pub identity: Option<IdentitySecret>,
    pub device_state: DeviceState,
}
row!(AccountRow, |it| () => (), |_| true => All);

/// The running client's [`Status`](crate::Status) as JSON, for other processes to show.
#[derive(Clone)]
pub struct StatusRow {
    pub record: String,
}
row!(StatusRow, |it| () => (), |_| true => All);

/// A place of the mailbox that has ever been given out.
#[derive(Clone)]
pub struct PlaceRow {
    pub index: u16,
    pub generation: u32,
    pub state: PlaceState,
}
row!(PlaceRow, |it| it.index => u16, |_| true => All);

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum PlaceState {
    Taken,
    /// It is free once the mailbox knows.
    Revoked,
    Free,
}

/// A name and its history: a friend's, a group's, or a removed friend's. Or else a hidden link.
#[derive(Clone)]
pub struct ContactRow {
    pub id: ContactId,
    pub name: String,
    pub standing: Standing,
    pub read_up_to: MessageId,
    /// Numbers the files that we send to this friend.
    pub files_sent: u32,
    pub is_muted: bool,
    pub verification: Verification,
    /// How many seconds new messages last, and how often that has been set.
    pub lifetime: Option<u32>,
    pub timer_version: u32,
    pub is_hidden: bool,
    /// What all of the user's devices call it. A group's is its tag.
    pub uid: Tag,
    /// When the name, the muting or the verification last changed.
    pub settings_ms: i64,
    /// The highest Lamport clock of its posts.
    pub clock: i64,
}
row!(ContactRow, |it| it.id => ContactId, |filter| match filter {
    Contacts::All => !it.is_hidden,
    Contacts::Named(name) => !it.is_hidden && it.name == *name,
    Contacts::WithUid(uid) => !it.is_hidden && it.uid == *uid,
} => Contacts);

pub enum Contacts {
    All,
    /// Spelled exactly so.
    Named(String),
    WithUid(Tag),
}

/// The keys of one friendship. A contact who is invited again gets a new one.
#[derive(Clone)]
pub struct FriendRow {
    pub id: FriendId,
    pub contact: ContactId,
    /// JSON: key schedules, slots and the ratchet.
    pub record: Zeroizing<String>,
}
row!(FriendRow, |it| it.id => FriendId, |filter| match *filter {
    Friends::After(id) => it.id > id,
    Friends::Of(contact) => it.contact == contact,
} => Friends);

pub enum Friends {
    After(FriendId),
    Of(ContactId),
}

/// Recognises a link that has been accepted, without keeping it.
#[derive(Clone)]
pub struct AcceptedInvitationRow {
    pub fingerprint: [u8; 32],
    /// It may have been removed.
    pub contact: Option<ContactId>,
}
row!(AcceptedInvitationRow, |it| it.fingerprint => [u8; 32], |_| true => All);

/// One ratchet message, or the bytes of one file, that its recipient has not acknowledged.
#[derive(Clone)]
pub struct OutboxRow {
    pub id: OutboxId,
    pub recipient: ContactId,
    /// It may have been deleted.
    pub message: Option<MessageId>,
    /// It waits in the cluster.
    pub is_stored: bool,
    /// Above zero it is deferred: it waits for lower ranks, and for spare writes.
    pub rank: u8,
    /// Of a part of a file from schema 1.
    pub file_bytes: u32,
    pub kind: u8,
    /// `None` once it has passed the ratchet.
    pub body: Option<Vec<u8>>,
    pub written: Option<u32>,
    /// The person whom the message's state waits for, until one of their devices has all of it.
    pub person: Option<ContactId>,
    /// Its recipient is to pass it on to others.
    pub is_relayed: bool,
}
row!(OutboxRow, |it| it.id => OutboxId, |filter| match *filter {
    Outbox::After(id) => it.id > id,
    Outbox::To(recipient) => it.recipient == recipient,
    Outbox::Immediate(recipient) => it.recipient == recipient && it.rank == 0,
    Outbox::ImmediateOfKind(recipient, kind) => {
        it.recipient == recipient && it.rank == 0 && it.kind == kind
    }
    Outbox::Deferred(recipient, rank, ref ids) => {
        it.recipient == recipient && it.rank == rank && it.body.is_some() && ids.contains(&it.id)
    }
    Outbox::For(message) => it.message == Some(message),
    Outbox::AwaitedFor(message) => it.message == Some(message) && it.person.is_some(),
    Outbox::UnstoredFor(message) => {
        it.message == Some(message) && it.person.is_some() && !it.is_stored
    }
    Outbox::ForLink(message, recipient) => it.message == Some(message) && it.recipient == recipient,
    Outbox::Starting(kind, ref start) => {
        it.kind == kind && it.body.as_ref().is_some_and(|body| body.starts_with(start))
    }
} => Outbox);

pub enum Outbox {
    After(OutboxId),
    To(ContactId),
    /// Of rank zero.
    Immediate(ContactId),
    ImmediateOfKind(ContactId, u8),
    /// Of this rank above zero, and not past the ratchet.
    Deferred(ContactId, u8, Range<OutboxId>),
    For(MessageId),
    /// Those of a message that its state waits for.
    AwaitedFor(MessageId),
    /// Those of them that do not wait in the cluster.
    UnstoredFor(MessageId),
    ForLink(MessageId, ContactId),
    /// Of this kind, with a body that starts so.
    Starting(u8, Vec<u8>),
}

/// A cell's worth of an encrypted message that the friend has not acknowledged.
#[derive(Clone)]
pub struct OutgoingFragmentRow {
    pub friend: FriendId,
    pub sequence: u32,
    pub bytes: Vec<u8>,
    pub last: bool,
    pub outbox_id: Option<OutboxId>,
}
row!(OutgoingFragmentRow, |it| (it.friend, it.sequence) => (FriendId, u32), |filter| {
    filter.has(it.friend, it.sequence)
} => Fragments);

/// A cell's worth of a message that is not whole yet.
#[derive(Clone)]
pub struct IncomingFragmentRow {
    pub friend: FriendId,
    pub sequence: u32,
    pub bytes: Vec<u8>,
    pub last: bool,
}
row!(IncomingFragmentRow, |it| (it.friend, it.sequence) => (FriendId, u32), |filter| {
    filter.has(it.friend, it.sequence)
} => Fragments);

/// One friend's, below a sequence number.
pub struct Fragments(pub FriendId, pub i64);

impl Fragments {
    pub(crate) fn of(friend: FriendId) -> Self {
        Self(friend, i64::MAX)
    }

    fn has(&self, friend: FriendId, sequence: u32) -> bool {
        self.0 == friend && i64::from(sequence) < self.1
    }
}

/// A chunk that came before its offer, or before the bytes that precede it. Found by the friend.
#[derive(Clone)]
pub struct IncomingChunkRow {
    pub friend: FriendId,
    pub position: i64,
    pub sealed: Vec<u8>,
}
row!(IncomingChunkRow, |it| (it.friend, it.position) => (FriendId, i64), |friend| it.friend == *friend => FriendId);

/// The bytes of files that were taken from a friend without asking in one hour since 1970.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnaskedRow {
    pub contact: ContactId,
    pub hour: i64,
    pub bytes: u32,
}
row!(UnaskedRow, |it| (it.contact, it.hour) => (ContactId, i64), |contact| it.contact == *contact => ContactId);

/// The random number of a recent run of a client. A mailbox that names another has seen another copy.
#[derive(Clone)]
pub struct RunRow {
    pub id: i64,
    pub run: u32,
}
row!(RunRow, |it| it.id => i64, |_| true => All);

/// The seed of the last run's dummy reads in a lane, and how far its reads are known to have come.
#[derive(Clone)]
pub struct ReadLogRow {
    pub lane: u8,
    pub seed: ReadSeed,
    pub bookmark: i64,
}
row!(ReadLogRow, |it| it.lane => u8, |_| true => All);

/// A recent read that does not follow from that seed. The last three are `None` unless its result is awaited.
#[derive(Clone)]
pub struct ReadRow {
    pub lane: u8,
    pub number: i64,
    pub key: [u8; 16],
    pub owner: Option<[u8; 16]>,
    pub friend: Option<FriendId>,
    pub is_hello: Option<bool>,
    pub slot: Option<u32>,
}
row!(ReadRow, |it| (it.lane, it.number) => (u8, i64), |Reads(lane, numbers)| {
    it.lane == *lane && numbers.contains(&it.number)
} => Reads);

/// Those of one lane with numbers in a range.
pub struct Reads(pub u8, pub Range<i64>);

impl Reads {
    pub(crate) fn of(lane: Lane) -> Self {
        Self(lane as u8, 0..i64::MAX)
    }
}
