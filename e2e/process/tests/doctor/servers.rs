//! Servers on loopback that stand where an entry should be, each with one thing to vary.

use std::{
    net::{Ipv4Addr, SocketAddr},
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicI32, Ordering::Relaxed},
    },
    time::{Duration, SystemTime},
};

use anyhow::Result;
use pingpong_attest::{Identity, Responder, Role, SimulatedPlatform};
use pingpong_channel::Versions;
use pingpong_proto::v1::{
    Frame,
    entry_client::EntryClient,
    entry_server::{Entry, EntryServer},
};
use pingpong_protocol::Parameters;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tokio::{net::TcpListener, runtime::Runtime, time::sleep};
use tokio_stream::{Stream, StreamExt, wrappers::TcpListenerStream};
use tonic::{
    Request, Response, Status, Streaming,
    transport::{self, ServerTlsConfig},
};

type Frames = Pin<Box<dyn Stream<Item = Result<Frame, Status>> + Send>>;

/// Serves until it is dropped.
pub(crate) struct Server {
    pub(crate) url: String,
    _runtime: Runtime,
}

impl Server {
    pub(crate) fn start(entry: impl Entry, tls: Option<transport::Identity>) -> Result<Self> {
        let runtime = Runtime::new()?;
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr()?);
        let mut server = transport::Server::builder();
        if let Some(identity) = tls {
            server = server.tls_config(ServerTlsConfig::new().identity(identity))?;
        }
        let router = server.add_service(EntryServer::new(entry));
        runtime.spawn(router.serve_with_incoming(TcpListenerStream::new(listener)));
        Ok(Self {
            url,
            _runtime: runtime,
        })
    }
}

/// Relays sessions to a real entry.
pub(crate) struct Gateway {
    pub(super) entry: SocketAddr,
    /// The time that it tells.
    pub(super) date: Option<SystemTime>,
    /// Added to each of the entry's frames.
    pub(super) delay: Duration,
    /// The calls that it refuses before it has found its entry.
    pub(super) early_calls: AtomicI32,
}

impl Gateway {
    pub(crate) fn to(entry: SocketAddr) -> Self {
        Self {
            entry,
            date: None,
            delay: Duration::ZERO,
            early_calls: 0.into(),
        }
    }
}

#[tonic::async_trait]
impl Entry for Gateway {
    type SessionStream = Frames;

    async fn session(
        &self,
        request: Request<Streaming<Frame>>,
    ) -> Result<Response<Frames>, Status> {
        let connected = EntryClient::connect(format!("http://{}", self.entry)).await;
        let is_found = self.early_calls.fetch_sub(1, Relaxed) <= 0;
        let entry = connected.ok().filter(|_| is_found);
        let mut entry = entry.ok_or_else(|| Status::unavailable("no healthy upstream"))?;
        let replies = entry.session(request.into_inner().map_while(Result::ok));
        let delay = self.delay;
        let delayed = replies.await?.into_inner().then(move |frame| async move {
            sleep(delay).await;
            frame
        });
        let mut response = Response::new(Box::pin(delayed) as Frames);
        if let Some(date) = self.date {
            let date = httpdate::fmt_http_date(date).parse().unwrap();
            response.metadata_mut().insert("date", date);
        }
        Ok(response)
    }
}

/// Answers the handshake as an entry of another release, or on another platform, would.
pub(super) struct Greeter {
    identity: Arc<Identity>,
    versions: Versions,
}

impl Greeter {
    pub(super) fn new(platform: &SimulatedPlatform, versions: Versions) -> Result<Self> {
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
        let parameters = Parameters::new(super::CLUSTER).encode();
        let identity = Identity::new(platform, Role::Entry, &parameters, now)?.into();
        Ok(Self { identity, versions })
    }
}

#[tonic::async_trait]
impl Entry for Greeter {
    type SessionStream = Frames;

    async fn session(
        &self,
        request: Request<Streaming<Frame>>,
    ) -> Result<Response<Frames>, Status> {
        let (identity, versions) = (self.identity.clone(), self.versions);
        let answer = request.into_inner().take(1).map(move |first| {
            let (_, data) = Responder::accept(&identity, versions, &first?.data).unwrap();
            Ok(Frame { data, more: false })
        });
        Ok(Response::new(Box::pin(answer)))
    }
}

/// Refuses every call with these words.
pub(super) struct Refuser(pub(super) &'static str);

#[tonic::async_trait]
impl Entry for Refuser {
    type SessionStream = Frames;

    async fn session(&self, _: Request<Streaming<Frame>>) -> Result<Response<Frames>, Status> {
        Err(Status::unavailable(self.0))
    }
}

/// A new root in PEM, and a certificate under it for `name` that ends with the year `until`.
pub(crate) fn certify(name: &str, until: i32) -> Result<(String, transport::Identity)> {
    let mut root = CertificateParams::default();
    root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let root = CertifiedIssuer::self_signed(root, KeyPair::generate()?)?;
    let (mut leaf, key) = (CertificateParams::new([name.into()])?, KeyPair::generate()?);
    leaf.not_after = rcgen::date_time_ymd(until, 12, 31);
    let leaf = leaf.signed_by(&key, &root)?.pem();
    Ok((
        root.pem(),
        transport::Identity::from_pem(leaf, key.serialize_pem()),
    ))
}
