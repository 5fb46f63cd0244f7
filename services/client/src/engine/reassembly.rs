//! Puts a friend's pieces back together, in order and once each.

use std::collections::BTreeMap;

use pingpong_protocol::Lane;
use serde::{Deserialize, Serialize};

use super::{
    Change, Turn,
    cell::{Piece, piece_bytes},
};

/// How far past the oldest unacknowledged piece a sender may go.
pub(super) const WINDOW: u32 = 16_384;

/// The most pieces in a message. With the window, this bounds what a friend can make us hold.
const MAX_PIECES: u32 = 2048;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Reassembly {
    /// The first piece of the next message.
    start: u32,
    /// The first piece that is missing.
    wanted: u32,
    /// Of the pieces below it. In a record of schema 1 it counts from the migration.
    #[serde(default)]
    checksum: u32,
    /// Each is a row of its own on disk.
    #[serde(skip)]
    held: BTreeMap<u32, Piece>,
}

impl Reassembly {
    pub(super) fn restore(&mut self, held: BTreeMap<u32, Piece>) {
        self.held = held;
    }

    pub(super) fn wanted(&self) -> u32 {
        self.wanted
    }

    pub(super) fn checksum(&self) -> u32 {
        self.checksum
    }

    /// How many pieces are missing before the next one held.
    pub(super) fn gap(&self) -> u16 {
        let next_held = self.held.range(self.wanted..).next();
        next_held
            .and_then(|(next, _)| u16::try_from(next - self.wanted).ok())
            .unwrap_or(u16::MAX)
    }

    pub(super) fn has_gap(&self) -> bool {
        self.gap() != u16::MAX
    }

    /// Whether a message is arriving in good order, with more to come.
    pub(super) fn is_mid_message(&self) -> bool {
        self.start < self.wanted && !self.has_gap()
    }

    /// Takes a piece, and returns the messages that it completes.
    pub(super) fn insert(
        &mut self,
        sequence: u32,
        piece: Piece,
        turn: &mut Turn<'_>,
    ) -> Vec<Vec<u8>> {
        let expected = self.wanted..self.wanted.saturating_add(WINDOW);
        let fits = piece.bytes.len() <= piece_bytes(turn.rings.cell_bytes(Lane::Text));
        if !fits || !expected.contains(&sequence) || self.held.contains_key(&sequence) {
            return Vec::new();
        }
        turn.record(Change::Incoming(sequence, piece.clone()));
        self.held.insert(sequence, piece);

        let mut messages = Vec::new();
        while let Some(piece) = self.held.get(&self.wanted) {
            self.checksum = self.checksum.wrapping_add(piece.checksum(self.wanted));
            self.wanted += 1;
            // An endless message is cut off here, and the ratchet then refuses its parts.
            if piece.last || self.wanted - self.start == MAX_PIECES {
                let later = self.held.split_off(&self.wanted);
                let pieces = std::mem::replace(&mut self.held, later);
                messages.push(pieces.into_values().flat_map(|piece| piece.bytes).collect());
                self.start = self.wanted;
                turn.record(Change::Assembled(self.start));
            }
        }
        messages
    }
}
