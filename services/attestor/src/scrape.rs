//! What the attestor shows to Prometheus.

use std::{fmt, sync::Arc};

use pingpong_serving::Monitored;
use prometheus_client::{encoding::text::encode, metrics::gauge::Gauge, registry::Registry};

use crate::{
    cache::Cache,
    metrics::{Labelled, Metrics},
};

pub(crate) struct Monitor(pub(crate) Metrics, pub(crate) Option<Arc<Cache>>);

impl Monitored for Monitor {
    fn metrics(&self) -> String {
        render(&self.0, self.1.as_deref()).expect("a string takes any text")
    }

    fn obstacle(&self) -> Option<&'static str> {
        None
    }
}

/// The gauges are made afresh, so that an evicted family leaves no series behind.
fn render(metrics: &Metrics, cache: Option<&Cache>) -> Result<String, fmt::Error> {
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
    registry.register("verdicts", "Nodes judged", metrics.verdicts.clone());
    registry.register(
        "collateral_fetches",
        "Fetches of a family's collateral",
        metrics.fetches.clone(),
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
        metrics.upcoming_refusals.clone(),
    );
    let mut text = String::new();
    encode(&mut text, &registry)?;
    Ok(text)
}
