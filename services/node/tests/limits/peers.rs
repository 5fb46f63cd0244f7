//! The other ends of a node's streams.

use std::{net::SocketAddr, time::SystemTime};

use anyhow::{Context, Result, bail, ensure};
use pingpong_attest::{
    Credentials, Identity, Initiator, Policy, Role, SimulatedPlatform, Verifier,
};
use pingpong_channel::Channel;
use pingpong_proto::v1::{Frame, backend_client::BackendClient, entry_client::EntryClient};
use pingpong_protocol::{
    CellKey, FromEntry, Lane, LaneRequest, Lanes, MailboxKey, Mark, Open, Parameters, PerLane,
    Read, Refusal, Request, Write,
};
use pingpong_roles::VERSIONS;
use tokio::{sync::mpsc, time::timeout};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Code, Status, Streaming, transport::Endpoint};

use crate::{TIMEOUT, wait_for};

const FRAME_BYTES: usize = 1 << 20;
/// So small that what a peer has not read stays in the node.
const WINDOW_BYTES: u32 = 8 << 10;

pub(crate) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs()
}

pub(crate) fn identity(role: Role, parameters: &Parameters) -> Result<Identity> {
    let platform = SimulatedPlatform::default();
    Ok(Identity::new(&platform, role, &parameters.encode(), now())?)
}

/// Whole messages, on a connection of their own.
pub(crate) struct Stream {
    pub(crate) outgoing: mpsc::UnboundedSender<Frame>,
    pub(crate) incoming: Streaming<Frame>,
}

impl Stream {
    /// Calls a node in this role, again if it is taking too many handshakes.
    async fn call(address: SocketAddr, role: Role) -> Result<Self> {
        let endpoint = Endpoint::from_shared(format!("http://{address}"))?;
        let endpoint = endpoint.initial_stream_window_size(WINDOW_BYTES);
        let (transport, mut stream) = (endpoint.connect().await?, None);
        wait_for("a handshake's turn", async || {
            let (outgoing, frames) = mpsc::unbounded_channel();
            let (transport, frames) = (transport.clone(), UnboundedReceiverStream::new(frames));
            let response = match role {
                Role::Entry => EntryClient::new(transport).session(frames).await,
                Role::Backend | Role::Directory => BackendClient::new(transport).link(frames).await,
            };
            let is_early = |status: &Status| status.code() == Code::ResourceExhausted;
            if !response.as_ref().is_err_and(is_early) {
                let incoming = response?.into_inner();
                stream = Some(Self { outgoing, incoming });
            }
            Ok(stream.is_some())
        })
        .await?;
        stream.context("there is no stream")
    }

    /// The handshake with a node in this role.
    pub(crate) async fn dial(
        address: SocketAddr,
        role: Role,
        credentials: Credentials<'_>,
    ) -> Result<(Self, Channel)> {
        let mut stream = Self::call(address, role).await?;
        let (initiator, first) = Initiator::start(credentials, VERSIONS)?;
        stream.send(&first);
        let (second, verifier) = (stream.receive().await?, Verifier::new(Policy::simulated()));
        let (channel, third) = initiator.finish(&second, role, &verifier, now())?;
        stream.send(&third);
        Ok((stream, channel))
    }

    pub(crate) fn send(&self, message: &[u8]) {
        let last = message.len().saturating_sub(1) / FRAME_BYTES;
        for at in 0..=last {
            let end = message.len().min((at + 1) * FRAME_BYTES);
            let (data, more) = (message[at * FRAME_BYTES..end].into(), at < last);
            self.outgoing.send(Frame { data, more }).ok();
        }
    }

    pub(crate) async fn receive(&mut self) -> Result<Vec<u8>> {
        let mut message = Vec::new();
        loop {
            let frame = timeout(TIMEOUT, self.incoming.message()).await??;
            let frame = frame.context("the node hung up")?;
            message.extend(frame.data);
            if !frame.more {
                return Ok(message);
            }
        }
    }
}

