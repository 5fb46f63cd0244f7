//! Ends a conversation, also on a disk that is too full to do so in one transaction.

use std::mem;

use pingpong_client_core::{
    Error as CoreError, Transaction,
    storage::{Changes, Store},
};

use super::{Home, database::BUSY_TIMEOUT, disk::has_room_for_copy};
use crate::error::Error;

impl Home {
    /// As [`Self::disconnect`], and deletes the name and its history. Saved files stay.
    pub fn remove(&mut self, name: &str) -> Result<(), Error> {
        let is_short = self.is_short_of_room();
        let _room = self.borrow_room();
        if is_short {
            self.disconnect_in_steps(name)?;
            let bulk = self.dry_run(|account| account.remove(name))?;
            self.database.clear_in_steps(&bulk.file_parts)?;
            self.database.clear_in_steps(&bulk.messages)?;
            self.database.clear_in_steps(&bulk.seen)?;
        }
        self.change(|account| account.remove(name))?;
        self.erase_leftovers(BUSY_TIMEOUT)
    }

    /// Ends a friendship or an invitation, or leaves a group, and keeps the history.
    ///
    /// A friend's keys are deleted, what was not delivered is cancelled, and the friend is not
    /// told. The mailbox learns of the revoked token at the next connection.
    pub fn disconnect(&mut self, name: &str) -> Result<(), Error> {
        let is_short = self.is_short_of_room();
        let _room = self.borrow_room();
        match is_short {
            true => self.disconnect_in_steps(name)?,
            false => self.change(|account| account.disconnect(name))?,
        }
        self.empty_log(BUSY_TIMEOUT).map(drop)
    }

    fn is_short_of_room(&self) -> bool {
        self.directory().is_some_and(|it| !has_room_for_copy(it))
    }

    /// The friendship ends before its files' bytes go, so that a crash leaves no file under way without them.
    fn disconnect_in_steps(&self, name: &str) -> Result<(), Error> {
        let bulk = self.dry_run(|account| account.disconnect(name))?;
        self.database.clear_in_steps(&bulk.incoming_chunks)?;
        let file_parts = self.change::<_, CoreError>(|account| {
            account.disconnect(name)?;
            let mut changes = account.take_changes();
            let file_parts = mem::take(&mut changes.file_parts);
            self.database.save(&changes)?;
            Ok(file_parts)
        })?;
        Ok(self.database.clear_in_steps(&file_parts)?)
    }

    /// What a command would change.
    fn dry_run(
        &self,
        command: impl FnOnce(&mut Transaction<'_>) -> Result<(), CoreError>,
    ) -> Result<Changes, Error> {
        self.change(|account| command(account).map(|()| account.take_changes()))
    }
}
