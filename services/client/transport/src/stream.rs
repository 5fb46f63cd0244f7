//! The gRPC stream to an entry. Nothing that it says is trusted: the attested channel is above it.

use std::{error::Error as StdError, iter, time::SystemTime};

use pingpong_proto::v1::{Frame, entry_client::EntryClient};
use tokio::sync::mpsc;
use tokio_stream::{StreamExt, once, wrappers::UnboundedReceiverStream};
use tonic::{Code, Status, Streaming, transport::Channel};

use crate::ConnectionError;

/// Room for a quote with its collateral, which is the largest thing that an entry sends.
const MAX_FRAME_BYTES: usize = 1 << 20;

pub(crate) struct Stream {
    // Unbounded is safe: the line stops making frames when a few are unanswered.
    outgoing: mpsc::UnboundedSender<Frame>,
    incoming: Streaming<Frame>,
}

impl Stream {
    /// Calls the entry with a first frame. Also returns the time that the server tells.
    pub(crate) async fn call(
        transport: Channel,
        first: Vec<u8>,
    ) -> Result<(Self, Option<SystemTime>), String> {
        let (outgoing, requests) = mpsc::unbounded_channel();
        let response = EntryClient::new(transport)
            .max_decoding_message_size(MAX_FRAME_BYTES)
            .session(once(frame(first)).chain(UnboundedReceiverStream::new(requests)))
            .await
            .map_err(|status| explain(&status))?;
        let date = (response.metadata().get("date"))
            .and_then(|date| httpdate::parse_http_date(date.to_str().ok()?).ok());
        let incoming = response.into_inner();
        Ok((Self { outgoing, incoming }, date))
    }

    /// A broken stream shows in [`Self::receive`].
    pub(crate) fn send(&self, data: Vec<u8>) {
        self.outgoing.send(frame(data)).ok();
    }

    pub(crate) async fn receive(&mut self) -> Result<Vec<u8>, ConnectionError> {
        match self.incoming.message().await {
            Ok(Some(frame)) => Ok(frame.data),
            Ok(None) => Err(ConnectionError::Lost("the entry hung up".into())),
            Err(status) => Err(ConnectionError::Lost(explain(&status))),
        }
    }
}

/// The transport's own message is only ever "transport error".
pub(crate) fn root_cause(error: &(dyn StdError + 'static)) -> String {
    let causes = iter::successors(Some(error), |&error| error.source());
    quoted(&causes.last().unwrap_or(error).to_string())
}

fn explain(status: &Status) -> String {
    match status.code() {
        _ if status.source().is_some() => root_cause(status),
        Code::Unimplemented => "the server has no such service".into(),
        _ => quoted(status.message()),
    }
}

/// A server's words, with control characters spelled out so that they cannot pass for a line of ours.
fn quoted(words: &str) -> String {
    let spell = |character: char| match character.is_control() {
        true => character.escape_default().to_string(),
        false => character.into(),
    };
    words.chars().map(spell).collect()
}

fn frame(data: Vec<u8>) -> Frame {
    Frame { data, more: false }
}
