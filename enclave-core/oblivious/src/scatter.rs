//! Raises secret places in many long vectors at once.
//!
//! The vectors are cut into bands, numbered straight through. A scan piles the updates of each band
//! into one row, and a compaction lines those rows up. Then one stretch of bands after another gets
//! its rows, by an expansion. So only the expansion moves every band, and it stays in the cache.

use crate::cpu::memory::prefetch;
use crate::cpu::vector::{Block, Lanes, vectorised};
use crate::expand::spread;
use crate::threads::{Threads, parts_for, share};
use crate::{Flag, Rows, Word, compact};

const BAND_BLOCKS: usize = 8;
const BAND_WORDS: usize = 4 * BAND_BLOCKS;

/// A pile is a block with its band's number plus one, or zero for none, and then that band.
const PILE_BLOCKS: usize = 1 + BAND_BLOCKS;
const PILE_WORDS: usize = 4 * PILE_BLOCKS;

/// A stretch has at most a band for this many piles. A shorter one has fewer layers of gates, but
/// each stretch must scan all the piles.
const PILES_PER_BAND: usize = 2;

// A raise, which is an update that knows its band.
const BAND: usize = 0;
const PLACE: usize = 1;
const VALUE: usize = 2;
const RAISE_WORDS: usize = 4;

/// One entry of the list that [`Scatter::raise`] takes.
#[derive(Clone, Copy)]
pub struct Update {
    /// Set if this entry starts the next vector's updates. It raises nothing itself.
    pub is_head: Flag,
    /// The place to raise. One out of range changes nothing.
    pub index: Word,
    /// What to raise it to.
    pub value: Word,
}

/// Working memory, kept from one call to the next.
pub struct Scatter {
    raises: Rows,
    piles: Rows,
    /// One for each thread.
    stretches: Vec<Rows>,
}

impl Default for Scatter {
    fn default() -> Self {
        Self {
            raises: Rows::new(RAISE_WORDS, 0),
            piles: Rows::new(PILE_WORDS, 0),
            stretches: Vec::new(),
        }
    }
}

impl Scatter {
    /// Each has working memory of its own, which is reserved whether it runs or not.
    const MAX_THREADS: usize = 3;

    /// The working memory for each update.
    pub const fn bytes_per_update() -> usize {
        const FLAG_AND_COUNT: usize = 2;
        let stretches = Self::MAX_THREADS * PILE_WORDS / PILES_PER_BAND;
        (RAISE_WORDS + FLAG_AND_COUNT + PILE_WORDS + stretches) * size_of::<Word>()
    }

    /// Applies the updates between the k-th head and the next to the k-th vector: each raises a word
    /// to its value, if that is larger (unsigned). Updates before the first head do nothing. There
    /// must be exactly one head for each vector, and its updates must be in ascending order of index,
    /// but for those whose value is zero. A large job is shared among `threads`.
    ///
    /// Leaks: the numbers of updates and vectors, and the vectors' length.
    ///
    /// # Panics
    /// Unless the vectors have one length, which is a multiple of 32.
    pub fn raise(
        &mut self,
        vectors: &mut [&mut [Word]],
        updates: &[Update],
        threads: &dyn Threads,
    ) {
        let places = vectors.first().map_or(0, |vector| vector.len());
        assert!(
            places.is_multiple_of(BAND_WORDS) && vectors.iter().all(|v| v.len() == places),
            "vectors must have one length, a multiple of {BAND_WORDS}"
        );
        let bands = places / BAND_WORDS;
        self.list_raises(updates, places);
        self.raises
            .truncate(updates.len().saturating_sub(vectors.len()));
        self.pile_up();
        self.piles.truncate(vectors.len() * bands);
        if self.piles.is_empty() {
            return;
        }

        let length = 1 << (self.piles.len() / PILES_PER_BAND).max(1).ilog2();
        let count = threads.count().min(Self::MAX_THREADS);
        let each = vectors.len().div_ceil(parts_for(vectors.len(), count));
        let parts = vectors.chunks_mut(each).enumerate();
        (self.stretches).resize_with(parts.len(), || Rows::new(PILE_WORDS, 0));
        let parts = parts.zip(&mut self.stretches);
        share(threads, parts, |((number, vectors), stretch)| {
            stretch.reset(PILE_WORDS, length);
            let own = number * each * bands..(number * each + vectors.len()) * bands;
            for start in own.clone().step_by(length) {
                take_piles(stretch, &self.piles, start);
                spread(stretch.span(), start);
                apply(stretch, vectors, start - own.start);
            }
        });
    }

