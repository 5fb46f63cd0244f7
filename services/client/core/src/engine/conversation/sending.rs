//! Chooses the next cell for a friend, and decides whether it keeps its position.

use std::ops::Range;

use pingpong_protocol::{Lane, Notification};

use super::Conversation;
use crate::engine::{
    Backlog, Context, Placement, Rings, StagedWrite, WriteKind, WriteTicket,
    cell::{Ack, Cell, FileAck, chunk_bytes, run_fragments},
    transmissions::Transmissions,
};

/// More cells than this, due to one friend, are a backlog.
const SHORT_BACKLOG: usize = 4;
/// Fewer fragments than this are not worth a cell of the file lane.
const SHORTEST_RUN: usize = 3;
/// A reader with no more than this many unread file cells is keeping up.
const FEW_FILE_CELLS: usize = 4;
/// The most that a reader who keeps up may have read and not yet acknowledged.
const UNACKNOWLEDGED_FILE_CELLS: usize = 32;

impl Conversation {
    /// A fragment or an acknowledgement, for the text lane.
    pub(in crate::engine) fn next_text(
        &mut self,
        context: &mut Context<'_>,
    ) -> Option<StagedWrite> {
        self.slots()?;
        self.report_misses(context);
        self.ping_if_overdue(context);
        if self.acks.is_urgent(context) {
            return self.write_ack(context);
        }
        if let Some(fragment) = self.write_fragment(context) {
            return Some(fragment);
        }
        let is_flowing = self.acks.is_flowing(context.clock);
        let has_unread = self.reading.unread(Lane::Text) > 0;
        let more_texts = has_unread || (is_flowing && self.reassembly.is_mid_message());
        let more_files = has_unread
            || self.unread_file_cells(context.rings) > 0
            || (is_flowing && !self.incoming_files.is_empty());
        (self.acks.is_due(more_texts, more_files, context)).then(|| self.write_ack(context))?
    }

    /// An acknowledgement that nobody is waiting for: it brings news, or looks for a spare position.
    pub(in crate::engine) fn next_news(
        &mut self,
        context: &mut Context<'_>,
    ) -> Option<StagedWrite> {
        let finds_spare = self.acks.wants_spare() && context.rings.can_pin_soon(Lane::Text);
        (finds_spare || self.has_news(context.rings)).then(|| self.write_ack(context))?
    }

    /// Whether a deferred outbox entry may follow. Those leave half of the share to the user's own texts.
    pub(in crate::engine) fn has_room_for_deferred(&self, rings: &Rings) -> bool {
        self.is_open() && self.window.len() < rings.share() / 2 && self.window.due().is_none()
    }

    /// Several fragments of a long message, for the file lane.
    pub(in crate::engine) fn next_run(&mut self, context: &mut Context<'_>) -> Option<StagedWrite> {
        let run = self.run_in(self.due_fragments()?, context)?;
        let cell = Cell::Run {
            first: run.start,
            fragments: self.window.of_one_message(run.clone()).cloned().collect(),
        };
        let write = self.seal(
            Lane::Files,
            &cell,
            WriteKind::Fragments(run.start),
            false,
            context,
        )?;
        let range = run.start.into()..run.end.into();
        (self.window.cells).insert(range, Lane::Files, write.ticket.slot, context.clock);
        Some(write)
    }

    /// The next bytes of a file, if `lane` is the one that this friend's files take.
    pub(in crate::engine) fn next_chunk(
        &mut self,
        lane: Lane,
        backlog: &mut impl Backlog,
        context: &mut Context<'_>,
    ) -> Option<StagedWrite> {
        if self.is_paused() || lane != self.file_lane(context.rings) {
            return None;
        }
        self.slots()?;
        let due = self.outgoing_files.due()?;
        if self.outgoing_files.cells.len() >= file_window(lane, context.rings)
            || !context.rings.can_write_soon(lane)
        {
            return None;
        }
        let is_answering = self.peer.is_answering(context.clock);
        let can_pin = self.may_pin(lane, self.window.next_sequence(), context.rings)
            && match lane {
                Lane::Text => context.rings.make_room(),
                Lane::Files => context.rings.can_pin_soon(lane),
            };
        if !(is_answering || can_pin || self.outgoing_files.cells.take_probe()) {
            return None;
        }

        let size = chunk_bytes(context.rings.cell_bytes(lane)) as u64;
        let is_backlog = due.end - due.start > SHORT_BACKLOG as u64 * size;
        let range = due.start..due.end.min(due.start + size);
        let cell = Cell::Chunk {
            position: range.start,
            sealed: self.outgoing_files.seal(&range, backlog)?,
        };
        let wants_pin = can_pin && self.waits_for_pin(is_backlog, context);
        let write = self.seal(
            lane,
            &cell,
            WriteKind::Chunk(range.start),
            wants_pin,
            context,
        )?;
        (self.outgoing_files.cells).insert(range, lane, write.ticket.slot, context.clock);
        Some(write)
    }

