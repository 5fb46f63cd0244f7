//! A relay that notes when a client's requests, and its answers to HTTP/2 PINGs, reached the kernel.

use std::{
    io::{self, IoSliceMut, Read, Write},
    net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream},
    os::fd::AsRawFd,
    sync::{
        Arc, Mutex,
        mpsc::{self, Receiver, Sender},
    },
    thread,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use nix::{
    cmsg_space,
    sys::{
        socket::{ControlMessageOwned, MsgFlags, recvmsg, setsockopt, sockopt::ReceiveTimestampns},
        time::TimeSpec,
    },
};

/// A request or a reply with a file cell is larger than this, and nothing else in a round is.
const FRAME_BYTES: usize = 2048;
/// The HTTP/2 frame headers of a PING and of its answer. Each has 8 bytes of payload.
const PING: [u8; 9] = [0, 0, 8, 6, 0, 0, 0, 0, 0];
const PING_ACK: [u8; 9] = [0, 0, 8, 6, 1, 0, 0, 0, 0];
/// The PINGs after a reply span the time that a client takes to decrypt and save it. Those after a
/// request arrive just as the client is using its socket.
const PINGS: usize = 8;
const BETWEEN_PINGS: Duration = Duration::from_micros(100);

/// Something that the client sent.
pub(crate) enum Sent {
    Request,
    /// To one or more PINGs.
    Answer,
}

/// Relays one connection. The times are the kernel's, so the relay's own delays are not in them.
pub(crate) struct Stopwatch {
    /// Where the client should connect.
    pub(crate) address: SocketAddr,
    noted: Receiver<(SystemTime, Sent)>,
}

impl Stopwatch {
    /// Stands between a client and `target`, and follows each request and reply with PINGs, as a host could.
    pub(crate) fn before(target: SocketAddr) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (address, (note, noted)) = (listener.local_addr()?, mpsc::channel());
        thread::spawn(move || relay_requests(&listener.accept()?.0, target, &note));
        Ok(Self { address, noted })
    }

    pub(crate) fn noted(&self) -> Vec<(SystemTime, Sent)> {
        self.noted.try_iter().collect()
    }
}

fn relay_requests(
    client: &TcpStream,
    target: SocketAddr,
    note: &Sender<(SystemTime, Sent)>,
) -> io::Result<()> {
    let mut server = TcpStream::connect(target)?;
    server.set_nodelay(true)?;
    client.set_nodelay(true)?;
    setsockopt(client, ReceiveTimestampns, &true)?;
    let (from, to) = (
        server.try_clone()?,
        ToClient(Arc::new(Mutex::new(client.try_clone()?))),
    );
    let (ping, wanted) = mpsc::channel();
    let (pinged, after_reply) = (to.clone(), ping.clone());
    thread::spawn(move || wanted.iter().try_for_each(|()| pinged.send_pings()));
    thread::spawn(move || relay_replies(from, &to, &after_reply));

    let (mut buffer, mut control) = (vec![0; 1 << 16], cmsg_space!(TimeSpec));
    loop {
        let parts = &mut [IoSliceMut::new(&mut buffer)];
        let socket = client.as_raw_fd();
        let message = recvmsg::<()>(socket, parts, Some(&mut control), MsgFlags::empty())?;
        let length = message.bytes;
        if length == 0 {
            return Ok(());
        }
        if let Some(ControlMessageOwned::ScmTimestampns(time)) = message.cmsgs()?.next() {
            let request = (length >= FRAME_BYTES).then_some(Sent::Request);
            let mut headers = buffer[..length].windows(PING_ACK.len());
            let answer = headers.any(|it| it == PING_ACK).then_some(Sent::Answer);
            for sent in request.into_iter().chain(answer) {
                note.send((UNIX_EPOCH + Duration::from(time), sent)).ok();
            }
        }
        server.write_all(&buffer[..length])?;
        if length >= FRAME_BYTES {
            ping.send(()).ok();
        }
    }
}

fn relay_replies(mut server: TcpStream, client: &ToClient, ping: &Sender<()>) -> io::Result<()> {
    loop {
        let mut frame = vec![0; PING.len()];
        server.read_exact(&mut frame)?;
        let length = u32::from_be_bytes([0, frame[0], frame[1], frame[2]]);
        (&server).take(length.into()).read_to_end(&mut frame)?;
        client.send(&frame)?;
        if frame.len() >= FRAME_BYTES {
            ping.send(()).ok();
        }
    }
}

/// Lets two threads send whole HTTP/2 frames.
#[derive(Clone)]
struct ToClient(Arc<Mutex<TcpStream>>);

impl ToClient {
    fn send(&self, frame: &[u8]) -> io::Result<()> {
        let mut client = self.0.lock().expect("no thread panics in a write");
        client.write_all(frame)
    }

    fn send_pings(&self) -> io::Result<()> {
        for _ in 0..PINGS {
            self.send(&[&PING[..], &[0; 8]].concat())?;
            thread::sleep(BETWEEN_PINGS);
        }
        Ok(())
    }
}
