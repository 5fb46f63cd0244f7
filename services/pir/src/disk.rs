//! The store's database. A commit is on disk when it returns, and survives `kill -9`.

use std::{collections::BTreeMap, path::Path};

use anyhow::ensure;
use pingpong_pir_core::{Account, AccountKey, Outcome, SEAT_KEY_BYTES, StoreLimits, link::Edit};
use pingpong_serving::open_database;
use redb::{Database, ReadableDatabase, ReadableTable, TableDefinition};

const FILE: &str = "store.redb";
const FORMAT: u64 = 1;
/// Rows are read only when a worker starts.
const CACHE_BYTES: usize = 32 << 20;

const SETTINGS: TableDefinition<&str, u64> = TableDefinition::new("settings");
/// The seat, the position, the time when it was last seen, and the note.
const ACCOUNTS: TableDefinition<&AccountKey, (u32, u32, u64, &[u8])> =
    TableDefinition::new("accounts");
/// By seat and position.
const ROWS: TableDefinition<(u32, u32), &[u8]> = TableDefinition::new("rows");
/// By seat.
const KEYS: TableDefinition<u32, [u8; SEAT_KEY_BYTES]> = TableDefinition::new("keys");

pub(crate) struct Disk(Database);

/// What a store starts from.
pub(crate) struct Saved {
    pub(crate) accounts: BTreeMap<AccountKey, Account>,
    pub(crate) clock_secs: u64,
}

impl Disk {
    /// Makes the database if there is none. Refuses limits under which it would lose a row.
    pub(crate) fn open(directory: &Path, limits: StoreLimits) -> anyhow::Result<(Self, Saved)> {
        open_database(directory, FILE, CACHE_BYTES, |database| {
            let disk = Self(database);
            let saved = disk.load(limits)?;
            Ok((disk, saved))
        })
    }

    fn load(&self, limits: StoreLimits) -> anyhow::Result<Saved> {
        let transaction = self.0.begin_write()?;
        let mut settings = transaction.open_table(SETTINGS)?;
        let mut replace = |name, now: u64| {
            let before = settings.insert(name, now)?;
            anyhow::Ok(before.map_or(now, |it| it.value()))
        };
        ensure!(
            replace("format", FORMAT)? == FORMAT,
            "it is from a newer pingpong; upgrade this one"
        );
        let cell_bytes = replace("cell bytes", limits.cell_bytes.into())?;
        ensure!(
            cell_bytes == u64::from(limits.cell_bytes),
            "its cells have {cell_bytes} bytes, and that cannot change"
        );
        let ring_cells = replace("ring cells", limits.ring_cells.into())?;
        ensure!(
            ring_cells <= u64::from(limits.ring_cells),
            "its rings have {ring_cells} cells, and smaller ones would lose messages that wait; start it with rings of {ring_cells} or more (--ring)"
        );
        let clock_secs = settings.get("clock")?.map_or(0, |it| it.value());
        drop(settings);

        let mut accounts = BTreeMap::new();
        for entry in transaction.open_table(ACCOUNTS)?.iter()? {
            let (key, value) = entry?;
            let (seat, position, seen_secs, note) = value.value();
            let note = note.into();
            accounts.insert(
                *key.value(),
                Account {
                    seat,
                    position,
                    note,
                    seen_secs,
                },
            );
        }
        let seats = accounts.values().map(|it| it.seat + 1).max().unwrap_or(0);
        ensure!(
            seats <= limits.most_seats,
            "it has {seats} rings, and only {} of {} cells fit a table",
            limits.most_seats,
            limits.ring_cells
        );
        transaction.open_table(ROWS)?;
        transaction.open_table(KEYS)?;
        transaction.commit()?;
        Ok(Saved {
            accounts,
            clock_secs,
        })
    }

    pub(crate) fn commit(&self, outcome: &Outcome, clock_secs: u64) -> anyhow::Result<()> {
        let transaction = self.0.begin_write()?;
        transaction
            .open_table(SETTINGS)?
            .insert("clock", clock_secs)?;
        let mut accounts = transaction.open_table(ACCOUNTS)?;
        for (key, account) in &outcome.accounts {
            match account {
                Some(it) => {
                    accounts.insert(key, (it.seat, it.position, it.seen_secs, &it.note[..]))?
                }
                None => accounts.remove(key)?,
            };
        }
        let mut rows = transaction.open_table(ROWS)?;
        let mut keys = transaction.open_table(KEYS)?;
        for edit in &outcome.edits {
            match *edit {
                Edit::Row {
                    seat,
                    position,
                    ref bytes,
                } => drop(rows.insert((seat, position), &bytes[..])?),
                Edit::Key { seat, key } => drop(keys.insert(seat, key)?),
                Edit::Vacated { seat } => {
                    keys.remove(seat)?;
                    rows.retain_in((seat, 0)..=(seat, u32::MAX), |_, _| false)?
                }
            }
        }
        drop((accounts, rows, keys));
        Ok(transaction.commit()?)
    }

