//! The engine's picture of the account's rings: which positions are pinned, and what comes next.
//!
//! The frame scheduler puts a write at the next position that it does not hold, and then holds that position.
//! The engine either pins it, on disk, or releases it.

use std::{collections::BTreeMap, mem};

use pingpong_protocol::{Lane, Lanes};

use super::{FriendId, Placement, WAIT_FRAMES, is_pinnable};
use crate::RingStatus;

/// What a pin keeps.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pin {
    Data,
    /// The newest acknowledgement to this friend. It gives way to a text.
    Spare(FriendId),
}

pub(super) struct Rings {
    /// Those of the current or the latest session.
    lanes: Lanes,
    rings: [Ring; 2],
    released: Vec<(Lane, u32)>,
    evicted: Vec<FriendId>,
}

#[derive(Default)]
struct Ring {
    pins: BTreeMap<u32, Pin>,
    /// Where the next frame writes.
    next: u32,
    /// Writes that are handed to the frame scheduler, and in no frame yet.
    staged: usize,
    /// Writes that are handed to the frame scheduler, with no result yet.
    unsettled: usize,
    /// How many frames in a row have found a write staged.
    busy_frames: u32,
}

impl Rings {
    pub(super) fn new(lanes: Lanes) -> Self {
        Self {
            lanes,
            rings: Default::default(),
            released: Vec::new(),
            evicted: Vec::new(),
        }
    }

    pub(super) fn lanes(&self) -> Lanes {
        self.lanes
    }

    pub(super) fn set_lanes(&mut self, lanes: Lanes) {
        self.lanes = lanes;
    }

    pub(super) fn has_file_lane(&self) -> bool {
        self.lanes.files.is_some()
    }

    pub(super) fn cell_bytes(&self, lane: Lane) -> usize {
        self.lanes[lane].cell_bytes as usize
    }

    /// The pins that one friend may have in the text lane. It is fixed: a share that adapted would
    /// tell one friend when another comes online.
    pub(super) fn share(&self) -> usize {
        self.lanes.text.ring_cells as usize / 8
    }

    pub(super) fn pin_limit(&self, lane: Lane) -> usize {
        self.lanes[lane].ring_cells as usize / 4 * 3
    }

    /// Whether no more can be pinned, even at the cost of an acknowledgement.
    pub(super) fn is_full(&self, lane: Lane) -> bool {
        self.data_pins(lane) >= self.pin_limit(lane)
    }

    pub(super) fn status(&self, lane: Lane) -> RingStatus {
        RingStatus {
            cells: self.lanes[lane].ring_cells,
            cell_bytes: self.lanes[lane].cell_bytes,
            pinned: self.data_pins(lane) as u32,
            pin_limit: self.pin_limit(lane) as u32,
        }
    }

    /// Whether the frame scheduler has less than a frame's worth of writes.
    pub(super) fn wants_write(&self, lane: Lane) -> bool {
        self.ring(lane).staged < self.lanes[lane].writes as usize
    }

    pub(super) fn has_staged(&self, lane: Lane) -> bool {
        self.ring(lane).staged > 0
    }

    /// Whether writes are queueing, so that a position which is let pass delays all of them.
    pub(super) fn is_busy(&self, lane: Lane) -> bool {
        self.ring(lane).busy_frames > WAIT_FRAMES
    }

    /// Whether a write that is handed over now finds a free position within a few frames.
    pub(super) fn can_write_soon(&self, lane: Lane) -> bool {
        self.free_ahead(lane).count() > self.ring(lane).staged
    }

    /// The same, for a position that it can keep.
    pub(super) fn can_pin_soon(&self, lane: Lane) -> bool {
        let ring = self.ring(lane);
        let pinnable = self.free_ahead(lane).filter(|&at| is_pinnable(lane, at));
        pinnable.count() > ring.staged
            && (lane == Lane::Text || ring.pins.len() + ring.unsettled < self.pin_limit(lane))
    }

