//! The simulated nodes, and what a node's shell and Kubernetes would do for them.

use std::collections::{BTreeMap, BTreeSet, btree_map};

use anyhow::ensure;
use pingpong_protocol::Parameters;
use pingpong_replication::Layout;
use pingpong_roles::{Action, Backend, BackendStats, ConnectionId, Entry, Merge, Peer};
use rand::{RngExt, SeedableRng, rngs::ChaCha20Rng};

use crate::{
    Blueprint,
    network::{Delivery, Network, Party},
    operator::{Operator, address, number},
};

/// A merge ends up to this many rounds after it starts, so that merges overlap and overtake.
const LONGEST_MERGE_ROUNDS: u64 = 4;
const WARM_UP_LIMIT_ROUNDS: u64 = 30;

/// How many nodes a world has at first.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Entries.
    pub entries: usize,
    /// Shards.
    pub shards: usize,
    /// Backends per shard.
    pub copies: usize,
}

pub(crate) struct Cluster<'a> {
    blueprint: &'a Blueprint,
    /// For the nodes that start from now on.
    pub(crate) parameters: Parameters,
    pub(crate) backend_memory: u64,
    /// A backend takes all that has arrived before it serves any of it, as a busy one does.
    pub(crate) gathers_batches: bool,
    pub(crate) operator: Operator,
    /// `None` while down.
    pub(crate) entries: Vec<Option<Entry>>,
    /// Every backend that should exist. `None` while down.
    backends: BTreeMap<usize, Option<Host>>,
    /// The layout of each node that is up.
    layouts: BTreeMap<Party, Layout>,
    /// By the node that dialled, and the backend that it dialled.
    links: BTreeMap<(Party, usize), ConnectionId>,
    rng: ChaCha20Rng,
}

struct Host {
    backend: Backend,
    /// Each with the rounds that it has yet to take.
    merges: Vec<(u64, Merge)>,
}

impl<'a> Cluster<'a> {
    pub(crate) fn new(
        blueprint: &'a Blueprint,
        shape: Shape,
        rng: ChaCha20Rng,
    ) -> anyhow::Result<Self> {
        let mut cluster = Self {
            blueprint,
            parameters: blueprint.parameters.clone(),
            backend_memory: blueprint.backend_memory,
            gathers_batches: false,
            operator: Operator::new(shape.shards, shape.copies)?,
            entries: (0..shape.entries).map(|_| None).collect(),
            backends: BTreeMap::new(),
            layouts: BTreeMap::new(),
            links: BTreeMap::new(),
            rng,
        };
        (0..shape.entries).for_each(|index| cluster.start(Party::Entry(index)));
        cluster.create_backends();
        Ok(cluster)
    }

    /// For the nodes that start from now on.
    pub(crate) fn set_blueprint(&mut self, blueprint: &'a Blueprint) {
        self.blueprint = blueprint;
        self.parameters = blueprint.parameters.clone();
        self.backend_memory = blueprint.backend_memory;
    }

    /// Runs empty rounds until the nodes have found each other.
    pub(crate) fn warm_up(&mut self, network: &mut Network) -> anyhow::Result<()> {
        for round in 0.. {
            if self.is_healthy() && self.entries.iter().flatten().all(Entry::is_ready) {
                break;
            }
            ensure!(round < WARM_UP_LIMIT_ROUNDS, "the cluster did not start");
            self.tick_backends(network)?;
            (0..self.entries.len()).try_for_each(|index| self.tick_entry(index, network))?;
            while let Some(delivery) = network.next_arrival() {
                self.deliver(delivery, network);
            }
        }
        Ok(())
    }

    pub(crate) fn nodes(&self) -> Vec<Party> {
        let entries = (0..self.entries.len()).map(Party::Entry);
        entries
            .chain(self.backends.keys().copied().map(Party::Backend))
            .collect()
    }

    pub(crate) fn backend_stats(&self, backend: usize) -> Option<BackendStats> {
        Some(self.backends.get(&backend)?.as_ref()?.backend.stats())
    }

    pub(crate) fn is_healthy(&self) -> bool {
        let mut backends = self
            .operator
            .layout
            .addresses()
            .map(|address| number(address));
        self.entries.iter().all(Option::is_some)
            && backends.all(|backend| self.if_sound(backend).is_some())
    }

    pub(crate) fn is_scaled(&self) -> bool {
        let has_layout = |node| self.layouts.get(node) == Some(&self.operator.layout);
        self.operator.has_what_it_wants() && self.nodes().iter().all(has_layout)
    }

