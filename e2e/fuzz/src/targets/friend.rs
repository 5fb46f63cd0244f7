//! Cells, hellos and messages from a friend who holds the conversation's keys. Nothing that they
//! send may stop the client, spoil its database, or name a path.

use pingpong_client_core::{Error, Event};

use super::{client::device, parameters, records};
use crate::{HostileFriend, Target};

const FRIEND: &str = "mallory";

const MESSAGE: u8 = 0;
/// A message about the file or group that the victim spoke of last, whose tag is random.
const ANSWER: u8 = 1;
const CELL: u8 = 2;
const HELLO: u8 = 3;
const RESTART: u8 = 4;
const VICTIM_SENDS_FILE: u8 = 5;
const VICTIM_MAKES_GROUP: u8 = 6;
const FILE_CELL: u8 = 7;
const VICTIM_SENDS_LONG_TEXT: u8 = 8;
const ACTIONS: u8 = 9;

const TEXT: (u8, &[u8]) = (MESSAGE, b"\x02hello");

pub(super) const CELLS: Target = Target {
    name: "cells",
    seeds: || {
        let fragment = b"\x03\x01\0\0\0\x02\0\x01\0\0\0\x05\0\0\0\x03\0abc";
        vec![
            records::join(&[(CELL, fragment), (RESTART, b""), TEXT, (CELL, b"\x04")]),
            records::join(&[(VICTIM_SENDS_FILE, b""), (CELL, &ack()), TEXT]),
            records::join(&[(HELLO, b"\x05\0\x03\x0a\x20ab"), TEXT]),
        ]
    },
    parse: |input| converse(input).unwrap(),
};

/// From a friend who has the file lane: some fragments and some bytes of a file are missing.
fn ack() -> Vec<u8> {
    let fragments = b"\x11\x01\0\0\0\x09\0\x09\0\0\0";
    let files = [100_u64, 200].map(u64::to_le_bytes).concat();
    [&fragments[..], &files, b"\x01\0\0\0\0\0\0\0"].concat()
}

/// Offers file 0, of four bytes, whose chunks are under a key of zeros.
fn offer() -> Vec<u8> {
    [
        &b"\x0dfile tag\x04\0\0\0\0\0\0\0"[..],
        &[0; 32],
        b"../../a.txt",
    ]
    .concat()
}

pub(super) const FILE_CELLS: Target = Target {
    name: "file-cells",
    seeds: || {
        let chunk = [&b"\x05\0\0\0\0\0\0\0\0\x14\0"[..], &[7; 20]].concat();
        let run = b"\x07\x05\0\0\0\x02\x03\0abc\x02\0de";
        let (offer, ack) = ((MESSAGE, &offer()[..]), (CELL, &ack()[..]));
        vec![
            records::join(&[offer, (FILE_CELL, &chunk), (RESTART, b""), TEXT]),
            records::join(&[(FILE_CELL, &chunk), offer, (CELL, &chunk), TEXT]),
            records::join(&[(FILE_CELL, run), (RESTART, b""), TEXT]),
            records::join(&[
                ack,
                (VICTIM_SENDS_LONG_TEXT, b""),
                (VICTIM_SENDS_FILE, b""),
                ack,
                TEXT,
            ]),
        ]
    },
    parse: CELLS.parse,
};

pub(super) const MESSAGES: Target = Target {
    name: "messages",
    seeds: || {
        let offer = (MESSAGE, &b"\x03file tag\x04\0\0\0../../a.txt"[..]);
        let welcome = b"\x07a group \x02\0\0\0\x01\0g\x02\x02\0\0\0\x01\0a\x03\0\0\0\x01\0b";
        vec![
            records::join(&[offer, (MESSAGE, b"\x04file tag\0\0\0\0data")]),
            records::join(&[offer, (MESSAGE, b"\x05file tag"), TEXT]),
            records::join(&[(MESSAGE, &self::offer()), (MESSAGE, b"\x05file tag"), TEXT]),
            records::join(&[(VICTIM_SENDS_FILE, b""), (ANSWER, b"\x06"), TEXT]),
            records::join(&[
                (MESSAGE, b"\x93time\x02once\x3c\0\0\0a text"),
                (MESSAGE, b"\x93time\x01nextemitecnoa reply"),
                (MESSAGE, b"\x13\x04emitecnoan edit"),
                (MESSAGE, b"\x13\x06emitecno\xf0\x9f\x91\x8d"),
                (MESSAGE, b"\x13\x05emitecno"),
                (MESSAGE, b"\x13\x07\x01\0\0\0\x3c\0\0\0"),
            ]),
            records::join(&[
                (VICTIM_MAKES_GROUP, b""),
                (ANSWER, b"\x0bhi"),
                (ANSWER, b"\x0c"),
            ]),
            records::join(&[
                (MESSAGE, welcome),
                (MESSAGE, b"\x09a group \x03\0\0\0hi"),
                (MESSAGE, b"\x08a group \x01\x02\0\0\0\x01\0a"),
                (MESSAGE, b"\x0aa group "),
            ]),
        ]
    },
    parse: CELLS.parse,
};

/// Returns whether the victim was shown anything.
fn converse(input: &[u8]) -> Result<bool, Error> {
    let mut friend = HostileFriend::of(device(1), FRIEND, parameters())?;
    assert_eq!(friend.heard.len(), 1, "the hello was not answered");
    for (action, bytes) in records::split(input) {
        match action % ACTIONS {
            MESSAGE => friend.send_message(bytes)?,
            ANSWER => {
                let tag = friend.heard.last().and_then(|last| last.get(1..9));
                let (kind, rest) = bytes.split_at(bytes.len().min(1));
                friend.send_message(&[kind, tag.unwrap_or_default(), rest].concat())?;
            }
            CELL => friend.send_cell(bytes)?,
            FILE_CELL => friend.send_file_cell(bytes)?,
            HELLO => friend.send_hello(bytes)?,
            RESTART => friend = friend.restart_victim()?,
            VICTIM_SENDS_FILE => {
                friend.client.device().send_bytes(FRIEND, "f", &[1; 300])?;
                friend.listen()?;
            }
            VICTIM_SENDS_LONG_TEXT => {
                friend.client.device().send(FRIEND, &"x".repeat(1500))?;
                friend.listen()?;
            }
            _ => {
                // The name may be taken by now.
                (friend.client.device().create_group("ours", &[FRIEND])).ok();
                friend.listen()?;
            }
        }
    }

    let mut friend = friend.restart_victim()?;
    let home = friend.client.device();
    for contact in home.contacts()? {
        assert!(!contact.name.contains(char::is_control));
        home.history(&contact.name)?;
    }
    for (_, message) in home.files()? {
        let name = message.file.expect("a file has a name").name;
        assert!(
            !name.is_empty() && !name.starts_with('.') && name.len() < 255,
            "{name:?}"
        );
        assert!(
            !name.contains(|c: char| c == '/' || c.is_control()),
            "{name:?}"
        );
    }
    let is_news = |event: &Event| matches!(event, Event::Received(..));
    Ok(friend.events.iter().any(is_news))
}
