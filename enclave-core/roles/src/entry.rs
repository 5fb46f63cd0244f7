//! An entry: gathers its clients' frames into a batch each round, and asks every shard.

mod clients;
mod directory;
mod exchange;
mod fanout;
mod links;
mod mirrors;
mod round;
mod routing;
mod session;
mod split;
mod turns;

use std::{collections::BTreeMap, mem, sync::Arc, time::Duration};

use pingpong_channel::Channel;
use pingpong_protocol::{KEY_WORDS, Parameters, Refusal};
use pingpong_replication::{Batch, Layout, Outcome, SignUpTokens, Stamp, Watermark, Work};
use rand::{RngExt, rngs::ChaCha20Rng};

use self::{
    clients::Clients,
    directory::DirectoryLinks,
    exchange::Exchange,
    links::Links,
    round::{Round, ShardMembers},
};
pub use self::{directory::TurnStats, round::Phase};
use crate::{
    Action, ConnectionId, LinkError, Timeout,
    watermarks::{FIRST_ROUND, Watermarks, is_lone},
};

/// Runs at most one round at a time. A tick that finds one running starts the next as it ends.
///
/// With no clients it runs empty rounds, so that it and the backends still exchange watermarks and
/// status.
pub struct Entry {
    parameters: Parameters,
    layout: Option<Arc<Layout>>,
    clients: Clients,
    links: Links,
    directory: DirectoryLinks,
    exchange: Option<Exchange>,
    id: u64,
    exchanges: u64,
    known: Watermarks,
    tick: u64,
    round_is_due: bool,
    stopping: bool,
    stats: EntryStats,
    rng: ChaCha20Rng,
}

/// Public figures about an entry.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct EntryStats {
    /// The epoch of its layout, or zero.
    pub epoch: u64,
    /// Sessions now.
    pub clients: usize,
    /// Rounds with clients that every shard served.
    pub rounds_served: u64,
    /// Rounds with clients that some shard left unanswered.
    pub rounds_failed: u64,
    /// Ticks that found a round with clients still running.
    pub rounds_late: u64,
    /// Exchanges that were broadcast because some shard's sub-batch was too small.
    pub routing_overflows: u64,
    /// Its clients' turns with the directory.
    pub turns: TurnStats,
}

impl Entry {
    /// An entry with no layout yet, which takes at most `max_clients` sessions.
    pub fn new(parameters: Parameters, max_clients: usize, mut rng: ChaCha20Rng) -> Self {
        Self {
            clients: Clients::new(parameters.clone(), max_clients),
            known: Watermarks::new(&parameters),
            parameters,
            layout: None,
            links: Links::default(),
            directory: DirectoryLinks::default(),
            exchange: None,
            id: rng.random(),
            exchanges: 0,
            tick: FIRST_ROUND,
            round_is_due: false,
            stopping: false,
            stats: EntryStats::default(),
            rng,
        }
    }

    /// Takes only sessions that show one of these.
    pub fn require_sign_up(&mut self, tokens: SignUpTokens) {
        self.clients.sign_up = tokens;
    }

    /// Has every session from now on take turns with the directory, whether or not that can be reached.
    pub fn offer_directory(&mut self) {
        self.clients.has_directory = true;
    }

    /// Keeps what any one backend receives and answers in an exchange within `bytes`, whole views
    /// aside. A larger round is served as several batches, one after another.
    pub fn limit_batches(&mut self, bytes: usize) {
        self.clients.split.limit = bytes;
    }

    /// Uses this layout from the next round on.
    pub fn set_layout(&mut self, layout: Layout) {
        self.layout = Some(Arc::new(layout));
    }

    /// Takes over the channel of a client that has proven its account key.
    pub fn client_up(&mut self, client: ConnectionId, channel: Channel) {
        self.clients.admit(client, channel, self.tick);
        if self.layout.is_none() {
            self.clients.refuse_all(Refusal::Unavailable);
        }
    }

    /// Takes over the channel to the attested backend at `address`.
    pub fn link_up(&mut self, link: ConnectionId, address: String, channel: Channel) {
        self.links.add(link, address, channel);
    }

