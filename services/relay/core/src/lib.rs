//! PriFi: a crowd speaks through one relay, and nobody can tell which member spoke.
//!
//! A [`Member`], a [`Guard`] and the [`Relay`] are state machines: frames and the time go in, frames
//! and events come out. None is `Clone` and none is ever stored, since a copy could use a pad twice.
//!
//! An **epoch** starts with a shuffle that gives each member anonymous **slots**, and is a row of
//! **rounds**. In a round the relay sends every member the same frame, and each answers with its
//! **pads**, to which the owner of an open slot adds a **cell**. `docs/design/relay.md` has the rest.

#![forbid(unsafe_code)]

mod blame;
mod charter;
mod exit_rule;
mod expulsion;
mod fault;
mod files;
pub mod frames;
mod group;
mod guard;
mod identity;
mod lock;
mod member;
mod pads;
mod pipe;
mod relay;
mod roster;
mod schedule;
mod shuffle;
mod sigma;
mod slot;
#[cfg(test)]
mod tests;

pub use self::{
    exit_rule::ExitRule,
    expulsion::Expulsions,
    fault::{Fault, Refusal},
    files::{FileError, Membership},
    guard::Guard,
    identity::{AnyIdentity, PublicKey, SecretKey},
    member::{Crowd, Member, MemberOutput, PostError, PostId, Verification, Verified, check_post},
    pipe::{SessionEvent, SessionId},
    relay::{Relay, RelayOutput, RelayStatus, Timing},
    roster::{Address, Parties, Party, Role, Roster, Server},
};

/// The most members of a roster. A round's work grows with the square of the crowd.
pub const MAX_MEMBERS: usize = 256;
/// The most guards of a roster.
pub const MAX_GUARDS: usize = 8;
/// The smallest crowd in which anybody speaks.
pub const MIN_CROWD: usize = 2;
/// The longest post.
pub const MAX_POST_BYTES: usize = 4000;
