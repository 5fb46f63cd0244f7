//! Cuts a sealed tip into mailboxes, with spares for those that noise or somebody else's destroy.
//!
//! The pieces are the values at 0, 1, ... of polynomials over GF(256), and the spares are the values at
//! the points after them: a Reed-Solomon code. Any fragments will do, if they are as many as the pieces.
//!
//! ```text
//! id (16) | pieces | point | data | checksum (16)
//! ```

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    Malformed, Parameters,
    crypto::{half, hash},
    wire::Reader,
};

const OVERHEAD_BYTES: usize = 16 + 2 + 16;
/// More than the largest tip has in the smallest mailboxes.
const MAX_PIECES: u8 = 160;

/// What one mailbox held.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fragment {
    /// The hash of the sealed tip.
    pub id: [u8; 16],
    pieces: u8,
    point: u8,
    data: Vec<u8>,
}

/// The fragments of one tip that have come so far.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assembly(BTreeMap<u8, Vec<u8>>);

pub(crate) fn piece_bytes(parameters: &Parameters) -> usize {
    parameters.mailbox_bytes as usize - OVERHEAD_BYTES
}

/// The contents of a mailbox for each fragment of what [`crate::Tip::seal`] made.
pub fn split(sealed: &[u8], parameters: &Parameters) -> Vec<Vec<u8>> {
    let pieces = Vec::from_iter((0..=u8::MAX).zip(sealed.chunks(piece_bytes(parameters))));
    let (id, count) = (id(sealed), pieces.len() as u8);
    let fragment = |point| {
        let body = [&id[..], &[count, point], &interpolate(&pieces, point)].concat();
        [&body[..], &checksum(&body)].concat()
    };
    (0..with_spares(count)).map(fragment).collect()
}

/// Enough to outlast both sides' noise. More noise would need more spares, and so a longer visit.
pub(crate) fn with_spares(pieces: u8) -> u8 {
    pieces + 3 + pieces / 2
}

impl Fragment {
    /// Fails for a mailbox that two writes hit, or that was filled with noise.
    pub fn parse(mailbox: &[u8]) -> Result<Self, Malformed> {
        let (body, sum) = mailbox.split_last_chunk().ok_or(Malformed)?;
        let mut reader = Reader(body);
        let (id, [pieces, point]) = (reader.array()?, reader.array()?);
        if *sum != checksum(body) || !(1..=MAX_PIECES).contains(&pieces) {
            return Err(Malformed);
        }
        Ok(Self {
            id,
            pieces,
            point,
            data: reader.0.to_vec(),
        })
    }
}

impl Assembly {
    /// Adds a fragment with this assembly's id, and gives the sealed tip once there are enough.
    pub fn add(&mut self, fragment: Fragment) -> Option<Vec<u8>> {
        self.0.entry(fragment.point).or_insert(fragment.data);
        // Only an honest source's fragments hash to their id, and those all name one count. Trying
        // once keeps others from costing a decoding each.
        if self.0.len() != usize::from(fragment.pieces) {
            return None;
        }
        let known = Vec::from_iter(self.0.iter().map(|(point, data)| (*point, &data[..])));
        let sealed = Vec::from_iter((0..fragment.pieces).flat_map(|at| interpolate(&known, at)));
        (id(&sealed) == fragment.id).then_some(sealed)
    }

    /// How many fragments it holds.
    pub fn fragments(&self) -> usize {
        self.0.len()
    }
}

fn id(sealed: &[u8]) -> [u8; 16] {
    half(&hash("tip id", &[sealed]))
}

fn checksum(body: &[u8]) -> [u8; 16] {
    half(&hash("fragment", &[body]))
}

/// The powers of 2 modulo `x^8 + x^4 + x^3 + x^2 + 1`, twice over, and their logarithms. Only
/// ciphertext is looked up in them.
const TABLES: ([u8; 510], [usize; 256]) = {
    let (mut powers, mut logarithms, mut value, mut at) = ([0; 510], [0; 256], 1u8, 0);
    while at < 510 {
        powers[at] = value;
        logarithms[value as usize] = at % 255;
        value = (value << 1) ^ ((value >> 7) * 0x1d);
        at += 1;
    }
    (powers, logarithms)
};

/// The value at `point` of the polynomials through `known`, by Lagrange's formula.
fn interpolate(known: &[(u8, &[u8])], point: u8) -> Vec<u8> {
    if let Some((_, data)) = known.iter().find(|(at, _)| *at == point) {
        return data.to_vec();
    }
    let (powers, logarithms) = &TABLES;
    let log = |value: u8| logarithms[usize::from(value)];
    let mut result = vec![0; known[0].1.len()];
    for &(at, data) in known {
        let others = known.iter().filter(|(other, _)| *other != at);
        let factors = others.map(|(other, _)| 255 + log(point ^ other) - log(at ^ other));
        let weight = factors.sum::<usize>() % 255;
        for (out, &byte) in result.iter_mut().zip(data).filter(|(_, byte)| **byte != 0) {
            *out ^= powers[weight + log(byte)];
        }
    }
    result
}
