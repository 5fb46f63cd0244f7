//! What somebody says in a conversation. It is the same between friends and in a group.

use serde::{Deserialize, Serialize};

use crate::{
    content::Content,
    limits::{MAX_FILE_BYTES, MAX_FILE_NAME_BYTES, MAX_MEMBERS, MAX_TEXT_BYTES},
    records::{Author, Tag},
};

/// Names a post. Its first half is the post's [`Tag`].
pub(crate) type Hash = [u8; 16];

/// A clock counts this many ticks in a second, so that a burst of posts stays close to the real time.
pub(crate) const TICKS_PER_SECOND: i64 = 256;
pub(crate) const MAX_PARENTS: usize = MAX_MEMBERS;
/// Room for the longest emoji, which has 35 bytes today.
const MAX_EMOJI_BYTES: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Post {
    /// Nobody keeps it, so the hash that outlasts a deleted text is no help in guessing that text.
    pub(crate) salt: [u8; 8],
    /// Its Lamport clock, as the ticks by which that is ahead of the author's time.
    pub(crate) ahead: u32,
    /// In a group, how many members its author knew to have ever been added.
    pub(crate) additions: u32,
    /// In a group, the posts that its author had and that no other post names.
    pub(crate) parents: Vec<Parent>,
    pub(crate) body: Body,
}

/// With what a reader needs to tell whether it was ever meant for them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Parent {
    pub(crate) hash: Hash,
    pub(crate) additions: u32,
    /// The ticks by which its clock is behind.
    pub(crate) behind: u32,
}

/// Lifetimes are in seconds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Body {
    Text {
        reply_to: Option<Tag>,
        lifetime: Option<u32>,
        text: String,
    },
    /// The reader asks whoever passed this on for the bytes.
    File {
        size: u32,
        digest: [u8; 32],
        lifetime: Option<u32>,
        name: String,
    },
    Edit(Tag, String),
    Delete(Tag),
    /// An empty emoji takes the reaction back.
    React(Tag, String),
    /// Between friends. A group has it in its roster.
    Timer(Timer),
}

/// A conversation's setting for disappearing messages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Timer {
    /// One more than that of the setting which its author had.
    pub(crate) version: u32,
    pub(crate) lifetime: Option<u32>,
}

/// An encoded [`Post`], which is passed on as it is, with its author's time in Unix seconds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Written {
    pub(crate) time: u32,
    pub(crate) bytes: Vec<u8>,
}

/// Who a post is from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Speaker {
    pub(crate) is_us: bool,
    /// In a group, their number.
    pub(crate) member: Option<u32>,
    /// In a group, what the user knows them as.
    pub(crate) author: Option<Author>,
}

impl Written {
    pub(crate) fn to_content(&self) -> Content {
        Content::new(Content::POST, self.bytes.clone()).written_at(Some(self.time))
    }

    /// `None` if it is malformed, or past a limit.
    pub(crate) fn open(&self) -> Option<Post> {
        let post: Post = super::decode(&self.bytes)?;
        let fits = match &post.body {
            Body::Text { text, .. } | Body::Edit(_, text) => text.len() <= MAX_TEXT_BYTES,
            Body::File { size, name, .. } => {
                *size as usize <= MAX_FILE_BYTES && name.len() <= MAX_FILE_NAME_BYTES
            }
            Body::React(_, emoji) => emoji.len() <= MAX_EMOJI_BYTES,
            Body::Delete(_) | Body::Timer(_) => true,
        };
        (fits && post.parents.len() <= MAX_PARENTS).then_some(post)
    }

    /// It covers the author, so that no member can make a post with another's tag.
    pub(crate) fn hash(&self, member: Option<u32>) -> Hash {
        let mut hasher = blake3::Hasher::new_derive_key("pingpong v3 post");
        let hash = hasher.update(&super::encode(&(member, self))).finalize();
        std::array::from_fn(|at| hash.as_bytes()[at])
    }
}

impl Post {
    pub(crate) fn clock(&self, time: u32) -> i64 {
        i64::from(time) * TICKS_PER_SECOND + i64::from(self.ahead)
    }
}

impl Timer {
    /// Of two changes that crossed, both sides keep the shorter lifetime.
    pub(crate) fn supersedes(self, other: Self) -> bool {
        let rank = |it: Self| (it.version, it.lifetime.map(|seconds| !seconds));
        rank(self) > rank(other)
    }
}

pub(crate) fn tag_of(hash: &Hash) -> Tag {
    std::array::from_fn(|at| hash[at])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(body: Body) -> Written {
        let post = Post {
            salt: [7; 8],
            ahead: 1,
            additions: 0,
            parents: Vec::new(),
            body,
        };
        let bytes = crate::wire::encode(&post);
        Written { time: 9, bytes }
    }

    #[test]
    fn every_post_keeps_its_bytes_and_reads_back() {
        let text = Body::Text {
            reply_to: None,
            lifetime: Some(60),
            text: "hi".into(),
        };
        let off = Timer {
            version: 3,
            lifetime: None,
        };
        for (body, bytes) in [
            (text, "0000013c026869"),
            (Body::Edit([1; 8], "hi".into()), "020101010101010101026869"),
            (Body::Delete([1; 8]), "030101010101010101"),
            (Body::React([1; 8], String::new()), "04010101010101010100"),
            (Body::Timer(off), "050300"),
        ] {
            let post = written(body.clone());
            assert_eq!(
                hex::encode(&post.bytes),
                format!("0707070707070707010000{bytes}")
            );
            assert_eq!(post.open().map(|post| post.body), Some(body));
        }
    }

    #[test]
    fn a_post_past_a_limit_is_refused() {
        let file = |size, name| Body::File {
            size,
            digest: [0; 32],
            lifetime: None,
            name: "x".repeat(name),
        };
        assert!(written(file(1, 1)).open().is_some());
        for body in [
            Body::Edit([1; 8], "x".repeat(MAX_TEXT_BYTES + 1)),
            Body::React([1; 8], "x".repeat(MAX_EMOJI_BYTES + 1)),
            file(MAX_FILE_BYTES as u32 + 1, 1),
            file(1, MAX_FILE_NAME_BYTES + 1),
        ] {
            assert_eq!(written(body).open(), None);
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
