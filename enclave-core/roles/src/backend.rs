//! A backend: one copy of a shard's PING and PONG.

mod accounts;
mod progress;
mod pull;
mod source;
mod state;
mod target;

use std::{collections::BTreeMap, mem, sync::Arc};

use pingpong_channel::Channel;
use pingpong_oblivious::Threads;
use pingpong_pong::{Merge, Merged, Stats};
use pingpong_protocol::Parameters;
use pingpong_replication::{
    Answer, Batch, Layout, Outcome, ReplicaStatus, SourceStatus, Stamp, StoreAnswer,
    TransferRequest, TransferResponse, Work,
};
use rand::rngs::ChaCha20Rng;

use self::{state::ShardState, target::TransferTarget};
use crate::{Action, ConnectionId, LinkError, watermarks::is_lone};

/// Answers the batches of any number of entries. Between batches it runs transfers: as the target
/// for what it lacks, and as the source for other backends.
pub struct Backend {
    state: ShardState,
    target: TransferTarget,
    links: BTreeMap<ConnectionId, Link>,
    /// Batches that have come and are not served yet.
    waiting: Vec<(ConnectionId, Batch)>,
    /// The newest layout by which an entry that knew of no other has announced cells.
    lone_epoch: u64,
    actions: Vec<Action>,
}

/// Who is at the other end of a link of a backend, or of a copy of the directory.
#[derive(Clone, Debug)]
pub enum Peer {
    /// An entry, which has dialled this node.
    Entry,
    /// A node of the same role that has dialled this one, to fetch from it.
    Target,
    /// The node at this address, which this one has dialled to fetch from.
    Source(String),
}

