//! The rows of a group. Its roster is its amendments, and the members are worked out from those.

#![allow(
    missing_docs,
    reason = "a field has a comment unless its name says it all"
)]

use super::{Row, table::row};
use crate::records::{ContactId, Tag};

#[derive(Clone)]
pub struct GroupRow {
    pub contact: ContactId,
    pub tag: Tag,
    /// The friend who added us, for as long as they are one.
    pub welcomed_by: Option<ContactId>,
    /// Our own. The owner's is zero.
    pub number: u32,
    /// What the members of a group of ours from an earlier schema know it as.
    pub shared_name: Option<String>,
    /// `None` for a group from an earlier schema, until its owner has signed a roster.
    pub owner_key: Option<[u8; 32]>,
    /// No post with an earlier clock was sent to this device.
    pub since: i64,
}
row!(GroupRow, |it| it.contact => ContactId, |filter| match *filter {
    Groups::All => true,
    Groups::Tagged(tag) => it.tag == tag,
    Groups::WelcomedBy(friend) => it.welcomed_by == Some(friend),
} => Groups);

pub enum Groups {
    All,
    Tagged(Tag),
    WelcomedBy(ContactId),
}

/// Anybody who has ever been in a group. Found by the group.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct MemberRow {
    pub group: ContactId,
    pub number: u32,
    /// How many were added before.
    pub rank: u32,
    /// Empty for an owner who has chosen none.
    pub nickname: String,
    pub key: Option<[u8; 32]>,
    pub adder: u32,
    pub is_admin: bool,
    pub is_gone: bool,
    /// Of one who left, the tags of the posts that were still on their way.
    pub last_posts: Option<Vec<u8>>,
    pub friend: Option<ContactId>,
    /// We would be friends with them.
    pub is_offered: bool,
    /// They would, and take an invitation under this key.
    pub offer: Option<[u8; 32]>,
}
row!(MemberRow, |it| (it.group, it.number) => (ContactId, u32), |group| it.group == *group => ContactId);

/// A signed change to a roster. Found by the group.
#[derive(Clone)]
pub struct AmendmentRow {
    pub group: ContactId,
    pub hash: [u8; 32],
    pub record: Vec<u8>,
}
row!(AmendmentRow, |it| (it.group, it.hash) => (ContactId, [u8; 32]), |group| it.group == *group => ContactId);
