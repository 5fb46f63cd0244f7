//! A tip, signed by its source and sealed for a desk's journalists.
//!
//! ```text
//! capsule and wrapped key, 8 times | encrypted( version | signature | body | zeros )
//! ```

use rand::CryptoRng;
use serde::{Deserialize, Serialize};

use crate::{
    Board, Card, ExchangeKey, Journalist, MAX_JOURNALISTS, Malformed, Parameters, Secret,
    Signature, VerifyingKey, Words,
    card::MAX_NAME_BYTES,
    crypto::{TAG_BYTES, hash},
    fragments,
    wire::{Reader, VERSION, prefixed},
    words::word,
};

/// The longest text of a tip.
pub const MAX_TEXT_BYTES: usize = 16 << 10;
/// The largest document.
pub const MAX_FILE_BYTES: usize = 128 << 10;
const MAX_FILE_NAME_BYTES: usize = 255;
const WRAP_BYTES: usize = 32 + 32 + TAG_BYTES;
const WRAPS_BYTES: usize = MAX_JOURNALISTS * WRAP_BYTES;

/// How journalists know a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// Signs the source's tips.
    pub key: VerifyingKey,
    /// Replies are sealed to it.
    pub reply_key: ExchangeKey,
}

/// A source's secrets for one desk, or for one journalist at it. Nobody can link two sets.
pub struct SourceKeys {
    signing: Secret,
    pub(crate) reply: Secret,
}

/// A document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// As the source gave it. It is not safe as a path.
    pub name: String,
    /// The contents.
    pub bytes: Vec<u8>,
}

/// Tells one source's tips apart, and puts them in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp {
    /// The start of the epoch by the source's clock, in seconds since 1970. A finer time would tell a
    /// journalist which of the epoch's writers to look at.
    pub written: u64,
    /// Grows from tip to tip within a visit.
    pub serial: u64,
}

/// What a source says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tip {
    /// Its receipt repeats this.
    pub stamp: Stamp,
    /// The message.
    pub text: String,
    /// At most one.
    pub file: Option<File>,
}

/// Why a tip cannot be sent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum TipError {
    #[error("the message is empty")]
    Empty,
    #[error("a message has at most {MAX_TEXT_BYTES} bytes")]
    TextTooLong,
    #[error("a document has at most {MAX_FILE_BYTES} bytes, and its name {MAX_FILE_NAME_BYTES}")]
    FileTooLarge,
    #[error("the message has your secret words in it. Nobody needs them, not even a journalist")]
    HasWords,
    #[error(
        "the desk's card has expired and no newer one is published, or this machine's clock is wrong"
    )]
    Expired,
    #[error("the desk is closed")]
    Closed,
    #[error(
        "nobody who would get this tip has collected tips lately, so there is no key to seal it to"
    )]
    NoKey,
}

impl Source {
    /// So many words that stand for this source.
    pub fn name(&self, words: usize) -> String {
        let digest = hash("source name", &[&self.key.0, &self.reply_key.0]);
        let pairs = digest.as_chunks().0.iter().take(words);
        Vec::from_iter(pairs.map(|pair| word(u16::from_le_bytes(*pair)))).join("-")
    }
}

impl Stamp {
    /// For a tip that is written now.
    pub fn new(parameters: &Parameters, now: u64, serial: u64) -> Self {
        let written = now - now % u64::from(parameters.epoch_seconds);
        Self { written, serial }
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        [self.written, self.serial].map(u64::to_le_bytes).concat()
    }

    pub(crate) fn read(reader: &mut Reader) -> Result<Self, Malformed> {
        let (written, serial) = (reader.time()?, reader.u64()?);
        Ok(Self { written, serial })
    }
}

impl SourceKeys {
    /// For writing to the desk of `card`, or to one journalist there.
    pub fn new(words: &Words, card: &Card, to: Option<&Journalist>) -> Self {
        let to = to.map_or([0; 32], |journalist| journalist.key.0);
        let context = [&card.owner.0[..], &to, card.desk.as_bytes()].concat();
        let derive = |label| words.secret().derive(label, &context);
        Self {
            signing: derive("source signing"),
            reply: derive("source reply"),
        }
    }

    /// The public halves.
    pub fn public(&self) -> Source {
        Source {
            key: self.signing.verifying_key(),
            reply_key: self.reply.exchange_key(),
        }
    }
}

impl Tip {
    /// Refuses what is empty or too large, or gives the words away.
    pub fn check(&self, words: &Words) -> Result<(), TipError> {
        let is_too_large = |file: &File| {
            file.bytes.len() > MAX_FILE_BYTES || file.name.len() > MAX_FILE_NAME_BYTES
        };
        let has_words = |text: &str| words.appear_in(text) || Words::any_appear_in(text);
        let file_has_words =
            |file: &File| has_words(&file.name) || str::from_utf8(&file.bytes).is_ok_and(has_words);
        if self.text.len() > MAX_TEXT_BYTES {
            Err(TipError::TextTooLong)
        } else if self.file.as_ref().is_some_and(is_too_large) {
            Err(TipError::FileTooLarge)
        } else if self.text.trim().is_empty() && self.file.is_none() {
            Err(TipError::Empty)
        } else if has_words(&self.text) || self.file.as_ref().is_some_and(file_has_words) {
            Err(TipError::HasWords)
        } else {
            Ok(())
        }
    }

