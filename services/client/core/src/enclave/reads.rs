//! One lane's reads. Each has a number, and is either what the engine has saved under that number or
//! a dummy that follows from the run's seed. So any stretch of them can be made again.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use pingpong_protocol::{Lane, MailboxId, Read};

use crate::{
    frames::{Bookmark, FrameEvent, PastReads, ReadProgress, Resumed, StagedRead},
    keys::ReadSeed,
};

/// After a crash, the reads of so many frames before the mailbox's last are repeated, since their
/// results may not be on disk. So are those of as many after it, which may have left or been planned.
const CRASH_FRAMES: usize = 8;

pub(super) struct Reads {
    lane: Lane,
    seed: ReadSeed,
    /// Until the first welcome that has this lane.
    past: Option<PastReads>,
    bookmark: Bookmark,
    staged: VecDeque<StagedRead>,
    /// One above the newest real read that has been accepted.
    staged_below: u64,
    /// To read again, dummies too: the host must not learn which ones we cared about.
    repeats: VecDeque<SentRead>,
    /// In a frame, or among the repeats.
    unanswered: BTreeSet<u64>,
    /// The oldest of those before each of the last frames.
    oldest: VecDeque<u64>,
}

pub(super) struct SentRead {
    number: u64,
    is_real: bool,
    pub(super) read: Read,
}

impl Reads {
    pub(super) fn new(lane: Lane, seed: ReadSeed, past: PastReads) -> Self {
        Self {
            lane,
            seed,
            past: Some(past),
            bookmark: Bookmark::default(),
            staged: VecDeque::new(),
            staged_below: 0,
            repeats: VecDeque::new(),
            unanswered: BTreeSet::new(),
            oldest: VecDeque::new(),
        }
    }

    /// Takes the mailbox's bookmark. The first time, queues what the last run may have lost.
    pub(super) fn welcome(&mut self, packed: u64) -> Option<FrameEvent> {
        let PastReads {
            seed,
            bookmark: saved,
            mut reads,
        } = self.past.take()?;
        let bookmark = Bookmark::unpack(packed.max(saved));
        let missed = bookmark.real_below..bookmark.next;
        if reads.range(missed).any(|(_, (_, is_pending))| *is_pending) {
            reads.split_off(&bookmark.real_below);
        }
        let mut repeats = BTreeMap::new();
        for number in bookmark.start..bookmark.end {
            let (read, is_real) = (reads.remove(&number)).unwrap_or((dummy(&seed, number), false));
            repeats.insert(number, read);
            self.unanswered.insert(number);
            self.repeats.push_back(SentRead {
                number,
                is_real,
                read,
            });
        }
        self.staged_below = bookmark.end;
        self.bookmark = Bookmark {
            next: bookmark.end,
            real_below: bookmark.end,
            ..bookmark
        };
        let resumed = Resumed {
            seed: self.seed.clone(),
            bookmark,
            repeats,
        };
        Some(FrameEvent::Resumed(self.lane, resumed))
    }

    /// Drops a read whose frame has left, and those that were planned on top of it. The engine sees
    /// that in the bookmark, and plans them again.
    pub(super) fn stage(&mut self, read: StagedRead) {
        if read.number >= self.bookmark.next && read.follows == self.staged_below {
            self.staged_below = read.number + 1;
            self.staged.push_back(read);
        }
    }

    /// The reads of one frame.
    pub(super) fn take(&mut self, count: usize) -> Vec<SentRead> {
        if self.oldest.len() == CRASH_FRAMES {
            self.oldest.pop_front();
        }
        self.oldest.push_back(self.oldest_unanswered());
        self.bookmark.start = self.oldest[0];
        let next = |_| self.repeats.pop_front().unwrap_or_else(|| self.fresh());
        (0..count).map(next).collect()
    }

    /// How things stand, if frames have `reads` each and so many catch-up reads are left.
    pub(super) fn progress(&mut self, reads: u32, catch_up: u32) -> ReadProgress {
        let mut progress = ReadProgress {
            bookmark: self.bookmark,
            repeats: self.repeats.len() as u64,
            per_frame: reads,
            catch_up,
        };
        self.bookmark.end = self.bookmark.end.max(progress.after(CRASH_FRAMES as u32));
        progress.bookmark = self.bookmark;
        progress
    }

    pub(super) fn answered(
        &mut self,
        sent: Vec<SentRead>,
        cells: &[u8],
        out: &mut Vec<FrameEvent>,
    ) {
        let cells = cells.chunks_exact(cells.len() / sent.len());
        for (read, cell) in sent.into_iter().zip(cells) {
            self.unanswered.remove(&read.number);
            if read.is_real {
                out.push(FrameEvent::Read(self.lane, read.number, cell.to_vec()));
            }
        }
    }

    /// No reply will come.
    pub(super) fn give_up_on(&mut self, sent: Vec<SentRead>) {
        self.repeats.extend(sent);
    }

    /// After a stop in good order, only what had no reply is repeated.
    pub(super) fn finish(self) -> Option<FrameEvent> {
        let bookmark = Bookmark {
            start: self.oldest_unanswered(),
            end: self.bookmark.next,
            ..self.bookmark
        };
        (self.past.is_none()).then_some(FrameEvent::Stopped(self.lane, bookmark))
    }

    fn oldest_unanswered(&self) -> u64 {
        *self.unanswered.first().unwrap_or(&self.bookmark.next)
    }

    fn fresh(&mut self) -> SentRead {
        let number = self.bookmark.next;
        self.bookmark.next += 1;
        self.unanswered.insert(number);
        let dummy = dummy(&self.seed, number);
        let is_due = self.staged.front().is_some_and(|it| it.number == number);
        let real = is_due.then(|| self.staged.pop_front()).flatten();
        if is_due {
            self.bookmark.real_below = number + 1;
        }
        SentRead {
            number,
            is_real: is_due,
            read: real.map_or(dummy, |it| it.read),
        }
    }
}

fn dummy(seed: &ReadSeed, number: u64) -> Read {
    let hash = blake3::keyed_hash(seed.expose(), &number.to_le_bytes());
    let (halves, _) = hash.as_bytes().as_chunks();
    Read {
        key: halves[0],
        owner: Some(MailboxId::from_bytes(halves[1])),
    }
}
