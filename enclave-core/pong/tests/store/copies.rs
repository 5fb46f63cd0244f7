//! A ring with two copies, each of which misses writes, gets them late, or gets them twice.

use pingpong_pong::Store;
use rand::{RngExt, seq::SliceRandom};

use crate::harness::{Model, RING, SIZES, Write, id, merge_all, rng, store_of};

const ACCOUNTS: u64 = 4;

/// Passes one page, and returns where the next starts.
fn pass(from: &Store, to: &mut Store, start: Start, limit: usize) -> Start {
    let page = from.export(start.unwrap_or((id(0), 0)), limit, |_| true);
    to.import(&page);
    page.next
}

type Start = Option<(pingpong_protocol::MailboxId, u32)>;

fn pass_all(from: &Store, to: &mut Store) {
    let mut next = None;
    while {
        next = pass(from, to, next, 50);
        next.is_some()
    } {}
}

#[test]
fn a_stale_copys_dummy_erases_nothing() {
    let [mut current, mut stale] = [(); 2].map(|()| store_of(SIZES, 1));
    let write = Write::real(0, 0, 1);
    write.apply(&mut current);
    let dummy_a_lap_later = Write {
        is_real: false,
        ..Write::real(0, RING, 2)
    };
    dummy_a_lap_later.apply(&mut stale);
    pass_all(&stale, &mut current);
    pass_all(&current, &mut stale);
    assert!(write.is_in(&mut current) && write.is_in(&mut stale));
}

#[test]
fn copies_that_pass_their_rings_both_hold_the_latest_write_that_either_took() {
    for seed in 0..100 {
        let mut rng = rng(seed);
        let mut copies = [(); 2].map(|()| store_of(SIZES, ACCOUNTS));
        let (mut model, mut delayed, mut transfer) = (Model::default(), Vec::new(), None);
        let mut positions = [0_u64; ACCOUNTS as usize];
        for counter in 1..4 * RING {
            for (position, account) in positions.iter_mut().zip(0..) {
                // A new session may be welcomed by a copy that is behind.
                if rng.random_ratio(1, 40) {
                    *position = position.saturating_sub(rng.random_range(0..RING));
                }
                let write = Write {
                    is_real: rng.random_ratio(1, 3),
                    ..Write::real(account, *position, counter)
                };
                *position += 1;
                let targets = (0..2).filter(|_| rng.random_ratio(3, 4));
                delayed.extend(targets.map(|copy| (copy, write)));
            }
            delayed.shuffle(&mut rng);
            for (copy, write) in delayed.split_off(delayed.len().min(rng.random_range(0..30))) {
                write.apply(&mut copies[copy]);
                model.apply(write);
                delayed.extend(rng.random_ratio(1, 10).then_some((copy, write)));
            }
            let [first, second] = &mut copies;
            transfer = pass(first, second, transfer, rng.random_range(1..8));
            copies.iter_mut().for_each(merge_all);
        }
        let [first, second] = &mut copies;
        pass_all(first, second);
        pass_all(second, first);
        copies.iter_mut().for_each(|copy| model.check(copy));
    }
}

#[test]
fn a_page_holds_only_the_written_positions_of_the_rings_that_are_wanted() {
    let mut store = store_of(SIZES, 3);
    for (account, position) in [(0, 1), (1, 0), (1, 1), (1, 63), (2, 7)] {
        Write::real(account, position, 1).apply(&mut store);
    }
    let page = store.export((id(0), 0), 100, |ring| ring != id(2));
    let runs: Vec<_> = page
        .runs
        .iter()
        .map(|run| (run.id, run.first, run.len))
        .collect();
    assert_eq!(runs, [(id(0), 1, 1), (id(1), 0, 2), (id(1), 63, 1)]);
    assert_eq!(
        (page.words.len(), page.next),
        (4 * SIZES.position_words(), None)
    );
}
