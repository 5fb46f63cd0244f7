//! The cells that carry the unacknowledged part of one stream: a friend's fragments, or their files.
//!
//! A stream is numbered, by sequence number or by file position, and each cell carries a range of
//! it. Whatever no cell here carries is due. Only pinned cells are kept on disk, so after a restart
//! the rest is due again.

use std::{collections::BTreeMap, ops::Range};

use pingpong_protocol::Lane;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Clock, Placement, backoff::Backoff};

/// Long enough for a busy friend to get round to us, since a needless ping makes them busier.
const FIRST_PING_ROUNDS: u64 = 64;
/// How long a cell with no pin is given, before a friend who is not answering counts as away.
const UNPINNED_ROUNDS: u64 = 16;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Transmissions {
    /// By the start of their range. No two overlap.
    #[serde(
        rename = "pins",
        serialize_with = "save_pins",
        deserialize_with = "load_pins"
    )]
    cells: BTreeMap<u64, Transmission>,
    /// When to ask for an acknowledgement that has not come.
    backoff: Backoff,
    /// A cell has gone with no pin to a friend who was not answering, and they have said nothing since.
    #[serde(skip)]
    has_probed: bool,
}

struct Transmission {
    end: u64,
    lane: Lane,
    slot: u32,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    InFlight,
    /// It stays for a lap of the ring at most.
    Unpinned {
        placement: Placement,
        at_ms: u64,
    },
    Pinned(Placement),
}

impl Transmission {
    /// Whether its slot is at most the one given for its lane.
    fn is_among(&self, slots: [u32; 2]) -> bool {
        self.slot <= slots[self.lane as usize]
    }

    fn pin(&self) -> Option<Placement> {
        match self.state {
            State::Pinned(placement) => Some(placement),
            _ => None,
        }
    }
}

impl Transmissions {
    pub(super) fn len(&self) -> usize {
        self.cells.len()
    }

    pub(super) fn count_in(&self, lane: Lane) -> usize {
        self.cells.values().filter(|cell| cell.lane == lane).count()
    }

    pub(super) fn pins(&self) -> impl Iterator<Item = (Lane, u32)> {
        let cells = self.cells.values();
        cells.filter_map(|cell| Some((cell.lane, cell.pin()?.position)))
    }

    /// The position and the slot of each pin in the text lane.
    pub(super) fn pinned_slots(&self) -> impl Iterator<Item = (u32, u32)> {
        let cells = self.cells.values().filter(|cell| cell.lane == Lane::Text);
        cells.filter_map(|cell| Some((cell.pin()?.position, cell.slot)))
    }

    /// How much of the stream between these two numbers is pinned.
    pub(super) fn pinned_within(&self, range: Range<u64>) -> u64 {
        let before = self.cells.range(..range.end);
        let pinned = before.filter(|(_, cell)| cell.pin().is_some());
        let length = |(&start, cell): (&u64, &Transmission)| {
            (cell.end.min(range.end)).saturating_sub(start.max(range.start))
        };
        pinned.map(length).sum()
    }

    /// The first range from `from` on that no cell carries.
    pub(super) fn first_due(&self, from: u64) -> Range<u64> {
        let start = self.skip(from, |_| true);
        let next = self.cells.range(start..).next();
        start..next.map_or(u64::MAX, |(&next, _)| next)
    }

    /// The first number from `from` on that would not arrive with us gone: no cell carries it that
    /// is both pinned and `announced` in its lane.
    pub(super) fn first_unsent(&self, from: u64, announced: [u32; 2]) -> u64 {
        self.skip(from, |cell| {
            cell.pin().is_some() && cell.is_among(announced)
        })
    }

    pub(super) fn has_unannounced_pin(&self, announced: [u32; 2]) -> bool {
        (self.cells.values()).any(|cell| cell.pin().is_some() && !cell.is_among(announced))
    }

    /// Whether one cell may go with no pin, to learn whether the friend is there. Their mailbox
    /// keeps its mark, so even if they are not, they answer when they return.
    pub(super) fn take_probe(&mut self) -> bool {
        self.cells.is_empty() && !std::mem::replace(&mut self.has_probed, true)
    }

    pub(super) fn allow_probe(&mut self) {
        self.has_probed = false;
    }

