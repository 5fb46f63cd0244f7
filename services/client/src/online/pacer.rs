//! Sends the line's frames on the clock, and reconnects.
//!
//! Every wait here is computed from the round, from chance, and from when the network delivered
//! something. Nothing here waits for the engine, so its work cannot move a send.
//!
//! The engine does compete for the processor, and only after a real read has it much to do. A host
//! could time that with anything that HTTP/2 or TLS answers at once, such as a PING. So the socket is
//! paused except at a few fixed turns in each round, and the engine is woken just after a turn.

use std::{convert::Infallible, pin::pin, thread, time::Duration};

use futures_util::FutureExt;
use pingpong_protocol::Parameters;
use rand::RngExt;
use tokio::{
    sync::mpsc::UnboundedReceiver,
    time::{Instant, sleep, sleep_until, timeout, timeout_at},
};

use super::{dial::Dialer, pausable::PauseHandle, retry::Retry, stream::Stream};
use crate::{ConnectionError, Line, Report, Supply};

/// Longer than an entry waits for a backend, on top of a few rounds.
const SILENCE: Duration = Duration::from_secs(20);
/// Until the welcome, the round may be as long as a round can be.
const WELCOME_TIMEOUT: Duration = Duration::from_secs(180);
const LONGEST_LEAD: Duration = Duration::from_millis(20);
/// How often in a round the socket is served. The send is one of these turns.
const TURNS: u32 = 4;
/// How long other tasks get to carry bytes to and from the socket.
const TIME_TO_LEAVE: Duration = Duration::from_millis(1);
const LONGEST_FAREWELL: Duration = Duration::from_secs(5);

/// What [`keep_connected`] tells its caller.
pub enum Signal {
    /// For [`Client::step`](crate::Client::step).
    Reports(Vec<Report>),
    /// A session has ended or could not begin, and another is tried.
    Offline(ConnectionError),
}

/// Keeps `line` connected until `stop` completes. `tell` must not block.
///
/// Gives up only on a home that is an old copy, and on a cluster none of whose addresses has ever
/// been fit to talk to or taken its sign-up token.
///
/// This shares its thread, so its sends are not exact. It is for load; a user needs [`crate::run`].
pub async fn keep_connected(
    dialer: &Dialer,
    account_secret: &[u8; 32],
    line: Line,
    supplies: UnboundedReceiver<Supply>,
    tell: impl Fn(Signal),
    stop: impl Future<Output = ()>,
) -> Result<(), ConnectionError> {
    let pacer = Pacer::new(Timer::Shared, line, supplies, tell);
    pacer.run(dialer, account_secret, stop).await
}

/// How the line waits for the moment of a send.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Timer {
    /// Tokio waits a whole number of milliseconds, so the time that a frame took to build would
    /// show in the fraction.
    Shared,
    /// Blocks the thread until the very moment, and pauses the socket between turns.
    Exact,
}

pub(super) struct Pacer<F> {
    timer: Timer,
    line: Line,
    supplies: UnboundedReceiver<Supply>,
    tell: F,
    stream: Option<Stream>,
    /// The next frame, made ahead of its time.
    sealed: Option<Vec<u8>>,
    welcomes: u64,
    last_heard: Instant,
}

impl<F: Fn(Signal)> Pacer<F> {
    pub(super) fn new(
        timer: Timer,
        line: Line,
        supplies: UnboundedReceiver<Supply>,
        tell: F,
    ) -> Self {
        Self {
            timer,
            line,
            supplies,
            tell,
            stream: None,
            sealed: None,
            welcomes: 0,
            last_heard: Instant::now(),
        }
    }

    pub(super) async fn run(
        mut self,
        dialer: &Dialer,
        secret: &[u8; 32],
        stop: impl Future<Output = ()>,
    ) -> Result<(), ConnectionError> {
        let result = tokio::select! {
            () = pin!(stop) => Ok(()),
            error = self.reconnect(dialer, secret) => Err(error),
        };
        self.collect_last_replies().await;
        self.hang_up().await;
        (self.tell)(Signal::Reports(self.line.finish()));
        result
    }

