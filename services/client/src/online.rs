//! Runs a client against a real cluster: the engine on the caller's thread, the line on another.

mod dial;
pub(crate) mod doctor;
mod pacer;
mod pausable;
mod retry;
mod stream;

use std::{
    panic::{self, AssertUnwindSafe},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::Duration,
};

use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use self::pacer::{Pacer, Timer};
pub use self::{
    dial::Dialer,
    pacer::{Signal, keep_connected},
};
use crate::{
    Client, ConnectionError, Error, Event, Home, Line, Retirement, Supply, clock::since_epoch,
};

/// How often the home is looked at while the line has no session, and so takes no turns.
const RETRY: Duration = Duration::from_secs(1);

/// Keeps the account online until `stop` completes, and tells `on_event` what happens.
///
/// Blocks. `stop` is polled within a Tokio runtime. A slow `on_event` delays messages, but never
/// changes what the network sees. Nor does a panic in it: that goes on only after the stop.
pub fn run(
    home: Home,
    stop: impl Future<Output = ()> + Send + 'static,
    mut on_event: impl FnMut(Event),
) -> Result<(), Error> {
    let dialer = Dialer::for_account(&home)?;
    let route = dialer.route().map_err(ConnectionError::from)?;
    let secret = *home.account_secret();
    let mut client = Client::start(home)?;
    client.note_route(route.to_string());
    let line = Line::new(client.line_start()?, &mut rand::rng());

    let (supply, supplies) = unbounded_channel();
    let (signal, signals) = mpsc::channel();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let runtime = runtime.map_err(Error::Thread)?;
    let network = move || {
        let tell = move |message| drop(signal.send(message));
        let pacer = Pacer::new(Timer::Exact, line, supplies, tell);
        let result = runtime.block_on(pacer.run(&dialer, &secret, stop));
        // A name lookup that hangs must not hold up the exit.
        runtime.shutdown_background();
        result
    };
    let network = thread::Builder::new()
        .name("line".into())
        .spawn(network)
        .map_err(Error::Thread)?;

    let mut is_in_handler = false;
    let mut handler = |event| {
        is_in_handler = true;
        on_event(event);
        is_in_handler = false;
    };
    let work = AssertUnwindSafe(|| work(&mut client, &signals, &supply, &mut handler));
    let worked = panic::catch_unwind(work);
    // After a panic of its own, the engine's state must not reach the disk.
    let is_sound = worked.is_ok() || is_in_handler;
    let fault = match &worked {
        Ok(result) => result.as_ref().err().map(Error::to_string),
        Err(_) => Some("the client crashed".into()),
    };
    // A message may be the cause, so nothing may change on the network now. The client keeps the
    // home's lock meanwhile, or `chat` would take over with a second session.
    if let Some(cause) = fault {
        client.note_halted(&cause);
        panic::catch_unwind(AssertUnwindSafe(|| on_event(Event::Halted(cause)))).ok();
    }
    // Nor may the next run differ, so even a halted client stops in good order if it can.
    let stopped = panic::catch_unwind(AssertUnwindSafe(|| {
        for signal in &signals {
            if let Signal::Reports(reports) = signal {
                client.take_in(reports);
            }
        }
    }));
    signals.into_iter().for_each(drop);
    let connected = (network.join()).unwrap_or_else(|payload| panic::resume_unwind(payload));
    let stopped = stopped.map(|()| is_sound.then(|| client.stop()).transpose());
    worked.unwrap_or_else(|payload| panic::resume_unwind(payload))?;
    let home = stopped.unwrap_or_else(|payload| panic::resume_unwind(payload))?;
    if let (Some(home), Err(ConnectionError::OldCopy)) = (home, &connected) {
        // For good: the mailbox that knows better may be gone by the next try.
        home.retire(Some(Retirement::OldCopy))?;
    }
    Ok(connected?)
}

/// Steps the client until the line's thread ends.
fn work(
    client: &mut Client,
    signals: &Receiver<Signal>,
    supplies: &UnboundedSender<Supply>,
    on_event: &mut impl FnMut(Event),
) -> Result<(), Error> {
    let mut halt = None;
    loop {
        let signal = signals.recv_timeout(RETRY);
        let (reports, offline) = match signal {
            Ok(Signal::Reports(reports)) => (reports, None),
            Ok(Signal::Offline(error)) => {
                client.note_offline(&error);
                (Vec::new(), Some(Event::Offline(error)))
            }
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            Err(RecvTimeoutError::Timeout) => (Vec::new(), None),
        };
        // A step visits every friend, so it waits for a report or a change in the home.
        let is_quiet = reports.is_empty() && offline.is_none() && halt.is_none();
        if is_quiet && !client.home().has_changed()? {
            continue;
        }
        client.load_new()?;
        match client.step(reports, since_epoch().as_millis() as u64) {
            Ok((supply, events)) => {
                supplies.send(supply).ok();
                let resumed = halt.take().map(|_| Event::Resumed);
                resumed.into_iter().chain(events).for_each(&mut *on_event);
            }
            // The step has lost nothing. To the line this is only a slow disk, and it sends dummies.
            Err(Error::DiskFull) => {
                if halt.is_none() {
                    halt = Some(client.home().note_disk_full());
                    on_event(Event::Halted(Error::DiskFull.to_string()));
                }
            }
            Err(error) => return Err(error),
        }
        offline.into_iter().for_each(&mut *on_event);
    }
}
