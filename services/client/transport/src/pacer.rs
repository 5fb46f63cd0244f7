//! Sends a link's frames on the clock, and reconnects.
//!
//! Every wait here comes from [`pingpong_client_core::pacing`] or from chance. Nothing here waits for
//! the client, so its work cannot move a send.

mod long_frames;

use std::{convert::Infallible, hint, pin::pin, thread, time::Duration};

use futures_util::FutureExt;
use pingpong_client_core::{
    AccountSecret,
    frames::{FrameEvent, Transmit},
    pacing::{Retry, Schedule},
};
use rand::RngExt;
use tokio::{
    sync::mpsc::UnboundedReceiver,
    task::yield_now,
    time::{Instant, sleep, sleep_until, timeout, timeout_at},
};

use crate::{
    dial::Dialer, error::ConnectionError, link::Link, pausable::PauseHandle, stream::Stream,
};

/// Until the welcome, the round may be as long as a round can be.
const WELCOME_TIMEOUT: Duration = Duration::from_secs(180);
/// How long other tasks get to carry bytes to and from the socket.
const TIME_TO_LEAVE: Duration = Duration::from_millis(1);
/// An idle core wakes later than a busy one, so the last of a wait is spent awake.
const TIME_TO_WAKE: Duration = Duration::from_micros(300);
const LONGEST_FAREWELL: Duration = Duration::from_secs(5);

/// What [`keep_connected`] tells its caller.
pub enum Signal {
    /// A turn is over, so the client may work now. There may be no events.
    Events(Vec<FrameEvent>),
    /// A session has ended or could not begin, and another is tried.
    Offline(ConnectionError),
}

/// How [`keep_connected`] waits for the moment of a send.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timer {
    /// Blocks the thread until the very moment, and uses the socket only then. A user needs this, and
    /// it needs a runtime of one thread.
    Exact,
    /// Lets many links share a thread. Tokio waits whole milliseconds, so the time that a frame took
    /// to build shows in the fraction.
    Shared,
}

/// Keeps `link` connected until `stop` completes. `tell` must not block.
///
/// Gives up only on an account that is an old copy, and on a cluster none of whose addresses has ever
/// been fit to talk to or taken its sign-up token.
pub async fn keep_connected(
    dialer: &Dialer,
    secret: &AccountSecret,
    timer: Timer,
    link: Link,
    transmits: UnboundedReceiver<Transmit>,
    tell: impl Fn(Signal),
    stop: impl Future<Output = ()>,
) -> Result<(), ConnectionError> {
    let pacer = Pacer {
        timer,
        link,
        transmits,
        tell,
        stream: None,
        sealed: None,
        welcomes: 0,
        last_heard: Instant::now(),
    };
    pacer.run(dialer, secret, stop).await
}

struct Pacer<F> {
    timer: Timer,
    link: Link,
    transmits: UnboundedReceiver<Transmit>,
    tell: F,
    stream: Option<Stream>,
    /// The next frame, made ahead of its time.
    sealed: Option<Vec<u8>>,
    welcomes: u64,
    last_heard: Instant,
}

impl<F: Fn(Signal)> Pacer<F> {
    async fn run(
        mut self,
        dialer: &Dialer,
        secret: &AccountSecret,
        stop: impl Future<Output = ()>,
    ) -> Result<(), ConnectionError> {
        let result = tokio::select! {
            () = pin!(stop) => Ok(()),
            error = self.reconnect(dialer, secret) => Err(error),
        };
        self.collect_last_replies().await;
        self.hang_up().await;
        (self.tell)(Signal::Events(self.link.finish()));
        result
    }

    async fn reconnect(&mut self, dialer: &Dialer, secret: &AccountSecret) -> ConnectionError {
        let addresses = dialer.profile.addresses.len();
        let mut attempt = rand::rng().random_range(0..addresses);
        let (mut retry, mut distrusted) = (Retry::default(), 0);
        loop {
            let started = Instant::now();
            let Err(error) = self.session(dialer, attempt, secret).await;
            let lasted = (self.link.round()).is_some_and(|round| started.elapsed() > 4 * round);
            self.hang_up().await;
            self.link.close();
            self.report();
            distrusted = if error.is_distrust() || matches!(error, ConnectionError::SignUpToken) {
                distrusted + 1
            } else {
                0
            };
            if matches!(error, ConnectionError::OldCopy)
                || (self.welcomes == 0 && distrusted >= addresses)
            {
                return error;
            }
            let delay = retry.after(error.is_turned_away(), lasted);
            (self.tell)(Signal::Offline(error));

            let jittered = delay.mul_f64(rand::rng().random_range(0.25..1.0));
            sleep(jittered).await;
            attempt += 1;
        }
    }

