//! Files in a history, and how one arrives: an offer, and then its bytes as rows of the store.

use std::{os::unix::ffi::OsStrExt, path::Path};

use super::{Transaction, View, outbox::Rank};
use crate::{
    content::Content,
    error::{Error, FileAction, FileError},
    keys::FileKey,
    names,
    payload::{INLINE_OFFER, Payload},
    records::{Author, ContactId, Message, MessageId, MessageState, Tag},
    storage::{
        FilePartRow, FileParts, FileRow, Files, LinkRow, MessageRow, OURSELVES, Outbox, OutboxRow,
        Page, StoreError,
    },
};

impl FileRow {
    pub(super) fn new(message: MessageId, tag: Tag, size: u32) -> Self {
        Self {
            message,
            tag,
            size,
            transferred: 0,
            path: None,
            link: None,
            number: None,
            key: None,
            digest: None,
            relay: None,
            keeps_bytes: false,
        }
    }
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

    pub(super) fn is_file(&self, id: MessageId) -> Result<bool, StoreError> {
        Ok(self.get::<FileRow>(id)?.is_some())
    }

    pub(super) fn file_with_message(&self, id: MessageId) -> Result<(FileRow, MessageRow), Error> {
        let file = self.get(id)?.ok_or(FileError::Unknown(id))?;
        Ok((file, self.row(id)?))
    }

    fn incoming_file(
        &self,
        link: ContactId,
        tag: Tag,
    ) -> Result<Option<(FileRow, MessageState)>, StoreError> {
        let mut files = self.all::<FileRow>(Files::Tagged(tag))?.into_iter();
        let Some(file) = files.find(|file| file.link == Some(link)) else {
            return Ok(None);
        };
        let state = self.row::<MessageRow>(file.message)?.state;
        Ok(Some((file, state)))
    }

    fn digest_of(&self, id: MessageId) -> Result<[u8; 32], StoreError> {
        let mut hasher = blake3::Hasher::new();
        while let bytes @ [_, ..] = &self.read_file(id, hasher.count() as u32)?[..] {
            hasher.update(bytes);
        }
        Ok(hasher.finalize().into())
    }
}

