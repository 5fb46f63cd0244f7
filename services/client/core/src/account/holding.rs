//! Keeps what has overtaken something that it depends on, until that has come too.
//!
//! Each link is in order, but a group or a person with two devices is reached by several.

use serde::{Deserialize, Serialize};

use super::Transaction;
use crate::{
    content::Content,
    records::{ContactId, Tag},
    storage::{Held, HeldRow, Page, StoreError},
    wire::{self, Body, Speaker},
};

/// What one link can make us keep. Its oldest go first.
const MAX_MESSAGES: usize = 256;
const MAX_BYTES: usize = 2 << 20;
const LIFETIME_MS: i64 = 30 * 86_400_000;

#[derive(Serialize, Deserialize)]
pub(super) enum Waiting {
    Message(Content),
    /// An edit, a deletion or a reaction, with its conversation and its position.
    Amendment(ContactId, Speaker, i64, Body),
}

impl Transaction<'_> {
    /// Until the message `target` has come, or with `None` until there is news of people or groups.
    pub(super) fn hold(
        &mut self,
        link: ContactId,
        target: Option<Tag>,
        what: &Waiting,
    ) -> Result<(), StoreError> {
        let record = wire::encode(what);
        let mut bytes = record.len();
        for (newer, row) in self
            .page::<HeldRow>(Held::From(link), Page::Last(usize::MAX))?
            .iter()
            .enumerate()
        {
            bytes += row.record.len();
            if newer + 1 >= MAX_MESSAGES || bytes > MAX_BYTES {
                self.delete::<HeldRow>(row.id);
            }
        }
        let last = self.page::<HeldRow>(Held::All, Page::Last(1))?;
        self.put(HeldRow {
            id: last.first().map_or(1, |row| row.id + 1),
            link,
            target,
            time_ms: self.held_since_ms.unwrap_or(self.time_ms()),
            record,
        });
        Ok(())
    }

    /// The message with this tag has come.
    pub(super) fn release(&mut self, tag: Tag) -> Result<(), StoreError> {
        self.retry(Some(tag))
    }

    pub(super) fn release_after_news(&mut self) -> Result<(), StoreError> {
        while std::mem::take(&mut self.has_news) {
            self.retry(None)?;
        }
        Ok(())
    }

    pub(super) fn forget_stale(&mut self) {
        self.delete_all::<HeldRow>(Held::Before(self.time_ms() - LIFETIME_MS));
    }

    fn retry(&mut self, target: Option<Tag>) -> Result<(), StoreError> {
        let rows = self.all::<HeldRow>(Held::For(target))?;
        rows.iter().for_each(|row| self.delete::<HeldRow>(row.id));
        for row in rows {
            // A message that still has to wait is held anew, with the time that it first was.
            let outer = self.held_since_ms.replace(row.time_ms);
            match wire::decode(&row.record).ok_or(StoreError::Undecodable)? {
                Waiting::Message(content) => self.receive(row.link, &content)?,
                Waiting::Amendment(contact, speaker, position, body) => {
                    self.amend_message(None, contact, &speaker, position, body)?;
                }
            }
            self.held_since_ms = outer;
        }
        Ok(())
    }
}
