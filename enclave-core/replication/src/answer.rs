//! What a backend answers to an entry's batch.

use pingpong_oblivious::Word;
use pingpong_protocol::{LaneSizes, Lanes, Malformed, PerLane, Reader};

use crate::{
    ReplicaStatus,
    wire::{ReaderExt, put_list, put_records, put_secret, put_u32, put_u64},
};

const STORE: u8 = 1;
const WATCH: u8 = 2;
const OUTDATED: u8 = 3;

const ABSENT: u8 = 0;
const WHOLE: u8 = 1;
const CHANGE: u8 = 2;

/// From a backend to an entry.
pub struct Answer {
    /// Whether the backend is up to date, and so whether its answer can be relied on.
    pub replica: ReplicaStatus,
    /// The result of the batch.
    pub outcome: Outcome,
}

/// The result of a batch, in every lane that the cluster has.
pub enum Outcome {
    /// Of a [`crate::StoreBatch`].
    Store(PerLane<StoreAnswer>),
    /// Of a [`crate::NotifyBatch`].
    Watch(PerLane<WatchAnswer>),
    /// Nothing was done, because the batch follows an older layout than the backend does.
    Outdated,
}

/// What was stored, and what was found.
pub struct StoreAnswer {
    /// Per writer, a bit for each of its writes: set unless a real cell was turned away. And
    /// [`pingpong_protocol::OWNER_BIT`].
    pub stored: Vec<Word>,
    /// A cell per read; zeros for a miss. None at all from a copy that is not current.
    pub cells: Vec<Word>,
}

/// What became of the notifications, and the watched mailboxes.
pub struct WatchAnswer {
    /// A bit per notification, 64 to a word: it reached a mailbox here that will last the retention.
    pub announced: Vec<Word>,
    /// One per watcher.
    pub forms: Vec<Form>,
    /// [`Form::words`] for each.
    pub words: Vec<Word>,
}

/// How a mailbox is shown. That follows from connections, transfers and the round alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// This backend does not have it.
    Absent,
    /// A view, which starts the session's mirror of this copy afresh.
    Whole(Cursor),
    /// A digest, which moves that mirror.
    Change,
}

/// Where an account's next session starts in one lane. It follows from when the account was connected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    /// The next position of the ring. It counts on from lap to lap.
    pub position: u64,
    /// The catch-up reads that have been earned and not spent.
    pub catch_up_reads: u32,
}

impl Cursor {
    /// What two copies know together.
    pub fn join(self, other: Self) -> Self {
        Self {
            position: self.position.max(other.position),
            catch_up_reads: self.catch_up_reads.max(other.catch_up_reads),
        }
    }

    pub(crate) fn put(&self, out: &mut Vec<u8>) {
        put_u64(&self.position, out);
        put_u32(&self.catch_up_reads, out);
    }

    pub(crate) fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self {
            position: reader.u64()?,
            catch_up_reads: reader.u32()?,
        })
    }
}

impl Form {
    /// The words that it takes.
    pub fn words(self, sizes: &LaneSizes) -> usize {
        match self {
            Self::Absent => 0,
            Self::Whole(_) => sizes.view_words(),
            Self::Change => sizes.digest_words(),
        }
    }

    fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::Absent => out.push(ABSENT),
            Self::Whole(cursor) => {
                out.push(WHOLE);
                cursor.put(out);
            }
            Self::Change => out.push(CHANGE),
        }
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        match reader.u8()? {
            ABSENT => Ok(Self::Absent),
            WHOLE => Cursor::read(reader).map(Self::Whole),
            CHANGE => Ok(Self::Change),
            _ => Err(Malformed::UNKNOWN_KIND),
        }
    }
}

impl WatchAnswer {
    /// Each watcher's form, with its words.
    pub fn iter(&self, sizes: &LaneSizes) -> impl Iterator<Item = (Form, &[Word])> {
        let mut rest = self.words.as_slice();
        let shown = move |&form: &Form| Some((form, rest.split_off(..form.words(sizes))?));
        self.forms.iter().map_while(shown)
    }
}

impl Answer {
    /// The message's plaintext, in a cluster with these lanes.
    pub fn encode(&self, lanes: &Lanes) -> Vec<u8> {
        let mut out = Vec::new();
        self.replica.put(&mut out);
        match &self.outcome {
            Outcome::Store(answers) => {
                out.push(STORE);
                for (lane, answer) in answers.iter() {
                    put_records(&answer.stored, 1, &mut out);
                    put_records(&answer.cells, lanes[lane].cell_words(), &mut out);
                }
            }
            Outcome::Watch(answers) => {
                out.push(WATCH);
                for (_, answer) in answers.iter() {
                    put_records(&answer.announced, 1, &mut out);
                    put_list(&answer.forms, Form::put, &mut out);
                    put_secret(&answer.words, &mut out);
                }
            }
            Outcome::Outdated => out.push(OUTDATED),
        }
        out
    }

    /// Reads what [`Self::encode`] wrote.
    pub fn decode(lanes: &Lanes, bytes: &[u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(bytes);
        let replica = ReplicaStatus::read(&mut reader)?;
        let outcome = match reader.u8()? {
            STORE => Outcome::Store(lanes.try_map(|_, sizes| {
                Ok(StoreAnswer {
                    stored: reader.records(1)?,
                    cells: reader.records(sizes.cell_words())?,
                })
            })?),
            WATCH => Outcome::Watch(lanes.try_map(|_, sizes| {
                let announced = reader.records(1)?;
                let forms = reader.list(Form::read)?;
                let length = forms.iter().map(|form| form.words(sizes)).sum();
                let words = reader.secret(length, 1)?;
                Ok(WatchAnswer {
                    announced,
                    forms,
                    words,
                })
            })?),
            OUTDATED => Outcome::Outdated,
            _ => return Err(Malformed::UNKNOWN_KIND),
        };
        reader.finish().map(|()| Self { replica, outcome })
    }
}
