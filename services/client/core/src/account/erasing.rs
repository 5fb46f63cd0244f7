//! Deletes a message with all that holds a part of it, and lists what only the driver can erase.

use std::{
    ffi::OsString,
    os::unix::ffi::{OsStrExt, OsStringExt},
    path::{Path, PathBuf},
};

use super::{Transaction, View};
use crate::{
    content::Content,
    error::{Error, MessageError},
    records::{MessageId, MessageState},
    storage::{
        AccountRow, ContactRow, DownloadRow, Downloads, FileRow, MessageRow, Messages, Outbox,
        OutboxRow, Page, Row, SearchRow, StoreError,
    },
    wire::SyncMessage,
};

/// So that a long absence does not make one transaction of a whole history.
const EXPIRED_AT_ONCE: usize = 256;

/// What is left of deleted messages outside the rows: these files, and the store's log.
pub struct Erasure {
    /// The copies in the download folder.
    pub downloads: Vec<Download>,
    amendments: i64,
}

/// A file as the client wrote it. One that differs from this is the user's, and stays.
pub struct Download {
    /// Where.
    pub path: PathBuf,
    /// In bytes.
    pub size: u64,
    /// BLAKE3. `None` if an earlier schema saved it, which did not note whether the user chose the folder.
    pub digest: Option<[u8; 32]>,
}

impl View<'_> {
    /// Whether [`Transaction::expire`] would delete anything at this Unix time.
    pub fn has_expired(&self, now_ms: u64) -> Result<bool, StoreError> {
        Ok(self.first::<MessageRow>(expired(now_ms))?.is_some())
    }

    /// What deletions have left to do. It is on record, so that a crash cannot skip it.
    pub fn pending_erasure(&self) -> Result<Option<Erasure>, StoreError> {
        let Some(amendments) = self.account()?.unerased else {
            return Ok(None);
        };
        let download = |row: DownloadRow| Download {
            path: OsString::from_vec(row.path).into(),
            size: row.size.into(),
            digest: row.digest,
        };
        let downloads = self.all(Downloads::Due)?.into_iter().map(download);
        Ok(Some(Erasure {
            downloads: downloads.collect(),
            amendments,
        }))
    }
}

