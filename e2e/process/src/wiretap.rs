//! A relay that sees what the network sees of one client.

use std::{
    io::{self, Read, Write},
    net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::mpsc::{self, Receiver, Sender},
    thread,
};

/// Relays connections to one address until the process ends.
pub struct Wiretap {
    /// Where the client should connect.
    pub address: SocketAddr,
    packets: Receiver<Packet>,
}

/// What one read of a socket returned.
#[derive(Debug)]
pub struct Packet {
    /// From the client.
    pub upstream: bool,
    /// As they crossed the wire.
    pub bytes: Vec<u8>,
}

impl Wiretap {
    /// Listens on a free port of loopback.
    pub fn new(target: SocketAddr) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (address, (seen, packets)) = (listener.local_addr()?, mpsc::channel());
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                // If the target is down the client is hung up on, as it would be without us.
                relay(client, target, &seen).ok();
            }
        });
        Ok(Self { address, packets })
    }

    /// The packets since the last call.
    pub fn take(&self) -> Vec<Packet> {
        self.packets.try_iter().collect()
    }
}

/// The sizes of the HTTP/2 data frames in one direction of a connection, from its start.
///
/// Where one read of a socket ends depends on the machine's load, and where a frame ends does not.
/// HTTP/2's own frames, such as window updates, follow from the bytes sent so far.
pub fn frame_sizes(packets: &[Packet], upstream: bool) -> Vec<usize> {
    const PREFACE_BYTES: usize = 24;
    const HEADER_BYTES: usize = 9;
    const DATA: u8 = 0;
    let one_way = packets.iter().filter(|packet| packet.upstream == upstream);
    let stream = Vec::from_iter(one_way.flat_map(|packet| packet.bytes.iter().copied()));
    let (mut at, mut sizes) = (if upstream { PREFACE_BYTES } else { 0 }, Vec::new());
    while let Some(&[a, b, c, kind, ..]) = stream.get(at..) {
        let size = HEADER_BYTES + u32::from_be_bytes([0, a, b, c]) as usize;
        sizes.extend((kind == DATA).then_some(size));
        at += size;
    }
    sizes
}

fn relay(client: TcpStream, target: SocketAddr, seen: &Sender<Packet>) -> io::Result<()> {
    let server = TcpStream::connect(target)?;
    for (from, to, upstream) in [(&client, &server, true), (&server, &client, false)] {
        to.set_nodelay(true)?;
        let (mut from, mut to, seen) = (from.try_clone()?, to.try_clone()?, seen.clone());
        thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(length @ 1..) = from.read(&mut buffer)
                && to.write_all(&buffer[..length]).is_ok()
            {
                seen.send(Packet {
                    upstream,
                    bytes: buffer[..length].to_vec(),
                })
                .ok();
            }
            to.shutdown(Shutdown::Both)
        });
    }
    Ok(())
}
