//! Keeps a conversation's pins, and with them its messages' states, true.

use pingpong_protocol::Lane;
use serde::{Deserialize, Serialize};

use super::{Conversation, sending::file_window};
use crate::{
    QueueReason,
    engine::{
        Clock, Context, Pin, PinnedCell, Placement, RingState, Rings, slots::WriteSlots,
        transmissions::Transmissions,
    },
};

/// What keeps a friend's messages from becoming `sent`, apart from their turn.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Obstacles {
    pub(crate) texts: Option<QueueReason>,
    pub(crate) files: Option<QueueReason>,
}

impl Conversation {
    pub(in crate::engine) fn obstacles(&self) -> Obstacles {
        self.obstacles
    }

    pub(in crate::engine) fn pins(&self, spare: Pin) -> impl Iterator<Item = (Lane, u32, Pin)> {
        let data = self.data_pins().map(|(lane, at)| (lane, at, Pin::Data));
        data.chain((self.acks.spare()).map(|it| (Lane::Text, it.position, spare)))
    }

    pub(in crate::engine) fn pinned_cells(&self) -> impl Iterator<Item = PinnedCell> {
        let data =
            (self.window.cells.pinned_slots()).chain(self.outgoing_files.cells.pinned_slots());
        data.chain(self.acks.spare_slot())
            .filter_map(|(position, slot)| {
                Some(PinnedCell {
                    position,
                    token: self.slots()?.token(),
                    slot: Some(slot),
                    hello_secret: None,
                })
            })
    }

    pub(super) fn data_pins(&self) -> impl Iterator<Item = (Lane, u32)> {
        (self.window.cells.pins()).chain(self.outgoing_files.cells.pins())
    }

    pub(in crate::engine) fn lose_spare(&mut self) {
        self.acks.lose_spare();
    }

    /// Something was lost, so an acknowledgement may never come.
    pub(in crate::engine) fn fast_retransmit(&mut self, context: &mut Context<'_>) {
        if self.has_unacknowledged() {
            self.window.cells.fast_retransmit(context.clock);
            self.outgoing_files.cells.fast_retransmit(context.clock);
            context.touch();
        }
    }

    /// The hello has come again. An invitee who has missed the answer has no token to say so with,
    /// so this is the only sign of it.
    pub(in crate::engine) fn answer_again(&mut self, clock: Clock) {
        if !self.is_confirmed() {
            (self.window.cells).void(|start, _, placement| start == 0 && placement.is_some());
            // So that it goes even if nothing can be pinned.
            self.peer.seen_ms = Some(clock.now_ms);
            self.peer.is_resting = false;
        }
    }

    /// A session has begun: what the rings no longer have is due again.
    pub(in crate::engine) fn check_rings(&mut self, rings: &RingState, context: &mut Context<'_>) {
        let mut has_changed = self.void(|lane, placement| rings.has_lost(lane, placement));
        let spare = self.acks.spare();
        if spare.is_some() && rings.has_lost(Lane::Text, spare) {
            self.acks.lose_spare();
            has_changed = true;
        }
        if rings.is_new() && self.is_open() {
            self.peer.needs_ping = true;
            has_changed = true;
        }
        if has_changed {
            context.touch();
        }
    }

    /// Forgets the cells that `is_void` picks. True if there were any.
    pub(super) fn void(&mut self, is_void: impl Fn(Lane, Option<Placement>) -> bool) -> bool {
        let streams = [&mut self.window.cells, &mut self.outgoing_files.cells];
        let voided = streams.map(|cells| {
            let before = cells.len();
            cells.void(|_, lane, placement| is_void(lane, placement));
            cells.len() < before
        });
        voided.contains(&true)
    }

    /// Acts on the time that has passed. It needs a session's round and retention.
    pub(in crate::engine) fn expire(&mut self, context: &mut Context<'_>) {
        let mut clock = context.clock;
        let before = self.peer.retention_ms.replace(clock.retention_ms);
        if let Some(before) = before.filter(|&before| before != clock.retention_ms) {
            clock.retention_ms = clock.retention_ms.min(before);
            context.touch();
        }
        if self.acks.lapse(clock) {
            context.touch();
        }
        if !self.peer.is_answering(clock) {
            self.window.cells.expire_unpinned(clock);
            self.outgoing_files.cells.expire_unpinned(clock);
        }
        // A clock that was far ahead must not keep a pin for years.
        self.peer.newest_pin_ms = self.peer.newest_pin_ms.min(clock.now_ms);
        if clock.is_past_retention(self.peer.newest_pin_ms) && self.data_pins().next().is_some() {
            self.void(|_, _| true);
            self.peer.is_resting = true;
            context.touch();
        }
    }

    /// Records which messages have become `sent`, and which have ceased to be.
    pub(in crate::engine) fn update_states(&mut self, context: &mut Context<'_>) {
        self.window.update_states(self.announced(), context);
        self.outgoing_files.update_states(self.announced(), context);
    }

    pub(in crate::engine) fn update_obstacles(&mut self, context: &mut Context<'_>) {
        let of_stream = |cells: &Transmissions| match self.peer.is_resting {
            _ if self.window.is_out_of_step => Some(QueueReason::OutOfStep),
            true => Some(QueueReason::Expired),
            false => {
                (cells.has_unannounced_pin(self.announced())).then_some(QueueReason::FriendNotSeen)
            }
        };
        let now = Obstacles {
            texts: of_stream(&self.window.cells).or_else(|| self.text_obstacle(context.rings)),
            files: of_stream(&self.outgoing_files.cells)
                .or_else(|| self.file_obstacle(context.rings)),
        };
        if std::mem::replace(&mut self.obstacles, now) != now {
            context.touch();
        }
    }

    pub(super) fn has_unannounced_pin(&self) -> bool {
        let streams = [&self.window.cells, &self.outgoing_files.cells];
        (streams.iter()).any(|cells| cells.has_unannounced_pin(self.announced()))
    }

    fn announced(&self) -> [u32; 2] {
        self.slots().map_or([0; 2], WriteSlots::announced)
    }

    fn text_obstacle(&self, rings: &Rings) -> Option<QueueReason> {
        if self.window.is_empty() {
            return None;
        }
        let Some(due) = self.window.due() else {
            // Deferred entries stay on disk from here on.
            return (!self.has_room_for_deferred(rings)).then_some(QueueReason::ShareFull);
        };
        match self.may_pin(Lane::Text, due.start, rings) {
            true => rings.is_full(Lane::Text).then_some(QueueReason::RingFull),
            false => Some(QueueReason::ShareFull),
        }
    }

    fn file_obstacle(&self, rings: &Rings) -> Option<QueueReason> {
        self.outgoing_files.due()?;
        let lane = self.file_lane(rings);
        let is_share_full = lane == Lane::Text
            && (self.outgoing_files.cells.len() >= file_window(lane, rings)
                || !self.may_pin(lane, self.window.next_sequence(), rings));
        match is_share_full {
            true => Some(QueueReason::ShareFull),
            false => rings.is_full(lane).then_some(QueueReason::RingFull),
        }
    }
}
