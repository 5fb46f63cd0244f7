//! The files of a server in PIR mode, beside its database.

use std::{
    fs::{self, DirBuilder, File},
    io::Write,
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use anyhow::{Context, ensure};
use pingpong_channel::account_public_key;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use zeroize::{ZeroizeOnDrop, Zeroizing};

pub(super) const PROFILE: &str = "profile.json";
pub(super) const TOKENS: &str = "sign-up-tokens";
const IDENTITY: &str = "server.json";
const DATABASE: &str = "store.redb";
const FORMAT: u32 = 1;

/// What every profile of the server pins.
#[derive(Serialize, Deserialize, ZeroizeOnDrop)]
pub(crate) struct Identity {
    version: u32,
    cluster: String,
    #[serde(with = "hex")]
    secret: [u8; 32],
}

impl Identity {
    /// The first call for a directory makes one.
    pub(crate) fn open(directory: &Path) -> anyhow::Result<Self> {
        let path = directory.join(IDENTITY);
        let open = || {
            DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(directory)?;
            if !path.try_exists()? {
                // A new key would lock every account out, and leave its seat taken.
                ensure!(
                    !directory.join(DATABASE).try_exists()?,
                    "it is missing, although {DATABASE} is there. Restore it from your backup, or \
                     delete {DATABASE} to start a new cluster, in which everybody needs a new account"
                );
                let new = Self {
                    version: FORMAT,
                    cluster: format!("pir-{:016x}", rand::random::<u64>()),
                    secret: rand::random(),
                };
                let json = Zeroizing::new(serde_json::to_string_pretty(&new)?);
                // Of two servers that start at once, neither may replace the other's key.
                draft(&path, &json)?.persist_noclobber(&path)?;
                File::open(directory)?.sync_all()?;
            }
            let identity: Self = serde_json::from_slice(&Zeroizing::new(fs::read(&path)?))?;
            ensure!(
                identity.version == FORMAT,
                "it is from a newer pingpong; upgrade this one"
            );
            Ok(identity)
        };
        open().with_context(|| format!("cannot use {}", path.display()))
    }

    pub(crate) fn cluster(&self) -> String {
        self.cluster.clone()
    }

    pub(crate) fn secret(&self) -> Zeroizing<[u8; 32]> {
        self.secret.into()
    }

    pub(crate) fn public_key(&self) -> [u8; 32] {
        account_public_key(&self.secret)
    }
}

/// Replaces a file in one step. Only its owner can read it.
pub(super) fn publish(path: &Path, text: &str) -> anyhow::Result<()> {
    let write = || anyhow::Ok(draft(path, text)?.persist(path)?);
    write()
        .map(drop)
        .with_context(|| format!("cannot write {}", path.display()))
}

fn draft(path: &Path, text: &str) -> anyhow::Result<NamedTempFile> {
    let mut file = NamedTempFile::new_in(path.parent().context("it is in no directory")?)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_file_of_version_1_gives_the_key_that_its_profile_pins() {
        let frozen = Path::new(env!("CARGO_MANIFEST_DIR")).join("../pir/fixtures/v1");
        let directory = tempfile::tempdir().unwrap();
        fs::copy(frozen.join(IDENTITY), directory.path().join(IDENTITY)).unwrap();
        let identity = Identity::open(directory.path()).unwrap();
        let profile = fs::read(frozen.join(PROFILE)).unwrap();
        let profile: serde_json::Value = serde_json::from_slice(&profile).unwrap();
        assert_eq!(profile["cluster"], identity.cluster());
        assert_eq!(
            profile["pir"]["serverKey"],
            hex::encode(identity.public_key())
        );
    }

    #[test]
    fn a_server_that_has_lost_its_key_makes_no_new_one() {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join(DATABASE), "").unwrap();
        let refusal = Identity::open(directory.path()).err().unwrap();
        assert!(format!("{refusal:#}").contains("Restore it from your backup"));
        assert!(!directory.path().join(IDENTITY).exists());
    }
}
