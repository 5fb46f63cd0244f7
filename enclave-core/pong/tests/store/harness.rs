use std::collections::BTreeMap;

use pingpong_oblivious::{Reveal, Word};
use pingpong_pong::Store;
use pingpong_protocol::{LaneSizes, MailboxId};
use rand::{SeedableRng, rngs::ChaCha8Rng};

pub(crate) const RING: u64 = 64;

pub(crate) const SIZES: LaneSizes = LaneSizes {
    cell_bytes: 32,
    ring_cells: RING as u32,
    friends: 64,
    writes: 1,
    reads: 1,
};

pub(crate) fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

pub(crate) fn id(account: u64) -> MailboxId {
    MailboxId::from_bytes(u128::from(account).to_le_bytes())
}

pub(crate) fn store_of(sizes: LaneSizes, accounts: u64) -> Store {
    let mut store = Store::new(sizes, &mut rng(accounts));
    (0..accounts).for_each(|account| store.add_ring(id(account)));
    store
}

/// One write of a client. Its key and its cell follow from the account and the counter.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Write {
    pub(crate) account: u64,
    pub(crate) position: u64,
    pub(crate) counter: u64,
    pub(crate) is_real: bool,
}

impl Write {
    pub(crate) fn real(account: u64, position: u64, counter: u64) -> Self {
        Self {
            account,
            position,
            counter,
            is_real: true,
        }
    }

    fn key(self) -> [Word; 2] {
        [self.account, self.counter].map(Word::new)
    }

    fn cell_word(self) -> u64 {
        self.account << 32 | self.counter
    }

    /// Whether it was stored.
    pub(crate) fn apply(self, store: &mut Store) -> bool {
        let mut words = vec![Word::new(self.cell_word()); SIZES.write_words()];
        words[..2].copy_from_slice(&if self.is_real {
            self.key()
        } else {
            [Word::ZERO; 2]
        });
        let stored = store.write(
            id(self.account),
            self.position,
            Word::new(self.counter),
            &words,
        );
        stored.reveal(Reveal::Test)
    }

    pub(crate) fn is_in(self, store: &mut Store) -> bool {
        found(store, &[self]) == 1
    }
}

/// How many of `writes` are read back. Anything but its cell or a miss fails the test.
pub(crate) fn found(store: &mut Store, writes: &[Write]) -> usize {
    let keys: Vec<_> = writes.iter().flat_map(|write| write.key()).collect();
    let is_hit = |(cell, write): &(&[Word], &Write)| {
        let cell: Vec<_> = cell.iter().map(|word| word.reveal(Reveal::Test)).collect();
        assert!(
            cell == [0; 4] || cell == [write.cell_word(); 4],
            "{write:?}"
        );
        cell[0] != 0
    };
    store.read(&keys).iter().zip(writes).filter(is_hit).count()
}

pub(crate) fn merge_all(store: &mut Store) {
    while let Some(merge) = store.start_merge() {
        store.finish_merge(merge.run());
    }
}

/// What the rings should hold: at each position, the real write with the highest counter.
#[derive(Default)]
pub(crate) struct Model(BTreeMap<(u64, u64), Write>);

impl Model {
    pub(crate) fn apply(&mut self, write: Write) {
        if write.is_real {
            let held = self
                .0
                .entry((write.account, write.position % RING))
                .or_insert(write);
            *held = if write.counter > held.counter {
                write
            } else {
                *held
            };
        }
    }

    pub(crate) fn check(&self, store: &mut Store) {
        let writes: Vec<_> = self.0.values().copied().collect();
        assert_eq!(found(store, &writes), writes.len());
    }
}
