//! Sign-up tokens: shared secrets with which a cluster keeps strangers from using up its room.

use pingpong_oblivious::{Flag, Reveal, Word, all_equal, conceal};
use pingpong_protocol::{SIGN_UP_WORDS, sign_up_hash};

const MIN_CHARACTERS: usize = 16;
const MAX_TOKENS: usize = 1024;

/// The tokens that an entry accepts. The default asks for none.
#[derive(Clone, Default)]
pub struct SignUpTokens(Vec<Word>);

/// A list of tokens that cannot be used. It never shows a token.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SignUpError {
    /// An empty list would let everybody in.
    #[error("the list of sign-up tokens is empty; add one, or leave the setting out")]
    Empty,
    /// One could be guessed.
    #[error("sign-up token {0} is shorter than {MIN_CHARACTERS} characters")]
    Short(usize),
    /// Each session is compared with all of them.
    #[error("there are {0} sign-up tokens; the most is {MAX_TOKENS}")]
    TooMany(usize),
}

impl SignUpTokens {
    /// Reads tokens that are separated by white space.
    pub fn parse(list: &str) -> Result<Self, SignUpError> {
        let tokens: Vec<_> = list.split_whitespace().collect();
        let short = tokens
            .iter()
            .position(|token| token.chars().count() < MIN_CHARACTERS);
        match (tokens.len(), short) {
            (0, _) => Err(SignUpError::Empty),
            (count, _) if count > MAX_TOKENS => Err(SignUpError::TooMany(count)),
            (_, Some(position)) => Err(SignUpError::Short(position + 1)),
            _ => {
                let words = |token| conceal(&sign_up_hash(Some(token)));
                Ok(Self(tokens.into_iter().flat_map(words).collect()))
            }
        }
    }

    /// Whether a session that shows `shown` may go on.
    ///
    /// Leaks: the answer, and not which token it was.
    pub fn admit(&self, shown: &[Word]) -> bool {
        let tokens = self.0.chunks_exact(SIGN_UP_WORDS);
        let open_to_all = Flag::new(self.0.is_empty());
        tokens
            .fold(open_to_all, |known, token| known | all_equal(token, shown))
            .reveal(Reveal::SignUp)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_listed_token_is_admitted_unless_there_is_no_list() {
        let tokens = SignUpTokens::parse("0123456789abcdef\r\n\r\nfedcba9876543210 ").unwrap();
        for (shown, admitted) in [
            (Some("0123456789abcdef"), true),
            (Some("fedcba9876543210"), true),
            (Some("0123456789abcdeF"), false),
            (Some(""), false),
            (None, false),
        ] {
            let shown = conceal(&sign_up_hash(shown));
            assert_eq!(tokens.admit(&shown), admitted);
            assert!(SignUpTokens::default().admit(&shown));
        }
    }

    #[test]
    fn a_list_that_would_not_keep_strangers_out_is_refused() {
        let error = |list: &str| SignUpTokens::parse(list).err();
        assert_eq!(error(" \n"), Some(SignUpError::Empty));
        assert_eq!(
            error("0123456789abcdef secret"),
            Some(SignUpError::Short(2))
        );
        assert_eq!(
            error(&"0123456789abcdef ".repeat(1025)),
            Some(SignUpError::TooMany(1025))
        );
    }
}