    /// Takes the result of a write. Returns whether it keeps its position.
    pub(in crate::engine) fn written(
        &mut self,
        ticket: WriteTicket,
        placement: Option<Placement>,
        context: &mut Context<'_>,
    ) -> bool {
        let WriteTicket { lane, slot, .. } = ticket;
        if let Some(slots) = self.slots_mut() {
            slots.landed(lane);
        }
        let (may_pin, start, cells): (_, _, &mut Transmissions) = match ticket.kind {
            WriteKind::Fragments(first) => (
                self.may_pin(lane, first, context.rings),
                first.into(),
                &mut self.window.cells,
            ),
            WriteKind::Chunk(start) => (
                self.may_pin(lane, self.window.next_sequence(), context.rings),
                start,
                &mut self.outgoing_files.cells,
            ),
            WriteKind::Ack {
                is_ping,
                wants_spare,
            } => {
                self.acks.settle();
                if let Some(placement) = placement {
                    return self
                        .acks
                        .stored(slot, placement, wants_spare, context.clock);
                }
                self.acks.owe_all();
                self.peer.needs_ping |= is_ping;
                return false;
            }
            WriteKind::Hello | WriteKind::Refusal | WriteKind::RepeatedNotification => {
                return false;
            }
        };
        let is_pinned = cells.written(start, (lane, slot), placement, may_pin, context.clock);
        if is_pinned {
            self.peer.newest_pin_ms = context.clock.now_ms;
        }
        is_pinned
    }

    /// Takes the result of a notification: whether it reached a mailbox.
    pub(in crate::engine) fn notified(
        &mut self,
        ticket: WriteTicket,
        has_arrived: bool,
        context: &mut Context<'_>,
    ) {
        let was_waiting = self.has_unannounced_pin();
        if let Some(slots) = self.slots_mut()
            && !matches!(ticket.kind, WriteKind::Hello | WriteKind::Refusal)
            && slots.notified(ticket.lane, ticket.slot, has_arrived)
        {
            context.touch();
            // The promise of `sent` starts now, however old the pins are.
            if was_waiting && has_arrived {
                self.peer.newest_pin_ms = context.clock.now_ms;
            }
        }
    }

    /// With `everything`, also for acknowledgements, which are otherwise sent and forgotten.
    pub(in crate::engine) fn renotification(
        &self,
        lane: Lane,
        everything: bool,
    ) -> Option<Notification> {
        let is_wanted = match lane {
            Lane::Text => everything || self.has_unacknowledged(),
            Lane::Files => self.window.cells.len() + self.outgoing_files.cells.len() > 0,
        };
        self.slots().filter(|_| is_wanted)?.renotification(lane)
    }

    /// Whether there is room for one more pin. In the text lane the earlier fragments that have none
    /// come first, since no later message is `sent` without them.
    pub(super) fn may_pin(&self, lane: Lane, sequence: u32, rings: &Rings) -> bool {
        if lane == Lane::Files {
            return rings.has_file_lane() && !rings.is_full(lane);
        }
        let pins = self.data_pins().filter(|&(lane, _)| lane == Lane::Text);
        let greeting =
            self.greeting.start.max(self.window.oldest())..self.greeting.end.min(sequence);
        pins.count() + self.window.unpinned_before(sequence) < rings.share() + greeting.len()
    }

    fn due_fragments(&self) -> Option<Range<u32>> {
        self.window.due().filter(|_| !self.is_paused())
    }

    fn is_paused(&self) -> bool {
        self.peer.is_resting || self.window.is_out_of_step
    }

    fn write_fragment(&mut self, context: &mut Context<'_>) -> Option<StagedWrite> {
        let due = self.due_fragments()?;
        if self.is_window_full(context.rings) || self.run_in(due.clone(), context).is_some() {
            return None;
        }
        let is_answering = self.peer.is_answering(context.clock);
        let can_pin =
            self.may_pin(Lane::Text, due.start, context.rings) && context.rings.make_room();
        if !(is_answering || can_pin || self.window.cells.take_probe()) {
            return None;
        }

        let wants_pin = can_pin && self.waits_for_pin(due.len() > SHORT_BACKLOG, context);
        let (sequence, fragment) = (due.start, self.window.of_one_message(due).next()?.clone());
        self.acks.take_texts(context.clock);
        let cell = Cell::Data {
            ack: self.tell(context.rings),
            sequence,
            fragment,
        };
        let write = self.seal(
            Lane::Text,
            &cell,
            WriteKind::Fragments(sequence),
            wants_pin,
            context,
        )?;
        let range = sequence.into()..u64::from(sequence) + 1;
        (self.window.cells).insert(range, Lane::Text, write.ticket.slot, context.clock);
        Some(write)
    }

