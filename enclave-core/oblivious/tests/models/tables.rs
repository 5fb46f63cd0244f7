use std::collections::BTreeMap;

use pingpong_oblivious::*;
use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use crate::common::{on_both_paths, plain, plain_rows, secret, secret_rows};
use crate::threads::Spawned;

const SIZES: [usize; 12] = [0, 1, 2, 47, 48, 49, 64, 256, 257, 1000, 5000, 20_000];

#[test]
fn placement_fills_bins_in_order_and_returns_what_did_not_fit() {
    on_both_paths(1, |rng| {
        for trial in 0..1500 {
            let count = rng.random_range(1..if trial % 50 == 0 { 1500 } else { 30 });
            let bins = Bins {
                count,
                capacity: rng.random_range(1..5),
            };
            let (len, crowded) = (
                rng.random_range(0..=bins.total_rows()),
                rng.random_range(1..=count),
            );
            let mut input: Vec<_> = (0..len)
                .map(|i| {
                    vec![
                        rng.random_range(0..crowded) as u64,
                        1,
                        2,
                        3,
                        4,
                        5,
                        6,
                        i as u64,
                    ]
                })
                .collect();
            input.sort();
            let dummies = [0.0, 0.3, 1.0][trial % 3];
            for row in input.iter_mut().filter(|_| rng.random_bool(dummies)) {
                row[0] = count as u64 + row[7] % 2;
            }

            let (mut placed, mut spilled) = (vec![vec![0; 8]; bins.total_rows()], Vec::new());
            for row in input.iter().filter(|row| row[0] < count as u64) {
                let first = row[0] as usize * bins.capacity;
                match (first..first + bins.capacity).find(|index| placed[*index][0] == 0) {
                    Some(index) => placed[index] = [&[index as u64 + 1], &row[1..]].concat(),
                    None => spilled.push([&[u64::MAX], &row[1..]].concat()),
                }
            }

            let mut storage = secret(&input.concat());
            storage.resize(8 * bins.total_rows(), Word::new(9));
            let room = rng.random_range(0..=len + 2);
            let mut spill = secret_rows(8, &vec![vec![9; 8]; room]);
            place(&mut storage, len, bins, spill.words_mut());
            assert_eq!(plain(&storage), placed.concat());

            let mut spill = plain_rows(&spill);
            let mut returned = spill.split_off(room.saturating_sub(spilled.len()));
            assert!(spill.iter().all(|row| row == &[0; 8]));
            returned.sort();
            returned.dedup();
            assert_eq!(returned.len(), room.min(spilled.len()));
            assert!(returned.iter().all(|row| spilled.contains(row)));
        }
    });
}

/// Rows whose keys come from `0..keys`, so that a small range gives duplicates and dummies. Keys
/// often share one of their two words.
fn batch(rng: &mut ChaCha8Rng, len: usize, keys: u64, cell_words: usize) -> Vec<Vec<u64>> {
    let mut row = || {
        let key = rng.random_range(0..keys);
        let rest = (0..2 + cell_words).map(|_| rng.random());
        [key / 16, key % 16].into_iter().chain(rest).collect()
    };
    (0..len).map(|_| row()).collect()
}

/// A table of rows that start with their keys.
fn build_in(spare: Option<Rows>, width: usize, rows: &[Vec<u64>], rng: &mut ChaCha8Rng) -> Table {
    let gather = |memory: &mut [Word]| {
        for (stored, row) in memory.chunks_mut(width).zip(rows) {
            stored.copy_from_slice(&secret(row));
            stored[Table::KEY].copy_from_slice(&secret(&row[..2]));
        }
    };
    Table::build((rows.len(), width), spare, gather, rng)
}

/// Checks that each key of `rows` finds the first cell written under it, and other keys nothing.
fn check(table: &Table, rows: &[Vec<u64>], cell_words: usize) {
    let mut model = BTreeMap::from([([0, 0], vec![0; cell_words])]);
    for row in rows {
        model.entry([row[0], row[1]]).or_insert(row[4..].to_vec());
    }
    for row in rows.iter().take(200) {
        model
            .entry([row[0], row[1] + 16])
            .or_insert(vec![0; cell_words]);
        model
            .entry([!row[0], row[1]])
            .or_insert(vec![0; cell_words]);
    }
    let keys: Vec<_> = model.keys().flatten().copied().collect();
    let mut cells = Rows::new(cell_words, model.len());
    table.look_up(&secret(&keys), &mut cells);
    assert!(
        plain_rows(&cells).iter().eq(model.values()),
        "{} rows",
        rows.len()
    );
}

