//! Answers a query: selects a row of the matrix, and then a column.

use crate::{
    expansion::ExpansionKeys,
    limb::{Ciphertext, Limb, PRIME, any_pair, fill, vectorised},
    narrow::narrow,
    parameters::{BLOCK_BYTES, CIPHERTEXT_BYTES, DEGREE, PARTS, QUERY_LEVEL, SEED_BYTES},
    shape::{Shape, query_bytes},
    wire,
};

/// The coefficients that a pass over all columns covers. The selectors' share of them stays in the cache.
const TILE: usize = 1024;
/// The rows that are added up in registers.
const GROUP: usize = 4;

/// A block as the server multiplies it, at four times its size.
pub struct Block([Limb; 2]);

impl Block {
    /// Pads `bytes`, which are at most a block long, with zeros.
    pub fn encode(bytes: &[u8]) -> Self {
        let mut padded = [0; BLOCK_BYTES];
        padded[..bytes.len()].copy_from_slice(bytes);
        let padded = &padded;
        Self([&PRIME[0], &PRIME[1]].map(|prime| {
            let (mut limb, modulus) = (Limb::any(), prime.modulus);
            // Signed, which halves the noise that it multiplies.
            fill(&mut limb, move |at, _| {
                let value = i16::from_le_bytes([padded[2 * at], padded[2 * at + 1]]);
                modulus.fold(modulus.value.wrapping_add_signed(value.into()))
            });
            prime.transformed(limb)
        }))
    }
}

/// Appends the answer to a query, which must be [`query_bytes`] long for these blocks.
///
/// Leaks: the number of blocks. It never learns more.
pub fn answer(keys: &ExpansionKeys, query: &[u8], blocks: &[&Block], out: &mut Vec<u8>) {
    assert_eq!(query.len(), query_bytes(blocks.len()));
    let shape = Shape::of(blocks.len());
    let ciphertexts = query.chunks(CIPHERTEXT_BYTES).map(|bytes| {
        let (seed, body) = bytes
            .split_first_chunk::<SEED_BYTES>()
            .expect("it is longer");
        [wire::read(body), wire::from_seed(*seed, QUERY_LEVEL)]
    });
    let selectors: Vec<_> = (ciphertexts.zip(shape.selectors()))
        .flat_map(|(ciphertext, count)| keys.expand(ciphertext, count))
        .collect();
    let (of_rows, of_columns) = selectors.split_at(shape.rows);

    let row = select(of_rows, &Vec::from_iter(blocks.chunks(shape.rows)));
    let encode = |sums| narrow(sums).each_ref().map(|part| Block::encode(part));
    let row = Vec::from_iter(row.into_iter().map(encode));
    let parts: [_; PARTS] = std::array::from_fn(|at| Vec::from_iter(row.iter().map(|it| &it[at])));
    for sums in select(of_columns, &parts.each_ref().map(Vec::as_slice)) {
        out.extend(narrow(sums).as_flattened());
    }
}

/// The dot product of the selectors with each column, divided by R and only partly reduced.
fn select(selectors: &[Ciphertext], columns: &[&[&Block]]) -> Vec<Ciphertext> {
    let mut results = Vec::from_iter(columns.iter().map(|_| any_pair()));
    for (prime, start) in (0..2).flat_map(|it| (0..DEGREE).step_by(TILE).map(move |at| (it, at))) {
        let modulus = PRIME[prime].modulus;
        for (column, result) in columns.iter().zip(&mut results) {
            let term = |row: usize| {
                let [body, mask] = &selectors[row];
                [&column[row].0, body, mask].map(|poly| tile(&poly[prime], start))
            };
            let mut sums = [[0; TILE / 2]; 4];
            let grouped = column.len() / GROUP * GROUP;
            for first in (0..grouped).step_by(GROUP) {
                accumulate::<GROUP>(std::array::from_fn(|at| term(first + at)), &mut sums);
            }
            (grouped..column.len()).for_each(|row| accumulate([term(row)], &mut sums));

            for (poly, [low, high]) in result.iter_mut().zip(sums.as_chunks().0) {
                let out: &mut [u64] = bytemuck::cast_slice_mut(&mut poly[prime][start..][..TILE]);
                vectorised(
                    #[inline(always)]
                    move || {
                        for (pair, (&low, &high)) in out.iter_mut().zip(low.iter().zip(high)) {
                            let [low, high] = [modulus.reduce(low), modulus.reduce(high)];
                            *pair = u64::from(low) | u64::from(high) << 32;
                        }
                    },
                );
            }
        }
    }
    results
}

/// Two coefficients to a word, since AVX2 multiplies the low halves of words.
type Tile = [u64; TILE / 2];

fn tile(limb: &Limb, start: usize) -> &Tile {
    let words = bytemuck::cast_slice(&limb[start..]);
    words.first_chunk().expect("a limb is whole tiles")
}

/// Adds each block times its selector's body and mask. `sums` has the low and high halves of each.
fn accumulate<const ROWS: usize>(terms: [[&Tile; 3]; ROWS], sums: &mut [Tile; 4]) {
    vectorised(
        #[inline(always)]
        move || {
            let low = |word: u64| word & u64::from(u32::MAX);
            for at in 0..TILE / 2 {
                let mut sum = [sums[0][at], sums[1][at], sums[2][at], sums[3][at]];
                for [block, body, mask] in terms {
                    sum[0] += low(block[at]) * low(body[at]);
                    sum[1] += (block[at] >> 32) * (body[at] >> 32);
                    sum[2] += low(block[at]) * low(mask[at]);
                    sum[3] += (block[at] >> 32) * (mask[at] >> 32);
                }
                [sums[0][at], sums[1][at], sums[2][at], sums[3][at]] = sum;
            }
        },
    );
}
