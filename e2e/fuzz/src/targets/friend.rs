//! Cells, hellos and messages from a friend who holds the conversation's keys. Nothing that they
//! send may stop the client, spoil its database, or name a path.

use pingpong_client_core::{ContactError, Error, Event, Standing};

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
/// These four sign what follows them.
const CARD: u8 = 9;
const WELCOME: u8 = 10;
const AMENDMENT: u8 = 11;
const ENVELOPE: u8 = 12;
const ACTIONS: u8 = 13;

/// A text with a lifetime, and one parent that never comes.
const POST: &[u8] = b"saltsalt\0\x03\x01a parent's hash!\x03\x01\0\0\x01\x3c\x02hi";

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
                (MESSAGE, &[b"\x91time", POST].concat()),
                (MESSAGE, b"\x91timesaltsalt\0\0\0\x05\x01\x01\x3c"),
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

pub(super) const PEOPLE: Target = Target {
    name: "people-and-groups",
    seeds: || {
        let one = [&b"\x01\0"[..], &[8; 32], b"\0\0\0\0\0"].concat();
        let two = [&b"\x02\0"[..], &[8; 32], b"\0\0", &[3; 32], b"\0\0\0\0\0"].concat();
        let found = b"\0\x03\0\x01g\x01\x01\x01a\0\x01\x02\x01b\0";
        let post = [&[0, POST.len() as u8], POST].concat();
        let offer = [&b"\x01\x01\x01"[..], &[4; 32]].concat();
        vec![
            records::join(&[
                (CARD, &one),
                (CARD, &two),
                (RESTART, b""),
                (CARD, &one),
                TEXT,
            ]),
            records::join(&[(ENVELOPE, &post), (WELCOME, found), (CARD, &one)]),
            records::join(&[
                (CARD, &one),
                (WELCOME, found),
                (ENVELOPE, &offer),
                (AMENDMENT, b"\x01\x03\x05\x01\x04\x02\x01c\x07\x01\x3c"),
                (ENVELOPE, &post),
                (AMENDMENT, b"\x02\x01\x03\x01\0"),
            ]),
        ]
    },
    parse: CELLS.parse,
};

/// Returns whether the victim was shown anything.
fn converse(input: &[u8]) -> Result<bool, Error> {
    let mut friend = HostileFriend::of(device(1), FRIEND, parameters())?;
    assert_eq!(friend.heard.len(), 2, "the hello got no answer and card");
    for (action, bytes) in records::split(input) {
        match action % ACTIONS {
            MESSAGE => friend.send_message(bytes)?,
            ANSWER => {
                let tag = friend.heard.last().and_then(|last| last.get(1..9));
                let (kind, rest) = bytes.split_at(bytes.len().min(1));
                friend.send_message(&[kind, tag.unwrap_or_default(), rest].concat())?;
            }
            CARD => friend.send_message(&friend.card(bytes))?,
            WELCOME => friend.send_message(&HostileFriend::welcome(bytes))?,
            AMENDMENT => friend.send_message(&HostileFriend::amendment(bytes))?,
            ENVELOPE => friend.send_message(&HostileFriend::envelope(bytes))?,
            CELL => friend.send_cell(bytes)?,
            FILE_CELL => friend.send_file_cell(bytes)?,
            HELLO => friend.send_hello(bytes)?,
            RESTART => friend = friend.restart_victim()?,
            VICTIM_SENDS_FILE => {
                unless_no_device(friend.client.device().send_bytes(FRIEND, "f", &[1; 300]))?;
                friend.listen()?;
            }
            VICTIM_SENDS_LONG_TEXT => {
                unless_no_device(friend.client.device().send(FRIEND, &"x".repeat(1500)))?;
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
        if contact.standing == Standing::Member {
            home.members(&contact.name)?;
        }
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

/// A friend can take their own last device off their list.
fn unless_no_device<T>(sent: Result<T, Error>) -> Result<(), Error> {
    match sent {
        Ok(_) | Err(Error::Contact(ContactError::NoDevice(_))) => Ok(()),
        Err(error) => Err(error),
    }
}
