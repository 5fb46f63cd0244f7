//! The room on a home's disk, and the ballast: a file that is given up when the disk is full, so
//! that a friend can still be removed and the account exported.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use super::{Home, database};
use crate::Error;

const BALLAST: &str = "ballast";
/// Twice what the log holds before it is copied into the database.
const BALLAST_BYTES: u64 = 2 << 20;

/// The size of a disk, and what of it this user may still fill.
pub(super) struct Room {
    total: u64,
    available: u64,
}

impl Room {
    pub(super) fn of(path: &Path) -> io::Result<Self> {
        let disk = rustix::fs::statvfs(path)?;
        Ok(Self {
            total: disk.f_blocks.saturating_mul(disk.f_frsize),
            available: disk.f_bavail.saturating_mul(disk.f_frsize),
        })
    }

    /// What friends' files may take: all but a reserve of a tenth of the disk, within limits.
    pub(super) fn for_files(&self) -> u64 {
        let reserve = (self.total / 10).clamp(4 << 20, 256 << 20);
        self.available.saturating_sub(reserve)
    }

    fn ballast(&self) -> u64 {
        BALLAST_BYTES.min(self.total / 8)
    }
}

/// The ballast's room, which it takes back when this is dropped.
pub(crate) struct Loan(Option<PathBuf>);

impl Drop for Loan {
    fn drop(&mut self) {
        if let Some(directory) = &self.0 {
            fill_ballast(directory, |_| true).ok();
        }
    }
}

impl Home {
    /// Frees room for a small change that must work on a full disk.
    pub(crate) fn borrow_room(&self) -> Loan {
        if let Some(directory) = self.directory() {
            shrink_ballast(directory, 0).ok();
        }
        Loan(self.directory.clone())
    }

    /// Refuses a file of ours that would fill the disk: it passes through the log, so it is there
    /// twice for a moment.
    pub(super) fn check_room_to_send(&self, size: u64) -> Result<(), Error> {
        match self.directory().map(Room::of) {
            Some(Ok(room)) if room.available < size * 9 / 4 => Err(Error::DiskFull),
            _ => Ok(()),
        }
    }
}

/// Whether the database and its log would fit on their disk once more.
pub(super) fn has_room_for_copy(directory: &Path) -> bool {
    let size = |suffix| {
        let path = directory.join([database::FILE_NAME, suffix].concat());
        fs::metadata(path).map_or(0, |metadata| metadata.len())
    };
    Room::of(directory).is_ok_and(|room| room.available > size("") + size("-wal") + room.ballast())
}

/// Makes the ballast whole, unless room is so short that another process may be relying on it.
pub(super) fn keep_ballast(directory: &Path) {
    fill_ballast(directory, |room| room.available > 2 * room.ballast()).ok();
}

/// Frees room for the index of the log, which a database needs even to be read. However often this
/// is called, most of the ballast stays.
pub(super) fn make_room_to_open(directory: &Path) {
    let shrink = |room: Room| shrink_ballast(directory, room.ballast() / 16 * 15);
    Room::of(directory).and_then(shrink).ok();
}

fn fill_ballast(directory: &Path, may_fill: impl Fn(&Room) -> bool) -> io::Result<()> {
    let (path, room) = (directory.join(BALLAST), Room::of(directory)?);
    let size = fs::metadata(&path).map_or(0, |metadata| metadata.len());
    if size < room.ballast() && may_fill(&room) {
        let mut options = File::options();
        let mut file = options.write(true).create(true).mode(0o600).open(path)?;
        // Not zeros, which some file systems keep in no room at all.
        let mut noise = blake3::Hasher::new().finalize_xof().take(room.ballast());
        io::copy(&mut noise, &mut file)?;
    }
    Ok(())
}

fn shrink_ballast(directory: &Path, size: u64) -> io::Result<()> {
    let file = File::options().write(true).open(directory.join(BALLAST))?;
    file.set_len(file.metadata()?.len().min(size))?;
    // Some file systems give the room out only once this is on disk.
    file.sync_all()
}
