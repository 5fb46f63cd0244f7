//! A node's metrics. Every figure is one that the host could count by watching, and none would
//! differ had every request been a dummy.

use std::{
    sync::{Mutex, MutexGuard, PoisonError, atomic::AtomicU64},
    time::Duration,
};

use pingpong_attest::HandshakeError;
use pingpong_channel::ChannelError;
use pingpong_protocol::{Parameters, Refusal};
use pingpong_roles::{BackendStats, DirectoryStats, EntryStats, Phase, TurnStats};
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

type Labels<const N: usize> = [(&'static str, String); N];
type Seconds = Gauge<f64, AtomicU64>;

/// The registry, with the metrics that every role has.
pub(crate) struct Metrics {
    registry: Mutex<Registry>,
    epoch: Gauge,
    collateral_expiry: Family<Labels<0>, Gauge>,
    attestations: Family<Labels<2>, Counter>,
}

impl Metrics {
    pub(crate) fn new() -> Self {
        let this = Self {
            registry: Mutex::new(Registry::with_prefix("pingpong")),
            epoch: Gauge::default(),
            collateral_expiry: Family::default(),
            attestations: Family::default(),
        };
        this.add(
            "layout_epoch",
            "The epoch of the layout in use, or 0",
            this.epoch.clone(),
        );
        this.add(
            "peer_attestations",
            "Verdicts on other nodes' quotes",
            this.attestations.clone(),
        );
        this.add(
            "collateral_expiry_timestamp_seconds",
            "When the collateral beside this node's quote expires",
            this.collateral_expiry.clone(),
        );
        drop(this.attestations("admitted", "Admitted"));
        this
    }

    pub(crate) fn to_text(&self, collateral_expiry: Option<u64>) -> String {
        if let Some(time) = collateral_expiry {
            set(&self.collateral_expiry.get_or_create(&[]), time);
        }
        let mut text = String::new();
        encode(&mut text, &self.registry()).expect("writing to a String cannot fail");
        text
    }

    /// Counts the end of a handshake with another node. One that merely broke is no verdict.
    pub(crate) fn count_attestation(&self, refusal: Option<&HandshakeError>) {
        let (result, reason) = match refusal {
            None => ("admitted", "Admitted".into()),
            Some(HandshakeError::Refused(refusal)) => ("refused", refusal.reason().to_string()),
            Some(HandshakeError::ParametersDiffer { .. }) => ("refused", "ParametersDiffer".into()),
            Some(HandshakeError::Channel(ChannelError::NoCommonVersion { .. })) => {
                ("refused", "NoCommonVersion".into())
            }
            Some(error) if error.is_refusal() => ("refused", "Other".into()),
            Some(_) => return,
        };
        self.attestations(result, &reason).inc();
    }

    fn attestations(&self, result: &str, reason: &str) -> Counter {
        let labels = [("result", result.into()), ("reason", reason.into())];
        self.attestations.get_or_create_owned(&labels)
    }

    fn add<M: Metric + Clone>(&self, name: &str, help: &str, metric: M) -> M {
        self.registry().register(name, help, metric.clone());
        metric
    }

    fn new_metric<M: Metric + Clone + Default>(&self, name: &str, help: &str) -> M {
        self.add(name, help, M::default())
    }

    fn describe(&self, parameters: &Parameters) {
        let interval: Seconds = self.new_metric("round_interval_seconds", "The length of a round");
        interval.set(parameters.round().as_secs_f64());
    }

    fn registry(&self) -> MutexGuard<'_, Registry> {
        self.registry.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct EntryMetrics {
    epoch: Gauge,
    clients: Gauge,
    served: Counter,
    failed: Counter,
    late: Counter,
    overflows: Counter,
    turns: Family<Labels<1>, Counter>,
    refusals: Family<Labels<1>, Counter>,
    phases: Family<Labels<1>, Histogram>,
}

impl EntryMetrics {
    pub(crate) fn register(all: &Metrics, parameters: &Parameters, max_clients: u32) -> Self {
        all.describe(parameters);
        set(
            &all.new_metric(
                "connected_clients_limit",
                "The most sessions that this entry takes",
            ),
            max_clients,
        );
        let from_a_millisecond = || Histogram::new(exponential_buckets(0.001, 2.0, 15));
        let this = Self {
            epoch: all.epoch.clone(),
            clients: all.new_metric("connected_clients", "Sessions on this entry"),
            served: all.new_metric(
                "rounds_served",
                "Rounds with clients that every shard answered",
            ),
            failed: all.new_metric("rounds_failed", "Rounds with clients that failed"),
            late: all.new_metric(
                "rounds_late",
                "Ticks that found the last round still running",
            ),
            overflows: all.new_metric(
                "routing_overflows",
                "Padded exchanges that had to be broadcast",
            ),
            turns: all.new_metric(
                "entry_directory_turns",
                "Clients' requests to the directory, dummies included",
            ),
            refusals: all.new_metric("sessions_refused", "Sessions that this entry ended"),
            phases: all.add(
                "round_phase_duration_seconds",
                "How long each exchange with the backends took",
                Family::<_, _>::new_with_constructor(from_a_millisecond),
            ),
        };
        Refusal::ALL
            .into_iter()
            .for_each(|cause| drop(this.refusals(cause)));
        this
    }

    pub(crate) fn record(&self, stats: EntryStats) {
        set(&self.epoch, stats.epoch);
        set(&self.clients, stats.clients);
        raise(&self.served, stats.rounds_served);
        raise(&self.failed, stats.rounds_failed);
        raise(&self.late, stats.rounds_late);
        raise(&self.overflows, stats.routing_overflows);
        let TurnStats {
            answered,
            late,
            unavailable,
            full,
        } = stats.turns;
        for (outcome, total) in [
            ("answered", answered),
            ("late", late),
            ("unavailable", unavailable),
            ("full", full),
        ] {
            raise(
                &self.turns.get_or_create(&[("outcome", outcome.into())]),
                total,
            );
        }
    }

    pub(crate) fn refusals(&self, cause: Refusal) -> Counter {
        self.refusals
            .get_or_create_owned(&[("reason", format!("{cause:?}"))])
    }

    pub(crate) fn time(&self, phase: Phase, took: Duration) {
        let labels = [("phase", format!("{phase:?}").to_lowercase())];
        self.phases
            .get_or_create(&labels)
            .observe(took.as_secs_f64());
    }
}

/// A metric's name, its help, and where in a role's figures it is.
type Figure<S> = (&'static str, &'static str, fn(&S) -> u64);

#[rustfmt::skip]
const BACKEND_GAUGES: [Figure<BackendStats>; 12] = [
    ("serving", "1 if this copy could stand in for its shard", |s| s.is_serving.into()),
    ("linked_entries", "Entries that send batches here", |s| s.links as u64),
    ("mailboxes", "Accounts whose home is this shard", |s| s.mailboxes as u64),
    ("file_lane_accounts", "Those of them that have the file lane", |s| s.file_lane_accounts as u64),
    ("mailboxes_limit", "The most accounts that fit, at the present share of those", |s| s.mailbox_limit as u64),
    ("store_tables", "Tables that a read probes", |s| s.store.tables as u64),
    ("store_cells", "Cells in tables, dummies included", |s| s.store.cells as u64),
    ("store_bytes", "Memory of rings, tables and running merges", |s| s.store.bytes),
    ("store_limit_bytes", "The memory for accounts", |s| s.store_limit),
    ("store_merges_running", "Merges that are queued or running", |s| s.store.merges_running as u64),
    ("move_sources", "Shards that the layout has this copy take from", |s| s.move_sources as u64),
    ("move_sources_done", "Those that it has taken everything from", |s| s.move_sources_done as u64),
];

#[rustfmt::skip]
const BACKEND_COUNTERS: [Figure<BackendStats>; 4] = [
    ("store_urgent_rebuilds", "Times that a round waited for tables, because merges were behind", |s| s.store.urgent_rebuilds),
    ("catch_ups", "Times that this copy took what it lacked from another", |s| s.catch_ups),
    ("transferred_bytes", "Mailboxes and rings received from other backends", |s| s.transferred_bytes),
    ("mailboxes_left_out", "Mailboxes from other backends that found no room", |s| s.mailboxes_left_out),
];

#[rustfmt::skip]
const DIRECTORY_GAUGES: [Figure<DirectoryStats>; 6] = [
    ("directory_level", "1 if this copy holds the state", |s| s.is_level.into()),
    ("directory_leader", "1 if this copy leads", |s| s.is_leader.into()),
    ("directory_followers", "Copies that follow this one", |s| s.followers as u64),
    ("directory_accounts", "Accounts that have room, with or without a name", |s| s.accounts as u64),
    ("directory_accounts_limit", "The most accounts that fit", |s| s.capacity.into()),
    ("directory_founded_timestamp_seconds", "When the directory last started empty or lost something, or 0", |s| s.founded.into()),
];

#[rustfmt::skip]
const DIRECTORY_COUNTERS: [Figure<DirectoryStats>; 4] = [
    ("directory_requests", "Requests served, dummies included", |s| s.requests),
    ("directory_page_reads", "Pages read from the volume", |s| s.pages_read),
    ("directory_page_writes", "Pages written to the volume", |s| s.pages_written),
    ("directory_loads", "Times that this copy loaded the leader's state", |s| s.loads),
];

/// Metrics that each repeat one of a role's figures.
pub(crate) struct Figures<S> {
    gauges: Vec<(Gauge, Figure<S>)>,
    counters: Vec<(Counter, Figure<S>)>,
}

pub(crate) type BackendMetrics = Figures<BackendStats>;
pub(crate) type DirectoryMetrics = Figures<DirectoryStats>;

impl BackendMetrics {
    pub(crate) fn register(all: &Metrics, parameters: &Parameters) -> Self {
        all.describe(parameters);
        all.new_metric::<Seconds>(
            "retention_seconds",
            "How long an absent account's cells are kept",
        )
        .set(parameters.retention_secs.into());
        Self::new(all, |s| s.epoch, &BACKEND_GAUGES, &BACKEND_COUNTERS)
    }
}

impl DirectoryMetrics {
    pub(crate) fn register(all: &Metrics) -> Self {
        Self::new(all, |s| s.epoch, &DIRECTORY_GAUGES, &DIRECTORY_COUNTERS)
    }
}

impl<S> Figures<S> {
    fn new(
        all: &Metrics,
        epoch: fn(&S) -> u64,
        gauges: &[Figure<S>],
        counters: &[Figure<S>],
    ) -> Self {
        let gauges = gauges
            .iter()
            .map(|&figure| (all.new_metric(figure.0, figure.1), figure));
        Self {
            gauges: gauges
                .chain([(all.epoch.clone(), ("", "", epoch))])
                .collect(),
            counters: counters
                .iter()
                .map(|&figure| (all.new_metric(figure.0, figure.1), figure))
                .collect(),
        }
    }

    pub(crate) fn record(&self, stats: &S) {
        (self.gauges.iter()).for_each(|(gauge, (.., figure))| set(gauge, figure(stats)));
        (self.counters.iter()).for_each(|(counter, (.., figure))| raise(counter, figure(stats)));
    }
}

fn set(gauge: &Gauge, value: impl TryInto<i64>) {
    gauge.set(value.try_into().unwrap_or(i64::MAX));
}

/// The state machines keep the totals, and each counter has one writer.
fn raise(counter: &Counter, total: u64) {
    counter.inc_by(total - counter.get());
}
