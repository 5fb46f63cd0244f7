//! The rows of people and their devices.

#![allow(
    missing_docs,
    reason = "a field has a comment unless its name says it all"
)]

use super::{Row, table::row};
use crate::records::{ContactId, Tag};

/// Stands for the user where a friend's contact would. It has no [`ContactRow`](super::ContactRow).
pub(crate) const OURSELVES: ContactId = 0;

/// A friend, or the user.
#[derive(Clone)]
pub struct PersonRow {
    pub contact: ContactId,
    /// `None` until their first card has come.
    pub identity: Option<[u8; 32]>,
    /// That of the friendship's first link. All later ones follow from what was said there.
    pub safety_number: Option<String>,
    /// Their devices, encoded.
    pub record: Vec<u8>,
}
row!(PersonRow, |it| it.contact => ContactId, |identity| it.identity == Some(*identity) => [u8; 32]);

/// The conversation between this device and one other.
///
/// Keys and outbox entries belong to a contact. A friendship's first link is the friend's own
/// contact, and every other has a hidden one.
#[derive(Clone)]
pub struct LinkRow {
    pub contact: ContactId,
    pub person: ContactId,
    pub role: LinkRole,
    /// `None` until the other end has said which it is.
    pub device: Option<[u8; 32]>,
    /// What the user calls a device that has yet to take its link.
    pub name: Option<String>,
    pub created_ms: i64,
    /// It has been sent our greeting.
    pub is_greeted: bool,
    /// The short keys of those of our devices that the other end sends to.
    pub knows: Vec<u8>,
    /// The other end has pinned our recovery key.
    pub has_pinned: bool,
    /// Where a restored backup calls the other end, or for a listener where it listens.
    pub standing_place: Option<Vec<u8>>,
    /// That is sealed to our recovery key.
    pub is_sealed: bool,
}
row!(LinkRow, |it| it.contact => ContactId, |filter| match *filter {
    Links::All => true,
    Links::Of(person) => it.person == person,
    Links::Listeners => it.role == LinkRole::Listener,
} => Links);

pub enum Links {
    All,
    Of(ContactId),
    Listeners,
}

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum LinkRole {
    Device,
    /// A standing place of ours, at which a friend's restored backup can call.
    Listener,
    /// A removed device of ours. It is told so, and nothing more.
    Retired,
}

/// Something that has overtaken what it depends on, since it came by another way.
#[derive(Clone)]
pub struct HeldRow {
    pub id: i64,
    /// The link that it came by.
    pub link: ContactId,
    /// The message that it waits for. With `None` it waits for news of people or groups.
    pub target: Option<Tag>,
    pub time_ms: i64,
    pub record: Vec<u8>,
}
row!(HeldRow, |it| it.id => i64, |filter| match *filter {
    Held::All => true,
    Held::From(link) => it.link == link,
    Held::For(target) => it.target == target,
    Held::Before(time_ms) => it.time_ms < time_ms,
} => Held);

pub enum Held {
    All,
    From(ContactId),
    For(Option<Tag>),
    Before(i64),
}
