//! A store keeps within what it has reserved, at the default size of a ring.

use pingpong_pong::{Merge, Stats, Store, reserved_bytes};
use pingpong_protocol::LaneSizes;
use rand::RngExt;

use crate::harness::{SIZES, Write, found, rng, store_of};

const LAP: u64 = 512;
const WIDE: LaneSizes = LaneSizes {
    ring_cells: LAP as u32,
    ..SIZES
};

/// Runs four laps, of which the first fills every ring. In the others an account makes as many
/// requests as `requests` says. A merge takes so many rounds. Returns the last state and the most tables.
fn run(
    accounts: u64,
    merge_rounds: u64,
    mut requests: impl FnMut(u64, u64) -> u64,
) -> (Stats, usize) {
    let (mut store, reserved) = (
        store_of(WIDE, accounts),
        reserved_bytes(&WIDE, accounts as usize),
    );
    let (mut positions, mut most_tables) = (vec![0; accounts as usize], 0);
    let mut running: Vec<(u64, Merge)> = Vec::new();
    let mut check = |store: &Store| {
        let stats = store.stats();
        assert!(
            stats.bytes + stats.spare_bytes <= reserved,
            "{stats:?} in {reserved}"
        );
        most_tables = most_tables.max(stats.tables);
    };
    for round in 0..4 * LAP {
        for (position, account) in positions.iter_mut().zip(0..) {
            for _ in 0..if round < LAP {
                1
            } else {
                requests(account, round)
            } {
                assert!(Write::real(account, *position, *position + 1).apply(&mut store));
                *position += 1;
            }
        }
        store.read(&[]);
        check(&store);
        while let Some(merge) = store.start_merge() {
            check(&store);
            running.push((round.saturating_add(merge_rounds), merge));
        }
        for (_, merge) in running.extract_if(.., |(end, _)| *end <= round) {
            store.finish_merge(merge.run());
        }
    }
    let last_lap = |(&end, account): (&u64, u64)| {
        (end - LAP..end).map(move |at| Write::real(account, at, at + 1))
    };
    let expected: Vec<_> = positions.iter().zip(0..).flat_map(last_lap).collect();
    assert_eq!(found(&mut store, &expected), expected.len());
    (store.stats(), most_tables)
}

#[test]
fn no_write_waits_for_a_rebuild_while_merges_keep_pace() {
    let mut rng = rng(1);
    let mut comes_and_goes = {
        let mut online = [true; 200];
        move |account: u64, _| {
            online[account as usize] ^= rng.random_ratio(1, 100);
            u64::from(online[account as usize])
        }
    };
    for accounts in [1, 2, 7, 30, 200] {
        let everybody = run(accounts, 2, |_, _| 1);
        let half = run(accounts, 2, |account, _| (account + 1) % 2);
        let shifts = run(accounts, 2, |account, round| (account + round / 700) % 2);
        for (stats, most_tables) in [
            everybody,
            half,
            shifts,
            run(accounts, 2, &mut comes_and_goes),
        ] {
            assert_eq!(stats.urgent_rebuilds, 0, "{accounts} accounts");
            assert!(
                most_tables <= 48,
                "{most_tables} tables for {accounts} accounts"
            );
        }
    }
}

#[test]
fn nothing_is_lost_and_memory_holds_if_merges_never_end_or_clients_flood() {
    for accounts in [1, 7, 60] {
        let (stalled, _) = run(accounts, u64::MAX, |_, _| 1);
        assert!(stalled.urgent_rebuilds > 0);
        run(
            accounts,
            5,
            |account, _| if account % 3 == 0 { 16 } else { 0 },
        );
    }
}

#[test]
fn absent_accounts_cost_no_merges() {
    let mut store = store_of(WIDE, 20);
    for (position, account) in (0..LAP).flat_map(|at| (0..20).map(move |account| (at, account))) {
        Write::real(account, position, position + 1).apply(&mut store);
    }
    store.read(&[]);
    crate::harness::merge_all(&mut store);
    let settled = store.stats();
    for _ in 0..2 * LAP {
        store.read(&[]);
        assert!(store.start_merge().is_none());
    }
    assert_eq!(store.stats(), settled);
}
