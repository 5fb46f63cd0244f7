//! A journalist's requests. Each is signed for one server, and its response is signed and sealed to a key
//! that is used once. So a copied request yields nothing, and neither server sees the other's share.

use rand::CryptoRng;
use serde::{Deserialize, Serialize};

use crate::{
    Card, ExchangeKey, Identity, MAX_CARD_BYTES, MAX_DESKS, Malformed, Parameters, Post, Secret,
    Servers, Side, Signature, VerifyingKey,
    wire::{self, Reader},
};

/// How far a journalist's clock may be from a server's, in seconds. It bounds replays.
pub const MAX_SKEW: u64 = 900;
const OVERHEAD_BYTES: usize = 8192;

/// What a journalist asks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request {
    /// Puts cards and the journalist's post on the board.
    Publish {
        /// Of the journalist's desks. One that the server has a later card for is passed over.
        cards: Vec<Card>,
        /// An encoded [`Post`].
        post: Vec<u8>,
        /// Whether the journalist finds the pool jammed.
        is_jammed: bool,
    },
    /// The first closed epoch that has writes, from this one on.
    Read(u64),
}

/// What a server answers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Response {
    /// The open epoch.
    pub open: u64,
    /// The rest.
    pub body: Result<Body, Denial>,
}

/// What a request brought.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Body {
    /// For each card, the desk's latest.
    Published(Vec<Result<Card, Denial>>),
    /// No such epoch is closed.
    Nothing,
    /// A closed epoch. Its share, without the dummy mailbox, follows the response.
    Epoch {
        /// Its number.
        epoch: u64,
        /// As [`Identity::half_pass`].
        pass: (u128, Signature),
    },
}

/// Why a server does not do as a journalist asks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum Denial {
    #[error("the desk's owner is not among the server's newsroom keys")]
    NotNewsroom,
    #[error("somebody else has a desk of that name")]
    Taken,
    #[error("the drop box has all the desks or journalists that it can hold")]
    Full,
    #[error("the card has expired, or is not valid for this drop box")]
    BadCard,
    #[error("no valid card names this journalist")]
    NotJournalist,
    #[error("this machine's clock and the server's are more than 15 minutes apart")]
    Clock,
}

#[derive(Serialize, Deserialize)]
struct Envelope {
    journalist: VerifyingKey,
    time: u64,
    reply_key: ExchangeKey,
    request: Request,
}

/// A request that waits for its response.
pub struct Call {
    /// What is sent.
    pub bytes: Vec<u8>,
    secret: Secret,
    server: VerifyingKey,
}

/// Who has signed a request.
pub struct Caller {
    /// It may be anybody's.
    pub key: VerifyingKey,
    time: u64,
    reply_key: ExchangeKey,
}

/// The limit on a request.
pub fn max_request_bytes(parameters: &Parameters) -> usize {
    MAX_DESKS * MAX_CARD_BYTES + Post::size(parameters) + OVERHEAD_BYTES
}

/// The limit on a response.
pub fn max_response_bytes(parameters: &Parameters) -> usize {
    MAX_DESKS * MAX_CARD_BYTES + parameters.table_bytes() + OVERHEAD_BYTES
}

impl Call {
    /// Signs `request` for one side.
    pub fn new(
        journalist: &Secret,
        (servers, side): (&Servers, Side),
        request: Request,
        now: u64,
        rng: &mut impl CryptoRng,
    ) -> Self {
        let (secret, signing) = (Secret::random(rng), journalist.signing());
        let envelope = wire::encode(&Envelope {
            journalist: signing.public(),
            time: now,
            reply_key: secret.exchange_key(),
            request,
        });
        let signature = signing.sign("request", &[&servers.id(), &[side as u8], &envelope]);
        Self {
            bytes: [&signature.0[..], &envelope].concat(),
            secret,
            server: servers.side(side).key.verifying(),
        }
    }

    /// The response, and the share that follows it.
    pub fn open(&self, bytes: &[u8]) -> Result<(Response, Vec<u8>), Malformed> {
        let mut reader = Reader(bytes);
        let (signature, capsule) = (Signature(reader.array()?), reader.array()?);
        if !(self.server).verifies(
            &signature,
            "response",
            &[&self.secret.exchange_key().0, &capsule],
        ) {
            return Err(Malformed);
        }
        let mut plain = self
            .secret
            .decapsulate("response", &capsule)?
            .decrypt(reader.0)?;
        let head = Reader(&plain).prefixed(plain.len())?;
        let (response, length) = (wire::decode(head)?, 4 + head.len());
        plain.drain(..length);
        Ok((response, plain))
    }
}

impl Caller {
    /// Checks the signature of a request for this server.
    pub fn verify(bytes: &[u8], server: &Identity) -> Result<(Self, Request), Malformed> {
        let mut reader = Reader(bytes);
        let signature = Signature(reader.array()?);
        let envelope: Envelope = wire::decode(reader.0)?;
        let signed = [&server.id[..], &[server.side() as u8], reader.0];
        let is_too_many =
            matches!(&envelope.request, Request::Publish { cards, .. } if cards.len() > MAX_DESKS);
        if is_too_many || !envelope.journalist.verifies(&signature, "request", &signed) {
            return Err(Malformed);
        }
        let caller = Self {
            key: envelope.journalist,
            time: envelope.time,
            reply_key: envelope.reply_key,
        };
        Ok((caller, envelope.request))
    }

    /// Refuses a request that was signed too long ago.
    pub fn check_time(&self, now: u64) -> Result<(), Denial> {
        let is_fresh = self.time.abs_diff(now) <= MAX_SKEW;
        is_fresh.then_some(()).ok_or(Denial::Clock)
    }

    /// Seals the response. The signed capsule fixes the key, which only this server and the caller know.
    pub fn respond(
        &self,
        server: &Identity,
        response: &Response,
        share: &[u8],
        rng: &mut impl CryptoRng,
    ) -> Result<Vec<u8>, Malformed> {
        let (capsule, key) = self.reply_key.encapsulate("response", rng)?;
        let signature = server
            .signing
            .sign("response", &[&self.reply_key.0, &capsule]);
        let sealed = key.encrypt_once(&[&wire::prefixed(&wire::encode(response)), share].concat());
        Ok([&signature.0[..], &capsule, &sealed].concat())
    }
}
