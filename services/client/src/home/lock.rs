//! One client at a time, and a way for other processes to tell that there is one.

use std::{
    fs::{File, TryLockError},
    io,
    os::unix::fs::OpenOptionsExt,
    path::Path,
    time::Duration,
};

use super::Home;
use crate::{Error, error::file_failed};

const RUN: &str = "run.lock";
/// A second lock, because testing the first would make a client that starts just then give up.
const ONLINE: &str = "online.lock";
/// Held while the client waits for room. Taking a lock writes nothing, so it works on a full disk.
const DISK_FULL: &str = "disk-full.lock";

/// Another process may be copying a large file in from a slow disk. A client that gave up would halt.
const CLIENT_BUSY_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

/// Held by the one client that is at work on a home. The system releases it if that one dies.
pub(crate) struct RunLock {
    files: Vec<File>,
}

/// Keeps the database from being replaced, or copies from being staged, while it is being opened.
/// It is on the directory, so it needs no room.
pub(super) struct ReplaceLock {
    _directory: File,
}

impl ReplaceLock {
    pub(super) fn shared(directory: &Path) -> Result<Self, Error> {
        Self::take(directory, File::lock_shared)
    }

    pub(super) fn exclusive(directory: &Path) -> Result<Self, Error> {
        Self::take(directory, File::lock)
    }

    fn take(directory: &Path, lock: fn(&File) -> io::Result<()>) -> Result<Self, Error> {
        // With the dot, anything but a directory is an error, and an empty path is the current one.
        match File::open(directory.join(".")).and_then(|file| lock(&file).map(|()| file)) {
            Ok(file) => Ok(Self { _directory: file }),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                Err(Error::NoAccount(directory.into()))
            }
            Err(cause) => Err(file_failed(directory)(cause)),
        }
    }
}

impl Home {
    /// Whether some process is keeping this account online, or trying to.
    pub fn is_running(&self) -> Result<bool, Error> {
        self.is_held(ONLINE)
    }

    pub(super) fn is_waiting_for_room(&self) -> Result<bool, Error> {
        self.is_held(DISK_FULL)
    }

    /// Tells other processes that the disk has halted the client, until the result is dropped.
    pub(crate) fn note_disk_full(&self) -> Option<File> {
        let file = lock_file(&self.directory()?.join(DISK_FULL)).ok()?;
        file.lock().ok().map(|()| file)
    }

    fn is_held(&self, name: &str) -> Result<bool, Error> {
        let Some(path) = self.directory().map(|directory| directory.join(name)) else {
            return Ok(false);
        };
        let file = match File::open(&path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(false),
            other => other.map_err(file_failed(&path))?,
        };
        match file.try_lock_shared() {
            Ok(()) => Ok(false),
            Err(TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(cause)) => Err(Error::File { path, cause }),
        }
    }

    /// Keeps every client out.
    pub(super) fn lock(&self) -> Result<RunLock, Error> {
        let Some(directory) = self.directory() else {
            return Ok(RunLock { files: Vec::new() });
        };
        let path = directory.join(RUN);
        let file = lock_file(&path)?;
        match file.try_lock() {
            Ok(()) => Ok(RunLock { files: vec![file] }),
            Err(TryLockError::WouldBlock) => Err(Error::AlreadyRunning(directory.into())),
            Err(TryLockError::Error(cause)) => Err(Error::File { path, cause }),
        }
    }

    /// Becomes the home's one client.
    pub(crate) fn claim(&self) -> Result<RunLock, Error> {
        let mut lock = self.lock()?;
        self.check_is_live()?;
        // Before anybody can take the last client's status for this one's.
        self.note_connection(pingpong_client_core::Connection::Connecting)?;
        self.connection().busy_timeout(CLIENT_BUSY_TIMEOUT)?;
        if let Some(directory) = self.directory() {
            // Now, since a full disk may not take even an empty file.
            lock_file(&directory.join(DISK_FULL))?;
            let path = directory.join(ONLINE);
            let file = lock_file(&path)?;
            file.lock().map_err(file_failed(&path))?;
            lock.files.push(file);
        }
        Ok(lock)
    }
}

fn lock_file(path: &Path) -> Result<File, Error> {
    let mut options = File::options();
    options.append(true).create(true).mode(0o600);
    options.open(path).map_err(file_failed(path))
}
