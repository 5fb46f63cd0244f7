//! The border between secret and public values.

use crate::Word;
use crate::cpu::memcheck;

/// Why a secret may be made public. Searching for `Reveal::` lists every place where one is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reveal {
    /// The value is about to be encrypted, and only the ciphertext leaves the enclave.
    Sealed,
    /// The bucket that a lookup scans. It is a pseudorandom function of a key that is read once,
    /// under a hash key that never leaves its enclave, so it is uniform whether or not the read hits.
    ProbedBucket,
    /// Whether a session showed a valid sign-up token. The host sees a refused session end.
    SignUp,
    /// With padded routing, whether some shard got more requests than its sub-batch holds. The
    /// round is then broadcast, which the host sees.
    RoutingOverflow,
    /// A test or a benchmark checks a result. Never used in an enclave.
    Test,
}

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
