//! Follows every key that is read. A host sees a repeated key as a repeated probe.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use pingpong_protocol::{CellKey, READ_WORDS, WINDOW};

/// A key, and then its owner. A retry repeats both, or padded routing would send it elsewhere.
pub(super) type Read = [u8; 8 * READ_WORDS];

/// The client's own eight frames, and those that were in flight beside the first of them.
const REPEATED_AFTER_A_CRASH: usize = 8 + WINDOW;

#[derive(Default)]
pub(super) struct ReadKeys {
    /// Each with its position among all first reads.
    seen: HashMap<CellKey, usize>,
    clients: BTreeMap<usize, Reader>,
    /// Reads of an old key that were no permitted retry.
    pub(super) reused: usize,
}

#[derive(Default)]
struct Reader {
    unanswered: VecDeque<Vec<Read>>,
    may_repeat: HashSet<Read>,
    /// The last frames that were served.
    recent: VecDeque<Vec<Read>>,
}

impl ReadKeys {
    /// Notes one frame's keys, and returns for each that is not new which read it repeats.
    pub(super) fn sent(&mut self, client: usize, keys: Vec<Read>) -> Vec<usize> {
        let reader = self.clients.entry(client).or_default();
        let mut repeated = Vec::new();
        for read in &keys {
            let key: &CellKey = read.first_chunk().unwrap();
            if let Some(&first) = self.seen.get(key) {
                repeated.push(first);
                self.reused += usize::from(!reader.may_repeat.remove(read));
            } else {
                self.seen.insert(*key, self.seen.len());
            }
        }
        reader.unanswered.push_back(keys);
        repeated
    }

    /// The client has heard what came of its oldest frame.
    pub(super) fn answered(&mut self, client: usize, was_served: bool) {
        let reader = self.clients.entry(client).or_default();
        let keys = reader.unanswered.pop_front().unwrap();
        if !was_served {
            return reader.may_repeat.extend(keys);
        }
        reader.recent.push_back(keys);
        if reader.recent.len() > REPEATED_AFTER_A_CRASH {
            reader.recent.pop_front();
        }
    }

    pub(super) fn disconnected(&mut self, client: usize) {
        let reader = self.clients.entry(client).or_default();
        (reader.may_repeat).extend(reader.unanswered.drain(..).flatten());
    }

    /// The last frames may go again, answered or not.
    pub(super) fn restarted(&mut self, client: usize) {
        self.disconnected(client);
        let reader = self.clients.entry(client).or_default();
        (reader.may_repeat).extend(reader.recent.iter().flatten());
    }
}
