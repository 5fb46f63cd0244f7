//! `dialing`: how long a trace's messages wait if people must dial, and if they need not.
//!
//! Dialing is a queueing model, as in the paper's Appendix C. PingPong's delays are measured, by a
//! replay of the busiest hour.

use std::{collections::HashMap, fmt, path::PathBuf};

use serde::Serialize;

use crate::{
    replay::hour,
    trace::{Message, Trace},
};

/// The lengths of a conversation, in seconds, that the paper tries.
const WINDOWS: [u32; 6] = [30, 60, 120, 180, 240, 300];
/// The paper's seconds for a message within a conversation. Dialing itself is free.
const DELIVERY: f64 = 0.5;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Lines of `sender receiver time`, the time in seconds
    trace: PathBuf,
}

#[derive(Serialize)]
pub(crate) struct Report {
    messages: usize,
    dialing: Vec<Dialing>,
    /// In the busiest hour.
    pingpong: hour::Report,
}

#[derive(Serialize)]
struct Dialing {
    window_s: u32,
    /// Of the whole trace.
    #[serde(flatten)]
    delays: Delays,
    busiest_hour: Delays,
}

#[derive(Serialize)]
struct Delays {
    mean_s: f64,
    median_s: f64,
    p99_s: f64,
    /// The messages that had to queue.
    waiting_fraction: f64,
}

pub(crate) fn run(args: &Args) -> anyhow::Result<Report> {
    let trace = Trace::read(&args.trace, usize::MAX)?;
    let hour = trace.busiest_hour();
    let dialing = |window_s: u32| Dialing {
        window_s,
        delays: Delays::of(dialing_waits(&trace.messages, window_s.into())),
        busiest_hour: Delays::of(dialing_waits(&hour.messages, window_s.into())),
    };
    Ok(Report {
        messages: trace.messages.len(),
        dialing: WINDOWS.map(dialing).into(),
        pingpong: hour::run(&hour, 0)?,
    })
}

/// Time is cut into windows, and a person has one partner in each. A message takes the first
/// window in which both ends are free, or are talking to each other.
fn dialing_waits(messages: &[Message], window: f64) -> Vec<f64> {
    let mut partners = HashMap::new();
    let wait = |&Message { from, to, time, .. }: &Message| {
        let mut number = (time / window).floor() as i64;
        let is_taken = |user, other, number| {
            let partner = partners.get(&(user, number));
            partner.is_some_and(|&partner| partner != other)
        };
        while is_taken(from, to, number) || is_taken(to, from, number) {
            number += 1;
        }
        partners.extend([((from, number), to), ((to, number), from)]);
        (number as f64 * window - time).max(0.0)
    };
    messages.iter().map(wait).collect()
}

impl Delays {
    fn of(mut waits: Vec<f64>) -> Self {
        waits.sort_by(f64::total_cmp);
        let count = waits.len() as f64;
        Self {
            mean_s: DELIVERY + waits.iter().sum::<f64>() / count,
            median_s: DELIVERY + waits[waits.len() / 2],
            p99_s: DELIVERY + waits[waits.len() * 99 / 100],
            waiting_fraction: waits.iter().filter(|&&wait| wait > 0.0).count() as f64 / count,
        }
    }
}

impl fmt::Display for Delays {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let percent = 100.0 * self.waiting_fraction;
        write!(
            f,
            "mean {:>6.1} s, median {:>6.1} s, 99th percentile {:>6.1} s, {percent:>4.1}% queue",
            self.mean_s, self.median_s, self.p99_s
        )
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "Dialing, by a queueing model, for all {} messages:",
            self.messages
        )?;
        for each in &self.dialing {
            writeln!(f, "  {:>3} s windows  {}", each.window_s, each.delays)?;
        }
        writeln!(f, "The same in the busiest hour:")?;
        for each in &self.dialing {
            writeln!(f, "  {:>3} s windows  {}", each.window_s, each.busiest_hour)?;
        }
        write!(f, "PingPong, measured in that hour: {}", self.pingpong)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(text: &str) -> Vec<Message> {
        Trace::parse(text, usize::MAX).unwrap().messages
    }

    #[test]
    fn a_call_waits_while_either_end_talks_to_somebody_else() {
        let trace = messages("1 2 1\n2 1 2\n3 2 3\n1 4 4\n3 1 5\n5 6 6");
        assert_eq!(dialing_waits(&trace, 10.0), [0.0, 0.0, 7.0, 6.0, 15.0, 0.0]);
    }
}
