//! The link between a worker and the store, in one process or over gRPC.

use std::{net::SocketAddr, pin::Pin, sync::Arc, time::Duration};

use anyhow::Context;
use pingpong_pir_core::link::{FromStore, ToStore, decode, encode};
use pingpong_proto::v1::{Frame, backend_client::BackendClient, backend_server::Backend};
use tokio::{sync::mpsc, time::sleep};
use tokio_stream::{
    Stream, StreamExt,
    wrappers::{ReceiverStream, UnboundedReceiverStream},
};
use tonic::{Request, Response, Status, Streaming, transport::Endpoint};

use crate::{replica::Replica, store::StoreHandle, worker::Worker};

const RETRY: Duration = Duration::from_millis(500);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const KEEPALIVE: Duration = Duration::from_secs(10);

/// A worker's end. The link is over when `incoming` ends.
pub(crate) struct Link {
    pub(crate) send: Box<dyn Fn(ToStore) + Send + Sync>,
    pub(crate) incoming: mpsc::Receiver<Vec<FromStore>>,
}

/// Keeps a worker's table current, and starts over whenever its link breaks.
pub(crate) async fn keep_following<F>(worker: Arc<Worker>, connect: impl Fn() -> F)
where
    F: Future<Output = anyhow::Result<Link>>,
{
    let mut last_trouble = String::new();
    loop {
        let followed = async { Replica::follow(&worker, connect().await?).await };
        let Err(cause) = followed.await;
        let had_table = worker.set_replica(None);
        let trouble = format!("{cause:#}");
        if had_table || trouble != last_trouble {
            tracing::warn!("no link to the store: {trouble}");
        }
        last_trouble = trouble;
        sleep(RETRY).await;
    }
}

/// A store in another process.
#[derive(Clone)]
pub(crate) struct Remote(Endpoint);

impl Remote {
    pub(crate) fn new(store: &str, egress: Option<SocketAddr>) -> anyhow::Result<Self> {
        let origin = format!("http://{store}");
        let dialed = egress.map_or(origin.clone(), |proxy| format!("http://{proxy}"));
        let endpoint = Endpoint::from_shared(dialed).context("PINGPONG_STORE")?;
        let endpoint = endpoint.origin(origin.parse().context("PINGPONG_STORE")?);
        Ok(Self(
            endpoint
                .connect_timeout(CONNECT_TIMEOUT)
                .http2_keep_alive_interval(KEEPALIVE),
        ))
    }

    pub(crate) async fn link(self) -> anyhow::Result<Link> {
        // Unbounded is safe: each session has one question at a time.
        let (questions, outgoing) = mpsc::unbounded_channel();
        let mut client = BackendClient::new(self.0.connect().await?);
        let call = client.link(UnboundedReceiverStream::new(outgoing).map(frame));
        let mut frames = tokio::time::timeout(CONNECT_TIMEOUT, call)
            .await??
            .into_inner();
        let (sender, incoming) = mpsc::channel(1);
        tokio::spawn(async move {
            while let Ok(Some(frame)) = frames.message().await {
                let decoded = decode(&frame.data);
                let Ok(messages) =
                    decoded.inspect_err(|it| tracing::warn!("the store sent a {it}"))
                else {
                    break;
                };
                if sender.send(messages).await.is_err() {
                    break;
                }
            }
        });
        Ok(Link {
            send: Box::new(move |message: ToStore| drop(questions.send(encode(&message)))),
            incoming,
        })
    }
}

pub(crate) type Frames = Pin<Box<dyn Stream<Item = Result<Frame, Status>> + Send>>;

/// The store has a backend's place in a cluster's mesh, and so its service.
#[tonic::async_trait]
impl Backend for StoreHandle {
    type LinkStream = Frames;
    type TransferStream = Frames;

    async fn link(&self, request: Request<Streaming<Frame>>) -> Result<Response<Frames>, Status> {
        let (Link { send, incoming }, mut frames) = (self.link(), request.into_inner());
        let (fault, faults) = mpsc::channel(1);
        tokio::spawn(async move {
            while let Ok(Some(frame)) = frames.message().await {
                match decode(&frame.data) {
                    Ok(message) => send(message),
                    Err(cause) => {
                        return drop(
                            fault.try_send(Some(Err(Status::invalid_argument(cause.to_string())))),
                        );
                    }
                }
            }
        });
        let messages = ReceiverStream::new(incoming).map(|it| Some(Ok(frame(encode(&it)))));
        // The stream must end as soon as the store drops the worker.
        let both = messages
            .chain(tokio_stream::once(None))
            .merge(ReceiverStream::new(faults));
        Ok(Response::new(Box::pin(both.map_while(|it| it))))
    }

    async fn transfer(&self, _: Request<Streaming<Frame>>) -> Result<Response<Frames>, Status> {
        Err(Status::unimplemented("a store has no copies"))
    }
}

pub(crate) fn frame(data: Vec<u8>) -> Frame {
    Frame { data, more: false }
}
