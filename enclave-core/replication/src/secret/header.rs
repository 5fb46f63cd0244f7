//! What a mailbox remembers of its owner's sessions. All of it is secret.
//!
//! An account has one session. Each starts with a claim, and a mailbox turns away the writes of a
//! session whose claim it does not hold. That stops a second copy of a home before it uses a slot.

use pingpong_oblivious::{Flag, Word};
use pingpong_protocol::HEADER_WORDS;

/// Set by a session's first request, so that no rival claim of the same generation can outrank it.
const CONFIRMED: u64 = 1 << 32;

/// The head of a mailbox, and what each request brings for it.
#[derive(Clone, Copy)]
pub struct Header {
    /// The highest counter in a request.
    pub counter: Word,
    /// The session that has the account.
    pub claim: Word,
    /// The highest bookmark in a request. Only the client knows what it means.
    pub bookmark: Word,
}

impl Header {
    /// Its length.
    pub const WORDS: usize = HEADER_WORDS;

    /// That of a new mailbox.
    pub const EMPTY: Self = Self {
        counter: Word::ZERO,
        claim: Word::ZERO,
        bookmark: Word::ZERO,
    };

    /// The header that `words` start with, and the rest of them.
    pub fn split(words: &[Word]) -> (Self, &[Word]) {
        let header = Self {
            counter: words[0],
            claim: words[1],
            bookmark: words[2],
        };
        (header, &words[Self::WORDS..])
    }

    /// As [`Self::split`] reads it.
    pub fn words(self) -> [Word; Self::WORDS] {
        [self.counter, self.claim, self.bookmark]
    }

    /// Takes the claim of a new session. False if another came first or its counter is behind.
    ///
    /// Leaks: nothing.
    pub fn open(&mut self, session: Self) -> Flag {
        self.take_claim(session.claim, !session.counter.less_than(self.counter));
        let confirmed = Word::new(CONFIRMED);
        (self.claim | confirmed).equals(session.claim | confirmed)
    }

    /// Takes a request's header. False if another session has the account, and then nothing changes.
    ///
    /// Leaks: nothing.
    pub fn record(&mut self, request: Self) -> Flag {
        let claim = request.claim | Word::new(CONFIRMED);
        self.take_claim(claim, Flag::new(true));
        let is_owner = self.claim.equals(claim);
        self.counter = is_owner.select(self.counter.max(request.counter), self.counter);
        self.bookmark = is_owner.select(self.bookmark.max(request.bookmark), self.bookmark);
        is_owner
    }

    /// What two copies know together.
    ///
    /// Leaks: nothing.
    pub fn join(self, other: Self) -> Self {
        Self {
            counter: self.counter.max(other.counter),
            claim: self.claim.max(other.claim),
            bookmark: self.bookmark.max(other.bookmark),
        }
    }

    fn take_claim(&mut self, claim: Word, is_allowed: Flag) {
        let is_newer = (self.claim >> 32).less_than(claim >> 32);
        self.claim = (is_newer & is_allowed).select(claim, self.claim);
    }
}

#[cfg(test)]
mod tests {
    use pingpong_oblivious::Reveal;
    use pingpong_protocol::Claim;

    use super::*;

    fn session(generation: u32, run: u32, counter: u64) -> Header {
        Header {
            counter: Word::new(counter),
            claim: Word::new(Claim { generation, run }.to_u64()),
            bookmark: Word::new(100 + counter),
        }
    }

    fn opened(sessions: &[Header]) -> Header {
        let mut header = Header::EMPTY;
        for &session in sessions {
            header.open(session);
        }
        header
    }

    fn is_served(header: &mut Header, request: Header) -> bool {
        header.record(request).reveal(Reveal::Test)
    }

    fn run(header: Header) -> u32 {
        Claim::from_u64(header.claim.reveal(Reveal::Test)).run
    }

    #[test]
    fn the_first_claim_of_a_generation_wins_and_a_later_generation_fences_it() {
        let (first, rival, later) = (session(1, 5, 1), session(1, 9, 1), session(2, 3, 1));
        let mut header = opened(&[first, rival]);
        assert_eq!(run(header), 5);
        assert!(is_served(&mut header, first));

        header.open(later);
        assert!(!is_served(&mut header, session(1, 5, 7)));
        let untouched = [header.counter, header.bookmark].map(|it| it.reveal(Reveal::Test));
        assert_eq!(untouched, [1, 101]);
        assert!(is_served(&mut header, later));
    }

    #[test]
    fn a_copy_whose_counter_is_behind_does_not_displace_the_session() {
        let mut header = Header::EMPTY;
        assert!(is_served(&mut header, session(1, 5, 8)));
        header.open(session(2, 9, 7));
        assert!(is_served(&mut header, session(1, 5, 8)));
    }

    #[test]
    fn a_session_that_has_sent_a_request_outranks_a_rival_that_reached_another_copy_first() {
        let (owner, rival) = (session(1, 5, 1), session(1, 9, 1));
        let (mut here, mut there) = (opened(&[owner]), opened(&[rival]));
        assert!(is_served(&mut here, owner));
        assert_eq!(run(here.join(there)), 5);
        assert!(is_served(&mut there, owner));
    }
}
