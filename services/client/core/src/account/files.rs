//! Files on their way. One is an offer and its contents, which are rows of the store at both ends.

use std::{ops::Range, os::unix::ffi::OsStrExt, path::Path};

use rand::RngExt;

use super::{MAX_UNASKED_FILE_BYTES, Transaction, View, outbox::Rank};
use crate::{
    content::Content,
    error::{Error, FileAction, FileError},
    keys::FileKey,
    limits::{MAX_FILE_BYTES, MAX_OPEN_FILES},
    names,
    payload::{FILE_PART, INLINE_OFFER, Offer, Payload},
    records::{ContactId, Message, MessageId, MessageState, OutboxId, Tag},
    storage::{
        ContactRow, FilePartRow, FileParts, FileRow, Files, MessageRow, Outbox, OutboxRow, Page,
        StoreError,
    },
};

const MAX_NAME_BYTES: usize = 4096;

/// A file that is being queued. It is filled part by part, so that it is never whole in memory.
#[must_use = "it is not queued until it is finished"]
pub struct NewFile {
    friend: ContactId,
    id: MessageId,
    size: usize,
}

impl NewFile {
    /// The size of every part but the last.
    pub const PART_BYTES: usize = 32 * 1024;
}

/// A friend's offer.
pub(super) struct Offered<'a> {
    pub(super) tag: Tag,
    pub(super) size: u32,
    pub(super) name: &'a str,
    /// The number and the key of its chunks. `None` if its parts come as messages.
    pub(super) stream: Option<(u32, FileKey)>,
    pub(super) written: Option<u32>,
    pub(super) lifetime: Option<u32>,
}

impl View<'_> {
    /// Every file of every conversation, oldest first, with the friend's name.
    pub fn files(&self) -> Result<Vec<(String, Message)>, StoreError> {
        let files = self.all::<FileRow>(Files::All)?.into_iter();
        (files.map(|file| self.show_named(self.row(file.message)?))).collect()
    }

    /// The files that have been received whole, and saved nowhere.
    pub fn unsaved_files(&self) -> Result<Vec<MessageId>, StoreError> {
        let mut ids = Vec::new();
        for file in self.all::<FileRow>(Files::Unsaved)? {
            let message = self.row::<MessageRow>(file.message)?;
            ids.extend((message.state == MessageState::Received).then_some(message.id));
        }
        Ok(ids)
    }

    /// How many bytes of a file the store has.
    pub fn stored_file_bytes(&self, id: MessageId) -> Result<u64, StoreError> {
        let last = self.page::<FilePartRow>(FileParts(id, 0..u32::MAX), Page::Last(1))?;
        let end = |part: &FilePartRow| u64::from(part.position) + part.bytes.len() as u64;
        Ok(last.first().map_or(0, end))
    }

    /// The next bytes of a file, from where the last call ended. Empty at its end, and at a gap.
    pub fn read_file(&self, id: MessageId, position: u32) -> Result<Vec<u8>, StoreError> {
        let parts = self.page::<FilePartRow>(FileParts(id, position..u32::MAX), Page::First(32))?;
        let mut bytes = Vec::new();
        for part in parts {
            if part.position as usize == position as usize + bytes.len() {
                bytes.extend(part.bytes);
            }
        }
        Ok(bytes)
    }

    /// Some bytes of the outgoing file that an entry stands for, if they are still there.
    pub(crate) fn outgoing_bytes(
        &self,
        entry: OutboxId,
        range: Range<u32>,
    ) -> Result<Option<Vec<u8>>, StoreError> {
        let Some(file) = self.first::<FileRow>(Files::SentAs(entry))? else {
            return Ok(None);
        };
        let skipped = range.start % NewFile::PART_BYTES as u32;
        let filter = FileParts(file.message, range.start - skipped..range.end);
        let parts = self.all::<FilePartRow>(filter)?.into_iter();
        let bytes = Vec::from_iter(parts.map(|part| part.bytes)).concat();
        let wanted = skipped as usize..skipped as usize + range.len();
        Ok(bytes.get(wanted).map(Vec::from))
    }

    pub(super) fn file_with_message(&self, id: MessageId) -> Result<(FileRow, MessageRow), Error> {
        let file = self.get(id)?.ok_or(FileError::Unknown(id))?;
        Ok((file, self.row(id)?))
    }

    /// The first file with this tag in a friend's history that is `wanted`.
    pub(super) fn find_file(
        &self,
        friend: ContactId,
        tag: Tag,
        wanted: impl Fn(&FileRow, &MessageRow) -> bool,
    ) -> Result<Option<(FileRow, MessageState)>, StoreError> {
        for file in self.all::<FileRow>(Files::Tagged(tag))? {
            let message = self.row::<MessageRow>(file.message)?;
            if message.contact == friend && wanted(&file, &message) {
                return Ok(Some((file, message.state)));
            }
        }
        Ok(None)
    }
}

