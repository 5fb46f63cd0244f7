//! What one store keeps.

use pingpong_pong::Stats;
use rand::RngExt;

use crate::harness::{Model, RING, SIZES, Write, id, merge_all, rng, store_of};

#[test]
fn a_cell_outlasts_any_number_of_dummies_and_laps_of_others() {
    let mut store = store_of(SIZES, 3);
    let (of_the_absent, of_the_idle) = (Write::real(0, 5, 1), Write::real(1, 0, 1));
    assert!(of_the_absent.apply(&mut store) && of_the_idle.apply(&mut store));
    for round in 1..10 * RING {
        let dummy = Write {
            is_real: false,
            ..Write::real(1, round, round + 1)
        };
        assert!(dummy.apply(&mut store) && Write::real(2, round, round).apply(&mut store));
        assert!(of_the_absent.is_in(&mut store) && of_the_idle.is_in(&mut store));
        merge_all(&mut store);
    }
}

#[test]
fn a_delayed_write_does_not_erase_a_later_one() {
    let mut store = store_of(SIZES, 1);
    let [early, late] = [Write::real(0, 3, 7), Write::real(0, 3 + RING, 8)];
    assert!(late.apply(&mut store));
    assert!(!early.apply(&mut store));
    assert!(late.is_in(&mut store) && !early.is_in(&mut store));
}

#[test]
fn a_real_write_for_an_account_that_is_not_here_is_turned_away() {
    let mut store = store_of(SIZES, 1);
    let write = Write::real(9, 0, 1);
    assert!(!write.apply(&mut store) && !write.is_in(&mut store));
}

#[test]
fn a_cleared_ring_lets_go_of_its_tables_and_takes_writes_again() {
    let mut store = store_of(SIZES, 1);
    let old = Write::real(0, 0, 9);
    assert!(old.apply(&mut store) && old.is_in(&mut store));
    store.clear_ring(id(0));
    merge_all(&mut store);
    assert_eq!((store.stats().tables, store.rings()), (0, 1));
    assert!(!old.is_in(&mut store) && Write::real(0, 0, 1).apply(&mut store));
}

/// Plays accounts that come and go, with merges that end late, out of order or never. `real` is the
/// chance that a write is. Returns the public state after each round.
fn play(seed: u64, real: f64) -> Vec<Stats> {
    let (mut public, mut secret) = (rng(seed), rng(!seed));
    let accounts = public.random_range(1..40);
    let (mut store, mut model) = (store_of(SIZES, accounts), Model::default());
    let mut cursors = vec![(0, true); accounts as usize];
    let (mut running, mut history) = (Vec::new(), Vec::new());
    for round in 1..=5 * RING {
        for ((position, is_online), account) in cursors.iter_mut().zip(0..) {
            *is_online ^= public.random_ratio(1, 50);
            if *is_online {
                let write = Write {
                    is_real: secret.random_bool(real),
                    ..Write::real(account, *position, round)
                };
                assert!(write.apply(&mut store));
                model.apply(write);
                *position += 1;
            }
        }
        model.check(&mut store);
        running.extend(std::iter::from_fn(|| store.start_merge()));
        let over: Vec<_> = running
            .extract_if(.., |_| public.random_ratio(1, 4))
            .collect();
        for merge in over.into_iter().filter(|_| public.random_ratio(9, 10)) {
            store.finish_merge(merge.run());
        }
        history.push(store.stats());
    }
    history
}

#[test]
fn every_position_is_readable_in_every_round_and_tables_show_nothing_of_what_was_real() {
    for seed in 0..20 {
        assert!(play(seed, 0.6) == play(seed, 0.0), "seed {seed}");
    }
}
