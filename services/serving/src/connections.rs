//! Takes no more connections than leave the node files for its probes and links, and says when it cannot take one.

use std::{
    io,
    net::SocketAddr,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use nix::sys::resource::{Resource::RLIMIT_NOFILE, getrlimit, setrlimit};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{OwnedSemaphorePermit, Semaphore},
    time::sleep,
};

/// For probes, the gate and links to backends, though never more than a quarter of all.
const RESERVED_FILES: usize = 512;
/// After a failure to accept, such as for want of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);
const WARNING_INTERVAL: Duration = Duration::from_secs(60);

/// The connections to the gRPC port.
#[derive(Clone)]
pub struct Connections {
    limit: usize,
    free: Arc<Semaphore>,
    warnings: Arc<Warnings>,
}

impl Connections {
    /// Up to `most`, or as many as the process may have files for.
    pub fn new(most: usize) -> Self {
        let files = raise_file_limit().min(Semaphore::MAX_PERMITS);
        let limit = most.min(files - RESERVED_FILES.min(files / 4));
        Self {
            limit,
            free: Arc::new(Semaphore::new(limit)),
            warnings: Arc::default(),
        }
    }

    /// The connection counts until the permit is dropped.
    pub async fn accept(&self, listener: &TcpListener) -> (TcpStream, OwnedSemaphorePermit) {
        if self.free.available_permits() == 0 && self.warnings.is_due() {
            tracing::warn!(
                limit = self.limit,
                "this node has all the connections that it has files and memory for; new ones wait"
            );
        }
        let permit = self.free.clone().acquire_owned().await;
        let permit = permit.expect("the semaphore is never closed");
        (accept(listener, &self.warnings).await.0, permit)
    }
}

/// The port of the probes and the metrics.
pub(crate) struct Probes(TcpListener, Warnings);

impl From<TcpListener> for Probes {
    fn from(listener: TcpListener) -> Self {
        Self(listener, Warnings::default())
    }
}

impl axum::serve::Listener for Probes {
    type Io = TcpStream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (TcpStream, SocketAddr) {
        accept(&self.0, &self.1).await
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.local_addr()
    }
}

/// When the last one was logged, so that callers cannot flood the log.
#[derive(Default)]
struct Warnings(Mutex<Option<Instant>>);

impl Warnings {
    fn is_due(&self) -> bool {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_due = last.is_none_or(|last| last.elapsed() >= WARNING_INTERVAL);
        if is_due {
            *last = Some(Instant::now());
        }
        is_due
    }
}

async fn accept(listener: &TcpListener, warnings: &Warnings) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok(accepted) => return accepted,
            Err(cause) if warnings.is_due() => {
                let port = listener.local_addr().map_or(0, |address| address.port());
                tracing::warn!(port, %cause, "cannot take a connection");
            }
            Err(_) => {}
        }
        sleep(ACCEPT_PAUSE).await;
    }
}

/// Returns the files that the process may have open. A container often starts with 1,024, and may have many more.
fn raise_file_limit() -> usize {
    let (soft, hard) = getrlimit(RLIMIT_NOFILE).expect("every Unix has this limit");
    let files = setrlimit(RLIMIT_NOFILE, hard, hard).map_or(soft, |()| hard);
    files.try_into().unwrap_or(usize::MAX)
}
