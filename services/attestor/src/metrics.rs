//! `/metrics` and `/healthz`.

use std::{fmt, sync::Arc};

use axum::{
    Router,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::get,
};
use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};

use crate::cache::Cache;

const OPENMETRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Labelled<M> = Family<Vec<(&'static str, String)>, M>;

/// Clones count together.
#[derive(Clone)]
pub(crate) struct Metrics {
    verdicts: Labelled<Counter>,
    fetches: Labelled<Counter>,
    upcoming_refusals: Counter,
}

impl Default for Metrics {
    /// The usual series begin at zero, since Prometheus cannot see the step that creates one.
    fn default() -> Self {
        let [verdicts, fetches] = <[Labelled<Counter>; 2]>::default();
        for (counter, label, value) in [
            (&verdicts, "verdict", "Admitted"),
            (&fetches, "result", "ok"),
            (&fetches, "result", "error"),
        ] {
            counter
                .get_or_create(&vec![(label, value.into())])
                .inc_by(0);
        }
        Self {
            verdicts,
            fetches,
            upcoming_refusals: Counter::default(),
        }
    }
}

impl Metrics {
    /// `verdict` is `Admitted` or a refusal's reason.
    pub(crate) fn count_verdict(&self, verdict: &str) {
        self.verdicts
            .get_or_create(&vec![("verdict", verdict.into())])
            .inc();
    }

    pub(crate) fn count_upcoming_refusal(&self) {
        self.upcoming_refusals.inc();
    }

    pub(crate) fn count_fetch(&self, good: bool) {
        let result = if good { "ok" } else { "error" };
        self.fetches
            .get_or_create(&vec![("result", result.into())])
            .inc();
    }

    pub(crate) fn router(&self, cache: Option<Arc<Cache>>) -> Router {
        let metrics = self.clone();
        let scrape = move || async move {
            let text = metrics.render(cache.as_deref());
            text.map(|text| ([(CONTENT_TYPE, OPENMETRICS)], text))
                .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
        };
        Router::new()
            .route("/metrics", get(scrape))
            .route("/healthz", get(async || "ok\n"))
    }

    /// The gauges are made afresh, so that an evicted family leaves no series behind.
    fn render(&self, cache: Option<&Cache>) -> Result<String, fmt::Error> {
        let [age, expiry, evaluation, newest, deadline] = <[Labelled<Gauge>; 5]>::default();
        if let Some(cache) = cache {
            for (family, state) in cache.states() {
                let (Some(copy), upcoming) = (state.good, state.upcoming.as_deref()) else {
                    continue;
                };
                let in_use = copy.summary.evaluation_number;
                let latest = upcoming.map_or(in_use, |upcoming| upcoming.evaluation_number);
                let due = upcoming.map(|upcoming| (&deadline, cache.deadline(&copy, upcoming)));
                let labels = vec![
                    ("fmspc", hex::encode_upper(family.fmspc)),
                    ("ca", family.ca.to_string()),
                ];
                for (gauge, value) in [
                    (&age, cache.age_seconds(&copy)),
                    (&expiry, copy.summary.expires_at),
                    (&evaluation, in_use.into()),
                    (&newest, latest.into()),
                ]
                .into_iter()
                .chain(due)
                {
                    gauge
                        .get_or_create(&labels)
                        .set(value.try_into().unwrap_or(i64::MAX));
                }
            }
        }

        let mut registry = Registry::with_prefix("pingpong_attestor");
        registry.register("verdicts", "Nodes judged", self.verdicts.clone());
        registry.register(
            "collateral_fetches",
            "Fetches of a family's collateral",
            self.fetches.clone(),
        );
        registry.register(
            "collateral_age_seconds",
            "Time since the last good fetch",
            age,
        );
        registry.register(
            "collateral_expiry_timestamp_seconds",
            "When the last good copy expires",
            expiry,
        );
        registry.register(
            "collateral_evaluation_number",
            "The last good copy's TCB evaluation",
            evaluation,
        );
        registry.register(
            "newest_evaluation_number",
            "The newest TCB evaluation that the service has",
            newest,
        );
        registry.register(
            "evaluation_deadline_timestamp_seconds",
            "When a newer TCB evaluation may take the place of the one in use",
            deadline,
        );
        registry.register(
            "newest_evaluation_refusals",
            "Nodes admitted that the newest TCB evaluation would refuse",
            self.upcoming_refusals.clone(),
        );
        let mut text = String::new();
        encode(&mut text, &registry)?;
        Ok(text)
    }
}
