//! A notification, as a backend checks it.

use pingpong_oblivious::{Flag, Word, all_equal, keyed_hash};
use pingpong_protocol::TOKEN_DOMAIN;

/// A notification as an enclave sees it.
#[derive(Clone, Copy)]
pub struct SecretNotification<'a>(pub &'a [Word]);

impl<'a> SecretNotification<'a> {
    /// The word that holds [`Self::index`].
    pub const INDEX: usize = 4;

    /// The mailbox that it claims to be for.
    pub fn mailbox(self) -> &'a [Word] {
        &self.0[..2]
    }

    /// The place that it claims.
    pub fn index(self) -> Word {
        self.0[Self::INDEX]
    }

    /// The mark that it asks for.
    pub fn mark(self) -> Word {
        self.0[5]
    }

    /// Whether the holder of `key` issued its token.
    ///
    /// Leaks: nothing.
    pub fn is_authentic(self, key: &[Word; 4]) -> Flag {
        all_equal(
            &self.0[2..4],
            &token_mac(key, self.index(), self.mark() >> 32),
        )
    }
}

/// The MAC of [`pingpong_protocol::MailboxKey::token`], over secret words.
fn token_mac(key: &[Word; 4], index: Word, generation: Word) -> [Word; 2] {
    let hash = keyed_hash(key, &[Word::new(TOKEN_DOMAIN), index, generation]);
    [hash[0], hash[1]]
}