/// Public figures about a backend.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct BackendStats {
    /// The epoch of its layout, or zero.
    pub epoch: u64,
    /// Whether it is current, and gets batches from every entry that its other copies do.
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
            state: ShardState::new(parameters, memory, &mut rng),
            target: TransferTarget::new(address),
            links: BTreeMap::new(),
            waiting: Vec::new(),
            lone_epoch: 0,
            actions: Vec::new(),
        }
    }

    /// Lets a large batch's reads and notifications run on these threads.
    pub fn use_threads(&mut self, threads: Arc<dyn Threads>) {
        for (_, lane) in self.state.accounts.lanes.iter_mut() {
            lane.store.use_threads(threads.clone());
            lane.mailboxes.use_threads(threads.clone());
        }
    }

    /// Follows this layout, which must be newer than the last. The caller keeps a link to each of
    /// [`Layout::peers_of`] this backend.
    pub fn set_layout(&mut self, layout: Layout) {
        self.target.set_layout(layout, &mut self.state);
        self.send_requests();
    }

    /// Takes over the channel to an attested node.
    pub fn link_up(&mut self, link: ConnectionId, peer: Peer, channel: Channel) {
        if let Peer::Source(address) = &peer {
            self.target.link_up(link, address.clone(), &self.state);
        }
        self.links.insert(link, Link { channel, peer });
        self.send_requests();
    }

    /// Forgets a link whose connection has ended.
    pub fn closed(&mut self, link: ConnectionId) {
        self.links.remove(&link);
        self.waiting.retain(|&(from, _)| from != link);
        self.target.link_down(link);
        self.state.progress.link_down(link);
    }

    /// Takes a sealed message from a node.
    ///
    /// Leaks: a batch's counts, and which mailboxes and rings pass.
    pub fn receive(&mut self, from: ConnectionId, sealed: &[u8]) {
        if let Err(error) = self.take(from, sealed) {
            self.close(from, error);
        }
        self.send_requests();
    }

    /// Counts a round. Absences are measured by this count, never by the host's clock.
    pub fn tick(&mut self) {
        self.state.tick();
        for link in self.target.tick(&self.state) {
            self.close(link, LinkError::TimedOut);
        }
        self.send_requests();
    }

    /// Stops waiting for the other copies that cannot be reached. The host decides this, as it could
    /// by wiping them: it costs delay, and no privacy.
    pub fn start_alone(&mut self) {
        self.target.start_alone(&mut self.state);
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
        self.state.accounts.start_merge()
    }

    /// Puts a merged table in the place of its inputs.
    pub fn finish_merge(&mut self, merged: Merged) {
        self.state.accounts.finish_merge(merged);
    }

    /// Public figures.
    pub fn stats(&self) -> BackendStats {
        self.target.complete(self.state.stats(), &self.state)
    }

    fn take(&mut self, from: ConnectionId, sealed: &[u8]) -> Result<(), LinkError> {
        let Some(Link { channel, peer }) = self.links.get_mut(&from) else {
            return Ok(());
        };
        let (plain, lanes) = (channel.open(sealed)?, &self.state.lanes);
        match peer {
            Peer::Entry if self.waiting.iter().any(|&(link, _)| link == from) => {
                return Err(LinkError::OutOfTurn);
            }
            Peer::Entry => self.waiting.push((from, Batch::decode(lanes, &plain)?)),
            Peer::Target => {
                let request = TransferRequest::decode(lanes, &plain)?;
                if let TransferRequest::Status(watermarks) = &request {
                    self.state.learn(watermarks);
                }
                self.send(
                    from,
                    &source::respond(request, self.source_status(), &self.state).encode(),
                );
            }
            Peer::Source(_) => self.target.take(
                from,
                TransferResponse::decode(lanes, &plain)?,
                &mut self.state,
            )?,
        }
        Ok(())
    }

    /// Applies all writes before any read, and learns all watermarks before computing the status
    /// that the answers carry. So no answer claims a batch that it does not reflect, and none shows
    /// a mark without the watermark of its write.
    fn serve_waiting(&mut self) {
        let waiting = mem::take(&mut self.waiting);
        for (_, batch) in &waiting {
            self.state.learn(&batch.stamp.watermarks);
        }
        let (was_current, now) = (self.target.is_current(&self.state), self.state.now());
        let (mut outcomes, mut stores, mut notifies) = (Vec::new(), Vec::new(), Vec::new());
        for (from, Batch { stamp, work }) in &waiting {
            let is_held = match work {
                // A move has begun. By the old layout, a write might be left behind or a read miss.
                Work::Store(_) if stamp.epoch < self.target.epoch().max(self.lone_epoch) => {
                    outcomes.push((*from, Outcome::Outdated));
                    continue;
                }
                Work::Store(batch) => {
                    let accounts = &mut self.state.accounts;
                    stores.push((*from, batch, accounts.write(batch, now)));
                    // A write that finds no ring is dropped. The entry believes that only of a
                    // current copy, so any other must not count the batch as applied.
                    was_current || accounts.has_every_writer(batch)
                }
                Work::Notify(batch) => {
                    if is_lone(stamp.entry, &stamp.watermarks) {
                        self.lone_epoch = self.lone_epoch.max(stamp.epoch);
                    }
                    notifies.push((*from, batch));
                    true
                }
            };
            self.record(*from, stamp, is_held);
        }
        self.target.settle(&mut self.state);
        let replica = self.replica_status();

        let accounts = &mut self.state.accounts;
        for (from, batch, mut stored) in stores {
            let answer = batch.map(|lane, batch| {
                let keys = if replica.is_current {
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
            .notify(&notifies, self.state.round, now)
            .into_iter();
        outcomes.extend(
            notifies
                .iter()
                .map(|&(from, _)| from)
                .zip(shown.map(Outcome::Watch)),
        );

        for (to, outcome) in outcomes {
            let replica = replica.clone();
            self.send(to, &Answer { replica, outcome }.encode(&self.state.lanes));
        }
    }

    fn record(&mut self, from: ConnectionId, stamp: &Stamp, is_held: bool) {
        let ShardState {
            progress, round, ..
        } = &mut self.state;
        if is_held {
            progress.record(stamp, *round);
        }
        if stamp.epoch >= self.target.epoch() {
            progress.hear(stamp, from, *round);
        }
    }

    fn replica_status(&self) -> ReplicaStatus {
        ReplicaStatus {
            epoch: self.target.epoch(),
            is_current: self.target.is_current(&self.state),
            has_mailboxes: self.target.has_mailboxes(),
            has_rings: self.target.has_rings(),
            watermarks: self.state.watermarks(),
        }
    }

    fn source_status(&self) -> SourceStatus {
        SourceStatus {
            replica: self.replica_status(),
            applied: self.state.progress.applied(),
            entries: self.state.progress.entries(),
        }
    }

    fn send_requests(&mut self) {
        for (to, request) in self.target.take_requests() {
            self.send(to, &request.encode());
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
