//! The few statements that serve every table.

use pingpong_client_core::storage::{Page, Row, StoreError, Table, TableChanges, TableVisitor};
use rusqlite::{Connection, params_from_iter, types::Value};

use crate::{Database, store_error};

/// A `WHERE` clause with its parameters.
pub(crate) type Condition = (&'static str, Vec<Value>);

/// How a row lies in its table.
pub trait SqlRow: Row {
    #[doc(hidden)]
    const TABLE: &str;
    /// The key's first.
    #[doc(hidden)]
    const COLUMNS: &[&str];
    /// How many of them the key has.
    #[doc(hidden)]
    const KEY_COLUMNS: usize;
    /// Further columns that a new row must have, each with its value. An update leaves them.
    #[doc(hidden)]
    const REQUIRED: [&str; 2] = ["", ""];

    #[doc(hidden)]
    fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Self>;
    #[doc(hidden)]
    fn values(&self) -> Vec<Value>;
    #[doc(hidden)]
    fn key_values(key: Self::Key) -> Vec<Value>;
    #[doc(hidden)]
    fn condition(filter: &Self::Filter) -> Condition;
    /// The column that has the row's [rank](Row::rank) under this filter.
    #[doc(hidden)]
    fn rank_column(_filter: &Self::Filter) -> Option<&'static str> {
        None
    }
}

impl<R: SqlRow> Table<R> for Database {
    fn get(&self, key: R::Key) -> Result<Option<R>, StoreError> {
        let rows = select(&self.0, &has_key::<R>(), R::key_values(key));
        Ok(rows.map_err(store_error)?.pop())
    }

    fn select(&self, filter: &R::Filter, page: Page) -> Result<Vec<R>, StoreError> {
        let (direction, limit) = match page {
            Page::First(limit) => ("ASC", limit),
            Page::Last(limit) => ("DESC", limit),
        };
        let (condition, mut values) = R::condition(filter);
        let columns = R::rank_column(filter)
            .into_iter()
            .chain(R::COLUMNS[..R::KEY_COLUMNS].iter().copied());
        let order = Vec::from_iter(columns).join(&format!(" {direction}, "));
        values.push(i64::try_from(limit).unwrap_or(i64::MAX).into());
        let rest = format!("{condition} ORDER BY {order} {direction} LIMIT ?");
        select(&self.0, &rest, values).map_err(store_error)
    }

    fn count(&self, filter: &R::Filter) -> Result<usize, StoreError> {
        let (condition, values) = R::condition(filter);
        let query = format!("SELECT count(*) FROM {} WHERE {condition}", R::TABLE);
        let count = || {
            let mut statement = self.0.prepare_cached(&query)?;
            statement.query_row(params_from_iter(values), |row| row.get::<_, u32>(0))
        };
        Ok(count().map_err(store_error)? as usize)
    }
}

pub(crate) struct Deletions<'a>(pub(crate) &'a Connection);

impl<R: SqlRow> TableVisitor<R> for Deletions<'_> {
    fn visit(&mut self, changes: &TableChanges<R>) -> Result<(), StoreError> {
        let delete = |condition: &str, values| {
            let statement = format!("DELETE FROM {} WHERE {condition}", R::TABLE);
            execute(self.0, &statement, values).map_err(store_error)
        };
        for (condition, values) in changes.cleared.iter().map(R::condition) {
            delete(condition, values)?;
        }
        for (&key, _) in changes.rows.iter().filter(|(_, row)| row.is_none()) {
            delete(&has_key::<R>(), R::key_values(key))?;
        }
        Ok(())
    }
}

/// Each table's statement, with the values of its rows.
#[derive(Default)]
pub(crate) struct Writes(Vec<(String, Vec<Vec<Value>>)>);

impl<R: SqlRow> TableVisitor<R> for Writes {
    fn visit(&mut self, changes: &TableChanges<R>) -> Result<(), StoreError> {
        let rows = Vec::from_iter(changes.rows.values().flatten().map(R::values));
        if !rows.is_empty() {
            self.0.push((upsert::<R>(), rows));
        }
        Ok(())
    }
}

impl Writes {
    /// In the opposite order to the visits, so that a row comes after those that it names.
    pub(crate) fn execute(self, connection: &Connection) -> rusqlite::Result<()> {
        for (statement, rows) in self.0.into_iter().rev() {
            for values in rows {
                execute(connection, &statement, values)?;
            }
        }
        Ok(())
    }
}

pub(crate) fn delete_some<R: SqlRow>(
    connection: &Connection,
    filter: &R::Filter,
    limit: u32,
) -> rusqlite::Result<usize> {
    let (table, (condition, values)) = (R::TABLE, R::condition(filter));
    let some = format!("SELECT rowid FROM {table} WHERE {condition} LIMIT {limit}");
    let delete = format!("DELETE FROM {table} WHERE rowid IN ({some})");
    execute(connection, &delete, values)
}

/// Not `REPLACE`, which would delete the rows that name this one.
fn upsert<R: SqlRow>() -> String {
    let (table, columns, [more_columns, more_values]) = (R::TABLE, R::COLUMNS, R::REQUIRED);
    let (names, marks) = (columns.join(", "), vec!["?"; columns.len()].join(", "));
    let update = |column| format!("{column} = excluded.{column}");
    let updates = Vec::from_iter(columns[R::KEY_COLUMNS..].iter().map(update)).join(", ");
    format!(
        "INSERT INTO {table} ({names}{more_columns}) VALUES ({marks}{more_values})
         ON CONFLICT ({}) DO UPDATE SET {updates}",
        key_columns::<R>(", ")
    )
}

fn has_key<R: SqlRow>() -> String {
    key_columns::<R>(" = ? AND ") + " = ?"
}

fn key_columns<R: SqlRow>(separator: &str) -> String {
    R::COLUMNS[..R::KEY_COLUMNS].join(separator)
}

fn select<R: SqlRow>(
    connection: &Connection,
    rest: &str,
    values: Vec<Value>,
) -> rusqlite::Result<Vec<R>> {
    let (columns, table) = (R::COLUMNS.join(", "), R::TABLE);
    let query = format!("SELECT {columns} FROM {table} WHERE {rest}");
    let mut statement = connection.prepare_cached(&query)?;
    let rows = statement.query_map(params_from_iter(values), R::read)?;
    rows.collect()
}

fn execute(
    connection: &Connection,
    statement: &str,
    values: Vec<Value>,
) -> rusqlite::Result<usize> {
    (connection.prepare_cached(statement)?).execute(params_from_iter(values))
}
