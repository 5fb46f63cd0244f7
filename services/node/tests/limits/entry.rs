//! An entry with all the sessions that its enclave allows, each catching up and slow to read.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use anyhow::Result;
use futures_util::{StreamExt, stream::BoxStream};
use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
use pingpong_attest::{Identity, Responder, Role};
use pingpong_oblivious::Word;
use pingpong_proto::v1::{Frame, backend_server};
use pingpong_protocol::{
    CATCH_UP_PER_REQUEST, KEY_WORDS, Lanes, MAX_CATCH_UP_READS, NOTIFICATION_WORDS, Parameters,
    Refusal, WINDOW,
};
use pingpong_replication::{
    Answer, Batch, Cursor, Form, Outcome, ReplicaStatus, StoreAnswer, WatchAnswer, Work,
};
use pingpong_roles::VERSIONS;
use tokio::sync::mpsc;
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{
    Request, Response, Status, Streaming,
    transport::{Server, server::TcpIncoming},
};

use crate::{
    default_cells, large_cells, large_mailboxes, no_files,
    node::{Node, Within, enclave},
    peers::{Client, Stream, identity, now},
    wait_for,
};

/// The most that a layout allows.
const COPIES: usize = 8;
const SHARDS: usize = 2;

#[tokio::test]
async fn a_full_entry_answers_every_session_in_its_enclave_with_the_defaults() -> Result<()> {
    fill(default_cells()).await
}

#[tokio::test]
async fn a_full_entry_answers_every_session_in_its_enclave_without_files() -> Result<()> {
    fill(no_files()).await
}

#[tokio::test]
async fn a_full_entry_answers_every_session_in_its_enclave_with_large_cells() -> Result<()> {
    fill(large_cells()).await
}

#[tokio::test]
async fn a_full_entry_answers_every_session_in_its_enclave_with_large_mailboxes() -> Result<()> {
    fill(large_mailboxes()).await
}

#[tokio::test]
async fn an_entry_cuts_a_round_into_batches_that_the_backend_has_room_for() -> Result<()> {
    const ROOM: usize = 100_000;
    // Long enough for all requests to meet in a round.
    let parameters = Parameters {
        round_ms: 200,
        ..default_cells()
    };
    let (backend, address) = Backend::start(&parameters, Some(ROOM as u64))?;
    let entry = Node::entry(&parameters, (address, &shards(1, 1)), Within::Nothing)?;
    let entry = entry.ready().await?;
    let mut clients = join(&entry, parameters.lanes(), 30).await?;
    catch_up(&mut clients, &backend, 1).await?;
    let largest = backend.largest.load(Relaxed);
    assert!((ROOM / 2..=ROOM).contains(&largest), "{largest}");
    Ok(())
}

async fn fill(parameters: Parameters) -> Result<()> {
    let files = getrlimit(RLIMIT_NOFILE)?.1;
    setrlimit(RLIMIT_NOFILE, files, files)?;
    let (backend, address) = Backend::start(&parameters, None)?;
    let shards = shards(SHARDS, COPIES);
    let mut entry = Node::entry(&parameters, (address, &shards), Within::Enclave)?;
    entry.wait_to_say("linked", SHARDS * COPIES).await?;
    let entry = entry.ready().await?;

    let (lanes, sessions) = (parameters.lanes(), enclave().sessions(&parameters));
    let mut clients = join(&entry, lanes, sessions).await?;
    let mut late = Client::connect(entry.address, lanes, u32::MAX).await?;
    assert_eq!(late.refusal().await?, Some(Refusal::Full));
    catch_up(&mut clients, &backend, COPIES).await?;
    println!("{sessions} sessions");
    Ok(())
}

fn shards(shards: usize, copies: usize) -> Vec<Vec<String>> {
    let copies = |shard| (0..copies).map(move |copy| format!("backend-{shard}-{copy}.test:7000"));
    (0..shards).map(|shard| copies(shard).collect()).collect()
}

async fn join(entry: &Node, lanes: Lanes, count: u32) -> Result<Vec<Client>> {
    let mut clients = Vec::new();
    for number in 0..count {
        clients.push(Client::connect(entry.address, lanes, number).await?);
    }
    for client in &mut clients {
        assert_eq!(client.refusal().await?, None);
    }
    Ok(clients)
}

/// Nobody reads a reply until the entry holds as many as it will. Then all of them must be right.
async fn catch_up(clients: &mut [Client], backend: &Backend, copies: usize) -> Result<()> {
    let read = |request| backend.lanes.map(|_, _| request);
    for wave in [WINDOW, WINDOW, 1] {
        for client in &mut *clients {
            (0..wave).for_each(|_| client.send(read(client.sent), CATCH_UP_PER_REQUEST));
        }
        let writers = clients.len() * clients[0].sent as usize * copies;
        wait_for("the requests to be served", async || {
            anyhow::ensure!(backend.links.load(Relaxed) > 0, "the entry has gone");
            Ok(backend.writers.load(Relaxed) == writers)
        })
        .await?;
    }
    for client in clients {
        for request in 0..client.sent {
            client.check(read(request), CATCH_UP_PER_REQUEST).await?;
        }
    }
    Ok(())
}

