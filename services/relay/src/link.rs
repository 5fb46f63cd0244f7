//! A connection between two parties: Noise over TCP, each frame after its length in four bytes.

use std::{
    io,
    pin::Pin,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use bytes::{Buf, BytesMut};
use pingpong_channel::{Channel, ChannelError, Initiator, Responder, Versions};
use pingpong_relay_core::{Address, AnyIdentity, Fault, PublicKey, SecretKey, frames};
use tokio::{
    io::{AsyncRead, AsyncWrite, AsyncWriteExt, ReadHalf, WriteHalf},
    net::TcpStream,
    time::{Instant, Interval, MissedTickBehavior, Sleep, interval_at, sleep, timeout},
};
use tokio_stream::StreamExt;
use tokio_util::codec::{FramedRead, LengthDelimitedCodec};
use zeroize::Zeroizing;

const VERSIONS: Versions = Versions {
    min: frames::VERSION,
    max: frames::VERSION,
};
const MAX_HANDSHAKE_BYTES: usize = 4096;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(15);
const HEARTBEAT: Duration = Duration::from_secs(10);
/// A peer that neither sends nor reads for this long is gone.
const SILENCE: Duration = Duration::from_secs(45);

/// What a link runs over.
pub trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

type Dialing = Pin<Box<dyn Future<Output = io::Result<Box<dyn Stream>>> + Send>>;

/// How a party reaches another's address.
#[derive(Clone)]
pub struct Dialer(Arc<dyn Fn(Address) -> Dialing + Send + Sync>);

/// Why a link did not open, or ended.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LinkError {
    /// The network failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The peer closed the connection.
    #[error("it hung up")]
    Closed,
    /// The peer stopped sending or reading.
    #[error("it does not answer")]
    Silent,
    /// The handshake failed, or a frame was changed on its way.
    #[error(transparent)]
    Channel(#[from] ChannelError),
    /// The peer broke the protocol, or refused this party.
    #[error(transparent)]
    Fault(#[from] Fault),
}

/// A party's side of every handshake.
#[derive(Clone)]
pub(crate) struct Identity(Arc<(Zeroizing<[u8; 32]>, Vec<u8>)>);

pub(crate) struct Link {
    pub(crate) peer: PublicKey,
    pub(crate) reader: Reader,
    pub(crate) writer: Writer,
}

pub(crate) struct Reader {
    frames: Frames,
    channel: Arc<Mutex<Channel>>,
    silence: Pin<Box<Sleep>>,
}

pub(crate) struct Writer {
    half: Sink,
    channel: Arc<Mutex<Channel>>,
    heartbeat: Interval,
}

type Frames = FramedRead<ReadHalf<Box<dyn Stream>>, LengthDelimitedCodec>;
type Sink = WriteHalf<Box<dyn Stream>>;

impl Dialer {
    /// Dials with `dial`.
    pub fn new<F, S>(dial: impl Fn(Address) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = io::Result<S>> + Send + 'static,
        S: Stream + 'static,
    {
        Self(Arc::new(move |address| {
            let dialing = dial(address);
            Box::pin(async { Ok(Box::new(dialing.await?) as Box<dyn Stream>) })
        }))
    }

    /// Plain TCP, with no proxy.
    pub fn direct() -> Self {
        Self::new(async |address: Address| {
            let socket =
                timeout(HANDSHAKE_TIMEOUT, TcpStream::connect(address.to_string())).await??;
            socket.set_nodelay(true)?;
            Ok(socket)
        })
    }
}

impl Identity {
    pub(crate) fn new(key: &SecretKey) -> Self {
        Self(Arc::new(key.channel_identity()))
    }

    /// Opens a link to `peer`, whose frames may be up to `limit` long.
    pub(crate) async fn dial(
        &self,
        dialer: &Dialer,
        (address, peer): (&Address, PublicKey),
        limit: usize,
    ) -> Result<Link, LinkError> {
        let (mut frames, mut sink) = split((dialer.0)(address.clone()).await?);
        let (secret, evidence) = &*self.0;
        let handshake = async {
            let (initiator, first) = Initiator::start(secret, evidence[..].into(), VERSIONS)?;
            write(&mut sink, &first).await?;
            let second = read(&mut frames).await?;
            let (channel, third) = initiator.finish(&second, &AnyIdentity(Some(peer)))?;
            write(&mut sink, &third).await.map(|()| channel)
        };
        let channel = within(HANDSHAKE_TIMEOUT, handshake).await?;
        Ok(Link::new(frames, sink, channel, limit))
    }

    /// Answers a caller, who must be `peer` if that is given.
    pub(crate) async fn accept(
        &self,
        socket: TcpStream,
        peer: Option<PublicKey>,
        limit: usize,
    ) -> Result<Link, LinkError> {
        socket.set_nodelay(true)?;
        let (mut frames, mut sink) = split(Box::new(socket));
        let (secret, evidence) = &*self.0;
        let handshake = async {
            let first = read(&mut frames).await?;
            let (responder, second) = Responder::accept(secret, evidence, VERSIONS, &first)?;
            write(&mut sink, &second).await?;
            Ok(responder.finish(&read(&mut frames).await?, &AnyIdentity(peer))?)
        };
        let channel = within(HANDSHAKE_TIMEOUT, handshake).await?;
        Ok(Link::new(frames, sink, channel, limit))
    }
}

impl Link {
    fn new(mut frames: Frames, half: Sink, channel: Channel, limit: usize) -> Self {
        (frames.decoder_mut()).set_max_frame_length(Channel::sealed_len(limit));
        let peer = *channel.peer_details().expect("the verifier gives the key");
        let channel = Arc::new(Mutex::new(channel));
        let mut heartbeat = interval_at(Instant::now() + HEARTBEAT, HEARTBEAT);
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Skip);
        Self {
            peer,
            reader: Reader {
                frames,
                channel: channel.clone(),
                silence: Box::pin(sleep(SILENCE)),
            },
            writer: Writer {
                half,
                channel,
                heartbeat,
            },
        }
    }
}

impl Reader {
    /// The next frame that is not a heartbeat. It can be cancelled without loss.
    pub(crate) async fn receive(&mut self) -> Result<Vec<u8>, LinkError> {
        loop {
            let sealed = tokio::select! {
                biased;
                sealed = read(&mut self.frames) => sealed?,
                () = &mut self.silence => return Err(LinkError::Silent),
            };
            self.silence.as_mut().reset(Instant::now() + SILENCE);
            let frame = lock(&self.channel).open(&sealed)?;
            if !frame.is_empty() {
                return Ok(frame);
            }
        }
    }
}

impl Writer {
    pub(crate) async fn send(&mut self, frame: &[u8]) -> Result<(), LinkError> {
        let sealed = lock(&self.channel).seal(frame);
        within(SILENCE, write(&mut self.half, &sealed)).await
    }

    /// Completes when it is time to send an empty frame, whatever else has been sent.
    pub(crate) async fn heartbeat(&mut self) {
        self.heartbeat.tick().await;
    }
}

fn split(stream: Box<dyn Stream>) -> (Frames, Sink) {
    let (source, sink) = tokio::io::split(stream);
    let mut codec = LengthDelimitedCodec::builder();
    (
        codec.max_frame_length(MAX_HANDSHAKE_BYTES).new_read(source),
        sink,
    )
}

async fn read(frames: &mut Frames) -> Result<BytesMut, LinkError> {
    Ok(frames.next().await.ok_or(LinkError::Closed)??)
}

async fn write(sink: &mut Sink, frame: &[u8]) -> Result<(), LinkError> {
    let length = (frame.len() as u32).to_be_bytes();
    Ok(sink
        .write_all_buf(&mut Buf::chain(&length[..], frame))
        .await?)
}

async fn within<T>(
    limit: Duration,
    work: impl Future<Output = Result<T, LinkError>>,
) -> Result<T, LinkError> {
    timeout(limit, work).await.unwrap_or(Err(LinkError::Silent))
}

fn lock(channel: &Mutex<Channel>) -> MutexGuard<'_, Channel> {
    channel.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use tokio::net::TcpListener;

    use super::*;

    const LIMIT: usize = 100;

    async fn port() -> (TcpListener, SecretKey) {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        (listener, SecretKey::generate(&mut crate::fresh_rng()))
    }

    async fn answer(listener: &TcpListener, key: &SecretKey) -> Result<Link, LinkError> {
        let socket = listener.accept().await?.0;
        Identity::new(key).accept(socket, None, LIMIT).await
    }

    fn is_too_long(error: Option<LinkError>) -> bool {
        matches!(error, Some(LinkError::Io(it)) if it.kind() == io::ErrorKind::InvalidData)
    }

    #[tokio::test]
    async fn a_long_handshake_is_refused_by_its_length_alone() {
        let (listener, key) = port().await;
        let mut caller = TcpStream::connect(listener.local_addr().unwrap())
            .await
            .unwrap();
        caller
            .write_u32(MAX_HANDSHAKE_BYTES as u32 + 1)
            .await
            .unwrap();
        assert!(is_too_long(answer(&listener, &key).await.err()));
    }

    #[tokio::test]
    async fn a_link_takes_a_frame_at_its_limit_and_none_past_it() {
        let (listener, key) = port().await;
        let address = listener.local_addr().unwrap().to_string().parse().unwrap();
        let (identity, dialer) = (Identity::new(&key), Dialer::direct());
        let call = identity.dial(&dialer, (&address, key.public()), LIMIT);
        let (near, far) = tokio::join!(call, answer(&listener, &key));
        let (mut near, mut far) = (near.unwrap(), far.unwrap());
        near.writer.send(&[1; LIMIT]).await.unwrap();
        near.writer.send(&[1; LIMIT + 1]).await.unwrap();
        assert_eq!(far.reader.receive().await.unwrap(), [1; LIMIT]);
        assert!(is_too_long(far.reader.receive().await.err()));
    }
}
