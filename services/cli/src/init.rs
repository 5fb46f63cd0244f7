//! `init`.

mod proxy;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use anyhow::ensure;
use pingpong_client::{Error, Home, Profile, check_sign_up_token};
use pingpong_client_core::directory_bytes_per_day;

use crate::{
    consent::Consent,
    invitations::pasted,
    passphrase::{self, keyring, unencrypted},
    profile,
    terminal::note,
    traffic,
};

#[derive(clap::Args)]
pub(crate) struct Init {
    /// The cluster's profile: its address, and how to recognise it
    #[arg(long, value_name = "FILE", required_unless_present = "update")]
    profile: Option<PathBuf>,

    /// Keep the account that is there, and change only what is given
    #[arg(long)]
    update: bool,

    /// Make it another device of yours, with the link from `pingpong devices link`, or - to read that from standard input
    #[arg(
        long,
        value_name = "LINK",
        conflicts_with = "update",
        allow_hyphen_values = true
    )]
    link: Option<OsString>,

    /// For a cluster that is not open to all. An empty one removes it
    #[arg(
        long,
        value_name = "TOKEN",
        env = "PINGPONG_SIGN_UP_TOKEN",
        hide_env_values = true,
        allow_hyphen_values = true
    )]
    sign_up_token: Option<String>,

    #[command(flatten)]
    proxy: proxy::Setting,

    /// Where received files go [default: downloads, in the home]
    #[arg(long, value_name = "DIR")]
    downloads: Option<PathBuf>,

    /// Go without the file lane, for good: far less traffic, and files are slow
    #[arg(long)]
    no_files: bool,

    /// Ask for a passphrase on a simulated cluster too. Setting PINGPONG_PASSPHRASE also encrypts
    #[arg(long, conflicts_with = "update")]
    encrypt: bool,

    /// Keep the account in the clear, also on a real cluster. Whoever reads it can be you
    #[arg(long, conflicts_with_all = ["encrypt", "keyring"])]
    unencrypted: bool,

    /// Encrypt the account, and keep its key in the system's keyring so that commands do not ask
    #[arg(long, conflicts_with = "update")]
    keyring: bool,

    #[command(flatten)]
    consent: Consent,
}

impl Init {
    pub(crate) fn run(self, directory: &Path) -> anyhow::Result<()> {
        let profile = self.profile.as_deref().map(profile::read).transpose()?;
        let token = self
            .sign_up_token
            .as_deref()
            .filter(|token| !token.is_empty());
        token.map(check_sign_up_token).transpose()?;
        let proxy = self.proxy.parse()?;

        let link = self
            .link
            .as_ref()
            .map(|link| pasted(link, &[]))
            .transpose()?;
        // A bad link must not leave an account behind that a good one could no longer use.
        if let Some((link, profile)) = link.as_ref().zip(profile.as_ref()) {
            Home::in_memory(profile, &mut rand::rng())?.join(link)?;
        }

        let mut home = match profile {
            Some(profile) if !self.update => self.create(directory, &profile)?,
            profile => self.update(directory, profile)?,
        };
        proxy.apply(&mut home)?;
        if let Some(link) = link {
            home.join(&link)?;
            note(
                "Keep `pingpong run` up here and on your other device. Your friends, groups and recent history then come over.",
            );
        }
        if self.sign_up_token.is_some() {
            home.set_sign_up_token(token)?;
            note(token.map_or(
                "There is no sign-up token.",
                |_| "The sign-up token is set.",
            ));
        }
        if let Some(folder) = &self.downloads {
            home.set_download_folder(folder)?;
            note(format_args!("Received files go to {}.", folder.display()));
        }
        if self.no_files {
            home.disable_file_lane()?;
        }
        if self.no_files || self.profile.is_some() {
            self.state_traffic(&home)?;
        }
        profile::warn_if_simulated(home.profile());
        // Last, so that a keyring that refuses costs no other setting.
        if self.keyring {
            keyring::remember(&home, directory)?;
        }
        Ok(())
    }

    fn state_traffic(&self, home: &Home) -> anyhow::Result<()> {
        let traffic = home.traffic_by_profile()?;
        note(format_args!(
            "Traffic is {}, whether you talk or not.",
            traffic::describe(traffic)
        ));
        if let Some((few, bytes)) = home.profile().bytes_per_day_among_few() {
            note(format_args!(
                "It grows with the cluster: among {few} people it is {}.",
                traffic::per_day(bytes)
            ));
        } else if traffic.file_lane {
            note(format_args!(
                "`pingpong init --update --no-files` makes that {}, for good, and files slow.",
                traffic::per_day(home.profile().bytes_per_day(false))
            ));
        } else if self.no_files && home.is_running()? {
            note("The running client keeps the file lane until it next connects.");
        }
        if home.profile().pir.is_none() {
            let bytes = directory_bytes_per_day(&home.profile().parameters());
            note(format_args!(
                "If the cluster has a directory, that adds {}.",
                traffic::per_day(bytes)
            ));
        }
        Ok(())
    }

    fn create(&self, directory: &Path, profile: &Profile) -> anyhow::Result<Home> {
        // Before anybody types a passphrase in vain.
        if let Ok(_) | Err(Error::Locked(_)) = Home::open(directory) {
            return Err(Error::AccountExists(directory.into()).into());
        }
        if self.keyring {
            keyring::check()?;
        }
        let is_asked_for = self.encrypt
            || self.keyring
            || passphrase::from_environment(passphrase::CURRENT)?.is_some();
        let passphrase = match (self.unencrypted, is_asked_for) {
            (true, _) => None,
            (false, true) => Some(passphrase::choose(passphrase::CURRENT)?),
            (false, false) => unencrypted::required_passphrase(profile)?,
        };
        let home = Home::init_with(directory, profile, passphrase.as_deref())?;
        let what = passphrase.map_or("account", |_| "encrypted account");
        note(format_args!("Made an {what} in {}.", directory.display()));
        if self.unencrypted {
            unencrypted::allow(directory)?;
        } else if home.is_encrypted() && !self.keyring {
            passphrase::note_encrypted(directory);
        }
        Ok(home)
    }

    fn update(&self, directory: &Path, profile: Option<Profile>) -> anyhow::Result<Home> {
        let mut home = match self.unencrypted {
            true => passphrase::unlock_home(directory)?,
            false => passphrase::open(directory)?,
        };
        if self.no_files && home.wants_file_lane()? {
            (self.consent).ask("Give up the file lane? This account can never have it again.")?;
        }
        if self.unencrypted {
            ensure!(
                !home.is_encrypted(),
                "the account is encrypted; `pingpong passphrase --remove` decrypts it"
            );
            unencrypted::allow(directory)?;
        }
        if let Some(profile) = profile {
            home.update_profile(&profile)?;
            note("The profile is updated. Restart `pingpong run` if it is running.");
        }
        Ok(home)
    }
}
