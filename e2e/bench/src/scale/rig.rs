//! Entries, their backends and their clients, wired together directly, with a stopwatch on each node.

use std::time::Duration;

use anyhow::{bail, ensure};
use pingpong_channel::{Channel, account_public_key};
use pingpong_protocol::{
    CellKey, FromEntry, LaneRequest, Lanes, MailboxId, MailboxKey, Mark, Open, Parameters, PerLane,
    Read, Request, Write,
};
use pingpong_replication::{Layout, Shard};
use pingpong_roles::{Action, Backend, ConnectionId, Entry, Peer, Phase};
use pingpong_simulator::Blueprint;
use rand::{RngExt, SeedableRng, rngs::ChaCha20Rng};

use super::Shape;
use crate::cpu_time::timed;

/// A limit, of which a backend takes only what its accounts use.
const MEMORY: u64 = 128 << 30;

/// An entry numbers its connections with the backends first, and then the clients. A backend numbers
/// them as the entries are.
pub(super) struct Rig {
    lanes: Lanes,
    in_step: bool,
    pub(super) entries: Vec<(Entry, Duration)>,
    pub(super) backends: Vec<(Backend, Work)>,
    clients: Vec<(Channel, MailboxId)>,
}

#[derive(Default)]
pub(super) struct Work {
    pub(super) pong: Duration,
    pub(super) ping: Duration,
}

impl Rig {
    /// Every session is open, and no time has been counted.
    pub(super) fn new(parameters: Parameters, shape: Shape, clients: u32) -> anyhow::Result<Self> {
        let blueprint = Blueprint::new(parameters.clone())?;
        let mut rng = ChaCha20Rng::seed_from_u64(1);
        let layout = layout(shape)?;
        let mut rig = Self {
            lanes: parameters.lanes(),
            in_step: shape.in_step,
            entries: Vec::new(),
            backends: Vec::new(),
            clients: Vec::new(),
        };
        for _ in 0..shape.entries {
            let rng = ChaCha20Rng::from_rng(&mut rng);
            let mut entry = Entry::new(parameters.clone(), usize::MAX, rng);
            entry.set_layout(layout.clone());
            rig.entries.push((entry, Duration::ZERO));
        }
        for (address, id) in layout.addresses().zip((0..).map(ConnectionId)) {
            let rng = ChaCha20Rng::from_rng(&mut rng);
            let mut backend = Backend::new(parameters.clone(), address.clone(), MEMORY, rng);
            backend.set_layout(layout.clone());
            backend.start_alone();
            for ((entry, _), link) in rig.entries.iter_mut().zip((0..).map(ConnectionId)) {
                let (near, far) = blueprint.link_channel()?;
                entry.link_up(id, address.clone(), near);
                backend.link_up(link, Peer::Entry, far);
            }
            rig.backends.push((backend, Work::default()));
        }
        for client in 0..clients as usize {
            let (secret, (entry, connection)) = (rng.random(), rig.connection(client));
            let (near, far) = blueprint.client_channel(&secret)?;
            rig.entries[entry].0.client_up(connection, far);
            let mailbox = MailboxId::of_account(&account_public_key(&secret));
            rig.clients.push((near, mailbox));
            let open = Open::new(
                MailboxKey(rng.random()),
                PerLane::text_only(vec![Mark::default(); parameters.friends as usize]),
            );
            rig.send(client, &open.encode(None));
        }
        // In a large round, the welcomes wait for the next tick.
        let welcomes = rig.exchange()?.len() + rig.exchange()?.len();
        ensure!(
            welcomes == rig.clients.len(),
            "only {welcomes} sessions opened"
        );
        (rig.entries.iter_mut()).for_each(|(_, time)| *time = Duration::ZERO);
        (rig.backends.iter_mut()).for_each(|(_, work)| *work = Work::default());
        Ok(rig)
    }

