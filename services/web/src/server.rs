//! Starts and stops the whole.

use std::{
    io,
    net::{SocketAddr, TcpListener},
    path::Path,
    pin::pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use pingpong_client::Home;
use tokio::sync::watch;

use crate::{
    access::Access,
    app::{App, Desktop},
    failure::{Failure, Outcome},
    http,
    link_file::LinkFile,
    listener::OwnConnections,
    photo::Decoder,
};

/// How soon a change that the client or another process has made is shown.
const TICK: Duration = Duration::from_millis(200);

/// Why the page cannot be served.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum ServeError {
    #[error("{0} is not a loopback address, and the page is only ever served to this machine")]
    NotLoopback(SocketAddr),
    #[error("cannot listen on {0}")]
    Listen(SocketAddr, #[source] io::Error),
    #[error("cannot start the web server")]
    Start(#[from] io::Error),
    #[error(transparent)]
    Client(#[from] pingpong_client::Error),
}

/// A bound socket, and the secrets of one run.
pub struct Server {
    listener: TcpListener,
    access: Access,
}

/// What all requests share.
pub(crate) struct Shared {
    pub(crate) access: Access,
    /// Changes when it is time for every tab to be brought up to date.
    pub(crate) tick: watch::Sender<()>,
    /// One picture is decoded at a time, which bounds the memory that friends' files can take.
    decoder: Mutex<Decoder>,
    app: Mutex<App>,
}

impl Server {
    /// Whether connections from the machine's other users are refused, even if they have the link.
    pub const KNOWS_ITS_USER: bool = cfg!(target_os = "linux");

    /// Refuses any address but loopback.
    pub fn bind(address: SocketAddr) -> Result<Self, ServeError> {
        if !address.ip().is_loopback() {
            return Err(ServeError::NotLoopback(address));
        }
        let listener = TcpListener::bind(address).map_err(|it| ServeError::Listen(address, it))?;
        listener.set_nonblocking(true)?;
        let access = Access::new(listener.local_addr()?);
        Ok(Self { listener, access })
    }

    /// The link that lets one browser in, once.
    pub fn link(&self) -> String {
        self.access.link()
    }

    /// Serves the page, and keeps the account online, until `stop` completes or the user quits.
    /// With no `home`, the page unlocks the one in `directory`, or makes it.
    pub fn serve(
        self,
        directory: &Path,
        home: Option<Home>,
        desktop: impl Desktop,
        stop: impl Future<Output = ()>,
    ) -> Result<(), ServeError> {
        let shared = Arc::new(Shared {
            access: self.access,
            tick: watch::Sender::new(()),
            decoder: Mutex::default(),
            app: Mutex::new(App::new(directory, home, Arc::new(desktop))),
        });
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("web")
            .enable_all()
            .build()?;
        let served = runtime.block_on(async {
            let listener = OwnConnections(tokio::net::TcpListener::from_std(self.listener)?);
            tokio::spawn(axum::serve(listener, http::router(&shared)).into_future());
            let (mut stop, mut link_file) = (pin!(stop), LinkFile::default());
            // The signal handlers first, so that no signal can end a client that is online.
            while tokio::time::timeout(TICK, &mut stop).await.is_err() && shared.app().keep_up() {
                shared.tick.send_replace(());
                link_file.keep(directory, shared.access.link()).ok();
            }
            io::Result::Ok(())
        });
        let left = shared.app().close();
        runtime.shutdown_background();
        served?;
        Ok(left?)
    }
}

impl Shared {
    /// A request that panicked has changed nothing on disk, and must not take the account offline.
    pub(crate) fn app(&self) -> MutexGuard<'_, App> {
        self.app.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Held for as long as a picture is decoded, even if its request is given up meanwhile.
    pub(crate) fn decoder(&self) -> MutexGuard<'_, Decoder> {
        self.decoder.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `work` where it may wait for the disk.
    pub(crate) async fn work<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Outcome<T> + Send + 'static,
    ) -> Outcome<T> {
        let shared = Arc::clone(self);
        let done = tokio::task::spawn_blocking(move || work(&shared)).await;
        done.unwrap_or(Err(Failure::Crashed))
    }
}
