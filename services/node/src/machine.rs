//! Runs a role's state machine on a thread of its own, fed by the connections' tasks.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::{Duration, SystemTime},
};

use anyhow::Context;
use pingpong_channel::Channel;
use pingpong_replication::Layout;
use pingpong_roles::{Action, ConnectionId, Merged};
use tokio::{
    sync::mpsc,
    time::{MissedTickBehavior, interval},
};

use crate::{outbox, wire::Wire};

/// A role, with what the node keeps around it.
pub(crate) trait Machine: Send + 'static {
    fn handle(&mut self, event: Event, peers: &mut Peers);
    /// Called after each run of events. True once the machine has stopped.
    fn settle(&mut self, peers: &mut Peers) -> bool;
}

/// What a node's state machine is told.
pub enum Event {
    /// A handshake is done.
    Up(ConnectionId, Box<Channel>, Remote),
    /// A sealed message has come.
    Message(ConnectionId, Vec<u8>),
    /// A connection has ended.
    Closed(ConnectionId),
    /// A round has passed.
    Tick,
    /// The node is to follow this layout.
    Layout(Layout),
    /// The backend at this address has admitted this node, with this message.
    Admitted(String, Vec<u8>),
    /// A merge thread has built a table.
    Merged(Merged),
    /// The node is to stop waiting for the copies that it cannot reach.
    StartAlone,
    /// The node is shutting down.
    Stop,
}

/// Who is at the other end of a connection.
#[derive(Clone)]
pub enum Remote {
    /// A client.
    Client,
    /// An entry that has called this node.
    Entry,
    /// A node of this one's own role that has called it.
    Backend,
    /// The backend that this node has called at this address.
    Dialed(String),
    /// The copy of the directory that this node has called at this address.
    Directory(String),
}

enum Input {
    Peer(ConnectionId, outbox::Sender),
    Event(Event),
}

/// The way out to every open connection.
#[derive(Default)]
pub(crate) struct Peers(HashMap<ConnectionId, outbox::Sender>);

impl Peers {
    pub(crate) fn perform(&mut self, action: Action) {
        match action {
            Action::Send(id, message) => self.send(id, message),
            Action::CloseClient(id, _) => self.close(id),
            Action::CloseLink(id, cause) => {
                tracing::warn!(%cause, "closing a link to another node");
                self.close(id);
            }
        }
    }

    /// Never waits: a peer that has stopped reading is cut off, and holds up nobody else.
    fn send(&mut self, id: ConnectionId, message: Vec<u8>) {
        if self
            .0
            .get(&id)
            .is_some_and(|peer| peer.send(message).is_err())
        {
            self.close(id);
        }
    }

    /// What was sent before still leaves. An [`Event::Closed`] follows.
    pub(crate) fn close(&mut self, id: ConnectionId) {
        self.0.remove(&id);
    }
}

/// The way in to a machine.
#[derive(Clone)]
pub(crate) struct Handle {
    inputs: mpsc::Sender<Input>,
    next_id: Arc<AtomicU64>,
    unix_time: Arc<AtomicU64>,
}

pub(crate) struct Inputs(mpsc::Receiver<Input>);

#[cfg(feature = "simulated")]
pub(crate) fn channel() -> (Handle, Inputs) {
    channel_of(crate::limits::Limits::default().queued_inputs)
}

pub(crate) fn channel_of(queued_inputs: usize) -> (Handle, Inputs) {
    let (inputs, receiver) = mpsc::channel(queued_inputs);
    let handle = Handle {
        inputs,
        next_id: Arc::default(),
        unix_time: Arc::new(unix_time().into()),
    };
    (handle, Inputs(receiver))
}

impl Inputs {
    /// Starts the machine's thread. [`Handle::stopped`] tells when it has ended.
    pub(crate) fn feed(mut self, mut machine: impl Machine) -> anyhow::Result<()> {
        let work = move || {
            let (mut peers, mut inputs) = (Peers::default(), Vec::new());
            let most = self.0.max_capacity();
            while !machine.settle(&mut peers) && self.0.blocking_recv_many(&mut inputs, most) > 0 {
                for input in inputs.drain(..) {
                    match input {
                        Input::Peer(id, peer) => drop(peers.0.insert(id, peer)),
                        Input::Event(event) => {
                            if let Event::Closed(id) = event {
                                peers.close(id);
                            }
                            machine.handle(event, &mut peers);
                        }
                    }
                }
            }
        };
        let thread = thread::Builder::new().name("rounds".into()).spawn(work);
        thread.map(drop).context("cannot start a thread")
    }
}

impl Handle {
    /// Does nothing once the machine has stopped.
    pub(crate) async fn send(&self, event: Event) {
        self.inputs.send(Input::Event(event)).await.ok();
    }

    pub(crate) fn blocking_send(&self, event: Event) {
        self.inputs.blocking_send(Input::Event(event)).ok();
    }

    pub(crate) async fn stopped(&self) {
        self.inputs.closed().await;
    }

    /// The host's time as of the last round, in Unix seconds. On Azure a clock read leaves the
    /// enclave, so handshakes share this one.
    pub(crate) fn unix_time(&self) -> u64 {
        self.unix_time.load(Ordering::Relaxed)
    }

    pub(crate) async fn tick_every(self, round: Duration) {
        let mut ticks = interval(round);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Skip);
        loop {
            ticks.tick().await;
            self.unix_time.store(unix_time(), Ordering::Relaxed);
            self.send(Event::Tick).await;
        }
    }

    /// Hands a connection to the machine, and carries its messages until either side ends it or
    /// `cancel` completes. Returns why it ended.
    pub(crate) async fn attach(
        &self,
        Wire {
            sender,
            mut incoming,
        }: Wire,
        (channel, remote): (Box<Channel>, Remote),
        message_limit: usize,
        cancel: impl Future<Output = ()>,
    ) -> anyhow::Error {
        let id = ConnectionId(self.next_id.fetch_add(1, Ordering::Relaxed));
        let hung_up = sender.hung_up();
        self.inputs.send(Input::Peer(id, sender)).await.ok();
        self.send(Event::Up(id, channel, remote)).await;
        let carry = async {
            loop {
                match incoming.receive(message_limit).await {
                    Ok(message) => self.send(Event::Message(id, message)).await,
                    Err(error) => return error,
                }
            }
        };
        let cause = tokio::select! {
            error = carry => error,
            () = hung_up => anyhow::anyhow!("this node closed it"),
            () = cancel => anyhow::anyhow!("it is no longer needed"),
        };
        self.send(Event::Closed(id)).await;
        cause
    }
}

pub(crate) fn unix_time() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_secs()
}

#[cfg(feature = "simulated")]
impl Peers {
    /// Adds a peer with no socket, and returns what is sent to it.
    pub(crate) fn tap(&mut self, id: ConnectionId) -> outbox::Receiver {
        let (sender, messages) = outbox::channel();
        self.0.insert(id, sender);
        messages
    }
}

#[cfg(feature = "simulated")]
impl Inputs {
    pub(crate) fn next_event(&mut self) -> Event {
        match self.0.blocking_recv() {
            Some(Input::Event(event)) => event,
            _ => panic!("no event came"),
        }
    }
}
