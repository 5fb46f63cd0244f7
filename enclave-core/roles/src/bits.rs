//! Secret bits, 64 to a word.

use pingpong_oblivious::Word;

/// Packs words that are each 0 or 1.
///
/// Leaks: their number.
pub(crate) fn pack(bits: impl Iterator<Item = Word>) -> Vec<Word> {
    let mut words = Vec::new();
    for (index, bit) in bits.enumerate() {
        words.resize(index / 64 + 1, Word::ZERO);
        words[index / 64] |= bit << (index % 64) as u32;
    }
    words
}

/// Each bit as a word that is 0 or 1, the padding of the last word included.
///
/// Leaks: the length.
pub(crate) fn unpack(words: &[Word]) -> impl Iterator<Item = Word> {
    (words.iter()).flat_map(|word| (0..64).map(|bit| word.bit(bit).to_word()))
}
