//! A server's embedded database.

use std::{
    fs::{DirBuilder, File},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::Path,
};

use anyhow::Context;
use redb::{Database, DatabaseError};

/// Opens the file `name` in `directory`, and gives it to `load`. What is missing is made, for this
/// user alone. An error names the file.
pub fn open_database<T>(
    directory: &Path,
    name: &str,
    cache_bytes: usize,
    load: impl FnOnce(Database) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let path = directory.join(name);
    let open = || {
        (DirBuilder::new().recursive(true).mode(0o700)).create(directory)?;
        // If this fails, the file is there already or redb gives the cause.
        (File::options().write(true).create_new(true).mode(0o600))
            .open(&path)
            .ok();
        match Database::builder()
            .set_cache_size(cache_bytes)
            .create(&path)
        {
            Err(DatabaseError::DatabaseAlreadyOpen) => anyhow::bail!("another server is using it"),
            opened => load(opened?),
        }
    };
    open().with_context(|| format!("cannot use {}", path.display()))
}
