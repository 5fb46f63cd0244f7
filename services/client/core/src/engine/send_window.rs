//! The fragments that a friend has not acknowledged yet, and which messages that leaves `sent`.

use std::{collections::BTreeMap, ops::Range};

use pingpong_protocol::Lane;
use serde::{Deserialize, Serialize};

use super::{
    Change, Context, OutboxId,
    cell::{Ack, Fragment, fragment_bytes},
    reassembly::WINDOW,
    transmissions::Transmissions,
};
use crate::MessageState;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct SendWindow {
    next_sequence: u32,
    /// The messages that end below this fragment are `sent` on disk, or delivered.
    #[serde(default)]
    sent_below: u32,
    /// Of the fragments that the friend has acknowledged. Unknown until their first acknowledgement,
    /// since one of schema 1 starts counting in mid-conversation.
    #[serde(default)]
    checksum: Option<u32>,
    /// The friend's last acknowledgement was of other fragments than ours.
    #[serde(default)]
    pub(super) is_out_of_step: bool,
    #[serde(default)]
    pub(super) cells: Transmissions,
    /// Each is a row of its own on disk.
    #[serde(skip)]
    fragments: BTreeMap<u32, Outgoing>,
}

#[derive(Clone, Debug)]
pub(crate) struct Outgoing {
    /// `None` for the answer to a hello, which has no row on disk.
    pub(crate) outbox_id: Option<OutboxId>,
    pub(crate) fragment: Fragment,
}

impl SendWindow {
    pub(super) fn restore(&mut self, fragments: BTreeMap<u32, Outgoing>) {
        self.fragments = fragments;
    }

    pub(super) fn is_empty(&self) -> bool {
        self.fragments.is_empty()
    }

    pub(super) fn len(&self) -> usize {
        self.fragments.len()
    }

    /// The friend has acknowledged everything below this.
    pub(super) fn oldest(&self) -> u32 {
        let oldest = self.fragments.keys().next();
        oldest.copied().unwrap_or(self.next_sequence)
    }

    pub(super) fn next_sequence(&self) -> u32 {
        self.next_sequence
    }

    /// Cuts a ratchet message into fragments.
    pub(super) fn push(
        &mut self,
        outbox_id: Option<OutboxId>,
        ciphertext: &[u8],
        context: &mut Context<'_>,
    ) {
        let size = fragment_bytes(context.rings.cell_bytes(Lane::Text));
        let mut chunks = ciphertext.chunks(size).peekable();
        while let Some(chunk) = chunks.next() {
            let fragment = Fragment {
                bytes: chunk.to_vec(),
                last: chunks.peek().is_none(),
            };
            let outgoing = Outgoing {
                outbox_id,
                fragment,
            };
            context.record(Change::Outgoing(self.next_sequence, outgoing.clone()));
            self.fragments.insert(self.next_sequence, outgoing);
            self.next_sequence += 1;
        }
    }

    /// The oldest consecutive fragments that no cell carries.
    pub(super) fn due(&self) -> Option<Range<u32>> {
        let oldest = self.oldest();
        let due = self.cells.first_due(oldest.into());
        let end = self.next_sequence.min(oldest.saturating_add(WINDOW));
        let end = due.end.min(end.into());
        (due.start < end).then_some(due.start as u32..end as u32)
    }

    /// The fragments in `range`, as far as they belong to one message.
    pub(super) fn of_one_message(&self, range: Range<u32>) -> impl Iterator<Item = &Fragment> {
        let fragments = self.fragments.range(range).map(|(_, it)| &it.fragment);
        fragments.scan(false, |has_ended, fragment| {
            (!std::mem::replace(has_ended, fragment.last)).then_some(fragment)
        })
    }

    /// How many unacknowledged fragments before `sequence` have no pin.
    pub(super) fn unpinned_before(&self, sequence: u32) -> usize {
        let range = u64::from(self.oldest().min(sequence))..sequence.into();
        (range.end - range.start - self.cells.pinned_within(range)) as usize
    }

    /// Drops what has arrived, and makes due what the friend looked for and did not find.
    pub(super) fn acknowledge(
        &mut self,
        ack: Ack,
        file_slots_read: u32,
        context: &mut Context<'_>,
    ) {
        let ahead = ack.wanted.wrapping_sub(self.oldest() as u16).cast_signed();
        // An old one says nothing that a later one has not.
        let Ok(ahead) = u32::try_from(ahead) else {
            return;
        };
        let wanted = self.oldest().saturating_add(ahead);
        self.is_out_of_step = wanted > self.next_sequence || !self.adds_up(wanted, ack.checksum);
        if self.is_out_of_step {
            return;
        }
        self.checksum = Some(ack.checksum);

        let kept = self.fragments.split_off(&wanted);
        let arrived = std::mem::replace(&mut self.fragments, kept);
        if !arrived.is_empty() {
            context.record(Change::Acknowledged(wanted));
            self.cells.progressed(context.clock);
        }
        record_state(arrived.values(), MessageState::Delivered, context);

        let wanted = u64::from(wanted);
        let (missing, read) = (
            wanted..wanted + u64::from(ack.gap),
            [ack.read, file_slots_read],
        );
        self.cells.acknowledge(missing, read, context.clock);
    }

    /// Delivery is in order, so a message is `sent` only while its fragments and all earlier ones are
    /// acknowledged, or pinned and announced.
    pub(super) fn update_states(&mut self, announced: [u32; 2], context: &mut Context<'_>) {
        let now = self.cells.first_unsent(self.oldest().into(), announced) as u32;
        let before = std::mem::replace(&mut self.sent_below, now);
        if now == before {
            return;
        }
        context.touch();
        let (changed, state) = match now > before {
            true => (before..now, MessageState::Sent),
            false => (now..before, MessageState::Queued),
        };
        record_state(
            self.fragments.range(changed).map(|(_, it)| it),
            state,
            context,
        );
    }

    /// Whether a friend who has our very fragments below `wanted` would have this checksum.
    fn adds_up(&self, wanted: u32, checksum: u32) -> bool {
        let fragments = self.fragments.range(..wanted).rev();
        let mut sums = fragments.scan(0_u32, |sum, (&sequence, it)| {
            *sum = sum.wrapping_add(it.fragment.checksum(sequence));
            Some(*sum)
        });
        match self.checksum {
            Some(known) => known.wrapping_add(sums.last().unwrap_or(0)) == checksum,
            None => checksum == 0 || sums.any(|sum| sum == checksum),
        }
    }
}

/// Gives `state` to every message that ends among `fragments`.
fn record_state<'a>(
    fragments: impl Iterator<Item = &'a Outgoing>,
    state: MessageState,
    context: &mut Context<'_>,
) {
    let ends = fragments.filter(|outgoing| outgoing.fragment.last);
    for outbox_id in ends.filter_map(|outgoing| outgoing.outbox_id) {
        context.record(Change::State(outbox_id, state));
    }
}