#[test]
fn a_table_returns_the_first_cell_written_under_each_key() {
    on_both_paths(2, |rng| {
        for len in SIZES {
            // All dummies, one real key, many duplicates, all distinct.
            for keys in [1, 2, len as u64 / 2 + 1, u64::MAX] {
                let rows = batch(rng, len, keys, 4);
                let table = build_in(None, 8, &rows, rng);
                assert_eq!(table.cells(), len);
                check(&table, &rows, 4);
            }
        }
    });
}

#[test]
fn a_flood_of_one_key_crowds_no_other_out() {
    on_both_paths(3, |rng| {
        for others in [0, 500] {
            let mut rows = batch(rng, 5000, u64::MAX, 4);
            rows[others..].iter_mut().for_each(|row| row[..2].fill(7));
            check(&build_in(None, 8, &rows, rng), &rows, 4);
        }
    });
}

#[test]
fn cells_of_any_width_come_back_whole() {
    on_both_paths(4, |rng| {
        for cell_words in [4, 28, 32, 36, 64, 76, 512] {
            let rows = batch(rng, 300, 1000, cell_words);
            check(
                &build_in(None, 4 + cell_words, &rows, rng),
                &rows,
                cell_words,
            );
        }
    });
}

#[test]
fn a_miss_leaves_its_cell_alone() {
    on_both_paths(5, |rng| {
        let table = build_in(None, 8, &batch(rng, 100, 50, 4), rng);
        let mut cells = secret_rows(4, &[vec![1, 2, 3, 4]]);
        table.look_up(&secret(&[99, 99]), &mut cells);
        assert_eq!(plain(cells.words()), [1, 2, 3, 4]);
    });
}

#[test]
fn a_batch_that_threads_share_gets_each_cell_from_the_last_table_that_holds_it() {
    on_both_paths(12, |rng| {
        let mut table = |keys: std::ops::Range<u64>, mark| {
            let rows: Vec<_> = keys.map(|k| vec![k, 0, 0, 0, k, mark, 0, 0]).collect();
            build_in(None, 8, &rows, rng)
        };
        let (first, last) = (table(1..3000, 1), table(2000..4000, 2));
        let keys: Vec<_> = (1..=4099).flat_map(|key| [key, 0]).collect();
        let mut cells = Rows::new(4, 4099);
        Table::look_up_in_turn(&[&first, &last], &secret(&keys), &mut cells, &Spawned(3));
        let expected = |key| match key {
            ..2000 => vec![key, 1, 0, 0],
            2000..4000 => vec![key, 2, 0, 0],
            _ => vec![0; 4],
        };
        let expected: Vec<_> = (1..=4099).map(expected).collect();
        assert_eq!(plain_rows(&cells), expected);
    });
}

#[test]
fn a_build_takes_no_more_memory_than_it_is_given() {
    /// Hash keys and alignment.
    const FIXED_BYTES: u64 = 8 << 10;
    on_both_paths(9, |rng| {
        for cells in [40, 256, 300, 5000, 20_000] {
            let given = Table::build_bytes(cells, 36);
            let build = || drop(Table::build((cells, 36), None, |_| {}, rng));
            let taken = allocation_counter::measure(build).bytes_max;
            let expected = given * 9 / 10..given + FIXED_BYTES;
            assert!(expected.contains(&taken), "{cells}: {taken} of {given}");
        }
    });
}

#[test]
fn a_table_built_in_used_memory_holds_nothing_of_what_was_there() {
    on_both_paths(11, |rng| {
        for len in &SIZES[..11] {
            let (rows, size) = (
                batch(rng, *len, 3000, 4),
                Shape::for_cells(*len).row_count(),
            );
            for spare in [size / 2, size, size + 100] {
                let spare = secret_rows(8, &vec![vec![u64::MAX; 8]; spare]);
                let table = build_in(Some(spare), 8, &rows, rng);
                check(&table, &rows, 4);
                let mut cells = Rows::new(4, 1);
                table.look_up(&secret(&[u64::MAX; 2]), &mut cells);
                assert_eq!(plain(cells.words()), [0; 4]);
            }
        }
    });
}
