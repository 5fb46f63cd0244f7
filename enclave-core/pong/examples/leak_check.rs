//! Runs every primitive and the store on secrets, on both vector paths, for valgrind to watch.
//!
//! ```sh
//! cargo build --release -p pingpong-pong --features memcheck --example leak_check
//! valgrind -q --error-exitcode=1 target/release/examples/leak_check            # must pass
//! valgrind -q --error-exitcode=1 target/release/examples/leak_check control    # must fail
//! ```

#[path = "../../oblivious/tests/models/threads.rs"]
mod threads;

use std::{hint::black_box, sync::Arc};

use pingpong_oblivious::*;
use pingpong_pong::Store;
use pingpong_protocol::{KEY_WORDS, LaneSizes, MailboxId};
use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};

fn main() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    if std::env::args().nth(1).as_deref() == Some("control") {
        // The secret has been through a ring, a transfer, builds and a lookup, and must still be tracked.
        if store(rng, (4, 2)).row(0)[0].leak_on_purpose() == 0 {
            println!("the first read missed");
        }
        return;
    }
    everything(rng);
    on_portable_path(|| everything(rng));
}

fn everything(rng: &mut ChaCha8Rng) {
    slices(rng);
    networks(rng);
    // The most rings give tables of several tiers, and the widest cells are a file lane's.
    for sizes in [(4, 150), (32, 12), (44, 3), (512, 2)] {
        let mut sealed = Vec::new();
        reveal_into(store(rng, sizes).words(), Reveal::Sealed, &mut sealed);
        assert!(sealed.iter().any(|byte| *byte != 0), "no read hit");
    }
    println!("ran the {} path", vector_path());
}

fn secrets(rng: &mut ChaCha8Rng, width: usize, len: usize) -> Rows {
    let (mut rows, mut bytes) = (Rows::new(width, len), vec![0; width * len * 8]);
    rng.fill_bytes(&mut bytes);
    conceal_into(&bytes, rows.words_mut());
    rows
}

fn slices(rng: &mut ChaCha8Rng) {
    let (mut a, mut b) = (secrets(rng, 512, 1), secrets(rng, 512, 1));
    let (x, y) = (a.row(0)[0], b.row(0)[0]);
    for len in (0..40).chain([512]) {
        let (a, b) = (&mut a.words_mut()[..len], &mut b.words_mut()[..len]);
        let flag = (all_equal(a, b) | all_zero(a) | x.less_than(y)) & !x.equals(y);
        copy_if(flag, a, b);
        swap_if(flag, a, b);
        clear_if(flag, a);
        max_each(a, b);
        let whole = len / 32 * 32;
        for bits in [1, 4] {
            let steps = step_towards(&mut a[..whole], &b[..whole], bits);
            follow_steps(&mut b[..whole], &steps, bits);
        }
        black_box(keyed_hash(
            &[x.max(y), x.min(y), flag.to_word(), flag.select(x, y)],
            a,
        ));
    }
}

fn networks(rng: &mut ChaCha8Rng) {
    for (width, len) in [(4, 1), (4, 2100), (12, 777), (36, 300), (512, 37)] {
        let mut rows = secrets(rng, width, len);
        (1..=4).for_each(|key_words| sort(&mut rows, key_words));
        let keep: Vec<_> = rows.iter().map(|row| row[3].bit(0)).collect();
        compact(&mut rows, &keep);
        let update = |row: &[Word]| Update {
            is_head: row[3].bit(0),
            index: row[0] >> 57,
            value: row[1],
        };
        let updates: Vec<_> = rows.iter().map(update).collect();
        let mut marks = secrets(rng, 64, len / 2);
        Scatter::default().raise(
            &mut marks.iter_mut().collect::<Vec<_>>(),
            &updates,
            &threads::Spawned(2),
        );
        black_box(marks);
        black_box(rows);
    }
}

const RING_CELLS: u64 = 64;

fn id(account: usize) -> MailboxId {
    MailboxId::from_bytes((account as u128).to_le_bytes())
}

/// Three laps, a transfer, and rings that go. Returns the last lap's cells, as the target reads them.
fn store(rng: &mut ChaCha8Rng, (cell_words, rings): (u32, usize)) -> Rows {
    let sizes = LaneSizes {
        cell_bytes: 8 * cell_words,
        ring_cells: RING_CELLS as u32,
        friends: 64,
        writes: 1,
        reads: 1,
    };
    let [mut source, mut target] = [(); 2].map(|()| Store::new(sizes, rng));
    for store in [&mut source, &mut target] {
        store.use_threads(Arc::new(threads::Spawned(2)));
        (0..rings).for_each(|account| store.add_ring(id(account)));
    }
    let (_, merges) = lap(&mut source, (&sizes, rings), true, rng);
    assert!(merges > 0, "nothing was merged in the background");
    // With no merges, and one account away, half-dead tables pile up.
    lap(&mut source, (&sizes, rings), false, rng);
    let (keys, _) = lap(&mut source, (&sizes, rings - 1), false, rng);
    let urgent_rebuilds = source.stats().urgent_rebuilds;
    assert!(urgent_rebuilds > 0, "nothing was rebuilt on the spot");

    let mut next = Some((id(0), 0));
    while let Some(from) = next {
        let page = source.export(from, 100, |_| true);
        target.import(&page);
        next = page.next;
    }
    let cells = target.read(&keys);
    // The limit falls below what the tables take.
    source.clear_ring(id(0));
    (1..rings).for_each(|account| source.remove_ring(id(account)));
    lap(&mut source, (&sizes, 1), true, rng);
    cells
}

/// Writes and reads every position of the first `rings`, with secret counters and dummies.
/// Returns the keys, and how many merges ran.
fn lap(
    store: &mut Store,
    (sizes, rings): (&LaneSizes, usize),
    runs_merges: bool,
    rng: &mut ChaCha8Rng,
) -> (Vec<Word>, usize) {
    let (mut keys, mut merges) = (Vec::new(), 0);
    for position in 0..RING_CELLS {
        let first = keys.len();
        let mut writes = secrets(rng, 4 + sizes.cell_words(), rings);
        for (account, row) in writes.iter_mut().enumerate() {
            let (is_dummy, counter, write) = (row[0].bit(0), row[1], &mut row[2..]);
            clear_if(is_dummy, &mut write[..KEY_WORDS]);
            black_box(store.write(id(account), position, counter, write));
            keys.extend_from_slice(&write[..KEY_WORDS]);
        }
        black_box(store.read(&keys[first..]));
        while runs_merges && let Some(merge) = store.start_merge() {
            merges += 1;
            store.finish_merge(merge.run());
        }
    }
    (keys, merges)
}
