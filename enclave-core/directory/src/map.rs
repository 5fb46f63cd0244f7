//! The oblivious map.
//!
//! Values lie in one ORAM. The [`index`] says under which label each is, and is a hash table in a
//! second ORAM. The [`labels`] of the index's buckets lie in smaller ORAMs still. Every operation is
//! one access to each of them.

mod index;
mod labels;
mod load;
mod multimap;
mod sizes;

pub use load::Loader;
pub use multimap::Multimap;
pub use sizes::MapSizes;

use std::array::from_fn;

use pingpong_oblivious::oram::has_label;
use pingpong_oblivious::{Flag, Word};
use rand::CryptoRng;

use crate::oram::{BlockName, Oram};
use crate::{MapError, Volume, pages::Pages, random::Random};
use index::{Hasher, Spill};
use labels::Labels;

/// Where a value is in a map: a secret key of 128 bits, and a secret position under that key.
#[derive(Clone, Copy)]
pub struct Key(BlockName);

impl Key {
    /// Position 0 under `key`.
    pub fn new(key: [Word; 2]) -> Self {
        Self(BlockName(Word::ZERO, key))
    }

    /// Another position under the same key. Only the low 32 bits count.
    pub fn at(self, position: Word) -> Self {
        Self(BlockName(position & Word::new(u32::MAX.into()), self.0.1))
    }

    /// `if_set` if the flag is set, else `otherwise`.
    ///
    /// Leaks: nothing.
    pub fn select(flag: Flag, Self(if_set): Self, Self(otherwise): Self) -> Self {
        let key = from_fn(|i| flag.select(if_set.1[i], otherwise.1[i]));
        Self(BlockName(flag.select(if_set.0, otherwise.0), key))
    }
}

/// Counts for metrics. They depend on the sizes, on the number of operations and on chance, and on no secret.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Statistics {
    /// Pages read from the volume, a bulk load's included.
    pub pages_read: u64,
    /// Pages written to it.
    pub pages_written: u64,
}

/// A map from [`Key`]s to values of one width, in which all operations look alike.
pub struct Map<V> {
    sizes: MapSizes,
    pages: Pages<V>,
    random: Random,
    hasher: Hasher,
    labels: Labels,
    index: Oram,
    spill: Spill,
    values: Oram,
    /// The number of entries.
    len: Word,
    /// The bucket of the index and the value that an operation is working on.
    bucket: Vec<Word>,
    value: Vec<Word>,
    failure: Option<MapError>,
}

impl<V: Volume> Map<V> {
    /// An empty map. It ignores what the volume holds, and writes each page when it is first used.
    pub fn new(sizes: MapSizes, volume: V, rng: &mut impl CryptoRng) -> Result<Self, MapError> {
        let plan = sizes.plan()?;
        let mut random = Random::new(rng);
        Ok(Self {
            sizes,
            pages: Pages::new(volume, rng),
            hasher: Hasher::new(plan.index.blocks, &mut random),
            random,
            labels: Labels::new(&plan),
            index: Oram::new(plan.index),
            spill: Spill::new(&plan),
            values: Oram::new(plan.values),
            len: Word::ZERO,
            bucket: vec![Word::ZERO; 2 * plan.bucket_entries],
            value: vec![Word::ZERO; sizes.value_words],
            failure: None,
        })
    }

    /// Shows `change` whether there is an entry at `key`, and its value or else zeros. It may change the
    /// value, and returns whether there is to be an entry. Returns whether there is one now, which
    /// differs only if the entry is new and the map is full.
    ///
    /// Leaks: one uniformly random leaf of each tree, the number of operations so far, and whatever
    /// `change` leaks.
    pub fn update(
        &mut self,
        key: Key,
        change: impl FnOnce(Flag, &mut [Word]) -> Flag,
    ) -> Result<Flag, MapError> {
        if let Some(failure) = &self.failure {
            return Err(failure.clone());
        }
        // Going on after a bad page would let the host choose which paths work, and watch who notices.
        (self.access(key, change)).inspect_err(|error| self.failure = Some(error.clone()))
    }

    /// Copies out the value at `key`, or zeros. Returns whether there is one.
    ///
    /// Leaks: as [`Map::update`].
    ///
    /// # Panics
    /// Unless `value` has the map's width.
    pub fn find(&mut self, key: Key, value: &mut [Word]) -> Result<Flag, MapError> {
        assert_eq!(value.len(), self.sizes.value_words, "a value's width");
        self.update(key, |found, stored| {
            value.copy_from_slice(stored);
            found
        })
    }

    /// Adds or replaces the value at `key`. Returns whether there was room.
    ///
    /// Leaks: as [`Map::update`].
    ///
    /// # Panics
    /// Unless `value` has the map's width.
    pub fn insert(&mut self, key: Key, value: &[Word]) -> Result<Flag, MapError> {
        assert_eq!(value.len(), self.sizes.value_words, "a value's width");
        self.update(key, |_, stored| {
            stored.copy_from_slice(value);
            Flag::TRUE
        })
    }

    /// Removes the value at `key`. Returns whether there was one.
    ///
    /// Leaks: as [`Map::update`].
    pub fn delete(&mut self, key: Key) -> Result<Flag, MapError> {
        let mut was_there = Flag::FALSE;
        self.update(key, |found, _| {
            was_there = found;
            Flag::FALSE
        })?;
        Ok(was_there)
    }

    /// The number of entries, which is secret.
    pub fn entries(&self) -> Word {
        self.len
    }

    /// What the map has asked of its volume.
    pub fn statistics(&self) -> Statistics {
        Statistics {
            pages_read: self.pages.reads,
            pages_written: self.pages.writes,
        }
    }

    /// The volume, to which the host can do anything at any time.
    pub fn volume(&mut self) -> &mut V {
        &mut self.pages.volume
    }

    fn access(
        &mut self,
        key: Key,
        change: impl FnOnce(Flag, &mut [Word]) -> Flag,
    ) -> Result<Flag, MapError> {
        let (pages, random) = (&mut self.pages, &mut self.random);
        let hash = self.hasher.hash(key);
        let bucket_name = BlockName::numbered(hash.bucket);
        let new_bucket_label = random.label(self.index.layout().depth);
        let bucket_label = (self.labels).exchange(pages, random, hash.bucket, new_bucket_label)?;
        let bucket = &mut self.bucket[..];
        (self.index).take(pages, random, (bucket_name, bucket_label), bucket)?;

        let label = self.spill.remove(bucket, hash);
        (self.values).take(pages, random, (key.0, label), &mut self.value)?;
        let found = has_label(label);
        let others = self.len.wrapping_sub(found.to_word());
        let has_room = others.less_than(Word::new(self.sizes.capacity));
        let is_kept = change(found, &mut self.value) & has_room;
        self.len = others.wrapping_add(is_kept.to_word());

        let label = random.label(self.values.layout().depth);
        (self.values).put(pages, (key.0, label), is_kept, &self.value)?;
        self.spill.add(bucket, hash, is_kept, label)?;
        (self.index).put(pages, (bucket_name, new_bucket_label), Flag::TRUE, bucket)?;
        Ok(is_kept)
    }
}
