//! A role's gRPC methods: a handshake on each incoming stream, then over to the machine.

use std::{future::pending, time::Duration};

use pingpong_attest::{Channel, Responder, Role, Verifier};
use pingpong_proto::v1::{backend_server, entry_server};
use pingpong_roles::VERSIONS;
use tokio::time::sleep;
use tonic::{Code, Status};

use crate::{
    admission::{Admission, HANDSHAKES_PER_SECOND, Permit},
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
}

impl Acceptor {
    pub(crate) fn new(node: Node) -> Self {
        let admission = Admission::new();
        tokio::spawn(admission.clone().keep_refilling());
        Self {
            verifier: node.identity.peer_verifier(),
            node,
            admission,
        }
    }

    /// Who calls the method at this path, if the node's role has it.
    pub(crate) fn caller_at(&self, path: &str) -> Option<Remote> {
        match (self.node.role, path.strip_prefix('/')?.split_once('/')?) {
            (Role::Entry, (entry_server::SERVICE_NAME, "Session")) => Some(Remote::Client),
            (Role::Backend, (backend_server::SERVICE_NAME, "Link")) => Some(Remote::Entry),
            (Role::Backend, (backend_server::SERVICE_NAME, "Transfer")) => Some(Remote::Backend),
            _ => None,
        }
    }

    pub(crate) fn unix_time(&self) -> u64 {
        self.node.machine.unix_time()
    }

    pub(crate) fn max_frame_bytes(&self) -> usize {
        match self.node.role {
            Role::Entry => wire::MAX_CLIENT_MESSAGE_BYTES,
            Role::Backend => wire::MAX_ENCODED_FRAME_BYTES,
        }
    }

    pub(crate) fn admit(&self) -> Result<Permit, Status> {
        self.admission.admit().ok_or_else(|| {
            Status::resource_exhausted(format!(
                "the node takes {HANDSHAKES_PER_SECOND} handshakes a second; retry later"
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
            Remote::Client => (None, wire::MAX_CLIENT_MESSAGE_BYTES),
            Remote::Entry => (Some(Role::Entry), wire::MAX_BATCH_BYTES),
            Remote::Backend | Remote::Dialed(_) => (Some(Role::Backend), wire::MAX_BATCH_BYTES),
        };
        // In a task of its own, so that its arithmetic holds up no session on the same connection.
        let greeting = tokio::spawn(self.clone().greet(role, wire, permit)).await;
        let cause = match greeting.map_err(|_| Status::internal("the handshake failed"))?? {
            Ok((wire, channel)) => {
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
    ) -> Result<anyhow::Result<(Wire, Box<Channel>)>, Status> {
        let channel = tokio::select! {
            channel = self.handshake(role, &mut wire) => channel,
            () = sleep(HANDSHAKE_TIMEOUT) => return Err(Status::deadline_exceeded(format!(
                "the handshake took over {HANDSHAKE_TIMEOUT:?}"
            ))),
            () = permit.displaced() => return Err(Status::resource_exhausted(
                "the node is busy, and this handshake was its slowest; retry later"
            )),
        };
        Ok(channel.map(|channel| (wire, Box::new(channel))))
    }

    /// `role` is what the caller must prove to be, or `None` for an account.
    async fn handshake(&self, role: Option<Role>, wire: &mut Wire) -> anyhow::Result<Channel> {
        let first = wire
            .incoming
            .receive(wire::MAX_CLIENT_MESSAGE_BYTES)
            .await?;
        let (responder, second) = Responder::accept(&self.node.identity, VERSIONS, &first)?;
        wire.sender.send(second)?;
        Ok(match role {
            None => {
                let third = wire
                    .incoming
                    .receive(wire::MAX_CLIENT_MESSAGE_BYTES)
                    .await?;
                responder.finish_with_account(&third)?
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
                // The caller spoke last, so only this empty message tells it that it was admitted.
                wire.sender.send(Vec::new())?;
                channel
            }
        })
    }
}
