//! The attestor's counters.

use prometheus_client::metrics::{counter::Counter, family::Family};

pub(crate) type Labelled<M> = Family<Vec<(&'static str, String)>, M>;

/// Clones count together.
#[derive(Clone)]
pub(crate) struct Metrics {
    pub(crate) verdicts: Labelled<Counter>,
    pub(crate) fetches: Labelled<Counter>,
    pub(crate) upcoming_refusals: Counter,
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
}