    /// As [`Self::can_pin_soon`] in the text lane, evicting an acknowledgement if that helps.
    pub(super) fn make_room(&mut self) -> bool {
        while !self.can_pin_soon(Lane::Text) {
            let pins = &self.ring(Lane::Text).pins;
            let spare = |position| match pins.get(&position) {
                Some(&Pin::Spare(friend)) => Some((position, friend)),
                _ => None,
            };
            let Some((position, friend)) = self.ahead(Lane::Text).find_map(spare) else {
                return false;
            };
            self.ring_mut(Lane::Text).pins.remove(&position);
            self.released.push((Lane::Text, position));
            self.evicted.push(friend);
        }
        true
    }

    /// The friends whose acknowledgement has lost its position.
    pub(super) fn take_evicted(&mut self) -> Vec<FriendId> {
        mem::take(&mut self.evicted)
    }

    pub(super) fn note_staged(&mut self, lane: Lane) {
        let ring = self.ring_mut(lane);
        ring.staged += 1;
        ring.unsettled += 1;
    }

    /// The frame scheduler has taken so many staged writes, and goes on at `next`.
    pub(super) fn advance(&mut self, lane: Lane, writes: usize, next: u32) {
        let ring = self.ring_mut(lane);
        ring.busy_frames = match ring.staged {
            0 => 0,
            _ => ring.busy_frames.saturating_add(1),
        };
        ring.staged -= writes;
        ring.next = next;
    }

    /// A write has had its result. If it was stored, the frame scheduler holds its position.
    pub(super) fn settle(&mut self, lane: Lane, placement: Option<Placement>, is_pinned: bool) {
        let ring = self.ring_mut(lane);
        ring.unsettled -= 1;
        match placement {
            Some(Placement { position, .. }) if is_pinned => {
                ring.pins.insert(position, Pin::Data);
            }
            Some(Placement { position, .. }) => self.released.push((lane, position)),
            None => {}
        }
    }

    pub(super) fn add_pins(&mut self, pins: impl Iterator<Item = (Lane, u32, Pin)>) {
        for (lane, position, pin) in pins {
            self.ring_mut(lane).pins.insert(position, pin);
        }
    }

    pub(super) fn pinned(&self) -> impl Iterator<Item = (Lane, u32)> {
        let of_lane = |lane| self.ring(lane).pins.keys().map(move |&at| (lane, at));
        [Lane::Text, Lane::Files].into_iter().flat_map(of_lane)
    }

    /// Takes every pin that the friends have now, and releases all others.
    pub(super) fn set_pins(&mut self, pins: impl Iterator<Item = (Lane, u32, Pin)>) {
        let before = (self.rings.each_mut()).map(|ring| mem::take(&mut ring.pins));
        self.add_pins(pins);
        for (lane, before) in [Lane::Text, Lane::Files].into_iter().zip(before) {
            let pins = &self.rings[lane as usize].pins;
            let gone = before.into_keys().filter(|at| !pins.contains_key(at));
            self.released.extend(gone.map(|position| (lane, position)));
        }
    }

    /// The positions that the frame scheduler holds and may let go.
    pub(super) fn take_released(&mut self) -> Vec<(Lane, u32)> {
        mem::take(&mut self.released)
    }

    fn data_pins(&self, lane: Lane) -> usize {
        let pins = self.ring(lane).pins.values();
        pins.filter(|&&pin| pin == Pin::Data).count()
    }

    fn ahead(&self, lane: Lane) -> impl Iterator<Item = u32> {
        let (sizes, next) = (self.lanes[lane], self.ring(lane).next);
        (0..(1 + WAIT_FRAMES) * sizes.writes).map(move |step| (next + step) % sizes.ring_cells)
    }

    fn free_ahead(&self, lane: Lane) -> impl Iterator<Item = u32> {
        let pins = &self.ring(lane).pins;
        self.ahead(lane).filter(|at| !pins.contains_key(at))
    }

    fn ring(&self, lane: Lane) -> &Ring {
        &self.rings[lane as usize]
    }

    fn ring_mut(&mut self, lane: Lane) -> &mut Ring {
        &mut self.rings[lane as usize]
    }
}
