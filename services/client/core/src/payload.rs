//! What friends say about files inside the ratchet, and what a home of an earlier schema has queued
//! about groups. Each starts with a tag.

use bytes::BufMut;
use pingpong_protocol::Malformed;
use winnow::{
    Parser,
    binary::{le_u8, le_u16, le_u32, length_repeat, length_take},
    combinator::{cond, seq},
    error::ContextError,
    token::{rest, take},
};

use crate::{
    content::Content,
    keys::FileKey,
    limits::{MAX_FILE_BYTES, MAX_MEMBERS},
    names,
    records::Tag,
    wire::OWNER,
};

/// Also the kind of a file's line in the history.
pub(crate) const INLINE_OFFER: u8 = 3;
/// Also the kind of the outbox entry that stands for a file's bytes.
pub(crate) const FILE_PART: u8 = 4;
const FILE_WITHDRAWN: u8 = 5;
pub(crate) const FILE_DECLINED: u8 = 6;
const GROUP_WELCOME: u8 = 7;
const GROUP_ROSTER: u8 = 8;
const GROUP_RELAY: u8 = 9;
const GROUP_END: u8 = 10;
const GROUP_POST: u8 = 11;
const GROUP_LEAVE: u8 = 12;
const FILE_OFFER: u8 = 13;
pub(crate) const FILE_POSTPONED: u8 = 14;
const FILE_ACCEPTED: u8 = 15;
const TIMED_FILE_OFFER: u8 = 16;

const MAX_GROUP_TEXT_BYTES: usize = 4096;

