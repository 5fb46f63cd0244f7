//! Tables of secret records whose width is chosen at run time.

use std::slice::{ChunksExact, ChunksExactMut};

use crate::Word;
use crate::cpu::memory::Buffer;
use crate::network::Span;

/// Records of equal width, side by side in aligned memory. The width and the number of rows are
/// public; the contents are secret.
pub struct Rows {
    buffer: Buffer,
    width: usize,
    len: usize,
}

impl Rows {
    /// `len` rows of `width_words` zeros.
    ///
    /// # Panics
    /// Unless the width is a positive multiple of 4.
    pub fn new(width_words: usize, len: usize) -> Self {
        Self {
            buffer: Buffer::zeroed(total_words(width_words, len)),
            width: width_words,
            len,
        }
    }

    /// Becomes what [`Rows::new`] would return, in the same memory if that is large enough.
    pub fn reset(&mut self, width_words: usize, len: usize) {
        match self
            .buffer
            .words_mut()
            .get_mut(..total_words(width_words, len))
        {
            Some(words) => {
                words.fill(Word::ZERO);
                (self.width, self.len) = (width_words, len);
            }
            None => *self = Self::new(width_words, len),
        }
    }

    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no rows.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The number of words in a row.
    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    /// The row at a public index.
    #[inline]
    pub fn row(&self, index: usize) -> &[Word] {
        assert!(index < self.len, "row {index} of {}", self.len);
        &self.words()[index * self.width..][..self.width]
    }

    /// The row at a public index.
    #[inline]
    pub fn row_mut(&mut self, index: usize) -> &mut [Word] {
        assert!(index < self.len, "row {index} of {}", self.len);
        let width = self.width;
        &mut self.words_mut()[index * width..][..width]
    }

    /// Each row in turn.
    #[inline]
    pub fn iter(&self) -> ChunksExact<'_, Word> {
        self.words().chunks_exact(self.width)
    }

    /// Each row in turn.
    #[inline]
    pub fn iter_mut(&mut self) -> ChunksExactMut<'_, Word> {
        let width = self.width;
        self.words_mut().chunks_exact_mut(width)
    }

    /// All rows as one slice.
    #[inline]
    pub fn words(&self) -> &[Word] {
        &self.buffer.words()[..self.width * self.len]
    }

    /// All rows as one slice.
    #[inline]
    pub fn words_mut(&mut self) -> &mut [Word] {
        &mut self.buffer.words_mut()[..self.width * self.len]
    }

    /// Keeps at most the first `len` rows, and all of the memory.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// The memory that is held, which may be more than the rows take.
    pub fn capacity_bytes(&self) -> u64 {
        (self.buffer.len() * size_of::<Word>()) as u64
    }

    /// So many rows in the same memory, with whatever that held. `None` if it is too small.
    pub(crate) fn reshape(self, width: usize, len: usize) -> Option<Self> {
        let fits = total_words(width, len) <= self.buffer.len();
        fits.then_some(Self { width, len, ..self })
    }

    pub(crate) fn span(&mut self) -> Span<'_> {
        let width = self.width;
        Span::new(self.words_mut(), width)
    }
}

impl Clone for Rows {
    fn clone(&self) -> Self {
        let mut copy = Self::new(self.width, self.len);
        copy.words_mut().copy_from_slice(self.words());
        copy
    }
}

fn total_words(width: usize, len: usize) -> usize {
    assert!(
        width > 0 && width.is_multiple_of(4),
        "a row's width must be a positive multiple of 4 words, not {width}"
    );
    let fits = |words: &usize| *words <= isize::MAX as usize / size_of::<Word>();
    width
        .checked_mul(len)
        .filter(fits)
        .expect("more rows than memory can address")
}
