//! Keeps a home's key in the system's keyring. The passphrase itself is never stored.

use std::{fs, path::Path};

use anyhow::Context;
use keyring::Entry;
use pingpong_client::{Home, Key};

use crate::terminal::note;

const SERVICE: &str = "pingpong";
/// Names the home's entry. Without it the keyring is never asked, so it never shows a dialog.
const FILE_NAME: &str = "keyring";

/// Fails unless there is a keyring to talk to.
pub(crate) fn check() -> anyhow::Result<()> {
    let status = Entry::store_status().as_ref().copied();
    status.map_err(|cause| anyhow::anyhow!("the system's keyring cannot be reached: {cause}"))
}

pub(crate) fn is_used(directory: &Path) -> bool {
    directory.join(FILE_NAME).exists()
}

/// Stores the key, in place of an earlier one.
pub(crate) fn remember(home: &Home, directory: &Path) -> anyhow::Result<()> {
    let key =
        (home.key()).context("the account has no passphrase; `pingpong passphrase` sets one")?;
    let text = key.to_text().context(super::OUTDATED)?;
    check()?;
    if !is_used(directory) {
        // First, so that no entry is ever left that `forget` cannot find.
        let name = format!("v1-{:032x}\n", rand::random::<u128>());
        let path = directory.join(FILE_NAME);
        super::write_private(&path, &name).with_context(|| path.display().to_string())?;
    }
    (entry(directory)?.set_password(&text)).context("the system's keyring did not take the key")?;
    note("The system's keyring has the account's key. Whoever can unlock it can open the account.");
    Ok(())
}

pub(crate) fn recall(directory: &Path) -> anyhow::Result<Key> {
    let text = entry(directory)?.get_password()?;
    Key::from_text(&text).context("its entry is not a key")
}

pub(crate) fn forget(directory: &Path) -> anyhow::Result<()> {
    if is_used(directory) {
        match entry(directory)?.delete_credential() {
            Ok(()) | Err(keyring::Error::NoEntry) => {}
            Err(cause) => return Err(cause).context("the system's keyring still has the key"),
        }
        fs::remove_file(directory.join(FILE_NAME))?;
    }
    note("The system's keyring has no key for this account.");
    Ok(())
}

fn entry(directory: &Path) -> anyhow::Result<Entry> {
    check()?;
    let name = fs::read_to_string(directory.join(FILE_NAME))?;
    Ok(Entry::new(SERVICE, name.trim())?)
}