/// The number and nickname of every member but the owner.
pub(crate) type Roster = Vec<(u32, String)>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Payload<'a> {
    Offer(Offer<'a>),
    /// Offers a file whose parts follow as messages. Only a home of schema 1 has such files queued.
    InlineOffer {
        size: u32,
        name: &'a str,
    },
    Part {
        position: u32,
        bytes: &'a [u8],
    },
    /// By the file's sender.
    Withdrawn,
    /// By its recipient.
    Declined,
    /// By its recipient, who drops its chunks until the user has accepted it.
    Postponed,
    /// By its recipient, after that. The sender offers it again.
    Accepted,
    FromOwner(FromOwner<'a>),
    ToOwner(ToOwner<'a>),
}

/// Announces a file whose bytes follow in chunks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Offer<'a> {
    pub(crate) size: u32,
    pub(crate) number: u32,
    pub(crate) key: FileKey,
    /// In seconds.
    pub(crate) lifetime: Option<u32>,
    pub(crate) name: &'a str,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum FromOwner<'a> {
    Welcome {
        name: &'a str,
        number: u32,
        roster: Roster,
    },
    Roster(Roster),
    Relay {
        author: u32,
        text: &'a str,
    },
    /// The recipient is no longer a member.
    End,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum ToOwner<'a> {
    Post(&'a str),
    Leave,
}

impl<'a> Payload<'a> {
    pub(crate) fn encode(&self, tag: Tag) -> Content {
        let mut body = tag.to_vec();
        let kind = match self {
            Self::Offer(offer) => {
                body.put_u32_le(offer.size);
                body.put_u32_le(offer.number);
                body.put_slice(offer.key.expose());
                body.extend(offer.lifetime.into_iter().flat_map(u32::to_le_bytes));
                body.put_slice(offer.name.as_bytes());
                offer.lifetime.map_or(FILE_OFFER, |_| TIMED_FILE_OFFER)
            }
            Self::InlineOffer { size, name } => {
                body.put_u32_le(*size);
                body.put_slice(name.as_bytes());
                INLINE_OFFER
            }
            Self::Part { position, bytes } => {
                body.put_u32_le(*position);
                body.put_slice(bytes);
                FILE_PART
            }
            Self::Withdrawn => FILE_WITHDRAWN,
            Self::Declined => FILE_DECLINED,
            Self::Postponed => FILE_POSTPONED,
            Self::Accepted => FILE_ACCEPTED,
            Self::FromOwner(FromOwner::Welcome {
                name,
                number,
                roster,
            }) => {
                put_member(*number, name, &mut body);
                put_roster(roster, &mut body);
                GROUP_WELCOME
            }
            Self::FromOwner(FromOwner::Roster(roster)) => {
                put_roster(roster, &mut body);
                GROUP_ROSTER
            }
            Self::FromOwner(FromOwner::Relay { author, text }) => {
                body.put_u32_le(*author);
                body.put_slice(text.as_bytes());
                GROUP_RELAY
            }
            Self::FromOwner(FromOwner::End) => GROUP_END,
            Self::ToOwner(ToOwner::Post(text)) => {
                body.put_slice(text.as_bytes());
                GROUP_POST
            }
            Self::ToOwner(ToOwner::Leave) => GROUP_LEAVE,
        };
        Content::new(kind, body)
    }

    /// `None` for any other kind.
    pub(crate) fn decode(content: &'a Content) -> Result<Option<(Tag, Self)>, Malformed> {
        if !(INLINE_OFFER..=TIMED_FILE_OFFER).contains(&content.kind) {
            return Ok(None);
        }
        let mut input = &content.body[..];
        (array, |input: &mut &'a [u8]| payload(content.kind, input))
            .parse_next(&mut input)
            .map(Some)
            .map_err(|error| malformed(&error))
    }
}

fn put_member(number: u32, name: &str, out: &mut Vec<u8>) {
    out.put_u32_le(number);
    out.put_u16_le(u16::try_from(name.len()).expect("a name is a few dozen characters"));
    out.put_slice(name.as_bytes());
}

fn put_roster(roster: &Roster, out: &mut Vec<u8>) {
    out.put_u8(u8::try_from(roster.len()).expect("a group is small"));
    for (number, nickname) in roster {
        put_member(*number, nickname, out);
    }
}

/// Reads what follows the tag. Bytes after the last field are ignored.
fn payload<'a>(kind: u8, input: &mut &'a [u8]) -> winnow::Result<Payload<'a>> {
    match kind {
        FILE_OFFER | TIMED_FILE_OFFER => seq!(Offer {
            size: file_size,
            number: le_u32,
            key: array::<32>.map(FileKey::from),
            lifetime: cond(kind == TIMED_FILE_OFFER, le_u32),
            name: rest.try_map(utf8),
        })
        .map(Payload::Offer)
        .parse_next(input),
        INLINE_OFFER => (file_size, rest.try_map(utf8))
            .map(|(size, name)| Payload::InlineOffer { size, name })
            .parse_next(input),
        FILE_PART => (le_u32, rest)
            .map(|(position, bytes)| Payload::Part { position, bytes })
            .parse_next(input),
        FILE_WITHDRAWN => Ok(Payload::Withdrawn),
        FILE_DECLINED => Ok(Payload::Declined),
        FILE_POSTPONED => Ok(Payload::Postponed),
        FILE_ACCEPTED => Ok(Payload::Accepted),
        GROUP_WELCOME => {
            let ((number, name), roster) = (member, roster).parse_next(input)?;
            Ok(Payload::FromOwner(FromOwner::Welcome {
                name,
                number,
                roster,
            }))
        }
        GROUP_ROSTER => Ok(Payload::FromOwner(FromOwner::Roster(roster(input)?))),
        GROUP_RELAY => (le_u32, group_text)
            .map(|(author, text)| Payload::FromOwner(FromOwner::Relay { author, text }))
            .parse_next(input),
        GROUP_END => Ok(Payload::FromOwner(FromOwner::End)),
        GROUP_POST => Ok(Payload::ToOwner(ToOwner::Post(group_text(input)?))),
        _ => Ok(Payload::ToOwner(ToOwner::Leave)),
    }
}

/// A failed check is the error's cause. With no cause, the input ran out.
fn malformed(error: &ContextError) -> Malformed {
    let cause = error.cause().and_then(|cause| cause.downcast_ref());
    cause.copied().unwrap_or(Malformed::TOO_SHORT)
}

fn array<const N: usize>(input: &mut &[u8]) -> winnow::Result<[u8; N]> {
    take(N).try_map(<[u8; N]>::try_from).parse_next(input)
}

fn file_size(input: &mut &[u8]) -> winnow::Result<u32> {
    let check = |size: u32| {
        (size as usize <= MAX_FILE_BYTES)
            .then_some(size)
            .ok_or(Malformed("the file is too large"))
    };
    le_u32.try_map(check).parse_next(input)
}

fn member<'a>(input: &mut &'a [u8]) -> winnow::Result<(u32, &'a str)> {
    let check = |(number, name): (u32, &'a str)| {
        (number != OWNER && names::is_valid(name))
            .then_some((number, name))
            .ok_or(Malformed("a member's number or name is not allowed"))
    };
    (le_u32, length_take(le_u16).try_map(utf8))
        .try_map(check)
        .parse_next(input)
}

/// The count is checked before any room is reserved for it.
fn roster(input: &mut &[u8]) -> winnow::Result<Roster> {
    let check = |count: u8| {
        (usize::from(count) < MAX_MEMBERS)
            .then_some(count)
            .ok_or(Malformed("the group is too large"))
    };
    let owned = member.map(|(number, name)| (number, name.to_owned()));
    length_repeat(le_u8.try_map(check), owned).parse_next(input)
}

fn group_text<'a>(input: &mut &'a [u8]) -> winnow::Result<&'a str> {
    let check = |text: &'a str| {
        (text.len() <= MAX_GROUP_TEXT_BYTES)
            .then_some(text)
            .ok_or(Malformed("the text is too long for a group"))
    };
    rest.try_map(utf8).try_map(check).parse_next(input)
}