    /// Has each client write, and read what it wrote in the round before. Returns how many were
    /// served, with every write stored and every cell right.
    pub(super) fn round(&mut self, round: u32) -> anyhow::Result<u32> {
        let sizes = self.lanes.text;
        let keys = |client: usize, round: u32| -> Vec<CellKey> {
            let mut rng = ChaCha20Rng::seed_from_u64((client as u64) << 32 | u64::from(round));
            (0..sizes.writes).map(|_| rng.random()).collect()
        };
        let cell = |key: &CellKey| key.repeat(sizes.cell_bytes as usize / key.len());
        for client in 0..self.clients.len() {
            let owner = Some(self.clients[client].1);
            let write = |key| {
                let cell = cell(&key);
                (Some(Write { key, cell }), None)
            };
            let (new, old) = (keys(client, round), keys(client, round - 1));
            let writes: Vec<_> = new.into_iter().map(write).collect();
            let reads: Vec<_> = old.into_iter().map(|key| Read { key, owner }).collect();
            let request = Request {
                counter: round,
                lanes: PerLane::text_only(LaneRequest {
                    bookmark: 0,
                    writes: &writes,
                    reads: &reads,
                }),
            };
            self.send(client, &request.encode(&self.lanes));
        }
        let mut served = 0;
        for (client, frame) in self.exchange()? {
            let FromEntry::Reply(reply) = FromEntry::decode(&self.lanes, 0, &frame)? else {
                bail!("round {round} failed");
            };
            let written: Vec<_> = keys(client, round - 1).iter().flat_map(cell).collect();
            ensure!(
                round == 1 || reply.text.cells == written,
                "a read returned the wrong cell"
            );
            served += u32::from(reply.text.stored.trailing_ones() >= sizes.writes);
        }
        Ok(served)
    }

    /// A client's entry, and its number there.
    fn connection(&self, client: usize) -> (usize, ConnectionId) {
        let number = ConnectionId((self.backends.len() + client) as u64);
        (client % self.entries.len(), number)
    }

    fn send(&mut self, client: usize, plain: &[u8]) {
        let ((entry, from), sealed) = (self.connection(client), self.clients[client].0.seal(plain));
        let (entry, time) = &mut self.entries[entry];
        timed(time, || entry.receive(from, &sealed));
    }

    /// Runs one round and the merges after it. Returns the clients' frames.
    fn exchange(&mut self) -> anyhow::Result<Vec<(usize, Vec<u8>)>> {
        let all: Vec<_> = (0..self.entries.len()).collect();
        let mut frames = Vec::new();
        for group in all.chunks(if self.in_step { all.len() } else { 1 }) {
            for &entry in group {
                let (entry, time) = &mut self.entries[entry];
                timed(time, || entry.tick());
            }
            while self.pass_on(group, &mut frames)? {}
            for (backend, work) in &mut self.backends {
                timed(&mut work.pong, || {
                    while let Some(merge) = backend.start_merge() {
                        backend.finish_merge(merge.run());
                    }
                });
            }
        }
        (self.backends.iter_mut()).for_each(|(backend, _)| backend.tick());
        Ok(frames)
    }

    /// Delivers all that these entries have to send, and then the answers. False if none came.
    fn pass_on(
        &mut self,
        group: &[usize],
        frames: &mut Vec<(usize, Vec<u8>)>,
    ) -> anyhow::Result<bool> {
        let mut batches = vec![Vec::new(); self.backends.len()];
        for &entry in group {
            for action in self.entries[entry].0.take_actions() {
                let Action::Send(to, sealed) = action else {
                    bail!("an entry gave up on a connection: {action:?}");
                };
                match (to.0 as usize).checked_sub(self.backends.len()) {
                    Some(client) => frames.push((client, self.clients[client].0.open(&sealed)?)),
                    None => batches[to.0 as usize].push((ConnectionId(entry as u64), sealed)),
                }
            }
        }
        let phase = self.entries[group[0]].0.in_flight();
        for (((backend, work), batches), link) in self.backends.iter_mut().zip(&batches).zip(0..) {
            let account = match phase {
                Some((_, Phase::Notify)) => &mut work.ping,
                _ => &mut work.pong,
            };
            let answers = timed(account, || {
                (batches.iter()).for_each(|(from, sealed)| backend.receive(*from, sealed));
                backend.take_actions()
            });
            for action in answers {
                let Action::Send(to, answer) = action else {
                    bail!("a backend gave up on a connection: {action:?}");
                };
                let (entry, time) = &mut self.entries[to.0 as usize];
                timed(time, || entry.receive(ConnectionId(link), &answer));
            }
        }
        Ok(batches.iter().any(|batches| !batches.is_empty()))
    }
}

fn layout(shape: Shape) -> anyhow::Result<Layout> {
    let shard = |id: u32| Shard {
        id,
        copies: (0..shape.copies)
            .map(|copy| format!("backend-{id}:{copy}"))
            .collect(),
        ..Shard::default()
    };
    Ok(Layout::new(1, (0..shape.shards).map(shard).collect())?)
}
