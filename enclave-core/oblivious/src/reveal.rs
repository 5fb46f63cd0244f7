//! The border between secret and public values.

use crate::cpu::memcheck;
use crate::{Reveal, Word};

/// Takes bytes in as secret little-endian words.
///
/// Leaks: the length.
///
/// # Panics
/// If the length is not a multiple of 8.
pub fn conceal(bytes: &[u8]) -> Vec<Word> {
    let (whole, rest) = bytes.as_chunks();
    assert!(rest.is_empty(), "a word takes 8 bytes");
    let word = |bytes: &[u8; 8]| Word(u64::from_le_bytes(*bytes));
    let mut words: Vec<_> = whole.iter().map(word).collect();
    memcheck::mark_secret(&mut words);
    words
}

/// [`conceal`] into words that the caller already has, such as a row.
///
/// Leaks: the length.
///
/// # Panics
/// Unless there are exactly 8 bytes for each word.
pub fn conceal_into(bytes: &[u8], words: &mut [Word]) {
    assert_eq!(bytes.len(), words.len() * 8, "a word takes 8 bytes");
    for (word, bytes) in words.iter_mut().zip(bytes.as_chunks().0) {
        *word = Word(u64::from_le_bytes(*bytes));
    }
    memcheck::mark_secret(words);
}

/// Appends `words` to `out` as public little-endian bytes.
///
/// Leaks: the words, for the reason given.
pub fn reveal_into(words: &[Word], _why: Reveal, out: &mut Vec<u8>) {
    let start = out.len();
    out.extend(words.iter().flat_map(|word| word.0.to_le_bytes()));
    memcheck::mark_public(&mut out[start..]);
}