    /// Takes over the channel to an attested copy of the directory.
    pub fn directory_up(&mut self, link: ConnectionId, channel: Channel) {
        self.directory.add(link, channel, self.tick);
    }

    /// Takes a sealed message from a client or a node.
    pub fn receive(&mut self, from: ConnectionId, sealed: &[u8]) {
        if self.directory.contains(from) {
            return (self.directory).receive((from, sealed), self.tick, &mut self.clients);
        }
        if !self.links.contains(from) {
            return self.clients.receive(from, sealed, self.tick);
        }
        if let Err(error) = self.absorb(from, sealed) {
            self.close_link(from, error);
        }
        self.advance();
    }

    /// Forgets a client or a node whose connection has ended.
    pub fn closed(&mut self, connection: ConnectionId) {
        self.clients.forget(connection);
        self.directory.remove(connection, &mut self.clients);
        self.forget_link(connection);
        self.advance();
    }

    /// Starts a round.
    pub fn tick(&mut self) {
        self.tick += 1;
        self.round_is_due = true;
        self.clients.send_welcomes();
        self.clients.refuse_silent(self.tick);
        self.known.forget_old(self.tick);
        let oldest = self
            .tick
            .saturating_sub(Timeout::NODE.rounds(&self.parameters));
        self.directory.tick(oldest, &mut self.clients);
        if let Some(exchange) = &self.exchange {
            self.stats.rounds_late += u64::from(!exchange.round.is_empty());
            for link in exchange.overdue(&self.parameters, self.tick) {
                self.close_link(link, LinkError::TimedOut);
            }
        }
        self.advance();
    }

    /// Lets the running round end, then ends every session.
    pub fn stop(&mut self) {
        self.stopping = true;
        self.advance();
    }

    /// Whether [`Self::stop`] has run its course.
    pub fn has_stopped(&self) -> bool {
        self.stopping && self.exchange.is_none()
    }

    /// Whether a round could be served now.
    pub fn is_ready(&self) -> bool {
        let is_served =
            |layout: &Arc<Layout>| self.links.cover(layout, |id| self.links.is_current(id));
        !self.stopping && self.layout.as_ref().is_some_and(is_served)
    }

    /// The number and the phase of the exchange in flight, if clients wait for it.
    pub fn in_flight(&self) -> Option<(u64, Phase)> {
        let round = &self.exchange.as_ref()?.round;
        (!round.is_empty()).then_some((self.exchanges, round.phase))
    }

    /// What has to be done since the last call.
    pub fn take_actions(&mut self) -> Vec<Action> {
        mem::take(&mut self.clients.actions)
    }

    /// Public figures.
    pub fn stats(&self) -> EntryStats {
        EntryStats {
            epoch: self.layout.as_ref().map_or(0, |layout| layout.epoch()),
            clients: self.clients.count(),
            turns: self.clients.turns,
            ..self.stats
        }
    }

    fn absorb(&mut self, from: ConnectionId, sealed: &[u8]) -> Result<(), LinkError> {
        let answer = self.links.open(from, &self.parameters.lanes(), sealed)?;
        self.known.learn(&answer.replica.watermarks, self.tick);
        let exchange = self.exchange.as_mut().ok_or(LinkError::OutOfTurn)?;
        // Applied at once: the backend has advanced its mirrors even if this round goes on to fail.
        if let Outcome::Watch(shown) = &answer.outcome {
            for (lane, shown) in shown.iter() {
                self.clients
                    .mirror((from, lane), exchange.watchers_at(from, lane), shown)?;
            }
        }
        exchange.absorb(from, answer, self.tick)
    }

    /// Advances the round as far as it can without waiting for an answer.
    fn advance(&mut self) {
        loop {
            if let Some(exchange) = self.exchange.take_if(|exchange| exchange.is_over()) {
                self.conclude(exchange);
            } else if self.exchange.is_some() {
                return;
            } else if let Some(layout) = self.layout.clone()
                && self.clients.split.has_more()
            {
                self.start_round(layout);
            } else if self.stopping {
                return self.clients.refuse_all(Refusal::ShuttingDown);
            } else if !mem::take(&mut self.round_is_due) {
                return;
            } else if let Some(layout) = self.layout.clone() {
                self.start_round(layout);
            }
        }
    }

