//! A node's own machine, logs and metrics, with the caller in place of its sockets and its clock.

use std::{
    collections::BTreeMap,
    sync::Arc,
    task::{Context, Poll, Waker},
};

use pingpong_protocol::Parameters;
use pingpong_replication::SignUpTokens;
use pingpong_roles::ConnectionId;

use crate::{
    backend::BackendMachine,
    entry::EntryMachine,
    machine::{self, Event, Inputs, Machine, Peers},
    outbox::Receiver,
    status::Status,
};

/// An entry or a backend that does only what it is told to, so that two runs can be compared.
pub struct InMemoryNode {
    machine: Box<dyn Machine>,
    peers: Peers,
    outgoing: BTreeMap<ConnectionId, Receiver>,
    status: Arc<Status>,
    /// Brings finished merges.
    inputs: Inputs,
}

impl InMemoryNode {
    /// An entry that asks for no sign-up token.
    pub fn entry(parameters: Parameters, max_clients: u32) -> Self {
        let (status, (_, inputs)) = (Arc::new(Status::new()), machine::channel());
        let entry = EntryMachine::new(
            parameters,
            max_clients,
            SignUpTokens::default(),
            status.clone(),
        );
        Self::new(entry, status, inputs)
    }

    /// An empty backend with `memory` bytes, which layouts name by `address`.
    pub fn backend(parameters: Parameters, address: String, memory: u64) -> anyhow::Result<Self> {
        let (status, (handle, inputs)) = (Arc::new(Status::new()), machine::channel());
        let backend = BackendMachine::new(parameters, address, memory, 1, &handle, status.clone())?;
        Ok(Self::new(backend, status, inputs))
    }

    /// Returns the messages that the node sends in answer, where `None` closes the connection.
    /// It fails if the node has stopped.
    pub fn handle(&mut self, event: Event) -> anyhow::Result<Vec<(ConnectionId, Option<Vec<u8>>)>> {
        match event {
            Event::Up(id, ..) => drop(self.outgoing.insert(id, self.peers.tap(id))),
            Event::Closed(id) => drop(self.outgoing.remove(&id)),
            _ => {}
        }
        self.machine.handle(event, &mut self.peers);
        anyhow::ensure!(
            !self.machine.settle(&mut self.peers),
            "the node has stopped"
        );
        let mut output = Vec::new();
        self.outgoing.retain(|&id, messages| {
            while let Poll::Ready(message) = messages.poll(&Context::from_waker(Waker::noop())) {
                let is_last = message.is_none();
                output.push((id, message));
                if is_last {
                    return false;
                }
            }
            true
        });
        Ok(output)
    }

    /// Waits for the merges that are running. Pass each result to [`Self::handle`].
    pub fn finished_merges(&mut self) -> Vec<Event> {
        let stats = self.status.backend.borrow().clone();
        let running = stats.map_or(0, |stats| stats.store.merges_running);
        (0..running).map(|_| self.inputs.next_event()).collect()
    }

    /// The text of `/metrics`, and then the figures that the operator can ask for.
    pub fn figures(&self) -> String {
        let (entry, backend) = (self.status.entry.borrow(), self.status.backend.borrow());
        format!(
            "{}{:?}\n{:?}",
            self.status.metrics.to_text(None),
            *entry,
            *backend
        )
    }

    fn new(machine: impl Machine, status: Arc<Status>, inputs: Inputs) -> Self {
        Self {
            machine: Box::new(machine),
            peers: Peers::default(),
            outgoing: BTreeMap::new(),
            status,
            inputs,
        }
    }
}
