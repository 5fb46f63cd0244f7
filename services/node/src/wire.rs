//! Whole messages over a gRPC stream of bounded frames.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use anyhow::{Context as _, ensure};
use h2::RecvStream;
use pingpong_attest::Role;
use pingpong_channel::Channel;
use pingpong_proto::v1::Frame;
use pingpong_protocol::Parameters;
use prost::{
    Message,
    bytes::{Buf, Bytes},
};
use tokio_stream::Stream;
use tonic::{Status, Streaming};

use crate::outbox;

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

/// Before each gRPC message: a zero for "not compressed", and its length.
const PREFIX_BYTES: usize = 5;

/// The size of most of what a node in this role sends to its callers, gRPC's prefix and protobuf included.
pub(crate) fn usual_frame_bytes(role: Role, parameters: &Parameters) -> usize {
    match role {
        Role::Entry => Channel::sealed_len(parameters.lanes().reply_bytes(0)) + 8,
        Role::Backend | Role::Directory => MAX_ENCODED_FRAME_BYTES,
    }
}

/// Both directions of one stream.
pub(crate) struct Wire {
    pub(crate) sender: outbox::Sender,
    pub(crate) incoming: Incoming,
}

pub(crate) struct Incoming {
    frames: Frames,
    /// The lengths of the last round's messages. The next are much the same, and growing into them
    /// would copy each several times.
    recent: [usize; 3],
}

impl Incoming {
    /// For a call that this node has made.
    pub(crate) fn dialed(frames: Streaming<Frame>) -> Self {
        Self::new(Frames::Dialed(Box::new(frames)))
    }

    /// For a call to this node, in which a frame may take `limit` bytes.
    pub(crate) fn accepted(stream: RecvStream, limit: usize) -> Self {
        Self::new(Frames::Accepted(RequestBody {
            stream,
            unread: Bytes::new(),
            limit,
        }))
    }

    fn new(frames: Frames) -> Self {
        Self {
            frames,
            recent: [0; 3],
        }
    }

    pub(crate) async fn receive(&mut self, limit: usize) -> anyhow::Result<Vec<u8>> {
        let mut message = Vec::new();
        loop {
            let frame = match &mut self.frames {
                Frames::Accepted(body) => body.frame().await?,
                Frames::Dialed(frames) => frames.message().await?.context("the peer hung up")?,
            };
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

enum Frames {
    Accepted(RequestBody),
    Dialed(Box<Streaming<Frame>>),
}

struct RequestBody {
    stream: RecvStream,
    unread: Bytes,
    limit: usize,
}

impl RequestBody {
    async fn frame(&mut self) -> anyhow::Result<Frame> {
        let mut prefix = self.take(PREFIX_BYTES).await?;
        ensure!(prefix.get_u8() == 0, "a message is compressed");
        let (length, limit) = (prefix.get_u32() as usize, self.limit);
        ensure!(
            length <= limit,
            Status::out_of_range(format!("a message is over {limit} bytes"))
        );
        Ok(Frame::decode(self.take(length).await?)?)
    }

    /// The next bytes. They are copied only if they come in several pieces.
    async fn take(&mut self, length: usize) -> anyhow::Result<Bytes> {
        let mut gathered = Vec::new();
        while gathered.len() < length {
            if self.unread.is_empty() {
                self.unread = self.stream.data().await.context("the peer hung up")??;
                (self.stream.flow_control()).release_capacity(self.unread.len())?;
            }
            let missing = length - gathered.len();
            let piece = self.unread.split_to(missing.min(self.unread.len()));
            if piece.len() == length {
                return Ok(piece);
            }
            gathered.reserve_exact(missing);
            gathered.extend_from_slice(&piece);
        }
        Ok(gathered.into())
    }
}

/// A frame as it goes into an HTTP/2 stream.
pub(crate) fn grpc_message(frame: &Frame) -> Bytes {
    let length = frame.encoded_len();
    let mut message = Vec::with_capacity(PREFIX_BYTES + length);
    message.push(0);
    message.extend((length as u32).to_be_bytes());
    frame.encode(&mut message).expect("a vector has room");
    message.into()
}

/// Cuts messages into frames. Ends once its sender is dropped and all is sent.
pub(crate) struct Outgoing {
    messages: outbox::Receiver,
    current: Vec<u8>,
    sent: usize,
}

pub(crate) fn outgoing() -> (outbox::Sender, Outgoing) {
    let (sender, messages) = outbox::channel();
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
            match ready!(self.messages.poll(context)) {
                None => return Poll::Ready(None),
                Some(data) if data.len() <= FRAME_BYTES => {
                    return Poll::Ready(Some(Frame { data, more: false }));
                }
                Some(large) => (self.current, self.sent) = (large, 0),
            }
        }
        let end = self.current.len().min(self.sent + FRAME_BYTES);
        let data = self.current[self.sent..end].to_vec();
        let more = end < self.current.len();
        self.sent = end;
        if !more {
            // Or every link would keep its last large batch.
            (self.current, self.sent) = (Vec::new(), 0);
        }
        Poll::Ready(Some(Frame { data, more }))
    }
}

#[cfg(test)]
mod tests {
    use tokio_stream::StreamExt;

    use super::*;

    /// The messages in a request whose body comes in pieces of `size` bytes, and why they ended.
    async fn received(body: &[u8], size: usize) -> (Vec<Vec<u8>>, String) {
        let (near, far) = tokio::io::duplex(1 << 16);
        let (mut client, connection) = h2::client::handshake(near).await.unwrap();
        tokio::spawn(connection);
        let request = http::Request::post("http://entry/").body(()).unwrap();
        let (_response, mut stream) = client.send_request(request, false).unwrap();
        for piece in body.chunks(size) {
            stream.send_data(piece.to_vec().into(), false).unwrap();
        }
        stream.send_data(Bytes::new(), true).unwrap();

        let mut server = h2::server::handshake(far).await.unwrap();
        let (request, _respond) = server.accept().await.unwrap().unwrap();
        tokio::spawn(async move { server.accept().await });
        let (mut incoming, mut messages) = (Incoming::accepted(request.into_body(), 10), vec![]);
        loop {
            match incoming.receive(100).await {
                Ok(message) => messages.push(message),
                Err(cause) => return (messages, cause.to_string()),
            }
        }
    }

    #[tokio::test]
    async fn messages_are_the_same_wherever_http2_cuts_them_and_a_bad_one_ends_the_stream() {
        let encode = |(data, more): (&[u8], bool)| {
            let data = data.into();
            grpc_message(&Frame { data, more })
        };
        let frames = [(&b"ab"[..], true), (b"c", false), (b"", false)];
        let good = frames.map(encode).concat();
        for (ending, cause) in [
            (&[][..], "hung up"),
            (&[0, 0, 0, 0, 3, 10], "hung up"),
            (&[1, 0, 0, 0, 0], "compressed"),
            (&[0, 0, 0, 0, 11], "over 10 bytes"),
            (&[0, 0, 0, 0, 1, 10], "Protobuf"),
        ] {
            for size in [2, 3, 7, 100] {
                let (messages, ended) = received(&[&good, ending].concat(), size).await;
                assert_eq!(messages, [&b"abc"[..], b""]);
                assert!(ended.contains(cause), "{ended}");
            }
        }
    }

    #[tokio::test]
    async fn a_message_is_cut_only_if_it_is_over_a_frame() {
        let (sender, frames) = outgoing();
        for length in [2 * FRAME_BYTES + 1, 5, FRAME_BYTES, 2 * FRAME_BYTES] {
            sender.send(vec![1; length]).unwrap();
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
