//! The last good collateral of each processor family in use.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use anyhow::ensure;
use pingpong_attest::{Family, PlatformKind, rfc3339};
use tokio::time::{Instant, sleep};

use crate::{
    Clock, Source,
    evaluation::{Fetcher, GoodCopy, Upcoming},
    metrics::Metrics,
};

pub(crate) struct Cache {
    fetcher: Fetcher,
    source: Source,
    clock: Clock,
    metrics: Metrics,
    /// The least recently asked for comes first.
    entries: Mutex<VecDeque<Arc<Entry>>>,
}

struct Entry {
    family: Family,
    state: Mutex<State>,
    /// When to fetch next. Held during a fetch, so that callers who miss together share one.
    due: tokio::sync::Mutex<Instant>,
    /// When to look for a newer evaluation next.
    look_ahead_due: Mutex<Instant>,
}

/// What is known about one family.
#[derive(Clone, Default)]
pub(crate) struct State {
    pub(crate) good: Option<Arc<GoodCopy>>,
    /// The newest evaluation, if it is newer than `good`.
    pub(crate) upcoming: Option<Arc<Upcoming>>,
    /// Why the latest fetch failed; empty if it did not.
    pub(crate) error: String,
}

impl Cache {
    pub(crate) fn new(source: Source, clock: Clock, metrics: Metrics) -> anyhow::Result<Self> {
        Ok(Self {
            fetcher: Fetcher::new(source.clone(), clock.clone())?,
            source,
            clock,
            metrics,
            entries: Mutex::default(),
        })
    }

    pub(crate) fn platform(&self) -> PlatformKind {
        self.source.platform
    }

    pub(crate) fn age_seconds(&self, copy: &GoodCopy) -> u64 {
        (self.clock)().saturating_sub(copy.fetched_at)
    }

    /// Answers from memory while there is a current copy. Only otherwise does it wait for a fetch.
    pub(crate) async fn get(&self, family: Family) -> State {
        let entry = self.entry(family);
        if self.current(&entry).is_none() {
            self.fetch_if_due(&entry).await;
        }
        lock(&entry.state).clone()
    }

    pub(crate) fn states(&self) -> Vec<(Family, State)> {
        let state = |entry: &Arc<Entry>| (entry.family, lock(&entry.state).clone());
        lock(&self.entries).iter().map(state).collect()
    }

    /// When `upcoming` may take the place of `copy`.
    pub(crate) fn deadline(&self, copy: &GoodCopy, upcoming: &Upcoming) -> u64 {
        self.fetcher.deadline(copy, upcoming)
    }

    pub(crate) async fn refresh_for_ever(&self) {
        loop {
            sleep(self.source.refresh.min(self.source.cool_down)).await;
            let entries = lock(&self.entries).clone();
            for entry in entries {
                self.fetch_if_due(&entry).await;
                self.look_ahead_if_due(&entry).await;
            }
        }
    }

    fn entry(&self, family: Family) -> Arc<Entry> {
        let mut entries = lock(&self.entries);
        let position = entries.iter().position(|entry| entry.family == family);
        let entry = position
            .and_then(|index| entries.remove(index))
            .unwrap_or_else(|| {
                Arc::new(Entry {
                    family,
                    state: Mutex::default(),
                    due: Instant::now().into(),
                    look_ahead_due: Instant::now().into(),
                })
            });
        if entries.len() >= self.source.capacity {
            entries.pop_front();
        }
        entries.push_back(Arc::clone(&entry));
        entry
    }

    fn current(&self, entry: &Entry) -> Option<Arc<GoodCopy>> {
        let good = lock(&entry.state).good.clone();
        good.filter(|copy| (self.clock)() < copy.summary.expires_at)
    }

    async fn fetch_if_due(&self, entry: &Entry) {
        let mut due = entry.due.lock().await;
        let cooling_down = !lock(&entry.state).error.is_empty();
        if Instant::now() < *due && (cooling_down || self.current(entry).is_some()) {
            return;
        }
        let fetched = self.fetch(entry).await;
        self.metrics.count_fetch(fetched.is_ok());
        let mut state = lock(&entry.state);
        match fetched {
            Ok(copy) => {
                let evaluation = copy.summary.evaluation_number;
                tracing::info!(family = %entry.family, evaluation, "fetched collateral");
                (state.upcoming).take_if(|upcoming| upcoming.evaluation_number <= evaluation);
                state.good = Some(Arc::new(copy));
                state.error.clear();
                *due = Instant::now() + self.source.refresh;
            }
            Err(error) => {
                state.error = format!("{error:#}");
                tracing::warn!(family = %entry.family, error = ?state.error, "cannot fetch collateral");
                *due = Instant::now() + self.source.cool_down;
            }
        }
    }

    async fn fetch(&self, entry: &Entry) -> anyhow::Result<GoodCopy> {
        let held = self.current(entry);
        let copy = self.fetcher.fetch(entry.family, held.as_deref()).await?;
        ensure!(
            held.is_none_or(|held| !copy.summary.is_behind(&held.summary)),
            "the service sent older collateral than it did before; keeping the newer"
        );
        Ok(copy)
    }

    /// No caller waits for this, and a failure leaves the last warning standing.
    async fn look_ahead_if_due(&self, entry: &Entry) {
        let is_due = *lock(&entry.look_ahead_due) <= Instant::now();
        let Some(copy) = self.current(entry).filter(|_| is_due) else {
            return;
        };
        let (family, evaluation) = (entry.family, copy.summary.evaluation_number);
        match self.fetcher.look_ahead(family, evaluation).await {
            Ok(None) => {}
            Ok(Some(upcoming)) => {
                let newest = upcoming.evaluation_number;
                let deadline = rfc3339(self.deadline(&copy, &upcoming));
                tracing::warn!(
                    %family, evaluation, newest, deadline,
                    "there is a newer TCB evaluation; once the hosts pass it, raise PINGPONG_ATTESTOR_TCB_EVALUATION"
                );
                lock(&entry.state).upcoming = Some(upcoming.into());
            }
            Err(error) => {
                tracing::warn!(%family, error = ?format!("{error:#}"), "cannot look for a newer TCB evaluation")
            }
        }
        *lock(&entry.look_ahead_due) = Instant::now() + self.source.refresh;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
