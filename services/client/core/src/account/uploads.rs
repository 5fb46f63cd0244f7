//! Files that leave: the bytes are rows of the store, and each device that gets them has an upload.
//!
//! A friend's devices are offered a file with its key, so that it can wait for them in the cluster.
//! Anybody else gets a post, and asks for the bytes.

use std::ops::Range;

use rand::RngExt;

use super::{MAX_UNASKED_FILE_BYTES, Transaction, View, outbox::Rank, posting::Audience};
use crate::{
    content::Content,
    error::{Error, FileError},
    keys::FileKey,
    limits::{MAX_FILE_BYTES, MAX_FILE_NAME_BYTES, MAX_OPEN_FILES},
    payload::{FILE_PART, INLINE_OFFER, Offer, Payload},
    records::{ContactId, MessageId, MessageState, OutboxId, Tag},
    storage::{
        ContactRow, FilePartRow, FileParts, FileRow, Files, LinkRow, MessageRow, OURSELVES, Outbox,
        OutboxRow, Row, StoreError, UploadRow, Uploads,
    },
    wire::Body,
};

/// A file that is being queued. It is filled part by part, so that it is never whole in memory.
#[must_use = "it is not queued until it is finished"]
pub struct NewFile {
    audience: Audience,
    name: String,
    id: MessageId,
    size: usize,
    hasher: blake3::Hasher,
}

impl NewFile {
    /// The size of every part but the last.
    pub const PART_BYTES: usize = 32 * 1024;
}

impl View<'_> {
    /// Some bytes of the file that an entry stands for, if they are still there.
    pub(crate) fn outgoing_bytes(
        &self,
        entry: OutboxId,
        range: Range<u32>,
    ) -> Result<Option<Vec<u8>>, StoreError> {
        let Some(upload) = self.first::<UploadRow>(Uploads::SentAs(entry))? else {
            return Ok(None);
        };
        // A file that we pass on is in the parts that it came in, of which none is longer than ours.
        let earliest = range.start.saturating_sub(NewFile::PART_BYTES as u32 - 1);
        let parts = self.all::<FilePartRow>(FileParts(upload.message, earliest..range.end))?;
        let skipped = parts
            .first()
            .and_then(|first| range.start.checked_sub(first.position));
        let bytes = Vec::from_iter(parts.into_iter().map(|part| part.bytes)).concat();
        let wanted = skipped.map(|skipped| skipped as usize..skipped as usize + range.len());
        Ok(wanted.and_then(|wanted| bytes.get(wanted)).map(Vec::from))
    }

    fn upload(&self, link: ContactId, tag: Tag) -> Result<Option<UploadRow>, StoreError> {
        let files = self.all::<FileRow>(Files::Tagged(tag))?.into_iter();
        let mut uploads = files.filter_map(|file| self.get((file.message, link)).transpose());
        uploads.next().transpose()
    }
}

