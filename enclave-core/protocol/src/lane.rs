//! Lanes. Each is a whole instance of PING and PONG, with sizes of its own.

use std::ops::{Index, IndexMut};

use crate::{HEADER_WORDS, KEY_WORDS, MAILBOX_KEY_WORDS, NOTIFICATION_WORDS, READ_WORDS};

/// Which instance a cell travels through.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    /// Small cells. Every account has it.
    Text = 0,
    /// Large cells. A cluster or an account may go without it, which is public.
    Files = 1,
}

/// A value for each lane that a cluster or a session has. Indexing by a missing lane panics.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PerLane<T> {
    /// For [`Lane::Text`].
    pub text: T,
    /// For [`Lane::Files`].
    pub files: Option<T>,
}

impl<T> PerLane<T> {
    /// With no file lane.
    pub fn text_only(text: T) -> Self {
        Self { text, files: None }
    }

    /// The value for `lane`, if there is that lane.
    pub fn get(&self, lane: Lane) -> Option<&T> {
        match lane {
            Lane::Text => Some(&self.text),
            Lane::Files => self.files.as_ref(),
        }
    }

    /// The value for `lane`, if there is that lane.
    pub fn get_mut(&mut self, lane: Lane) -> Option<&mut T> {
        match lane {
            Lane::Text => Some(&mut self.text),
            Lane::Files => self.files.as_mut(),
        }
    }

    /// Each lane with its value, texts first.
    pub fn iter(&self) -> impl Iterator<Item = (Lane, &T)> + Clone {
        let files = self.files.iter().map(|value| (Lane::Files, value));
        [(Lane::Text, &self.text)].into_iter().chain(files)
    }

    /// Each lane with its value, texts first.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (Lane, &mut T)> {
        let files = self.files.iter_mut().map(|value| (Lane::Files, value));
        [(Lane::Text, &mut self.text)].into_iter().chain(files)
    }

    /// A new value for each lane, texts first.
    pub fn map<'a, U>(&'a self, mut make: impl FnMut(Lane, &'a T) -> U) -> PerLane<U> {
        PerLane {
            text: make(Lane::Text, &self.text),
            files: self.files.as_ref().map(|value| make(Lane::Files, value)),
        }
    }

    /// [`Self::map`], until the first error.
    pub fn try_map<'a, U, E>(
        &'a self,
        mut make: impl FnMut(Lane, &'a T) -> Result<U, E>,
    ) -> Result<PerLane<U>, E> {
        Ok(PerLane {
            text: make(Lane::Text, &self.text)?,
            files: (self.files.as_ref().map(|value| make(Lane::Files, value))).transpose()?,
        })
    }
}

impl<T> Index<Lane> for PerLane<T> {
    type Output = T;

    fn index(&self, lane: Lane) -> &T {
        self.get(lane).expect("there is no file lane")
    }
}

impl<T> IndexMut<Lane> for PerLane<T> {
    fn index_mut(&mut self, lane: Lane) -> &mut T {
        self.get_mut(lane).expect("there is no file lane")
    }
}

/// The sizes of every lane of a cluster or a session.
pub type Lanes = PerLane<LaneSizes>;

/// The public sizes of one lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaneSizes {
    /// The size of a cell.
    pub cell_bytes: u32,
    /// Positions in an account's ring.
    pub ring_cells: u32,
    /// Places in a mailbox.
    pub friends: u32,
    /// Writes in a request.
    pub writes: u32,
    /// Reads in a request, not counting those that catch up.
    pub reads: u32,
}

impl LaneSizes {
    /// Words in a cell.
    pub fn cell_words(&self) -> usize {
        self.cell_bytes as usize / 8
    }

    /// Words in a write: a key and a cell.
    pub fn write_words(&self) -> usize {
        KEY_WORDS + self.cell_words()
    }

    /// Words in one position of a ring: the counter of its last real write, and that write.
    pub fn position_words(&self) -> usize {
        1 + self.write_words()
    }

    /// Words in an upload: a header, the mailbox key and a mark per place. A mailbox that moves has the same.
    pub fn upload_words(&self) -> usize {
        HEADER_WORDS + MAILBOX_KEY_WORDS + self.friends as usize
    }

    /// Words in the part of a request that goes to the home shard: a header, then the writes.
    pub fn deposit_words(&self) -> usize {
        HEADER_WORDS + self.writes as usize * self.write_words()
    }

    /// Words in this lane's part of a request with so many reads, and its bookmark.
    pub fn request_words(&self, reads: usize) -> usize {
        1 + self.writes as usize * (self.write_words() + NOTIFICATION_WORDS) + reads * READ_WORDS
    }

    /// Words in this lane's part of the reply to it: a word of results, the digest and the cells.
    pub fn reply_words(&self, reads: usize) -> usize {
        1 + self.digest_words() + reads * self.cell_words()
    }

    /// Words in the view of a mailbox: its header, then the slots, two to a word.
    pub fn view_words(&self) -> usize {
        HEADER_WORDS + self.friends as usize / 2
    }

    /// Bits per place in a digest: enough to keep up with a friend who uses every write.
    pub fn digest_bits(&self) -> u32 {
        (self.writes.ilog2() + 1).next_power_of_two()
    }

    /// Words in a digest.
    pub fn digest_words(&self) -> usize {
        (self.friends * self.digest_bits() / 64) as usize
    }
}

impl Lanes {
    /// The lanes of a session with this cluster.
    pub fn for_account(self, wants_files: bool) -> Self {
        let files = self.files.filter(|_| wants_files);
        Self { files, ..self }
    }

    /// The reads in one lane of a request that also makes `catch_up` reads.
    pub fn reads(&self, lane: Lane, catch_up: u32) -> usize {
        (self[lane].reads + if lane == Lane::Text { catch_up } else { 0 }) as usize
    }

    /// The length of such a request, before it is sealed.
    pub fn request_bytes(&self, catch_up: u32) -> usize {
        2 + 8 * (1 + self.sum_words(LaneSizes::request_words, catch_up))
    }

    /// The length of the reply to it, before it is sealed.
    pub fn reply_bytes(&self, catch_up: u32) -> usize {
        1 + 8 * self.sum_words(LaneSizes::reply_words, catch_up)
    }

    fn sum_words(&self, words: fn(&LaneSizes, usize) -> usize, catch_up: u32) -> usize {
        let each = |(lane, sizes)| words(sizes, self.reads(lane, catch_up));
        self.iter().map(each).sum()
    }
}
