//! Carries a client's frames to a cluster and back, and knows nothing of what they hold.
//!
//! A [`Dialer`] reaches an entry by the user's [route](proxy), and verifies it against the [`Profile`].
//! A [`Link`] seals a frame scheduler's frames for that entry, and [`keep_connected`] sends them on time.

#![forbid(unsafe_code)]

mod cause;
mod clock;
mod dial;
mod error;
mod link;
mod pacer;
mod pausable;
mod profile;
pub mod proxy;
mod stream;
mod trust;

pub use cause::Cause;
pub use clock::since_epoch;
pub use dial::{Dialer, Greeted, start_transport};
pub use error::ConnectionError;
pub use link::{Link, VERSIONS, admit};
pub use pacer::{Signal, Timer, keep_connected};
pub use profile::{PirProfile, Profile, ProfileError};
pub use stream::Stream;
