//! A desk's card: who may read its tips, at which servers, and until when. The desk's owner signs it.

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::{
    DAY, Secret, Servers, SettingsError, Signature, VerifyingKey,
    wire::{MAX_TIME, VERSION, prefixed},
};

/// The most journalists at a desk. Every tip is wrapped for this many.
pub const MAX_JOURNALISTS: usize = 8;
/// The limit on a card as JSON.
pub const MAX_CARD_BYTES: usize = 8192;
pub(crate) const MAX_NAME_BYTES: usize = 64;

/// One who reads a desk's tips.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Journalist {
    /// What sources see over a reply.
    pub name: String,
    /// Signs reads, posts, and the short-lived keys to which tips are sealed.
    pub key: VerifyingKey,
}

/// All that a source needs to reach a desk.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Card {
    version: u8,
    /// The desk's name.
    pub desk: String,
    /// Who gets its tips.
    pub journalists: Vec<Journalist>,
    /// Sources write to it no more. Its journalists can still collect and reply.
    pub closed: bool,
    /// When it was signed, in seconds since 1970. A later card replaces an earlier one.
    pub issued: u64,
    /// When it stops counting.
    pub expires: u64,
    /// The drop box.
    pub servers: Servers,
    /// Who signs this desk's cards.
    pub owner: VerifyingKey,
    signature: Signature,
}

/// Why a card cannot be made or used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum CardError {
    #[error("it is not a desk's card: {0}")]
    Syntax(String),
    #[error("the card was changed after it was signed; get it again from the newsroom")]
    Signature,
    #[error("a name has 1 to {MAX_NAME_BYTES} bytes, on one line, with no space at either end")]
    Name,
    #[error("a desk has at most {MAX_JOURNALISTS} journalists")]
    TooMany,
    #[error("two journalists of a desk cannot have the same name or key")]
    Twice,
    #[error(transparent)]
    Settings(#[from] SettingsError),
}

/// Refuses a name for a desk or a journalist that could not be shown plainly.
pub fn check_name(name: &str) -> Result<(), CardError> {
    let is_hidden = |it: char| {
        it.is_control()
            || matches!(it, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
    };
    let is_plain = name.trim() == name && !name.contains(is_hidden);
    let fits = (1..=MAX_NAME_BYTES).contains(&name.len());
    (is_plain && fits).then_some(()).ok_or(CardError::Name)
}

impl Card {
    /// How long a card counts. That is also how long a server could pass off an old one.
    pub const LIFETIME: u64 = 60 * DAY;

    /// Signs a card.
    pub fn sign(
        owner: &Secret,
        servers: &Servers,
        desk: &str,
        journalists: Vec<Journalist>,
        issued: u64,
    ) -> Result<Self, CardError> {
        let card = Self {
            version: VERSION,
            desk: desk.into(),
            journalists,
            closed: false,
            issued: 0,
            expires: 0,
            servers: servers.clone(),
            owner: owner.verifying_key(),
            signature: Signature([0; 64]),
        };
        card.sign_again(owner, issued)
    }

    /// Signs it as it now is, for a new lifetime.
    pub fn sign_again(mut self, owner: &Secret, issued: u64) -> Result<Self, CardError> {
        (self.issued, self.expires) = (issued, issued.saturating_add(Self::LIFETIME));
        self.signature = owner.signing().sign("card", &[&self.signed_bytes()]);
        self.check().map(|()| self)
    }

    /// Reads a card and checks its signature. It may have expired, and still names the desk's owner.
    pub fn parse(json: &[u8]) -> Result<Self, CardError> {
        if json.len() > MAX_CARD_BYTES {
            return Err(CardError::Syntax(format!(
                "it has over {MAX_CARD_BYTES} bytes"
            )));
        }
        let card = serde_json::from_slice::<Self>(json);
        let card = card.map_err(|cause| CardError::Syntax(cause.to_string()))?;
        card.check().map(|()| card)
    }

    /// One line.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a card has only strings and numbers")
    }

    /// Checks the limits and the signature.
    pub fn check(&self) -> Result<(), CardError> {
        if self.version != VERSION {
            return Err(SettingsError::Version(self.version).into());
        }
        if !(self.owner).verifies(&self.signature, "card", &[&self.signed_bytes()]) {
            return Err(CardError::Signature);
        }
        if self.issued.max(self.expires) >= MAX_TIME {
            return Err(CardError::Syntax("its dates are out of range".into()));
        }
        self.servers.check()?;
        check_name(&self.desk)?;
        if self.journalists.len() > MAX_JOURNALISTS {
            return Err(CardError::TooMany);
        }
        for (place, one) in self.journalists.iter().enumerate() {
            check_name(&one.name)?;
            let is_same = |it: &Journalist| it.key == one.key || it.is_called(&one.name);
            if self.journalists[..place].iter().any(is_same) {
                return Err(CardError::Twice);
            }
        }
        Ok(())
    }

    /// Whether this is a later card for the same desk.
    pub fn replaces(&self, old: &Self) -> bool {
        (self.owner, &self.desk, self.servers.id()) == (old.owner, &old.desk, old.servers.id())
            && self.issued > old.issued
    }

    /// Whether the desk has this name, in any letter case.
    pub fn is_called(&self, name: &str) -> bool {
        is_same_name(&self.desk, name)
    }

    /// The journalist with this key.
    pub fn journalist(&self, key: &VerifyingKey) -> Option<&Journalist> {
        self.journalists.iter().find(|it| it.key == *key)
    }

    fn signed_bytes(&self) -> Vec<u8> {
        let mut bytes = [self.servers.id(), self.owner.0].concat();
        bytes.extend(
            [self.issued, self.expires]
                .map(u64::to_le_bytes)
                .as_flattened(),
        );
        bytes.push(self.closed.into());
        for text in [&self.desk, &self.servers.a.url, &self.servers.b.url] {
            bytes.extend(prefixed(text.as_bytes()));
        }
        for journalist in &self.journalists {
            bytes.extend(journalist.key.0);
            bytes.extend(prefixed(journalist.name.as_bytes()));
        }
        bytes
    }
}

impl Journalist {
    /// In any letter case.
    pub fn is_called(&self, name: &str) -> bool {
        is_same_name(&self.name, name)
    }
}

fn is_same_name(name: &str, typed: &str) -> bool {
    let fold = |it: &str| it.trim().nfkc().collect::<String>().to_lowercase();
    fold(name) == fold(typed)
}
