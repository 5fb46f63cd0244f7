//! Bounds the work and the memory that callers cost before they have proved anything.
//!
//! Behind a proxy all callers look alike, so the limits are shared. They never touch a session.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use tokio::{sync::oneshot, time::interval};

const MAX_PER_SECOND: usize = 1000;
const REFILLS_PER_SECOND: u32 = 10;

/// The handshakes of one server.
#[derive(Clone)]
pub struct Admission(Arc<Mutex<State>>);

struct State {
    /// Each holds a copy of this node's evidence. One more displaces the oldest, so that stalled
    /// handshakes keep nobody out; the rate leaves each at least a second before that can happen.
    most_running: usize,
    /// Handshakes that may start in a second, and also at once.
    per_second: usize,
    allowance: usize,
    /// Oldest first. Dropping a sender displaces its handshake.
    running: BTreeMap<u64, oneshot::Sender<()>>,
    started: u64,
}

/// The right to run one handshake.
pub struct Permit {
    admission: Admission,
    number: u64,
    displaced: oneshot::Receiver<()>,
}

impl Admission {
    /// For so many at once.
    pub fn new(most_running: usize) -> Self {
        let per_second = MAX_PER_SECOND.min(most_running.div_ceil(2));
        Self(Arc::new(Mutex::new(State {
            most_running,
            per_second,
            allowance: per_second,
            running: BTreeMap::new(),
            started: 0,
        })))
    }

    /// How many may start in a second.
    pub fn per_second(&self) -> usize {
        self.state().per_second
    }

    /// `None` if handshakes are coming faster than the rate.
    pub fn admit(&self) -> Option<Permit> {
        let mut state = self.state();
        state.allowance = state.allowance.checked_sub(1)?;
        if state.running.len() == state.most_running {
            state.running.pop_first();
        }
        state.started += 1;
        let (number, (sender, displaced)) = (state.started, oneshot::channel());
        state.running.insert(number, sender);
        Some(Permit {
            admission: self.clone(),
            number,
            displaced,
        })
    }

    /// Runs on a timer, so that a flood of callers causes no reads of the host's clock.
    pub async fn keep_refilling(self) {
        let mut ticks = interval(Duration::from_secs(1) / REFILLS_PER_SECOND);
        loop {
            ticks.tick().await;
            self.refill();
        }
    }

    fn refill(&self) {
        let mut state = self.state();
        let more = state.per_second.div_ceil(REFILLS_PER_SECOND as usize);
        state.allowance = state.per_second.min(state.allowance + more);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Permit {
    /// Completes when newer handshakes have taken this one's place.
    pub async fn displaced(&mut self) {
        (&mut self.displaced).await.ok();
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.admission.state().running.remove(&self.number);
    }
}

#[cfg(test)]
mod tests {
    use std::iter;

    use tokio::sync::oneshot::error::TryRecvError;

    use super::*;

    const MAX_HANDSHAKES: usize = 2048;

    fn flood(admission: &Admission) -> Vec<Permit> {
        iter::from_fn(|| admission.admit()).collect()
    }

    #[test]
    fn handshakes_start_no_faster_than_the_rate_however_long_none_came() {
        let admission = Admission::new(MAX_HANDSHAKES);
        (0..100).for_each(|_| admission.refill());
        assert_eq!(flood(&admission).len(), 1000);
        admission.refill();
        assert_eq!(flood(&admission).len(), 100);
    }

    #[test]
    fn only_stalled_handshakes_displace_the_oldest_and_not_within_a_second() {
        let tenths_survived = |others_stall: bool| {
            let admission = Admission::new(MAX_HANDSHAKES);
            let mut oldest = admission.admit().unwrap();
            let mut stalled = Vec::new();
            (0..100).position(|_| {
                stalled.extend(flood(&admission).into_iter().filter(|_| others_stall));
                assert!(admission.state().running.len() <= MAX_HANDSHAKES);
                admission.refill();
                oldest.displaced.try_recv() == Err(TryRecvError::Closed)
            })
        };
        assert_eq!(tenths_survived(true), Some(11));
        assert_eq!(tenths_survived(false), None);
    }
}