/// A session whose every write is real. A cell is its key, over and over.
pub(crate) struct Client {
    number: u32,
    lanes: Lanes,
    stream: Stream,
    channel: Channel,
    /// How many requests it has sent.
    pub(crate) sent: u32,
}

impl Client {
    /// Goes as far as the upload.
    pub(crate) async fn connect(entry: SocketAddr, lanes: Lanes, number: u32) -> Result<Self> {
        let mut secret = [7; 32];
        secret[8..12].copy_from_slice(&number.to_le_bytes());
        let account = Credentials::Account(&secret);
        let (stream, mut channel) = Stream::dial(entry, Role::Entry, account).await?;
        let marks = lanes.map(|_, sizes| vec![Mark::default(); sizes.friends as usize]);
        let open = Open::new(MailboxKey(secret), marks);
        stream.send(&channel.seal(&open.encode(None)));
        Ok(Self {
            number,
            lanes,
            stream,
            channel,
            sent: 0,
        })
    }

    /// `None` for a welcome.
    pub(crate) async fn refusal(&mut self) -> Result<Option<Refusal>> {
        let plain = self.channel.open(&self.stream.receive().await?)?;
        match FromEntry::decode(&self.lanes, 0, &plain)? {
            FromEntry::Welcome(_) => Ok(None),
            FromEntry::Refusal(refusal) => Ok(Some(refusal)),
            other => bail!("expected a welcome, and got {other:?}"),
        }
    }

    /// Writes its next cells, and reads those of the request that `read` names for each lane.
    pub(crate) fn send(&mut self, read: PerLane<u32>, catch_up: u32) {
        let writes = self.lanes.map(|lane, sizes| {
            let write = |index| {
                let key = self.key(self.sent, index);
                let cell = self.cell(lane, key);
                (Some(Write { key, cell }), None)
            };
            (0..sizes.writes as usize).map(write).collect::<Vec<_>>()
        });
        let reads = self.lanes.map(|lane, _| {
            let keys = self.keys(lane, read, catch_up);
            keys.map(|key| Read { key, owner: None })
                .collect::<Vec<_>>()
        });
        self.sent += 1;
        let request = Request {
            counter: self.sent,
            lanes: writes.map(|lane, writes| LaneRequest {
                bookmark: 0,
                writes,
                reads: &reads[lane],
            }),
        };
        (self.stream).send(&self.channel.seal(&request.encode(&self.lanes)));
    }

    /// Takes the reply to such a request, which must have every cell that it asked for.
    pub(crate) async fn check(&mut self, read: PerLane<u32>, catch_up: u32) -> Result<()> {
        let plain = self.channel.open(&self.stream.receive().await?)?;
        let reply = match FromEntry::decode(&self.lanes, catch_up, &plain)? {
            FromEntry::Reply(reply) => reply,
            other => bail!("expected a reply, and got {other:?}"),
        };
        for (lane, reply) in reply.iter() {
            let keys = self.keys(lane, read, catch_up);
            let cells: Vec<_> = keys.map(|key| self.cell(lane, key)).collect();
            ensure!(reply.cells == cells.concat(), "a cell is wrong or missing");
        }
        Ok(())
    }

    fn keys(&self, lane: Lane, read: PerLane<u32>, catch_up: u32) -> impl Iterator<Item = CellKey> {
        (0..self.lanes.reads(lane, catch_up)).map(move |index| self.key(read[lane], index))
    }

    fn key(&self, request: u32, index: usize) -> CellKey {
        let parts = [1, self.number, request, index as u32].map(u32::to_le_bytes);
        parts.as_flattened().try_into().unwrap()
    }

    fn cell(&self, lane: Lane, key: CellKey) -> Vec<u8> {
        key.repeat(self.lanes[lane].cell_bytes as usize / key.len())
    }
}
