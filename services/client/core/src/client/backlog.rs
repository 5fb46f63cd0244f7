//! Hands the engine what stays in the store until its turn.

use std::{collections::BTreeMap, ops::Range};

use crate::{
    account::{DEFERRED_RANKS, View},
    content::Content,
    engine::Backlog,
    records::{FriendId, OutboxId},
    storage::{FriendRow, Outbox, OutboxRow, StoreError},
};

/// For one step. After an error it has nothing, and [`Self::finish`] says why.
pub(super) struct StoredBacklog<'a> {
    account: &'a View<'a>,
    /// A deferred entry must not overtake a text that the engine has yet to be given.
    newest_loaded: OutboxId,
    /// For each friend and rank, the newest entry that has been taken. The store does not know yet.
    taken: BTreeMap<(FriendId, u8), OutboxId>,
    error: Option<StoreError>,
}

impl<'a> StoredBacklog<'a> {
    pub(super) fn new(account: &'a View<'a>, newest_loaded: OutboxId) -> Self {
        Self {
            account,
            newest_loaded,
            taken: BTreeMap::new(),
            error: None,
        }
    }

    pub(super) fn finish(self) -> Result<(), StoreError> {
        self.error.map_or(Ok(()), Err)
    }

    fn check<T>(&mut self, result: Result<Option<T>, StoreError>) -> Option<T> {
        result.map_err(|error| self.error = Some(error)).ok()?
    }
}

impl Backlog for StoredBacklog<'_> {
    fn next_deferred(&mut self, friend: FriendId) -> Option<(OutboxId, Content)> {
        let contact = self.check(self.account.get::<FriendRow>(friend))?.contact;
        DEFERRED_RANKS.into_iter().find_map(|rank| {
            let taken = self.taken.get(&(friend, rank)).copied().unwrap_or(0);
            let filter = Outbox::Deferred(contact, rank, taken + 1..self.newest_loaded + 1);
            let entry: OutboxRow = self.check(self.account.first(filter))?;
            self.taken.insert((friend, rank), entry.id);
            let content = Content::new(entry.kind, entry.body?).written_at(entry.written);
            Some((entry.id, content))
        })
    }

    fn file_bytes(&mut self, entry: OutboxId, range: Range<u32>) -> Option<Vec<u8>> {
        self.check(self.account.outgoing_bytes(entry, range))
    }
}
