//! Makes a core's session an ordinary stream, with a bound on what waits in each direction.

use std::sync::Arc;

use pingpong_relay_core::{SessionEvent, SessionId};
use tokio::{
    io::{self, AsyncReadExt, AsyncWriteExt, DuplexStream},
    sync::{Semaphore, mpsc},
    task::AbortHandle,
};

const PIECE_BYTES: usize = 64 << 10;
/// Written, and not yet acknowledged.
const OUTGOING_BYTES: usize = 1 << 20;
/// Arrived, and not yet read. HTTP/2 reads all the time, so only a peer that floods it gets here.
const INCOMING_BYTES: usize = 4 << 20;

/// Bytes for the core to send in a session, or `None` at its end.
pub(crate) type Written = (SessionId, Option<Vec<u8>>);

/// Dropping it ends the stream.
pub(crate) struct Session {
    incoming: mpsc::UnboundedSender<Vec<u8>>,
    incoming_room: Arc<Semaphore>,
    outgoing_room: Arc<Semaphore>,
    pump: AbortHandle,
}

impl Session {
    pub(crate) fn start(
        id: SessionId,
        core: mpsc::UnboundedSender<Written>,
    ) -> (Self, DuplexStream) {
        let (near, far) = io::duplex(PIECE_BYTES);
        let (mut source, mut sink) = io::split(near);
        let (incoming, mut arrived) = mpsc::unbounded_channel::<Vec<u8>>();
        let rooms = [INCOMING_BYTES, OUTGOING_BYTES].map(|it| Arc::new(Semaphore::new(it)));
        let [incoming_room, outgoing_room] = rooms.clone();
        let pump = tokio::spawn(async move {
            let inward = async {
                while let Some(bytes) = arrived.recv().await {
                    sink.write_all(&bytes).await.ok()?;
                    rooms[0].add_permits(bytes.len());
                }
                Some(())
            };
            let outward = async {
                let mut buffer = vec![0; PIECE_BYTES];
                while let length @ 1.. = source.read(&mut buffer).await.ok()? {
                    rooms[1].acquire_many(length as u32).await.ok()?.forget();
                    core.send((id, Some(buffer[..length].into()))).ok()?;
                }
                Some(())
            };
            tokio::select! {
                _ = inward => {}
                _ = outward => {}
            }
            core.send((id, None)).ok();
        });
        let session = Self {
            incoming,
            incoming_room,
            outgoing_room,
            pump: pump.abort_handle(),
        };
        (session, far)
    }

    /// Never waits, since the rounds must not. Returns whether the session goes on.
    pub(crate) fn deliver(&self, event: SessionEvent) -> bool {
        match event {
            SessionEvent::Data(bytes) => {
                let room = self.incoming_room.try_acquire_many(bytes.len() as u32);
                room.map(|it| it.forget()).is_ok() && self.incoming.send(bytes).is_ok()
            }
            SessionEvent::Acknowledged(count) => {
                self.outgoing_room.add_permits(count);
                true
            }
            SessionEvent::Opened => true,
            SessionEvent::Closed => false,
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.pump.abort();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn start() -> (Session, DuplexStream, mpsc::UnboundedReceiver<Written>) {
        let (core, written) = mpsc::unbounded_channel();
        let id = serde_json::from_value(vec![0; 16].into()).unwrap();
        let (session, stream) = Session::start(id, core);
        (session, stream, written)
    }

    #[tokio::test]
    async fn a_session_ends_once_too_much_has_come_that_nobody_reads() {
        let (session, _stream, _written) = start();
        assert!(session.deliver(SessionEvent::Data(vec![0; INCOMING_BYTES])));
        assert!(!session.deliver(SessionEvent::Data(vec![0])));
    }

    #[tokio::test]
    async fn a_writer_waits_for_acknowledgements_once_it_is_far_ahead() {
        let (session, mut stream, mut written) = start();
        let bytes = vec![0; OUTGOING_BYTES + PIECE_BYTES];
        stream.write_all(&bytes).await.unwrap();
        // On this one thread, that lets the session do all that it can.
        for _ in 0..100 {
            tokio::task::yield_now().await;
        }
        let pieces = std::iter::from_fn(|| written.try_recv().ok()?.1);
        assert_eq!(pieces.map(|it| it.len()).sum::<usize>(), OUTGOING_BYTES);
        session.deliver(SessionEvent::Acknowledged(PIECE_BYTES));
        assert_eq!(written.recv().await.unwrap().1.unwrap().len(), PIECE_BYTES);
    }
}
