//! Metrics and probes. The server is never told a secret, so none of them can show one.

use std::time::Duration;

use pingpong_pir_core::Refusal;
use pingpong_serving::Monitored;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};

pub(crate) struct Monitor {
    registry: Registry,
    /// What `/status` shows.
    status: Vec<(&'static str, Gauge)>,
    /// The server is ready unless this is zero.
    store_up: Option<Gauge>,
}

pub(crate) struct StoreMetrics {
    pub(crate) accounts: Gauge,
    pub(crate) commits: Histogram,
}

pub(crate) struct WorkerMetrics {
    pub(crate) clients: Gauge,
    pub(crate) store_up: Gauge,
    pub(crate) queries: Counter,
    pub(crate) received_bytes: Counter,
    pub(crate) sent_bytes: Counter,
    requests: Counter,
    late_replies: Counter,
    replies: Histogram,
    refusals: Family<[(&'static str, &'static str); 1], Counter>,
}

impl Monitor {
    pub(crate) fn new() -> Self {
        Self {
            registry: Registry::with_prefix("pingpong_pir"),
            status: Vec::new(),
            store_up: None,
        }
    }

    pub(crate) fn for_store(&mut self, max_accounts: u32, accounts: usize) -> StoreMetrics {
        let most: Gauge = self.new_metric("max_accounts", "The limit on accounts");
        let metrics = StoreMetrics {
            accounts: self.new_metric("accounts", "Accounts, online or not"),
            commits: self.seconds("commit_seconds", "The time of a commit to the disk"),
        };
        most.set(max_accounts.into());
        metrics.accounts.set(accounts as i64);
        (self.status).extend([
            ("accounts", metrics.accounts.clone()),
            ("maxAccounts", most),
        ]);
        metrics
    }

    pub(crate) fn for_worker(&mut self, max_clients: u32) -> WorkerMetrics {
        let most: Gauge = self.new_metric("max_clients", "The limit on sessions");
        most.set(max_clients.into());
        let metrics = WorkerMetrics {
            clients: self.new_metric("clients", "Sessions that are open"),
            store_up: self.new_metric("store_up", "1 while the worker has the store's table"),
            queries: self.new_metric(
                "queries",
                "Lattice queries. There are none while rows are broadcast",
            ),
            received_bytes: self.new_metric("received_bytes", "The bytes of frames from clients"),
            sent_bytes: self.new_metric("sent_bytes", "The bytes of frames to clients"),
            requests: self.new_metric("requests", "Requests that were answered"),
            late_replies: self.new_metric("late_replies", "Replies that took over half a round"),
            replies: self.seconds("reply_seconds", "The time from a request to its reply"),
            refusals: self.new_metric("refusals", "Sessions that the worker ended, by cause"),
        };
        Refusal::ALL
            .iter()
            .for_each(|&cause| drop(metrics.refusals(cause)));
        self.status.push(("clients", metrics.clients.clone()));
        self.store_up = Some(metrics.store_up.clone());
        metrics
    }

    fn new_metric<M: Metric + Clone + Default>(&mut self, name: &str, help: &str) -> M {
        let metric = M::default();
        self.registry.register(name, help, metric.clone());
        metric
    }

    fn seconds(&mut self, name: &str, help: &str) -> Histogram {
        let histogram = Histogram::new(exponential_buckets(0.001, 2.0, 16));
        self.registry.register(name, help, histogram.clone());
        histogram
    }
}

impl Monitored for Monitor {
    fn metrics(&self) -> String {
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("writing to a String cannot fail");
        text
    }

    fn status(&self) -> Option<String> {
        let fields = self.status.iter().map(|(name, gauge)| (*name, gauge.get()));
        Some(serde_json::Value::from_iter(fields).to_string())
    }

    fn obstacle(&self) -> Option<&'static str> {
        let is_down = self.store_up.as_ref().is_some_and(|it| it.get() == 0);
        is_down.then_some("no link to the store")
    }
}

impl WorkerMetrics {
    pub(crate) fn refusals(&self, cause: Refusal) -> Counter {
        self.refusals
            .get_or_create_owned(&[("cause", cause.into())])
    }

    /// A client waits three fifths of a round for its reply, and the network needs some of that.
    pub(crate) fn replied(&self, after: Duration, round: Duration) {
        self.requests.inc();
        self.late_replies.inc_by((after > round / 2).into());
        self.replies.observe(after.as_secs_f64());
    }
}
