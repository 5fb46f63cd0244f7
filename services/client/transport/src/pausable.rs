//! A socket that can be paused, so that the libraries above it cannot answer the server when they like.
//!
//! While it is paused, TLS and HTTP/2 read and write two buffers. Bytes pass between those and the
//! kernel only in [`PauseHandle::exchange`], so what answers one exchange leaves with the next, and
//! the time that the answer took does not show.

use std::{
    collections::VecDeque,
    io::{self, ErrorKind::WouldBlock, Read},
    mem,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    task::{Context, Poll, Waker, ready},
};

use socket2::SockRef;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};

/// The most that waits in each direction. A PIR request fits.
const MOST_HELD: usize = 1 << 20;

/// The end that the libraries use. One task must do both the reading and the writing.
pub(crate) struct Pausable(Arc<Mutex<Shared>>);

/// Pauses one socket. Dropping it resumes the socket, so that the connection can close.
pub(crate) struct PauseHandle(Arc<Mutex<Shared>>);

struct Shared {
    socket: TcpStream,
    is_paused: bool,
    received: VecDeque<u8>,
    unsent: Vec<u8>,
    /// How an exchange found the connection to have ended. It is told after all that was received.
    ending: Option<io::Result<()>>,
    /// Room for one read, made ahead so that an exchange does not wait for it.
    scratch: Vec<u8>,
    waker: Waker,
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Pausable {
    pub(crate) fn new(socket: TcpStream) -> (Self, PauseHandle) {
        let shared = Arc::new(Mutex::new(Shared {
            socket,
            is_paused: false,
            received: VecDeque::new(),
            unsent: Vec::new(),
            ending: None,
            scratch: Vec::new(),
            waker: Waker::noop().clone(),
        }));
        (Self(Arc::clone(&shared)), PauseHandle(shared))
    }

    /// Locks for a poll. Once the socket is resumed, what was held back leaves before anything else.
    fn enter(&self, context: &mut Context<'_>) -> Poll<io::Result<MutexGuard<'_, Shared>>> {
        let mut guard = lock(&self.0);
        let shared = &mut *guard;
        shared.waker.clone_from(context.waker());
        while !shared.is_paused && !shared.unsent.is_empty() {
            let sent = ready!(Pin::new(&mut shared.socket).poll_write(context, &shared.unsent))?;
            shared.unsent.drain(..sent);
        }
        Poll::Ready(Ok(guard))
    }
}

impl PauseHandle {
    pub(crate) fn pause(&self) {
        let mut shared = lock(&self.0);
        shared.is_paused = true;
        shared.scratch = vec![0; MOST_HELD];
    }

    /// Sends what waits, and takes what has arrived, with one call to the kernel each.
    /// Does nothing unless the socket is paused.
    pub(crate) fn exchange(&self) {
        let mut shared = lock(&self.0);
        if shared.is_paused {
            shared.send();
            shared.receive();
            shared.waker.wake_by_ref();
        }
    }
}

impl Drop for PauseHandle {
    fn drop(&mut self) {
        let mut shared = lock(&self.0);
        shared.is_paused = false;
        shared.waker.wake_by_ref();
    }
}

impl Shared {
    fn send(&mut self) {
        // A connection that has failed shows when it is read, after the server's last words.
        if !self.unsent.is_empty()
            && let Ok(sent) = self.socket.try_write(&self.unsent)
        {
            self.unsent.drain(..sent);
        }
    }

    fn receive(&mut self) {
        let room = &mut self.scratch[..MOST_HELD - self.received.len()];
        if room.is_empty() || self.ending.is_some() {
            return;
        }
        // Tokio would read only if it saw bytes when it last woke, and so let a host time that.
        match (&*SockRef::from(&self.socket)).read(room) {
            Ok(0) => self.ending = Some(Ok(())),
            Ok(length) => self.received.extend(&room[..length]),
            Err(error) if error.kind() == WouldBlock => {}
            Err(error) => self.ending = Some(Err(error)),
        }
    }
}

impl AsyncRead for Pausable {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let mut shared = ready!(self.enter(context))?;
        if !shared.received.is_empty() {
            let room = buffer.remaining().min(shared.received.len());
            let length = shared.received.read(buffer.initialize_unfilled_to(room))?;
            buffer.advance(length);
            Poll::Ready(Ok(()))
        } else if let Some(ending) = &mut shared.ending {
            Poll::Ready(mem::replace(ending, Ok(())))
        } else if shared.is_paused {
            Poll::Pending
        } else {
            Pin::new(&mut shared.socket).poll_read(context, buffer)
        }
    }
}

impl AsyncWrite for Pausable {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let mut shared = ready!(self.enter(context))?;
        if !shared.is_paused {
            return Pin::new(&mut shared.socket).poll_write(context, bytes);
        }
        let room = MOST_HELD - shared.unsent.len();
        if room == 0 {
            return Poll::Pending;
        }
        let length = bytes.len().min(room);
        shared.unsent.extend_from_slice(&bytes[..length]);
        Poll::Ready(Ok(length))
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.enter(context).map_ok(drop)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut shared = ready!(self.enter(context))?;
        if shared.is_paused {
            // The socket closes when its handle is gone too.
            return Poll::Ready(Ok(()));
        }
        Pin::new(&mut shared.socket).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests;
