//! Keeps a node connected to the nodes that its layout has it call.

use std::{
    collections::{HashMap, HashSet},
    net::SocketAddr,
    time::Duration,
};

use anyhow::Context;
use pingpong_attest::{Credentials, Initiator, Role};
use pingpong_channel::Channel;
use pingpong_proto::v1::backend_client::BackendClient;
use pingpong_replication::Layout;
use pingpong_roles::VERSIONS;
use rand::RngExt;
use tokio::{
    sync::watch,
    time::{sleep, timeout},
};
use tonic::transport::Endpoint;

use crate::{
    accept::HANDSHAKE_TIMEOUT,
    batch_limit::ADMISSION_BYTES,
    machine::{Event, Remote},
    node::Node,
    wire::{self, Incoming, Wire},
};

const FIRST_RETRY: Duration = Duration::from_millis(50);
const LONGEST_RETRY: Duration = Duration::from_secs(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const KEEPALIVE: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub(crate) struct Links {
    pub(crate) node: Node,
    pub(crate) egress: Option<SocketAddr>,
}

impl Links {
    /// Passes each layout on to the machine, dials what is new in it and drops what has left it.
    pub(crate) async fn follow(self, own_address: String) {
        let mut layouts = self.node.layout.subscribe();
        let mut wanted: HashMap<(String, Role), watch::Sender<()>> = HashMap::new();
        layouts.mark_changed();
        while layouts.changed().await.is_ok() {
            let Some(layout) = layouts.borrow_and_update().clone() else {
                continue;
            };
            tracing::info!(
                epoch = layout.epoch(),
                shards = layout.shards().len(),
                "new layout"
            );
            let peers = self.peers_in(&layout, &own_address);
            self.node.machine.send(Event::Layout(layout)).await;
            wanted.retain(|peer, _| peers.contains(peer));
            for peer in peers {
                wanted.entry(peer).or_insert_with_key(|(address, role)| {
                    let (keep, kept) = watch::channel(());
                    tokio::spawn(self.clone().keep_linked(address.clone(), *role, kept));
                    keep
                });
            }
        }
    }

    /// The address and the role of each node that this one calls.
    fn peers_in(&self, layout: &Layout, own_address: &str) -> HashSet<(String, Role)> {
        let backend = |address: &String| (address.clone(), Role::Backend);
        let (own, others): (Vec<_>, Vec<_>) =
            layout.directory().iter().partition(|it| *it == own_address);
        let directory = others.into_iter().map(|it| (it.clone(), Role::Directory));
        let (is_listed, peers) = match self.node.role {
            Role::Entry => (
                true,
                layout.addresses().map(backend).chain(directory).collect(),
            ),
            Role::Backend => (
                layout.shard_at(own_address).is_some(),
                layout.peers_of(own_address).map(backend).collect(),
            ),
            Role::Directory => (!own.is_empty(), directory.collect()),
        };
        if !is_listed {
            let role = self.node.role;
            tracing::warn!(
                address = own_address,
                "this {role} is not in the layout, and serves nothing"
            );
        }
        peers
    }

    /// Ends when the sender of `wanted` is dropped.
    async fn keep_linked(self, address: String, role: Role, mut wanted: watch::Receiver<()>) {
        let (mut delay, mut last_cause) = (FIRST_RETRY, String::new());
        let named = |wanted| (role == wanted).then_some(address.as_str());
        let (backend, directory) = (named(Role::Backend), named(Role::Directory));
        while wanted.has_changed().is_ok() {
            let dialed = timeout(HANDSHAKE_TIMEOUT, self.dial(&address, role)).await;
            let cause = match dialed.context("it did not answer").flatten() {
                Ok((wire, channel)) => {
                    tracing::info!(backend, directory, "linked");
                    (delay, last_cause) = (FIRST_RETRY, String::new());
                    let unwanted = async { drop(wanted.changed().await) };
                    let remote = match role {
                        Role::Directory => Remote::Directory(address.clone()),
                        Role::Entry | Role::Backend => Remote::Dialed(address.clone()),
                    };
                    let link = (Box::new(channel), remote);
                    self.node
                        .machine
                        .attach(wire, link, wire::MAX_BATCH_BYTES, unwanted)
                        .await
                }
                Err(cause) => cause,
            };
            let cause = format!("{cause:#}");
            if cause != last_cause {
                tracing::warn!(backend, directory, cause, "no link");
                last_cause = cause;
            }
            let jittered = delay.mul_f64(rand::rng().random_range(0.5..1.0));
            sleep(jittered).await;
            delay = LONGEST_RETRY.min(2 * delay);
        }
    }

    async fn dial(&self, address: &str, role: Role) -> anyhow::Result<(Wire, Channel)> {
        let backend = format!("http://{address}");
        let first_hop = self
            .egress
            .map_or(backend.clone(), |proxy| format!("http://{proxy}"));
        let transport = Endpoint::from_shared(first_hop)?
            .origin(backend.parse()?)
            .connect_timeout(CONNECT_TIMEOUT)
            .tcp_keepalive(Some(KEEPALIVE))
            .connect()
            .await?;

        let (initiator, first) =
            Initiator::start(Credentials::Node(&self.node.identity), VERSIONS)?;
        let (sender, frames) = wire::outgoing();
        sender.send(first)?;
        let mut client =
            BackendClient::new(transport).max_decoding_message_size(wire::MAX_ENCODED_FRAME_BYTES);
        let response = match self.node.role {
            Role::Entry => client.link(frames).await?,
            Role::Backend | Role::Directory => client.transfer(frames).await?,
        };
        let incoming = Incoming::dialed(response.into_inner());
        let mut wire = Wire { sender, incoming };

        let second = wire.incoming.receive(wire::MAX_HANDSHAKE_BYTES).await?;
        let verifier = self.node.identity.peer_verifier();
        let verdict = initiator.finish(&second, role, &verifier, self.node.machine.unix_time());
        self.node
            .status
            .metrics
            .count_attestation(verdict.as_ref().err());
        let (channel, third) = verdict?;
        wire.sender.send(third)?;
        let admitted = wire.incoming.receive(ADMISSION_BYTES).await;
        let admitted = admitted.context("it did not admit this node; its own log says why")?;
        (self
            .node
            .machine
            .send(Event::Admitted(address.into(), admitted)))
        .await;
        Ok((wire, channel))
    }
}

#[cfg(all(test, feature = "simulated"))]
mod tests {
    use pingpong_attest::SimulatedPlatform;
    use tokio::net::TcpListener;

    use super::*;
    use crate::{accept::Acceptor, server::Server};

    /// Dials a backend of this security version, which is also the lowest that it admits.
    async fn dial_backend(svn: u16) -> anyhow::Result<()> {
        let platform = SimulatedPlatform {
            svn,
            ..SimulatedPlatform::default()
        };
        let links = Links {
            node: Node::idle(Role::Entry, SimulatedPlatform::default()),
            egress: None,
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let server = Server {
            acceptor: Acceptor::new(Node::idle(Role::Backend, platform)),
            health: Default::default(),
            frame_bytes: usize::MAX,
        };
        tokio::spawn(server.run(listener, std::future::pending()));
        links.dial(&address, Role::Backend).await.map(drop)
    }

    #[tokio::test]
    async fn an_entry_is_not_linked_to_a_backend_that_refuses_it() {
        dial_backend(1).await.unwrap();
        let refusal = dial_backend(2).await.unwrap_err().to_string();
        assert!(refusal.contains("did not admit this node"), "{refusal}");
    }
}
