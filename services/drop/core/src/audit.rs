//! The blind audit: the servers' leaves differ at exactly one mailbox, and the writer may write there.
//!
//! Let `w[i]` in GF(2^128) be the XOR of the servers' leaves, seed and control bit together, and
//! `e = n - i`. For random `x` and `y`, each server computes its share of
//!
//! ```text
//! m = Σ w[i]     a = Σ w[i] x^e     b = Σ w[i] y^e     c = Σ w[i] (xy)^e
//! ```
//!
//! In `ab - mc` the term `x^e y^f` has the coefficient `w[i] w[j]`, so the whole is zero only if at
//! most one `w[i]` is not. The writer proves that it is zero with a fully linear proof (Boneh et al.,
//! CRYPTO 2019): it blinds each value `v` as the line `v + z r`, commits to shares of the product's two
//! other coefficients, and opens the lines at a random `z`. All challenges are hashes of what came before.
//!
//! What is left to the servers is to see that seven values are **equal** on both sides. So each can
//! compute, from its own key, all that an honest peer will say about an honest write, and a server that
//! cheats learns nothing from the verdict.

use polyval::{
    Polyval,
    hazmat::FieldElement,
    universal_hash::{UniversalHash, array::Array},
};

use crate::{
    Malformed, Parameters, Secret, Side,
    crypto::{half, hash},
    dpf::{mask, select},
    wire::Reader,
};

pub(crate) const PROOF_BYTES: usize = 7 * 16;
/// POLYVAL's product is `a b x^-128`, so its identity is `x^128`.
const ONE: u128 = 0xc2 << 120 | 1;
const LEAVES_IN_TURN: usize = 16;

/// What one server derives from the secret that the writer shares with it.
pub(crate) struct Share {
    pub(crate) root: u128,
    /// Of the slopes for `m`, `a`, `b` and `c`.
    slopes: [u128; 4],
    /// Of the coefficients of `z` and `z^2`.
    products: [u128; 2],
    /// Of the mailbox's secret.
    access: u128,
}

/// Public. To either server it is seven random values.
#[derive(Clone)]
pub(crate) struct Proof {
    /// Added to the servers' shares, these make the true coefficients.
    products: [u128; 2],
    /// The four lines at `z`.
    openings: [u128; 4],
    /// Added to the servers' shares, this makes the mailbox's secret.
    access: u128,
}

/// The hash of a write up to its proof, which fixes both servers' leaves and shares.
pub(crate) struct Statement(pub(crate) [u8; 32]);

fn mul(a: u128, b: u128) -> u128 {
    (FieldElement::from(a) * FieldElement::from(b)).into()
}

/// Leaks: nothing.
fn power(base: u128, exponent: u32) -> u128 {
    (0..u32::BITS).rev().fold(ONE, |result, bit| {
        mul(
            mul(result, result),
            select((exponent >> bit).into(), [ONE, base]),
        )
    })
}

impl Share {
    pub(crate) fn new(secret: &Secret, side: Side) -> Self {
        let bytes: [u8; 128] = secret.expand("share", &[]);
        let at = |number: usize| u128::from_le_bytes(bytes.as_chunks().0[number]);
        Self {
            root: at(0) & !1 | side as u128,
            slopes: [1, 2, 3, 4].map(at),
            products: [5, 6].map(at),
            access: at(7),
        }
    }
}

impl Statement {
    fn challenge(&self, label: &str, more: &[u8]) -> u128 {
        u128::from_le_bytes(half(&hash(label, &[&self.0, more])))
    }

    /// `x`, `y` and `xy`.
    fn points(&self) -> [u128; 3] {
        let [x, y] = ["x", "y"].map(|label| self.challenge(label, &[]));
        [x, y, mul(x, y)]
    }

    fn z(&self, products: [u128; 2]) -> u128 {
        self.challenge("z", products.map(u128::to_le_bytes).as_flattened())
    }