    /// Puts the updates that can raise something first, each with its band's number plus one.
    fn list_raises(&mut self, updates: &[Update], places: usize) {
        let (bands, places) = (Word((places / BAND_WORDS) as u64), Word(places as u64));
        let mut heads = Word::ZERO;
        let list = |(update, raise): (&Update, &mut [Word])| {
            heads = heads.wrapping_add(update.is_head.to_word());
            let is_idle = update.is_head | heads.is_zero() | update.value.is_zero();
            let counts = !is_idle & update.index.less_than(places);
            let earlier = heads.wrapping_sub(Word(1)).wrapping_mul(bands);
            let band = earlier.wrapping_add(update.index >> BAND_WORDS.ilog2());
            raise[BAND] = counts.select(band.wrapping_add(Word(1)), Word::ZERO);
            raise[PLACE] = update.index & Word(BAND_WORDS as u64 - 1);
            raise[VALUE] = update.value;
            counts
        };
        self.raises.reset(RAISE_WORDS, updates.len());
        let counts: Vec<_> = (updates.iter().zip(self.raises.iter_mut()).map(list)).collect();
        compact(&mut self.raises, &counts);
    }

    /// Makes a pile for each band that has a raise, and puts those first. The scan runs backwards,
    /// so that a band's first row holds all of its raises.
    fn pile_up(&mut self) {
        let Self { raises, piles, .. } = self;
        piles.reset(PILE_WORDS, raises.len());
        let mut previous = Word::ZERO;
        let starts_band = |raise: &[Word]| {
            let before = std::mem::replace(&mut previous, raise[BAND]);
            !(raise[BAND].equals(before) | raise[BAND].is_zero())
        };
        let firsts: Vec<_> = raises.iter().map(starts_band).collect();
        vectorised!(|lanes| {
            let mut pile = [lanes.splat(Word::ZERO); BAND_BLOCKS];
            let mut later = Word::ZERO;
            for ((raise, row), is_first) in raises.iter().zip(piles.iter_mut()).zip(&firsts).rev() {
                let goes_on = lanes.hide(lanes.mask(raise[BAND].equals(later)));
                later = raise[BAND];
                row[0] = is_first.select(raise[BAND], Word::ZERO);
                let (place, value) = (lanes.splat(raise[PLACE]), lanes.splat(raise[VALUE]));
                let mut places = lanes.load(&[0, 1, 2, 3].map(Word));
                for (held, block) in pile.iter_mut().zip(&mut row.as_chunks_mut().0[1..]) {
                    let here = lanes.hide(lanes.equal(places, place));
                    *held = lanes.max(lanes.and(*held, goes_on), lanes.and(here, value));
                    *block = lanes.store(*held);
                    places = lanes.add(places, lanes.splat(Word(4)));
                }
            }
        });
        compact(piles, &firsts);
    }
}

/// Fills `stretch` with the piles of the bands from `start` on, and zeros. Those piles are
/// neighbours, so each has its own row if pile `i` goes to row `i` modulo the length.
fn take_piles(stretch: &mut Rows, piles: &Rows, start: usize) {
    let (length, piles) = (stretch.len(), as_piles(piles));
    vectorised!(|lanes| {
        let (first, end) = (Word(start as u64 + 1), Word(length as u64));
        for (index, row) in stretch.iter_mut().enumerate() {
            let mut taken = [lanes.splat(Word::ZERO); PILE_BLOCKS];
            for pile in piles[index..].iter().step_by(length) {
                let belongs = lanes.hide(lanes.mask(pile[0][0].wrapping_sub(first).less_than(end)));
                for i in 0..PILE_BLOCKS {
                    taken[i] = lanes.or(taken[i], lanes.and(belongs, lanes.load(&pile[i])));
                }
            }
            for (block, taken) in row.as_chunks_mut().0.iter_mut().zip(taken) {
                *block = lanes.store(taken);
            }
        }
    });
}

/// Raises the bands of `vectors` from the `start`-th on, as far as `stretch` or the vectors go.
fn apply(stretch: &Rows, vectors: &mut [&mut [Word]], start: usize) {
    let bands = vectors[0].len() / BAND_WORDS;
    let (mut vector, mut band) = (start / bands, start % bands);
    vectorised!(|lanes| {
        for pile in as_piles(stretch) {
            let [this, later @ ..] = &mut vectors[vector..] else {
                break;
            };
            if let Some(next) = later.first() {
                prefetch(&next[band * BAND_WORDS..][..BAND_WORDS]);
            }
            let blocks = this[band * BAND_WORDS..][..BAND_WORDS].as_chunks_mut().0;
            for (old, new) in blocks.iter_mut().zip(&pile[1..]) {
                *old = lanes.store(lanes.max(lanes.load(old), lanes.load(new)));
            }
            band += 1;
            if band == bands {
                (vector, band) = (vector + 1, 0);
            }
        }
    });
}

fn as_piles(rows: &Rows) -> &[[Block; PILE_BLOCKS]] {
    rows.words().as_chunks().0.as_chunks().0
}
