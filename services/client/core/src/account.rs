//! An account's rules: what each command, and each message from a friend, does to its rows.

mod acceptance;
mod arrivals;
mod backups;
mod cards;
mod contacts;
mod devices;
mod erasing;
mod estimate;
mod files;
mod friends;
mod groups;
mod history;
mod holding;
mod introductions;
mod journal;
mod letters;
mod links;
mod order;
mod outbox;
mod people;
mod places;
mod posting;
mod posts;
mod reactions;
mod runs;
mod search;
mod settings;
mod standing_places;
mod sync;
mod timers;
mod uploads;

use std::ops::Deref;

use pingpong_protocol::Parameters;
use rand::{SeedableRng, rngs::StdRng};

pub(crate) use self::outbox::DEFERRED_RANKS;
pub use self::{
    acceptance::{MAX_UNASKED_BYTES_PER_DAY, MAX_UNASKED_FILE_BYTES},
    backups::Reach,
    erasing::{Download, Erasure},
    uploads::NewFile,
};
use crate::{
    event::Event,
    records::MessageId,
    storage::{AccountRow, Changes, LastIds, Page, Store, StoreError, Stored},
};

/// Reads an account.
pub struct View<'a> {
    store: &'a dyn Store,
    /// A transaction's, which it sees as if they were saved.
    changes: Changes,
}

/// All that a transaction takes from the world, besides the store.
pub struct Inputs {
    /// Those that the account's profile pins.
    pub cluster: Parameters,
    /// Unix time, in milliseconds.
    pub now_ms: u64,
    /// How many bytes of the disk friends' files may still take.
    pub room_for_files: u64,
    /// Fresh and secret. Keys and tags are drawn from it.
    pub seed: [u8; 32],
}

/// Changes an account, in memory. After an error it must be dropped, and then nothing has changed.
pub struct Transaction<'a> {
    view: View<'a>,
    cluster: Parameters,
    now_ms: u64,
    room_for_files: u64,
    rng: StdRng,
    /// Read when the first new id is needed.
    last_ids: Option<LastIds>,
    /// What a running client tells its user once this is saved.
    events: Vec<Event>,
    /// The messages that have come. Their timers start last, since some are still to be passed on.
    arrived: Vec<MessageId>,
    /// Something has been learned of people or groups, which held messages may have waited for.
    has_news: bool,
    /// Of the held message that is being tried again.
    held_since_ms: Option<i64>,
}

impl<'a> View<'a> {
    /// The account in `store`.
    pub fn new(store: &'a dyn Store) -> Self {
        Self {
            store,
            changes: Changes::default(),
        }
    }

    pub(crate) fn get<R: Stored>(&self, key: R::Key) -> Result<Option<R>, StoreError> {
        R::changes(&self.changes).get(R::table(self.store), key)
    }

    /// A row that has to be there.
    pub(crate) fn row<R: Stored>(&self, key: R::Key) -> Result<R, StoreError> {
        self.get(key)?.ok_or(StoreError::Missing)
    }

    pub(crate) fn page<R: Stored>(
        &self,
        filter: R::Filter,
        page: Page,
    ) -> Result<Vec<R>, StoreError> {
        R::changes(&self.changes).select(R::table(self.store), &filter, page)
    }

    pub(crate) fn all<R: Stored>(&self, filter: R::Filter) -> Result<Vec<R>, StoreError> {
        self.page(filter, Page::ALL)
    }

    pub(crate) fn first<R: Stored>(&self, filter: R::Filter) -> Result<Option<R>, StoreError> {
        Ok(self.page(filter, Page::First(1))?.pop())
    }

    pub(crate) fn last_ids(&self) -> Result<LastIds, StoreError> {
        self.store.last_ids()
    }

    pub(crate) fn account(&self) -> Result<AccountRow, StoreError> {
        self.row(())
    }

    fn count<R: Stored>(&self, filter: R::Filter) -> Result<usize, StoreError> {
        R::changes(&self.changes).count(R::table(self.store), &filter)
    }
}

impl<'a> Transaction<'a> {
    /// Begins to change the account in `store`.
    pub fn new(store: &'a dyn Store, inputs: Inputs) -> Self {
        Self {
            view: View::new(store),
            cluster: inputs.cluster,
            now_ms: inputs.now_ms,
            room_for_files: inputs.room_for_files,
            rng: StdRng::from_seed(inputs.seed),
            last_ids: None,
            events: Vec::new(),
            arrived: Vec::new(),
            has_news: false,
            held_since_ms: None,
        }
    }

    /// What has changed so far. The transaction may go on once that is saved.
    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.view.changes)
    }

    fn time_ms(&self) -> i64 {
        i64::try_from(self.now_ms).unwrap_or(i64::MAX)
    }

    fn seconds(&self) -> u32 {
        (self.now_ms / 1000) as u32
    }

    fn put<R: Stored>(&mut self, row: R) {
        let changes = R::changes_mut(&mut self.view.changes);
        changes.rows.insert(row.key(), Some(row));
    }

    /// Changes a row, if it is there.
    fn update<R: Stored>(
        &mut self,
        key: R::Key,
        change: impl FnOnce(&mut R),
    ) -> Result<(), StoreError> {
        if let Some(mut row) = self.get(key)? {
            change(&mut row);
            self.put(row);
        }
        Ok(())
    }

    fn delete<R: Stored>(&mut self, key: R::Key) {
        (R::changes_mut(&mut self.view.changes).rows).insert(key, None);
    }

    fn delete_all<R: Stored>(&mut self, filter: R::Filter) {
        R::changes_mut(&mut self.view.changes).clear(filter);
    }

    fn next_id(&mut self, table: fn(&mut LastIds) -> &mut i64) -> Result<i64, StoreError> {
        let ids = self.last_ids.map_or_else(|| self.view.last_ids(), Ok)?;
        let id = table(self.last_ids.insert(ids));
        *id += 1;
        Ok(*id)
    }

    /// A running client may hold something that has just been changed or deleted, and must look again.
    fn raise_revision(&mut self) -> Result<(), StoreError> {
        self.update((), |account: &mut AccountRow| account.revision += 1)
    }
}

impl<'a> Deref for Transaction<'a> {
    type Target = View<'a>;

    fn deref(&self) -> &View<'a> {
        &self.view
    }
}
