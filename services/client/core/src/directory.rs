//! The client's side of the directory: a name of one's own, searches, and requests to be friends.
//!
//! A user's command starts a [`Job`] in the [`DirectoryState`]. The [`DirectoryClient`] turns the jobs
//! and the upkeep into requests, one at a time, and takes in the answers. Every request is safe to
//! repeat, so it keeps nothing but the one that is under way. The frame scheduler sends a dummy where
//! there is none, so nothing here can change what the network sees.

mod address_book;
mod answers;
mod client;
mod codes;
mod error;
mod inbox;
mod jobs;
mod letters;
mod own_name;
mod pins;
mod schedule;
mod shown;
mod stored;
mod sweep;

use pingpong_directory_protocol::Name;
pub use pingpong_directory_protocol::{Issuer, MAX_NAME_BYTES, MAX_NOTE_BYTES};

pub use self::{
    address_book::{AddressBook, AddressBookError, Entry, MAX_ADDRESS_BOOK_BYTES},
    client::DirectoryClient,
    codes::{Application, issuer_code},
    error::{DirectoryError, Failure},
    shown::{
        Availability, DirectoryStatus, FriendRequest, Job, JobId, JobKind, JobState, KnownIssuer,
        Lookup, NameState, NewRequest, News, Outcome, OwnName, Person, RequestId, SentRequest,
        SentState, Warning,
    },
    stored::RecordStore,
};
use crate::storage::StoreError;

/// The most names in one search.
pub const MAX_SEARCH_NAMES: usize = 5000;
/// The most requests to be friends that wait here. More stay in the directory until there is room.
pub const MAX_FRIEND_REQUESTS: usize = 200;

const DAY: u32 = 86_400;

/// What an account knows of the directory, within one transaction of its store.
#[derive(Clone, Copy)]
pub struct DirectoryState<'a> {
    /// Where it is kept. After an error, the transaction must be rolled back.
    pub records: &'a dyn RecordStore,
    /// The cluster's id.
    pub cluster: &'a str,
    /// Unix time, in seconds.
    pub now: u32,
}

impl DirectoryState<'_> {
    /// A name that the user has given.
    fn name(&self, typed: &str) -> Result<Name, DirectoryError> {
        Ok(Name::new(self.cluster, typed)?)
    }

    /// A name that was valid when it was stored.
    fn stored_name(&self, folded: &str) -> Result<Name, StoreError> {
        Name::new(self.cluster, folded).or(Err(StoreError::Undecodable))
    }

    /// In either direction, or a clock that was once far ahead would hold things up for years.
    fn has_passed(&self, seconds: u32, since: u32) -> bool {
        self.now.abs_diff(since) >= seconds
    }
}