    fn start_round(&mut self, layout: Arc<Layout>) {
        let copies = self.links.of(&layout);
        let mut homes = self.clients.gather(&layout, &copies, &self.links);
        if !self.links.cover(&layout, |_| true) {
            // The shards that can be reached still hear from this entry, in an empty round.
            self.fail(&mem::take(&mut homes));
        }
        let round = Round::new(&self.parameters, layout, homes, &mut self.rng);
        self.stats.routing_overflows += u64::from(round.has_overflowed());
        self.ask(round, copies);
    }

    fn conclude(&mut self, exchange: Exchange) {
        let has_lost_a_copy = exchange.has_lost_a_copy();
        let (mut round, copies) = match exchange.finish() {
            Ok(served) => served,
            Err(round) => return self.fail(&round.homes),
        };
        if round.is_empty() {
            return;
        }
        let watermark = Watermark {
            entry: self.id,
            number: self.exchanges,
            age: Duration::ZERO,
        };
        self.known.learn(&[watermark], self.tick);
        if round.phase == Phase::Notify && has_lost_a_copy {
            // A copy has missed this exchange. The other copies must learn its watermark before
            // clients are answered, or that knowledge could be lost with this entry. Notifying
            // twice changes nothing.
            self.ask(round, copies);
        } else if round.phase == Phase::Notify {
            self.stats.rounds_served += u64::from(!self.clients.split.has_more());
            self.clients.answer(round, &copies);
        } else {
            if !is_lone(self.id, &self.known.tell(self.tick)) {
                round.turn_away_early_writes();
            }
            round.start_notifying(&mut self.rng);
            self.stats.routing_overflows += u64::from(round.has_overflowed());
            self.ask(round, copies);
        }
    }

    /// Sends the round's current phase to `copies`, which lists links per shard of its layout.
    fn ask(&mut self, round: Round, copies: Vec<Vec<ConnectionId>>) {
        self.exchanges += 1;
        let stamp = Stamp {
            epoch: round.layout.epoch(),
            entry: self.id,
            number: self.exchanges,
            watermarks: self.known.tell(self.tick),
        };
        let mut exchange = Exchange::new(round, copies.iter().map(Vec::len).sum(), self.tick);
        for (position, mut links) in copies.into_iter().enumerate() {
            links.retain(|&link| self.links.contains(link));
            let (work, keys) = exchange.round.work(position);
            let mut batch = Batch {
                stamp: stamp.clone(),
                work,
            };
            let reads = keys.map(|_, keys| keys.as_chunks::<KEY_WORDS>().0);
            let by_lane = reads.map(|_, reads| self.links.share_reads(&links, reads.len()));
            let mut shares = Vec::new();
            for (copy, &link) in links.iter().enumerate() {
                let share = by_lane.map(|_, shares| shares[copy].clone());
                if let Work::Store(batches) = &mut batch.work {
                    for (lane, batch) in batches.iter_mut() {
                        batch.reads = reads[lane][share[lane].clone()].as_flattened().to_vec();
                    }
                }
                let sealed = self.links.seal(link, &batch.encode());
                (self.clients.actions).extend(sealed.map(|sealed| Action::Send(link, sealed)));
                shares.push((link, share));
            }
            let total = reads.iter().map(|(_, reads)| reads.len()).sum();
            exchange.expect(position, total, shares.into_iter());
        }
        self.exchange = Some(exchange);
    }

    fn fail(&mut self, homes: &BTreeMap<u32, ShardMembers>) {
        self.stats.rounds_failed += u64::from(!homes.values().all(ShardMembers::is_empty));
        self.clients.fail(homes.values());
    }

    fn close_link(&mut self, link: ConnectionId, error: LinkError) {
        self.forget_link(link);
        self.clients.actions.push(Action::CloseLink(link, error));
    }

    fn forget_link(&mut self, link: ConnectionId) {
        self.links.remove(link);
        if let Some(exchange) = &mut self.exchange {
            exchange.give_up_on(link);
        }
    }
}
