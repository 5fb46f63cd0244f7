//! Takes received files out of the database and into a folder.

use std::{
    fs,
    io::{self, BufWriter},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use rusqlite::{Transaction, TransactionBehavior};

use super::{
    Home, MessageId, MessageState, contents,
    database::{execute, private_directory, rows},
    disk::Room,
    staging::Staged,
};
use crate::{Error, error::file_failed, names};

impl Home {
    /// Writes a received file into `folder`, or the download folder, under a name that is free.
    ///
    /// An encrypted home keeps its own copy. Any other has none afterwards.
    pub fn save_file(&mut self, id: MessageId, folder: Option<&Path>) -> Result<PathBuf, Error> {
        let found = self.message(id)?.and_then(|m| Some((m.state, m.file?)));
        let (state, file) = found.ok_or(Error::UnknownFile(id))?;
        if state != MessageState::Received {
            return Err(Error::FileState(id, "saved", state));
        }
        // One snapshot, since another process may be saving it too.
        let snapshot = Transaction::new_unchecked(&self.database, TransactionBehavior::Deferred)?;
        if u64::from(contents::size(&snapshot, id)?) != file.size {
            let path = self.message(id)?.and_then(|message| message.file?.path);
            return Err(Error::AlreadySaved(path.unwrap_or_default()));
        }

        let (folder, may_use_reserve) = match folder {
            Some(folder) => (folder.into(), true),
            None => (self.download_folder()?.ok_or(Error::InMemory)?, false),
        };
        private_directory(&folder)?;
        let room = Room::of(&folder).map_err(file_failed(&folder))?.for_files();
        if file.size > room && !may_use_reserve {
            return Err(Error::NoRoomForFile(file.size - room));
        }
        let name = names::file_name(&file.name);
        let staged = Staged::new(&folder.join(&name)).map_err(file_failed(&folder))?;
        contents::copy_out(&snapshot, id, BufWriter::new(&staged.file), &folder)?;
        drop(snapshot);
        let path = publish(staged, &folder, &name).map_err(file_failed(&folder))?;
        match self.note_saved(id, &path) {
            // The user asked for it, perhaps to rescue it from this very disk.
            Err(Error::DiskFull) if may_use_reserve => Ok(path),
            // Or the next try would write it once more.
            Err(error) => fs::remove_file(&path)
                .map_err(file_failed(&path))
                .and(Err(error)),
            Ok(()) => Ok(path),
        }
    }

    fn note_saved(&self, id: MessageId, path: &Path) -> Result<(), Error> {
        let transaction = self.write()?;
        let update = "UPDATE files SET path = ?2 WHERE message = ?1";
        execute(&transaction, update, (id, path.as_os_str().as_bytes()))?;
        if !self.is_encrypted() {
            contents::delete(&transaction, id)?;
        }
        Ok(transaction.commit()?)
    }

    /// The received files that should be in the download folder and are not. An encrypted home
    /// writes nothing in the clear unless it has been given a folder.
    pub(crate) fn unsaved_files(&self) -> Result<Vec<MessageId>, Error> {
        let has_default = self.directory.is_some() && !self.is_encrypted();
        if !has_default && self.chosen_download_folder()?.is_none() {
            return Ok(Vec::new());
        }
        let query = "SELECT id FROM files CROSS JOIN messages ON id = message
                     WHERE path IS NULL AND state = 'received' ORDER BY message";
        let ids = rows(&self.database, query, [])?;
        Ok(ids.into_iter().map(|(id,)| id).collect())
    }
}

/// The file appears whole or not at all, and replaces nothing, not even a dangling link.
fn publish(mut file: Staged, folder: &Path, name: &str) -> io::Result<PathBuf> {
    let folder = std::path::absolute(folder)?;
    for name in names::numbered_files(name) {
        let path = folder.join(name);
        match file.publish(&path) {
            Err(clash) if clash.kind() == io::ErrorKind::AlreadyExists => {}
            other => return other.map(|()| path),
        }
    }
    unreachable!("there is always another number")
}