    pub(super) fn insert(&mut self, range: Range<u64>, lane: Lane, slot: u32, clock: Clock) {
        if self.cells.is_empty() {
            self.backoff = Backoff::starting(clock);
        }
        let cell = Transmission {
            end: range.end,
            lane,
            slot,
            state: State::InFlight,
        };
        self.cells.insert(range.start, cell);
    }

    /// Takes the result of a write. Returns whether it is now pinned.
    pub(super) fn written(
        &mut self,
        start: u64,
        (lane, slot): (Lane, u32),
        placement: Option<Placement>,
        may_pin: bool,
        clock: Clock,
    ) -> bool {
        let is_that_write = |cell: &&mut Transmission| (cell.lane, cell.slot) == (lane, slot);
        let Some(cell) = self.cells.get_mut(&start).filter(is_that_write) else {
            return false;
        };
        let Some(placement) = placement else {
            self.cells.remove(&start);
            self.allow_probe();
            return false;
        };
        cell.state = match may_pin && placement.is_pinnable(lane) {
            true => State::Pinned(placement),
            false => State::Unpinned {
                placement,
                at_ms: clock.now_ms,
            },
        };
        cell.pin().is_some()
    }

    /// The friend has everything below `missing`, lacks all of `missing`, and has read so far in
    /// each lane. A cell that has been read needs no pin: it has arrived, or else it never will.
    pub(super) fn acknowledge(&mut self, missing: Range<u64>, read: [u32; 2], clock: Clock) {
        self.cells.retain(|&start, cell| {
            let was_read = cell.is_among(read);
            if let Some(placement) = cell.pin().filter(|_| was_read) {
                let at_ms = clock.now_ms;
                cell.state = State::Unpinned { placement, at_ms };
            }
            cell.end > missing.start && !(was_read && start < missing.end)
        });
    }

    /// The friend has acknowledged more, so the wait starts over.
    pub(super) fn progressed(&mut self, clock: Clock) {
        self.backoff = Backoff::starting(clock);
    }

    pub(super) fn fast_retransmit(&mut self, clock: Clock) {
        self.backoff.fast_retransmit(clock);
    }

    pub(super) fn is_time_to_ping(&mut self, clock: Clock) -> bool {
        (self.has_probed || !self.cells.is_empty()) && self.backoff.fire(clock, FIRST_PING_ROUNDS)
    }

    /// The friend is not answering, so what went with no pin is due again.
    pub(super) fn expire_unpinned(&mut self, clock: Clock) {
        self.cells.retain(|_, cell| match cell.state {
            State::Unpinned { at_ms, .. } => !clock.rounds_have_passed(at_ms, UNPINNED_ROUNDS),
            _ => true,
        });
    }

    /// Forgets the cells that `is_void` picks, by their start, their lane, and their placement if
    /// they are stored.
    pub(super) fn void(&mut self, is_void: impl Fn(u64, Lane, Option<Placement>) -> bool) {
        self.cells.retain(|&start, cell| {
            let placement = match cell.state {
                State::InFlight => None,
                State::Unpinned { placement, .. } | State::Pinned(placement) => Some(placement),
            };
            !is_void(start, cell.lane, placement)
        });
    }

    fn skip(&self, from: u64, counts: impl Fn(&Transmission) -> bool) -> u64 {
        let first = self.cells.range(..=from).next_back();
        let mut reached = from;
        for (&start, cell) in self.cells.range(first.map_or(from, |(&start, _)| start)..) {
            if start > reached {
                break;
            }
            if counts(cell) {
                reached = reached.max(cell.end);
            }
        }
        reached
    }
}

/// Start, end, whether it is in the file lane, slot, position and counter.
type SavedPin = (u64, u64, bool, u32, u32, u32);

fn save_pins<S: Serializer>(
    cells: &BTreeMap<u64, Transmission>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(cells.iter().filter_map(|(&start, cell)| {
        let (Placement { position, counter }, is_file) = (cell.pin()?, cell.lane == Lane::Files);
        Some::<SavedPin>((start, cell.end, is_file, cell.slot, position, counter))
    }))
}

fn load_pins<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<BTreeMap<u64, Transmission>, D::Error> {
    let load = |(start, end, is_file, slot, position, counter): SavedPin| {
        let cell = Transmission {
            end,
            lane: if is_file { Lane::Files } else { Lane::Text },
            slot,
            state: State::Pinned(Placement { position, counter }),
        };
        (start, cell)
    };
    Ok(Vec::deserialize(deserializer)?
        .into_iter()
        .map(load)
        .collect())
}
