//! Puts one side behind two ports.

use std::{
    net::SocketAddr,
    sync::{Arc, Mutex, mpsc::sync_channel},
    thread,
};

use anyhow::Context;
use pingpong_client_transport::since_epoch;
use pingpong_drop_core::{Identity, Side};
use pingpong_drop_transport::Http;
use pingpong_serving::{Admission, serve_monitoring};
use tokio::{
    net::TcpListener,
    runtime,
    sync::{Semaphore, mpsc},
    task::JoinSet,
};

use crate::{
    Settings,
    desks::Desks,
    disk::Disk,
    key_file,
    leader::Leader,
    listener,
    metrics::{Metrics, Monitor},
    routes::{self, MAX_DESK_REQUESTS, Role, Shared},
    store::Store,
};

/// Writes that wait for their audit. One more is told that the server is busy.
const MAX_WAITING: usize = 1024;
/// Journalists' requests that are under way. Half as many may start in a second.
const MAX_UPLOADS: usize = 512;

/// A running side. It stops when it is dropped.
pub struct Server {
    addresses: [SocketAddr; 2],
    pub(crate) desks: Arc<Desks>,
    failures: mpsc::UnboundedReceiver<anyhow::Error>,
    _tasks: JoinSet<()>,
}

pub(crate) async fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let bound = TcpListener::bind(address).await;
    bound.with_context(|| format!("cannot listen on {address}"))
}

impl Server {
    /// Reads the state, and starts to take callers.
    pub async fn start(settings: Settings) -> anyhow::Result<Self> {
        let secret = key_file::read(&settings.key_file)?;
        let identity = Identity::new(
            settings.side,
            &secret,
            settings.peer_key,
            settings.parameters()?,
        );
        let identity = Arc::new(identity?);
        let peer = match (settings.side, &settings.peer_url) {
            (Side::A, None) => anyhow::bail!("side a needs --peer-url"),
            (Side::A, Some(url)) => Some(Http::new(url, None)?),
            (Side::B, _) => None,
        };
        let metrics = Metrics::new(&identity, settings.work_bits);
        let disk = Arc::new(Disk::open(&settings.dir, &identity)?);
        let store = Store::load(identity.clone(), disk.clone(), metrics.clone(), &settings)?;
        let (admitted, now) = (settings.admitted(), since_epoch());
        let desks = Arc::new(Desks::load(
            identity.clone(),
            disk.clone(),
            metrics.clone(),
            admitted,
            now,
        )?);
        let (public, probes) = (
            bind(settings.listen).await?,
            bind(settings.metrics_listen).await?,
        );
        let addresses = [public.local_addr()?, probes.local_addr()?];

        let (failed, failures) = mpsc::unbounded_channel();
        let role = match peer {
            None => Role::Follower(Box::new(Mutex::new(store))),
            Some(peer) => {
                let ((sender, jobs), failed) = (sync_channel(MAX_WAITING), failed.clone());
                let pending = disk.pending()?;
                let leader = Leader {
                    identity: identity.clone(),
                    store,
                    jobs,
                    peer,
                    metrics: metrics.clone(),
                    runtime: runtime::Builder::new_current_thread()
                        .enable_all()
                        .build()?,
                    trouble: None,
                };
                thread::spawn(move || leader.run(pending).map_err(|error| failed.send(error)));
                Role::Leader(sender)
            }
        };
        let mut tasks = JoinSet::new();
        let monitor = Monitor(metrics.clone(), identity.clone());
        tasks.spawn(serve_monitoring(probes, monitor));
        let uploads = Admission::new(MAX_UPLOADS);
        tasks.spawn(uploads.clone().keep_refilling());
        let routes = routes::router(Shared {
            identity,
            role,
            desks: desks.clone(),
            uploads,
            desk_requests: Arc::new(Semaphore::new(MAX_DESK_REQUESTS)),
            metrics,
            write_interval: settings.write_interval,
            failures: failed,
        });
        tasks.spawn(listener::serve(public, routes));
        Ok(Self {
            addresses,
            desks,
            failures,
            _tasks: tasks,
        })
    }

    /// Where it listens for callers, and for metrics and probes.
    pub fn addresses(&self) -> [SocketAddr; 2] {
        self.addresses
    }

    /// Serves until the disk fails.
    pub async fn serve(mut self) -> anyhow::Error {
        let failure = self.failures.recv().await;
        failure.unwrap_or_else(|| anyhow::anyhow!("the listener has stopped"))
    }
}
