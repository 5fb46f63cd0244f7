//! Which of a friend's files are taken without asking, and how the others wait.
//!
//! The recipient answers such an offer with `Postponed`, and once the user agrees with `Accepted`.
//! The sender then offers the file again. So it holds up neither the ring nor a later file.

use super::Transaction;
use crate::{
    error::{Error, FileAction, FileError},
    payload::Payload,
    records::{ContactId, MessageId, MessageState},
    storage::{FileRow, MessageRow, Messages, Row, StoreError, UnaskedRow},
};

/// The largest file that is taken without asking. Its sender knows, and holds a larger one back.
pub const MAX_UNASKED_FILE_BYTES: usize = 16 << 20;
/// The most that is taken without asking from one friend in 24 hours.
pub const MAX_UNASKED_BYTES_PER_DAY: usize = 64 << 20;
/// What a file counts as at least, since even an empty one takes room.
const LEAST_CHARGE: u32 = 4096;

impl FileRow {
    /// Whether its bytes have yet to be offered under a key that they will use.
    pub(super) fn is_postponed(&self) -> bool {
        self.number.is_some() && self.key.is_none() && self.transferred < self.size
    }
}

impl Transaction<'_> {
    /// Takes a file that is [`Offered`](MessageState::Offered).
    pub fn accept_file(&mut self, id: MessageId) -> Result<(), Error> {
        let (file, MessageRow { state, .. }) = self.file_with_message(id)?;
        if state != MessageState::Offered {
            let action = FileAction::Accepted;
            return Err(FileError::WrongState { id, action, state }.into());
        }
        if let missing_bytes @ 1.. = self.missing_room(file.size)? {
            return Err(FileError::NoRoom { missing_bytes }.into());
        }
        if file.size == 0 {
            return Ok(self.file_is_whole(id)?);
        }
        self.set_state(id, MessageState::Receiving)?;
        let link = file.link.ok_or(StoreError::Missing)?;
        Ok(self.tell_link(link, file.tag, &Payload::Accepted)?)
    }

    /// Whether a new file is taken without asking. If so it counts against the friend's day.
    pub(super) fn admit_file(&mut self, friend: ContactId, size: u32) -> Result<bool, StoreError> {
        let (hour, charge) = ((self.now_ms / 3_600_000) as i64, size.max(LEAST_CHARGE));
        let (mut today, mut this_hour) = (0, 0);
        for row in self.all::<UnaskedRow>(friend)? {
            // In both directions, or a clock that was once far ahead would count for years.
            match row.hour.abs_diff(hour) {
                0 => (today, this_hour) = (today + row.bytes, row.bytes),
                1..=24 => today += row.bytes,
                _ => self.delete::<UnaskedRow>(row.key()),
            }
        }
        let is_admitted = size as usize <= MAX_UNASKED_FILE_BYTES
            && (today + charge) as usize <= MAX_UNASKED_BYTES_PER_DAY
            && self.missing_room(size)? == 0;
        if is_admitted {
            self.put(UnaskedRow {
                contact: friend,
                hour,
                bytes: this_hour + charge,
            });
        }
        Ok(is_admitted)
    }

    /// How many bytes the disk lacks for a file of this size, beside those that are on their way.
    pub(super) fn missing_room(&self, size: u32) -> Result<u64, StoreError> {
        if self.room_for_files == u64::MAX {
            return Ok(0);
        }
        let charge = u64::from(size.max(LEAST_CHARGE));
        let (mut to_come, mut whole) = (charge, charge);
        for message in self.all::<MessageRow>(Messages::Receiving)? {
            let file = self.row::<FileRow>(message.id)?;
            to_come += u64::from(file.size - file.transferred);
            whole += u64::from(file.size);
        }
        // A file takes a quarter more in the database, and its size again in the download folder.
        Ok((to_come * 5 / 4 + whole).saturating_sub(self.room_for_files))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Inputs,
        storage::{MemoryStore, Store},
    };

    #[test]
    fn no_24_hours_take_more_than_64_mib_from_one_friend_and_others_have_their_own() {
        let (store, [bob, eve]) = (MemoryStore::default(), [1, 2]);
        let admit = |friend, mebibytes: u32, minute: u64| {
            let inputs = Inputs {
                cluster: pingpong_protocol::Parameters::new("test"),
                now_ms: 60_000 * minute,
                room_for_files: 1 << 30,
                seed: [0; 32],
            };
            let mut transaction = Transaction::new(&store, inputs);
            let is_admitted = transaction.admit_file(friend, mebibytes << 20).unwrap();
            store.save(&transaction.take_changes()).unwrap();
            is_admitted
        };
        assert!([59, 600, 600, 1400].iter().all(|&at| admit(bob, 16, at)));
        assert!(!admit(bob, 0, 1400));
        assert!(admit(eve, 16, 1400));
        assert!(!admit(bob, 1, 59 + 24 * 60));
        assert!(admit(bob, 16, 25 * 60));
        assert!(!admit(bob, 1, 25 * 60));
    }
}
