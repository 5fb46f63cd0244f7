//! What a node needs from a trusted execution environment.

use crate::{Collateral, Floors, PlatformKind, Report};

/// A source of quotes for the enclave that it runs in.
pub trait Platform: Send + Sync {
    /// The root that certifies its quotes.
    fn kind(&self) -> PlatformKind;

    /// This enclave's measurements, by a path that the host cannot alter.
    fn report(&self) -> Result<Report, PlatformError>;

    /// Makes a quote that holds `report_data`. May block, and may be called from several threads.
    fn quote(&self, report_data: &[u8; 64]) -> Result<Vec<u8>, PlatformError>;

    /// Collateral that is current at `now`, if this platform issues its own.
    fn collateral(&self, _now: u64) -> Result<Option<Collateral>, PlatformError> {
        Ok(None)
    }

    /// The floors of the release that runs here. The host must have no say in them.
    fn floors(&self) -> Floors {
        Floors::RELEASE
    }
}

/// A platform could not do what it was asked. The text says why, and what to do.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct PlatformError(pub String);
