//! Mailboxes, the tokens that let a friend write to one, and notifications.

use serde::{Deserialize, Serialize};

use crate::{Malformed, NOTIFICATION_WORDS, Reader};

/// Separates a token's MAC from any other use of a mailbox key.
pub const TOKEN_DOMAIN: u64 = u64::from_le_bytes(*b"pptoken1");

/// Names a mailbox. Derived from the account key, so only that key's holder can open it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MailboxId([u64; 2]);

impl MailboxId {
    /// The mailbox of the account with this public key.
    pub fn of_account(public_key: &[u8; 32]) -> Self {
        let hash = blake3::derive_key("pingpong v1 mailbox id", public_key);
        Self::from_bytes(std::array::from_fn(|i| hash[i]))
    }

    /// Reads an id. The last word's lowest bit is always clear: PING sorts a tag there.
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        let number = u128::from_le_bytes(bytes);
        Self([number as u64, (number >> 64) as u64 & !1])
    }

    /// The id as it travels.
    pub fn to_bytes(self) -> [u8; 16] {
        (u128::from(self.0[1]) << 64 | u128::from(self.0[0])).to_le_bytes()
    }

    /// The id as sort keys, which order as ids do.
    pub fn words(self) -> [u64; 2] {
        self.0
    }
}

/// Makes and checks the tokens of one mailbox.
#[derive(Clone, PartialEq, Eq, zeroize::ZeroizeOnDrop)]
pub struct MailboxKey(pub [u8; 32]);

impl MailboxKey {
    /// The token for one place in `mailbox`.
    pub fn token(&self, mailbox: MailboxId, place: Place) -> Token {
        let input = [TOKEN_DOMAIN, place.index.into(), place.generation.into()];
        let hash = blake3::keyed_hash(&self.0, input.map(u64::to_le_bytes).as_flattened());
        Token {
            mailbox,
            place,
            mac: std::array::from_fn(|i| hash.as_bytes()[i]),
        }
    }
}

/// One friend's place in a mailbox.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// Its position.
    pub index: u16,
    /// How often that position has been revoked.
    pub generation: u32,
}

/// What a mailbox keeps per place. The larger mark wins, so a new generation revokes the old one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    /// The generation of the token that holds the place.
    pub generation: u32,
    /// The highest slot announced with it. Slots count from 1.
    pub slot: u32,
}

impl Mark {
    /// The mark as one number, which orders as marks do.
    pub fn to_u64(self) -> u64 {
        u64::from(self.generation) << 32 | u64::from(self.slot)
    }
}

/// The right to raise one mark in one mailbox.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Token {
    /// Whose mailbox.
    pub mailbox: MailboxId,
    /// Which place in it.
    pub place: Place,
    /// The owner's MAC over the place.
    #[serde(with = "hex")]
    pub mac: [u8; 16],
}

impl Token {
    /// Appends the token's 38 bytes.
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.extend(self.mailbox.to_bytes());
        out.extend(self.place.index.to_le_bytes());
        out.extend(self.place.generation.to_le_bytes());
        out.extend(self.mac);
    }

    /// Reads what [`Self::encode`] wrote.
    pub fn decode(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self {
            mailbox: MailboxId::from_bytes(reader.array()?),
            place: Place {
                index: reader.u16()?,
                generation: reader.u32()?,
            },
            mac: reader.array()?,
        })
    }
}

/// Tells a friend that every slot up to this one may be read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Notification {
    /// The friend's token.
    pub token: Token,
    /// The highest slot written.
    pub slot: u32,
}

impl Notification {
    /// The words of a notification. A dummy is all zeros, which no MAC check passes.
    pub fn encode(notification: Option<&Self>, out: &mut Vec<u8>) {
        let Some(&Self { token, slot }) = notification else {
            return out.extend([0; NOTIFICATION_WORDS * 8]);
        };
        let generation = token.place.generation;
        out.extend(token.mailbox.to_bytes());
        out.extend(token.mac);
        out.extend(u64::from(token.place.index).to_le_bytes());
        out.extend(Mark { generation, slot }.to_u64().to_le_bytes());
    }
}
