//! How a client shows its sign-up token.

/// Words that a token takes in the first frame of a session.
pub const SIGN_UP_WORDS: usize = 4;

/// A token as it travels. Zeros stand for none.
pub fn sign_up_hash(token: Option<&str>) -> [u8; SIGN_UP_WORDS * 8] {
    token.map_or_else(Default::default, |token| {
        blake3::derive_key("pingpong v1 sign-up token", token.as_bytes())
    })
}
