//! An enclave's side of what `pingpong-protocol` defines: the same bytes, held as secret words.

pub(crate) mod digest;
pub(crate) mod header;
pub(crate) mod notification;
pub(crate) mod reply;
pub(crate) mod request;
pub(crate) mod sign_up;
