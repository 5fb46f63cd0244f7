use pingpong_oblivious::*;
use rand::RngExt;

use crate::common::{on_both_paths, plain_rows, secret_rows};
use crate::threads::Spawned;
use crate::words::awkward;

/// Widths and lengths on both sides of every power of two and of the cache threshold.
fn shapes() -> impl Iterator<Item = (usize, usize)> {
    let narrow = (0..70)
        .chain([511, 512, 513, 1024, 2048, 3001])
        .map(|len| (4, len));
    let cells = [0, 1, 2, 3, 63, 64, 65, 128, 256, 1000].map(|len| (36, len));
    let mailboxes = (0..20).chain([32, 100]).map(|len| (512, len));
    narrow.chain(cells).chain(mailboxes)
}

fn numbered_rows(width: usize, len: usize) -> Vec<Vec<u64>> {
    let row = |i| (0..width).map(|word| (i * width + word) as u64).collect();
    (0..len).map(row).collect()
}

fn sorted(mut rows: Vec<Vec<u64>>) -> Vec<Vec<u64>> {
    rows.sort();
    rows
}

#[test]
fn sorting_orders_by_the_key_and_keeps_every_row_whole() {
    on_both_paths(1, |rng| {
        for ((width, len), key) in shapes().flat_map(|shape| (1..=4).map(move |key| (shape, key))) {
            let input: Vec<_> = (0..len).map(|_| awkward(rng, width)).collect();
            let mut rows = secret_rows(width, &input);
            sort(&mut rows, key);
            let output = plain_rows(&rows);
            assert!(
                output.is_sorted_by_key(|row| &row[..key]),
                "{len} rows of {width}"
            );
            assert_eq!(sorted(output), sorted(input));
        }
    });
}

/// By the zero-one principle, this proves the network for these lengths.
#[test]
fn sorting_orders_every_short_sequence_of_zeros_and_ones() {
    for len in 0..=14 {
        for bits in 0u64..1 << len {
            let input: Vec<_> = (0..len).map(|i| vec![bits >> i & 1, 0, 0, 0]).collect();
            let mut rows = secret_rows(4, &input);
            sort(&mut rows, 1);
            assert_eq!(plain_rows(&rows), sorted(input));
        }
    }
}

#[test]
fn sorting_equal_keys_loses_no_row() {
    on_both_paths(2, |_| {
        let mut input = numbered_rows(8, 777);
        input.iter_mut().for_each(|row| row[0] = 9);
        let mut rows = secret_rows(8, &input);
        sort(&mut rows, 1);
        assert_eq!(sorted(plain_rows(&rows)), input);
    });
}

fn check_compaction(width: usize, keep: &[bool]) {
    let input = numbered_rows(width, keep.len());
    let mut rows = secret_rows(width, &input);
    compact(
        &mut rows,
        &keep.iter().copied().map(Flag::new).collect::<Vec<_>>(),
    );
    let output = plain_rows(&rows);
    let kept = input.iter().zip(keep).filter(|(_, keep)| **keep);
    assert!(
        kept.zip(&output).all(|((row, _), got)| row == got),
        "{keep:?}"
    );
    assert_eq!(sorted(output), input);
}

#[test]
fn compaction_puts_kept_rows_first_in_order_and_loses_none() {
    on_both_paths(3, |rng| {
        for (width, len) in shapes() {
            for share in [0.0, 0.1, 0.5, 0.9, 1.0] {
                let keep: Vec<_> = (0..len).map(|_| rng.random_bool(share)).collect();
                check_compaction(width, &keep);
            }
        }
    });
}

#[test]
fn compaction_is_right_for_every_choice_among_a_few_rows() {
    for len in 0..=13 {
        for bits in 0..1 << len {
            check_compaction(4, &(0..len).map(|i| bits >> i & 1 == 1).collect::<Vec<_>>());
        }
    }
}

#[test]
fn scattering_raises_each_vector_by_its_own_group_of_updates() {
    on_both_paths(9, |rng| {
        let mut scatter = Scatter::default();
        // Among them, far fewer updates than vectors, and far more than bands.
        let cases = [
            (32, 0, 0..=3),
            (32, 1, 0..=0),
            (32, 1, 1..=1),
            (64, 3, 200..=300),
            (96, 2500, 0..=4),
            (512, 9, 0..=900),
            (512, 70, 0..=1),
        ];
        for (places, count, lengths) in cases {
            let mut model: Vec<_> = (0..count).map(|_| awkward(rng, places)).collect();
            let mut rows = secret_rows(places, &model);
            let update = |is_head, index: usize, value| Update {
                is_head: Flag::new(is_head),
                index: Word::new(index as u64),
                value: Word::new(value),
            };
            let mut updates = vec![update(false, 0, u64::MAX)];
            for vector in &mut model {
                updates.push(update(true, 1, u64::MAX));
                let length = rng.random_range(lengths.clone());
                let mut indices: Vec<_> = (0..length)
                    .map(|_| rng.random_range(0..places + 2))
                    .collect();
                indices.sort_unstable();
                for (index, value) in indices.into_iter().zip(awkward(rng, length)) {
                    if let Some(word) = vector.get_mut(index) {
                        *word = value.max(*word);
                    }
                    updates.push(update(false, index, value));
                    if rng.random_ratio(1, 8) {
                        updates.push(update(false, rng.random_range(0..places), 0));
                    }
                }
            }
            scatter.raise(
                &mut rows.iter_mut().collect::<Vec<_>>(),
                &updates,
                &Spawned(2),
            );
            assert_eq!(plain_rows(&rows), model, "{count} vectors of {places}");
        }
    });
}

#[test]
fn scattering_reaches_every_band_when_all_updates_are_for_one_vector() {
    on_both_paths(10, |_| {
        for target in 0..40 {
            let mut model = vec![vec![0; 512]; 40];
            let mut rows = secret_rows(512, &model);
            let head = Update {
                is_head: Flag::TRUE,
                index: Word::ZERO,
                value: Word::ZERO,
            };
            let raises = (0..16).map(|band| {
                let index = 32 * band + target % 32;
                model[target][index] = band as u64 + 1;
                Update {
                    is_head: Flag::FALSE,
                    index: Word::new(index as u64),
                    value: Word::new(band as u64 + 1),
                }
            });
            let mut updates = vec![head; 40];
            let after = target + 1;
            updates.splice(after..after, raises);
            Scatter::default().raise(
                &mut rows.iter_mut().collect::<Vec<_>>(),
                &updates,
                &Spawned(1),
            );
            assert_eq!(plain_rows(&rows), model, "vector {target}");
        }
    });
}
