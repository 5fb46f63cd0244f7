//! A socket that can be paused, so that the libraries above it cannot answer the server when they like.

use std::{
    io,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    task::{Context, Poll},
};

use futures_util::task::AtomicWaker;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// Neither reads nor writes while it is paused. One task must do both.
pub(crate) struct Pausable<T> {
    socket: T,
    shared: Arc<Shared>,
}

/// Pauses one socket. Dropping it resumes the socket, so that the connection can close.
pub(crate) struct PauseHandle(Arc<Shared>);

#[derive(Default)]
struct Shared {
    is_paused: AtomicBool,
    waker: AtomicWaker,
}

impl<T: Unpin> Pausable<T> {
    pub(crate) fn new(socket: T) -> (Self, PauseHandle) {
        let shared = Arc::default();
        let handle = PauseHandle(Arc::clone(&shared));
        (Self { socket, shared }, handle)
    }

    fn unless_paused<R>(
        &mut self,
        context: &mut Context<'_>,
        poll: impl FnOnce(Pin<&mut T>, &mut Context<'_>) -> Poll<R>,
    ) -> Poll<R> {
        self.shared.waker.register(context.waker());
        if self.shared.is_paused.load(SeqCst) {
            return Poll::Pending;
        }
        poll(Pin::new(&mut self.socket), context)
    }
}

impl PauseHandle {
    pub(crate) fn pause(&self) {
        self.0.is_paused.store(true, SeqCst);
    }

    pub(crate) fn resume(&self) {
        self.0.is_paused.store(false, SeqCst);
        self.0.waker.wake();
    }
}

impl Drop for PauseHandle {
    fn drop(&mut self) {
        self.resume();
    }
}

impl<T: AsyncRead + Unpin> AsyncRead for Pausable<T> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.unless_paused(context, |socket, context| socket.poll_read(context, buffer))
    }
}

impl<T: AsyncWrite + Unpin> AsyncWrite for Pausable<T> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.unless_paused(context, |socket, context| socket.poll_write(context, bytes))
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.unless_paused(context, AsyncWrite::poll_flush)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.unless_paused(context, AsyncWrite::poll_shutdown)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::io::{AsyncReadExt, AsyncWriteExt, duplex};

    use super::*;

    #[tokio::test]
    async fn a_paused_socket_neither_reads_nor_writes_until_it_is_resumed_or_let_go() {
        let (ours, mut theirs) = duplex(8);
        let (mut socket, handle) = Pausable::new(ours);
        theirs.write_all(&[1, 2]).await.unwrap();
        handle.pause();
        assert!(socket.read_u8().now_or_never().is_none());
        assert!(socket.write_u8(3).now_or_never().is_none());
        assert!(theirs.read_u8().now_or_never().is_none());

        handle.resume();
        assert_eq!(socket.read_u8().await.unwrap(), 1);
        handle.pause();
        let waiting = tokio::spawn(async move { socket.read_u8().await });
        tokio::task::yield_now().await;
        assert!(!waiting.is_finished());
        drop(handle);
        assert_eq!(waiting.await.unwrap().unwrap(), 2);
    }
}
