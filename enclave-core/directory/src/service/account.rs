//! What the directory keeps for each account. Which account is served is public, so this is in no ORAM.

use std::array::from_fn;

use pingpong_directory_protocol::wire::LETTER_SLOTS;
use pingpong_oblivious::{Flag, Word};

use super::{Policy, entries::Place};

/// A claim shows whether a name is held, so it needs a quota. The host sees its outcome, so not that of finds.
const CLAIMS_PER_DAY: u64 = 50;

#[derive(Clone, Copy, Default)]
pub(super) struct Account {
    /// The day of its last request, counted from 1. It is public.
    pub(super) day: u32,
    /// What is left of that day's quotas.
    pub(super) finds_left: Word,
    pub(super) claims_left: Word,
    pub(super) letters_left: Word,
    /// The only name that it may hold. Whether it still does is in that name's entry.
    pub(super) name: [Word; 2],
    /// Where each slot's letter is.
    pub(super) letters: [Place; LETTER_SLOTS],
}

impl Account {
    pub(super) const SECRET_WORDS: usize = 5 + 2 * LETTER_SLOTS;

    pub(super) fn day_of(time: u32) -> u32 {
        time / 86_400 + 1
    }

    /// Gives the quotas anew if another day has begun. Were they applied at once, the host could set
    /// them in turn on forks of the state, and so read the counts.
    pub(super) fn begin(&mut self, now: u32, policy: &Policy) {
        if Self::day_of(now) != self.day {
            self.day = Self::day_of(now);
            self.finds_left = Word::new(policy.lookups_per_day.into());
            self.claims_left = Word::new(CLAIMS_PER_DAY);
            self.letters_left = Word::new(policy.letters_per_day.into());
        }
    }

    /// Leaks: nothing.
    pub(super) fn letter(&self, slot: Word) -> Place {
        let choose = |chosen, (number, place): (u64, &Place)| {
            Place::select(slot.equals(Word::new(number)), *place, chosen)
        };
        (0..).zip(&self.letters).fold(Place::default(), choose)
    }

    /// Leaks: nothing.
    pub(super) fn set_letter_if(&mut self, flag: Flag, slot: Word, new: Place) {
        for (number, place) in (0..).zip(&mut self.letters) {
            *place = Place::select(flag & slot.equals(Word::new(number)), new, *place);
        }
    }

    pub(super) fn secrets(&self) -> Vec<Word> {
        let letters = self
            .letters
            .iter()
            .flat_map(|place| [place.inbox, place.index]);
        [self.finds_left, self.claims_left, self.letters_left]
            .into_iter()
            .chain(self.name)
            .chain(letters)
            .collect()
    }

    pub(super) fn from_secrets(day: u32, words: &[Word]) -> Self {
        Self {
            day,
            finds_left: words[0],
            claims_left: words[1],
            letters_left: words[2],
            name: [words[3], words[4]],
            letters: from_fn(|slot| Place {
                inbox: words[5 + 2 * slot],
                index: words[6 + 2 * slot],
            }),
        }
    }
}
