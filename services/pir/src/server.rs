//! Puts a store, a worker or both behind two ports.

use std::{net::SocketAddr, path::Path, sync::Arc};

use anyhow::Context;
use pingpong_pir_core::StoreLimits;
use pingpong_serving::serve_monitoring;
use tokio::{net::TcpListener, task::JoinSet};

use crate::{
    link::{self, Remote},
    listener,
    metrics::Monitor,
    store::StoreThread,
    worker::{Worker, WorkerSettings},
};

/// A server whose ports are open. It takes callers once it [serves](Self::serve).
pub struct Server {
    listener: TcpListener,
    probes: TcpListener,
    monitor: Monitor,
    store: Option<StoreThread>,
    worker: Option<Arc<Worker>>,
    tasks: JoinSet<()>,
}

impl Server {
    /// Opens the port for gRPC, and the one for metrics and probes.
    pub async fn bind(listen: SocketAddr, metrics: SocketAddr) -> anyhow::Result<Self> {
        let bind = async |address| {
            let bound = TcpListener::bind(address).await;
            bound.with_context(|| format!("cannot listen on {address}"))
        };
        Ok(Self {
            listener: bind(listen).await?,
            probes: bind(metrics).await?,
            monitor: Monitor::new(),
            store: None,
            worker: None,
            tasks: JoinSet::new(),
        })
    }

    /// Where it listens for gRPC, and for metrics and probes.
    pub fn addresses(&self) -> std::io::Result<[SocketAddr; 2]> {
        Ok([self.listener.local_addr()?, self.probes.local_addr()?])
    }

    /// Makes it a whole cluster, with its database in `directory`. Returns once it has read that.
    pub async fn with_both_roles(
        self,
        directory: &Path,
        limits: StoreLimits,
        settings: WorkerSettings,
    ) -> anyhow::Result<Self> {
        let mut server = self.with_store(directory, limits)?;
        let store = server.store.as_ref().expect("it was just started").handle();
        let worker = Arc::new(Worker::new(settings, &mut server.monitor));
        server.worker = Some(worker.clone());
        let mut replica = worker.replica.subscribe();
        (server.tasks).spawn(link::keep_following(worker, move || {
            std::future::ready(Ok(store.link()))
        }));
        let store = server.store.as_mut().expect("it was just started");
        tokio::select! {
            ready = replica.wait_for(Option::is_some) => drop(ready?),
            error = store.failed() => return Err(error),
        }
        Ok(server)
    }

    pub(crate) fn with_store(
        mut self,
        directory: &Path,
        limits: StoreLimits,
    ) -> anyhow::Result<Self> {
        self.store = Some(StoreThread::start(directory, limits, &mut self.monitor)?);
        Ok(self)
    }

    pub(crate) fn with_worker(
        mut self,
        settings: WorkerSettings,
        store: &str,
        egress: Option<SocketAddr>,
    ) -> anyhow::Result<Self> {
        let remote = Remote::new(store, egress)?;
        let worker = Arc::new(Worker::new(settings, &mut self.monitor));
        self.worker = Some(worker.clone());
        (self.tasks).spawn(link::keep_following(worker, move || remote.clone().link()));
        Ok(self)
    }

    /// Serves until `stop`, or until the disk fails. All that a client has been told is on disk by then.
    pub async fn serve(mut self, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        self.tasks
            .spawn(serve_monitoring(self.probes, self.monitor));
        match (self.worker, &self.store) {
            (Some(worker), _) => self
                .tasks
                .spawn(listener::serve_clients(self.listener, worker)),
            (None, Some(store)) => self
                .tasks
                .spawn(listener::serve_workers(self.listener, store.handle())),
            (None, None) => anyhow::bail!("the server has no role"),
        };
        let Some(mut store) = self.store else {
            stop.await;
            return Ok(());
        };
        tokio::select! {
            error = store.failed() => return Err(error),
            () = stop => {}
        }
        self.tasks.shutdown().await;
        store.stop().await
    }
}
