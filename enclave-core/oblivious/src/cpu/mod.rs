//! Everything that talks to the processor directly, and so all of the project's unsafe code.

pub(crate) mod allocator;
pub(crate) mod memcheck;
pub(crate) mod memory;
pub(crate) mod scalar;
pub(crate) mod vector;
