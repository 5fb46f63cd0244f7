//! A write, as a client makes it and as each server checks it. Real and cover writes are made alike.
//!
//! ```text
//! version | drop box (8) | epoch | capsule a | capsule b | corrections | proof | tag a | tag b | nonce
//! ```
//!
//! Both servers get all of it. Each opens its own capsule, and its tag covers every byte before the
//! tags. So side a, which passes the write on, cannot change anything that side b computes on.

use rand::CryptoRng;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::{
    Identity, Leaves, Malformed, Parameters, Refusal, Secret, Servers, Side,
    audit::{PROOF_BYTES, Proof, Share, Statement},
    crypto::{TAG_BYTES, hash},
    dpf::{Corrections, Generators, LEVEL_BYTES},
    wire::{Reader, VERSION},
};

const BOX_BYTES: usize = 8;
const HEADER_BYTES: usize = 1 + BOX_BYTES + 8 + 2 * 32;
const NONCE_BYTES: usize = 8;
const TRAILER_BYTES: usize = 2 * TAG_BYTES + NONCE_BYTES;

/// The hash of a write up to its tags. A server cannot check the other's tag, so that must not count.
pub type WriteId = [u8; 32];

/// Where a write goes.
#[derive(Clone, Copy)]
pub struct Target {
    /// The mailbox's number.
    pub mailbox: u32,
    /// That of the reserved mailboxes, or zero for the dummy and the pool.
    pub secret: u128,
}

/// A write of the right size and form.
#[derive(Clone)]
pub struct Write {
    bytes: Vec<u8>,
    id: WriteId,
    epoch: u64,
    capsules: [[u8; 32]; 2],
    corrections: Corrections,
    proof: Proof,
    tags: [[u8; TAG_BYTES]; 2],
}

/// What one server makes of a write.
pub struct Audited {
    /// The write is good if the other server has the same.
    pub digest: [u8; 32],
    /// What to apply then.
    pub leaves: Leaves,
}

/// A write whose header is fixed.
pub(crate) struct Draft {
    header: Vec<u8>,
    secrets: [Secret; 2],
    pub(crate) shares: [Share; 2],
}

impl Target {
    /// Where cover goes.
    pub const DUMMY: Self = Self::public(0);

    /// A mailbox that needs no secret.
    pub const fn public(mailbox: u32) -> Self {
        Self { mailbox, secret: 0 }
    }
}

impl Draft {
    pub(crate) fn new(servers: &Servers, epoch: u64, rng: &mut impl CryptoRng) -> Self {
        let [(capsule_a, a), (capsule_b, b)] = Side::BOTH.map(|side| {
            let made = servers.side(side).key.exchange().encapsulate("write", rng);
            made.expect("the servers' keys were checked")
        });
        let (id, epoch) = (servers.id(), epoch.to_le_bytes());
        Self {
            header: [&[VERSION], &id[..BOX_BYTES], &epoch, &capsule_a, &capsule_b].concat(),
            shares: [Share::new(&a, Side::A), Share::new(&b, Side::B)],
            secrets: [a, b],
        }
    }

    pub(crate) fn generators(&self) -> Generators {
        Generators::new(&self.header)
    }

    pub(crate) fn finish(
        &self,
        corrections: &Corrections,
        prove: impl FnOnce(&Statement) -> Proof,
        work_bits: u8,
    ) -> Vec<u8> {
        let mut bytes = self.header.clone();
        corrections.write(&mut bytes);
        prove(&statement(&bytes)).write(&mut bytes);
        let id = hash("write", &[&bytes]);
        bytes.extend(self.secrets.iter().flat_map(|secret| tag(secret, &id)));
        let mut nonces = (0..u64::MAX).map(u64::to_le_bytes);
        let nonce = nonces.find(|nonce| work(&id, nonce) >= work_bits.into());
        bytes.extend(nonce.expect("some nonce does"));
        bytes
    }
}

impl Write {
    /// The size of every write.
    pub fn size(parameters: &Parameters) -> usize {
        let corrections = parameters.depth() * LEVEL_BYTES + parameters.mailbox_bytes as usize;
        HEADER_BYTES + corrections + PROOF_BYTES + TRAILER_BYTES
    }

