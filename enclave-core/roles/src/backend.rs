//! A backend: one copy of a shard's PING and PONG.

mod accounts;
mod giver;
mod holdings;
mod progress;
mod pull;
mod taker;

use std::{collections::BTreeMap, mem, sync::Arc};

use pingpong_channel::Channel;
use pingpong_oblivious::Threads;
use pingpong_pong::{Merge, Merged, Stats};
use pingpong_protocol::Parameters;
use pingpong_replication::{
    Answer, Ask, Batch, Gift, Layout, Outcome, Report, Stamp, Standing, StoreAnswer, Work,
};
use rand::rngs::ChaCha20Rng;

use self::{holdings::Holdings, taker::Taker};
use crate::{Action, ConnectionId, LinkError};

/// Answers the batches of any number of entries. Between them it takes what it lacks from other
/// backends, and gives them what they lack.
pub struct Backend {
    holdings: Holdings,
    taker: Taker,
    links: BTreeMap<ConnectionId, Link>,
    /// Batches that have come and are not served yet.
    waiting: Vec<(ConnectionId, Batch)>,
    actions: Vec<Action>,
}

/// Who is at the other end of a backend's link.
#[derive(Clone, Debug)]
pub enum Peer {
    /// An entry, which has dialled this backend.
    Entry,
    /// A backend that has dialled this one.
    Taker,
    /// The backend that this one has dialled at this address.
    Giver(String),
}

/// Public figures about a backend.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BackendStats {
    /// The epoch of its layout, or zero.
    pub epoch: u64,
    /// Whether it could stand in for its other copies.
    pub is_serving: bool,
    /// Entries that send it batches.
    pub links: usize,
    /// Accounts that live here.
    pub mailboxes: usize,
    /// Those of them that have the file lane.
    pub file_lane_accounts: usize,
    /// How many would fit, at the present share of those.
    pub mailbox_limit: usize,
    /// Mailboxes from other backends that found no room.
    pub mailboxes_left_out: u64,
    /// The stores of all lanes together.
    pub store: Stats,
    /// The memory for the accounts.
    pub store_limit: u64,
    /// How often it has taken what it lacked from another copy.
    pub catch_ups: u64,
    /// The shards that its layout has it take from.
    pub move_sources: usize,
    /// Those that it has taken everything from.
    pub move_sources_done: usize,
    /// Bytes of mailboxes and rings that it has received.
    pub transferred_bytes: u64,
}

struct Link {
    channel: Channel,
    peer: Peer,
}

impl Backend {
    /// An empty backend that layouts name by `address`. It admits as many accounts as
    /// [`crate::Capacity`] says that `memory` bytes hold.
    pub fn new(parameters: Parameters, address: String, memory: u64, mut rng: ChaCha20Rng) -> Self {
        Self {
            holdings: Holdings::new(parameters, memory, &mut rng),
            taker: Taker::new(address),
            links: BTreeMap::new(),
            waiting: Vec::new(),
            actions: Vec::new(),
        }
    }

    /// Lets a large batch's reads and notifications run on these threads.
    pub fn use_threads(&mut self, threads: Arc<dyn Threads>) {
        for (_, lane) in self.holdings.accounts.lanes.iter_mut() {
            lane.store.use_threads(threads.clone());
            lane.mailboxes.use_threads(threads.clone());
        }
    }

    /// Follows this layout, which must be newer than the last. The caller keeps a link to each of
    /// [`Layout::peers_of`] this backend.
    pub fn set_layout(&mut self, layout: Layout) {
        self.taker.set_layout(layout, &mut self.holdings);
        self.send_asks();
    }

    /// Takes over the channel to an attested node.
    pub fn link_up(&mut self, link: ConnectionId, peer: Peer, channel: Channel) {
        if let Peer::Giver(address) = &peer {
            self.taker.link_up(link, address.clone(), &self.holdings);
        }
        self.links.insert(link, Link { channel, peer });
        self.send_asks();
    }

    /// Forgets a link whose connection has ended.
    pub fn closed(&mut self, link: ConnectionId) {
        self.links.remove(&link);
        self.waiting.retain(|&(from, _)| from != link);
        self.taker.link_down(link);
        self.holdings.progress.link_down(link);
    }

    /// Takes a sealed message from a node.
    ///
    /// Leaks: a batch's counts, and which mailboxes and rings pass.
    pub fn receive(&mut self, from: ConnectionId, sealed: &[u8]) {
        if let Err(error) = self.take(from, sealed) {
            self.close(from, error);
        }
        self.send_asks();
    }

    /// Counts a round. Absences are measured by this count, never by the host's clock.
    pub fn tick(&mut self) {
        self.holdings.tick();
        for link in self.taker.tick(&self.holdings) {
            self.close(link, LinkError::TimedOut);
        }
        self.send_asks();
    }

    /// Stops waiting for the other copies that cannot be reached. The host decides this, as it could
    /// by wiping them: it costs delay, and no privacy.
    pub fn start_alone(&mut self) {
        self.taker.start_alone(&mut self.holdings);
    }

    /// Serves the batches that have come, and returns what has to be done since the last call.
    ///
    /// Batches that have come together share one table and one sweep of the mailboxes. So the busier a
    /// backend is, the less each further entry costs it, and a lone batch waits for nothing.
    ///
    /// Leaks: the batches' counts, and which accounts are connected.
    pub fn take_actions(&mut self) -> Vec<Action> {
        if !self.waiting.is_empty() {
            self.serve_waiting();
        }
        mem::take(&mut self.actions)
    }

