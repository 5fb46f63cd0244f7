//! A store that ends with the process.

use std::cell::{Cell, RefCell};

use super::{
    Changes, LastIds, Page, Row, Store, StoreError, Stored, Table, TableChanges, TableVisitor,
};

/// Keeps an account in memory, and looks through a whole table for each query.
#[derive(Default)]
pub struct MemoryStore {
    /// As changes to an empty store.
    tables: RefCell<Changes>,
    last_ids: Cell<LastIds>,
}

impl Clone for MemoryStore {
    fn clone(&self) -> Self {
        let copy = Self::default();
        copy.save(&self.tables.borrow())
            .expect("memory does not fail");
        copy.last_ids.set(self.last_ids.get());
        copy
    }
}

impl<R: Stored> Table<R> for MemoryStore {
    fn get(&self, key: R::Key) -> Result<Option<R>, StoreError> {
        let tables = self.tables.borrow();
        Ok(R::changes(&tables).rows.get(&key).cloned().flatten())
    }

    fn select(&self, filter: &R::Filter, page: Page) -> Result<Vec<R>, StoreError> {
        let tables = self.tables.borrow();
        let rows = R::changes(&tables).rows.values().flatten();
        let mut found = Vec::from_iter(rows.filter(|row| row.matches(filter)));
        found.sort_by_key(|row| row.rank(filter));
        Ok(page.of(found.into_iter().cloned()))
    }

    fn count(&self, filter: &R::Filter) -> Result<usize, StoreError> {
        let tables = self.tables.borrow();
        let rows = R::changes(&tables).rows.values().flatten();
        Ok(rows.filter(|row| row.matches(filter)).count())
    }
}

impl Store for MemoryStore {
    fn last_ids(&self) -> Result<LastIds, StoreError> {
        Ok(self.last_ids.get())
    }

    fn save(&self, changes: &Changes) -> Result<(), StoreError> {
        let last = self.last_ids.get();
        self.last_ids.set(LastIds {
            contact: highest(&changes.contacts, last.contact),
            friend: highest(&changes.friends, last.friend),
            message: highest(&changes.messages, last.message),
            outbox: highest(&changes.outbox, last.outbox),
        });
        changes.visit(&mut Apply(&mut self.tables.borrow_mut()))
    }
}

fn highest<R: Row<Key = i64>>(changes: &TableChanges<R>, so_far: i64) -> i64 {
    let written = changes.rows.values().flatten();
    written.map(Row::key).fold(so_far, i64::max)
}

struct Apply<'a>(&'a mut Changes);

impl<R: Stored> TableVisitor<R> for Apply<'_> {
    fn visit(&mut self, changes: &TableChanges<R>) -> Result<(), StoreError> {
        let rows = &mut R::changes_mut(self.0).rows;
        for filter in &changes.cleared {
            rows.retain(|_, row| !row.as_ref().is_some_and(|row| row.matches(filter)));
        }
        for (&key, row) in &changes.rows {
            match row {
                Some(_) => rows.insert(key, row.clone()),
                None => rows.remove(&key),
            };
        }
        Ok(())
    }
}
