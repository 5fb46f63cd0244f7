//! Files that appear whole or not at all, and leave nothing readable if the process is killed.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, BufWriter, Read, Write},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use rusqlite::Connection;
use tempfile::{Builder, TempPath};
use zeroize::Zeroizing;

use super::{Key, database};
use crate::{Error, error::file_failed};

/// A private file that is being written. It goes unless it is published.
pub(super) struct Staged {
    pub(super) file: File,
    /// `None` if no folder lists the file, so that the system frees it when the process ends.
    name: Option<TempPath>,
    target: PathBuf,
}

impl Staged {
    /// An empty file for `target`'s folder. It has a name only where the file system insists.
    pub(super) fn new(target: &Path) -> io::Result<Self> {
        let target = std::path::absolute(target)?;
        match unnamed::create(folder_of(&target)?) {
            Ok(file) => Ok(Self {
                file,
                name: None,
                target,
            }),
            Err(_) => Self::named(&target),
        }
    }

    /// A copy of `database` under `key`. No page of it reaches a disk in any other form.
    pub(super) fn copy(
        database: &Connection,
        key: Option<&Key>,
        target: &Path,
    ) -> Result<Self, Error> {
        let Some(key) = key else {
            return Self::plain_copy(database, target);
        };
        // SQLite writes only to a file with a name.
        let staged = Self::named(target).map_err(file_failed(target))?;
        let options = ["?reserve=32&key=", &key.for_sqlite()].concat();
        let uri = Zeroizing::new(database::uri(staged.path())? + &Zeroizing::new(options));
        database.execute("VACUUM INTO ?1", [&**uri])?;
        Ok(staged)
    }

    /// Where an encrypted copy is.
    pub(super) fn path(&self) -> &Path {
        self.name.as_deref().expect("an encrypted copy has a name")
    }

    /// Gives the file this name in its folder. It replaces nothing, not even a dangling link.
    pub(super) fn publish(&mut self, path: &Path) -> io::Result<()> {
        self.file.sync_all()?;
        match self.name.take().map(|name| name.persist_noclobber(path)) {
            None => unnamed::link(&self.file, path)?,
            Some(Ok(())) => {}
            Some(Err(failure)) => {
                self.name = Some(failure.path);
                return Err(failure.error);
            }
        }
        File::open(folder_of(&self.target)?)?.sync_all()
    }

    /// Puts the file in its target's place.
    pub(super) fn replace(self) -> io::Result<()> {
        self.file.sync_all()?;
        let folder = folder_of(&self.target)?;
        let name = match self.name {
            Some(name) => name,
            // A link cannot replace a file, so this one has another name for an instant.
            None => (Builder::new().prefix(&prefix(&self.target)))
                .make_in(folder, |path| unnamed::link(&self.file, path))?
                .into_temp_path(),
        };
        name.persist(&self.target)?;
        File::open(folder)?.sync_all()
    }

    fn named(target: &Path) -> io::Result<Self> {
        let target = std::path::absolute(target)?;
        let file = (Builder::new().prefix(&prefix(&target))).tempfile_in(folder_of(&target)?)?;
        let (file, name) = file.into_parts();
        Ok(Self {
            file,
            name: Some(name),
            target,
        })
    }

    fn plain_copy(database: &Connection, target: &Path) -> Result<Self, Error> {
        let staged = Self::new(target).map_err(file_failed(target))?;
        let mut writer = BufWriter::with_capacity(1 << 16, &staged.file);
        let mut pages = database.prepare("SELECT data FROM sqlite_dbpage ORDER BY pgno")?;
        for page in pages.query_map([], |row| row.get::<_, Vec<u8>>(0))? {
            writer.write_all(&page?).map_err(file_failed(target))?;
        }
        writer.flush().map_err(file_failed(target))?;
        drop(writer);
        Ok(staged)
    }
}

/// Deletes what killed processes had staged for `target`. None may be staging for it now.
pub(super) fn sweep(target: &Path) {
    let prefix = prefix(target);
    let is_staged = |name: &[u8], _: &Path| name.starts_with(prefix.as_bytes());
    remove_beside(target, is_staged);
}

/// As [`sweep`], and also the `.tmpXXXXXX` that version 1's `import` staged in a home.
pub(super) fn sweep_home(database: &Path) {
    sweep(database);
    // Other programs use such names too, and a home may be any folder.
    let is_import = |name: &[u8], path: &Path| {
        name.len() == 10 && name.starts_with(b".tmp") && may_be_account(path).unwrap_or(false)
    };
    remove_beside(database, is_import);
}

/// Whether a file starts as an account's database does, encrypted or not.
pub(super) fn may_be_account(path: &Path) -> io::Result<bool> {
    // Opening a pipe would wait for a writer.
    if !fs::metadata(path)?.is_file() {
        return Ok(false);
    }
    let mut header = Vec::new();
    File::open(path)?.take(72).read_to_end(&mut header)?;
    Ok(match header.starts_with(b"SQLite format 3\0") {
        true => header.get(68..) == Some(b"Ping"),
        // The cipher leaves these bytes of SQLite's header in the clear.
        false => header.get(20..24) == Some(&[32, 64, 32, 32]),
    })
}

/// On a best effort: a file that cannot be deleted is no reason to lock the user out.
fn remove_beside(target: &Path, is_stale: impl Fn(&[u8], &Path) -> bool) {
    let list = || fs::read_dir(folder_of(&std::path::absolute(target)?)?);
    for entry in list().into_iter().flatten().flatten() {
        if is_stale(entry.file_name().as_bytes(), &entry.path()) {
            fs::remove_file(entry.path()).ok();
        }
    }
}

fn prefix(target: &Path) -> OsString {
    let mut prefix = target.file_name().unwrap_or_default().to_owned();
    prefix.push("-staged-");
    prefix
}

fn folder_of(path: &Path) -> io::Result<&Path> {
    Ok(path.parent().ok_or(io::ErrorKind::IsADirectory)?)
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::{fs::File, io, os::fd::AsRawFd, path::Path};

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

    pub(super) fn create(folder: &Path) -> io::Result<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = File::from(open(folder, flags, Mode::RUSR | Mode::WUSR)?);
        // Without /proc it could never be given a name.
        std::fs::metadata(proc_path(&file)).map(|_| file)
    }

    pub(super) fn link(file: &File, path: &Path) -> io::Result<()> {
        let follow = AtFlags::SYMLINK_FOLLOW;
        Ok(linkat(CWD, proc_path(file), CWD, path, follow)?)
    }

    fn proc_path(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use std::{fs::File, io, path::Path};

    pub(super) fn create(_: &Path) -> io::Result<File> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
