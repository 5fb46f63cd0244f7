//! Holds what recipients have against what was sent, and against what senders were shown.

use pingpong_client_core::{Direction, Message, MessageState};

use super::World;
use crate::Tally;

impl World<'_> {
    /// Holds every recipient's history against what was sent.
    pub fn audit(&mut self) -> anyhow::Result<Tally> {
        let mut tally = Tally::default();
        for (from, to) in self.ledger.pairs().collect::<Vec<_>>() {
            let texts = self.received(from, to)?.into_iter();
            let texts: Vec<_> = texts.filter(|m| m.file.is_none()).map(|m| m.text).collect();
            self.ledger.audit((from, to), &texts, &mut tally);
        }
        for ((from, to), (name, content)) in self.ledger.files() {
            tally.files += 1;
            let mut received = self.received(from, to)?;
            received.retain(|message| message.file.is_some() && message.text == name);
            if let [only] = &received[..] {
                tally.files_delivered += u64::from(self.home(to).file_bytes(only.id)? == content);
            }
        }
        Ok(tally)
    }

    /// The texts, and the names of the files, that `from` is shown as sent or delivered to `to`.
    pub fn promised(&mut self, from: usize, to: usize) -> anyhow::Result<Vec<String>> {
        let mut history = self.home(from).history(&to.to_string())?;
        history.retain(|m| matches!(m.state, MessageState::Sent | MessageState::Delivered));
        Ok(history.into_iter().map(|message| message.text).collect())
    }

    /// How many of those `to` lacks, or has only in part.
    pub fn unkept_promises(&mut self, from: usize, to: usize) -> anyhow::Result<usize> {
        let (mut promised, received) = (self.promised(from, to)?, self.received(from, to)?);
        promised.retain(|text| !received.iter().any(|message| message.text == *text));
        Ok(promised.len())
    }

    fn received(&mut self, from: usize, to: usize) -> anyhow::Result<Vec<Message>> {
        let mut history = self.home(to).history(&from.to_string())?;
        history.retain(|m| m.direction == Direction::In && m.state == MessageState::Received);
        Ok(history)
    }
}
