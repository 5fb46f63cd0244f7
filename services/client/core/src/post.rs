//! What somebody says in a conversation. It is the same between friends and in a group.

use bytes::BufMut;
use pingpong_protocol::Malformed;
use winnow::{
    Parser,
    binary::{le_u8, le_u32},
    combinator::{cond, seq},
    token::rest,
};

use crate::{
    content::Content,
    parsing::{array, lifetime, malformed, utf8},
    records::Tag,
};

/// The first byte of a text is made of these two flags.
const IS_REPLY: u8 = 1;
const HAS_LIFETIME: u8 = 2;
const EDIT: u8 = 4;
const DELETE: u8 = 5;
const REACT: u8 = 6;
const TIMER: u8 = 7;

/// Room for the longest emoji, which has 35 bytes today.
const MAX_EMOJI_BYTES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Post<'a> {
    Text(Text<'a>),
    Edit(Tag, &'a str),
    Delete(Tag),
    /// An empty emoji takes the reaction back.
    React(Tag, &'a str),
    Timer(Timer),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Text<'a> {
    /// Zero for a text that was queued before texts had tags.
    pub(crate) nonce: u32,
    pub(crate) reply_to: Option<Tag>,
    /// In seconds.
    pub(crate) lifetime: Option<u32>,
    pub(crate) text: &'a str,
}

/// A conversation's setting for disappearing messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Timer {
    /// One more than that of the setting which its author had.
    pub(crate) version: u32,
    pub(crate) lifetime: Option<u32>,
}

impl<'a> Text<'a> {
    pub(crate) fn untagged(text: &'a str) -> Self {
        Self {
            text,
            ..Self::default()
        }
    }

    /// What later posts call it. The author's time travels anyway, so a tag costs a cell only 4 bytes.
    pub(crate) fn tag(&self, written: Option<u32>) -> Option<Tag> {
        let written = written.filter(|_| self.nonce != 0)?;
        Some((u64::from(written) << 32 | u64::from(self.nonce)).to_be_bytes())
    }
}

impl Timer {
    /// Of two changes that crossed, both sides keep the shorter lifetime.
    pub(crate) fn supersedes(self, other: Self) -> bool {
        let rank = |it: Self| (it.version, it.lifetime.map(|seconds| !seconds));
        rank(self) > rank(other)
    }
}

impl<'a> Post<'a> {
    /// For a friend. In a group it goes inside a [`Payload`](crate::payload::Payload).
    pub(crate) fn to_content(self) -> Content {
        let mut body = Vec::new();
        self.encode(&mut body);
        Content::new(Content::POST, body)
    }

    pub(crate) fn encode(self, out: &mut Vec<u8>) {
        let mut about = |kind, tag: Tag, text: &str| {
            out.put_u8(kind);
            out.put_slice(&tag);
            out.put_slice(text.as_bytes());
        };
        match self {
            Self::Edit(tag, text) => about(EDIT, tag, text),
            Self::Delete(tag) => about(DELETE, tag, ""),
            Self::React(tag, emoji) => about(REACT, tag, emoji),
            Self::Timer(timer) => {
                out.put_u8(TIMER);
                out.put_u32_le(timer.version);
                out.put_u32_le(timer.lifetime.unwrap_or(0));
            }
            Self::Text(text) => {
                let is_reply = text.reply_to.map_or(0, |_| IS_REPLY);
                out.put_u8(is_reply | text.lifetime.map_or(0, |_| HAS_LIFETIME));
                out.put_u32_le(text.nonce);
                out.extend(text.reply_to.into_iter().flatten());
                out.extend(text.lifetime.into_iter().flat_map(u32::to_le_bytes));
                out.put_slice(text.text.as_bytes());
            }
        }
    }

    pub(crate) fn decode(mut bytes: &'a [u8], max_text_bytes: usize) -> Result<Self, Malformed> {
        let input = &mut bytes;
        let up_to = |limit: usize| {
            let check = move |text: &'a str| {
                let too_long = Malformed("the text is too long");
                (text.len() <= limit).then_some(text).ok_or(too_long)
            };
            rest.try_map(utf8).try_map(check)
        };
        let post = match le_u8(input).map_err(|error| malformed(&error))? {
            flags @ ..EDIT => seq!(Text {
                nonce: le_u32,
                reply_to: cond(flags & IS_REPLY != 0, array),
                lifetime: cond(flags & HAS_LIFETIME != 0, lifetime).map(Option::flatten),
                text: up_to(max_text_bytes),
            })
            .map(Self::Text)
            .parse_next(input),
            EDIT => seq!(Self::Edit(array, up_to(max_text_bytes))).parse_next(input),
            DELETE => array.map(Self::Delete).parse_next(input),
            REACT => seq!(Self::React(array, up_to(MAX_EMOJI_BYTES))).parse_next(input),
            TIMER => seq!(Timer {
                version: le_u32,
                lifetime: lifetime,
            })
            .map(Self::Timer)
            .parse_next(input),
            _ => return Err(Malformed("it is no kind of post")),
        };
        post.map_err(|error| malformed(&error))
    }

    /// The bytes of text that it brings into a history.
    pub(crate) fn text_bytes(self) -> usize {
        match self {
            Self::Text(Text { text, .. }) | Self::Edit(_, text) => text.len(),
            _ => 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TAG: Tag = *b"\x01\x02\x03\x04\x05\x06\x07\x08";

    #[test]
    fn every_post_keeps_its_bytes_and_reads_back() {
        let plain = Text {
            nonce: 9,
            ..Text::untagged("hi")
        };
        let full = Text {
            reply_to: Some(TAG),
            lifetime: Some(60),
            ..plain
        };
        let off = Timer {
            version: 3,
            lifetime: None,
        };
        for (post, bytes) in [
            (Post::Text(plain), "00090000006869"),
            (Post::Text(full), "030900000001020304050607083c0000006869"),
            (Post::Edit(TAG, "hi"), "0401020304050607086869"),
            (Post::Delete(TAG), "050102030405060708"),
            (Post::React(TAG, "👍"), "060102030405060708f09f918d"),
            (Post::Timer(off), "070300000000000000"),
        ] {
            let body = post.to_content().body;
            assert_eq!(hex::encode(&body), bytes);
            assert_eq!(Post::decode(&body, 2), Ok(post));
        }
    }

    #[test]
    fn a_refusal_names_the_first_fault() {
        let long_emoji = format!("060102030405060708{}", "78".repeat(65));
        for (bytes, reason) in [
            ("", Malformed::TOO_SHORT.0),
            ("010900000001", Malformed::TOO_SHORT.0),
            ("0009000000ff", "it is not UTF-8"),
            ("0009000000787878", "the text is too long"),
            ("040102030405060708787878", "the text is too long"),
            (&long_emoji, "the text is too long"),
            ("08", "it is no kind of post"),
        ] {
            let bytes = hex::decode(bytes).unwrap();
            assert_eq!(Post::decode(&bytes, 2), Err(Malformed(reason)));
        }
    }

    #[test]
    fn a_later_timer_wins_and_of_two_at_once_the_shorter() {
        let rising = [(1, None), (1, Some(60)), (1, Some(5)), (2, None)];
        let rising = rising.map(|(version, lifetime)| Timer { version, lifetime });
        for (at, one) in rising.iter().enumerate() {
            for (other_at, other) in rising.iter().enumerate() {
                assert_eq!(one.supersedes(*other), at > other_at);
            }
        }
    }
}
