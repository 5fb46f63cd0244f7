//! Sends one frame a round on every stream, by the clock, and times the replies.

use std::{
    collections::VecDeque,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::Context;
use pingpong_protocol::WINDOW;
use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until, timeout},
};

use crate::nodes::connection::Stream;

/// For the replies that are still owed when the load stops.
const LAST_REPLIES: Duration = Duration::from_secs(60);

/// What a stream says, and how it checks what it is told.
pub(super) trait Speaker: Send + 'static {
    fn speak(&mut self) -> Vec<u8>;
    /// Takes the reply to the oldest unanswered frame. False if it tells of a failed round.
    fn hear(&mut self, frame: &[u8]) -> anyhow::Result<bool>;
}

pub(super) struct Load {
    round: Duration,
    stopping: Arc<AtomicBool>,
    streams: JoinSet<anyhow::Result<Vec<Sample>>>,
    phases: Vec<Instant>,
}

struct Sample {
    due: Instant,
    outcome: Outcome,
}

enum Outcome {
    /// Counted from when the frame was due, so a load generator that lags does not hide lateness.
    Served(Duration),
    Failed,
    /// Too many frames were unanswered, so a client would have sent none.
    Skipped,
}

pub(super) struct Timings {
    round: Duration,
    /// For each stream, a moment at which it sent.
    pub(super) phases: Vec<Instant>,
    samples: Vec<Sample>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Latencies {
    pub(super) sent: usize,
    pub(super) late_fraction: f64,
    pub(super) p50: Duration,
    pub(super) p99: Duration,
    pub(super) slowest_ms: Vec<u32>,
}

impl Load {
    pub(super) fn new(round: Duration) -> Self {
        Self {
            round,
            stopping: Arc::default(),
            streams: JoinSet::new(),
            phases: Vec::new(),
        }
    }

    /// Sends at `phase`, and at every whole number of rounds after it that is still to come.
    pub(super) fn add(&mut self, stream: Stream, speaker: impl Speaker, phase: Instant) {
        let mut first = phase;
        while first < Instant::now() {
            first += self.round;
        }
        self.phases.push(phase);
        let stopping = self.stopping.clone();
        self.streams
            .spawn(pace(stream, speaker, first, self.round, stopping));
    }

    /// Stops sending and waits for the last replies. Fails if any stream did.
    pub(super) async fn finish(self) -> anyhow::Result<Timings> {
        self.stopping.store(true, Relaxed);
        let streams = timeout(self.round + LAST_REPLIES, self.streams.join_all()).await;
        let mut samples = Vec::new();
        for stream in streams.context("some frames were never answered")? {
            samples.extend(stream?);
        }
        Ok(Timings {
            round: self.round,
            phases: self.phases,
            samples,
        })
    }
}

async fn pace(
    mut stream: Stream,
    mut speaker: impl Speaker,
    first: Instant,
    round: Duration,
    stopping: Arc<AtomicBool>,
) -> anyhow::Result<Vec<Sample>> {
    let (mut unanswered, mut samples) = (VecDeque::<Instant>::new(), Vec::new());
    let (mut next, mut sending) = (pin!(sleep_until(first)), true);
    while sending || !unanswered.is_empty() {
        tokio::select! {
            frame = stream.receive() => {
                let served = speaker.hear(&frame?.data)?;
                let due = unanswered.pop_front().context("a reply came out of turn")?;
                let outcome = if served { Outcome::Served(due.elapsed()) } else { Outcome::Failed };
                samples.push(Sample { due, outcome });
            }
            () = &mut next, if sending => {
                let due = next.deadline();
                next.as_mut().reset(due + round);
                if stopping.load(Relaxed) {
                    sending = false;
                } else if unanswered.len() < WINDOW {
                    stream.send(speaker.speak())?;
                    unanswered.push_back(due);
                } else {
                    samples.push(Sample { due, outcome: Outcome::Skipped });
                }
            }
        }
    }
    Ok(samples)
}

impl Timings {
    /// With those of another load that ran beside this one.
    pub(super) fn join(mut self, other: Self) -> Self {
        self.phases.extend(other.phases);
        self.samples.extend(other.samples);
        self
    }

    /// Of the frames that were due in `rounds` rounds from `start`. One that left no sample is late.
    pub(super) fn latencies(&self, start: Instant, rounds: u32) -> Latencies {
        let window = start..start + rounds * self.round;
        let (mut served, mut sent) = (Vec::new(), 0);
        let mut slowest_ms = vec![0; rounds as usize];
        for sample in self.samples.iter().filter(|s| window.contains(&s.due)) {
            sent += usize::from(!matches!(sample.outcome, Outcome::Skipped));
            if let Outcome::Served(latency) = sample.outcome {
                let round = (sample.due - start).as_nanos() / self.round.as_nanos();
                let slowest = &mut slowest_ms[round as usize];
                *slowest = (latency.as_millis() as u32).max(*slowest);
                served.push(latency);
            }
        }
        served.sort_unstable();
        let due = self.phases.len() * rounds as usize;
        let on_time = served.partition_point(|&latency| latency <= self.round);
        let percentile = |percent: usize| served.get(served.len() * percent / 100).copied();
        Latencies {
            sent,
            late_fraction: (due - on_time) as f64 / due as f64,
            p50: percentile(50).unwrap_or_default(),
            p99: percentile(99).unwrap_or_default(),
            slowest_ms,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slow_a_failed_a_skipped_and_a_missing_frame_are_all_late() {
        let (zero, millis) = (Instant::now(), Duration::from_millis);
        let samples = [
            (0, Outcome::Served(millis(5000))),
            (1000, Outcome::Served(millis(400))),
            (2000, Outcome::Served(millis(1001))),
            (3000, Outcome::Failed),
            (4000, Outcome::Skipped),
            (6000, Outcome::Served(millis(1))),
        ];
        let sample = |(due, outcome)| Sample {
            due: zero + millis(due),
            outcome,
        };
        let timings = Timings {
            round: millis(1000),
            phases: vec![zero],
            samples: samples.map(sample).into(),
        };
        let expected = Latencies {
            sent: 3,
            late_fraction: 0.8,
            p50: millis(1001),
            p99: millis(1001),
            slowest_ms: vec![400, 1001, 0, 0, 0],
        };
        assert_eq!(timings.latencies(zero + millis(1000), 5), expected);
    }
}
