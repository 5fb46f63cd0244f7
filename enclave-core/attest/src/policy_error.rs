//! Why a policy, or one of its values, cannot be read.

use std::fmt;

use crate::refusal::printable;

/// A policy that cannot be read. The text names the field.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(String);

impl PolicyError {
    pub(crate) fn new(message: impl fmt::Display) -> Self {
        Self(printable(&message.to_string()))
    }
}