impl Transaction<'_> {
    /// Deletes a message here only. What has not left of one of ours is never sent.
    pub fn delete_message(&mut self, id: MessageId) -> Result<(), Error> {
        let message: MessageRow = self.get(id)?.ok_or(MessageError::Unknown(id))?;
        if let Some(tag) = message.tag {
            let uid = self.row::<ContactRow>(message.contact)?.uid;
            self.tell_own(&SyncMessage::Forget(uid, Some(tag)))?;
        }
        Ok(self.erase_for_us(&message)?)
    }

    /// Deletes some of the messages whose time is up. Repeat it while [`View::has_expired`].
    pub fn expire(&mut self) -> Result<(), StoreError> {
        let due = self.page::<MessageRow>(expired(self.now_ms), Page::First(EXPIRED_AT_ONCE))?;
        for message in due {
            self.erase(&message)?;
        }
        Ok(())
    }

    /// The files of an erasure are gone.
    pub fn downloads_erased(&mut self, erasure: &Erasure) -> Result<(), StoreError> {
        for download in &erasure.downloads {
            for row in self.all::<DownloadRow>(at(&download.path))? {
                if row.is_due {
                    self.delete::<DownloadRow>(row.key());
                }
            }
        }
        Ok(())
    }

    /// After that, the store's log has been emptied.
    pub fn log_erased(&mut self, erasure: &Erasure) -> Result<(), StoreError> {
        self.update((), |account: &mut AccountRow| {
            account.unerased.take_if(|last| *last == erasure.amendments);
        })
    }

    /// Notes that a file is now at `path`. With a digest it is a download, which goes with its message.
    pub(super) fn note_copy(
        &mut self,
        file: &FileRow,
        path: &Path,
        digest: Option<[u8; 32]>,
    ) -> Result<(), StoreError> {
        // The name was free, so whatever was there before is gone.
        self.delete_all::<DownloadRow>(at(path));
        if digest.is_some() {
            let last = self.page::<DownloadRow>(Downloads::Of(file.message), Page::Last(1))?;
            self.put(DownloadRow {
                message: file.message,
                copy: last.first().map_or(0, |last| last.copy + 1),
                path: path.as_os_str().as_bytes().into(),
                size: file.size,
                digest,
                is_due: false,
            });
        }
        Ok(())
    }

    pub(super) fn erase(&mut self, message: &MessageRow) -> Result<(), StoreError> {
        self.drop_unsent(message, |_| true)?;
        self.erase_parts(message.id)?;
        self.delete::<MessageRow>(message.id);
        Ok(())
    }

    pub(super) fn erase_for_us(&mut self, message: &MessageRow) -> Result<(), StoreError> {
        if self.is_file(message.id)? && message.state.is_open() {
            self.give_up_file(message.id)?;
        }
        // A post that we relay is not ours to keep from the other members.
        self.drop_unsent(message, |entry| {
            !message.is_incoming || entry.kind == Content::SYNC
        })?;
        self.erase_parts(message.id)?;
        self.delete::<MessageRow>(message.id);
        Ok(())
    }

    /// Its author has deleted it for everybody.
    pub(super) fn leave_tombstone(&mut self, message: MessageRow) -> Result<(), StoreError> {
        let id = message.id;
        if self.get::<FileRow>(id)?.is_some() && message.state.is_open() {
            self.stop_file(id)?;
        }
        self.drop_unsent(&message, |_| true)?;
        self.erase_parts(id)?;
        self.put(MessageRow {
            kind: Some(Content::DELETED),
            state: match (message.is_incoming, message.state.is_undelivered()) {
                (true, _) => MessageState::Received,
                (false, true) => message.state,
                (false, false) => MessageState::Delivered,
            },
            body: Vec::new(),
            reply_to: None,
            reply_tag: None,
            edited: None,
            unsent: None,
            reactions: None,
            ..message
        });
        Ok(())
    }

    /// Something has left the rows that must not stay in the store's log.
    pub(super) fn note_deletion(&mut self) -> Result<(), StoreError> {
        self.note_amendment()?;
        self.update((), |it: &mut AccountRow| it.unerased = Some(it.amendments))
    }

    /// Drops the outbox entries that still hold a message in the clear.
    fn drop_unsent(
        &mut self,
        message: &MessageRow,
        may_go: impl Fn(&OutboxRow) -> bool,
    ) -> Result<(), StoreError> {
        // What waits for a tombstone is the deletion itself.
        if message.kind == Some(Content::DELETED) {
            return Ok(());
        }
        for entry in self.all::<OutboxRow>(Outbox::For(message.id))? {
            if entry.body.is_some() && may_go(&entry) {
                self.delete::<OutboxRow>(entry.id);
                self.raise_revision()?;
            }
        }
        Ok(())
    }

    fn erase_parts(&mut self, id: MessageId) -> Result<(), StoreError> {
        if self.get::<FileRow>(id)?.is_some() {
            self.withdraw_uploads(id)?;
            self.delete_contents(id);
            self.delete::<FileRow>(id);
            for download in self.all::<DownloadRow>(Downloads::Of(id))? {
                self.put(DownloadRow {
                    is_due: true,
                    ..download
                });
            }
        }
        self.delete::<SearchRow>(id);
        self.note_deletion()
    }
}

fn expired(now_ms: u64) -> Messages {
    Messages::Expired(i64::try_from(now_ms).unwrap_or(i64::MAX))
}

fn at(path: &Path) -> Downloads {
    Downloads::At(path.as_os_str().as_bytes().into())
}