    /// Starts a node that is down, with nothing in its memory but the operator's layout.
    pub(crate) fn start(&mut self, node: Party) {
        let (parameters, memory) = (self.parameters.clone(), self.backend_memory);
        let mut rng = || ChaCha20Rng::from_rng(&mut self.rng);
        match node {
            Party::Entry(index) if self.entries[index].is_none() => {
                self.entries[index] = Some(Entry::new(parameters, usize::MAX, rng()));
            }
            Party::Backend(index) if self.backends.get(&index).is_some_and(Option::is_none) => {
                let backend = Backend::new(parameters, address(index), memory, rng());
                let merges = Vec::new();
                self.backends.insert(index, Some(Host { backend, merges }));
            }
            _ => return,
        }
        self.give_layout(node);
    }

    pub(crate) fn kill(&mut self, node: Party) {
        self.layouts.remove(&node);
        match node {
            Party::Entry(index) => self.entries[index] = None,
            Party::Backend(index) => drop(self.backends.get_mut(&index).and_then(Option::take)),
            Party::Client(_) | Party::Raw(_) => {}
        }
    }

    pub(crate) fn tick_entry(&mut self, index: usize, network: &mut Network) -> anyhow::Result<()> {
        self.dial(Party::Entry(index), network)?;
        self.entries[index].iter_mut().for_each(Entry::tick);
        self.perform(Party::Entry(index), network);
        Ok(())
    }

    pub(crate) fn tick_backends(&mut self, network: &mut Network) -> anyhow::Result<()> {
        if self.operator.is_running {
            self.operate(network)?;
        }
        for index in self.backends.keys().copied().collect::<Vec<_>>() {
            self.dial(Party::Backend(index), network)?;
            if let Some(Some(Host { backend, merges })) = self.backends.get_mut(&index) {
                backend.tick();
                while let Some(merge) = backend.start_merge() {
                    merges.push((self.rng.random_range(1..=LONGEST_MERGE_ROUNDS), merge));
                }
                merges.iter_mut().for_each(|(rounds, _)| *rounds -= 1);
                for (_, merge) in merges.extract_if(.., |(rounds, _)| *rounds == 0) {
                    backend.finish_merge(merge.run());
                }
            }
            self.perform(Party::Backend(index), network);
        }
        Ok(())
    }

    pub(crate) fn deliver(
        &mut self,
        Delivery {
            connection,
            to,
            frame,
        }: Delivery,
        network: &mut Network,
    ) {
        match (to, frame) {
            (Party::Entry(index), frame) => match (&mut self.entries[index], frame) {
                (Some(entry), Some(frame)) => entry.receive(connection, &frame),
                (Some(entry), None) => entry.closed(connection),
                (None, _) => {}
            },
            (Party::Backend(index), frame) => match (self.backend(index), frame) {
                (Some(backend), Some(frame)) => backend.receive(connection, &frame),
                (Some(backend), None) => backend.closed(connection),
                (None, _) => {}
            },
            (Party::Client(_) | Party::Raw(_), _) => {}
        }
        if !(self.gathers_batches && matches!(to, Party::Backend(_))) {
            self.perform(to, network);
        }
    }

    /// Lets each backend serve what it has gathered.
    pub(crate) fn serve_gathered(&mut self, network: &mut Network) {
        for index in self.backends.keys().copied().collect::<Vec<_>>() {
            self.perform(Party::Backend(index), network);
        }
    }

    /// Hands the layout round, entries first and not to all at once, and then takes the next step.
    fn operate(&mut self, network: &mut Network) -> anyhow::Result<()> {
        let epoch = self.operator.layout.epoch();
        let behind = self
            .layouts
            .iter()
            .filter(|(_, layout)| layout.epoch() < epoch);
        let (entries, backends): (Vec<Party>, Vec<Party>) = behind
            .map(|(&node, _)| node)
            .partition(|node| matches!(node, Party::Entry(_)));
        for &node in if entries.is_empty() {
            &backends
        } else {
            &entries
        } {
            if self.rng.random_ratio(2, 3) {
                self.give_layout(node);
            }
        }
        if !entries.is_empty() {
            return Ok(());
        }
        let listed: BTreeSet<_> = self
            .operator
            .layout
            .addresses()
            .map(|address| number(address))
            .collect();
        for gone in &self.backends.keys().copied().collect::<BTreeSet<_>>() - &listed {
            self.backends.remove(&gone);
            self.layouts.remove(&Party::Backend(gone));
            network.close_all(Party::Backend(gone));
        }
        let sound: BTreeMap<_, _> = listed
            .iter()
            .map(|&index| (index, self.if_sound(index)))
            .collect();
        self.operator.advance(|index| sound[&index].clone())?;
        self.create_backends();
        Ok(())
    }

