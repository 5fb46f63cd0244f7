//! The peer of `round`: a gRPC server that sends each frame straight back.

use std::net::SocketAddr;

use anyhow::ensure;
use pingpong_node::Socket;
use pingpong_proto::v1::{
    Frame,
    entry_server::{Entry, EntryServer},
};
use tokio_stream::StreamExt;
use tonic::{
    Request, Response, Status, Streaming,
    transport::{Server, server::TcpIncoming},
};

use super::load::Speaker;
use crate::nodes::{connection::CONNECTION_WINDOW, servers::orphaned};

/// As many as a node has for the network.
const THREADS: usize = 2;

/// How the echo writes to its sockets.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
pub(crate) enum Writes {
    /// As tonic does by itself: once for each frame.
    Plain,
    /// As an entry does.
    Gathered,
}

pub(crate) fn serve(address: SocketAddr, writes: Writes) -> anyhow::Result<()> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(THREADS)
        .enable_all()
        .build()?;
    let result = runtime.block_on(async {
        let frame_bytes = match writes {
            Writes::Plain => usize::MAX,
            Writes::Gathered => 0,
        };
        let incoming = TcpIncoming::bind(address)?
            .with_nodelay(Some(true))
            .map(|stream| stream.map(|stream| Socket::new(stream, frame_bytes)));
        let server = Server::builder()
            .max_concurrent_streams(None)
            .initial_connection_window_size(CONNECTION_WINDOW)
            .add_service(EntryServer::new(Echo))
            .serve_with_incoming_shutdown(incoming, orphaned());
        Ok(server.await?)
    });
    runtime.shutdown_background();
    result
}

struct Echo;

#[tonic::async_trait]
impl Entry for Echo {
    type SessionStream = Streaming<Frame>;

    async fn session(
        &self,
        request: Request<Streaming<Frame>>,
    ) -> Result<Response<Streaming<Frame>>, Status> {
        Ok(Response::new(request.into_inner()))
    }
}

/// Sends frames of this many bytes.
pub(super) struct Caller(pub(super) usize);

impl Speaker for Caller {
    fn speak(&mut self) -> Vec<u8> {
        vec![0; self.0]
    }

    fn hear(&mut self, frame: &[u8]) -> anyhow::Result<bool> {
        ensure!(frame.len() == self.0, "the echo changed a frame");
        Ok(true)
    }
}
