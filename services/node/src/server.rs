//! The gRPC server, directly on HTTP/2.
//!
//! An entry touches each of thousands of streams twice a round, and by then none of it is in a cache.
//! So a stream has no task and no buffers of its own: its connection's task runs it.

use std::{
    future::poll_fn,
    pin::pin,
    task::Poll,
    time::{Duration, SystemTime},
};

use anyhow::{Context, bail};
use futures_util::{FutureExt, StreamExt, stream::FuturesUnordered};
use h2::{
    RecvStream, SendStream,
    server::{Builder, SendResponse},
};
use http::{HeaderMap, Request, Response, header};
use http_body_util::{BodyExt, Full};
use prost::bytes::Bytes;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
    task::coop::unconstrained,
    time::{Instant, timeout_at},
};
use tonic::{Status, codegen::Service, service::Routes};
use tonic_health::pb::health_server;

use crate::{
    accept::{Acceptor, HANDSHAKE_TIMEOUT},
    machine::Remote,
    socket::Socket,
    wire::{self, Incoming, Outgoing, Wire},
};

/// Room for an upload from each of the 4,096 streams that Envoy puts on a connection. When the window
/// runs out a sender cuts its frames small, and HTTP/2 takes many small frames for an attack.
const CONNECTION_WINDOW: u32 = 32 << 20;
/// Streams whose clients left before they were accepted. Past this HTTP/2 closes the connection, so
/// it must be more than all the clients that share one.
const MAX_EARLY_RESETS: usize = 2 * 4096;
const STREAM_WINDOW: u32 = 1 << 20;
const MAX_HEADER_BYTES: u32 = 16 << 10;
/// A health check names a service, and that is all.
const MAX_HEALTH_REQUEST_BYTES: usize = 4 << 10;

#[derive(Clone)]
pub(crate) struct Server {
    pub(crate) acceptor: Acceptor,
    /// The standard health service.
    pub(crate) health: Routes,
    /// For [`Socket::new`].
    pub(crate) frame_bytes: usize,
}

impl Server {
    /// Serves until `shutdown`, and then until the open streams have ended.
    pub(crate) async fn run(self, listener: TcpListener, shutdown: impl Future<Output = ()>) {
        let stopping = watch::Sender::new(());
        let accept = async {
            loop {
                let (socket, permit) = self.acceptor.next_connection(&listener).await;
                let connection = self.clone().connection(socket, stopping.subscribe());
                tokio::spawn(connection.map(|()| drop(permit)));
            }
        };
        tokio::select! {
            () = accept => {}
            () = shutdown => {}
        }
        drop(listener);
        stopping.send_replace(());
        stopping.closed().await;
    }

    async fn connection(self, socket: TcpStream, mut stopping: watch::Receiver<()>) {
        socket.set_nodelay(true).ok();
        // There is no limit on streams, since Envoy folds all of an entry's clients into a few
        // connections. Sessions and handshakes have their own limits, which say why they refuse.
        let handshake = Builder::new()
            .initial_window_size(STREAM_WINDOW)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .max_header_list_size(MAX_HEADER_BYTES)
            .max_pending_accept_reset_streams(MAX_EARLY_RESETS)
            // It counts for a connection's whole life, and each is a frame for a client that has gone.
            .max_local_error_reset_streams(None)
            .handshake(Socket::new(socket, self.frame_bytes));
        let mut stop = pin!(stopping.changed());
        let mut connection = tokio::select! {
            connection = handshake => match connection {
                Ok(connection) => connection,
                Err(_) => return,
            },
            _ = &mut stop => return,
        };
        let (mut calls, mut is_stopping) = (FuturesUnordered::new(), false);
        let serve = poll_fn(|context| {
            if !is_stopping && stop.as_mut().poll(context).is_ready() {
                is_stopping = true;
                connection.graceful_shutdown();
            }
            // The streams first, so that all they have to send leaves together. Tokio's budget would
            // turn most of them away, to be polled again and again; the set yields by itself.
            while let Poll::Ready(Some(())) = pin!(unconstrained(calls.next())).poll(context) {}
            while let Poll::Ready(accepted) = connection.poll_accept(context) {
                let Some(Ok((request, response))) = accepted else {
                    return Poll::Ready(());
                };
                calls.push(self.call(request, response));
                context.waker().wake_by_ref();
            }
            Poll::Pending
        });
        serve.await;
        // Each stream now fails, and tells the machine.
        drop(connection);
        while unconstrained(calls.next()).await.is_some() {}
    }

    /// An error here means that the peer has gone or speaks no gRPC, and it resets the stream.
    async fn call(&self, request: Request<RecvStream>, response: SendResponse<Bytes>) {
        let path = request.uri().path();
        match self.acceptor.caller_at(path) {
            Some(caller) => self.stream(caller, request.into_body(), response).await,
            None if path.split('/').nth(1) == Some(health_server::SERVICE_NAME) => {
                Box::pin(self.check_health(request, response)).await
            }
            None => refuse(response, Status::unimplemented("")),
        }
        .ok();
    }

