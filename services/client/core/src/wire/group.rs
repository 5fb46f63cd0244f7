//! What the members of a group send each other.

use serde::{Deserialize, Serialize};

use super::{PublicKey, encode};
use crate::{content::Content, keys::IdentitySecret, records::Tag, signatures};

/// The number of the member who made the group.
pub(crate) const OWNER: u32 = 0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum GroupMessage {
    /// A post from its author, which the ratchet vouches for.
    Direct(Vec<u8>),
    Relayed(Envelope),
    /// The whole roster, and the reader's number in it.
    Welcome(u32, Vec<SignedAmendment>),
    Amendments(Vec<SignedAmendment>),
}

/// A letter that a relayer can delay, and cannot forge or change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Envelope {
    pub(crate) author: u32,
    pub(crate) letter: Letter,
    pub(crate) signature: Vec<u8>,
    /// The members that the reader is to pass it on to.
    pub(crate) onward: Vec<u32>,
    /// How often it may still be passed on. Rosters can differ for a while, and so routes can loop.
    pub(crate) hops: u8,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Letter {
    Post(Vec<u8>),
    /// Its author would be friends with these members, and takes an invitation under this key.
    Offer {
        to: Vec<u32>,
        key: PublicKey,
    },
    /// The answer, once both have offered. It is sealed from this key to the reader's.
    Invitation {
        to: u32,
        key: PublicKey,
        sealed: Vec<u8>,
    },
}

/// An encoded [`Amendment`], with its author's identity key.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SignedAmendment {
    pub(crate) key: PublicKey,
    pub(crate) bytes: Vec<u8>,
    pub(crate) signature: Vec<u8>,
}

/// A step in a roster's history.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Amendment {
    /// One more than the highest that its author had.
    pub(crate) number: u32,
    pub(crate) changes: Vec<Change>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Change {
    /// Its author is the owner, and this is what members call the group.
    Found(String),
    /// A friend of the author's, whose key follows if it is not known yet.
    Add {
        member: u32,
        nickname: String,
        key: Option<PublicKey>,
    },
    Key(u32, PublicKey),
    /// With the tags of what still counts: a removed admin's amendments, or a leaver's last posts.
    Remove(u32, Vec<Tag>),
    Name(u32, String),
    Promote(u32),
    /// With the tags of their amendments that still count.
    Demote(u32, Vec<Tag>),
    /// In seconds.
    Lifetime(Option<u32>),
}

impl GroupMessage {
    pub(crate) fn to_content(&self, group: Tag) -> Content {
        Content::new(Content::GROUP, encode(&(group, self)))
    }

    /// How every copy starts that is relayed for this author.
    pub(crate) fn start_of_relayed(group: Tag, author: u32) -> Vec<u8> {
        encode(&(group, 1u32, author))
    }
}

impl Envelope {
    const PURPOSE: &str = "group letter";

    pub(crate) fn new(
        secret: &IdentitySecret,
        group: Tag,
        author: u32,
        time: u32,
        letter: Letter,
    ) -> Self {
        Self {
            signature: signatures::sign(
                secret.expose(),
                Self::PURPOSE,
                &(group, author, time, &letter),
            ),
            author,
            letter,
            onward: Vec::new(),
            hops: crate::limits::MAX_MEMBERS as u8,
        }
    }

    pub(crate) fn is_by(&self, key: &PublicKey, group: Tag, time: u32) -> bool {
        let signed = (group, self.author, time, &self.letter);
        signatures::verify(key, Self::PURPOSE, &signed, &self.signature)
    }
}

impl SignedAmendment {
    const PURPOSE: &str = "roster amendment";

    pub(crate) fn new(secret: &IdentitySecret, group: Tag, amendment: &Amendment) -> Self {
        let bytes = encode(amendment);
        Self {
            key: signatures::public_key(secret.expose()),
            signature: signatures::sign(secret.expose(), Self::PURPOSE, &(group, &bytes)),
            bytes,
        }
    }

    pub(crate) fn is_genuine(&self, group: Tag) -> bool {
        signatures::verify(
            &self.key,
            Self::PURPOSE,
            &(group, &self.bytes),
            &self.signature,
        )
    }

    pub(crate) fn hash(&self) -> [u8; 32] {
        blake3::derive_key(
            "pingpong v3 roster amendment",
            &encode(&(self.key, &self.bytes)),
        )
    }
}
