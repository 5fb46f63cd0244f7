//! A client that is at work on a home. Its cluster need not answer.

use std::{
    sync::mpsc,
    thread::{self, JoinHandle},
};

use pingpong_client::{Error, Home, proxy::Proxy};
use tokio::sync::oneshot;

/// Stops when it is dropped.
pub(crate) struct Running(Option<(oneshot::Sender<()>, Thread)>);

type Thread = JoinHandle<Result<(), Error>>;

impl Running {
    /// Returns once the client has had its first event, or has been refused.
    pub(crate) fn start(mut home: Home) -> Result<Self, Error> {
        // Whatever the profile and the environment say, it dials only a closed port on loopback.
        let nowhere = Proxy::parse("the test", b"socks5h://127.0.0.1:1").unwrap();
        home.set_proxy(nowhere.as_ref())?;
        let ((stop, stopped), (tell, events)) = (oneshot::channel(), mpsc::channel());
        let thread = thread::spawn(move || {
            let stopped = async { stopped.await.unwrap_or(()) };
            pingpong_client::run(home, stopped, |_| tell.send(()).unwrap_or(()))
        });
        match events.recv() {
            Ok(()) => Ok(Self(Some((stop, thread)))),
            Err(_) => Err(thread.join().unwrap().unwrap_err()),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let (stop, thread) = self.0.take().unwrap();
        drop(stop);
        thread.join().unwrap().unwrap();
    }
}
