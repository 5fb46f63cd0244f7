//! `backup` and `restore`.

use std::path::{Path, PathBuf};

use pingpong_client::{Home, Key, Reach};

use crate::{
    passphrase::{self, unencrypted},
    profile,
    terminal::note,
};

const PASSPHRASE: &str = "PINGPONG_BACKUP_PASSPHRASE";

pub(crate) const FIRST_BACKUP: &str = "Choose a passphrase for your backups that is not your account's, and \
    keep it off this machine. All later backups need the same, and with it a backup outranks every device.";

#[derive(clap::Args)]
pub(crate) struct Backup {
    /// A file that does not exist yet. Its passphrase is asked for, unless PINGPONG_BACKUP_PASSPHRASE has it
    file: PathBuf,
}

#[derive(clap::Args)]
pub(crate) struct Restore {
    /// A file from `pingpong backup`. Its passphrase is asked for, unless PINGPONG_BACKUP_PASSPHRASE has it
    file: PathBuf,

    /// Keep the account in the clear, also on a real cluster. Whoever reads it can be you
    #[arg(long)]
    unencrypted: bool,
}

impl Backup {
    pub(crate) fn run(self, mut home: Home) -> anyhow::Result<()> {
        let passphrase = match home.has_recovery_key()? {
            true => passphrase::known("Backup passphrase: ", PASSPHRASE)?,
            false => {
                note(FIRST_BACKUP);
                passphrase::choose(PASSPHRASE)?
            }
        };
        note(report(&self.file, &home.backup(&self.file, &passphrase)?));
        Ok(())
    }
}

impl Restore {
    pub(crate) fn run(self, directory: &Path) -> anyhow::Result<()> {
        Home::check_is_vacant(directory)?;
        let backup = pingpong_client::Backup::open(
            &self.file,
            &passphrase::known("Backup passphrase: ", PASSPHRASE)?,
        )?;
        let passphrase = match passphrase::from_environment(passphrase::CURRENT)? {
            _ if self.unencrypted => None,
            Some(given) => Some(given),
            None => unencrypted::required_passphrase(backup.profile())?,
        };
        let key = passphrase.as_deref().map(Key::new).transpose()?;
        let (home, lost) = backup.restore(directory, key.as_ref())?;
        note(format_args!(
            "Restored into {}. Keep `pingpong run` up: each friend answers once they are online, \
             and shuts all your earlier devices out. `pingpong friends` shows who has not yet.",
            directory.display()
        ));
        if !lost.is_empty() {
            note(format_args!(
                "These need a new invitation, under the same name: {}.",
                lost.join(", ")
            ));
        }
        if self.unencrypted {
            unencrypted::allow(directory)?;
        } else if key.is_some() {
            passphrase::note_encrypted(directory);
        }
        profile::warn_if_simulated(home.profile());
        Ok(())
    }
}

/// Not escaped.
pub(crate) fn report(file: &Path, reach: &[(String, Reach)]) -> String {
    let list = |wanted, what| {
        let names = reach.iter().filter(|it| it.1 == wanted).map(|it| &*it.0);
        let names = Vec::from_iter(names).join(", ");
        (!names.is_empty()).then(|| format!("{what}: {names}."))
    };
    let lines = [
        Some(format!(
            "Wrote {}. It has no disappearing messages, and no files from the download folder.",
            file.display()
        )),
        list(
            Reach::NotPinned,
            "These have not pinned your recovery key yet, and will once you have both been online",
        ),
        list(
            Reach::Unreachable,
            "It cannot reach these, so make another once you have both been online",
        ),
    ];
    Vec::from_iter(lines.into_iter().flatten()).join("\n")
}
