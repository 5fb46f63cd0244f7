//! Runs the nodes, carries their frames, and notes all that it can see of them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use pingpong_channel::Channel;
use pingpong_node::{Event, InMemoryNode, Remote};
use pingpong_protocol::Parameters;
use pingpong_replication::Layout;
use pingpong_roles::ConnectionId;
use pingpong_simulator::Blueprint;

use super::logs::Logs;

const BACKEND_MEMORY: u64 = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Party {
    Client(usize),
    Entry(usize),
    /// By its port in the layout.
    Backend(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// Also the start and the end of a connection.
    Frame,
    RepeatedRead,
    Log,
    /// A line of `/metrics` that has changed, or of what the operator is told.
    Metric,
}

#[derive(Debug, PartialEq)]
pub(super) struct Sighting {
    round: u64,
    party: Party,
    pub(super) kind: Kind,
    pub(super) what: String,
}

/// To whom, on which connection, and what. `None` is the end of the connection.
pub(super) type Delivery = (Party, ConnectionId, Option<Vec<u8>>);

pub(super) struct Host {
    pub(super) round: u64,
    /// Also those of a night, in which no round is played.
    pub(super) ticks: u64,
    pub(super) seen: Vec<Sighting>,
    /// The next frame from each first party to the second never arrives.
    pub(super) doomed: BTreeSet<(Party, Party)>,
    pub(super) blueprint: Blueprint,
    pub(super) parameters: Parameters,
    layout: Layout,
    nodes: BTreeMap<Party, Node>,
    /// The caller, and the party that it called.
    connections: BTreeMap<ConnectionId, [Party; 2]>,
    opened: u64,
    in_flight: VecDeque<Delivery>,
    logs: Logs,
}

struct Node {
    machine: InMemoryNode,
    figures: BTreeSet<String>,
}

impl Host {
    pub(super) fn new(parameters: Parameters, layout: Layout) -> Self {
        Self {
            round: 0,
            ticks: 0,
            seen: Vec::new(),
            doomed: BTreeSet::new(),
            blueprint: Blueprint::new(parameters.clone()).unwrap(),
            parameters,
            layout,
            nodes: BTreeMap::new(),
            connections: BTreeMap::new(),
            opened: 0,
            in_flight: VecDeque::new(),
            logs: Logs::capture(),
        }
    }

    /// Starts a node with nothing in its memory, in place of any that ran as `party`.
    pub(super) fn start(&mut self, party: Party) {
        self.kill(party);
        let parameters = self.parameters.clone();
        let machine = match party {
            Party::Backend(port) => {
                InMemoryNode::backend(parameters, address(port), BACKEND_MEMORY).unwrap()
            }
            _ => InMemoryNode::entry(parameters, 100),
        };
        let node = Node {
            machine,
            figures: BTreeSet::new(),
        };
        self.nodes.insert(party, node);
        self.tell(party, Event::Layout(self.layout.clone()));
    }

    pub(super) fn kill(&mut self, party: Party) {
        self.nodes.remove(&party);
        let connections = self.connections.iter();
        let own = connections.filter(|(_, ends)| ends.contains(&party));
        for id in own.map(|(&id, _)| id).collect::<Vec<_>>() {
            self.cut(id);
        }
        self.in_flight.retain(|(to, ..)| *to != party);
    }

    /// Gives every node this layout, and has just its backends run.
    pub(super) fn set_layout(&mut self, layout: Layout) {
        let listed: BTreeSet<_> = layout.addresses().map(|a| backend_at(a)).collect();
        self.layout = layout;
        for party in self.parties() {
            if matches!(party, Party::Backend(_)) && !listed.contains(&party) {
                self.kill(party);
            } else {
                self.tell(party, Event::Layout(self.layout.clone()));
            }
        }
        for party in listed {
            if !self.nodes.contains_key(&party) {
                self.start(party);
            }
        }
    }

    pub(super) fn connect(&mut self, from: Party, to: Party, far: Channel) -> ConnectionId {
        self.opened += 1;
        let id = ConnectionId(self.opened);
        self.connections.insert(id, [from, to]);
        self.note(from, Kind::Frame, format!("calls {to:?}"));
        let caller = match from {
            Party::Client(_) => Remote::Client,
            Party::Entry(_) => Remote::Entry,
            Party::Backend(_) => Remote::Backend,
        };
        self.attach(to, id, far, caller);
        id
    }

    pub(super) fn send(&mut self, from: Party, id: ConnectionId, frame: Vec<u8>) {
        let Some(&[caller, called]) = self.connections.get(&id) else {
            return;
        };
        let to = if from == caller { called } else { caller };
        self.note(
            from,
            Kind::Frame,
            format!("{} bytes to {to:?}", frame.len()),
        );
        if !self.doomed.remove(&(from, to)) {
            self.in_flight.push_back((to, id, Some(frame)));
        }
    }

    pub(super) fn cut(&mut self, id: ConnectionId) {
        for party in self.connections.remove(&id).into_iter().flatten() {
            self.note(party, Kind::Frame, format!("loses {id:?}"));
            self.in_flight.push_back((party, id, None));
        }
    }

    /// Delivers to nodes, until something is for a client or nothing is left.
    pub(super) fn next_for_client(&mut self) -> Option<Delivery> {
        loop {
            match self.in_flight.pop_front()? {
                delivery @ (Party::Client(_), ..) => return Some(delivery),
                (to, id, Some(frame)) => self.tell(to, Event::Message(id, frame)),
                (to, id, None) => self.tell(to, Event::Closed(id)),
            }
        }
    }

    /// Each node makes the calls that it lacks, takes the merges of the last round, and ticks.
    pub(super) fn tick(&mut self) {
        self.ticks += 1;
        for party in self.parties() {
            self.dial(party);
            let mut merged = self
                .nodes
                .get_mut(&party)
                .unwrap()
                .machine
                .finished_merges();
            // Two threads race to finish them, and their order decides which memory is kept.
            merged.sort_by_key(|event| matches!(event, Event::Merged(it) if it.is_large()));
            merged.into_iter().for_each(|event| self.tell(party, event));
            self.tell(party, Event::Tick);
        }
    }

    pub(super) fn scrape(&mut self) {
        for party in self.parties() {
            let node = self.nodes.get_mut(&party).unwrap();
            let page = node.machine.figures();
            let is_duration =
                |line: &str| line.contains("_duration_") && !line.contains("_seconds_count");
            let lines = page.lines().filter(|line| !is_duration(line));
            let now: BTreeSet<_> = lines.map(String::from).collect();
            let before = std::mem::replace(&mut node.figures, now.clone());
            for line in now.difference(&before) {
                self.note(party, Kind::Metric, line.clone());
            }
        }
    }

    pub(super) fn note(&mut self, party: Party, kind: Kind, what: String) {
        self.seen.push(Sighting {
            round: self.round,
            party,
            kind,
            what,
        });
    }

    /// Notes what has been logged since the last call.
    pub(super) fn read_logs(&mut self, party: Party) {
        for line in self.logs.take().lines() {
            self.note(party, Kind::Log, line.into());
        }
    }

    fn parties(&self) -> Vec<Party> {
        self.nodes.keys().copied().collect()
    }

    fn dial(&mut self, from: Party) {
        let wanted: Vec<String> = match from {
            Party::Backend(port) => self.layout.peers_of(&address(port)).cloned().collect(),
            _ => self.layout.addresses().cloned().collect(),
        };
        for address in wanted {
            let ends = [from, backend_at(&address)];
            if self.nodes.contains_key(&ends[1]) && !self.connections.values().any(|e| *e == ends) {
                let (near, far) = match from {
                    Party::Backend(_) => self.blueprint.transfer_channel().unwrap(),
                    _ => self.blueprint.link_channel().unwrap(),
                };
                let id = self.connect(from, ends[1], far);
                self.attach(from, id, near, Remote::Dialed(address));
            }
        }
    }

    fn attach(&mut self, party: Party, id: ConnectionId, channel: Channel, remote: Remote) {
        self.tell(party, Event::Up(id, Box::new(channel), remote));
    }

    fn tell(&mut self, party: Party, event: Event) {
        let node = self.nodes.get_mut(&party).unwrap();
        let output =
            (node.machine.handle(event)).unwrap_or_else(|error| panic!("{party:?}: {error}"));
        self.read_logs(party);
        for (id, frame) in output {
            match frame {
                Some(frame) => self.send(party, id, frame),
                None => self.cut(id),
            }
        }
    }
}

pub(super) fn address(port: u32) -> String {
    format!("backend:{port}")
}

fn backend_at(address: &str) -> Party {
    Party::Backend(address.strip_prefix("backend:").unwrap().parse().unwrap())
}
