//! A client with no rules: it sends whatever a test tells it to, over real gRPC and Noise.

use std::{
    sync::LazyLock,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, bail};
use pingpong_attest::{Credentials, Initiator, Policy, Role, Verifier};
use pingpong_channel::{Channel, Versions, account_public_key};
use pingpong_client_transport::VERSIONS;
use pingpong_process::Cluster;
use pingpong_proto::v1::{Frame, entry_client::EntryClient};
use pingpong_protocol::{
    CellKey, FromEntry, LaneRequest, LaneWelcome, Lanes, MailboxId, MailboxKey, Mark, Notification,
    Open, Parameters, PerLane, Place, Read, Refusal, Request, Token, Write, apply_digest,
    directory::{ASK_BYTES, ClientTurns, DUMMY_ASK},
};
use tokio::{runtime::Runtime, sync::mpsc, task::JoinSet, time::timeout};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Status, Streaming, transport};

/// Only a failure takes this long.
const TIMEOUT: Duration = Duration::from_secs(120);

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.worker_threads(1).enable_all().build().unwrap()
});

/// One HTTP/2 connection to the first entry.
pub(super) struct Connection(transport::Channel);

impl Connection {
    pub(super) fn to(cluster: &Cluster) -> Result<Self> {
        Self::with_window(cluster, None)
    }

    /// Each of its streams takes only `window` bytes that nobody has read.
    pub(super) fn with_window(cluster: &Cluster, window: Option<u32>) -> Result<Self> {
        let address = format!("http://{}", cluster.nodes()?[0].address);
        let endpoint =
            transport::Endpoint::from_shared(address)?.initial_stream_window_size(window);
        Ok(Self(RUNTIME.block_on(endpoint.connect())?))
    }

    pub(super) fn stream(&self) -> Result<Stream> {
        Ok(RUNTIME.block_on(Stream::on(self.0.clone()))?)
    }

    /// Opens so many streams, all at once.
    pub(super) fn streams(&self, count: usize) -> Vec<Result<Stream, Status>> {
        let opening = (0..count).map(|_| Stream::on(self.0.clone()));
        RUNTIME.block_on(async { opening.collect::<JoinSet<_>>().join_all().await })
    }
}

/// A gRPC stream, below Noise.
pub(super) struct Stream {
    outgoing: mpsc::UnboundedSender<Frame>,
    incoming: Streaming<Frame>,
}

impl Stream {
    async fn on(connection: transport::Channel) -> Result<Self, Status> {
        let (outgoing, frames) = mpsc::unbounded_channel();
        let mut entry = EntryClient::new(connection);
        let response = entry.session(UnboundedReceiverStream::new(frames)).await?;
        Ok(Self {
            outgoing,
            incoming: response.into_inner(),
        })
    }

    /// The status with which the entry ends the stream, having sent nothing more.
    pub(super) fn refusal(&mut self) -> Result<Status> {
        self.receive()
            .err()
            .context("it was not refused")?
            .downcast()
    }

    pub(super) fn send(&self, data: Vec<u8>) {
        self.outgoing.send(Frame { data, more: false }).ok();
    }

    /// Sends the start of a message.
    pub(super) fn send_part(&self, data: Vec<u8>) {
        self.outgoing.send(Frame { data, more: true }).ok();
    }

    /// `None` once the entry has hung up, and an error if it did so with a status.
    pub(super) fn receive(&mut self) -> Result<Option<Vec<u8>>> {
        let next = RUNTIME.block_on(async { timeout(TIMEOUT, self.incoming.message()).await });
        Ok(next
            .expect("the entry went silent")?
            .map(|frame| frame.data))
    }
}

/// The keys of an account.
#[derive(Clone)]
pub(super) struct Account {
    pub(super) secret: [u8; 32],
    pub(super) key: MailboxKey,
}

impl Account {
    pub(super) fn new(number: u8) -> Self {
        Self {
            secret: [number; 32],
            key: MailboxKey([!number; 32]),
        }
    }