    /// The next merge that is due. Run it on another thread; rounds go on meanwhile.
    pub fn start_merge(&mut self) -> Option<Merge> {
        self.holdings.accounts.start_merge()
    }

    /// Puts a merged table in the place of its inputs.
    pub fn finish_merge(&mut self, merged: Merged) {
        self.holdings.accounts.finish_merge(merged);
    }

    /// Public figures.
    pub fn stats(&self) -> BackendStats {
        self.taker.complete(self.holdings.stats(), &self.holdings)
    }

    fn take(&mut self, from: ConnectionId, sealed: &[u8]) -> Result<(), LinkError> {
        let Some(Link { channel, peer }) = self.links.get_mut(&from) else {
            return Ok(());
        };
        let (plain, lanes) = (channel.open(sealed)?, &self.holdings.lanes);
        match peer {
            Peer::Entry if self.waiting.iter().any(|&(link, _)| link == from) => {
                return Err(LinkError::OutOfTurn);
            }
            Peer::Entry => self.waiting.push((from, Batch::decode(lanes, &plain)?)),
            Peer::Taker => {
                let ask = Ask::decode(lanes, &plain)?;
                if let Ask::Report(milestones) = &ask {
                    self.holdings.learn(milestones);
                }
                self.send(
                    from,
                    &giver::give(ask, self.report(), &self.holdings).encode(),
                );
            }
            Peer::Giver(_) => {
                self.taker
                    .take(from, Gift::decode(lanes, &plain)?, &mut self.holdings)?
            }
        }
        Ok(())
    }

    /// Every write comes before any read, and every stamp before the standing that the answers carry.
    /// So no answer claims a batch that it does not reflect, or shows a mark ahead of the news.
    fn serve_waiting(&mut self) {
        let waiting = mem::take(&mut self.waiting);
        for (_, batch) in &waiting {
            self.holdings.learn(&batch.stamp.milestones);
        }
        let (was_current, now) = (self.taker.is_current(&self.holdings), self.holdings.now());
        let (mut outcomes, mut stores, mut notifies) = (Vec::new(), Vec::new(), Vec::new());
        for (from, Batch { stamp, work }) in &waiting {
            let is_held = match work {
                // A move has begun, and a write by the old layout might be left behind.
                Work::Store(_) if stamp.epoch < self.taker.epoch() => {
                    outcomes.push((*from, Outcome::Outdated));
                    continue;
                }
                Work::Store(batch) => {
                    let accounts = &mut self.holdings.accounts;
                    stores.push((*from, batch, accounts.write(batch, now)));
                    // The entry heeds only a current copy's word that a write found no ring.
                    was_current || accounts.has_every_writer(batch)
                }
                Work::Notify(batch) => {
                    notifies.push((*from, batch));
                    true
                }
            };
            self.record(*from, stamp, is_held);
        }
        self.taker.settle(&mut self.holdings);
        let standing = self.standing();

        let accounts = &mut self.holdings.accounts;
        for (from, batch, mut stored) in stores {
            let answer = batch.map(|lane, batch| {
                let keys = if standing.is_current {
                    &batch.reads[..]
                } else {
                    &[]
                };
                StoreAnswer {
                    stored: mem::take(&mut stored[lane]),
                    cells: accounts.lanes[lane].store.read(keys).words().to_vec(),
                }
            });
            outcomes.push((from, Outcome::Store(answer)));
        }
        let shown = accounts
            .notify(&notifies, self.holdings.round, now)
            .into_iter();
        outcomes.extend(
            notifies
                .iter()
                .map(|&(from, _)| from)
                .zip(shown.map(Outcome::Watch)),
        );

        for (to, outcome) in outcomes {
            let standing = standing.clone();
            self.send(
                to,
                &Answer { standing, outcome }.encode(&self.holdings.lanes),
            );
        }
    }

    fn record(&mut self, from: ConnectionId, stamp: &Stamp, is_held: bool) {
        let Holdings {
            progress, round, ..
        } = &mut self.holdings;
        if is_held {
            progress.record(stamp, *round);
        }
        if stamp.epoch >= self.taker.epoch() {
            progress.hear(stamp, from, *round);
        }
    }

    fn standing(&self) -> Standing {
        Standing {
            epoch: self.taker.epoch(),
            is_current: self.taker.is_current(&self.holdings),
            has_mailboxes: self.taker.has_mailboxes(),
            has_rings: self.taker.has_rings(),
            milestones: self.holdings.milestones(),
        }
    }

    fn report(&self) -> Report {
        Report {
            standing: self.standing(),
            holds: self.holdings.progress.holds(),
            hears: self.holdings.progress.hears(),
        }
    }

    fn send_asks(&mut self) {
        for (to, ask) in self.taker.take_asks() {
            self.send(to, &ask.encode());
        }
    }

    fn send(&mut self, to: ConnectionId, plain: &[u8]) {
        if let Some(link) = self.links.get_mut(&to) {
            self.actions
                .push(Action::Send(to, link.channel.seal(plain)));
        }
    }

    fn close(&mut self, link: ConnectionId, error: LinkError) {
        self.closed(link);
        self.actions.push(Action::CloseLink(link, error));
    }
}
