//! A role's gRPC methods: a handshake on each incoming stream, then over to the machine.

use std::{future::pending, sync::Arc, time::Duration};

use anyhow::Context;
use pingpong_attest::{Responder, Role, Verifier};
use pingpong_channel::Channel;
use pingpong_proto::v1::{backend_server, entry_server};
use pingpong_roles::VERSIONS;
use pingpong_serving::{Admission, Connections, Permit};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
    time::sleep,
};
use tonic::{Code, Status};

use crate::{
    batch_limit,
    machine::Remote,
    node::Node,
    wire::{self, Wire},
};

pub(crate) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) struct Acceptor {
    node: Node,
    /// For the nodes that call a backend.
    verifier: Verifier,
    admission: Admission,
    connections: Connections,
    /// A permit for each further entry that a backend has room for.
    entries: Arc<Semaphore>,
}

/// The end of a handshake. An entry holds some of a backend's room for as long as its link lasts.
type Greeted = (Box<Channel>, Option<OwnedSemaphorePermit>);

impl Acceptor {
    pub(crate) fn new(node: Node) -> Self {
        let admission = Admission::new(node.limits.handshakes);
        let entries = (node.limits.batch_room).map_or(Semaphore::MAX_PERMITS, |room| room.entries);
        tokio::spawn(admission.clone().keep_refilling());
        Self {
            verifier: node.identity.peer_verifier(),
            connections: Connections::new(node.limits.connections),
            entries: Arc::new(Semaphore::new(entries)),
            node,
            admission,
        }
    }

    /// Waits until there is room for one. It counts until the permit is dropped.
    pub(crate) async fn next_connection(
        &self,
        listener: &TcpListener,
    ) -> (TcpStream, OwnedSemaphorePermit) {
        self.connections.accept(listener).await
    }

    /// Who calls the method at this path, if the node's role has it.
    pub(crate) fn caller_at(&self, path: &str) -> Option<Remote> {
        match (self.node.role, path.strip_prefix('/')?.split_once('/')?) {
            (Role::Entry, (entry_server::SERVICE_NAME, "Session")) => Some(Remote::Client),
            (Role::Backend | Role::Directory, (backend_server::SERVICE_NAME, "Link")) => {
                Some(Remote::Entry)
            }
            (Role::Backend | Role::Directory, (backend_server::SERVICE_NAME, "Transfer")) => {
                Some(Remote::Backend)
            }
            _ => None,
        }
    }

    pub(crate) fn unix_time(&self) -> u64 {
        self.node.machine.unix_time()
    }

    pub(crate) fn max_frame_bytes(&self) -> usize {
        match self.node.role {
            Role::Entry => self.node.limits.message_bytes,
            Role::Backend | Role::Directory => wire::MAX_ENCODED_FRAME_BYTES,
        }
    }

    pub(crate) fn admit(&self) -> Result<Permit, Status> {
        self.admission.admit().ok_or_else(|| {
            Status::resource_exhausted(format!(
                "the node takes {} handshakes a second; retry later",
                self.admission.per_second()
            ))
        })
    }

    /// Returns once the stream is over. The error names the limit that the caller has passed.
    pub(crate) async fn serve(
        &self,
        caller: Remote,
        wire: Wire,
        permit: Permit,
    ) -> Result<(), Status> {
        let (role, limit) = match caller {
            Remote::Client => (None, self.node.limits.message_bytes),
            Remote::Entry => (Some(Role::Entry), wire::MAX_BATCH_BYTES),
            Remote::Backend | Remote::Dialed(_) | Remote::Directory(_) => {
                (Some(self.node.role), wire::MAX_BATCH_BYTES)
            }
        };
        // In a task of its own, so that its arithmetic holds up no session on the same connection.
        let greeting = tokio::spawn(self.clone().greet(role, wire, permit)).await;
        let cause = match greeting.map_err(|_| Status::internal("the handshake failed"))?? {
            Ok((wire, (channel, _room))) => {
                let machine = &self.node.machine;
                machine
                    .attach(wire, (channel, caller), limit, pending())
                    .await
            }
            // Anyone can call an entry, so only a backend's refusals are worth a line.
            Err(cause) if role.is_none() => cause,
            Err(cause) => {
                tracing::warn!("refused a link: {cause:#}");
                cause
            }
        };
        match cause.downcast::<Status>() {
            Ok(too_large) if too_large.code() == Code::OutOfRange => Err(too_large),
            _ => Ok(()),
        }
    }

    /// [`Self::handshake`], for as long as it may take.
    async fn greet(
        self,
        role: Option<Role>,
        mut wire: Wire,
        mut permit: Permit,
    ) -> Result<anyhow::Result<(Wire, Greeted)>, Status> {
        let greeted = tokio::select! {
            greeted = self.handshake(role, &mut wire) => greeted,
            () = sleep(HANDSHAKE_TIMEOUT) => return Err(Status::deadline_exceeded(format!(
                "the handshake took over {HANDSHAKE_TIMEOUT:?}"
            ))),
            () = permit.displaced() => return Err(Status::resource_exhausted(
                "the node is busy, and this handshake was its slowest; retry later"
            )),
        };
        Ok(greeted.map(|greeted| (wire, greeted)))
    }

    /// `role` is what the caller must prove to be, or `None` for an account.
    async fn handshake(&self, role: Option<Role>, wire: &mut Wire) -> anyhow::Result<Greeted> {
        let limits = &self.node.limits;
        let first = wire.incoming.receive(limits.message_bytes).await?;
        let (responder, second) = Responder::accept(&self.node.identity, VERSIONS, &first)?;
        wire.sender.send(second)?;
        Ok(match role {
            None => {
                let third = wire.incoming.receive(limits.message_bytes).await?;
                (Box::new(responder.finish_with_account(&third)?), None)
            }
            Some(role) => {
                let third = wire.incoming.receive(wire::MAX_HANDSHAKE_BYTES).await?;
                let now = self.node.machine.unix_time();
                let verdict = responder.finish_with_node(&third, role, &self.verifier, now);
                self.node
                    .status
                    .metrics
                    .count_attestation(verdict.as_ref().err());
                let channel = verdict?;
                let room = (role == Role::Entry)
                    .then(|| self.room_for_entry())
                    .transpose()?;
                // The caller spoke last, so only this message tells it that it was admitted.
                wire.sender
                    .send(batch_limit::admission(limits.batch_room))?;
                (Box::new(channel), room)
            }
        })
    }

    fn room_for_entry(&self) -> anyhow::Result<OwnedSemaphorePermit> {
        let room = self.entries.clone().try_acquire_owned().ok();
        room.with_context(|| {
            format!(
                "this backend has room for {} entries; lower PINGPONG_MEMORY, use a larger image, \
                 or run fewer entries",
                self.node.limits.batch_room.map_or(0, |room| room.entries)
            )
        })
    }
}