fn utf8(bytes: &[u8]) -> Result<&str, Malformed> {
    str::from_utf8(bytes).map_err(|_| Malformed("it is not UTF-8"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TAG: Tag = *b"\x01\x02\x03\x04\x05\x06\x07\x08";

    fn offer(size: u32, lifetime: Option<u32>) -> Payload<'static> {
        Payload::Offer(Offer {
            size,
            number: 2,
            key: FileKey::from([7; 32]),
            lifetime,
            name: "a",
        })
    }

    #[test]
    fn every_payload_keeps_its_bytes_and_reads_back() {
        let roster = vec![(2, "é".to_owned())];
        let welcome = FromOwner::Welcome {
            name: "g",
            number: 2,
            roster: roster.clone(),
        };
        let relay = FromOwner::Relay {
            author: 2,
            text: "hi",
        };
        let part = Payload::Part {
            position: 1,
            bytes: b"\xff",
        };
        for (payload, kind, after_tag) in [
            (
                offer(9, None),
                13,
                &*format!("0900000002000000{}61", "07".repeat(32)),
            ),
            (
                offer(9, Some(60)),
                16,
                &*format!("0900000002000000{}3c00000061", "07".repeat(32)),
            ),
            (Payload::InlineOffer { size: 9, name: "a" }, 3, "0900000061"),
            (part, 4, "01000000ff"),
            (Payload::Withdrawn, 5, ""),
            (Payload::Declined, 6, ""),
            (Payload::Postponed, 14, ""),
            (Payload::Accepted, 15, ""),
            (
                Payload::FromOwner(welcome),
                7,
                "0200000001006701020000000200c3a9",
            ),
            (
                Payload::FromOwner(FromOwner::Roster(roster)),
                8,
                "01020000000200c3a9",
            ),
            (Payload::FromOwner(relay), 9, "020000006869"),
            (Payload::FromOwner(FromOwner::End), 10, ""),
            (Payload::ToOwner(ToOwner::Post("hi")), 11, "6869"),
            (Payload::ToOwner(ToOwner::Leave), 12, ""),
        ] {
            let content = payload.encode(TAG);
            assert_eq!(content.kind, kind);
            assert_eq!(hex::encode(&content.body), hex::encode(TAG) + after_tag);
            assert_eq!(Payload::decode(&content), Ok(Some((TAG, payload))));
        }
    }

    #[test]
    fn a_payload_past_a_limit_is_refused() {
        let size = MAX_FILE_BYTES as u32 + 1;
        let crowd = (1..=MAX_MEMBERS as u32).map(|number| (number, "a".into()));
        let long = "x".repeat(MAX_GROUP_TEXT_BYTES + 1);
        for payload in [
            offer(size, None),
            Payload::InlineOffer { size, name: "a" },
            Payload::FromOwner(FromOwner::Roster(crowd.collect())),
            Payload::FromOwner(FromOwner::Roster(vec![(1, "\u{1b}[2J".into())])),
            Payload::FromOwner(FromOwner::Roster(vec![(OWNER, "a".into())])),
            Payload::ToOwner(ToOwner::Post(&long)),
        ] {
            assert!(Payload::decode(&payload.encode(TAG)).is_err());
        }
    }

    fn content(kind: u8, after_tag: &str) -> Content {
        Content::new(kind, hex::decode(hex::encode(TAG) + after_tag).unwrap())
    }

    #[test]
    fn a_refusal_names_the_first_fault() {
        let (short, not_utf8) = (Malformed::TOO_SHORT.0, "it is not UTF-8");
        let not_allowed = "a member's number or name is not allowed";
        let long = "78".repeat(MAX_GROUP_TEXT_BYTES + 1);
        for (kind, after_tag, reason) in [
            (FILE_OFFER, "ffffffff", "the file is too large"),
            (FILE_OFFER, "090000000200000007", short),
            (INLINE_OFFER, "09000000ff", not_utf8),
            (FILE_PART, "010000", short),
            (GROUP_WELCOME, "02000000010067", short),
            (GROUP_ROSTER, "ff", "the group is too large"),
            (GROUP_ROSTER, "0202000000010061", short),
            (GROUP_ROSTER, "0102000000ffff61", short),
            (GROUP_ROSTER, "01000000000100ff", not_utf8),
            (GROUP_ROSTER, "0100000000010061", not_allowed),
            (GROUP_POST, &long, "the text is too long for a group"),
        ] {
            let content = content(kind, after_tag);
            assert_eq!(Payload::decode(&content), Err(Malformed(reason)));
        }
        let no_tag = Content::new(GROUP_END, vec![0; 7]);
        assert_eq!(Payload::decode(&no_tag), Err(Malformed::TOO_SHORT));
    }

    #[test]
    fn bytes_after_the_last_field_are_ignored() {
        for (kind, after_tag, payload) in [
            (FILE_DECLINED, "ff", Payload::Declined),
            (
                GROUP_ROSTER,
                "00ff",
                Payload::FromOwner(FromOwner::Roster(vec![])),
            ),
        ] {
            let content = content(kind, after_tag);
            assert_eq!(Payload::decode(&content), Ok(Some((TAG, payload))));
        }
    }
}
