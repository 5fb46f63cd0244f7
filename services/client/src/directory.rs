//! Finding people by name. The calls are on [`Home`](crate::Home), from
//! [`claim_name`](crate::Home::claim_name) on, and these are their types.

pub use pingpong_client_core::directory::{
    AddressBook, AddressBookError, Application, Availability, DirectoryError, DirectoryStatus,
    Entry, Failure, FriendRequest, Issuer, Job, JobId, JobKind, JobState, KnownIssuer, Lookup,
    MAX_ADDRESS_BOOK_BYTES, MAX_FRIEND_REQUESTS, MAX_NAME_BYTES, MAX_NOTE_BYTES, MAX_SEARCH_NAMES,
    NameState, NewRequest, News, Outcome, OwnName, Person, RequestId, SentRequest, SentState,
    Warning, issuer_code,
};
