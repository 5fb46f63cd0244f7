//! Puts a friend's fragments back together, in order and once each.

use std::collections::BTreeMap;

use pingpong_protocol::Lane;
use serde::{Deserialize, Serialize};

use super::{
    Change, Context,
    cell::{Fragment, fragment_bytes},
};

/// How far past the oldest unacknowledged fragment a sender may go.
pub(super) const WINDOW: u32 = 16_384;

/// The most fragments in a message. With the window, this bounds what a friend can make us hold.
const MAX_FRAGMENTS: u32 = 2048;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Reassembly {
    /// The first fragment of the next message.
    start: u32,
    /// The first fragment that is missing.
    wanted: u32,
    /// Of the fragments below it. In a record of schema 1 it counts from the migration.
    #[serde(default)]
    checksum: u32,
    /// Each is a row of its own on disk.
    #[serde(skip)]
    held: BTreeMap<u32, Fragment>,
}

impl Reassembly {
    pub(super) fn restore(&mut self, held: BTreeMap<u32, Fragment>) {
        self.held = held;
    }

    pub(super) fn wanted(&self) -> u32 {
        self.wanted
    }

    pub(super) fn checksum(&self) -> u32 {
        self.checksum
    }

    /// How many fragments are missing before the next one held.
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

    /// Takes a fragment, and returns the messages that it completes.
    pub(super) fn insert(
        &mut self,
        sequence: u32,
        fragment: Fragment,
        context: &mut Context<'_>,
    ) -> Vec<Vec<u8>> {
        let expected = self.wanted..self.wanted.saturating_add(WINDOW);
        let fits = fragment.bytes.len() <= fragment_bytes(context.rings.cell_bytes(Lane::Text));
        if !fits || !expected.contains(&sequence) || self.held.contains_key(&sequence) {
            return Vec::new();
        }
        context.record(Change::Incoming(sequence, fragment.clone()));
        self.held.insert(sequence, fragment);

        let mut messages = Vec::new();
        while let Some(fragment) = self.held.get(&self.wanted) {
            self.checksum = self.checksum.wrapping_add(fragment.checksum(self.wanted));
            self.wanted += 1;
            // An endless message is cut off here, and the ratchet then refuses its parts.
            if fragment.last || self.wanted - self.start == MAX_FRAGMENTS {
                let later = self.held.split_off(&self.wanted);
                let fragments = std::mem::replace(&mut self.held, later);
                messages.push(
                    fragments
                        .into_values()
                        .flat_map(|fragment| fragment.bytes)
                        .collect(),
                );
                self.start = self.wanted;
                context.record(Change::Assembled(self.start));
            }
        }
        messages
    }
}
