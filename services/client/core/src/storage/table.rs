//! One table, and changes that are laid over it.

use std::collections::BTreeMap;

use super::StoreError;

/// A kind of record.
pub trait Row: Clone + 'static {
    /// Unique within the table, and the order of its rows.
    type Key: Ord + Copy;
    /// The ways in which its rows are looked for.
    type Filter;

    /// See [`Self::Key`].
    fn key(&self) -> Self::Key;

    /// What a filter means. A store may use an index, but must find the same rows.
    fn matches(&self, filter: &Self::Filter) -> bool;

    /// Under some filters, rows are ordered by this first and only then by their keys.
    fn rank(&self, _filter: &Self::Filter) -> i64 {
        0
    }
}

/// Implements [`Row`] from a key and a predicate.
macro_rules! row {
    ($row:ty, |$this:ident| $key:expr => $key_type:ty, |$filter:pat_param| $matches:expr => $filter_type:ty
     $(, ranked by |$ranked:ident, $by:ident| $rank:expr)?) => {
        impl Row for $row {
            type Key = $key_type;
            type Filter = $filter_type;

            #[allow(unused_variables)]
            fn key(&self) -> Self::Key {
                let $this = self;
                $key
            }

            #[allow(unused_variables)]
            fn matches(&self, $filter: &Self::Filter) -> bool {
                let $this = self;
                $matches
            }

            $(fn rank(&self, $by: &Self::Filter) -> i64 {
                let $ranked = self;
                $rank
            })?
        }
    };
}
pub(super) use row;

/// Which of the matching rows are wanted.
#[derive(Clone, Copy, Debug)]
pub enum Page {
    /// At most so many, from the lowest key up.
    First(usize),
    /// At most so many, from the highest key down.
    Last(usize),
}

impl Page {
    /// Every row.
    pub const ALL: Self = Self::First(usize::MAX);

    pub(super) fn of<R>(self, ascending: impl DoubleEndedIterator<Item = R>) -> Vec<R> {
        match self {
            Self::First(limit) => ascending.take(limit).collect(),
            Self::Last(limit) => ascending.rev().take(limit).collect(),
        }
    }

    fn widened(self, more: usize) -> Self {
        match self {
            Self::First(limit) => Self::First(limit.saturating_add(more)),
            Self::Last(limit) => Self::Last(limit.saturating_add(more)),
        }
    }
}

/// The saved rows of one kind.
pub trait Table<R: Row> {
    /// The row with this key.
    fn get(&self, key: R::Key) -> Result<Option<R>, StoreError>;

    /// Rows that match, in the page's order.
    fn select(&self, filter: &R::Filter, page: Page) -> Result<Vec<R>, StoreError>;

    /// How many rows match.
    fn count(&self, filter: &R::Filter) -> Result<usize, StoreError>;
}

/// Unsaved changes to one table.
pub struct TableChanges<R: Row> {
    /// Every saved row that matches one of these is deleted, before `rows` are applied.
    pub cleared: Vec<R::Filter>,
    /// Rows to write, or with `None` to delete.
    pub rows: BTreeMap<R::Key, Option<R>>,
}

impl<R: Row> Default for TableChanges<R> {
    fn default() -> Self {
        Self {
            cleared: Vec::new(),
            rows: BTreeMap::new(),
        }
    }
}

impl<R: Row> TableChanges<R> {
    pub(crate) fn get(&self, table: &dyn Table<R>, key: R::Key) -> Result<Option<R>, StoreError> {
        match self.rows.get(&key) {
            Some(changed) => Ok(changed.clone()),
            None => Ok(table.get(key)?.filter(|row| !self.is_cleared(row))),
        }
    }

    pub(crate) fn select(
        &self,
        table: &dyn Table<R>,
        filter: &R::Filter,
        page: Page,
    ) -> Result<Vec<R>, StoreError> {
        if self.is_empty() {
            return table.select(filter, page);
        }
        let may_be_hidden = match self.cleared.is_empty() {
            true => self.rows.len(),
            false => usize::MAX,
        };
        let saved = table.select(filter, page.widened(may_be_hidden))?;
        let is_current = |row: &R| !self.rows.contains_key(&row.key()) && !self.is_cleared(row);
        let written = self.rows.values().flatten();
        let mut found: Vec<R> = (saved.into_iter().filter(is_current))
            .chain(written.filter(|row| row.matches(filter)).cloned())
            .collect();
        found.sort_by_key(|row| (row.rank(filter), row.key()));
        Ok(page.of(found.into_iter()))
    }

    pub(crate) fn count(
        &self,
        table: &dyn Table<R>,
        filter: &R::Filter,
    ) -> Result<usize, StoreError> {
        match self.is_empty() {
            true => table.count(filter),
            false => Ok(self.select(table, filter, Page::ALL)?.len()),
        }
    }

    pub(crate) fn clear(&mut self, filter: R::Filter) {
        for row in self.rows.values_mut() {
            row.take_if(|row| row.matches(&filter));
        }
        self.cleared.push(filter);
    }

    fn is_empty(&self) -> bool {
        self.cleared.is_empty() && self.rows.is_empty()
    }

    fn is_cleared(&self, row: &R) -> bool {
        self.cleared.iter().any(|filter| row.matches(filter))
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;
    use crate::storage::{Changes, MemoryStore, Store, UnaskedRow};

    #[test]
    fn unsaved_changes_read_as_they_would_once_saved() -> Result<(), StoreError> {
        let mut rng = StdRng::seed_from_u64(1);
        let [lagging, current] = [(); 2].map(|()| MemoryStore::default());
        let mut unsaved = Changes::default();
        for bytes in 0..2000 {
            let mut one = Changes::default();
            let (contact, hour) = (rng.random_range(0..3), rng.random_range(0..6));
            let row = UnaskedRow {
                contact,
                hour,
                bytes,
            };
            let action = rng.random_range(0..12);
            for changes in [&mut one.unasked_files, &mut unsaved.unasked_files] {
                match action {
                    0 => changes.clear(contact),
                    1..4 => drop(changes.rows.insert(row.key(), None)),
                    _ => drop(changes.rows.insert(row.key(), Some(row.clone()))),
                }
            }
            current.save(&one)?;

            let (overlay, saved): (_, &dyn Table<UnaskedRow>) = (&unsaved.unasked_files, &current);
            assert_eq!(overlay.get(&lagging, (1, hour))?, saved.get((1, hour))?);
            assert_eq!(overlay.count(&lagging, &1)?, saved.count(&1)?);
            for page in [Page::First(2), Page::Last(1), Page::ALL] {
                assert_eq!(overlay.select(&lagging, &1, page)?, saved.select(&1, page)?);
            }
            if rng.random_ratio(1, 8) {
                lagging.save(&std::mem::take(&mut unsaved))?;
            }
        }
        Ok(())
    }
}