    async fn session(
        &mut self,
        dialer: &Dialer,
        attempt: usize,
        secret: &AccountSecret,
    ) -> Result<Infallible, ConnectionError> {
        let (stream, channel, socket) = dialer.dial(attempt, secret.expose()).await?;
        self.take_transmits();
        stream.send(self.link.open(channel, &dialer.profile)?);
        self.stream = Some(stream);
        if dialer.profile.pir.is_some() {
            return self.carry_long_frames(&socket).await;
        }
        timeout(WELCOME_TIMEOUT, self.receive())
            .await
            .map_err(|_| ConnectionError::TimedOut)??;
        self.welcomes += 1;
        let welcomed = self.last_heard;
        self.pause(&socket);
        self.report();

        let mut schedule = Schedule::new(self.link.round().ok_or(ConnectionError::TimedOut)?);
        loop {
            let turn = schedule.next(welcomed.elapsed());
            self.listen_until(welcomed + turn.prepare_at).await?;
            if turn.sends {
                self.prepare(&schedule).await?;
            }
            self.turn(&socket, welcomed + turn.at).await;
            while let Some(received) = self.receive().now_or_never() {
                received?;
            }
            self.report();
        }
    }

    fn pause(&self, socket: &PauseHandle) {
        if self.timer == Timer::Exact {
            socket.pause();
        }
    }

    /// Makes the round's frame, unless the server has been silent for too long.
    async fn prepare(&mut self, schedule: &Schedule) -> Result<(), ConnectionError> {
        if self.last_heard.elapsed() > schedule.silence_limit() {
            return Err(ConnectionError::TimedOut);
        }
        self.take_transmits();
        self.sealed = self.link.frame();
        if self.timer == Timer::Exact {
            // HTTP/2 and TLS do their work now, and the paused socket holds the result.
            self.send_sealed();
            yield_now().await;
        }
        Ok(())
    }

    async fn listen_until(&mut self, moment: Instant) -> Result<(), ConnectionError> {
        if self.timer == Timer::Exact {
            sleep_until(moment).await;
            return Ok(());
        }
        while let Ok(received) = timeout_at(moment, self.receive()).await {
            received?;
            self.report();
        }
        Ok(())
    }

    /// Uses the socket at `moment`, and lets other tasks make frames of what it had.
    async fn turn(&mut self, socket: &PauseHandle, moment: Instant) {
        self.wait_until(moment).await;
        socket.exchange();
        self.send_sealed();
        sleep(TIME_TO_LEAVE).await;
    }

    async fn wait_until(&self, moment: Instant) {
        match self.timer {
            Timer::Shared => sleep_until(moment).await,
            Timer::Exact => {
                thread::sleep((moment - Instant::now()).saturating_sub(TIME_TO_WAKE));
                while Instant::now() < moment {
                    hint::spin_loop();
                }
            }
        }
    }

    async fn receive(&mut self) -> Result<(), ConnectionError> {
        let frame = self.next_frame().await?;
        self.link.receive(&frame)
    }

    async fn next_frame(&mut self) -> Result<Vec<u8>, ConnectionError> {
        let stream = self.stream.as_mut().ok_or(ConnectionError::TimedOut)?;
        let frame = stream.receive().await?;
        self.last_heard = Instant::now();
        Ok(frame)
    }

    /// A read whose reply is not collected has to be repeated by the next run.
    async fn collect_last_replies(&mut self) {
        self.send_sealed();
        let collect = async { while self.link.unanswered() > 0 && self.receive().await.is_ok() {} };
        timeout(LONGEST_FAREWELL, collect).await.ok();
    }

    fn take_transmits(&mut self) {
        while let Ok(transmit) = self.transmits.try_recv() {
            self.link.transmit(transmit);
        }
    }

    fn send_sealed(&mut self) {
        if let (Some(stream), Some(frame)) = (&self.stream, self.sealed.take()) {
            stream.send(frame);
        }
    }

    /// Closes the connection before the client hears of its last replies.
    async fn hang_up(&mut self) {
        self.stream = None;
        sleep(TIME_TO_LEAVE).await;
    }

    fn report(&mut self) {
        (self.tell)(Signal::Events(self.link.take_events()));
    }
}
