//! The gRPC stream to an entry. Nothing that it says is trusted: the Noise channel is above it.

use std::{error::Error as _, time::SystemTime};

use pingpong_proto::v1::{Frame, entry_client::EntryClient};
use tokio::sync::mpsc;
use tokio_stream::{StreamExt, once, wrappers::UnboundedReceiverStream};
use tonic::{Code, Status, Streaming, transport::Channel};

use crate::{cause::Cause, error::ConnectionError};

/// Sealed frames to and from an entry.
pub struct Stream {
    // Unbounded is safe: the line stops making frames when a few are unanswered.
    outgoing: mpsc::UnboundedSender<Frame>,
    incoming: Streaming<Frame>,
}

impl Stream {
    /// Calls the entry with a first frame. Also returns the time that the server tells.
    pub(crate) async fn call(
        transport: Channel,
        first: Vec<u8>,
        max_frame_bytes: usize,
    ) -> Result<(Self, Option<SystemTime>), Cause> {
        let (outgoing, requests) = mpsc::unbounded_channel();
        let response = EntryClient::new(transport)
            .max_decoding_message_size(max_frame_bytes)
            .session(once(frame(first)).chain(UnboundedReceiverStream::new(requests)))
            .await
            .map_err(explain)?;
        let date = (response.metadata().get("date"))
            .and_then(|date| httpdate::parse_http_date(date.to_str().ok()?).ok());
        let incoming = response.into_inner();
        Ok((Self { outgoing, incoming }, date))
    }

    /// A broken stream shows in [`Self::receive`].
    pub fn send(&self, data: Vec<u8>) {
        self.outgoing.send(frame(data)).ok();
    }

    /// The next frame.
    pub async fn receive(&mut self) -> Result<Vec<u8>, ConnectionError> {
        match self.incoming.message().await {
            Ok(Some(frame)) => Ok(frame.data),
            Ok(None) => Err(ConnectionError::Lost(Cause::said("the entry hung up"))),
            Err(status) => Err(ConnectionError::Lost(explain(status))),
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
