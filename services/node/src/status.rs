//! What a node shows of itself: readiness, metrics, and the figures that the operator asks for.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use pingpong_attest::Identity;
use pingpong_roles::{BackendStats, DirectoryStats, EntryStats};
use pingpong_serving::Monitored;
use tokio::sync::watch;
use tonic_health::{ServingStatus, server::HealthReporter};

use crate::metrics::Metrics;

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

    fn obstacle(&self) -> Option<&'static str> {
        let is_copy = self.backend.borrow().is_some() || self.directory.borrow().is_some();
        match (*self.ready.borrow(), is_copy) {
            (true, _) => None,
            _ if self.is_stopping.load(Relaxed) => Some("stopping"),
            (false, true) => Some("no layout, or this copy is catching up"),
            (false, false) => Some("no layout, or a shard has no current copy in reach"),
        }
    }
}

pub(crate) struct Monitor(pub(crate) Arc<Status>, pub(crate) Arc<Identity>);

impl Monitored for Monitor {
    fn metrics(&self) -> String {
        let Self(status, identity) = self;
        let expiry = identity.collateral().and_then(|it| it.expires_at());
        status.metrics.to_text(expiry)
    }

    fn obstacle(&self) -> Option<&'static str> {
        self.0.obstacle()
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
        assert_eq!(status.obstacle(), Some("stopping"));
    }
}
