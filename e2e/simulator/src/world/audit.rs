//! Holds what recipients have against what was sent, and against what senders were shown.

use pingpong_client_core::MessageState;

use super::World;
use crate::{Tally, ledger::received};

impl World<'_> {
    /// Holds every recipient's history against what was sent.
    pub fn audit(&mut self) -> anyhow::Result<Tally> {
        let people = &mut self.people;
        self.ledger
            .audit_all(|to, visit| visit(people.get_mut(&to).expect("it was added").home()))
    }

    /// The texts, and the names of the files, that `from` is shown as sent or delivered to `to`.
    pub fn promised(&mut self, from: usize, to: usize) -> anyhow::Result<Vec<String>> {
        let mut history = self.home(from).history(&to.to_string())?;
        history.retain(|m| matches!(m.state, MessageState::Sent | MessageState::Delivered));
        Ok(history.into_iter().map(|message| message.text).collect())
    }

    /// How many of those `to` lacks, or has only in part.
    pub fn unkept_promises(&mut self, from: usize, to: usize) -> anyhow::Result<usize> {
        let (mut promised, received) = (self.promised(from, to)?, received(self.home(to), from)?);
        promised.retain(|text| !received.iter().any(|message| message.text == *text));
        Ok(promised.len())
    }
}
