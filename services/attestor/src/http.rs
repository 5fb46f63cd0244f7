//! GET, with retries and limits.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, SystemTime},
};

use anyhow::{anyhow, ensure};
use backon::{ExponentialBuilder, Retryable};
use http_body_util::{BodyExt, Empty, Limited};
use hyper::{HeaderMap, Response, StatusCode, Uri, body::Bytes, header::RETRY_AFTER};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use rustls::{ClientConfig, RootCertStore};
use tokio::time::{Instant, sleep, timeout};

use crate::Source;

const RETRIES: usize = 3;
const MAX_BODY_BYTES: usize = 256 << 10;

/// A longer `Retry-After` fails the fetch, so that no caller waits it out.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// A longer `Retry-After` is cut to this, so that one reply cannot stop refreshes for good.
const LONGEST_SILENCE: Duration = Duration::from_secs(3600);

pub(crate) struct Http {
    client: Client<HttpsConnector<HttpConnector>, Empty<Bytes>>,
    timeout: Duration,
    backoff: ExponentialBuilder,
    /// A rate limit is the service's, not one URL's.
    silent_until: Mutex<Instant>,
}

/// Why one attempt brought no reply to return.
enum Failure {
    /// Another attempt may succeed.
    Transient(anyhow::Error),
    /// The service wants no request for this long, which is more than [`LONGEST_WAIT`].
    RateLimited(Duration),
}

impl Http {
    pub(crate) fn new(source: &Source) -> anyhow::Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        if let Some(path) = &source.extra_tls_roots {
            let extra = rustls_native_certs::load_certs_from_paths(Some(path), None);
            let (added, _) = roots.add_parsable_certificates(extra.certs);
            ensure!(
                added > 0,
                "cannot read a PEM certificate from {path:?}; check PINGPONG_ATTESTOR_PCS_ROOTS"
            );
        }
        ensure!(
            !roots.is_empty() || source.url.scheme_str() != Some("https"),
            "no TLS roots were found for {}; set PINGPONG_ATTESTOR_PCS_ROOTS to a PEM bundle",
            source.url
        );
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum TLS, and collateral is public and signed"
        )]
        let provider = rustls::crypto::ring::default_provider();
        let tls = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tls)
            .https_or_http()
            .enable_http1()
            .build();
        Ok(Self {
            client: Client::builder(TokioExecutor::new())
                .pool_max_idle_per_host(0)
                .build(connector),
            timeout: source.timeout,
            backoff: ExponentialBuilder::new()
                .with_min_delay(source.first_retry)
                .without_max_delay()
                .with_max_times(RETRIES),
            silent_until: Mutex::new(Instant::now()),
        })
    }

    /// Returns the first reply that asking again would not change, whatever its status.
    pub(crate) async fn get(&self, url: &Uri) -> anyhow::Result<Response<Bytes>> {
        (|| self.attempt(url))
            .retry(self.backoff)
            .when(|failure| matches!(failure, Failure::Transient(_)))
            .await
            .map_err(|failure| match failure {
                Failure::Transient(error) => {
                    error.context(format!("GET {url} failed {} times", RETRIES + 1))
                }
                Failure::RateLimited(wait) => anyhow!(
                    "the service asked to be left alone for another {} s",
                    wait.as_secs()
                ),
            })
    }

    async fn attempt(&self, url: &Uri) -> Result<Response<Bytes>, Failure> {
        let wait = self
            .silent_until()
            .saturating_duration_since(Instant::now());
        if wait > LONGEST_WAIT {
            return Err(Failure::RateLimited(wait));
        }
        sleep(wait).await;

        let reply = timeout(self.timeout, self.get_once(url))
            .await
            .unwrap_or_else(|_| Err(anyhow!("no reply within {:?}", self.timeout)))
            .map_err(Failure::Transient)?;
        if !is_transient(reply.status()) {
            return Ok(reply);
        }
        if let Some(wait) = retry_after(reply.headers()) {
            *self.silent_until() = Instant::now() + wait.min(LONGEST_SILENCE);
        }
        Err(Failure::Transient(anyhow!("HTTP {}", reply.status())))
    }

    async fn get_once(&self, url: &Uri) -> anyhow::Result<Response<Bytes>> {
        let (head, body) = self.client.get(url.clone()).await?.into_parts();
        let body = Limited::new(body, MAX_BODY_BYTES).collect().await;
        Ok(Response::from_parts(
            head,
            body.map_err(|error| anyhow!(error))?.to_bytes(),
        ))
    }

    fn silent_until(&self) -> MutexGuard<'_, Instant> {
        (self.silent_until.lock()).unwrap_or_else(PoisonError::into_inner)
    }
}

fn is_transient(status: StatusCode) -> bool {
    status.is_server_error()
        || matches!(
            status,
            StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT
        )
}

/// The header holds either seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?.trim();
    match value.parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => httpdate::parse_http_date(value)
            .ok()?
            .duration_since(SystemTime::now())
            .ok(),
    }
}