    fn create_backends(&mut self) {
        for index in self
            .operator
            .layout
            .clone()
            .addresses()
            .map(|address| number(address))
        {
            if let btree_map::Entry::Vacant(place) = self.backends.entry(index) {
                place.insert(None);
                self.start(Party::Backend(index));
            }
        }
    }

    /// A copy that is cut off from the entries cannot know that it is behind.
    fn if_sound(&self, backend: usize) -> Option<BackendStats> {
        let entries = self.entries.iter().flatten().count();
        (self.backend_stats(backend)).filter(|stats| stats.is_serving && stats.links >= entries)
    }

    fn give_layout(&mut self, node: Party) {
        let layout = self.operator.layout.clone();
        self.layouts.insert(node, layout.clone());
        match node {
            Party::Entry(index) => self.entries[index]
                .iter_mut()
                .for_each(|entry| entry.set_layout(layout.clone())),
            Party::Backend(index) => self
                .backend(index)
                .into_iter()
                .for_each(|backend| backend.set_layout(layout.clone())),
            Party::Client(_) | Party::Raw(_) => {}
        }
    }

    /// Dials the backends that a node's layout calls for, and hangs up on the others.
    fn dial(&mut self, node: Party, network: &mut Network) -> anyhow::Result<()> {
        let wanted: BTreeSet<usize> = match (node, self.layouts.get(&node)) {
            (Party::Entry(_), Some(layout)) => layout.addresses().map(|a| number(a)).collect(),
            (Party::Backend(own), Some(layout)) => {
                layout.peers_of(&address(own)).map(|a| number(a)).collect()
            }
            _ => return Ok(()),
        };
        let links = self.links.range((node, 0)..=(node, usize::MAX));
        let mut over: Vec<_> = links.map(|(&(_, to), &link)| (to, link)).collect();
        over.retain(|(to, link)| !wanted.contains(to) || !network.is_open(node, *link));
        for (to, connection) in over {
            self.links.remove(&(node, to));
            network.close(node, connection);
            self.deliver(
                Delivery {
                    connection,
                    to: node,
                    frame: None,
                },
                network,
            );
        }
        for to in wanted {
            let is_reachable =
                self.backend(to).is_some() && !network.is_split(node, Party::Backend(to));
            if is_reachable && !self.links.contains_key(&(node, to)) {
                let link = network.connect(node, Party::Backend(to));
                self.links.insert((node, to), link);
                self.link_up(node, to, link)?;
            }
        }
        Ok(())
    }

    fn link_up(&mut self, from: Party, to: usize, link: ConnectionId) -> anyhow::Result<()> {
        const DOWN: &str = "a node that is down was linked";
        let (peer, far) = match from {
            Party::Backend(index) => {
                let (near, far) = self.blueprint.transfer_channel()?;
                self.backend(index)
                    .expect(DOWN)
                    .link_up(link, Peer::Source(address(to)), near);
                (Peer::Target, far)
            }
            Party::Entry(index) => {
                let (near, far) = self.blueprint.link_channel()?;
                self.entries[index]
                    .as_mut()
                    .expect(DOWN)
                    .link_up(link, address(to), near);
                (Peer::Entry, far)
            }
            Party::Client(_) | Party::Raw(_) => unreachable!("clients dial no backend"),
        };
        self.backend(to).expect(DOWN).link_up(link, peer, far);
        Ok(())
    }

    fn perform(&mut self, node: Party, network: &mut Network) {
        let actions = match node {
            Party::Entry(index) => self.entries[index].as_mut().map(Entry::take_actions),
            Party::Backend(index) => self.backend(index).map(Backend::take_actions),
            Party::Client(_) | Party::Raw(_) => None,
        };
        for action in actions.into_iter().flatten() {
            match action {
                Action::Send(connection, frame) => network.send(node, connection, frame),
                Action::CloseClient(connection, _) | Action::CloseLink(connection, _) => {
                    network.close(node, connection);
                }
            }
        }
    }

    pub(crate) fn backend(&mut self, index: usize) -> Option<&mut Backend> {
        Some(&mut self.backends.get_mut(&index)?.as_mut()?.backend)
    }
}
