//! Deletes messages, and then what the database's log and the download folder still have of them.

use std::{
    fs::{self, File},
    io,
    time::Duration,
};

use pingpong_client_core::{Download, MessageId};
use pingpong_client_transport::since_epoch;

use super::{Home, database::BUSY_TIMEOUT};
use crate::error::{Error, file_failed};

/// How long to wait for other readers of the log. The next call tries again.
const LOG_TIMEOUT: Duration = Duration::from_millis(250);

impl Home {
    /// Deletes a message here only, with its download. What has not left of one of ours is never sent.
    pub fn delete(&mut self, id: MessageId) -> Result<(), Error> {
        let _room = self.borrow_room();
        self.write(|account| account.delete_message(id))?;
        self.erase_leftovers(BUSY_TIMEOUT)
    }

    /// Deletes a text or a file of ours for everybody. A mark stays in its place.
    pub fn delete_for_all(&mut self, id: MessageId) -> Result<(), Error> {
        let _room = self.borrow_room();
        self.change(|account| account.delete_for_all(id))?;
        self.erase_leftovers(BUSY_TIMEOUT)
    }

    /// Deletes the messages whose time is up. Cheap if there are none.
    ///
    /// Opening a home does this, and so does a running client all the time. Only a program that
    /// keeps a home open with none running needs to call it.
    pub fn expire(&mut self) -> Result<(), Error> {
        while self.read(|account| account.has_expired(since_epoch().as_millis() as u64))? {
            match self.write(|account| account.expire()) {
                Err(Error::DiskFull) => {
                    let _room = self.borrow_room();
                    self.write(|account| account.expire())?;
                    self.erase_leftovers(LOG_TIMEOUT)?;
                }
                expired => expired?,
            }
        }
        self.erase_leftovers(LOG_TIMEOUT)
    }

    /// As [`Self::expire`], for callers with other work. What a disk refuses stays on record.
    pub(crate) fn expire_if_possible(&mut self) -> Result<(), Error> {
        match self.expire() {
            Err(Error::DiskFull | Error::File { .. }) => Ok(()),
            other => other,
        }
    }

    /// A download that cannot be removed is an error, which does not keep the log from being emptied.
    pub(super) fn erase_leftovers(&self, timeout: Duration) -> Result<(), Error> {
        let Some(mut erasure) = self.read(|account| account.pending_erasure())? else {
            return Ok(());
        };
        let mut failure = None;
        erasure.downloads.retain(|download| {
            let removed = self.remove_download(download);
            removed.map_err(|error| failure = Some(error)).is_ok()
        });
        self.write(|account| account.downloads_erased(&erasure))?;
        if self.empty_log(timeout)? && failure.is_none() {
            self.write(|account| account.log_erased(&erasure))?;
        }
        failure.map_or(Ok(()), Err)
    }

    /// Otherwise deleted pages would live on in the write-ahead log. False if a reader needs it.
    pub(super) fn empty_log(&self, timeout: Duration) -> Result<bool, Error> {
        let connection = self.connection();
        connection.busy_timeout(timeout)?;
        let checkpoint = "PRAGMA wal_checkpoint(TRUNCATE)";
        let is_busy = connection.query_row(checkpoint, [], |row| row.get::<_, bool>(0));
        connection.busy_timeout(BUSY_TIMEOUT)?;
        Ok(!is_busy?)
    }

    fn remove_download(&self, download: &Download) -> Result<(), Error> {
        let (path, folder) = (&download.path, self.download_folder()?);
        let remove = || {
            let found = fs::symlink_metadata(path)?;
            let is_as_written = found.is_file()
                && found.len() == download.size
                && match download.digest {
                    Some(digest) => {
                        let mut hasher = blake3::Hasher::new();
                        hasher.update_reader(File::open(path)?)?.finalize() == digest
                    }
                    None => {
                        path.parent() == folder.map(std::path::absolute).transpose()?.as_deref()
                    }
                };
            match is_as_written {
                true => fs::remove_file(path),
                false => Ok(()),
            }
        };
        match remove() {
            Err(gone) if gone.kind() == io::ErrorKind::NotFound => Ok(()),
            other => other.map_err(file_failed(path)),
        }
    }
}
