//! Sweeps, in which letters are left again. A sweep gives every slot the same turns, used or not.
//!
//! A letter's recipient can see when it comes and goes, and the host can force a restart. If letters
//! simply took their turns one after another, that would show how many others their sender has.

use pingpong_directory_protocol::wire::LETTER_SLOTS;
use serde::{Deserialize, Serialize};

use super::DirectoryState;

/// After a restart a recipient may not be back yet, so sweeps follow at doubling waits.
const FIRST_WAIT: u32 = 15;
const LONGEST_WAIT: u32 = 600;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Sweep {
    /// The turns that it has had. Zero also between sweeps.
    turns: usize,
    /// After a restart a slot may hold an earlier letter again, so each gets a turn to be emptied first.
    empties: bool,
    /// When the last one ended, and how long the next waits.
    ended: u32,
    wait: u32,
}

/// What a sweep does in one turn, and to which slot.
pub(super) enum Step {
    Empty(usize),
    Tend(usize),
}

impl Sweep {
    pub(super) fn after_restart() -> Self {
        Self {
            empties: true,
            ..Self::default()
        }
    }

    /// Another sweep begins only if a letter `is_waiting` for one.
    pub(super) fn step(self, state: &DirectoryState<'_>, is_waiting: bool) -> Option<Step> {
        let begins = is_waiting && state.has_passed(self.wait, self.ended);
        match (self.empties, self.turns) {
            (true, turns) if turns.is_multiple_of(2) => Some(Step::Empty(turns / 2)),
            (true, turns) => Some(Step::Tend(turns / 2)),
            (false, turns) => (turns > 0 || begins).then_some(Step::Tend(turns)),
        }
    }

    pub(super) fn advance(&mut self, now: u32) {
        self.turns += 1;
        if self.turns == LETTER_SLOTS * (1 + usize::from(self.empties)) {
            *self = Self {
                ended: now,
                wait: (2 * self.wait).clamp(FIRST_WAIT, LONGEST_WAIT),
                ..Self::default()
            };
        }
    }
}
