//! The oldest builds and collateral that a release accepts.

/// The least that an enclave accepts of another.
///
/// An enclave has no clock, so the host can show it collateral of any age. These are what stop it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Floors {
    /// The lowest security version.
    pub svn: u16,
    /// The lowest TCB evaluation number.
    pub evaluation_number: u32,
}

impl Floors {
    /// This release's. Intel was issuing evaluation 21 in July 2026.
    pub const RELEASE: Self = Self {
        svn: 1,
        evaluation_number: 21,
    };
}
