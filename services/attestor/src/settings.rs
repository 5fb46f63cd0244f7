//! How an attestor is set up.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, UNIX_EPOCH},
};

use anyhow::ensure;
use hyper::Uri;
use pingpong_attest::{Floors, PlatformKind};

/// One of Intel's successive judgements of patch levels.
#[derive(Clone, Copy, Debug)]
pub enum Evaluation {
    /// The one with this `tcbEvaluationDataNumber`. Failing that, a later one.
    Number(u32),
    /// The newest.
    Early,
    /// The one of about a year ago, which may be below the nodes' floor.
    Standard,
}

impl Default for Evaluation {
    fn default() -> Self {
        Self::Number(Floors::RELEASE.evaluation_number)
    }
}

/// Tells the time, in Unix seconds.
pub type Clock = Arc<dyn Fn() -> u64 + Send + Sync>;

/// Everything but the addresses to listen on.
pub struct Settings {
    /// Where collateral comes from. Without one, evidence must bring its own.
    pub source: Option<Source>,
    /// The time by which collateral is judged.
    pub clock: Clock,
}

/// A service with Intel's PCS API, version 4, and how to use it.
#[derive(Clone, Debug)]
pub struct Source {
    /// Its address, with or without `/sgx/certification/v4/`.
    pub url: Uri,
    /// Where the root CRL is, if not at the service or at the address in the root certificate.
    pub root_crl_url: Option<Uri>,
    /// A PEM file of TLS roots to trust beside the system's, for a private PCCS.
    pub extra_tls_roots: Option<PathBuf>,
    /// The root that signs its collateral.
    pub platform: PlatformKind,
    /// Which evaluation to ask for.
    pub evaluation: Evaluation,
    /// How long a good copy is kept before it is fetched again.
    pub refresh: Duration,
    /// How long a family is left alone after its fetch failed.
    pub cool_down: Duration,
    /// How long one request may take.
    pub timeout: Duration,
    /// The wait before a request's first retry. It doubles with each.
    pub first_retry: Duration,
    /// How many processor families are kept.
    pub capacity: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            source: None,
            clock: Arc::new(|| UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs())),
        }
    }
}

impl Source {
    /// A source of Intel's collateral, with the default pace.
    pub fn new(url: Uri) -> Self {
        Self {
            url,
            root_crl_url: None,
            extra_tls_roots: None,
            platform: PlatformKind::Sgx,
            evaluation: Evaluation::default(),
            refresh: Duration::from_secs(3600),
            cool_down: Duration::from_secs(30),
            timeout: Duration::from_secs(10),
            first_retry: Duration::from_millis(500),
            capacity: 64,
        }
    }
}

/// Reads an HTTP or HTTPS address. Plain HTTP is safe enough, since all collateral is signed.
pub fn parse_url(text: &str) -> anyhow::Result<Uri> {
    let url: Uri = text.trim().parse()?;
    let plain_host = url
        .authority()
        .is_some_and(|host| !host.as_str().contains('@'));
    ensure!(
        matches!(url.scheme_str(), Some("http" | "https")) && plain_host && url.query().is_none(),
        "expected http(s)://HOST[:PORT][/PATH], with no user or query"
    );
    Ok(url)
}
