//! What can go wrong on the way to a cluster.

use pingpong_attest::HandshakeError;
use pingpong_channel::ChannelError;
use pingpong_client_core::frames::SessionError;
use pingpong_pir_core::{PirParameterError, Refusal as PirRefusal};
use pingpong_protocol::{Malformed, ParameterError, Refusal};

use crate::cause::Cause;

/// Why a session ended, or did not begin. None depends on what the session carried.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum ConnectionError {
    #[error("cannot reach the cluster at {address}: {cause}")]
    Unreachable { address: String, cause: Cause },
    #[error(transparent)]
    Proxy(#[from] crate::proxy::ProxyError),
    #[error("the connection was lost: {0}")]
    Lost(Cause),
    #[error("the connection was lost: another session has the account")]
    Superseded,
    #[error("the entry did not answer in time")]
    TimedOut,
    #[error(transparent)]
    Channel(#[from] ChannelError),
    #[error(transparent)]
    Handshake(#[from] HandshakeError),
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error("the entry's parameters are refused: {0}")]
    Parameters(ParameterError),
    #[error("the server's parameters are refused: {0}")]
    PirParameters(PirParameterError),
    #[error("the entry has another {0} than the profile names")]
    WrongCluster(&'static str),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    PirRefused(PirRefusal),
    #[error("the cluster wants a valid sign-up token")]
    SignUpToken,
    #[error(
        "this home is an old copy: the account has been online from a newer one, and going on would reuse keys"
    )]
    OldCopy,
}

impl ConnectionError {
    /// Whether the entry was reached and found unfit, so that trying it again is unlikely to help.
    pub(crate) fn is_distrust(&self) -> bool {
        match self {
            Self::Channel(error) => error.is_refusal(),
            Self::Handshake(error) => error.is_refusal(),
            Self::Parameters(_) | Self::PirParameters(_) | Self::WrongCluster(_) => true,
            _ => false,
        }
    }

    /// Whether the cluster is well and has no place for this account, so that haste only adds load.
    pub(crate) fn is_turned_away(&self) -> bool {
        matches!(
            self,
            Self::SignUpToken
                | Self::Refused(Refusal::Full | Refusal::NoRoomForAccount)
                | Self::PirRefused(PirRefusal::Full | PirRefusal::NoRoomForAccount)
        )
    }
}

impl From<SessionError> for ConnectionError {
    fn from(error: SessionError) -> Self {
        match error {
            SessionError::Malformed(malformed) => malformed.into(),
            SessionError::Refused(Refusal::SignUpTokenRefused)
            | SessionError::PirRefused(PirRefusal::SignUpTokenRefused) => Self::SignUpToken,
            SessionError::PirRefused(refusal) => Self::PirRefused(refusal),
            SessionError::Refused(refusal) => refusal.into(),
            SessionError::Superseded => Self::Superseded,
            SessionError::OldCopy => Self::OldCopy,
        }
    }
}

#[cfg(test)]
mod tests {
    use pingpong_client_core::pacing::Retry;

    use super::*;

    #[test]
    fn a_cluster_that_turns_us_away_is_asked_far_less_often_than_one_that_is_down() {
        for cause in [
            Refusal::Full.into(),
            Refusal::NoRoomForAccount.into(),
            ConnectionError::SignUpToken,
        ] {
            let mut retry = Retry::default();
            let waits = [(); 7].map(|()| retry.after(cause.is_turned_away(), false).as_secs());
            assert_eq!(waits, [8, 16, 32, 64, 128, 180, 180]);

            let fault = ConnectionError::TimedOut.is_turned_away();
            assert_eq!(retry.after(fault, false).as_secs(), 8);
            assert_eq!(retry.after(fault, true).as_millis(), 250);
        }
    }
}
