//! What a node shows of itself: readiness, metrics, and the figures that the operator asks for.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use axum::{
    Router,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use pingpong_attest::Identity;
use pingpong_roles::{BackendStats, DirectoryStats, EntryStats};
use tokio::sync::watch;
use tonic_health::{ServingStatus, server::HealthReporter};

use crate::metrics::Metrics;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub(crate) struct Status {
    pub(crate) metrics: Metrics,
    pub(crate) entry: watch::Sender<EntryStats>,
    /// Only on a backend.
    pub(crate) backend: watch::Sender<Option<BackendStats>>,
    /// Only on a copy of the directory.
    pub(crate) directory: watch::Sender<Option<DirectoryStats>>,
    failure: OnceLock<String>,
    ready: watch::Sender<bool>,
    is_stopping: AtomicBool,
}

impl Status {
    pub(crate) fn new() -> Self {
        Self {
            metrics: Metrics::new(),
            entry: watch::Sender::default(),
            backend: watch::Sender::default(),
            directory: watch::Sender::default(),
            failure: OnceLock::new(),
            ready: watch::Sender::new(false),
            is_stopping: AtomicBool::new(false),
        }
    }

    /// Returns whether that is news.
    pub(crate) fn set_ready(&self, ready: bool) -> bool {
        self.ready.send_if_modified(|was| {
            !self.is_stopping.load(Relaxed) && std::mem::replace(was, ready) != ready
        })
    }

    /// Makes the node unready for good, whatever the rounds that are still queued find.
    pub(crate) fn stop(&self) {
        self.ready.send_modify(|ready| {
            self.is_stopping.store(true, Relaxed);
            *ready = false;
        });
    }

    /// Leaves the cause for which the machine is about to stop.
    pub(crate) fn fail(&self, cause: String) {
        self.failure.set(cause).ok();
    }

    pub(crate) fn failure(&self) -> &str {
        (self.failure.get()).map_or("the thread that runs the rounds has failed", String::as_str)
    }

    /// Keeps the gRPC health service in step with readiness.
    pub(crate) async fn report_health(self: Arc<Self>, reporter: HealthReporter, service: &str) {
        let mut ready = self.ready.subscribe();
        loop {
            let is_ready = *ready.borrow_and_update();
            let status = if is_ready {
                ServingStatus::Serving
            } else {
                ServingStatus::NotServing
            };
            reporter.set_service_status("", status).await;
            reporter.set_service_status(service, status).await;
            ready.changed().await.ok();
        }
    }

    pub(crate) fn http_routes(self: Arc<Self>, identity: Arc<Identity>) -> Router {
        let status = self.clone();
        let metrics = move || {
            let expiry = identity
                .collateral()
                .and_then(|collateral| collateral.expires_at());
            std::future::ready((
                [(CONTENT_TYPE, OPEN_METRICS)],
                status.metrics.to_text(expiry),
            ))
        };
        Router::new()
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(move || std::future::ready(self.readiness())))
            .route("/metrics", get(metrics))
    }

    fn readiness(&self) -> (StatusCode, &'static str) {
        let is_copy = self.backend.borrow().is_some() || self.directory.borrow().is_some();
        let cause = match (*self.ready.borrow(), is_copy) {
            (true, _) => return (StatusCode::OK, "ready\n"),
            _ if self.is_stopping.load(Relaxed) => "not ready: stopping\n",
            (false, true) => "not ready: no layout, or this copy is catching up\n",
            (false, false) => "not ready: no layout, or a shard has no current copy in reach\n",
        };
        (StatusCode::SERVICE_UNAVAILABLE, cause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_node_that_is_stopping_never_serves_again() {
        let status = Status::new();
        assert!(status.set_ready(true));
        status.stop();
        assert!(!status.set_ready(true) && !status.set_ready(false));
        let stopping = (StatusCode::SERVICE_UNAVAILABLE, "not ready: stopping\n");
        assert_eq!(status.readiness(), stopping);
    }
}
