//! Catches what this thread logs, in the node's format but for the time.

use std::{
    io, mem,
    sync::{Arc, Mutex},
};

use tracing::{Level, subscriber::DefaultGuard};

pub(super) struct Logs {
    written: Buffer,
    _subscription: DefaultGuard,
}

#[derive(Clone, Default)]
struct Buffer(Arc<Mutex<Vec<u8>>>);

impl Logs {
    pub(super) fn capture() -> Self {
        let written = Buffer::default();
        let writer = written.clone();
        let subscriber = tracing_subscriber::fmt()
            .json()
            .flatten_event(true)
            .without_time()
            .with_max_level(Level::TRACE)
            .with_writer(move || writer.clone());
        Self {
            written,
            _subscription: tracing::subscriber::set_default(subscriber.finish()),
        }
    }

    pub(super) fn take(&self) -> String {
        String::from_utf8(mem::take(&mut self.written.0.lock().unwrap())).unwrap()
    }
}

impl io::Write for Buffer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