    async fn stream(
        &self,
        caller: Remote,
        request: RecvStream,
        mut response: SendResponse<Bytes>,
    ) -> anyhow::Result<()> {
        let permit = match self.acceptor.admit() {
            Ok(permit) => permit,
            Err(refusal) => return refuse(response, refusal),
        };
        let mut body = response.send_response(self.head()?, false)?;
        let (sender, frames) = wire::outgoing();
        let incoming = Incoming::accepted(request, self.acceptor.max_frame_bytes());
        let serve = self
            .acceptor
            .serve(caller, Wire { sender, incoming }, permit);
        let (verdict, sent) = tokio::join!(serve, send_all(frames, &mut body));
        sent?;
        let mut trailers = HeaderMap::new();
        (verdict.err().unwrap_or_else(|| Status::ok(""))).add_header(&mut trailers)?;
        Ok(body.send_trailers(trailers)?)
    }

    /// With the date, by which a client can tell that its own clock is wrong.
    fn head(&self) -> http::Result<Response<()>> {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(self.acceptor.unix_time());
        Response::builder()
            .header(header::CONTENT_TYPE, "application/grpc")
            .header(header::DATE, httpdate::fmt_http_date(now))
            .body(())
    }

    async fn check_health(
        &self,
        request: Request<RecvStream>,
        mut response: SendResponse<Bytes>,
    ) -> anyhow::Result<()> {
        let (head, mut incoming) = request.into_parts();
        let (mut message, deadline) = (Vec::new(), Instant::now() + HANDSHAKE_TIMEOUT);
        while let Some(data) = timeout_at(deadline, incoming.data()).await?.transpose()? {
            incoming.flow_control().release_capacity(data.len())?;
            message.extend(data);
            if message.len() > MAX_HEALTH_REQUEST_BYTES {
                let limit = format!("a request is over {MAX_HEALTH_REQUEST_BYTES} bytes");
                return refuse(response, Status::out_of_range(limit));
            }
        }
        let request = Request::from_parts(head, Full::new(Bytes::from(message)));
        let (head, mut answer) = self.health.clone().call(request).await?.into_parts();
        let is_all = head.headers.contains_key(Status::GRPC_STATUS);
        let mut body = response.send_response(Response::from_parts(head, ()), is_all)?;
        if is_all {
            return Ok(());
        }
        loop {
            let frame = tokio::select! {
                frame = answer.frame() => frame.context("the answer has no status")??,
                _ = poll_fn(|context| body.poll_reset(context)) => bail!("the peer hung up"),
            };
            match frame.into_data() {
                Ok(data) => send(&mut body, data).await?,
                Err(last) => {
                    return Ok(body.send_trailers(last.into_trailers().unwrap_or_default())?);
                }
            }
        }
    }
}

fn refuse(mut response: SendResponse<Bytes>, status: Status) -> anyhow::Result<()> {
    Ok(response.send_response(status.into_http(), true).map(drop)?)
}

async fn send_all(mut frames: Outgoing, body: &mut SendStream<Bytes>) -> anyhow::Result<()> {
    while let Some(frame) = frames.next().await {
        send(body, wire::grpc_message(&frame)).await?;
    }
    Ok(())
}

/// Waits until the peer has room for more, so that at most one message is buffered for it here.
async fn send(body: &mut SendStream<Bytes>, data: Bytes) -> anyhow::Result<()> {
    body.reserve_capacity(1);
    while body.capacity() == 0 {
        let capacity = poll_fn(|context| body.poll_capacity(context)).await;
        capacity.context("the peer hung up")??;
    }
    Ok(body.send_data(data, false)?)
}

#[cfg(all(test, feature = "simulated"))]
mod tests {
    use pingpong_attest::{Role, SimulatedPlatform};
    use pingpong_proto::v1::{backend_client::BackendClient, entry_client::EntryClient};
    use tonic::{Code, transport::Endpoint};

    use super::*;
    use crate::node::Node;

    #[tokio::test]
    async fn an_entry_tells_its_date_and_refuses_a_backends_method_at_once() {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        let server = Server {
            acceptor: Acceptor::new(Node::idle(Role::Entry, SimulatedPlatform::default())),
            health: Routes::default(),
            frame_bytes: 0,
        };
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(server.acceptor.unix_time());
        tokio::spawn(server.run(listener, std::future::pending()));
        let transport = Endpoint::from_shared(address).unwrap().connect_lazy();

        let mut entry = EntryClient::new(transport.clone());
        let session = entry.session(tokio_stream::pending()).await.unwrap();
        let date = session.metadata().get("date").unwrap().to_str().unwrap();
        assert_eq!(httpdate::parse_http_date(date).unwrap(), now);
        let mut backend = BackendClient::new(transport);
        let refusal = backend.link(tokio_stream::pending()).await.unwrap_err();
        assert_eq!(refusal.code(), Code::Unimplemented);
    }
}