    /// A write that XORs `message`, which fills a mailbox, into `target`.
    ///
    /// Leaks: nothing of the target or the message.
    pub fn new(
        servers: &Servers,
        (epoch, work_bits): (u64, u8),
        target: Target,
        message: &[u8],
        rng: &mut impl CryptoRng,
    ) -> Self {
        let (parameters, draft) = (&servers.parameters, Draft::new(servers, epoch, rng));
        let roots = draft.shares.each_ref().map(|share| share.root);
        let (corrections, difference) =
            (draft.generators()).generate(roots, parameters.depth(), target.mailbox, message);
        let prove = |statement: &Statement| {
            let sketch =
                statement.sketch_of_point(parameters.mailboxes, target.mailbox, difference);
            statement.prove(sketch, &draft.shares, target.secret)
        };
        let bytes = draft.finish(&corrections, prove, work_bits);
        Self::parse(&bytes, parameters).expect("the message fills a mailbox")
    }

    /// Checks the size and the form, which costs one hash.
    pub fn parse(bytes: &[u8], parameters: &Parameters) -> Result<Self, Malformed> {
        let mut reader = Reader::versioned(bytes)?;
        reader.take(BOX_BYTES)?;
        let (epoch, capsules) = (reader.u64()?, [reader.array()?, reader.array()?]);
        let payload_bytes = parameters.mailbox_bytes as usize;
        let corrections = Corrections::read(&mut reader, parameters.depth(), payload_bytes)?;
        let (proof, tags) = (
            Proof::read(&mut reader)?,
            [reader.array()?, reader.array()?],
        );
        reader.take(NONCE_BYTES)?;
        reader.end()?;
        Ok(Self {
            bytes: bytes.to_vec(),
            id: hash("write", &[&bytes[..bytes.len() - TRAILER_BYTES]]),
            epoch,
            capsules,
            corrections,
            proof,
            tags,
        })
    }

    /// What is sent.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What receipts sign, and by which a replay is known.
    pub fn id(&self) -> &WriteId {
        &self.id
    }

    /// How much work it proves.
    pub fn work_bits(&self) -> u32 {
        work(&self.id, &self.bytes[self.bytes.len() - NONCE_BYTES..])
    }

    /// The checks that cost next to nothing. A write is good in its own epoch and in the next.
    pub fn admit(&self, server: &Identity, epoch: u64, work_bits: u8) -> Result<(), Refusal> {
        if self.bytes[1..][..BOX_BYTES] != server.id[..BOX_BYTES] {
            Err(Refusal::Malformed)
        } else if !matches!(epoch.checked_sub(self.epoch), Some(0 | 1)) {
            Err(Refusal::Stale)
        } else if self.work_bits() < work_bits.into() {
            Err(Refusal::Work)
        } else {
            Ok(())
        }
    }

    /// Expands this server's key, unless the write was changed on its way.
    ///
    /// Leaks: nothing that the server could not compute from any other write.
    pub fn audit(&self, server: &Identity) -> Result<Audited, Malformed> {
        let (side, parameters) = (server.side(), server.parameters());
        let secret = (server.exchange).decapsulate("write", &self.capsules[side as usize])?;
        let body = &self.bytes[..self.bytes.len() - TRAILER_BYTES];
        if !bool::from(tag(&secret, &self.id).ct_eq(&self.tags[side as usize])) {
            return Err(Malformed);
        }
        let (share, count) = (Share::new(&secret, side), parameters.mailboxes as usize);
        let generators = Generators::new(&body[..HEADER_BYTES]);
        let leaves = generators.expand(share.root, &self.corrections, count);
        let digest = statement(&body[..body.len() - PROOF_BYTES]).digest(
            &self.proof,
            (side, &share),
            &leaves.nodes,
            parameters,
            server.reserved_secret,
        );
        Ok(Audited { digest, leaves })
    }
}

fn statement(bytes: &[u8]) -> Statement {
    Statement(hash("statement", &[bytes]))
}

fn tag(secret: &Secret, id: &WriteId) -> [u8; TAG_BYTES] {
    secret.expand("tag", id)
}

/// The leading zero bits of one block of SHA-256.
fn work(id: &WriteId, nonce: &[u8]) -> u32 {
    let digest = Sha256::new_with_prefix(id).chain_update(nonce).finalize();
    u32::from_be_bytes(digest.as_chunks().0[0]).leading_zeros()
}
