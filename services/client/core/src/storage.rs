//! What the core needs of a store: to find rows, and to save changes to them.
//!
//! An account can be far larger than memory, and several processes may have it open. So the core
//! does not hold it, but reads the rows that it needs. It never writes: it collects [`Changes`], and
//! sees its own while it does.

mod groups;
mod history;
mod memory;
mod people;
mod rows;
mod table;

use std::error::Error;

pub use self::{
    groups::*,
    history::*,
    memory::MemoryStore,
    people::*,
    rows::*,
    table::{Page, Row, Table, TableChanges},
};

/// A store has failed. It has saved nothing.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// The same call may work once there is room.
    #[error("the disk is full, or refuses writes")]
    Full(#[source] Box<dyn Error + Send + Sync>),
    /// A row does not hold what its table should.
    #[error("a record is damaged")]
    Damaged(#[from] serde_json::Error),
    /// As [`Self::Damaged`], for a record in another encoding.
    #[error("a record is damaged")]
    Undecodable,
    /// A row that another one names is not there.
    #[error("a record is missing")]
    Missing,
    /// Anything else.
    #[error(transparent)]
    Other(Box<dyn Error + Send + Sync>),
}

/// The highest id that each table has ever had. No id is given out twice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is named after its table")]
pub struct LastIds {
    pub contact: i64,
    pub friend: i64,
    pub message: i64,
    pub outbox: i64,
}

/// A row, with where its table is among all of them.
pub trait Stored: Row {
    #[doc(hidden)]
    fn table(store: &dyn Store) -> &dyn Table<Self>;
    #[doc(hidden)]
    fn changes(all: &Changes) -> &TableChanges<Self>;
    #[doc(hidden)]
    fn changes_mut(all: &mut Changes) -> &mut TableChanges<Self>;
}

/// Something that is done to every table in turn.
pub trait TableVisitor<R: Row> {
    /// Does it to one.
    fn visit(&mut self, changes: &TableChanges<R>) -> Result<(), StoreError>;
}

macro_rules! tables {
    ($($field:ident: $row:ty,)*) => {
        /// An account's rows. Whoever drives the core keeps other writers out from a transaction's
        /// first read until its changes are saved.
        pub trait Store: $(Table<$row> +)* {
            /// See [`LastIds`].
            fn last_ids(&self) -> Result<LastIds, StoreError>;

            /// Applies all deletions, and then all writes.
            fn save(&self, changes: &Changes) -> Result<(), StoreError>;
        }

        /// What a command or a step has changed. It is saved wholly or not at all.
        #[derive(Default)]
        #[must_use = "changes have no effect until they are saved"]
        #[allow(missing_docs, reason = "each is named after its table")]
        pub struct Changes {
            $(pub $field: TableChanges<$row>,)*
        }

        impl Changes {
            /// Visits every table. One whose rows name those of another comes before it.
            pub fn visit<V: $(TableVisitor<$row> +)*>(&self, visitor: &mut V) -> Result<(), StoreError> {
                $(visitor.visit(&self.$field)?;)*
                Ok(())
            }
        }

        $(impl Stored for $row {
            fn table(store: &dyn Store) -> &dyn Table<Self> {
                store
            }

            fn changes(all: &Changes) -> &TableChanges<Self> {
                &all.$field
            }

            fn changes_mut(all: &mut Changes) -> &mut TableChanges<Self> {
                &mut all.$field
            }
        })*
    };
}

tables! {
    seen: SeenRow,
    held: HeldRow,
    links: LinkRow,
    people: PersonRow,
    amendments: AmendmentRow,
    uploads: UploadRow,
    search_index: SearchRow,
    downloads: DownloadRow,
    file_parts: FilePartRow,
    files: FileRow,
    outbox: OutboxRow,
    messages: MessageRow,
    members: MemberRow,
    groups: GroupRow,
    outgoing_fragments: OutgoingFragmentRow,
    incoming_fragments: IncomingFragmentRow,
    incoming_chunks: IncomingChunkRow,
    friends: FriendRow,
    accepted_invitations: AcceptedInvitationRow,
    unasked_files: UnaskedRow,
    contacts: ContactRow,
    places: PlaceRow,
    reads: ReadRow,
    read_logs: ReadLogRow,
    runs: RunRow,
    status: StatusRow,
    account: AccountRow,
}