    pub(super) fn mailbox(&self) -> MailboxId {
        MailboxId::of_account(&account_public_key(&self.secret))
    }

    pub(super) fn token(&self, index: u16, generation: u32) -> Token {
        self.key.token(self.mailbox(), Place { index, generation })
    }
}

/// How the entry answers a client that speaks only these versions.
pub(super) fn handshake(cluster: &Cluster, versions: Versions) -> Result<()> {
    let mut stream = Connection::to(cluster)?.stream()?;
    let (initiator, first) = Initiator::start(Credentials::Account(&[1; 32]), versions)?;
    stream.send(first);
    let second = stream.receive()?.context("the entry hung up")?;
    let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    initiator.finish(
        &second,
        Role::Entry,
        &Verifier::new(Policy::simulated()),
        now,
    )?;
    Ok(())
}

/// A session.
pub(super) struct Peer {
    pub(super) stream: Stream,
    pub(super) channel: Channel,
    /// It asks for no file lane.
    lanes: Lanes,
    /// Goes with each of its requests.
    pub(super) counter: u32,
    /// The first and the third message of its handshake.
    pub(super) handshake: [Vec<u8>; 2],
    slots: Vec<u32>,
    turns: ClientTurns,
    /// Goes to the directory in each turn.
    pub(super) ask: [u8; ASK_BYTES],
}

/// The answer to one request.
pub(super) struct Answer {
    /// A bit per write.
    pub(super) stored: u32,
    /// The places that moved, with their slots.
    pub(super) announced: Vec<(u16, u32)>,
    /// The first byte of each cell, which is 0 for a miss.
    pub(super) cells: Vec<u8>,
}

impl Peer {
    pub(super) fn first_message() -> Result<Vec<u8>> {
        Ok(Initiator::start(Credentials::Account(&[1; 32]), VERSIONS)?.1)
    }

    /// Goes as far as the end of the handshake.
    pub(super) fn greet(connection: &Connection, account: &Account) -> Result<Self> {
        let mut stream = connection.stream()?;
        let (initiator, first) = Initiator::start(Credentials::Account(&account.secret), VERSIONS)?;
        stream.send(first.clone());
        let second = stream.receive()?.context("the entry hung up")?;
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
        let verifier = Verifier::new(Policy::simulated());
        let (channel, third) = initiator.finish(&second, Role::Entry, &verifier, now)?;
        stream.send(third.clone());
        Ok(Self {
            stream,
            lanes: (Parameters::decode(channel.peer_parameters())?.lanes()).for_account(false),
            counter: 1,
            channel,
            handshake: [first, third],
            slots: Vec::new(),
            turns: ClientTurns::default(),
            ask: DUMMY_ASK,
        })
    }

    /// Goes as far as the welcome, with every place at generation 0.
    pub(super) fn join(cluster: &Cluster, account: &Account) -> Result<Self> {
        let mut peer = Self::greet(&Connection::to(cluster)?, account)?;
        peer.open(account, 0)?;
        Ok(peer)
    }

    /// Uploads `generation` for every place, which revokes the tokens below it.
    pub(super) fn open(&mut self, account: &Account, generation: u32) -> Result<LaneWelcome> {
        self.send(&self.upload(account, generation));
        let plain = self.receive()?;
        match FromEntry::decode(&self.lanes, 0, &plain)? {
            FromEntry::Welcome(welcome) => {
                self.slots.clone_from(&welcome.lanes.text.slots);
                Ok(welcome.lanes.text)
            }
            other => bail!("expected a welcome, and got {other:?}"),
        }
    }

    pub(super) fn upload(&self, account: &Account, generation: u32) -> Vec<u8> {
        let mark = Mark {
            generation,
            slot: 0,
        };
        let open = Open::new(
            account.key.clone(),
            PerLane::text_only(vec![mark; self.lanes.text.friends as usize]),
        );
        open.encode(None)
    }

