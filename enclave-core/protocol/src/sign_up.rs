//! How a client shows its sign-up token, and which ones a server takes.

const MIN_CHARACTERS: usize = 16;
const MAX_TOKENS: usize = 1024;

/// Words that a token takes in the first frame of a session.
pub const SIGN_UP_WORDS: usize = 4;

/// A token as it travels. Zeros stand for none.
pub fn sign_up_hash(token: Option<&str>) -> [u8; SIGN_UP_WORDS * 8] {
    token.map_or_else(Default::default, |token| {
        blake3::derive_key("pingpong v1 sign-up token", token.as_bytes())
    })
}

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

/// Reads tokens that are separated by white space, into what clients show of them.
pub fn parse_sign_up_tokens(list: &str) -> Result<Vec<[u8; SIGN_UP_WORDS * 8]>, SignUpError> {
    let tokens: Vec<_> = list.split_whitespace().collect();
    let short = (tokens.iter()).position(|token| token.chars().count() < MIN_CHARACTERS);
    match (tokens.len(), short) {
        (0, _) => Err(SignUpError::Empty),
        (count, _) if count > MAX_TOKENS => Err(SignUpError::TooMany(count)),
        (_, Some(position)) => Err(SignUpError::Short(position + 1)),
        _ => Ok(tokens.into_iter().map(Some).map(sign_up_hash).collect()),
    }
}