/// Gives the largest answers that a backend can. No real one could within a test: every account has
/// been away for a week, and every mailbox is shown whole.
struct Backend {
    identity: Identity,
    lanes: Lanes,
    batch_bytes: Option<u64>,
    links: AtomicUsize,
    /// The requests that all links have brought.
    writers: AtomicUsize,
    /// The most bytes in a batch of writes and reads, and its answer.
    largest: AtomicUsize,
}

impl Backend {
    fn start(parameters: &Parameters, batch_bytes: Option<u64>) -> Result<(Arc<Self>, SocketAddr)> {
        let backend = Arc::new(Self {
            identity: identity(Role::Backend, parameters)?,
            lanes: parameters.lanes(),
            batch_bytes,
            links: 0.into(),
            writers: 0.into(),
            largest: 0.into(),
        });
        let incoming = TcpIncoming::bind("127.0.0.1:0".parse()?)?.with_nodelay(Some(true));
        let address = incoming.local_addr()?;
        let service = backend_server::BackendServer::new(Service(backend.clone()));
        tokio::spawn(Server::builder().serve_with_incoming(service, incoming));
        Ok((backend, address))
    }

    async fn serve(&self, mut stream: Stream) -> Result<()> {
        let first = stream.receive().await?;
        let (responder, second) = Responder::accept(&self.identity, VERSIONS, &first)?;
        stream.send(&second);
        let (third, verifier) = (stream.receive().await?, self.identity.peer_verifier());
        let mut channel = responder.finish_with_node(&third, Role::Entry, &verifier, now())?;
        let room = self.batch_bytes.map(u64::to_le_bytes);
        stream.send(room.as_slice().as_flattened());
        loop {
            let batch = channel.open(&stream.receive().await?)?;
            let work = Batch::decode(&self.lanes, &batch)?.work;
            let answer = self.answer(&work).encode(&self.lanes);
            if let Work::Store(batches) = work {
                self.largest.fetch_max(batch.len() + answer.len(), Relaxed);
                self.writers.fetch_add(batches.text.writers.len(), Relaxed);
            }
            stream.send(&channel.seal(&answer));
        }
    }

    fn answer(&self, work: &Work) -> Answer {
        let whole = Form::Whole(Cursor {
            catch_up_reads: MAX_CATCH_UP_READS,
            ..Cursor::default()
        });
        let outcome = match work {
            Work::Store(batches) => Outcome::Store(batches.map(|lane, batch| {
                let cell = |key: &[Word]| key.repeat(self.lanes[lane].cell_words() / KEY_WORDS);
                StoreAnswer {
                    stored: vec![Word::new(u64::MAX); batch.writers.len()],
                    cells: batch.reads.chunks(KEY_WORDS).flat_map(cell).collect(),
                }
            })),
            Work::Notify(batches) => Outcome::Watch(batches.map(|lane, batch| {
                let notifications = batch.notifications.len() / NOTIFICATION_WORDS;
                WatchAnswer {
                    announced: vec![Word::ZERO; notifications.div_ceil(64)],
                    forms: vec![whole; batch.watchers.len()],
                    words: vec![Word::ZERO; batch.watchers.len() * whole.words(&self.lanes[lane])],
                }
            })),
        };
        let replica = ReplicaStatus {
            epoch: 1,
            is_current: true,
            has_mailboxes: true,
            has_rings: true,
            ..ReplicaStatus::default()
        };
        Answer { replica, outcome }
    }
}

struct Service(Arc<Backend>);

type Frames = BoxStream<'static, Result<Frame, Status>>;

#[tonic::async_trait]
impl backend_server::Backend for Service {
    type LinkStream = Frames;
    type TransferStream = Frames;

    async fn link(&self, request: Request<Streaming<Frame>>) -> Result<Response<Frames>, Status> {
        let ((outgoing, frames), incoming) = (mpsc::unbounded_channel(), request.into_inner());
        let backend = self.0.clone();
        tokio::spawn(async move {
            backend.links.fetch_add(1, Relaxed);
            backend.serve(Stream { outgoing, incoming }).await.ok();
            backend.links.fetch_sub(1, Relaxed);
        });
        let frames = UnboundedReceiverStream::new(frames).map(Ok);
        Ok(Response::new(frames.boxed()))
    }

    async fn transfer(&self, _: Request<Streaming<Frame>>) -> Result<Response<Frames>, Status> {
        Err(Status::unimplemented("only an entry calls"))
    }
}