impl Transaction<'_> {
    /// Begins a file for a friend. `expected_size` only lets a large one be refused early.
    pub fn begin_file(
        &mut self,
        name: &str,
        file_name: &str,
        expected_size: u64,
    ) -> Result<NewFile, Error> {
        if expected_size > MAX_FILE_BYTES as u64 {
            return Err(FileError::TooLarge.into());
        }
        if file_name.len() > MAX_NAME_BYTES {
            return Err(FileError::NameTooLong.into());
        }
        let friend = self.find_friend(name)?;
        if self.count::<OutboxRow>(Outbox::ImmediateOfKind(friend, FILE_PART))? >= MAX_OPEN_FILES {
            return Err(FileError::TooMany(name.into()).into());
        }
        let empty = Offered {
            tag: self.rng.random(),
            size: 0,
            name: file_name,
            stream: None,
            written: None,
            lifetime: self.row::<ContactRow>(friend)?.lifetime,
        };
        let id = self.insert_file(friend, MessageState::Queued, empty)?;
        Ok(NewFile {
            friend,
            id,
            size: 0,
        })
    }

    /// Adds the next part. Save [the changes](Self::take_changes) after each, to keep memory small.
    pub fn append_to_file(&mut self, file: &mut NewFile, bytes: Vec<u8>) -> Result<(), FileError> {
        assert!(
            file.size.is_multiple_of(NewFile::PART_BYTES) && bytes.len() <= NewFile::PART_BYTES,
            "only the last part may be short"
        );
        let position = file.size as u32;
        file.size += bytes.len();
        if file.size > MAX_FILE_BYTES {
            return Err(FileError::TooLarge);
        }
        self.put(FilePartRow {
            message: file.id,
            position,
            bytes,
        });
        Ok(())
    }

    /// Queues a file that has all its parts.
    pub fn finish_file(&mut self, file: NewFile) -> Result<MessageId, StoreError> {
        self.update(file.id, |row: &mut FileRow| row.size = file.size as u32)?;
        self.offer_file(file.friend, file.id)?;
        if file.size > MAX_UNASKED_FILE_BYTES {
            self.hold_back(file.friend, file.id)?;
        }
        Ok(file.id)
    }

    /// Stops a file that is on its way or offered, in either direction, and tells the friend.
    pub fn cancel_file(&mut self, id: MessageId) -> Result<(), Error> {
        let (file, message) = self.file_with_message(id)?;
        let payload = match message.state {
            MessageState::Queued | MessageState::Sent => Payload::Withdrawn,
            MessageState::Offered | MessageState::Receiving => Payload::Declined,
            state => {
                let action = FileAction::Cancelled;
                return Err(FileError::WrongState { id, action, state }.into());
            }
        };
        self.stop_file(id)?;
        Ok(self.tell_friend(message.contact, file.tag, &payload)?)
    }

    /// Notes where a received file has been written, and drops the store's copy unless it is kept.
    /// One in the download folder comes with its BLAKE3 digest, and is erased with its message.
    pub fn file_saved(
        &mut self,
        id: MessageId,
        path: &Path,
        digest: Option<[u8; 32]>,
        keeps_copy: bool,
    ) -> Result<(), Error> {
        // It may have been deleted while it was written.
        let (file, _) = self.file_with_message(id)?;
        self.note_copy(&file, path, digest)?;
        if !keeps_copy {
            self.delete_contents(id);
        }
        let path = Some(path.as_os_str().as_bytes().into());
        self.put(FileRow { path, ..file });
        Ok(())
    }

    /// Queues the offer of a file whose bytes are stored, under a new number and key, and the bytes.
    pub(super) fn offer_file(
        &mut self,
        friend: ContactId,
        id: MessageId,
    ) -> Result<(), StoreError> {
        let (mut file, mut contact) = (self.row::<FileRow>(id)?, self.row::<ContactRow>(friend)?);
        let (number, key) = (
            contact.files_sent,
            FileKey::from(self.rng.random::<[u8; 32]>()),
        );
        contact.files_sent += 1;
        self.put(contact);
        let message = self.row::<MessageRow>(id)?;
        let offer = Payload::Offer(Offer {
            size: file.size,
            number,
            key: key.clone(),
            lifetime: message.lifetime,
            name: &String::from_utf8_lossy(&message.body),
        })
        .encode(file.tag);
        self.queue(Rank::Text, friend, Some(id), offer)?;
        let contents = (file.size > 0).then(|| self.queue_contents(friend, id));
        (file.number, file.key, file.outbox_id) = (Some(number), Some(key), contents.transpose()?);
        self.put(file);
        Ok(())
    }

    /// Takes an offer. Returns the file's message if that is all of it, or if it waits for the user.
    pub(super) fn file_offered(
        &mut self,
        friend: ContactId,
        offer: Offered<'_>,
    ) -> Result<Option<MessageId>, StoreError> {
        let (tag, size, has_stream) = (offer.tag, offer.size, offer.stream.is_some());
        if let Some((file, state)) = self.find_file(friend, tag, |_, it| it.is_incoming)? {
            return self.offered_again(file, state, offer).map(|()| None);
        }
        let is_admitted = self.admit_file(friend, size)?;
        let name = &names::file_name(offer.name);
        let id = self.insert_file(friend, MessageState::Receiving, Offered { name, ..offer })?;
        match (is_admitted, size, has_stream) {
            (true, 1.., _) => return Ok(None),
            (true, 0, _) => self.set_state(id, MessageState::Received)?,
            (false, 0, _) => self.set_state(id, MessageState::Offered)?,
            (false, _, true) => {
                self.set_state(id, MessageState::Offered)?;
                self.raise_revision()?;
                self.tell_friend(friend, tag, &Payload::Postponed)?;
            }
            // Its parts are messages that the sender cannot hold back.
            (false, _, false) => return self.decline(friend, tag, id).map(|()| None),
        }
        self.forget_file_key(id).map(|()| Some(id))
    }

    /// Takes the next bytes of a file. Returns its message if they were the last.
    pub(super) fn file_part_arrived(
        &mut self,
        friend: ContactId,
        tag: Tag,
        position: u32,
        bytes: &[u8],
    ) -> Result<Option<MessageId>, StoreError> {
        let is_open = |_: &FileRow, it: &MessageRow| it.state == MessageState::Receiving;
        let Some((mut file, _)) = self.find_file(friend, tag, is_open)? else {
            return Ok(None);
        };
        // Parts come in order and once each, so anything else is a file that cannot be made whole.
        let (id, missing) = (file.message, (file.size - file.transferred) as usize);
        if position != file.transferred || !(1..=missing).contains(&bytes.len()) {
            return self.decline(friend, tag, id).map(|()| None);
        }
        self.put(FilePartRow {
            message: id,
            position,
            bytes: bytes.into(),
        });
        file.transferred += bytes.len() as u32;
        self.put(file);
        if bytes.len() < missing {
            return Ok(None);
        }
        self.set_state(id, MessageState::Received)?;
        self.forget_file_key(id).map(|()| Some(id))
    }

    /// The friend has cancelled a file, which has one of `states` here.
    pub(super) fn file_cancelled(
        &mut self,
        friend: ContactId,
        tag: Tag,
        states: &[MessageState],
    ) -> Result<(), StoreError> {
        while let Some((file, _)) =
            self.find_file(friend, tag, |_, it| states.contains(&it.state))?
        {
            self.stop_file(file.message)?;
        }
        Ok(())
    }

    pub(super) fn stop_file(&mut self, id: MessageId) -> Result<(), StoreError> {
        self.delete_all::<OutboxRow>(Outbox::For(id));
        self.discard_file(id)?;
        self.raise_revision()?;
        self.set_state(id, MessageState::Cancelled)
    }

    /// Drops the contents and the key of a file.
    pub(super) fn discard_file(&mut self, id: MessageId) -> Result<(), StoreError> {
        self.delete_contents(id);
        self.forget_file_key(id)
    }

    pub(super) fn delete_contents(&mut self, id: MessageId) {
        self.delete_all::<FilePartRow>(FileParts(id, 0..u32::MAX));
    }

    /// Queues a message that no history shows.
    pub(super) fn tell_friend(
        &mut self,
        friend: ContactId,
        tag: Tag,
        payload: &Payload<'_>,
    ) -> Result<(), StoreError> {
        self.queue(Rank::Text, friend, None, payload.encode(tag))
    }

    /// Only a file that the user has accepted goes on, and only at the size that they saw.
    fn offered_again(
        &mut self,
        mut file: FileRow,
        state: MessageState,
        offer: Offered<'_>,
    ) -> Result<(), StoreError> {
        if offer.stream.is_none() {
            return Ok(());
        }
        if state != MessageState::Receiving || file.size != offer.size || !file.is_postponed() {
            return self.raise_revision();
        }
        (file.number, file.key) = offer.stream.unzip();
        self.put(file);
        Ok(())
    }

    fn decline(&mut self, friend: ContactId, tag: Tag, id: MessageId) -> Result<(), StoreError> {
        self.stop_file(id)?;
        self.tell_friend(friend, tag, &Payload::Declined)
    }

    /// With its key, a stolen home would open the chunks of a file that is long gone from it.
    fn forget_file_key(&mut self, id: MessageId) -> Result<(), StoreError> {
        self.update(id, |file: &mut FileRow| {
            (file.key, file.outbox_id) = (None, None);
        })
    }

    fn insert_file(
        &mut self,
        friend: ContactId,
        state: MessageState,
        offer: Offered<'_>,
    ) -> Result<MessageId, StoreError> {
        let content = Content::new(INLINE_OFFER, offer.name.into()).written_at(offer.written);
        let tag = self.free_tag(friend, Some(offer.tag))?;
        let message = self.record(friend, state, content, None)?;
        self.update(message, |row: &mut MessageRow| {
            (row.tag, row.lifetime) = (tag, offer.lifetime);
        })?;
        let (number, key) = offer.stream.unzip();
        self.put(FileRow {
            message,
            tag: offer.tag,
            size: offer.size,
            transferred: 0,
            path: None,
            number,
            key,
            outbox_id: None,
        });
        Ok(message)
    }
}
