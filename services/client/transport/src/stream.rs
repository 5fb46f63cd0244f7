//! The gRPC stream to an entry. Nothing that it says is trusted: the Noise channel is above it.

use std::{error::Error as _, mem, time::SystemTime};

use pingpong_proto::v1::{Frame, entry_client::EntryClient};
use pingpong_protocol::Malformed;
use tokio::sync::mpsc;
use tokio_stream::{StreamExt, once, wrappers::ReceiverStream};
use tonic::{Code, Status, Streaming, transport::Channel};

use crate::{cause::Cause, error::ConnectionError};

/// More than a client has unanswered. Only a server that answers without reading can reach it, and
/// the frames that are then dropped break the channel.
const MOST_UNSENT: usize = 32;

/// Sealed frames to and from an entry.
pub struct Stream {
    outgoing: mpsc::Sender<Frame>,
    incoming: Streaming<Frame>,
    /// The pieces so far of a frame that comes in several.
    partial: Vec<u8>,
    max_frame_bytes: usize,
}

impl Stream {
    /// Calls the entry with a first frame. Also returns the time that the server tells.
    pub(crate) async fn call(
        transport: Channel,
        first: Vec<u8>,
        max_frame_bytes: usize,
    ) -> Result<(Self, Option<SystemTime>), Cause> {
        let (outgoing, requests) = mpsc::channel(MOST_UNSENT);
        let response = EntryClient::new(transport)
            .max_decoding_message_size(max_frame_bytes)
            .session(once(frame(first)).chain(ReceiverStream::new(requests)))
            .await
            .map_err(explain)?;
        let date = (response.metadata().get("date"))
            .and_then(|date| httpdate::parse_http_date(date.to_str().ok()?).ok());
        let incoming = response.into_inner();
        let stream = Self {
            outgoing,
            incoming,
            partial: Vec::new(),
            max_frame_bytes,
        };
        Ok((stream, date))
    }

    /// A broken stream shows in [`Self::receive`].
    pub fn send(&self, data: Vec<u8>) {
        self.outgoing.try_send(frame(data)).ok();
    }

    /// The next frame. Cancelling this loses nothing.
    pub async fn receive(&mut self) -> Result<Vec<u8>, ConnectionError> {
        loop {
            let piece = match self.incoming.message().await {
                Ok(Some(piece)) => piece,
                Ok(None) => return Err(ConnectionError::Lost(Cause::said("the entry hung up"))),
                Err(status) => return Err(ConnectionError::Lost(explain(status))),
            };
            if self.partial.len() + piece.data.len() > self.max_frame_bytes {
                return Err(Malformed("it is too long").into());
            }
            self.partial.extend(piece.data);
            if !piece.more {
                return Ok(mem::take(&mut self.partial));
            }
        }
    }
}

fn explain(status: Status) -> Cause {
    match status.code() {
        _ if status.source().is_some() => Cause::root_of(status),
        Code::Unimplemented => Cause::worded("the server has no such service".into(), status),
        _ => Cause::worded(status.message().into(), status),
    }
}

fn frame(data: Vec<u8>) -> Frame {
    Frame { data, more: false }
}
