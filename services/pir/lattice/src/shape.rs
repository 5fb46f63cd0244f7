//! How blocks are laid out as a matrix. A query has a selector for each row and each column.

use crate::parameters::{CIPHERTEXT_BYTES, MAX_BLOCKS, SELECTORS_PER_CIPHERTEXT};

/// A sum of products of two residues must fit 64 bits, and its first reduction 32.
pub(crate) const MAX_TERMS: usize = 200;

/// Block `i` is in row `i % rows` of column `i / rows`.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

impl Shape {
    /// Of the shapes with the shortest query, the quickest. A column costs about twice what a row
    /// does, since its ciphertext is encoded again.
    pub(crate) fn of(blocks: usize) -> Self {
        assert!(blocks <= MAX_BLOCKS, "{blocks} blocks are too many");
        let shapes = (1..=MAX_TERMS).map(|rows| Self {
            rows,
            columns: blocks.max(1).div_ceil(rows),
        });
        let best = shapes.min_by_key(|it| (it.ciphertexts(), it.rows + 2 * it.columns));
        best.expect("there are shapes")
    }

    /// How many selectors each ciphertext of a query holds. The rows' come first.
    pub(crate) fn selectors(self) -> impl Iterator<Item = usize> {
        let all = self.rows + self.columns;
        let firsts = (0..all).step_by(SELECTORS_PER_CIPHERTEXT);
        firsts.map(move |first| (all - first).min(SELECTORS_PER_CIPHERTEXT))
    }

    fn ciphertexts(self) -> usize {
        (self.rows + self.columns).div_ceil(SELECTORS_PER_CIPHERTEXT)
    }
}

/// The length of a query for one of so many blocks.
pub fn query_bytes(blocks: usize) -> usize {
    Shape::of(blocks).ciphertexts() * CIPHERTEXT_BYTES
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_holds_its_blocks_in_sums_that_fit() {
        for blocks in 0..=MAX_BLOCKS {
            let Shape { rows, columns } = Shape::of(blocks);
            assert!(rows * columns >= blocks && columns <= MAX_TERMS, "{blocks}");
        }
    }
}
