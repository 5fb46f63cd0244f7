//! A trace at its own pace, with the default parameters and no file lane: how long each message takes.
//!
//! Clients and nodes are the real ones, on the simulator's clock, where neither the network nor the
//! servers take any time. Its rounds are placed in the trace's time as a real client's are: a frame
//! leaves [`SEND_PHASE`] into a round, and is answered at the next tick.

use std::{
    collections::{BTreeMap, VecDeque},
    fmt,
};

use anyhow::ensure;
use pingpong_client_core::Direction;
use pingpong_protocol::Parameters;
use pingpong_simulator::{Blueprint, Shape, World};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};
use serde::Serialize;

use super::{MESSAGE_BYTES, STALL_ROUNDS, friendships, populate};
use crate::{
    SEND_PHASE,
    progress::Progress,
    trace::{Message, Trace},
};

/// The longest that a client takes to notice a message that another process has queued.
const NOTICE_SECONDS: f64 = 0.05;

/// Delays are seconds from when a message is queued until its recipient has it.
#[derive(Serialize)]
pub(crate) struct Report {
    messages: usize,
    clients: usize,
    mean_s: f64,
    median_s: f64,
    p99_s: f64,
    longest_s: f64,
}

/// One direction of a conversation.
#[derive(Default)]
struct Flow {
    arrived: usize,
    /// When each message that is on its way was queued.
    on_the_way: VecDeque<f64>,
}

pub(crate) fn run(trace: &Trace, seed: u64) -> anyhow::Result<Report> {
    let parameters = Parameters {
        files: None,
        ..Parameters::new("replay")
    };
    let (friendships, places) = friendships(trace)?;
    ensure!(
        places <= parameters.friends,
        "one user has more friends than the default mailbox holds"
    );
    let round = parameters.round().as_secs_f64();
    let blueprint = Blueprint::new(parameters)?;
    let shape = Shape {
        entries: 1,
        shards: 1,
        copies: 1,
    };
    let mut world = World::new(&blueprint, shape, 1, seed)?;
    populate(&mut world, trace.users, &friendships)?;
    world.run_until(STALL_ROUNDS, World::is_idle)?;

    let mut unsent = within_their_seconds(trace, seed);
    let (mut flows, mut delays) = (BTreeMap::<_, Flow>::new(), Vec::new());
    let mut progress = Progress::new("messages", trace.messages.len() as u64)?;
    let last_round = (unsent.back().map_or(0.0, |last| last.time) / round) as u64;
    for number in 0..last_round + STALL_ROUNDS {
        // A step takes in the replies to the tick that began this round, and then sends a frame.
        let began = number as f64 * round;
        let frame_closes = began + SEND_PHASE * round - NOTICE_SECONDS;
        while let Some(&Message { from, to, time }) = unsent.front()
            && time <= frame_closes
        {
            unsent.pop_front();
            world.send(from, to, MESSAGE_BYTES)?;
            let flow = flows.entry((from, to)).or_default();
            flow.on_the_way.push_back(time);
        }
        world.run(1)?;
        for (&(from, to), flow) in &mut flows {
            if !flow.on_the_way.is_empty() {
                let history = world.home(to).history(&from.to_string())?;
                let all = history.iter().filter(|it| it.direction == Direction::In);
                let new = (all.count() - flow.arrived).min(flow.on_the_way.len());
                flow.arrived += new;
                delays.extend(flow.on_the_way.drain(..new).map(|queued| began - queued));
            }
        }
        progress.set(delays.len() as u64, number);
        if delays.len() == trace.messages.len() {
            break;
        }
    }
    ensure!(
        world.audit()?.is_perfect() && delays.len() == trace.messages.len(),
        "not every message arrived once and in order"
    );
    delays.sort_by(f64::total_cmp);
    Ok(Report {
        messages: delays.len(),
        clients: trace.users,
        mean_s: delays.iter().sum::<f64>() / delays.len() as f64,
        median_s: delays[delays.len() / 2],
        p99_s: delays[delays.len() * 99 / 100],
        longest_s: delays[delays.len() - 1],
    })
}

/// The messages from time zero on. A trace in whole seconds would meet every round at the same phase,
/// so each message gets a random moment of its second.
fn within_their_seconds(trace: &Trace, seed: u64) -> VecDeque<Message> {
    let (mut rng, first) = (ChaCha8Rng::seed_from_u64(seed), trace.messages[0].time);
    let mut messages = trace.messages.clone();
    for message in &mut messages {
        message.time = (message.time - first).floor() + rng.random::<f64>();
    }
    messages.sort_by(|a, b| a.time.total_cmp(&b.time));
    messages.into()
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} messages among {} clients: mean {:.1} s, median {:.1} s, 99th percentile {:.1} s, \
             longest {:.1} s",
            self.messages, self.clients, self.mean_s, self.median_s, self.p99_s, self.longest_s
        )
    }
}
