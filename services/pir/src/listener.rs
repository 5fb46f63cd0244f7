//! The gRPC port, and what callers may cost there before they have proved anything.

use std::sync::Arc;

use hyper::server::conn::http2::Builder;
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use pingpong_channel::Channel;
use pingpong_pir_core::Refusal;
use pingpong_proto::v1::{
    Frame,
    backend_server::BackendServer,
    entry_server::{Entry, EntryServer},
};
use pingpong_serving::{Admission, Connections};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{Semaphore, mpsc},
    time::sleep,
};
use tokio_stream::{StreamExt, wrappers::ReceiverStream};
use tonic::{
    Request, Response, Status, Streaming,
    transport::{Server, server::TcpIncoming},
};

use crate::{
    link::Frames,
    session::{Caller, HANDSHAKE_TIMEOUT},
    store::StoreHandle,
    worker::Worker,
};

/// Handshakes that run at once. Half as many may start in a second.
const HANDSHAKES: usize = 512;
const STREAM_WINDOW: u32 = 1 << 20;
/// A gateway puts many clients on one connection.
const CONNECTION_WINDOW: u32 = 64 << 20;
/// What protobuf adds to a frame.
const FRAME_OVERHEAD: usize = 16;

pub(crate) async fn serve_workers(listener: TcpListener, store: StoreHandle) {
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    let served = Server::builder().serve_with_incoming(BackendServer::new(store), incoming);
    if let Err(cause) = served.await {
        tracing::error!(%cause, "cannot serve workers");
    }
}

pub(crate) async fn serve_clients(listener: TcpListener, worker: Arc<Worker>) {
    let admission = Admission::new(HANDSHAKES);
    let most = worker.settings.max_clients as usize + 2 * HANDSHAKES;
    let (connections, responses) = (Connections::new(most), Arc::new(Semaphore::new(most)));
    let accept = async {
        loop {
            let (socket, permit) = connections.accept(&listener).await;
            let service = Connection {
                worker: worker.clone(),
                admission: admission.clone(),
                responses: responses.clone(),
                streams: Arc::new(()),
            };
            tokio::spawn(async move {
                service.serve(socket).await;
                drop(permit);
            });
        }
    };
    tokio::join!(accept, admission.clone().keep_refilling());
}

struct Connection {
    worker: Arc<Worker>,
    admission: Admission,
    /// A permit for each further stream of the server. A response that its caller does not read
    /// outlasts its session, and still takes memory.
    responses: Arc<Semaphore>,
    /// Each of its streams has a copy.
    streams: Arc<()>,
}

impl Connection {
    /// Closes a connection that has no stream, so that idle ones cannot use up the limit.
    async fn serve(self, socket: TcpStream) {
        socket.set_nodelay(true).ok();
        let streams = Arc::downgrade(&self.streams);
        let most = Channel::sealed_len(self.worker.settings.parameters.max_request_bytes());
        let service = EntryServer::new(self).max_decoding_message_size(most + FRAME_OVERHEAD);
        let mut builder = Builder::new(TokioExecutor::new());
        // Sessions and handshakes have limits of their own, which say why they refuse.
        builder
            .timer(TokioTimer::new())
            .max_concurrent_streams(None)
            .max_pending_accept_reset_streams(4096)
            .max_local_error_reset_streams(None)
            .initial_stream_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW);
        let connection =
            builder.serve_connection(TokioIo::new(socket), TowerToHyperService::new(service));
        let is_idle = async {
            // Twice running, so that the last refusal has had time to leave.
            let mut idle_checks = 0;
            while idle_checks < 2 {
                sleep(HANDSHAKE_TIMEOUT).await;
                idle_checks = if streams.strong_count() > 1 {
                    0
                } else {
                    idle_checks + 1
                };
            }
        };
        tokio::select! {
            _ = connection => {}
            () = is_idle => {}
        }
    }
}

/// A worker has an entry's place in a cluster, and so its service.
#[tonic::async_trait]
impl Entry for Connection {
    type SessionStream = Frames;

    async fn session(
        &self,
        request: Request<Streaming<Frame>>,
    ) -> Result<Response<Self::SessionStream>, Status> {
        let permit = self.admission.admit().ok_or_else(|| {
            let rate = self.admission.per_second();
            Status::resource_exhausted(format!(
                "the server takes {rate} handshakes a second; retry later"
            ))
        })?;
        let room = self.responses.clone().try_acquire_owned();
        let room = room.map_err(|_| Status::resource_exhausted(Refusal::Full.to_string()))?;
        let (outgoing, frames) = mpsc::channel(2);
        let caller = Caller {
            worker: self.worker.clone(),
            incoming: request.into_inner(),
            outgoing,
        };
        let stream = self.streams.clone();
        tokio::spawn(async move {
            caller.serve(permit).await;
            drop(stream);
        });
        let frames = ReceiverStream::new(frames).map(move |frame| {
            let _held = &room;
            frame
        });
        Ok(Response::new(Box::pin(frames)))
    }
}
