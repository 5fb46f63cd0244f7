//! What only a copy of the directory is configured with.

use std::{fs::File, path::PathBuf};

use anyhow::{Context, ensure};
use hex::FromHex;
use pingpong_directory::{MAX_ISSUERS, Policy, Sizes};

use crate::settings::file_contents;

/// An account's row in the table that is always in memory, with the gaps in that table.
const ACCOUNT_BYTES: u64 = 512;
const LEAST_CACHE_BYTES: u64 = 8 << 20;
const LEAST_KEY_CHARACTERS: usize = 32;

#[derive(clap::Args, Clone, Debug)]
#[group(id = "directory-copy")]
pub(crate) struct Settings {
    /// The accounts that the directory has room for
    #[arg(long, env = "PINGPONG_DIRECTORY_CAPACITY", default_value_t = 100_000,
          value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    directory_capacity: u32,

    /// A folder for the pages that do not fit in memory. Nothing in it outlives the process
    #[arg(
        long,
        env = "PINGPONG_DIRECTORY_VOLUME",
        default_value = "/var/lib/pingpong/directory"
    )]
    directory_volume: PathBuf,

    /// A secret of at least 32 characters, the same on all copies. After a loss it gives owners their names back
    #[arg(long, env = "PINGPONG_DIRECTORY_RECEIPT_KEY", hide_env_values = true, value_parser = file_contents)]
    directory_receipt_key: Option<String>,

    /// The stamp keys of the organisations whose vouchers count, separated by white space
    #[arg(long, env = "PINGPONG_DIRECTORY_ISSUERS", hide_env_values = true, value_parser = file_contents)]
    directory_issuers: Option<String>,

    /// The names that an account may look up in a day
    #[arg(long, env = "PINGPONG_DIRECTORY_LOOKUPS_PER_DAY", default_value_t = defaults().lookups_per_day)]
    directory_lookups_per_day: u32,

    /// The people whom an account may ask to be friends in a day
    #[arg(long, env = "PINGPONG_DIRECTORY_LETTERS_PER_DAY", default_value_t = defaults().letters_per_day)]
    directory_letters_per_day: u32,
}

impl Settings {
    pub(super) fn sizes(&self, memory: u64) -> anyhow::Result<Sizes> {
        let accounts = self.directory_capacity;
        let table = u64::from(accounts) * ACCOUNT_BYTES;
        ensure!(
            memory >= table + LEAST_CACHE_BYTES,
            "PINGPONG_MEMORY is {memory}, and a directory of {accounts} accounts needs at least {}; \
             raise it, or lower PINGPONG_DIRECTORY_CAPACITY",
            table + LEAST_CACHE_BYTES,
        );
        Ok(Sizes {
            accounts,
            cache_bytes: memory - table,
        })
    }

    pub(super) fn policy(&self) -> anyhow::Result<Policy> {
        let key = self
            .directory_receipt_key
            .as_deref()
            .unwrap_or_default()
            .trim();
        ensure!(
            key.chars().count() >= LEAST_KEY_CHARACTERS,
            "PINGPONG_DIRECTORY_RECEIPT_KEY must be a secret of at least {LEAST_KEY_CHARACTERS} characters"
        );
        let issuers = self.directory_issuers.as_deref().unwrap_or_default();
        let issuer = |(key, number): (&str, usize)| {
            // The cause would quote a part of the secret.
            <[u8; 32]>::from_hex(key).ok().with_context(|| {
                format!("PINGPONG_DIRECTORY_ISSUERS: key {number} is not 64 hexadecimal digits")
            })
        };
        let issuer_keys: Vec<_> = issuers
            .split_whitespace()
            .zip(1..)
            .map(issuer)
            .collect::<anyhow::Result<_>>()?;
        ensure!(
            issuer_keys.len() <= MAX_ISSUERS,
            "PINGPONG_DIRECTORY_ISSUERS has {} keys; give at most {MAX_ISSUERS}",
            issuer_keys.len(),
        );
        Ok(Policy {
            lookups_per_day: self.directory_lookups_per_day,
            letters_per_day: self.directory_letters_per_day,
            issuer_keys,
            ..Policy::new(blake3::derive_key(
                "pingpong v1 directory receipt key",
                key.as_bytes(),
            ))
        })
    }

    pub(super) fn open_volume(&self) -> anyhow::Result<File> {
        let path = self.directory_volume.join("pages");
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(true)
            .open(&path);
        file.with_context(|| {
            let path = path.display();
            format!("PINGPONG_DIRECTORY_VOLUME: cannot make {path}; mount a writable volume there")
        })
    }
}

fn defaults() -> Policy {
    Policy::new([0; 32])
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    fn policy(key: &str, issuers: &str) -> anyhow::Result<Policy> {
        #[derive(Parser)]
        struct Command {
            #[command(flatten)]
            settings: Settings,
        }
        let arguments = [
            "node",
            "--directory-receipt-key",
            key,
            "--directory-issuers",
            issuers,
        ];
        Command::parse_from(arguments).settings.policy()
    }

    #[test]
    fn keys_as_an_editor_saves_them_are_the_same_keys() {
        let (key, issuer) = ("k".repeat(32), "aB".repeat(32));
        let saved = policy(
            &format!("\u{feff}{key}\r\n"),
            &format!("\u{feff}{issuer}\r\n"),
        )
        .unwrap();
        assert!(saved == policy(&key, &issuer).unwrap());
        assert_eq!(saved.issuer_keys, [[0xab; 32]]);
    }

    #[test]
    fn a_bad_key_is_named_and_not_quoted() {
        let error = |key: &str, issuers: &str| format!("{:#}", policy(key, issuers).err().unwrap());
        assert!(error("short", "").contains("at least 32 characters"));
        assert_eq!(
            error(&"k".repeat(32), &format!("{} secret", "0".repeat(64))),
            "PINGPONG_DIRECTORY_ISSUERS: key 2 is not 64 hexadecimal digits"
        );
        assert!(
            error(&"k".repeat(32), &format!("{} ", "0".repeat(64)).repeat(17))
                .contains("at most 16")
        );
    }
}
