//! One client at a time, and a way for other processes to tell that there is one.

use std::{
    fs::{File, TryLockError},
    os::unix::fs::OpenOptionsExt,
    path::Path,
    time::Duration,
};

use super::Home;
use crate::{Error, error::file_failed};

const RUN: &str = "run.lock";
/// A second lock, because testing the first would make a client that starts just then give up.
const ONLINE: &str = "online.lock";

/// Another process may be copying a large file in from a slow disk. A client that gave up would halt.
const CLIENT_BUSY_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

/// Held by the one client that is at work on a home. The system releases it if that one dies.
pub(crate) struct RunLock {
    files: Vec<File>,
}

impl Home {
    /// Whether some process is keeping this account online, or trying to.
    pub fn is_running(&self) -> Result<bool, Error> {
        let Some(directory) = self.directory() else {
            return Ok(false);
        };
        let path = directory.join(ONLINE);
        match lock_file(&path)?.try_lock_shared() {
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
        self.note_connection(crate::Connection::Connecting)?;
        self.database.busy_timeout(CLIENT_BUSY_TIMEOUT)?;
        if let Some(directory) = self.directory() {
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