    /// Seals it for the journalists of `card` whose keys on `board` are good `now`, or
    /// for the one whom it is `to`. The result fills a whole number of fragments.
    pub fn seal(
        &self,
        words: &Words,
        (card, to): (&Card, Option<&Journalist>),
        (board, now): (&Board, u64),
        rng: &mut impl CryptoRng,
    ) -> Result<Vec<u8>, TipError> {
        self.check(words)?;
        let recipients = recipients(card, to, board, now)?;
        let key = Secret::random(rng);
        let mut sealed = Vec::new();
        for place in 0..MAX_JOURNALISTS {
            let nobody = Secret::random(rng).exchange_key();
            let made = recipients
                .get(place)
                .unwrap_or(&nobody)
                .encapsulate("tip", rng);
            let (capsule, wrapping) = made.map_err(|_| TipError::NoKey)?;
            sealed.extend([&capsule[..], &wrapping.encrypt_once(&key.0)].concat());
        }
        let keys = SourceKeys::new(words, card, to);
        let body = self.body(&keys.public(), &card.desk, to.is_some());
        let signature = (keys.signing.signing()).sign("tip", &[&card.servers.id(), &body]);
        let mut plain = [&[VERSION][..], &signature.0, &body].concat();
        let (piece, around) = (
            fragments::piece_bytes(&card.servers.parameters),
            WRAPS_BYTES + TAG_BYTES,
        );
        plain.resize((plain.len() + around).next_multiple_of(piece) - around, 0);
        sealed.extend(key.encrypt_once(&plain));
        Ok(sealed)
    }

    /// Opens a tip with any of a journalist's keys. Gives its source, its desk, and whether it is for
    /// this journalist alone.
    pub fn open(
        sealed: &[u8],
        drop_box: &[u8; 32],
        keys: &[Secret],
    ) -> Result<(Self, Source, String, bool), Malformed> {
        let (wraps, rest) = sealed.split_at_checked(WRAPS_BYTES).ok_or(Malformed)?;
        let unwrap = |key: &Secret, wrap: &[u8]| {
            let (capsule, wrapped) = wrap.split_first_chunk()?;
            let key = key
                .decapsulate("tip", capsule)
                .ok()?
                .decrypt(wrapped)
                .ok()?;
            Some(Secret(key.try_into().ok()?))
        };
        let try_key = |key| wraps.chunks(WRAP_BYTES).find_map(|wrap| unwrap(key, wrap));
        let key = keys.iter().find_map(try_key).ok_or(Malformed)?;
        Self::parse(&key.decrypt(rest)?, drop_box)
    }

    /// As [`Self::open`], for what is inside the encryption.
    pub fn parse(
        plain: &[u8],
        drop_box: &[u8; 32],
    ) -> Result<(Self, Source, String, bool), Malformed> {
        let mut reader = Reader::versioned(plain)?;
        let signature = Signature(reader.array()?);
        let body = reader.0;
        let source = Source {
            key: VerifyingKey(reader.array()?),
            reply_key: ExchangeKey(reader.array()?),
        };
        let (stamp, [is_private, has_file]) = (Stamp::read(&mut reader)?, reader.array()?);
        let (desk, text) = (reader.text(MAX_NAME_BYTES)?, reader.text(MAX_TEXT_BYTES)?);
        let file = File {
            name: reader.text(MAX_FILE_NAME_BYTES)?,
            bytes: reader.prefixed(MAX_FILE_BYTES)?.to_vec(),
        };
        let body = &body[..body.len() - reader.0.len()];
        if !source.key.verifies(&signature, "tip", &[drop_box, body]) {
            return Err(Malformed);
        }
        let file = (has_file != 0).then_some(file);
        Ok((Self { stamp, text, file }, source, desk, is_private != 0))
    }

    fn body(&self, source: &Source, desk: &str, is_private: bool) -> Vec<u8> {
        let mut body = [source.key.0, source.reply_key.0].concat();
        body.extend(self.stamp.encode());
        body.extend([is_private, self.file.is_some()].map(u8::from));
        let file = self.file.as_ref();
        let (name, bytes) = file.map_or(("", &[][..]), |file| (&file.name, &file.bytes));
        for part in [
            desk.as_bytes(),
            self.text.as_bytes(),
            name.as_bytes(),
            bytes,
        ] {
            body.extend(prefixed(part));
        }
        body
    }
}

fn recipients(
    card: &Card,
    to: Option<&Journalist>,
    board: &Board,
    now: u64,
) -> Result<Vec<ExchangeKey>, TipError> {
    let wanted = card
        .journalists
        .iter()
        .filter(|it| to.is_none_or(|to| to == *it));
    let posts = wanted.filter_map(|journalist| board.post(journalist));
    let good = posts.filter(|post| now < post.tip_key_expires && post.tip_key.is_usable());
    match Vec::from_iter(good.map(|post| post.tip_key)) {
        _ if card.closed => Err(TipError::Closed),
        _ if card.expires <= now => Err(TipError::Expired),
        keys if keys.is_empty() => Err(TipError::NoKey),
        keys => Ok(keys),
    }
}
