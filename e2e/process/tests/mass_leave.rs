//! A gateway puts thousands of clients on one connection to an entry. However many of them leave or
//! are refused at once, the others keep their streams.
//!
//! The tests write HTTP/2 frames themselves, since a library would choose when each one leaves.

use std::{
    io::{BufReader, Read, Write},
    net::TcpStream,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, ensure};
use pingpong_attest::{Credentials, Initiator, Policy, Role, Verifier};
use pingpong_client_transport::VERSIONS;
use pingpong_process::Cluster;
use pingpong_proto::v1::Frame;
use prost::Message;

use crate::cluster;

const SESSION: &str = "/pingpong.v1.Entry/Session";
const BYSTANDER: u32 = 1;

// Frame types, a flag and an error code, from RFC 9113.
const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const GOAWAY: u8 = 7;
const END_HEADERS: u8 = 4;
const CANCEL: u32 = 8;

#[test]
fn a_stream_outlives_thousands_that_are_reset_before_the_entry_has_accepted_them() -> Result<()> {
    let cluster = cluster("")?;
    let mut gateway = Gateway::with_bystander(&cluster)?;
    let come_and_go = |id| {
        [
            call(id, SESSION),
            frame(RST_STREAM, 0, id, &CANCEL.to_be_bytes()),
        ]
    };
    gateway.send(others(4000).flat_map(come_and_go))?;
    gateway.bystander_is_served()
}

/// The entry remembers its last 8,192 refusals, so some of these frames are for forgotten streams.
#[test]
fn a_stream_outlives_thousands_of_frames_that_were_on_their_way_to_refused_ones() -> Result<()> {
    let cluster = cluster("")?;
    let mut gateway = Gateway::with_bystander(&cluster)?;
    let refused: Vec<u32> = others(11_000).collect();
    for ids in refused.chunks(1000) {
        gateway.send(ids.iter().map(|&id| call(id, "/pingpong.v1.Entry/Other")))?;
        gateway.receive(RST_STREAM, ids[ids.len() - 1])?;
    }
    gateway.send(
        refused[..2000]
            .iter()
            .map(|&id| frame(DATA, 0, id, &[0; 300])),
    )?;
    gateway.bystander_is_served()
}

/// One connection to the entry.
struct Gateway(BufReader<TcpStream>);

impl Gateway {
    fn with_bystander(cluster: &Cluster) -> Result<Self> {
        let socket = TcpStream::connect(cluster.nodes()?[0].address)?;
        socket.set_read_timeout(Some(Duration::from_secs(120)))?;
        let mut gateway = Self(BufReader::new(socket));
        let preface = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".to_vec();
        gateway.send([
            preface,
            frame(SETTINGS, 0, 0, &[]),
            call(BYSTANDER, SESSION),
        ])?;
        gateway.receive(HEADERS, BYSTANDER)?;
        Ok(gateway)
    }

    /// In one write, as frames come that have waited for a busy entry.
    fn send(&mut self, frames: impl IntoIterator<Item = Vec<u8>>) -> Result<()> {
        let bytes: Vec<u8> = frames.into_iter().flatten().collect();
        (self.0.get_mut().write_all(&bytes)).context("the entry closed the connection")
    }

    /// Skips to the next frame of this type and stream, and returns its payload.
    fn receive(&mut self, kind: u8, stream: u32) -> Result<Vec<u8>> {
        loop {
            let mut head = [0; 9];
            (self.0.read_exact(&mut head)).context("the entry closed the connection")?;
            let [a, b, c, found, _flags, id @ ..] = head;
            let mut payload = vec![0; u32::from_be_bytes([0, a, b, c]) as usize];
            self.0.read_exact(&mut payload)?;
            ensure!(
                found != GOAWAY,
                "the entry closed the connection: {}",
                payload.escape_ascii()
            );
            if (found, u32::from_be_bytes(id)) == (kind, stream) {
                return Ok(payload);
            }
        }
    }

    /// Has the entry prove itself on the bystander's stream.
    fn bystander_is_served(&mut self) -> Result<()> {
        let (initiator, data) = Initiator::start(Credentials::Account(&[1; 32]), VERSIONS)?;
        let first = Frame { data, more: false }.encode_to_vec();
        let message = [&[0][..], &(first.len() as u32).to_be_bytes(), &first].concat();
        self.send([frame(DATA, 0, BYSTANDER, &message)])?;
        let answer = Frame::decode(&self.receive(DATA, BYSTANDER)?[5..])?;
        let now = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
        let verifier = Verifier::new(Policy::simulated());
        initiator.finish(&answer.data, Role::Entry, &verifier, now)?;
        Ok(())
    }
}

/// The ids of the streams after the bystander's.
fn others(count: u32) -> impl Iterator<Item = u32> {
    (1..=count).map(|number| BYSTANDER + 2 * number)
}

fn call(stream: u32, path: &str) -> Vec<u8> {
    // From HPACK's static table: POST, http, and the name of the path, whose value follows.
    let fields = [&[0x83, 0x86, 0x04, path.len() as u8], path.as_bytes()].concat();
    frame(HEADERS, END_HEADERS, stream, &fields)
}

fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    let length = (payload.len() as u32).to_be_bytes();
    [&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}
