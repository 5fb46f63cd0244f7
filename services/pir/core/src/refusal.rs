//! Why a server ends a session.

/// Each cause is public.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    thiserror::Error,
    serde::Serialize,
    serde::Deserialize,
    strum::FromRepr,
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[repr(u8)]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum Refusal {
    #[error("the server has all the clients that it takes; retry later")]
    Full = 1,
    #[error("the server cannot reach its store; retry later")]
    Unavailable = 2,
    #[error("the server wants a valid sign-up token; ask whoever runs it for one")]
    SignUpTokenRefused = 3,
    #[error(
        "the server is full: it has no room for another account; ask whoever runs it to raise its limit"
    )]
    NoRoomForAccount = 4,
    #[error("another session has the account")]
    Superseded = 5,
    #[error("the server received a frame that was damaged, too long or out of turn")]
    BadFrame = 6,
    #[error("the server received more than one frame a round")]
    TooFast = 7,
    #[error("the server heard nothing from this client for too long")]
    Silent = 8,
}

impl Refusal {
    /// Every cause.
    pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;
}

impl From<pingpong_protocol::Malformed> for Refusal {
    fn from(_: pingpong_protocol::Malformed) -> Self {
        Self::BadFrame
    }
}
