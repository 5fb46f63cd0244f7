//! What friends say about files and groups, inside the ratchet. Each starts with a tag.

use pingpong_protocol::{Malformed, Reader};

use crate::{
    content::Content,
    keys::FileKey,
    limits::{MAX_FILE_BYTES, MAX_GROUP_TEXT_BYTES, MAX_MEMBERS},
    names,
    records::Tag,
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

/// The owner of a group has this number, and no nickname.
pub(crate) const OWNER: u32 = 0;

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
        let mut numbered = |kind, number: &u32, bytes: &[u8]| {
            body.extend(number.to_le_bytes());
            body.extend(bytes);
            kind
        };
        let kind = match self {
            Self::Offer(offer) => {
                let number = offer.number.to_le_bytes();
                let rest = [&number[..], offer.key.expose(), offer.name.as_bytes()].concat();
                numbered(FILE_OFFER, &offer.size, &rest)
            }
            Self::InlineOffer { size, name } => numbered(INLINE_OFFER, size, name.as_bytes()),
            Self::Part { position, bytes } => numbered(FILE_PART, position, bytes),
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
                numbered(GROUP_RELAY, author, text.as_bytes())
            }
            Self::FromOwner(FromOwner::End) => GROUP_END,
            Self::ToOwner(ToOwner::Post(text)) => {
                body.extend(text.as_bytes());
                GROUP_POST
            }
            Self::ToOwner(ToOwner::Leave) => GROUP_LEAVE,
        };
        Content::new(kind, body)
    }

    /// `None` for a text, and for a kind that this version does not know.
    pub(crate) fn decode(content: &'a Content) -> Result<Option<(Tag, Self)>, Malformed> {
        if !(INLINE_OFFER..=FILE_ACCEPTED).contains(&content.kind) {
            return Ok(None);
        }
        let mut reader = Reader::new(&content.body);
        let tag = reader.array()?;
        let payload = match content.kind {
            FILE_OFFER => Self::Offer(Offer {
                size: file_size(&mut reader)?,
                number: reader.u32()?,
                key: FileKey::from(reader.array()?),
                name: utf8(reader.rest())?,
            }),
            INLINE_OFFER => Self::InlineOffer {
                size: file_size(&mut reader)?,
                name: utf8(reader.rest())?,
            },
            FILE_PART => Self::Part {
                position: reader.u32()?,
                bytes: reader.rest(),
            },
            FILE_WITHDRAWN => Self::Withdrawn,
            FILE_DECLINED => Self::Declined,
            FILE_POSTPONED => Self::Postponed,
            FILE_ACCEPTED => Self::Accepted,
            GROUP_WELCOME => {
                let (number, name) = member(&mut reader)?;
                Self::FromOwner(FromOwner::Welcome {
                    name,
                    number,
                    roster: roster(reader)?,
                })
            }
            GROUP_ROSTER => Self::FromOwner(FromOwner::Roster(roster(reader)?)),
            GROUP_RELAY => Self::FromOwner(FromOwner::Relay {
                author: reader.u32()?,
                text: group_text(reader)?,
            }),
            GROUP_END => Self::FromOwner(FromOwner::End),
            GROUP_POST => Self::ToOwner(ToOwner::Post(group_text(reader)?)),
            _ => Self::ToOwner(ToOwner::Leave),
        };
        Ok(Some((tag, payload)))
    }
}

fn file_size(reader: &mut Reader<'_>) -> Result<u32, Malformed> {
    Some(reader.u32()?)
        .filter(|&size| size as usize <= MAX_FILE_BYTES)
        .ok_or(Malformed("the file is too large"))
}

fn put_member(number: u32, name: &str, out: &mut Vec<u8>) {
    let length = u16::try_from(name.len()).expect("a name is a few dozen characters");
    out.extend(number.to_le_bytes());
    out.extend(length.to_le_bytes());
    out.extend(name.as_bytes());
}

fn put_roster(roster: &Roster, out: &mut Vec<u8>) {
    out.push(u8::try_from(roster.len()).expect("a group is small"));
    for (number, nickname) in roster {
        put_member(*number, nickname, out);
    }
}

fn member<'a>(reader: &mut Reader<'a>) -> Result<(u32, &'a str), Malformed> {
    let (number, length) = (reader.u32()?, reader.u16()?);
    let name = utf8(reader.bytes(length.into())?)?;
    if number == OWNER || !names::is_valid(name) {
        return Err(Malformed("a member's number or name is not allowed"));
    }
    Ok((number, name))
}

fn roster(mut reader: Reader<'_>) -> Result<Roster, Malformed> {
    let count = usize::from(reader.u8()?);
    if count >= MAX_MEMBERS {
        return Err(Malformed("the group is too large"));
    }
    let owned = |(number, name): (u32, &str)| (number, name.to_owned());
    (0..count).map(|_| member(&mut reader).map(owned)).collect()
}

fn group_text(reader: Reader<'_>) -> Result<&str, Malformed> {
    let text = utf8(reader.rest())?;
    (text.len() <= MAX_GROUP_TEXT_BYTES)
        .then_some(text)
        .ok_or(Malformed("the text is too long for a group"))
}

fn utf8(bytes: &[u8]) -> Result<&str, Malformed> {
    str::from_utf8(bytes).map_err(|_| Malformed("it is not UTF-8"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TAG: Tag = *b"\x01\x02\x03\x04\x05\x06\x07\x08";

    fn offer(size: u32) -> Payload<'static> {
        Payload::Offer(Offer {
            size,
            number: 2,
            key: FileKey::from([7; 32]),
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
                offer(9),
                13,
                &*format!("0900000002000000{}61", "07".repeat(32)),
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
            offer(size),
            Payload::InlineOffer { size, name: "a" },
            Payload::FromOwner(FromOwner::Roster(crowd.collect())),
            Payload::FromOwner(FromOwner::Roster(vec![(1, "\u{1b}[2J".into())])),
            Payload::FromOwner(FromOwner::Roster(vec![(OWNER, "a".into())])),
            Payload::ToOwner(ToOwner::Post(&long)),
        ] {
            assert!(Payload::decode(&payload.encode(TAG)).is_err());
        }
    }
}
