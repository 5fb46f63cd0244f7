//! Reads the terminal, on a thread of its own so that drawing cannot blur when a key came.
//!
//! crossterm's reader is not used. It spins on a terminal that has closed, drops bytes that are not
//! UTF-8, waits for ever for the end of a paste, and does not tell which keys came together.

mod burst;
mod tokens;

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, Receiver},
    },
    thread,
    time::Duration,
};

use ratatui::crossterm::event::Event;
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    io::{Errno, read},
};

use self::burst::Bursts;

pub(super) struct Keyboard {
    bursts: Receiver<Vec<Event>>,
}

impl Keyboard {
    /// Sets `stop` when the terminal closes, which need not come with a signal.
    pub(super) fn listen(stop: Arc<AtomicBool>) -> io::Result<Self> {
        let (sender, bursts) = mpsc::channel();
        let listen = move || {
            let mut bursts = Bursts::new(read_input);
            while let Ok(events) = bursts.next() {
                sender.send(events).ok();
            }
            stop.store(true, Ordering::Relaxed);
        };
        thread::Builder::new().name("keys".into()).spawn(listen)?;
        Ok(Self { bursts })
    }

    /// All that is waiting, so that many keys cost one drawing.
    pub(super) fn events(&self, timeout: Duration) -> Vec<Event> {
        let first = self.bursts.recv_timeout(timeout).into_iter();
        first.chain(self.bursts.try_iter()).flatten().collect()
    }
}

/// Returns no bytes if none come within `timeout`.
fn read_input(timeout: Option<Duration>) -> io::Result<Vec<u8>> {
    let timeout = timeout.and_then(|timeout| Timespec::try_from(timeout).ok());
    let (input, mut buffer) = (io::stdin(), [0; 4096]);
    loop {
        let length = match poll(&mut [PollFd::new(&input, PollFlags::IN)], timeout.as_ref()) {
            Ok(0) => return Ok(Vec::new()),
            ready => ready.and_then(|_| read(&input, &mut buffer)),
        };
        match length {
            Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
            Ok(length) => return Ok(buffer[..length].into()),
            Err(Errno::INTR | Errno::AGAIN) => {}
            Err(error) => return Err(error.into()),
        }
    }
}
