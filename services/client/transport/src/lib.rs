//! Carries a client's frames to a cluster and back, and knows nothing of what they hold.
//!
//! A [`Dialer`] reaches an entry by the user's [route](proxy), and verifies it against the [`Profile`].
//! A [`Link`] seals a frame scheduler's frames for that entry, and [`keep_connected`] sends them on time.

#![forbid(unsafe_code)]

mod clock;
mod dial;
mod doctor;
mod error;
mod link;
mod pacer;
mod pausable;
mod profile;
pub mod proxy;
mod stream;

pub use clock::since_epoch;
pub use dial::Dialer;
pub use doctor::{Check, Doctor, Examination, Finding, Outcome};
pub use error::ConnectionError;
pub use link::{Link, VERSIONS};
pub use pacer::{Signal, Timer, keep_connected};
pub use profile::{Profile, ProfileError};
