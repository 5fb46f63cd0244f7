//! Sign-up tokens: shared secrets with which a cluster keeps strangers from using up its room.

use pingpong_oblivious::{Flag, Reveal, Word, all_equal, conceal};
use pingpong_protocol::{SIGN_UP_WORDS, SignUpError, parse_sign_up_tokens};

/// The tokens that an entry accepts. The default asks for none.
#[derive(Clone, Default)]
pub struct SignUpTokens(Vec<Word>);

impl SignUpTokens {
    /// Reads tokens that are separated by white space.
    pub fn parse(list: &str) -> Result<Self, SignUpError> {
        Ok(Self(conceal(parse_sign_up_tokens(list)?.as_flattened())))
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
    use pingpong_protocol::sign_up_hash;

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