impl Transaction<'_> {
    /// Stops a file that is on its way or offered, in either direction, and tells the other side.
    pub fn cancel_file(&mut self, id: MessageId) -> Result<(), Error> {
        let (action, state) = (FileAction::Cancelled, self.file_with_message(id)?.1.state);
        match state.is_open() {
            true => Ok(self.give_up_file(id)?),
            false => Err(FileError::WrongState { id, action, state }.into()),
        }
    }

    /// Notes where a received file has been written, and drops the store's copy unless it is kept.
    /// One in the download folder comes with its BLAKE3 digest, and is erased with its message.
    pub fn file_saved(
        &mut self,
        id: MessageId,
        path: &Path,
        digest: Option<[u8; 32]>,
        keeps_bytes: bool,
    ) -> Result<(), Error> {
        // It may have been deleted while it was written.
        let (file, _) = self.file_with_message(id)?;
        self.note_copy(&file, path, digest)?;
        let path = Some(path.as_os_str().as_bytes().into());
        self.put(FileRow {
            path,
            keeps_bytes,
            ..file
        });
        Ok(self.release_bytes(id)?)
    }

    /// `stream` is the number and the key of its chunks, or `None` if its parts come as messages.
    pub(super) fn file_offered(
        &mut self,
        link: &LinkRow,
        (tag, size): (Tag, u32),
        name: &str,
        stream: Option<(u32, FileKey)>,
        (written, lifetime): (Option<u32>, Option<u32>),
    ) -> Result<(), StoreError> {
        if let Some((file, state)) = self.incoming_file(link.contact, tag)? {
            return self.offered_again(file, state, size, stream);
        }
        // It answers a request for a file that has been deleted since. The engine must drop it.
        if link.person == OURSELVES || (name.is_empty() && stream.is_some()) {
            return self.raise_revision();
        }
        let (friend, has_stream) = (link.person, stream.is_some());
        let is_admitted = self.admit_file(friend, size)?;
        let is_new = !self.has_seen(friend, tag)?;
        let id = self.insert_incoming(link, friend, (tag, size), name, written, None)?;
        self.update(id, |file: &mut FileRow| {
            (file.number, file.key) = stream.unzip()
        })?;
        self.update(id, |row: &mut MessageRow| {
            (row.tag, row.lifetime) = (is_new.then_some(tag), lifetime)
        })?;
        match (is_admitted, size, has_stream) {
            (true, 1.., _) => {}
            (true, 0, _) => self.file_is_whole(id)?,
            (false, 0, _) => self.leave_to_user(id)?,
            (false, _, true) => {
                self.leave_to_user(id)?;
                self.raise_revision()?;
                self.tell_link(link.contact, tag, &Payload::Postponed)?;
            }
            // Its parts are messages that the sender cannot hold back.
            (false, _, false) => self.give_up_file(id)?,
        }
        if is_new {
            self.note_seen(friend, tag);
            self.release(tag)?;
        }
        Ok(())
    }

    /// A file's post has come. Its bytes come from the same device, once we ask.
    pub(super) fn ask_for_file(&mut self, id: MessageId) -> Result<(), StoreError> {
        let file = self.row::<FileRow>(id)?;
        let link = self.row::<LinkRow>(file.link.ok_or(StoreError::Missing)?)?;
        let is_admitted = match link.person {
            OURSELVES => self.missing_room(0)? == 0,
            friend => self.admit_file(friend, file.size)?,
        };
        match (is_admitted, file.size) {
            (false, _) => self.leave_to_user(id),
            (true, 0) => self.file_is_whole(id),
            (true, _) => self.tell_link(link.contact, file.tag, &Payload::Accepted),
        }
    }

    pub(super) fn insert_incoming(
        &mut self,
        link: &LinkRow,
        contact: ContactId,
        (tag, size): (Tag, u32),
        name: &str,
        written: Option<u32>,
        author: Option<Author>,
    ) -> Result<MessageId, StoreError> {
        let content = Content::new(INLINE_OFFER, names::file_name(name).into()).written_at(written);
        let id = self.record(contact, MessageState::Receiving, content, author)?;
        self.put(FileRow {
            link: Some(link.contact),
            keeps_bytes: true,
            ..FileRow::new(id, tag, size)
        });
        Ok(id)
    }

    /// Takes the next bytes of a file.
    pub(super) fn file_part_arrived(
        &mut self,
        link: ContactId,
        tag: Tag,
        position: u32,
        bytes: &[u8],
    ) -> Result<(), StoreError> {
        let Some((mut file, MessageState::Receiving)) = self.incoming_file(link, tag)? else {
            return Ok(());
        };
        // Parts come in order and once each, so anything else is a file that cannot be made whole.
        let (id, missing) = (file.message, (file.size - file.transferred) as usize);
        if position != file.transferred || !(1..=missing).contains(&bytes.len()) {
            return self.give_up_file(id);
        }
        self.put(FilePartRow {
            message: id,
            position,
            bytes: bytes.into(),
        });
        file.transferred += bytes.len() as u32;
        self.put(file);
        match bytes.len() < missing {
            true => Ok(()),
            false => self.file_is_whole(id),
        }
    }

    /// A relayer may have changed the bytes, and then they are dropped.
    pub(super) fn file_is_whole(&mut self, id: MessageId) -> Result<(), StoreError> {
        if let Some(digest) = self.row::<FileRow>(id)?.digest
            && self.digest_of(id)? != digest
        {
            return self.stop_file(id);
        }
        self.forget_file_key(id)?;
        self.pass_file_on(id)?;
        self.set_state(id, MessageState::Received)?;
        self.announce_arrival(id)
    }

    pub(super) fn file_withdrawn(&mut self, link: ContactId, tag: Tag) -> Result<(), StoreError> {
        match self.incoming_file(link, tag)? {
            Some((file, state)) if state.is_open() => self.stop_file(file.message),
            _ => Ok(()),
        }
    }

    /// As [`Self::stop_file`], and tells the other side.
    pub(super) fn give_up_file(&mut self, id: MessageId) -> Result<(), StoreError> {
        let file = self.row::<FileRow>(id)?;
        match file.link {
            Some(link) => self.tell_link(link, file.tag, &Payload::Declined)?,
            // An empty file, and one of schema 1, has no upload.
            None if !self.withdraw_uploads(id)? => {
                for link in self.links(self.row::<MessageRow>(id)?.contact)? {
                    self.tell_link(link.contact, file.tag, &Payload::Withdrawn)?;
                }
            }
            None => {}
        }
        self.stop_file(id)
    }

    pub(super) fn stop_file(&mut self, id: MessageId) -> Result<(), StoreError> {
        self.withdraw_uploads(id)?;
        self.delete_all::<OutboxRow>(Outbox::For(id));
        self.delete_contents(id);
        self.forget_file_key(id)?;
        self.raise_revision()?;
        self.set_state(id, MessageState::Cancelled)
    }

    pub(super) fn delete_contents(&mut self, id: MessageId) {
        self.delete_all::<FilePartRow>(FileParts(id, 0..u32::MAX));
    }

    /// Queues a word about a file, unless the link has ended.
    pub(super) fn tell_link(
        &mut self,
        link: ContactId,
        tag: Tag,
        payload: &Payload<'_>,
    ) -> Result<(), StoreError> {
        match self.get::<LinkRow>(link)? {
            Some(_) => self.queue(Rank::Text, link, None, payload.encode(tag)),
            None => Ok(()),
        }
    }

    /// Only a file that the user has accepted goes on, and only at the size that they saw.
    fn offered_again(
        &mut self,
        mut file: FileRow,
        state: MessageState,
        size: u32,
        stream: Option<(u32, FileKey)>,
    ) -> Result<(), StoreError> {
        if stream.is_none() {
            return Ok(());
        }
        if state != MessageState::Receiving || file.size != size || !file.is_postponed() {
            return self.raise_revision();
        }
        (file.number, file.key) = stream.unzip();
        self.put(file);
        Ok(())
    }

    fn leave_to_user(&mut self, id: MessageId) -> Result<(), StoreError> {
        self.set_state(id, MessageState::Offered)?;
        self.forget_file_key(id)?;
        self.announce_arrival(id)
    }

    /// With its key, a stolen home would open the chunks of a file that is long gone from it.
    fn forget_file_key(&mut self, id: MessageId) -> Result<(), StoreError> {
        self.update(id, |file: &mut FileRow| file.key = None)
    }
}
