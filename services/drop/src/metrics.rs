//! Metrics and probes. A server cannot tell a tip from cover, so none of them can.

use std::{
    ops::Deref,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use pingpong_client_transport::since_epoch;
use pingpong_drop_core::{Identity, Refusal};
use pingpong_serving::Monitored;
use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::{self, ConstGauge},
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::settings::JAMMED_BITS;

/// The peer counts as down after so many seconds of silence.
const PEER_TIMEOUT: u64 = 10;

type Gauge = gauge::Gauge<u64, AtomicU64>;

/// Also what the server's parts tell each other of the epoch, the peer and a jam.
#[derive(Clone)]
pub(crate) struct Metrics(Arc<Values>);

pub(crate) struct Values {
    pub(crate) epoch: Gauge,
    pub(crate) last_epoch_writes: Gauge,
    pub(crate) desks: Gauge,
    pub(crate) card_expiry: Gauge,
    pub(crate) last_collection: Gauge,
    pub(crate) resets: Counter,
    pub(crate) batches: Histogram,
    writes: Family<[(&'static str, &'static str); 1], Counter>,
    peer_seen: AtomicU64,
    jam_reported: AtomicU64,
    epoch_seconds: u64,
    base_work_bits: u8,
}

impl Metrics {
    pub(crate) fn new(identity: &Identity, base_work_bits: u8) -> Self {
        let writes = Family::default();
        for outcome in Refusal::ALL.iter().map(|it| it.1).chain(["accepted"]) {
            writes.get_or_create_owned(&[("outcome", outcome)]);
        }
        Self(Arc::new(Values {
            epoch: Gauge::default(),
            last_epoch_writes: Gauge::default(),
            desks: Gauge::default(),
            card_expiry: Gauge::default(),
            last_collection: Gauge::default(),
            resets: Counter::default(),
            batches: Histogram::new(exponential_buckets(0.001, 2.0, 16)),
            writes,
            peer_seen: AtomicU64::new(0),
            jam_reported: AtomicU64::new(0),
            epoch_seconds: identity.parameters().epoch_seconds.into(),
            base_work_bits,
        }))
    }
}

/// What the monitoring port shows.
pub(crate) struct Monitor(pub(crate) Metrics, pub(crate) Arc<Identity>);

impl Monitored for Monitor {
    fn metrics(&self) -> String {
        self.0.render()
    }

    fn status(&self) -> Option<String> {
        let Self(metrics, identity) = self;
        let status = serde_json::json!({
            "side": identity.side(),
            "key": identity.keys()[identity.side() as usize],
            "peer_up": metrics.is_peer_up(),
            "epoch": metrics.epoch.get(),
            "desks": metrics.desks.get(),
            "jammed": metrics.is_jammed(),
        });
        Some(status.to_string())
    }

    /// A side must be reachable before its peer can find it.
    fn obstacle(&self) -> Option<&'static str> {
        None
    }
}

impl Deref for Metrics {
    type Target = Values;

    fn deref(&self) -> &Values {
        &self.0
    }
}

impl Values {
    pub(crate) fn count(&self, refusal: Option<Refusal>) {
        let label = Refusal::ALL.iter().find(|it| Some(it.0) == refusal);
        let outcome = label.map_or("accepted", |it| it.1);
        self.writes.get_or_create(&[("outcome", outcome)]).inc();
    }

    pub(crate) fn peer_seen(&self) {
        self.peer_seen.store(since_epoch().as_secs(), Relaxed);
    }

    pub(crate) fn peer_lost(&self) {
        self.peer_seen.store(0, Relaxed);
    }

    pub(crate) fn report_jam(&self, now: u64) {
        self.jam_reported.store(now, Relaxed);
    }

    /// The proof of work that side a asks for now.
    pub(crate) fn work_bits(&self) -> u8 {
        self.base_work_bits + u8::from(self.is_jammed()) * JAMMED_BITS
    }

    fn is_peer_up(&self) -> bool {
        since_epoch().as_secs() < self.peer_seen.load(Relaxed) + PEER_TIMEOUT
    }

    /// A journalist's client repeats its report for as long as the jam lasts.
    fn is_jammed(&self) -> bool {
        since_epoch().as_secs() <= self.jam_reported.load(Relaxed) + 2 * self.epoch_seconds
    }

    fn render(&self) -> String {
        let end = (self.epoch.get() + 1) * self.epoch_seconds;
        // Before the first epoch nothing is overdue.
        let overdue = since_epoch().as_secs().saturating_sub(end) * self.epoch.get().min(1);
        let mut registry = Registry::with_prefix("pingpong_drop");
        for (name, help, value) in [
            (
                "peer_up",
                "1 while the other side is in touch",
                self.is_peer_up().into(),
            ),
            (
                "epoch_overdue_seconds",
                "How long ago the open epoch should have closed",
                overdue,
            ),
            (
                "last_epoch_writes",
                "The writes of the last closed epoch",
                self.last_epoch_writes.get(),
            ),
            (
                "jammed",
                "1 while a journalist finds the pool jammed",
                self.is_jammed().into(),
            ),
            (
                "work_bits",
                "The proof of work of a write",
                self.work_bits().into(),
            ),
            ("desks", "Open desks", self.desks.get()),
            (
                "card_expiry_timestamp_seconds",
                "When the first card expires",
                self.card_expiry.get(),
            ),
            (
                "last_collection_timestamp_seconds",
                "When a journalist last read",
                self.last_collection.get(),
            ),
        ] {
            registry.register(name, help, ConstGauge::new(value));
        }
        registry.register("writes", "Writes, by outcome", self.writes.clone());
        registry.register(
            "resets",
            "Open epochs that were discarded",
            self.resets.clone(),
        );
        registry.register(
            "batch_seconds",
            "The time of a batch of writes",
            self.batches.clone(),
        );
        let mut text = String::new();
        encode(&mut text, &registry).expect("writing to a String cannot fail");
        text
    }
}
