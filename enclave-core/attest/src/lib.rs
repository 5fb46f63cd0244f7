//! Quote verification, policy and the handshake that asks for a quote.
//!
//! A node makes an [`Identity`] on a [`Platform`]. Whoever connects to it runs an [`Initiator`]
//! against its [`Responder`], and gets a channel only if a [`Verifier`] admits the node's
//! evidence under a [`Policy`]. Nothing here does I/O or reads a clock: `now` is Unix seconds.

#![forbid(unsafe_code)]

mod approval;
mod collateral;
mod dcap;
mod evidence;
mod floors;
mod handshake;
mod identity;
mod ids;
mod peers;
mod pki;
mod platform;
mod platform_kind;
mod policy;
mod policy_error;
mod quote;
mod refusal;
#[cfg(feature = "simulated")]
mod simulated;
mod tcb;
mod verifier;
mod wire;

pub use approval::Approver;
pub use collateral::{Collateral, CollateralSummary, root_crl_url};
pub use evidence::{Challenge, Evidence, Role, UnknownRole};
pub use floors::Floors;
pub use handshake::{Credentials, HandshakeError, Initiator, Responder, peer_enclave};
pub use identity::{Identity, IdentityError};
pub use ids::{Approval, ApprovalKey, Measurement, PlatformId};
pub use platform::{Platform, PlatformError};
pub use platform_kind::PlatformKind;
pub use policy::Policy;
pub use policy_error::PolicyError;
pub use quote::{Family, PckCa, Quote, Report};
pub use refusal::{QuoteRefusal, Reason, rfc3339};
#[cfg(feature = "simulated")]
pub use simulated::SimulatedPlatform;
pub use tcb::{Tcb, TcbStatus};
pub use verifier::{Verdict, Verifier};

/// The ISV product id of `pingpong-node`, in either role.
pub const PRODUCT_ID: u16 = 1;

/// The ISV security version of this release. Raise it, and [`Floors::RELEASE`], with a security fix.
pub const SVN: u16 = 1;

#[cfg(test)]
mod tests;