    async fn reconnect(&mut self, dialer: &Dialer, secret: &[u8; 32]) -> ConnectionError {
        let addresses = dialer.profile.addresses.len();
        let mut attempt = rand::rng().random_range(0..addresses);
        let (mut retry, mut distrusted) = (Retry::default(), 0);
        loop {
            let started = Instant::now();
            let Err(error) = self.session(dialer, attempt, secret).await;
            let lasted = self
                .line
                .parameters()
                .is_some_and(|p| started.elapsed() > 4 * p.round());
            self.hang_up().await;
            self.line.close();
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
            let delay = retry.after(&error, lasted);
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
        secret: &[u8; 32],
    ) -> Result<Infallible, ConnectionError> {
        let (stream, channel, socket) = dialer.dial(attempt, secret).await?;
        self.take_supplies();
        stream.send(self.line.open(channel, &dialer.profile)?);
        self.stream = Some(stream);
        timeout(WELCOME_TIMEOUT, self.receive())
            .await
            .map_err(|_| ConnectionError::TimedOut)??;
        self.welcomes += 1;
        let welcomed = self.last_heard;
        self.turn(&socket).await?;

        let round = self
            .line
            .parameters()
            .map_or(Duration::ZERO, Parameters::round);
        let lead = (round / 8).min(LONGEST_LEAD);
        // The welcome marks the entry's tick. Sending late in its round leaves the engine time to
        // act on a reply, and the network time to deliver.
        let mut send_at = welcomed + round.mul_f64(0.65);
        loop {
            self.listen(&socket, send_at, round, lead).await?;
            if self.last_heard.elapsed() > SILENCE + 8 * round {
                return Err(ConnectionError::TimedOut);
            }
            self.take_supplies();
            self.sealed = self.line.frame();
            self.wait_until(send_at).await;
            self.send_sealed();
            self.turn(&socket).await?;
            while send_at - lead <= Instant::now() {
                send_at += round;
            }
        }
    }

    /// Takes replies until `lead` before the send.
    async fn listen(
        &mut self,
        socket: &PauseHandle,
        send_at: Instant,
        round: Duration,
        lead: Duration,
    ) -> Result<(), ConnectionError> {
        if self.timer == Timer::Shared {
            while let Ok(received) = timeout_at(send_at - lead, self.receive()).await {
                received?;
                self.report();
            }
            return Ok(());
        }
        for turns_left in (1..TURNS).rev() {
            let turn_at = send_at - round * turns_left / TURNS;
            if Instant::now() < turn_at {
                sleep_until(turn_at - lead).await;
                self.wait_until(turn_at).await;
                self.turn(socket).await?;
            }
        }
        sleep_until(send_at - lead).await;
        Ok(())
    }

    /// Lets other tasks serve the socket, and wakes the engine only once it is paused again.
    async fn turn(&mut self, socket: &PauseHandle) -> Result<(), ConnectionError> {
        socket.resume();
        sleep(TIME_TO_LEAVE).await;
        if self.timer == Timer::Exact {
            socket.pause();
            while let Some(received) = self.receive().now_or_never() {
                received?;
            }
        }
        self.report();
        Ok(())
    }

    async fn wait_until(&self, moment: Instant) {
        match self.timer {
            Timer::Shared => sleep_until(moment).await,
            Timer::Exact => thread::sleep(moment - Instant::now()),
        }
    }

    async fn receive(&mut self) -> Result<(), ConnectionError> {
        let stream = self.stream.as_mut().ok_or(ConnectionError::TimedOut)?;
        let frame = stream.receive().await?;
        self.last_heard = Instant::now();
        self.line.receive(&frame)
    }

    /// A read whose reply is not collected has to be repeated by the next run.
    async fn collect_last_replies(&mut self) {
        self.send_sealed();
        let collect = async { while self.line.unanswered() > 0 && self.receive().await.is_ok() {} };
        timeout(LONGEST_FAREWELL, collect).await.ok();
    }

    fn take_supplies(&mut self) {
        while let Ok(supply) = self.supplies.try_recv() {
            self.line.supply(supply);
        }
    }

    fn send_sealed(&mut self) {
        if let (Some(stream), Some(frame)) = (&self.stream, self.sealed.take()) {
            stream.send(frame);
        }
    }

    /// Closes the connection before the engine hears of its last replies.
    async fn hang_up(&mut self) {
        self.stream = None;
        sleep(TIME_TO_LEAVE).await;
    }

    fn report(&mut self) {
        (self.tell)(Signal::Reports(self.line.take_reports()));
    }
}
