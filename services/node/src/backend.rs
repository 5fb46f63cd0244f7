//! The backend role on the machine's thread, and the threads that merge its tables.

use std::{
    collections::HashMap,
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use anyhow::Context;
use pingpong_protocol::Parameters;
use pingpong_roles::{Backend, ConnectionId, Merge, Peer};
use rand::{SeedableRng, rngs::ChaCha20Rng};

use crate::{
    machine::{Event, Handle, Machine, Peers, Remote},
    metrics::BackendMetrics,
    status::Status,
    threads::{ScopedThreads, lower_thread_priority},
};

/// An enclave has a fixed number of threads.
const MAX_ROUND_THREADS: usize = 4;
/// An entry sends a batch every round, which lasts a minute at most. One that has vanished behind a
/// proxy would keep its room for ever.
const ENTRY_SILENCE: Duration = Duration::from_secs(180);

pub(crate) struct BackendMachine {
    backend: Backend,
    silences: Silences,
    small_merges: mpsc::Sender<Merge>,
    large_merges: mpsc::Sender<Merge>,
    metrics: BackendMetrics,
    status: Arc<Status>,
    stopping: bool,
}

impl BackendMachine {
    pub(crate) fn new(
        parameters: Parameters,
        address: String,
        memory: u64,
        threads: usize,
        handle: &Handle,
        status: Arc<Status>,
    ) -> anyhow::Result<Self> {
        let rng = ChaCha20Rng::from_rng(&mut rand::rng());
        let metrics = BackendMetrics::register(&status.metrics, &parameters);
        let silences = Silences::new(parameters.rounds_in(ENTRY_SILENCE));
        let mut backend = Backend::new(parameters, address, memory, rng);
        backend.use_threads(Arc::new(ScopedThreads(threads.min(MAX_ROUND_THREADS))));
        Ok(Self {
            metrics,
            backend,
            silences,
            // Both give way to a round. Small ones do so less, or tables would pile up under load.
            small_merges: merge_thread("small merges", 5, handle.clone())?,
            large_merges: merge_thread("large merges", 10, handle.clone())?,
            status,
            stopping: false,
        })
    }
}

impl Machine for BackendMachine {
    fn handle(&mut self, event: Event, peers: &mut Peers) {
        match event {
            Event::Up(id, channel, remote) => {
                let peer = match remote {
                    Remote::Dialed(address) => Peer::Source(address),
                    Remote::Backend => Peer::Target,
                    Remote::Entry => {
                        self.silences.rounds.insert(id, 0);
                        Peer::Entry
                    }
                    Remote::Client | Remote::Directory(_) => {
                        unreachable!("a backend talks to no client or directory")
                    }
                };
                self.backend.link_up(id, peer, *channel);
            }
            Event::Message(id, message) => {
                self.silences.hear(id);
                self.backend.receive(id, &message);
            }
            Event::Closed(id) => {
                self.silences.rounds.remove(&id);
                self.backend.closed(id);
            }
            Event::Tick => {
                for id in self.silences.tick() {
                    tracing::warn!("closing the link of an entry that has gone silent");
                    peers.close(id);
                }
                self.backend.tick();
            }
            Event::Admitted(..) => {}
            Event::Layout(layout) => self.backend.set_layout(layout),
            Event::Merged(merged) => self.backend.finish_merge(merged),
            Event::StartAlone => self.backend.start_alone(),
            Event::Stop => self.stopping = true,
        }
    }

    fn settle(&mut self, peers: &mut Peers) -> bool {
        // Only now, so that batches which have come together are served together.
        for action in self.backend.take_actions() {
            peers.perform(action);
        }
        while let Some(merge) = self.backend.start_merge() {
            let queue = match merge.is_large() {
                true => &self.large_merges,
                false => &self.small_merges,
            };
            // A merge thread is gone only after a panic, and then the node must not limp on.
            self.stopping |= queue.send(merge).is_err();
        }
        let stats = self.backend.stats();
        if self.status.set_ready(stats.is_serving) {
            tracing::info!(
                "{}",
                if stats.is_serving {
                    "serving"
                } else {
                    "catching up"
                }
            );
        }
        self.metrics.record(&stats);
        self.status.backend.send_replace(Some(stats));
        self.stopping
    }
}

/// For how many rounds each linked entry has sent nothing.
struct Silences {
    limit: u64,
    rounds: HashMap<ConnectionId, u64>,
}

impl Silences {
    fn new(limit: u64) -> Self {
        let rounds = HashMap::new();
        Self { limit, rounds }
    }

    fn hear(&mut self, id: ConnectionId) {
        self.rounds.entry(id).and_modify(|rounds| *rounds = 0);
    }

    /// Returns those that have passed the limit, and forgets them.
    fn tick(&mut self) -> Vec<ConnectionId> {
        let gone = self.rounds.extract_if(|_, rounds| {
            *rounds += 1;
            *rounds > self.limit
        });
        gone.map(|(id, _)| id).collect()
    }
}

fn merge_thread(name: &str, niceness: u8, handle: Handle) -> anyhow::Result<mpsc::Sender<Merge>> {
    let (sender, merges) = mpsc::channel::<Merge>();
    let work = move || {
        lower_thread_priority(niceness);
        for merge in merges {
            handle.blocking_send(Event::Merged(merge.run()));
        }
    };
    thread::Builder::new()
        .name(name.into())
        .spawn(work)
        .context("cannot start a thread")?;
    Ok(sender)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_entry_that_has_gone_silent_loses_its_room() {
        let [talking, silent, backend] = [1, 2, 3].map(ConnectionId);
        let mut silences = Silences::new(2);
        silences.rounds.extend([(talking, 0), (silent, 0)]);
        silences.hear(backend);
        let round = |_| {
            silences.hear(talking);
            silences.tick()
        };
        let gone: Vec<_> = (0..4).map(round).collect();
        assert_eq!(gone, [vec![], vec![], vec![silent], vec![]]);
    }
}
