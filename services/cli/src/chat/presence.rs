//! Keeps the account online, unless another process does.

use std::{
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
};

use anyhow::anyhow;
use pingpong_client::{Error, Event, Home};
use tokio::sync::oneshot;

use crate::{advice::explain, notify::Notify, online::explain_halt};

pub(super) struct Presence {
    notify: Notify,
    runner: Option<Runner>,
    /// Why the last runner gave up. No other is started while this is set.
    failure: Option<String>,
}

/// `pingpong run`, on threads of this process.
struct Runner {
    thread: JoinHandle<Result<(), Error>>,
    /// Dropping it stops the runner.
    stop: oneshot::Sender<()>,
    /// Why no messages flow, while that lasts.
    halted: Arc<Mutex<Option<String>>>,
}

impl Presence {
    pub(super) fn new(notify: Notify) -> Self {
        Self {
            notify,
            runner: None,
            failure: None,
        }
    }

    /// Goes online if nobody is.
    pub(super) fn keep_up(&mut self, home: &Home) {
        if let Some(ended) = self.runner.take_if(|runner| runner.thread.is_finished()) {
            self.failure = ended.finish().err().map(|error| explain(&*error));
        }
        if self.runner.is_none() && self.failure.is_none() {
            match Runner::start_if_needed(home, self.notify) {
                Ok(runner) => self.runner = runner,
                Err(error) => self.failure = Some(explain(&*error)),
            }
        }
    }

    /// Whether it is this process that is online.
    pub(super) fn is_here(&self) -> bool {
        self.runner.is_some()
    }

    /// Why no messages flow, if that needs the user.
    pub(super) fn trouble(&self) -> Option<String> {
        match &self.runner {
            Some(runner) => runner.halted.lock().ok()?.as_deref().map(explain_halt),
            None => (self.failure.as_ref())
                .map(|cause| format!("Not connecting: {cause}. /connect tries again.")),
        }
    }

    /// Lets [`Self::keep_up`] try again after a failure.
    pub(super) fn forgive(&mut self) {
        self.failure = None;
    }

    /// Goes offline in good order, if it is this process that is online.
    pub(super) fn leave(self) -> anyhow::Result<()> {
        self.runner.map_or(Ok(()), Runner::finish)
    }
}

impl Runner {
    fn start_if_needed(home: &Home, notify: Notify) -> anyhow::Result<Option<Self>> {
        if home.is_running()? {
            return Ok(None);
        }
        let (home, (stop, stopped)) = (home.reopen()?, oneshot::channel());
        let halted = Arc::new(Mutex::new(None));
        let tell = {
            let (halted, notifier) = (Arc::clone(&halted), notify.start(&home)?);
            move |event| match (event, halted.lock()) {
                (Event::Halted(cause), Ok(mut halted)) => *halted = Some(cause),
                (Event::Resumed, Ok(mut halted)) => *halted = None,
                (other, _) => notifier.tell(&other),
            }
        };
        let run = || pingpong_client::run(home, async { stopped.await.unwrap_or(()) }, tell);
        let thread = thread::Builder::new().name("client".into()).spawn(run)?;
        Ok(Some(Self {
            thread,
            stop,
            halted,
        }))
    }

    fn finish(self) -> anyhow::Result<()> {
        drop(self.stop);
        match self.thread.join() {
            // Another process went online first, which is just as good.
            Ok(Ok(()) | Err(Error::AlreadyRunning(_))) => Ok(()),
            Ok(Err(error)) => Err(error.into()),
            Err(_) => Err(anyhow!("the client crashed")),
        }
    }
}
