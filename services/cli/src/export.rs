//! `passphrase`, `export`, `import` and `recover`.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use pingpong_client::{Error, Home, Key, Retirement};

use crate::{
    consent::Consent,
    passphrase::{self, keyring, unencrypted},
    terminal::note,
};

#[derive(clap::Args)]
#[group(multiple = false)]
pub(crate) struct Passphrase {
    /// Decrypt the account
    #[arg(long)]
    remove: bool,

    /// Keep the account's key in the system's keyring, so that commands do not ask
    #[arg(long)]
    keyring: bool,

    /// Take the key out of the keyring again
    #[arg(long)]
    no_keyring: bool,
}

impl Passphrase {
    pub(crate) fn run(self, home: Home) -> anyhow::Result<()> {
        let directory = &directory_of(&home)?;
        let uses_keyring = keyring::is_used(directory);
        if self.keyring {
            keyring::remember(&home, directory)
        } else if self.no_keyring {
            keyring::forget(directory)
        } else if self.remove {
            home.set_passphrase(None)?;
            unencrypted::allow(directory)?;
            if uses_keyring {
                keyring::forget(directory)?;
            }
            Ok(())
        } else {
            let new = passphrase::choose(passphrase::NEW)?;
            let home = unencrypted::encrypt(home, directory, &new)?;
            if uses_keyring {
                keyring::remember(&home, directory)?;
            }
            Ok(())
        }
    }
}

#[derive(clap::Args)]
pub(crate) struct Export {
    /// A file that does not exist yet
    file: PathBuf,

    /// Leave the file in the clear. Whoever reads it can be you
    #[arg(long)]
    unencrypted: bool,
}

impl Export {
    pub(crate) fn run(self, mut home: Home) -> anyhow::Result<()> {
        let directory = &directory_of(&home)?;
        let key = match home.key() {
            _ if self.unencrypted => None,
            Some(own) => Some(own.clone()),
            None => Some(Key::new(&passphrase::choose(passphrase::CURRENT)?)?),
        };
        home.export_with_key(&self.file, key.as_ref())?;
        note(
            "Exported, and this copy will not go online again. Run `pingpong import FILE` on the \
             other machine; then take what you want from the download folder, and delete the file \
             and this home.",
        );
        if keyring::is_used(directory) {
            note(
                "The keyring has the file's key; `pingpong passphrase --no-keyring` takes it out.",
            );
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub(crate) struct Import {
    /// A file from `pingpong export`
    file: PathBuf,

    /// Keep the account in the clear, also on a real cluster. Whoever reads it can be you
    #[arg(long)]
    unencrypted: bool,
}

impl Import {
    pub(crate) fn run(self, directory: &Path) -> anyhow::Result<()> {
        Home::check_is_vacant(directory)?;
        let export = passphrase::unlock(|it| pingpong_client::Export::open(&self.file, it))?;
        let key = match export.key() {
            _ if self.unencrypted => None,
            Some(own) => Some(own.clone()),
            None => {
                let passphrase = unencrypted::required_passphrase(export.profile())?;
                passphrase.as_deref().map(Key::new).transpose()?
            }
        };
        export.import(directory, key.as_ref())?;
        note(format_args!(
            "Imported into {}. Delete the file: it is an old copy as soon as you are online.",
            directory.display()
        ));
        if self.unencrypted {
            unencrypted::allow(directory)?;
        } else if export.key().is_some() {
            note("The account keeps the file's passphrase; `pingpong passphrase` changes that.");
        } else if key.is_some() {
            passphrase::note_encrypted(directory);
        }
        Ok(())
    }
}

#[derive(clap::Args)]
pub(crate) struct Recover {
    /// Also if `run` has not found this home to be an old copy
    #[arg(long)]
    force: bool,

    /// Leave a home that is in the clear as it is, also on a real cluster
    #[arg(long)]
    unencrypted: bool,

    #[command(flatten)]
    consent: Consent,
}

impl Recover {
    pub(crate) fn run(self, mut home: Home) -> anyhow::Result<()> {
        let directory = &directory_of(&home)?;
        ensure!(
            self.force || home.retirement()? == Some(Retirement::OldCopy),
            "this home is not known to be an old copy, and recovering ends every friendship; add \
             --force if you know that it is one"
        );
        (self.consent).ask("End every friendship, and cancel what was not delivered?")?;
        // First, so that the new keys are never on the disk in the clear.
        if unencrypted::is_unwanted(&home, directory) {
            if self.unencrypted {
                unencrypted::allow(directory)?;
            } else if let Some(new) = unencrypted::required_passphrase(home.profile())? {
                home = unencrypted::encrypt(home, directory, &new)?;
            }
        }
        home.recover()?;
        note(
            "The account has new keys, and its history is kept.\n\
             warning: the lost machine still talks as you. Whoever can open the account there can \
             write to your friends in your name and read what they send you, until each friend \
             removes it. Nobody has been told.\n\
             If you have a backup or another device, `pingpong restore` or `pingpong devices remove` \
             shuts it out instead. Otherwise reach every friend now, by a way that the lost machine cannot use:\n  \
             1. They run `pingpong friends remove --keep-history YOU`, which shuts it out.\n  \
             2. You run `pingpong invite NAME`, and they accept the link.\n  \
             3. You both compare `pingpong friends safety-number NAME`.",
        );
        Ok(())
    }
}

fn directory_of(home: &Home) -> Result<PathBuf, Error> {
    home.directory().map(PathBuf::from).ok_or(Error::InMemory)
}
