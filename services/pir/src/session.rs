//! One client's stream, from its handshake to its end.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use pingpong_channel::{Channel, ChannelError, Peer, PeerVerifier, Responder, Versions};
use pingpong_pir_core::{
    Refusal, Session, VERSION, WINDOW,
    frames::{FromWorker, Open},
    link::{ToStore, Verdict},
};
use pingpong_proto::v1::Frame;
use pingpong_serving::Permit;
use prometheus_client::metrics::gauge::Gauge;
use tokio::{
    sync::mpsc,
    time::{Instant, timeout},
};
use tonic::{Code, Status, Streaming};

use crate::{link::frame, replica::Replica, worker::Worker};

/// For the handshake and the first frame.
pub(crate) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(30);
/// Beside a window of rounds. The first round also has to carry the welcome.
const SILENCE: Duration = Duration::from_secs(180);

/// A stream's buffers stay as large as the largest message that has passed, so a frame goes in pieces.
const PIECE_BYTES: usize = 32 << 10;

pub(crate) struct Caller {
    pub(crate) worker: Arc<Worker>,
    pub(crate) incoming: Streaming<Frame>,
    pub(crate) outgoing: mpsc::Sender<Result<Frame, Status>>,
}

/// Why a session ends. `None` if the client has left.
type End = Option<Refusal>;

impl Caller {
    pub(crate) async fn serve(mut self, mut permit: Permit) {
        let greeted = tokio::select! {
            greeted = timeout(HANDSHAKE_TIMEOUT, self.greet()) => greeted.ok().flatten(),
            () = permit.displaced() => None,
        };
        drop(permit);
        let Some((mut channel, open)) = greeted else {
            return;
        };
        let mut replicas = self.worker.replica.subscribe();
        let replica = replicas.borrow_and_update().clone();
        let end = tokio::select! {
            Err(end) = self.hold(&mut channel, &open, replica) => end,
            _ = replicas.changed() => Some(Refusal::Unavailable),
        };
        if let Some(refusal) = end {
            self.worker.metrics.refusals(refusal).inc();
            let sealed = channel.seal(&FromWorker::Refusal(refusal).encode());
            self.outgoing.try_send(Ok(frame(sealed))).ok();
        }
    }

    /// Returns the channel, and the first frame in it.
    async fn greet(&mut self) -> Option<(Channel, Vec<u8>)> {
        let first = self.receive().await.ok()?;
        let (settings, (min, max)) = (&self.worker.settings, (VERSION, VERSION));
        let stated = settings.parameters.encode();
        let (responder, second) =
            Responder::accept(&settings.secret, &stated, Versions { min, max }, &first).ok()?;
        self.send(second).await.ok()?;
        let mut channel = responder
            .finish(&self.receive().await.ok()?, &AnyAccount)
            .ok()?;
        let open = channel.open(&self.receive().await.ok()?).ok()?;
        Some((channel, open))
    }

    async fn hold(
        &mut self,
        channel: &mut Channel,
        open: &[u8],
        replica: Option<Arc<Replica>>,
    ) -> Result<Infallible, End> {
        static SESSIONS: AtomicU64 = AtomicU64::new(0);
        let (worker, open) = (
            self.worker.clone(),
            Open::decode(open).map_err(Refusal::from)?,
        );
        worker.check_token(open.sign_up)?;
        let _room = worker.sessions.try_acquire().map_err(|_| Refusal::Full)?;
        let _counted = Counted::new(&worker.metrics.clients);
        let replica = replica.ok_or(Refusal::Unavailable)?;
        let (session, account) = (SESSIONS.fetch_add(1, Relaxed), channel.peer_key());
        let tell_store = async |write| match open.is_visitor {
            true => Ok(None),
            false => replica
                .ask(ToStore {
                    session,
                    account,
                    write,
                })
                .await
                .map(Some),
        };

        let seat = match tell_store(None).await? {
            Some(Verdict::Opened(seat)) => Some(seat),
            None => None,
            Some(_) => return Err(Some(Refusal::Unavailable)),
        };
        let (source, bytes) = (replica.clone(), replica.table().changes_bytes(0));
        let room = worker.welcomes.take(bytes, self.outgoing.closed()).await;
        let room = room.ok_or(None)?;
        let start = move || Session::open(&source.table(), seat.as_ref());
        let (mut session, welcome) = worker.compute(start).await;
        let sealed = channel.seal(&welcome);
        drop(welcome);
        self.send(sealed).await?;
        drop(room);

        let (welcomed, round) = (Instant::now(), worker.settings.parameters.common.round());
        loop {
            let sealed = self.receive().await?;
            let arrived = Instant::now();
            let request = channel.open(&sealed).map_err(|_| Refusal::BadFrame)?;
            let (write, mut work) = session.admit(&request, arrived - welcomed)?;
            drop((sealed, request));
            tell_store(Some(write)).await?;

            worker.metrics.queries.inc_by(work.queries() as u64);
            let (source, bytes) = (
                replica.clone(),
                replica.table().changes_bytes(session.version()),
            );
            let room = worker.replies.take(bytes, self.outgoing.closed()).await;
            let _room = room.ok_or(None)?;
            let answer = move || {
                session.look(&mut work, &mut source.table());
                (session.finish(work), session)
            };
            let reply;
            (reply, session) = worker.compute(answer).await;
            self.send(channel.seal(&reply)).await?;
            worker.metrics.replied(arrived.elapsed(), round);
        }
    }

    async fn receive(&mut self) -> Result<Vec<u8>, End> {
        let received = timeout(self.silence_limit(), self.incoming.message()).await;
        match received.map_err(|_| Refusal::Silent)? {
            Ok(Some(frame)) => {
                self.worker
                    .metrics
                    .received_bytes
                    .inc_by(frame.data.len() as u64);
                Ok(frame.data)
            }
            Err(status) if status.code() == Code::OutOfRange => Err(Some(Refusal::BadFrame)),
            Ok(None) | Err(_) => Err(None),
        }
    }

    /// A client that does not read is dropped like one that does not write.
    async fn send(&mut self, data: Vec<u8>) -> Result<(), End> {
        self.worker.metrics.sent_bytes.inc_by(data.len() as u64);
        let mut pieces = data.chunks(PIECE_BYTES).peekable();
        let send_all = async {
            while let Some(piece) = pieces.next() {
                let (data, more) = (piece.into(), pieces.peek().is_some());
                self.outgoing.send(Ok(Frame { data, more })).await.ok()?;
            }
            Some(())
        };
        (timeout(self.silence_limit(), send_all).await.ok().flatten()).ok_or(None)
    }

    fn silence_limit(&self) -> Duration {
        SILENCE + self.worker.settings.parameters.common.round() * WINDOW as u32
    }
}

/// An account is whoever proves its key.
struct AnyAccount;

impl PeerVerifier for AnyAccount {
    type Identity = ();
    type Error = ChannelError;

    fn authenticate(&self, _: &[u8; 32], _: &[u8]) -> Result<(), ChannelError> {
        Ok(())
    }

    fn authorize(&self, (): ()) -> Result<Peer, ChannelError> {
        Ok(Peer::default())
    }
}

/// Adds one to a gauge for as long as it lives.
struct Counted<'a>(&'a Gauge);

impl<'a> Counted<'a> {
    fn new(gauge: &'a Gauge) -> Self {
        gauge.inc();
        Self(gauge)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.dec();
    }
}
