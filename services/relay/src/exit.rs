//! The exit: it looks names up, judges the addresses, and connects. It logs nothing of either.

use std::{
    future::poll_fn,
    io,
    net::{IpAddr, SocketAddr, ToSocketAddrs, UdpSocket},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use bytes::Bytes;
use h2::{Reason, RecvStream, server::SendResponse};
use http::{Method, Request, Response, StatusCode};
use pingpong_relay_core::{Address, ExitRule};
use tokio::{
    io::DuplexStream,
    net::TcpStream,
    sync::Semaphore,
    task::{JoinSet, spawn_blocking},
    time::timeout,
};

use crate::tunnel::{MAX_STREAMS, splice};

/// Open at once for the whole crowd.
const MAX_CONNECTIONS: usize = 8192;
/// In one session. A stream that has ended no longer counts for HTTP/2, but may still have bytes for
/// its target.
const MAX_SESSION_CONNECTIONS: usize = 2 * MAX_STREAMS as usize;
/// How long a target has to take those bytes once the session is over.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(30);
/// Under way at once for the whole crowd. Each takes a thread.
const MAX_LOOKUPS: usize = 128;
/// Of the addresses of one name, each for so long.
const MAX_ATTEMPTS: usize = 4;
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(7);
/// What the exit holds of an upload that its target does not read, and of all in one session.
const STREAM_WINDOW: u32 = 256 << 10;
const SESSION_WINDOW: u32 = 2 << 20;
const SEND_BUFFER_BYTES: usize = 32 << 10;
const MAX_HEADER_BYTES: u32 = 1024;

pub(crate) struct Exit {
    rule: ExitRule,
    connections: Semaphore,
    session_connections: usize,
    lookups: Arc<Semaphore>,
    refusals: AtomicU64,
}

impl Exit {
    pub(crate) fn new(rule: ExitRule) -> Arc<Self> {
        Arc::new(Self {
            rule,
            connections: Semaphore::new(MAX_CONNECTIONS),
            session_connections: MAX_SESSION_CONNECTIONS,
            lookups: Arc::new(Semaphore::new(MAX_LOOKUPS)),
            refusals: AtomicU64::new(0),
        })
    }

    pub(crate) fn refusals(&self) -> u64 {
        self.refusals.load(Ordering::Relaxed)
    }

    pub(crate) async fn serve(self: Arc<Self>, session: DuplexStream) {
        let handshake = h2::server::Builder::new()
            .max_concurrent_streams(MAX_STREAMS)
            .max_pending_accept_reset_streams(MAX_STREAMS as usize)
            .max_header_list_size(MAX_HEADER_BYTES)
            .max_send_buffer_size(SEND_BUFFER_BYTES)
            .initial_window_size(STREAM_WINDOW)
            .initial_connection_window_size(SESSION_WINDOW)
            .handshake(session);
        let Ok(mut connection) = handshake.await else {
            return;
        };
        let mut tasks = JoinSet::new();
        while let Some(Ok((request, mut respond))) = connection.accept().await {
            while tasks.try_join_next().is_some() {}
            if tasks.len() < self.session_connections {
                tasks.spawn(self.clone().carry(request, respond));
            } else {
                respond.send_reset(Reason::REFUSED_STREAM);
            }
        }
        drop(connection);
        let drain = async { while tasks.join_next().await.is_some() {} };
        timeout(DRAIN_TIMEOUT, drain).await.ok();
    }

    async fn carry(
        self: Arc<Self>,
        request: Request<RecvStream>,
        mut respond: SendResponse<Bytes>,
    ) {
        let (head, body) = request.into_parts();
        let open = async {
            let counted = self.connections.try_acquire();
            let counted = counted.map_err(|_| StatusCode::SERVICE_UNAVAILABLE)?;
            let target = (head.uri.authority()).filter(|_| head.method == Method::CONNECT);
            let target = target.and_then(|it| it.as_str().parse().ok());
            Ok((
                self.connect(target.ok_or(StatusCode::BAD_REQUEST)?).await?,
                counted,
            ))
        };
        let opened = tokio::select! {
            opened = open => opened,
            _ = poll_fn(|context| respond.poll_reset(context)) => return,
        };
        let mut response = Response::new(());
        match opened {
            Ok((socket, _counted)) => {
                if let Ok(send) = respond.send_response(response, false) {
                    splice(socket, send, body).await;
                }
            }
            Err(status) => {
                let is_refusal = status == StatusCode::FORBIDDEN;
                (self.refusals).fetch_add(is_refusal.into(), Ordering::Relaxed);
                *response.status_mut() = status;
                respond.send_response(response, true).ok();
            }
        }
    }

    /// Connects to the very address that was judged, so a second lookup cannot give another.
    async fn connect(&self, target: Address) -> Result<TcpStream, StatusCode> {
        let target = target.to_string();
        let found = match target.parse::<SocketAddr>() {
            Ok(address) => vec![address].into_iter(),
            Err(_) => {
                let found = self.look_up(move || target.to_socket_addrs().ok()).await;
                found.ok_or(StatusCode::NOT_FOUND)?
            }
        };
        let permitted = found.filter(|it| self.rule.permits_from(it.ip(), is_own));
        let mut outcome = Err(StatusCode::FORBIDDEN);
        for address in Vec::from_iter(permitted.take(MAX_ATTEMPTS)) {
            outcome = attempt(address).await;
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }

    /// A lookup cannot be cancelled, so its thread holds the permit.
    async fn look_up<T: Send + 'static>(
        &self,
        lookup: impl FnOnce() -> Option<T> + Send + 'static,
    ) -> Option<T> {
        let permit = self.lookups.clone().acquire_owned().await.ok()?;
        let counted = move || {
            let _permit = permit;
            lookup()
        };
        spawn_blocking(counted).await.ok()?
    }
}

/// Only an address of this machine can be bound, and binding sends nothing. In doubt it says yes.
fn is_own(address: IpAddr) -> bool {
    !UdpSocket::bind((address, 0)).is_err_and(|it| it.kind() == io::ErrorKind::AddrNotAvailable)
}

async fn attempt(address: SocketAddr) -> Result<TcpStream, StatusCode> {
    match timeout(ATTEMPT_TIMEOUT, TcpStream::connect(address)).await {
        Ok(Ok(socket)) => Ok(socket),
        Ok(Err(it)) if it.kind() == io::ErrorKind::ConnectionRefused => {
            Err(StatusCode::BAD_GATEWAY)
        }
        _ => Err(StatusCode::GATEWAY_TIMEOUT),
    }
}

#[cfg(test)]
mod tests;