    /// `m`, `a`, `b` and `c` for leaves that differ by `difference` at `index` alone.
    ///
    /// Leaks: nothing.
    pub(crate) fn sketch_of_point(&self, count: u32, index: u32, difference: u128) -> [u128; 4] {
        let [a, b, c] = (self.points()).map(|point| mul(difference, power(point, count - index)));
        [difference, a, b, c]
    }

    /// One server's shares of `m`, `a`, `b` and `c`. POLYVAL is Horner's rule in this field.
    pub(crate) fn sketch(&self, leaves: &[[u8; 16]]) -> [u128; 4] {
        let mut sums = (self.points()).map(|point| Polyval::new(&point.to_le_bytes().into()));
        // Each step waits for the last, so the processor is kept busy only by taking the sums in turns.
        for run in Array::cast_slice_from_core(leaves).chunks(LEAVES_IN_TURN) {
            sums.iter_mut().for_each(|sum| sum.update(run));
        }
        let [a, b, c] = sums.map(|sum| u128::from_le_bytes(sum.finalize().into()));
        [sum(leaves), a, b, c]
    }

    /// Leaks: nothing.
    pub(crate) fn prove(&self, sketch: [u128; 4], shares: &[Share; 2], secret: u128) -> Proof {
        let [first, second] = shares;
        let slopes = [0, 1, 2, 3].map(|at| first.slopes[at] ^ second.slopes[at]);
        let ([m, a, b, c], [rm, ra, rb, rc]) = (sketch, slopes);
        let linear = mul(a, rb) ^ mul(b, ra) ^ mul(m, rc) ^ mul(c, rm);
        let true_products = [linear, mul(ra, rb) ^ mul(rm, rc)];
        let products =
            [0, 1].map(|at| true_products[at] ^ first.products[at] ^ second.products[at]);
        let z = self.z(products);
        Proof {
            products,
            openings: [0, 1, 2, 3].map(|at| sketch[at] ^ mul(z, slopes[at])),
            access: secret ^ first.access ^ second.access,
        }
    }

    /// A hash that is the same on both sides if, and only if, the write is good.
    ///
    /// Leaks: the number of mailboxes.
    pub(crate) fn digest(
        &self,
        proof: &Proof,
        (side, share): (Side, &Share),
        leaves: &[[u8; 16]],
        parameters: &Parameters,
        reserved_secret: u128,
    ) -> [u8; 32] {
        let (z, sketch) = (self.z(proof.products), self.sketch(leaves));
        let product_at_z = |[linear, square]: [u128; 2]| mul(z, linear ^ mul(z, square));
        let [m, a, b, c] = [0, 1, 2, 3].map(|at| sketch[at] ^ mul(z, share.slopes[at]));
        // The control bits differ at the one mailbox, and so pick out the secret if that is reserved.
        let reserved = &leaves[parameters.reserved().start as usize..];
        let access = share.access ^ (reserved_secret & mask(sum(reserved)));
        let own = [
            m,
            a,
            b,
            c,
            product_at_z(share.products),
            access,
            sketch[0] & 1,
        ];

        let [m, a, b, c] = proof.openings;
        let product = product_at_z(proof.products) ^ mul(a, b) ^ mul(m, c);
        // Without the last, seeds alone could differ, and garble a mailbox whose secret is not known.
        let claimed = [m, a, b, c, product, proof.access, 1];
        let values: [_; 7] =
            std::array::from_fn(|at| (own[at] ^ (claimed[at] & mask(side as u128))).to_le_bytes());
        hash("audit", &[&self.0, values.as_flattened()])
    }
}

fn sum(leaves: &[[u8; 16]]) -> u128 {
    (leaves.iter()).fold(0, |sum, leaf| sum ^ u128::from_le_bytes(*leaf))
}

impl Proof {
    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        let values = [&self.products[..], &self.openings, &[self.access]].concat();
        out.extend(values.into_iter().flat_map(u128::to_le_bytes));
    }

    pub(crate) fn read(reader: &mut Reader) -> Result<Self, Malformed> {
        let mut next = || reader.u128();
        Ok(Self {
            products: [next()?, next()?],
            openings: [next()?, next()?, next()?, next()?],
            access: next()?,
        })
    }
}

#[cfg(test)]
mod tests;