    /// A request that does the same thing with every write and every read of its frame.
    pub(super) fn request(
        &self,
        write: Option<(CellKey, u8)>,
        notification: Option<(Token, u32)>,
        read: CellKey,
    ) -> Vec<u8> {
        let write = write.map(|(key, filling)| Write {
            key,
            cell: vec![filling; self.lanes.text.cell_bytes as usize],
        });
        let notification = notification.map(|(token, slot)| Notification { token, slot });
        self.encode(&(write, notification), read, 0)
    }

    /// A dummy with reads that only an absence earns.
    pub(super) fn catching_up(&self, extra_reads: u32) -> Vec<u8> {
        self.encode(&(None, None), rand::random(), extra_reads)
    }

    fn encode(
        &self,
        write: &(Option<Write>, Option<Notification>),
        key: CellKey,
        extra_reads: u32,
    ) -> Vec<u8> {
        let sizes = self.lanes.text;
        let text = LaneRequest {
            bookmark: 0,
            writes: &vec![write.clone(); sizes.writes as usize],
            reads: &vec![Read { key, owner: None }; (sizes.reads + extra_reads) as usize],
        };
        let request = Request {
            counter: self.counter,
            lanes: PerLane::text_only(text),
        };
        request.encode(&self.lanes)
    }

    pub(super) fn dummy(&self) -> Vec<u8> {
        self.request(None, None, rand::random())
    }

    pub(super) fn send(&mut self, plain: &[u8]) {
        let sealed = self.seal(plain);
        self.stream.send(sealed);
    }

    pub(super) fn seal(&mut self, plain: &[u8]) -> Vec<u8> {
        let mut frame = plain.to_vec();
        self.turns.append(&mut frame, &self.ask);
        self.channel.seal(&frame)
    }

    pub(super) fn answer(&mut self) -> Result<Answer> {
        let plain = self.receive()?;
        match FromEntry::decode(&self.lanes, 0, &plain)? {
            FromEntry::Reply(PerLane { text: reply, .. }) => Ok(Answer {
                stored: reply.stored,
                announced: apply_digest(&self.lanes.text, &mut self.slots, reply.digest),
                cells: (reply.cells.iter().copied())
                    .step_by(self.lanes.text.cell_bytes as usize)
                    .collect(),
            }),
            other => bail!("expected a reply, and got {other:?}"),
        }
    }

    pub(super) fn ask(&mut self, request: Vec<u8>) -> Result<Answer> {
        self.send(&request);
        self.answer()
    }

    /// Announces slot 1, beside a dummy write.
    pub(super) fn notify(&mut self, token: Token) -> Result<Answer> {
        self.ask(self.request(None, Some((token, 1)), rand::random()))
    }

    /// What has been announced to this session since it last asked.
    pub(super) fn news(&mut self) -> Result<Vec<(u16, u32)>> {
        Ok(self.ask(self.dummy())?.announced)
    }

    pub(super) fn read(&mut self, key: CellKey) -> Result<u8> {
        Ok(self.ask(self.request(None, None, key))?.cells[0])
    }

    /// Reads until the entry hangs up. Returns how many replies came, and the refusal if any.
    pub(super) fn last_words(&mut self) -> Result<(usize, Option<Refusal>)> {
        let (mut replies, mut refusal) = (0, None);
        while let Some(sealed) = self.stream.receive()? {
            let plain = self.channel.open(&sealed)?;
            match FromEntry::decode(&self.lanes, 0, self.turns.split(&plain)?.0)? {
                FromEntry::Refusal(cause) => refusal = Some(cause),
                _ => replies += 1,
            }
        }
        Ok((replies, refusal))
    }

    fn receive(&mut self) -> Result<Vec<u8>> {
        let sealed = self.stream.receive()?.context("the entry hung up")?;
        Ok(self.turns.split(&self.channel.open(&sealed)?)?.0.to_vec())
    }
}