    /// A lone cell waits for a position that can be pinned, since the friend may leave at any moment.
    /// When many are due, those for a friend who is answering take every position.
    fn waits_for_pin(&self, is_backlog: bool, context: &Context<'_>) -> bool {
        !(self.peer.is_answering(context.clock)
            && (is_backlog || context.rings.is_busy(Lane::Text)))
    }

    /// Cells with no pin last for a lap, so the friend must stay well within one.
    fn is_window_full(&self, rings: &Rings) -> bool {
        self.window.cells.count_in(Lane::Text) >= rings.lanes().text.ring_cells as usize / 2
    }

    /// The first of the `due` fragments, if they should go by the file lane. They do only if that is
    /// quick: a position is free, and they will not be read behind a file.
    fn run_in(&self, due: Range<u32>, context: &Context<'_>) -> Option<Range<u32>> {
        let rings = &*context.rings;
        if self.file_lane(rings) != Lane::Files {
            return None;
        }
        let most = run_fragments(rings.cell_bytes(Lane::Text), rings.cell_bytes(Lane::Files));
        let count = self.window.of_one_message(due.clone()).take(most).count();
        if count < SHORTEST_RUN {
            return None;
        }
        let is_answering = self.peer.is_answering(context.clock);
        let chunks_allowed = match is_answering && !self.peer.is_behind {
            true => UNACKNOWLEDGED_FILE_CELLS,
            false => FEW_FILE_CELLS,
        };
        // By slots, since those of a cancelled file are read too.
        let runs = self.window.cells.count_in(Lane::Files);
        let is_quick = self.slots()?.unread(Lane::Files) <= runs + chunks_allowed
            && runs < rings.pin_limit(Lane::Files)
            && rings.can_write_soon(Lane::Files)
            && (is_answering || rings.can_pin_soon(Lane::Files));
        is_quick.then_some(due.start..due.start + count as u32)
    }

    fn write_ack(&mut self, context: &mut Context<'_>) -> Option<StagedWrite> {
        self.slots()?;
        let missing = self.incoming_files.missing();
        let is_ping = self.acks.take_all(context.clock) | std::mem::take(&mut self.peer.needs_ping);
        let cell = Cell::Ack {
            ack: self.tell(context.rings),
            files: FileAck {
                wanted: missing.start,
                missing_until: missing.end,
                read: self.reading.settled(Lane::Files),
                declined_below: self.declined_below,
            },
            is_ping,
        };
        let wants_spare = self.waits_for_pin(false, context);
        let kind = WriteKind::Ack {
            is_ping,
            wants_spare,
        };
        self.seal(Lane::Text, &cell, kind, wants_spare, context)
    }

    /// Asks for an acknowledgement that has not come. The answer says what to send again.
    fn ping_if_overdue(&mut self, context: &mut Context<'_>) {
        // It may be among the slots that we have not read yet.
        if self.reading.unread(Lane::Text) > 0 || self.is_paused() {
            return;
        }
        for cells in [&mut self.window.cells, &mut self.outgoing_files.cells] {
            if cells.is_time_to_ping(context.clock) {
                self.acks.owe_ping();
            }
        }
    }

    /// What every fragment and acknowledgement tells the friend.
    fn tell(&mut self, rings: &Rings) -> Ack {
        self.peer.was_told_of_file_lane = rings.has_file_lane();
        Ack {
            wanted: self.reassembly.wanted() as u16,
            checksum: self.reassembly.checksum(),
            gap: self.reassembly.gap(),
            read: self.reading.settled(Lane::Text),
            has_file_lane: rings.has_file_lane(),
            is_behind: self.unread_file_cells(rings) > FEW_FILE_CELLS,
        }
    }

    fn unread_file_cells(&self, rings: &Rings) -> usize {
        match rings.has_file_lane() {
            true => self.reading.unread(Lane::Files) as usize,
            false => 0,
        }
    }

    fn seal(
        &mut self,
        lane: Lane,
        cell: &Cell,
        kind: WriteKind,
        wants_pin: bool,
        context: &Context<'_>,
    ) -> Option<StagedWrite> {
        let sealed = self.slots_mut()?.seal(lane, cell.encode(), context)?;
        Some(StagedWrite::new(
            context.friend,
            lane,
            kind,
            sealed,
            wants_pin,
        ))
    }
}

/// The most unacknowledged chunks for one friend. In the text lane a text is read behind them, and
/// they take its pins, so they get half of the share.
pub(super) fn file_window(lane: Lane, rings: &Rings) -> usize {
    match lane {
        Lane::Text => rings.share() / 2,
        Lane::Files => rings.pin_limit(lane),
    }
}