impl Transaction<'_> {
    /// Begins a file for a friend or a group. `expected_size` only lets a large one be refused early.
    pub fn begin_file(
        &mut self,
        name: &str,
        file_name: &str,
        expected_size: u64,
    ) -> Result<NewFile, Error> {
        if expected_size > MAX_FILE_BYTES as u64 {
            return Err(FileError::TooLarge.into());
        }
        if file_name.len() > MAX_FILE_NAME_BYTES {
            return Err(FileError::NameTooLong.into());
        }
        let audience = self.audience(name)?;
        let contact = audience.contact.id;
        for link in self.links(contact)? {
            if self.count::<OutboxRow>(Outbox::ImmediateOfKind(link.contact, FILE_PART))?
                >= MAX_OPEN_FILES
            {
                return Err(FileError::TooMany(name.into()).into());
            }
        }
        // An offer with no name answers a request for a post's bytes.
        let name = if file_name.is_empty() {
            "file"
        } else {
            file_name
        }
        .to_owned();
        let content = Content::new(INLINE_OFFER, name.clone().into());
        let id = self.record(contact, MessageState::Queued, content, None)?;
        self.put(FileRow::new(id, Tag::default(), 0));
        Ok(NewFile {
            audience,
            name,
            id,
            size: 0,
            hasher: blake3::Hasher::new(),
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
        file.hasher.update(&bytes);
        self.put(FilePartRow {
            message: file.id,
            position,
            bytes,
        });
        Ok(())
    }

    /// Queues a file that has all its parts.
    pub fn finish_file(&mut self, file: NewFile) -> Result<MessageId, Error> {
        let (id, size) = (file.id, file.size as u32);
        self.update(id, |row: &mut FileRow| row.size = size)?;
        let post = Body::File {
            size,
            digest: file.hasher.finalize().into(),
            lifetime: file.audience.contact.lifetime,
            name: file.name,
        };
        self.publish(&file.audience, post, Some(id))?;
        self.release_bytes(id)?;
        Ok(id)
    }

    pub(super) fn offer_to_friend(
        &mut self,
        friend: ContactId,
        id: MessageId,
    ) -> Result<(), StoreError> {
        for link in self.links(friend)? {
            let upload = UploadRow::new(id, link.contact, Some(friend));
            let size = self.offer(upload.clone(), true)?;
            if size as usize > MAX_UNASKED_FILE_BYTES {
                self.hold_back(upload)?;
            }
        }
        Ok(())
    }

    /// These links have been sent a message's post. If that is a file, its bytes wait until they ask.
    pub(super) fn expect_requests(
        &mut self,
        id: MessageId,
        links: &[LinkRow],
    ) -> Result<(), StoreError> {
        if self.get::<FileRow>(id)?.is_none_or(|file| file.size == 0) {
            return Ok(());
        }
        for link in links {
            let person = Some(link.person).filter(|&person| person != OURSELVES);
            if self.get::<UploadRow>((id, link.contact))?.is_none() {
                self.hold_back(UploadRow::new(id, link.contact, person))?;
            }
        }
        Ok(())
    }

    /// The device will not take our file yet, so its cells are given up.
    pub(super) fn file_postponed(&mut self, link: ContactId, tag: Tag) -> Result<(), StoreError> {
        let Some(upload) = self.upload(link, tag)?.filter(|it| it.key.is_some()) else {
            return Ok(());
        };
        let id = upload.message;
        self.hold_back(upload)?;
        self.show_progress(id)?;
        self.raise_revision()?;
        self.settle(id)
    }

    /// The device asks for a file that we have held back.
    pub(super) fn file_accepted(&mut self, link: ContactId, tag: Tag) -> Result<(), StoreError> {
        match self.upload(link, tag)?.filter(|it| it.key.is_none()) {
            Some(upload) => self.offer(upload, false).map(drop),
            None => Ok(()),
        }
    }

    /// A friend's file is cancelled once none of their devices wants it. A group's goes on to the others.
    pub(super) fn file_declined(&mut self, link: &LinkRow, tag: Tag) -> Result<(), StoreError> {
        for file in self.all::<FileRow>(Files::Tagged(tag))? {
            let message = self.row::<MessageRow>(file.message)?;
            let is_theirs = file.link.is_none() && message.contact == link.person;
            match self.get::<UploadRow>((message.id, link.contact))? {
                Some(upload) => self.drop_upload(&upload)?,
                None if is_theirs => {
                    self.delete_all::<OutboxRow>(Outbox::ForLink(message.id, link.contact))
                }
                None => continue,
            }
            let is_awaited = self
                .first::<OutboxRow>(Outbox::AwaitedFor(message.id))?
                .is_some();
            // The acknowledgement of the last part may have come first.
            let has_arrived =
                message.state == MessageState::Delivered && self.links(link.person)?.len() > 1;
            match is_theirs && !is_awaited && !has_arrived {
                true => self.stop_file(message.id)?,
                false => self.settle(message.id)?,
            }
        }
        Ok(())
    }

    pub(super) fn upload_progressed(
        &mut self,
        entry: OutboxId,
        transferred: u32,
    ) -> Result<(), StoreError> {
        let Some(upload) = self.first::<UploadRow>(Uploads::SentAs(entry))? else {
            return Ok(());
        };
        let id = upload.message;
        self.put(UploadRow {
            transferred,
            ..upload
        });
        self.show_progress(id)
    }

    /// With its key, a stolen home would open the chunks of a file that is long gone from it.
    pub(super) fn upload_delivered(&mut self, entry: OutboxId) -> Result<(), StoreError> {
        let Some(upload) = self.first::<UploadRow>(Uploads::SentAs(entry))? else {
            return Ok(());
        };
        self.upload_progressed(entry, self.row::<FileRow>(upload.message)?.size)?;
        self.delete::<UploadRow>(upload.key());
        for other in self.all::<UploadRow>(Uploads::Of(upload.message))? {
            if other.person == upload.person {
                self.put(UploadRow {
                    person: None,
                    ..other
                });
            }
        }
        self.release_bytes(upload.message)
    }

    pub(super) fn drop_upload(&mut self, upload: &UploadRow) -> Result<(), StoreError> {
        self.delete_all::<OutboxRow>(Outbox::ForLink(upload.message, upload.link));
        self.delete::<UploadRow>(upload.key());
        self.raise_revision()?;
        self.release_bytes(upload.message)
    }

    /// Ends every upload of a file, and tells their devices. Returns whether there were any.
    pub(super) fn withdraw_uploads(&mut self, id: MessageId) -> Result<bool, StoreError> {
        let (tag, uploads) = (
            self.row::<FileRow>(id)?.tag,
            self.all::<UploadRow>(Uploads::Of(id))?,
        );
        for upload in &uploads {
            self.drop_upload(upload)?;
            self.tell_link(upload.link, tag, &Payload::Withdrawn)?;
        }
        Ok(!uploads.is_empty())
    }

    /// Drops a file's bytes, unless an upload or the user still needs them.
    pub(super) fn release_bytes(&mut self, id: MessageId) -> Result<(), StoreError> {
        if !self.row::<FileRow>(id)?.keeps_bytes && self.count::<UploadRow>(Uploads::Of(id))? == 0 {
            self.delete_contents(id);
        }
        Ok(())
    }

    /// Queues an offer under a new number and key, and then the bytes. Returns their size.
    fn offer(&mut self, mut upload: UploadRow, is_unasked: bool) -> Result<u32, StoreError> {
        let (id, mut link) = (upload.message, self.row::<ContactRow>(upload.link)?);
        let (file, message) = (self.row::<FileRow>(id)?, self.row::<MessageRow>(id)?);
        let (number, key) = (
            link.files_sent,
            FileKey::from(self.rng.random::<[u8; 32]>()),
        );
        link.files_sent += 1;
        self.put(link);
        let offer = Payload::Offer(Offer {
            size: file.size,
            number,
            key: key.clone(),
            lifetime: message.lifetime,
            name: &String::from_utf8_lossy(if is_unasked { &message.body } else { b"" }),
        });
        let content = offer
            .encode(file.tag)
            .written_at(Some((message.time_ms / 1000) as u32));
        let entry = self.new_entry(Rank::Text, upload.link, Some(id), content)?;
        self.put(OutboxRow {
            person: upload.person,
            ..entry
        });
        if file.size > 0 {
            upload.outbox_id = Some(self.queue_contents(&upload)?);
            (upload.number, upload.key) = (Some(number), Some(key));
            self.put(upload);
        }
        Ok(file.size)
    }

    /// An entry that the engine is never given stands for the bytes, so the file stays `queued`.
    fn hold_back(&mut self, upload: UploadRow) -> Result<(), StoreError> {
        self.queue_contents(&upload)?;
        self.put(UploadRow::new(upload.message, upload.link, upload.person));
        Ok(())
    }

    /// Replaces the entry that stands for the bytes. The engine fetches those as it needs them.
    fn queue_contents(&mut self, upload: &UploadRow) -> Result<OutboxId, StoreError> {
        for earlier in self.all::<OutboxRow>(Outbox::ForLink(upload.message, upload.link))? {
            if earlier.kind == FILE_PART {
                self.delete::<OutboxRow>(earlier.id);
            }
        }
        let content = Content::new(FILE_PART, Vec::new());
        let entry = self.new_entry(Rank::Text, upload.link, Some(upload.message), content)?;
        let id = entry.id;
        self.put(OutboxRow {
            body: None,
            person: upload.person,
            ..entry
        });
        Ok(id)
    }

    /// A file of ours is as far as its slowest person, each by their fastest device.
    fn show_progress(&mut self, id: MessageId) -> Result<(), StoreError> {
        let mut uploads = self.all::<UploadRow>(Uploads::Of(id))?;
        uploads.retain(|upload| upload.person.is_some());
        let of = |upload: &UploadRow| {
            let devices = uploads.iter().filter(|other| other.person == upload.person);
            devices.map(|device| device.transferred).max()
        };
        let slowest = uploads.iter().filter_map(of).min();
        self.update(id, |file: &mut FileRow| {
            file.transferred = slowest
                .filter(|_| file.link.is_none())
                .unwrap_or(file.transferred);
        })
    }
}

impl UploadRow {
    fn new(message: MessageId, link: ContactId, person: Option<ContactId>) -> Self {
        Self {
            message,
            link,
            person,
            transferred: 0,
            number: None,
            key: None,
            outbox_id: None,
        }
    }
}