    /// Every row and key, as the edit that wrote it.
    pub(crate) fn edits(&self) -> anyhow::Result<Vec<Edit>> {
        let transaction = self.0.begin_read()?;
        let (rows, keys) = (transaction.open_table(ROWS)?, transaction.open_table(KEYS)?);
        let keys = keys.iter()?.map(|entry| {
            let (seat, key) = entry?;
            Ok(Edit::Key {
                seat: seat.value(),
                key: key.value(),
            })
        });
        let rows = rows.iter()?.map(|entry| {
            let (key, value) = entry?;
            let ((seat, position), bytes) = (key.value(), value.value().into());
            Ok(Edit::Row {
                seat,
                position,
                bytes,
            })
        });
        rows.chain(keys).collect()
    }
}

#[cfg(test)]
mod tests {
    use pingpong_pir_core::PirParameters;

    use super::*;

    fn limits(cell_bytes: u32, ring_cells: u32) -> StoreLimits {
        let mut parameters = PirParameters::new("test");
        (parameters.common.cell_bytes, parameters.common.ring_cells) = (cell_bytes, ring_cells);
        crate::store_limits(&parameters, 1).unwrap()
    }

    #[test]
    fn a_database_of_the_first_format_opens_with_every_account_and_row() {
        let directory = tempfile::tempdir().unwrap();
        let frozen = include_bytes!("../fixtures/v1/store.redb");
        std::fs::write(directory.path().join(FILE), frozen).unwrap();
        let (disk, saved) = Disk::open(directory.path(), limits(256, 64)).unwrap();
        let mut seats = Vec::from_iter(saved.accounts.values().map(|it| it.seat));
        seats.sort();
        assert_eq!(seats, [0, 1, 2, 3, 4, 5]);
        assert!(saved.accounts.values().all(|it| it.note.len() == 40));
        let rows = disk.edits().unwrap();
        let is_whole = |it: &Edit| matches!(it, Edit::Row { bytes, .. } if bytes.len() == 288);
        assert!(rows.len() == 6 * 64 && rows.iter().all(is_whole));
    }

    #[test]
    fn what_is_committed_comes_back_and_no_setting_that_would_lose_it_is_taken() {
        let directory = tempfile::tempdir().unwrap();
        let open = |cell, ring| Disk::open(directory.path(), limits(cell, ring));
        let refusal = |cell, ring| format!("{:#}", open(cell, ring).err().unwrap());
        let account = Account {
            seat: 40,
            position: 1,
            note: vec![2; 40],
            seen_secs: 3,
        };
        let row = |seat| Edit::Row {
            seat,
            position: 127,
            bytes: vec![5; 288],
        };
        let key = |seat| Edit::Key { seat, key: [6; 32] };
        let outcome = Outcome {
            accounts: [([9; 32], Some(account.clone()))].into(),
            edits: vec![
                key(39),
                key(40),
                row(39),
                row(40),
                Edit::Vacated { seat: 39 },
            ],
            verdicts: Vec::new(),
        };
        let (disk, _) = open(256, 128).unwrap();
        disk.commit(&outcome, 77).unwrap();
        assert!(refusal(256, 128).contains("another server is using it"));
        drop(disk);

        assert!(refusal(512, 128).contains("its cells have 256 bytes"));
        assert!(refusal(256, 64).contains("its rings have 128 cells"));
        assert!(refusal(256, 16_384).contains("it has 41 rings"));
        let (disk, saved) = open(256, 128).unwrap();
        assert_eq!(
            (saved.clock_secs, saved.accounts),
            (77, [([9; 32], account)].into())
        );
        assert!(matches!(
            disk.edits().unwrap()[..],
            [
                Edit::Row {
                    seat: 40,
                    position: 127,
                    ..
                },
                Edit::Key {
                    seat: 40,
                    key: [6, ..]
                }
            ]
        ));
    }
}
