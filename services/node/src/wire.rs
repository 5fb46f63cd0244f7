//! Whole messages over a gRPC stream of bounded frames.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use anyhow::{Context as _, ensure};
use pingpong_attest::{Channel, Role};
use pingpong_proto::v1::Frame;
use pingpong_protocol::{Parameters, WINDOW};
use tokio::sync::mpsc;
use tokio_stream::Stream;
use tonic::{Status, Streaming};

/// The most data in one frame. A batch for thousands of clients takes many.
const FRAME_BYTES: usize = 1 << 20;
/// What gRPC may decode: a frame's data, and its protobuf around it.
pub(crate) const MAX_ENCODED_FRAME_BYTES: usize = FRAME_BYTES + 16;
/// Room for the largest request or upload that any parameters give.
pub(crate) const MAX_CLIENT_MESSAGE_BYTES: usize = 72 << 10;
/// Room for a quote with its collateral.
pub(crate) const MAX_HANDSHAKE_BYTES: usize = FRAME_BYTES;
/// Room for the whole views of 500,000 mailboxes of the default size, as a new copy sends them.
pub(crate) const MAX_BATCH_BYTES: usize = 1 << 30;

/// A peer that keeps to the protocol never has more than this waiting for it.
const QUEUED_MESSAGES: usize = WINDOW + 4;

/// The size of most of what a node in this role sends to its callers, gRPC's prefix and protobuf included.
pub(crate) fn usual_frame_bytes(role: Role, parameters: &Parameters) -> usize {
    match role {
        Role::Entry => {
            Channel::sealed_len(parameters.lanes().for_account(false).reply_bytes(0)) + 8
        }
        Role::Backend => MAX_ENCODED_FRAME_BYTES,
    }
}

/// Both directions of one stream.
pub(crate) struct Wire {
    pub(crate) sender: mpsc::Sender<Vec<u8>>,
    pub(crate) incoming: Incoming,
}

impl Wire {
    pub(crate) async fn send(&self, message: Vec<u8>) -> anyhow::Result<()> {
        self.sender.send(message).await.context("the peer hung up")
    }
}

pub(crate) struct Incoming {
    frames: Streaming<Frame>,
    /// The lengths of the last round's messages. The next are much the same, and growing into them
    /// would copy each several times.
    recent: [usize; 3],
}

impl Incoming {
    pub(crate) fn new(frames: Streaming<Frame>) -> Self {
        Self {
            frames,
            recent: [0; 3],
        }
    }

    pub(crate) async fn receive(&mut self, limit: usize) -> anyhow::Result<Vec<u8>> {
        let mut message = Vec::new();
        loop {
            let frame = self.frames.message().await?.context("the peer hung up")?;
            ensure!(
                message.len() + frame.data.len() <= limit,
                Status::out_of_range(format!("a message is over {limit} bytes"))
            );
            if message.is_empty() {
                message = frame.data;
                if frame.more {
                    message.reserve_exact(self.recent.into_iter().fold(0, usize::max));
                }
            } else {
                message.extend(frame.data);
            }
            if !frame.more {
                self.recent = [message.len(), self.recent[0], self.recent[1]];
                return Ok(message);
            }
        }
    }
}

/// Cuts messages into frames. Ends once its sender is dropped and all is sent.
pub(crate) struct Outgoing {
    messages: mpsc::Receiver<Vec<u8>>,
    current: Vec<u8>,
    sent: usize,
}

pub(crate) fn outgoing() -> (mpsc::Sender<Vec<u8>>, Outgoing) {
    let (sender, messages) = mpsc::channel(QUEUED_MESSAGES);
    (
        sender,
        Outgoing {
            messages,
            current: Vec::new(),
            sent: 0,
        },
    )
}

impl Stream for Outgoing {
    type Item = Frame;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Frame>> {
        if self.sent == self.current.len() {
            match ready!(self.messages.poll_recv(context)) {
                None => return Poll::Ready(None),
                Some(data) if data.len() <= FRAME_BYTES => {
                    return Poll::Ready(Some(Frame { data, more: false }));
                }
                Some(large) => (self.current, self.sent) = (large, 0),
            }
        }
        let end = self.current.len().min(self.sent + FRAME_BYTES);
        let data = self.current[self.sent..end].to_vec();
        self.sent = end;
        Poll::Ready(Some(Frame {
            data,
            more: end < self.current.len(),
        }))
    }
}

#[cfg(test)]
mod tests {
    use tokio_stream::StreamExt;

    use super::*;

    #[tokio::test]
    async fn a_message_is_cut_only_if_it_is_over_a_frame() {
        let (sender, frames) = outgoing();
        for length in [2 * FRAME_BYTES + 1, 5, FRAME_BYTES, 2 * FRAME_BYTES] {
            sender.send(vec![1; length]).await.unwrap();
        }
        drop(sender);
        let shapes: Vec<_> = frames
            .map(|frame| (frame.data.len(), frame.more))
            .collect()
            .await;
        let (full, last) = ((FRAME_BYTES, true), (FRAME_BYTES, false));
        assert_eq!(
            shapes,
            [full, full, (1, false), (5, false), last, full, last]
        );
    }
}
