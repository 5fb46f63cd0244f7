//! Why a quote was refused.

use std::{
    fmt,
    time::{Duration, UNIX_EPOCH},
};

/// The cause of a refusal. The names are stable: they reach JSON, metrics and Kubernetes conditions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// The bytes are not a quote or evidence.
    Malformed,
    /// The format is one that this release does not read.
    UnsupportedVersion,
    /// The quote is under another root than the policy's platform.
    WrongPlatform,
    /// There is no collateral to judge the quote by.
    NoCollateral,
    /// The collateral is damaged, forged or for another processor.
    BadCollateral,
    /// Part of the collateral is past its next update.
    CollateralExpired,
    /// Part of the collateral was issued after `now`.
    CollateralNotYetValid,
    /// The quote was changed, or not made by a certified quoting enclave.
    BadSignature,
    /// The processor's certificate or patch level is revoked.
    Revoked,
    /// The patch level is below every level that the collateral lists.
    UnknownTcb,
    /// The host can read this enclave's memory.
    DebugEnclave,
    /// MRSIGNER is not the policy's.
    WrongSigner,
    /// MRENCLAVE is not on the policy's list.
    WrongMeasurement,
    /// The product id is not the policy's.
    WrongProduct,
    /// The security version is below the policy's minimum.
    OldSvn,
    /// The policy does not accept the TCB status.
    TcbStatus,
    /// The policy does not accept an advisory that applies.
    Advisory,
    /// The collateral's evaluation number is below the policy's minimum.
    OldEvaluation,
    /// The processor is not on the policy's list.
    UnknownPlatformId,
    /// A channel's quote was shown at the gate, or the reverse.
    WrongPurpose,
    /// The quote is for the other role.
    WrongRole,
    /// The quote answers another challenge.
    WrongNonce,
    /// The quote is for another certificate request.
    WrongCsr,
    /// The quote is for another Noise key than the peer proved.
    WrongKey,
    /// The report data is not the hash of what the evidence states.
    NotBound,
    /// The node would talk to peers that the policy refuses.
    LowFloor,
    /// The node would pass metadata to builds, machines or patch levels that the policy refuses.
    LaxPeerPolicy,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

/// A [`Reason`], with a message that says what happened and what to do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("quote refused: {message}")]
pub struct QuoteRefusal {
    reason: Reason,
    message: String,
}

impl QuoteRefusal {
    /// The cause, for programs.
    pub fn reason(&self) -> Reason {
        self.reason
    }

    /// The cause and the remedy, for people: one line, safe to print.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl Reason {
    /// A refusal for this reason. The message says what happened and what to do.
    pub fn because(self, message: impl AsRef<str>) -> QuoteRefusal {
        QuoteRefusal {
            reason: self,
            message: printable(message.as_ref()),
        }
    }
}

/// Parsers quote their input in errors, and the input is a stranger's.
pub(crate) fn printable(text: &str) -> String {
    const MAX_CHARS: usize = 800;
    text.chars()
        .take(MAX_CHARS)
        .map(|c| if matches!(c, ' '..='~') { c } else { '?' })
        .collect()
}

/// The last second that X.509 and RFC 3339 can write.
pub(crate) const END_OF_TIME: u64 = 253_402_300_799;

/// Formats Unix seconds as in `2026-07-30T16:11:16Z`.
pub fn rfc3339(seconds: u64) -> String {
    let time = UNIX_EPOCH + Duration::from_secs(seconds.min(END_OF_TIME));
    humantime::format_rfc3339_seconds(time).to_string()
}
