//! gRPC streams: many on each connection to a node, or each on a TLS connection of its own to a gateway.
//!
//! They sit directly on HTTP/2. A gRPC library's tasks and buffers for each stream would have the
//! load generator take nearly as much of the two cores as the entry does.

use std::{
    net::SocketAddr,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use anyhow::{Context, bail, ensure};
use h2::{RecvStream, SendStream, client::SendRequest};
use pingpong_proto::v1::Frame;
use prost::{Message, bytes::Bytes};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_rustls::{
    TlsConnector,
    rustls::{
        ClientConfig, RootCertStore,
        crypto::ring,
        pki_types::{CertificateDer, pem::PemObject},
    },
};

use super::metered::Metered;

/// What the operator sets for Envoy's connections to an entry.
const STREAMS_PER_CONNECTION: u32 = 4096;
const STREAM_WINDOW: u32 = 64 << 10;
pub(crate) const CONNECTION_WINDOW: u32 = 32 << 20;

/// Before each gRPC message: a zero for "not compressed", and its length.
const PREFIX_BYTES: usize = 5;

#[derive(Clone)]
pub(crate) struct Connections {
    address: SocketAddr,
    transports: Transports,
    bytes: Arc<AtomicU64>,
}

#[derive(Clone)]
enum Transports {
    Shared(Arc<[SendRequest<Bytes>]>),
    PerStream(TlsConnector),
}

/// Both directions of one gRPC stream.
pub(crate) struct Stream {
    outgoing: SendStream<Bytes>,
    incoming: RecvStream,
    /// What has come and has not been taken.
    unread: Vec<u8>,
}

impl Connections {
    /// Straight to a node, with room for so many streams.
    pub(crate) async fn open(address: SocketAddr, streams: u32) -> anyhow::Result<Self> {
        let bytes = Arc::<AtomicU64>::default();
        let mut shared = Vec::new();
        for _ in 0..streams.div_ceil(STREAMS_PER_CONNECTION) {
            shared.push(start_http2(connect(address).await?, &bytes).await?);
        }
        Ok(Self {
            address,
            transports: Transports::Shared(shared.into()),
            bytes,
        })
    }

    /// To a gateway whose certificate is for `localhost`, under the root in this PEM.
    pub(crate) fn to_gateway(address: SocketAddr, root: &str) -> anyhow::Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(root.as_bytes())?)?;
        #[expect(deprecated, reason = "it lacks post-quantum TLS, as real clients do")]
        let provider = ring::default_provider();
        let mut config = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        config.alpn_protocols = vec![b"h2".into()];
        Ok(Self {
            address,
            transports: Transports::PerStream(Arc::new(config).into()),
            bytes: Arc::default(),
        })
    }

    pub(crate) async fn session(&self, client: u32) -> anyhow::Result<Stream> {
        self.call("Entry/Session", client as usize).await
    }

    pub(crate) async fn link(&self) -> anyhow::Result<Stream> {
        self.call("Backend/Link", 0).await
    }

    /// All that has crossed the sockets, both ways, without TLS.
    pub(crate) fn bytes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }

    async fn call(&self, method: &str, caller: usize) -> anyhow::Result<Stream> {
        let request = http::Request::post(format!("http://{}/pingpong.v1.{method}", self.address))
            .header("content-type", "application/grpc")
            .header("te", "trailers")
            .body(())?;
        let transport = match &self.transports {
            Transports::Shared(shared) => shared[caller % shared.len()].clone(),
            Transports::PerStream(tls) => {
                let socket = connect(self.address).await?;
                let socket = tls.connect("localhost".try_into()?, socket).await?;
                start_http2(socket, &self.bytes).await?
            }
        };
        let (response, outgoing) = transport.ready().await?.send_request(request, false)?;
        let (head, incoming) = response.await?.into_parts();
        ensure!(
            !incoming.is_end_stream(),
            "the server refused {method}: {head:?}"
        );
        Ok(Stream {
            outgoing,
            incoming,
            unread: Vec::new(),
        })
    }
}

async fn connect(address: SocketAddr) -> anyhow::Result<TcpStream> {
    let socket = TcpStream::connect(address).await?;
    socket.set_nodelay(true)?;
    Ok(socket)
}

async fn start_http2(
    socket: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    bytes: &Arc<AtomicU64>,
) -> anyhow::Result<SendRequest<Bytes>> {
    let bytes = bytes.clone();
    let (transport, connection) = h2::client::Builder::new()
        .initial_window_size(STREAM_WINDOW)
        .initial_connection_window_size(CONNECTION_WINDOW)
        .handshake(Metered { socket, bytes })
        .await?;
    tokio::spawn(connection);
    Ok(transport)
}

impl Stream {
    pub(crate) fn send(&mut self, data: Vec<u8>) -> anyhow::Result<()> {
        self.send_frame(&Frame { data, more: false })
    }

    pub(crate) fn send_frame(&mut self, frame: &Frame) -> anyhow::Result<()> {
        let length = frame.encoded_len();
        let mut message = Vec::with_capacity(PREFIX_BYTES + length);
        message.push(0);
        message.extend(u32::try_from(length)?.to_be_bytes());
        frame.encode(&mut message)?;
        Ok(self.outgoing.send_data(message.into(), false)?)
    }

    /// Loses nothing if it is cancelled.
    pub(crate) async fn receive(&mut self) -> anyhow::Result<Frame> {
        loop {
            if let Some((&[_, length @ ..], rest)) = self.unread.split_first_chunk::<PREFIX_BYTES>()
                && let Some((message, rest)) =
                    rest.split_at_checked(u32::from_be_bytes(length) as usize)
            {
                let frame = Frame::decode(message).context("the server sent no frame")?;
                self.unread = rest.to_vec();
                return Ok(frame);
            }
            let Some(data) = self.incoming.data().await.transpose()? else {
                bail!("the server hung up: {:?}", self.incoming.trailers().await?);
            };
            self.incoming.flow_control().release_capacity(data.len())?;
            self.unread.extend_from_slice(&data);
        }
    }
}
